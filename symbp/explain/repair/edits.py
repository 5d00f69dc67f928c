"""The small changes that undo people's usual mistakes, the likeliest first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations

from sympy import Add, Expr, Mul, Pow, Rational, S
from sympy.core.function import Application

from symbp.explain.notation import spare_letter
from symbp.explain.repair.trees import (
    Edit,
    Kind,
    Site,
    is_negative,
    negated,
    power,
    replaced,
    scaled,
    sites,
    unsigned,
)
from symbp.explain.repair.vocabulary import Vocabulary
from symbp.network import Apply, Binder, Claim, Derivative, Each, Entry, Index, Indicator, Network, Size, Sum
from symbp.network.expressions import add, entries, free_indices, multiply, nodes, rebuild, substitute

_SHOULD_BE = "{0} should be {1}"
_MOST_OCCURRENCES = 6


def _names(*exprs: Expr) -> set[str]:
    return {index.name for index in free_indices(*exprs)}


def _with_index(entry: Entry, position: int, index: Expr) -> Entry:
    return Entry(entry.name, *(index if n == position else old for n, old in enumerate(entry.indices)))


class Editor:
    def __init__(self, network: Network, claim: Claim, matrix: bool) -> None:
        self.network, self.claim, self.matrix = network, claim, matrix
        self.vocabulary = Vocabulary(network, claim)
        self.sites = sites(claim.right, claim.all_ranges())
        self.repeats = Counter(site.node for site in self.sites)

    def signs(self) -> Iterator[Edit]:
        yield Edit(
            "sign",
            "the sign is wrong: the sides differ by a factor {0}",
            (S.NegativeOne,),
            negated(self.claim.right),
        )
        # Where either of two signs would do, the later one is the likelier to be wrong.
        for site in sorted(self.sites[1:], key=lambda site: site.position == 0):
            if site.is_term and not site.under(Sum):
                words = "{0} has the wrong sign" if site.under(Add) else "the sign of {0} inside {1} is wrong"
                assert site.parent is not None
                parts = (unsigned(site.node), site.parent.node)
                yield from self.change(site, negated(site.node), "term sign", words, parts)

    def edits(self) -> Iterator[Edit]:
        families: list[tuple[type, Callable[..., Iterator[Edit]]]] = [
            (Expr, self.missing_sums), (Sum, self.extra_sums), (Binder, self.limits), (Entry, self.swapped_indices),
            (Entry, self.shifted_indices), (Entry, self.other_indices), (Expr, self.dropped), (Expr, self.exponents),
            (Size, self.other_sizes), (Expr, self.other_functions), (Indicator, self.other_indicators),
            (Entry, self.other_symbols), (Entry, self.exchanged), (Add, self.terms_regrouped),
            (Mul, self.factors_regrouped), (Rational, self.other_numbers), (Expr, self.hidden_sums),
        ]  # fmt: skip
        for kind, family in families:
            for site in self.sites:
                if isinstance(site.node, kind):
                    yield from family(site)
        yield from self.renamed()

    def change(
        self, site: Site, new: Expr, kind: Kind, words: str = _SHOULD_BE, parts: tuple[Expr, ...] = ()
    ) -> Iterator[Edit]:
        """The change at this place; and at all its like, since a mistake is often made consistently."""
        edit = Edit(kind, words, parts or (site.node, new), site.put(new), site.culprit)
        yield edit
        if (
            self.repeats[site.node] > 1
            and not site.node.is_number
            and (isinstance(new, Entry) or not self._is_variable(site.node))
        ):
            yield replace(
                edit, words=f"{words} throughout", result=replaced(self.claim.right, site.node, new)
            )

    def _is_variable(self, node: Expr) -> bool:
        return any(site.is_variable and site.node == node for site in self.sites)

    # Sums.

    def missing_sums(self, site: Site) -> Iterator[Edit]:
        """An index that only the right side has must be summed over."""
        stray = _names(self.claim.right) - _names(self.claim.left)
        ranges = [r for r in site.scope if r.index.name in stray & _names(site.node)]
        for count in range(len(ranges) * (not site.under(Derivative)), 0, -1):
            for chosen in combinations(ranges, count):
                words = "a sum over " + " and ".join(f"{{{n}}}" for n in range(count)) + " is missing"
                summed = site.node
                for r in reversed(chosen):
                    summed = _summed(summed, r.index, r.lo, r.hi)
                yield Edit(
                    "missing sum", words, tuple(r.index for r in chosen), site.put(summed), site.culprit
                )

    def hidden_sums(self, site: Site) -> Iterator[Edit]:
        """A free index stands where a sum over all its values belongs: a Jacobian taken for diagonal."""
        if not site.is_term or (site.parent is not None and site.parent.parent is not None):
            return
        for r in site.scope:
            count = sum(
                r.index.name in _names(s.node) for s in sites(site.node, ()) if isinstance(s.node, Entry)
            )
            if not 0 < count <= _MOST_OCCURRENCES:
                continue
            new = spare_letter(
                self.network,
                r,
                site.node,
                {n.name for n in nodes(self.claim.right) if isinstance(n, Index)} | _names(self.claim.left),
            )
            for mask in range(1, 2**count):
                body = _partly_renamed(site.node, r.index, new, iter([mask >> n & 1 for n in range(count)]))
                words = "a sum over {0} is missing: only the term with {0} equal to {1} is counted"
                if self.matrix:
                    words = "an entrywise product stands where a sum over a whole axis belongs"
                yield Edit(
                    "missing sum",
                    words,
                    (new, r.index),
                    site.put(_summed(body, new, r.lo, r.hi)),
                    site.culprit,
                )

    def extra_sums(self, site: Site) -> Iterator[Edit]:
        total = site.node.range
        for r in site.scope:
            term = substitute(site.node.body, {total.index: r.index})
            words = "there should be no sum over {0}" + (
                "" if r.index.name == total.index.name else ": only its term for {1} counts"
            )
            if self.matrix:
                words = "a sum over a whole axis stands where an entrywise product belongs"
            yield from self.change(site, term, "extra sum", words, (total.index, r.index))
        if total.index.name not in _names(site.node.body):
            yield from self.change(
                site, site.node.body, "extra sum", "there should be no sum over {0}", (total.index,)
            )

    def limits(self, site: Site) -> Iterator[Edit]:
        body, index, lo, hi = site.node.args
        axes = [
            self.vocabulary.axis(entry, n)
            for entry in entries(body)
            for n, own in enumerate(entry.indices)
            if isinstance(own, Index) and own.name == index.name
        ]
        near = [r.index + step for r in site.scope for step in (0, -1, 1)]
        options = [*axes, *((lo, last) for last in [hi - 1, hi + 1, *self.vocabulary.sizes, *near])]
        options += [(first, hi) for first in [lo - 1, lo + 1, S.One, S.Zero, *near]] + [
            (lo - 1, hi - 1),
            (lo + 1, hi + 1),
        ]
        what = f"the {'sum' if isinstance(site.node, Sum) else 'product'} over {{0}} should"
        for first, last in dict.fromkeys(options):
            words = (
                "run to {2}, not {4}"
                if first == lo
                else "start at {1}, not {3}"
                if last == hi
                else "run from {1} to {2}"
            )
            if index.name not in _names(first, last):
                new = site.node.func(body, index, first, last)
                yield from self.change(site, new, "limit", f"{what} {words}", (index, first, last, lo, hi))

    # Indices.

    def swapped_indices(self, site: Site) -> Iterator[Edit]:
        entry = site.node
        for m, n in combinations(range(len(entry.indices)), 2):
            new = _with_index(_with_index(entry, m, entry.indices[n]), n, entry.indices[m])
            if self.matrix:
                yield from self.change(site, new, "transpose", "{0} is transposed the wrong way")
            else:
                yield from self.change(site, new, "index", f"the indices are swapped: {_SHOULD_BE}")

    def shifted_indices(self, site: Site) -> Iterator[Edit]:
        entry = site.node
        for n, index in enumerate(entry.indices):
            what = "layer or time step" if self.vocabulary.is_label(entry, n) else "index"
            for step in (1, -1):
                new = _with_index(entry, n, index + step)
                yield from self.change(site, new, "off by one", f"the {what} is off by one: {_SHOULD_BE}")

    def other_indices(self, site: Site) -> Iterator[Edit]:
        entry = site.node
        for n, index in enumerate(entry.indices):
            options = [r.index for r in site.scope]
            for part in free_indices(index):
                options += [
                    substitute(index, {part: new}, True) for new in (-part, *(r.index for r in site.scope))
                ]
            options += self._computed_indices(entry, n, site)
            for option in dict.fromkeys(options):
                if option != index:
                    yield from self.change(
                        site, _with_index(entry, n, option), "index", f"the index is wrong: {_SHOULD_BE}"
                    )

    def _computed_indices(self, entry: Entry, position: int, site: Site) -> Iterator[Expr]:
        """The arithmetic of the definitions, such as a stride, put into this index."""
        index = entry.indices[position]
        bodies = (q.body for q in self.vocabulary.quantities if q.body is not None)
        computed = {i.expand() for body in bodies for e in entries(body) for i in e.indices if i.args}
        strides = {i.coeff(part) for i in computed for part in free_indices(i)} - {S.One, S.Zero}
        for part in free_indices(index):
            yield from (substitute(index, {part: s * part}, True) for s in sorted(strides, key=str))
        if computed and not self.vocabulary.is_label(entry, position):
            yield from (index + sign * r.index for r in site.scope for sign in (1, -1))

    def renamed(self) -> Iterator[Edit]:
        """Changes of a free index on the whole side."""
        right, free = self.claim.right, [r.index for r in self.sites[0].scope]
        for a, b in combinations(free, 2):
            result = substitute(right, {a: b, b: a})
            if self.matrix:
                yield Edit("transpose", "the whole side should be transposed", (), result)
                continue
            yield Edit("index", "{0} and {1} are swapped", (a, b), result)
            for old, new in ((a, b), (b, a)):
                yield Edit(
                    "index", f"the index {_SHOULD_BE} throughout", (old, new), substitute(right, {old: new})
                )
        for index in free:
            for new in (index + 1, index - 1):
                words = f"the whole side is off by one: {_SHOULD_BE}"
                yield Edit("off by one", words, (index, new), substitute(right, {index: new}))

    # Single symbols.

    def dropped(self, site: Site) -> Iterator[Edit]:
        if site.under(Mul) and site.node is not S.NegativeOne:
            kept = S.NegativeOne if site.node.is_Rational and site.node < 0 else S.One
            assert site.parent is not None
            factor = (
                power(site.node, -1)
                if site.parent.under(Pow) and site.parent.parent and site.parent.parent.node.exp == -1
                else unsigned(site.node)
            )
            yield from self.change(site, kept, "factor", "the factor {0} does not belong", (factor,))
        elif site.under(Add):
            yield from self.change(
                site, S.Zero, "extra term", "the term {0} does not belong", (unsigned(site.node),)
            )

    def exponents(self, site: Site) -> Iterator[Edit]:
        node = site.node
        if isinstance(node, Pow) and node.exp.is_Rational:
            old = node.exp
            for new in dict.fromkeys(
                [old - 1, old + 1, -old, 2 * old, old / 2, old - 2, old + 2, old - S.Half, old + S.Half]
            ):
                if new != 0 and not node.base.is_number:
                    words = (
                        "the exponent of {0} should be {1}, not {2}"
                        if old != -1
                        else "the exponent is wrong: {3} should be {4}"
                    )
                    yield from self.change(
                        site,
                        power(node.base, new),
                        "exponent",
                        words,
                        (node.base, new, old, node, power(node.base, new)),
                    )
        elif not (node.is_number or isinstance(node, Mul) or site.under(Pow) or site.under(Derivative)):
            for new in (S(2), S.NegativeOne, S.Half, S(3)):
                yield from self.change(
                    site, power(node, new), "exponent", f"the exponent is wrong: {_SHOULD_BE}"
                )

    def other_sizes(self, site: Site) -> Iterator[Edit]:
        for size in (*self.vocabulary.sizes, site.node - 1, site.node + 1):
            yield from self.change(site, size, "symbol", f"the size {_SHOULD_BE}")

    def other_numbers(self, site: Site) -> Iterator[Edit]:
        if site.under(Add) or site.under(Pow):
            for number in (S.One, S(2), site.node + 1, site.node - 1):
                yield from self.change(site, number, "symbol")

    def other_functions(self, site: Site) -> Iterator[Edit]:
        node = site.node
        if not isinstance(node, Apply | Application) or node.has(Each):
            return
        arguments = node.arguments if isinstance(node, Apply) else node.args
        if len(arguments) != 1:
            return
        slots = node.slots if isinstance(node, Apply) else ()
        if isinstance(node, Apply):
            yield from self.change(site, Apply(node.name, [*slots, (0,)], *arguments), "symbol")
            yield from self.change(site, Apply(node.name, slots[1:], *arguments), "symbol")
        bodies = [q.body for q in self.vocabulary.quantities if q.body is not None]
        for call in dict.fromkeys(
            n for body in bodies for n in nodes(body) if isinstance(n, Apply | Application)
        ):
            if isinstance(call, Application):
                yield from self.change(site, call.func(*arguments, evaluate=False), "symbol")
            elif len(call.arguments) == 1 and not call.has(Each):
                yield from self.change(site, Apply(call.name, slots, *arguments), "symbol")
                # The slope is taken at the unit's input, which the definition spells out.
                spelt = call.arguments[0]
                for own, used in zip(free_indices(spelt), free_indices(*arguments), strict=False):
                    spelt = substitute(spelt, {own: used})
                if _names(spelt) <= {r.index.name for r in site.scope}:
                    yield from self.change(site, Apply(call.name, slots, spelt), "symbol")
        yield from self.change(site, arguments[0], "symbol")

    def other_indicators(self, site: Site) -> Iterator[Edit]:
        left, _, right = site.node.args
        for relation in Indicator.RELATIONS:
            yield from self.change(site, Indicator(left, relation, right), "symbol")
        for old in free_indices(site.node):
            for r in site.scope:
                yield from self.change(
                    site, substitute(site.node, {old: r.index}), "index", f"the index is wrong: {_SHOULD_BE}"
                )

    def other_symbols(self, site: Site) -> Iterator[Edit]:
        entry = site.node
        others = [q for q in self.vocabulary.quantities if q.name != entry.name]
        alike = [Entry(q.name, *entry.indices) for q in others if len(q.ranges) == len(entry.indices)]
        for new in dict.fromkeys(
            [*alike, *(e for q in others for e in self.vocabulary.entries_of(q, site.scope))]
        ):
            if new != self.claim.left:
                yield from self.change(site, new, "symbol")

    def exchanged(self, site: Site) -> Iterator[Edit]:
        """Two symbols in each other's place; for matrices, a product in the wrong order."""
        a = site.node
        for n, other in enumerate(self.sites):
            b = other.node
            if n > self.sites.index(site) and isinstance(b, Entry) and b.name != a.name:
                kept = [self.network.quantities[e.name].labels for e in (a, b)]
                if len(a.indices) - kept[0] != len(b.indices) - kept[1]:
                    continue
                first = site.put(Entry(b.name, *b.indices[: kept[1]], *a.indices[kept[0] :]))
                result = sites(first, ())[n].put(Entry(a.name, *a.indices[: kept[0]], *b.indices[kept[1] :]))
                yield Edit("order", "{0} and {1} are in each other's place", (a, b), result)

    # Operators and brackets.

    def terms_regrouped(self, site: Site) -> Iterator[Edit]:
        terms = site.node.args
        for n in range(len(terms) - 1):
            before, (a, b), after = terms[:n], terms[n : n + 2], terms[n + 2 :]
            for rest in dict.fromkeys([(b,), (b, *after)]):
                # In a − (1 − a) the bracket was meant as a factor.
                factor = add(unsigned(b), *rest[1:])
                new = add(
                    *before, multiply(*Mul.make_args(a), *Mul.make_args(factor)), *after[len(rest) - 1 :]
                )
                sign = "subtracted" if is_negative(b) else "added"
                yield from self.change(
                    site,
                    new,
                    "operator",
                    f"{{0}} should multiply {{1}}, not be {sign}",
                    (factor, unsigned(a)),
                )
        for n, term in enumerate(terms):
            factors, others = Mul.make_args(term), [*terms[:n], *terms[n + 1 :]]
            for m, factor in enumerate(factors):
                rest = [*factors[:m], *factors[m + 1 :]]
                if isinstance(factor, Sum) and not rest:
                    new = rebuild(factor, [add(*terms[:n], factor.body, *terms[n + 1 :]), *factor.args[1:]])
                    yield from self.change(
                        site,
                        new,
                        "bracket",
                        "the sum over {0} should cover {1} too",
                        (factor.range.index, add(*others)),
                    )
                for outer, inner in (([factor], rest), (rest, [factor])) if rest and not factor == -1 else ():
                    new = multiply(*outer, add(*terms[:n], multiply(*inner), *terms[n + 1 :]))
                    words = "a bracket is misplaced: {0} should multiply {1} too"
                    yield from self.change(
                        site, new, "bracket", words, (multiply(*outer), unsigned(add(*others)))
                    )

    def factors_regrouped(self, site: Site) -> Iterator[Edit]:
        factors = site.node.args
        for n, factor in enumerate(factors):
            others = [*factors[:n], *factors[n + 1 :]]
            for m, term in enumerate(factor.args if isinstance(factor, Add) else ()):
                inside = add(*factor.args[:m], *factor.args[m + 1 :])
                new = add(multiply(*factors[:n], inside, *factors[n + 1 :]), term)
                words = "a bracket is misplaced: {0} should not multiply {1}"
                yield from self.change(site, new, "bracket", words, (multiply(*others), unsigned(term)))
            if n and not factors[n - 1] == -1:
                left, right = multiply(*factors[:n]), multiply(*factors[n:])
                for term, verb in ((right, "added"), (scaled(right, S.NegativeOne), "subtracted")):
                    yield from self.change(
                        site, add(left, term), "operator", f"{{0}} should be {verb}, not multiplied", (right,)
                    )


def _summed(expr: Expr, index: Index, lo: Expr, hi: Expr) -> Expr:
    """A sum that starts at the first factor with its index."""
    factors = Mul.make_args(expr)
    start = next((n for n, factor in enumerate(factors) if index.name in _names(factor)), 0)
    return multiply(*factors[:start], Sum(multiply(*factors[start:]), index, lo, hi))


def _partly_renamed(expr: Expr, old: Index, new: Index, chosen: Iterator[int]) -> Expr:
    """`new` for `old` in those entries with that index for which `chosen` gives 1."""
    if isinstance(expr, Entry):
        return substitute(expr, {old: new}) if old.name in _names(expr) and next(chosen, 0) else expr
    if not isinstance(expr, Expr) or old.name not in _names(expr) or not expr.args:
        return expr
    return rebuild(expr, [_partly_renamed(arg, old, new, chosen) for arg in expr.args])
