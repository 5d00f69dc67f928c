"""One side of a formula: its tree, its repairs, and what stays unread."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symbp.notes.syntax import join_words, parse, read_text, tree, unparse
from symbp.notes.syntax.tree import Add, Bracket, Call, Derivative, Number, Product, Scripted, Symbol

a, b, i, j, x, L = map(Symbol, "abijxL")


def side(latex):
    (statement,) = parse("q = " + latex)
    (node,) = statement.sides[1:]
    return node


def formula(latex):
    return read_text(f"$$q = {latex}$$").formulas[0]


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        ("ab", Product((a, b), ("tight",))),
        (r"a\,b \odot x", Product((a, b, x), ("gap", "odot"))),
        (r"-a + b \times -1", Add((a, Product((b, Add((Number("1"),), ("-",))), ("times",))), ("-", "+"))),
        (r"\frac12", tree.Fraction(Number("1"), Number("2"))),
        ("x_{ij}^{(a)}", Scripted(x, Product((i, j), ("tight",)), Bracket(a))),
        ("{x^a}^T", Scripted(Scripted(x, sup=a), sup=Symbol("T"))),
        (r"\hat{\mathbf x}", Symbol("x", "bold", ("hat",))),
        ("a(x)", Product((a, Bracket(x)), ("tight",))),
        (r"\tanh^2 x", Call("tanh", (x,), sup=Number("2"), bracketed=False)),
        (r"\frac{\partial L}{\partial x^2}", Derivative(L, (Scripted(x, sup=Number("2")),))),
        (r"\frac{d^2 L}{dx^2}", Derivative(L, (x, x), "d")),
        (r"\frac{\partial^2 L}{\partial a \partial b}", Derivative(L, (a, b))),
        (r"\partial L/\partial x \, a", Product((Derivative(L, (x,), form="slash"), a), ("gap",))),
        (r"\frac{\partial}{\partial x} L + a", Add((Derivative(L, (x,), form="operator"), a), ("+", "+"))),
        (r"\nabla_x L \odot a", Product((Derivative(L, (x,), "nabla", "operator"), a), ("odot",))),
        (r"\frac{d_i}{d_j}", tree.Fraction(Scripted(Symbol("d"), i), Scripted(Symbol("d"), j))),
        (r"\sum_i a - b", Add((tree.BigOperator("sum", a, (i,)), b), ("+", "-"))),
        (r"\sum_i {a - b}", tree.BigOperator("sum", Bracket(Add((a, b), ("+", "-")), ""), (i,))),
        (r"1\{i = j\}", tree.Indicator((tree.Relation((i, j), ("=",)),))),
        ("|a||b|", Product((tree.Abs(a), tree.Abs(b)), ("tight",))),
        ("|a - |b||", tree.Abs(Add((a, tree.Abs(b)), ("+", "-")))),
        (r"(a, \dots b)", tree.Tuple((a, tree.Dots(), b))),
        ("{2.5 + a}", Add((Number("2.5"), a), ("+", "+"))),
        ("x_{i1}", Scripted(x, Product((i, Number("1")), ("tight",)))),
        ("1e-3", Number("0.001")),
    ],
)
def test_tree(latex, expected):
    assert side(latex) == expected


@pytest.mark.parametrize(
    "spellings",
    [
        [r"\hat{y}_j^k", r"{\hat{y}}_{j}^{k}", r"\widehat y^k_j", r"\hat{y_j}^k", "ŷⱼᵏ"],
        ["f'(x)", r"f^{\prime}(x)", r"f\prime(x)", "f’(x)", r"f^\prime\left(x\right)", "f′（x）"],
        [r"\frac{a}{b}", r"\cfrac ab", r"{a \over b}", r"\displaystyle\dfrac{\color{red}a}{b}"],
        [
            r"\frac{\partial L}{\partial x}",
            r"\pdv{L}{x}",
            r"\frac{∂L}{∂x}",
            r"\frac{\partial{L}}{\partial\,x}",
        ],
        [r"\sum_{i=1}^n x_i", r"{\sum}_{i=1}^{n}{x}_i", r"\sum\limits^n_{i=1} x_i", r"\Sigma_{i=1}^n x_i"],
        [r"\|x\|_2^2", "||x||^2_2", r"\left\lVert x \right\rVert_2^2", r"\norm{x}_2^2", "‖x‖₂²"],
        [r"\mathrm{ReLU}(x)", "relu(x)", r"\text{ReLU}\big(x\big)", r"\operatorname{ReLU}[x]"],
        [r"\mathbb{1}[x>0]", r"\mathbf{1}_{x>0}", r"\mathbb{I}(x \gt 0)", r"1_{\{x>0\}}", "[x>0]"],
        [r"x^{\langle t\rangle}", "x^{<t>}"],
        [r"W_2", "W2"],
        [r"A^{\odot 2}", r"A^{\circ 2}"],
        ["W^T @ x", "W.T @ x"],
        [r"\mathrm{net}", r"\text{net}", r"\mathrm{n e t}"],
        [r"\log a", "loga", r"\mathrm{log}\,a"],
        [r"(a+b)", r"\underbrace{(a+b)}_{\text{sum}}", r"\boxed{(a+b)}", r"\textcolor{blue}{(a+b)}"],
        [
            r"\begin{cases} 1 & x > 0 \\ 0 & \text{otherwise} \end{cases}",
            r"\left\{\begin{array}{ll} 1, & \text{if $x>0$;} \\[2ex] 0, & \text{其他} \end{array}\right.",
            r"\begin{cases} 1 \quad if\ x>0 \\ 0 \quad else \end{cases}",
        ],
        [r"\begin{bmatrix} a & b \end{bmatrix}", r"\left[\begin{array}{cc} a & b \\ \end{array}\right]"],
    ],
    ids=lambda spellings: spellings[0],
)
def test_spellings_of_one_thing_agree(spellings):
    first = side(spellings[0])
    assert not any(isinstance(node, tree.Unread) for node in tree.walk(first))
    assert [side(spelling) for spelling in spellings] == [first] * len(spellings)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("a[b(1-b)", "a[b(1-b)]"),
        ("a(1-b", "a(1-b)"),
        ("a(1-b))", "a(1-b)"),
        ("(a+b]x", "(a+b)x"),
        (r"\frac{\partial L}{w_i}", r"\frac{\partial L}{\partial w_i}"),
        (r"\frac{L}{\partial w}", r"\frac{\partial L}{\partial w}"),
        ("x^-1", "x^{-1}"),
        ("a^(l)", "a^{(l)}"),
        ("E_total", "E_{total}"),
        (r"\sum{i=1}^n x_i", r"\sum_{i=1}^n x_i"),
    ],
)
def test_slip_is_repaired_and_reported(written, meant):
    assert formula(written).statements[0].sides[1] == side(meant)
    assert len(formula(written).slips) == 1
    assert not formula(meant).slips


@pytest.mark.parametrize(
    ("latex", "at"),
    [
        ("2(a + b x", "("),  # 2(a + b)x or 2(a + bx)
        ("(a - b^2", "("),
        ("f(a(1-b)", "("),
        ("2 a - b)", ")"),
        (r"a \pm b", r"\pm"),
        (r"\foo{a} + b", r"\foo"),
        ("a +", "+"),
        ("w_12x", "_12"),
        (r"a \text{ plus a constant}", r"\text{ plus a constant}"),
        (r"a \quad b", "b"),
        (r"\frac{1}{\partial x}", r"\frac{1}{\partial x}"),
    ],
)
def test_doubtful_side_is_unread_with_place_and_advice(latex, at):
    read = formula(latex)
    left, right = read.statements[0].sides
    assert left == Symbol("q")
    assert isinstance(right, tree.Unread)
    assert (right.at.text, bool(right.advice), read.slips) == (at, True, ())


def names(text):
    statements = [s for found in join_words(read_text(text)).formulas for s in found.statements]
    return {node.name for s in statements for node in tree.walk(s) if isinstance(node, Symbol)}


def test_words_are_joined_by_how_the_document_uses_them():
    assert {"net", "drive", "old"} <= names(r"$net_j = w x$, $drive = 2 c_{old}$")
    assert names(r"$y = mgh$ with $m$, $g$ and $h$") == set("ymgh")
    assert names(r"$dW = dZ A^T + w_{ijk}$") == set("dWZATwijk")
    assert names(r"$y = n e t_j + ou{t_j}$") == {"y", "net", "out", "j"}
    assert names(r"$rms = 1$ and $drms = 2$") == {"d", "rms"}


def test_lost_subscript_is_mended_only_with_evidence():
    mended = join_words(read_text(r"$a_h = v_{ih} x_i$ and $g = v_ih$")).formulas[1]
    assert [slip.repair for slip in mended.slips] == ["v_{ih}"]
    product = join_words(read_text(r"$h_i = v_i x$, $w_h = 1$ and $g = v_ih$")).formulas[2]
    assert not product.slips


def _product(factors):
    return Product(tuple(factors), ("cdot",) * (len(factors) - 1))


def _factors(inner):
    terms = st.one_of(inner, st.lists(inner, min_size=2, max_size=3).map(_product))
    sums = st.builds(lambda p, q, sign: Add((p, q), ("+", sign)), terms, terms, st.sampled_from("+-"))
    return st.one_of(
        st.builds(Bracket, sums, st.sampled_from("([")),
        st.builds(tree.Fraction, sums, terms),
        st.builds(tree.Root, sums),
        st.builds(tree.Norm, sums),
        st.builds(lambda body: Call("exp", (body,)), sums),
        st.builds(lambda base, power: Scripted(Bracket(base), sup=power), sums, terms),
        st.builds(lambda body: Bracket(Derivative(Bracket(body), (x,))), sums),
        st.builds(lambda body: Bracket(tree.BigOperator("sum", body, (i,))), terms),
    )


LEAVES = st.sampled_from(
    [a, Symbol("beta", "bold"), Number("0.5"), Scripted(x, i, Bracket(L)), Symbol("y", "", ("hat",))]
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.recursive(LEAVES, _factors, max_leaves=12))
def test_what_is_written_out_reads_back(node):
    assert side(unparse(node)) == node
