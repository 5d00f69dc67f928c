"""The epochs of one fit: short calls of a back end, with a copy of the last finished epoch always at hand."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import prod

import numpy as np
from numpy.typing import NDArray

from symbp.errors import DivergenceError
from symbp.training.backend import Arrays, Backend, Descent, Floats, Rows
from symbp.training.compiled.work import work
from symbp.training.plan import BATCH, Plan

_SHUFFLED_AT_ONCE = 1 << 16
_BLOW_UP = 1e12  # a loss this many times the one at the start has diverged, though it is still a number


@dataclass(frozen=True)
class Checkpoint:
    """The state after `epochs` finished epochs of this run."""

    parameters: dict[str, Floats]
    velocities: dict[str, Floats]
    epochs: int = 0


@dataclass(frozen=True)
class Watch:
    """The loss on a validation set; with `patience`, stop after that many epochs without a fall of `tol`."""

    loss: Callable[[Arrays], float]
    patience: int | None
    tol: float


def samples_per_call(plan: Plan, sizes: Mapping[str, int], batch: int, compiled: bool) -> int:
    """Whole batches that take about 0.1 s. Counted, not timed, so that a fit always gives the same bits."""
    sizes = {**sizes, BATCH.name: batch}
    seconds = 2e-9 * sum(prod(plan.shape(name, sizes)) for name in plan.parameters)
    for part in work(plan, plan.training_steps, sizes):
        seconds += 1e-6 * part.calls * (not compiled) + 2e-9 * part.written + 1e-10 * part.products
    return batch * max(1, int((0.6 if compiled else 0.1) / seconds))


@dataclass
class Run:
    """`last` is a whole epoch's state, whenever Ctrl-C comes; `best` has the least validation loss."""

    backend: Backend
    data: Arrays
    rows: Rows
    descent: Descent
    shuffler: np.random.Generator | None
    per_call: int
    last: Checkpoint
    starting_loss: Callable[[], float]
    watch: Watch | None = None
    best: Checkpoint | None = None
    losses: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)

    def epochs(self, count: int) -> Iterator[int]:
        """Train, and yield the number of finished epochs now and then."""
        parameters, velocities = _copies(self.last.parameters), _copies(self.last.velocities)
        arrays = {**self.data, **parameters}
        at_once = 1 if self.watch else max(1, self.per_call // len(self.rows))
        if self.shuffler or not isinstance(self.rows, range):
            at_once = min(at_once, max(1, _SHUFFLED_AT_ONCE // len(self.rows)))
        record, since = np.inf, 0
        while (done := self.last.epochs) < count:
            losses = self._train(arrays, velocities, min(at_once, count - done)) / len(self.rows)
            self._check(losses, parameters)
            self.losses += losses.tolist()
            if self.watch:
                loss = self.watch.loss(arrays)
                self.validation.append(np.inf if np.isnan(loss) else loss)
            state = Checkpoint(parameters, velocities, done + len(losses))
            if state.epochs < count:
                state = replace(state, parameters=_copies(parameters), velocities=_copies(velocities))
            self.last = state
            yield state.epochs
            if self.watch and self.watch.patience is not None:
                loss = self.validation[-1]
                if self.best is None or loss < self.validation[self.best.epochs - 1]:
                    self.best = state
                record, since = (loss, 0) if loss < record - self.watch.tol else (record, since + 1)
                if since >= self.watch.patience:
                    return

    def _train(self, arrays: Arrays, velocities: Arrays, passes: int) -> NDArray[np.float64]:
        rows = self.rows
        if self.shuffler or not isinstance(rows, range):
            rows = np.arange(len(rows)) if isinstance(rows, range) else rows.copy()
            rows = rows[None] if passes == 1 else np.tile(rows, (passes, 1))
            if self.shuffler:
                self.shuffler.permuted(rows, axis=1, out=rows)
        total = np.zeros(passes)
        for start in range(0, len(self.rows), self.per_call):
            piece = slice(start, start + self.per_call)
            part = rows[piece] if isinstance(rows, range) else rows[:, piece]
            with np.errstate(all="ignore"):
                total += self.backend.train(arrays, velocities, self.descent, part, passes)
            if not np.isfinite(total[-1]):
                break
        return total

    def _check(self, losses: NDArray[np.float64], parameters: Arrays) -> None:
        first = self.losses[0] if self.losses else float(losses[0])
        if losses.max() > _BLOW_UP:  # the first epoch may have diverged already
            first = min(abs(first), abs(self.starting_loss()))
        bad = np.flatnonzero(~np.isfinite(losses) | (losses > _BLOW_UP * (1 + abs(first))))
        if len(bad):
            epoch, cause = bad[0], f"the loss became {losses[bad[0]]:.3g}"
        elif lost := [name for name, value in parameters.items() if not np.isfinite(value).all()]:
            epoch, cause = len(losses) - 1, f"{lost[0]} is no longer finite"
        else:
            return
        raise DivergenceError(
            f"training diverged in epoch {self.last.epochs + epoch + 1}: {cause}; "
            f"try a learning_rate below {self.descent.learning_rate:g}, or scale the data"
        )


def _copies(arrays: Arrays) -> dict[str, Floats]:
    return {name: array.copy() for name, array in arrays.items()}
