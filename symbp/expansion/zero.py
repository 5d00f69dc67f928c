"""An exact test that two plain SymPy expressions are equal wherever both are defined.

SymPy's `simplify` does not finish on the smallest network. Here each symbol, exponential, reciprocal, root
and unknown call becomes a variable of a polynomial over the rationals, with the relation that defines it,
such as r·p = 1 for r = 1/p. Polynomials stay small, since nothing inside a reciprocal is multiplied out.
"""

from collections.abc import Hashable, Sequence
from math import prod
from typing import Any

import sympy
from flint import fmpq, fmpq_mpoly_ctx
from sympy import Expr, S

from symbp.expansion.scalars import Step

Polynomial = Any
MAX_PRODUCT = 4_000_000  # pairs of terms in one product, times the number of variables
MAX_EXPONENT = 1000


class _Full(Exception):
    """The ring has no variable left."""


class _CannotTell(Exception):
    """A denominator is zero, or a product is too long."""


class ZeroTest:
    """`equal` is True only for equal sides. False means that they differ, or that this test cannot tell."""

    def __init__(self, assumed_zeros: Sequence[Expr] = ()) -> None:
        self._assumed, self._room = assumed_zeros, 64
        self._ring: _Ring | None = None

    def equal(self, left: Expr, right: Expr) -> bool:
        while True:
            try:
                ring = self._ring = self._ring or _Ring(self._room, self._assumed)
                return ring.vanishes(ring.of(left) - ring.of(right))
            except _CannotTell:
                return False
            except _Full:
                self._ring, self._room = None, 2 * self._room


class _Ring:
    """Later variables rank higher, so that dividing by a relation rewrites them in terms of earlier ones."""

    def __init__(self, room: int, assumed_zeros: Sequence[Expr]) -> None:
        context = fmpq_mpoly_ctx.get(("t", room), "lex")
        self.room, self.one, self.variables = room, context.constant(1), context.gens()
        self.atoms: dict[Hashable, int] = {}
        self.relations: dict[int, list[Polynomial]] = {}
        self.denominators: dict[int, Polynomial] = {}
        self.known: dict[Expr, Polynomial] = {}
        for zero in assumed_zeros:
            self.relate(self.of(zero))

    def of(self, expr: Expr) -> Polynomial:
        if expr not in self.known:
            self.known[expr] = self._convert(expr)
        return self.known[expr]

    def _convert(self, expr: Expr) -> Polynomial:
        if expr.is_Rational:
            return self.one * fmpq(expr.p, expr.q)
        if expr in (S.NaN, S.ComplexInfinity, S.Infinity, S.NegativeInfinity, S.ImaginaryUnit):
            raise _CannotTell
        if expr is S.Exp1:
            return self.exp(self.one)
        if expr.is_Pow and expr.exp.is_Rational:
            return self.power(self.of(expr.base), fmpq(expr.exp.p, expr.exp.q))
        if expr.is_Pow:
            return self.exp(self.times(self.of(expr.exp), self.of(sympy.log(expr.base))))
        parts = [self.of(arg) for arg in expr.args]
        if expr.is_Add:
            return sum(parts)
        return self.times(*parts) if expr.is_Mul else self._call(expr, [self.reduce(part) for part in parts])

    def _call(self, expr: Expr, arguments: list[Polynomial]) -> Polynomial:
        if isinstance(expr, sympy.exp):
            return self.exp(*arguments)
        if isinstance(expr, sympy.tanh):
            sign = 1 if arguments[0].leading_coefficient() > 0 else -1
            return sign * (1 - 2 * self.reciprocal(1 + self.exp(2 * sign * arguments[0])))
        variable, new = self.atom(expr.func if arguments else expr, *arguments)
        if new and isinstance(expr, Step):
            self.relate(variable**2 - variable)
        return variable

    def atom(self, kind: Hashable, *arguments: Polynomial) -> tuple[Polynomial, bool]:
        """The variable for a function of some polynomials, and whether it is new."""
        key = (kind, *map(str, arguments))
        if new := key not in self.atoms:
            if len(self.atoms) == self.room:
                raise _Full
            self.atoms[key] = self.room - 1 - len(self.atoms)
        return self.variables[self.atoms[key]], new

    def relate(self, zero: Polynomial) -> None:
        if not zero.is_constant():
            self.relations.setdefault(_present(zero)[0], []).append(zero)

    def times(self, *factors: Polynomial) -> Polynomial:
        result = self.one
        for factor in sorted(factors, key=len):
            if len(result) * len(factor) * self.room > MAX_PRODUCT:
                raise _CannotTell
            result = result * factor
        return result

    def exp(self, argument: Polynomial) -> Polynomial:
        """A product over the argument's terms, so that exp(a + b) and exp(a) exp(b) meet."""
        factors = []
        for n, coefficient in enumerate(argument.coeffs()):
            monomial = argument.context().term(1, argument.monomial(n))
            factors.append(self.power(self.atom(sympy.exp, monomial)[0], coefficient))
        return self.times(*factors)

    def power(self, base: Polynomial, exponent: Any) -> Polynomial:
        whole, rest = divmod(int(exponent.p), degree := int(exponent.q))
        if max(abs(whole), degree) > MAX_EXPONENT:
            variable = self.atom(("power", str(abs(exponent))), self.reduce(base))[0]
            return variable if exponent > 0 else self.reciprocal(variable)
        result = self.times(*[base if whole >= 0 else self.reciprocal(base)] * abs(whole))
        if rest:
            root, new = self.atom(("root", degree), base := self.reduce(base))
            if new:
                self.relate(root**degree - base)
            result *= root**rest
        return result

    def reciprocal(self, polynomial: Polynomial) -> Polynomial:
        if (polynomial := self.reduce(polynomial)).is_zero():
            raise _CannotTell
        for n in _present(polynomial):
            if len(lone := self.denominators.get(n, ())) == 1:  # 1/(1 + 1/t) is t/(t + 1)
                factor = lone ** int(polynomial.degrees()[n])
                return factor * self.reciprocal(factor * polynomial)
        scale, common = polynomial.leading_coefficient(), polynomial.term_content()
        singles = (self._inverse(self.variables[n]) ** int(common.degrees()[n]) for n in _present(common))
        return prod(singles, start=self._inverse(polynomial / common / scale)) / scale

    def _inverse(self, monic: Polynomial) -> Polynomial:
        if monic.is_one():
            return monic
        if len(monic) == 1 and _present(monic)[0] in self.denominators:
            return self.denominators[_present(monic)[0]]
        variable, new = self.atom("reciprocal", monic)
        if new:
            self.denominators[_present(variable)[0]] = monic
            self.relate(variable * monic - 1)
        return variable

    def reduce(self, polynomial: Polynomial) -> Polynomial:
        """The remainder by each relation, the latest first."""
        present = _present(polynomial)
        while present:
            n, before = present.pop(0), polynomial
            for relation in self.relations.get(n, ()):
                polynomial = polynomial % relation
            if polynomial != before:
                present = [later for later in _present(polynomial) if later > n]
        return polynomial

    def vanishes(self, polynomial: Polynomial) -> bool:
        """Remainders settle most cases; in the others, denominators are cleared one at a time."""
        while not (polynomial := self.reduce(polynomial)).is_zero():
            n = next((n for n in _present(polynomial) if n in self.denominators), None)
            if n is None:
                return False
            cleared = self.one * 0
            while not polynomial.is_zero():
                polynomial, lowest = divmod(polynomial, self.variables[n])
                cleared = self.times(cleared, self.denominators[n]) + lowest
            polynomial = cleared
        return True


def _present(polynomial: Polynomial) -> list[int]:
    """The positions of the variables that occur, the latest first."""
    return [n for n, degree in enumerate(polynomial.degrees()) if degree > 0]
