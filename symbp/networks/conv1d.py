"""A one-dimensional convolution without padding: K taps give T outputs. Indices count from 0."""

from numbers import Integral

from symbp.errors import DefinitionError
from symbp.network import Cases, D, Index, Indicator, Network, Sum


def build(stride: int = 1) -> Network:
    if not isinstance(stride, Integral) or stride < 1:
        raise DefinitionError(f"the stride is a whole number from 1 up, not {stride!r}")
    net = Network("conv1d")
    T, K = net.sizes("T K")
    t, k, i = Index("t", 0, T - 1), Index("k", 0, K - 1), Index("i", 0, stride * (T - 1) + K - 1)
    x, w, b = net.input("x", i), net.parameter("w", k), net.parameter("b")

    y = net.output("y", t, Sum(w[k] * x[stride * t + k], k) + b)
    L = net.loss("L", of=y)

    g = net.define("g", t, D(L, y[t]))

    net.claim(D(L, b), Sum(g[t], t))
    net.claim(D(L, w[k]), Sum(g[t] * x[stride * t + k], t))
    tap = i - stride * t  # the full convolution of g with w, which is 0 past the ends of w
    inside = Indicator(tap, ">=", 0) * Indicator(tap, "<", K)
    net.claim(D(L, x[i]), Sum(Cases(inside, g[t] * w[tap], 1, 0), t))
    return net
