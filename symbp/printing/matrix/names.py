"""How a quantity is written as a whole."""

import re
from dataclasses import replace

from sympy import Expr

from symbp.network import Each, Entry, Index, Network, Range
from symbp.network.expressions import over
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


def capitalised(network: Network) -> Network:
    """A copy whose matrices are written with capitals, where the capital means nothing else."""
    used, result = symbols_in_use(network), network.copy()
    for quantity in network.quantities.values():
        pattern = template(quantity)
        found = _LETTER.match(pattern)
        if len(quantity.ranges) - quantity.labels == 2 and found and found[2].upper() not in used:
            result.put(replace(quantity, tex=found[1] + found[2].upper() + pattern[found.end() :]))
    return result
