"""Root-mean-square normalisation of one vector, and its compact backward form."""

from symbp.network import D, Index, Network, Sum, sqrt


def build() -> Network:
    net = Network("rmsnorm")
    n = net.sizes("n")
    i, j = Index("i", n), Index("j", n)
    x, gamma, epsilon = net.input("x", i), net.parameter("gamma", i), net.constant("epsilon")
    net.assume(epsilon, "positive")

    r = net.define("r", sqrt(Sum(x[i] ** 2, i) / n + epsilon))
    x_hat = net.define("x_hat", i, x[i] / r, tex=r"\hat{x}_{#1}")
    y = net.output("y", i, gamma[i] * x_hat[i])
    L = net.loss("L", of=y)

    g = net.define("g", i, D(L, y[i]))
    h = net.define("h", i, D(L, x_hat[i]))

    net.claim(D(L, gamma[i]), g[i] * x_hat[i])
    net.claim(h[i], gamma[i] * g[i])
    net.claim(D(L, x[i]), (h[i] - x_hat[i] * Sum(h[j] * x_hat[j], j) / n) / r)
    return net
