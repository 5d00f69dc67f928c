"""The compiled back end: it fills a workspace, calls the kernel, and reads the results back."""

import ctypes
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symbp.training.backend import Arrays, Descent, Floats, Rows
from symbp.training.compiled import kernel, machine
from symbp.training.compiled.layout import Layout, lay_out
from symbp.training.compiled.processor import Vectors
from symbp.training.compiled.programs import BLOCK, Program, prediction_program, training_program
from symbp.training.compiled.updates import Method, velocity
from symbp.training.plan import Plan

ALIGNMENT = 64
# A batch whose samples times the workspace's floats exceed this may take too long to wait for after Ctrl-C.
LONG_BATCH = 10**9


@dataclass(frozen=True)
class Compiled:
    program: Program
    layout: Layout
    function: Callable[..., None]


@lru_cache(maxsize=128)
def _compiled(
    plan: Plan, sizes: tuple[tuple[str, int], ...], vectors: Vectors, method: Method | None
) -> Compiled:
    if method:
        program = training_program(plan, dict(sizes), method, vectors.lanes)
    else:
        program = prediction_program(plan, dict(sizes))
    layout = lay_out(program, vectors)
    return Compiled(program, layout, machine.load(kernel.source(program, layout, vectors)))


class Workspace:
    """All the memory that a kernel uses, with a view of each array that the caller fills."""

    def __init__(self, compiled: Compiled, dtype: np.dtype[Any]) -> None:
        self.program, self.function = compiled.program, compiled.function
        memory = np.zeros(compiled.layout.size * dtype.itemsize + ALIGNMENT, np.uint8)
        start = -memory.ctypes.data % ALIGNMENT
        self.memory, self.address = memory, memory.ctypes.data + start
        self.size = compiled.layout.size
        self.views: dict[str, Floats] = {}
        for read in self.program.state:
            place = compiled.layout.places[read.array]
            strides = [stride * dtype.itemsize for stride in place.strides]
            offset = start + place.offset * dtype.itemsize
            self.views[read.array] = np.ndarray(place.shape, dtype, memory, offset, strides)

    def call(self, arrays: Arrays, result: Floats, rows: Rows, passes: int, descent: Descent) -> None:
        for name, view in self.views.items():
            view[...] = arrays[name]
        addresses = [arrays[read.array].ctypes.data for read in self.program.data]
        data = (ctypes.c_void_p * (len(addresses) + 1))(*addresses)
        where = (None, rows.start, len(rows)) if isinstance(rows, range) else (rows.ctypes, 0, rows.shape[-1])
        how = descent.batch_size, descent.learning_rate, descent.momentum, descent.weight_decay
        stop = ctypes.c_bool()
        arguments = self.address, data, result.ctypes, ctypes.byref(stop), *where, passes, *how
        if descent.batch_size * self.size < LONG_BATCH:
            self.function(*arguments)
            return
        running = machine.aside(self.function, *arguments)
        try:
            running.result()
        finally:
            stop.value = True
            running.result()


class NumbaBackend:
    def __init__(
        self, plan: Plan, sizes: Mapping[str, int], dtype: np.dtype[Any], vectors: Vectors | None = None
    ):
        self.plan, self.sizes, self.dtype = plan, tuple(sorted(sizes.items())), np.dtype(dtype)
        self.vectors = vectors or machine.host_vectors(self.dtype.itemsize)
        self._workspaces: dict[Method | None, Workspace] = {}

    def train(
        self, arrays: Arrays, velocities: Arrays, descent: Descent, rows: Rows, passes: int
    ) -> NDArray[np.float64]:
        batch = descent.batch_size if descent.batch_size <= BLOCK else None
        workspace = self._workspace(Method(batch, bool(descent.momentum), bool(descent.weight_decay)))
        moving = {name: arrays[name] for name in self.plan.parameters}
        moving |= {velocity(name): value for name, value in velocities.items() if descent.momentum}
        losses = np.empty(passes)
        workspace.call({**arrays, **moving}, losses, rows, passes, descent)
        for name, value in moving.items():
            value[...] = workspace.views[name]
        return losses

    def predict(self, arrays: Arrays) -> Floats:
        workspace = self._workspace(None)
        assert workspace.program.output is not None
        samples = len(arrays[self.plan.inputs[0]])
        result = np.empty((samples, *(axis.length for axis in workspace.program.output.axes[1:])), self.dtype)
        workspace.call(arrays, result, range(samples), 1, Descent(samples, 0.0))
        return result

    def _workspace(self, method: Method | None) -> Workspace:
        if method not in self._workspaces:
            self._workspaces[method] = Workspace(
                _compiled(self.plan, self.sizes, self.vectors, method), self.dtype
            )
        return self._workspaces[method]
