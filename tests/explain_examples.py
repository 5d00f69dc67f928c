"""Forward passes that come with no closed forms."""

from functools import cache

import sympy

from symbp import latex, networks
from symbp.network import Cases, Index, Indicator, Network, Sum, exp, log, relu, sigmoid, softmax, sqrt, tanh


@cache
def written(name, format="tex", lang="en", brief=False, matrix=False):
    """A built-in's derivation, made once for all the tests."""
    return latex(name, format, lang, brief, matrix)


def without_claims(name):
    """A built-in's forward pass alone."""
    net = networks.load(name)
    keep = net.graph.ancestors(net.loss_name) | {net.loss_name}
    net.claims.clear()
    net.quantities = {n: q for n, q in net.quantities.items() if n in keep}
    return net.copy()


def start(name):
    net = Network(name)
    n, m = net.sizes("n m")
    return net, Index("i", n), Index("j", m), Index("k", m)


def gru():
    net, i, j, k = start("gru")
    x, old = net.input("x", i), net.input("h_old", k)

    def layer(gate, state):
        W, U = net.parameter(f"W_{gate}", j, i), net.parameter(f"U_{gate}", j, k)
        return W @ x + U @ state + net.parameter(f"b_{gate}", j)

    z, r = net.define("z", sigmoid(layer("z", old))), net.define("r", sigmoid(layer("r", old)))
    c = net.define("c", tanh(layer("c", r * old)))
    net.loss("L", of=net.output("h", (1 - z) * old + z * c))
    return net


def gelu():
    net, i, j, _ = start("gelu")
    f = net.function("gelu", lambda u: u * (1 + sympy.erf(u / sqrt(2))) / 2)
    a = net.output("a", f(net.parameter("W", j, i) @ net.input("x", i) + net.parameter("b", j)))
    net.loss("L", ((a - net.target("y", j)) ** 2).sum() / 2)
    return net


def residual():
    net, i, j, _ = start("residual")
    x = net.input("x", i)
    h = net.define("h", relu(net.parameter("W1", j, i) @ x + net.parameter("b1", j)))
    net.loss("L", of=net.output("y", x + net.parameter("W2", i, j) @ h))
    return net


def swiglu():
    net, i, j, _ = start("swiglu")
    x = net.input("x", i)
    a = net.define("a", net.parameter("W", j, i) @ x)
    net.loss("L", of=net.output("y", a * sigmoid(a) * (net.parameter("V", j, i) @ x)))
    return net


def cosine():
    net, i, _, _ = start("cosine")
    u, v = net.input("u", i), net.input("v", i)
    a, b = net.define("a", sqrt(u @ u)), net.define("b", sqrt(v @ v))
    net.loss("L", of=net.output("c", Sum(u[i] * v[i], i) / (a * b)))
    return net


def norm_in_one_line():
    net, i, _, _ = start("norm in one line")
    x = net.input("x", i)
    centred = x - x.mean()
    net.loss("L", of=net.output("y", net.parameter("g", i) * centred / sqrt((centred**2).mean() + 1)))
    return net


def attention_in_one_line():
    net, i, j, _ = start("attention in one line")
    c = Index("c", net.sizes("d"))
    Q, K, V = net.input("Q", i, c), net.input("K", j, c), net.input("V", j, c)
    net.loss("L", of=net.output("O", softmax(Q @ K.T / sqrt(c.hi)) @ V))
    return net


def logistic():
    net, i, _, _ = start("logistic")
    z = net.define("z", net.parameter("w", i) @ net.input("x", i) + net.parameter("b"))
    p, y = net.output("p", 1 / (1 + exp(-z))), net.target("y")
    net.loss("L", -y * log(p) - (1 - y) * log(1 - p))
    return net


def classifier():
    net, i, j, _ = start("classifier")
    c = Index("c", net.sizes("C"))
    h = net.define("h", tanh(net.parameter("W1", j, i) @ net.input("x", i) + net.parameter("b1", j)))
    W2 = net.parameter("W2", c, j)
    p, y = net.output("p", softmax(W2 @ h)), net.target("y", c)
    net.assume(y, "one-hot")
    net.loss("L", -(y * log(p)).sum() + net.constant("lambda") * (W2**2).sum() / 2)
    return net


def tied():
    net, i, j, _ = start("tied")
    x, W = net.input("x", i), net.parameter("W", j, i)
    h = net.define("h", sigmoid(W @ x))
    net.loss("L", ((net.output("xhat", W.T @ h) - x) ** 2).sum())
    return net


def leaky():
    net, i, j, _ = start("leaky")
    z, a = net.define("z", net.parameter("W", j, i) @ net.input("x", i)), net.parameter("a")
    net.loss("L", of=net.output("y", j, Cases(Indicator(z[j], ">", 0), z[j], 1, a * z[j])))
    return net


def two_convolutions():
    net = Network("two convolutions")
    T, K = net.sizes("T K")
    k, t, s = Index("k", 0, K - 1), Index("t", 0, T - 1), Index("s", 0, T + K - 2)
    x = net.input("x", Index("i", 0, T + 2 * K - 3))
    v, w = net.parameter("v", k), net.parameter("w", k)
    h = net.define("h", s, tanh(Sum(v[k] * x[s + k], k)))
    o = net.output("o", t, Sum(w[k] * h[t + k], k))
    net.loss("L", ((o - net.target("y", t)) ** 2).sum() / 2)
    return net


def gated_recurrence():
    net, i, j, k = start("gated recurrence")
    t = Index("t", net.sizes("T"))
    x, y = net.input("x", t, i, labels=1), net.target("y", t, j, labels=1)
    W, U, V = net.parameter("W", j, i), net.parameter("U", j, k), net.parameter("V", j, i)
    h = net.state("h", t, j)
    g = net.define("g", t, sigmoid(W @ x[t] + U @ h[t - 1]))
    net.recur(h[t], g[t] * h[t - 1] + tanh(V @ x[t]), start=net.parameter("s", j))
    net.loss("L", Sum(Sum((h[t, j] - y[t, j]) ** 2, j), t) / 2)
    return net


EXAMPLES = {
    build.__name__: build
    for build in (
        gru, gelu, residual, swiglu, cosine, logistic, classifier, tied, leaky,
        norm_in_one_line, attention_in_one_line, two_convolutions, gated_recurrence
    )
}  # fmt: skip
