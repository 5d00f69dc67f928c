"""Looking for a point at which the two sides of a claim differ, smallest sizes first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from typing import Any

from flint import arb
from sympy import Expr

from symbp.counterexamples.balls import Undefined
from symbp.counterexamples.draws import LARGE, TIES
from symbp.counterexamples.point import Point, TooLarge
from symbp.network import Assumption, Claim, Entry, Network, Range
from symbp.network.graph import Graph

# Each point is a seed and its largest size.
GLANCE = ((0, 1), (1, 2), (2, 3))
THOROUGH = (
    *((seed, 2) for seed in range(3, 9)),
    (1, 3),
    *((seed, 3) for seed in range(9, 21)),
    (1, 4),
    (21, 5),
    (1, 6),
    *((TIES + n, 3) for n in range(12)),
    *((LARGE + n, 2) for n in range(4)),
)


@dataclass(frozen=True)
class Counterexample:
    """At these sizes, indices and values the sides are `left` and `right`, and their balls do not overlap."""

    sizes: dict[str, int]
    indices: dict[str, int]
    values: dict[Expr, Fraction]
    functions: dict[str, str]
    left: str
    right: str

    def as_json(self) -> dict[str, Any]:
        values = {
            str(x): float(v) if v.denominator.bit_count() == 1 else str(v) for x, v in self.values.items()
        }
        return vars(self) | {"values": values}


@lru_cache(maxsize=64)
def _shared(network: Network, _: Graph, __: tuple[Assumption, ...], seed: int, widest: int) -> Point:
    """The claims of one network share their points, and so one forward and one backward pass."""
    return Point(network, {}, seed, widest)


class Search:
    """`defined` tells whether both sides had a value at some point so far; if not, `obstacle` says why."""

    def __init__(self, network: Network, claim: Claim) -> None:
        self.network, self.claim = network, claim
        self.defined, self.obstacle = False, "no indices meet the conditions"
        self._ranges = claim.all_ranges()

    def glance(self) -> Counterexample | None:
        return self._try(GLANCE, 4)

    def thorough(self) -> Counterexample | None:
        return self._try(THOROUGH, 30)

    def _try(self, points: Sequence[tuple[int, int]], most: int) -> Counterexample | None:
        for seed, widest in points:
            point = _shared(self.network, self.network.graph, tuple(self.network.assumptions), seed, widest)
            try:
                places = list(islice(self._places(point, self._ranges, {}), 2000))
                for indices in places if len(places) <= most else _spread(places, most):
                    if self._differ(point, indices):
                        return self._record(seed, widest, indices)
            except TooLarge as error:
                self.obstacle = str(error)
                break
            except (Undefined, RecursionError) as error:
                self.obstacle = str(error)
        return None

    def _places(
        self, point: Point, ranges: Sequence[Range], fixed: dict[str, int]
    ) -> Iterator[dict[str, int]]:
        if not ranges:
            yield fixed
            return
        r, *rest = ranges
        try:
            values = range(point.integer(r.lo, fixed), point.integer(r.hi, fixed) + 1)
        except Undefined as error:  # such as the width of the layer after the last
            self.obstacle, values = str(error), range(0)
        for n in values:
            yield from self._places(point, rest, fixed | {r.index.name: n})

    def _differ(self, point: Point, indices: dict[str, int]) -> tuple[arb, arb] | None:
        try:
            if any(point.evaluate(condition, indices).is_zero() for condition in self.claim.conditions):
                return None
            left, right = point.evaluate(self.claim.left, indices), point.evaluate(self.claim.right, indices)
        except TooLarge:
            raise
        except Undefined as error:
            self.obstacle = str(error)
            return None
        self.defined = True
        return None if left.overlaps(right) else (left, right)

    def _record(self, seed: int, widest: int, indices: dict[str, int]) -> Counterexample | None:
        """The same point again, alone, so that it holds only the values that this claim reads."""
        point = Point(self.network, {}, seed, widest)
        next(self._places(point, self._ranges, {}))  # the sizes that bound the free indices
        if not (sides := self._differ(point, indices)):
            return None
        draws, quantities = point.draws, self.network.quantities
        drawn = {Entry(name, *at): value for (name, at), value in sorted(draws.entries.items())}
        widths = {str(entry): int(n) for entry, n in drawn.items() if quantities[entry.name].role == "size"}
        values = {entry: value for entry, value in drawn.items() if str(entry) not in widths} | draws.reals
        functions = {name: draws.describe(name) for name, weights in draws.functions.items() if weights}
        return Counterexample(draws.sizes | widths, indices, values, functions, *_decimals(*sides))


def _spread(places: list[dict[str, int]], count: int) -> list[dict[str, int]]:
    """The first, the last, and others at steps of the golden ratio."""
    chosen = {0, len(places) - 1, *(int(n * 0.618034 % 1 * len(places)) for n in range(1, count - 1))}
    return [places[n] for n in sorted(chosen)]


def _decimals(left: arb, right: arb) -> tuple[str, str]:
    """Both values, with as many digits as it takes to tell them apart."""
    for digits in (6, 12, 24, 48, 76):
        a, b = (_decimal(x, digits) for x in (left, right))
        if a != b:
            break
    return a, b


def _decimal(x: arb, digits: int) -> str:
    if x.contains(0):
        return "0"
    mantissa, e, exponent = str(x.mid().str(digits, radius=False)).partition("e")
    return (mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa) + e + exponent
