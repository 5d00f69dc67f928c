"""Named functions: the known activations, users' own, and abstract ones."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import sympy
from sympy import Expr, Symbol

from symbp.errors import DefinitionError
from symbp.network.arrays import elementwise, with_axes
from symbp.network.expressions import Apply, Indicator, add, multiply


@dataclass(frozen=True)
class Function:
    """A function by name. With no body it is abstract: any smooth function. Calls apply it entry by entry."""

    name: str
    parameters: tuple[Symbol, ...] = ()
    body: Expr | None = None
    tex: str | None = None

    def __call__(self, *arguments: Any) -> Any:
        return elementwise(lambda *xs: Apply(self.name, (), *xs), *arguments)

    def prime(self, argument: Any, order: int = 1) -> Any:
        """f′(argument), or a higher derivative."""
        if not isinstance(order, int) or order < 0:
            raise DefinitionError(
                f"{self.name}.prime takes one argument and a whole order, not {order}; for more, use D"
            )
        return elementwise(lambda x: Apply(self.name, [(0,)] * order, x), argument)


# `relu` has no body, yet is not abstract: it is the one primitive with a corner.
relu, sigmoid, softplus = Function("relu"), Function("sigmoid"), Function("softplus")
absolute, maximum, minimum, sign = Function("abs"), Function("max"), Function("min"), Function("sign")

ELEMENTARY = (sympy.exp, sympy.log, sympy.tanh, sympy.sin, sympy.cos, sympy.erf, sympy.atan)


@cache
def known_functions() -> dict[str, Function]:
    """The functions that every network has, each by its definition."""
    u, v = Symbol("u"), Symbol("v")
    exp, minus = sympy.exp, sympy.S.NegativeOne
    one_plus = [add(sympy.S.One, exp(x, evaluate=False)) for x in (-u, u)]
    gap = multiply(minus, relu(add(u, -v)))
    known = [
        relu,
        Function("sigmoid", (u,), sympy.Pow(one_plus[0], -1, evaluate=False)),
        Function("softplus", (u,), sympy.log(one_plus[1], evaluate=False)),
        Function("abs", (u,), add(relu(u), relu(-u))),
        Function("max", (u, v), add(v, relu(add(u, -v)))),
        Function("min", (u, v), add(u, gap)),
        Function("sign", (u,), add(Indicator(u, ">", 0), multiply(minus, Indicator(u, "<", 0)))),
    ]
    return {function.name: function for function in known}


def exp(x: Any) -> Any:
    return elementwise(sympy.exp, x)


def log(x: Any) -> Any:
    return elementwise(sympy.log, x)


def sqrt(x: Any) -> Any:
    return elementwise(sympy.sqrt, x)


def tanh(x: Any) -> Any:
    return elementwise(sympy.tanh, x)


def softmax(x: Any, axis: int = -1) -> Any:
    with_axes(x, "softmax takes a whole array, as in softmax(z)[i]")
    return exp(x) / exp(x).sum(axis, keepdims=True)
