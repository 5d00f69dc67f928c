"""From indices to matrices. An expression is asked for in a shape, so transposes arise where due."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from sympy import Add, Expr, Mul, Pow, Rational, S, exp
from sympy.core.function import Application

from symbp.network import Apply, Binder, Cases, Derivative, Each, Entry, Index, Indicator, Network, Range, Sum
from symbp.network.expressions import add, entries, free_indices, multiply, over, substitute
from symbp.printing.matrix import terms
from symbp.printing.matrix.names import entry_axes, whole_tex
from symbp.printing.matrix.shapes import (
    SCALAR,
    NoMatrixForm,
    Shape,
    coefficient_of,
    inverted,
    is_delta,
    is_inverse,
    uses,
)
from symbp.printing.matrix.sums import raised_sum, with_means
from symbp.printing.matrix.terms import IDENTITY, ONES, Level, Term
from symbp.printing.tex import TexPrinter, bracket, elementary_name

_RELATIONS = {"!=": r"\neq", "<=": r"\leq", ">=": r"\geq"}
_MOST_FORMS = 5000


class Raiser:
    def __init__(self, network: Network, rows: bool, as_written: bool) -> None:
        self.network, self.rows = network, rows
        self.printer = TexPrinter(network, as_written)
        self._direct = cache(self._attempt)

    def array(self, expr: Expr, ranges: Sequence[Range]) -> str:
        if len(ranges) > 2:
            raise NoMatrixForm
        shape = (
            self.vector(ranges[0])
            if len(ranges) == 1
            else Shape(*(r if r.lo != r.hi else None for r in ranges))
        )
        units = {r.index: r.lo for r in ranges if r not in shape.axes}
        expr = substitute(expr, units)
        return "0" if expr == 0 else self.filled(expr, shape).tex

    def vector(self, axis: Range) -> Shape:
        """How a vector stands when it is written with no transpose."""
        return Shape(None, axis) if self.rows else Shape(axis, None)

    def filled(self, expr: Expr, shape: Shape) -> Term:
        """`expr` in the whole shape, copied along the axes that it does not use."""
        used = shape.used_by(expr)
        if used == shape:
            return self.form(expr, shape)
        factors = with_means(self, self.factors(expr), used)
        arrays = [f for f in factors if used.used_by(f) != SCALAR]
        copies = [self.form(multiply(*arrays), used)] if arrays else []
        first = [ONES] if shape.down and not used.down else []
        last = [terms.transposed(ONES)] if shape.along and not used.along else []
        return self.scale([f for f in factors if f not in arrays], terms.product(*first, *copies, *last))

    def operand(self, expr: Expr, shape: Shape) -> Term:
        """`expr` as it meets others entry by entry; what custom broadcasts stays as it is."""
        used = shape.used_by(expr)
        term = self.form(expr, used)
        if used == SCALAR:
            return (
                self.filled(expr, shape)
                if expr.has(Binder) and not term.spreads
                else replace(term, spreads=True)
            )
        return term if self.spreads(term, used) else self.filled(expr, shape)

    def spreads(self, term: Term, shape: Shape) -> bool:
        return term.spreads or (self.rows and shape.down is None)

    def form(self, expr: Expr, shape: Shape) -> Term:
        """`expr`, which uses just the axes of `shape`, with as few transposes as may be."""
        direct = self._direct(expr, shape)
        if (
            shape != SCALAR
            and (direct is None or direct.transposes)
            and (other := self._direct(expr, shape.flipped))
        ):
            # f(x)ᵀ reads better than f(xᵀ), but AᵀB better than (BᵀA)ᵀ.
            margin = isinstance(expr, Add | Mul | Binder)
            if direct is None or other.transposes + 1 + margin <= direct.transposes:
                return terms.transposed(other)
        if direct is None:
            raise NoMatrixForm
        return direct

    def _attempt(self, expr: Expr, shape: Shape) -> Term | None:
        try:
            return self._build(expr, shape) if self._direct.cache_info().currsize < _MOST_FORMS else None
        except NoMatrixForm:
            return None

    def _build(self, expr: Expr, shape: Shape) -> Term:
        if isinstance(expr, Entry):
            return self.entry(expr, shape)
        if shape == SCALAR and not expr.has(Binder):
            return self.scalar(expr)
        if isinstance(expr, Add):
            return terms.total([self.operand(term, shape) for term in self.printer.ordered_terms(expr)])
        if isinstance(expr, Mul | Sum) or is_inverse(expr):
            return self.product(with_means(self, self.factors(expr), shape), shape)
        rules: dict[type, Callable[[Expr, Shape], Term]] = {
            Pow: self.power, Derivative: self.derivative, Indicator: self.indicator, Cases: self.cases,
            Apply: self.call, Application: self.call,
        }  # fmt: skip
        for kind, rule in rules.items():
            if isinstance(expr, kind):
                return rule(expr, shape)
        raise NoMatrixForm

    # Leaves and entrywise functions.

    def scalar(self, expr: Expr) -> Term:
        tex = self.printer.show(expr)
        if isinstance(expr, Add) or tex.startswith("-"):
            return Term(tex, Level.SUM)
        return Term(
            tex,
            Level.PRODUCT
            if isinstance(expr, Mul)
            else Level.TALL
            if expr.args or not expr.is_Symbol
            else Level.ATOM,
        )

    def stored(self, entry: Entry, shape: Shape) -> Shape:
        """How the entry's own array lies along the axes of `shape`, which it must fill."""
        axes: list[Range | None] = []
        for index, own in entry_axes(self.network, entry):
            axis = next(
                (r for r in shape.axes if isinstance(index, Index) and r.index.name == index.name), None
            )
            if (own.lo != own.hi) if axis is None else (axis.lo, axis.hi) != (own.lo, own.hi):
                raise NoMatrixForm
            axes.append(axis)
        labels = entry.indices[: len(entry.indices) - len(axes)]
        if not 0 < len(axes) <= 2 or any(uses(label, r) for label in labels for r in shape.axes):
            raise NoMatrixForm
        return self.vector(axes[0]) if len(axes) == 1 and axes[0] else Shape(*axes)

    def entry(self, entry: Entry, shape: Shape) -> Term:
        if shape == SCALAR:
            units = all(r.lo == r.hi for _, r in entry_axes(self.network, entry))
            return Term(whole_tex(self.network, entry) if units else self.printer.show(entry))
        stored, term = self.stored(entry, shape), Term(whole_tex(self.network, entry))
        if stored.down == stored.along:
            stored, term = Shape(shape.axes[0]), terms.named("diag", term)
        return term if stored == shape else terms.transposed(term)

    def power(self, expr: Pow, shape: Shape) -> Term:
        base, exponent = expr.args
        if shape.used_by(exponent) != SCALAR:
            raise NoMatrixForm
        term = self.form(base, shape)
        if exponent == S.Half:
            if term.level == Level.TALL and (norm := re.fullmatch(r"(\\\|.*\\\|(?:_F)?)\^2", term.tex)):
                return replace(term, tex=norm[1], level=Level.ATOM)
            return replace(term, tex=rf"\sqrt{{{term.tex}}}", level=Level.TALL)
        if exponent == 2 and isinstance(base, Entry) and shape != SCALAR:
            return terms.hadamard([term, term])
        return self.raised(term, exponent, shape)

    def raised(self, term: Term, exponent: Expr, shape: Shape) -> Term:
        written = str(exponent) if exponent.is_Rational else self.printer.show(exponent)
        if (
            exponent.is_Integer
            and term.level == Level.ATOM
            and (head := re.match(r"\\(tanh|sin|cos)\b", term.tex))
        ):
            return replace(term, tex=f"{head[0]}^{{{written}}}{term.tex[head.end() :]}")
        # A bare power of a matrix would be its product with itself.
        script = rf"{{\odot {written}}}" if len(shape.axes) == 2 else f"{{{written}}}"
        return replace(term, tex=term.scripted(script), level=Level.TALL)

    def call(self, expr: Expr, shape: Shape) -> Term:
        if not isinstance(expr, Apply):
            head = elementary_name(expr.func.__name__)
            return terms.call(head, *(self.operand(argument, shape) for argument in expr.args))
        if any(isinstance(argument, Each) for argument in expr.arguments):
            if shape != SCALAR or expr.slots:
                raise NoMatrixForm
            return Term(self.printer.show(expr))
        if expr.slots and len(expr.arguments) > 1:
            raise NoMatrixForm
        arguments = [self.operand(argument, shape) for argument in expr.arguments]
        if expr.name == "abs" and not expr.slots:
            return terms.made_of(bracket(arguments[0].tex, "|", "|"), Level.ATOM, *arguments)
        head = self.printer.function_name(expr.name)
        return terms.call(
            (f"{{{head}}}" if expr.slots and "^" in head else head) + "'" * len(expr.slots), *arguments
        )

    def indicator(self, expr: Indicator, shape: Shape) -> Term:
        if is_delta(expr) and shape.down and shape.along:
            if (shape.down.lo, shape.down.hi) != (shape.along.lo, shape.along.hi):
                raise NoMatrixForm
            return IDENTITY
        left, right = (self.operand(side, shape) for side in expr.args[::2])
        relation = f"{left.tex} {_RELATIONS.get(expr.relation, expr.relation)} {right.tex}"
        return terms.made_of(r"\mathbf{1}" + bracket(relation, "[", "]"), Level.ATOM, left, right)

    def cases(self, expr: Cases, shape: Shape) -> Term:
        """Only cases of a label, such as the first time step, choose between whole arrays."""
        rows, values = [], []
        for condition, value in expr.branches:
            if shape.used_by(condition) != SCALAR:
                raise NoMatrixForm
            known = {}
            if (
                isinstance(condition, Indicator)
                and condition.relation == "="
                and isinstance(condition.args[0], Index)
            ):
                known = {condition.args[0]: condition.args[2]}  # the width of layer l is n₀ where l = 0
            values.append(Term("0") if value == 0 else self.filled(substitute(value, known), shape.at(known)))
            rows.append(
                f"{values[-1].tex} & "
                + (r"\text{otherwise}" if condition == 1 else self.printer.condition(condition))
            )
        return terms.made_of(r"\begin{cases} " + r" \\ ".join(rows) + r" \end{cases}", Level.TALL, *values)

    def derivative(self, expr: Derivative, shape: Shape) -> Term:
        """A gradient has its variable's shape, and a Jacobian a row for each output."""
        of, by = shape.used_by(expr.expression), shape.used_by(expr.variable)
        if len(of.axes) + len(by.axes) > len(shape.axes):
            raise NoMatrixForm
        stored = self.stored(expr.variable, by) if by != SCALAR else SCALAR
        if stored.down is not None and stored.down == stored.along:
            raise NoMatrixForm
        top = self.form(expr.expression, self.vector(of.axes[0]) if len(of.axes) == 1 else of)
        bottom = self.entry(expr.variable, stored).tex
        if isinstance(expr.expression, Entry | Apply):
            term = Term(rf"\frac{{\partial {top.tex}}}{{\partial {bottom}}}", Level.TALL, top.transposes)
        else:
            term = Term(
                rf"\frac{{\partial}}{{\partial {bottom}}} {bracket(top.tex)}", Level.OPEN, top.transposes
            )
        if of != SCALAR:
            stored = Shape(*of.axes, *by.axes) if len(shape.axes) == 2 else self.vector(of.axes[0])
        return term if stored == shape else terms.transposed(term)

    # Products.

    def is_label(self, total: Sum) -> bool:
        """Whether a sum is over layers, time or samples, and so stays a sum."""
        quantities = self.network.quantities
        labels = (i for entry in entries(total.body) for i in entry.indices[: quantities[entry.name].labels])
        return any(uses(label, total.range) for label in labels)

    def factors(self, expr: Expr) -> list[Expr]:
        """The factors in their written order, with what does not depend on a sum's index drawn out of it."""
        if isinstance(expr, Mul):
            return [part for factor in self.printer.ordered_factors(expr) for part in self.factors(factor)]
        if is_inverse(expr) and expr.exp == -1 and isinstance(expr.base, Mul):
            return [
                1 / f if f.is_Rational and f != 0 else Pow(f, -1, evaluate=False)
                for f in self.factors(expr.base)
            ]
        if not isinstance(expr, Sum) or self.is_label(expr):
            return [expr]
        r = expr.range
        if r.lo == r.hi:
            return self.factors(substitute(expr.body, {r.index: r.lo}))
        parts = self.factors(expr.body)
        for delta in filter(is_delta, parts):
            other = [i for i in delta.args[::2] if i.name != r.index.name]
            if len(other) == 1 and (other[0].lo, other[0].hi) == (r.lo, r.hi):  # diag(u) v is u ⊙ v
                return [substitute(f, {r.index: other[0]}) for f in parts if f is not delta] or [S.One]
        inside = [f for f in parts if uses(f, r)]
        outside = [f for f in parts if not uses(f, r)]
        if not inside and not free_indices(r.lo, r.hi):
            return [r.hi - r.lo + 1, *outside]
        if not inside:
            raise NoMatrixForm
        return [*outside, over(Sum, multiply(*inside), [r])] if outside else [expr]

    def product(self, factors: list[Expr], shape: Shape) -> Term:
        if len(factors) == 1 and isinstance(factors[0], Sum):
            return raised_sum(self, factors[0], shape)
        if softmax := self.softmax([f for f in factors if not f.is_Rational], shape):
            return self.scale([f for f in factors if f.is_Rational], softmax)
        arrays = [f for f in factors if shape.used_by(f) != SCALAR]
        return self.scale(
            [f for f in factors if f not in arrays], self.arrays(arrays, shape) if arrays else None
        )

    def scale(self, scalars: list[Expr], body: Term | None) -> Term:
        coefficient = coefficient_of(scalars)
        term = self.unsigned(abs(coefficient), [f for f in scalars if not f.is_Rational], body)
        return terms.negated(term) if coefficient < 0 else term

    def unsigned(self, coefficient: Rational, scalars: list[Expr], body: Term | None) -> Term:
        """Scalars before an array: numbers and symbols as one fraction, then inner products."""
        divisors = [inverted(f) for f in scalars if is_inverse(f)]
        small = [f for f in scalars if not is_inverse(f) and not f.has(Binder, Derivative)]
        large = [self.form(f, SCALAR) for f in scalars if not is_inverse(f) and f not in small]
        above = [self.form(f, SCALAR) for f in [S(coefficient.p)] * (coefficient.p != 1) + small]
        below = [self.form(f, SCALAR) for f in [S(coefficient.q)] * (coefficient.q != 1) + divisors]
        if body is None and large:
            body = large.pop()
        short = body is not None and not above and not large and not re.search(r"\\(frac|sum)", body.tex)
        if short and body is not None and any(f.has(Entry) for f in divisors):
            return replace(terms.fraction(body, terms.product(*below)), spreads=body.spreads)
        if below:
            above = [terms.fraction(terms.product(*above or [Term("1")]), terms.product(*below))]
        if body is None:
            return terms.product(*above or [Term("1")])
        return terms.scaled([*above, *large], body)

    def softmax(self, factors: list[Expr], shape: Shape) -> Term | None:
        """e^u over the sum of e^u along a vector, or along each row of a matrix."""
        top = next((f for f in factors if isinstance(f, exp)), None)
        total = next((f.base for f in factors if is_inverse(f) and f.exp == -1), None)
        if len(factors) != 2 or top is None or not isinstance(total, Sum) or shape == SCALAR:
            return None
        axis, r = shape.axes[-1], total.range
        if (
            (axis.lo, axis.hi) != (r.lo, r.hi)
            or substitute(top, {axis.index: r.index}) != total.body
            or uses(total, axis)
        ):
            return None
        return terms.named("softmax", self.form(top.args[0], shape))

    def entrywise(self, factors: Sequence[Expr], shape: Shape) -> Term:
        """Factors that all have the same shape."""
        above = [self.form(f, shape) for f in factors if not is_inverse(f)]
        below = [self.divisor(f, shape) for f in factors if is_inverse(f)]
        if not below:
            return terms.hadamard(above)
        return terms.fraction(terms.hadamard(above or [Term("1", spreads=True)]), terms.hadamard(below))

    def divisor(self, factor: Pow, shape: Shape) -> Term:
        if factor.exp.is_Integer and factor.exp != -1:
            return self.raised(self.form(factor.base, shape), -factor.exp, shape)
        return self.form(inverted(factor), shape)

    def arrays(self, factors: list[Expr], shape: Shape) -> Term:
        """A product entry by entry, in which a vector scales the rows or the columns of a matrix."""
        if len(shape.axes) < 2:
            return self.entrywise(factors, shape)
        down, along = Shape(shape.down), Shape(None, shape.along)
        left, right, full = ([f for f in factors if shape.used_by(f) == s] for s in (down, along, shape))
        if not full:
            return terms.product(self.form(multiply(*left), down), self.form(multiply(*right), along))
        if len(full) == 1 and len(factors) > 1 and is_delta(full[0]):
            self.indicator(full[0], shape)
            [row, column] = shape.axes
            return self.diagonal(substitute(multiply(*left, *right), {column.index: row.index}), row)
        if (
            len(full) == 1
            and len(factors) > 1
            and isinstance(full[0], Add)
            and any(map(is_delta, full[0].args))
        ):
            return self.form(
                add(*(multiply(*left, *right, t) for t in self.printer.ordered_terms(full[0]))), shape
            )
        term = self.entrywise(full, shape)
        for part, side in ((left, down), (right, along)):
            if part:
                term = self.rescale(term, part, side, before=factors.index(part[0]) < factors.index(full[0]))
        return term

    def rescale(self, matrix: Term, factors: list[Expr], side: Shape, before: bool) -> Term:
        vector = self.form(multiply(*factors), side)
        if self.spreads(vector, side):
            if all(map(is_inverse, factors)):
                return replace(
                    terms.fraction(matrix, self.form(multiply(*map(inverted, factors)), side)), spreads=False
                )
            return replace(terms.hadamard([vector, matrix] if before else [matrix, vector]), spreads=False)
        diagonal = self.diagonal(multiply(*factors), side.axes[0])
        return terms.product(diagonal, matrix) if side.down else terms.product(matrix, diagonal)

    def diagonal(self, expr: Expr, axis: Range) -> Term:
        return terms.named("diag", self.form(expr, self.vector(axis)))
