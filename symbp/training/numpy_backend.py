"""The NumPy back end: the loop over batches, and the update."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from math import isfinite, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symbp.training.backend import Arrays, Descent, Floats, Rows
from symbp.training.plan import BATCH, Plan, Step, needed, operations
from symbp.training.program import Call, Program

# More samples than fill this many bytes of working arrays are taken in blocks.
WORKING_BYTES = 32 << 20


class NumpyBackend:
    """A `Backend`. It also gives losses and gradients alone, which no other back end needs to."""

    def __init__(self, plan: Plan, sizes: Mapping[str, int], dtype: np.dtype[Any]) -> None:
        self.plan, self.sizes, self.dtype = plan, sizes, np.dtype(dtype)
        one = {**sizes, BATCH.name: 1}
        names = [*plan.inputs, *(step.out.name for step in operations(plan.steps))]
        numbers = sum(prod(plan.shape(name, one)) for name in names if plan.is_sampled(name))
        self._block = max(1, WORKING_BYTES // max(1, numbers * self.dtype.itemsize))
        self._loss_steps = needed(plan.steps, [plan.loss.name] if plan.loss else [])
        self._programs: dict[tuple[int, int, float], Program] = {}

    def _program(self, steps: tuple[Step, ...], arrays: Arrays, samples: int, scale: float) -> Program:
        program = self._programs.get(key := (id(steps), samples, scale))
        fixed = (*self.plan.parameters, *self.plan.constants)
        if program is None or any(program.arrays[name] is not arrays[name] for name in fixed):
            sizes = {**self.sizes, BATCH.name: samples}
            program = self._programs[key] = Program(self.plan, steps, sizes, arrays, self.dtype)
        program.prepare(scale)
        return program

    def _feeds(self, program: Program, arrays: Arrays) -> list[tuple[Floats, Floats]]:
        data = (*self.plan.inputs, *self.plan.targets)
        return [(arrays[name], program.array(name)) for name in data if name in arrays]

    def _blocks(self, steps: tuple[Step, ...], arrays: Arrays, rows: Rows, scale: float) -> Iterator[Program]:
        """Run `steps` on the rows, a block at a time."""
        for start in range(0, len(rows), self._block):
            block = rows[start : start + self._block]
            program = self._program(steps, arrays, len(block), scale)
            _run(program.calls, self._feeds(program, arrays), block, len(block), np.zeros(()))
            yield program

    def _all_rows(self, arrays: Arrays) -> range:
        return range(len(next(arrays[name] for name in (*self.plan.inputs, *self.plan.targets))))

    def _loss(self, program: Program) -> float:
        return (
            float(program.array(self.plan.loss.name)) * float(self.plan.loss.factor) if self.plan.loss else 0
        )

    def predict(self, arrays: Arrays) -> Floats:
        assert self.plan.output is not None
        rows = self._all_rows(arrays)
        result = np.empty(
            self.plan.shape(self.plan.output, {**self.sizes, BATCH.name: len(rows)}), self.dtype
        )
        with np.errstate(all="ignore"):
            for n, program in enumerate(self._blocks(self.plan.prediction_steps, arrays, rows, 1)):
                result[n * self._block : (n + 1) * self._block] = program.array(self.plan.output)
        return result

    def loss(self, arrays: Arrays, rows: Rows | None = None) -> float:
        """The mean over the samples, or over those in `rows`."""
        rows = self._all_rows(arrays) if rows is None else rows
        with np.errstate(all="ignore"):
            return sum(map(self._loss, self._blocks(self._loss_steps, arrays, rows, 1))) / len(rows)

    def gradients(self, arrays: Arrays) -> dict[str, Floats]:
        """The means over the samples."""
        rows = self._all_rows(arrays)
        totals = {name: np.zeros_like(arrays[name]) for name in self.plan.gradients}
        with np.errstate(all="ignore"):
            self._accumulate(totals, arrays, rows, 1 / len(rows))
        return totals

    def _accumulate(self, totals: Arrays, arrays: Arrays, rows: Rows, scale: float) -> float:
        """Add `scale` times the rows' gradients to `totals`, and give the sum of their losses."""
        loss, done = 0.0, 0
        for program in self._blocks(self.plan.training_steps, arrays, rows, scale):
            for name, gradient in self.plan.gradients.items():
                total, part = totals[name], program.array(gradient.name)
                if self.plan.is_sampled(name):  # a layer's input: each sample has its own
                    total = total[done : done + len(part)]
                (np.add if gradient.factor > 0 else np.subtract)(total, part, total)
            loss, done = loss + self._loss(program), done + self._block
        return loss

    def train(
        self, arrays: Arrays, velocities: Arrays, descent: Descent, rows: Rows, passes: int
    ) -> NDArray[np.float64]:
        samples = len(rows) if isinstance(rows, range) else rows.shape[1]
        full = samples - samples % descent.batch_size
        losses = np.full(passes, np.nan)
        with np.errstate(all="ignore"):
            parts = [
                (part, self._stepper(arrays, velocities, descent, size))
                for part, size in ((slice(full), descent.batch_size), (slice(full, None), samples - full))
                if len(range(samples)[part])
            ]
            for n in range(passes):
                order = rows if isinstance(rows, range) else rows[n]
                losses[n] = loss = sum(step(order[part]) for part, step in parts)
                if not isfinite(loss):
                    break
        return losses

    def _stepper(
        self, arrays: Arrays, velocities: Arrays, descent: Descent, size: int
    ) -> Callable[[Rows], float]:
        """A function that trains on rows in batches of `size`, and gives the sum of their losses."""
        plan, scale = self.plan, -descent.learning_rate / size
        assert plan.loss is not None
        if size <= self._block:
            program = self._program(plan.training_steps, arrays, size, scale)
            calls = list(program.calls)
            for name in plan.parameters:
                gradient = plan.gradients[name]
                step = program.array(gradient.name)
                calls += _update(arrays[name], velocities.get(name), step, gradient.factor > 0, descent)
            feeds, loss, factor = (
                self._feeds(program, arrays),
                program.array(plan.loss.name),
                plan.loss.factor,
            )
            weight = float(factor)
            return lambda rows: weight * _run(calls, feeds, rows, size, loss)

        steps = {name: np.zeros_like(arrays[name]) for name in plan.parameters}
        updates = [
            c for p, step in steps.items() for c in _update(arrays[p], velocities.get(p), step, True, descent)
        ]
        updates += [partial(step.fill, 0) for step in steps.values()]

        def in_blocks(rows: Rows) -> float:
            total = 0.0
            for start in range(0, len(rows), size):
                total += self._accumulate(steps, arrays, rows[start : start + size], scale)
                for call in updates:
                    call()
            return total

        return in_blocks


def _run(calls: list[Call], feeds: list[tuple[Floats, Floats]], rows: Rows, size: int, loss: Floats) -> float:
    """The innermost loop: copy each batch in and make the calls. Gives the sum of the values of `loss`."""
    total = 0.0
    if isinstance(rows, range):
        for start in rows[::size]:
            for data, batch in feeds:
                batch[...] = data[start : start + size]
            for call in calls:
                call()
            total += loss.item()
    else:
        for chosen in rows.reshape(-1, size):
            for data, batch in feeds:
                data.take(chosen, 0, batch, "clip")
            for call in calls:
                call()
            total += loss.item()
    return total


def _update(
    parameter: Floats, velocity: Floats | None, step: Floats, plus: bool, descent: Descent
) -> list[Call]:
    """The calls that move one parameter; `step` is ± −rate · gradient."""
    move = np.add if plus else np.subtract
    decay = descent.learning_rate * descent.weight_decay

    def times(array: Floats, factor: float, out: Floats) -> Call:
        return partial(np.multiply, array, np.array(factor, array.dtype), out)

    if velocity is None:
        shrink: list[Call] = [times(parameter, 1 - decay, parameter)] if decay else []
        return [*shrink, partial(move, parameter, step, parameter)]
    calls: list[Call] = [times(velocity, descent.momentum, velocity), partial(move, velocity, step, velocity)]
    if decay:
        pull = np.empty_like(parameter)
        calls += [times(parameter, decay, pull), partial(np.subtract, velocity, pull, velocity)]
    return [*calls, partial(np.add, parameter, velocity, parameter)]
