"""Every built-in claim is proved, and no claim survives a change to one of its terms."""

from dataclasses import replace

import pytest
import sympy
from sympy import Add, Mul, Pow, S

import symbp
from symbp import networks
from symbp.counterexamples import Counterexample
from symbp.network import Apply, Cases, Entry, Sum
from symbp.network.expressions import multiply, rebuild
from symbp.verdicts import decide


def mutations(expr, signs=(-1,)):
    """`expr` with one part negated, doubled or dropped, one sum cut short, or one pair of indices swapped."""
    if expr is not S.Zero:
        yield from (multiply(S(factor), expr) for factor in (2, *signs))
    if isinstance(expr, Add | Mul):
        for n in range(len(expr.args)):
            yield rebuild(expr, expr.args[:n] + expr.args[n + 1 :])
    if isinstance(expr, Pow):
        yield Pow(expr.base, expr.exp + 1, evaluate=False)
    if isinstance(expr, Sum):
        yield Sum(expr.body, expr.range.index, expr.range.lo, expr.range.hi - 1)
    if isinstance(expr, Entry) and len(set(expr.indices)) == 2 and all(i.is_Symbol for i in expr.indices):
        yield Entry(expr.name, *expr.indices[::-1])
    inner = {Add: slice(None), Mul: slice(None), Pow: slice(1), sympy.tanh: slice(1), Sum: slice(1)}
    inner |= {Apply: slice(2, None), Cases: slice(1, None, 2)}
    # A base's sign is lost in a square, and leaves a root undefined.
    signs = () if isinstance(expr, Pow) else (-1,) if isinstance(expr, Add) else signs
    for n in range(len(expr.args))[inner.get(type(expr), slice(0))]:
        for changed in mutations(expr.args[n], signs):
            yield rebuild(expr, [*expr.args[:n], changed, *expr.args[n + 1 :]])


@pytest.mark.parametrize("name", networks.NAMES)
def test_every_claim_is_proved(name):
    found = symbp.verify(name, sizes=False)
    assert len(found) >= 3 and not found.derived
    assert [str(result.claim) for result in found if result.verdict != "proved"] == []


@pytest.mark.parametrize("name", networks.NAMES)
def test_every_single_term_mutation_is_refuted(name):
    net = networks.load(name)
    mutants = [replace(claim, right=right) for claim in net.claims for right in mutations(claim.right)]
    assert len(mutants) >= 10
    assert [str(m) for m in mutants if not isinstance(decide(net, m), Counterexample)] == []


@pytest.mark.parametrize(
    ("layers", "activation", "output"),
    [
        (1, "tanh", "softmax"),
        (2, "relu", "softmax"),
        (2, "sigmoid", "sigmoid"),
        (2, "softplus", "linear"),
        (2, None, "linear"),
        (2, sympy.sin, "linear"),
        (2, lambda x: x * symbp.sigmoid(x), "linear"),
        (12, "tanh", "linear"),
    ],
)
def test_a_perceptron_takes_any_depth_and_activation(layers, activation, output):
    found = symbp.verify(networks.mlp(layers, activation, output))
    assert found and len(found) == 3 * layers


def test_a_convolution_takes_a_stride():
    assert symbp.verify("conv1d", sizes={"T": 3, "K": 3}, stride=2)


def test_softmax_needs_labels_that_sum_to_one():
    net = networks.load("softmax")
    assert [str(a) for a in symbp.verify(net)[1].proof.assumptions] == ["y sums to one"]
    net.assumptions.clear()
    assert [result.verdict for result in symbp.verify(net)] == ["proved", "refuted", "refuted", "refuted"]


def test_load_gives_a_fresh_network_each_time():
    first = networks.load("rbf")
    twin = networks.load(first)
    first.claims.clear()
    assert twin.claims and networks.load("rbf").claims


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("watermellon", {}, "did you mean watermelon"),
        ("LayerNorm", {}, "did you mean layernorm"),
        ("resnet", {}, "the built-in networks are watermelon, softmax"),
        ("", {}, "neither a built-in network nor a file"),
        ("missing.md", {}, "missing.md"),
        (7, {}, "not 7"),
        ("rbf", {"layers": 2}, "has no option layers"),
        ("mlp", {"depth": 2}, "it has layers, activation, output"),
        ("mlp", {"layers": 0}, "from 1 up"),
        ("mlp", {"activation": "gelu"}, "one of sigmoid, tanh"),
        ("mlp", {"output": "relu"}, "one of linear"),
        ("conv1d", {"stride": 1.5}, "whole number"),
    ],
)
def test_a_bad_name_or_option_says_what_is_wrong(spec, options, message):
    with pytest.raises(symbp.SymbpError, match=message):
        networks.load(spec, **options)
