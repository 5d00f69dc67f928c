"""One function that runs a program over all the passes, batches and blocks of a call."""

import ctypes
from math import inf, nan, prod

from symbp.training.compiled.assembly import INDEX, Assembler, Value, constant
from symbp.training.compiled.layout import Layout
from symbp.training.compiled.loops import Loops
from symbp.training.compiled.nests import Read
from symbp.training.compiled.points import Point, Spot
from symbp.training.compiled.processor import Vectors
from symbp.training.compiled.programs import COUNT, LOSS, Program
from symbp.training.compiled.updates import DECAY, MOMENTUM
from symbp.training.plan import BATCH, SCALE

NAME = "symbp_kernel"

WORKSPACE = Value("%workspace", "ptr")
DATA = Value("%data", "ptr")  # the address of each of the program's data arrays
RESULT = Value("%result", "ptr")  # each pass's loss, or the predictions
ORDER = Value("%order", "ptr")  # the samples of each pass; if null, they are FIRST, FIRST + 1, ...
STOP = Value("%stop", "ptr")  # a flag by which another thread may cut a large batch short
FIRST, SAMPLES, PASSES, SIZE = (Value(f"%{name}", INDEX) for name in ("first", "samples", "passes", "size"))
RATE, INERTIA, SHRINKAGE = (Value(f"%{name}", "double") for name in ("rate", "momentum", "decay"))
ARGUMENTS = (WORKSPACE, DATA, RESULT, STOP, ORDER, FIRST, SAMPLES, PASSES, SIZE, RATE, INERTIA, SHRINKAGE)

C_TYPES = {"ptr": ctypes.c_void_p, INDEX: ctypes.c_int64, "double": ctypes.c_double}
Signature = ctypes.CFUNCTYPE(None, *(C_TYPES[argument.element] for argument in ARGUMENTS))


def source(program: Program, layout: Layout, vectors: Vectors) -> str:
    """The function in LLVM's assembly language. No name from the plan appears in it."""
    return _Kernel(program, layout, vectors).write()


class _Kernel:
    def __init__(self, program: Program, layout: Layout, vectors: Vectors) -> None:
        self.program, self.places, self.lanes = program, layout.places, vectors.lanes
        self.a = a = Assembler(vectors.itemsize)
        self.pointers = {
            name: a.variable(a.real, place.size) if place.local else a.offset(WORKSPACE, place.offset)
            for name, place in self.places.items()
        }
        self.loops = Loops(a, layout, vectors, self.pointers)
        self.data = [a.load(a.offset(DATA, n, "ptr"), element="ptr") for n in range(len(program.data))]

    def write(self) -> str:
        a = self.a
        self._copy_locals(inwards=True)
        if self.program.method:
            self._set(MOMENTUM.array, INERTIA)
            self._set(DECAY.array, a.multiply(a.multiply(RATE, -1), SHRINKAGE))
            a.loop(PASSES, 1, self._pass, [constant(0, "double")])
            self._copy_locals(inwards=False)
        else:
            self._blocks(constant(0, INDEX), constant(0, INDEX), SAMPLES, constant(0, "double"))
        return a.module(NAME, [f"ptr noalias {x.text}" if x.element == "ptr" else str(x) for x in ARGUMENTS])

    def _pass(self, number: Value, carried: list[Value]) -> list[Value]:
        a, method = self.a, self.program.method
        assert method is not None

        def batch(start: Value, totals: list[Value]) -> list[Value]:
            count = self._count(start, SAMPLES, step)
            size = 1 if method.batch == 1 else a.convert("sitofp", count, "double")
            self._set(SCALE, a.divide(a.multiply(RATE, -1), size))
            if method.batch:
                return [self._block(number, start, count, totals[0])]
            total = self._blocks(number, start, count, totals[0])
            self.loops.run(self.program.finish, {})
            return [total]

        step = self.program.samples.length if method.batch else SIZE
        # Once a loss is not finite the remaining passes visit no sample, and inherit it.
        sound = a.compare("olt", a.intrinsic("fabs", carried[0]), inf)
        start = a.select(sound, constant(0, "double"), nan)
        (total,) = a.loop(a.select(sound, SAMPLES, 0), step, batch, [start])
        a.store(total, a.offset(RESULT, number, "double"))
        return [total]

    def _count(self, start: Value, stop: Value, step: Value | int) -> Value:
        return (
            constant(1, INDEX)
            if step == 1
            else self.a.intrinsic("smin", self.a.binary("sub", stop, start), step)
        )

    def _blocks(self, number: Value, start: Value, count: Value, total: Value) -> Value:
        a, size = self.a, self.program.samples.length

        def block(done: Value, totals: list[Value]) -> list[Value]:
            stopped = a.define(f"load volatile i1, {STOP}", "i1")
            samples = a.select(stopped, constant(0, INDEX), self._count(done, count, size))
            return [self._block(number, a.binary("add", start, done), samples, totals[0])]

        return a.loop(count, size, block, [total])[0]

    def _block(self, number: Value, start: Value, count: Value, total: Value) -> Value:
        """Run `count` samples from place `start` of pass `number`, and add their losses to `total`."""
        a, program = self.a, self.program
        self.loops.limits[COUNT] = count

        def fetch(point: Point, _: list[Value]) -> None:
            row = self._row(number, self._place(start, point))
            for read, rows in zip(program.data, self.data, strict=True):
                self._copy_row(read, rows, row, point, inwards=True)

        def deliver(point: Point, _: list[Value]) -> None:
            assert program.output is not None
            self._copy_row(program.output, RESULT, self._place(start, point), point, inwards=False)

        self.loops.each([program.samples], {}, fetch)
        self._set(LOSS, constant(-0.0, "double"))
        singly = program.method and program.method.batch == 1
        self._set(BATCH.name, constant(1, "double") if singly else a.convert("sitofp", count, "double"))
        self.loops.run(program.block, {})
        if program.output:
            self.loops.each([program.samples], {}, deliver)
            return total
        return a.add(total, a.convert("fpext", a.load(self.pointers[LOSS]), "double"))

    def _place(self, start: Value, point: Point) -> Value:
        return self.a.binary("add", start, point[self.program.samples].base or 0)

    def _row(self, number: Value, place: Value) -> Value:
        a = self.a
        listed = a.compare("ne", ORDER, Value("null", "ptr"))
        entry = a.offset(ORDER, a.binary("add", a.binary("mul", number, SAMPLES), place), INDEX)
        # With no order, any readable address will do, and saves a branch.
        row = a.load(a.select(listed, entry, DATA), element=INDEX)
        return a.select(listed, row, a.binary("add", FIRST, place))

    def _copy_row(self, read: Read, rows: Value, row: Value, point: Point, inwards: bool) -> None:
        """Move one sample between the caller's packed array and the padded one."""
        a, axes = self.a, [axis for axis in read.axes[1:] if axis.length != 1]
        strides = [prod(axis.length for axis in axes[n + 1 :]) for n in range(len(axes))]
        start = a.offset(rows, a.binary("mul", row, prod(axis.length for axis in axes)))
        last, lanes = (axes[-1], self.lanes) if axes else (None, 1)

        def copy(point: Point) -> None:
            packed, padded = self.loops.address(start, axes, strides, point), self.loops.entry(read, point)
            if inwards:
                a.store(a.resize(a.load(packed, point[last].valid), lanes), padded)
            else:
                a.store(a.resize(a.load(padded, lanes), point[last].valid), packed)

        def line(point: Point, _: list[Value]) -> None:
            def visit(spots: list[Spot], _: list[Value]) -> None:
                for spot in spots:
                    copy({**point, last: spot})

            self.loops.sweep(last, lanes, 8, visit)

        self.loops.each(axes[:-1], point, line)

    def _set(self, name: str, number: Value) -> None:
        if name in self.pointers:
            self.a.store(self.a.convert("fptrunc", number, self.a.real), self.pointers[name])

    def _copy_locals(self, inwards: bool) -> None:
        """Local arrays start as the workspace has them, and the caller's go back there at the end."""
        a, state = self.a, {read.array for read in self.program.state}
        for name, place in self.places.items():
            if place.local and (inwards or name in state):
                lanes = min(self.lanes, place.size)
                ends = a.offset(WORKSPACE, place.offset), self.pointers[name]
                origin, goal = ends if inwards else reversed(ends)
                for shift in range(0, place.size, lanes):
                    a.store(a.load(a.offset(origin, shift), lanes), a.offset(goal, shift))
