"""The four equations of backpropagation, for L layers of any widths, any activation f and any cost C."""

from symbp.network import D, Index, Network, Sum


def build() -> Network:
    net = Network("deep")
    L = net.sizes("L")
    n = net.widths("n", Index("l", 0, L))
    l = Index("l", L)
    i, j, k = Index("i", n[l - 1]), Index("j", n[l]), Index("k", n[l + 1])
    x = net.input("x", Index("i", n[0]))
    W = net.parameter("W", l, j, i, tex="W^{(#1)}_{#2#3}", labels=1)
    b = net.parameter("b", l, j, tex="b^{(#1)}_{#2}", labels=1)

    f = net.function("f")
    a = net.state("a", l, j, tex="a^{(#1)}_{#2}")
    z = net.define("z", l, j, Sum(W[l, j, i] * a[l - 1, i], i) + b[l, j], tex="z^{(#1)}_{#2}", labels=1)
    net.recur(a[l, j], f(z[l, j]), start=x[j])
    C = net.loss("C", of=a[L])

    delta = net.define("delta", l, j, D(C, z[l, j]), tex=r"\delta^{(#1)}_{#2}", labels=1)

    last = Index("j", n[L])
    net.claim(delta[L, last], D(C, a[L, last]) * f.prime(z[L, last]))
    net.claim(delta[l, j], f.prime(z[l, j]) * Sum(W[l + 1, k, j] * delta[l + 1, k], k), where=l < L)
    net.claim(D(C, b[l, j]), delta[l, j])
    net.claim(D(C, W[l, j, i]), delta[l, j] * a[l - 1, i])
    return net
