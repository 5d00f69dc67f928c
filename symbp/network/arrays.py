"""Matrix notation, lowered to indices at once. Shapes and broadcasting follow NumPy."""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from sympy import Abs, Expr, S, Symbol, SympifyError, sqrt

from symbp.errors import DefinitionError
from symbp.network.expressions import (
    Index,
    Indicator,
    Partial,
    Range,
    Sum,
    as_expression,
    free_indices,
    fresh,
    over,
    substitute,
)


def _operator(apply: Callable[[Any, Any], Any], flip: bool = False) -> Callable[[Any, Any], Any]:
    return lambda a, b: elementwise(apply, b, a) if flip else elementwise(apply, a, b)


def _comparison(relation: str) -> Callable[[Any, Any], Any]:
    return _operator(lambda a, b: Indicator(a, relation, b))


class NotOneNumber(DefinitionError, SympifyError):
    """Also a `SympifyError`, by which SymPy's operators know to let the array answer."""

    def __str__(self) -> str:
        return f"{self.expr} is an array: index it, or use symbp's functions and the array's sum and mean"


@dataclass(frozen=True)
class Array:
    """The array whose entry is `entry` as the indices of `ranges` run. With no axes left it is an `Expr`."""

    ranges: tuple[Range, ...]
    entry: Expr

    _op_priority = 100.0  # SymPy hands `expr * array` to us
    __array_ufunc__ = None  # and so does NumPy

    def _sympy_(self) -> NoReturn:
        raise NotOneNumber(self)

    def __iter__(self) -> NoReturn:
        raise NotOneNumber(self)

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise NotOneNumber(self)  # or np.dot would take it for a number, and multiply entry by entry

    def __abs__(self) -> Any:
        return elementwise(Abs, self)

    @property
    def shape(self) -> tuple[Expr, ...]:
        return tuple(r.hi - r.lo + 1 for r in self.ranges)

    def __str__(self) -> str:
        return f"{self.entry} ({' × '.join(map(str, self.shape))})"

    def __getitem__(self, key: Any) -> Any:
        """An entry, or the array that remains, as in `W[l]` and `W[:, i]`. `None` adds a unit axis."""
        keys = list(key) if isinstance(key, tuple) else [key]
        if any(isinstance(k, slice) and k != slice(None) for k in keys):
            raise DefinitionError(f"{self} takes only the whole slice ':'; for a part, use an Index over it")
        if (count := sum(k is not None for k in keys)) > len(self.ranges):
            wanted = f"{len(self.ranges)} indices" if self.ranges[1:] else "1 index"
            raise DefinitionError(f"{self.entry} takes {wanted}, not {count}")
        keys += [slice(None)] * (len(self.ranges) - count)
        given = [as_expression(k) for k in keys if k is not None and not isinstance(k, slice)]
        taken, axes = _names(given) | self._outer_names(), iter(self.ranges)
        values: dict[Symbol, Expr] = {}
        rest = []
        for k in keys:
            r = fresh(Index("u", 1), {a.index.name for a in self.ranges}).range if k is None else next(axes)
            if k is None or isinstance(k, slice):
                lo, hi = (substitute(bound, values, True) for bound in (r.lo, r.hi))
                k = fresh(Index(r.index.name, lo, hi), taken)
                taken.add(k.name)
                rest.append(k.range)
                if r not in self.ranges:
                    continue
            values[r.index] = as_expression(k)
        return array(rest, substitute(self.entry, values))

    def _outer_names(self) -> set[str]:
        bounds = [bound for r in self.ranges for bound in (r.lo, r.hi)]
        return _names([self.entry, *bounds]) - {r.index.name for r in self.ranges}

    @property
    def T(self) -> Array:
        return Array(self.ranges[::-1], self.entry)

    def sum(self, axis: int | None = None, keepdims: bool = False) -> Any:
        if axis is not None and not -len(self.ranges) <= axis < len(self.ranges):
            raise DefinitionError(f"{self} has no axis {axis}")
        summed = self.ranges if axis is None else (self.ranges[axis],)
        unit = {r: Index(r.index.name, 1).range for r in summed}
        kept = [unit.get(r, r) for r in self.ranges if keepdims or r not in unit]
        return array(kept, over(Sum, self.entry, summed))

    def mean(self, axis: int | None = None, keepdims: bool = False) -> Any:
        total = self.sum(axis, keepdims)
        for length in self.shape if axis is None else (self.shape[axis],):
            total = total / length
        return total

    def __matmul__(self, other: Array) -> Any:
        if not isinstance(other, Array) or max(len(self.ranges), len(other.ranges)) > 2:
            raise DefinitionError(f"@ multiplies vectors and matrices, not {self} and {other}")
        if self.shape[-1] != other.shape[0]:
            raise DefinitionError(f"the inner sizes of {self} @ {other} differ")
        axes = _apart([*self.ranges, *other.ranges[1:]], [self, other])
        n = len(self.ranges)
        product = _at(self, axes[:n]) * _at(other, axes[n - 1 :])
        return array(axes[: n - 1] + axes[n:], over(Sum, product, axes[n - 1 : n]))

    def __neg__(self) -> Array:
        return Array(self.ranges, -self.entry)

    __add__, __radd__ = _operator(operator.add), _operator(operator.add, True)
    __sub__, __rsub__ = _operator(operator.sub), _operator(operator.sub, True)
    __mul__, __rmul__ = _operator(operator.mul), _operator(operator.mul, True)
    __truediv__, __rtruediv__ = _operator(operator.truediv), _operator(operator.truediv, True)
    __pow__, __rpow__ = _operator(operator.pow), _operator(operator.pow, True)
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))


def array(ranges: Sequence[Range], entry: Expr) -> Any:
    return Array(tuple(ranges), entry) if ranges else entry


def as_array(value: Any) -> Array:
    return value if isinstance(value, Array) else Array((), as_expression(value))


def with_axes(value: Any, what: str, count: int | None = None) -> Array:
    """`value`, if it is an array with `count` axes, or with any. `what` says what needs that."""
    if not isinstance(value, Array) or count not in (None, len(value.ranges)):
        raise DefinitionError(f"{what}, not {value}")
    return value


def _names(exprs: Iterable[Expr]) -> set[str]:
    return {index.name for index in free_indices(*exprs)}


def _apart(ranges: Sequence[Range], operands: Sequence[Array]) -> list[Range]:
    """The ranges, renamed to differ from each other and from the operands' free indices."""
    taken = {name for operand in operands for name in operand._outer_names()}
    result = []
    for r in ranges:
        result.append(Range(fresh(r.index, taken), r.lo, r.hi))
        taken.add(result[-1].index.name)
    return result


def _at(x: Array, axes: Sequence[Range]) -> Expr:
    """The entry of `x` at the indices of `axes`; an axis of length 1 is broadcast."""
    pairs = zip(x.ranges, axes, strict=True)
    return substitute(x.entry, {r.index: r.lo if r.lo == r.hi else a.index - a.lo + r.lo for r, a in pairs})


def broadcast(*values: Any) -> tuple[list[Range], list[Expr]]:
    """The common axes of some arrays and scalars, and each one's entry on them."""
    operands = [as_array(value) for value in values]
    widest = []
    for axis in range(-max(len(x.ranges) for x in operands), 0):
        ranges = [x.ranges[axis] for x in operands if len(x.ranges) >= -axis]
        long = [r for r in ranges if r.lo != r.hi] or ranges
        if len({r.hi - r.lo for r in long}) > 1:
            raise DefinitionError("the shapes of " + " and ".join(map(str, operands)) + " do not agree")
        widest.append(long[0])
    axes = _apart(widest, operands)
    return axes, [_at(x, axes[len(axes) - len(x.ranges) :]) for x in operands]


def elementwise(apply: Callable[..., Expr], *values: Any) -> Any:
    axes, parts = broadcast(*values)
    return array(axes, apply(*parts))


def outer(a: Any, b: Any, combine: Callable[[Expr, Expr], Expr] = operator.mul) -> Any:
    """The outer product: the axes of `a`, then those of `b`."""
    x, y = as_array(a), as_array(b)
    axes = _apart([*x.ranges, *y.ranges], [x, y])
    return array(axes, combine(_at(x, axes[: len(x.ranges)]), _at(y, axes[len(x.ranges) :])))


def D(u: Any, v: Any) -> Any:
    """∂u/∂v. A gradient has its variable's shape, and a Jacobian has a row for each output."""
    return outer(u, v, Partial)


def identity(index: Index) -> Array:
    if not isinstance(index, Index):
        raise DefinitionError(f"identity takes an Index over its rows, not {index}")
    other = fresh(index, {index.name})
    return Array((index.range, other.range), Indicator(index, "=", other))


def diag(x: Array) -> Any:
    """The diagonal matrix of a vector."""
    with_axes(x, "diag takes a vector", 1)
    row, column = _apart([*x.ranges, *x.ranges], [x])
    return Array((row, column), Indicator(row.index, "=", column.index) * _at(x, [row]))


def trace(x: Array) -> Expr:
    if len(as_array(x).ranges) != 2 or x.shape[0] != x.shape[1]:
        raise DefinitionError(f"a trace needs a square matrix, not {x}")
    return over(Sum, _at(x, x.ranges[:1] * 2), x.ranges[:1])


def norm(x: Array) -> Expr:
    """The Euclidean or Frobenius norm."""
    return sqrt((with_axes(x, "norm takes a whole array") ** S(2)).sum())
