"""From what a user wrote in SymPy to our nodes, with an error in the user's notation for what is faulty."""

from collections.abc import Mapping, Sequence
from functools import reduce
from math import isfinite
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    from symbp.network.network import Network

_ANY_REAL = Symbol("u", real=True)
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
    return _fraction(value) or Rational(f"{float(value):.14g}")


def _fraction(value: Expr) -> Expr | None:
    """A fraction that is too short to match by chance. A small one, as 1/50257, may have more digits."""
    simple = Rational(value).limit_denominator(int(10**4 / min(1, max(abs(value), 1e-8)) ** 0.5))
    return simple if abs(simple - value) <= 1e-14 * abs(value) else None


def check_floats(expr: Expr) -> None:
    """A claim is exact, so it must not rest on how a float was rounded."""
    for value in expr.atoms(sympy.Float):
        if exact(value) not in (_fraction(value), Rational(f"{float(value):.11g}")):
            raise DefinitionError(
                f"{value} looks rounded: write it exactly, with sympy's Rational, sqrt or pi"
            )


def check_condition(test: Expr) -> None:
    """A condition is 0 or 1 by its form: comparisons, joined by "and", "or" and "not"."""
    if isinstance(test, Indicator) or test in (S.Zero, S.One):
        return
    if not isinstance(test, Mul) and not (
        isinstance(test, sympy.Add) and not isinstance(1 - test, sympy.Add)
    ):
        raise DefinitionError(f"{test} is not a condition, such as x > 0, Eq(i, j) or Ne(i, j)")
    for part in test.args if isinstance(test, Mul) else [1 - test]:
        check_condition(part.base if part.is_Pow else part)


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


def check(expr: Basic, ranges: Sequence[Range], network: Network, axes: bool = True) -> None:
    """Every symbol is declared, every index is bound, and with `axes`, each index stands on its own axis."""
    bound = {r.index.name: r for r in ranges}
    if isinstance(expr, Index) and expr.name not in bound:
        raise DefinitionError(f"the index {expr} is unbound: sum over it, or put it on the left")
    if isinstance(expr, Symbol) and not isinstance(expr, Index | Size):
        if axes:
            raise DefinitionError(f"{expr} is not declared: use input, target, parameter or constant")
        if not expr.assumptions0.items() <= _ANY_REAL.assumptions0.items():
            raise DefinitionError(f"SymPy's assumptions on {expr} are not read: declare it, and use assume")
    if isinstance(expr, Entry):
        _check_entry(expr, bound if axes else {}, network.quantities)
    if isinstance(expr, Apply) and (function := network.functions.get(expr.name)):
        wanted = 1 if function.name == "relu" else len(function.parameters)
        if wanted and wanted != len(expr.arguments):
            raise DefinitionError(f"{expr} should have {wanted} argument{'s' * (wanted > 1)}")
    if isinstance(expr, Cases):
        for condition, _ in expr.branches:
            check_condition(condition)
    for n, arg in enumerate(expr.args):
        inside = [*ranges, expr.range] if isinstance(expr, Binder) and n < 2 else ranges
        check(arg, inside, network, axes)


def _check_entry(entry: Entry, bound: Mapping[str, Range], quantities: Mapping[str, Quantity]) -> None:
    if entry.name not in quantities:
        raise DefinitionError(f"{entry} is not a quantity of this network")
    quantity = quantities[entry.name]
    if len(entry.indices) != len(quantity.ranges):
        raise DefinitionError(f"{entry} should have the indices of {quantity.entry}")
    for n, (index, axis) in enumerate(zip(entry.indices, quantity.ranges, strict=True), 1):
        beyond = not index.has(Index) and (axis.hi - index).is_negative
        if beyond or (index.is_number and (not index.is_Integer or (index - axis.lo).is_negative)):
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
