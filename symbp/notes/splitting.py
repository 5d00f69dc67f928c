"""Where one model ends and the next begins."""

from dataclasses import dataclass
from math import inf

from symbp.notes.assembly import Assembler
from symbp.notes.judgement.judging import Judge, sides_of
from symbp.notes.meaning.models import Model
from symbp.notes.names.affine import affine_forms
from symbp.notes.names.equations import NOTES, Equation, is_backward
from symbp.notes.names.terms import arities, names, refs
from symbp.notes.scoping.definitions import Definition, choose, closure
from symbp.notes.scoping.scopes import about


@dataclass
class Stretch:
    """The equations of one model, the positions that it covers, and the equation that starts it."""

    equations: list[Equation]
    span: tuple[float, float]
    cause: Equation | None = None


class Splitter:
    def __init__(self, assembler: Assembler) -> None:
        self.assembler = assembler
        self.equations = [e for e in assembler.notes.equations if e.origin == NOTES]
        self.deriving = {e.section for e in self.equations if is_backward(e, assembler.backward)}
        self.first_seen = {(e.left, e.right): e.section for e in reversed(self.equations)}
        self.forward = {
            e: d
            for e in self.equations
            if (d := assembler.candidates.get(e)) and d.general and d.name not in assembler.backward
        }

    def stretches(self) -> list[Stretch]:
        starts: list[tuple[int, Equation | None]] = [(0, None)]
        current: dict[str, Definition] = {}
        inherited: dict[str, Definition] = {}
        counts: dict[str, tuple[int, int]] = {}
        for n, equation in enumerate(self.equations):
            definition = self.forward.get(equation)
            clash = self._clash(n, counts) or self._aside(n, starts[-1][0]) or self._layered(n, starts[-1][0])
            start = clash or (
                definition and (self._restart(n, definition, current) or self._spelt_out(n, definition))
            )
            if start and start > starts[-1][0]:
                starts.append((start, equation))
                inherited = {} if clash else inherited | current
                current = {d.name: d for e in reversed(self.equations[start:n]) if (d := self.forward.get(e))}
                counts = {} if clash else counts
                for earlier in range(start, n):
                    self._count(earlier, counts)
            if is_backward(equation, self.assembler.backward):
                # A derivation has now used what the model inherits, so to restate that starts another.
                current, inherited = inherited | current, {}
            self._count(n, counts)
            if definition is not None:
                known = current.get(definition.name, definition)
                current[definition.name] = choose([known, definition], self.assembler.by_name)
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

    def _count(self, n: int, counts: dict[str, tuple[int, int]]) -> None:
        equation = self.equations[n]
        for name, count in arities(equation.left, equation.right).items():
            if count or equation in self.forward:
                counts[name] = count, n

    def _clash(self, n: int, counts: dict[str, tuple[int, int]]) -> int | None:
        """A later section that gives letters other numbers of indices is about another model."""
        equation = self.equations[n]
        own = arities(equation.left, equation.right)
        clashes = [
            where
            for name, (count, where) in counts.items()
            if own.get(name, count) != count and (own[name] or equation in self.forward)
        ]
        if not clashes or self.equations[min(clashes)].section == equation.section:
            return None
        start = n
        while self.equations[start - 1].section == equation.section:
            start -= 1
        return start

    def _aside(self, n: int, start: int) -> int | None:
        """After a derivation, a section with no derivative whose definitions index its weights anew is a new
        topic.
        """
        equation = self.equations[n]
        if (
            equation not in self.forward
            or equation.section in self.deriving
            or self.equations[start].section == equation.section
        ):
            return None
        used = {
            (r.name, r.indices)
            for e in self.equations[start:n]
            if e.section in self.deriving
            for s in (e.left, e.right)
            for r in refs(s)
            if len(r.indices) == 2
        }
        own = [
            r for r in refs(equation.right) if len(r.indices) == 2 and r.name in {name for name, _ in used}
        ]
        return self._heading(n) if own and all((r.name, r.indices) not in used for r in own) else None

    def _layered(self, n: int, start: int) -> int | None:
        """After a derivation for one neuron's `wᵀx + b`, a forward pass with `w_{hj}` is another model."""
        equation = self.equations[n]
        layers = {r.name for r in refs(equation.right) if len(r.indices) == 2 and not r.capital}
        if equation not in self.forward or not layers or (run := self._run(n)) <= start:
            return None
        earlier = self.equations[start:run]
        forms = [form.total for form in affine_forms([e.right for e in earlier if e in self.forward])]
        neurons = {t.weight.name for t in forms if not t.index and not t.weight.capital}
        indexed = {r.name for e in earlier for r in refs(e.both) if len(r.indices) == 2}
        derived = any(is_backward(e, self.assembler.backward) for e in earlier)
        return run if derived and layers & neurons - indexed else None

    def _restart(self, n: int, definition: Definition, current: dict[str, Definition]) -> int | None:
        """Where the model starts in which `definition` replaces an earlier one, if it does."""
        earlier = current.get(definition.name)
        if earlier is None:
            return None
        heading, run = self._heading(n), self._run(n)
        if (
            definition.equation.derived
            or earlier.form == definition.form
            or earlier.equation.chain == definition.equation.chain
        ):
            return None
        follows_heading = heading is not None and earlier.equation.section != definition.equation.section
        if not follows_heading and not self._among_restatements(run, n, current):
            return None
        if self._agree(definition, current):
            return None
        return heading if follows_heading else run

    def _spelt_out(self, n: int, definition: Definition) -> int | None:
        """A section that defines L starts a model, if an earlier one took L for some function of Y."""
        vague = {
            fact.section
            for fact in self.assembler.notes.facts
            if fact.kind == "depends" and definition.name in about(fact)
        }
        first = self.assembler.by_name[definition.name][0] is definition
        used = any(section < definition.equation.section for section in vague & self.deriving)
        return self._heading(n) if first and used else None

    def _heading(self, n: int) -> int | None:
        """The first equation of the section, if no new derivative stands between its heading and `n`."""
        start = n
        while start and self.equations[start - 1].section == self.equations[n].section:
            start -= 1
            equation = self.equations[start]
            recalled = self.first_seen[equation.left, equation.right] < equation.section
            if is_backward(equation, self.assembler.backward) and not recalled:
                return None
        return start

    def _run(self, n: int) -> int:
        """The first of the forward equations that stand together with equation `n`."""
        start = n
        while start and self.equations[start - 1].section == self.equations[n].section:
            if is_backward(self.equations[start - 1], self.assembler.backward):
                break
            start -= 1
        return start

    def _among_restatements(self, run: int, n: int, current: dict[str, Definition]) -> bool:
        end = n
        while end < len(self.equations) and not is_backward(self.equations[end], self.assembler.backward):
            end += 1
        together = self.equations[run:end]
        again = {d.name for e in together if (d := self.forward.get(e)) and d.name in current}
        own = current[self.forward[self.equations[n]].name].equation
        return (
            own not in together
            and len({name for name in again if current[name].equation not in together}) > 1
        )

    def _agree(self, definition: Definition, current: dict[str, Definition]) -> bool:
        needed = closure([definition.name, *definition.reads], current)
        equations = [*(d.equation for name, d in current.items() if name in needed), definition.equation]
        scope = self.assembler.scope(
            equations, False, (equations[0].position, definition.equation.position + 1)
        )
        if definition.equation in scope.settled:
            # The earlier statement was only a sketch of this one, unless it has been differentiated.
            first, last = (self.equations.index(d.equation) for d in (current[definition.name], definition))
            return not any(
                is_backward(e, self.assembler.backward) and definition.name in names(e.left)
                for e in self.equations[first:last]
            )
        return Judge(Model(scope)).attempt(sides_of(definition.equation)).verdict == "proved"
