"""Indices that are swapped, shifted or simply wrong."""

from collections.abc import Iterator
from itertools import combinations

from sympy import Expr, S

from symbp.explain.repair.editor import SHOULD_BE, Editor
from symbp.explain.repair.trees import Edit, Site
from symbp.network import Entry
from symbp.network.expressions import entries, free_indices, substitute
from symbp.printing.matrix import axes_of, matrix_tex


def _with_index(entry: Entry, position: int, index: Expr) -> Entry:
    return Entry(entry.name, *(index if n == position else old for n, old in enumerate(entry.indices)))


def swapped_indices(editor: Editor, site: Site) -> Iterator[Edit]:
    entry = site.node
    for m, n in combinations(range(len(entry.indices)), 2):
        new = _with_index(_with_index(entry, m, entry.indices[n]), n, entry.indices[m])
        if editor.matrix and not editor.vocabulary.is_label(entry, m):
            missing = _transposes(editor, site.put(new)) > _transposes(editor, editor.claim.right)
            words = "{0} lacks a transpose" if missing else "{0} should not be transposed"
            whole = site.parent.node if site.parent and site.is_variable else entry  # dS, and not its S
            yield from editor.change(site, new, "transpose", words, (whole,))
        else:
            yield from editor.change(site, new, "index", f"the indices are swapped: {SHOULD_BE}")


def _transposes(editor: Editor, expr: Expr) -> int:
    written = matrix_tex(editor.network, expr, axes_of(editor.network, editor.claim.left), editor.rows)
    return (written or "").count(r"\top")


def traded_indices(editor: Editor, site: Site) -> Iterator[Edit]:
    """Two symbols with each other's index."""
    for other, both in editor.later_entries(site) if not editor.matrix else ():
        a, b = site.node, other.node
        if a.indices and b.indices and a.indices[-1] != b.indices[-1]:
            first, second = (_with_index(e, len(e.indices) - 1, f.indices[-1]) for e, f in ((a, b), (b, a)))
            if editor.is_in_scope(first, site) and editor.is_in_scope(second, other):
                yield Edit("index", "{0} and {1} have each other's index", (a, b), both(first, second))


def shifted_indices(editor: Editor, site: Site) -> Iterator[Edit]:
    entry = site.node
    for n, index in enumerate(entry.indices):
        what = "layer or time step" if editor.vocabulary.is_label(entry, n) else "index"
        for step in (1, -1):
            new = _with_index(entry, n, index + step)
            yield from editor.change(site, new, "off by one", f"the {what} is off by one: {SHOULD_BE}")


def other_indices(editor: Editor, site: Site) -> Iterator[Edit]:
    entry = site.node
    for n, index in enumerate(entry.indices):
        options = [r.index for r in site.scope]
        for part in free_indices(index):
            options += [
                substitute(index, {part: new}, True) for new in (-part, *(r.index for r in site.scope))
            ]
        options += _computed_indices(editor, entry, n, site)
        words = f"the index is wrong: {SHOULD_BE}"
        if editor.matrix and not editor.vocabulary.is_label(entry, n):
            words = "{0} enters the product at the wrong place"
        for option in dict.fromkeys(options):
            if option != index:
                yield from editor.change(site, _with_index(entry, n, option), "index", words)


def flipped_offsets(editor: Editor, site: Site) -> Iterator[Edit]:
    """A convolution's kernel is turned round along all its axes at once."""
    free = {r.index.name for r in editor.sites[0].scope}
    flips = {i: -i for i in free_indices(*(i for i in site.node.indices if i.args)) if i.name not in free}
    if len(flips) > 1:
        words = f"the offsets have the wrong sign: {SHOULD_BE}"
        yield from editor.change(site, substitute(site.node, flips), "index", words)


def _computed_indices(editor: Editor, entry: Entry, position: int, site: Site) -> Iterator[Expr]:
    """The arithmetic of the definitions, such as a stride, put into this index."""
    index = entry.indices[position]
    bodies = (q.body for q in editor.vocabulary.quantities if q.body is not None)
    computed = {i.expand() for body in bodies for e in entries(body) for i in e.indices if i.args}
    strides = {i.coeff(part) for i in computed for part in free_indices(i)} - {S.One, S.Zero}
    for part in free_indices(index):
        yield from (substitute(index, {part: s * part}, True) for s in sorted(strides, key=str))
    if computed and not editor.vocabulary.is_label(entry, position):
        yield from (index + sign * r.index for r in site.scope for sign in (1, -1))


def renamed(editor: Editor) -> Iterator[Edit]:
    """Changes of a free index on the whole side."""
    right, free = editor.claim.right, [r.index for r in editor.sites[0].scope]
    for a, b in combinations(free, 2):
        result = substitute(right, {a: b, b: a})
        if editor.matrix:
            yield Edit("transpose", "the whole side should be transposed", (), result)
            continue
        yield Edit("index", "{0} and {1} are swapped", (a, b), result)
        for old, new in ((a, b), (b, a)):
            yield Edit(
                "index", f"the index {SHOULD_BE} throughout", (old, new), substitute(right, {old: new})
            )
    for index in free:
        for shifted in (index + 1, index - 1):
            words = f"the whole side is off by one: {SHOULD_BE}"
            yield Edit("off by one", words, (index, shifted), substitute(right, {index: shifted}))
