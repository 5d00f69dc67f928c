"""Layer normalisation of one vector, and its compact backward form."""

from symbp.network import D, Index, Network, Sum, sqrt


def build() -> Network:
    net = Network("layernorm")
    n = net.sizes("n")
    i, j = Index("i", n), Index("j", n)
    x, epsilon = net.input("x", i), net.constant("epsilon")
    gamma, beta = net.parameter("gamma", i), net.parameter("beta", i)
    net.assume(epsilon, "positive")

    mu = net.define("mu", Sum(x[i], i) / n)
    v = net.define("v", Sum((x[i] - mu) ** 2, i) / n)
    x_hat = net.define("x_hat", i, (x[i] - mu) / sqrt(v + epsilon), tex=r"\hat{x}_{#1}")
    y = net.output("y", i, gamma[i] * x_hat[i] + beta[i])
    L = net.loss("L", of=y)

    g = net.define("g", i, D(L, y[i]))
    h = net.define("h", i, D(L, x_hat[i]))

    net.claim(D(L, beta[i]), g[i])
    net.claim(D(L, gamma[i]), g[i] * x_hat[i])
    net.claim(h[i], gamma[i] * g[i])
    net.claim(
        D(L, x[i]), (h[i] - Sum(h[j], j) / n - x_hat[i] * Sum(h[j] * x_hat[j], j) / n) / sqrt(v + epsilon)
    )
    return net
