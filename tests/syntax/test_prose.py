"""Facts and conditions stated in words."""

import pytest

from symbp.notes.prose import read_conditions, read_facts
from symbp.notes.syntax import read_text, tree, unparse


def facts(text):
    return {
        " ".join(
            filter(
                None, ["not" * fact.negated, subject, fact.value or fact.kind, *map(unparse, fact.objects)]
            )
        )
        for fact in read_facts(read_text(text))
        for subject in [unparse(node) for node in fact.subjects] or [""]
    }


def conditions(text, which="on"):
    document = read_text(text)
    return {
        unparse(document.formulas[n].statements[0]): ", ".join(
            "?" if isinstance(test, tree.Unread) else unparse(test) for test in tests
        )
        for n, tests in getattr(read_conditions(document), which).items()
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Here $f$ is the sigmoid.", {"f sigmoid"}),
        ("f is the logistic function", {"f sigmoid"}),
        ("Let $g$ denote the hyperbolic tangent.", {"g tanh"}),
        ("We take $g$ to be $\\tanh$.", {"g tanh"}),
        ("where $g(\\cdot)$ is a ReLU nonlinearity", {"g(\\cdot) relu"}),
        ("We pass it through the sigmoid function $s$.", {"s sigmoid"}),
        ("$f$ and $g$ are the sigmoid and the softmax, respectively.", {"f sigmoid", "g softmax"}),
        ("$f$ and $g$ can be any differentiable functions.", {"f any", "g any"}),
        ("Both layers use sigmoid activations.", {"sigmoid"}),
        ("激活函数 $f$ 取 Sigmoid 函数。", {"f sigmoid"}),
        ("其中f为双曲正切函数", {"f tanh"}),
        ("隐层和输出层都使用 $Sigmoid$ 函数。", {"sigmoid"}),
        ("The label $y$ is one-hot encoded.", {"y label", "y one-hot"}),
        ("Given a one-hot target $t$, we get this.", {"t one-hot", "t label"}),
        ("$y$ 是独热向量", {"y one-hot"}),
        ("The targets are one-hot. Write $t$ for the target.", {"t one-hot"}),
        ("$y$ is the true label (one-hot).", {"y one-hot"}),
        ("We use the [sigmoid](https://example.org) for $f$.", {"f sigmoid"}),
        ("$y$ is the output, and $L$ is any function of the outputs.", {"L depends y"}),
        ("$e_{ij}$ is 1 if $i = j$ and 0 otherwise.", {"e_{ij} kronecker"}),
        ("$c$ is a constant added to it, and $u$, $v$ are parameters.", {"c constant", "u parameter"}),
        ("We do not assume that $A$ is symmetric.", {"not A symmetric"}),
        ("这里不假设 $A$ 是对称的。", {"not A symmetric"}),
        ("Let $Q$ be an orthogonal matrix, and $u$ a vector.", {"Q restricted"}),
        ("假设 $x$ 已经中心化。", {"x restricted"}),
        ("$x$ is the input. The inputs have zero mean.", {"x restricted"}),
        ("We treat the target $y$ as a constant.", {"y detached"}),
        ("All logarithms are base 2.", {"2"}),
        ("A bar denotes the derivative of the loss.", {"bar"}),
        ("$y$ is either 0 or 1.", {"y binary"}),
        ("The entries of $y$ sum to one.", {"y distribution"}),
        ("Assume that $A$ is symmetric.", {"A symmetric"}),
        ("$A$ 为对称矩阵", {"A symmetric"}),
        ("$A$ is not necessarily symmetric.", {"not A symmetric"}),
        ("$y$ need not be one-hot.", {"not y one-hot"}),
        ("$A$ 不一定对称。", {"not A symmetric"}),
        ("The loss $L$ is some scalar function of $y$, with $g = 1$.", {"L loss", "L depends y"}),
        ("$L$ depends only on $u$ and $v$.", {"L depends u v"}),
        ("损失 $L$ 是各个 $y_i$ 的任意函数。", {"L depends y_i"}),
        ("$x$ is the input, $w$ the weights and $b$ the bias.", {"x input", "w weight", "b bias"}),
        ("with learning rate $r$ and a constant $c > 0$", {"r rate", "c constant"}),
        ("$w$、$b$ 分别是权重和偏置，学习率记作 $r$。", {"w weight", "b bias", "r rate"}),
        ("The state $h_0$ is fixed.", {"h_0 constant"}),
        ("- $t$: target vector", {"t label"}),
        ("$e_{ij}$ is the Kronecker delta and $I$ is the identity.", {"e_{ij} kronecker", "I identity"}),
        ("$u$ is a vector of ones.", {"u ones"}),
        ("$*$ denotes the Hadamard product.", {"*"}),
        ("We use denominator layout, and all vectors are rows.", {"denominator", "row"}),
        ("本文采用分子布局，向量均为列向量。", {"numerator", "column"}),
        ("The softmax is taken row-wise.", {"row"}),
        ("We train by SGD. Repeated indices are summed.", {"descent", "summation"}),
        ("We write $dW$ for the gradient of the loss.", {"gradient-prefix"}),
        ("The superscript indexes the layer, and indices start at 0.", {"layer", "0"}),
    ],
)
def test_stated(text, expected):
    assert expected <= facts(text)


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("$f$ is not the sigmoid.", "f sigmoid"),
        ("If $f$ is the sigmoid, this simplifies.", "f sigmoid"),
        ("$f$ is the sigmoid or tanh.", "f sigmoid"),
        ("$f$ is an activation such as the sigmoid.", "f sigmoid"),
        ("$f$ is a nonlinearity, for example the sigmoid.", "f sigmoid"),
        ("$a$ is the sigmoid of $z$.", "a sigmoid"),
        ("$g$ is the derivative of the sigmoid.", "g sigmoid"),
        ("The inverse of $f$ is the sigmoid.", "f sigmoid"),
        ("$f$ is the leaky ReLU.", "f relu"),
        ("$g$ 是 sigmoid 函数的导数。", "g sigmoid"),
        ("$f$ 不是 sigmoid 函数。", "f sigmoid"),
        ("$f$: sigmoid\n$r$: learning rate", "r sigmoid"),
        ("$f$ is the sigmoid\n$g$ is tanh", "f tanh"),
        ("$f$是sigmoid函数\n$g$是tanh", "g sigmoid"),
        ("\\section{A}\\begin{tabular}{cc} $f$ & sigmoid \\\\ $r$ & rate \\end{tabular}", "r sigmoid"),
        ("$L$ depends on $h_T$ only through $o_T$.", "L depends o_T"),
        ("For positive $x$, $a = b$.", "x positive"),
        ("Is $A$ symmetric?", "A symmetric"),
        ("$A$ is a non-symmetric matrix.", "A symmetric"),
        ("$z_j$ is the input to neuron $j$.", "z_j input"),
        ("$u$ is constant with respect to $w$.", "u constant"),
        ("We do not use the Einstein convention.", "summation"),
        ("The first layer uses tanh activations. The last layer uses sigmoid activations.", "tanh"),
    ],
)
def test_not_stated(text, wrong):
    assert wrong not in facts(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("When $i \\neq j$, $a = b$.", {"a = b": "i \\neq j"}),
        ("We get $a = b$ if $i = j$, and $a = c$ otherwise.", {"a = b": "i = j", "a = c": "i \\neq j"}),
        ("If $i = j$ then $a = b$, but for $i < j$ it is $a = c$.", {"a = b": "i = j", "a = c": "i < j"}),
        ("- 当 $k=i$ 时，$a = b$；\n- 当k≠i时，$a = c$。", {"a = b": "k = i", "a = c": "k \\neq i"}),
        ("For $l = 1, \\dots, L$:\n\n$$a = b$$\n\nNext, $c = e$.", {"a = b": "l = 1, \\dots, L"}),
        ("**Case 1: $i = j$**\n\n$$a = b$$\n\n## Loss\n\n$$c = e$$", {"a = b": "i = j"}),
        ("## $i = j$\n\n### Slope\n\n$a = b$\n\n## Rest\n\n$c = e$", {"a = b": "i = j"}),
        ("Now take $i \\neq j$. Then $a = b$.", {"a = b": "i \\neq j"}),
        ("When $i = j$,\n\n$$a = b$$\n$$= c$$", {"a = b": "i = j", "b = c": "i = j"}),
        ("For $i = j$ or $i = k$, $a = b$.", {"a = b": "?"}),
        ("For $i = j$ and $i \\neq j$, $a = b$.", {"a = b": "?"}),
        ("When $i$ and $j$ differ, $a = b$.", {"a = b": "i \\neq j"}),
        ("当 $i$ 等于 $j$ 时，$a = b$", {"a = b": "i = j"}),
        ("$$a = b$$\n\nThis holds for $i < j$.", {"a = b": "i < j"}),
        ("For $l < L$, $a = b$, and for the last layer, $a = c$.", {"a = b": "l < L"}),
        ("For $i = 1$ to $n$, $a = b$.", {"a = b": "i = 1, \\dots, n"}),
        ("For negative $x$, $a = b$.", {"a = b": "x < 0"}),
        ("If $x$ is not negative then $a = b$.", {"a = b": "x \\ge 0"}),
        ("$x$ 为正时，$a = b$。", {"a = b": "x > 0"}),
        ("With $T = 1$ this reduces to $a = b$.", {"a = b": "T = 1"}),
        ("With $n = 3$ inputs, $a = b$.", {}),
        ("With $o = z$, $a = b$.", {}),
    ],
)
def test_conditions(text, expected):
    assert conditions(text) == expected


def test_a_condition_is_no_step():
    assert read_conditions(read_text("When $i = j$, $a = b$.")).sources == {0}


@pytest.mark.parametrize(
    "lead", ["If $j$ is an output unit,", "On the negative side,", "在负半轴上", "对于正样本，"]
)
def test_a_condition_in_words_is_kept_nearby(lead):
    assert conditions(f"{lead} $a = b$.", "nearby") == {"a = b": "?"}


def test_an_announced_result_is_marked():
    text = "Let $a = b$. Substituting $b = c$ gives $a = c$.\n\n## Expanding it\n\n$$a = e$$\n\nLet $x = y$."
    assert read_conditions(read_text(text)).derived == {2, 3}


def test_for_all_indices_ends_an_earlier_condition():
    assert conditions("For $i \\neq j$, $a = b$. For all $i$ and $j$, $a = c$.", "nearby") == {}


def test_an_earlier_condition_stays_nearby_until_the_cases_are_joined():
    text = "For $i \\neq j$, $a = b$. So $a = c$. Combining both, $a = e$."
    assert conditions(text, "nearby") == {"a = c": "i \\neq j"}
