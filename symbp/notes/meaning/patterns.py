"""The general term behind dots: in `a_1 + ⋯ + a_n`, and in a vector or matrix that is written out."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sympy import Expr, Integer, S

from symbp.network import Cases, Indicator
from symbp.network.expressions import multiply, substitute
from symbp.notes.meaning.axes import Axis, Known
from symbp.notes.meaning.readings import Doubt
from symbp.notes.meaning.values import Value
from symbp.notes.names.terms import NotUnderstood, Ref, is_number, letters, put_indices
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import Node, Symbol, children, map_children

if TYPE_CHECKING:
    from symbp.notes.meaning.lowering import Lowering

MAX_ENTRIES = 400
Pairs = set[tuple[Node, Node]]


def generalise(a: Node, b: Node, index: Symbol, pairs: Pairs) -> Node | None:
    """The term that is `a` at one index and `b` at another; `pairs` collects those indices."""
    if a == b:
        return a
    if is_number(a) and (is_number(b) or (letters(b) and isinstance(b, Symbol | tree.Add | Ref))):
        pairs.add((a, b))
        return index
    ours, theirs = list(children(a)), list(children(b))
    if type(a) is not type(b) or not ours or len(ours) != len(theirs):
        return None
    if any(getattr(a, key, None) != getattr(b, key, None) for key in ("name", "signs", "kind", "primes")):
        return None
    merged = [generalise(x, y, index, pairs) for x, y in zip(ours, theirs, strict=True)]
    if any(part is None for part in merged):
        return None
    parts = iter(merged)
    return map_children(a, lambda child: next(parts) or child)


def _general(items: Sequence[Node], index: Symbol) -> Node | None:
    """The one term of which `items` are the first, some more, and the last."""
    pairs: Pairs = set()
    pattern = generalise(items[0], items[-1], index, pairs) if len(items) > 1 else None
    if pattern is None or len(pairs) > 1:
        return None
    for n, item in enumerate(items[1:-1], 1):
        own: Pairs = set()
        if generalise(items[0], item, index, own) != pattern or len(own) > 1:
            return None
        if any(is_number(b) and float(b.text) != float(a.text) + n for a, b in own):  # type: ignore[attr-defined]
            return None
    return pattern


def written_out(low: Lowering, node: tree.Matrix | tree.Tuple, like: Value | None) -> Value:
    """A vector or a matrix of scalars. With dots it is as long as its neighbours need."""
    rows = [row.items for row in node.rows] if isinstance(node, tree.Matrix) else [node.items]
    dotted = any(isinstance(item, tree.Dots) for row in rows for item in row)
    kept = [[item for item in row if not isinstance(item, tree.Dots)] for row in rows]
    kept = [row for row in kept if row]
    if (
        not kept
        or len({len(row) for row in kept}) > 1
        or sum(map(len, kept)) > MAX_ENTRIES
        or getattr(node, "bracket", "") == "|"
    ):
        raise _unclear(node)
    value = _dotted(low, node, kept) if dotted else _entries(low, node, kept)
    low.arrays = True
    low.reading.doubts.append(
        Doubt("it has a vector or matrix that is written out", "state its general entry")
    )
    if not dotted and not any(isinstance(part, Ref) for part in tree.walk(node)):
        low.reading.doubts.pop()
    return Value(value.shape, value.at, loose=isinstance(node, tree.Tuple))


def _unclear(node: Node) -> NotUnderstood:
    return NotUnderstood(
        "the pattern of these entries is not clear", "write one equation for the general entry", node.span
    )


def _entries(low: Lowering, node: Node, rows: list[list[Node]]) -> Value:
    values = [[low.matrix(item) for item in row] for row in rows]
    if any(value.rank for row in values for value in row):
        raise NotUnderstood("a matrix of blocks is not read", "write one equation for each block", node.span)
    shape = tuple(Known(S.One, Integer(n)) if n > 1 else None for n in (len(rows), len(rows[0])))

    def at(i: Any, j: Any) -> Expr:
        def where(r: int, c: int) -> Expr:
            return multiply(*(Indicator(x, "=", n) for x, n in ((i, r), (j, c)) if x is not None))

        return Cases(
            *(
                x
                for r, row in enumerate(values, 1)
                for c, v in enumerate(row, 1)
                for x in (where(r, c), v.expr)
            )
        )

    return Value(shape, at)


def _dotted(low: Lowering, node: Node, rows: list[list[Node]]) -> Value:
    down, across = (Symbol(f"{letter}{'′' * (len(low.slots) + 1)}") for letter in "ij")
    lines = [row[0] if len(row) == 1 else _general(row, across) for row in rows]
    found = [line for line in lines if line is not None]
    pattern = None if len(found) < len(lines) else found[0] if len(found) == 1 else _general(found, down)
    if pattern is None:
        raise _unclear(node)
    runs = [(down, len(rows) > 1), (across, len(rows[0]) > 1)]
    with low.binding({symbol.name: low.table.axes.local() for symbol, used in runs if used}) as slots:
        entry = low.matrix(pattern)
    own = [slots[symbol.name] if used else None for symbol, used in runs]
    if entry.rank > 1 or (entry.rank and None not in own):
        raise _unclear(node)
    # A row of vectors is the matrix with those columns, and a column of vectors the one with those rows.
    shape: list[Axis | None] = [slot.axis if slot else entry.axes[0] if entry.rank else None for slot in own]

    def at(*ix: Any) -> Expr:
        inner = [i for i, slot in zip(ix, own, strict=True) if slot is None and entry.rank]
        return substitute(
            entry.entry(inner), {slot.index: i for i, slot in zip(ix, own, strict=True) if slot}
        )

    return Value(tuple(shape), at)


def at_number(pattern: Node, index: Symbol, number: int) -> Node:
    return put_indices(pattern, {index.name: tree.Number(str(number))})
