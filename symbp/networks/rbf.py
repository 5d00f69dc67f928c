"""A network of Gaussian radial basis functions, with weights w, centres c and widths s."""

from symbp.network import D, Index, Network, Sum, exp


def build() -> Network:
    net = Network("rbf")
    n, q, m = net.sizes("n q m")
    i, h, j = Index("i", n), Index("h", q), Index("j", m)
    x, y = net.input("x", i), net.target("y", j)
    c, s, w = net.parameter("c", h, i), net.parameter("s", h), net.parameter("w", h, j)

    r = net.define("r", h, Sum((x[i] - c[h, i]) ** 2, i))
    phi = net.define("phi", h, exp(-r[h] / (2 * s[h] ** 2)))
    y_hat = net.output("y_hat", j, Sum(w[h, j] * phi[h], h), tex=r"\hat{y}_{#1}")
    E = net.loss("E", Sum((y_hat[j] - y[j]) ** 2, j) / 2)

    delta = net.define("delta", j, D(E, y_hat[j]))
    g = net.define("g", h, D(E, phi[h]))

    net.claim(delta[j], y_hat[j] - y[j])
    net.claim(g[h], Sum(w[h, j] * delta[j], j))
    net.claim(D(E, w[h, j]), delta[j] * phi[h])
    net.claim(D(E, c[h, i]), g[h] * phi[h] * (x[i] - c[h, i]) / s[h] ** 2)
    net.claim(D(E, s[h]), g[h] * phi[h] * r[h] / s[h] ** 3)
    return net
