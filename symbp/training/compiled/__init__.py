"""The compiled back end, and the rule for when it is worth its start-up. Importing this loads no Numba.

plan → `lowering` → nests → `programs`, `delay`, `fusion` → `layout`, `tiling` → `loops`, `packing`,
`kernel` → `machine`
"""

import os
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.util import find_spec
from math import prod
from typing import Any

import numpy as np

from symbp.errors import InputError
from symbp.training.backend import Backend, Descent
from symbp.training.compiled.work import work
from symbp.training.plan import BATCH, Plan, Step, operations

# Rough costs in seconds. They are fixed, and the cache is not asked, so that a fit picks the same back end,
# and so gives the same bits, each time it is run.
START_UP = 0.12
COMPILING_A_STEP = 0.005
NUMPY_CALL = 0.7e-6
NUMPY_BYTE = 1e-10
PRODUCT_BYTE = 2.5e-12
THREAD_LIMITS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS")


@cache
def available() -> bool:
    return find_spec("numba") is not None


def CompiledBackend(plan: Plan, sizes: Mapping[str, int], dtype: np.dtype[Any]) -> Backend:
    try:
        from symbp.training.compiled.backend import NumbaBackend
    except ImportError as error:
        raise InputError(f'the "numba" back end needs Numba: pip install numba ({error})') from error
    return NumbaBackend(plan, sizes, dtype)


def repays(
    plan: Plan, sizes: Mapping[str, int], dtype: np.dtype[Any], descent: Descent, samples: int, epochs: int
) -> bool:
    """Whether compiling saves more time on this fit than it takes."""
    steps, batch = plan.training_steps, descent.batch_size
    passes = 1 + 2 * bool(descent.momentum) + 2 * bool(descent.weight_decay)
    updates = sum(
        NUMPY_CALL + NUMPY_BYTE * dtype.itemsize * prod(plan.shape(p, sizes)) for p in plan.parameters
    )
    saving = _saving(plan, steps, {**sizes, BATCH.name: batch}, dtype) + passes * updates
    return _worth(steps, saving * epochs * samples / batch)


def repays_prediction(plan: Plan, sizes: Mapping[str, int], dtype: np.dtype[Any], samples: int) -> bool:
    steps = plan.prediction_steps
    return _worth(steps, _saving(plan, steps, {**sizes, BATCH.name: samples}, dtype))


def _worth(steps: Iterable[Step], saving: float) -> bool:
    return saving > START_UP + COMPILING_A_STEP * len(list(operations(steps))) and available()


def _saving(plan: Plan, steps: Iterable[Step], sizes: Mapping[str, int], dtype: np.dtype[Any]) -> float:
    """NumPy pays for each call and each array it writes, but shares large products among the cores."""
    seconds = 0.0
    for part in work(plan, steps, sizes):
        calling, multiplying = part.calls * NUMPY_CALL, part.products * dtype.itemsize * PRODUCT_BYTE
        seconds += calling + part.written * dtype.itemsize * NUMPY_BYTE
        if multiplying > 50 * calling:
            seconds -= multiplying * (1 - 1 / _blas_cores())
    return seconds


def _blas_cores() -> int:
    """A cluster's job or a worker of a grid search gets fewer than the machine has."""
    cores, limits = os.process_cpu_count() or 1, (os.environ.get(name, "") for name in THREAD_LIMITS)
    return min(cores, next((int(limit) for limit in limits if limit.isdecimal() and int(limit)), cores))
