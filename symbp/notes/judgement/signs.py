"""Labels that are +1 or -1. Each is 2b - 1 for a binary b, which the kernel and the search both know."""

from collections.abc import Collection
from dataclasses import replace

from symbp.counterexamples import Counterexample
from symbp.network import Assumption, Entry, Network

_BIT = "#bit"


def with_signs(network: Network, names: Collection[str]) -> Network:
    """The network in which those of `names` that have no definition are ±1."""
    free = [q for name, q in network.quantities.items() if name in names and q.body is None]
    signed = network.copy() if free else network
    for quantity in free:
        bit = replace(quantity, name=quantity.name + _BIT)
        signed.put(bit)
        signed.put(replace(quantity, role="defined", body=2 * bit.entry - 1))
        signed.assumptions = [a for a in signed.assumptions if a.name != quantity.name]
        signed.assumptions.append(Assumption(bit.name, "binary"))
    return signed


def as_signs(found: Counterexample) -> Counterexample:
    """The counterexample with the labels' own values."""
    values = dict(found.values)
    for bit in [entry for entry in values if isinstance(entry, Entry) and entry.name.endswith(_BIT)]:
        values[Entry(bit.name.removesuffix(_BIT), *bit.indices)] = 2 * values.pop(bit) - 1
    return replace(found, values=values)
