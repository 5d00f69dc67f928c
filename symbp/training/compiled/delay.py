"""Delayed updates: sample-by-sample descent on a first layer, at the speed of matrix products.

Let z = x·V be the only use of V, and let each sample t add x_t ⊗ e_t to V. Then sample s of a block sees

    z_s = x_s·V + Σ_{t<s} (x_s·x_t) e_t

with V as it was before the block. So V is read once and written once for each block, not for each sample, and
the weights are those of the plain method, to rounding.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import prod

from symbp.training.compiled.lowering import Lowering
from symbp.training.compiled.nests import Axis, Nest, Read, fold, op, renamed
from symbp.training.plan import SAMPLE, Contract, Ref, operations, reads, reduced_axes

# A smaller parameter, counted in vectors, is cheaper to update at once.
LEAST_VECTORS = 48


@dataclass(frozen=True)
class Delay:
    """`forward` is z = x·V and `gradient` is Σ x ⊗ e. `x` and `e` carry the labels of `forward`."""

    forward: Contract
    gradient: Contract
    x: Ref
    e: Ref
    sign: float
    samples: int  # in a block

    def ahead(self, lowering: Lowering) -> list[Nest]:
        """What is known before the block: x·V, and the Gram matrix of its inputs."""
        z, x, samples = lowering.read(self.forward.out), lowering.read(self.x), lowering.samples
        other = Axis("#other", samples.length, samples.limit)
        gram = fold("add", x.axes[1:], op("multiply", x, renamed(x, {samples: other})))
        return [
            Nest(Read(f"#ahead {z.array}", z.axes), lowering.value(self.forward)),
            Nest(Read(f"#gram {z.array}", (samples, other)), op("multiply", self.sign, gram)),
        ]

    def corrected(self, lowering: Lowering) -> Nest:
        z, samples = lowering.read(self.forward.out), lowering.samples
        earlier = Axis("#earlier", samples.length, SAMPLE)
        e = renamed(lowering.read(self.e), {samples: earlier})
        correction = fold("add", [earlier], op("multiply", Read(f"#gram {z.array}", (samples, earlier)), e))
        return Nest(z, op("add", Read(f"#ahead {z.array}", z.axes), correction))


def delays(lowering: Lowering, lanes: int) -> list[Delay]:
    """The updates that can be delayed, and are large enough to gain by it."""
    found = (_delay(lowering, name, lanes) for name in lowering.plan.parameters)
    return [delay for delay in found if delay]


def _delay(lowering: Lowering, name: str, lanes: int) -> Delay | None:
    plan, result = lowering.plan, lowering.plan.gradients[name]
    steps = plan.training_steps
    users = [step for step in operations(steps) if name in reads(step) or result.name in reads(step)]
    shared = sum(other.name == result.name for other in plan.gradients.values()) > 1
    gradient = next((s for s in steps if isinstance(s, Contract) and s.out.name == result.name), None)
    if shared or gradient is None or reduced_axes(gradient) != (SAMPLE,) or len(users) != 1:
        return None
    forward = users[0]
    if not isinstance(forward, Contract) or forward not in steps or name not in reads(forward):
        return None
    v, x = sorted(forward.operands, key=lambda ref: ref.name != name)
    labels = {SAMPLE: SAMPLE, **dict(zip(gradient.out.axes, v.axes, strict=True))}
    factors = [Ref(ref.name, tuple(labels[axis] for axis in ref.axes)) for ref in gradient.operands]
    same, e = sorted(factors, key=lambda ref: ref != x)
    if x.name not in plan.inputs or same != x or set(x.axes[1:]) != set(reduced_axes(forward)):
        return None
    vectors = prod(plan.shape(name, lowering.sizes)) // lanes
    inputs = prod(axis.length for axis in lowering.read(x).axes[1:])
    if (
        set(e.axes) != set(forward.out.axes)
        or e.name in plan.inputs
        or vectors < LEAST_VECTORS
        or inputs < 16
    ):
        return None
    # The correction grows with the block, and the traffic that is saved with the parameter.
    return Delay(forward, gradient, x, e, float(result.factor), 8 if vectors < 2048 else 16)
