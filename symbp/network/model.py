"""The records that a network is made of."""

from dataclasses import dataclass
from typing import Literal

from sympy import Expr

from symbp.errors import DefinitionError
from symbp.network.expressions import Entry, Range, free_indices, substitute

# A quantity of role "size" is a size that varies, such as the width n[l] of layer l.
Role = Literal["input", "target", "parameter", "constant", "size", "defined"]
Property = Literal["positive", "binary", "sums to one", "symmetric"]


@dataclass(frozen=True)
class Quantity:
    """A named scalar or array. It has a `body`, over the indices of `ranges`, exactly if it is "defined".

    `tex` is how it is written, with `#1`, `#2` for its indices, as in `W^{(#1)}_{#2#3}`.
    The first `labels` axes number layers, time steps or samples, and stay as labels in matrix notation.
    In a recurrence, the first axis is the one that steps.
    """

    name: str
    ranges: tuple[Range, ...]
    role: Role
    body: Expr | None = None
    tex: str | None = None
    labels: int = 0

    @property
    def entry(self) -> Entry:
        """The general entry, at the quantity's own indices."""
        return Entry(self.name, *(r.index for r in self.ranges))

    def at(self, entry: Entry, expr: Expr, evaluate: bool = False) -> Expr:
        """`expr` (the body, or a bound) with the indices of `entry` in place of the quantity's own."""
        return substitute(
            expr, {r.index: i for r, i in zip(self.ranges, entry.indices, strict=True)}, evaluate
        )


@dataclass(frozen=True)
class Assumption:
    """A property of a quantity that has no definition. "sums to one" is along `axis`."""

    name: str
    property: Property
    axis: int = -1

    def __str__(self) -> str:
        return f"{self.name} {'' if self.property == 'sums to one' else 'is '}{self.property}"


@dataclass(frozen=True)
class Claim:
    """`left = right` for all sizes and values, and all indices in `ranges` at which `conditions` are 1.

    A free index that `ranges` leaves out runs over its own range. A free `Symbol` is any real number.
    """

    left: Expr
    right: Expr
    ranges: tuple[Range, ...] = ()
    conditions: tuple[Expr, ...] = ()

    def __str__(self) -> str:
        return f"{self.left} = {self.right}" + "".join(f" if {str(c)[1:-1]}" for c in self.conditions)

    def all_ranges(self) -> list[Range]:
        """A range for each free index, each after those that its bounds name."""
        given = {r.index.name: r for r in self.ranges}
        ordered: dict[str, Range] = {}

        def visit(exprs: tuple[Expr, ...], inside: frozenset[str]) -> None:
            for index in free_indices(*exprs):
                if index.name in inside:
                    raise DefinitionError(f"the range of {index} depends on {index} itself")
                if index.name not in ordered:
                    r = given.get(index.name, index.range)
                    visit((r.lo, r.hi), inside | {index.name})
                    ordered[index.name] = r

        visit((self.left, self.right, *self.conditions), frozenset())
        return list(ordered.values())
