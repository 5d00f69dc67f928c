import pytest
from explain_examples import EXAMPLES, start, without_claims

from symbp import networks
from symbp.errors import DefinitionError, UnprovedError
from symbp.explain import backward, backward_pass
from symbp.explain.algebra import cost
from symbp.kernel import Proof
from symbp.network import Apply, D, Derivative, Entry, tanh
from symbp.network.expressions import entries, nodes
from symbp.printing.tex import tex


def build(name):
    return EXAMPLES[name]() if name in EXAMPLES else without_claims(name)


def printed(result):
    formulas = [*result.terms, *result.gradients.values()]
    return [f"{tex(f.left, result.network)} = {tex(f.right, result.network)}" for f in formulas]


@pytest.mark.parametrize("name", [*networks.NAMES, *EXAMPLES])
def test_a_derived_pass_is_proved_short_and_runs_in_order(name):
    net = build(name)
    result = backward_pass(net)
    quantities = result.network.quantities
    known = {*result.network.graph.ancestors(net.loss_name), *(term.name for term in result.incoming)}
    widest = max(len(q.ranges) for q in quantities.values() if q.name in known)
    for formula in [*result.terms, *result.gradients.values()]:
        assert isinstance(formula.proof, Proof)
        assert (formula.proof.claim.left, formula.proof.claim.right) == (formula.left, formula.right)
        assert not formula.right.has(Derivative)
        assert len(formula.ranges) <= widest and cost(formula.right) < 40
        loop = {
            f.left.name: f.ranges[0].index
            for f in result.terms
            if f.loop is not None and f.loop == formula.loop
        }
        for entry in entries(formula.right):
            assert entry.name in known or (entry.name in loop and entry.indices[0] != formula.ranges[0].index)
        if isinstance(formula.left, Entry):
            known.add(formula.left.name)
    assert {q.name for q in net.with_role("parameter")} <= result.gradients.keys()


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("softmax", r"\delta_{j} = p_{j} - y_{j}"),
        ("logistic", r"\delta = p - y"),
        (
            "mlp",
            r"\delta^{(2)}_{j} = (1 - (a^{(2)}_{j})^{2}) \sum_{k=1}^{n_{3}} W^{(3)}_{kj} \delta^{(3)}_{k}",
        ),
        ("attention", r"dS_{ij} = P_{ij} \left( dP_{ij} - \sum_{l=1}^{m} dP_{il} \, P_{il} \right)"),
        ("residual", r"\frac{\partial L}{\partial x_{i}} = dy_{i} + \sum_{j=1}^{m} W^{(1)}_{ji} \delta_{j}"),
        (
            "layernorm",
            r"\frac{\partial L}{\partial x_{i}} = \frac{1}{\sqrt{v + \epsilon}} \left( \delta_{i} - "
            r"\frac{1}{n} \sum_{j=1}^{n} \delta_{j} - "
            r"\frac{1}{n} \hat{x}_{i} \sum_{j=1}^{n} \delta_{j} \hat{x}_{j} \right)",
        ),
    ],
)
def test_the_well_known_forms_are_found(name, line):
    assert line in printed(backward_pass(build(name)))


def test_the_networks_own_terms_and_claims_are_used():
    assert [f.left.name for f in backward_pass(networks.load("watermelon")).terms] == ["g", "e"]
    assert [f.left.name for f in backward_pass(networks.load("attention")).terms] == ["dP", "R", "dS"]


def test_a_false_claim_is_not_used():
    net, i, _, _ = start("n")
    w, x = net.parameter("w", i), net.input("x", i)
    net.claim(D(net.loss("L", w @ x), w[i]), -x[i])
    assert backward_pass(net).gradients["w"].right == x[i]


def test_inputs_have_gradients_only_in_a_layer():
    assert "x" in backward_pass(networks.load("layernorm")).gradients
    assert "x" not in backward_pass(networks.load("softmax")).gradients


def test_formulas_do_not_grow_with_depth():
    def longest(layers):
        net = networks.mlp(layers, "tanh")
        net.claims.clear()
        result = backward_pass(net)
        return len(result.terms), max(cost(f.right) for f in result.terms)

    assert longest(12) == (12, longest(3)[1])


def test_the_network_is_left_as_it_was():
    net = EXAMPLES["gru"]()
    before = dict(net.quantities)
    assert len(backward_pass(net).network.quantities) > len(before)
    assert net.quantities == before


def test_a_wrong_proposal_falls_back_on_the_bare_chain_rule(monkeypatch):
    monkeypatch.setattr("symbp.explain.slopes.Slopes.opened", lambda self, expr: 2 * expr)
    result = backward_pass(without_claims("watermelon"))
    assert any(isinstance(node, Apply) and node.slots for f in result.terms for node in nodes(f.right))
    assert all(isinstance(f.proof, Proof) for f in result.gradients.values())


def test_nothing_unproved_comes_out(monkeypatch):
    monkeypatch.setattr(backward, "proof_of", lambda *args: None)
    with pytest.raises(UnprovedError, match="could not prove"):
        backward_pass(networks.load("watermelon"))


def test_no_loss_no_pass():
    net, i, _, _ = start("n")
    net.define("y", tanh(net.input("x", i)))
    with pytest.raises(DefinitionError, match="no loss"):
        backward_pass(net)
