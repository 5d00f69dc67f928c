"""A plan's steps at one batch size, as a flat list of NumPy calls on arrays allocated beforehand.

Views, transposes and indices are worked out once, here, so that a batch costs only its arithmetic.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from math import prod
from typing import Any

import numpy as np
from sympy import Expr, Integer, Symbol

from symbp.network import Size
from symbp.training.backend import Arrays, Floats
from symbp.training.plan import (
    BATCH,
    SCALE,
    Contract,
    Gather,
    Loop,
    Map,
    Operation,
    Plan,
    Reduce,
    Ref,
    Step,
    length_at,
    operand,
    reads,
    reduced_axes,
)
from symbp.training.ufuncs import entrywise

Call = Callable[[], Any]


class View:
    """An array with a label for each axis."""

    def __init__(self, array: Floats, axes: Sequence[str]) -> None:
        self.array, self.axes = array, list(axes)
        self.lengths = dict(zip(axes, array.shape, strict=True))

    def ordered(self, axes: Sequence[str]) -> Floats:
        return self.array.transpose([self.axes.index(axis) for axis in axes if axis in self.lengths])

    def along(self, axes: Sequence[str]) -> Floats:
        """Ready to broadcast against an array with these axes."""
        if not self.axes:
            return self.array
        return self.ordered(axes)[tuple(slice(None) if axis in self.lengths else None for axis in axes)]


class Program:
    """Copy a batch into `arrays`, run `calls`, and read the results from `arrays`."""

    def __init__(
        self, plan: Plan, steps: Iterable[Step], sizes: Mapping[str, int], given: Arrays, dtype: np.dtype[Any]
    ) -> None:
        self._plan, self._sizes, self._dtype = plan, sizes, dtype
        self.arrays = {name: given[name] for name in (*plan.parameters, *plan.constants)}
        self.calls: list[Call] = []
        self._fixed_calls: list[Call] = []  # those that read neither data nor parameters
        self._fixed = {SCALE, *plan.constants}
        self._held: dict[str, int] = {}  # the position of the loop in hand
        self._scratch: dict[tuple[tuple[int, ...], int], Floats] = {}
        for step in steps:
            if isinstance(step, Loop):
                positions = range(length_at(step.length, sizes))
                for position in reversed(positions) if step.reverse else positions:
                    self._held = {step.axis: position}
                    for part in step.steps:
                        self.calls += self._calls(part)
                self._held = {}
            elif self._fixed.issuperset(reads(step)):
                self._fixed.add(step.out.name)
                self._fixed_calls += self._calls(step)
            else:
                self.calls += self._calls(step)

    def prepare(self, scale: float) -> None:
        self.array(SCALE)[...] = scale
        for call in self._fixed_calls:
            call()

    def array(self, name: str) -> Floats:
        if name not in self.arrays:
            self.arrays[name] = np.zeros(self._plan.shape(name, self._sizes), self._dtype)
        return self.arrays[name]

    def _view(self, ref: Ref) -> View:
        array = self.array(ref.name)
        if self._held:
            array = array[(*(self._held.get(axis, slice(None)) for axis in ref.axes), ...)]
        return View(array, [axis for axis in ref.axes if axis not in self._held])

    def _calls(self, step: Operation) -> list[Call]:
        if isinstance(step, Map):
            return [self._map(step)]
        if isinstance(step, Contract):
            return _contraction(self._view(step.out), self._view(step.left), self._view(step.right))
        if isinstance(step, Reduce):
            return self._reduction(step)
        if isinstance(step, Gather):
            shifts = _shifts(step, tuple(self._sizes.items()))
            return self._gather(step) if shifts is None else self._shifted(step, shifts)
        out = self.array(step.out.name)
        return [partial(np.copyto, out, np.arange(len(out)))]

    def _map(self, step: Map) -> Call:
        out, function = self._view(step.out), entrywise(step.formula, len(step.operands))
        registers = [out.array]
        for n in range(1, function.registers):
            if (key := (out.array.shape, n)) not in self._scratch:
                self._scratch[key] = np.empty(out.array.shape, self._dtype)
            registers.append(self._scratch[key])
        return function.bound([self._view(r).along(out.axes) for r in step.operands], registers, self._sizes)

    def _reduction(self, step: Reduce) -> list[Call]:
        source, over = self._view(step.source), reduced_axes(step)
        lengths = [source.lengths[axis] for axis in over]
        if prod(lengths) == 1 and not self._held:  # a batch of one has nothing to add
            self.arrays[step.out.name] = source.ordered([*over, *step.out.axes]).squeeze(
                tuple(range(len(over)))
            )
            return []
        out = self._view(step.out)
        if step.kind == "sum":  # BLAS is several times faster than `sum`, along either axis
            return _contraction(out, source, View(np.ones(lengths, self._dtype), over))
        ufunc, neutral = (np.maximum, -np.inf) if step.kind == "max" else (np.multiply, 1)
        whole = source.ordered([*over, *out.axes])
        return [partial(ufunc.reduce, whole, tuple(range(len(over))), None, out.array, initial=neutral)]

    def _shifted(self, step: Gather, shifts: Sequence[tuple[str | None, int]]) -> list[Call]:
        """A gather that only moves along axes is a copy between slices; the rest of `out` stays 0."""
        out, source = self._view(step.out), self.array(step.source)
        taken: list[int | slice] = []
        filled = dict.fromkeys(out.axes, slice(None))
        for (axis, shift), length in zip(shifts, source.shape, strict=True):
            if axis and axis in out.lengths:
                first, last = max(0, -shift), min(out.lengths[axis], length - shift)
                filled[axis] = slice(first, last)
                taken.append(slice(first + shift, last + shift))
            else:
                first, last = 0, int(0 <= (position := shift + (self._held[axis] if axis else 0)) < length)
                taken.append(position)
            if first >= last:
                return []
        part = View(source[(*taken, ...)], [axis for axis, _ in shifts if axis and axis in out.lengths])
        window: Any = (*filled.values(), ...)
        return [partial(np.copyto, out.array[window], part.along(out.axes))]

    def _gather(self, step: Gather) -> list[Call]:
        out, source = self._view(step.out), self.array(step.source)
        lead = int(self._plan.is_sampled(step.source))
        shape = out.array.shape[lead:]
        grid: dict[str, Floats] = dict(
            zip(out.axes[lead:], np.indices(shape, float, sparse=True), strict=True)
        )
        grid |= {axis: np.array(float(position)) for axis, position in self._held.items()}
        flat, inside = np.zeros(shape, np.intp), np.ones(shape, bool)
        for position, length in zip(step.positions[lead:], source.shape[lead:], strict=True):
            exact = self._position(position, grid, shape)
            whole = np.rint(exact).astype(np.intp)
            inside &= (abs(exact - whole) < 1e-6) & (whole >= 0) & (whole < length)
            flat = flat * length + whole
        if not inside.any():
            return []  # it stays 0
        rows = (self._sizes[BATCH.name],) * lead
        calls: list[Call] = []
        if not source.flags.c_contiguous:
            whole_source, source = source, np.empty(source.shape, self._dtype)
            calls.append(partial(np.copyto, source, whole_source))
        calls.append(partial(source.reshape(*rows, -1).take, flat, lead, out.array, "clip"))
        return calls if inside.all() else [*calls, partial(np.copyto, out.array, 0, where=~inside)]

    def _position(self, position: Expr, grid: Mapping[str, Floats], shape: tuple[int, ...]) -> Floats:
        formula = position.xreplace({Symbol(axis): operand(n) for n, axis in enumerate(grid)})
        function = entrywise(formula, len(grid))
        registers = [np.empty(shape) for _ in range(function.registers)]
        function.bound(list(grid.values()), registers, self._sizes)()
        return registers[0]


@lru_cache(maxsize=256)
def _shifts(step: Gather, sizes: tuple[tuple[str, int], ...]) -> list[tuple[str | None, int]] | None:
    """Each position as an axis of its own, or none, plus a whole number; None unless all are so."""
    found = []
    for position in step.positions:
        shift, moving = position.xreplace({Size(name): Integer(n) for name, n in sizes}).as_coeff_Add()
        if not shift.is_Integer or not (moving.is_Symbol or moving == 0):
            return None
        found.append((moving.name if moving.is_Symbol else None, int(shift)))
    axes = [axis for axis, _ in found if axis]
    return found if len(set(axes)) == len(axes) else None


def _contraction(out: View, left: View, right: View) -> list[Call]:
    """One matrix product, with a copy only where axes cannot be merged in place."""
    own = [axis for axis in out.axes if (axis in left.lengths) != (axis in right.lengths)]
    if own and own[0] in right.lengths:
        left, right = right, left
    shared = [axis for axis in out.axes if axis not in own]
    rows, columns = ([axis for axis in own if axis in side.lengths] for side in (left, right))
    larger = max(left, right, key=lambda side: side.array.size)
    inner = [axis for axis in larger.axes if axis not in out.lengths]
    before: list[Call] = []
    after: list[Call] = []

    def matrix(view: View, *groups: list[str]) -> Floats:
        whole = view.ordered([*shared, *groups[0], *groups[1]])
        shape = [view.lengths[a] for a in shared] + [prod(view.lengths[a] for a in g) for g in groups]
        merged = whole.reshape(shape)
        if not np.may_share_memory(merged, whole):
            copy = merged.reshape(whole.shape)
            (after if view is out else before).append(
                partial(np.copyto, whole, copy) if view is out else partial(np.copyto, copy, whole)
            )
        return merged

    a, b, c = matrix(left, rows, inner), matrix(right, inner, columns), matrix(out, rows, columns)
    product: Call
    if shared and not own:
        product = partial(np.vecdot, a[..., 0, :], b[..., 0], c[..., 0, 0])
    elif not shared and c.flags.c_contiguous:
        product = partial(a.dot, b, c)  # the method starts faster than `np.dot` and `np.matmul`
    else:
        product = partial(np.matmul, a, b, c)
    return [*before, product, *after]
