"""Batch normalisation of one unit over m samples, in the notation of Ioffe and Szegedy's paper."""

from symbp.network import D, Index, Network, Sum, sqrt


def build() -> Network:
    net = Network("batchnorm-unit")
    m = net.sizes("m")
    i, k = Index("i", m), Index("k", m)
    x, epsilon = net.input("x", i), net.constant("epsilon")
    gamma, beta = net.parameter("gamma"), net.parameter("beta")
    net.assume(epsilon, "positive")

    mu = net.define("mu", Sum(x[i], i) / m)
    variance = net.define("sigma2", Sum((x[i] - mu) ** 2, i) / m, tex=r"\sigma^2")
    x_hat = net.define("x_hat", i, (x[i] - mu) / sqrt(variance + epsilon), tex=r"\hat{x}_{#1}")
    y = net.output("y", i, gamma * x_hat[i] + beta)
    L = net.loss("L", of=y)

    g = net.define("g", i, D(L, y[i]))

    net.claim(D(L, beta), Sum(g[i], i))
    net.claim(D(L, gamma), Sum(g[i] * x_hat[i], i))
    centred = g[i] - Sum(g[k], k) / m - x_hat[i] * Sum(g[k] * x_hat[k], k) / m
    net.claim(D(L, x[i]), gamma * centred / sqrt(variance + epsilon))
    return net
