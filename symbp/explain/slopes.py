"""Derivatives of activations as people remember them: f(1 − f), 1 − f², a sigmoid, a step."""

from sympy import Add, Expr, Mul, Pow, S, exp

from symbp.derivatives import open_call
from symbp.explain.algebra import cost, rewritten
from symbp.explain.shortening import Shortener
from symbp.explain.wording import written
from symbp.network import Apply, Indicator, Network, sigmoid
from symbp.network.expressions import add, multiply, substitute

MAX_INLINE_COST = 9  # a longer derivative is stated once, and then written f′
_WINS = {"max": (">", ">="), "min": ("<=", "<")}  # by argument; at a tie just one of them has the slope 1


def with_sigmoids(expr: Expr) -> Expr:
    """1/(1 + e⁻ᵘ) and eᵘ/(1 + eᵘ) by their name, which keeps their derivatives short and finite."""
    return rewritten(expr, _name_sigmoid) if expr.has(exp) else expr


def _name_sigmoid(node: Expr) -> Expr:
    if isinstance(node, Pow) and node.exp.is_Integer and node.exp < 0 and isinstance(node.base, Add):
        others = [term for term in node.base.args if term != 1]
        if len(node.base.args) == 2 and len(others) == 1 and isinstance(others[0], exp):
            return sigmoid(_minus(others[0].args[0])) ** -node.exp
    if isinstance(node, Mul):
        for factor in node.args:
            if isinstance(factor, exp) and (other := sigmoid(_minus(factor.args[0]))) in node.args:
                rest = list(node.args)
                rest.remove(factor)
                rest.remove(other)
                return multiply(*rest, sigmoid(factor.args[0]))
    return node


def _minus(expr: Expr) -> Expr:
    return Mul(S.NegativeOne, *Mul.make_args(expr))


class Slopes:
    """The first derivatives of a network's functions."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._known: dict[tuple[str, int], Expr] = {}

    def opened(self, expr: Expr) -> Expr:
        """`expr` with each short derivative of a known function written out."""
        return rewritten(with_sigmoids(expr), self._of_call)

    def _of_call(self, call: Expr) -> Expr:
        if not isinstance(call, Apply) or len(call.slots) != 1 or len(call.slots[0]) != 1:
            return call
        u = call.arguments[0]
        if call.name == "relu":
            return Indicator(u, ">", 0)
        if call.name == "abs":
            return Apply("sign", (), u)
        if call.name in _WINS and len(call.arguments) == 2:
            own = int(call.slots[0][0])
            return Indicator(call.arguments[own], _WINS[call.name][own], call.arguments[1 - own])
        if call.name == "sigmoid":
            return multiply(sigmoid(u), add(S.One, -sigmoid(u)))
        function = self.network.functions.get(call.name)
        if function is None or function.body is None:
            return call
        slope = self.of_function(call.name, int(call.slots[0][0]))
        if cost(slope) > MAX_INLINE_COST and len(call.arguments) == 1:
            return call
        return substitute(slope, dict(zip(function.parameters, call.arguments, strict=True)))

    def of_function(self, name: str, position: int = 0) -> Expr:
        """The derivative of a defined function, at its own parameters."""
        if (name, position) not in self._known:
            function, network = self.network.functions[name], self.network.copy()
            body = with_sigmoids(function.body)
            network.put(type(function)(name, function.parameters, body))
            raw = open_call(network, Apply(name, [(position,)], *function.parameters))
            algebra = Shortener(network)
            algebra.teach(function(*function.parameters), body, ())
            self._known[name, position] = written(algebra, self.opened(raw), ())
        return self._known[name, position]
