"""Short closed forms in a network's own names."""

from collections.abc import Iterable, Iterator

from sympy import Expr

from symbp import derivatives
from symbp.errors import DefinitionError
from symbp.explain.algebra import cost, rewritten
from symbp.explain.proving import holds
from symbp.explain.slopes import Slopes
from symbp.explain.staging import is_black_box
from symbp.explain.sweep import Sweep, forward_algebra, named_sigmoids
from symbp.explain.wording import written
from symbp.network import Claim, Derivative, Direct, Entry, Network, Partial, Range
from symbp.network.expressions import entries, nodes

MAX_COST = 60  # past a few lines, a derivative says more than its value


def closed_form(network: Network, expr: Expr, ranges: Iterable[Range] = ()) -> Expr:
    """A short expression that is proved equal to `expr`, with no derivative where that is possible.

    An error term is replaced by its value, in the terms after it. With nothing proved, this is `expr`.
    """
    ranges = tuple(Claim(expr, expr, tuple(ranges)).all_ranges())
    try:
        return next(
            (form for form in ClosedForms(network).of(expr, ranges) if holds(network, expr, form, ranges)),
            expr,
        )
    except DefinitionError:  # such as a second derivative through a recurrence
        return expr


class ClosedForms:
    """Proposes values for derivatives, and remembers those of the quantities on the way."""

    def __init__(self, network: Network) -> None:
        self.network, self.graph = network, network.graph
        self._plain, self._slopes = named_sigmoids(network), Slopes(network)
        self.algebra = forward_algebra(network, (n for n in self.graph.order if n != network.loss_name))
        self._sweeps: dict[str, Sweep] = {}
        self._values: dict[tuple[str, str], Expr] = {}

    def of(self, expr: Expr, ranges: tuple[Range, ...]) -> Iterator[Expr]:
        """The short form, then a plainer one."""
        if isinstance(expr, Entry) and expr.name in self.graph.backward:
            quantity = self.network.quantities[expr.name]
            expr = quantity.at(expr, quantity.body)
        value = self._slopes.opened(rewritten(expr, self._value))
        yield written(self.algebra, value, ranges)
        yield written(forward_algebra(self.network, ()), value, ranges)

    def _value(self, node: Expr) -> Expr:
        if isinstance(node, Direct):
            return derivatives.edge(self._plain, node.expression, node.variable)
        if not isinstance(node, Partial):
            return node
        top, variable = node.expression, node.variable
        if isinstance(top, Entry) and self._is_loss(top.name) and self.graph.reaches(variable.name, top.name):
            value = self._of_loss(top.name, variable.name)
            sweep = self._sweep(top.name)
            named = sweep.in_terms(self.network.quantities[variable.name].at(variable, value))
            return rewritten(named, lambda part: self._unnamed(sweep, part))
        step = derivatives.forward(self._plain, top, variable)
        if any(is_black_box(self.network, part) for part in nodes(step)):
            return node
        value = rewritten(step, self._further)
        return value if cost(value) < 10 * MAX_COST else step

    def _further(self, node: Expr) -> Expr:
        looping = isinstance(node, Derivative) and any(
            e.name in self.graph.recurrent for e in entries(node.expression)
        )
        return node if looping else self._value(node)

    def _is_loss(self, name: str) -> bool:
        quantity = self.network.quantities[name]
        return not quantity.ranges and (name == self.network.loss_name or not self.graph.readers[name])

    def _sweep(self, loss: str) -> Sweep:
        if loss not in self._sweeps:
            self._sweeps[loss] = Sweep(self.network, loss, scatter=False)
        return self._sweeps[loss]

    def _of_loss(self, loss: str, name: str) -> Expr:
        """∂loss/∂name, in the derivatives that have names, that recur, or that are handed down."""
        if (loss, name) not in self._values:
            sweep = self._sweep(loss)
            self._teach_neighbours(sweep, name)
            step = sweep.shortened(name, sweep.chain_rule(name))
            whole = rewritten(step, lambda node: self._inlined(sweep, name, node))
            self._values[loss, name] = sweep.shortened(name, whole)
        return self._values[loss, name]

    def _teach_neighbours(self, sweep: Sweep, name: str) -> None:
        """A threshold's derivative is best told through the error term of the input beside it."""
        beside = [other for reader in self.graph.readers[name] for other in self.graph.reads[reader]]
        for other in dict.fromkeys(beside) if not sweep.own_term(name) else ():
            if sweep.own_term(other) and self.graph.reaches(other, sweep.loss.name):
                value = sweep.shortened(other, sweep.chain_rule(other))
                if len(entries(value)) > 1:
                    sweep.algebra.teach(sweep.derivative(other), value, self.network.quantities[other].ranges)

    def _inlined(self, sweep: Sweep, within: str, node: Expr) -> Expr:
        if not isinstance(node, Partial):
            return node
        name = node.variable.name
        own = sweep.own_term(name)
        if own and own.quantity.name in self.network.quantities:
            return node
        if name in self.graph.recurrent and self.graph.same_recurrence(name, within):
            if self.graph.rank[name] <= self.graph.rank[within]:
                return node
        elif name in self.graph.recurrent:
            return node
        value = self._of_loss(sweep.loss.name, name)
        return self.network.quantities[name].at(node.variable, value) if cost(value) < MAX_COST else node

    def _unnamed(self, sweep: Sweep, node: Expr) -> Expr:
        """An incoming gradient that the network has no name for is written as a derivative."""
        if isinstance(node, Entry) and node.name not in self.network.quantities:
            quantity = sweep.network.quantities[node.name]
            return quantity.at(node, quantity.body)
        return node
