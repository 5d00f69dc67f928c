"""One point: concrete sizes, drawn values, and any expression evaluated there just as it is written."""

import operator
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import reduce
from math import prod
from typing import Any

from flint import arb, ctx
from sympy import Add, Expr, Mul, Pow, S, Symbol

from symbp.counterexamples.balls import PRECISION, Adjoints, Ball, Undefined, ball, corner, total
from symbp.counterexamples.draws import Draws, Key
from symbp.network import (
    Apply,
    Binder,
    Cases,
    Derivative,
    Direct,
    Each,
    Entry,
    Index,
    Indicator,
    Network,
    Size,
    Sum,
)
from symbp.network.expressions import nodes
from symbp.network.functions import ELEMENTARY

BUDGET = 300_000  # nodes evaluated for one expression
DEEPEST = 25  # definitions opened inside one another, before the inner one is computed on its own
LARGEST_EXPONENT = 10**6
_RELATIONS = {"=": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_ELEMENTARY = {function: getattr(Ball, function.__name__) for function in ELEMENTARY}

Scope = Mapping[Any, Any]  # an index's name gives its integer; a function's parameter gives its ball


class TooLarge(Undefined):
    """The budget ran out."""


class _Deep(Exception):
    """Asks for this entry to be computed first, so that a deep network needs no deep stack."""


class Point:
    """Sizes that `sizes` leaves out, and all values, are drawn from `seed` when they are first needed."""

    def __init__(self, network: Network, sizes: Mapping[str, int], seed: int = 0, widest: int = 3) -> None:
        self.network = network
        self.draws = Draws(network, sizes, seed, widest, self._shape)
        self._entries: dict[Key, Ball] = {}
        self._adjoints: dict[tuple[Ball, bool, bool], Adjoints] = {}
        self._recorded: set[Key] = set()
        self._depth = self._order = self._budget = 0

    def evaluate(self, expr: Expr, indices: Mapping[str, int]) -> arb:
        with ctx.workprec(PRECISION):
            self._budget = BUDGET
            pending: list[Key] = []
            while True:
                self._depth = self._order = 0
                try:
                    if not pending:
                        return self._value(expr, indices).value
                    self._named(pending[-1])
                    pending.pop()
                except _Deep as deep:
                    pending.append(deep.args[0])

    def integer(self, expr: Expr, scope: Scope) -> int:
        if isinstance(expr, Index):
            return int(scope[expr.name])
        if expr.is_Integer:
            return int(expr)
        if isinstance(expr, Size):
            return self.draws.size(expr.name)
        self._budget = max(self._budget, 100)
        value = self._value(expr, scope).value
        if not value.is_integer():
            raise Undefined(f"the index or limit {expr} is not an integer")
        return int(value.unique_fmpz())

    def _shape(self, key: Key) -> list[range]:
        """The ranges of a quantity's axes, at one of its entries."""
        ranges = self.network.quantities[key[0]].ranges
        scope = {r.index.name: index for r, index in zip(ranges, key[1], strict=True)}
        return [range(self.integer(r.lo, scope), self.integer(r.hi, scope) + 1) for r in ranges]

    def _value(self, expr: Expr, scope: Scope) -> Ball:
        self._budget -= 1
        if self._budget < 0:
            raise TooLarge("the sides are too large to evaluate")
        if isinstance(expr, Entry):
            return self._named(self._key(expr, scope))
        if isinstance(expr, Mul):
            return self._product(expr, scope)
        if isinstance(expr, Add):
            return total([self._value(term, scope) for term in expr.args])
        if expr.is_Rational:
            return ball(int(expr.p) if expr.q == 1 else Fraction(int(expr.p), int(expr.q)))
        if isinstance(expr, Index | Size):
            return ball(self.integer(expr, scope))
        if isinstance(expr, Symbol):
            return scope.get(expr) or ball(self.draws.real(expr))
        if isinstance(expr, Pow):
            return self._power(self._value(expr.base, scope), expr.exp, scope)
        if isinstance(expr, Binder):
            terms = [self._value(expr.body, inside) for inside in self._run(expr, scope)]
            return total(terms) if isinstance(expr, Sum) else reduce(operator.mul, terms, ball(1))
        if isinstance(expr, Indicator):
            gap = self._value(expr.args[0], scope) + -1 * self._value(expr.args[2], scope)
            holds = arb(int(getattr(operator, _RELATIONS[expr.relation])(gap.sign(), 0)))
            return Ball(holds, (gap,), corner) if gap.value.is_zero() else Ball(holds)
        if isinstance(expr, Cases):
            return self._cases(expr, scope)
        if isinstance(expr, Apply):
            return self._call(expr, scope)
        if isinstance(expr, Derivative):
            return self._derivative(expr, scope)
        if expr.func in _ELEMENTARY:
            result: Ball = _ELEMENTARY[expr.func](self._value(expr.args[0], scope))
            return result
        if expr in (S.Pi, S.Exp1):
            return Ball(arb.pi() if expr is S.Pi else arb(1).exp())
        raise Undefined(f"{expr} has no real value")

    def _run(self, binder: Binder, scope: Scope) -> Iterator[Scope]:
        r = binder.range
        for n in range(self.integer(r.lo, scope), self.integer(r.hi, scope) + 1):
            yield {**scope, r.index.name: n}

    def _product(self, expr: Mul, scope: Scope) -> Ball:
        """An indicator that is 0 switches the other factors off, defined or not."""
        factors = [self._value(factor, scope) for factor in expr.args if isinstance(factor, Indicator)]
        if not any(mask.value.is_zero() for mask in factors):
            factors += [
                self._value(factor, scope) for factor in expr.args if not isinstance(factor, Indicator)
            ]
        return reduce(operator.mul, factors)

    def _power(self, base: Ball, exponent: Expr, scope: Scope) -> Ball:
        if exponent.is_Rational and exponent.q > 1:
            return base.root(Fraction(int(exponent.p), int(exponent.q)))
        power = self._value(exponent, scope)
        if (exponent.has(Entry) and base.value > 0) or not power.value.is_integer():
            return (base.log() * power).exp()
        if abs(power.value) > LARGEST_EXPONENT:
            raise Undefined(f"an exponent is larger than {LARGEST_EXPONENT}")
        if base.value.contains(0) and power.value.is_zero():
            raise Undefined("0 is raised to the power 0")
        result = base ** int(power.value.unique_fmpz())
        # A negative base has powers only at whole exponents, so there is no derivative by the exponent.
        return result + Ball(arb(0), (power,), corner) if exponent.has(Entry) else result

    def _cases(self, expr: Cases, scope: Scope) -> Ball:
        edges = []  # a condition that is on its boundary spoils the derivative
        for condition, value in expr.branches:
            edges.append(holds := self._value(condition, scope))
            if not holds.value.is_zero():
                return self._value(value, scope) + 0 * total(edges)
        raise Undefined("none of the cases applies")

    def _key(self, entry: Entry, scope: Scope) -> Key:
        return entry.name, tuple([self.integer(index, scope) for index in entry.indices])

    def _named(self, key: Key) -> Ball:
        # An error term that is differentiated again must be computed anew, with its derivatives recorded.
        if self._order and key[0] in self.network.graph.backward and key not in self._recorded:
            self._recorded.add(key)
            self._entries.pop(key, None)
        if key not in self._entries:
            quantity = self.network.quantities[key[0]]
            if len(key[1]) != len(quantity.ranges):
                raise Undefined(f"{Entry(key[0], *key[1])} has the wrong number of indices")
            if not all(index in axis for index, axis in zip(key[1], self._shape(key), strict=True)):
                raise Undefined(f"{Entry(key[0], *key[1])} is outside the range of {quantity.entry}")
            if quantity.body is None:
                inner = ball(self.draws.entry(key))
            elif self._depth > DEEPEST:
                raise _Deep(key)
            else:
                self._depth += 1
                scope = {r.index.name: index for r, index in zip(quantity.ranges, key[1], strict=True)}
                inner = self._value(quantity.body, scope)
                self._depth -= 1
            self._entries[key] = named = total([inner])  # a ball of its own, by which to differentiate
            named.name = key
        return self._entries[key]

    def _derivative(self, expr: Derivative, scope: Scope) -> Ball:
        again = self._order > 0
        self._order += 1
        variable = self._named(self._key(expr.variable, scope))
        result = self._value(expr.expression, scope)
        self._order -= 1
        if not isinstance(expr.expression, Entry) or expr.expression.name in self.network.graph.backward:
            self._refuse_ambiguous(expr)
        key = (result, isinstance(expr, Direct), again)
        if key not in self._adjoints:
            self._adjoints[key] = Adjoints(*key)
            self._budget -= len(self._adjoints[key].slope)
        slope = self._adjoints[key].by(variable)
        # Unless it was recorded, a derivative cannot be differentiated: this marks it so.
        return slope if again else Ball(slope.value, (result,), corner)

    def _refuse_ambiguous(self, outer: Derivative) -> None:
        """∂a/∂z can be written with a or without it, so it has no one derivative by a."""
        graph = self.network.graph
        terms = (
            self.network.quantities[name].body for name in graph.sources(outer.expression) & graph.backward
        )
        inner = {
            n.variable.name for e in (outer.expression, *terms) for n in nodes(e) if isinstance(n, Derivative)
        }
        if inner & graph.ancestors(outer.variable.name):
            raise Undefined(f"{outer} depends on how the inner derivative is written")

    def _call(self, call: Apply, scope: Scope) -> Ball:
        function = self.network.functions.get(call.name)
        if call.name != "relu" and (function is None or function.body is None):
            return self._abstract(call, scope)
        args = [total([self._value(argument, scope)]) for argument in call.arguments]
        if function is None or function.body is None:
            result = args[0].relu()
        elif len(args) == len(function.parameters):
            result = self._value(function.body, dict(zip(function.parameters, args, strict=True)))
        else:
            raise Undefined(f"{call} has the wrong number of arguments")
        for slot in call.slots:
            result = Adjoints(result, False, True).by(args[slot[0]])
        return result

    def _abstract(self, call: Apply, scope: Scope) -> Ball:
        """A stand-in for any smooth function, with drawn a and b: the one that `Draws.describe` spells."""
        args = [pair for n, arg in enumerate(call.arguments) for pair in self._components(arg, (n,), scope)]
        slots = [(int(slot[0]), *(self.integer(index, scope) for index in slot[1:])) for slot in call.slots]
        if not set(slots) <= {place for place, _ in args}:
            raise Undefined(f"{call} is a derivative by a component that does not exist")
        weights = {place: self.draws.weights(call.name, place) for place, _ in args}
        angle, rate = (total([x * weights[place][n] for place, x in args]) for n in (0, 1))
        a, b = (Fraction(prod(weights[slot][n] for slot in slots)) for n in (0, 1))
        wave = _sine(angle + 1, len(slots)) * a
        if self.draws.bounded:
            return (wave + _sine(rate, len(slots)) * b + (0 if slots else 3)) * Fraction(1, 6)
        return wave + rate.exp() * b + (0 if slots else 2)

    def _components(
        self, arg: Expr, place: tuple[int, ...], scope: Scope
    ) -> Iterator[tuple[tuple[int, ...], Ball]]:
        if not isinstance(arg, Each):
            yield place, self._value(arg, scope)
            return
        for inside in self._run(arg, scope):
            yield from self._components(arg.body, (*place, inside[arg.range.index.name]), inside)


def _sine(x: Ball, order: int) -> Ball:
    """The derivative of this order of the sine."""
    return (x.cos() if order % 2 else x.sin()) * (1 if order % 4 < 2 else -1)
