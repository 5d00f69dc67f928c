"""A right side that is open for changes."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from sympy import Expr

from symbp.explain.repair.trees import Edit, Kind, Site, replaced, sites
from symbp.explain.repair.vocabulary import Vocabulary
from symbp.network import Claim, Entry, Index, Network
from symbp.network.expressions import free_indices

SHOULD_BE = "{0} should be {1}"


def index_names(*exprs: Expr) -> set[str]:
    return {index.name for index in free_indices(*exprs)}


class Editor:
    def __init__(self, network: Network, claim: Claim, matrix: bool, rows: bool) -> None:
        self.network, self.claim, self.matrix, self.rows = network, claim, matrix, rows
        self.vocabulary = Vocabulary(network, claim)
        self.sites = sites(claim.right, claim.all_ranges())
        self.repeats = Counter(site.node for site in self.sites)

    def is_axis(self, index: Index) -> bool:
        """Whether the author never wrote this index, as it runs along a vector or a matrix."""
        labels = (
            i for e in self.vocabulary.used for n, i in enumerate(e.indices) if self.vocabulary.is_label(e, n)
        )
        return self.matrix and index.name not in index_names(*labels)

    def is_in_scope(self, expr: Expr, site: Site) -> bool:
        return index_names(expr) <= {r.index.name for r in site.scope}

    def later_entries(self, site: Site) -> Iterator[tuple[Site, Callable[[Entry, Entry], Expr]]]:
        """Each later entry of another name, and a way to put new entries at both places."""

        def both(position: int, first: Entry, second: Entry) -> Expr:
            return sites(site.put(first), ())[position].put(second)

        start = self.sites.index(site) + 1
        for position, other in enumerate(self.sites[start:], start):
            if isinstance(other.node, Entry) and other.node.name != site.node.name:
                yield other, partial(both, position)

    def after(self, edit: Edit) -> Editor:
        return Editor(self.network, replace(self.claim, right=edit.result), self.matrix, self.rows)

    def change(
        self, site: Site, new: Expr, kind: Kind, words: str = SHOULD_BE, parts: tuple[Expr, ...] = ()
    ) -> Iterator[Edit]:
        """The change at this place; and at all its like, since a mistake is often made consistently."""
        edit = Edit(kind, words, parts or (site.node, new), site.put(new))
        yield edit
        if self.repeats[site.node] > 1 and self._fits_everywhere(site, new):
            yield replace(
                edit, words=f"{words}, throughout", result=replaced(self.claim.right, site.node, new)
            )

    def _fits_everywhere(self, first: Site, new: Expr) -> bool:
        """A dropped factor or term becomes 1 or 0, which is no drop in any other kind of place."""
        old, kind = first.node, type(first.parent and first.parent.node)
        return not old.is_number and all(
            (not new.is_number or type(site.parent and site.parent.node) is kind)
            and self.is_in_scope(new, site)
            and (isinstance(new, Entry) or not site.is_variable)
            for site in self.sites
            if site.node == old
        )
