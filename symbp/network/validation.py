"""From what a user wrote in SymPy to our nodes, with an error in the user's notation for what is faulty."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from math import isfinite
from typing import Any

import sympy
from sympy import Basic, Expr, Mul, Rational, S, Symbol
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational

from symbp.errors import DefinitionError
from symbp.network.expressions import (
    Apply,
    Binder,
    Cases,
    Entry,
    Index,
    Indicator,
    Node,
    Product,
    Range,
    Size,
    Sum,
    as_expression,
    over,
    rebuild,
)
from symbp.network.functions import ELEMENTARY, absolute, maximum, minimum, sign
from symbp.network.model import Quantity

_IN_OUR_TERMS: dict[Any, Any] = {
    sympy.Abs: absolute,
    sympy.sign: sign,
    sympy.KroneckerDelta: lambda i, j: Indicator(i, "=", j),
    sympy.Heaviside: lambda x, at_zero: Indicator(x, ">", 0) + at_zero * Indicator(x, "=", 0),
    sympy.sinh: lambda x: (sympy.exp(x) - sympy.exp(-x)) / 2,
    sympy.cosh: lambda x: (sympy.exp(x) + sympy.exp(-x)) / 2,
    sympy.sech: lambda x: 2 / (sympy.exp(x) + sympy.exp(-x)),
    sympy.tan: lambda x: sympy.sin(x) / sympy.cos(x),
    sympy.asinh: lambda x: sympy.log(x + sympy.sqrt(x**2 + 1)),
    sympy.atanh: lambda x: sympy.log((1 + x) / (1 - x)) / 2,
    sympy.erfc: lambda x: 1 - sympy.erf(x),
    sympy.And: Mul,
    sympy.Or: lambda *conditions: 1 - Mul(*(1 - c for c in conditions)),
    sympy.Not: lambda condition: 1 - condition,
}


def exact(value: Expr) -> Expr:
    """The number that a float stands for: 1/3 and 0.1 + 0.2 are a third and three tenths, rounding aside."""
    if not isfinite(value):
        raise DefinitionError(f"{value} is too large")
    simple = Rational(value).limit_denominator(10**4)
    return simple if abs(simple - value) <= 1e-14 * abs(value) else Rational(f"{float(value):.14g}")


def check_floats(expr: Expr) -> None:
    """A claim is exact, so it must not rest on how a float was rounded."""
    for value in expr.atoms(sympy.Float):
        number = exact(value)
        if number.q > 10**4 and number != Rational(f"{float(value):.11g}"):
            raise DefinitionError(
                f"{value} looks rounded: write it exactly, with sympy's Rational, sqrt or pi"
            )


def translate(value: Any) -> Expr:
    """An expression in our nodes alone. Decimals become the fractions that they spell."""
    expr = as_expression(value)
    if expr.is_Float:
        return exact(expr)
    if expr is S.true or expr is S.false:
        return S.One if expr else S.Zero
    if not expr.args:
        if expr.is_number and not (expr.is_Rational or expr in (S.Pi, S.Exp1)):
            raise DefinitionError(f"{expr} is not a real number that symbp can work with")
        return expr
    if isinstance(expr, sympy.Sum | sympy.Product):
        if any(not isinstance(limit[0], Index) for limit in expr.limits):
            raise DefinitionError(f"{expr} does not run over an Index")
        ranges = [Range(*limit) for limit in reversed(expr.limits)]
        return translate(over(Sum if isinstance(expr, sympy.Sum) else Product, expr.function, ranges))
    if isinstance(expr, Sum) and (expr.range.lo.func is sympy.Max or expr.range.hi.func is sympy.Min):
        return translate(_unclipped(expr))
    if isinstance(expr, sympy.Piecewise):
        return Cases(*(translate(part) for value, condition in expr.args for part in (condition, value)))
    return _translate_call(expr, [translate(arg) for arg in expr.args])


def _unclipped(total: Sum) -> Expr:
    """A sum from max(a, b) or up to min(a, b), as a sum with plain limits and conditions inside."""
    r, limits, conditions = total.range, [], []
    for limit, clip, relation in ((r.lo, sympy.Max, ">="), (r.hi, sympy.Min, "<=")):
        fixed, *others = sorted(limit.args if limit.func is clip else [limit], key=lambda end: end.has(Index))
        limits.append(fixed)
        conditions += [Indicator(r.index, relation, other) for other in others]
    return Sum(Mul(*conditions, total.body), r.index, *limits)


def _translate_call(expr: Basic, args: list[Expr]) -> Expr:
    if isinstance(expr, Relational):
        return Indicator(args[0], expr.rel_op.replace("==", "="), args[1])
    if isinstance(expr, sympy.Max | sympy.Min):
        return reduce(maximum if isinstance(expr, sympy.Max) else minimum, args)
    if isinstance(expr, AppliedUndef):
        return Apply(expr.name, (), *args)
    if expr.func in _IN_OUR_TERMS:
        return _IN_OUR_TERMS[expr.func](*args)
    if not isinstance(expr, (Node, sympy.Add, Mul, sympy.Pow, sympy.Tuple, *ELEMENTARY)):
        raise DefinitionError(f"symbp has no rule for {expr.func.__name__}, in {expr}")
    return expr if tuple(args) == expr.args else rebuild(expr, args)


def check(
    expr: Basic, ranges: Sequence[Range], quantities: Mapping[str, Quantity], axes: bool = True
) -> None:
    """Every symbol is declared, every index is bound, and with `axes`, each index stands on its own axis."""
    bound = {r.index.name: r for r in ranges}
    if isinstance(expr, Index) and expr.name not in bound:
        raise DefinitionError(f"the index {expr} is unbound: sum over it, or put it on the left")
    if axes and isinstance(expr, Symbol) and not isinstance(expr, Index | Size):
        raise DefinitionError(f"{expr} is not declared: use input, target, parameter or constant")
    if isinstance(expr, Entry):
        _check_entry(expr, bound if axes else {}, quantities)
    for n, arg in enumerate(expr.args):
        inside = [*ranges, expr.range] if isinstance(expr, Binder) and n < 2 else ranges
        check(arg, inside, quantities, axes)


def _check_entry(entry: Entry, bound: Mapping[str, Range], quantities: Mapping[str, Quantity]) -> None:
    if entry.name not in quantities:
        raise DefinitionError(f"{entry} is not a quantity of this network")
    quantity = quantities[entry.name]
    if len(entry.indices) != len(quantity.ranges):
        raise DefinitionError(f"{entry} should have the indices of {quantity.entry}")
    for n, (index, axis) in enumerate(zip(entry.indices, quantity.ranges, strict=True), 1):
        if index.is_number and (not index.is_Integer or (index - axis.lo).is_negative):
            raise DefinitionError(f"{entry} does not exist: axis {n} runs over {axis.lo}..{axis.hi}")
        if isinstance(index, Index) and index.name in bound:
            used = bound[index.name]
            lo, hi = (quantity.at(entry, end, True) for end in (axis.lo, axis.hi))
            spare = hi - used.hi
            unrelated = spare.has(Size, Entry) and not used.hi.has(Index) and not _grows(spare)
            if (used.lo - lo).is_negative or spare.is_negative or unrelated:
                raise DefinitionError(
                    f"wrong axis in {entry}: {used}, but axis {n} of {quantity.entry} runs over {lo}..{hi}"
                )


def _grows(spare: Expr) -> bool:
    """Whether an axis is longer than a range whatever the sizes, as M + K - 1 is longer than M."""
    return bool(
        spare.xreplace(
            {size: 1 + Symbol(size.name, nonnegative=True) for size in spare.atoms(Size)}
        ).is_nonnegative
    )
