"""Products: precedence, the matrix product, and the other things that authors mean by writing two factors
together.
"""

from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING

from sympy import S

from symbp.network.expressions import multiply
from symbp.notes.meaning import calculus, sums
from symbp.notes.meaning.readings import Doubt
from symbp.notes.meaning.signatures import is_unshaped
from symbp.notes.meaning.values import Mismatch, Value, constant
from symbp.notes.names.terms import NotUnderstood, Power, Ref
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import JUXTAPOSED, Node, Operator

if TYPE_CHECKING:
    from symbp.notes.meaning.lowering import Lowering

_ENTRYWISE = ("odot", "circ")
_COEFFICIENTS = {"s", "k", "gamma", "beta", "kappa", "mu"}
_WRITTEN = ("cdot", "times", "*", ".", "otimes")


def joined(factors: Sequence[Node], operators: Sequence[Operator]) -> Node:
    if len(factors) == 1:
        return factors[0]
    return tree.Product(tuple(factors), tuple(operators), span=factors[0].span.to(factors[-1].span))


def product(low: Lowering, node: tree.Product, like: Value | None) -> Value:
    if (summed := sums.repeated(low, node)) is not None:
        return low.value(summed, like)
    loosest = (*_ENTRYWISE, *low.words.entrywise)
    cuts = [n + 1 for n, operator in enumerate(node.operators) if operator in loosest]
    if cuts:
        edges = zip([0, *cuts], [*cuts, len(node.factors)], strict=True)
        parts = [joined(node.factors[a:b], node.operators[a : b - 1]) for a, b in edges]
        return low.entrywise(low.alongside(parts, like), multiply, "multiplied")
    if "/" in node.operators or "oslash" in node.operators:
        return low.value(_with_fraction(low, node), like)
    values = _factors(low, node)
    value = _chain(low, values, list(node.operators))
    inputs = all(isinstance(f, Ref) and f.name not in low.words.computed for f in node.factors)
    if node.operators == ("cdot",) and inputs and value.rank == values[0].rank == values[1].rank == 1:
        reason = "it holds only if its dot products go entry by entry"
        low.reading.caveats.append(Doubt(reason, r"write \odot for that"))
    return value


def _with_fraction(low: Lowering, node: tree.Product) -> Node:
    """`a/bc` divides by b alone, or by all that is written tightly after it."""
    factors, operators = list(node.factors), list(node.operators)
    n = next(n for n, operator in enumerate(operators) if operator in ("/", "oslash"))
    end = n + 2
    while (
        end < len(factors)
        and operators[end - 1] in JUXTAPOSED
        and isinstance(factors[end], Ref | Power | tree.Root)
    ):
        end += 1
    tight = end > n + 2 and operators[n + 1] == "tight"
    end = low.reading.choose(list(dict.fromkeys([end, n + 2] if tight else [n + 2, end])))
    span = factors[n].span.to(factors[end - 1].span)
    fraction = tree.Fraction(factors[n], joined(factors[n + 1 : end], operators[n + 1 : end - 1]), span=span)
    return joined([*factors[:n], fraction, *factors[end:]], [*operators[:n], *operators[end - 1 :]])


def _factors(low: Lowering, node: tree.Product) -> list[Value]:
    """A new small letter is a vector beside an array, and else a coefficient."""
    new = {
        n: f
        for n, f in enumerate(node.factors)
        if isinstance(f, Ref) and not f.capital and is_unshaped(low.table, f)
    }
    values = {n: low.value(factor) for n, factor in enumerate(node.factors) if n not in new}
    arrays = any(value.rank for value in values.values())
    marked = [n for n, ref in new.items() if low.table.survey.is_marked(ref)]
    for n, ref in new.items():
        leads = (
            n == 0 and ref.style.letter in _COEFFICIENTS and any(value.rank == 2 for value in values.values())
        )
        beside = arrays or bool(set(marked) - {n}) or (len(new) > 1 and ref.style.letter not in _COEFFICIENTS)
        values[n] = low.value(ref, None if beside and not leads else constant(S.One))
    return [values[n] for n in range(len(node.factors))]


def _chain(low: Lowering, values: list[Value], operators: list[Operator]) -> Value:
    """Left to right; or, among three arrays or more, with any one cut taken last."""
    arrays = [n for n, value in enumerate(values) if value.rank]
    if not arrays:
        return low.algebra.entrywise(values, multiply)
    cut = low.reading.choose(arrays[:0:-1]) if len(arrays) > 2 else 0
    if cut and cut != arrays[-1]:
        left, right = (
            _chain(low, values[:cut], operators[: cut - 1]),
            _fold(low, values[cut:], operators[cut:]),
        )
        return times(low, left, right, operators[cut - 1])
    return _fold(low, values, operators)


def _fold(low: Lowering, values: list[Value], operators: list[Operator]) -> Value:
    return reduce(lambda a, pair: times(low, a, *pair), zip(values[1:], operators, strict=True), values[0])


def times(low: Lowering, a: Value, b: Value, operator: Operator) -> Value:
    algebra = low.algebra
    if not a.rank or not b.rank:
        return algebra.entrywise([a, b], multiply)
    if a.is_jacobian or b.is_jacobian:
        if not low.reading.otherwise():
            return calculus.chained(low, a, b)
        if a.rank == 1 and b.rank == 3:
            calculus.chained(low, a, b)  # three axes are no matrix, so a broken link is the fault to report
        a, b = calculus.flatten(low, a), calculus.flatten(low, b)
    vectors = a.rank == b.rank == 1
    parallel = vectors and (a.shape[0] is None) == (b.shape[0] is None)
    # Only other formulas suggest that these vectors are rows, so p pᵀ may be an outer product.
    row_first = vectors and not parallel and a.loose and a.shape[0] is None
    if row_first and low.table.rows and not low.defining and low.reading.otherwise():
        low.reading.caveats.append(Doubt("it holds if its vectors are columns", 'say "vectors are columns"'))
        a, b = a.flipped(), b.flipped()
    if operator == "otimes" and parallel and not low.reading.otherwise():
        a, b = (a, b.flipped()) if b.shape[1] is None else (a.flipped(), b)
    elif parallel and operator != "@":
        return _parallel(low, a, b, operator)
    elif operator in _WRITTEN:
        if operator in ("*", "otimes") and a.rank == b.rank == 2:
            _doubt_convolution(low, operator)
        if low.reading.otherwise():
            return algebra.entrywise([a, b], multiply, "multiplied")
    if (result := algebra.matmul(a, b)) is not None:
        return result
    raise _mismatch(low, a, b)


def _doubt_convolution(low: Lowering, operator: str) -> None:
    sign = "*" if operator == "*" else r"\otimes"
    doubt = Doubt(
        f"${sign}$ between matrices may be a convolution", "say what it means, or write it as a sum"
    )
    if low.defining:
        raise NotUnderstood(doubt.reason, doubt.advice)
    low.reading.doubts.append(doubt)


def _parallel(low: Lowering, a: Value, b: Value, operator: Operator) -> Value:
    """Two columns, or two rows, have no matrix product: their entries multiply, or their inner product is
    meant.
    """
    if not low.algebra.agree(a.shape, b.shape):
        raise _mismatch(low, a, b)
    if low.reading.choose((True, False) if operator == "cdot" else (False, True)):
        return low.algebra.inner(a, b)
    return low.algebra.entrywise([a, b], multiply, "multiplied")


def _mismatch(low: Lowering, a: Value, b: Value) -> Mismatch:
    return Mismatch(f"{low.algebra.describe(a)} cannot be multiplied by {low.algebra.describe(b)}")
