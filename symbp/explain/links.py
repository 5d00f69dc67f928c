"""The chain rule as it is taught: which entries an entry feeds, and over which indices its paths add up."""

from dataclasses import dataclass

from sympy import Expr, S

from symbp.derivatives import edge
from symbp.explain import scopes
from symbp.explain.algebra import Algebra, expression, ordered
from symbp.explain.scopes import bare, scope_of
from symbp.network import Direct, Entry, Index, Indicator, Network, Range, Sum
from symbp.network.expressions import multiply, over, substitute
from symbp.printing.templates import spare_letter


@dataclass(frozen=True)
class Link:
    """`source` feeds `reader`, for each value of the indices in `summed`."""

    source: Entry
    reader: Entry
    summed: tuple[Range, ...]

    @property
    def factor(self) -> Expr:
        return Direct(self.reader, self.source)

    def carrying(self, *factors: Expr) -> Expr:
        return over(Sum, multiply(*factors), self.summed)


def links_of(
    network: Network, loss: str, source: Entry, ranges: tuple[Range, ...], jacobians: bool = False
) -> list[Link] | None:
    """The links from `source` towards the loss; None if they are not the same throughout `ranges`.

    With `jacobians`, a vector feeds every entry of another vector, if only with a factor 0.
    """
    graph, found = network.graph, []
    for name in sorted(graph.readers[source.name], key=graph.rank.__getitem__, reverse=True):
        if graph.reaches(name, loss):
            link, exists = _link(network, source, name, ranges, jacobians)
            if exists not in (S.Zero, S.One):
                return None
            found += [link] * (exists == 1)
    return found


def _link(
    network: Network, source: Entry, name: str, outer: tuple[Range, ...], jacobians: bool
) -> tuple[Link, Expr]:
    """The link to one reader, and the condition under which it exists."""
    quantity, algebra = network.quantities[name], Algebra(network)
    reader = Entry(name, *(bare(f"@{n}") for n in range(len(quantity.ranges))))
    axes = [
        Range(index, quantity.at(reader, r.lo, True), quantity.at(reader, r.hi, True))
        for index, r in zip(reader.indices, quantity.ranges, strict=True)
    ]
    slope = algebra.terms(edge(network, reader, source), scope_of([*outer, *axes]))
    shared = frozenset.intersection(*slope) if slope else frozenset()
    conditions = [base for base, _ in ordered(shared) if algebra.on_indices(base)]
    values: dict[Index, Expr] = {}
    summed: list[Range] = []
    guards: list[Expr] = [S.One if slope else S.Zero]
    vectors = all(len(q.ranges) - q.labels == 1 for q in (quantity, network.quantities[source.name]))
    for axis in axes:
        r = Range(axis.index, substitute(axis.lo, values, True), substitute(axis.hi, values, True))
        whole = jacobians and vectors and axis is axes[-1]
        here = [] if whole else [substitute(condition, values, True) for condition in conditions]
        if (value := _pinned(r.index, here)) is not None:
            guards += [Indicator(value, ">=", r.lo), Indicator(value, "<=", r.hi)]
        else:
            taken = {s.index.name for s in (*outer, *summed)}
            value = spare_letter(network, r, substitute(reader, values), taken)
            summed.append(Range(value, r.lo, r.hi))
        values[axis.index] = value
    running = {r.index.name for r in summed}
    guards += [
        c for c in (substitute(c, values) for c in conditions) if not running & set(map(str, c.free_symbols))
    ]
    exists = expression(algebra.terms(multiply(*guards), scope_of(outer)))
    own = {bare(r.index.name): r.index for r in outer}
    return Link(source, substitute(substitute(reader, values), own), tuple(summed)), exists


def _pinned(index: Index, conditions: list[Indicator]) -> Expr | None:
    """The one value of `index` that a delta allows, if no other index of the reader has a say in it."""
    for condition in conditions:
        if condition.relation == "=" and (c := scopes.slope(scopes.gap(condition), index)) in (1, -1):
            value = scopes.linear(index - scopes.gap(condition) / c)
            if not any(i.name.startswith("@") for i in value.atoms(Index)) and len(value.atoms(Index)) < 2:
                return value
    return None
