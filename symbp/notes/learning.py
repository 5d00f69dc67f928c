"""`read_network`: the forward pass of a file of notes, as a network to verify, write out or train."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from symbp.errors import InputError
from symbp.network import Apply, Each, Entry, Network, Partial, Quantity, Size
from symbp.network.expressions import over
from symbp.network.model import Role
from symbp.notes.checking import read_models
from symbp.notes.definitions import Definition, is_listing, is_value
from symbp.notes.models import Model
from symbp.notes.reporting import assumed
from symbp.notes.scopes import Scope
from symbp.notes.signatures import WEIGHTS
from symbp.notes.symbols import COUNT_LETTERS, SCALAR_LETTERS
from symbp.notes.syntax import read_file
from symbp.notes.syntax.tree import Call
from symbp.notes.terms import Ref, has_derivative, plain, refs
from symbp.render.tex import tex

Names = str | Sequence[str] | None

_SAID: dict[str, Role] = {
    "input": "input",
    "label": "target",
    "parameter": "parameter",
    "weight": "parameter",
    "bias": "parameter",
    "constant": "constant",
}
_PARAMETER_LETTERS = {*WEIGHTS, "V", "v", "b", "B", "gamma", "beta"}
_CUSTOM: dict[str, Role] = {
    **dict.fromkeys(("x", "X", "input"), "input"),
    **dict.fromkeys(("y", "Y", "t", "T", "target", "label"), "target"),
}


def read_network(
    path: str | os.PathLike[str],
    inputs: Names = None,
    targets: Names = None,
    output: str | None = None,
    parameters: Names = None,
    loss: str | None = None,
    given: str | Iterable[str] = (),
    constants: Names = None,
) -> Network:
    """The network that the notes define. The options name the roles that the notes leave open.

    Of several models in one file, it is the largest; a name is written as in the notes, or as `y_hat`.
    """
    scopes = [scope for scope, _, _ in read_models(read_file(path), None, given)]
    model = max((Model(_with_values(scope)) for scope in reversed(scopes)), key=lambda m: _weight(m, loss))
    reader = _Reader(model, os.fspath(path))
    return reader.network(
        reader.find_loss(loss),
        {"input": inputs, "target": targets, "parameter": parameters, "constant": constants},
        output,
    )


def _with_values(scope: Scope) -> Scope:
    """`λ = 0.01` fixes a constant."""
    values = [
        Definition(e.left, e.right, e)
        for e in scope.equations
        if is_value(e) and isinstance(e.left, Ref) and e.left.name in SCALAR_LETTERS - set(scope.definitions)
    ]
    return scope.supposing(*reversed(values))


def _weight(model: Model, loss: str | None) -> tuple[bool, bool, int]:
    named = loss is not None and plain(loss) in model.bodies
    return named, model.network.loss_name in model.definitions, len(model.bodies.keys() - model.backward)


class _Reader:
    def __init__(self, model: Model, path: str) -> None:
        self.model, self.path, self.source = model, path, model.network.copy()
        self.quantities = self.source.quantities
        self.forward = [
            n for n, q in self.quantities.items() if q.body is not None and n not in model.backward
        ]
        self._check_used()
        if not self.forward and not model.gaps:
            raise self.error("it has no forward equations, such as $z_j = \\sum_i w_{ji} x_i$")

    def _check_used(self) -> None:
        """A forward equation that defines nothing would be dropped in silence."""
        scope = self.model.scope
        steps = [e for e in scope.equations if e not in scope.settled and e.opens and not e.skipped]
        for equation in steps:
            own = {ref.name for ref in refs(equation.left)}
            read = {ref.name for ref in refs(equation.right)}
            backward = (
                has_derivative(equation.left)
                or has_derivative(equation.right)
                or (own | read) & self.model.backward
            )
            if (
                backward
                or equation.sign.kind == "<-"
                or any(name[0] == "Δ" for name in read)
                or is_listing(equation)
            ):
                continue
            looped = isinstance(equation.left, Ref) and (
                own <= read
                or any(r.equation is equation and r.name not in scope.definitions for r in scope.rivals)
            )
            implicit = (
                isinstance(equation.left, Call) and own and not own & {*read, *scope.definitions} and read
            )
            if (looped and not own & set(WEIGHTS)) or (implicit and own <= set(self.quantities)):
                what = "defines a quantity through itself" if looped else "has no plain name on its left"
                raise InputError(
                    f"{self.path}:{equation.sign.span.line}: this equation {what}: give each quantity its own name and definition"
                )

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
        return self._any_loss(last[-1:] if last[-1] in self.source.graph.recurrent else last)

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

    def network(self, loss: str, options: dict[Role, Names], output: str | None) -> Network:
        graph = self.source.graph
        kept = graph.ancestors(loss) | {loss}
        self._check_read(sorted(kept))
        free = [n for n, q in self.quantities.items() if n in kept and q.body is None and q.role != "size"]
        roles = self._roles(free, loss, options)
        taken = [str(item) for name, item in assumed(self.model).items() if name in kept and item.math]
        network = Network(Path(self.path).stem, "assuming " + "; ".join(taken) if taken else "")
        network.functions = dict(self.source.functions)
        for name, quantity in self.quantities.items():
            if name in kept or quantity.role == "size" or self._is_error_term(quantity, loss, kept):
                network.put(replace(quantity, role=roles.get(name, quantity.role)))
        network.assumptions = [a for a in self.source.assumptions if a.name in kept]
        parts = [
            x
            for q in network.quantities.values()
            for x in (q.body, *(r.hi for r in q.ranges))
            if x is not None
        ]
        network.size_names = list(
            dict.fromkeys(size.name for part in parts for size in sorted(part.atoms(Size), key=str))
        )
        network.loss_name, network.output_name = loss, self._output(network, loss, output)
        return network

    def _is_error_term(self, quantity: Quantity, loss: str, kept: frozenset[str]) -> bool:
        """Whether it is ± a derivative of the loss, whose name a derivation should keep."""
        if quantity.body is None or quantity.name not in self.model.backward:
            return False
        factor, slope = quantity.body.as_coeff_Mul()
        own = isinstance(slope, Partial) and slope.expression == Entry(loss) and slope.variable.name in kept
        return own and abs(factor) == 1

    def _roles(self, free: list[str], loss: str, options: dict[Role, Names]) -> dict[str, Role]:
        """By the options, then by the prose, then by custom. Whatever is left over is a parameter."""
        roles: dict[str, Role] = {}
        for role, written in options.items():
            for item in written.split(",") if isinstance(written, str) else written or ():
                if roles.setdefault(name := self.named(item, f"--{role}s", free), role) != role:
                    raise self.error(f"{name} is named by both --{roles[name]}s and --{role}s")
        guesses = {
            ref.name: role for word, role in _SAID.items() for ref in self.model.scope.said("role", word)
        }
        for name in free:
            signature = self.model.table.signatures.get(name)
            custom = _CUSTOM.get(signature.ref.style.letter) if signature else "input"
            guess = guesses.get(name) or custom or ("constant" if self._is_constant(name) else None)
            if guess == "constant" and custom == "input":
                guess = custom
            if guess is not None and (options.get(guess) is None or guess == "constant"):
                roles.setdefault(name, guess)
        rest = [name for name in free if name not in roles]
        others = [name for name in rest if self._letter(name) not in _PARAMETER_LETTERS]
        if isinstance(self.quantities[loss].body, Apply) and options["parameter"] is None:
            return roles | {
                name: "input" if name in others or others and "input" not in roles.values() else "parameter"
                for name in rest
            }
        if (
            len(others) == 1
            and "target" in roles.values()
            and "input" not in roles.values()
            and options["parameter"] is None
        ):
            roles[others[0]] = "input"
            rest.remove(others[0])
        self._check_roles(roles, rest, loss, options)
        return roles | dict.fromkeys(rest, "parameter" if options["parameter"] is None else "input")

    def _letter(self, name: str) -> str:
        signature = self.model.table.signatures.get(name)
        return signature.ref.style.letter if signature else ""

    def _is_constant(self, name: str) -> bool:
        """A rate, a count or a probability, which nobody trains."""
        return not self.quantities[name].ranges and self._letter(name) in {
            *SCALAR_LETTERS,
            *COUNT_LETTERS,
            "r",
            "p",
        }

    def _check_roles(
        self, roles: dict[str, Role], rest: list[str], loss: str, options: dict[Role, Names]
    ) -> None:
        readers = self.source.graph.readers
        compared = [
            n
            for n in rest
            if all(r == loss or readers[r] == [loss] and self._is_residual(r) for r in readers[n])
        ]
        if "target" not in roles.values() and options["target"] is None and compared:
            raise self.error(
                f"it does not say whether {' or '.join(compared)} is the target: name it with --targets"
            )
        if options["parameter"] is not None:
            if rest and "input" in roles.values():
                raise self.error(f"{', '.join(rest)} is in none of --inputs, --targets and --parameters")
        elif "input" not in roles.values():
            raise self.error(
                f"it does not say which of {', '.join(rest)} are inputs: name them with --inputs"
            )

    def _is_residual(self, name: str) -> bool:
        body = self.quantities[name].body
        return (
            body is not None
            and body.is_Add
            and all(len(term.atoms(Entry)) == 1 for term in body.args)
            and body.has(-1)
        )

    def _output(self, network: Network, loss: str, written: str | None) -> str | None:
        """What is compared with the target, or else what the loss reads."""
        graph, quantities = network.graph, network.quantities
        defined = [n for n in self.forward if n in quantities and n != loss]
        if written is not None:
            return self.named(written, "--output", defined)
        targets = network.with_role("target")
        meetings = [n for t in targets for n in graph.readers[t.name] if n not in graph.backward] or [loss]
        fed = [n for n in defined if any(graph.reaches(q.name, n) for q in network.with_role("input"))]
        options = list(dict.fromkeys(n for m in meetings for n in graph.reads[m] if n in fed))
        said = [ref.name for ref in self.model.scope.said("role", "output")]
        for narrower in (
            lambda n: n in said,
            lambda n: not any(graph.reaches(n, m) for m in options if m != n),
        ):
            options = [n for n in options if narrower(n)] or options
        if len(options) > 1 and targets:
            raise self.error(f"the output could be {' or '.join(options)}: say which with --output")
        return options[0] if options else None
