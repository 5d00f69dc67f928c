"""The Python way to state a network, and its errors."""

import pickle

import numpy
import pytest
import sympy

from symbp import (
    Cases,
    D,
    DefinitionError,
    Index,
    Network,
    Sum,
    diag,
    identity,
    norm,
    outer,
    relu,
    sigmoid,
    softmax,
    tanh,
    trace,
)
from symbp.counterexamples import Counterexample
from symbp.kernel import Proof
from symbp.network.expressions import substitute
from symbp.verdicts import decide


@pytest.fixture
def layer():
    net = Network("layer")
    n, m = net.sizes("n m")
    i, j = Index("i", n), Index("j", m)
    return net, i, j, net.input("x", i), net.parameter("W", j, i)


FAULTS = {
    "index i is unbound": lambda net, i, j, x, W: net.define("z", j, W[j, i] * x[i]),
    r"wrong axis in W\[i, j\]": lambda net, i, j, x, W: net.define("z", j, Sum(W[i, j] * x[i], i)),
    r"wrong axis in x\[j\]": lambda net, i, j, x, W: net.define("z", j, x[j]),
    "name W is used twice": lambda net, i, j, x, W: net.define("W", x @ x),
    "name n is used twice": lambda net, i, j, x, W: net.input("n"),
    "takes 1 index, not 2": lambda net, i, j, x, W: x[i, j],
    "one argument and a whole order": lambda net, i, j, x, W: net.function("f").prime(x[i], x[i]),
    "inner sizes": lambda net, i, j, x, W: x @ W,
    "do not agree": lambda net, i, j, x, W: W @ x + x,
    "u is not declared": lambda net, i, j, x, W: net.define("z", sympy.Symbol("u") * x),
    "no rule for gamma": lambda net, i, j, x, W: net.define("z", i, sympy.gamma(x[i])),
    "must be one number": lambda net, i, j, x, W: net.loss("L", W @ x),
    "not a number or a SymPy expression": lambda net, i, j, x, W: net.define("z", "x + 1"),
    r"x\[0\] does not exist": lambda net, i, j, x, W: net.define("z", x[0]),
    "is an array": lambda net, i, j, x, W: sympy.exp(x),
    "has no axis 3": lambda net, i, j, x, W: x.sum(3),
    "with one Index": lambda net, i, j, x, W: Sum(W[j, i], i, j),
    "already evaluated": lambda net, i, j, x, W: net.claim(x[i], x[j], where=i == j),
    "looks rounded": lambda net, i, j, x, W: net.claim(x[i], 2**0.5 * x[i]),
    "needs a loss": lambda net, i, j, x, W: net.update(W),
    "an assumption is one of": lambda net, i, j, x, W: net.assume(x, "small"),
    "about all of x": lambda net, i, j, x, W: net.assume(x[1], "positive"),
    "about all of W": lambda net, i, j, x, W: net.assume(W.T, "sums to one"),
    "not square": lambda net, i, j, x, W: net.assume(W, "symmetric"),
    "has no axis 2": lambda net, i, j, x, W: net.assume(W, "sums to one", axis=2),
    "assumptions on u": lambda net, i, j, x, W: net.claim(sympy.Symbol("u", positive=True), 1),
    "not a condition": lambda net, i, j, x, W: net.claim(x[i], 0, where=x[i]),
    "2 is not a condition": lambda net, i, j, x, W: net.define("z", i, Cases(2, x[i], 1, 0)),
    "in pairs": lambda net, i, j, x, W: Cases(x[i] > 0, x[i], 0),
    r"x\[n \+ 1\] does not exist": lambda net, i, j, x, W: net.define("z", x[i.hi + 1]),
    "whole numbers": lambda net, i, j, x, W: net.input("q", Index("k", 2.5)),
    "should have 1 argument": lambda net, i, j, x, W: net.define("z", sigmoid(x, x)),
    "must map SymPy expressions": lambda net, i, j, x, W: net.function("f", lambda u: max(u, 0)),
    "takes no of=": lambda net, i, j, x, W: net.loss("L", x @ x, of=x),
    "in one string": lambda net, i, j, x, W: net.sizes(3),
    "write D": lambda net, i, j, x, W: sympy.diff(x[i] ** 2, x[i]),
    r"\) is an array": lambda net, i, j, x, W: numpy.dot(W, x),
    "only the whole slice": lambda net, i, j, x, W: x[1:3],
    "softmax takes a whole array": lambda net, i, j, x, W: softmax(x[i]),
    "diag takes a vector": lambda net, i, j, x, W: diag(W),
    "identity takes an Index": lambda net, i, j, x, W: identity(i.hi),
    "not a quantity of this network": lambda net, i, j, x, W: net.define("z", Network("other").input("q")),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_definition_says_what_is_wrong(layer, message):
    with pytest.raises(DefinitionError, match=message):
        FAULTS[message](*layer)
    assert list(layer[0].quantities) == ["x", "W"]


def test_a_recurrence_must_step_back(layer):
    net, i, *_ = layer
    t = Index("t", net.sizes("T"))
    h = net.state("h", t, i)
    a = net.define("a", t, 2 * h[t])
    with pytest.raises(DefinitionError, match="cycle"):
        net.recur(h[t], tanh(a[t]), start=0)


def test_matrix_notation_is_the_same_algebra(layer):
    net, i, _, x, W = layer
    z = net.define("z", W @ x)
    p = net.define("p", softmax(z))
    L = net.loss("L", of=[p])
    true = [
        (D(p, z), diag(p) - outer(p, p)),
        (D(L, W), outer(D(L, z), x)),
        (D(L, x), W.T @ D(L, z)),
        (trace(W.T @ W), norm(W) ** 2),
        (D(x, x), identity(i)),
        (W * z[:, None], diag(z) @ W),
        (x[None] * z[:, None], outer(z, x)),
        (W[:, 1], W.T[1]),
        (D(relu(z).sum(), z), z > 0),
        ((W - W.mean(1, keepdims=True)).sum(1), 0),
    ]
    for left, right in true:
        assert isinstance(decide(net, net.claim(left, right)), Proof), (left, right)
    assert isinstance(decide(net, net.claim(D(p, z), diag(p))), Counterexample)


@pytest.mark.parametrize(
    ("activation", "slope"),
    [
        (lambda u: sympy.Piecewise((u, u > 0), (0.1 * u, True)), lambda u: 0.1 + 0.9 * sympy.Heaviside(u, 0)),
        (lambda u: sympy.Max(u, 0) ** 2, lambda u: 2 * sympy.Max(0, u)),
        (lambda u: u / (1 + sympy.Abs(u)), lambda u: 1 / (1 + sympy.Abs(u)) ** 2),
        (sympy.atan, lambda u: 1 / (1 + u**2)),
        (lambda u: (1 / 3) * u**3 + (1 - 0.9) * u, lambda u: u**2 + 0.1),
        (sympy.sinh, sympy.cosh),
    ],
)
def test_any_sympy_expression_is_an_activation(layer, activation, slope):
    net, i, _, x, _ = layer
    a = net.define("a", i, net.function("f", activation)(x[i]))
    verdict = decide(net, net.claim(D(a[i], x[i]), slope(x[i])))
    assert isinstance(verdict, Proof), verdict


def test_a_limit_may_be_a_minimum(layer):
    net, i, j, x, _ = layer
    w = net.parameter("w", j)
    y = net.define("y", i, Sum(w[j] * x[i - j + 1], j, 1, sympy.Min(i, j.hi)))
    assert isinstance(decide(net, net.claim(D(y[i], w[j]), x[i - j + 1])), Proof)


def test_substitution_does_not_capture(layer):
    _, i, _, x, _ = layer
    k = i.renamed("k")
    assert str(substitute(Sum(x[i] * x[k], i), {k: i})) == "Sum(x[i]*x[i'], i' = 1..n)"
    assert str(Sum(x[i] * x[k], i).subs(k, i)) == "Sum(x[i]*x[i'], i' = 1..n)"


def test_a_float_is_the_fraction_that_it_rounds(layer):
    net, i, _, x, _ = layer
    z = net.define("z", x / 50257.0)
    assert isinstance(decide(net, net.claim(50257 * z[i], x[i])), Proof)


def test_a_function_may_call_its_argument_like_a_size(layer):
    net, i, _, x, _ = layer
    f = net.function("f", lambda n: n * i.hi)
    assert isinstance(decide(net, net.claim(f(x), i.hi * x)), Proof)


@pytest.mark.parametrize(
    "facts",
    [
        [("sums to one", 0), ("sums to one", 1)],
        [("one-hot", 0), ("one-hot", 1)],
        [("sums to one", 1), ("symmetric", -1)],
        [("one-hot", 1), ("positive", -1)],
    ],
)
def test_a_counterexample_meets_all_assumptions_at_once(layer, facts):
    net, i, *_ = layer
    A = net.input("A", i, i.renamed("k"))
    for fact in facts:
        net.assume(A, *fact)
    assert not any(isinstance(decide(net, net.claim(A.sum(axis), 1)), Counterexample) for axis in (0, 1))
    assert isinstance(decide(net, net.claim(A.sum(), 1 + i.hi)), Counterexample)


def test_a_softmax_runs_along_any_axis(layer):
    net, *_, W = layer
    assert isinstance(decide(net, net.claim(softmax(W, axis=0), softmax(W.T).T)), Proof)


def test_a_network_pickles(layer):
    net, _, _, x, W = layer
    net.loss("L", norm(tanh(W @ x)))
    assert pickle.loads(pickle.dumps(net)).quantities == net.quantities
