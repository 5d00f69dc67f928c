import re
import shutil
import subprocess
from html.parser import HTMLParser
from itertools import pairwise

import pytest
from explain_examples import EXAMPLES, start, written

from symbp import latex, networks
from symbp.errors import InputError
from symbp.explain import backward_pass
from symbp.explain.derivation import derive
from symbp.network import Index, Network, tanh
from symbp.render.derivation.layout import broken, width
from symbp.render.phrases import PHRASES


def hostile():
    net = Network('<script>$x$ & \\input{a} 50%_#\n"')
    i = Index("i%", net.sizes("n$"))
    f = net.function("f^~{", lambda u: tanh(u))
    h = net.define("h|&", f(net.input("a$%\\input#1", i) * net.parameter("<script>-->", i)))
    net.loss("}{", (h**2).sum())
    return net


def wide():
    net, i, j, _ = start("wide")
    x = net.input("x", i)
    heads = [net.define(f"h{n}", net.parameter(f"W{n}", j, i) @ tanh(x)) for n in range(7)]
    net.loss("L", of=net.define("y", sum(heads[1:], heads[0])))
    return net


@pytest.mark.parametrize("name", ["watermelon", "layernorm", "rnn"])
def test_every_step_carries_its_proof(name):
    derivation = derive(backward_pass(networks.load(name)))
    steps = (*derivation.hidden, *derivation.gradients)
    assert all(step.chains for step in steps)
    chains = [*derivation.slopes, *derivation.results, *(c for s in steps for c in (*s.factors, *s.chains))]
    for chain in [*chains, *(c for update in derivation.updates.values() for c in update)]:
        assert [(p.claim.left, p.claim.right) for p in chain.proofs] == list(pairwise(chain.sides))


def test_the_textbook_derivation_says_why_one_gradient_has_a_sum():
    sections = {part.split("\n")[0]: part for part in latex("watermelon", "markdown").split("### ")}
    v, theta = (sections[f"The gradient for ${name}$"] for name in ("v_{ih}", r"\theta_{j}"))
    assert r"v_{ih} \to \alpha_{h} \to b_{h} \to \beta_{j} \to \hat{y}_{j} \to E_k" in v
    assert "sum over $j$" in v and r"\eta e_{h} x_{i}" in v
    assert "no sum is needed" in theta and r"\sum" not in theta


@pytest.mark.parametrize("name", ["watermelon", "softmax", "attention", "conv1d"])
def test_no_machinery_reaches_the_reader(name):
    text = latex(name, "markdown")
    assert not re.search(r"\\delta_\{\w\w\}|\\mathbf\{1\}|[a-z]'[}=]|[@%]|#\d", text)
    assert name != "watermelon" or text.count(r"\exp") == 1  # the sigmoid is written out once, to define it


def test_brief_is_one_display():
    shown = [line for line in latex(brief=True).splitlines() if not line.startswith("% symbp: given ")]
    assert (shown[0], shown[-1]) == (r"\begin{align*}", r"\end{align*}")
    assert shown[-2].endswith(r"= -\eta e_{h}")


def test_matrix_form():
    assert r"\frac{\partial L}{\partial V} &= P^\top \, dO" in latex("attention", brief=True, matrix=True)
    assert "For one entry, the chain rule gives" in latex("attention", matrix=True)
    assert "no natural matrix form" in latex("conv1d", matrix=True)


def test_a_convolution_is_told_over_its_taps():
    assert r"\sum_{k=0}^{K - 1} \begin{cases} w_{k} g_{i-k} &" in latex("conv1d", brief=True)


def test_a_forward_pass_with_no_loss_is_a_layer():
    net, i, j, _ = start("layer")
    net.define("y", tanh(net.parameter("W", j, i) @ net.input("x", i)))
    assert "The loss $L$ is any smooth function of $y$." in latex(net)
    assert net.loss_name is None


@pytest.mark.parametrize("options", [{"format": "pdf"}, {"lang": "fr"}])
def test_bad_options(options):
    with pytest.raises(InputError, match="is one of"):
        latex(**options)


def test_both_languages_fill_the_same_blanks():
    for english, chinese in PHRASES.values():
        assert set(re.findall(r"\{\w+\}", english)) == set(re.findall(r"\{\w+\}", chinese))


def test_a_long_row_breaks_inside_its_bracket():
    lines = broken(r"g \left( " + " + ".join([r"\frac{a}{b} x_{i} y_{j}"] * 20) + r" \right)", 40)
    assert len(lines) > 2 and max(map(width, lines)) < 43
    assert lines[0].startswith(r"g \Biggl(") and lines[-1].endswith(r"\Biggr)")


def compiles(source, folder):
    engine = source.split()[4]
    if not shutil.which(engine):
        pytest.skip(f"{engine} is not installed")
    (folder / "d.tex").write_text(source, encoding="utf-8")
    command = [engine, "-halt-on-error", "-interaction=nonstopmode", "d.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=120)
    if "ctexart.cls' not found" in done.stdout:
        pytest.skip("ctex is not installed")
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout[-1500:]


@pytest.mark.parametrize("matrix", [False, True])
def test_the_built_ins_compile(matrix, tmp_path):
    documents = [written(name, "tex", "en", False, matrix) for name in networks.NAMES]
    documents += [latex(net, matrix=matrix) for net in (EXAMPLES["gelu"](), hostile(), wide())]
    bodies = [text.split(r"\begin{document}")[1].replace(r"\end{document}", "") for text in documents[1:]]
    compiles(documents[0].replace(r"\end{document}", "".join(bodies) + r"\end{document}"), tmp_path)


def test_chinese_compiles(tmp_path):
    compiles(latex(lang="zh"), tmp_path)


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.seen = []
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.seen.append((tag, dict(attrs)))

    def count(self, tag):
        return sum(name == tag for name, _ in self.seen)


def test_the_page_draws_each_parameters_path():
    page = latex(format="html")
    figures = re.findall("<svg.*?</svg>", page)
    marked = [len(re.findall(r'<g class="\w+ on">', figure)) for figure in figures]
    assert marked == [0, 4, 3, 6, 5]  # the graph; then w, θ, v and γ with what follows them
    assert Tags(page).count("code") == 0  # every formula was typeset


def test_names_stay_text():
    tags = Tags(latex(hostile(), "html"))
    assert tags.count("script") == tags.count("code") == 0
    assert not any({"src", "href"} & attributes.keys() for _, attributes in tags.seen)
    assert "<script" not in latex(hostile(), "markdown") + latex(hostile(), "markdown", brief=True)
    assert r"\input" not in latex(hostile())


def test_jupyter():
    net = networks.load("watermelon")
    assert r"\alpha_{h} &= \sum_{i=1}^{d} v_{ih} x_{i}" in net._repr_markdown_()
    assert r"e_{h} &= -\frac{\partial E_k}{\partial \alpha_{h}}" in backward_pass(net)._repr_markdown_()
    assert latex(net, "markdown", brief=True)._repr_markdown_().count("$$") == 2
    assert "empty" in Network("empty")._repr_markdown_()
