"""A few points at which a claim's left side is known, to sift candidates for its right side."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from random import Random

from sympy import Basic, Expr, S

from symbp.counterexamples import Point, Undefined
from symbp.errors import SymbpError
from symbp.explain.repair.trees import weight
from symbp.network import Claim, Index, Network, Size
from symbp.network.expressions import nodes
from symbp.network.graph import Graph

_KEPT, _TRIED = 5, 40
_MOST_NODES = 500_000  # of all the candidates that one claim may have evaluated


class Spent(Exception):
    """The probes have done as much work as they may."""


def close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-25)


@dataclass(frozen=True)
class Probe:
    point: Point
    indices: dict[str, int]

    def value(self, expr: Expr) -> float | None:
        try:
            value = float(self.point.evaluate(expr, self.indices))
        except Undefined, SymbpError, RecursionError:
            return None
        return value if math.isfinite(value) else None


@dataclass(frozen=True)
class _Reading:
    probe: Probe
    left: float
    fails: bool

    @property
    def telling(self) -> bool:
        """A left side near 0, as where a unit is off or saturated, tells little."""
        return 1e-5 < abs(self.left) < 1e5


class Probes:
    """If any can `tell_apart` the claim's sides, the first does. `targets` are the left side's values."""

    def __init__(self, network: Network, claim: Claim) -> None:
        found: list[_Reading] = []
        for probe in _candidates(network, claim) if claim.right is not S.NaN else ():
            if (left := probe.value(claim.left)) is not None:
                right = probe.value(claim.right)
                found.append(_Reading(probe, left, right is not None and not close(left, right)))
                telling = [reading for reading in found if reading.telling]
                enough = telling if len(found) < 2 * _KEPT else found
                if len(enough) >= _KEPT and any(reading.fails for reading in enough):
                    break
        found.sort(key=lambda reading: not reading.telling)
        first = next((reading for reading in found if reading.fails), None)
        kept = sorted(found, key=lambda reading: reading is not first)[:_KEPT]
        self.tell_apart = first is not None
        self.probes = [reading.probe for reading in kept]
        self.targets = [reading.left for reading in kept]
        self._evaluations = _MOST_NODES // weight(claim.right)
        self._gaps = max(len(kept) // 2, [probe.value(claim.right) for probe in self.probes].count(None))

    def _value(self, probe: Probe, expr: Expr) -> float | None:
        self._evaluations -= 1
        if self._evaluations < 0:
            raise Spent
        return probe.value(expr)

    def first(self, expr: Expr) -> float | None:
        return self._value(self.probes[0], expr)

    def values(self, expr: Expr) -> list[float | None]:
        return [self._value(probe, expr) for probe in self.probes]

    def agree(self, expr: Expr) -> bool:
        """Whether `expr` equals the left side wherever it is defined, which is at most probes."""
        gaps = 0
        for probe, target in zip(self.probes, self.targets, strict=True):
            value = self._value(probe, expr)
            gaps += value is None
            if value is not None and not close(value, target):
                return False
        return gaps <= self._gaps


def sizes_in(network: Network, claim: Claim) -> list[Size]:
    """The sizes that the claim names, then those of all that it is computed from."""
    roots: list[Basic] = [claim.left, claim.right, *claim.conditions]
    roots += [bound for r in claim.all_ranges() for bound in (r.lo, r.hi)]
    for quantity in network.quantities.values():
        roots += [*(bound for r in quantity.ranges for bound in (r.lo, r.hi)), quantity.body or S.Zero]
    found = [node for root in roots for node in nodes(root)]
    found += [
        size for index in set(found) if isinstance(index, Index) for size in (index.lo + index.hi).atoms(Size)
    ]
    return list(dict.fromkeys(node for node in found if isinstance(node, Size)))


@lru_cache(maxsize=2 * _TRIED)
def _point(
    network: Network, graph: Graph, assumed: object, sizes: tuple[tuple[str, int], ...], seed: int
) -> Point:
    """The mistakes of one network share their points, for as long as its graph and assumptions stay."""
    return Point(network, dict(sizes), seed)


def _candidates(network: Network, claim: Claim) -> Iterator[Probe]:
    """Small points with sizes that mostly differ, at indices that meet the claim's conditions."""
    names = sorted(size.name for size in sizes_in(network, claim))
    ranges, random = claim.all_ranges(), Random(0)
    for seed in range(_TRIED):
        lengths = [2, 3, 4] if seed < _TRIED // 2 else [1, 2, 3, 5]
        lengths *= len(names) // len(lengths) + 1
        sizes = tuple(zip(names, Random(seed).sample(lengths, len(names)), strict=True))
        point = _point(network, network.graph, tuple(network.assumptions), sizes, seed)
        for _ in range(8):
            probe = Probe(point, {})
            for r in ranges:
                lo, hi = probe.value(r.lo), probe.value(r.hi)
                if lo is None or hi is None or hi < lo:
                    break
                probe.indices[r.index.name] = random.randint(round(lo), round(hi))
            else:
                if all(probe.value(condition) == 1 for condition in claim.conditions):
                    yield probe
                    break
