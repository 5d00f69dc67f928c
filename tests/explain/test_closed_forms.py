import pytest
from explain_examples import without_claims

from symbp import networks
from symbp.explain import closed, closed_form
from symbp.explain.algebra import cost
from symbp.network import Derivative, Entry, Index, Partial, Sum
from symbp.network.expressions import entries
from symbp.printing.tex import tex


def by(net, name):
    return Partial(Entry(net.loss_name), net.quantities[name].entry)


@pytest.mark.parametrize(
    ("network", "name", "expected"),
    [
        ("watermelon", "v", "-e_{h} x_{i}"),
        ("watermelon", "gamma", "e_{h}"),
        ("watermelon", "theta", "g_{j}"),
        ("softmax", "z", "p_{j} - y_{j}"),
    ],
)
def test_in_the_networks_own_names(network, name, expected):
    net = networks.load(network)
    assert tex(closed_form(net, by(net, name)), net) == expected


def test_an_error_term_is_opened():
    net = networks.load("watermelon")
    assert (
        tex(closed_form(net, net.quantities["e"].entry), net)
        == r"b_{h} (1 - b_{h}) \sum_{j=1}^{l} w_{hj} g_{j}"
    )


def test_without_error_terms_no_name_is_made_up():
    net = without_claims("watermelon")
    form = closed_form(net, by(net, "v"))
    assert not form.has(Derivative) and {entry.name for entry in entries(form)} <= net.quantities.keys()


@pytest.mark.parametrize("name", ["rbf", "layernorm", "rmsnorm", "lstm-cell"])
def test_about_as_short_as_the_textbook(name):
    net = networks.load(name)
    for claim in net.claims:
        form = closed_form(net, claim.left, claim.ranges)
        assert form != claim.left and cost(form) <= cost(claim.right) + 1


def test_a_jacobian_and_a_constant_sum():
    net = networks.load("softmax")
    j = net.quantities["p"].ranges[0].index
    k = Index("k", j.hi)
    assert tex(closed_form(net, Partial(Entry("p", j), Entry("z", k))), net) == r"p_{j} (\delta_{jk} - p_{k})"
    assert closed_form(net, Sum(Entry("p", j), j)) == 1


def test_with_no_proof_the_expression_comes_back(monkeypatch):
    monkeypatch.setattr(closed, "holds", lambda *args: False)
    net = networks.load("watermelon")
    assert closed_form(net, by(net, "v")) == by(net, "v")
