import io
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
import training_networks as own

from symbp import DataError, DivergenceError, Index, Network, Trainer, UnprovedError, load
from symbp.kernel import Stuck
from symbp.training import numpy_backend, planner, stability
from symbp.training.numpy_backend import NumpyBackend

XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
rng = np.random.default_rng(0)
X, Y = rng.normal(size=(11, 3)), rng.random((11, 2))
INIT = {name: rng.normal(size=s) for name, s in {"v": (3, 4), "gamma": 4, "w": (4, 2), "theta": 2}.items()}


def trainer(*network, **settings):
    return Trainer(*network, **{"epochs": 3, "random_state": 0, "backend": "numpy", **settings})


def by_the_book(batch, epochs, rate, momentum=0, decay=0):
    p = {name: value.copy() for name, value in INIT.items()}
    velocity, curve = dict.fromkeys(p, 0), []
    for _ in range(epochs):
        total = 0
        for start in range(0, len(X), batch):
            x, y = X[start : start + batch], Y[start : start + batch]
            b = 1 / (1 + np.exp(p["gamma"] - x @ p["v"]))
            out = 1 / (1 + np.exp(p["theta"] - b @ p["w"]))
            total += ((out - y) ** 2).sum() / 2
            g = out * (1 - out) * (y - out)
            e = b * (1 - b) * (g @ p["w"].T)
            for name, step in {"w": b.T @ g, "theta": -g.sum(0), "v": x.T @ e, "gamma": -e.sum(0)}.items():
                velocity[name] = momentum * velocity[name] + rate * (step / len(x) - decay * p[name])
                p[name] = p[name] + velocity[name]
        curve.append(total / len(X))
    return p, curve


def assert_same(a, b, rtol=1e-12):
    assert a.keys() == b.keys()
    for name in a:
        np.testing.assert_allclose(a[name], b[name], rtol=rtol)


@pytest.mark.parametrize("in_blocks", [False, True])
@pytest.mark.parametrize(("momentum", "decay"), [(0, 0), (0.9, 0), (0, 0.01), (0.5, 0.1)])
@pytest.mark.parametrize("batch", [1, 4, None, 100])
def test_follows_the_book(batch, momentum, decay, in_blocks, monkeypatch):
    if in_blocks:
        monkeypatch.setattr(numpy_backend, "WORKING_BYTES", 800)
    t = trainer(learning_rate=0.3, batch_size=batch, shuffle=False, momentum=momentum, weight_decay=decay)
    parameters, curve = by_the_book(batch or len(X), 3, 0.3, momentum, decay)
    assert t.fit(X, Y, init=INIT) is t
    assert_same(t.params_, parameters)
    assert t.loss_curve_ == pytest.approx(curve)
    assert t.loss(X, Y) == pytest.approx(((t.predict(X) - Y) ** 2).sum() / 2 / len(X))


def test_gradients_are_the_step_of_accumulated_bp():
    gradients = trainer(epochs=0).fit(X, Y, init=INIT).gradients(X, Y)
    assert_same({name: INIT[name] - g for name, g in gradients.items()}, by_the_book(len(X), 1, 1)[0])


@pytest.mark.parametrize(("network", "seeds"), [("watermelon", 5), ("mlp", 1), ("rbf", 1)])
def test_learns_xor_by_default(network, seeds):
    for seed in range(seeds):
        assert Trainer(network, random_state=seed).fit(*XOR).predict(XOR[0]).round().tolist() == XOR[1]


def test_shuffling_is_seeded_and_visits_each_sample_once():
    first, again, other = (trainer(random_state=seed).fit(X, Y, init=INIT) for seed in (0, 0, 1))
    assert_same(first.params_, again.params_, 0)
    assert not np.allclose(first.params_["v"], other.params_["v"])
    still = trainer(learning_rate=1e-300, batch_size=4).fit(X, Y, init=INIT)
    assert still.loss_curve_ == pytest.approx([still.loss(X, Y)] * 3)


def test_partial_fit_goes_on_where_it_stopped():
    whole, stepwise = trainer(momentum=0.8).fit(X, Y), trainer(momentum=0.8)
    for _ in range(3):
        stepwise.partial_fit(X, Y)
    assert_same(whole.params_, stepwise.params_)
    assert stepwise.loss_curve_ == pytest.approx(whole.loss_curve_)


def test_an_epoch_in_pieces_is_the_same_epoch(monkeypatch):
    whole = trainer(batch_size=2).fit(X, Y)
    monkeypatch.setattr("symbp.training.trainer.samples_per_call", lambda *_: 4)
    assert_same(whole.params_, trainer(batch_size=2).fit(X, Y).params_)


def test_takes_data_as_people_have_it_and_never_changes_it():
    expected = trainer().fit(X, Y, init=INIT).params_
    frozen = [x.copy() for x in (X, Y, *INIT.values())]
    for x in frozen:
        x.flags.writeable = False
    forms = [
        (X.tolist(), Y.tolist()),
        (pd.DataFrame(X), pd.DataFrame(Y)),
        (np.asfortranarray(X), Y.astype(">f8")),
    ]
    for data in [*forms, frozen[:2], ({"x": X}, {"y": Y})]:
        assert_same(trainer().fit(*data, init=dict(zip(INIT, frozen[2:], strict=True))).params_, expected, 0)
    assert trainer().fit(X[:, 0], pd.Series(Y[:, 0])).predict(X[:, 0]).shape == (11,)
    assert trainer().fit(X > 0, Y[:, :1]).predict(X).shape == (11, 1)


def test_a_frame_s_columns_go_by_name():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    t = trainer().fit(frame, Y)
    assert (t.predict(frame[["c", "a", "b"]]) == t.predict(X)).all()
    with pytest.raises(DataError, match="lacks the column 'c'"):
        t.predict(frame.rename(columns={"c": "d"}))


def test_keeps_float32():
    t = trainer(momentum=0.5).fit(X.astype("f4"), Y)
    assert {x.dtype.name for x in [t.predict(X), *t.params_.values(), *t.gradients(X, Y).values()]} == {
        "float32"
    }


@pytest.mark.parametrize(
    "name", ["binary cross-entropy", "binary cross-entropy written out", "binary cross-entropy of a ratio"]
)
def test_cross_entropy_is_exact_at_huge_logits(name):
    x, y = [[1e4], [-1e4], [1e4], [-1e4]], [0, 1, 1, 0]
    with warnings.catch_warnings(action="error"):
        t = trainer(own.USERS[name](), epochs=0).fit(x, y, init={"W": [[1]], "b": [0]})
        assert (t.loss(x, y), t.gradients(x, y)["W"].item(), t.predict(x).tolist()) == (
            5000,
            5000,
            [1, 0, 1, 0],
        )


def spoiled(array, value):
    array = array.copy()
    array[2, 1] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((spoiled(X, np.nan), Y), r"X\[2, 1\] is NaN"),
        ((X, spoiled(Y, np.inf)), r"Y\[2, 1\] is inf"),
        ((X.astype("f4"), spoiled(Y, 1e300)), "finite float32"),
        ((pd.DataFrame(spoiled(X, np.nan)).convert_dtypes(), Y), "none missing"),
        (([], []), "X is empty"),
        ((X, Y[:5]), "X has 11 and Y has 5"),
        ((X[None], Y), r"must have the shape \(samples, d\)"),
        (([[1, 2], [3]], [0, 1]), "rows of X differ in length"),
        (([["a"]], [1]), "holds text"),
        ((X * 1j, Y), "complex"),
        ((X,), "Y is missing"),
        ((X, Y, {"u": 1}), "keys v, gamma, w, theta, not u"),
        ((X, Y, {**INIT, "w": INIT["w"].T}), r"w has the shape \(2, 4\), and must have the shape \(q, l\)"),
        ((X, Y, None, (X[:, :2], Y)), "in the validation set, x has the shape"),
    ],
)
def test_bad_data_is_named_and_the_fit_stays(arguments, message):
    t = trainer().fit(X, Y)
    before = t.predict(X)
    with pytest.raises(DataError, match=message):
        t.fit(*arguments)
    assert (t.predict(X) == before).all()


@pytest.mark.parametrize(
    "setting",
    [
        {"learning_rate": 0}, {"learning_rate": float("nan")}, {"batch_size": 0}, {"epochs": 1.5},
        {"hidden": 0}, {"hidden": "8"}, {"backend": "gpu"}, {"random_state": -1}, {"shuffle": "no"},
        {"weight_decay": -1}, {"momentum": 1}, {"learningrate": 1},
    ],
)  # fmt: skip
def test_bad_settings_are_named(setting):
    with pytest.raises(DataError, match=next(iter(setting))):
        Trainer(**setting)


def test_use_before_fit_and_with_other_columns():
    assert not hasattr(Trainer(), "params_")
    with pytest.raises(DataError, match="no fit yet"):
        Trainer().predict(X)
    with pytest.raises(DataError, match="with d = 3"):
        trainer().fit(X, Y).predict(X[:, :2])


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_divergence_is_reported_and_the_fit_stays(method):
    t = trainer("mlp", activation="relu", momentum=0.1).fit(X, Y)
    before, curve = t.predict(X), list(t.loss_curve_)
    t.learning_rate = 1e200
    with warnings.catch_warnings(action="error"), pytest.raises(DivergenceError, match="diverged in epoch 1"):
        getattr(t, method)(X, Y)
    assert (t.predict(X) == before).all()
    assert t.loss_curve_ == curve


def test_divergence_within_the_first_epoch_is_seen():
    with pytest.raises(DivergenceError, match="diverged in epoch 1"):
        trainer("mlp", layers=1, epochs=1, learning_rate=0.05).fit(X * 30, Y)


def test_the_default_rate_suits_large_targets():
    x = np.random.default_rng(1).normal(size=(100, 3))
    y = 150 + 50 * x[:, 0]
    assert trainer("mlp", epochs=50).fit(x, y).loss(x, y) < y.var() / 10


def test_an_undefined_start_is_not_blamed_on_the_rate():
    with pytest.raises(DivergenceError, match="nan before any step"):
        trainer(own.activated("root", own.sqrt)()).fit(X, Y)


def test_a_gradient_that_divides_by_zero_is_not_blamed_on_the_rate():
    net, z, y, j = own.affine("product")
    net = own.squared(net, net.output("o", z * net.define("P", own.Product(z[j], j))), y)
    with pytest.raises(DivergenceError, match="gradient of W is not finite before any step"):
        trainer(net).fit(X * 0, Y)


def test_a_list_of_labels_does_not_make_a_softmax_of_one_class():
    with pytest.raises(DataError, match="softmax over one class"):
        trainer(own.softmax_in_steps()).fit(X, np.arange(11) % 3)
    assert trainer(own.reference_class()).fit(X, np.arange(11) % 2).loss_curve_[0] > 0


def test_a_default_size_that_the_data_cannot_hold_is_named():
    net = Network("pooled convolution")
    T, K = net.sizes("T K")
    t, k = Index("t", T), Index("k", 0, K - 1)
    x, w = net.input("x", Index("i", T + K - 1)), net.parameter("w", k)
    net.loss("L", (net.output("o", own.Sum(own.Sum(w[k] * x[t + k], k) ** 2, t)) - net.target("y")) ** 2)
    with pytest.raises(DataError, match=r"K is 8 by default; set it with hidden=\{'K'"):
        trainer(net).fit(X, Y[:, 0])
    assert trainer(net, hidden={"K": 2}).fit(X, Y[:, 0]).sizes_ == {"K": 2, "T": 2}


def test_the_default_rate_falls_until_training_converges():
    x = X * 100
    t = trainer(own.activated("linear", lambda u: u)(), epochs=30).fit(x, x @ [1, 2, 3])
    assert t.learning_rate_ < 0.05
    np.testing.assert_allclose(t.params_["W"], [[1, 2, 3]], rtol=1e-2)


def test_assumptions_are_checked_on_the_data():
    with pytest.raises(DataError, match="y sums to one, but in sample 0 it sums to"):
        trainer("softmax").fit(X, Y)
    with pytest.raises(DataError, match="one-hot"):
        trainer("softmax").fit(X, np.arange(11) % 3)
    with pytest.raises(DataError, match="sums to one"):
        trainer("softmax").fit(X, Y / Y.sum(1, keepdims=True)).gradients(X, Y)


def test_a_class_label_as_an_index():
    labels = 1 + X.argmax(1)
    t = trainer(own.class_index(), epochs=100).fit(X, labels)
    assert (1 + t.predict(X).argmax(1) == labels).all()
    with pytest.raises(DataError, match="label is an index, from 1 to 2, and cannot be 0"):
        t.fit(X, labels - 1)


def test_an_unproved_formula_never_trains(monkeypatch):
    monkeypatch.setattr(planner, "_plans", {})
    monkeypatch.setattr("symbp.explain.backward.proof_of", lambda *_: None)
    with pytest.raises(UnprovedError):
        trainer().fit(X, Y)


def test_a_false_claim_is_not_trained_with():
    net = load("watermelon")
    net.claims.clear()
    j = net.quantities["g"].ranges[0].index
    net.claim(net["g"][j], net["y"][j] - net["y_hat"][j])
    t = trainer(net, learning_rate=0.3, shuffle=False).fit(X, Y, init=INIT)
    assert_same(t.params_, by_the_book(1, 3, 0.3)[0])


def test_an_unproved_rewrite_is_not_made(monkeypatch):
    def stuck(*_):
        raise Stuck("no")

    assert "max(" in str(planner.make_plan(load("softmax")))
    monkeypatch.setattr(planner, "_plans", {})
    monkeypatch.setattr(stability, "prove", stuck)
    assert "max(" not in str(planner.make_plan(load("softmax")))


@pytest.mark.parametrize(
    ("network", "message"),
    [("layernorm", "loss is left open"), (load("mlp", activation=None), "until f has a formula")],
)
def test_networks_that_cannot_be_trained_say_why(network, message):
    with pytest.raises(DataError, match=message):
        trainer(network).fit(X, Y)


def test_hidden_sets_the_open_sizes():
    assert trainer().fit(X, Y).sizes_ == {"d": 3, "q": 8, "l": 2}
    assert trainer("mlp", (5, 6, 7)).fit(X, Y).sizes_ == {"n0": 3, "n1": 5, "n2": 6, "n3": 7, "n4": 2}
    assert trainer("mlp", {"n2": 5}).fit(X, Y).sizes_ == {"n0": 3, "n1": 8, "n2": 5, "n3": 2}
    assert trainer(own.any_depth(), [5, 6]).fit(X, Y).params_["W2"].shape == (6, 5)
    assert trainer(own.convolutions(), 5).fit(rng.random((4, 9)), Y[:4, [0, 1, 1]]).sizes_ == {
        "T": 3,
        "K": 3,
        "C": 5,
    }
    for hidden, message in [((4, 4), r"leave 1 open \(q\)"), ({"z": 2}, "names z"), ({"d": 2}, "with d = 2")]:
        with pytest.raises(DataError, match=message):
            trainer(hidden=hidden).fit(X, Y)


def test_a_recurrence_learns_and_predicts_longer_sequences():
    x = rng.normal(size=(40, 5, 1))
    t = trainer("rnn", epochs=60, batch_size=8, learning_rate=0.03).fit(
        x, np.pad(x, [(0, 0), (1, 0), (0, 0)])[:, :-1] / 2
    )
    longer = rng.normal(size=(20, 9, 1))
    assert np.abs(t.predict(longer)[:, 1:] - longer[:, :-1] / 2).mean() < 0.12  # 0.4 for guessing 0


def test_scalar_inputs_are_columns_and_frames_go_by_name():
    t = trainer(own.scalars()).fit(X[:, :2], Y[:, 0])
    assert (t.predict(pd.DataFrame({"x2": X[:, 1], "x1": X[:, 0]})) == t.predict(X[:, :2])).all()


def test_several_inputs_and_constants():
    data = {"u": X, "v": Y}, X[:, 0] * Y[:, 1]
    with pytest.raises(DataError, match=r"constants=\{'penalty': ...\}"):
        trainer(own.two_inputs()).fit(*data)
    t = trainer(
        own.two_inputs(), constants={"penalty": 0.5}, epochs=600, batch_size=None, learning_rate=0.1
    ).fit(*data)
    features = np.einsum("si,sj->sij", X, Y).reshape(11, 6)
    ridge = np.linalg.solve(features.T @ features / 11 + 0.5 * np.eye(6), features.T @ data[1] / 11)
    np.testing.assert_allclose(t.params_["W"].ravel(), ridge)


def test_a_network_with_its_own_sample_axis_takes_plain_matrices():
    t = trainer(own.design_matrix(), epochs=400, learning_rate=0.3).fit(X, X @ [1, 2, 3] + 4)
    np.testing.assert_allclose(t.predict(X[:5]), X[:5] @ [1, 2, 3] + 4, atol=1e-6)
    with pytest.raises(DataError, match=r"must have the shape \(N, d\) or \(samples, N, d\)"):
        t.predict(X[0])
    with pytest.raises(DataError, match="sums over the rows of X itself"):
        trainer(own.design_matrix(), early_stopping=True).fit(X, Y)


def test_names_are_never_code():
    net = Network("names")
    i = Index("lambda", net.sizes("__import__('os')"))
    out = net.output("exp", net.parameter("u0", i) @ net.input("r0; 1/0", i) / i.hi)
    net.loss("add", (out - net.target("c0")) ** 2)
    t = trainer(net, epochs=0).fit(X, Y[:, 0], init={"u0": [1, 1, 1]})
    np.testing.assert_allclose(t.predict(X), X.mean(1))


def test_early_stopping_keeps_the_best_epoch():
    validation = X, (Y + Y[::-1]) / 2
    t = trainer(epochs=1000, early_stopping=True, patience=4).fit(X, Y, validation=validation)
    assert len(t.loss_curve_) == len(t.validation_curve_) == t.best_epoch_ + 4 < 1000
    assert t.loss(*validation) == min(t.validation_curve_) == t.validation_curve_[t.best_epoch_ - 1]


def test_held_out_samples_are_not_trained_on():
    t = trainer(early_stopping=True, validation_fraction=0.3, learning_rate=1e-300).fit(X, Y)
    assert 8 * t.loss_curve_[0] + 3 * t.validation_curve_[0] == pytest.approx(11 * t.loss(X, Y))


def test_ctrl_c_keeps_the_last_finished_epoch(monkeypatch):
    expected, calls, train = trainer(epochs=2).fit(X, Y), [], NumpyBackend.train

    def interrupted(*arguments):
        calls.append(train(*arguments))
        if len(calls) == 8:  # three calls make an epoch
            raise KeyboardInterrupt
        return calls[-1]

    monkeypatch.setattr("symbp.training.trainer.samples_per_call", lambda *_: 4)
    monkeypatch.setattr(NumpyBackend, "train", interrupted)
    t = trainer(epochs=100)
    with pytest.raises(KeyboardInterrupt):
        t.fit(X, Y)
    assert_same(t.params_, expected.params_)
    assert t.loss_curve_ == pytest.approx(expected.loss_curve_)


@pytest.mark.parametrize("batch", [64, None])
def test_memory_does_not_follow_the_samples(batch, monkeypatch):
    monkeypatch.setattr(numpy_backend, "WORKING_BYTES", 1 << 18)
    x, y = rng.random((20_000, 40)), rng.random((20_000, 2))
    t = trainer(hidden=50, batch_size=batch, epochs=1).fit(x[:9], y[:9])
    tracemalloc.start()
    t.fit(x, y).gradients(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 8


def test_progress_bar_only_when_wanted(monkeypatch):
    monkeypatch.setattr("sys.stderr", stream := io.StringIO())
    trainer().fit(X, Y)
    assert stream.getvalue() == ""
    trainer(progress=True).fit(X, Y)
    assert "3/3" in stream.getvalue()


def test_loss_plot():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    t = trainer().fit(X, Y, validation=(X[:3], Y[:3]))
    lines = t.plot_loss(figure.subplots()).lines
    assert [list(line.get_ydata()) for line in lines] == [t.loss_curve_, t.validation_curve_]
