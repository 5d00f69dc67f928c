"""Scalars, vectors, matrices and Jacobians, as a shape and a rule for the entries.

The rule runs only once every axis is known, so that shapes can be inferred in the same pass.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sympy import Expr, Pow, S

from symbp.network import Binder, Index, Indicator, Sum
from symbp.network.expressions import free_indices, multiply
from symbp.notes.meaning.axes import Axes, Axis, placeholder
from symbp.notes.meaning.readings import Reading
from symbp.notes.names.terms import NotUnderstood
from symbp.printing.tex import tex

Shape = tuple[Axis | None, ...]
SCALAR: Shape = (None, None)
MAX_SUMS = 500


class Mismatch(NotUnderstood):
    """Shapes that cannot agree."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, r"declare the shapes, as in $W \in \mathbb{R}^{m \times n}$", read=True)


@dataclass(frozen=True)
class Value:
    """`shape` is rows and columns, with None for a length of one; a Jacobian has those of its variable too.

    `at` takes an index, or None, for each. A `loose` vector was never said to be a column or a row.
    """

    shape: Shape
    at: Callable[..., Expr]
    loose: bool = False
    diagonal: bool = False

    @property
    def axes(self) -> list[Axis]:
        return [axis for axis in self.shape if axis is not None]

    @property
    def rank(self) -> int:
        return len(self.axes)

    @property
    def is_jacobian(self) -> bool:
        return len(self.shape) == 4

    @property
    def expr(self) -> Expr:
        """The value of a scalar."""
        return self.at(None, None)

    def entry(self, indices: Sequence[Expr]) -> Expr:
        """The entry at one index for each of `axes`."""
        given = iter(indices)
        return self.at(*(None if axis is None else next(given) for axis in self.shape))

    def map(self, change: Callable[[Expr], Expr]) -> Value:
        return Value(self.shape, lambda *ix: change(self.at(*ix)), self.loose)

    def flipped(self) -> Value:
        return replace(self, shape=self.shape[::-1], at=lambda i, j: self.at(j, i))


def scalar(make: Callable[[], Expr]) -> Value:
    return Value(SCALAR, lambda i, j: make())


def constant(expr: Expr) -> Value:
    return scalar(lambda: expr)


def reciprocal(expr: Expr) -> Expr:
    return S.One / expr if expr.is_Rational and expr != 0 else Pow(expr, S.NegativeOne, evaluate=False)


def negative(expr: Expr) -> Expr:
    return -expr if expr.is_Rational else multiply(S.NegativeOne, expr)


class Algebra:
    """Operations on values, which unify axes as they go. `taken` are the letters that a sum may not bind."""

    def __init__(self, axes: Axes, reading: Reading, taken: set[str], defining: bool) -> None:
        self.axes, self.reading, self.taken, self.defining = axes, reading, taken, defining
        self.sums = 0

    def index(self, axis: Axis, *around: Any) -> Index:
        """An index for `axis` that is none of those in `around`."""
        used = {*self.taken, *(i.name for i in free_indices(*(x for x in around if x is not None)))}
        choices = [self.axes.letter(axis) or "i", *"ijkpqrsuvabc", *("k" + "'" * n for n in range(1, 99))]
        return placeholder(next(name for name in choices if name not in used and name.rstrip("'").isalpha()))

    def over(
        self, binder: type[Binder], axis: Axis | None, body: Callable[[Any], Expr], *around: Any
    ) -> Expr:
        if axis is None:
            return body(None)
        self.sums += 1
        if self.sums > MAX_SUMS:  # each softmax in a softmax doubles them
            reason = f"written by entries it has more than {MAX_SUMS} sums"
            raise NotUnderstood(reason, "name its intermediate results")
        r = self.axes.range(self.index(axis, *around), axis)
        return binder(body(r.index), r.index, r.lo, r.hi)

    def total(self, value: Value, binder: type[Binder] = Sum) -> Value:
        rows, columns = value.shape
        return scalar(
            lambda: self.over(binder, rows, lambda i: self.over(binder, columns, lambda j: value.at(i, j), i))
        )

    def sum_along(self, value: Value, position: int) -> Value:
        """Sums of the columns (0) or of the rows (1), which keep their direction."""
        if position == 0:
            return self.sum_along(value.flipped(), 1).flipped()
        rows, columns = value.shape
        return Value((rows, None), lambda i, _: self.over(Sum, columns, lambda j: value.at(i, j), i))

    def describe(self, value: Value) -> str:
        if not value.rank:
            return "a scalar"
        known = [None if axis is None else self.axes.close(axis) for axis in value.shape]
        lengths = ["1" if axis is None else tex(axis.hi - axis.lo + 1) for axis in known]
        return "$" + r" \times ".join(lengths) + "$"

    def agree(self, a: Shape, b: Shape) -> bool:
        """Unify two shapes, if they are the same throughout."""
        if len(a) != len(b) or any((x is None) != (y is None) for x, y in zip(a, b, strict=True)):
            return False
        before = dict(self.axes.bound)
        if all(
            x is None or y is None or self.axes.unify(x, y, self.defining) for x, y in zip(a, b, strict=True)
        ):
            return True
        self.axes.bound = before
        return False

    def entrywise(
        self, values: Sequence[Value], combine: Callable[..., Expr], verb: str = "combined"
    ) -> Value:
        """`combine` of the entries, broadcast as in NumPy."""
        widest = max(values, key=lambda value: (value.rank, not value.loose))
        aligned = [value if value is widest else self._align(value, widest, verb) for value in values]

        def at(*ix: Any) -> Expr:
            return combine(
                *(v.at(*(i if a else None for i, a in zip(ix, v.shape, strict=False))) for v in aligned)
            )

        return Value(widest.shape, at, widest.loose)

    def _align(self, value: Value, widest: Value, verb: str) -> Value:
        if not value.rank:
            return value
        options = [value]
        if value.rank == 1 and widest.rank == 1 and (value.loose or widest.loose):
            options.append(value.flipped())
        elif value.rank == 1 and value.loose:
            both = [value, value.flipped()]
            fitting = [v for v in both if self.axes.same(v.axes[0], widest.axes[v.shape[0] is None])]
            options = [self.reading.choose(fitting[::-1])] if fitting else both
        for option in options:
            if self.agree(
                option.shape,
                tuple(w if own else None for own, w in zip(option.shape, widest.shape, strict=True)),
            ):
                return option
        raise Mismatch(f"{self.describe(widest)} and {self.describe(value)} cannot be {verb} entry by entry")

    def matmul(self, a: Value, b: Value) -> Value | None:
        """The matrix product, if the shapes allow it."""
        if not a.rank or not b.rank:
            return self.entrywise([a, b], multiply)
        if a.rank == 1 and a.loose and b.rank == 2 and a.shape[1] is None:
            a = a.flipped()
        elif b.rank == 1 and b.loose and a.rank == 2 and b.shape[0] is None:
            b = b.flipped()
        if not self.agree(a.shape[1:], b.shape[:1]):
            return None

        def at(i: Any, j: Any) -> Expr:
            return self.over(Sum, a.shape[1], lambda k: multiply(a.at(i, k), b.at(k, j)), i, j)

        return Value((a.shape[0], b.shape[1]), at, a.loose or b.loose, a.diagonal and b.diagonal)

    def inner(self, a: Value, b: Value) -> Value:
        if a.rank == 1 and (a.shape[0] is None) != (b.shape[0] is None):
            a = a.flipped()
        if not self.agree(a.shape, b.shape):
            raise Mismatch(f"{self.describe(a)} and {self.describe(b)} have no inner product")
        return self.total(self.entrywise([a, b], multiply))

    def diag(self, value: Value) -> Value:
        """The diagonal matrix of a vector, or the diagonal of a matrix."""
        if value.rank == 1:
            shape = (value.axes[0],) * 2
            return Value(shape, lambda i, j: multiply(Indicator(i, "=", j), value.entry([i])), diagonal=True)
        if value.rank == 2 and not self.agree(value.shape[:1], value.shape[1:]):
            raise Mismatch(f"{self.describe(value)} is not square")
        return Value((value.shape[0], None), lambda i, _: value.at(i, i), loose=True)

    def identity(self) -> Value:
        return self.diag(self.ones())

    def ones(self) -> Value:
        return Value((self.axes.local(), None), lambda i, j: S.One, loose=True)
