"""How much one batch asks of the machine, counted from the plan."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import prod

from symbp.training.plan import Contract, Loop, Plan, Step, length_at, operations, reduced_axes


@dataclass(frozen=True)
class Work:
    """One operation: how often it runs, and the entries it writes and products it adds up in all."""

    calls: int
    written: int
    products: int


def work(plan: Plan, steps: Iterable[Step], sizes: Mapping[str, int]) -> list[Work]:
    found = []
    for step in steps:
        calls = length_at(step.length, sizes) if isinstance(step, Loop) else 1
        for part in operations([step]):
            written, terms = prod(plan.shape(part.out.name, sizes)), 0
            if isinstance(part, Contract):
                lengths = dict(zip(part.left.axes, plan.shape(part.left.name, sizes), strict=True))
                terms = prod(lengths[axis] for axis in reduced_axes(part))
            found.append(Work(calls, written, written * terms))
    return found
