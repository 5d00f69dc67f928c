"""Inputs that do not range freely: labels that are +1 or -1, and a dummy entry such as `x_0 = 1`.

Each gets a definition in a free quantity, so that the kernel and the search need to know nothing new.
"""

from collections.abc import Collection
from dataclasses import replace

from symbp.counterexamples import Counterexample
from symbp.network import Assumption, Cases, Entry, Indicator, Network
from symbp.notes.meaning.claims import Fixed

_BIT, _FREE = "#bit", "#free"


def with_signs(network: Network, names: Collection[str]) -> Network:
    """The network in which those of `names` that have no definition are 2b - 1, for a binary b."""
    free = [q for name, q in network.quantities.items() if name in names and q.body is None]
    signed = network.copy() if free else network
    for quantity in free:
        bit = replace(quantity, name=quantity.name + _BIT)
        signed.put(bit)
        signed.put(replace(quantity, role="defined", body=2 * bit.entry - 1))
        signed.assumptions = [a for a in signed.assumptions if a.name != quantity.name]
        signed.assumptions.append(Assumption(bit.name, "binary"))
    return signed


def with_entries(network: Network, entries: Collection[Fixed]) -> Network:
    """The network in which these entries have their values, where the quantity has no definition."""
    for fixed in entries:
        quantity = network.quantities.get(fixed.name)
        if quantity is None or quantity.body is not None or len(quantity.ranges) < -fixed.axis:
            continue
        network, body = network.copy(), fixed.value
        if fixed.axis:
            network.put(free := replace(quantity, name=quantity.name + _FREE))
            body = Cases(Indicator(quantity.ranges[fixed.axis].index, "=", fixed.at), body, 1, free.entry)
        network.put(replace(quantity, role="defined", body=body))
        network.assumptions = [a for a in network.assumptions if a.name != quantity.name]
    return network


def in_own_names(found: Counterexample) -> Counterexample:
    """The counterexample with the values of the notes' own quantities."""
    values = dict(found.values)
    for entry in [e for e in values if isinstance(e, Entry) and e.name.endswith((_BIT, _FREE))]:
        value = values.pop(entry)
        own = Entry(entry.name.rpartition("#")[0], *entry.indices)
        values[own] = 2 * value - 1 if entry.name.endswith(_BIT) else value
    return replace(found, values=values)
