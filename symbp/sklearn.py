"""scikit-learn estimators that train a perceptron with proved gradients."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("symbp.sklearn needs scikit-learn: pip install scikit-learn") from error

from symbp.errors import DataError
from symbp.network import Network
from symbp.training import Trainer

__all__ = ["BPClassifier", "BPRegressor"]

_FLOATS = [np.float64, np.float32]
_SETTLED = 100
_OWN = ("network", "hidden", "activation", "scale")


class _Scaling:
    """Centres each column and brings it near unit size, which plain gradient descent needs.

    If `bounded`, it goes into 0.1..0.9 instead, which a sigmoid can reach.
    """

    def __init__(self, values: NDArray[Any], active: bool, bounded: bool = False) -> None:
        self.active, self.bounded = active, bounded
        self.early = values.copy() if len(values) < _SETTLED else None
        self.shift, self.size = np.zeros(values.shape[1]), np.ones(values.shape[1])
        if active:
            mean, span = values.mean(0, dtype=float), np.ptp(values, axis=0)
            # By its deviation alone, a column that is nearly always 0 would swamp the rest where it is not.
            size = span / 0.8 if bounded else np.maximum(values.std(0, dtype=float), span / 6)
            self.size = np.where(size > 1e-12 * abs(mean), size, 1)
            self.shift = values.min(0) - 0.1 * self.size if bounded else mean

    def updated(self, values: NDArray[Any]) -> _Scaling:
        """A stream's first few samples say little of its scale, so they are kept until there are enough."""
        if self.early is None:
            return self
        return _Scaling(np.concatenate([self.early, values]), self.active, self.bounded)

    def apply(self, values: NDArray[Any]) -> NDArray[Any]:
        scaled: NDArray[Any] = values - self.shift.astype(values.dtype)
        scaled /= self.size.astype(values.dtype)
        return scaled

    def undo(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(values * self.size + self.shift, values.dtype)


class _Estimator(BaseEstimator):
    _output: str

    def __init__(
        self,
        hidden: int | Sequence[int] = 100,
        activation: str = "relu",
        *,
        network: str | Network = "mlp",
        learning_rate: float | None = None,
        batch_size: int | None = 32,
        epochs: int = 200,
        momentum: float = 0.9,
        weight_decay: float = 1e-3,
        scale: bool = True,
        shuffle: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        patience: int = 10,
        tol: float = 0.0,
        backend: str = "auto",
        random_state: Any = None,
    ) -> None:
        for name, value in list(locals().items()):
            if name != "self":
                setattr(self, name, value)

    def _settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.get_params(deep=False).items() if name not in _OWN}

    def _trainer(self, first: bool) -> Trainer:
        if not first:  # `set_params` between calls of `partial_fit` is how a rate is scheduled
            vars(self.trainer_).update(self._settings())
            return self.trainer_
        if not isinstance(self.scale, bool | np.bool_):
            raise DataError(f"scale is True or False, not {self.scale!r}")
        settings, hidden = self._settings(), self.hidden
        if self.network == "mlp":
            hidden = hidden if np.ndim(hidden) else [hidden]
            settings |= {"activation": self.activation, "output": self._output}
        return Trainer(self.network, hidden, progress=False, **settings)

    def _inputs(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        return self._x.apply(validate_data(self, X, reset=False, dtype=_FLOATS))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "trainer_")

    @property
    def loss_curve_(self) -> list[float]:
        check_is_fitted(self)
        return self.trainer_.loss_curve_

    @property
    def n_iter_(self) -> int:
        return len(self.loss_curve_)

    trainer_: Trainer
    _x: _Scaling


class BPRegressor(RegressorMixin, _Estimator):
    """A perceptron with linear outputs and the squared error.

    `hidden` is the width of the one hidden layer, or a width for each. With `scale`, inputs and targets are
    standardised inside. `network` takes another network in place of the perceptron. The other settings are
    those of `symbp.Trainer`, and the fitted one is `trainer_`.
    """

    _output = "linear"

    def fit(self, X: Any, y: Any) -> Self:
        return self._learn(X, y, first=True, partial=False)

    def partial_fit(self, X: Any, y: Any) -> Self:
        """One more epoch, over these samples. The scaling is fixed once 100 samples have come."""
        return self._learn(X, y, first=not hasattr(self, "trainer_"), partial=True)

    def _learn(self, X: Any, y: Any, first: bool, partial: bool) -> Self:
        X, y = validate_data(self, X, y, reset=first, dtype=_FLOATS, multi_output=True, y_numeric=True)
        Y = np.asarray(y, X.dtype).reshape(len(X), -1)
        if first:
            inputs, targets = _Scaling(X, self.scale), _Scaling(Y, self.scale, self.network != "mlp")
        else:
            inputs, targets = self._x.updated(X), self._y.updated(Y)
        trainer = self._trainer(first)
        (trainer.partial_fit if partial else trainer.fit)(inputs.apply(X), targets.apply(Y))
        self.trainer_, self._x, self._y, self._flat = trainer, inputs, targets, y.ndim == 1
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        X = self._inputs(X)
        Y = self._y.undo(self.trainer_.predict(X).reshape(len(X), -1))
        return Y[:, 0] if self._flat else Y

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    _y: _Scaling


class BPClassifier(ClassifierMixin, _Estimator):
    """A perceptron with a softmax and the cross-entropy. Its settings are those of `BPRegressor`.

    Another `network` is trained on one-hot targets, and its outputs are scaled to sum to one. If its target
    is one number, that is the probability of the second of two classes.
    """

    _output = "softmax"
    classes_: NDArray[Any]

    def fit(self, X: Any, y: Any) -> Self:
        return self._learn(X, y, None, first=True, partial=False)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """One more epoch, over these samples. The first call needs all `classes`."""
        first = not hasattr(self, "trainer_")
        if first and classes is None:
            raise DataError("classes must be passed on the first call to partial_fit")
        if not first and classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise DataError(
                f"classes are {classes}, and were {self.classes_} on the first call to partial_fit"
            )
        return self._learn(X, y, classes if first else self.classes_, first, partial=True)

    def _learn(self, X: Any, y: Any, classes: Any, first: bool, partial: bool) -> Self:
        X, y = validate_data(self, X, y, reset=first, dtype=_FLOATS)
        check_classification_targets(y)
        classes = np.unique(y if classes is None else classes)
        Y = y[:, None] == classes
        if not (known := Y.any(1)).all():
            raise DataError(f"y holds {y[~known][0]}, which is not among the classes {classes}")
        trainer, inputs = self._trainer(first), _Scaling(X, self.scale) if first else self._x.updated(X)
        if not any(target.ranges for target in trainer.network.with_role("target")):
            if len(classes) != 2:
                raise DataError(f"a network whose target is one number takes 2 classes, not {len(classes)}")
            Y = Y[:, 1]
        (trainer.partial_fit if partial else trainer.fit)(inputs.apply(X), Y)
        self.trainer_, self._x, self.classes_ = trainer, inputs, classes
        return self

    def _scores(self, X: Any) -> NDArray[Any]:
        X = self._inputs(X)
        scores = self.trainer_.predict(X)
        return np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores

    def predict_proba(self, X: Any) -> NDArray[Any]:
        scores = self._scores(X)
        scores = np.maximum(scores, np.finfo(scores.dtype).tiny)
        return np.asarray(scores / scores.sum(1, keepdims=True))

    def predict_log_proba(self, X: Any) -> NDArray[Any]:
        return np.asarray(np.log(self.predict_proba(X)))

    def predict(self, X: Any) -> NDArray[Any]:
        best = self._scores(X).argmax(1)
        return np.asarray(self.classes_[best])
