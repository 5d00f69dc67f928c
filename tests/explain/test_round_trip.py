"""All that `latex` writes is read back and proved, with no help from the built-in networks."""

import pytest
from explain_examples import start, written

from symbp import Index, Network, Sum, check, exp, latex, networks, tanh
from symbp.results import Status

# Format, language, brief, matrix. The formulas are the same in each format and language.
FORMS = [
    ("tex", "en", False, False),
    ("tex", "en", False, True),
    ("markdown", "zh", True, False),
    ("tex", "en", True, True),
]
CASES = [(name, *form) for name in networks.NAMES for form in FORMS] + [
    ("watermelon", "markdown", "en", False, False),
    ("softmax", "tex", "zh", False, False),
    ("batchnorm", "markdown", "zh", False, True),
    ("deep", "markdown", "zh", False, False),
]


def read_back(text, format, folder):
    path = folder / ("notes.tex" if format == "tex" else "notes.md")
    path.write_text(text, encoding="utf-8")
    return check(path, network="none")


@pytest.mark.parametrize("case", CASES, ids=str)
def test_built_ins(case, tmp_path):
    report = read_back(written(*case), case[1], tmp_path)
    assert report.status == Status.PROVED and not report.slips, str(report)


def test_a_spoiled_derivation_is_refuted(tmp_path):
    text = latex("watermelon", "markdown", brief=True).replace("= -e_{h} x_{i}", "= e_{h} x_{i}")
    assert read_back(text, "markdown", tmp_path).status == Status.REFUTED


def scalar_recurrence():
    net = Network("echo")
    t = Index("t", net.sizes("T"))
    x, y, h = net.input("x", t), net.target("y", t), net.state("h", t)
    z = net.define("z", t, net.parameter("w") * h[t - 1] + x[t])
    net.recur(h[t], tanh(z[t]), start=0)
    net.loss("L", Sum((h[t] - y[t]) ** 2, t) / 2)
    return net


def linear_regression():
    net, i, j, _ = start("regression")
    s = net.output("s", net.input("X", j, i) @ net.parameter("w", i))
    net.loss("L", ((s - net.target("y", j)) ** 2).sum())
    return net


def image_filter():
    net = Network("filter")
    n, K = net.sizes("n K")
    i, j, a, b = Index("i", 0, n - 1), Index("j", 0, n - 1), Index("a", 0, K - 1), Index("b", 0, K - 1)
    x, w = net.input("x", Index("p", 0, n + K - 2), Index("q", 0, n + K - 2)), net.parameter("w", a, b)
    net.output("y", i, j, tanh(Sum(Sum(w[a, b] * x[i + a, j + b], b), a)))
    return net


def sampled():
    net = Network("sample")
    s = net.parameter("s")
    net.loss("L", (exp(s) - s + net.input("x") * s) / 2)
    return net


@pytest.mark.parametrize(
    ("build", "shown"),
    [
        (scalar_recurrence, "z^{(t)} &= w h^{(t-1)} + x^{(t)}"),
        (linear_regression, "s &= X w"),
        (image_filter, "dz_{p-a,q-b}"),
        (sampled, "- 1)"),
    ],
)
def test_networks_of_ones_own(build, shown, tmp_path):
    text = latex(build(), matrix=True)
    assert shown in text
    report = read_back(text, "tex", tmp_path)
    assert report.status == Status.PROVED, str(report)
