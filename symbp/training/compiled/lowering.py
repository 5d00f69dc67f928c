"""The steps of a plan, at concrete sizes, as loop nests."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial, reduce

import sympy
from sympy import Add, Expr, Integer, Mul, Pow, Symbol

from symbp.network.expressions import Apply, Cases, Indicator, Size
from symbp.training.compiled.nests import (
    Axis,
    Lookup,
    Nest,
    Op,
    Position,
    Read,
    Repeat,
    Statement,
    Term,
    fold,
    op,
)
from symbp.training.compiled.nests import renamed as with_axes
from symbp.training.plan import (
    BATCH,
    Contract,
    Count,
    Gather,
    Loop,
    Map,
    Operation,
    Plan,
    Ref,
    Step,
    length_at,
    operand,
    operations,
    reduced_axes,
)

FOLDS = {"sum": "add", "product": "multiply", "max": "max"}


@dataclass(frozen=True)
class Lowering:
    """`samples` is the axis that the plan's sample axis becomes."""

    plan: Plan
    sizes: Mapping[str, int]
    samples: Axis

    def read(self, ref: Ref) -> Read:
        lengths = self.plan.shapes.get(ref.name, ())
        return Read(ref.name, tuple(map(self._axis, ref.axes, lengths, strict=False)))

    def whole(self, name: str) -> Read:
        """An array, with its axes numbered."""
        return self.read(Ref(name, tuple(map(str, range(len(self.plan.shapes[name]))))))

    def statements(self, steps: Iterable[Step]) -> tuple[Statement, ...]:
        return tuple(
            Repeat(self._axis(step.axis, step.length), self.statements(step.steps), step.reverse)
            if isinstance(step, Loop)
            else Nest(self.read(step.out), self.value(step))
            for step in steps
        )

    def value(self, step: Operation) -> Term:
        operands = [self.read(ref) for ref in step.operands]
        if isinstance(step, Map):
            return self._formula(step.formula, {operand(n): read for n, read in enumerate(operands)})
        if isinstance(step, Count):
            return Position((self.read(step.out).axes[0],))
        if isinstance(step, Gather):
            positions = tuple(map(self._at_sizes, step.positions))
            return Lookup(step.source, positions, step.out.axes, self.read(step.out).axes)
        # A summed axis is named after its step, so that it clashes with nothing wherever the sum is moved.
        axes = dict(zip(step.operands[0].axes, operands[0].axes, strict=True))
        own = {
            axes[label]: self._axis(f"{label}@{step.out.name}", length)
            for label, length in zip(step.operands[0].axes, self.plan.shapes[operands[0].array], strict=True)
            if label in reduced_axes(step)
        }
        if isinstance(step, Contract):
            return fold("add", own.values(), with_axes(op("multiply", *operands), own))
        return fold(FOLDS[step.kind], own.values(), with_axes(operands[0], own))

    def _axis(self, label: str, length: Expr) -> Axis:
        return self.samples if length == BATCH else Axis(label, length_at(length, self.sizes))

    def _at_sizes(self, expr: Expr) -> Expr:
        return expr.xreplace({size: Integer(self.sizes[size.name]) for size in expr.atoms(Size)})

    def _formula(self, expr: Expr, operands: Mapping[Symbol, Read]) -> Term:
        if expr in operands:
            return operands[expr]
        if isinstance(expr, Size):
            return Read(BATCH.name) if expr == BATCH else float(self.sizes[expr.name])
        if expr.is_Atom:
            return float(expr)

        def lower(*exprs: Expr) -> list[Term]:
            return [self._formula(part, operands) for part in exprs]

        if isinstance(expr, Add):
            return self._joined("add", lower(*expr.args))
        if isinstance(expr, Mul):
            below = [f for f in expr.args if isinstance(f, Pow) and f.exp.is_Rational and f.exp < 0]
            top = self._joined("multiply", lower(*(f for f in expr.args if f not in below)) or [1.0])
            for factor in below:
                top = op("divide", top, _power(*lower(factor.base, -factor.exp)))
            return top
        if isinstance(expr, Pow):
            return op("exp", *lower(expr.exp)) if expr.base is sympy.E else _power(*lower(*expr.args))
        if isinstance(expr, Apply):
            return op(expr.name, *lower(*expr.arguments))
        if isinstance(expr, Indicator):
            return op(expr.relation, *lower(expr.args[0], expr.args[2]))
        if isinstance(expr, Cases):
            *branches, (_, otherwise) = expr.branches
            (term,) = lower(otherwise)
            for branch in reversed(branches):
                term = op("choose", *lower(*branch), term)
            return term
        return op(expr.func.__name__, *lower(*expr.args))

    def _joined(self, name: str, terms: list[Term]) -> Term:
        """A sum or product that takes its latest term last, since a sample's pass waits on each link."""
        while len(terms) > 1:
            first, second, *rest = sorted(terms, key=self._arrival)
            terms = [*rest, op(name, first, second)]
        return terms[0]

    def _arrival(self, term: Term) -> tuple[int, int]:
        """The last step that a term waits for, and the operations after that."""
        if isinstance(term, Op):
            step, depth = max(map(self._arrival, term.arguments))
            return step, depth + (-1.0 not in term.arguments)
        return (self._order.get(term.array, -1) if isinstance(term, Read) else -1), 0

    @cached_property
    def _order(self) -> dict[str, int]:
        return {step.out.name: n for n, step in enumerate(operations(self.plan.steps))}


def _power(base: Term, exponent: Term) -> Term:
    """Small whole and half powers are products and square roots."""
    if not isinstance(exponent, float) or (2 * exponent) % 1 or abs(exponent) > 8:
        return op("power", base, exponent)
    if exponent < 0:
        return op("divide", 1.0, _power(base, -exponent))
    factors = [base] * int(exponent) + [op("sqrt", base)] * bool(exponent % 1)
    return reduce(partial(op, "multiply"), factors or [1.0])
