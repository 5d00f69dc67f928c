"""Scaled dot-product attention of n queries on m keys. R is FlashAttention's rowsum(dO ⊙ O)."""

from symbp.network import D, Index, Network, Sum, exp, sqrt


def build() -> Network:
    net = Network("attention")
    n, m, d, p = net.sizes("n m d p")
    i, j, l, k, c = Index("i", n), Index("j", m), Index("l", m), Index("k", d), Index("c", p)
    Q, K, V = net.input("Q", i, k), net.input("K", j, k), net.input("V", j, c)

    S = net.define("S", i, j, Sum(Q[i, k] * K[j, k], k) / sqrt(d))
    P = net.define("P", i, j, exp(S[i, j]) / Sum(exp(S[i, l]), l))
    O = net.output("O", i, c, Sum(P[i, j] * V[j, c], j))
    L = net.loss("L", of=O)

    dO = net.define("dO", i, c, D(L, O[i, c]), tex="dO_{#1#2}")
    dP = net.define("dP", i, j, D(L, P[i, j]), tex="dP_{#1#2}")
    dS = net.define("dS", i, j, D(L, S[i, j]), tex="dS_{#1#2}")
    R = net.define("R", i, Sum(dO[i, c] * O[i, c], c))

    net.claim(D(L, V[j, c]), Sum(P[i, j] * dO[i, c], i))
    net.claim(dP[i, j], Sum(dO[i, c] * V[j, c], c))
    net.claim(dS[i, j], P[i, j] * (dP[i, j] - R[i]))
    net.claim(D(L, Q[i, k]), Sum(dS[i, j] * K[j, k], j) / sqrt(d))
    net.claim(D(L, K[j, k]), Sum(dS[i, j] * Q[i, k], i) / sqrt(d))
    return net
