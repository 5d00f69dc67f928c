"""From the algebra's terms to a formula for people: cases for guards, plain letters, few minus signs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sympy import Add, Basic, Expr, Mul, S

from symbp.explain import scopes
from symbp.explain.algebra import Terms, canonical, expression, ordered, rewritten
from symbp.explain.scopes import Scope, bare, scope_of
from symbp.explain.shortening import Shortener
from symbp.network import Cases, Entry, Index, Indicator, Range, Sum
from symbp.network.expressions import free_indices, multiply, nodes, over, rebuild, substitute
from symbp.printing.templates import plain_indices


def written(algebra: Shortener, expr: Expr, ranges: Iterable[Range], without: Expr | None = None) -> Expr:
    """The short form of `expr`, at the indices of `ranges`."""
    ranges = tuple(ranges)
    scope = scope_of(ranges)
    short = _by_cases(algebra, algebra.terms(expr, scope), scope, without)
    own = {bare(i.name): i for i in [*free_indices(expr), *(r.index for r in ranges)]}
    lettered = plain_indices(algebra.network, substitute(short, own), [index.name for index in own])
    return _arranged(algebra, lettered)


def _by_cases(algebra: Shortener, terms: Terms, scope: Scope, without: Expr | None) -> Expr:
    """A case for the last or first step, wherever a term exists only there or only elsewhere."""
    conditions = [base for m in terms for base, _ in ordered(m) if algebra.on_indices(base)]
    for condition in sorted(conditions, key=canonical):
        index, _, bound = condition.args
        r = next((r for r in scope if r.index == index), None)
        if r is None or bound.has(Index):
            continue
        inward = {"=": 0, "<=": 1, ">=": -1}.get(condition.relation)
        if inward is None or (end := scopes.linear(bound + inward)) not in (r.lo, r.hi):
            continue
        rest = Range(index, r.lo, r.hi - 1) if end == r.hi else Range(index, r.lo + 1, r.hi)
        there, elsewhere = scopes.pinned(scope, index, end), tuple(rest if s is r else s for s in scope)
        first = _by_cases(
            algebra, algebra.terms(expression(terms), there, ((index.name, end),)), there, without
        )
        other = _by_cases(algebra, algebra.terms(expression(terms), elsewhere), elsewhere, without)
        return Cases(
            Indicator(index, "=", end), first, *(other.args if isinstance(other, Cases) else (1, other))
        )
    short = algebra.shorten(terms, scope, without)
    scales = {abs(c) for c in short.values()}
    return expression(algebra.factored(short, scope) if len(scales) == 1 and scales != {1} else short)


def _arranged(algebra: Shortener, expr: Basic) -> Expr:
    """Sorted as SymPy would, which lets the printer choose the order."""
    if not expr.args or isinstance(expr, Entry):
        return expr
    args = [_arranged(algebra, arg) for arg in expr.args]
    if isinstance(expr, Mul):
        return _guarded(algebra, _without_minus(args))
    return _sorted(Add, args) if isinstance(expr, Add) else rebuild(expr, args)


def _sorted(kind: type, args: Iterable[Expr]) -> Expr:
    return kind(*sorted(args, key=lambda arg: (not arg.is_Number, canonical(arg))), evaluate=False)


def _negated(term: Expr) -> Expr:
    c, *rest = Mul.make_args(term) if Mul.make_args(term)[0].is_Number else (S.One, *Mul.make_args(term))
    return _sorted(Mul, [-c][: c != -1] + rest)


def _has_minus(term: Expr) -> bool:
    """Only a number is asked: SymPy takes exponential time over the sign of nested functions."""
    first = Mul.make_args(term)[0]
    return bool(first.is_Number and first.is_negative)


def _without_minus(factors: list[Expr]) -> list[Expr]:
    """−(ŷ − y) is (y − ŷ), and −(1 − a − b) is (a + b − 1); but 1 − b stays."""
    if factors[0].is_Number and factors[0].is_negative:
        for n, factor in enumerate(factors):
            signs = sorted(map(_has_minus, Add.make_args(factor)))
            difference = signs == [False, True] and not any(term.is_Number for term in factor.args)
            if difference or (isinstance(factor, Add) and 2 * sum(signs) > len(signs)):
                turned = _sorted(Add, map(_negated, factor.args))
                scale = [] if factors[0] == -1 else [-factors[0]]
                return [*scale, *factors[1:n], turned, *factors[n + 1 :]]
    return factors


def _guarded(algebra: Shortener, factors: list[Expr]) -> Expr:
    """An entry past its last index is undefined even when multiplied by 0, so a guard becomes a case."""
    guards = [f for f in factors if algebra.on_indices(f) and f.relation in ("<=", ">=")]
    rest = _sorted(Mul, (f for f in factors if f not in guards))
    return _under(guards, rest) if guards else rest


def _under(guards: list[Expr], value: Expr) -> Expr:
    """`value` where the guards hold. They join those of a sum within it, so that cases never nest."""
    factors = list(Mul.make_args(value))
    inner = next((f for f in factors if isinstance(f, Sum) and _is_guarded(f)), None)
    if inner is not None:
        factors[factors.index(inner)] = inner.body
        return Sum(_under(guards, _sorted(Mul, factors)), *inner.args[1:])
    inner = next((f for f in factors if _is_guarded(f)), None)
    if inner is not None:
        factors.remove(inner)
        guards, value = (
            [*guards, *Mul.make_args(inner.args[0])],
            _sorted(Mul, [*factors, *Mul.make_args(inner.args[1])]),
        )
    return Cases(Mul(*guards, evaluate=False), value, 1, 0)


def _is_guarded(expr: Expr) -> bool:
    return (
        _is_guarded(expr.body)
        if isinstance(expr, Sum)
        else isinstance(expr, Cases) and expr.args[2:] == (1, 0)
    )


def gathered(algebra: Shortener, expr: Expr, ranges: tuple[Range, ...]) -> Expr:
    """A convolution's scatter as a sum over the filter's taps, which is how it is taught."""

    def taps_first(node: Expr) -> Expr:
        summed, factors = _unnested(node) if isinstance(node, Sum) else ([], [])
        weights = [
            f
            for f in factors
            if isinstance(f, Entry) and algebra.network.quantities[f.name].role == "parameter"
        ]
        deltas = [f for f in factors if algebra.on_indices(f) and f.relation == "="]
        strided = any(
            abs(c) != 1
            for d in deltas
            for i, c in scopes.gap(d).as_coefficients_dict().items()
            if i.has(Index)
        )
        if not deltas or strided or any(free_indices(r.lo, r.hi) for r in summed):
            return node
        summed.sort(key=lambda r: not any(scopes.mentions(weight, r.index) for weight in weights))
        return over(Sum, multiply(*factors), summed)

    return written(algebra, rewritten(expr, taps_first), ranges)


def _unnested(expr: Expr) -> tuple[list[Range], list[Expr]]:
    """The ranges and the factors of nested sums, whose indices all differ."""
    if isinstance(expr, Sum):
        summed, factors = _unnested(expr.body)
        return [expr.range, *summed], factors
    parts = [_unnested(factor) for factor in expr.args] if isinstance(expr, Mul) else []
    if not parts or sum(bool(summed) for summed, _ in parts) > 1:
        return [], [expr]
    return [r for summed, _ in parts for r in summed], [f for _, factors in parts for f in factors]


@dataclass(frozen=True)
class Case:
    """One branch of a formula by cases on its first index: at one step, or under conditions."""

    value: Expr
    ranges: tuple[Range, ...]
    conditions: tuple[Expr, ...]
    inner: tuple[Range, ...]  # the ranges, narrowed by the conditions
    step: Mapping[Index, Expr]

    def at(self, expr: Expr) -> Expr:
        return substitute(expr, self.step)


def cases_of(expr: Expr, ranges: tuple[Range, ...]) -> list[Case]:
    """`expr` as separate equations: for the last step, for the first, and for those between."""
    whole = [Case(expr, ranges, (), ranges, {})]
    if not isinstance(expr, Cases) or not ranges or expr.args[-2] != 1:
        return whole
    r, found, conditions = ranges[0], [], []
    lo, hi = r.lo, r.hi
    for condition, value in expr.branches[:-1]:
        end = next((end for end in (r.hi, r.lo) if _is_step(condition, r.index, end)), None)
        if end is None:
            return whole
        rest = scopes.pinned(ranges, r.index, end)
        found.append(Case(substitute(value, {r.index: end}), rest, (), rest, {r.index: end}))
        conditions.append(Indicator(r.index, "<" if end == r.hi else ">", end))
        lo, hi = (lo, hi - 1) if end == r.hi else (lo + 1, hi)
    between = Case(expr.args[-1], ranges, tuple(conditions[::-1]), (Range(r.index, lo, hi), *ranges[1:]), {})
    return [*found[:1], between, *found[1:]]


def _is_step(condition: Expr, index: Index, end: Expr) -> bool:
    equality = isinstance(condition, Indicator) and condition.relation == "="
    return equality and scopes.gap(condition) == scopes.linear(index - end)


def split_delta(algebra: Shortener, expr: Expr, ranges: tuple[Range, ...]) -> Expr:
    """A formula with one Kronecker delta, as its two cases."""
    deltas = {node for node in nodes(expr) if algebra.on_indices(node)}
    if len(deltas) != 1 or expr.has(Cases):
        return expr
    (delta,) = deltas
    left, right = delta.args[::2]
    if (
        delta.relation != "="
        or not isinstance(left, Index)
        or not set(free_indices(delta)) <= set(free_indices(expr))
    ):
        return expr
    on = written(algebra, substitute(expr.xreplace({delta: S.One}), {left: right}), ranges)
    off = written(algebra, expr.xreplace({delta: S.Zero}), ranges)
    return Cases(delta, on, Indicator(left, "!=", right), off)
