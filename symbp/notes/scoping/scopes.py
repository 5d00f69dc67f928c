"""What one model consists of: its own equations, and the definitions that it takes from elsewhere."""

from collections import Counter
from dataclasses import dataclass, field, replace

from symbp.notes.names.equations import Declaration, Equation
from symbp.notes.names.symbols import LOSS_LETTERS
from symbp.notes.names.terms import Applied, Ref, Shorthand, Style, bare, refs
from symbp.notes.prose import Fact
from symbp.notes.scoping.definitions import Definition
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import Node, walk


@dataclass
class Scope:
    """`rivals` restate a forward quantity; `pieces` define single entries, such as the first of
    a recurrence.
    """

    equations: list[Equation]
    definitions: dict[str, Definition] = field(default_factory=dict)
    pieces: dict[str, list[Definition]] = field(default_factory=dict)
    rivals: list[Definition] = field(default_factory=list)
    settled: set[Equation] = field(default_factory=set)  # the equations that are no claims
    declarations: list[Declaration] = field(default_factory=list)
    ranges: list[tree.Range] = field(default_factory=list)
    mentions: list[Node] = field(default_factory=list)  # formulas with no sign, anywhere in the notes
    values: list[Equation] = field(default_factory=list)  # numbers for names, as in x_0 = 1
    facts: list[Fact] = field(default_factory=list)
    loss: Ref | None = None
    overruled: list[Definition] = field(default_factory=list)
    one_output: bool = False  # how a loss that comes out as a vector is read
    spare: list[Definition] = field(default_factory=list)  # a network's, for names that the notes define too

    def by_network(self) -> Scope:
        """With the network's forward pass in place of the notes' own, whose equations become claims."""
        own = [self.definitions[d.name] for d in self.spare]
        scope = self.supposing(*self.spare)
        return replace(
            scope, settled=self.settled - {d.equation for d in own}, rivals=[], spare=[], overruled=own
        )

    def supposing(self, *definitions: Definition) -> Scope:
        general = {d.name: d for d in definitions if d.general}
        pieces = {d.name: [d, *self.pieces.get(d.name, ())] for d in definitions if not d.general}
        return replace(self, definitions=self.definitions | general, pieces=self.pieces | pieces)

    def said(self, kind: str, *values: str) -> list[Ref]:
        """The names of which the prose says one of `values`."""
        facts = [f for f in self.facts if f.kind == kind and f.value in values and not f.negated]
        return [ref for fact in facts for subject in fact.subjects if (ref := name_of(subject))]

    def stated(self, kind: str) -> str | None:
        return next((f.value for f in self.facts if f.kind == kind and not f.negated), None)


def name_of(node: Node) -> Ref | None:
    node = bare(node)
    return node.function if isinstance(node, Applied) else node if isinstance(node, Ref) else None


def about(fact: Fact) -> set[str]:
    return {ref.name for subject in fact.subjects if (ref := name_of(subject))}


def find_loss(scope: Scope) -> Ref | None:
    """The scalar that `dW` is a gradient of, and whose derivatives are total."""
    sides = [side for e in scope.equations for side in (e.left, e.right)]
    parts = [part for side in (*sides, *(d.body for d in scope.definitions.values())) for part in walk(side)]
    tops = [bare(part.of) for part in parts if isinstance(part, tree.Derivative)]
    counts = Counter(ref.name for top in tops if (ref := name_of(top)))
    described = [r for f in scope.facts if f.kind == "depends" for s in f.subjects if (r := name_of(s))]
    said = [*scope.said("role", "loss"), *(r for r in described if r.name not in scope.definitions)]
    heads = [d.head for d in scope.definitions.values() if not d.backward]
    called = [top for top in tops if isinstance(top, Ref)]
    variables = {
        ref.name for part in parts if isinstance(part, tree.Derivative) for by in part.by for ref in refs(by)
    }
    read = {name for d in scope.definitions.values() if not d.backward for name in d.reads}
    options = [
        ref
        for ref in (*heads, *called)
        if (ref.style.letter in LOSS_LETTERS or ref in said) and not ref.scripts
    ]
    options = [
        r
        for r in options
        if counts[r.name] or r in said or ((r.capital or len(r.name) > 1) and r.name not in read)
    ]
    if not any(counts[ref.name] for ref in options):
        unknown = [
            r for r in called if r.name not in {*scope.definitions, *variables, *read} and not r.scripts
        ]
        options += [r for r in unknown if counts[r.name] > 1 and not r.style.bold]
    options = options or [r for r in said if not r.scripts and r.name not in read]
    if options:
        return max(options, key=lambda ref: (counts[ref.name] > 0, ref.name not in read, counts[ref.name]))
    if any(isinstance(part, Shorthand) for part in parts):
        return Ref("loss", style=Style("loss", r"\mathrm{loss}"))
    return None
