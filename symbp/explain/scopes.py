"""What the ranges of the indices in scope say about conditions on them."""

from collections.abc import Iterable
from functools import lru_cache

from sympy import Add, Basic, Expr, Mul, S

from symbp.network import Entry, Index, Indicator, Range, Size
from symbp.network.expressions import free_indices, substitute

# Outermost first. Its indices are `bare`.
Scope = tuple[Range, ...]


@lru_cache(maxsize=4096)
def bare(name: str) -> Index:
    """The index of that name with no range of its own, so that SymPy too goes by the name alone."""
    return Index(name, 0, 0)


@lru_cache(maxsize=4096)
def linear(expr: Expr) -> Expr:
    """Index arithmetic, multiplied out and with bare indices."""
    if isinstance(expr, Index):
        return bare(expr.name)
    if not isinstance(expr, Expr) or not expr.args:
        return expr
    tidy = expr.func(*map(linear, expr.args))
    return tidy.expand() if isinstance(tidy, Mul) and tidy.has(Add) else tidy


def scope_of(ranges: Iterable[Range]) -> Scope:
    return tuple(Range(bare(r.index.name), linear(r.lo), linear(r.hi)) for r in ranges)


@lru_cache(maxsize=16384)
def mentions(expr: Basic, index: Index) -> bool:
    return any(i.name == index.name for i in free_indices(expr))


@lru_cache(maxsize=4096)
def slope(expr: Expr, index: Index) -> Expr | None:
    """The number c if `expr` is c·index plus something without the index."""
    c = expr.as_coefficients_dict().get(index, S.Zero)
    return None if mentions(expr - c * index, index) else c


@lru_cache(maxsize=4096)
def nonnegative(expr: Expr, scope: Scope) -> bool:
    """Whether `expr` ≥ 0 throughout the scope: each index in turn goes to its worst end, and sizes to 1."""
    for r in reversed(scope):
        if c := slope(expr, r.index):
            expr = linear(expr + c * ((r.lo if c > 0 else r.hi) - r.index))
    parts = expr.as_coefficients_dict()
    sizes_only = all(t is S.One or (isinstance(t, Size | Entry) and c > 0) for t, c in parts.items())
    return sizes_only and bool(sum(parts.values()) >= 0)


def gap(condition: Indicator) -> Expr:
    """Left less right."""
    return linear(condition.args[0] - condition.args[2])


def _relation(difference: Expr, relation: str, scope: Scope) -> Expr:
    """`difference relation 0`, solved for its innermost index where that is easy."""
    order = [r.index for r in reversed(scope) if slope(difference, r.index) in (1, -1)]
    if not order:
        return Indicator(difference, relation, 0)
    c = slope(difference, order[0])
    bound = linear(order[0] - difference / c)
    if relation != ">=" and isinstance(bound, Index):
        first, second = sorted([order[0], bound], key=str)
        return Indicator(first, relation, second)
    return Indicator(order[0], "<=" if relation == ">=" and c == -1 else relation, bound)


def at_least_zero(difference: Expr, scope: Scope) -> Expr:
    """[difference ≥ 0] for integers: 1, 0, or an indicator."""
    difference = linear(difference)
    if nonnegative(difference, scope):
        return S.One
    return S.Zero if nonnegative(-difference - 1, scope) else _relation(difference, ">=", scope)


@lru_cache(maxsize=4096)
def settle(difference: Expr, relation: str, scope: Scope) -> Expr:
    """[difference relation 0] for integers, as simply as the scope allows."""
    if relation not in ("=", "!="):
        signed = difference if ">" in relation else -difference
        return at_least_zero(signed if "=" in relation else signed - 1, scope)
    above, below = at_least_zero(difference - 1, scope), at_least_zero(-difference - 1, scope)
    if S.One in (above, below) or above is below is S.Zero:
        return S.One if (above is below is S.Zero) == (relation == "=") else S.Zero
    if relation == "!=" and S.Zero in (above, below):
        return above + below
    return _relation(difference, relation, scope)


def narrowed(r: Range, condition: Indicator, scope: Scope) -> Range | None:
    """The part of a range in which an inequality holds, if that is a range whatever the sizes."""
    difference = gap(condition) if condition.relation == ">=" else -gap(condition)
    c = slope(difference, r.index)
    if condition.relation not in (">=", "<=") or c not in (1, -1):
        return None
    bound = linear(r.index - difference / c)
    if c == 1:
        return Range(r.index, bound, r.hi) if nonnegative(linear(bound - r.lo), scope) else None
    return Range(r.index, r.lo, bound) if nonnegative(linear(r.hi - bound), scope) else None


def pinned(ranges: Iterable[Range], index: Index, value: Expr) -> tuple[Range, ...]:
    """The other ranges, once `index` has a value."""
    return tuple(
        Range(r.index, *(substitute(bound, {index: value}, True) for bound in (r.lo, r.hi)))
        for r in ranges
        if r.index.name != index.name
    )
