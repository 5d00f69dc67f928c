"""Shapes, and what kind of factor an expression is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from sympy import Expr, Mul, Pow, Rational

from symbp.network import Index, Indicator, Range
from symbp.network.expressions import free_indices, substitute


class NoMatrixForm(Exception):
    """More than two axes meet, an index is computed, or a sum covers only part of an axis."""


@dataclass(frozen=True)
class Shape:
    """What runs down the rows, and what along the columns."""

    down: Range | None = None
    along: Range | None = None

    @property
    def flipped(self) -> Shape:
        return Shape(self.along, self.down)

    @property
    def axes(self) -> list[Range]:
        return [r for r in (self.down, self.along) if r is not None]

    def at(self, labels: dict[Index, Expr]) -> Shape:
        def moved(r: Range | None) -> Range | None:
            return r and Range(r.index, substitute(r.lo, labels, True), substitute(r.hi, labels, True))

        return Shape(moved(self.down), moved(self.along))

    def used_by(self, expr: Expr) -> Shape:
        return Shape(*(r if r is not None and uses(expr, r) else None for r in (self.down, self.along)))


SCALAR = Shape()


@lru_cache(maxsize=4096)
def _free(expr: Expr) -> frozenset[str]:
    return frozenset(index.name for index in free_indices(expr))


def uses(expr: Expr, axis: Range) -> bool:
    return axis.index.name in _free(expr)


def is_inverse(factor: Expr) -> bool:
    return isinstance(factor, Pow) and bool(factor.exp.is_Rational and factor.exp < 0)


def inverted(factor: Pow) -> Expr:
    return factor.base if factor.exp == -1 else Pow(factor.base, -factor.exp, evaluate=False)


def coefficient_of(factors: Sequence[Expr]) -> Rational:
    return Mul(*(f for f in factors if f.is_Rational))


def squared(factors: Sequence[Expr]) -> Expr | None:
    """u, if the factors are u² or u·u."""
    if len(factors) == 1 and isinstance(factors[0], Pow) and factors[0].exp == 2:
        return factors[0].base
    return factors[0] if len(factors) == 2 and factors[0] == factors[1] else None


def is_delta(expr: Expr) -> bool:
    return (
        isinstance(expr, Indicator)
        and expr.relation == "="
        and all(isinstance(s, Index) for s in expr.args[::2])
    )
