import pytest
from sympy import Rational, exp, pi, sqrt, tanh

from symbp import networks
from symbp.network import Cases, Entry, Index, Indicator, Network, Sum
from symbp.network.expressions import add, multiply
from symbp.printing.templates import default_template, fill, told_apart
from symbp.printing.tex import claim_tex, tex

i, j, k = (Index(name, 5) for name in "ijk")
a, b, c = (Entry(name) for name in "abc")


@pytest.mark.parametrize(
    ("name", "axes", "labels", "expected"),
    [
        ("alpha", 1, 0, r"\alpha_{#1}"),
        ("yhat", 1, 0, r"\hat{y}_{#1}"),
        ("ŷ", 1, 0, r"\hat{y}_{#1}"),
        ("W1", 2, 0, "W^{(1)}_{#1#2}"),
        ("E_k", 0, 0, "E_{k}"),
        ("c_old", 1, 0, r"c^{\mathrm{old}}_{#1}"),
        ("Δw", 2, 0, r"\Delta w_{#1#2}"),
        ("W", 3, 1, "W^{(#1)}_{#2#3}"),
        ("logits", 1, 0, r"\mathrm{logits}_{#1}"),
        (r"\input{x}", 0, 0, r"\text{\textbackslash{}input\{x\}}"),
    ],
)
def test_default_templates(name, axes, labels, expected):
    assert default_template(name, axes, labels) == expected


def test_a_hash_in_a_name_is_no_index():
    assert tex(Entry("a#1", i)) == r"\text{a\#{}1}_{i}"


def test_compound_indices_get_commas():
    assert fill("w_{#1#2}", ["i+1", "j"]) == "w_{i+1,j}"
    assert fill("x_#1", ["10"]) == "x_{10}"


def test_names_with_one_default_are_told_apart():
    net = Network("n")
    first, second = net.parameter("W1"), net.parameter("W_1")
    assert tex(first, told_apart(net)) != tex(second, told_apart(net))


def test_the_textbook_forms_print_as_in_the_book():
    net = networks.load("watermelon")
    printed = [claim_tex(claim, net) for claim in net.claims]
    assert r"g_{j} = \hat{y}_{j} (1 - \hat{y}_{j}) (y_{j} - \hat{y}_{j})" in printed
    assert r"e_{h} = b_{h} (1 - b_{h}) \sum_{j=1}^{l} w_{hj} g_{j}" in printed
    assert r"\Delta w_{hj} = \eta g_{j} b_{h}" in printed


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        (multiply(Rational(-1), add(a, b)), "-(a + b)"),
        (add(a, multiply(Rational(-1), add(b, c))), "a - (b + c)"),
        (multiply(-a, -b), "a b"),
        ((a + b) / c, r"\frac{a + b}{c}"),
        (a / (2 * sqrt(pi)), r"\frac{a}{2 \sqrt{\pi}}"),
        (-Rational("0.044715") * a**3, "-0.044715 a^{3}"),
        (1 - tanh(a) ** 2, r"1 - \tanh^{2}(a)"),
        (1 / (1 + exp(-a)), r"\frac{1}{1 + e^{-a}}"),
        (Entry("h1", i) ** 2, "(h^{(1)}_{i})^{2}"),
        (multiply(Sum(Entry("x", i), i), a), r"a \sum_{i=1}^{5} x_{i}"),
        (Sum(Entry("x", i) + a, i), r"\sum_{i=1}^{5} (a + x_{i})"),
        (Sum(Entry("x", i), i) ** 2, r"\left( \sum_{i=1}^{5} x_{i} \right)^{2}"),
        (
            Cases(Indicator(i, "<", j), a, 1, b),
            r"\begin{cases} a & i < j \\ b & \text{otherwise} \end{cases}",
        ),
    ],
)
def test_brackets_and_signs(expr, expected):
    assert tex(expr) == expected


def test_a_bound_index_gets_a_letter_of_its_own():
    primed = i.renamed("i'")
    assert tex(Entry("x", i) * Sum(Entry("x", primed), primed)) == r"x_{i} \sum_{j=1}^{5} x_{j}"
    assert tex(Entry("x", i) * Sum(Entry("x", i), i)) == r"x_{i} \sum_{j=1}^{5} x_{j}"


def test_as_written_keeps_the_order():
    net = networks.load("watermelon")
    assert tex(Entry("h", i - 1), as_written=True) == "h_{i-1}"
    product = multiply(Entry("g", j), Entry("w", i, j))
    assert (tex(product, net), tex(product, net, as_written=True)) == ("w_{ij} g_{j}", "g_{j} w_{ij}")
