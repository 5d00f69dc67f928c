"""Index expressions raised to matrix notation."""

from collections.abc import Sequence

from sympy import Expr

from symbp.network import Derivative, Entry, Index, Network, Range
from symbp.network.expressions import entries
from symbp.printing.matrix.names import capitalised, entry_axes, whole_tex, with_step_labels
from symbp.printing.matrix.raising import Raiser
from symbp.printing.matrix.shapes import NoMatrixForm
from symbp.printing.templates import plain_indices

__all__ = [
    "axes_of",
    "capitalised",
    "matrix_equation",
    "matrix_tex",
    "prefers_rows",
    "whole_tex",
    "with_step_labels",
]


def matrix_tex(
    network: Network, expr: Expr, ranges: Sequence[Range], rows: bool = False, as_written: bool = False
) -> str | None:
    """The array whose entry is `expr` as `ranges` run, rows first; None if it has no natural form.

    An index that numbers layers or time stays as a label, as does any that `ranges` leaves out.
    Vectors are columns, or with `rows` they are rows. `as_written` keeps the order of terms and factors.
    """
    labels = {
        symbol.name
        for entry in entries(expr)
        for index in entry.indices[: network.quantities[entry.name].labels]
        for symbol in index.free_symbols
    }
    axes = [r for r in ranges if r.index.name not in labels]
    try:
        return Raiser(network, rows, as_written).array(
            plain_indices(network, expr, [r.index.name for r in ranges]), axes
        )
    except NoMatrixForm:
        return None


def matrix_equation(
    network: Network, left: Expr, right: Expr, ranges: Sequence[Range] | None = None, rows: bool = False
) -> tuple[str, str] | None:
    """Both sides of an equation. By default its axes are those of the left side."""
    axes = axes_of(network, left) if ranges is None else ranges
    first, second = (matrix_tex(network, side, axes, rows) for side in (left, right))
    return None if first is None or second is None else (first, second)


def prefers_rows(network: Network) -> bool:
    """Whether vectors read best as rows: they do where they are added to each row of a batch."""
    axes = {name: len(q.ranges) - q.labels for name, q in network.quantities.items()}
    vectors = [q.name for q in network.with_role("parameter") if axes[q.name] == 1]
    return any(axes[q.name] == 2 for q in network.with_role("input")) and any(
        axes[reader] == 2 for name in vectors for reader in network.graph.readers[name]
    )


def axes_of(network: Network, expr: Expr) -> list[Range]:
    """The free axes of an expression as it is usually laid out: a Jacobian has a row for each output."""
    if isinstance(expr, Derivative):
        found = [*axes_of(network, expr.expression), *axes_of(network, expr.variable)]
    elif isinstance(expr, Entry):
        found = [Range(i, r.lo, r.hi) for i, r in entry_axes(network, expr) if isinstance(i, Index)]
    else:
        free = {symbol.name for symbol in expr.free_symbols if isinstance(symbol, Index)}
        parts = sorted(
            (axes_of(network, arg) for arg in expr.args if isinstance(arg, Expr)), key=len, reverse=True
        )
        found = [r for part in parts for r in part if r.index.name in free]
    return list({r.index.name: r for r in found}.values())
