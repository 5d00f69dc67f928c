import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn.datasets import load_diabetes, load_digits, load_iris
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from symbp import DataError, Index, Network, log, sigmoid
from symbp.sklearn import BPClassifier, BPRegressor


@pytest.mark.parametrize("kind", [BPClassifier, BPRegressor])
def test_estimator_checks(kind):
    results = check_estimator(kind(hidden=20, epochs=20), on_fail=None, on_skip=None)
    assert len(results) > 45
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_pipeline_and_grid_search():
    X, y = load_iris(return_X_y=True)
    grid = {"bpclassifier__hidden": [4, (6, 5)], "bpclassifier__activation": ["tanh", "relu"]}
    search = GridSearchCV(make_pipeline(PCA(3), BPClassifier(epochs=40, random_state=0)), grid, cv=2)
    assert search.fit(X, np.array(["a", "b", "c"])[y]).best_score_ > 0.9


def test_digits_within_a_point_of_scikit_learn():
    X, held, y, truth = train_test_split(*load_digits(return_X_y=True), random_state=0)
    ours = BPClassifier(random_state=0, backend="numpy").fit(X, y).score(held, truth)
    assert ours >= MLPClassifier(random_state=0).fit(X, y).score(held, truth) - 0.01


def test_regression_on_unscaled_data():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    assert (
        BPRegressor(early_stopping=True, random_state=0).fit(X[:340], y[:340]).score(X[340:], y[340:]) > 0.4
    )


@pytest.mark.parametrize("network", ["watermelon", "softmax", "rbf"])
def test_other_networks_classify(network):
    X, y = load_iris(return_X_y=True)
    model = BPClassifier(8, network=network, epochs=100, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.9
    np.testing.assert_allclose(model.predict_proba(X).sum(1), 1)


def test_a_stream_of_single_rows_finds_its_scale():
    X = np.random.default_rng(0).normal(size=(300, 2)) / 100
    y, model = 500 + X @ [3e3, -1e3], BPRegressor(hidden=10, random_state=0, backend="numpy")
    for n in range(len(X)):
        model.partial_fit(X[n : n + 1], y[n : n + 1])
    assert model.score(X, y) > 0.8


def test_targets_are_brought_within_a_sigmoid_s_reach():
    X = load_iris().data
    model = BPRegressor(8, network="watermelon", random_state=0).fit(X[:, :3], X[:, 3])
    assert model.score(X[:, :3], X[:, 3]) > 0.85


def test_partial_fit_wants_its_classes():
    model = BPClassifier()
    with pytest.raises(DataError, match="classes must be passed"):
        model.partial_fit([[0], [1]], [0, 1])
    with pytest.raises(DataError, match="y holds 5"):
        model.partial_fit([[0], [1]], [0, 1], classes=[0, 1, 2]).partial_fit([[2]], [5])


def test_partial_fit_follows_set_params():
    X, y = load_iris(return_X_y=True)
    model = BPRegressor(hidden=4, momentum=0).partial_fit(X, y)
    before = model.predict(X)
    model.set_params(learning_rate=1e-12).partial_fit(X, y)
    np.testing.assert_allclose(model.predict(X), before, atol=1e-8)


def test_a_network_with_one_output_tells_two_classes_apart():
    net = Network("logistic")
    i = Index("i", net.sizes("n"))
    p, t = net.output("p", sigmoid(net.parameter("w", i) @ net.input("x", i))), net.target("t")
    net.loss("L", -t * log(p) - (1 - t) * log(1 - p))
    X, y = load_iris(return_X_y=True)
    names = np.where(y == 0, "setosa", "other")
    model = BPClassifier(network=net, epochs=20, random_state=0).fit(X, names)
    assert model.score(X, names) > 0.95
    assert model.predict_proba(X).shape == (150, 2)
    with pytest.raises(DataError, match="takes 2 classes, not 3"):
        model.fit(X, y)


def test_misuse_is_named():
    with pytest.raises(NotFittedError):
        _ = BPClassifier().loss_curve_
    with pytest.raises(DataError, match="scale is True or False"):
        BPRegressor(scale="no").fit([[0], [1]], [0, 1])
