"""Chains, rows, tags and conditions."""

import pytest

from symbp.notes.syntax import parse, read_text, tree, unparse


def written(latex):
    return [unparse(statement).replace(r" \quad \text{for }", " FOR") for statement in parse(latex)]


def steps(text, path="notes.md"):
    statements = [s for formula in read_text(text, path).formulas for s in formula.statements]
    return [unparse(statement) for statement in statements if statement.signs]


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"\begin{aligned} a &= b \\ &= c \\ x &= y \end{aligned}", ["a = b = c", "x = y"]),
        (r"a &= b \\ &\quad - c \\ &\cdot x + \\ & y", [r"a = b - c \cdot x + y"]),
        (r"a &= b \\ &\phantom{=} \cdot c \\ &\peq{} + x \\ &\hskip 2em - y", [r"a = b \cdot c + x - y"]),
        (r"a = b \mkern-1.5mu c \kern 2em x = y", ["a = b c", "x = y"]),
        (r"a &= b \\ &\weight{} \cdot c", [r"a = b \\ &\weight{} \cdot c"]),
        (r"-a &= b \\ -c &= d", ["-a = b", "-c = d"]),
        (r"a &= \left(b \right. \\ &\left. + c\right) x", ["a = (b + c) x"]),
        (r"& a \\ ={} & b", ["a = b"]),
        (r"a = b, \quad c = d \qquad x = y \text{ and } u = v.", ["a = b", "c = d", "x = y", "u = v"]),
        (r"x &= a & y &= b \\ &= c & &= e", ["x = a = c", "y = b = e"]),
        (r"\begin{cases} a = b \\ c = d \end{cases}", ["a = b", "c = d"]),
        (r"a &= b && \text{since } x = y \\ &= c", ["a = b = c", "x = y"]),
        (r"a &= b \quad (\sum_i y_i = 1) \\ &= c \quad \leftarrow \text{by the rule}", ["a = b = c"]),
        (r"a &= b \\ \text{where } x &= y \\ &= u", ["a = b", "x = y = u"]),
        (r"a &= b \\ &\text{using } x \\ &= c", ["a = b = c", "x"]),
        (r"\begin{multline} a = b \\ (x - y) \end{multline}", ["a = b (x - y)"]),
        (r"a &= b \\ \intertext{and for $i < j$} c_i &= e", ["a = b", "c_i = e FOR i < j"]),
        (r"a = \underbrace{b x}_{z_f} + \underbrace{c}_{n}", ["a = b x + c", "z_f := b x"]),
        (r"a = \overbrace{b}^{=g} \underbrace{c}_{\text{local}}", ["a = b c", "g := b"]),
        (r"a = b \Rightarrow c = d", ["a = b", "c = d"]),
        (r"w := w - g; v \gets v; u -= g", ["w := w - g", r"v \leftarrow v", r"u \leftarrow u - g"]),
        (r"U, V \in \mathbb{R}^n", [r"U, V \in \mathbb{R}^n"]),
        (r"a_i = b \quad (i \neq j)", [r"a_i = b FOR i \neq j"]),
        (r"a_i = b_j, i = j", ["a_i = b_j FOR i = j"]),
        (r"a_i = b, n = 3", ["a_i = b", "n = 3"]),
        (r"\text{if } i = j: a_i = b", ["a_i = b FOR i = j"]),
        (r"\text{当} i < n \text{时，} a_i = b", ["a_i = b FOR i < n"]),
        (
            r"a_i = b, c_i = d, \quad i = 0 \cdots n-1",
            [rf"{s} FOR i = 0, \dots, n - 1" for s in ("a_i = b", "c_i = d")],
        ),
        (r"a_i = b \\ \text{其中}, 1 \le i \le n", [r"a_i = b FOR 1 \le i \le n"]),
        (r"a_i &= b \quad (i = j) \\ &= c \quad (i \ne j)", ["a_i = b FOR i = j", r"a_i = c FOR i \neq j"]),
        (r"a_k = p - 1(k = y)", [r"a_k = p - \mathbb{1}[k = y]"]),
    ],
)
def test_statements(latex, expected):
    assert written(latex) == expected


def test_one_bad_side_spoils_only_itself():
    (statement,) = parse(r"a = \foo = c = d")
    assert [isinstance(side, tree.Unread) for side in statement.sides] == [False, True, False, False]


@pytest.mark.parametrize(
    "latex", [r"a &= b \\ & (1 - b)", r"x \quad a = b", r"a = b \\ (y - t)", r"a = b \ (2)"]
)
def test_a_piece_that_may_be_a_factor_is_not_dropped(latex):
    (statement,) = [statement for statement in parse(latex) if statement.signs]
    assert any(isinstance(side, tree.Unread) for side in statement.sides)


@pytest.mark.parametrize(
    "latex", [r"a_j = b \quad \text{for output units}", r"\text{for output units: } a_j = b"]
)
def test_a_condition_in_words_is_kept_as_unread(latex):
    (statement,) = parse(latex)
    assert [type(test) for test in statement.signs[0].conditions] == [tree.Unread]


@pytest.mark.parametrize(
    "latex",
    [
        r"a = b \tag{5.1}",
        r"a = b \text{\hspace{1em}(5.1)}",
        r"{a = b \qquad (5.1)}",
        r"a = b \cdots\cdots (5.1)",
        r"\begin{array}{}\text{(5.1)} & a = b\end{array}",
    ],
)
def test_tags(latex):
    (statement,) = parse(latex)
    assert (unparse(statement), statement.signs[0].tag) == ("a = b", "5.1")


def test_latex_numbers_its_equations():
    text = r"""\section{A} \begin{equation} a = b \end{equation} \[ c = d \]
    \begin{align} e &= f \nonumber \\ &= g \\ h &= i \tag{*} \\ j &= k \end{align}
    \begin{subequations}\begin{gather} l = m \\ n = o \end{gather}\end{subequations}"""
    formulas = read_text(text, "a.tex").formulas
    tags = [sign.tag for formula in formulas for statement in formula.statements for sign in statement.signs]
    assert tags == ["1", None, "2", "2", "*", "3", "4a", "4b"]


def test_a_formula_goes_on_from_the_one_before():
    assert steps("$$a = b$$\n$$= c$$") == ["a = b", "b = c"]
    assert steps("$a$\n$= b$") == ["a = b"]
    assert steps("$$a = b$$\n\nand since\n\n$$x = y$$\n\nthis is\n\n$$= c$$")[-1] == "b = c"
    assert steps("$$a = b$$\n$$+ c$$") == ["a = b + c"]
    assert steps("so $a$ = $b$.") == ["a = b"]


def test_a_formula_does_not_go_on_across_a_heading():
    (statement,) = read_text("$$a = b$$\n\n# Next\n\n$$= c$$").formulas[1].statements
    assert isinstance(statement.sides[0], tree.Unread)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$$a = b$$\n\n> $-(x - y)$ is also written the other way", "a = b"),
        ("$$a = b$$\n$-x$是负梯度", "a = b"),
        ("$a = b$\n\n\\(-x\\) points downhill", "a = b"),
        ("$$a = b$$\n\n$-x$\n\nSo it goes.", "a = b - x"),
        ("$a = b$\n\n$-x$ where nothing else is left", "a = b - x"),
    ],
)
def test_an_inline_formula_that_opens_a_sentence_carries_on_no_side(text, expected):
    assert steps(text) == [expected]
