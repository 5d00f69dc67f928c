"""Constants that need no value from the user: the notes give one, or they count the entries along an axis."""

from collections.abc import Collection
from dataclasses import replace

from sympy import Basic, Expr, Pow

from symbp.network import Entry, Network, Size, Sum
from symbp.network.expressions import entries, nodes
from symbp.notes.forward.roles import factors
from symbp.notes.meaning.axes import ranged, with_ranges
from symbp.notes.meaning.models import Model
from symbp.notes.meaning.readings import Reading
from symbp.notes.names.terms import Ref
from symbp.notes.scoping.definitions import is_value

_SAMPLES = {"n", "m", "N", "M", "B"}
_WIDTHS = {"d", "D"}


def fix_constants(network: Network, model: Model, exempt: Collection[str]) -> list[str]:
    """Fix those that it can, apart from `exempt`, and tell what was assumed."""
    remarks = []
    values = {e.left: e.right for e in reversed(model.scope.equations) if is_value(e) and not e.skipped}
    for quantity in network.with_role("constant"):
        name = quantity.name
        if name in exempt or quantity.ranges:
            continue
        if (value := values.get(Ref(name))) is not None:
            body = model.lowering(Reading(), [value]).matrix(value).expr
            network.put(replace(quantity, role="defined", body=body))
        elif (size := _counted(network, model, name)) is not None:
            _rename_size(network, size, name)
            remarks.append(f"{name} is the length of the axis that is summed beside it")
    return remarks


def _counted(network: Network, model: Model, name: str) -> Size | None:
    """The unnamed size that the N of `(1/N) ‖Ŷ − Y‖²` or the d of `Q Kᵀ / √d` stands for."""
    letter = model.table.signatures[name].ref.style.letter
    parts = [p for reader in network.graph.readers[name] for p in nodes(network.quantities[reader].body)]
    below = [
        p for p in parts if isinstance(p, Pow) and p.exp.is_negative and entries(p.base) == (Entry(name),)
    ]
    scaled = [p for p in parts if p.is_Mul and any(factor in below for factor in factors(p))]
    if letter in _WIDTHS:
        summed = _widths(scaled, parts)
    else:
        summed = _samples(network, scaled, letter) if letter in _SAMPLES else set()
    size = summed.pop() if len(summed) == 1 else None
    return size if isinstance(size, Size) and size.name in model.table.axes.anonymous else None


def _widths(scaled: list[Basic], parts: list[Basic]) -> set[Expr]:
    """The lengths of the plain inner products that these products scale."""
    sums = [f for product in scaled for f in factors(product) if isinstance(f, Sum)]
    sums = sums or [s for s in parts if isinstance(s, Sum) and s.body in scaled]
    return set() if any(s.body.has(Sum) for s in sums) else {s.range.hi for s in sums}


def _samples(network: Network, scaled: list[Basic], letter: str) -> set[Expr]:
    """The lengths that are summed over and that no weight has. The n of (λ/n) ‖w‖² is not among them."""
    data = {q.name for q in (*network.with_role("input"), *network.with_role("target"))}
    sums = [s for product in scaled for s in nodes(product) if isinstance(s, Sum)]
    summed = {s.range.hi for s in sums if data & network.graph.sources(s)}
    rows = summed - {r.hi for q in network.with_role("parameter") for r in q.ranges}
    # Of a single sample, n may count the outputs; N or m is the size of a batch that is not written.
    return rows or (summed if letter == "n" else set())


def _rename_size(network: Network, size: Size, name: str) -> None:
    aliases: dict[Basic, Expr] = {size: Size(name)}
    del network.quantities[name]
    for quantity in list(network.quantities.values()):
        own = with_ranges(quantity.ranges, aliases)
        body = quantity.body
        if body is not None:
            body = ranged(body.xreplace({Entry(name): Size(name)}), own, aliases)
        network.put(
            replace(quantity, ranges=tuple(own[r.index.name].range for r in quantity.ranges), body=body)
        )
