"""Filling the gaps in notes from a network, by reading its definitions as if they stood in the notes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from symbp import networks
from symbp.network import Apply, Cases, Each, Network, Quantity
from symbp.network.expressions import entries, substitute
from symbp.notes.names.equations import Equation, Text
from symbp.notes.names.terms import limit_letters, names, refs
from symbp.notes.scoping.definitions import Definition, candidate
from symbp.notes.syntax import join_words, read_text
from symbp.notes.syntax.tree import Symbol
from symbp.printing.tex import tex

LEAST_SHARED = 5  # indexed names
LEAST_IN_ALL = 8


def as_text(network: Network) -> Text:
    """The network as notes of its own."""
    lines = [line for quantity in network.quantities.values() for line in _definition(network, quantity)]
    for name, function in network.functions.items():
        if function.body is not None and name not in Network("").functions:
            call = Apply(name, (), *function.parameters)
            lines.append(f"$${tex(call, network)} = {tex(function.body, network)}$$")
    for assumption in network.assumptions:
        words = {"sums to one": "a probability distribution"}.get(assumption.property, assumption.property)
        lines.append(f"${tex(network.quantities[assumption.name].entry, network)}$ is {words}.")
    return Text(join_words(read_text("\n\n".join(lines), f"{network.name}.md")), network.name)


def _definition(network: Network, quantity: Quantity) -> Iterable[str]:
    body = quantity.body
    if body is None or quantity.name[0] == "Δ":
        return
    left = tex(quantity.entry, network)
    if isinstance(body, Apply) and body.has(Each):
        sources = " and ".join(
            f"${tex(entry, network)}$"
            for entry in entries(body)
            if network.quantities[entry.name].role != "size"
        )
        yield f"The loss ${left}$ is some function of {sources}."
    elif isinstance(body, Cases) and quantity.name in network.graph.recurrent:
        step = quantity.ranges[0]
        first, start = (
            substitute(part, {step.index: step.lo}) for part in (quantity.entry, body.branches[0][1])
        )
        yield f"$${left} = {tex(body.branches[-1][1], network)}$$"
        yield f"$${tex(first, network)} = {tex(start, network)}$$"
    else:
        yield f"$${left} = {tex(body, network)}$$"


@dataclass(frozen=True)
class Notation:
    """A network's quantities with their indices, and what each of its definitions reads."""

    network: Network
    spellings: frozenset[tuple[str, tuple[Symbol, ...]]]

    def share(self, equations: Sequence[Equation]) -> float:
        """How much of the network these equations write in just its way; 0 unless it would fill a gap in
        them.
        """
        found = [ref for e in equations for side in (e.left, e.right) for ref in refs(side)]
        written = {(_stem(ref.name), ref.indices) for ref in found}
        shared = self.spellings & written
        indexed = {name for name, indices in shared if indices}
        own = {d.name: d for e in reversed(equations) if (d := candidate(e)) and d.general}
        quantities = self.network.quantities
        forward = [
            n for n, q in quantities.items() if q.body is not None and n not in self.network.graph.backward
        ]
        common = [n for n in forward if n in own and not own[n].backward]
        differing = [n for n in common if not self._reads_alike(own[n])]
        excerpt = not common and len({name for name, indices in written if indices} - indexed) < 2
        # A layer has few indexed names, so it must match in nearly all, and in its sizes.
        sizes = {x for e in equations for side in (e.left, e.right) for x in limit_letters(side)}
        alike = len(shared) >= LEAST_IN_ALL and not differing and sizes == set(self.network.size_names)
        if (
            (len(indexed) < LEAST_SHARED and not alike)
            or (2 * len(shared) < len(self.spellings) and not excerpt)
            or (2 < len(differing) == len(common) and len(shared) < 0.8 * len(self.spellings))
        ):
            return 0
        return len(shared) / len(self.spellings)

    def _reads_alike(self, definition: Definition) -> bool:
        return set(self.network.graph.reads[definition.name]) <= set(names(definition.body))


def _stem(name: str) -> str:
    return name.removeprefix("Δ").removesuffix("_k")


def notation(network: Network) -> Notation:
    quantities = [
        q for q in network.quantities.values() if q.role != "size" and q.name[0] != "Δ" and q.name != "eta"
    ]
    spellings = frozenset(
        (q.name, tuple(Symbol(r.index.name) for r in q.ranges[q.labels :])) for q in quantities
    )
    return Notation(network, spellings)


@cache
def _built_in(name: str) -> Notation:
    return notation(networks.load(name))


def best_match(equations: Sequence[Equation]) -> Notation | None:
    """The built-in network in whose notation the equations are plainly written, if just one is."""
    if _share_of_default(equations) > 0.75:
        return _built_in(networks.DEFAULT)
    shares = sorted(((_built_in(name).share(equations), name) for name in networks.NAMES), reverse=True)
    (best, name), (second, _) = shares[:2]
    return _built_in(name) if best > second and (best > 0.75 or name == networks.DEFAULT) else None


def _share_of_default(equations: Sequence[Equation]) -> float:
    return _built_in(networks.DEFAULT).share(equations)
