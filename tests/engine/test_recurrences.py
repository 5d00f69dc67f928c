"""Families over time and layers, convolutions, and deep stacks: claims about positions."""

import pytest
from sympy import Eq

from symbp import D, Direct, Index, Indicator, Network, Product, Sum, diag, log, outer, sigmoid, softmax, tanh
from symbp.counterexamples import Counterexample
from symbp.kernel import Proof
from symbp.verdicts import decide


def lstm():
    net = Network("lstm")
    T, n, m = net.sizes("T n m")
    t, k, j = Index("t", T), Index("k", n), Index("j", m)
    j2 = j.renamed("r")
    x, y = net.input("x", t, k), net.target("y", t, j)
    net.assume(y, "sums to one")
    h, c = net.state("h", t, j), net.state("c", t, j)
    U = {g: net.parameter(f"U{g}", j, j2) for g in "fiog"}
    z = {g: net.define(f"z{g}", t, net.parameter(f"W{g}", j, k) @ x[t] + U[g] @ h[t - 1]) for g in "fiog"}
    f, i, o = (net.define(g, t, sigmoid(z[g][t])) for g in "fio")
    g = net.define("g", t, tanh(z["g"][t]))
    net.recur(c[t], f[t] * c[t - 1] + i[t] * g[t], start=net.input("c0", j))
    net.recur(h[t], o[t] * tanh(c[t]), start=0)
    p = net.define("p", t, softmax(h[t]))
    L = net.loss("L", -Sum(y[t] @ log(p[t]), t))
    later = sum(U[g].T @ D(L, z[g][t + 1]) for g in "fiog")
    own = D(L, h[t]) * o[t] * (1 - tanh(c[t]) ** 2)
    true = [
        (D(L, h[T]), p[T] - y[T], []),
        (D(L, h[t]), p[t] - y[t], [Eq(t, T)]),
        (D(L, h[t]), p[t] - y[t] + later, []),
        (D(L, c[t]), own + D(L, c[t + 1]) * f[t + 1], [t < T]),
        (D(L, z["f"][t]), D(L, c[t]) * c[t - 1] * f[t] * (1 - f[t]), []),
        (D(L, z["o"][t]), D(L, h[t]) * h[t] * (1 - o[t]), []),
        (D(L, U["g"][j, j2]), Sum(D(L, z["g"][t, j]) * h[t - 1, j2], t), []),
        (D(L, U["g"][j, j2]), Sum(D(L, z["g"][t, j]) * h[t - 1, j2], t, 2, T), []),
        (D(L, net["c0"]), D(L, c[1]) * f[1], []),
        (D(h[t], c[t]), diag(o[t] * (1 - tanh(c[t]) ** 2)), []),
        (D(c[t], x[t + 1]), 0, []),
        (Direct(c[t, j], c[t - 1, j]), f[t, j], []),
    ]
    false = [
        (D(L, c[t]), own, []),
        (D(L, h[t]), p[t] - y[t], []),
        (D(L, U["g"][j, j2]), Sum(D(L, z["g"][t, j]) * h[t, j2], t), []),
        (D(c[t, j], c[t - 1, j]), f[t, j], []),
    ]
    return net, true, false


def scalar_recurrence():
    net = Network("rnn")
    T = net.sizes("T")
    t, k = Index("t", T), Index("k", T)
    f, x, w = net.function("f"), net.input("x", t), net.parameter("w")
    h = net.state("h", t)
    net.recur(h[t], f(x[t], h[t - 1], w), start=net.input("h0"))
    cost = net.define("cost", t, net.function("l")(net.target("y", t)[t], h[t]))
    L = net.loss("L", Sum(cost[t], t) / T)
    true = [
        (D(h[t], w), Direct(h[t], w) + D(h[t], h[t - 1]) * D(h[t - 1], w), []),
        (D(L, w), Sum(D(cost[t], w), t) / T, []),
        (D(L, w), Sum(D(cost[t], h[t]) * D(h[t], w), t) / T, []),
        (D(L, w), Sum(D(L, h[t]) * Direct(h[t], w), t), []),
        (D(cost[t], w), Sum(D(cost[t], h[k]) * Direct(h[k], w), k, 1, t), []),
        (D(h[t], h[t - 2]), D(h[t], h[t - 1]) * D(h[t - 1], h[t - 2]), []),
    ]
    return net, true, [(D(L, w), Sum(D(L, h[t]) * D(h[t], w), t), []), (D(h[t], w), Direct(h[t], w), [])]


def vanishing_gradient():
    net = Network("vanishing")
    T = net.sizes("T")
    t, k, w = Index("t", T), Index("k", T), net.parameter("w")
    h = net.state("h", t)
    net.recur(h[t], tanh(w * h[t - 1] + net.input("x", t)[t]), start=0)
    true = [
        (D(h[T], h[k]), Product(w * (1 - h[t] ** 2), t, k + 1, T), []),
        (D(h[T], h[k]), w ** (T - k) * Product(1 - h[t + 1] ** 2, t, k, T - 1), []),
        (D(h[T], h[k]), Product(D(h[t], h[t - 1]), t, k + 1, T), []),
    ]
    return net, true, [(D(h[T], h[k]), Product(w * (1 - h[t] ** 2), t, k, T), [])]


def convolution():
    net = Network("conv2d")
    M, N, K, S = net.sizes("M N K S")
    i, j, a, b = Index("i", 0, M - 1), Index("j", 0, N - 1), Index("a", 0, K - 1), Index("b", 0, K - 1)
    r, c = Index("r", 0, 2 * M + K - 3), Index("c", 0, S * (N - 1) + K - 1)
    x, w = net.input("x", r, c), net.parameter("w", a, b)
    y = net.define("y", i, j, Sum(Sum(w[a, b] * x[2 * i + a, S * j + b], a), b))
    g = net.define("g", D(net.loss("L", of=[y]), y))
    L, hit = net["L"], Indicator(2 * i + a, "=", r) * Indicator(S * j + b, "=", c)
    true = [
        (D(L, w[a, b]), Sum(Sum(g[i, j] * x[2 * i + a, S * j + b], i), j), []),
        (D(L, x[r, c]), Sum(Sum(Sum(Sum(hit * g[i, j] * w[a, b], i), j), a), b), []),
    ]
    return net, true, [(D(L, w[a, b]), Sum(Sum(g[i, j] * x[i + a, S * j + b], i), j), [])]


def stack():
    net = Network("stack")
    i = Index("i", net.sizes("n"))
    a, z, W = [net.input("x", i)], [None], [None]
    for l in range(1, 61):
        W.append(net.parameter(f"W{l}", i, i.renamed("j")))
        z.append(net.define(f"z{l}", W[l] @ a[-1]))
        a.append(net.define(f"a{l}", sigmoid(z[l])))
    L = net.loss("L", of=[a[-1]])
    true = [
        (D(L, z[30]), W[31].T @ D(L, z[31]) * a[30] * (1 - a[30]), []),
        (D(L, z[30]), W[31].T @ (W[32].T @ D(L, z[32]) * a[31] * (1 - a[31])) * sigmoid.prime(z[30]), []),
        (D(L, W[1]), outer(D(L, z[1]), a[0]), []),
        (D(L, a[29]), D(L, z[31]) @ D(z[31], a[29]), []),
    ]
    return net, true, [(D(L, z[30]), W[31] @ D(L, z[31]) * a[30] * (1 - a[30]), [])]


def cases(side):
    built = [build() for build in (lstm, scalar_recurrence, vanishing_gradient, convolution, stack)]
    return [
        pytest.param(net, net.claim(*claim), id=f"{net.name}-{n}")
        for net, *sides in built
        for n, claim in enumerate(sides[side])
    ]


@pytest.mark.parametrize(("net", "claim"), cases(0))
def test_a_true_claim_is_proved(net, claim):
    assert isinstance(verdict := decide(net, claim), Proof), verdict


@pytest.mark.parametrize(("net", "claim"), cases(1))
def test_a_false_claim_is_refuted(net, claim):
    assert isinstance(verdict := decide(net, claim), Counterexample), verdict
