"""Where each array lies: which axis is contiguous, how rows are padded, and its place in the workspace.

Rows are padded to whole vectors and the sample axis has spare rows, so tiles need no masks. The padding holds
anything at all, NaN included, and is left out wherever lanes or samples are joined.
"""

from dataclasses import dataclass
from math import prod

from symbp.training.compiled.nests import Axis, Lookup, Read, accesses
from symbp.training.compiled.processor import LINE, Vectors
from symbp.training.compiled.programs import Program
from symbp.training.compiled.tiling import MOST_ROWS, tiling
from symbp.training.compiled.updates import companions

# An array of at most this many vectors is a local variable, which LLVM can keep in registers.
LOCAL_VECTORS = 16
# The arrays into which large products copy their factors.
LEFT, RIGHT = "#left", "#right"


@dataclass(frozen=True)
class Place:
    """All counted in floats."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    size: int
    local: bool


@dataclass(frozen=True)
class Layout:
    contiguous: dict[str, int]
    places: dict[str, Place]
    size: int


def lay_out(program: Program, vectors: Vectors) -> Layout:
    used = [a for nest, _ in program.nests() for a in (nest.target, *accesses(nest.value))]
    reads = [*program.data, *program.state, *(a for a in used if isinstance(a, Read))]
    arrays = {read.array: read.axes for read in reversed(reads)}
    looked_up = {a.array for a in used if isinstance(a, Lookup)}
    contiguous = _contiguous_axes(program, arrays, vectors)
    places, offset = {}, 0
    for name, axes in arrays.items():
        strides, size = _strides(axes, contiguous[name], vectors)
        local = size <= LOCAL_VECTORS * vectors.lanes and name not in looked_up
        places[name] = Place(tuple(axis.length for axis in axes), strides, offset, size, local)
        offset += _whole_lines(size, vectors)
    for name, size in _copies(program, contiguous, vectors).items():
        places[name] = Place((size,), (1,), offset, size, local=False)
        offset += _whole_lines(size, vectors)
    return Layout(contiguous, places, offset)


def _whole_lines(size: int, vectors: Vectors) -> int:
    """Each array starts a line of the cache, so that no vector lies across two."""
    return size + -size % (LINE // vectors.itemsize)


def _copies(program: Program, contiguous: dict[str, int], vectors: Vectors) -> dict[str, int]:
    """Room for the factors of the largest packed product."""
    sizes = {LEFT: 0, RIGHT: 0}
    for nest, held in program.nests():
        tile = tiling(nest, held, contiguous, vectors)
        if tile.packing and tile.column_axis:
            columns = vectors.count(tile.column_axis.length) * vectors.lanes
            sizes[LEFT] = max(sizes[LEFT], tile.rows * tile.packing.stretch)
            sizes[RIGHT] = max(sizes[RIGHT], columns * (tile.packing.stretch + 1))
    return sizes


def _contiguous_axes(
    program: Program, arrays: dict[str, tuple[Axis, ...]], vectors: Vectors
) -> dict[str, int]:
    """The last axis, except where another makes the nests that touch the array cheaper."""
    choices = {name: [n for n, axis in enumerate(axes) if axis.length != 1] for name, axes in arrays.items()}
    chosen = {name: max(options, default=0) for name, options in choices.items()}
    followers = {companion for read in program.state for companion in companions(read.array)}
    nests = [
        (nest, held, {nest.target.array, *(a.array for a in accesses(nest.value))})
        for nest, held in program.nests()
    ]
    for name, axes in sorted(arrays.items(), key=lambda item: Read(*item) not in program.state):
        options = [n for n in choices[name] if not axes[n].limit]
        if len(options) < 2 or name in followers or any(name == read.array for read in program.data):
            continue
        if program.output and name == program.output.array:
            continue
        group = {name, *companions(name)}
        cycles = {}
        for n in reversed(options):
            trial = chosen | dict.fromkeys(group, n)
            cycles[n] = sum(
                tiling(nest, held, trial, vectors).cycles * _repeats(held)
                for nest, held, touched in nests
                if touched & group
            )
        chosen |= dict.fromkeys(group, min(cycles, key=cycles.__getitem__))
    return chosen


def _repeats(held: frozenset[Axis]) -> int:
    return prod(axis.length for axis in held)


def _strides(axes: tuple[Axis, ...], contiguous: int, vectors: Vectors) -> tuple[tuple[int, ...], int]:
    """The strides, and the whole size."""
    strides, size = [0] * len(axes), 1
    for n in sorted(range(len(axes)), key=lambda n: (n != contiguous, -n)):
        if axes[n].length == 1:
            continue
        # Rows a large power of two apart would all fall into the same few sets of the cache.
        if size * vectors.itemsize % 512 == 0:
            size += LINE // vectors.itemsize
        room = axes[n].length
        if axes[n].limit:
            room += max(MOST_ROWS, vectors.lanes)
        strides[n] = size
        size *= vectors.count(room) * vectors.lanes if n == contiguous else room
    return tuple(strides), max(size, 1)
