"""A teacher's derivation of the backward pass, as data. Each `=` in it has been proved."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from sympy import Expr, S, Symbol

from symbp.derivatives import edge
from symbp.errors import UnprovedError
from symbp.explain.algebra import cost
from symbp.explain.backward import backward_pass
from symbp.explain.formulas import BackwardPass
from symbp.explain.links import Link, links_of
from symbp.explain.notation import symbols_in_use, template
from symbp.explain.proving import proof_of
from symbp.explain.slopes import Slopes, rewritten
from symbp.explain.staging import is_black_box, unused_name
from symbp.explain.sweep import ErrorTerm, error_terms, forward_algebra, named_sigmoids, stepping_part
from symbp.explain.wording import Case, cases_of, split_delta, written
from symbp.kernel import Proof
from symbp.network import Apply, Entry, Indicator, Network, Partial, Quantity, Range
from symbp.network.expressions import add, entries, multiply, nodes, substitute
from symbp.network.functions import Function

MAX_SPELLED_PATH = 5  # links; a longer path is told through its first error term
MAX_QUOTED_COST = 10  # a longer derivative from above is not copied into the next step


@dataclass(frozen=True)
class Chain:
    """`sides[0] = sides[1] = …` where `conditions` hold. A `=` without a proof is a definition."""

    sides: tuple[Expr, ...]
    ranges: tuple[Range, ...] = ()
    conditions: tuple[Expr, ...] = ()
    proofs: tuple[Proof, ...] = ()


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
    update: tuple[Chain, ...]


@dataclass(frozen=True)
class Derivation:
    network: Network
    incoming: tuple[Quantity, ...]
    slopes: tuple[Chain, ...]  # the derivatives of the activations
    hidden: tuple[Step, ...]  # from the loss backwards
    gradients: tuple[Step, ...]
    results: tuple[Chain, ...]  # the backward pass, in the order in which it runs
    updates: tuple[Chain, ...]


def derive(network: Network, brief: bool = False, matrix: bool = False) -> Derivation:
    """With `brief`, only the results. With `matrix`, a Jacobian keeps its δ, which is an identity matrix."""
    return _Teacher(backward_pass(network), matrix).derivation(brief)


def results_of(backward: BackwardPass) -> tuple[Chain, ...]:
    """A backward pass's formulas as they are shown."""
    return _Teacher(backward, False).results()


def functions_in(network: Network, exprs: Iterable[Expr]) -> list[Function]:
    """The named functions that these expressions call, each after those that it calls."""
    found: dict[str, Function] = {}
    for call in (node for expr in exprs for node in nodes(expr) if isinstance(node, Apply)):
        if call.name not in found and not is_black_box(network, call):
            function = network.functions[call.name]
            inner = functions_in(network, [function.body]) if is_stated(function) else []
            found |= {f.name: f for f in (*inner, function)}
    return list(found.values())


def is_stated(function: Function) -> bool:
    """Whether a reader is told the definition; max and abs need none."""
    return function.body is not None and function.name not in ("abs", "max", "min", "sign")


def spare_arguments(network: Network, function: Function) -> list[Symbol]:
    """Letters for a function's arguments that mean nothing else."""
    used = symbols_in_use(network) | {r.index.name for q in network.quantities.values() for r in q.ranges}
    names = [c for c in "uszvwat" if c not in used] + [f"u{n}" for n in range(len(function.parameters))]
    return [Symbol(name) for name in names[: len(function.parameters)]]


class _Teacher:
    def __init__(self, backward: BackwardPass, matrix: bool) -> None:
        self.backward, self.matrix = backward, matrix
        self.network = backward.network.copy()
        assert self.network.loss_name is not None
        self.loss = Entry(self.network.loss_name)
        self.forward = self.network.graph.ancestors(self.loss.name)
        self._plain, self.slopes = named_sigmoids(self.network), Slopes(self.network)
        self.algebra = forward_algebra(
            self.network, [n for n in self.network.graph.order if n in self.forward]
        )
        self.bare_algebra = forward_algebra(self.network, ())
        self.formulas = {formula.left.name: formula for formula in backward.terms}
        known = {*self.formulas, *(q.name for q in backward.incoming)}
        known |= {e.name for expr in backward.derivatives.values() for e in entries(expr)}
        self.terms = {
            t.variable.name: t for t in error_terms(self.network, self.loss.name) if t.quantity.name in known
        }

    def derivation(self, brief: bool) -> Derivation:
        backward, stated = self.backward, set(self.network.quantities)
        parameters = [n for n in backward.gradients if self.network.quantities[n].role == "parameter"]
        steps = {name: self._update_of(name) for name in parameters if not brief or f"Δ{name}" in stated}
        updates = {name: tuple(self._update(name, step)) for name, step in steps.items()}
        if brief:
            everything = tuple(chain for name in self._last_first() for chain in updates.get(name, ()))
            return Derivation(self.network, backward.incoming, (), (), (), self.results(), everything)
        hidden = [n for n in backward.derivatives if n not in backward.gradients and not self._handed_down(n)]
        gradients = tuple(self._step(name, updates.get(name, ())) for name in self._last_first())
        return Derivation(
            self.network,
            backward.incoming,
            tuple(self._slopes()),
            tuple(self._step(name, ()) for name in hidden),
            gradients,
            self.results(),
            tuple(chain for step in gradients for chain in step.update),
        )

    def _last_first(self) -> list[str]:
        """The parameters from the output back, and then the inputs."""
        graph, quantities = self.network.graph, self.network.quantities

        def place(name: str) -> tuple[bool, int]:
            readers = [r for r in graph.readers[name] if graph.reaches(r, self.loss.name)]
            return quantities[name].role != "parameter", -min((graph.rank[r] for r in readers), default=0)

        # A threshold is read one step later than the weights that it belongs with.
        order = sorted(self.backward.gradients, key=place)
        rights = {name: {e.name for e in entries(self.backward.gradients[name].right)} for name in order}
        terms = {name: min(rights[name] & self.formulas.keys(), default=name) for name in order}
        first = {term: n for n, term in reversed(list(enumerate(terms.values())))}
        return sorted(order, key=lambda n: (place(n)[0], first[terms[n]], -len(quantities[n].ranges)))

    def _handed_down(self, name: str) -> bool:
        term = self.terms.get(name)
        whole = term is not None and len(term.quantity.ranges) == len(self.network.quantities[name].ranges)
        return term is not None and whole and term.quantity in self.backward.incoming

    # Proofs.

    def _chain(
        self, sides: Sequence[Expr], ranges: tuple[Range, ...], conditions: tuple[Expr, ...] = ()
    ) -> Chain:
        """The sides, less any in the middle that the kernel cannot reach."""
        kept, proofs = [sides[0]], []
        for side in sides[1:]:
            if side != kept[-1] and (proof := proof_of(self.network, kept[-1], side, ranges, conditions)):
                kept.append(side)
                proofs.append(proof)
        if kept[-1] == sides[-1]:
            return Chain(tuple(kept), ranges, conditions, tuple(proofs))
        if len(sides) > 2:
            return self._chain([sides[0], sides[-1]], ranges, conditions)
        raise UnprovedError(f"the kernel could not prove {sides[0]} = {sides[-1]}")

    def _aside(
        self, sides: Sequence[Expr], ranges: tuple[Range, ...], conditions: tuple[Expr, ...] = ()
    ) -> list[Chain]:
        """A chain that the derivation can do without."""
        try:
            return [self._chain(sides, ranges, conditions)]
        except UnprovedError:
            return []

    # Results.

    def _shown(self, right: Expr, ranges: tuple[Range, ...]) -> Expr:
        """A scatter is shown as the sum that it amounts to."""
        scatters = any(self.algebra.on_indices(n) and len(n.free_symbols) > 2 for n in nodes(right))
        return written(self.algebra, right, ranges) if scatters else right

    def results(self) -> tuple[Chain, ...]:
        chains = []
        for formula in [*self.backward.terms, *(self.backward.gradients[n] for n in self._last_first())]:
            right = self._shown(formula.right, formula.ranges)
            for case in cases_of(right, formula.ranges):
                left = case.at(formula.left)
                if case.value is formula.right:
                    chains.append(Chain((left, right), formula.ranges, (), (formula.proof,)))
                else:
                    chains.append(self._chain([left, case.value], case.ranges, case.conditions))
        return tuple(chains)

    def _update_of(self, name: str) -> Quantity:
        """The network's own Δp, or else gradient descent's."""
        network, parameter = self.network, self.network.quantities[name]
        if f"Δ{name}" not in network.quantities:
            rate = next((q for q in network.with_role("constant") if template(q) == r"\eta"), None)
            if rate is None or rate.name in self.forward:
                free = r"\eta" not in symbols_in_use(network)
                rate = Quantity(
                    "eta" if free else "η_0", (), "constant", tex=r"\eta" if free else r"\eta_{0}"
                )
                network.put(
                    rate := network.quantities.get(rate.name)
                    or replace(rate, name=unused_name(network, rate.name))
                )
            body = multiply(S.NegativeOne, rate.entry, Partial(self.loss, parameter.entry))
            network.put(
                replace(
                    parameter,
                    name=f"Δ{name}",
                    role="defined",
                    body=body,
                    tex=rf"\Delta {template(parameter)}",
                )
            )
        return network.quantities[f"Δ{name}"]

    def _update(self, name: str, step: Quantity) -> Iterator[Chain]:
        gradient = self.backward.gradients[name]
        value = rewritten(step.body, lambda node: gradient.right if isinstance(node, Partial) else node)
        for case in cases_of(written(self.bare_algebra, value, step.ranges), step.ranges):
            yield from self._aside(
                [case.at(step.entry), case.at(step.body), case.value], case.ranges, case.conditions
            )

    def _slopes(self) -> Iterator[Chain]:
        bodies = [
            q.body for q in self.network.with_role("defined") if q.name in {*self.forward, self.loss.name}
        ]
        for function in functions_in(self.network, bodies):
            if is_stated(function) and len(function.parameters) == 1:
                (u,) = spare_arguments(self.network, function)
                slope = self.slopes.opened(function.prime(u))
                if slope == function.prime(u):
                    slope = substitute(self.slopes.of_function(function.name), {function.parameters[0]: u})
                yield from self._aside([function.prime(u), written(self.bare_algebra, slope, ())], ())

    # Steps.

    def _step(self, name: str, update: tuple[Chain, ...]) -> Step:
        quantity, term = self.network.quantities[name], self.terms.get(name)
        if term and (term.quantity in self.backward.incoming or name in self.backward.gradients):
            term = None
        variable = term.variable if term else quantity.entry
        ranges = term.quantity.ranges if term else stepping_part(quantity)[1]
        result = self._result(name, term, ranges)
        chains, links, factors, path = [], {}, {}, ()
        for case in cases_of(result, ranges):
            found = links_of(self.network, self.loss.name, case.at(variable), case.inner)
            path = self._path(found, case.inner) if name in self.backward.gradients else ()
            sides = [Partial(self.loss, case.at(variable)), *self._working(found, path, case)]
            if term:
                sides = [case.at(term.quantity.entry), *(multiply(term.scale, side) for side in sides)]
            chains += self._aside([*sides, case.value], case.ranges, case.conditions)
            for link in found or ():
                links[link.reader.name] = link
                factors[link.reader.name] = (link, case)
        helpers = [self.network.quantities[e.name] for e in entries(result) if e.name in self.formulas]
        return Step(
            variable,
            tuple(links.values()),
            path,
            any(map(self._holds_others_fixed, links.values())),
            tuple(chain for link, case in factors.values() for chain in self._factor(link, case)),
            tuple(q for q in helpers if q.name not in self.backward.network.graph.backward),
            term.quantity if term else None,
            tuple(chains),
            update,
        )

    def _result(self, name: str, term: ErrorTerm | None, ranges: tuple[Range, ...]) -> Expr:
        formula = self.formulas.get(term.quantity.name) if term else self.backward.gradients.get(name)
        if formula:
            return self._shown(formula.right, ranges)
        return written(
            self.algebra, multiply(term.scale if term else S.One, self.backward.derivatives[name]), ranges
        )

    def _path(self, links: list[Link] | None, ranges: tuple[Range, ...]) -> tuple[Link, ...]:
        path: list[Link] = []
        while links and len(links) == 1 and len(path) < MAX_SPELLED_PATH:
            path += links
            ranges += links[0].summed
            if links[0].reader == self.loss:
                return tuple(path)
            links = links_of(self.network, self.loss.name, links[0].reader, ranges)
        return ()

    def _working(self, links: list[Link] | None, path: tuple[Link, ...], case: Case) -> Iterator[Expr]:
        """The chain rule, and then its factors filled in."""
        if not links or [link.reader for link in links] == [self.loss]:
            return
        if len(path) > 2:
            spelled = multiply(*(link.factor for link in reversed(path)))
            for link in reversed(path):
                spelled = link.carrying(spelled)
            yield spelled
        rule, filled, raw = [], [], []
        for link in links:
            ranges = (*case.inner, *link.summed)
            slope = self._slope(link, ranges)
            if link.reader == self.loss:  # a bare ∂L/∂v would mean all the paths, not this one
                rule.append(slope), filled.append(slope), raw.append(slope)
                continue
            above = Partial(self.loss, link.reader)
            rule.append(link.carrying(above, link.factor))
            filled.append(link.carrying(self._from_above(link.reader, ranges), slope))
            raw.append(link.carrying(self._in_terms(link.reader) or above, slope))
        yield add(*rule)
        if any(self.algebra.on_indices(node) for node in nodes(add(*filled))) or cost(add(*filled)) > 40:
            yield written(self.algebra, add(*raw), case.inner)
        else:
            yield add(*filled)

    def _in_terms(self, variable: Entry) -> Expr | None:
        term = self.terms.get(variable.name)
        return term.instead_of(variable) if term else None

    def _from_above(self, reader: Entry, ranges: tuple[Range, ...]) -> Expr:
        if (named := self._in_terms(reader)) is not None:
            return named
        value = self.network.quantities[reader.name].at(reader, self.backward.derivatives[reader.name])
        value = written(self.algebra, value, ranges)
        return value if cost(value) <= MAX_QUOTED_COST else Partial(self.loss, reader)

    def _slope(self, link: Link, ranges: tuple[Range, ...]) -> Expr:
        raw = self.slopes.opened(edge(self._plain, link.reader, link.source))
        if link.reader == self.loss and any(is_black_box(self.network, node) for node in nodes(raw)):
            return self._in_terms(link.source) or raw
        return written(self.algebra, raw, ranges)

    def _factor(self, link: Link, case: Case) -> Iterator[Chain]:
        if link.reader == self.loss:
            return
        ranges = (*case.inner, *link.summed)
        slope = self._slope(link, ranges)
        primed = written(self.bare_algebra, edge(self.network, link.reader, link.source), ranges)
        shows_prime = any(isinstance(n, Apply) and n.slots and n.name != "relu" for n in nodes(primed))
        value = slope if self.matrix else split_delta(self.algebra, slope, ranges)
        sides = [link.factor, *[primed][: shows_prime and not slope.has(Indicator)], value]
        yield from self._aside(sides, (*case.ranges, *link.summed), case.conditions)

    def _holds_others_fixed(self, link: Link) -> bool:
        """Whether the source also reaches the reader by a longer way."""
        graph, source, reader = self.network.graph, link.source.name, link.reader.name
        if reader == self.loss.name:
            return False
        if graph.same_recurrence(source, reader):
            return False
        others = [name for name in graph.reads[reader] if name != source and graph.reaches(source, name)]
        stepping = self.network.quantities[source].labels > 0
        return any(not (stepping and graph.same_recurrence(name, reader)) for name in others)
