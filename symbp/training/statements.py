"""A plan's steps as the lines of a Python function, with short temporaries written where they are used."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from sympy import Expr, Symbol

from symbp.network import Size
from symbp.training.plan import (
    Contract,
    Gather,
    Loop,
    Map,
    Operation,
    Plan,
    Reduce,
    Ref,
    Step,
    operand,
    operations,
    reads,
)
from symbp.training.spelling import Code, Level, Speller, contraction, reduction

_INLINE_WIDTH = 56


class Statements:
    """`lines` compute what `steps` do; `code` then spells any array that they read or make."""

    def __init__(self, plan: Plan, speller: Speller, steps: Sequence[Step], results: Collection[str]) -> None:
        self.plan, self.speller, self.names = plan, speller, speller.names
        self.lines: list[str] = []
        self._uses = Counter([*results, *(name for step in operations(steps) for name in reads(step))])
        self._spelled: dict[str, Code] = {}  # temporaries, by the labels with which they were made
        self._held: dict[str, str] = {}  # the loop's axis, and its variable
        self._temporaries = 0
        self._divisors = _divisors(steps, results)
        looped = {name for s in steps if isinstance(s, Loop) for part in s.steps for name in reads(part)}
        for step in steps:
            if isinstance(step, Loop):
                self._loop(step)
            else:
                self._keep(step, self._value(step), inline=step.out.name not in looped)

    def code(self, array: Ref) -> Code:
        own = self._spelled.get(array.name) or Code(self.names.of(array.name), axes=array.axes)
        if len(own.axes) < len(array.axes):  # a loop's own temporary has no axis for the step
            return replace(own, axes=self._free(array.axes))
        own = replace(own, axes=array.axes)
        if not self._held.keys() & array.axes:
            return own
        return own.suffixed(_subscript([self._held.get(a, ":") for a in array.axes]), self._free(array.axes))

    def _free(self, axes: Iterable[str]) -> tuple[str, ...]:
        return tuple(axis for axis in axes if axis not in self._held)

    def _keep(self, step: Operation, value: Code, inline: bool) -> None:
        name = step.out.name
        if not name.startswith("#"):
            self.lines.append(f"{'    ' * bool(self._held)}{self.names.of(name)} = {value.text}")
        elif inline and self._uses[name] == 1 and len(value.text) <= _INLINE_WIDTH:
            self._spelled[name] = value
        else:
            self._spelled[name] = Code(self._temporary(), axes=value.axes)
            self.lines.append(f"{'    ' * bool(self._held)}{self._spelled[name].text} = {value.text}")

    def _temporary(self) -> str:
        self._temporaries += 1
        return self.names.of(f"t{self._temporaries}", "temporary")

    def _loop(self, loop: Loop) -> None:
        inside = Counter(ref.name for step in loop.steps for ref in step.operands)
        whole = [
            s.out for s in loop.steps if self._uses[s.out.name] > inside[s.out.name] or s.out.name[0] != "#"
        ]
        for array in whole:
            name = self._temporary() if array.name.startswith("#") else self.names.of(array.name)
            self._spelled[array.name] = Code(name, axes=array.axes)
            self.lines.append(f"{name} = np.zeros({self._tuple(self.plan.shapes[array.name])})")
        variable, positions = (
            self.names.of(loop.axis, "axis"),
            f"range({self.speller.spell(loop.length).text})",
        )
        self.lines.append(f"for {variable} in {f'reversed({positions})' if loop.reverse else positions}:")
        self._held = {loop.axis: variable}
        for step in loop.steps:
            if step.out in whole:
                self.lines.append(f"    {self.code(step.out).text} = {self._value(step).text}")
            else:
                self._keep(step, self._value(step), inline=True)
        self._held = {}

    def _tuple(self, lengths: Sequence[Expr]) -> str:
        return f"({', '.join(self.speller.spell(n).text for n in lengths)}{',' * (len(lengths) == 1)})"

    def _lengths(self, array: Ref) -> dict[str, Expr]:
        pairs = zip(array.axes, self.plan.shapes[array.name], strict=True)
        return {axis: length for axis, length in pairs if axis not in self._held}

    def _value(self, step: Operation) -> Code:
        axes = self._free(step.out.axes)
        if isinstance(step, Map):
            operands = {operand(n): self.code(r).along(axes) for n, r in enumerate(step.operands)}
            turned = {
                operand(n): 1 / operand(n) for n, r in enumerate(step.operands) if r.name in self._divisors
            }
            formula = step.formula.xreplace(turned)
            value = self.speller.spell(1 / formula if step.out.name in self._divisors else formula, operands)
            if set(axes) - {axis for r in step.operands for axis in r.axes}:
                shape = self._tuple(list(self._lengths(step.out).values()))
                value = Code(f"np.full({shape}, {value.text}, float)")
            return replace(value, axes=axes)
        if isinstance(step, Contract):
            return contraction(self.code(step.left), self.code(step.right), axes)
        if isinstance(step, Reduce):
            return reduction(self.code(step.source), step.kind.replace("product", "prod"), axes)
        if isinstance(step, Gather):
            return self._gather(step)
        return Code(
            f"np.arange({self.speller.spell(self.plan.shapes[step.out.name][0]).text}, dtype=float)",
            axes=axes,
        )

    def _gather(self, step: Gather) -> Code:
        lengths, shape = self._lengths(step.out), self.plan.shapes[step.source]
        source = self._spelled.get(step.source) or Code(self.names.of(step.source))
        held = {Symbol(axis): Code(variable) for axis, variable in self._held.items()}
        moving = [[a for a in lengths if p.has(Symbol(a))] for p in step.positions]
        if [axis for axes in moving for axis in axes] == list(lengths) and all(
            len(axes) < 2 for axes in moving
        ):
            parts = [self._slice(*x, lengths) for x in zip(step.positions, moving, shape, strict=True)]
            if all(parts):
                return source.suffixed(_subscript(parts), lengths)
            others = [n for n, part in enumerate(parts) if part != ":"]
            if len(others) == 1 and not moving[n := others[0]] and _is_whole(step.positions[n]):
                self.speller.helpers.add("at")
                position = self.speller.spell(step.positions[n], held).text
                return Code(f"at({source.text}, {position}, axis={n})", axes=tuple(lengths))
        self.speller.helpers.add("gather")
        counts = {
            Symbol(axis): Code(f"np.arange({self.speller.spell(length).text})", axes=(axis,)).along(
                list(lengths)
            )
            for axis, length in lengths.items()
        }
        positions = ", ".join(self.speller.spell(p, counts | held).text for p in step.positions)
        return Code(f"gather({source.text}, {positions})", axes=tuple(lengths))

    def _slice(self, position: Expr, axes: Sequence[str], length: Expr, lengths: dict[str, Expr]) -> str:
        """The subscript for one axis, if it is an index or a slice that stays inside at all sizes."""
        start = position - Symbol(axes[0]) if axes else position
        stop = start + (lengths[axes[0]] if axes else 1)
        if start.free_symbols - start.atoms(Size) or not _is_whole(start):
            return ""
        if not (_never_negative(start) and _never_negative(length - stop)):
            return ""
        first, last = (self.speller.spell(x).within(Level.SUM) for x in (start, stop))
        return f"{first * (start != 0)}:{last * (stop != length)}" if axes else first


def _divisors(steps: Sequence[Step], results: Collection[str]) -> set[str]:
    """Temporaries 1/x that only formulas read: they hold x instead, and their readers divide."""
    maps = [step for step in steps if isinstance(step, Map) and step.out.name.startswith("#")]
    other = {name for step in operations(steps) if not isinstance(step, Map) for name in reads(step)}
    inverses = {step.out.name for step in maps if step.formula.is_Pow and step.formula.exp.is_negative}
    return inverses - other - set(results)


def _is_whole(position: Expr) -> bool:
    return bool(position.xreplace({s: Size(s.name) for s in position.free_symbols}).is_integer)


def _never_negative(length: Expr) -> bool:
    lowest = {size: 1 + Symbol(size.name, nonnegative=True) for size in length.atoms(Size)}
    return bool(length.xreplace(lowest).is_nonnegative)


def _subscript(parts: list[str]) -> str:
    while len(parts) > 1 and parts[-1] == ":":
        parts = parts[:-1]
    return f"[{', '.join(parts)}]"
