"""The backward pass that a person would write: which derivatives get names, and their proved formulas."""

from collections.abc import Iterator
from functools import lru_cache

from sympy import Expr, S

from symbp.errors import DefinitionError, UnprovedError
from symbp.explain.algebra import cost, rewritten
from symbp.explain.formulas import BackwardPass, Formula
from symbp.explain.proving import proof_of, unproved
from symbp.explain.shortening import Shortener, denominators
from symbp.explain.staging import is_black_box, staged, stepping_part
from symbp.explain.sweep import Sweep, forward_algebra, is_error_term
from symbp.explain.wording import written
from symbp.network import Cases, Claim, Derivative, Entry, Index, Network, Partial, Range, Sum
from symbp.network.expressions import entries, free_indices, multiply, nodes, substitute
from symbp.printing.templates import stem_and_scripts, symbols_in_use, template

MAX_MERGED_COST = 24  # about one line; a derivative keeps its name rather than make a longer formula


def backward_pass(network: Network) -> BackwardPass:
    """The error terms and then the gradients, each proved.

    Gradients are for the parameters; and for the inputs, if the loss is abstract or there is no parameter.
    """
    if network.loss_name is None:
        raise DefinitionError(f"{network.name} has no loss, so it has no backward pass")
    forward = staged(network, network.loss_name)
    try:
        return _Pass(forward, network.loss_name, plain=False).build()
    except UnprovedError:
        return _Pass(forward, network.loss_name, plain=True).build()


def _wanted(network: Network, loss: str) -> list[str]:
    path = [*network.graph.ancestors(loss), loss]
    bodies = [body for name in path if (body := network.quantities[name].body) is not None]
    abstract = any(is_black_box(network, node) for body in bodies for node in nodes(body))
    names = [quantity.name for quantity in network.with_role("parameter")]
    if abstract or not names:
        names += [quantity.name for quantity in network.with_role("input") if quantity.name in path]
    return names


def on_the_way(network: Network, loss: str, wanted: list[str]) -> list[str]:
    """What lies between the wanted quantities and the loss, last first, each recurrence in one block."""
    graph = network.graph
    between = graph.ancestors(loss)
    names = [n for n in graph.order if n in between and not graph.ancestors(n).isdisjoint(wanted)]
    return sorted(names, key=lambda name: (_block(network, name), graph.rank[name]), reverse=True)


def _block(network: Network, name: str) -> int:
    graph = network.graph
    members = (
        [n for n in graph.recurrent if graph.same_recurrence(n, name)] if name in graph.recurrent else []
    )
    return min(graph.rank[n] for n in [name, *members])


@lru_cache(maxsize=4096)
def _derivatives_in(expr: Expr) -> list[Partial]:
    return [node for node in nodes(expr) if isinstance(node, Partial)]


class _Pass:
    """If `plain`, every derivative keeps its name, so that a formula can fall back on the bare chain rule."""

    def __init__(self, network: Network, loss: str, plain: bool) -> None:
        self.forward, self.plain = network, plain
        self.sweep = Sweep(network, loss, scatter=True)
        self.network = self.sweep.network
        self.wanted = _wanted(network, loss)
        self.hidden = on_the_way(network, loss, self.wanted)
        self.order = self.hidden + self.wanted
        self.short: dict[str, Expr] = {}
        self.kept: list[str] = []

    def build(self) -> BackwardPass:
        for name in self.order:
            self.short[name] = self.sweep.shortened(name, self.sweep.chain_rule(name))
            if name in self.hidden and len(entries(self.short[name])) > 1:
                ranges = self.network.quantities[name].ranges
                self.sweep.algebra.teach(self.sweep.derivative(name), self.short[name], ranges)
        self.sweep.algebra.forget_derivatives()
        self.kept = [name for name in self.hidden if not self._merged(name)]
        self._name_terms()
        return _Prover(self).result()

    # Which derivatives keep a name.

    def _merged(self, name: str) -> bool:
        """Put the derivative by `name` into the formulas that use it, if that reads better."""
        own = self.sweep.own_term(name)
        if self.plain if own is None else own.quantity.name not in self.sweep.incoming:
            return False
        later = self.order[self.order.index(name) + 1 :]
        uses = {
            user: found
            for user in self.order
            if (found := [d for d in _derivatives_in(self.short[user]) if d.variable.name == name])
        }
        if not uses.keys() <= set(later):
            return False  # a recurrence needs it at the step before
        value = self.short[name]
        sure = cost(value) < 1.3 or self._used_once(name, uses)
        if not sure and not denominators(value):
            return False
        merged = {user: self.sweep.shortened(user, self._put(name, self.short[user])) for user in uses}
        before, after = (sum(cost(form[user]) for user in uses) for form in (self.short, merged))
        if after > (max(MAX_MERGED_COST * len(uses), before + 0.3) if sure else before + 0.5):
            return False
        self.short.update(merged)
        return True

    def _used_once(self, name: str, uses: dict[str, list[Partial]]) -> bool:
        """Whether it has one use, entry by entry; a matrix product or a weight's gradient wants it named."""
        quantity = self.network.quantities[name]
        start = quantity.ranges[0].lo if name in self.forward.graph.recurrent else None
        found = [
            (u, d) for u, ds in uses.items() for d in ds if start is None or d.variable.indices[0] != start
        ]
        if len(found) != 1:
            return not found
        user, derivative = self.network.quantities[found[0][0]], found[0][1]
        summed = any(isinstance(node, Sum) and node.has(derivative) for node in nodes(self.short[user.name]))
        return not summed and not (user.role == "parameter" and len(user.ranges) > len(quantity.ranges))

    def _put(self, name: str, expr: Expr) -> Expr:
        quantity = self.network.quantities[name]

        def change(node: Expr) -> Expr:
            if isinstance(node, Partial) and node.variable.name == name:
                return quantity.at(node.variable, self.short[name])
            return node

        return rewritten(expr, change)

    def _name_terms(self) -> None:
        """δ where the terms are those of one letter, as for the layers of an MLP; else dq."""
        quantities = [self.network.quantities[name] for name in self.kept if not self.sweep.own_term(name)]
        stems = {stem_and_scripts(template(quantity))[0] for quantity in quantities}
        delta = len(stems) == 1 and r"\delta" not in symbols_in_use(self.network)
        # With two indices and no mark of its own, it would look like Kronecker's.
        delta &= not any(stem_and_scripts(template(q))[1] == "_{#1#2}" for q in quantities)
        for quantity in quantities:
            self.sweep.name_derivative(quantity.entry, self._ranges(quantity.name), delta)

    def _ranges(self, name: str) -> tuple[Range, ...]:
        """A state's first value needs no derivative unless it is learned."""
        quantity = self.network.quantities[name]
        ranges = stepping_part(quantity)[1]
        uses = (d.variable for expr in self.short.values() for d in _derivatives_in(expr))
        at_start = any(v.name == name and v.indices[:1] == (ranges[0].lo - 1,) for v in uses if ranges)
        return quantity.ranges if at_start else ranges


class _Prover:
    """Writes the chosen formulas in the terms' names, and has each proved."""

    def __init__(self, chosen: _Pass) -> None:
        self.chosen, self.sweep, self.network = chosen, chosen.sweep, chosen.network
        graph = chosen.forward.graph
        self.ready = {*graph.ancestors(self.sweep.loss.name), *self.sweep.incoming}
        self.ready |= {name for name, quantity in self.network.quantities.items() if quantity.body is None}
        self.terms: list[Formula] = []
        self.stated: dict[str, list[Claim]] = {}
        for claim in self.network.claims:
            subject = claim.left.variable if isinstance(claim.left, Partial) else claim.left
            if isinstance(subject, Entry) and not claim.conditions:
                self.stated.setdefault(subject.name, []).append(claim)

    def result(self) -> BackwardPass:
        chosen, sweep = self.chosen, self.sweep
        for name in chosen.kept:
            term = sweep.own_term(name)
            assert term is not None
            loop = _block(chosen.forward, name) if name in chosen.forward.graph.recurrent else None
            self.terms.append(
                self._formula(term.quantity.entry, term.quantity.ranges, term.variable, term.scale, loop)
            )
            self.ready.add(term.quantity.name)
        gradients = {
            q.name: self._formula(sweep.derivative(q.name), q.ranges, q.entry, S.One, None)
            for q in map(self.network.quantities.__getitem__, chosen.wanted)
        }
        incoming = tuple(term.quantity for term in sweep.incoming.values())
        derivatives = {name: sweep.in_terms(chosen.short[name]) for name in chosen.order}
        return BackwardPass(self.network, incoming, self._needed(gradients), gradients, derivatives)

    def _needed(self, gradients: dict[str, Formula]) -> tuple[Formula, ...]:
        """A stated formula may do without one of the new terms."""
        used = {entry.name for formula in gradients.values() for entry in entries(formula.right)}
        for formula in reversed(self.terms):
            if formula.left.name in used or formula.loop is not None:
                used |= {entry.name for entry in entries(formula.right)}
        own = self.chosen.forward.quantities
        return tuple(f for f in self.terms if f.left.name in used or f.left.name in own or f.loop is not None)

    def _formula(
        self, left: Expr, ranges: tuple[Range, ...], variable: Entry, scale: Expr, loop: int | None
    ) -> Formula:
        """For `left`, which is `scale` times the derivative by `variable`."""
        sweep, quantity = self.sweep, self.network.quantities[variable.name]

        def form(algebra: Shortener, value: Expr) -> Expr:
            return written(algebra, sweep.in_terms(multiply(scale, quantity.at(variable, value))), ranges)

        short = form(sweep.algebra, self.chosen.short[variable.name])
        candidates = [*(self._stated(left, short, ranges) if loop is None else ()), short]
        if self.chosen.plain:
            candidates.append(
                form(forward_algebra(self.network, (), scatter=True), sweep.plain_rule(variable.name))
            )
        for candidate in candidates:
            if proof := proof_of(self.network, left, candidate, ranges):
                for helper in self._helpers(candidate):
                    self.terms.append(helper)
                    self.ready.add(helper.left.name)
                return Formula(left, candidate, ranges, proof, loop)
        raise unproved(self.network, Claim(left, short, ranges))

    def _stated(self, left: Expr, short: Expr, ranges: tuple[Range, ...]) -> Iterator[Expr]:
        """What the network's claims say of `left`, if that runs and is about as short as the derived form."""
        subject = left.variable if isinstance(left, Partial) else left
        invented = [f for f in self.terms if f.left.name not in self.chosen.forward.quantities]
        allowance = cost(short) + 3 + sum(cost(f.right) for f in invented if f.left.name in _names(short))
        for claim in self.stated.get(subject.name, ()):
            theirs = claim.left.variable if isinstance(claim.left, Partial) else claim.left
            if len(free_indices(theirs)) == len(ranges) and all(isinstance(i, Index) for i in theirs.indices):
                right = substitute(claim.right, dict(zip(theirs.indices, subject.indices, strict=True)))
                right = self.sweep.in_terms(right)
                gathers = any(isinstance(node, Sum) and node.has(Cases) for node in nodes(right))
                closed = {i.name for i in free_indices(right)} <= {r.index.name for r in ranges}
                if cost(right) <= allowance and closed and not gathers and self._runs(right):
                    yield right

    def _runs(self, expr: Expr) -> bool:
        """Whether all that `expr` reads is known by now, or is defined from what is."""
        graph, quantities = self.network.graph, self.network.quantities
        return not expr.has(Derivative) and all(
            name in self.ready or (name not in graph.recurrent and self._runs(quantities[name].body))
            for name in _names(expr)
        )

    def _helpers(self, expr: Expr) -> Iterator[Formula]:
        """The network's shared sums that `expr` reads, such as FlashAttention's row sum."""
        for name in _names(expr):
            quantity = self.network.quantities[name]
            if name not in self.ready and not is_error_term(quantity):
                yield from self._helpers(quantity.body)
                if proof := proof_of(self.network, quantity.entry, quantity.body, quantity.ranges):
                    yield Formula(quantity.entry, quantity.body, quantity.ranges, proof)


def _names(expr: Expr) -> list[str]:
    return list(dict.fromkeys(entry.name for entry in entries(expr)))
