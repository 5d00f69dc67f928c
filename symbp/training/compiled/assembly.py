"""A small writer of LLVM's assembly language: typed values, vectors, memory and counted loops."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

INDEX = "i64"


@dataclass(frozen=True, slots=True)
class Value:
    """A register or a constant: one `element`, or a vector of them."""

    text: str
    element: str
    lanes: int = 1

    @property
    def type(self) -> str:
        return type_of(self.element, self.lanes)

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


# A bare number takes the type of the values beside it.
Operand = Value | float


def type_of(element: str, lanes: int) -> str:
    return element if lanes == 1 else f"<{lanes} x {element}>"


def constant(number: float, element: str, lanes: int = 1) -> Value:
    if element.startswith("i"):
        text = str(int(number))
    else:
        with np.errstate(over="ignore"):
            rounded = np.float32(number) if element == "float" else number
        text = "0x" + struct.pack(">d", rounded).hex()
    return Value(text if lanes == 1 else f"splat ({element} {text})", element, lanes)


def sequence(numbers: Sequence[int], element: str) -> Value:
    if len(numbers) == 1:
        return constant(numbers[0], element)
    return Value(f"<{', '.join(f'{element} {n}' for n in numbers)}>", element, len(numbers))


class Assembler:
    """Writes the body of one function, whose floats are `real`."""

    def __init__(self, itemsize: int) -> None:
        self.itemsize = itemsize
        self.real, self.bits = ("double", "i64") if itemsize == 8 else ("float", "i32")
        self.lines = ["entry:"]
        self.declarations: dict[str, None] = {}
        self._block = "entry"
        self._numbers = count()
        self._known: dict[str, Value] = {}

    def define(self, instruction: str, element: str, lanes: int = 1) -> Value:
        """The result of an instruction. One already written since the last store or branch is reused."""
        if instruction not in self._known:
            value = self._known[instruction] = Value(f"%v{next(self._numbers)}", element, lanes)
            self.lines.append(f"{value.text} = {instruction}")
        return self._known[instruction]

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)
        self._known.clear()

    # Arithmetic.

    def alike(self, *operands: Operand) -> list[Value]:
        """The operands, all with the lanes of the widest."""
        values = [x for x in operands if isinstance(x, Value)]
        element, lanes = values[0].element if values else self.real, max((x.lanes for x in values), default=1)
        return [
            self.spread(x, lanes) if isinstance(x, Value) else constant(x, element, lanes) for x in operands
        ]

    def binary(self, instruction: str, left: Operand, right: Operand) -> Value:
        a, b = self.alike(left, right)
        return self.define(f"{instruction} {a}, {b.text}", a.element, a.lanes)

    # "contract" lets a product and a sum become one instruction. No more is relaxed, so NaN and ∞ survive.

    def add(self, left: Operand, right: Operand) -> Value:
        return self.binary("fadd contract", left, right)

    def subtract(self, left: Operand, right: Operand) -> Value:
        return self.binary("fsub contract", left, right)

    def multiply(self, left: Operand, right: Operand) -> Value:
        return self.binary("fmul contract", left, right)

    def divide(self, left: Operand, right: Operand) -> Value:
        return self.binary("fdiv", left, right)

    def compare(self, test: str, left: Operand, right: Operand) -> Value:
        a, b = self.alike(left, right)
        return self.define(f"{'i' if a.element[0] in 'ip' else 'f'}cmp {test} {a}, {b.text}", "i1", a.lanes)

    def select(self, condition: Value, yes: Operand, no: Operand) -> Value:
        a, b = self.alike(yes, no)
        a, b = (self.spread(x, max(a.lanes, condition.lanes)) for x in (a, b))
        return self.define(f"select {condition}, {a}, {b}", a.element, a.lanes)

    def convert(self, instruction: str, value: Value, element: str) -> Value:
        if value.element == element:
            return value
        return self.define(f"{instruction} {value} to {type_of(element, value.lanes)}", element, value.lanes)

    def call(self, name: str, arguments: Sequence[Value], element: str, lanes: int = 1) -> Value:
        result = type_of(element, lanes)
        self.declarations[f"declare {result} @{name}({', '.join(x.type for x in arguments)})"] = None
        return self.define(f"call {result} @{name}({', '.join(map(str, arguments))})", element, lanes)

    def intrinsic(self, name: str, *operands: Operand) -> Value:
        """One of LLVM's functions whose arguments and result have one type."""
        arguments = self.alike(*operands)
        element, lanes = arguments[0].element, arguments[0].lanes
        suffix = (f"v{lanes}" if lanes > 1 else "") + {"double": "f64", "float": "f32"}.get(element, element)
        return self.call(f"llvm.{name}.{suffix}", arguments, element, lanes)

    # Lanes.

    def lane(self, vector: Value, n: int) -> Value:
        return (
            vector if vector.lanes == 1 else self.define(f"extractelement {vector}, i32 {n}", vector.element)
        )

    def pack(self, values: Sequence[Value], lanes: int) -> Value:
        """A vector that starts with `values`, and is 0 after them."""
        if lanes == 1:
            return values[0]
        vector = Value("zeroinitializer", values[0].element, lanes)
        for n, value in enumerate(values):
            vector = self.define(f"insertelement {vector}, {value}, i32 {n}", value.element, lanes)
        return vector

    def shuffle(self, left: Value, right: Value, picks: Sequence[int]) -> Value:
        """Lanes of `left` followed by `right`, by number."""
        if len(picks) == 1:
            return self.lane((left, right)[picks[0] // left.lanes], picks[0] % left.lanes)
        return self.define(
            f"shufflevector {left}, {right}, {sequence(picks, 'i32')}", left.element, len(picks)
        )

    def spread(self, value: Value, lanes: int) -> Value:
        """A scalar in every lane. A vector stays as it is."""
        if value.lanes == lanes:
            return value
        first = self.pack([value], lanes)
        return self.define(
            f"shufflevector {first}, {first}, <{lanes} x i32> zeroinitializer", value.element, lanes
        )

    def resize(self, value: Value, lanes: int) -> Value:
        """The first lanes of a value, or the value followed by zeros."""
        if value.lanes in (1, lanes):
            return self.pack([value], lanes) if value.lanes < lanes else value
        zeros = constant(0, value.element, value.lanes)
        return self.shuffle(value, zeros, [min(n, value.lanes) for n in range(lanes)])

    # Memory.

    def variable(self, element: str, length: int = 1) -> Value:
        """Room on the stack, to be asked for before the first loop."""
        self._known.clear()
        return self.define(f"alloca [{length} x {element}], align 64", "ptr")

    def offset(self, pointer: Value, by: Value | int, element: str | None = None) -> Value:
        if by == 0:
            return pointer
        steps = by if isinstance(by, Value) else constant(by, INDEX)
        return self.define(f"getelementptr {element or self.real}, {pointer}, {steps}", "ptr", steps.lanes)

    def load(self, pointer: Value, lanes: int = 1, element: str | None = None) -> Value:
        element = element or self.real
        return self.define(
            f"load {type_of(element, lanes)}, {pointer}, align {self.itemsize}", element, lanes
        )

    def store(self, value: Value, pointer: Value) -> None:
        self.do(f"store {value}, {pointer}, align {self.itemsize}")

    # Control.

    def loop(
        self,
        stop: Value | int,
        step: Value | int,
        body: Callable[[Value, list[Value]], Sequence[Value] | None],
        carried: Sequence[Value] = (),
    ) -> list[Value]:
        """`for i in range(0, stop, step): carried = body(i, carried)`."""
        n, before = next(self._numbers), self._block
        starts = [constant(0, INDEX), *carried]
        current = [Value(f"%c{n}.{k}", x.element, x.lanes) for k, x in enumerate(starts)]
        self._branch(f"br label %head{n}", f"head{n}")
        head = len(self.lines)
        self.lines.append("")
        self._branch(
            f"br {self.compare('slt', current[0], stop)}, label %body{n}, label %done{n}", f"body{n}"
        )
        results = body(current[0], current[1:]) or ()
        ends = [self.binary("add nsw", current[0], step), *results]
        self.lines[head] = "\n".join(
            f"{x.text} = phi {x.type} [{start.text}, %{before}], [{end.text}, %{self._block}]"
            for x, start, end in zip(current, starts, ends, strict=True)
        )
        self._branch(f"br label %head{n}", f"done{n}")
        return current[1:]

    def _branch(self, instruction: str, next_block: str) -> None:
        self.do(f"{instruction}\n{next_block}:")
        self._block = next_block

    def module(self, name: str, parameters: Sequence[str]) -> str:
        """The whole text. Without the attribute, LLVM would split wide vectors on some Intel processors."""
        header = f'define void @{name}({", ".join(parameters)}) nounwind "min-legal-vector-width"="512" {{'
        return "\n".join([*self.declarations, header, *self.lines, "ret void", "}"])
