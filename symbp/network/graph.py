"""Which quantity depends on which."""

from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter

from sympy import Expr

from symbp.errors import DefinitionError
from symbp.network.expressions import Apply, Binder, Derivative, Entry, entries, nodes, substitute
from symbp.network.functions import Function
from symbp.network.model import Quantity


class Graph:
    """The dependencies of a network. It exists only if every definition is well founded.

    Definitions may form a cycle only as a recurrence: around the cycle the first index never rises, and it
    falls at least once.
    """

    def __init__(self, quantities: Mapping[str, Quantity], functions: Mapping[str, Function]) -> None:
        self._quantities, self._functions = quantities, functions
        self._ancestors: dict[str, frozenset[str]] = {}
        self._uses = {n: self.uses(q.body) if q.body is not None else () for n, q in quantities.items()}
        self.reads = {name: tuple(dict.fromkeys(e.name for e in used)) for name, used in self._uses.items()}
        self.readers: dict[str, list[str]] = {name: [] for name in quantities}
        for name, read in self.reads.items():
            for source in read:
                if source not in quantities:
                    raise DefinitionError(f"{name} uses {source}, which is not in the network")
                self.readers[source].append(name)
        self.recurrent = frozenset(name for name in quantities if name in self.ancestors(name))
        self.order = self._sort()
        self.rank = {name: n for n, name in enumerate(self.order)}
        self._leads: dict[tuple[str, str], int | None] = {}
        # Error terms and updates: what is defined by a derivative, or from something that is.
        named = {n for n, q in quantities.items() if q.body is not None and q.body.has(Derivative)}
        self.backward = frozenset(
            n for n in quantities if n in named or not named.isdisjoint(self.ancestors(n))
        )

    def uses(self, expr: Expr, inside: tuple[str, ...] = ()) -> tuple[Entry, ...]:
        """The entries of `expr`, and of the definitions of the functions that it calls."""
        found = entries(expr)
        for name in dict.fromkeys(node.name for node in nodes(expr) if isinstance(node, Apply)):
            if name in inside:
                raise DefinitionError(f"the function {name} is defined through itself")
            if name in self._functions and (body := self._functions[name].body) is not None:
                found += self.uses(body, (*inside, name))
        return found

    def ancestors(self, name: str) -> frozenset[str]:
        """All that `name` is computed from."""
        if name not in self._ancestors:
            found: set[str] = set()
            pending = list(self.reads[name])
            while pending:
                source = pending.pop()
                if source not in found:
                    found.add(source)
                    if source in self._ancestors:
                        found |= self._ancestors[source]
                    else:
                        pending += self.reads[source]
            self._ancestors[name] = frozenset(found)
        return self._ancestors[name]

    def sources(self, *exprs: Expr) -> frozenset[str]:
        """The quantities that these expressions name, and all that those are computed from."""
        names = frozenset(entry.name for expr in exprs for entry in self.uses(expr))
        return names.union(*map(self.ancestors, names))

    def reaches(self, source: str, name: str) -> bool:
        """Whether `name` is `source` or is computed from it."""
        return source == name or source in self.ancestors(name)

    def as_stated(self, names: Collection[str]) -> list[str]:
        """The names in the order in which they were stated, but each after what it reads in the same step."""
        done: dict[str, None] = {}
        for name in self._quantities:
            pending = [name] if name in names else []
            while pending:
                last = pending[-1]
                missing = [r for r in self.reads[last] if r not in done and self.rank[r] < self.rank[last]]
                pending += reversed(missing)
                if not missing:
                    done[pending.pop()] = None
        return list(done)

    def same_recurrence(self, a: str, b: str) -> bool:
        return a in self.ancestors(b) and b in self.ancestors(a)

    def is_chain(self, name: str) -> bool:
        """Whether one number, `name[t - 1]`, is all that its recurrence carries from a step to the next."""
        members = [member for member in self.recurrent if self.same_recurrence(member, name)]
        carried = {(e.name, self._shift(m, e)) for m in members for e in self._uses[m] if self._lags(m, e)}
        return len(self._quantities[name].ranges) == 1 and carried == {(name, -1)}

    def depth(self, name: str) -> int:
        """A number that rises along every edge, except within a recurrence, whose members share it."""
        return len(self.ancestors(name)) + (name not in self.ancestors(name))

    def lead(self, name: str, source: str) -> int | None:
        """The c such that `name[t]` depends on `source[s]` only for s ≤ t + c, if first indices keep step."""
        if (name, source) not in self._leads:
            self._leads[name, source] = self._longest_path(name, source)
        return self._leads[name, source]

    def _longest_path(self, name: str, source: str) -> int | None:
        best: dict[str, int] = {}
        pending = [(name, 0)]
        while pending:
            reader, lead = pending.pop()
            for used in self._uses[reader]:
                if self.reaches(source, used.name):
                    if (shift := self._shift(reader, used)) is None:
                        return None
                    if used.name not in best or lead + shift > best[used.name]:
                        best[used.name] = lead + shift
                        pending.append((used.name, lead + shift))
        return best.get(source)

    def _sort(self) -> tuple[str, ...]:
        """Sources first; within a recurrence, the order of one step."""
        now = {name: [e.name for e in used if not self._lags(name, e)] for name, used in self._uses.items()}
        try:
            within = list(TopologicalSorter(now).static_order())
        except CycleError as error:
            raise DefinitionError("these definitions form a cycle: " + " → ".join(error.args[1])) from None
        # A recurrence moves as one block, after all that any of its members reads.
        block = {
            name: min(n for n in self.recurrent if self.same_recurrence(n, name)) for name in self.recurrent
        }
        return tuple(sorted(within, key=lambda name: (self.depth(name), block.get(name, ""))))

    def _lags(self, name: str, used: Entry) -> bool:
        """Whether `used` is an earlier step of the recurrence that `name` belongs to."""
        if not self.same_recurrence(name, used.name):
            return False
        if (shift := self._shift(name, used)) is None or shift > 0:
            raise DefinitionError(
                f"{self._quantities[name].entry} is defined through {used}, which is computed from {name}: "
                "a cycle, unless the first index steps back"
            )
        return shift < 0

    def _shift(self, name: str, used: Entry) -> int | None:
        """The first index of `used` less that of its reader, if that is a constant."""
        quantity = self._quantities[name]
        if not quantity.ranges or not used.indices:
            return None
        step = quantity.ranges[0].index
        bodies = [quantity.body, *(f.body for f in self._functions.values() if f.body is not None)]
        if any(
            isinstance(n, Binder) and n.range.index.name == step.name for body in bodies for n in nodes(body)
        ):
            return None
        shift = (substitute(used.indices[0], {step: step}, True) - step).expand()
        return int(shift) if shift.is_Integer else None
