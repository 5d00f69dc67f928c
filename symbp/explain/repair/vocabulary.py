"""What an author might have meant to write at some place: the network's names, at the indices at hand."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, product

from sympy import Expr, S

from symbp.explain.repair.probes import sizes_in
from symbp.explain.repair.trees import negated, power
from symbp.network import Apply, Claim, Entry, Index, Indicator, Network, Quantity, Range, Size
from symbp.network.expressions import add, entries, free_indices, nodes

_MOST_QUANTITIES, _MOST_PER_QUANTITY, _MOST_SIZES = 40, 6, 10


class Vocabulary:
    def __init__(self, network: Network, claim: Claim) -> None:
        self.network, self.claim = network, claim
        self.used = (*entries(claim.right), *entries(claim.left))

    @cached_property
    def quantities(self) -> list[Quantity]:
        """The nearest in the graph first."""
        graph, quantities = self.network.graph, self.network.quantities
        names = list(dict.fromkeys(entry.name for entry in self.used))
        for name in names:
            if len(names) < _MOST_QUANTITIES:
                names += [
                    n for n in dict.fromkeys([*graph.reads[name], *graph.readers[name]]) if n not in names
                ]
        names += [q.name for q in self.network.with_role("constant") if q.name not in names]
        # An update is a result, from which nobody derives another.
        return [quantities[n] for n in names if quantities[n].role != "size" and not n.startswith("Δ")]

    @cached_property
    def sizes(self) -> list[Size]:
        return sizes_in(self.network, self.claim)[:_MOST_SIZES]

    def axis(self, entry: Entry, position: int) -> tuple[Expr, Expr]:
        """The first and last value of an entry's index."""
        quantity = self.network.quantities[entry.name]
        r = quantity.ranges[position]
        return quantity.at(entry, r.lo, True), quantity.at(entry, r.hi, True)

    def is_label(self, entry: Entry, position: int) -> bool:
        recurrent = position == 0 and entry.name in self.network.graph.recurrent
        return recurrent or position < self.network.quantities[entry.name].labels

    def entries_of(self, quantity: Quantity, scope: Sequence[Range]) -> Iterator[Entry]:
        """The quantity at indices that fit its axes, and at the claim's labels or those next to them."""
        general = quantity.entry
        written = [i for e in self.used for n, i in enumerate(e.indices) if self.is_label(e, n)]
        bound = {r.index.name for r in scope}
        written = [i for i in written if all(index.name in bound for index in free_indices(i))]
        labels = list(dict.fromkeys([*written, *(i + step for i in written for step in (-1, 1))]))
        choices = [
            labels
            if self.is_label(general, n) and labels
            else [r.index for r in scope]
            if own.lo != own.hi
            else [own.lo]
            for n, own in enumerate(quantity.ranges)
        ]
        found = (Entry(quantity.name, *indices) for indices in islice(product(*choices), 200))
        return islice((entry for entry in found if self._fits(entry, scope)), _MOST_PER_QUANTITY)

    def _fits(self, entry: Entry, scope: Sequence[Range]) -> bool:
        bounds = {r.index.name: (r.lo, r.hi) for r in scope}
        return all(
            self.is_label(entry, n)
            or not isinstance(index, Index)
            or bounds[index.name] == self.axis(entry, n)
            for n, index in enumerate(entry.indices)
        )

    def factors(self, scope: Sequence[Range]) -> list[Expr]:
        """Entries, and the slopes and residuals that the chain rule makes of them."""
        named = [e for q in self.quantities for e in self.entries_of(q, scope) if e != self.claim.left]
        return list(
            dict.fromkeys([*named, *(made for entry in named for made in self._made_of(entry, named))])
        )

    def _made_of(self, entry: Entry, named: list[Entry]) -> Iterator[Expr]:
        quantity = self.network.quantities[entry.name]
        if quantity.role == "target":
            yield add(S.One, negated(entry))
            for other in named:
                if (
                    other.indices == entry.indices
                    and self.network.loss_name in self.network.graph.readers[other.name]
                ):
                    yield from [add(other, negated(entry))] * (other != entry)
        if quantity.body is None or entry.name in self.network.graph.backward:
            return
        yield add(S.One, negated(entry))
        yield add(S.One, negated(power(entry, 2)))
        body = quantity.at(entry, quantity.body)
        free = {index.name for index in free_indices(entry)}
        for node in nodes(body):
            if getattr(node, "is_Atom", True) or not isinstance(node, Expr) or isinstance(node, Entry):
                continue
            if all(index.name in free for index in free_indices(node)):
                yield from _slopes(node)


def _slopes(node: Expr) -> Iterator[Expr]:
    """What differentiating a part of a definition would leave behind."""
    if isinstance(node, Apply) and node.name == "relu":
        yield Indicator(node.arguments[0], ">", 0)
    elif isinstance(node, Apply) and len(node.arguments) == 1 and not node.slots:
        yield Apply(node.name, [(0,)], *node.arguments)
    elif node.is_Pow and node.base.is_Add:
        yield node.base
        yield from [power(node.base, S.Half)] * (abs(node.exp) == S.Half)
    elif node.is_Function:
        yield node
        yield from [add(S.One, negated(power(node, 2)))] * (node.func.__name__ == "tanh")
