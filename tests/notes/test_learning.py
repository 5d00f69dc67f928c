"""Files of notes as networks. Each expected loss is written again in NumPy, apart from the reader."""

import numpy as np
import pytest

import symbp
from symbp.cli import main
from symbp.errors import InputError
from symbp.notes.learning import read_network

MLP = r"h = \tanh(W x + b)", r"\hat y = V h"
SQUARED = r"L = \|\hat y - y\|^2"


@pytest.fixture
def notes(tmp_path):
    def write(*lines):
        path = tmp_path / "forward.md"
        text = "".join(f"{line}\n" if "$" in line or line[0] in "#<" else f"$$ {line} $$\n" for line in lines)
        path.write_text(text, encoding="utf-8")
        return path

    return write


def ranks(network, role):
    return {quantity.name: len(quantity.ranges) for quantity in network.with_role(role)}


def sigmoid(u):
    return 1 / (1 + np.exp(-u))


def logsumexp(u):
    return np.log(np.exp(u).sum())


def gelu(u):
    from math import erf

    return u * (1 + np.vectorize(erf)(u / 2**0.5)) / 2


RNG = np.random.default_rng(0)
x, w, b, e = RNG.normal(size=4), RNG.normal(size=4), RNG.normal(size=3), RNG.normal(size=3)
W, U, V, X = (
    RNG.normal(size=(3, 4)),
    RNG.normal(size=(3, 4)),
    RNG.normal(size=(3, 3)),
    RNG.normal(size=(5, 4)),
)
y, Y, t, h = np.eye(3)[1], np.eye(3)[[0, 1, 2, 1, 0]], RNG.normal(size=5), RNG.normal(size=3)
z, A = W @ x + b, sigmoid(W @ X.T + b[:, None])

# The lines, then the inputs, the targets, the parameters and the constants, then the loss.
LOSSES = {
    "no sign of vectors but the capitals": (
        (*MLP, r"L = \frac12 (\hat y - y)^2"),
        ({"x": x}, {"y": y}, {"W": W, "b": b, "V": V}, {}),
        ((V @ np.tanh(z) - y) ** 2).sum() / 2,
    ),
    "a dot product, and σ by custom": (
        (r"p = \sigma(w \cdot x + b)", r"L = -y \log p - (1-y) \log(1-p)"),
        ({"x": x}, {"y": 1.0}, {"w": w, "b": 0.3}, {}),
        -np.log(sigmoid(w @ x + 0.3)),
    ),
    "ridge regression, with a value for its rate": (
        (r"\hat y = X w + b", r"L = \frac1N \|\hat y - y\|^2 + \lambda \|w\|^2", r"\lambda = 0.1"),
        ({"X": X}, {"y": t}, {"w": w, "b": 0.3}, {}),
        ((X @ w + 0.3 - t) ** 2).mean() + 0.1 * w @ w,
    ),
    "samples in columns, under a bare sum": (
        (r"A = \sigma(W X + b)", r"J = -\frac1m \sum (Y \log A + (1-Y) \log(1-A))"),
        ({"X": X.T}, {"Y": Y.T}, {"W": W, "b": b}, {}),
        -(Y.T * np.log(A) + (1 - Y.T) * np.log(1 - A)).sum() / 5,
    ),
    "the score of the right class": (
        ("s = W x + b", r"L = -s_y + \log \sum_j e^{s_j}"),
        ({"x": x}, {"y": y}, {"W": W, "b": b}, {}),
        logsumexp(z) - z[1],
    ),
    "a hinge over the other classes": (
        ("s = W x + b", r"L = \sum_{j \neq y} \max(0, s_j - s_y + 9)"),
        ({"x": x}, {"y": y}, {"W": W, "b": b}, {}),
        np.maximum(0, z[[0, 2]] - z[1] + 9).sum(),
    ),
    "a cross-entropy of logits": (
        ("s = W x + b", r"L = \mathrm{CE}(s, y)"),
        ({"x": x}, {"y": y}, {"W": W, "b": b}, {}),
        logsumexp(z) - z[1],
    ),
    "layers and losses by name": (
        (r"\hat y = V \mathrm{GELU}(W x + b)", r"L = \mathrm{MSE}(y, \hat y)"),
        ({"x": x}, {"y": y}, {"W": W, "b": b, "V": V}, {}),
        ((V @ gelu(z) - y) ** 2).mean(),
    ),
    "a name that is assigned again": (
        ("h = W x + b", r"h = h + V \tanh(h)", r"\hat y = V h", SQUARED),
        ({"x": x}, {"y": y}, {"W": W, "b": b, "V": V}, {}),
        ((V @ (z + V @ np.tanh(z)) - y) ** 2).sum(),
    ),
    "a concatenation": (
        (r"\hat y = W [h, x] + b", SQUARED),
        ({"x": x, "h": h}, {"y": y}, {"W^h": V, "W^x": W, "b": b}, {}),
        ((np.hstack([V, W]) @ np.hstack([h, x]) + b - y) ** 2).sum(),
    ),
    "a logarithm on the left, and noise": (
        (r"\log \sigma^2 = U x", r"\hat y = W x + \sigma \odot \epsilon", SQUARED),
        ({"x": x, "epsilon": e}, {"y": y}, {"W": W, "U": U}, {}),
        ((W @ x + np.exp(U @ x / 2) * e - y) ** 2).sum(),
    ),
    "a soft margin": (
        (r"s = w^\top x + b", r"L = \frac12 \|w\|^2 + C \max(0, 9 - y s)"),
        ({"x": x}, {"y": -1.0}, {"w": w, "b": 0.3}, {"C": 2.0}),
        w @ w / 2 + 2 * (9 + w @ x + 0.3),
    ),
}


@pytest.mark.parametrize("case", LOSSES)
def test_the_loss_is_the_one_that_was_written(notes, case):
    lines, (inputs, targets, parameters, constants), expected = LOSSES[case]
    network = read_network(notes(*lines))
    for role, values in {
        "input": inputs,
        "target": targets,
        "parameter": parameters,
        "constant": constants,
    }.items():
        assert ranks(network, role) == {name: np.ndim(value) for name, value in values.items()}
    data = [{name: np.array([value]) for name, value in group.items()} for group in (inputs, targets)]
    trainer = symbp.Trainer(network, epochs=1, learning_rate=1e-14, constants=constants, backend="numpy")
    assert trainer.fit(*data, init=parameters).loss(*data) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("lines", "inputs", "parameters", "constants"),
    [
        (["Y = X W + b"], "X", "W b", ""),
        ([r"\mathrm{FFN}(x) = \max(0, x W_1 + b_1) W_2"], "x", "W_1 b_1 W_2", ""),
        ([r"O = \mathrm{softmax}(Q K^\top / \sqrt{d_k} + M) V"], "Q K V M", "", ""),
        ([r"z = \sigma(W x + U h)", r"h' = z \odot h"], "x h", "W U", ""),
        ([r"\hat y = W x + \frac{\alpha}{r} B A x", SQUARED], "x", "W B A", "alpha r"),
        ([MLP[0], r"\hat y = V (m \odot h / p)", SQUARED], "x m", "W b V", "p"),
        ([r"Z = A \tanh(A X W_0) W_1", r"L = \|Z - Y\|_F^2"], "X", "W_0 W_1", "A"),
        ([r"p = \mathrm{softmax}(W x)", r"L = -\sum_k w_k y_k \log p_k"], "x", "W", "w"),
        ([r"p = \sigma(w^T x)", r"L = -y (1-p)^\gamma \log p"], "x", "w", "gamma"),
        ([r"\hat y = a x^2 + b x + c", r"L = (\hat y - y)^2"], "x", "a b c", ""),
        (
            [r"\hat r_{ui} = \sum_f P_{uf} Q_{if}", r"L = \sum_u \sum_i (r_{ui} - \hat r_{ui})^2"],
            "",
            "P Q",
            "",
        ),
    ],
)
def test_only_weights_are_trained(notes, lines, inputs, parameters, constants):
    network = read_network(notes(*lines))
    found = [set(ranks(network, role)) for role in ("input", "parameter", "constant")]
    assert found == [set(names.split()) for names in (inputs, parameters, constants)]


def test_the_scale_of_attention_is_the_width_of_its_keys(notes):
    network = read_network(notes(r"O = \mathrm{softmax}(Q K^\top / \sqrt{d_k}) V"))
    assert [str(network.quantities[name].ranges[1].hi) == "d_k" for name in "QKV"] == [True, True, False]


def test_the_count_of_samples_is_not_the_count_of_weights(notes):
    network = read_network(notes(r"\hat y = w^T x", r"L = (\hat y - y)^2 + \frac{\lambda}{2n} \|w\|^2"))
    assert set(ranks(network, "constant")) == {"lambda", "n"}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([MLP[0], r"\hat y = V a", SQUARED], r"md:1: \$h\$ does not reach the loss.*--loss"),
        ([*MLP, r"h = \mathrm{ReLU}(W x + b)", SQUARED], r"md:3: this differs from the \$h\$ of line 1"),
        (["a = b + W x", r"b = \tanh(a)", r"L = \|b\|^2"], r"md:2: this defines \$b\$ through itself"),
        ([r"2 h = W x", MLP[1], SQUARED], "md:1: this equation defines nothing"),
        ([r"\hat y_k = \sum_i W_{ki} x_i", r"L = (\hat y_k - y_k)^2"], "free index k"),
        ([r"o = W x", r"L = \|o - q\|^2"], "whether q is the target: name it with --targets"),
        ([r"o = P q", r"L = \|o - y\|^2"], "which of P, q are inputs: name them with --inputs"),
        ([r"\hat y = \mathrm{LayerNorm}(W x)", SQUARED], "md:1: .*LayerNorm.* is not defined"),
        (["Only $x$ is here."], "no forward equations"),
    ],
)
def test_what_would_be_another_network_is_an_error(notes, lines, message):
    with pytest.raises(InputError, match=message):
        read_network(notes(*lines))


def test_the_option_in_an_error_settles_it(notes):
    assert ranks(read_network(notes("o = W x", r"L = \|o - q\|^2"), targets="q"), "target") == {"q": 1}
    assert ranks(read_network(notes("o = P q", r"L = \|o - y\|^2"), inputs="q"), "parameter") == {"P": 2}
    unused = read_network(notes(MLP[0], r"\hat y = V x", SQUARED), loss="L")
    assert "h (line 1) does not reach the loss" in unused.description
    skipped = notes(*MLP, "<!-- symbp: skip -->", r"h = \mathrm{ReLU}(W x + b)", SQUARED)
    assert set(ranks(read_network(skipped), "parameter")) == {"W", "b", "V"}


def test_options_win_over_custom(notes):
    path = notes(r"\hat y = W x + \alpha B A x", SQUARED, r"\alpha = 2")
    assert set(ranks(read_network(path, constants="W"), "constant")) == {"W"}
    assert set(ranks(read_network(path, constants=["W", r"\alpha"]), "constant")) == {"W", "alpha"}
    assert "alpha" in ranks(read_network(path, parameters="W,A,B,alpha"), "parameter")
    with pytest.raises(InputError, match="W is in none of"):
        read_network(path, parameters="A,B")
    with pytest.raises(InputError, match="W is named by both --parameters and --constants"):
        read_network(path, parameters="W", constants="W")
    with pytest.raises(InputError, match="--constants names Z, which is not one of"):
        read_network(path, constants="Z")


def test_what_the_notes_say_wins_over_custom(notes):
    said = read_network(notes(r"Here $\sigma$ is any activation function.", r"y = \sigma(W x)"))
    assert said.functions["sigma"].body is None
    defined = read_network(notes(r"\mathrm{GELU}(u) = u \tanh(u)", r"y = \mathrm{GELU}(W x)"))
    assert "assuming" not in defined.description


def test_a_derivation_is_read_back_and_proved(notes):
    lines = r"h = \tanh(W_1 x + b_1)", r"\hat y = W_{out} h + b_{out}", SQUARED
    report = symbp.check(str(symbp.latex(notes(*lines), format="markdown")), network="none")
    assert {step.verdict for step in report.steps} == {"definition", "proved"}


@pytest.mark.parametrize("command", ["verify", "latex", "code"])
def test_every_command_shows_what_was_assumed(notes, capsys, command):
    path = notes(r"\hat y = s \sigma(W x)", SQUARED)
    assert main([command, str(path), "--constants", "s"]) == 0
    out, err = capsys.readouterr()
    shown = out.splitlines()[0] if command == "verify" else err
    assert "constant s" in shown
    assert "assuming σ is the sigmoid" in shown
