import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn.datasets import load_diabetes, load_digits, load_iris
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from symbp import DataError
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
