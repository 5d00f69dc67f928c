"""Delayed updates: sample-by-sample descent on a first layer, at the speed of matrix products.

Let z = x·V be the only use of V, and let each sample t add x_t ⊗ e_t to V. Then sample s of a block sees

    z_s = x_s·V + Σ_{t<s} (x_s·x_t) e_t

with V as it was before the block. So V is read once and written once for each block, not for each sample, and
the weights are those of the plain method, to rounding.

Momentum and weight decay are linear too. With them, V and its velocity are at each sample a mixture of what
they were before the block and of the x_t ⊗ e_t, and the shares of the mixture follow the update rule itself.
"""

from dataclasses import dataclass, replace
from math import prod

from symbp.training.compiled.lowering import Lowering
from symbp.training.compiled.nests import Axis, Nest, Position, Read, Term, fold, op, renamed
from symbp.training.compiled.updates import Method, carried, velocity
from symbp.training.plan import SAMPLE, Contract, Ref, operations, reads, reduced_axes

# A smaller parameter, counted in vectors, is cheaper to update at once. So is one with few inputs.
LEAST_VECTORS = 32
LEAST_INPUTS = 8


@dataclass(frozen=True)
class Delay:
    """`forward` is z = x·V, and `gradient` is Σ x ⊗ e. All the references carry the labels of `forward`."""

    forward: Contract
    gradient: str
    x: Ref
    v: Ref
    e: Ref
    sign: float
    samples: int  # in a block


@dataclass(frozen=True)
class Delayed:
    """The nests of one delayed parameter, by when they run."""

    delay: Delay
    lowering: Lowering
    method: Method

    def before_block(self) -> list[Nest]:
        """x·V, and the Gram matrix of the inputs."""
        x = self.lowering.read(self.delay.x)
        gram = fold("add", x.axes[1:], op("multiply", x, renamed(x, {self._samples: self._other})))
        nests = [Nest(self._gram(self._other), op("multiply", self.delay.sign, gram))]
        nests += [Nest(self._ahead(s), fold("add", x.axes[1:], op("multiply", x, s))) for s in self._starts]
        if self._mixed:
            for of in self._starts:
                nests += [Nest(self._share(start, of), float(start == of)) for start in self._starts]
                nests.append(Nest(self._shares(self._other, of), 0.0))
        return nests

    def forward(self) -> Nest:
        """z for one sample."""
        earlier, v = Axis("#earlier", self._samples.length, SAMPLE), self._starts[0]
        e = renamed(self.lowering.read(self.delay.e), {self._samples: earlier})
        weight = self._times(self._shares(earlier, v), self._gram(earlier))
        z = fold("add", [earlier], op("multiply", weight, e))
        for start in self._starts:
            z = op("add", z, self._times(self._share(start, v), self._ahead(start)))
        return Nest(self.lowering.read(self.delay.forward.out), z)

    def after_sample(self) -> list[Nest]:
        if not self._mixed:
            return []
        v, own = self._starts[0], op("=", Position((self._other,)), Position((self._samples,)))
        nests = self.method.update(self._shares(self._other, v), own)
        return nests + [
            nest for start in self._starts for nest in self.method.update(self._share(start, v), -0.0)
        ]

    def after_block(self) -> list[Nest]:
        x, e = (self.lowering.read(ref) for ref in (self.delay.x, self.delay.e))
        nests, updates = [], []
        for of in self._starts:
            # Both new values need both old ones, so these are mixed first.
            kept, errors = replace(of, array=carried(of.array)), replace(e, array=f"#errors {of.array}")
            olds = [self._times(self._share(start, of), start) for start in self._starts]
            nests.append(Nest(kept, op("add", *olds) if len(olds) > 1 else olds[0]))
            nests.append(Nest(errors, self._times(self._shares(self._samples, of), e)))
            steps = fold("add", [self._samples], op("multiply", x, errors))
            updates.append(Nest(of, op("add", kept, op("multiply", self.delay.sign, steps))))
        return nests + updates

    @property
    def _samples(self) -> Axis:
        return self.lowering.samples

    @property
    def _other(self) -> Axis:
        return replace(self._samples, label="#other")

    @property
    def _mixed(self) -> bool:
        return self.method.momentum or self.method.decay

    @property
    def _starts(self) -> list[Read]:
        """V, and its velocity if it has one."""
        v = self.lowering.read(self.delay.v)
        return [v, replace(v, array=velocity(v.array))][: 1 + self.method.momentum]

    def _gram(self, other: Axis) -> Read:
        return Read(f"#gram {self.delay.v.name}", (self._samples, other))

    def _ahead(self, start: Read) -> Read:
        return Read(f"#ahead {start.array}", self.lowering.read(self.delay.forward.out).axes)

    def _share(self, start: Read, of: Read) -> Read:
        """How much of `start`, as it was before the block, `of` now holds."""
        return self._for(of, Read(f"#share {start.array}"))

    def _shares(self, samples: Axis, of: Read) -> Read:
        """How much of each x_t ⊗ e_t `of` now holds."""
        return self._for(of, Read(f"#shares {self.delay.v.name}", (samples,)))

    def _for(self, of: Read, share: Read) -> Read:
        return share if of.array == self.delay.v.name else replace(share, array=velocity(share.array))

    def _times(self, share: Read, term: Term) -> Term:
        """In plain descent every share is 1."""
        return op("multiply", share, term) if self._mixed else term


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
    if set(e.axes) != set(forward.out.axes) or vectors < LEAST_VECTORS or inputs < LEAST_INPUTS:
        return None
    # The correction grows with the block, and the traffic that is saved with the parameter.
    return Delay(forward, result.name, x, v, e, float(result.factor), 8 if vectors < 2048 else 16)
