"""What the notes leave unsaid, and which verdicts turn on it."""

from collections.abc import Iterable
from functools import cached_property

from sympy import Expr, S

from symbp.network import Apply, Cases, Derivative, Entry, Size
from symbp.network.expressions import entries, nodes
from symbp.notes.meaning.claims import Lowered
from symbp.notes.meaning.models import Model
from symbp.notes.meaning.readings import Doubt
from symbp.notes.names.symbols import COUNT_LETTERS, SCALAR_LETTERS
from symbp.printing.tex import tex


class Footing:
    """All that one claim rests on."""

    def __init__(self, model: Model, lowered: Lowered) -> None:
        self.model, self.lowered, self.network = model, lowered, lowered.network
        self.graph, self.claim = lowered.network.graph, lowered.claim
        self.left, self.right = self.closure(self.claim.left), self.closure(self.claim.right)
        self.names = self.left | self.right

    def closure(self, expr: Expr) -> set[str]:
        named = {
            entry.name
            for entry in self.graph.uses(expr)
            if self.network.quantities[entry.name].role != "size"
        }
        return {
            n
            for n in named.union(*map(self.graph.ancestors, named))
            if self.network.quantities[n].role != "size"
        }

    def _exprs(self, names: Iterable[str]) -> list[Expr]:
        return [body for name in sorted(names) if (body := self.network.quantities[name].body) is not None]

    def derivatives_of(self, expr: Expr) -> list[Derivative]:
        """Those in `expr`, and in the definitions of the error terms that it names."""
        exprs = [expr, *self._exprs(self.closure(expr) & self.graph.backward)]
        return list(dict.fromkeys(node for e in exprs for node in nodes(e) if isinstance(node, Derivative)))

    @cached_property
    def derivatives(self) -> list[Derivative]:
        return list(
            dict.fromkeys([*self.derivatives_of(self.claim.left), *self.derivatives_of(self.claim.right)])
        )

    @cached_property
    def functions(self) -> list[str]:
        """The functions that it calls, directly or through definitions."""
        found: dict[str, None] = {}
        pending = [self.claim.left, self.claim.right, *self._exprs(self.names)]
        while pending:
            for node in nodes(pending.pop()):
                if isinstance(node, Apply) and node.name not in found:
                    found[node.name] = None
                    function = self.network.functions.get(node.name)
                    pending += [function.body] if function and function.body is not None else []
        return list(found)

    @cached_property
    def abstract(self) -> list[str]:
        known = self.network.functions
        return [
            n
            for n in self.functions
            if n in known and known[n].body is None and n != "relu" and n not in self.network.quantities
        ]

    @property
    def is_piecewise(self) -> bool:
        return "relu" in self.functions or any(
            body.has(Cases) for body in self._exprs(self.names - self.graph.recurrent)
        )

    def show(self, name: str) -> str:
        if name in self.network.quantities:
            return f"${tex(self.network.quantities[name].entry, self.network)}$"
        return f"${self.network.functions[name].tex or name}$"

    def is_free(self, name: str) -> bool:
        return self.network.quantities[name].body is None

    def has_path(self, derivative: Derivative) -> bool:
        return derivative.variable.name in self.closure(derivative.expression)

    def against_any_verdict(self) -> Doubt | None:
        """An unread definition may depend on anything that is not computed from it."""
        for derivative in self.derivatives:
            variable = derivative.variable.name
            for name in sorted(self.closure(derivative.expression)):
                gap = self.model.gaps.get(name)
                if gap is not None and not gap.bounded and not self.graph.reaches(name, variable):
                    return self._gap(name)
        return None

    def _gap(self, name: str) -> Doubt:
        gap = self.model.gaps[name]
        line = gap.definition.equation.sign.span.line
        if gap.definition.name != name:
            return Doubt(f"{self.show(name)} is not defined, and so may depend on anything", gap.error.advice)
        return Doubt(
            f"the definition of {gap.definition.head.tex} on line {line} is not read: {gap.error.reason}",
            gap.error.advice,
        )

    def against_proof(self) -> Doubt | None:
        """A proof that may hold only because no path is known between two quantities."""
        lost = [d for d in self.derivatives if not self.has_path(d)]
        if not lost or S.Zero in (self.claim.left, self.claim.right):
            return None
        found = [d for d in self.derivatives if self.has_path(d)]
        return next((self._no_path(d) for d in lost if not found or not self._are_apart(d, found)), None)

    def _are_apart(self, derivative: Derivative, others: list[Derivative]) -> bool:
        """Whether the notes show that one does not depend on the other: something is computed from both."""
        variable, above = derivative.variable.name, self.closure(derivative.expression)
        if self.network.loss_name in above or (
            not self.is_free(variable) and any(map(self.is_free, above)) and len(above) == 1
        ):
            return False
        joined = [self.closure(d.expression) for d in others]
        joined += [
            set(self.graph.ancestors(n)) for n in self.network.quantities if n not in self.model.backward
        ]
        return any(variable in names and above <= names for names in joined)

    def _no_path(self, derivative: Derivative) -> Doubt:
        top = sorted(
            n
            for n in self.closure(derivative.expression)
            if self.is_free(n) and n not in self.model.definitions
        )
        of, by = tex(derivative.expression, self.network), tex(derivative.variable, self.network)
        missing = [n for n in top if n in self.lowered.local]
        what = self.show(missing[0]) if missing else "the quantities between them"
        return Doubt(
            f"the notes give no path from ${by}$ to ${of}$", f"define {what}, in the notes or with --given"
        )

    def against_refutation(self) -> Doubt | None:
        """Whether the counterexample could rest on something that the notes merely left out."""
        found = [d for d in self.derivatives if self.has_path(d)]
        for name in [*sorted(self.names), *self.functions]:
            if name in self.model.gaps and not self._is_upstream(name):
                return self._gap(name)
            if name in self.model.dependent & self.names and self.is_free(name):
                return Doubt(
                    f"{self.show(name)} is not defined",
                    f"define {self.show(name)}, in the notes or with --given",
                )
            if name in self.model.doubts:
                return self.model.doubts[name]
        for derivative in self.derivatives:
            if not self.has_path(derivative) and not self._are_apart(derivative, found):
                return self._no_path(derivative)
        return self._unrelated() or self._open_loss() or self._open_function() or self._uncounted()

    def _is_upstream(self, name: str) -> bool:
        """Whether an unread definition only feeds the step, which names nothing that it is computed from."""
        if not self.model.gaps[name].bounded:
            return False
        sources = self.graph.ancestors(name)
        others = [n for n in self.names - sources if n != name]
        named = {e.name for e in (*entries(self.claim.left), *entries(self.claim.right))}
        return not sources & {*named, *(read for n in others for read in self.graph.reads[n])}

    def _unrelated(self) -> Doubt | None:
        """Symbols that no definition connects may be related in a way that only the words or a
        figure give.
        """
        letters = {n: s.ref.style.letter for n, s in self.model.table.signatures.items()}
        local = self.lowered.local
        said = {ref.name for ref in self.model.scope.said("role", "input", "parameter")} & {
            n for n in self.names if self.is_free(n) and not self.graph.readers[n]
        }

        def matters(name: str) -> bool:
            scale = letters.get(name, name) in SCALAR_LETTERS and not self.network.quantities[name].ranges
            shared = name not in local or name in self.left & self.right
            return name not in {*self.model.backward, *said} and not (scale and shared)

        left, right = ({n for n in side if matters(n)} for side in (self.left, self.right))
        if all(map(self.is_free, left | right)) and (left | right) & local:
            differentiated = self.claim.left.has(Derivative) and right <= left
            stray = [] if differentiated else sorted(left ^ right)
        else:
            groups = self._groups(left | right)
            stray = [min(group) for group in sorted(groups, key=len)[:-1]]
            stray = sorted(set(stray) & local) or stray
        # X on one side and x on the other are likely the same data; so are many samples and one.
        twins = {twin for n in left - right for twin in (n.swapcase(), f"{n}s", n.removesuffix("s"))}
        stray = stray or [n for n in sorted(right - left) if self.is_free(n) and n in twins]
        if not stray:
            return None
        name = self.show(stray[0])
        reason = (
            f"{name} is not defined"
            if stray[0] in local
            else f"no definition connects {name} with the rest of the step"
        )
        return Doubt(reason, f"define {name}, in the notes or with --given")

    def _groups(self, names: set[str]) -> list[set[str]]:
        groups: list[set[str]] = []
        pending = set(names)
        while pending:
            group, frontier = set(), [min(pending)]
            while frontier:
                name = frontier.pop()
                if (
                    name not in group
                    and name not in self.model.backward
                    and self.network.quantities[name].role != "size"
                ):
                    group.add(name)
                    frontier += [*self.graph.reads[name], *self.graph.readers[name]]
            groups.append(group & names)
            pending -= group
        return groups

    def _open_loss(self) -> Doubt | None:
        """A loss that is not defined may be the well-known one that the step has in mind."""
        loss = self.network.loss_name
        if loss is None or loss not in self.names or loss in self.model.definitions:
            return None
        name = self.show(loss)
        if not all(loss in side for side in (self.left, self.right)):
            return Doubt(f"the loss {name} is not defined", f"define {name}, in the notes or with --given")
        assumed = self.model.assumed
        if self._is_one_link():
            return None
        if len(assumed) > 1 or any(
            (r.name in self.graph.recurrent and r.label is None) or self.is_free(r.name) for r in assumed
        ):
            return Doubt(
                f"the notes do not say what {name} depends on",
                f'say it in words, as in "{name} is some function of $y$"',
            )
        return None

    def _is_one_link(self) -> bool:
        """Whether the step takes a gate's gradient from those of all its readers, whatever the loss is."""
        ours, theirs = (
            {d.variable.name for d in self.derivatives_of(side)}
            for side in (self.claim.left, self.claim.right)
        )
        if len(ours) != 1 or self.is_free(gate := min(ours)):
            return False
        lagged = min(self.model.table.signatures[gate].offsets, default=0) < 0
        outputs = {ref.name for ref in self.model.assumed}
        return (
            not lagged
            and gate not in outputs
            and theirs == set(self.graph.readers[gate]) - self.model.backward
        )

    def _open_function(self) -> Doubt | None:
        general = [
            name
            for name in self.abstract
            if name in self.model.words.general or name not in self.model.words.functions
        ]
        if not general:
            return None
        name = self.show(general[0])
        calls = [
            {n for d in self.derivatives_of(side) for n in self._calls(d.expression)}
            for side in (self.claim.left, self.claim.right)
        ]
        if general[0] in self.model.words.functions and all(general[0] in side for side in calls):
            return None
        if general[0] not in self.model.words.general and any(
            side.has(Derivative) for side in (self.claim.left,)
        ):
            return None
        return Doubt(f"the function {name} is not defined", f"define {name}, in the notes or with --given")

    def _calls(self, expr: Expr) -> set[str]:
        return {
            node.name
            for e in (expr, *self._exprs(self.closure(expr)))
            for node in nodes(e)
            if isinstance(node, Apply)
        }

    def _uncounted(self) -> Doubt | None:
        """A letter such as n may count an axis that no sum gives a limit."""
        ranges = [r for name in self.names for r in self.network.quantities[name].ranges]
        sizes = {size.name for r in ranges for size in r.hi.atoms(Size)}
        if not sizes & self.model.table.axes.anonymous:
            return None
        exprs = [self.claim.left, self.claim.right, *self._exprs(self.names)]
        loose = {size.name for expr in exprs for size in expr.atoms(Size)} - sizes
        loose |= {
            e.name
            for expr in exprs
            for e in expr.atoms(Entry)
            if not e.indices and e.name in COUNT_LETTERS and self.is_free(e.name)
        }
        if not loose or all(
            any(name == str(a) for a in self._atoms(side))
            for name in loose
            for side in (self.claim.left, self.claim.right)
        ):
            return None
        return Doubt(
            f"the notes do not say what ${min(loose)}$ counts",
            r"give the sums their limits, as in $\sum_{i=1}^{n}$",
        )

    def _atoms(self, expr: Expr) -> set[Expr]:
        return {atom for e in (expr, *self._exprs(self.closure(expr))) for atom in e.atoms(Size, Entry)}
