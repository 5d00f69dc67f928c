"""The working for one derivative of the loss: the chain rule, each factor, and the result."""

from collections.abc import Iterator
from dataclasses import dataclass

from sympy import Expr, Mul, S

from symbp.derivatives import edge
from symbp.explain.algebra import cost
from symbp.explain.chains import Chain, proved, those_proved
from symbp.explain.formulas import BackwardPass
from symbp.explain.links import Link, links_of
from symbp.explain.shortening import denominators
from symbp.explain.slopes import Slopes
from symbp.explain.staging import is_black_box, stepping_part
from symbp.explain.sweep import ErrorTerm, error_terms, forward_algebra, is_error_term, named_sigmoids
from symbp.explain.wording import Case, cases_of, gathered, split_delta, written
from symbp.network import Apply, Entry, Indicator, Partial, Quantity, Range
from symbp.network.expressions import add, entries, multiply, nodes

MAX_SPELLED_PATH = 5  # links; a longer path is told through its first error term
MAX_QUOTED_COST = 10  # a longer derivative from above is not copied into the next step


@dataclass(frozen=True)
class Step:
    """How the derivative of the loss by one quantity is found."""

    variable: Entry
    links: tuple[Link, ...]  # to its readers
    path: tuple[Link, ...]  # all the way to the loss, if there is one short way
    direct: bool  # whether some factor holds other named quantities fixed
    factors: tuple[Chain, ...]
    helpers: tuple[Quantity, ...]  # shared sums that the result uses
    term: Quantity | None
    chains: tuple[Chain, ...]  # one for each case


class Teacher:
    """With `matrix`, the factors between vectors are whole Jacobians."""

    def __init__(self, backward: BackwardPass, matrix: bool = False) -> None:
        self.backward, self.network, self.matrix = backward, backward.network, matrix
        assert self.network.loss_name is not None
        self.loss, graph = Entry(self.network.loss_name), self.network.graph
        self._plain, self.slopes = named_sigmoids(self.network), Slopes(self.network)
        self.algebra = forward_algebra(
            self.network, [n for n in graph.order if n in graph.ancestors(self.loss.name)]
        )
        self.bare_algebra = forward_algebra(self.network, ())
        self.formulas = {formula.left.name: formula for formula in backward.terms}
        known = {*self.formulas, *(q.name for q in backward.incoming)}
        known |= {e.name for expr in backward.derivatives.values() for e in entries(expr)}
        terms = error_terms(self.network, self.loss.name)
        self.terms = {term.variable.name: term for term in terms if term.quantity.name in known}

    def shown(self, right: Expr, ranges: tuple[Range, ...]) -> Expr:
        """A scatter is shown as the sum that it amounts to."""
        scatters = any(self.algebra.on_indices(n) and len(n.free_symbols) > 2 for n in nodes(right))
        return gathered(self.algebra, right, ranges) if scatters else right

    def is_handed_down(self, name: str) -> bool:
        term = self.terms.get(name)
        axes = len(self.network.quantities[name].ranges)
        return bool(term and term.quantity in self.backward.incoming and len(term.quantity.ranges) == axes)

    def step(self, name: str) -> Step:
        quantity, term = self.network.quantities[name], self.terms.get(name)
        if term and (term.quantity in self.backward.incoming or name in self.backward.gradients):
            term = None
        variable = term.variable if term else quantity.entry
        ranges = term.quantity.ranges if term else stepping_part(quantity)[1]
        result = self._result(name, term, ranges)
        by_reader: dict[str, tuple[Link, Case]] = {}
        chains, path = [], tuple[Link, ...]()
        for case in cases_of(result, ranges):
            links = links_of(self.network, self.loss.name, case.at(variable), case.inner, self.matrix) or []
            if name in self.backward.gradients and not self.matrix:
                path = self._path(links, case.inner)
            sides = [Partial(self.loss, case.at(variable)), *self._working(links, path, case)]
            if term:
                sides = [case.at(term.quantity.entry), *(multiply(term.scale, side) for side in sides)]
            chains.append(Chain((*sides, case.value), case.ranges, case.conditions))
            by_reader |= {
                link.reader.name: (link, case)
                for link in links
                if case.conditions or link.reader.name not in by_reader
            }
        named = [self.network.quantities[e.name] for e in entries(result) if e.name in self.formulas]
        return Step(
            variable,
            tuple(link for link, _ in by_reader.values()),
            path,
            any(self._holds_others_fixed(link) for link, _ in by_reader.values()),
            tuple(filter(None, (self._factor(link, case) for link, case in by_reader.values()))),
            tuple(q for q in named if not is_error_term(q)),
            term.quantity if term else None,
            those_proved(self.network, chains),
        )

    def _result(self, name: str, term: ErrorTerm | None, ranges: tuple[Range, ...]) -> Expr:
        if formula := self.formulas.get(term.quantity.name) if term else self.backward.gradients.get(name):
            return self.shown(formula.right, ranges)
        value = multiply(term.scale if term else S.One, self.backward.derivatives[name])
        return written(self.algebra, value, ranges)

    def _path(self, links: list[Link] | None, ranges: tuple[Range, ...]) -> tuple[Link, ...]:
        path: list[Link] = []
        while (
            links and len(links) == 1 and self._distance(links[0].reader.name) < MAX_SPELLED_PATH - len(path)
        ):
            path += links
            ranges += links[0].summed
            if links[0].reader == self.loss:
                return tuple(path)
            links = links_of(self.network, self.loss.name, links[0].reader, ranges)
        return ()

    def _distance(self, name: str) -> int:
        """The fewest links from a quantity to the loss, counted no further than a path is spelled."""
        names, readers = {name}, self.network.graph.readers
        for distance in range(MAX_SPELLED_PATH):
            if self.loss.name in names:
                return distance
            names = {reader for source in names for reader in readers[source]}
        return MAX_SPELLED_PATH

    def _working(self, links: list[Link], path: tuple[Link, ...], case: Case) -> Iterator[Expr]:
        """The chain rule along the whole path, then for one step, then with its factors filled in."""
        if all(link.reader == self.loss for link in links):
            return
        if len(path) > 2:
            spelled = multiply(*(link.factor for link in reversed(path)))
            for link in reversed(path):
                spelled = link.carrying(spelled)
            yield spelled
        # For the way straight into the loss, a bare ∂L/∂v would mean all the ways.
        yield add(
            *(
                self._slope(link, case)
                if link.reader == self.loss
                else link.carrying(Partial(self.loss, link.reader), link.factor)
                for link in links
            )
        )
        yield add(*(self._filled(link, case) for link in links))

    def _filled(self, link: Link, case: Case) -> Expr:
        """One link's term. Its two factors stand side by side, unless that is hard to read."""
        slope = self._slope(link, case)
        if link.reader == self.loss:
            return slope
        above = self._in_terms(link.reader)
        if above is None:
            value = self.network.quantities[link.reader.name].at(
                link.reader, self.backward.derivatives[link.reader.name]
            )
            above = written(self.algebra, value, (*case.inner, *link.summed))
        has_delta = any(self.algebra.on_indices(node) for node in nodes(slope))
        if cost(above) > MAX_QUOTED_COST or (has_delta and denominators(above)):
            above = Partial(self.loss, link.reader)
        scaled = any(factor.is_number for side in (above, slope) for factor in Mul.make_args(side))
        term = link.carrying(above, slope)
        if has_delta or (link.summed and scaled) or denominators(above) or denominators(slope):
            return written(self.algebra, term, case.inner)
        return term

    def _in_terms(self, variable: Entry) -> Expr | None:
        term = self.terms.get(variable.name)
        return term.instead_of(variable) if term else None

    def _slope(self, link: Link, case: Case) -> Expr:
        raw = self.slopes.opened(edge(self._plain, link.reader, link.source))
        if link.reader == self.loss and any(is_black_box(self.network, node) for node in nodes(raw)):
            return self._in_terms(link.source) or raw
        return written(self.algebra, raw, (*case.inner, *link.summed))

    def _factor(self, link: Link, case: Case) -> Chain | None:
        if link.reader == self.loss:
            return None
        ranges, slope = (*case.inner, *link.summed), self._slope(link, case)
        primed = written(self.bare_algebra, edge(self.network, link.reader, link.source), ranges)
        shows_prime = any(isinstance(n, Apply) and n.slots and n.name != "relu" for n in nodes(primed))
        working = [primed] if shows_prime and (self.matrix or not slope.has(Indicator)) else []
        sides = (link.factor, *working, slope if self.matrix else split_delta(self.algebra, slope, ranges))
        ranges = (*case.ranges, *link.summed)
        # It is often true wherever its entries exist, and then needs no condition.
        return proved(self.network, Chain(sides, ranges)) or proved(
            self.network, Chain(sides, ranges, case.conditions)
        )

    def _holds_others_fixed(self, link: Link) -> bool:
        """Whether the source also reaches the reader by a longer way."""
        graph, source, reader = self.network.graph, link.source.name, link.reader.name
        if reader == self.loss.name or graph.same_recurrence(source, reader):
            return False
        others = [name for name in graph.reads[reader] if name != source and graph.reaches(source, name)]
        stepping = self.network.quantities[source].labels > 0
        return any(not (stepping and graph.same_recurrence(name, reader)) for name in others)
