"""Derivatives of scalars, vectors and matrices, their layout, and the chain rule between Jacobians."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sympy import Expr, S

from symbp.network import Direct, Entry, Partial, Sum
from symbp.network.expressions import multiply
from symbp.notes.meaning import products
from symbp.notes.meaning.readings import USUAL, Doubt
from symbp.notes.meaning.values import SCALAR, Mismatch, Shape, Value, constant
from symbp.notes.names.terms import NotUnderstood, Ref, Shorthand, Transposed, bare, names, refs
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import Node

if TYPE_CHECKING:
    from symbp.notes.meaning.lowering import Lowering

# The variable along which every quantity moves when `dX` is read as a differential.
MOTION = "∂t"


def derivative(low: Lowering, node: tree.Derivative, like: Value | None) -> Value:
    of = node.of
    if node.form == "operator" and isinstance(of, tree.Product):
        count = low.reading.choose(range(len(of.factors), 0, -1))
        if count < len(of.factors):
            shorter = replace(
                node, of=products.joined(of.factors[:count], of.operators[: count - 1]), form="fraction"
            )
            return low.value(products.joined([shorter, *of.factors[count:]], of.operators[count - 1 :]), like)
    value = low.matrix(of, constant(S.One) if bare(of) == low.words.loss else None)
    for by in node.by:
        value = _by(low, flatten(low, value), bare(by), node.kind == "nabla", _kind(low, node))
    return value


def _kind(low: Lowering, node: tree.Derivative) -> type[Partial | Direct]:
    """Beside a d for the total derivative, ∂ may be the direct one."""
    top, reads = bare(node.of), low.words.reads
    if reads is None or node.kind != "partial" or len(node.by) > 1:
        return Partial
    if not {ref.name for ref in refs(node.by[0])} <= (
        reads.get(top.name, set()) if isinstance(top, Ref) else set(names(top))
    ):
        return Partial
    if low.direct is None:
        low.direct = low.reading.otherwise()
    return Direct if low.direct else Partial


def _by(low: Lowering, of: Value, by: Node, nabla: bool, kind: type[Partial | Direct] = Partial) -> Value:
    if not isinstance(by.body if isinstance(by, Transposed) else by, Ref):
        return _by_expression(low, of, by)
    variable = low.matrix(by)

    def at(a: Any, b: Any, c: Any, d: Any) -> Expr:
        entry = variable.at(c, d)
        if not isinstance(entry, Entry):
            raise NotUnderstood("this is a derivative by a size or an index", "rename the variable", by.span)
        return kind(of.at(a, b), entry)

    if of.rank:
        return Value((*of.shape, *variable.shape), at, of.loose)
    gradient = Value(variable.shape, lambda c, d: at(None, None, c, d), variable.loose)
    # ∇ keeps the variable's shape even in notes whose ∂ is a row.
    return (
        gradient
        if nabla and low.words.laid_out and low.reading.layout.flips_vectors and not low.reading.otherwise()
        else _laid_out(low, gradient)
    )


def _by_expression(low: Lowering, of: Value, by: Node) -> Value:
    """∂u/∂g(v) is read as ∂u/∂v over g′(v), which is right where u depends on v through g alone."""
    inside = refs(by)
    if not inside or of.rank or low.value(inside[0]).rank or (variable := low.matrix(by)).rank:
        raise NotUnderstood(
            "this is a derivative by an expression", "name that expression and define it", by.span
        )
    entry = low.value(inside[0])
    low.reading.doubts.append(
        Doubt("it has a derivative by an expression", "name that expression and define it")
    )
    slope = Value(SCALAR, lambda i, j: Direct(variable.expr, entry.expr))
    return low.divide(_by(low, of, inside[0], False), slope)


def _laid_out(low: Lowering, gradient: Value) -> Value:
    layout = low.reading.layout
    flips = layout.flips_vectors if gradient.rank == 1 else layout.flips_matrices
    # A gradient by a row is a row in every layout but the strictest.
    keeps = gradient.rank == 1 and gradient.shape[0] is None and not layout.flips_matrices
    return gradient.flipped() if flips and not keeps else gradient


def flatten(low: Lowering, value: Value) -> Value:
    """A Jacobian as a matrix. That of an entrywise function may also stand for its diagonal."""
    if not value.is_jacobian:
        return value
    out, by = value.shape[:2], value.shape[2:]
    if by == SCALAR:
        return Value(out, lambda i, j: value.at(i, j, None, None), value.loose)
    square = all(
        a is b is None or (a and b and low.table.axes.same(a, b)) for a, b in zip(out, by, strict=True)
    )
    if square and (value.rank > 2 or low.reading.otherwise()):
        low.provisos.append(value)
        return Value(out, lambda i, j: value.at(i, j, i, j), value.loose)
    if value.rank > 2:
        reason = f"a derivative with {value.rank} axes is no matrix"
        raise NotUnderstood(reason, "differentiate the loss instead, or write the entries", read=True)
    matrix = Value(tuple(value.axes), lambda i, j: value.entry([i, j]))
    return matrix.flipped() if low.reading.layout.flips_jacobians else matrix


def chained(low: Lowering, a: Value, b: Value) -> Value:
    """The chain rule: what one factor is a derivative by, the other is a derivative of."""
    outer, inner = low.reading.choose([(x, y) for x, y in ((a, b), (b, a)) if y.is_jacobian])
    _note_order(low, outer, inner, outer is a)
    through = inner.shape[:2]
    if outer.is_jacobian:
        above, link = outer.shape[:2], outer.shape[2:]
        upper = outer.at
    else:
        turned = outer.rank == 1 and (outer.shape[0] is None) != (through[0] is None)
        gradient = (
            outer.flipped() if turned or (outer.rank == 2 and low.reading.layout.flips_matrices) else outer
        )
        above, link = SCALAR, gradient.shape

        def upper(i: Any, j: Any, k: Any, m: Any) -> Expr:
            return gradient.at(k, m)

    if not low.algebra.agree(link, through):
        raise Mismatch(
            f"{_describe(low, link)} does not chain with a derivative of {_describe(low, through)}"
        )

    def at(i: Any, j: Any, p: Any, q: Any) -> Expr:
        def term(k: Any, m: Any) -> Expr:
            return multiply(upper(i, j, k, m), inner.at(k, m, p, q))

        over = low.algebra.over
        return over(
            Sum, through[0], lambda k: over(Sum, through[1], lambda m: term(k, m), i, j, p, q, k), i, j, p, q
        )

    if above != SCALAR:
        return Value((*above, *inner.shape[2:]), at)
    return _laid_out(low, Value(inner.shape[2:], lambda p, q: at(None, None, p, q), outer.loose))


def _note_order(low: Lowering, outer: Value, inner: Value, outer_first: bool) -> None:
    """Matrices do not commute. But authors put a gradient first in any layout that they leave unsaid."""
    if inner.rank != 2 or inner.shape[2:] == SCALAR or inner.shape[:2] == SCALAR:
        return  # it is no matrix, so the order has no meaning
    low.orders.add(outer_first)
    layout = low.reading.layout
    fixed = low.words.laid_out or not outer_first or (outer.is_jacobian and outer.rank == 2)
    if len(low.orders) > 1 or (fixed and outer_first == layout.flips_jacobians):
        first = "last" if layout.flips_jacobians else "first"
        reason = "it holds only if its Jacobians are multiplied in another order than the one written"
        low.reading.caveats.append(
            Doubt(reason, f"put the outermost derivative {first}, or state the layout")
        )


def _describe(low: Lowering, shape: Shape) -> str:
    return low.algebra.describe(Value(shape, lambda i, j: S.One))


def shorthand(low: Lowering, node: Shorthand, like: Value | None) -> Value:
    """`dW` is the gradient of the loss, in the shape of W; or, on another reading, how W moves."""
    body = bare(node.body)
    if low.differentials:
        return low.matrix(body).map(lambda x: Partial(x, Entry(MOTION)))
    if not isinstance(body, Ref) or low.words.loss is None:
        raise NotUnderstood(
            "d of an expression is no gradient", "name that expression and define it", node.span
        )
    layout, low.reading.layout = low.reading.layout, USUAL
    try:
        gradient = _by(low, low.matrix(low.words.loss, constant(S.One)), body, False)
    finally:
        low.reading.layout = layout
    count = low.words.batch
    if layout.per_sample and count is not None and body.name in low.words.computed:
        return low.algebra.entrywise([low.value(count), gradient], multiply)
    return gradient
