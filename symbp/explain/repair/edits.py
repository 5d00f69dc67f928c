"""The small changes that undo people's usual mistakes, the likeliest first."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from sympy import Add, Expr, Mul, Rational, S

from symbp.explain.repair import index_edits, sum_edits, symbol_edits
from symbp.explain.repair.editor import Editor
from symbp.explain.repair.trees import Edit, Site, negated, unsigned
from symbp.network import Binder, Entry, Indicator, Size, Sum

# Each family of edits, and the nodes that it applies to.
_FAMILIES: tuple[tuple[type, Callable[[Editor, Site], Iterator[Edit]]], ...] = (
    (Expr, sum_edits.missing_sums),
    (Sum, sum_edits.extra_sums),
    (Binder, sum_edits.limits),
    (Entry, index_edits.swapped_indices),
    (Entry, index_edits.shifted_indices),
    (Entry, index_edits.other_indices),
    (Expr, symbol_edits.dropped),
    (Expr, symbol_edits.exponents),
    (Size, symbol_edits.other_sizes),
    (Expr, symbol_edits.other_functions),
    (Indicator, symbol_edits.other_indicators),
    (Entry, symbol_edits.other_symbols),
    (Entry, symbol_edits.exchanged),
    (Add, symbol_edits.terms_regrouped),
    (Mul, symbol_edits.factors_regrouped),
    (Rational, symbol_edits.other_numbers),
    (Expr, sum_edits.hidden_sums),
)


def sign_edits(editor: Editor) -> Iterator[Edit]:
    words = "the sign is wrong: the sides differ by a factor {0}"
    yield Edit("sign", words, (S.NegativeOne,), negated(editor.claim.right))
    # Where either of two signs would do, the later one is the likelier to be wrong.
    for site in sorted(editor.sites, key=lambda site: site.position == 0):
        if site.parent is not None and site.is_term and not site.under(Sum):
            words = "{0} has the wrong sign" if site.under(Add) else "the sign of {0} inside {1} is wrong"
            parts = (unsigned(site.node), site.parent.node)
            yield from editor.change(site, negated(site.node), "term sign", words, parts)


def small_edits(editor: Editor) -> Iterator[Edit]:
    for kind, family in _FAMILIES:
        for site in editor.sites:
            if isinstance(site.node, kind):
                yield from family(editor, site)
    yield from index_edits.renamed(editor)
