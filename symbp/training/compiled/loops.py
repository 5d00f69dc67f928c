"""Nests as tiled loops over explicit vectors."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce

from sympy import Add, Expr, Mul, Pow, Symbol, fraction, together

from symbp.errors import InputError
from symbp.training.compiled.assembly import INDEX, Assembler, Value, constant, sequence
from symbp.training.compiled.functions import IDENTITIES, OPERATIONS
from symbp.training.compiled.layout import Layout
from symbp.training.compiled.nests import (
    Axis,
    Fold,
    Lookup,
    Nest,
    Op,
    Position,
    Read,
    Repeat,
    Statement,
    Term,
)
from symbp.training.compiled.packing import write_packed
from symbp.training.compiled.points import Point, Spot
from symbp.training.compiled.processor import Vectors
from symbp.training.compiled.tiling import Tiling, tiling

Visit = Callable[[list[Spot], list[Value]], Sequence[Value] | None]


class Loops:
    """Writes statements. `pointers` has each array's start, and `limits` the run-time bounds of axes."""

    def __init__(self, a: Assembler, layout: Layout, vectors: Vectors, pointers: Mapping[str, Value]) -> None:
        self.a, self.layout, self.vectors, self.pointers = a, layout, vectors, pointers
        self.limits: dict[str, Value] = {}

    def run(self, statements: Iterable[Statement], point: Point) -> None:
        for statement in statements:
            if isinstance(statement, Repeat):
                self._repeat(statement, point)
            else:
                held = frozenset(axis for axis in point if axis)
                self._nest(statement, tiling(statement, held, self.layout.contiguous, self.vectors), point)

    def sweep(
        self, axis: Axis | None, lanes: int, group: int, visit: Visit, carried: Sequence[Value] = ()
    ) -> list[Value]:
        """Visit an axis, `group` spots of `lanes` positions at a time. Spare rows lie past a limit."""
        length, step = axis.length if axis else 1, lanes * group

        def whole(base: Value, values: list[Value]) -> Sequence[Value] | None:
            return visit([Spot(base, shift, lanes, lanes) for shift in range(0, step, lanes)], values)

        if axis and axis.limit:
            return self.a.loop(self.limits[axis.limit], step, whole, carried)
        looped = length // step * step if length >= 2 * step else 0
        values = self.a.loop(looped, step, whole, carried) if looped else list(carried)
        rest = [
            Spot(None, shift, lanes, min(lanes, length - shift)) for shift in range(looped, length, lanes)
        ]
        for n in range(0, len(rest), group):
            values = list(visit(rest[n : n + group], values) or ())
        return values

    def each(
        self,
        axes: Sequence[Axis],
        point: Point,
        body: Callable[[Point, list[Value]], Sequence[Value] | None],
        carried: Sequence[Value] = (),
    ) -> list[Value]:
        """Plain loops over `axes`."""
        if not axes:
            return list(body(point, list(carried)) or ())

        def visit(spots: list[Spot], values: list[Value]) -> list[Value]:
            return self.each(axes[1:], {**point, axes[0]: spots[0]}, body, values)

        return self.sweep(axes[0], 1, 1, visit, carried)

    def address(self, start: Value, axes: Sequence[Axis], strides: Sequence[int], point: Point) -> Value:
        shift = 0
        for axis, stride in zip(axes, strides, strict=True):
            spot = point.get(axis, Spot())
            shift += spot.shift * stride
            if spot.base and stride:
                start = self.a.offset(start, self.a.binary("mul nsw", spot.base, stride))
        return self.a.offset(start, shift)

    def entry(self, read: Read, point: Point) -> Value:
        return self.address(
            self.pointers[read.array], read.axes, self.layout.places[read.array].strides, point
        )

    # Statements.

    def _repeat(self, repeat: Repeat, point: Point) -> None:
        axis = repeat.axis

        def body(n: Value, _: list[Value]) -> None:
            position = self.a.binary("sub", axis.length - 1, n) if repeat.reverse else n
            self.limits[axis.label] = position
            self.run(repeat.body, {**point, axis: Spot(position)})

        self.a.loop(self.limits[axis.limit] if axis.limit else axis.length, 1, body)

    def _nest(self, nest: Nest, tile: Tiling, point: Point) -> None:
        columns = 1 if tile.column_axis and tile.column_axis.limit else tile.columns
        by_rows = partial(self.sweep, tile.row_axis, 1, tile.rows)
        by_columns = partial(self.sweep, tile.column_axis, tile.lanes, columns)

        def tiles(point: Point, _: list[Value]) -> None:
            def write(rows: list[Spot], columns: list[Spot]) -> None:
                cells = [{**point, tile.row_axis: r, tile.column_axis: c} for r in rows for c in columns]
                self._tile(nest, tile, cells)

            if tile.packing:
                write_packed(self, nest, tile, tile.packing, point)
            elif tile.columns_first:
                by_columns(lambda columns, _: by_rows(lambda rows, _: write(rows, columns)))
            else:
                by_rows(lambda rows, _: by_columns(lambda columns, _: write(rows, columns)))

        self.each(tile.outer, point, tiles)

    def _tile(self, nest: Nest, tile: Tiling, cells: Sequence[Point]) -> None:
        folded: Sequence[Value | None] = [None] * len(cells)
        if fold := nest.fold:
            folded = (self._fold_along if tile.along else self._fold)(fold, tile, cells)
        for cell, result in zip(cells, folded, strict=True):
            value = self.a.spread(self.value(nest.value, cell, result), tile.lanes)
            self.a.store(value, self.entry(nest.target, cell))

    # Folds.

    def _fold(self, fold: Fold, tile: Tiling, cells: Sequence[Point]) -> list[Value]:
        """A vector of results for each cell, held in registers throughout."""
        a, join, identity = self.a, OPERATIONS[fold.operation], IDENTITIES[fold.operation]
        last = tile.along or fold.axes[-1]
        lanes = self.vectors.lanes if tile.along else tile.lanes

        def innermost(point: Point, partials: list[Value]) -> list[Value]:
            def visit(spots: list[Spot], partials: list[Value]) -> list[Value]:
                partials = list(partials)
                for turn, spot in enumerate(spots):
                    exists = self._exists(last, spot)
                    for n, cell in enumerate(cells, turn % tile.split * len(cells)):
                        joined = join(a, partials[n], self.value(fold.body, {**cell, **point, last: spot}))
                        partials[n] = a.select(exists, joined, partials[n]) if exists else joined
                return partials

            return self.sweep(last, lanes if tile.along else 1, tile.unroll, visit, partials)

        start = [constant(identity, a.real, lanes)] * (len(cells) * tile.split)
        partials = self.each([axis for axis in fold.axes if axis != last], {}, innermost, start)
        return [_pairwise(partial(join, a), partials[n :: len(cells)]) for n in range(len(cells))]

    def _exists(self, axis: Axis, spot: Spot) -> Value | None:
        """Which lanes are within the axis, if some may not be."""
        if axis.limit and spot.lanes > 1:
            return self.a.compare("slt", self._index(spot), self.limits[axis.limit])
        if spot.valid < spot.lanes:
            return sequence([int(n < spot.valid) for n in range(spot.lanes)], "i1")
        return None

    def _fold_along(self, fold: Fold, tile: Tiling, cells: Sequence[Point]) -> list[Value]:
        """Each lane of each cell is folded in a vector of its own, whose lanes are then joined."""
        spots = [cell[tile.column_axis] for cell in cells]
        entries = [
            {**cell, tile.column_axis: Spot(spot.base, spot.shift + n)}
            for cell, spot in zip(cells, spots, strict=True)
            for n in range(spot.valid)
        ]
        results = iter(self._fold(fold, tile, entries))
        return [
            self._join_lanes(fold.operation, [next(results) for _ in range(s.valid)], s.lanes) for s in spots
        ]

    def _join_lanes(self, operation: str, vectors: list[Value], lanes: int) -> Value:
        """Lane n of the result joins the lanes of `vectors[n]`. Pairs are merged as they are halved."""
        a, join, width = self.a, OPERATIONS[operation], vectors[0].lanes
        nothing, span = constant(0, a.real, width), 1
        while span < lanes:
            # Swap blocks of `span` lanes between the two of a pair: the cheapest shuffles there are.
            first = [n + (width - span) * bool(n & span) for n in range(width)]
            pairs = zip(vectors[::2], [*vectors[1::2], nothing], strict=False)
            vectors = [
                join(a, a.shuffle(x, y, first), a.shuffle(x, y, [n + span for n in first])) for x, y in pairs
            ]
            span *= 2
        (vector,) = vectors
        while vector.lanes > lanes:
            half = vector.lanes // 2
            vector = join(a, *(a.shuffle(vector, vector, range(n, n + half)) for n in (0, half)))
        return vector

    # Terms.

    def value(self, term: Term, point: Point, folded: Value | None = None) -> Value:
        """A term at a point. `folded` is the result of its fold, if it has one."""
        a = self.a
        if isinstance(term, Op):
            return OPERATIONS[term.name](a, *(self.value(x, point, folded) for x in term.arguments))
        if isinstance(term, Read):
            return self._read(term, point)
        if isinstance(term, Lookup):
            return self._look_up(term, point)
        if isinstance(term, Position):
            return a.convert("sitofp", self._index(point.get(term.axes[0], Spot())), a.real)
        if isinstance(term, Fold):
            assert folded is not None
            return folded
        return constant(term, a.real)

    def _read(self, read: Read, point: Point) -> Value:
        a, start = self.a, self.entry(read, point)
        for axis, stride in zip(read.axes, self.layout.places[read.array].strides, strict=True):
            if (spot := point.get(axis)) and spot.lanes > 1:
                if stride == 1:
                    return a.load(start, spot.lanes)
                return a.pack([a.load(a.offset(start, n * stride)) for n in range(spot.valid)], spot.lanes)
        return a.load(start)

    def _index(self, spot: Spot) -> Value:
        shifts = sequence(range(spot.shift, spot.shift + spot.lanes), INDEX)
        return self.a.binary("add", spot.base, shifts) if spot.base else shifts

    def _look_up(self, lookup: Lookup, point: Point) -> Value:
        a, place = self.a, self.layout.places[lookup.array]
        spots = {
            Symbol(label): point.get(axis, Spot())
            for label, axis in zip(lookup.labels, lookup.axes, strict=True)
        }
        offset, exists = constant(0, INDEX), constant(1, "i1")
        for position, length, stride in zip(lookup.positions, place.shape, place.strides, strict=True):
            top, bottom = (self._integer(part, spots) for part in fraction(together(position)))
            bottom = a.select(a.compare("eq", bottom, 0), 2**62, bottom)
            index = a.binary("sdiv", top, bottom)
            whole = a.compare("eq", a.binary("mul", index, bottom), top)
            exists = a.binary("and", exists, a.binary("and", whole, a.compare("ult", index, length)))
            offset = a.binary("add", offset, a.binary("mul", index, stride))
        lanes, start = offset.lanes, self.pointers[lookup.array]
        if lanes == 1:
            return a.select(exists, a.load(a.offset(start, a.select(exists, offset, 0))), 0)
        (moving,) = (symbol for symbol, spot in spots.items() if spot.lanes > 1)
        kind = f"v{lanes}f{8 * a.itemsize}"
        if _side_by_side(lookup.positions, place.strides, moving):
            name, pointer = f"llvm.masked.load.{kind}.p0", a.offset(start, a.lane(offset, 0))
        else:
            name, pointer = f"llvm.masked.gather.{kind}.v{lanes}p0", a.offset(start, offset)
        arguments = [pointer, constant(a.itemsize, "i32"), exists, constant(0, a.real, lanes)]
        return a.call(name, arguments, a.real, lanes)

    def _integer(self, expr: Expr, spots: Mapping[Symbol, Spot]) -> Value:
        a = self.a
        if isinstance(expr, Symbol):
            return self._index(spots[expr])
        if expr.is_Integer:
            return constant(int(expr), INDEX)
        if not isinstance(expr, Add | Mul | Pow):
            raise InputError(f'an index holds {expr}, which cannot be compiled; use backend="numpy"')
        terms = [self._integer(term, spots) for term in expr.args]
        if isinstance(expr, Pow):
            power = a.intrinsic("pow", *(a.convert("sitofp", term, "double") for term in terms))
            # Whatever is too large to convert is far outside every axis.
            small = a.compare("olt", a.intrinsic("fabs", power), 2.0**53)
            return a.convert("fptosi", a.select(small, power, 2.0**53), INDEX)
        return reduce(partial(a.binary, "add" if isinstance(expr, Add) else "mul"), terms)


def _side_by_side(positions: Sequence[Expr], strides: Sequence[int], moving: Symbol) -> bool:
    """Whether each step of `moving` leads to the next float in memory, as in a shifted row."""
    whole = all(fraction(together(position))[1] == 1 for position in positions)
    return whole and bool(Add(*map(Mul, positions, strides, strict=False)).diff(moving) == 1)


def _pairwise(join: Callable[[Value, Value], Value], values: Sequence[Value]) -> Value:
    half = len(values) // 2
    return join(_pairwise(join, values[:half]), _pairwise(join, values[half:])) if half else values[0]
