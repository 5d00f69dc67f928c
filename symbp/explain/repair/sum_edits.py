"""Sums that are missing, extra, or between the wrong limits."""

from collections.abc import Iterator
from itertools import combinations

from sympy import Expr, Mul, S

from symbp.explain.repair.editor import Editor, index_names
from symbp.explain.repair.trees import Edit, Site, sites
from symbp.network import Derivative, Entry, Index, Sum
from symbp.network.expressions import entries, multiply, nodes, rebuild, substitute
from symbp.printing.templates import spare_letter

_MOST_OCCURRENCES = 6


def missing_sums(editor: Editor, site: Site) -> Iterator[Edit]:
    """An index that only the right side has must be summed over."""
    stray = index_names(editor.claim.right) - index_names(editor.claim.left)
    ranges = [r for r in site.scope if r.index.name in stray & index_names(site.node)]
    for count in range(len(ranges) * (not site.under(Derivative)), 0, -1):
        for chosen in combinations(ranges, count):
            words = "a sum over " + " and ".join(f"{{{n}}}" for n in range(count)) + " is missing"
            summed = site.node
            for r in reversed(chosen):
                summed = _summed(summed, r.index, r.lo, r.hi)
            yield Edit("missing sum", words, tuple(r.index for r in chosen), site.put(summed))


def hidden_sums(editor: Editor, site: Site) -> Iterator[Edit]:
    """A free index stands where a sum over all its values belongs: a Jacobian taken for diagonal."""
    if not site.is_term or (site.parent is not None and site.parent.parent is not None):
        return
    for r in site.scope:
        count = sum(
            r.index.name in index_names(s.node) for s in sites(site.node, ()) if isinstance(s.node, Entry)
        )
        if not 0 < count <= _MOST_OCCURRENCES:
            continue
        new = spare_letter(
            editor.network,
            r,
            site.node,
            {n.name for n in nodes(editor.claim.right) if isinstance(n, Index)}
            | index_names(editor.claim.left),
        )
        for mask in range(1, 2**count):
            body = _partly_renamed(site.node, r.index, new, iter([mask >> n & 1 for n in range(count)]))
            words = "a sum over {0} is missing: only the term with {0} equal to {1} is counted"
            if editor.is_axis(r.index):
                words = "an entrywise product stands where a sum over a whole axis belongs"
            yield Edit("missing sum", words, (new, r.index), site.put(_summed(body, new, r.lo, r.hi)))


def extra_sums(editor: Editor, site: Site) -> Iterator[Edit]:
    total = site.node.range
    for r in site.scope:
        term = substitute(site.node.body, {total.index: r.index})
        words = "there should be no sum over {0}" + (
            "" if r.index.name == total.index.name else ": only its term for {1} counts"
        )
        if editor.is_axis(total.index):
            words = "a sum over a whole axis stands where an entrywise product belongs"
        yield from editor.change(site, term, "extra sum", words, (total.index, r.index))
    if total.index.name not in index_names(site.node.body):
        yield from editor.change(
            site, site.node.body, "extra sum", "there should be no sum over {0}", (total.index,)
        )


def axis_limits(editor: Editor, site: Site) -> Iterator[Edit]:
    """A sum whose limits are not those of the axis that its index runs along."""
    body, index, *written = site.node.args
    axes = [
        editor.vocabulary.axis(entry, n)
        for entry in entries(body)
        for n, own in enumerate(entry.indices)
        if isinstance(own, Index) and own.name == index.name
    ]
    return _with_limits(editor, site, [axis for axis in axes if list(axis) != written])


def limits(editor: Editor, site: Site) -> Iterator[Edit]:
    lo, hi = site.node.args[2:]
    near = [r.index + step for r in site.scope for step in (0, -1, 1)]
    options = [(lo, last) for last in [hi - 1, hi + 1, *editor.vocabulary.sizes, *near]]
    options += [(first, hi) for first in [lo - 1, lo + 1, S.One, S.Zero, *near]] + [
        (lo - 1, hi - 1),
        (lo + 1, hi + 1),
    ]
    return _with_limits(editor, site, options)


def _with_limits(editor: Editor, site: Site, options: list[tuple[Expr, Expr]]) -> Iterator[Edit]:
    body, index, lo, hi = site.node.args
    what = f"the {'sum' if isinstance(site.node, Sum) else 'product'} over {{0}} should"
    for first, last in dict.fromkeys(options):
        words = (
            "run to {2}, not {4}"
            if first == lo
            else "start at {1}, not {3}"
            if last == hi
            else "run from {1} to {2}"
        )
        if index.name not in index_names(first, last):
            new = site.node.func(body, index, first, last)
            yield from editor.change(site, new, "limit", f"{what} {words}", (index, first, last, lo, hi))


def _summed(expr: Expr, index: Index, lo: Expr, hi: Expr) -> Expr:
    """A sum that starts at the first factor with its index."""
    factors = Mul.make_args(expr)
    start = next((n for n, factor in enumerate(factors) if index.name in index_names(factor)), 0)
    return multiply(*factors[:start], Sum(multiply(*factors[start:]), index, lo, hi))


def _partly_renamed(expr: Expr, old: Index, new: Index, chosen: Iterator[int]) -> Expr:
    """`new` for `old` in those entries with that index for which `chosen` gives 1."""
    if isinstance(expr, Entry):
        return substitute(expr, {old: new}) if old.name in index_names(expr) and next(chosen, 0) else expr
    if not isinstance(expr, Expr) or old.name not in index_names(expr) or not expr.args:
        return expr
    return rebuild(expr, [_partly_renamed(arg, old, new, chosen) for arg in expr.args])
