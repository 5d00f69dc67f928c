"""Sums as matrix products, inner products, norms, traces, and row or column sums."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from sympy import Add, Expr, S

from symbp.network import Entry, Range, Sum
from symbp.network.expressions import add, multiply, over
from symbp.printing.matrix import terms
from symbp.printing.matrix.names import whole_tex
from symbp.printing.matrix.shapes import SCALAR, NoMatrixForm, Shape, inverted, is_inverse, squared, uses
from symbp.printing.matrix.terms import ONES, Level, Term

if TYPE_CHECKING:
    from symbp.printing.matrix.raising import Raiser


class Mean(Sum):
    """A sum over its number of terms."""


def with_means(raiser: Raiser, factors: list[Expr], shape: Shape) -> list[Expr]:
    """A plain sum and the 1/n beside it, as one factor."""
    for total in factors:
        if type(total) is not Sum or raiser.is_label(total):
            continue
        r, parts = total.range, raiser.factors(total.body)
        share = next((f for f in factors if is_inverse(f) and inverted(f) == r.hi - r.lo + 1), None)
        sides = {shape.used_by(part) for part in parts}
        plain = len(sides) == 1 and len(sides.pop().axes) < 2 and not total.body.has(Sum)
        if share is not None and plain and (shape.used_by(total) != SCALAR or squared(parts) is None):
            factors = [Mean(*f.args) if f is total else f for f in factors]
            factors.remove(share)
    return factors


def raised_sum(raiser: Raiser, total: Sum, shape: Shape) -> Term:
    r = total.range
    if raiser.is_label(total):
        if any(shape.used_by(bound) != SCALAR for bound in (r.lo, r.hi)):
            raise NoMatrixForm
        body = raiser.form(total.body, shape)
        index, lo, hi = map(raiser.printer.show, (r.index, r.lo, r.hi))
        return terms.made_of(rf"\sum_{{{index}={lo}}}^{{{hi}}} {body.at(Level.OPEN)}", Level.OPEN, body)
    if isinstance(total, Mean):
        name = "rowmean" if shape.down else "colmean" if shape.along else "mean"
        whole = raiser.vector(r) if shape == SCALAR else Shape(shape.down or r, shape.along or r)
        return terms.named(name, raiser.form(total.body, whole), spreads=True)
    factors = raiser.factors(total.body)
    try:
        return _contraction(raiser, factors, r, shape)
    except NoMatrixForm:
        return raiser.form(_rearranged(raiser, factors, r), shape)


def _rearranged(raiser: Raiser, factors: list[Expr], r: Range) -> Expr:
    """The same sum taken in another order, in which perhaps no three axes meet."""
    for n, factor in enumerate(factors):
        others = [*factors[:n], *factors[n + 1 :]]
        if isinstance(factor, Add):
            parts = raiser.printer.ordered_terms(factor)
            return add(*(over(Sum, multiply(*factors[:n], t, *factors[n + 1 :]), [r]) for t in parts))
        # Going from the lesser name to the greater, or to a label, two sums never swap back.
        if isinstance(factor, Sum) and (raiser.is_label(factor) or factor.range.index.name > r.index.name):
            inner = factor.range
            if not uses(inner.lo + inner.hi, r) and not any(uses(f, inner) for f in others):
                return over(Sum, multiply(*others, factor.body), [inner, r])
    raise NoMatrixForm


def _contraction(raiser: Raiser, factors: list[Expr], k: Range, shape: Shape) -> Term:
    """Σ over k as A diag(v) B, of which any part may be absent."""
    if any(len(shape.used_by(f).axes) == 2 or not uses(f, k) for f in factors):
        raise NoMatrixForm
    if shape == SCALAR:
        return _inner_product(raiser, factors, k)
    left = [f for f in factors if shape.used_by(f).down]
    right = [f for f in factors if shape.used_by(f).along]
    middle = [f for f in factors if shape.used_by(f) == SCALAR]
    a = [raiser.form(multiply(*left), Shape(shape.down, k))] if left else []
    b = [raiser.form(multiply(*right), Shape(k, shape.along))] if right else []
    if a and b:
        return terms.product(*a, *([raiser.diagonal(multiply(*middle), k)] if middle else []), *b)
    if not middle:
        turned = raiser.form(multiply(*factors), Shape(k, shape.down) if a else Shape(shape.along, k))
        if (a or b)[0].transposes < turned.transposes:
            return terms.named("rowsum" if a else "colsum", (a or b)[0], spreads=True)
    return terms.product(*a, raiser.filled(multiply(*middle), Shape(k) if a else Shape(None, k)), *b)


def _inner_product(raiser: Raiser, factors: list[Expr], k: Range) -> Term:
    if len(factors) == 1 and isinstance(inner := factors[0], Sum) and not raiser.is_label(inner):
        parts = raiser.factors(inner.body)
        if all(uses(f, k) for f in parts):
            return _double_sum(raiser, parts, Shape(k, inner.range))
    if (base := squared(factors)) is not None:
        return _norm(raiser.form(base, raiser.vector(k)), "")
    if len(factors) == 1 and isinstance(entry := factors[0], Entry):
        stored = raiser.stored(entry, Shape(k))
        if stored.down == stored.along:
            return terms.named("tr", Term(whole_tex(raiser.network, entry)))
    # The plainest factor is the one to stand transposed.
    first = next((f for f in factors if isinstance(f, Entry)), factors[0])
    rest = list(factors)
    rest.remove(first)
    if not rest or is_inverse(first):
        first, rest = (multiply(*factors), [S.One]) if raiser.rows else (S.One, factors)
    return terms.product(raiser.filled(first, Shape(None, k)), raiser.filled(multiply(*rest), Shape(k)))


def _double_sum(raiser: Raiser, factors: list[Expr], shape: Shape) -> Term:
    def plainest(write: Callable[[Shape], Term]) -> Term:
        return min(write(shape), write(shape.flipped), key=lambda term: term.transposes)

    if (base := squared(factors)) is not None:
        return plainest(lambda s: _norm(raiser.form(base, s), "_F"))
    if len(factors) == 2 and not any(map(is_inverse, factors)):
        a, b = factors
        return plainest(
            lambda s: terms.named("tr", terms.product(raiser.form(a, s.flipped), raiser.form(b, s)))
        )
    return plainest(lambda s: terms.product(terms.transposed(ONES), raiser.form(multiply(*factors), s), ONES))


def _norm(term: Term, kind: str) -> Term:
    return Term(rf"\|{term.tex}\|{kind}^2", Level.TALL, term.transposes)
