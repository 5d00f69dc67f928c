"""The small changes that undo people's usual mistakes, the likeliest first."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from sympy import Add, Expr, Mul, Rational, S

from symbp.explain.repair import index_edits, sum_edits, symbol_edits
from symbp.explain.repair.editor import Editor
from symbp.explain.repair.trees import Edit, Site, negated, unsigned
from symbp.network import Binder, Cases, Entry, Indicator, Size, Sum

# A family of edits, after the nodes that it applies to.
_Family = tuple[type, Callable[[Editor, Site], Iterator[Edit]]]
_PAIRED: tuple[_Family, ...] = (
    (Expr, sum_edits.missing_sums),
    (Entry, index_edits.swapped_indices),
    (Entry, index_edits.shifted_indices),
    (Size, symbol_edits.other_sizes),
    (Binder, sum_edits.axis_limits),
    (Binder, sum_edits.limits),
)
_FAMILIES: tuple[_Family, ...] = (
    (Expr, sum_edits.missing_sums),
    (Binder, sum_edits.axis_limits),
    (Sum, sum_edits.extra_sums),
    (Binder, sum_edits.limits),
    (Entry, index_edits.swapped_indices),
    (Entry, index_edits.shifted_indices),
    (Entry, index_edits.other_indices),
    (Entry, index_edits.flipped_offsets),
    (Expr, symbol_edits.dropped),
    (Expr, symbol_edits.exponents),
    (Size, symbol_edits.other_sizes),
    (Expr, symbol_edits.scaled_arguments),
    (Expr, symbol_edits.other_functions),
    (Indicator, symbol_edits.other_indicators),
    (Cases, symbol_edits.swapped_cases),
    (Expr, sum_edits.hidden_sums),
    (Entry, symbol_edits.other_symbols),
    (Entry, index_edits.traded_indices),
    (Entry, symbol_edits.exchanged),
    (Mul, symbol_edits.dropped_together),
    (Add, symbol_edits.terms_regrouped),
    (Mul, symbol_edits.factors_regrouped),
    (Rational, symbol_edits.other_numbers),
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
    yield from _edits(editor, _FAMILIES)
    yield from index_edits.renamed(editor)


def limit_edits(editor: Editor) -> Iterator[Edit]:
    return _edits(editor, [(Binder, sum_edits.axis_limits)])


def paired_edits(editor: Editor) -> Iterator[Edit]:
    """Two edits, of the few families that are small enough to be combined."""
    for first in chain(sign_edits(editor), _edits(editor, _PAIRED)):
        mended = editor.after(first)
        yield from map(first.then, chain(sign_edits(mended), _edits(mended, _PAIRED)))


def _edits(editor: Editor, families: Iterable[_Family]) -> Iterator[Edit]:
    for kind, family in families:
        for site in editor.sites:
            if isinstance(site.node, kind):
                yield from family(editor, site)
