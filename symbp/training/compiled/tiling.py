"""How a nest is cut into vectors and register tiles, and roughly how many cycles it then takes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from math import prod

from symbp.training.compiled.nests import Axis, Fold, Lookup, Nest, Op, Position, Read, Term, accesses, parts
from symbp.training.compiled.processor import Vectors
from symbp.training.plan import SAMPLE

# Multiply-adds that must be independent of each other to keep a processor busy.
IN_FLIGHT = 8
MOST_ROWS = 12
# A nest of at most this many vector operations is written without loops.
STRAIGHT = 80
FIRST_CACHE = 32 * 1024
# Copying a product's factors pays once they outgrow the second cache, if enough rows share each copy.
SECOND_CACHE = 1024 * 1024
PACKED_ROWS = 24
STRETCH = 256


@dataclass(frozen=True)
class Packing:
    """A fold Σ left · right over `axis`, `stretch` terms at a time. Only `right` varies along a row."""

    left: Term
    right: Term
    axis: Axis
    stretch: int
    copies_left: bool


@dataclass(frozen=True)
class Tiling:
    """A tile is `rows` positions on `row_axis` by `columns` vectors of `lanes` entries on `column_axis`.

    If there is an axis `along`, the fold runs along it in whole vectors, one for each entry of the tile,
    and their lanes are joined at the end. A fold takes `unroll` positions of its last axis at a time, and
    deals them to `split` partial results.
    """

    cycles: float
    outer: tuple[Axis, ...]
    row_axis: Axis | None
    column_axis: Axis | None
    lanes: int
    rows: int = 1
    columns: int = 1
    along: Axis | None = None
    unroll: int = 1
    split: int = 1
    columns_first: bool = False
    packing: Packing | None = None


def tiling(nest: Nest, held: frozenset[Axis], contiguous: Mapping[str, int], vectors: Vectors) -> Tiling:
    """The cheapest tiling, given the position of each array's contiguous axis."""

    def last(read: Read) -> Axis | None:
        return read.axes[contiguous[read.array]] if read.axes else None

    loops = [axis for axis in nest.target.axes if axis.length != 1 and axis not in held]
    column_axis = last(nest.target) if last(nest.target) in loops else None
    others = [axis for axis in loops if axis != column_axis]
    row_axis = max(reversed(others), key=lambda axis: min(axis.length, MOST_ROWS), default=None)
    outer = tuple(axis for axis in others if axis != row_axis)
    shape = Tiling(0, outer, row_axis, column_axis, vectors.lanes if column_axis else 1)

    def work(term: Term, axis: Axis | None) -> int:
        """Instructions for one vector on `axis`: entries that are not side by side are fetched one by one."""
        strided = {p for p in parts(term) if isinstance(p, Read) and axis in p.axes and last(p) != axis}
        lanes = min(axis.length, vectors.lanes) if axis else 1
        return max(1, sum(isinstance(p, Op) for p in parts(term))) + 2 * lanes * len(strided)

    fold = nest.fold
    if fold is None:
        return _elementwise(shape, work(nest.value, column_axis), vectors)
    after = work(nest.value, column_axis) - work(fold, column_axis) + 1
    if packing := _packing(nest, shape, contiguous, vectors):
        tile, (planes, _, columns) = _across(shape, fold, 1, after, vectors), _extents(shape, vectors)
        copying = planes * columns * packing.axis.length * work(packing.right, column_axis)
        return replace(tile, cycles=tile.cycles + copying, packing=packing)
    options = [_across(shape, fold, work(fold, column_axis), after, vectors)]
    options += [_along(shape, fold, axis, work(fold, axis), after, vectors) for axis in fold.axes]
    return min(options, key=lambda option: option.cycles)


def _extents(shape: Tiling, vectors: Vectors) -> tuple[int, int, int]:
    """The number of outer positions, of rows, and of vectors in a row."""
    rows = shape.row_axis.length if shape.row_axis else 1
    columns = vectors.count(shape.column_axis.length) if shape.column_axis else 1
    return prod(axis.length for axis in shape.outer), rows, columns


def _packing(nest: Nest, shape: Tiling, contiguous: Mapping[str, int], vectors: Vectors) -> Packing | None:
    """How to pack the nest's fold, if that is a large matrix product."""
    fold, rows, columns = nest.fold, shape.row_axis, shape.column_axis
    if not (fold and rows and columns) or columns.limit or fold.operation != "add":
        return None
    axis, *further = fold.axes
    # A sum that may be empty, as over the earlier samples, would run no stretch and store nothing.
    if further or axis.limit == SAMPLE or not isinstance(fold.body, Op) or fold.body.name != "multiply":
        return None
    left, right = sorted(fold.body.arguments, key=lambda factor: _varies(factor, columns))
    if _varies(left, columns) or _varies(right, rows) or not _varies(right, columns):
        return None
    small = (rows.length + columns.length) * axis.length * vectors.itemsize <= SECOND_CACHE
    if small or rows.length < PACKED_ROWS or vectors.count(columns.length) < 4:
        return None
    # The target holds the sums between stretches, unless its old value is needed.
    in_place = any(access.array == nest.target.array for access in accesses(nest.value))
    stretches = 1 if in_place else -(-axis.length // STRETCH)
    streams = isinstance(left, Read) and axis in left.axes and left.axes[contiguous[left.array]] == axis
    return Packing(left, right, axis, -(-axis.length // stretches), copies_left=not streams)


def _varies(term: Term, axis: Axis) -> bool:
    return any(isinstance(part, Read | Lookup | Position) and axis in part.axes for part in parts(term))


def _elementwise(shape: Tiling, work: int, vectors: Vectors) -> Tiling:
    outer, rows, columns = _extents(shape, vectors)
    fixed = not (shape.row_axis and shape.row_axis.limit)
    return replace(
        shape,
        cycles=outer * rows * columns * (1 + work / 2),
        rows=rows if fixed and rows * columns <= STRAIGHT // 2 else 1,
        columns=max(1, columns if columns <= IN_FLIGHT else 4),
    )


def _across(shape: Tiling, fold: Fold, work: int, after: int, vectors: Vectors) -> Tiling:
    """The lanes are different entries of the result."""
    outer, rows, columns = _extents(shape, vectors)
    depth = prod(axis.length for axis in fold.axes)
    registers = vectors.registers if work <= 4 else 12
    tile = min(
        (
            (r, c)
            for r in range(1, min(rows, MOST_ROWS) + 1 if rows else 2)
            for c in range(1, min(columns, registers // 2) + 1 if columns else 2)
            if r * c + min(r, c) + 2 <= registers
        ),
        key=lambda tile: _sweep_cycles(rows, columns, *tile),
    )
    size, last = prod(tile), fold.axes[-1]
    straight = tile == (rows, columns) and size * depth <= STRAIGHT
    split = 1 if last.limit else max(1, min(IN_FLIGHT // size, last.length // 2, 4))
    panel = depth * columns * vectors.lanes * vectors.itemsize
    return replace(
        shape,
        cycles=outer * rows * columns * (depth * work + after) / 2,
        rows=tile[0],
        columns=tile[1],
        unroll=max(1, last.length) if straight and not last.limit else split,
        split=split,
        columns_first=panel > FIRST_CACHE,
    )


@lru_cache(maxsize=4096)
def _sweep_cycles(rows: int, columns: int, r: int, c: int) -> float:
    """One step of a product over all the tiles, each bound by its arithmetic, its loads or its latency."""

    def pieces(length: int, size: int) -> list[tuple[int, int]]:
        return [(size, length // size), (length % size, length % size > 0)]

    return sum(
        m * n * (max(a * b, IN_FLIGHT) + (a + 1.5 * b) / 4)
        for a, m in pieces(rows, r)
        for b, n in pieces(columns, c)
    )


def _along(shape: Tiling, fold: Fold, axis: Axis, work: int, after: int, vectors: Vectors) -> Tiling:
    """The lanes are different terms of the fold."""
    outer, rows, columns = _extents(shape, vectors)
    entries = shape.column_axis.length if shape.column_axis else 1
    steps = vectors.count(axis.length)
    depth = steps * prod(other.length for other in fold.axes if other != axis)
    # With several rows, a square tile loads least. One row fills whole vectors, which can stay in registers.
    lanes = min(shape.lanes, 4) if rows > 1 else shape.lanes
    r = max(1, min(rows, 4 if vectors.registers > 16 else 2))
    straight = rows * entries * depth <= STRAIGHT
    split = 1 if axis.limit else max(1, min(IN_FLIGHT // (r * lanes), steps, 4))
    return replace(
        shape,
        cycles=outer * rows * (entries * (depth * work + 4) + columns * after) / 2,
        lanes=lanes,
        rows=r,
        columns=max(1, columns) if straight and rows == 1 else 1,
        along=axis,
        unroll=max(1, steps) if (straight or steps <= 4) and not axis.limit else split,
        split=split,
        columns_first=entries * depth * vectors.lanes * vectors.itemsize > FIRST_CACHE,
    )
