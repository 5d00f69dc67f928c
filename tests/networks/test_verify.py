"""`verify`, its second route, and what it prints."""

import json

import pytest
import sympy
from sympy import Ne, Symbol

import symbp
from symbp import D, Direct, Index, Indicator, Network, Sum, exp, networks, relu, sigmoid, sqrt, verification
from symbp.expansion import Tally, complete_sizes, expand
from symbp.expansion.zero import ZeroTest
from symbp.printing.plain import plain
from symbp.results import Status


def textbook_mistakes():
    net = networks.load("watermelon")
    net.claims.clear()
    i, h = (r.index for r in net["v"].ranges)
    net.claim(D(net["E"], net["v"][i, h]), net["e"][h] * net["x"][i])
    net.claim(net.update(net["gamma"][h]), net["eta"] * net["e"][h])
    return net


def vector_network():
    net = Network("small")
    n = net.sizes("n")
    i, j = Index("i", n), Index("j", n)
    return net, i, j, net.input("x", i)


def test_the_first_run_shows_backpropagation_proved():
    found = symbp.verify()
    assert found.status is Status.PROVED and found.sizes == {"d": 2, "q": 3, "l": 2}
    assert [result.written_out.total for result in found][3:7] == [6, 2, 6, 3]
    for line in (
        "α_h = Σ_{i=1..d} v_ih x_i",
        "proved  e_h = b_h (1 − b_h) Σ_{j=1..l} w_hj g_j",
        "proved  Δγ_h = −η e_h",
        "40 of 40 equations",
    ):
        assert line in str(found)


def test_the_textbook_mistakes_are_refuted_with_the_right_formula():
    found = symbp.verify(textbook_mistakes())
    assert found.status is Status.REFUTED and not found
    assert "should be: ∂E_k/∂v_ih = −e_h x_i" in str(found) and "should be: Δγ_h = −η e_h" in str(found)
    for claim in json.loads(json.dumps(found.as_json()))["claims"]:
        point = claim["counterexample"]
        assert float(point["left"]) == -float(point["right"]) != 0
        assert claim["written_out"]["equal"] == 0


def test_a_network_without_claims_gets_its_backward_pass():
    net = networks.load("rbf")
    net.claims.clear()
    found = symbp.verify(net, sizes={})
    assert found and found.derived
    assert {"∂E/∂c[h, i]", "∂E/∂s[h]", "∂E/∂w[h, j]"} <= {str(result.claim.left) for result in found}


def test_a_layer_without_a_loss_is_verified_under_any_loss():
    net, i, _, x = vector_network()
    net.output("y", symbp.tanh(net.parameter("W", i.renamed("k"), i) @ x))
    found = symbp.verify(net)
    assert found and {"∂L/∂W[k, i]", "∂L/∂x[i]"} <= {str(result.claim.left) for result in found}
    assert str(found).index("z_k = ") < str(found).index("y_k = ")


def test_sizes_are_a_dictionary():
    with pytest.raises(symbp.InputError, match="sizes is a dictionary"):
        symbp.verify(sizes="d=2")


def test_nothing_to_verify_is_not_a_success():
    found = symbp.verify(vector_network()[0])
    assert found.status is Status.UNSETTLED and "Nothing to verify" in str(found)


def test_an_undecided_claim_says_why():
    net, i, _, x = vector_network()
    net.claim(sqrt(-1 - x[i] ** 2), x[i])
    found = symbp.verify(net)
    assert found.status is Status.UNSETTLED and "both sides are defined" in str(found)


def test_the_second_route_catches_a_kernel_that_proves_anything(monkeypatch):
    proof = symbp.verify("rmsnorm")[0].proof
    monkeypatch.setattr(verification, "decide", lambda network, claim: proof)
    found = symbp.verify(textbook_mistakes())
    assert found.status is Status.UNSETTLED and "could not confirm 2" in str(found)


@pytest.mark.parametrize("name", [name for name in networks.NAMES[1:] if name != "lstm-cell"])
def test_the_second_route_confirms_each_built_in(name):
    net = networks.mlp(2) if name == "mlp" else networks.load(name)
    tallies = expand(net, net.claims, complete_sizes(net, net.claims, {}))
    assert all(tally.complete and tally.total for tally in tallies)


def test_the_second_route_counts_each_equation():
    net, i, j, x = vector_network()
    y, S = net.target("y", i), net.input("S", i, j)
    net.assume(y, "one-hot")
    net.assume(S, "symmetric")
    u = net.define("u", i, x[i] ** 2)
    total = net.define("total", Sum(u[i] * x[i], i))
    expected = {
        net.claim(D(x[i], x[j]), 0): Tally(6, 9),
        net.claim(D(x[i], x[j]), 0, where=Ne(i, j)): Tally(6, 6),
        net.claim(D(Sum(x[j] * x[j + 1], j, 1, j.hi - 1), x[i]), x[i - 1] + x[i + 1]): Tally(1, 1),
        net.claim(D(total, x[i]), 3 * u[i]): Tally(3, 3),
        net.claim(Direct(total, x[i]), u[i]): Tally(3, 3),
        net.claim(D(total, u[i]), x[i]): Tally(3, 3),
        net.claim(D(relu(x[i]), x[i]), Indicator(x[i], ">", 0)): Tally(3, 3),
        net.claim(sqrt(x[i] ** 2), x[i]): Tally(0, 3),
        net.claim(y[i] * y[j], Indicator(i, "=", j) * y[i]): Tally(9, 9),
        net.claim(D(Sum(y[j], j), y[i]), 1): Tally(3, 3),
        net.claim(S[i, j], S[j, i]): Tally(9, 9),
        net.claim(sigmoid(-x[i]), 1 - sigmoid(x[i])): Tally(3, 3),
    }
    assert expand(net, list(expected), {"n": 3}) == list(expected.values())


a, b = Symbol("a"), Symbol("b")


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (1 / a + 1 / b, (a + b) / (a * b)),
        (1 / (a - b) - 1 / (a + b), 2 * b / (a**2 - b**2)),
        (exp(a + b) / exp(b / 2) ** 2, exp(a)),
        (sympy.tanh(a), (exp(a) - exp(-a)) / (exp(a) + exp(-a))),
        ((a + 1) / sqrt(a + 1) - sqrt(a + 1) + a, a),
        (
            sum(1 / (1 + exp(Symbol(f"x{n}"))) + 1 / (1 + exp(-Symbol(f"x{n}"))) for n in range(40)),
            sympy.S(40),
        ),
    ],
)
def test_the_zero_test_is_exact(left, right):
    test = ZeroTest()
    assert test.equal(left, right)
    assert not test.equal(left, right + a / 10**40)


def test_the_zero_test_does_not_cancel_a_zero():
    zero = (a + 1) ** 2 - a**2 - 2 * a - 1
    assert not ZeroTest().equal(a / zero, a / zero)


@pytest.mark.parametrize(
    ("sizes", "error", "message"),
    [
        ({"n": 3}, symbp.InputError, "has no size n; it has d, q, l"),
        ({"d": 0}, symbp.InputError, "from 1 up"),
        ({"d": 2.5}, symbp.InputError, "whole number"),
        ({"d": 10**9}, symbp.LimitError, "limit of 64"),
        ({"d": 64, "q": 64}, symbp.LimitError, "more than 5000 equations"),
        ({"d": 30, "q": 20, "l": 3}, symbp.LimitError, "choose smaller sizes"),
    ],
)
def test_sizes_have_limits(sizes, error, message):
    with pytest.raises(error, match=message):
        symbp.verify(sizes=sizes)


def test_jupyter_shows_math_and_keeps_names_as_text():
    net = textbook_mistakes()
    net.name = "<script>*x*\x1b[2J"
    found = symbp.verify(net, sizes=False)
    assert r"**refuted** $\displaystyle \frac{\partial E_k}{\partial v_{ih}} =" in found._repr_markdown_()
    assert "<script>" not in found._repr_markdown_() and "\x1b" not in str(found)


@pytest.mark.parametrize(
    ("latex", "text"),
    [
        (r"a \left| x - y \right| b", "a |x − y| b"),
        (r"\frac{a + b}{c d}", "(a + b)/(c d)"),
        (r"\frac{1}{n} \sum_{i=1}^{n} x_{i}^{2}", "(1/n) Σ_{i=1..n} x_i²"),
        (r"\frac{\frac{a}{b}}{\sqrt{v + \epsilon}}", "a/b/√(v + ε)"),
        (r"\hat{y}_{j} e^{-x} e^{(l)}_{h}", "ŷ_j exp(−x) e^(l)_h"),
        (r"x_{t - 1} \left( 1 - \lambda \right)", "x_{t−1} (1 − λ)"),
        (r"\begin{cases} a & i < n \\ 0 & \text{otherwise} \end{cases}", "(a if i < n; 0 otherwise)"),
    ],
)
def test_latex_reads_the_same_on_a_terminal(latex, text):
    assert plain(latex) == text
