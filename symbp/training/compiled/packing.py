"""Large matrix products, whose factors are first copied into the order in which the tiles read them.

A tile walks down a few columns of a matrix, and so meets a new cache line and a new page at each step. From
the copies it reads plain streams. The sum is taken in stretches, so that the copies stay in the cache.
"""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from symbp.training.compiled.assembly import INDEX, Value, constant
from symbp.training.compiled.layout import LEFT, RIGHT
from symbp.training.compiled.nests import Nest
from symbp.training.compiled.points import Point, Spot
from symbp.training.compiled.tiling import Packing, Tiling

if TYPE_CHECKING:
    from symbp.training.compiled.loops import Loops


def write_packed(loops: Loops, nest: Nest, tile: Tiling, packing: Packing, point: Point) -> None:
    a, axis = loops.a, packing.axis
    depth = loops.limits[axis.limit] if axis.limit else constant(axis.length, INDEX)

    def stretch(start: Value, _: list[Value]) -> None:
        rest = a.binary("sub", depth, start)
        count = a.intrinsic("smin", rest, packing.stretch)
        _Stretch(loops, nest, tile, packing, point, start, count, a.compare("eq", rest, count)).write()

    a.loop(depth, packing.stretch, stretch)


@dataclass(frozen=True)
class _Stretch:
    """`count` terms of the sum, from `start`. The right factor is copied whole, the left a band at a time."""

    loops: Loops
    nest: Nest
    tile: Tiling
    packing: Packing
    point: Point
    start: Value
    count: Value
    is_last: Value

    def write(self) -> None:
        a, tile = self.loops.a, self.tile
        by_columns = partial(self.loops.sweep, tile.column_axis, tile.lanes, tile.columns)

        def band(rows: list[Spot], _: list[Value]) -> None:
            if self.packing.copies_left:
                a.loop(self.count, 1, lambda step, _: self._copy_left(step, rows))
            by_columns(lambda columns, _: self._tile(rows, columns))

        a.loop(self.count, 1, lambda step, _: by_columns(lambda columns, _: self._copy_right(step, columns)))
        self.loops.sweep(tile.row_axis, 1, tile.rows, band)

    def _at(self, step: Value) -> Point:
        return {**self.point, self.packing.axis: Spot(self.loops.a.binary("add nsw", self.start, step))}

    def _left_values(self, step: Value, rows: list[Spot]) -> list[Value]:
        return [self.loops.value(self.packing.left, {**self._at(step), self.tile.row_axis: r}) for r in rows]

    def _left_places(self, step: Value, rows: list[Spot]) -> list[Value]:
        a = self.loops.a
        line = a.offset(self.loops.pointers[LEFT], a.binary("mul nsw", step, len(rows)))
        return [a.offset(line, n) for n in range(len(rows))]

    def _right_places(self, step: Value, columns: list[Spot]) -> list[Value]:
        """A tile's columns have a panel, whose spare line spreads the panels over the cache's sets."""
        a, first, lanes = self.loops.a, columns[0], self.tile.lanes
        column = a.binary("add", first.base or constant(0, INDEX), first.shift)
        panel = a.offset(self.loops.pointers[RIGHT], a.binary("mul nsw", column, self.packing.stretch + 1))
        line = a.offset(panel, a.binary("mul nsw", step, len(columns) * lanes))
        return [a.offset(line, n * lanes) for n in range(len(columns))]

    def _copy_left(self, step: Value, rows: list[Spot]) -> None:
        for value, place in zip(self._left_values(step, rows), self._left_places(step, rows), strict=True):
            self.loops.a.store(value, place)

    def _copy_right(self, step: Value, columns: list[Spot]) -> None:
        for column, place in zip(columns, self._right_places(step, columns), strict=True):
            value = self.loops.value(self.packing.right, {**self._at(step), self.tile.column_axis: column})
            self.loops.a.store(value, place)

    def _tile(self, rows: list[Spot], columns: list[Spot]) -> None:
        loops, a, tile = self.loops, self.loops.a, self.tile

        def add(step: Value, sums: list[Value]) -> list[Value]:
            copied = self.packing.copies_left
            left = map(a.load, self._left_places(step, rows)) if copied else self._left_values(step, rows)
            right = [a.load(place, tile.lanes) for place in self._right_places(step, columns)]
            products = (a.multiply(x, y) for x in left for y in right)
            return [a.add(total, product) for total, product in zip(sums, products, strict=True)]

        cells = [{**self.point, tile.row_axis: r, tile.column_axis: c} for r in rows for c in columns]
        sums = a.loop(self.count, 1, add, [constant(-0.0, a.real, tile.lanes)] * len(cells))
        for cell, total in zip(cells, sums, strict=True):
            place = loops.entry(self.nest.target, cell)
            if self.packing.stretch >= self.packing.axis.length:
                a.store(loops.value(self.nest.value, cell, total), place)
            else:  # the target holds the sum so far
                total = a.add(
                    total, a.select(a.compare("eq", self.start, 0), -0.0, a.load(place, tile.lanes))
                )
                a.store(a.select(self.is_last, loops.value(self.nest.value, cell, total), total), place)
