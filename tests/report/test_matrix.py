"""Index expressions come out as a person would write them with matrices."""

import pytest
from sympy import S, sqrt

from symbp import check
from symbp.network import Cases, D, Index, Indicator, Network, Sum, exp, relu, tanh
from symbp.network.expressions import entries
from symbp.network.expressions import multiply as mul
from symbp.networks import NAMES, load
from symbp.printing.matrix import capitalised, matrix_equation, matrix_tex, prefers_rows
from symbp.printing.tex import tex

net = Network("arrays")
n, m, T = net.sizes("n m T")
i, k, j, l, t = Index("i", n), Index("k", n), Index("j", m), Index("l", m), Index("t", T)
one = Index("o", 1)
x, y, u = net.input("x", i), net.input("y", i), net.input("u", j)
A, B, Q = net.input("A", i, j), net.input("B", i, j), net.input("Q", i, k)
c = net.input("c", one, j)
h = net.input("h", t, i, tex="h_{#1,#2}", labels=1)
W = net.input("W_f", i, j, tex="(W_f)_{#1#2}")
cube = net.input("C", i, j, k)
z = net.define("z", j, Sum(A[i, j] * x[i], i))
L = net.loss("L", of=z)

COLUMNS = [
    (Sum(A[i, j] * u[j], j), [i], "A u"),
    (Sum(A[i, j] * x[i], i), [j], r"A^\top x"),
    (Sum(W[i, j] * x[i], i), [j], r"W_f^\top x"),
    (Sum(A[i, j] * B[k, j], j), [i, k], r"A B^\top"),
    (Sum(A[i, j] * B[k, j], j), [k, i], r"B A^\top"),
    (Sum(A[i, j] * u[j] * B[k, j], j), [i, k], r"A \operatorname{diag}(u) B^\top"),
    (Sum(Sum(Q[i, k] * A[k, j] * u[j], k), j), [i], "Q A u"),
    (Sum(Sum(x[i] * Q[i, k] * y[k], k), i), [], r"x^\top Q y"),
    ((x[i] - y[i]) * u[j], [j, i], r"u (x - y)^\top"),
    (mul(y[i], Sum(A[i, j] * u[j], j)), [i], r"y \odot (A u)"),
    (mul(Sum(mul(x[k], y[k]), k), x[i]), [i], r"(x^\top y) x"),
    (
        mul(A[i, j], B[i, j] - Sum(mul(A[i, l], B[i, l]), l)),
        [i, j],
        r"A \odot (B - \operatorname{rowsum}(A \odot B))",
    ),
    (Sum(A[i, j], i), [j], r"A^\top \mathbf{1}"),
    (A[i, j] - x[i], [i, j], r"A - x \mathbf{1}^\top"),
    (Sum(x[i], i) / m, [], r"\frac{1}{m} \mathbf{1}^\top x"),
    (x[i] - Sum(x[k], k) / n, [i], r"x - \operatorname{mean}(x)"),
    (A[i, j] - Sum(A[k, j], k) / n, [i, j], r"A - \operatorname{colmean}(A)"),
    (Sum(x[i], k), [i], "n x"),
    (Sum(mul(Indicator(i, "=", k), x[i], y[k]), k), [i], r"x \odot y"),
    (1 / n, [i], r"\frac{1}{n} \mathbf{1}"),
    (S.Zero, [i, j], "0"),
    (sqrt(Sum(x[i] ** 2, i)), [], r"\|x\|"),
    (Sum(Sum((A[i, j] - B[i, j]) ** 2, i), j), [], r"\|A - B\|_F^2"),
    (Sum(Sum(mul(A[i, j], B[i, j]), j), i), [], r"\operatorname{tr}(A^\top B)"),
    (Sum(Q[i, i], i), [], r"\operatorname{tr}(Q)"),
    (Q[i, i], [i], r"\operatorname{diag}(Q)"),
    (Indicator(i, "=", k), [i, k], "I"),
    (x[i] * (Indicator(i, "=", k) - x[k]), [i, k], r"\operatorname{diag}(x) - x x^\top"),
    (exp(x[i]) / Sum(exp(x[k]), k), [i], r"\operatorname{softmax}(x)"),
    (exp(A[i, j]) / Sum(exp(A[i, l]), l), [i, j], r"\operatorname{softmax}(A)"),
    (exp(A[i, j]) / Sum(exp(A[k, j]), k), [i, j], r"\frac{\exp(A)}{\operatorname{colsum}(\exp(A))}"),
    (1 - tanh(x[i]) ** 2, [i], r"1 - \tanh^{2}(x)"),
    (Q[i, k] ** 3, [i, k], r"Q^{\odot 3}"),
    (mul(relu(y[i]), Indicator(x[i], ">", 0)), [i], r"\operatorname{ReLU}(y) \odot \mathbf{1}[x > 0]"),
    (Sum(h[t, i] * h[t - 1, k], t), [i, k], r"\sum_{t=1}^{T} h_{t} h_{t-1}^\top"),
    (h[t, i], [t, i], "h_{t}"),
    (A[i, j] + c[1, j], [i, j], r"A + \mathbf{1} c"),
    (Sum(A[i, j], i), [one, j], r"\operatorname{colsum}(A)"),
    (D(z[j], x[i]), [j, i], r"\frac{\partial z}{\partial x}"),
    (
        Sum(D(L, z[j]) * D(z[j], x[i]), j),
        [i],
        r"\left( \frac{\partial z}{\partial x} \right)^\top \frac{\partial L}{\partial z}",
    ),
]
ROWS = [
    (Sum(A[i, j] * x[i], i), [j], "x A"),
    (Sum(A[i, j] * u[j], j), [i], r"u A^\top"),
    (x[i] * u[j], [i, j], r"x^\top u"),
    (A[i, j] - u[j], [i, j], "A - u"),
    (Sum(mul(x[i], y[i]), i), [], r"x y^\top"),
]
NO_FORM = [
    (Sum(x[k] * y[i + k], k), [i]),
    (Sum(A[i, j] * u[j], j, 2, m), [i]),
    (Sum(x[k], k, 1, i), [i]),
    (Sum(A[i, j] * u[j], j, 1, n), [i]),
    (cube[i, j, k], [i, j, k]),
    (Sum(cube[i, j, k] * x[k], k), [i, j]),
    (Sum((A[i, j] - B[k, j]) ** 2, j), [i, k]),
    (A[i, 1], [i]),
    (i * x[i], [i]),
    (Cases(Indicator(i, "=", 1), x[i], 1, y[i]), [i]),
    (D(x[i], y[i]), [i]),
]


@pytest.mark.parametrize(("expr", "indices", "written"), COLUMNS)
def test_column_vectors(expr, indices, written):
    assert matrix_tex(net, expr, [index.range for index in indices]) == written


@pytest.mark.parametrize(("expr", "indices", "written"), ROWS)
def test_row_vectors(expr, indices, written):
    assert matrix_tex(net, expr, [index.range for index in indices], rows=True) == written


@pytest.mark.parametrize(("expr", "indices"), NO_FORM)
def test_what_has_no_natural_form(expr, indices):
    assert matrix_tex(net, expr, [index.range for index in indices]) is None


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"conv1d"}))
def test_every_equation_of_a_built_in_network_has_a_form(name):
    network = capitalised(load(name))
    equations = [(q.entry, q.body) for q in network.with_role("defined")]
    for left, right in [*equations, *((claim.left, claim.right) for claim in network.claims)]:
        assert matrix_equation(network, left, right, rows=prefers_rows(network)), (left, right)


def test_matrices_get_capitals_that_are_free():
    small = Network("clash")
    small.sizes("n m")
    w, a, _ = small.parameter("w", i, j), small.input("a", i, j), small.input("A")
    assert matrix_tex(capitalised(small), w[i, j] - a[i, j], [i.range, j.range]) == "W - a"
    gradient = small.input("dY", i, j, tex=r"d\hat{Y}_{#1#2}")
    assert matrix_tex(capitalised(small), gradient[i, j], [i.range, j.range]) == r"d\hat{Y}"


SHAPES = r"$x, y \in \mathbb{R}^n$, $u \in \mathbb{R}^m$, "
SHAPES += r"$A, B \in \mathbb{R}^{n \times m}$, $Q \in \mathbb{R}^{n \times n}$."
DECLARED = [
    case
    for case in COLUMNS
    if one not in case[1] and entries(case[0]) and {e.name for e in entries(case[0])} <= set("xyuABQ")
]


@pytest.mark.parametrize(("expr", "indices", "written"), DECLARED)
def test_the_checker_reads_the_matrix_form_as_the_same_array(expr, indices, written):
    entry = "F_{" + "".join(index.name for index in indices) + "}" if indices else "F"
    notes = rf"{SHAPES} $$F = {written}$$ $$2 {entry} = 2 \left( {tex(expr, net)} \right)$$"
    assert check(notes, network="none").steps[-1].verdict == "proved"
