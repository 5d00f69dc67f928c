"""The network of Zhou Zhihua's Machine Learning, section 5.3, in the book's notation."""

from sympy import Symbol

from symbp.network import D, Index, Network, Sum, exp


def build() -> Network:
    net = Network("watermelon")
    d, q, l = net.sizes("d q l")
    i, h, j = Index("i", d), Index("h", q), Index("j", l)
    x, y = net.input("x", i), net.target("y", j)
    v, gamma = net.parameter("v", i, h), net.parameter("gamma", h)
    w, theta = net.parameter("w", h, j), net.parameter("theta", j)

    f = net.function("f", lambda x: 1 / (1 + exp(-x)))
    alpha = net.define("alpha", h, Sum(v[i, h] * x[i], i))
    b = net.define("b", h, f(alpha[h] - gamma[h]))
    beta = net.define("beta", j, Sum(w[h, j] * b[h], h))
    y_hat = net.output("y_hat", j, f(beta[j] - theta[j]), tex=r"\hat{y}_{#1}")
    E = net.loss("E", Sum((y_hat[j] - y[j]) ** 2, j) / 2, tex="E_k")

    g = net.define("g", j, -D(E, beta[j]))
    e = net.define("e", h, -D(E, alpha[h]))
    eta, u = net.constant("eta"), Symbol("u")

    net.claim(f.prime(u), f(u) * (1 - f(u)))
    net.claim(g[j], y_hat[j] * (1 - y_hat[j]) * (y[j] - y_hat[j]))
    net.claim(e[h], b[h] * (1 - b[h]) * Sum(w[h, j] * g[j], j))
    net.claim(D(E, w[h, j]), -g[j] * b[h])
    net.claim(D(E, theta[j]), g[j])
    net.claim(D(E, v[i, h]), -e[h] * x[i])
    net.claim(D(E, gamma[h]), e[h])
    net.claim(net.update(w[h, j]), eta * g[j] * b[h])
    net.claim(net.update(theta[j]), -eta * g[j])
    net.claim(net.update(v[i, h]), eta * e[h] * x[i])
    net.claim(net.update(gamma[h]), -eta * e[h])
    return net
