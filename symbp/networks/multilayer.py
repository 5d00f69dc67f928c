"""A multilayer perceptron of any depth. In each layer i is a unit before it, j its own and k one after it."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

from symbp.errors import DefinitionError
from symbp.network import D, Index, Indicator, Network, Sum, exp, log, relu, sigmoid, softplus, tanh

Activation = str | Callable[..., Any] | None
# Each named activation, and its slope as textbooks give it from the unit's input z and its value a.
NAMED: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "sigmoid": (sigmoid, lambda z, a: a * (1 - a)),
    "tanh": (tanh, lambda z, a: 1 - a**2),
    "relu": (relu, lambda z, a: Indicator(z, ">", 0)),
    "softplus": (softplus, lambda z, a: sigmoid(z)),
}
OUTPUTS = ("linear", "sigmoid", "softmax")


def build(layers: int = 3, activation: Activation = "tanh", output: str = "linear") -> Network:
    if not isinstance(layers, Integral) or layers < 1:
        raise DefinitionError(f"layers is the number of weight matrices, from 1 up, not {layers!r}")
    if output not in OUTPUTS:
        raise DefinitionError(f"output is one of {', '.join(OUTPUTS)}, not {output!r}")
    net = Network("mlp")
    n = [net.sizes(f"n{l}") for l in range(layers + 1)]
    f, slope = _activation(net, activation)
    a, z, W, b = {0: net.input("x", Index("i", n[0]))}, {}, {}, {}
    y = net.target("y", Index("j", n[layers]))

    for l in range(1, layers + 1):
        i, j = Index("i", n[l - 1]), Index("j", n[l])
        W[l] = net.parameter(f"W{l}", j, i, tex=f"W^{{({l})}}_{{#1#2}}")
        b[l] = net.parameter(f"b{l}", j, tex=f"b^{{({l})}}_{{#1}}")
        define = net.output if (l, output) == (layers, "linear") else net.define
        z[l] = define(f"z{l}", j, Sum(W[l][j, i] * a[l - 1][i], i) + b[l][j], tex=f"z^{{({l})}}_{{#1}}")
        if l < layers:
            a[l] = net.define(f"a{l}", j, f(z[l][j]), tex=f"a^{{({l})}}_{{#1}}")
    L, error = _head(net, output, z[layers], y, j)

    delta: dict[int, Any] = {}
    for l in range(layers, 0, -1):
        i, j = Index("i", n[l - 1]), Index("j", n[l])
        delta[l] = net.define(f"delta{l}", j, D(L, z[l][j]), tex=rf"\delta^{{({l})}}_{{#1}}")
        if l < layers:
            k = Index("k", n[l + 1])
            error = slope(z[l][j], a[l][j]) * Sum(W[l + 1][k, j] * delta[l + 1][k], k)
        net.claim(delta[l][j], error)
        net.claim(D(L, W[l][j, i]), delta[l][j] * a[l - 1][i])
        net.claim(D(L, b[l][j]), delta[l][j])
    return net


def _activation(net: Network, activation: Activation) -> tuple[Callable[..., Any], Callable[..., Any]]:
    if activation is None or callable(activation):
        f = net.function("f", activation)
        return f, lambda z, a: f.prime(z)
    if not isinstance(activation, str) or activation not in NAMED:
        raise DefinitionError(
            f"activation is one of {', '.join(NAMED)}, a function such as lambda x: x * sigmoid(x), "
            f"or None for any smooth function, not {activation!r}"
        )
    return NAMED[activation]


def _head(net: Network, output: str, z: Any, y: Any, j: Index) -> tuple[Any, Any]:
    """The loss, and the closed form of its derivative by the last layer's z[j]."""
    if output == "linear":
        return net.loss("L", Sum((z[j] - y[j]) ** 2, j) / 2), z[j] - y[j]
    if output == "sigmoid":
        p = net.output("p", j, sigmoid(z[j]))
        return net.loss("L", Sum((p[j] - y[j]) ** 2, j) / 2), (p[j] - y[j]) * p[j] * (1 - p[j])
    k = j.renamed("k")
    net.assume(y, "sums to one")
    p = net.output("p", j, exp(z[j]) / Sum(exp(z[k]), k))
    return net.loss("L", -Sum(y[j] * log(p[j]), j)), p[j] - y[j]
