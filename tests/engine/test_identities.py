"""Identities that the kernel must prove, and near misses that it must not, one for each of its rules."""

import pytest
import sympy
from sympy import Abs, Eq, Max, Ne, Rational, S, Symbol, cos, erf, pi, sin

from symbp.counterexamples import Counterexample
from symbp.kernel import Proof, Stuck, prove
from symbp.network import (
    Cases,
    Claim,
    D,
    Direct,
    Index,
    Indicator,
    Network,
    Product,
    Sum,
    exp,
    log,
    relu,
    sigmoid,
    softmax,
    softplus,
    sqrt,
    tanh,
)
from symbp.network.expressions import multiply
from symbp.verdicts import Undecided, decide

net = Network("identities")
n, m, K = net.sizes("n m K")
i, j, k, r, c = Index("i", n), Index("j", n), Index("k", n), Index("r", m), Index("c", K)
x, g, y = net.input("x", i), net.input("g", i), net.target("y", i)
X, G, Y, A = net.input("X", r, i), net.input("G", r, i), net.target("Y", r, i), net.input("A", i, j)
B, w, long = net.input("B", i, j), net.parameter("w", c), net.input("long", Index("s", n + K - 1))
eps, a, t = net.constant("eps"), net.input("a"), net.target("t")
net.assume(eps, "positive")
net.assume(y, "one-hot")
net.assume(Y, "sums to one")
net.assume(B, "symmetric")
net.assume(t, "binary")
f = net.function("f")
ramp = net.function("ramp", lambda u: sympy.Piecewise((u, u > 0), (0, True)))
p, P = net.define("p", softmax(x)), net.define("P", softmax(X))
mu = net.define("mu", r, Sum(X[r, i], i) / n)
s = net.define("s", r, sqrt(Sum((X[r, i] - mu[r]) ** 2, i) / n + eps))
Z = net.define("Z", r, i, (X[r, i] - mu[r]) / s[r])
bare = net.define("bare", sqrt(Sum((x[i] - x.mean()) ** 2, i) / (n - 1)))
conv = net.define("conv", i, Sum(w[c] * long[i + c - 1], c))
o = Index("o", n + K - 1)
u, v = Symbol("u"), Symbol("v")
same, other = Indicator(i, "=", j), Indicator(j, "!=", i)
stepped = Cases(Indicator(a, "<", 0), n, 1, u) + 1

TRUE = {
    "sigmoid reflects": (1 - sigmoid(u), sigmoid(-u)),
    "sigmoid through tanh": (sigmoid(u), (1 + tanh(u / 2)) / 2),
    "sigmoid under a sum": (
        Sum(g[i] * sigmoid.prime(x[i] - a), i),
        Sum(g[i] * sigmoid(a - x[i]) * sigmoid(x[i] - a), i),
    ),
    "sigmoid and tanh under a sum": (
        Sum(sigmoid.prime(x[i]) * tanh(x[i]), i),
        Sum(sigmoid(x[i]) * (1 - sigmoid(x[i])) * (2 * sigmoid(2 * x[i]) - 1), i),
    ),
    "second derivative": (sigmoid.prime(u, 2), sigmoid(u) * (1 - sigmoid(u)) * (1 - 2 * sigmoid(u))),
    "softplus": (softplus(u) - softplus(-u), u),
    "log of a sigmoid": (log(1 - sigmoid(u)), -softplus(u)),
    "log of a softmax": (log(p[i]), x[i] - log(Sum(exp(x[j]), j))),
    "shifted softmax": (p[i], exp(x[i] - a) / Sum(exp(x[j] - a), j)),
    "softmax through logsumexp": (p[i], exp(x[i] - log(Sum(exp(x[j]), j)))),
    "softmax Jacobian": (D(p[i], x[j]), Cases(same, p[i] * (1 - p[i]), 1, -p[i] * p[j])),
    "rows of a softmax": (Sum(Sum(G[r, 1] * P[r, i], r), i), Sum(G[r, 1], r)),
    "rows of labels": (Sum(Sum(G[r, 1] * Y[r, i], r), i), Sum(G[r, 1], r)),
    "cross-entropy": (D(-Sum(Sum(Y[r, j] * log(P[r, j]), j), r), X[r, i]), P[r, i] - Y[r, i]),
    "likelihood": (log(Product(p[i] ** y[i], i)), Sum(y[i] * log(p[i]), i)),
    "all but one": (Sum(other * x[j], j), Sum(x[j], j) - x[i]),
    "before and after": (Sum(x[j], j, 1, i - 1) + Sum(x[j], j, i + 1, n), Sum(x[j], j) - x[i]),
    "a bound index shadows a free one": (D(Sum(g[i] * x[i], i), x[i]), g[i]),
    "last term": (Sum(x[i], i), Sum(x[i], i, 1, n - 1) + x[n]),
    "shifted range": (Sum(x[i + 1], i, 0, n - 1), Sum(x[i], i)),
    "reversed range": (Sum(x[n + 1 - i], i), Sum(x[i], i)),
    "telescope": (Sum(x[i] - x[i - 1], i, 2, n), x[n] - x[1]),
    "triangle": (Sum(Sum(A[i, j], j, i, n), i), Sum(Sum(A[i, j], i, 1, j), j)),
    "written out": (Sum(x[i], i, 1, 3), x[1] + x[2] + x[3]),
    "antisymmetric": (Sum(Sum((A[i, j] - A[j, i]) * x[i] * x[j], i), j), 0),
    "symmetric": (D(x @ B @ x, x[i]), 2 * Sum(B[i, j] * x[j], j)),
    "a binary label is its own indicator": (Indicator(t, "=", 0), 1 - t),
    "a ramp by cases": (ramp.prime(u), Indicator(u, ">=", 0)),
    "second derivative by a defined quantity": (D(D(s[r] ** 3, s[r]), s[r]), 6 * s[r]),
    "binary": (t * (1 - t), 0),
    "rows have mean zero": (Sum(Sum(G[r, 1] * Z[r, i], i), r), 0),
    "variance under a sum": (Sum(Sum(Z[r, i] ** 2, i) / n + eps / s[r] ** 2, r), m),
    "unbiased deviation": (D(bare, x[i]), (x[i] - x.mean()) / ((n - 1) * bare)),
    "direct edge": (Direct(Z[r, i], X[r, i]), 1 / s[r]),
    "convolution, flipped": (
        D(Sum(g[i] * conv[i], i), long[o]),
        Sum(multiply(Indicator(o - c + 1, ">=", 1), Indicator(o - c + 1, "<=", n), w[c], g[o - c + 1]), c),
    ),
    "root of a square": (sqrt(u**2), Abs(u)),
    "square of a modulus": (Abs(u - v) ** 2, (u - v) ** 2),
    "roots of numbers": (sqrt(8 * eps) / sqrt(n), 2 * sqrt(2) * sqrt(eps / n)),
    "log of a square": (log(u**2), 2 * log(Abs(u))),
    "relu": (relu(u - v), (u - v) * Indicator(u, ">", v)),
    "relu off its corner": (D(relu(x[i] - a), a), -Indicator(x[i], ">=", a)),
    "relu's slope from its value": (relu.prime(u), sympy.sign(relu(u))),
    "corners under a sum": (D(Sum(g[i] * relu(x[i] - a), i), a), -Sum(g[i] * Indicator(x[i], ">=", a), i)),
    "corners of a named layer": (
        D(Sum(Sum(G[r, j] * relu(P[r, j] - a), j), r), P[r, i]),
        G[r, i] * Indicator(P[r, i], ">=", a),
    ),
    "causal softmax": (
        Sum(D(exp(A[i, j]) / Sum(exp(A[i, k]), k, 1, i), A[i, 1]), j, 1, i),
        0,
    ),
    "hinge": (
        D(Sum(other * relu(x[j] - x[i] + 1), j), x[i]),
        -Sum(other * Indicator(x[j] + 1, ">", x[i]), j),
    ),
    "cases that leave out the corner": (
        D(Cases(Indicator(a, ">", 0), a, 1, a / 10), a),
        Cases(Indicator(a, ">", 0), 1, Indicator(a, "<", 0), Rational(1, 10)),
    ),
    "a one-hot label picks one term": (D(-log(Sum(y[j] * p[j], j)), x[i]), p[i] - y[i]),
    "an index in a denominator": (D(Sum(Sum(x[k] / k, k, 1, j), j), x[i]), (n + 1 - i) / i),
    "last term, with a constant": (Sum(x[j] + a, j), Sum(x[j] + a, j, 1, n - 1) + x[n] + a),
    "last term, inside a function": (tanh(Sum(x[j], j)), tanh(Sum(x[j], j, 1, n - 1) + x[n])),
    "split at an index": (Sum(x[j] * x.sum(), j, 1, i) + Sum(x[j] * x.sum(), j, i + 1, n), x.sum() ** 2),
    "a product splits": (Product(2 * a * x[i] ** 2, i), (2 * a) ** n * Product(x[i], i) ** 2),
    "an active unit": (Indicator(relu(x @ g + a), ">", 0), Indicator(x @ g + a, ">", 0)),
    "max": (Max(u, v), (u + v + Abs(u - v)) / 2),
    "power rule": (D(a**n, a), n * a ** (n - 1)),
    "gelu": (D(a * erf(a / sqrt(2)), a), erf(a / sqrt(2)) + a * sqrt(2 / pi) * exp(-(a**2) / 2)),
    "circle": (D(sin(a) * cos(a), a), 1 - 2 * sin(-a) ** 2),
    "abstract function": (D(f(Sum(x[i] ** 2, i)), x[j]), 2 * x[j] * f.prime(x @ x)),
    "Hessian": (D(D(log(Sum(exp(x[k]), k)), x[i]), x[j]), same * p[i] - p[i] * p[j]),
}

FALSE = {
    "captured index": (Sum(x[i] * g[j], i), Sum(x[i] * g[i], i)),
    "delta across axes": (Sum(Indicator(i, "=", r), i), 1),
    "true up to size two": (n * n + 2, 3 * n),
    "empty sum": (Sum(1, i, 3, n), n - 2),
    "empty mean": (Sum(1 / (n - 1), i, 2, n), 1),
    "mean of the others": (Sum(multiply(other, x[j] / Sum(Indicator(k, "!=", i) * x[k], k)), j), 1),
    "root of a square": (sqrt(u**2), u),
    "odd power of a root": (sqrt(u**2) ** 3, u**3),
    "exp of half a log": (exp(log(u**2) / 2), u),
    "negative base": ((-S.One) ** n, 1),
    "a corner at another index": (relu.prime(x[i]) + Indicator(x[j], "=", 0), Indicator(x[i], ">", 0)),
    "a corner in an empty sum": (
        Sum(relu.prime(a), i, 2, n),
        (n - 1) * Indicator(a, ">", 0) + Indicator(a, "=", 0),
    ),
    "a distant threshold": (relu(u - 1000), 0),
    "tiny coefficient": (u, u + Rational(1, 10**40) * u**2),
    "stride": (D(Sum(x[2 * i], i, 1, 2), x[3]), 1),
    "not symmetric": (D(x @ A @ x, x[i]), 2 * Sum(A[i, j] * x[j], j)),
    "a slope that is only the sigmoid's": (f.prime(u), f(u) * (1 - f(u))),
    "forgotten path": (D(Z[r, i], X[r, i]), 1 / s[r]),
    "diagonal Jacobian": (D(p[i], x[j]), -p[i] * p[j]),
    "part of the labels": (Sum(y[i], i, 2, n), 1),
    "labels along the wrong axis": (Sum(Y[r, i], r), 1),
}


def claim(sides, *conditions):
    return net.copy().claim(*sides, where=list(conditions))


@pytest.mark.parametrize("name", TRUE)
def test_a_true_identity_is_proved(name):
    assert isinstance(verdict := decide(net, claim(TRUE[name])), Proof), verdict


@pytest.mark.parametrize("name", FALSE)
def test_a_false_identity_is_refuted_and_the_kernel_alone_does_not_prove_it(name):
    assert isinstance(verdict := decide(net, claim(FALSE[name])), Counterexample), verdict
    with pytest.raises(Stuck):
        prove(net, claim(FALSE[name]))


@pytest.mark.parametrize(
    "sides",
    [
        (multiply(Cases(Indicator(y[k] + x[k], "=", 0), 1, 1, 1 / (y[k] + x[k])), y[k] + x[k]), 1),
        (multiply(Cases(Indicator(1 - t, "=", 0), 1, 1, 1 / (1 - t)), 1 - t), 1),
        (multiply(Product(sqrt((a - u) / eps), i, 2, n), Indicator(a - u, "=", 0)), 0),
        (multiply((a - u) ** (n - 1), Indicator(a - u, "=", 0)), 0),
        (relu.prime(stepped) + Indicator(a, "=", 0), relu.prime(stepped)),
        (Indicator(Product(1 - n, i, 2, n), "!=", 0), Indicator(n, ">", 1)),
    ],
    ids=[
        "a binary entry in the sum",
        "a binary entry alone",
        "an empty product",
        "a power of zero",
        "no corner",
        "no zero",
    ],
)
def test_a_claim_that_fails_only_where_a_value_is_zero_is_not_proved(sides):
    with pytest.raises(Stuck):
        prove(net, claim(sides))


def test_conditions_narrow_a_claim():
    off_diagonal = D(p[i], x[j]), -p[i] * p[j]
    assert isinstance(decide(net, claim(off_diagonal, Ne(i, j))), Proof)
    assert isinstance(decide(net, claim(off_diagonal, Eq(i, j))), Counterexample)
    assert isinstance(decide(net, claim((relu(u), u), u > 0)), Proof)


def test_a_point_counts_where_nothing_is_differentiated():
    with pytest.raises(Stuck):
        prove(net, claim((Indicator(u, ">", 0), Indicator(u, ">=", 0))))


@pytest.mark.parametrize(
    "nowhere", [sympy.Pow(sympy.Add(u, -u, evaluate=False), -1, evaluate=False), log(-(u**2) - 1)]
)
def test_what_is_defined_nowhere_is_not_proved(nowhere):
    verdict = decide(net, Claim(nowhere, nowhere))
    assert isinstance(verdict, Undecided)
    assert "defined" in verdict.reason


def test_a_proof_names_just_the_assumptions_that_it_needs():
    proof = decide(net, claim((D(-y @ log(p), x[i]), p[i] - y[i])))
    assert [str(assumption) for assumption in proof.assumptions] == ["y sums to one"]


def test_a_derivative_of_a_slope_by_its_own_output_has_no_one_meaning():
    assert isinstance(decide(net, claim((D(D(p[i], x[i]), p[i]), 1 - 2 * p[i]))), Undecided)


def test_only_the_kernel_makes_proofs():
    with pytest.raises(TypeError):
        Proof(Claim(u, v), ())


def test_the_budget_counts_work():
    with pytest.raises(Stuck, match="budget"):
        prove(net, Claim((u + v + a + eps + 1) ** 60, S.Zero))


def test_a_counterexample_is_small_and_can_be_checked_by_hand():
    found = decide(net, claim((Sum(x[i] ** 2, i), Sum(x[i], i) ** 2)))
    first, second = found.values[x[1]], found.values[x[2]]
    assert found.sizes == {"n": 2}
    assert (float(found.left), float(found.right)) == (first**2 + second**2, (first + second) ** 2)
