"""Where one model ends and the next begins."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

from symbp.notes.definitions import Definition, closure
from symbp.notes.equations import NOTES, Equation
from symbp.notes.judging import Judge, sides_of
from symbp.notes.models import Model
from symbp.notes.scopes import Assembler
from symbp.notes.syntax.tree import walk
from symbp.notes.terms import Ref, has_derivative, names, refs


@dataclass
class Stretch:
    """The equations of one model, the positions that it covers, and the definition that starts it."""

    equations: list[Equation]
    span: tuple[float, float]
    cause: Definition | None = None


class Splitter:
    def __init__(self, assembler: Assembler) -> None:
        self.assembler = assembler
        self.equations = [e for e in assembler.notes.equations if e.origin == NOTES]
        self.forward = {
            e: d
            for e in self.equations
            if (d := assembler.candidates.get(e)) and d.general and d.name not in assembler.backward
        }

    def stretches(self) -> list[Stretch]:
        starts: list[tuple[int, Definition | None]] = [(0, None)]
        current: dict[str, Definition] = {}
        for n, equation in enumerate(self.equations):
            if (definition := self.forward.get(equation)) is None:
                continue
            start = self._new_start(n, definition, current)
            if start is not None and start > starts[-1][0]:
                starts.append((start, definition))
                current = {d.name: d for e in reversed(self.equations[start:n]) if (d := self.forward.get(e))}
            current.setdefault(definition.name, definition)
        ends = [*(start for start, _ in starts[1:]), len(self.equations)]
        edges = [-inf, *(self._edge(start) for start, _ in starts[1:]), inf]
        return [
            Stretch(self.equations[start:end], (edges[k], edges[k + 1]), cause)
            for k, ((start, cause), end) in enumerate(zip(starts, ends, strict=True))
        ]

    def _edge(self, start: int) -> int:
        """The position from which facts and shapes belong to the model that starts with this equation."""
        section = self.equations[start].section
        return max(self.equations[start - 1].position + 1, self.assembler.notes.sections.get(section, 0))

    def _new_start(self, n: int, definition: Definition, current: dict[str, Definition]) -> int | None:
        earlier = current.get(definition.name)
        heading, run = self._heading(n), self._run(n)
        if earlier is None:
            clashing = [d for d in current.values() if _clash(d, definition)]
            apart = clashing and all(d.equation not in self.equations[run:n] or d.equation.section != definition.equation.section for d in clashing)
            if not apart:
                return None
            return heading if heading is not None and clashing[-1].equation.section != definition.equation.section else run
        if earlier.form == definition.form or earlier.equation.chain == definition.equation.chain:
            return None
        follows_heading = heading is not None and earlier.equation.section != definition.equation.section
        if not follows_heading and not self._among_restatements(run, n, current):
            return None
        if self._agree(definition, current):
            return None
        return heading if follows_heading else run

    def _heading(self, n: int) -> int | None:
        """The first equation of the section, if no derivative stands between its heading and equation `n`."""
        start = n
        while start and self.equations[start - 1].section == self.equations[n].section:
            start -= 1
            if _is_backward(self.equations[start], self.assembler.backward):
                return None
        return start

    def _run(self, n: int) -> int:
        """The first of the forward equations that stand together with equation `n`."""
        start = n
        while start and self.equations[start - 1].section == self.equations[n].section:
            if _is_backward(self.equations[start - 1], self.assembler.backward):
                break
            start -= 1
        return start

    def _among_restatements(self, run: int, n: int, current: dict[str, Definition]) -> bool:
        end = n
        while end < len(self.equations) and not _is_backward(self.equations[end], self.assembler.backward):
            end += 1
        together = self.equations[run:end]
        again = {d.name for e in together if (d := self.forward.get(e)) and d.name in current}
        own = current[self.forward[self.equations[n]].name].equation
        return own not in together and len({name for name in again if current[name].equation not in together}) > 1

    def _agree(self, definition: Definition, current: dict[str, Definition]) -> bool:
        needed = closure([definition.name, *definition.reads], current)
        equations = [*(d.equation for name, d in current.items() if name in needed), definition.equation]
        scope = self.assembler.scope(equations, False, (equations[0].position, definition.equation.position + 1))
        if definition.equation in scope.settled:
            return True  # the earlier statement was only a sketch of this one
        return Judge(Model(scope)).attempt(sides_of(definition.equation)).verdict == "proved"


def _is_backward(equation: Equation, backward: set[str]) -> bool:
    sides = (equation.left, equation.right)
    return any(has_derivative(side) or backward & set(names(side)) for side in sides)


def _clash(a: Definition, b: Definition) -> bool:
    """Whether two definitions give one letter different numbers of indices, and so are of different models."""

    def arities(definition: Definition) -> dict[str, int]:
        found = [definition.head, *(r for r in refs(definition.body) if r not in definition.parameters)]
        indexed = any(isinstance(part, Ref) and part.indices for part in walk(definition.body))
        return {ref.name: len(ref.indices) for ref in found if indexed and not ref.style.bold}

    ours, theirs = arities(a), arities(b)
    return any(theirs.get(name, count) != count for name, count in ours.items())
