"""Softmax regression with the cross-entropy loss. Its gradient p − y needs labels that sum to one."""

from symbp.network import D, Index, Indicator, Network, Sum, exp, log


def build() -> Network:
    net = Network("softmax")
    n, m = net.sizes("n m")
    i, j, k = Index("i", n), Index("j", m), Index("k", m)
    x, y = net.input("x", i), net.target("y", j)
    W, b = net.parameter("W", j, i), net.parameter("b", j)
    net.assume(y, "sums to one")

    z = net.define("z", j, Sum(W[j, i] * x[i], i) + b[j])
    p = net.output("p", j, exp(z[j]) / Sum(exp(z[k]), k))
    L = net.loss("L", -Sum(y[j] * log(p[j]), j))

    net.claim(D(p[j], z[k]), p[j] * (Indicator(j, "=", k) - p[k]))
    net.claim(D(L, z[j]), p[j] - y[j])
    net.claim(D(L, W[j, i]), (p[j] - y[j]) * x[i])
    net.claim(D(L, b[j]), p[j] - y[j])
    return net
