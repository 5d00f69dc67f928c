"""Batch normalisation of m samples with n features each, and its compact backward form."""

from symbp.network import D, Index, Network, Sum, sqrt


def build() -> Network:
    net = Network("batchnorm")
    m, n = net.sizes("m n")
    i, k, j = Index("i", m), Index("k", m), Index("j", n)
    x, epsilon = net.input("x", i, j), net.constant("epsilon")
    gamma, beta = net.parameter("gamma", j), net.parameter("beta", j)
    net.assume(epsilon, "positive")

    mu = net.define("mu", j, Sum(x[i, j], i) / m)
    v = net.define("v", j, Sum((x[i, j] - mu[j]) ** 2, i) / m)
    x_hat = net.define("x_hat", i, j, (x[i, j] - mu[j]) / sqrt(v[j] + epsilon), tex=r"\hat{x}_{#1#2}")
    y = net.output("y", i, j, gamma[j] * x_hat[i, j] + beta[j])
    L = net.loss("L", of=y)

    g = net.define("g", i, j, D(L, y[i, j]))

    net.claim(D(L, beta[j]), Sum(g[i, j], i))
    net.claim(D(L, gamma[j]), Sum(g[i, j] * x_hat[i, j], i))
    centred = g[i, j] - Sum(g[k, j], k) / m - x_hat[i, j] * Sum(g[k, j] * x_hat[k, j], k) / m
    net.claim(D(L, x[i, j]), gamma[j] * centred / sqrt(v[j] + epsilon))
    return net
