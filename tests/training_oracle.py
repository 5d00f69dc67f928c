"""Finite differences of a network's definitions, entry by entry in 120 digits. It shares no code with a plan.

The usual checkers allow an absolute error, and so pass any gradient once units saturate. At this precision a
difference is accurate however small it is, so the comparison can be relative.
"""

import math
import operator
from functools import cache

import mpmath
import numpy as np
import sympy

from symbp.network import Apply, Cases, Entry, Index, Indicator, Product, Size, Sum
from symbp.training.equations import proved_equations, with_scale
from symbp.training.numpy_backend import NumpyBackend
from symbp.training.plan import BATCH
from symbp.training.planner import plan_of
from symbp.training.unrolling import unrolled

mp = mpmath.mp.clone()
mp.dps = 120
STEP = mp.mpf(10) ** -30
DEPTH = 3
RELATIONS = {"=": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


class Sample:
    """The values of the definitions for one sample."""

    def __init__(self, network, sizes, arrays, moved=None):
        self.network, self.sizes, self.arrays, self.moved = network, sizes, arrays, moved or {}
        self.entry = cache(self._entry)

    def _entry(self, name, indices):
        quantity = self.network.quantities[name]
        at = {r.index.name: i for r, i in zip(quantity.ranges, indices, strict=True)}
        if quantity.role == "size":
            return self.sizes[f"{name}{indices[0]}"]
        if quantity.body is not None:
            return self.value(quantity.body, at)
        place = tuple(i - int(self.value(r.lo, at)) for r, i in zip(quantity.ranges, indices, strict=True))
        assert min(place, default=0) >= 0
        if name not in self.arrays:  # one array for each layer
            name, place = f"{name}{indices[0]}", place[1:]
        return mp.mpf(float(self.arrays[name][place])) + self.moved.get((name, place), 0)

    def value(self, e, at):
        if isinstance(e, Entry):
            return self.entry(e.name, tuple(int(self.value(i, at)) for i in e.indices))
        if e.is_Symbol:
            return self.sizes[e.name] if isinstance(e, Size) else at[e.name if isinstance(e, Index) else e]
        if e.is_Rational:
            return e.p if e.q == 1 else mp.mpf(e.p) / e.q
        if isinstance(e, Sum | Product):
            r = e.range
            span = range(int(self.value(r.lo, at)), int(self.value(r.hi, at)) + 1)
            return (sum if isinstance(e, Sum) else math.prod)(
                self.value(e.body, at | {r.index.name: n}) for n in span
            )
        if isinstance(e, Cases):
            return next(self.value(v, at) for condition, v in e.branches if self.value(condition, at))
        if isinstance(e, Indicator):
            return int(getattr(operator, RELATIONS[e.relation])(*(self.value(x, at) for x in e.args[::2])))
        args = [self.value(x, at) for x in (e.arguments if isinstance(e, Apply) else e.args)]
        if isinstance(e, Apply):
            f = self.network.functions[e.name]
            return (
                max(args[0], 0)
                if e.name == "relu"
                else self.value(f.body, dict(zip(f.parameters, args, strict=True)))
            )
        if e.is_Add or e.is_Mul:
            return sum(args) if e.is_Add else math.prod(args)
        return (
            mp.power(*args) if e.is_Pow else mp.pi if e is sympy.pi else getattr(mp, e.func.__name__)(*args)
        )


class Case:
    """A network, its equations and its plan."""

    def __init__(self, network):
        self.network = network
        self.equations = unrolled(network, proved_equations(network), DEPTH)
        self.plan = plan_of(with_scale(self.equations), sampled=True)
        self.given = [quantity.name for quantity in self.equations.given]

    def shape(self, name, sizes, samples):
        return self.plan.shape(name, {**sizes, BATCH.name: samples})

    def point(self, seed=0, samples=2):
        """Sizes that differ, and generic numbers."""
        rng = np.random.default_rng(seed)
        sizes = {name: (3, 2, 4)[n % 3] for n, name in enumerate(self.plan.sizes)}
        return sizes, self.valid(
            {name: rng.uniform(-1, 1, self.shape(name, sizes, samples)) for name in self.given}
        )

    def valid(self, arrays):
        """The arrays, changed to meet the assumptions; constants and widths stay clear of 0."""
        arrays = {name: np.array(array, float) for name, array in arrays.items()}
        for name in [*self.plan.constants, *(["s"] if self.network.name == "rbf" else [])]:
            arrays[name] = np.array(abs(arrays[name]) + 0.5)
        for assumption in self.plan.assumptions:
            if assumption.property == "sums to one":
                weights = abs(arrays[assumption.name]) + 0.1
                arrays[assumption.name] = weights / weights.sum(-1, keepdims=True)
        return arrays

    def loss(self, sizes, arrays, moved=None):
        """The mean loss. An abstract one is the linear function whose gradients are those handed down."""
        samples = len(arrays[self.plan.inputs[0]])
        total = 0
        for s in range(samples):
            own = {name: x[s] if self.plan.is_sampled(name) else x for name, x in arrays.items()}
            moves = {
                (name, place[self.plan.is_sampled(name) :]): step
                for (name, place), step in (moved or {}).items()
                if not self.plan.is_sampled(name) or place[0] == s
            }
            sample = Sample(self.network, {"L": DEPTH, **sizes}, own, moves)
            total += sample.entry(self.equations.loss, ()) if self.plan.loss else self._linear(sample, own)
        return total / samples

    def _linear(self, sample, arrays):
        total = 0
        for term in (q for q in self.equations.given if q.body is not None):
            for place in np.ndindex(arrays[term.name].shape):
                at = {r.index.name: int(r.lo) + n for r, n in zip(term.ranges, place, strict=True)}
                total += float(arrays[term.name][place]) * sample.value(term.body.variable, at)
        return total

    def differences(self, sizes, arrays, most=None):
        """For each variable, a difference for each entry, or for `most` of them spread evenly."""
        base, found = self.loss(sizes, arrays), {}
        for name in self.plan.gradients:
            places = list(np.ndindex(arrays[name].shape))
            for place in places[::-1][:: -(-len(places) // (most or len(places)))]:
                found[name, place] = float((self.loss(sizes, arrays, {(name, place): STEP}) - base) / STEP)
        return found

    def gradients(self, sizes, arrays, plan=None):
        return NumpyBackend(plan or self.plan, sizes, np.dtype(float)).gradients(arrays)

    def allowances(self, sizes, arrays, differences, floor=0.0):
        """A relative error, and where terms cancel, what rounding the data would do to the gradient."""
        rng, exact = np.random.default_rng(0), self.gradients(sizes, arrays)
        shaken = [
            self.gradients(sizes, {n: np.array(x * rng.normal(1, 1e-13, x.shape)) for n, x in arrays.items()})
            for _ in range(3)
        ]
        return {
            (name, place): 1e-6 * abs(value)
            + 10 * max(abs(g[name][place] - exact[name][place]) for g in shaken)
            + floor
            for (name, place), value in differences.items()
        }


def disagreements(gradients, differences, allowances):
    return [
        f"{name}{list(place)}: {gradients[name][place]} against {value}"
        for (name, place), value in differences.items()
        if not abs(gradients[name][place] - value) <= allowances[name, place]
    ]


@cache
def case(name):
    """A built-in by its name, or one of the users' networks."""
    from training_networks import USERS, built_in

    return Case(USERS[name.removeprefix("own ")]() if name.startswith("own ") else built_in(name))
