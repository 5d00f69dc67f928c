"""One step of an LSTM: input, forget and output gates i, f, o, candidate g, cell c and hidden state h."""

from symbp.network import D, Index, Network, Sum, sigmoid, tanh

GATES = "ifog"


def build() -> Network:
    net = Network("lstm-cell")
    n, m = net.sizes("n m")
    k, j, l = Index("k", n), Index("j", m), Index("l", m)
    x = net.input("x", k)
    h_prev = net.input("h_prev", l, tex=r"h^{\mathrm{prev}}_{#1}")
    c_prev = net.input("c_prev", j, tex=r"c^{\mathrm{prev}}_{#1}")

    W, U, b, z = {}, {}, {}, {}
    for s in GATES:
        W[s] = net.parameter(f"W_{s}", j, k, tex=f"W^{{({s})}}_{{#1#2}}")
        U[s] = net.parameter(f"U_{s}", j, l, tex=f"U^{{({s})}}_{{#1#2}}")
        b[s] = net.parameter(f"b_{s}", j, tex=f"b^{{({s})}}_{{#1}}")
        total = Sum(W[s][j, k] * x[k], k) + Sum(U[s][j, l] * h_prev[l], l) + b[s][j]
        z[s] = net.define(f"z_{s}", j, total, tex=f"z^{{({s})}}_{{#1}}")
    i, f, o = (net.define(s, j, sigmoid(z[s][j])) for s in "ifo")
    g = net.define("g", j, tanh(z["g"][j]))
    c = net.define("c", j, f[j] * c_prev[j] + i[j] * g[j])
    h = net.output("h", j, o[j] * tanh(c[j]))
    # The cell reaches the loss twice: through h, and as it is handed to the next step.
    c_next = net.define("c_next", j, c[j], tex=r"c^{\mathrm{next}}_{#1}")
    L = net.loss("L", of=[h, c_next])

    dh = net.define("dh", j, D(L, h[j]), tex="dh_{#1}")
    dc = net.define("dc", j, D(L, c[j]), tex="dc_{#1}")
    delta = {s: net.define(f"delta_{s}", j, D(L, z[s][j]), tex=rf"\delta^{{({s})}}_{{#1}}") for s in GATES}

    net.claim(dc[j], D(L, c_next[j]) + dh[j] * o[j] * (1 - tanh(c[j]) ** 2))
    net.claim(delta["i"][j], dc[j] * g[j] * i[j] * (1 - i[j]))
    net.claim(delta["f"][j], dc[j] * c_prev[j] * f[j] * (1 - f[j]))
    net.claim(delta["o"][j], dh[j] * tanh(c[j]) * o[j] * (1 - o[j]))
    net.claim(delta["g"][j], dc[j] * i[j] * (1 - g[j] ** 2))
    for s in GATES:
        net.claim(D(L, W[s][j, k]), delta[s][j] * x[k])
        net.claim(D(L, U[s][j, l]), delta[s][j] * h_prev[l])
        net.claim(D(L, b[s][j]), delta[s][j])
    net.claim(D(L, x[k]), sum(Sum(W[s][j, k] * delta[s][j], j) for s in GATES))
    net.claim(D(L, h_prev[l]), sum(Sum(U[s][j, l] * delta[s][j], j) for s in GATES))
    net.claim(D(L, c_prev[j]), dc[j] * f[j])
    return net
