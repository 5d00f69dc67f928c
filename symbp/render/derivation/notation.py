"""Equations and symbols in index notation or in matrix notation."""

import re
from collections.abc import Iterable, Sequence

from sympy import Expr

from symbp.explain.chains import Chain
from symbp.explain.staging import stepping_part
from symbp.explain.wording import cases_of
from symbp.network import Assumption, Entry, Network, Quantity, Range, Sum
from symbp.network.expressions import entries, free_indices, over
from symbp.printing.matrix import axes_of, capitalised, matrix_tex, prefers_rows, whole_tex
from symbp.printing.tex import TexPrinter
from symbp.render.derivation.document import Equation


def has_matrix_form(network: Network) -> bool:
    """Whether the whole forward pass can be written in matrices; a convolution cannot."""
    notation = Notation(network, matrix=True)
    forward = [
        q for q in network.with_role("defined") if network.graph.reaches(q.name, str(network.loss_name))
    ]
    return all(notation.raised(Chain((q.entry, stepping_part(q)[0]))) for q in forward)


class Notation:
    """With `matrix`, an equation that has no matrix form keeps its indices."""

    def __init__(self, network: Network, matrix: bool) -> None:
        self.network, self.matrix = capitalised(network) if matrix else network, matrix
        self.printer, self.rows = TexPrinter(self.network), prefers_rows(network)

    def whole(self, name: str) -> str:
        return whole_tex(self.network, self.network.quantities[name].entry)

    def symbol(self, entry: Entry) -> str:
        return whole_tex(self.network, entry) if self.matrix else self.printer.show(entry)

    def span(self, r: Range) -> str:
        index, lo, hi = map(self.printer.show, (r.index, r.lo, r.hi))
        return rf"{index} = {lo}, \dots, {hi}"

    def shape(self, quantity: Quantity) -> str | None:
        """`W ∈ ℝ^{m×n}`, unless the indices start elsewhere than at 1."""
        axes = quantity.ranges[quantity.labels :]
        if quantity.role == "size" or any(r.lo != 1 for r in axes) or not (axes or self.matrix):
            return None
        show = self.printer.factor if axes[1:] else self.printer.show
        row = ["1"] if self.matrix and self.rows and len(axes) == 1 else []
        lengths = r" \times ".join(row + [show(r.hi) for r in axes])
        return rf"{self.whole(quantity.name)} \in \mathbb{{R}}" + (f"^{{{lengths}}}" if axes else "")

    def declared(self, quantity: Quantity) -> tuple[str, list[str]]:
        """A symbol with its shape or its indices, and the ranges that remain to be told."""
        shape = self.shape(quantity) if self.matrix else None
        told = quantity.ranges[: quantity.labels] if shape else quantity.ranges
        return shape or self.printer.show(quantity.entry), [self.span(r) for r in told]

    def fact(self, assumption: Assumption) -> str:
        """An assumption as a formula."""
        quantity = self.network.quantities[assumption.name]
        entry = self.printer.show(quantity.entry)
        if assumption.property == "sums to one":
            return (
                f"{self.printer.formula(over(Sum, quantity.entry, [quantity.ranges[assumption.axis]]))} = 1"
            )
        if assumption.property == "symmetric":
            *labels, i, j = quantity.entry.indices
            return f"{entry} = {self.printer.show(Entry(quantity.name, *labels, j, i))}"
        return f"{entry} > 0" if assumption.property == "positive" else rf"{entry} \in \{{0, 1\}}"

    def conditions(self, conditions: Iterable[Expr]) -> str:
        return r",\ ".join(map(self.printer.condition, conditions))

    def raised(self, chain: Chain) -> list[str] | None:
        """The sides that have a matrix form, if the first and the last do."""
        axes = axes_of(self.network, chain.sides[0])
        sides = [matrix_tex(self.network, side, axes, self.rows) for side in chain.sides]
        return None if None in (sides[0], sides[-1]) else [side for side in sides if side is not None]

    def by_entries(self, chain: Chain) -> Equation:
        taken = [index.name for index in free_indices(*chain.sides)]
        return Equation(tuple(_without_repeats([self.printer.formula(side, taken) for side in chain.sides])))

    def equation(self, chain: Chain, conditions: bool = True) -> Equation:
        sides = (self.matrix and self.raised(chain)) or self.by_entries(chain).sides
        remark = f"({self.conditions(chain.conditions)})" if conditions and chain.conditions else ""
        return Equation(tuple(_without_repeats(sides)), remark)

    def definition(self, quantity: Quantity) -> list[Equation]:
        """A state has two equations. Ranges are told where the symbols do not settle them."""
        body, ranges = stepping_part(quantity)
        starts = cases_of(quantity.body, quantity.ranges)[:1] if ranges != quantity.ranges else []
        first = [self.equation(Chain((case.at(quantity.entry), case.value))) for case in starts]
        # Notes often call the start h₀, which is how the state's first value is written anyway.
        first = [e for e in first if len({re.sub(r"[{}, ]", "", side) for side in e.sides}) > 1]
        told = [r for n, r in enumerate(ranges) if n < quantity.labels or not self._evident(r, body)]
        sides = self.equation(Chain((quantity.entry, body))).sides
        return [*first, Equation(sides, f"({', '.join(map(self.span, told))})" if told else "")]

    def _evident(self, r: Range, body: Expr) -> bool:
        """Whether the index stands alone on an axis that has just its range."""
        return any(
            str(index) == r.index.name
            and str(self.network.quantities[e.name].at(e, axis.hi, True)) == str(r.hi)
            for e in entries(body)
            for index, axis in zip(e.indices, self.network.quantities[e.name].ranges, strict=True)
        )


def _without_repeats(sides: Sequence[str]) -> list[str]:
    """A side that only reorders the next says nothing new."""
    letters = [sorted(side.replace(" ", "").replace(r"\,", "")) for side in sides]
    return [s for n, s in enumerate(sides) if n in (0, len(sides) - 1) or letters[n] != letters[n + 1]]
