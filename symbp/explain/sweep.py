"""The reverse sweep: ∂loss/∂q for each quantity q, in terms of those of its readers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from sympy import Expr, Mul, Rational, S

from symbp import derivatives
from symbp.explain.algebra import expression, rewritten
from symbp.explain.proving import holds
from symbp.explain.scopes import scope_of
from symbp.explain.shortening import Shortener
from symbp.explain.slopes import Slopes, with_sigmoids
from symbp.explain.staging import handed_whole, is_black_box, stepping_part, unused_name
from symbp.network import Apply, Derivative, Entry, Index, Network, Partial, Quantity, Range
from symbp.network.expressions import multiply, nodes, substitute
from symbp.printing.templates import term_template


@dataclass(frozen=True)
class ErrorTerm:
    """A quantity that is `scale` times the derivative of the loss by `variable`."""

    quantity: Quantity
    scale: Rational
    variable: Entry

    def instead_of(self, variable: Entry) -> Expr | None:
        """∂loss/∂variable through this term, if the term covers that entry."""
        own = {r.index.name for r in self.quantity.ranges}
        values = {}
        for mine, theirs in zip(self.variable.indices, variable.indices, strict=True):
            if isinstance(mine, Index) and mine.name in own:
                values[mine] = theirs
            elif mine != theirs:
                return None
        return multiply(1 / self.scale, substitute(self.quantity.entry, values))


def is_error_term(quantity: Quantity) -> bool:
    """Whether a derivative defines it, as it does an update too."""
    return quantity.body is not None and bool(quantity.body.has(Derivative))


def error_terms(network: Network, loss: str) -> list[ErrorTerm]:
    """The network's own names for derivatives of the loss."""
    defined = (q for q in network.with_role("defined") if is_error_term(q))
    return list(filter(None, (_as_error_term(network, Entry(loss), quantity) for quantity in defined)))


def _as_error_term(network: Network, loss: Entry, quantity: Quantity) -> ErrorTerm | None:
    own = sorted(r.index.name for r in quantity.ranges)
    found = [node for node in nodes(quantity.body) if isinstance(node, Derivative)]
    fitting = [d for d in found if sorted(i.name for i in d.variable.indices if isinstance(i, Index)) == own]
    scale, rest = Mul(*Mul.make_args(quantity.body)).as_coeff_Mul()
    if rest in fitting and rest == Partial(loss, rest.variable):
        return ErrorTerm(quantity, scale, rest.variable)
    # The book defines g by the chain rule, as −∂E/∂ŷ ∂ŷ/∂β.
    for variable in [d.variable for d in fitting] if len(found) > 1 else ():
        if holds(network, quantity.entry, multiply(scale, Partial(loss, variable)), quantity.ranges):
            return ErrorTerm(quantity, scale, variable)
    return None


def forward_algebra(network: Network, names: Iterable[str], scatter: bool = False) -> Shortener:
    """An algebra that can fold the definitions of these quantities."""
    algebra = Shortener(network, scatter)
    for name in names:
        quantity = network.quantities[name]
        if quantity.body is not None and not quantity.body.has(Derivative):
            body, ranges = stepping_part(quantity)
            for form in dict.fromkeys([body, with_sigmoids(body)]):
                algebra.teach(quantity.entry, form, ranges)
    return algebra


def named_sigmoids(network: Network) -> Network:
    """The network as it is differentiated here."""
    result = network.copy()
    for quantity in network.with_role("defined"):
        if (body := with_sigmoids(quantity.body)) is not quantity.body:
            result.put(replace(quantity, body=body))
    return result


class Sweep:
    """One step of the chain rule for each quantity. `network` gains a term for each incoming gradient."""

    def __init__(self, network: Network, loss: str, scatter: bool) -> None:
        self.network, self.loss, self.graph = network.copy(), Entry(loss), network.graph
        self._forward, self._plain = network, named_sigmoids(network)
        self.slopes = Slopes(network)
        forward = [name for name in self.graph.order if name in self.graph.ancestors(loss)]
        self.algebra = forward_algebra(self.network, forward, scatter)
        self.terms: dict[str, list[ErrorTerm]] = {}
        for term in error_terms(network, loss):
            self.terms.setdefault(term.variable.name, []).append(term)
        self.incoming: dict[str, ErrorTerm] = {}

    def derivative(self, name: str) -> Expr:
        return Partial(self.loss, self.network.quantities[name].entry)

    def own_term(self, name: str) -> ErrorTerm | None:
        """The term for the whole of a quantity, if there is one."""
        axes = len(self.network.quantities[name].ranges)
        return next((t for t in self.terms.get(name, ()) if len(t.quantity.ranges) == axes), None)

    def chain_rule(self, name: str) -> Expr:
        """∂loss/∂name in the derivatives of its readers, as `symbp.derivatives` gives it."""
        raw = derivatives.backward(self._plain, self.loss, self.network.quantities[name].entry)
        return rewritten(self.slopes.opened(raw), self._from_above)

    def plain_rule(self, name: str) -> Expr:
        """The same with no activation's derivative rewritten."""
        raw = derivatives.backward(self._forward, self.loss, self.network.quantities[name].entry)
        return rewritten(raw, self._from_above)

    def shortened(self, name: str, expr: Expr) -> Expr:
        """A short form of ∂loss/∂name, still in the algebra's own indices."""
        scope = scope_of(self.network.quantities[name].ranges)
        return expression(self.algebra.shorten(self.algebra.terms(expr, scope), scope, self.derivative(name)))

    def _from_above(self, node: Expr) -> Expr:
        """The slope of an abstract loss is the incoming gradient."""
        body = self.network.quantities[self.loss.name].body
        if not (is_black_box(self.network, node) and len(node.slots) == 1):
            return node
        if not (isinstance(body, Apply) and body.name == node.name):
            return node
        position, *indices = node.slots[0]
        ranges, entry = handed_whole(body)[position]
        if not isinstance(entry, Entry):
            return node
        variable = substitute(entry, {r.index: i for r, i in zip(ranges, indices, strict=True)})
        term = next((t for t in self.terms.get(entry.name, ()) if t.instead_of(variable) is not None), None)
        if term is None or len(term.quantity.ranges) != len(ranges):
            term = next((t for t in self.incoming.values() if t.variable == entry), None)
        term = term or self.name_derivative(entry, ranges)
        self.incoming[term.quantity.name] = term
        return term.instead_of(variable)

    def name_derivative(self, variable: Entry, ranges: tuple[Range, ...], delta: bool = False) -> ErrorTerm:
        """A new error term, written δ or with a d before the variable."""
        of = self.network.quantities[variable.name]
        name = unused_name(self.network, ("δ" if delta else "d") + of.name)
        labels = max(0, of.labels - len(of.ranges) + len(ranges))
        tex = term_template(self.network, of, variable, ranges, delta)
        self.network.put(
            quantity := Quantity(name, ranges, "defined", Partial(self.loss, variable), tex, labels)
        )
        term = ErrorTerm(quantity, S.One, variable)
        self.terms.setdefault(of.name, []).append(term)
        return term

    def in_terms(self, expr: Expr) -> Expr:
        """`expr` with an error term for each derivative of the loss that has one."""

        def change(node: Expr) -> Expr:
            if isinstance(node, Partial) and node.expression == self.loss:
                options = (term.instead_of(node.variable) for term in self.terms.get(node.variable.name, ()))
                return next((option for option in options if option is not None), node)
            return node

        return rewritten(expr, change)
