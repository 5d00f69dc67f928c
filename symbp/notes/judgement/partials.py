"""∂u/∂v with the other named quantities held fixed: where that reading is plausible, and where the notes earn
it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations, islice

from sympy import Basic, Expr

from symbp.network import Claim, Derivative, Direct, Entry, Network, Partial
from symbp.network.expressions import entries, nodes, rebuild

MAX_VARIANTS = 16


@dataclass(frozen=True)
class Edge:
    """A derivative, less its indices. `omitted` are the quantities through which `by` also reaches `of`."""

    of: str
    by: str
    omitted: tuple[str, ...]


def edge_of(network: Network, node: Basic, losses: set[str]) -> Edge | None:
    if not isinstance(node, Partial) or node.expression.has(Derivative):
        return None
    graph, top, by = network.graph, node.expression, node.variable.name
    if isinstance(top, Entry) and top.name in losses:
        return None
    reads = graph.reads[top.name] if isinstance(top, Entry) else tuple(e.name for e in entries(top))
    omitted = tuple(name for name in dict.fromkeys(reads) if name != by and graph.reaches(by, name))
    if by not in reads or not omitted:
        return None
    return Edge(top.name if isinstance(top, Entry) else " ".join(sorted(set(reads))), by, omitted)


def edges(network: Network, expr: Expr, losses: set[str]) -> list[Edge]:
    return list(dict.fromkeys(edge for node in nodes(expr) if (edge := edge_of(network, node, losses))))


def variants(found: list[Edge]) -> Iterator[frozenset[Edge]]:
    """The sets of derivatives to hold direct: none, then all, then the others."""
    sizes = dict.fromkeys([0, len(found), *range(1, len(found))])
    return islice((frozenset(some) for size in sizes for some in combinations(found, size)), MAX_VARIANTS)


def held(network: Network, claim: Claim, direct: frozenset[Edge], losses: set[str]) -> Claim:
    def change(expr: Basic) -> Expr:
        if edge_of(network, expr, losses) in direct:
            return Direct(*expr.args)
        if isinstance(expr, Derivative) or not expr.has(Partial):
            return expr
        return rebuild(expr, [change(arg) for arg in expr.args])

    return replace(claim, left=change(claim.left), right=change(claim.right)) if direct else claim


def counts(network: Network, derivatives: Iterable[Derivative], edge: Edge) -> bool:
    """Whether a step with these derivatives is a total one by `edge.by` that counts a path which `edge`
    omits.
    """
    graph, found = network.graph, list(derivatives)

    def top(derivative: Derivative) -> str:
        return derivative.expression.name if isinstance(derivative.expression, Entry) else ""

    def between(name: str) -> bool:
        inside = name in graph.reads and name != edge.by and graph.reaches(edge.by, name)
        return inside and any(graph.reaches(name, other) for other in edge.omitted if other in graph.reads)

    totals = [d for d in found if isinstance(d, Partial) and d.variable.name == edge.by and top(d) != edge.of]
    return any(
        between(name) and other is not total and (name != top(total) or name in graph.recurrent)
        for total in totals
        for other in found
        for name in (top(other), other.variable.name)
    )
