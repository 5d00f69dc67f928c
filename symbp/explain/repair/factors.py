"""Lost factors and terms. The probes give their values, and a table of the network's names tells which."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import combinations, combinations_with_replacement, islice

from sympy import Add, Expr, Mul, Pow, Rational, S

from symbp.explain.repair.editor import Editor
from symbp.explain.repair.probes import Probes, close
from symbp.explain.repair.trees import Edit, Site, flattened, is_negative, negated, power, times, unsigned
from symbp.network import Apply, Derivative, Sum
from symbp.network.expressions import add, free_indices, multiply

Values = Sequence[float | None]
_MOST_SITES, _MOST_FACTORS, _MOST_MATCHES = 24, 90, 6


def _as_number(values: Values) -> Rational | None:
    """The one small rational, not 0, that all the known values are."""
    known = [value for value in values if value is not None]
    if len(known) < 2 or not 1e-3 < abs(known[0]) < 1e3:
        return None
    number = Fraction(known[0]).limit_denominator(100)
    return (
        Rational(number.numerator, number.denominator)
        if all(math.isclose(v, number, rel_tol=1e-7) for v in known)
        else None
    )


def _inverse(factor: Expr) -> Expr:
    return power(factor.base, -factor.exp) if isinstance(factor, Pow) else power(factor, -1)


def _quotients(above: Values, below: Values) -> list[float | None]:
    return [None if a is None or not b else a / b for a, b in zip(above, below, strict=True)]


@dataclass(frozen=True)
class _Factor:
    expr: Expr
    values: Values


class Fitter:
    def __init__(self, editor: Editor, probes: Probes) -> None:
        self.matrix, self.vocabulary, self.probes = editor.matrix, editor.vocabulary, probes
        self.sites = [site for site in editor.sites if not site.under(Derivative)]
        self.terms = [
            site for site in self.sites if site.is_term and not (site.parent and site.node.is_number)
        ][:_MOST_SITES]
        self._needed: dict[tuple[Site, Expr], Values] = {}

    def numbers(self) -> Iterator[Edit]:
        for site in self.terms:
            if (number := _as_number(self.needed(site, site.node))) is not None:
                yield self.scaling(site, [number])

    def edits(self) -> Iterator[Edit]:
        """With one name, then with more. At each length: a factor lost, a factor mistaken, a term lost."""
        if (number := _as_number(self.needed(self.sites[0], S.One, self.sites[0].node))) is not None:
            right = self.sites[0].node
            terms = (number, right) if is_negative(right) else (right, number)
            yield Edit("missing term", "the term {0} is missing", (number,), flattened(add(*terms)))
        for length in (1, 2, 3):
            yield from self.lost_factors(length)
            yield from self.within_sums() if length == 1 else ()
            yield from self.mistaken_factors(length) if length < 3 else ()
            yield from self.mistaken_pairs() if length == 1 else ()
            yield from self.lost_terms(length)

    def lost_factors(self, length: int) -> Iterator[Edit]:
        for site in self.terms:
            around = [s.node for s in self.sites if s.under(Mul) and s.parent is self.sites[0]]
            # One term of a bracket may well undo a factor before it, as in (n b − s) / n.
            cancelling = set(map(_inverse, [*Mul.make_args(site.node), *around * (not site.under(Add))]))
            for found in self.matches(self.needed(site, site.node), length):
                if cancelling.isdisjoint(found):
                    yield self.scaling(site, found)

    def mistaken_factors(self, length: int) -> Iterator[Edit]:
        for site in [s for s in self.sites if s.under(Mul) and not s.node.is_number][:_MOST_SITES]:
            cancelling = {_inverse(other.node) for other in self.sites if other.parent is site.parent}
            for found in self.matches(self.needed(site, S.One), length):
                new = multiply(*found)
                if cancelling.isdisjoint(found) and (not found[0].is_Rational or found[0].is_Integer):
                    yield Edit("symbol", "{0} should be {1}", (site.node, new), site.put(new))

    def mistaken_pairs(self) -> Iterator[Edit]:
        """The slope of another activation, such as a (1 − a) for 1 − a²."""
        factors = Mul.make_args(self.sites[0].node)
        for m, n in islice(
            combinations([n for n, f in enumerate(factors) if not f.is_number], 2), _MOST_SITES
        ):
            rest = [factor for k, factor in enumerate(factors) if k not in (m, n)]
            for found in self.matches(
                _quotients(self.probes.targets, self.probes.values(multiply(*rest))), 1
            ):
                parts = (multiply(factors[m], factors[n]), multiply(*found))
                yield Edit("symbol", "{0} should be {1}", parts, multiply(*rest[:m], *found, *rest[m:]))

    def lost_terms(self, length: int) -> Iterator[Edit]:
        for site in [s for s in self.sites if s.parent is None or isinstance(s.node, Add)][:_MOST_SITES]:
            for found in self.matches(self.needed(site, S.One, site.node), length):
                term = multiply(*found)
                words = "the term {0} is missing" + (" from {1}" if site.parent else "")
                yield Edit("missing term", words, (term, site.node), site.put(add(site.node, term)))

    def within_sums(self) -> Iterator[Edit]:
        """A factor that varies with a sum's index has no one value, so each is tried."""
        for site in self.terms:
            inner = {r.index.name for r in site.scope} - {r.index.name for r in self.sites[0].scope}
            for factor in self.vocabulary.factors(site.scope)[:_MOST_FACTORS] if inner else ():
                if any(index.name in inner for index in free_indices(factor)):
                    yield self.scaling(site, [factor])

    def scaling(self, site: Site, factors: Sequence[Expr]) -> Edit:
        inside = " between the others" if self.matrix else " inside the sum"
        where = "" if site.parent is None else inside if site.under(Sum) else " from {1}"
        factor = multiply(*factors)
        words = f"a factor {{0}} is missing{where}"
        if factor.is_Rational and abs(factor) < 1 and abs(factor.p) == 1:
            words, factor = (
                f"{'the right side' if site.parent is None else '{1}'} is too large by a factor {{0}}",
                1 / factor,
            )
        return Edit("factor", words, (factor, unsigned(site.node)), site.put(times(site.node, factors)))

    def needed(self, site: Site, unit: Expr, base: Expr = S.Zero) -> Values:
        """At each probe, the t for which `base + t * unit` here would mend the claim, were it linear in t."""
        if (key := (site, add(base, unit))) not in self._needed:
            zero, one = self.probes.values(site.put(base)), self.probes.values(site.put(add(base, unit)))
            self._needed[key] = [
                None
                if a is None or b is None or close(a, b)
                else 0.0
                if close(target, a)
                else (target - a) / (b - a)
                for a, b, target in zip(zero, one, self.probes.targets, strict=True)
            ]
        return self._needed[key]

    @cached_property
    def table(self) -> list[_Factor]:
        scope = self.sites[0].scope
        free = {r.index.name for r in scope}
        own = [s.node for s in self.sites if not s.node.is_number and not isinstance(s.node, Mul)]
        own = [expr for expr in own if not expr.has(Sum)]
        own += [add(S.One, negated(expr)) for expr in own if isinstance(expr, Apply)]
        own = [expr for expr in own if all(index.name in free for index in free_indices(expr))]
        sizes = [*self.vocabulary.sizes, *(power(size, S.Half) for size in self.vocabulary.sizes)]
        exprs = islice(
            dict.fromkeys([*sizes, *self.vocabulary.factors(scope), *own]), _MOST_FACTORS + len(sizes)
        )
        plain = [_Factor(expr, self.probes.values(expr)) for expr in exprs]
        ones = [1.0] * len(self.probes.targets)
        return plain + [_Factor(_inverse(f.expr), _quotients(ones, f.values)) for f in plain]

    def matches(self, values: Values, length: int) -> Iterator[list[Expr]]:
        """Products of a number and `length` factors of the table that have these values."""
        usable = [n for n, value in enumerate(values) if value]
        if len(usable) < 3 or _as_number(values) is not None:
            return iter(())

        def key(of: Values) -> float:
            """A mark that a constant factor leaves alone, and that adds up over a product."""
            logs = [math.log(abs(of[n] or 1)) for n in usable]
            return sum(math.sqrt(2 + n) * (log - logs[0]) for n, log in enumerate(logs))

        keyed = [(key(f.values), f) for f in self.table if all(f.values[n] for n in usable)]
        last: dict[int, list[_Factor]] = {}
        for mark, factor in keyed:
            last.setdefault(round(mark * 1e6), []).append(factor)
        wanted = key(values)
        found = (
            [*(factor for _, factor in first), final]
            for first in combinations_with_replacement(keyed, length - 1)
            for final in last.get(round((wanted - sum(mark for mark, _ in first)) * 1e6), ())
        )
        return islice(filter(None, (_completed(values, factors) for factors in found)), _MOST_MATCHES)


def _completed(values: Values, factors: list[_Factor]) -> list[Expr]:
    """The factors, after the number that makes their product `values`; nothing if there is none."""
    distinct = {factor.expr for factor in factors}
    if len({expr.as_base_exp()[0] for expr in distinct}) < len(distinct):
        return []  # powers of one base are one factor, which a shorter product has offered
    for factor in factors:
        values = _quotients(values, factor.values)
    number = _as_number(values)
    return (
        []
        if number is None
        else [number] * (number != 1)
        + [power(expr, count) for expr, count in Counter(f.expr for f in factors).items()]
    )
