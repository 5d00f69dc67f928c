"""Users' networks that between them need every primitive of a plan, and every rewrite for stability."""

import sympy

from symbp import networks
from symbp.network import (
    Cases,
    Function,
    Index,
    Indicator,
    Network,
    Product,
    Sum,
    diag,
    exp,
    log,
    relu,
    sigmoid,
    softmax,
    softplus,
    sqrt,
    tanh,
)


def built_in(name):
    """`deep` gets an activation, since an abstract one has no numbers."""
    net = networks.load(name)
    if name == "deep":
        u = sympy.Symbol("u")
        net.put(Function("f", (u,), sympy.sin(u) + u / 2))
    return net


def affine(name):
    net = Network(name)
    n, m = net.sizes("n m")
    i, j = Index("i", n), Index("j", m)
    x, y = net.input("x", i), net.target("y", j)
    return net, net.define("z", net.parameter("W", j, i) @ x + net.parameter("b", j)), y, j


def squared(net, out, y):
    net.loss("L", ((out - y) ** 2).sum() / 2)
    return net


def activated(name, activation):
    def build():
        net, z, y, j = affine(name)
        return squared(net, net.output("a", j, activation(z[j])), y)

    return build


def binary(name, probability, complement=lambda z, p: 1 - p):
    def build():
        net, z, y, j = affine(name)
        p = net.output("p", j, probability(z[j]))
        net.loss("L", -Sum(y[j] * log(p[j]) + (1 - y[j]) * log(complement(z[j], p[j])), j))
        return net

    return build


def softmax_in_steps():
    net, z, y, _ = affine("softmax in steps")
    e = net.define("e", exp(z))
    p = net.output("p", e / net.define("S", e.sum()))
    net.loss("L", -(y * log(p)).sum())
    return net


def log_sum_exp():
    net, z, y, _ = affine("log-sum-exp")
    net.output_name = "z"
    net.loss("L", log(exp(z).sum()) - y @ z)
    return net


def log_softmax():
    net, z, y, _ = affine("log-softmax")
    net.loss("L", -(y @ net.output("s", log(softmax(z / 2)))))
    return net


def softmax_squared():
    net, z, y, _ = affine("softmax, squared error")
    return squared(net, net.output("p", softmax(z)), y)


def reference_class():
    net, z, y, _ = affine("reference class")
    net.loss("L", -(y * log(net.output("p", exp(z) / (1 + exp(z).sum())))).sum())
    return net


def margin():
    net, z, y, j = affine("margin")
    net.output_name = "z"
    net.loss("L", Sum(log(1 + exp(-y[j] * z[j])), j))
    return net


def entropy_bonus():
    net, z, y, _ = affine("entropy bonus")
    p = net.output("p", softmax(z))
    net.loss("L", -(y * log(p)).sum() + (p * log(p)).sum() / 10)
    return net


def weighted_average():
    net, z, y, j = affine("weighted average")
    e = net.define("e", exp(-(z**2)))
    return squared(net, net.output("o", net.parameter("v", j, j.renamed("k")) @ e / e.sum()), y)


def class_index():
    net = Network("class index")
    i, j = (Index(index, size) for index, size in zip("ij", net.sizes("n m"), strict=True))
    p = net.output("p", softmax(net.parameter("W", j, i) @ net.input("x", i)))
    net.loss("L", -log(p[net.target("label")]))
    return net


def attention(causal):
    net = Network("attention")
    T, d = net.sizes("T d")
    t, s, r, i, j = Index("t", T), Index("s", T), Index("r", T), Index("i", d), Index("j", d)
    X, Y = net.input("X", t, i), net.target("Y", t, j)
    Q, K, V = (net.define(name, X @ net.parameter(f"W{name}", i, j)) for name in "QKV")
    S = net.define("S", Q @ K.T / sqrt(d))
    if causal:
        P = net.define("P", t, s, Indicator(s, "<=", t) * exp(S[t, s]) / Sum(exp(S[t, r]), r, 1, t))
    else:
        P = net.define("P", softmax(S))
    return squared(net, net.output("O", P @ V), Y)


def normalised():
    net, z, y, j = affine("layer norm")
    centred = net.define("c", z - z.mean())
    unit = net.define("u", centred / sqrt((centred**2).mean() + net.constant("epsilon")))
    return squared(net, net.output("o", net.parameter("gain", j) * unit), y)


def design_matrix():
    """A network that has its own axis of samples."""
    net = Network("design matrix")
    N, d, m = net.sizes("N d m")
    n, i, j = Index("n", N), Index("i", d), Index("j", m)
    P = net.output("P", net.input("X", n, i) @ net.parameter("W", i, j) + net.parameter("b", j))
    net.loss("L", ((P - net.target("Y", n, j)) ** 2).sum() / (2 * N))
    return net


def convolutions():
    net = Network("convolutions")
    T, K, C = net.sizes("T K C")
    k, t, s, c = Index("k", 0, K - 1), Index("t", 0, T - 1), Index("s", 0, 2 * T + K - 3), Index("c", C)
    x = net.input("x", Index("i", 0, 2 * T + 2 * K - 4))
    v, w = net.parameter("v", c, k), net.parameter("w", c, k)
    h = net.define("h", c, s, tanh(Sum(v[c, k] * x[s + k], k)))
    return squared(net, net.output("o", t, Sum(Sum(w[c, k] * h[c, 2 * t + k], k), c)), net.target("y", t))


def lstm():
    net = Network("lstm")
    T, n, q = net.sizes("T n q")
    t, i, j, k = Index("t", T), Index("i", n), Index("j", q), Index("k", q)
    x, h, c = net.input("x", t, i, labels=1), net.state("h", t, j), net.state("c", t, j)

    def gate(name, f):
        W, U = net.parameter(f"W{name}", j, i), net.parameter(f"U{name}", j, k)
        return net.define(name, t, f(W @ x[t] + U @ h[t - 1]))

    keep, new, show = gate("f", sigmoid), gate("g", tanh), gate("o", sigmoid)
    net.recur(c[t], keep[t] * c[t - 1] + new[t], start=0)
    net.recur(h[t], show[t] * tanh(c[t]), start=net.parameter("start", j))
    net.loss("L", (net.output("p", net.parameter("v", j) @ h[T]) - net.target("y")) ** 2)
    return net


def beside_a_recurrence():
    """`h` has as many ancestors as the recurrence, yet must not run among its members."""
    net = Network("beside a recurrence")
    t = Index("t", net.sizes("T"))
    x, w, s = net.input("x", t), net.parameter("w"), net.state("s", t)
    a = net.define("a", t, w * s[t - 1] + x[t])
    h = net.define("h", w * x[1] * net.parameter("v"))
    net.recur(s[t], tanh(a[t]), start=0)
    net.loss("L", (net.output("o", s[t.hi] + h) - net.target("y")) ** 2)
    return net


def any_depth():
    net = Network("any depth")
    L = net.sizes("L")
    n, l = net.widths("n", Index("l", 0, L)), Index("l", L)
    i, j, last = Index("i", n[l - 1]), Index("j", n[l]), Index("j", n[L])
    x, y = net.input("x", Index("i", n[0])), net.target("y", last)
    W, b, a = net.parameter("W", l, j, i, labels=1), net.parameter("b", l, j, labels=1), net.state("a", l, j)
    z = net.define("z", l, j, Sum(W[l, j, i] * a[l - 1, i], i) + b[l, j], labels=1)
    net.recur(a[l, j], sigmoid(z[l, j]), start=x[j])
    net.loss("C", Sum((a[L, last] - y[last]) ** 2, last) / 2)
    return net


def scalars():
    net = Network("scalars")
    x1, x2 = net.input("x1"), net.input("x2")
    w = [net.parameter(f"w{n}") for n in range(7)]
    h1, h2 = net.define("h1", tanh(w[0] * x1 + w[1] * x2)), net.define("h2", tanh(w[2] * x1 + w[3] * x2))
    net.loss("E", (net.output("o", w[4] * h1 + w[5] * h2 + w[6]) - net.target("t")) ** 2 / 2)
    return net


def two_inputs():
    net = Network("two inputs")
    i, j = (Index(index, size) for index, size in zip("ij", net.sizes("n m"), strict=True))
    W = net.parameter("W", i, j)
    score = net.output("s", net.input("u", i) @ (W @ net.input("v", j)))
    net.loss("L", (score - net.target("y")) ** 2 + net.constant("penalty") * (W**2).sum())
    return net


def oddments():
    net, z, y, j = affine("oddments")
    k = j.renamed("k")
    running = net.define("r", j, Sum(z[k] / k, k, 1, j))
    leaky = net.define("a", j, Cases(Indicator(running[j], ">", 0), running[j], 1, running[j] / 5))
    smooth = net.define("g", j, leaky[j] * (1 + sympy.erf(leaky[j] / sqrt(2))) / 2 + abs(z[j]) ** 3)
    out = net.output("o", diag(z) @ smooth)
    return squared(net, out, y)


def first_entry():
    net, z, y, j = affine("first entry")
    return squared(net, net.output("o", z * sympy.cos(sympy.atan(z[1])) * sympy.atan(z[1]) / Sum(1, j)), y)


def product():
    net, z, y, j = affine("product")
    a = net.define("a", j, 1 + z[j] ** 2)
    return squared(net, net.output("o", z * net.define("P", Product(a[j], j))), y)


# Finite wherever the mathematics is, at pre-activations of any size.
SATURATING = {
    "sigmoid as a ratio": activated("ratio", lambda u: exp(u) / (1 + exp(u))),
    "tanh written out": activated("tanh", lambda u: (exp(u) - exp(-u)) / (exp(u) + exp(-u))),
    "tanh through exp(2u)": activated("tanh", lambda u: (exp(2 * u) - 1) / (exp(2 * u) + 1)),
    "softplus written out": activated("softplus", lambda u: log(1 + exp(u))),
    "swish written out": activated("swish", lambda u: u / (1 + exp(-u))),
    "mish": activated("mish", lambda u: u * tanh(softplus(u))),
    "elu": activated("elu", lambda u: Cases(Indicator(u, ">", 0), u, 1, exp(u) - 1)),
    "log-sigmoid": activated("log-sigmoid", lambda u: log(sigmoid(u))),
    "log-cosh": activated("log-cosh", lambda u: log(sympy.cosh(u))),
    "binary cross-entropy": binary("named", sigmoid),
    "binary cross-entropy written out": binary("written out", lambda u: 1 / (1 + exp(-u))),
    "binary cross-entropy of a ratio": binary(
        "ratio", lambda u: exp(u) / (1 + exp(u)), lambda z, p: 1 / (1 + exp(z))
    ),
    "binary cross-entropy of a tanh": binary("tanh", lambda u: (1 + tanh(u)) / 2),
    "margin": margin,
    "weighted average": weighted_average,
    "softmax in steps": softmax_in_steps,
    "log-sum-exp": log_sum_exp,
    "log-softmax": log_softmax,
    "softmax, squared error": softmax_squared,
    "reference class": reference_class,
    "entropy bonus": entropy_bonus,
    "attention": lambda: attention(causal=False),
    "causal attention": lambda: attention(causal=True),
}
USERS = SATURATING | {
    "relu": activated("relu", relu),
    "layer norm": normalised,
    "design matrix": design_matrix,
    "convolutions": convolutions,
    "lstm": lstm,
    "beside a recurrence": beside_a_recurrence,
    "any depth": any_depth,
    "scalars": scalars,
    "two inputs": two_inputs,
    "oddments": oddments,
    "first entry": first_entry,
    "product": product,
}
