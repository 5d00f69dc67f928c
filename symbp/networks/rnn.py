"""A tanh recurrent network that shares its weights over T steps, and backpropagation through time."""

from symbp.network import D, Index, Network, Sum, tanh


def build() -> Network:
    net = Network("rnn")
    T, n, q, m = net.sizes("T n q m")
    t, i, j, l, k = Index("t", T), Index("i", n), Index("j", q), Index("l", q), Index("k", m)
    x = net.input("x", t, i, tex="x^{(#1)}_{#2}", labels=1)
    y = net.target("y", t, k, tex="y^{(#1)}_{#2}", labels=1)
    U, W, b = net.parameter("U", j, i), net.parameter("W", j, l), net.parameter("b", j)
    V, c = net.parameter("V", k, j), net.parameter("c", k)

    h = net.state("h", t, j, tex="h^{(#1)}_{#2}")
    total = Sum(U[j, i] * x[t, i], i) + Sum(W[j, l] * h[t - 1, l], l) + b[j]
    z = net.define("z", t, j, total, tex="z^{(#1)}_{#2}", labels=1)
    net.recur(h[t, j], tanh(z[t, j]), start=0)
    o = net.output("o", t, k, Sum(V[k, j] * h[t, j], j) + c[k], tex="o^{(#1)}_{#2}", labels=1)
    L = net.loss("L", Sum(Sum((o[t, k] - y[t, k]) ** 2, k), t) / 2)

    g = net.define("g", t, k, D(L, o[t, k]), tex="g^{(#1)}_{#2}", labels=1)
    delta = net.define("delta", t, j, D(L, z[t, j]), tex=r"\delta^{(#1)}_{#2}", labels=1)

    net.claim(g[t, k], o[t, k] - y[t, k])
    net.claim(delta[T, j], (1 - h[T, j] ** 2) * Sum(V[k, j] * g[T, k], k))
    back = Sum(V[k, j] * g[t, k], k) + Sum(W[l, j] * delta[t + 1, l], l)
    net.claim(delta[t, j], (1 - h[t, j] ** 2) * back, where=t < T)
    net.claim(D(L, V[k, j]), Sum(g[t, k] * h[t, j], t))
    net.claim(D(L, c[k]), Sum(g[t, k], t))
    net.claim(D(L, W[j, l]), Sum(delta[t, j] * h[t - 1, l], t))
    net.claim(D(L, U[j, i]), Sum(delta[t, j] * x[t, i], t))
    net.claim(D(L, b[j]), Sum(delta[t, j], t))
    return net
