"""What the trainer asks of a back end. One is made as `SomeBackend(plan, sizes, dtype)`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

# C-contiguous, aligned, and all of the back end's one float type. A scalar is an array with no axes.
Floats = NDArray[np.floating[Any]]
Arrays = Mapping[str, Floats]

# The samples to visit, in order: the same range in each pass, or a C-contiguous row of indices for each.
Rows = range | NDArray[np.int64]


@dataclass(frozen=True)
class Descent:
    """After each batch, with g the mean of its samples' gradients, every parameter p moves by

        velocity = momentum · velocity − learning_rate · (g + weight_decay · p);    p += velocity

    A short last batch is averaged over its own size. `batch_size` is at most the number of samples.
    """

    batch_size: int
    learning_rate: float
    momentum: float = 0.0
    weight_decay: float = 0.0


class Backend(Protocol):
    """Runs one plan at fixed sizes. Its memory grows with the parameters and the batch only."""

    def train(
        self, arrays: Arrays, velocities: Arrays, descent: Descent, rows: Rows, passes: int
    ) -> NDArray[np.float64]:
        """Go `passes` times through `rows`, batch by batch, changing parameters and velocities in place.

        `arrays` has the plan's inputs, targets and constants (which may be read-only) and its parameters.
        `velocities` has an array for each parameter, or none at all if the momentum is 0.

        Returns the sum of the samples' losses in each pass, each taken just before its batch's update. After
        a pass whose sum is not finite a back end may stop, and leave NaN for the rest; it raises nothing.

        The trainer keeps calls short (many small epochs, or some whole batches of a large one), so that it
        can stop on Ctrl-C. It also keeps the copies to fall back on, and checks that parameters stay finite.
        """

    def predict(self, arrays: Arrays) -> Floats:
        """The plan's output for every sample, in a new array. `arrays` need not hold the targets."""
