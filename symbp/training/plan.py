"""The plan: one batch's forward and backward pass, as a list of a few primitive steps over named axes.

A plan is symbolic in its sizes, and says nothing of memory or instructions: back ends decide those.

- Every array has a name and a shape, and is written by exactly one step or is given from outside.
- A step labels the axes of its arrays. The labels mean something within that step only (and a loop's label
  within its loop); axes with the same label have the same length, and no array has one label twice.
- An array that differs from sample to sample has the sample axis first, labelled `SAMPLE`, of length `BATCH`.
- Positions count from 0.

Names come from users' text, so a back end must never paste one into code.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from textwrap import indent
from typing import Literal

from sympy import Add, Expr, Rational, Symbol

from symbp.network import Assumption, Size

SAMPLE = "#"
BATCH = Size("#batch")

# The one scalar array that the back end supplies. Every gradient comes out multiplied by it, at the cost of
# one product with the smallest factor, so with −rate / samples the gradients are the steps themselves.
SCALE = "#scale"

# The `Apply` nodes that a formula may hold, each of one argument and never differentiated. A back end must
# keep them finite for every finite argument.
PRIMITIVES = ("sigmoid", "softplus", "relu")


def operand(position: int) -> Symbol:
    """The symbol that stands for `operands[position]` in the formula of a `Map`."""
    return Symbol(f"u{position}")


@dataclass(frozen=True)
class Ref:
    """A whole array, with a label for each of its axes."""

    name: str
    axes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}[{', '.join(self.axes)}]" if self.axes else self.name


@dataclass(frozen=True)
class Map:
    """`out = formula`, entry by entry. Each operand has some of the axes of `out`, in any order.

    The formula holds `operand(n)`, rationals, pi, E, `Size`s, Add, Mul, Pow, SymPy's exp, log, tanh, sin,
    cos, atan and erf, `Apply`s of `PRIMITIVES`, `Indicator`s (1 or 0) and `Cases`. `Cases` selects, so a
    branch that is not taken may be NaN; its last condition is always 1.
    """

    out: Ref
    formula: Expr
    operands: tuple[Ref, ...]

    def __str__(self) -> str:
        names = {operand(n): Symbol(str(ref)) for n, ref in enumerate(self.operands)}
        return f"{self.out} = {self.formula.xreplace(names)}"


@dataclass(frozen=True)
class Contract:
    """`out = Σ left · right`, over the axes that `out` lacks. Both operands have all of those."""

    out: Ref
    left: Ref
    right: Ref

    @property
    def operands(self) -> tuple[Ref, ...]:
        return self.left, self.right

    def __str__(self) -> str:
        return f"{self.out} = sum({', '.join(reduced_axes(self))}) {self.left} * {self.right}"


@dataclass(frozen=True)
class Reduce:
    """The sum, product or maximum of `source` over the axes that `out` lacks."""

    out: Ref
    kind: Literal["sum", "product", "max"]
    source: Ref

    @property
    def operands(self) -> tuple[Ref, ...]:
        return (self.source,)

    def __str__(self) -> str:
        return f"{self.out} = {self.kind}({', '.join(reduced_axes(self))}) {self.source}"


@dataclass(frozen=True)
class Gather:
    """`out = source[positions]`, and 0 where a position is not a whole number within its axis.

    A position is a formula in `Size`s and in `Symbol(label)` for the axes of `out`. If `source` has the
    sample axis, so has `out`, and the first position is `Symbol(SAMPLE)`.
    """

    out: Ref
    source: str
    positions: tuple[Expr, ...]

    @property
    def operands(self) -> tuple[Ref, ...]:
        return ()

    def __str__(self) -> str:
        return f"{self.out} = {self.source}[{', '.join(map(str, self.positions))}]"


@dataclass(frozen=True)
class Count:
    """`out`, which has one axis, holds 0, 1, 2, ... as floats."""

    out: Ref

    @property
    def operands(self) -> tuple[Ref, ...]:
        return ()

    def __str__(self) -> str:
        return f"{self.out} = 0, 1, 2, ..."


Operation = Map | Contract | Reduce | Gather | Count


@dataclass(frozen=True)
class Loop:
    """A recurrence: `steps` run once for each position on `axis`, with that axis held there in every `Ref`.

    Each step's `out` has the axis. Only a `Gather` reads other positions: those done already, or outside.
    """

    axis: str
    length: Expr
    reverse: bool
    steps: tuple[Operation, ...]

    def __str__(self) -> str:
        head = f"for {self.axis} {'down' if self.reverse else 'up'} its {self.length} positions:\n"
        return head + indent("\n".join(map(str, self.steps)), "    ")


Step = Operation | Loop


def reduced_axes(step: Contract | Reduce) -> tuple[str, ...]:
    return tuple(axis for axis in step.operands[0].axes if axis not in step.out.axes)


def reads(step: Operation) -> tuple[str, ...]:
    """The names of the arrays that a step reads."""
    return (step.source,) if isinstance(step, Gather) else tuple(ref.name for ref in step.operands)


def operations(steps: Iterable[Step]) -> Iterator[Operation]:
    """The steps, with each loop replaced by its own."""
    for step in steps:
        yield from step.steps if isinstance(step, Loop) else (step,)


def needed(steps: Iterable[Step], wanted: Iterable[str]) -> tuple[Step, ...]:
    """The steps without which the arrays in `wanted` cannot be computed."""
    steps = tuple(steps)
    makers = {step.out.name: step for step in operations(steps)}
    live: set[str] = set()
    pending = list(wanted)
    while pending:
        if (name := pending.pop()) in makers and name not in live:
            live.add(name)
            pending += reads(makers[name])
    kept: list[Step] = []
    for step in steps:
        if inner := tuple(s for s in operations([step]) if s.out.name in live):
            kept.append(Loop(step.axis, step.length, step.reverse, inner) if isinstance(step, Loop) else step)
    return tuple(kept)


@dataclass(frozen=True)
class Multiple:
    """`factor` times an array: a product that is cheaper to leave to whoever uses the result."""

    name: str
    factor: Rational

    def __str__(self) -> str:
        return str(self.factor * Symbol(self.name))


@dataclass(frozen=True, eq=False)
class Plan:
    """`steps` compute, for one batch:

    - `output`, the prediction;
    - `loss`, a scalar: the sum of the samples' losses (None for a layer, whose loss is abstract);
    - `gradients`: for each parameter, `SCALE` times the sum of the samples' gradients, in an array of the
      parameter's shape. Its factor is 1 or −1. Two parameters may share an array, and steps may read it.

    No step writes a parameter. Of the given arrays, only `inputs` and `targets` have the sample axis.
    `assumptions` are those that the proofs used, and `labels` has the bounds of data that serve as indices;
    the trainer checks both.
    """

    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    parameters: tuple[str, ...]
    constants: tuple[str, ...]
    shapes: Mapping[str, tuple[Expr, ...]]
    steps: tuple[Step, ...]
    output: str | None
    loss: Multiple | None
    gradients: Mapping[str, Multiple]
    assumptions: tuple[Assumption, ...] = ()
    labels: Mapping[str, tuple[Expr, Expr]] = field(default_factory=dict)

    @cached_property
    def sizes(self) -> tuple[str, ...]:
        """The names of the sizes that a back end must be told, `BATCH` apart."""
        formulas = [length for shape in self.shapes.values() for length in shape]
        for step in operations(self.steps):
            formulas += [step.formula] if isinstance(step, Map) else getattr(step, "positions", ())
        return tuple(sorted({size.name for f in formulas for size in f.atoms(Size) if size != BATCH}))

    @cached_property
    def training_steps(self) -> tuple[Step, ...]:
        results = [*self.gradients.values(), *([self.loss] if self.loss else [])]
        return needed(self.steps, (result.name for result in results))

    @cached_property
    def prediction_steps(self) -> tuple[Step, ...]:
        return needed(self.steps, [self.output] if self.output else [])

    def is_sampled(self, name: str) -> bool:
        return self.shapes[name][:1] == (BATCH,)

    def shape(self, name: str, sizes: Mapping[str, int]) -> tuple[int, ...]:
        """An array's shape; `sizes` must hold `BATCH.name` too if the array has the sample axis."""
        return tuple(length_at(length, sizes) for length in self.shapes[name])

    def __str__(self) -> str:
        lines = [str(step) for step in self.steps]
        lines += [f"loss: {self.loss}"] if self.loss else []
        return "\n".join(lines + [f"gradient of {name}: {value}" for name, value in self.gradients.items()])


def absorb_sign(factors: Sequence[Expr]) -> list[Expr] | None:
    """The factors of minus a product, if one is a difference that can be turned round for nothing."""
    for n, factor in enumerate(factors):
        if isinstance(factor, Add) and any(term.could_extract_minus_sign() for term in factor.args):
            return [*factors[:n], -factor, *factors[n + 1 :]]
    return None


def length_at(length: Expr, sizes: Mapping[str, int]) -> int:
    """The length of an axis at concrete sizes."""
    if isinstance(length, Size):
        return sizes[length.name]
    return max(0, int(length.xreplace({size: Rational(sizes[size.name]) for size in length.atoms(Size)})))
