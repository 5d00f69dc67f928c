"""One wrong symbol, number, exponent, operator or bracket."""

from collections.abc import Iterator
from itertools import combinations

from sympy import Add, Mul, Pow, S
from sympy.core.function import Application

from symbp.explain.repair.editor import SHOULD_BE, Editor
from symbp.explain.repair.trees import Edit, Site, is_negative, power, scaled, unsigned
from symbp.network import Apply, Cases, Derivative, Each, Entry, Indicator, Sum
from symbp.network.expressions import add, free_indices, multiply, nodes, rebuild, substitute


def dropped(editor: Editor, site: Site) -> Iterator[Edit]:
    if site.under(Mul) and site.node is not S.NegativeOne:
        kept = S.NegativeOne if site.node.is_Rational and site.node < 0 else S.One
        factor = power(site.node, -1) if site.parent and site.parent.is_divisor else unsigned(site.node)
        yield from editor.change(site, kept, "factor", "the factor {0} does not belong", (factor,))
    elif site.under(Add):
        yield from editor.change(
            site, S.Zero, "extra term", "the term {0} does not belong", (unsigned(site.node),)
        )


def exponents(editor: Editor, site: Site) -> Iterator[Edit]:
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
                yield from editor.change(
                    site,
                    power(node.base, new),
                    "exponent",
                    words,
                    (node.base, new, old, node, power(node.base, new)),
                )
    elif not (node.is_number or isinstance(node, Mul) or site.under(Pow) or site.under(Derivative)):
        for new in (S(2), S.NegativeOne, S.Half, S(3)):
            yield from editor.change(
                site, power(node, new), "exponent", f"the exponent is wrong: {SHOULD_BE}"
            )


def other_sizes(editor: Editor, site: Site) -> Iterator[Edit]:
    for size in (*editor.vocabulary.sizes, site.node - 1, site.node + 1):
        yield from editor.change(site, size, "symbol", f"the size {SHOULD_BE}")


def other_numbers(editor: Editor, site: Site) -> Iterator[Edit]:
    if site.under(Add) or site.under(Pow):
        for number in (S.One, S(2), site.node + 1, site.node - 1):
            yield from editor.change(site, number, "symbol")


def scaled_arguments(editor: Editor, site: Site) -> Iterator[Edit]:
    if site.parent is not None and isinstance(site.parent.node, Apply | Application):
        for number in (S(2), S.Half):
            yield from editor.change(site, scaled(site.node, number), "factor", f"the argument {SHOULD_BE}")


def other_functions(editor: Editor, site: Site) -> Iterator[Edit]:
    node = site.node
    if not isinstance(node, Apply | Application) or node.has(Each):
        return
    arguments = node.arguments if isinstance(node, Apply) else node.args
    if len(arguments) != 1:
        return
    slots = node.slots if isinstance(node, Apply) else ()
    if isinstance(node, Apply):
        yield from editor.change(site, Apply(node.name, [*slots, (0,)], *arguments), "symbol")
        yield from editor.change(site, Apply(node.name, slots[1:], *arguments), "symbol")
    bodies = [q.body for q in editor.vocabulary.quantities if q.body is not None]
    for call in dict.fromkeys(
        n for body in bodies for n in nodes(body) if isinstance(n, Apply | Application)
    ):
        if isinstance(call, Application):
            yield from editor.change(site, call.func(*arguments, evaluate=False), "symbol")
        elif len(call.arguments) == 1 and not call.has(Each):
            yield from editor.change(site, Apply(call.name, slots, *arguments), "symbol")
            # The slope is taken at the unit's input, which the definition spells out.
            spelt = call.arguments[0]
            for own, used in zip(free_indices(spelt), free_indices(*arguments), strict=False):
                spelt = substitute(spelt, {own: used})
            if editor.is_in_scope(spelt, site):
                yield from editor.change(site, Apply(call.name, slots, spelt), "symbol")
    yield from editor.change(site, arguments[0], "symbol")


def other_indicators(editor: Editor, site: Site) -> Iterator[Edit]:
    left, _, right = site.node.args
    for relation in Indicator.RELATIONS:
        yield from editor.change(site, Indicator(left, relation, right), "symbol")
    for old in free_indices(site.node):
        for r in site.scope:
            yield from editor.change(
                site, substitute(site.node, {old: r.index}), "index", f"the index is wrong: {SHOULD_BE}"
            )


def other_symbols(editor: Editor, site: Site) -> Iterator[Edit]:
    entry = site.node
    others = [q for q in editor.vocabulary.quantities if q.name != entry.name]
    alike = [Entry(q.name, *entry.indices) for q in others if len(q.ranges) == len(entry.indices)]
    for new in dict.fromkeys(
        [*alike, *(e for q in others for e in editor.vocabulary.entries_of(q, site.scope))]
    ):
        if new != editor.claim.left:
            yield from editor.change(site, new, "symbol")


def exchanged(editor: Editor, site: Site) -> Iterator[Edit]:
    """Two symbols in each other's place; for matrices, a product in the wrong order."""
    for other, both in editor.later_entries(site):
        a, b = site.node, other.node
        m, n = (editor.network.quantities[entry.name].labels for entry in (a, b))
        if len(a.indices) - m == len(b.indices) - n:
            first = Entry(b.name, *b.indices[:n], *a.indices[m:])
            second = Entry(a.name, *a.indices[:m], *b.indices[n:])
            if editor.is_in_scope(first, site) and editor.is_in_scope(second, other):
                yield Edit("order", "{0} and {1} are in each other's place", (a, b), both(first, second))


def swapped_cases(editor: Editor, site: Site) -> Iterator[Edit]:
    if len(site.node.branches) == 2:
        first, a, second, b = site.node.args
        yield from editor.change(site, Cases(first, b, second, a), "order", "the two cases are swapped")


def dropped_together(editor: Editor, site: Site) -> Iterator[Edit]:
    """A slope such as p (1 − p) is two factors."""
    factors = site.node.args
    for pair in combinations([n for n, factor in enumerate(factors) if not factor.is_number], 2):
        kept = multiply(*(factor for n, factor in enumerate(factors) if n not in pair))
        extra = multiply(*(factors[n] for n in pair))
        yield from editor.change(site, kept, "factor", "the factor {0} does not belong", (extra,))


def terms_regrouped(editor: Editor, site: Site) -> Iterator[Edit]:
    terms = site.node.args
    for n in range(len(terms) - 1):
        before, (a, b), after = terms[:n], terms[n : n + 2], terms[n + 2 :]
        for rest in dict.fromkeys([(b,), (b, *after)]):
            # In a − (1 − a) the bracket was meant as a factor.
            factor = add(unsigned(b), *rest[1:])
            new = add(*before, multiply(*Mul.make_args(a), *Mul.make_args(factor)), *after[len(rest) - 1 :])
            sign = "subtracted" if is_negative(b) else "added"
            yield from editor.change(
                site, new, "operator", f"{{0}} should multiply {{1}}, not be {sign}", (factor, unsigned(a))
            )
    for n, term in enumerate(terms):
        factors, others = Mul.make_args(term), [*terms[:n], *terms[n + 1 :]]
        if n == 0:  # a · 1 − b, for a (1 − b)
            new = multiply(*factors, add(S.One, *others))
            yield from editor.change(site, new, "bracket", "a bracket is missing after {0}", (term,))
        for m, factor in enumerate(factors):
            rest = (*factors[:m], *factors[m + 1 :])
            if isinstance(factor, Sum) and not rest:
                new = rebuild(factor, [add(*terms[:n], factor.body, *terms[n + 1 :]), *factor.args[1:]])
                yield from editor.change(
                    site,
                    new,
                    "bracket",
                    "the sum over {0} should cover {1} too",
                    (factor.range.index, add(*others)),
                )
            for outer, inner in (((factor,), rest), (rest, (factor,))) if rest and factor != -1 else ():
                new = multiply(*outer, add(*terms[:n], multiply(*inner), *terms[n + 1 :]))
                words = "a bracket is misplaced: {0} should multiply {1} too"
                yield from editor.change(
                    site, new, "bracket", words, (multiply(*outer), unsigned(add(*others)))
                )


def factors_regrouped(editor: Editor, site: Site) -> Iterator[Edit]:
    factors = site.node.args
    for n, factor in enumerate(factors):
        others = [*factors[:n], *factors[n + 1 :]]
        for m, term in enumerate(factor.args if isinstance(factor, Add) else ()):
            inside = add(*factor.args[:m], *factor.args[m + 1 :])
            new = add(multiply(*factors[:n], inside, *factors[n + 1 :]), term)
            words = "a bracket is misplaced: {0} should not multiply {1}"
            yield from editor.change(site, new, "bracket", words, (multiply(*others), unsigned(term)))
        if n and factors[n - 1] != -1:
            left, right = multiply(*factors[:n]), multiply(*factors[n:])
            for term, verb in ((right, "added"), (scaled(right, S.NegativeOne), "subtracted")):
                yield from editor.change(
                    site, add(left, term), "operator", f"{{0}} should be {verb}, not multiplied", (right,)
                )
