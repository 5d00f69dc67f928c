"""How a quantity is written as a whole."""

import re
from dataclasses import replace

from sympy import Expr

from symbp.network import Each, Entry, Index, Network, Range
from symbp.network.expressions import entries, free_indices, over
from symbp.printing.templates import symbols_in_use, template
from symbp.printing.tex import TexPrinter

# The letter that names a quantity, after any accents, fonts, Δ or the d of a gradient.
_LETTER = re.compile(
    r"((?:\\Delta ?|d(?=[A-Za-z\\])|\\(?:hat|bar|tilde|mathbf|boldsymbol)\{)*+)([a-z])(?![A-Za-z])"
)


def entry_axes(network: Network, entry: Entry) -> list[tuple[Expr, Range]]:
    """Each index of an entry that is no label, with the range of its axis."""
    quantity = network.quantities[entry.name]
    pairs = list(zip(entry.indices, quantity.ranges, strict=True))[quantity.labels :]
    return [
        (i, Range(r.index, quantity.at(entry, r.lo, True), quantity.at(entry, r.hi, True))) for i, r in pairs
    ]


def whole_tex(network: Network, entry: Entry) -> str:
    """The vector or matrix that `entry` belongs to: its symbol and labels, without the other indices."""
    labels = entry.indices[: network.quantities[entry.name].labels]
    running = [Index(f"#{n}", 1) for n in range(len(entry.indices) - len(labels))]
    whole = over(Each, Entry(entry.name, *labels, *running), [index.range for index in running])
    written = re.sub(" ([+-]) ", r"\1", TexPrinter(network).whole(whole))
    # Brackets that only held the indices off, as in (W_f)_{ij}.
    held = re.fullmatch(r"\(([^()]*)\)|\[([^\[\]]*)\]", written)
    return held[1] or held[2] if held else written


def with_step_labels(network: Network) -> Network:
    """A copy in which all that steps along with a recurrence has the step as a label, and not as an axis."""
    result = network.copy()
    while network.graph.recurrent and (found := _unlabelled_steps(result)):
        for name in found:
            result.put(replace(result.quantities[name], labels=1))
    return result


def _unlabelled_steps(network: Network) -> set[str]:
    """The quantities whose first index is a label of another in the same definition."""
    found, quantities = set(), network.quantities
    for quantity in network.with_role("defined"):
        used = [e for e in (quantity.entry, *entries(quantity.body)) if e.indices]
        steps = {i.name for e in used if quantities[e.name].labels for i in free_indices(e.indices[0])}
        found |= {e.name for e in used if any(i.name in steps for i in free_indices(e.indices[0]))}
    return {name for name in found if not quantities[name].labels}


def capitalised(network: Network) -> Network:
    """A copy whose matrices are written with capitals, where the capital means nothing else."""
    used, result = symbols_in_use(network), network.copy()
    for quantity in network.quantities.values():
        pattern = template(quantity)
        found = _LETTER.match(pattern)
        if len(quantity.ranges) - quantity.labels == 2 and found and found[2].upper() not in used:
            result.put(replace(quantity, tex=found[1] + found[2].upper() + pattern[found.end() :]))
    return result
