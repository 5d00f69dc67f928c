"""Fewer, larger steps: a temporary that is used once joins its user, and a copy gives its source its name."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from sympy import Expr, Symbol

from symbp.network import Entry
from symbp.training.builder import is_temporary, map_step
from symbp.training.plan import (
    Contract,
    Gather,
    Loop,
    Map,
    Operation,
    Reduce,
    Ref,
    Step,
    operand,
    operations,
    reads,
)


def named_copies(steps: Iterable[Step]) -> tuple[tuple[Step, ...], dict[str, str]]:
    """The steps without the copies `b = #3`, and the names that their temporaries take."""
    steps = tuple(steps)
    names: dict[str, str] = {}
    for group in _groups(steps):
        made = {step.out.name for step in group}
        for step in group:
            if (
                isinstance(step, Map)
                and step.formula == operand(0)
                and step.operands[0].axes == step.out.axes
            ):
                source = step.operands[0].name
                if is_temporary(source) and source in made:
                    names.setdefault(source, step.out.name)
    gone = set(names.values())
    kept = {s.out.name: _renamed(s, names) for s in operations(steps) if s.out.name not in gone}
    return _rebuilt(steps, kept), names


def fused(steps: Iterable[Step], results: Collection[str]) -> tuple[Step, ...]:
    steps = tuple(steps)
    uses = Counter([*results, *(name for step in operations(steps) for name in reads(step))])
    kept: dict[str, Operation] = {}
    for group in _groups(steps):
        lone: dict[str, Map] = {}
        for step in group:
            if isinstance(step, Map):
                inner = [r for r in step.operands if r.name in lone and len(r.axes) == len(step.out.axes)]
                if inner:
                    formulas = {_entry(r): _formula(lone[r.name], r.axes) for r in inner}
                    step = map_step(step.out, _formula(step, step.out.axes).xreplace(formulas))
                for r in inner:
                    del kept[r.name]
                if is_temporary(step.out.name) and uses[step.out.name] == 1:
                    lone[step.out.name] = step
            kept[step.out.name] = step
    return _rebuilt(steps, kept)


def _groups(steps: tuple[Step, ...]) -> list[list[Operation]]:
    """The steps outside all loops, and those of each loop."""
    loops = [list(step.steps) for step in steps if isinstance(step, Loop)]
    return [[step for step in steps if not isinstance(step, Loop)], *loops]


def _rebuilt(steps: Iterable[Step], kept: Mapping[str, Operation]) -> tuple[Step, ...]:
    def among(old: Iterable[Operation]) -> tuple[Operation, ...]:
        return tuple(kept[step.out.name] for step in old if step.out.name in kept)

    groups = ((replace(s, steps=among(s.steps)),) if isinstance(s, Loop) else among([s]) for s in steps)
    return tuple(step for group in groups for step in group)


def _entry(array: Ref) -> Entry:
    return Entry(array.name, *map(Symbol, array.axes))


def _formula(step: Map, axes: tuple[str, ...]) -> Expr:
    """The formula of a step in its arrays, as read at `axes`."""
    labels = dict(zip(step.out.axes, axes, strict=True))
    arrays = (Ref(r.name, tuple(labels[axis] for axis in r.axes)) for r in step.operands)
    return step.formula.xreplace({operand(n): _entry(array) for n, array in enumerate(arrays)})


def _renamed(step: Operation, names: Mapping[str, str]) -> Operation:
    def new(array: Ref) -> Ref:
        return Ref(names.get(array.name, array.name), array.axes)

    step = replace(step, out=new(step.out))
    if isinstance(step, Map):
        return replace(step, operands=tuple(map(new, step.operands)))
    if isinstance(step, Contract):
        return replace(step, left=new(step.left), right=new(step.right))
    if isinstance(step, Reduce):
        return replace(step, source=new(step.source))
    return replace(step, source=names.get(step.source, step.source)) if isinstance(step, Gather) else step
