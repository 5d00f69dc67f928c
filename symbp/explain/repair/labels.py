"""What authors take for granted about the labels of a cross-entropy."""

from collections.abc import Iterator

from sympy import Expr, Mul

from symbp.network import Assumption, Claim, Each, Entry, Network
from symbp.network.expressions import nodes, over


def with_one_hot_labels(network: Network, claim: Claim) -> Iterator[tuple[Expr, Network]]:
    """Each array of labels that has no assumptions, and a copy of the network in which it is one-hot."""
    assumed = {assumption.name for assumption in network.assumptions}
    for name in sorted(_weights_of_logarithms(network, claim) - assumed):
        quantity = network.quantities[name]
        if quantity.body is not None or quantity.role == "parameter":
            continue
        for axis in (-1, -2)[: len(quantity.ranges)]:  # the classes run along the rows, or down the columns
            supposed = network.copy()
            supposed.assumptions += [Assumption(name, "binary"), Assumption(name, "sums to one", axis)]
            yield over(Each, quantity.entry, quantity.ranges), supposed


def _weights_of_logarithms(network: Network, claim: Claim) -> set[str]:
    """Each y in a y log p that the claim depends on."""
    sides = (claim.left, claim.right)
    names = {name for side in sides for name in network.graph.sources(side)}
    bodies = (network.quantities[name].body for name in names)
    products = (n for e in (*sides, *bodies) if e is not None for n in nodes(e) if isinstance(n, Mul))
    return {
        factor.name
        for product in products
        if any(factor.func.__name__ == "log" for factor in product.args)
        for factor in product.args
        if isinstance(factor, Entry)
    }
