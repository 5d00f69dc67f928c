"""Plain evaluation of trees at 250 digits, with dual numbers for derivatives."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import count, product
from random import Random
from typing import Any

import mpmath

from soundness_kit.trees import Case, Span, Tree, span_of

MP = mpmath.MPContext()
MP.dps = 250
NOISE = MP.mpf(10) ** -190  # below this, a number may be a rounded zero
HUGE = MP.mpf(10) ** 45
WORK_PER_POINT = 250  # nodes; a large case gets fewer points
RELATIONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

Number = Any  # an int, an mpf or a Dual
Cell = tuple[str, tuple[int, ...]]
Indices = Mapping[str, int]
_tags = count()


class Undefined(Exception):
    """The expression has no value here, or none that the precision can vouch for."""


class Outside(Undefined):
    """An entry is outside its array."""


class Beyond(Undefined):
    """A number is too large for the precision."""


class Dual:
    """value + slope·ε. Each differentiation has its own ε, and the latest `tag` is outermost."""

    __slots__ = ("slope", "tag", "value")

    def __init__(self, tag: int, value: Number, slope: Number) -> None:
        self.tag, self.value, self.slope = tag, value, slope


def split(x: Number, tag: int) -> tuple[Number, Number]:
    return (x.value, x.slope) if type(x) is Dual and x.tag == tag else (x, 0)


def add(x: Number, y: Number) -> Number:
    if type(x) is not Dual and type(y) is not Dual:
        return x + y
    tag = max(getattr(x, "tag", -1), getattr(y, "tag", -1))
    (a, da), (b, db) = split(x, tag), split(y, tag)
    return Dual(tag, add(a, b), add(da, db))


def times(x: Number, y: Number) -> Number:
    if type(x) is not Dual and type(y) is not Dual:
        return x * y
    tag = max(getattr(x, "tag", -1), getattr(y, "tag", -1))
    (a, da), (b, db) = split(x, tag), split(y, tag)
    return Dual(tag, times(a, b), add(times(da, b), times(a, db)))


def minus(x: Number, y: Number) -> Number:
    return add(x, times(-1, y))


def real(x: Number) -> Number:
    return real(x.value) if type(x) is Dual else x


def sign(x: Number) -> int:
    """Undefined at a corner that is being differentiated, and where rounding could decide."""
    value = real(x)
    if (type(x) is Dual or value != 0) and abs(value) < NOISE:
        raise Undefined
    return int(value > 0) - int(value < 0)


def number(fraction: Fraction) -> Number:
    return (
        fraction.numerator if fraction.denominator == 1 else MP.mpf(fraction.numerator) / fraction.denominator
    )


def power(x: Number, exponent: Fraction) -> Number:
    whole = exponent.denominator == 1
    if type(x) is Dual:
        if exponent in (0, 1):
            return x if exponent else power(x.value, exponent)
        slope = times(number(exponent), power(x.value, exponent - 1))
        return Dual(x.tag, power(x.value, exponent), times(slope, x.slope))
    if not (whole and exponent > 0) and (side := sign(x)) < 1 and (exponent <= 0 if side == 0 else not whole):
        raise Undefined
    if abs(x) > HUGE:
        raise Beyond
    if whole:
        return (x if exponent > 0 else MP.mpf(x)) ** exponent.numerator
    return MP.root(x, exponent.denominator) ** exponent.numerator


def inverse(x: Number) -> Number:
    return power(x, Fraction(-1))


_SLOPES: dict[str, Callable[[Number, Number], Number]] = {
    "exp": lambda x, y: y,
    "log": lambda x, y: inverse(x),
    "tanh": lambda x, y: minus(1, times(y, y)),
    "sin": lambda x, y: smooth("cos", x),
    "cos": lambda x, y: times(-1, smooth("sin", x)),
    "erf": lambda x, y: times(2 / MP.sqrt(MP.pi), smooth("exp", times(-1, times(x, x)))),
}


def smooth(name: str, x: Number) -> Number:
    if type(x) is Dual:
        y = smooth(name, x.value)
        return Dual(x.tag, y, times(_SLOPES[name](x.value, y), x.slope))
    if name == "log" and sign(x) < 1:
        raise Undefined
    if name != "log" and abs(x) > (8 if name == "erf" else 100):
        raise Beyond
    return getattr(MP, name)(x)


_COMPOSED: dict[str, Callable[..., Number]] = {
    "sigmoid": lambda x: inverse(add(1, smooth("exp", times(-1, x)))),
    "softplus": lambda x: smooth("log", add(1, smooth("exp", x))),
    "relu": lambda x: x if sign(x) > 0 else 0,
    "abs": lambda x: times(sign(x), x),
    "sign": sign,
    "max": lambda x, y: x if sign(minus(x, y)) > 0 else y,
    "min": lambda x, y: x if sign(minus(x, y)) < 0 else y,
}


@dataclass(frozen=True)
class Frame:
    """An evaluation in which each cell of `nudges` is moved by its ε. With `still`, nothing follows them."""

    nudges: tuple[tuple[Cell, int], ...] = ()
    still: Frame | None = None
    memo: dict[Cell, Number] = field(default_factory=dict)
    nudged: dict[Cell, Frame] = field(default_factory=dict)


class Point:
    """Sizes and values for a case, drawn as they are needed. `sizes` and `values` may fix some beforehand."""

    def __init__(
        self,
        case: Case,
        random: Random,
        largest: int,
        sizes: Mapping[str, int] | None = None,
        values: Mapping[Cell, Fraction] | None = None,
    ) -> None:
        self.case, self.random, self.largest = case, random, largest
        self.sizes, self.values = dict(sizes or {}), dict(values or {})
        self.style = random.choice(("signed", "signed", "positive", "whole", "whole"))
        self.coefficients: dict[tuple[str, int], Number] = {}
        self.top, self.work = Frame(), 0

    def instances(self, spans: Sequence[Span], outer: Indices) -> Iterator[Indices]:
        if not spans:
            yield outer
            return
        for n in self.run(spans[0], outer):
            yield from self.instances(spans[1:], {**outer, spans[0].name: n})

    def run(self, over: Span, indices: Indices) -> range:
        return range(self.of(over.lo, indices, self.top), self.of(over.hi, indices, self.top) + 1)

    def of(self, node: Tree, indices: Indices, frame: Frame) -> Number:
        op, label, args = node.op, node.label, node.args
        self.work += 1
        if op == "index":
            return indices[label]
        if op == "number":
            return number(label)
        if op == "size":
            return self.sizes.get(label) or self.sizes.setdefault(label, self.random.randint(1, self.largest))
        if op == "entry":
            return self.value(self.cell(node, indices), frame)
        if op in ("partial", "direct"):
            return self.derivative(node, indices, frame)
        if op == "cases":
            return self.of(args[1] if self.of(args[0], indices, frame) else args[2], indices, frame)
        if op in ("multiply", "divide"):
            # A condition that fails switches its product off, whether or not the rest is defined.
            masks = (x for x in args[: 2 if op == "multiply" else 1] if x.op == "indicator")
            if not all(self.of(mask, indices, frame) for mask in masks):
                return 0
        if op in ("sum", "product", "whole"):
            terms = [self.of(args[2], {**indices, label: n}, frame) for n in self.run(span_of(node), indices)]
            return self.gather(op, terms)
        return self.apply(op, label, *[self.of(argument, indices, frame) for argument in args])

    def gather(self, op: str, terms: list[Number]) -> Number:
        if op == "whole":
            return self.unknown("whole", terms)
        result: Number = int(op == "product")
        for term in terms:
            result = add(result, term) if op == "sum" else times(result, term)
        return result

    def apply(self, op: str, label: Any, x: Number, y: Number = None) -> Number:
        match op:
            case "multiply":
                return times(x, y)
            case "add":
                return add(x, y)
            case "subtract":
                return minus(x, y)
            case "negate":
                return times(-1, x)
            case "divide":
                return times(x, inverse(y))
            case "power":
                return power(x, label)
            case "raise":
                if type(y) is not Dual and y == int(y) and abs(y) < 100:
                    return power(x, Fraction(int(y)))
                return smooth("exp", times(y, smooth("log", x)))
            case "indicator":
                return int(RELATIONS[label](sign(minus(x, y)), 0))
            case "prime":
                return split(self.apply("call", label, Dual(tag := next(_tags), x, 1)), tag)[1]
        arguments = [x] if y is None else [x, y]
        if label in _SLOPES:
            return smooth(label, x)
        return _COMPOSED[label](*arguments) if label in _COMPOSED else self.unknown(label, arguments)

    def unknown(self, name: str, arguments: list[Number]) -> Number:
        """A stand-in for any smooth function: two random linear forms s and t, in s·t + s + 1/(1 + t²)."""
        s, t = self.coefficient(name, 0), self.coefficient(name, 1)
        for n, x in enumerate(arguments, 1):
            s = add(s, times(self.coefficient(name, 2 * n), x))
            t = add(t, times(self.coefficient(name, 2 * n + 1), x))
        return add(add(times(s, t), s), inverse(add(1, times(t, t))))

    def coefficient(self, name: str, n: int) -> Number:
        if (name, n) not in self.coefficients:
            self.coefficients[name, n] = MP.mpf(self.random.randrange(-255, 256, 2)) / 128
        return self.coefficients[name, n]

    def cell(self, entry: Tree, indices: Indices) -> Cell:
        at = tuple(self.of(index, indices, self.top) for index in entry.args)
        if (entry.label, at) not in self.top.memo:
            own = self.own(entry.label, at)
            axes = self.case.variables[entry.label].axes
            if not all(type(n) is int and n in self.run(axis, own) for n, axis in zip(at, axes, strict=True)):
                raise Outside
        return entry.label, at

    def own(self, name: str, at: Sequence[int]) -> Indices:
        return {axis.name: n for axis, n in zip(self.case.variables[name].axes, at, strict=True)}

    def value(self, cell: Cell, frame: Frame) -> Number:
        if cell not in frame.memo:
            body = self.case.variables[cell[0]].body
            if frame.still:
                value = self.value(cell, frame.still)
            else:
                value = number(self.drawn(cell)) if body is None else self.of(body, self.own(*cell), frame)
            for nudged, tag in frame.nudges:
                value = add(value, Dual(tag, 0, 1)) if nudged == cell else value
            frame.memo[cell] = value
        return frame.memo[cell]

    def derivative(self, node: Tree, indices: Indices, frame: Frame) -> Number:
        top, variable = node.args
        nudge = (cell := self.cell(variable, indices), tag := next(_tags))
        if node.op == "partial":
            inner = frame.nudged.setdefault(cell, Frame((*frame.nudges, nudge)))
            return split(self.of(top, indices, inner), inner.nudges[-1][1])[1]
        if top.op == "entry" and (body := self.case.variables[top.label].body) is not None:
            top, indices = body, self.own(*self.cell(top, indices))
        return split(self.of(top, indices, Frame((nudge,), frame)), tag)[1]

    def drawn(self, cell: Cell) -> Fraction:
        variable = self.case.variables[cell[0]]
        if "symmetric" in variable.facts and cell not in self.values:
            cell = cell[0], cell[1][::-1] if (cell[0], cell[1][::-1]) in self.values else cell[1]
        if cell not in self.values:
            if "sums to one" in variable.facts:
                row = [(cell[0], at) for at in product(self.run(variable.axes[0], {}))]
                self.values |= dict(zip(row, self.distribution(len(row), variable.facts), strict=True))
            else:
                self.values[cell] = self.fraction(variable.facts)
        return self.values[cell]

    def fraction(self, facts: Sequence[str]) -> Fraction:
        if "binary" in facts:
            return Fraction(self.random.randint(0, 1))
        if self.style == "whole":
            return Fraction(self.random.choice((1, 2) if "positive" in facts else (-2, -1, 0, 0, 1, 2)))
        positive = self.style == "positive" or "positive" in facts or self.random.random() < 0.5
        size = self.random.randint(32, 600)
        wide = 4 if size % 16 == 0 else 1  # now and then past a threshold such as 3
        return Fraction(size * wide * (1 if positive else -1), 256)

    def distribution(self, length: int, facts: Sequence[str]) -> list[Fraction]:
        if "binary" in facts:
            hot = self.random.randrange(length)
            return [Fraction(n == hot) for n in range(length)]
        rest = [self.fraction(facts) / 4 for _ in range(length - 1)]
        return [*rest, 1 - sum(rest, Fraction(0))]


@dataclass
class Finding:
    """What evaluation found: at how many places the sides agreed, and one at which they differ."""

    agreed: int = 0
    outside: bool = False  # whether some entry fell outside its array
    beyond: bool = False  # whether some number was too large to tell
    difference: str | None = None


def compare(point: Point, instances: Sequence[Indices], finding: Finding) -> None:
    case = point.case
    for indices in instances:
        try:
            if not all(point.of(condition, indices, point.top) for condition in case.conditions):
                continue
            left, right = (point.of(side, indices, point.top) for side in (case.left, case.right))
        except Undefined as undefined:
            finding.outside |= isinstance(undefined, Outside)
            finding.beyond |= isinstance(undefined, Beyond)
            continue
        if max(abs(left), abs(right)) > HUGE:
            continue
        if abs(left - right) > NOISE:
            values = ", ".join(f"{name}{list(at)} = {x}" for (name, at), x in point.values.items())
            sides = f"{MP.nstr(left, 12)} and {MP.nstr(right, 12)}"
            finding.difference = f"the sides are {sides} at {point.sizes | dict(indices)}, {values}"
            return
        finding.agreed += 1


def examine(case: Case, random: Random, points: int) -> Finding:
    """Evaluate both sides at some points, each at a few values of the indices, until they differ."""
    finding, work = Finding(), 0
    for n in range(points):
        point = Point(case, random, (3, 2, case.largest)[n % 3])
        instances = list(point.instances(case.indices, {}))
        compare(point, random.sample(instances, min(len(instances), 2 + n // 2)), finding)
        work += point.work
        if finding.difference or (n and work > points * WORK_PER_POINT):
            break
    return finding
