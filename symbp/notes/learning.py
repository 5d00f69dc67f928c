"""`read_network`: the forward pass of a file of notes, as a network to verify, write out or train."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from symbp.errors import InputError
from symbp.network import Apply, Each, Entry, Network, Partial, Quantity, Size
from symbp.network.expressions import nodes, over
from symbp.network.functions import known_functions
from symbp.network.model import Role
from symbp.notes.checking import read_models
from symbp.notes.forward.constants import fix_constants
from symbp.notes.forward.conventions import Conventions
from symbp.notes.forward.idioms import Idioms
from symbp.notes.forward.leftovers import Leftovers
from symbp.notes.forward.roles import ROLES, Roles
from symbp.notes.meaning.models import Model
from symbp.notes.names.equations import GIVEN
from symbp.notes.names.terms import Applied, plain
from symbp.notes.reporting import assumed
from symbp.notes.syntax import read_file, read_given
from symbp.notes.syntax.tree import walk
from symbp.printing import plain as terminal
from symbp.printing.tex import tex

Names = str | Sequence[str] | None


def read_network(
    path: str | os.PathLike[str],
    inputs: Names = None,
    targets: Names = None,
    output: str | None = None,
    parameters: Names = None,
    constants: Names = None,
    loss: str | None = None,
    given: str | Iterable[str] = (),
) -> Network:
    """The network that the notes define. The options name the roles that the notes leave open.

    Of several models in one file, it is the largest; a name is written as in the notes, or as `y_hat`.
    The network's `description` lists the roles and shapes, and all that was assumed.
    """
    given = [given] if isinstance(given, str) else list(given)
    idioms = Idioms(read_file(path), [read_given(text) for text in given])
    found = read_models(idioms.document, None, [*given, *dict.fromkeys(idioms.given)])
    notes = found[0][2]
    readings = [Conventions(scope, notes, idioms.forward_only) for scope, _, _ in reversed(found)]
    best = max(readings, key=lambda reading: _weight(reading.model, loss))
    reader = _Reader(best.model, os.fspath(path))
    network = reader.forward_pass(reader.find_loss(loss))
    leftovers = Leftovers(best.model, notes, network.quantities, reader.path, idioms.forward_only)
    remarks = leftovers.account(loss_chosen=loss is not None)
    remarks += reader.assign_roles(
        network, dict(zip(ROLES, (inputs, targets, parameters, constants), strict=True))
    )
    network.output_name = reader.find_output(network, output)
    network.size_names = _size_names(network)
    taken = [
        f"${item.statement}$, {item.origin}"
        for name, item in assumed(best.model).items()
        if name in leftovers.kept and item.math and best.model.definitions[name].equation.origin != GIVEN
    ]
    remarks = [*taken, *idioms.remarks, *best.remarks, *remarks, *_open_functions(network)]
    network.description = _description(network, remarks)
    return network


def _weight(model: Model, loss: str | None) -> tuple[bool, bool, int]:
    named = loss is not None and plain(loss) in model.bodies
    return named, model.network.loss_name in model.definitions, len(model.bodies.keys() - model.backward)


def _size_names(network: Network) -> list[str]:
    quantities = network.quantities.values()
    parts = [x for q in quantities for x in (q.body, *(r.hi for r in q.ranges)) if x is not None]
    return list(dict.fromkeys(size.name for part in parts for size in sorted(part.atoms(Size), key=str)))


def _open_functions(network: Network) -> list[str]:
    bodies = [q.body for q in network.quantities.values() if q.body is not None]
    called = dict.fromkeys(p.name for body in bodies for p in nodes(body) if isinstance(p, Apply))
    functions = [network.functions.get(name) for name in called if name not in known_functions()]
    return [f"${f.tex or f.name}$ is any smooth function" for f in functions if f and f.body is None]


def _description(network: Network, remarks: list[str]) -> str:
    """One line, with the names that the options and `Trainer` take."""

    def shaped(quantity: Quantity) -> str:
        lengths = [str(r.hi - r.lo + 1).replace(" ", "") for r in quantity.ranges]
        return quantity.name + (f" ({'×'.join(lengths)})" if lengths else "")

    groups = {role: list(map(shaped, network.with_role(role))) for role in ROLES}
    clauses = [
        f"{role}{'s' * (len(names) > 1)} {', '.join(names)}" for role, names in groups.items() if names
    ]
    words = [
        re.sub(r"\$(.*?)\$", lambda math: terminal.plain(math[1]), text) for text in dict.fromkeys(remarks)
    ]
    return "; ".join(clauses) + ("; assuming " + "; ".join(words) if words else "")


class _Reader:
    def __init__(self, model: Model, path: str) -> None:
        self.model, self.path, self.source = model, path, model.network.copy()
        self.quantities = self.source.quantities
        self.forward = [
            n for n, q in self.quantities.items() if q.body is not None and n not in model.backward
        ]
        if not self.forward and not model.gaps:
            raise self.error("it has no forward equations, such as $z_j = \\sum_i w_{ji} x_i$")

    def error(self, message: str) -> InputError:
        return InputError(f"{self.path}: {message}")

    def named(self, written: str, option: str, among: Iterable[str]) -> str:
        among = list(among)
        for name in among:
            quantity = self.quantities[name]
            spelled = (
                plain(self.model.table.signatures[name].ref.template(False, 0))
                if name in self.model.table.signatures
                else name
            )
            if written.strip() == name or plain(written.strip(" $")) in (
                spelled,
                plain(tex(quantity.entry, self.source)),
            ):
                return name
        raise self.error(f"{option} names {written}, which is not one of {', '.join(among)}")

    def find_loss(self, written: str | None) -> str:
        """The scalar that the forward pass ends in; without one, any function of its last quantities."""
        scalars = [name for name in self.forward if not self.quantities[name].ranges]
        if written is not None:
            return self.named(written, "--loss", scalars)
        loss = self.model.scope.loss
        self._check_read(
            [loss.name] if loss else [n for n in self.model.gaps if n not in self.model.backward]
        )
        if self.source.loss_name is not None and not self.model.assumed:
            return self.source.loss_name
        readers = self.source.graph.readers
        own = [n for n in self.forward if n != self.source.loss_name and self.source.graph.reads[n]]
        last = [
            n
            for n in own
            if not set(readers[n]) & set(own) - {m for m in own if self.source.graph.same_recurrence(n, m)}
        ]
        if self.source.loss_name is not None and set(last) & set(
            self.source.graph.reads[self.source.loss_name]
        ):
            return self.source.loss_name
        ends = [name for name in last if name in scalars]
        if len(ends) == 1:
            return ends[0]
        if ends:
            raise self.error(f"the loss could be {' or '.join(ends)}: say which with --loss")
        if not last:
            raise self.error("its forward pass has no last quantity: name the loss with --loss")
        top = max(last, key=self.source.graph.rank.__getitem__)
        return self._any_loss([top] if top in self.source.graph.recurrent else last)

    def _any_loss(self, outputs: list[str]) -> str:
        name = self.source.loss_name or next(
            n for n in ("L", "J", "loss", "loss_") if n not in {*self.quantities, *self.source.size_names}
        )
        arguments = [over(Each, self.quantities[n].entry, self.quantities[n].ranges) for n in outputs]
        self.source.put(Quantity(name, (), "defined", Apply(name, (), *arguments)))
        return name

    def _check_read(self, names: Iterable[str]) -> None:
        for name in names:
            if gap := self.model.gaps.get(name):
                line = gap.definition.equation.sign.span.line
                raise InputError(
                    f"{self.path}:{line}: this definition is not read: {gap.error.reason}; {gap.error.advice}"
                )
            body = self.model.definitions[name].body if name in self.model.definitions else None
            for call in walk(body) if body is not None and name != self.source.loss_name else ():
                if isinstance(call, Applied) and call.function.name in self.model.words.general:
                    where = f"{self.path}:{call.span.line}"
                    raise InputError(f"{where}: {call.function.tex} is not defined; define it by a formula")

    def forward_pass(self, loss: str) -> Network:
        """All that the loss is computed from, and the error terms that the notes name."""
        kept = self.source.graph.ancestors(loss) | {loss}
        self._check_read(sorted(kept))
        if ranges := self.quantities[loss].ranges:
            raise self.error(f"the loss {loss} has the free index {ranges[0].index}: sum over it")
        network = Network(Path(self.path).stem)
        network.functions, network.loss_name = dict(self.source.functions), loss
        for name, quantity in self.quantities.items():
            if name in kept or quantity.role == "size" or self._is_error_term(quantity, loss, kept):
                network.put(self._with_upright_label(quantity))
        network.assumptions = [a for a in self.source.assumptions if a.name in kept]
        return network

    def _with_upright_label(self, quantity: Quantity) -> Quantity:
        """Beside indices, the letters of a name stand upright, so that none is taken for an index."""
        signature = self.model.table.signatures.get(quantity.name)
        label = signature.ref.style.sub if signature else ""
        if quantity.tex is None or not re.fullmatch(r"[A-Za-z ]*[a-z][A-Za-z ]*|\\[a-z]+", label):
            return quantity
        upright = rf"_{{\mathrm{{{label.replace(' ', '')}}},#"
        return replace(quantity, tex=quantity.tex.replace(f"_{{{label},#", upright))

    def _is_error_term(self, quantity: Quantity, loss: str, kept: frozenset[str]) -> bool:
        """Whether it is ± a derivative of the loss, whose name a derivation should keep."""
        if quantity.body is None or quantity.name not in self.model.backward:
            return False
        factor, slope = quantity.body.as_coeff_Mul()
        own = isinstance(slope, Partial) and slope.expression == Entry(loss) and slope.variable.name in kept
        return own and abs(factor) == 1

    def assign_roles(self, network: Network, options: dict[Role, Names]) -> list[str]:
        """Give each free symbol its role, and tell what was assumed of the constants."""
        free = [n for n, q in network.quantities.items() if q.body is None and q.role != "size"]
        chosen = {
            role: [self.named(item, f"--{role}s", free) for item in _items(written)]
            for role, written in options.items()
            if written is not None
        }
        try:
            roles = Roles(self.model, network, chosen).settle()
        except InputError as error:
            raise self.error(str(error)) from None
        for name, role in roles.items():
            network.put(replace(network.quantities[name], role=role))
        return fix_constants(network, self.model, chosen.get("constant", ()))

    def find_output(self, network: Network, written: str | None) -> str | None:
        """What is compared with the target, or else what the loss reads."""
        graph, quantities, loss = network.graph, network.quantities, str(network.loss_name)
        defined = [n for n in self.forward if n in quantities and n != loss]
        if written is not None:
            return self.named(written, "--output", defined)
        targets = [q.name for q in network.with_role("target")]
        meetings = [n for t in targets for n in graph.readers[t] if n not in graph.backward] or [loss]
        fed = [n for n in defined if any(graph.reaches(q.name, n) for q in network.with_role("input"))]
        options = list(dict.fromkeys(n for m in meetings for n in graph.reads[m] if n in (fed or defined)))
        said = [ref.name for ref in self.model.scope.said("role", "output")]
        sums = [
            p for m in meetings for p in nodes(quantities[m].body) if p.is_Add and len(p.atoms(Entry)) == 2
        ]
        pairs = [{entry.name for entry in p.atoms(Entry)} for p in sums]
        options = [n for n in options if n in said] or options
        options = [n for n in options if not any(graph.reaches(n, m) for m in options if m != n)] or options
        options = [n for n in options if any({n, t} in pairs for t in targets)] or options
        if len(options) > 1 and targets:
            raise self.error(f"the output could be {' or '.join(options)}: say which with --output")
        return options[0] if options else None


def _items(written: str | Sequence[str]) -> Sequence[str]:
    return [item for item in written.split(",") if item.strip()] if isinstance(written, str) else written
