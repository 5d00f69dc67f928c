"""Balls that remember how they were computed, so that they can be differentiated in reverse."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import count
from typing import Any

from flint import arb

PRECISION = 256  # bits
_serial = count()


class Undefined(Exception):
    """An expression has no value at this point, or none that can be told apart from a singularity."""


class Ball:
    """`value` encloses the exact result. `slopes(result, *args)` gives its derivative by each argument.

    The slope rules work on plain `arb`s and on `Ball`s alike; on `Ball`s they can be differentiated again.
    """

    __slots__ = ("args", "name", "serial", "slopes", "value")

    def __init__(
        self, value: arb, args: Sequence[Ball] = (), slopes: Callable[..., Sequence[Any]] | None = None
    ):
        if not value.is_finite():
            raise Undefined("a denominator is zero, or a root or a logarithm has no real value")
        self.value, self.args, self.slopes, self.serial = value, args, slopes, next(_serial)
        self.name: object = None  # set on the ball of a named entry

    def __add__(self, other: Any) -> Ball:
        return total([self, ball(other)])

    def __mul__(self, other: Any) -> Ball:
        other = ball(other)
        return Ball(self.value * other.value, (self, other), lambda _, a, b: (b, a))

    __radd__, __rmul__ = __add__, __mul__

    def __pow__(self, exponent: int) -> Ball:
        if exponent == 0:
            return ball(1)
        value = whole_power(self.value, exponent)
        return Ball(value, (self,), lambda _, x: (exponent * whole_power(x, exponent - 1),))

    def root(self, exponent: Fraction) -> Ball:
        if self.value.is_zero() and exponent > 0:
            return Ball(arb(0), (self,), corner)
        return (self.log() * exponent).exp()

    def exp(self) -> Ball:
        return Ball(self.value.exp(), (self,), lambda y, _: (y,))

    def log(self) -> Ball:
        return Ball(self.value.log(), (self,), lambda _, x: (x**-1,))

    def tanh(self) -> Ball:
        return Ball(self.value.tanh(), (self,), lambda y, _: (1 + -1 * y * y,))

    def sin(self) -> Ball:
        return Ball(self.value.sin(), (self,), lambda _, x: (x.cos(),))

    def cos(self) -> Ball:
        return Ball(self.value.cos(), (self,), lambda _, x: (-1 * x.sin(),))

    def erf(self) -> Ball:
        return Ball(self.value.erf(), (self,), lambda _, x: ((-1 * x * x).exp() * (2 / arb.pi().sqrt()),))

    def atan(self) -> Ball:
        return Ball(self.value.atan(), (self,), lambda _, x: ((1 + x * x) ** -1,))

    def sign(self) -> int:
        if not (self.value.is_zero() or self.value > 0 or self.value < 0):
            raise Undefined("two values are too close to compare")
        return int(self.value > 0) - int(self.value < 0)

    def relu(self) -> Ball:
        side = self.sign()
        return self if side > 0 else ball(0) if side < 0 else Ball(arb(0), (self,), corner)


def whole_power(x: Any, exponent: int) -> Any:
    return x**exponent if exponent else 1


def corner(*_: Any) -> Sequence[Any]:
    raise Undefined("a function is differentiated at its corner")


def ball(value: Any) -> Ball:
    if isinstance(value, Ball):
        return value
    return Ball(arb(value.numerator) / value.denominator if isinstance(value, Fraction) else arb(value))


def total(terms: Sequence[Ball]) -> Ball:
    return Ball(sum((term.value for term in terms), arb(0)), terms, lambda _, *xs: [1] * len(xs))


class Adjoints:
    """The derivatives of one result by all the balls that it was computed from.

    With `direct`, nothing passes through a named entry other than the result. With `again`, the derivatives
    are themselves recorded, for a second differentiation.
    """

    def __init__(self, result: Ball, direct: bool, again: bool) -> None:
        self.slope: dict[Ball, Any] = {result: ball(1) if again else arb(1)}
        self.spoiled: set[Ball] = set()  # those that reach the result through a corner

        def passes(node: Ball) -> bool:
            return bool(node.args) and (node is result or not direct or node.name is None)

        found, pending = {result}, [result]
        while pending:
            if passes(node := pending.pop()):
                pending += [arg for arg in set(node.args) if arg not in found]
                found.update(node.args)
        for node in sorted(filter(passes, found), key=lambda node: -node.serial):
            self._pass_back(node, again)

    def _pass_back(self, node: Ball, again: bool) -> None:
        if node in self.spoiled or node.slopes is None or node.slopes is corner:
            self.spoiled.update(node.args)
            return
        operands = [x if again else x.value for x in (node, *node.args)]
        for arg, slope in zip(node.args, node.slopes(*operands), strict=True):
            self.slope[arg] = self.slope[node] * slope + self.slope.get(arg, 0)

    def by(self, variable: Ball) -> Ball:
        if variable in self.spoiled:
            corner()
        return ball(self.slope.get(variable, 0))
