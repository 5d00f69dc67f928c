"""Whole programs: the plan's steps on a block of samples, and what is done with the gradients."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from symbp.training.compiled.delay import Delay, Delayed, delays
from symbp.training.compiled.fusion import fused, readers
from symbp.training.compiled.lowering import Lowering
from symbp.training.compiled.nests import (
    UNIT,
    Axis,
    Fold,
    Lookup,
    Nest,
    Read,
    Repeat,
    Statement,
    Term,
    accesses,
    fold,
    nests_in,
    op,
    transformed,
)
from symbp.training.compiled.updates import Method, pending, velocity
from symbp.training.plan import SAMPLE, Contract, Loop, Plan

# The scalar in which a block adds up its losses.
LOSS = "#loss"
# The run-time number of samples in the block.
COUNT = "#count"

# Larger batches go through in blocks, which keeps their arrays in the processor's cache.
BLOCK = 256


@dataclass(frozen=True)
class Program:
    """`block` runs on each block of samples, and `finish` after the blocks of each batch."""

    samples: Axis
    data: tuple[Read, ...]  # the arrays whose rows are copied in before a block
    state: tuple[Read, ...]  # the arrays that the caller fills
    block: tuple[Statement, ...]
    finish: tuple[Statement, ...] = ()
    output: Read | None = None  # the array whose rows are copied out after a block
    method: Method | None = None

    def nests(self) -> Iterator[tuple[Nest, frozenset[Axis]]]:
        return nests_in(self.block + self.finish)

    def __str__(self) -> str:
        return "\n".join(map(str, self.block + self.finish))


def prediction_program(plan: Plan, sizes: Mapping[str, int]) -> Program:
    assert plan.output is not None
    lowering = Lowering(plan, sizes, _sample_axis(BLOCK))
    block = fused(lowering.statements(plan.prediction_steps), [plan.output])
    used = {*readers(block), plan.output}
    data = tuple(lowering.whole(name) for name in plan.inputs + plan.targets if name in used)
    state = tuple(lowering.whole(name) for name in plan.parameters + plan.constants if name in used)
    return Program(lowering.samples, data, state, block, output=lowering.whole(plan.output))


def training_program(plan: Plan, sizes: Mapping[str, int], method: Method, lanes: int) -> Program:
    lowering = Lowering(plan, sizes, _sample_axis(method.batch or BLOCK))
    parameters = [lowering.whole(name) for name in plan.parameters]
    finish: list[Statement] = []
    if method.batch == 1 and (found := delays(lowering, lanes)):
        lowering = replace(lowering, samples=_sample_axis(max(delay.samples for delay in found)))
        block = _sample_by_sample(lowering, found, method)
    else:
        block = [*lowering.statements(plan.training_steps), _add_loss(lowering)]
        for p in parameters:
            if method.batch:
                block += method.update(p, _step(lowering, p))
            else:
                total = Read(pending(p.array), p.axes)
                block.append(Nest(total, op("add", total, _step(lowering, p))))
                finish += [*method.update(p, total), Nest(total, 0.0)]
    state = parameters + [Read(velocity(p.array), p.axes) for p in parameters if method.momentum]
    kept = {LOSS, *(read.array for read in state), *map(pending, plan.parameters)}
    state += map(lowering.whole, plan.constants)
    data = tuple(map(lowering.whole, plan.inputs + plan.targets))
    return Program(lowering.samples, data, tuple(state), fused(block, kept), tuple(finish), method=method)


def _sample_axis(length: int) -> Axis:
    return Axis(SAMPLE, length, COUNT if length > 1 else None)


def _add_loss(lowering: Lowering) -> Nest:
    loss = lowering.plan.loss
    assert loss is not None
    return Nest(Read(LOSS), op("add", Read(LOSS), op("multiply", float(loss.factor), Read(loss.name))))


def _step(lowering: Lowering, parameter: Read) -> Term:
    """−learning_rate times the mean gradient: the plan's SCALE is set to make it so."""
    gradient = lowering.plan.gradients[parameter.array]
    return op("multiply", float(gradient.factor), Read(gradient.name, parameter.axes))


def _sample_by_sample(lowering: Lowering, found: list[Delay], method: Method) -> list[Statement]:
    """An update after each sample of a block, except that the delayed parameters move once, at its end."""
    plan, samples = lowering.plan, lowering.samples
    delayed = {delay.forward: Delayed(delay, lowering, method) for delay in found}
    postponed = {delay.gradient for delay in found}
    each: list[Statement] = []
    for step in plan.training_steps:
        if isinstance(step, Contract) and step in delayed:
            each.append(delayed[step].forward())
        elif isinstance(step, Loop) or step.out.name not in postponed:
            each += transformed(lowering.statements([step]), lambda term: _for_one(term, samples))
    each.append(_add_loss(lowering))
    for parameter in map(lowering.whole, plan.parameters):
        if plan.gradients[parameter.array].name not in postponed:
            each += method.update(parameter, _step(lowering, parameter))
    each += [nest for parameter in delayed.values() for nest in parameter.after_sample()]
    before = [nest for parameter in delayed.values() for nest in parameter.before_block()]
    after = [nest for parameter in delayed.values() for nest in parameter.after_block()]
    # An array that never leaves the loop needs room for one sample only, and so may live in registers.
    local = {nest.target.array for nest, _ in nests_in(each)} - set(readers(after))
    local -= {a.array for nest, _ in nests_in(each) for a in accesses(nest.value) if isinstance(a, Lookup)}

    def shrunk(term: Term) -> Term:
        if isinstance(term, Read) and term.array in local:
            return Read(term.array, tuple(UNIT if axis == samples else axis for axis in term.axes))
        return term

    return [*before, Repeat(samples, transformed(each, shrunk)), *after]


def _for_one(term: Term, samples: Axis) -> Term:
    """With the sample axis held, a sum over the samples has one term."""
    if isinstance(term, Fold):
        return fold(term.operation, (axis for axis in term.axes if axis != samples), term.body)
    return term
