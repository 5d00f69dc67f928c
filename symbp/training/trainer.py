"""`Trainer`: gradient descent with a network's proved gradients."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache
from math import inf, isfinite, sqrt
from typing import Any, Self

import numpy as np

from symbp import networks
from symbp.errors import DataError, DivergenceError
from symbp.network import Apply, Network
from symbp.training import compiled, storage
from symbp.training.backend import Arrays, Backend, Descent, Floats, Rows
from symbp.training.data import Data, check_assumptions, column_names, floats, in_fitted_order, read
from symbp.training.display import plot_losses, run_with_progress
from symbp.training.epochs import Checkpoint, Run, Watch, samples_per_call
from symbp.training.equations import EPSILON, EPSILON_NAMES
from symbp.training.initial import default_rate, starting_values
from symbp.training.numpy_backend import NumpyBackend
from symbp.training.plan import PRIMITIVES, Map, Plan, Reduce, operations, reads
from symbp.training.planner import make_plan
from symbp.training.serialising import from_json, to_json
from symbp.training.settings import NAMES, Settings
from symbp.training.sizes import checked_hidden, find_sizes, sizes_for
from symbp.training.storage import Fit, generator_at
from symbp.training.unrolling import depth_names

_SLOWER_TRIES = 4
_SHORT_NAMES = {"lr": "learning_rate", "eta": "learning_rate", "seed": "random_state", "max_iter": "epochs"}


class NotFittedError(DataError, AttributeError):
    """Also an `AttributeError`, so that `hasattr(trainer, "params_")` tells whether there is a fit."""


@dataclass(frozen=True)
class _Problem:
    """Checked data, with the fit's parameters and constants, at their sizes."""

    plan: Plan
    data: Data
    arrays: dict[str, Floats]
    sizes: dict[str, int]

    def numpy(self) -> NumpyBackend:
        return NumpyBackend(self.plan, self.sizes, self.data.dtype)

    def rough_loss(self) -> float:
        """On a few hundred samples, spread evenly."""
        return self.numpy().loss(self.arrays, np.arange(0, self.data.samples, 1 + self.data.samples // 256))

    def has_one_class(self) -> bool:
        """Whether a list of labels has sized a softmax, which shows in the plan by its shift."""
        plan, steps = self.plan, operations(self.plan.prediction_steps)
        if not (self.data.flat and any(isinstance(step, Reduce) and step.kind == "max" for step in steps)):
            return False
        few = {name: x[:8] if plan.is_sampled(name) else x for name, x in self.arrays.items()}
        return bool((self.numpy().predict(few) == 1).all())

    def fault(self) -> str | None:
        """What is wrong before any step, which no lower rate would mend."""
        backend = self.numpy()
        if not isfinite(loss := backend.loss(self.arrays)):
            return f"the loss is {loss} before any step: the network is undefined, or overflows,"
        for name, gradient in backend.gradients(self.arrays).items():
            if not np.isfinite(gradient).all():
                return (
                    f"the gradient of {name} is not finite before any step: its formula overflows, or "
                    "divides by 0 (as that of a root, a norm or a Product does at 0),"
                )
        return None


class Trainer(Settings):
    """Trains any network that has a loss, with gradients that the kernel has proved.

    >>> X, Y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> Trainer(random_state=0).fit(X, Y).predict(X).round()
    array([0., 1., 1., 0.])

    network: a built-in's name, a file of notes or a `Network`. Further keywords go to `symbp.load`.
    hidden: the sizes that the data leave open: one number for all (8), one for each, or a dict by name.
    learning_rate: by default 0.5 for a squared error after a sigmoid and else 0.05, lowered if that diverges.
    batch_size: 1 is standard BP, None is accumulated BP. A batch's gradient is the mean over its samples.
    momentum, weight_decay: velocity = momentum · velocity − rate · (gradient + weight_decay · parameter).
    early_stopping: stop once the validation loss has not fallen by `tol` in `patience` epochs, and keep the
        best epoch. Without `validation` in `fit`, `validation_fraction` of the samples are held out.
    constants: values for the network's constants, by name.
    backend: "numpy", "numba", or "auto", which compiles where the work repays it.
    progress: whether to show a bar; by default, on a terminal once a fit has taken a second.
    """

    def __init__(
        self,
        network: str | os.PathLike[str] | Network = "watermelon",
        hidden: Any = None,
        *,
        learning_rate: float | None = None,
        batch_size: int | None = 1,
        epochs: int = 1000,
        shuffle: bool = True,
        random_state: Any = None,
        momentum: float = 0.0,
        weight_decay: float = 0.0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        patience: int = 10,
        tol: float = 0.0,
        constants: Mapping[str, Any] | None = None,
        backend: str = "auto",
        progress: bool | None = None,
        **options: Any,
    ) -> None:
        given = locals()
        super().__init__(**{name: given[name] for name in NAMES})
        self.check()
        self.network = _load(network, checked_hidden(hidden), options)
        self._fit: Fit | None = None

    def __repr__(self) -> str:
        settings = (f", {name}={value!r}" for name, value in self.changed().items())
        return f"Trainer({self.network.name!r}{''.join(settings)})"

    # Training.

    def fit(
        self, X: Any, Y: Any = None, init: Mapping[str, Any] | None = None, validation: Any = None
    ) -> Self:
        """Train from new starting values, or from those in `init`. `validation` is a pair (X, Y).

        An error leaves an earlier fit as it was. Ctrl-C keeps the last finished epoch, and is raised again.
        """
        start, problem = self._start(X, Y, init)
        self._descend(start, problem, self.epochs, validation, self.early_stopping)
        return self

    def partial_fit(
        self, X: Any, Y: Any = None, init: Mapping[str, Any] | None = None, epochs: int = 1
    ) -> Self:
        """Go on from where training stands, momentum included, for one epoch over these samples."""
        Settings(epochs=epochs).check()
        if self._fit is None or init is not None:
            start, problem = self._start(X, Y, init)
        else:
            self.check()
            start, problem = self._fit, self._problem(self._fit, X, Y)
        self._descend(start, problem, epochs, None, False)
        return self

    def _start(self, X: Any, Y: Any, init: Mapping[str, Any] | None) -> tuple[Fit, _Problem]:
        self.check()
        hidden, depth = checked_hidden(self.hidden), 2
        if layers := depth_names(self.network):
            depth = len(hidden) + 1 if isinstance(hidden, tuple) else depth
            if isinstance(hidden, dict):
                depth = max([hidden.pop(name) for name in layers if name in hidden], default=depth)
        plan = _trainable(make_plan(self.network, depth), self.network.name)
        data = read(plan, X, Y)
        constants = self._constants(plan, data.dtype)
        if not isinstance(init, Mapping | None) or not set(init or ()) <= set(plan.parameters):
            found = ", ".join(map(str, init)) if isinstance(init, Mapping) else f"a {type(init).__name__}"
            raise DataError(f"init is a dict with some of the keys {', '.join(plan.parameters)}, not {found}")
        given = {
            name: floats(value, f"init[{name!r}]", data.dtype).copy() for name, value in (init or {}).items()
        }
        sizes, rng = find_sizes(plan, data.arrays, {**constants, **given}, hidden), self.generator()
        try:
            if len(given) < len(plan.parameters):
                given = starting_values(plan, sizes, data.arrays, data.dtype, rng) | given
        except MemoryError:
            raise DataError(f"the parameters do not fit in memory at the sizes {sizes}") from None
        parameters = {name: given[name] for name in plan.parameters}
        arrays = {**data.arrays, **constants, **parameters}
        check_assumptions(plan, arrays, sizes)
        columns = {"X": column_names(X), "Y": column_names(Y)}
        start = Fit(parameters, {}, constants, sizes, depth, data.flat, columns, data.dtype.name, rng)
        problem = _Problem(plan, data, arrays, sizes)
        if problem.has_one_class():
            raise DataError(
                "Y is a plain list, which makes one column, and a softmax over one class is always 1; "
                "give class labels one-hot, as np.eye(classes)[labels]"
            )
        return start, problem

    def _constants(self, plan: Plan, dtype: np.dtype[Any]) -> dict[str, Floats]:
        values = {name: EPSILON for name in plan.constants if name in EPSILON_NAMES} | dict(
            self.constants or {}
        )
        if unknown := set(values) - {q.name for q in self.network.with_role("constant")}:
            raise DataError(f"{self.network.name} has no constant {', '.join(sorted(map(str, unknown)))}")
        if missing := [name for name in plan.constants if name not in values]:
            example = ", ".join(f"{name!r}: ..." for name in missing)
            raise DataError(f"{self.network.name} needs a value for each constant: constants={{{example}}}")
        return {name: floats(values[name], f"constants[{name!r}]", dtype).copy() for name in plan.constants}

    def _descend(self, start: Fit, problem: _Problem, epochs: int, validation: Any, stop: bool) -> None:
        rate = self.learning_rate or start.learning_rate
        if not rate:
            # Momentum multiplies the step, which only the mean of a batch is steady enough to bear in part.
            batch, drag = min(self.batch_size or inf, problem.data.samples), 1 - self.momentum
            rate = default_rate(problem.plan, problem.rough_loss) * min(sqrt(drag), drag * sqrt(batch))
        for tries_left in reversed(range(1 if self.learning_rate else _SLOWER_TRIES + 1)):
            state = replace(start, learning_rate=rate, rng=generator_at(start.rng.bit_generator.state))
            run = self._run(state, problem, epochs, validation, stop)
            state = replace(state, backend="numpy" if isinstance(run.backend, NumpyBackend) else "numba")
            try:
                run_with_progress(run, epochs, self.progress)
                break
            except KeyboardInterrupt:
                if run.last.epochs:
                    self._keep(state, run, run.last)
                raise
            except DivergenceError:
                if not run.last.epochs and (fault := problem.fault()):
                    raise DivergenceError(f"{fault} on these data and starting values") from None
                if not tries_left:
                    raise
                rate /= 10
        result = run.best or run.last
        check_assumptions(problem.plan, result.parameters, problem.sizes)
        self._keep(state, run, result)

    def _run(self, state: Fit, problem: _Problem, epochs: int, validation: Any, stop: bool) -> Run:
        plan, sizes, dtype = problem.plan, problem.sizes, problem.data.dtype
        rows, watch = self._watch(state, problem, validation, stop)
        batch = min(self.batch_size or len(rows), len(rows))
        descent = Descent(batch, state.learning_rate, self.momentum, self.weight_decay)
        so_far = len(state.losses) + epochs  # a long run of `partial_fit` repays compiling too
        compiles = self.backend == "numba" or (
            self.backend == "auto" and compiled.repays(plan, sizes, dtype, descent, len(rows), so_far)
        )
        backend: Backend = compiled.CompiledBackend(plan, sizes, dtype) if compiles else problem.numpy()
        parameters = {name: problem.arrays[name] for name in plan.parameters}
        velocities = {}
        if self.momentum:
            velocities = state.velocities or {
                name: np.zeros_like(value) for name, value in parameters.items()
            }
        shuffler = state.rng if self.shuffle and batch < len(rows) else None
        per_call = samples_per_call(plan, sizes, batch, compiles)
        return Run(
            backend,
            problem.arrays,
            rows,
            descent,
            shuffler,
            per_call,
            Checkpoint(parameters, velocities),
            problem.rough_loss,
            watch,
        )

    def _watch(self, state: Fit, problem: _Problem, validation: Any, stop: bool) -> tuple[Rows, Watch | None]:
        """The rows to train on, and how to judge each epoch."""
        samples, patience = problem.data.samples, self.patience if stop else None
        if validation is not None:
            if not isinstance(validation, tuple | list) or len(validation) != 2:
                raise DataError("validation is a pair (X, Y)")
            try:
                other = self._problem(state, *validation)
            except DataError as error:
                raise DataError(f"in the validation set, {error}") from None
            judge = other.numpy()
            return range(samples), Watch(
                lambda now: judge.loss({**now, **other.data.arrays}), patience, self.tol
            )
        if not stop:
            return range(samples), None
        if problem.data.whole:
            raise DataError(
                "the network sums over the rows of X itself, so none can be held out; "
                "early stopping needs fit(X, Y, validation=(X2, Y2))"
            )
        if samples < 2:
            raise DataError("early stopping needs 2 samples or more, or a validation set")
        order, judge = state.rng.permutation(samples), problem.numpy()
        count = min(max(1, round(self.validation_fraction * samples)), samples - 1)
        held = np.sort(order[:count])
        return np.sort(order[count:]), Watch(lambda now: judge.loss(now, held), patience, self.tol)

    def _keep(self, state: Fit, run: Run, result: Checkpoint) -> None:
        done = run.last.epochs
        state.losses.extend(run.losses[:done])  # in place, so that many calls of `partial_fit` stay cheap
        self._fit = replace(
            state,
            parameters=result.parameters,
            velocities=result.velocities,
            validation=run.validation[:done] or state.validation,
            best_epoch=run.best.epochs if result is run.best else None,
        )

    # Using a fit.

    @property
    def _fitted(self) -> Fit:
        if self._fit is None:
            raise NotFittedError("this trainer has no fit yet; call fit(X, Y) first")
        return self._fit

    def _problem(self, fit: Fit, X: Any, Y: Any, targets: bool = True) -> _Problem:
        plan = make_plan(self.network, fit.depth)
        X, Y = in_fitted_order(X, fit.columns["X"], "X"), in_fitted_order(Y, fit.columns["Y"], "Y")
        data = read(plan, X, Y, fit.dtype, targets)
        if missing := [name for name in plan.parameters if name not in fit.parameters]:
            raise DataError(f"params_ lacks {', '.join(missing)}")
        parameters = {p: floats(fit.parameters[p], f"params_[{p!r}]", fit.dtype) for p in plan.parameters}
        arrays = {**data.arrays, **fit.constants, **parameters}
        try:
            sizes = sizes_for(plan, arrays, fit.sizes)
        except DataError as error:
            hint = "; a plain list is read as one column, so give one sample as [x]"
            raise DataError(
                f"{error}{hint * (data.flat or (not isinstance(X, Mapping) and np.ndim(X) == 1))}"
            ) from None
        check_assumptions(plan, arrays, sizes)
        return _Problem(plan, data, arrays, sizes)

    def predict(self, X: Any) -> Floats:
        """The network's output for each sample. If Y came as a plain list of numbers, so does this."""
        fit = self._fitted
        plan = make_plan(self.network, fit.depth)
        needs = {ref for step in operations(plan.prediction_steps) for ref in reads(step)}
        if plan.output is None or not plan.inputs or needs.intersection(plan.targets):
            raise DataError(f"{self.network.name} has no output that is computed from its inputs alone")
        problem = self._problem(fit, X, None, targets=False)
        sizes, samples = problem.sizes, problem.data.samples
        compiles = self.backend == "numba" or (
            self.backend == "auto" and compiled.repays_prediction(plan, sizes, fit.dtype, samples)
        )
        backend = compiled.CompiledBackend(plan, sizes, fit.dtype) if compiles else problem.numpy()
        result = backend.predict(problem.arrays)
        result = result[..., 0] if fit.flat and result.ndim > 1 and result.shape[-1] == 1 else result
        return result[0] if problem.data.whole else result

    def loss(self, X: Any, Y: Any = None) -> float:
        """The mean of the samples' losses, without weight decay."""
        problem = self._problem(self._fitted, X, Y)
        return problem.numpy().loss(problem.arrays)

    def gradients(self, X: Any, Y: Any = None) -> dict[str, Floats]:
        """The gradient of `loss` by each parameter."""
        problem = self._problem(self._fitted, X, Y)
        return problem.numpy().gradients(problem.arrays)

    @property
    def params_(self) -> dict[str, Floats]:
        """The parameters by name. Changes to them are seen by later calls."""
        return self._fitted.parameters

    @params_.setter
    def params_(self, values: Arrays) -> None:
        self._fit = replace(self._fitted, parameters=dict(values))

    @property
    def loss_curve_(self) -> list[float]:
        """For each epoch, the mean of the samples' losses, each taken just before its batch's update."""
        return self._fitted.losses

    @property
    def validation_curve_(self) -> list[float]:
        """The validation loss after each epoch, if there was a validation set."""
        return self._fitted.validation

    @property
    def best_epoch_(self) -> int | None:
        """The epoch, counted from 1, whose parameters early stopping kept."""
        return self._fitted.best_epoch

    @property
    def sizes_(self) -> dict[str, int]:
        return dict(self._fitted.sizes)

    @property
    def learning_rate_(self) -> float:
        return self._fitted.learning_rate

    @property
    def backend_(self) -> str:
        return self._fitted.backend

    @property
    def plan_(self) -> Plan:
        """What each batch computes; it prints a step on each line."""
        return make_plan(self.network, self._fitted.depth)

    def plot_loss(self, ax: Any = None, label: str = "training") -> Any:
        """Draw the loss curves on Matplotlib axes, new ones by default, and return those."""
        return plot_losses(ax, label, self.loss_curve_, self.validation_curve_)

    # Files.

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the network, the settings and the fit to one .npz file, which appears whole or not at all."""
        self.check()
        storage.save(path, self.network, self, self._fit)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """A saved trainer. Nothing in the file is run, and its gradients are proved again."""
        network, settings, fit = storage.load(path)
        trainer = cls(network, **settings)
        trainer._fit = fit
        return trainer

    def __getstate__(self) -> dict[str, Any]:
        # SymPy would simplify each formula as it unpickled it.
        return {**vars(self), "network": to_json(self.network)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, network=from_json(state["network"]))


def _load(spec: Any, hidden: Any, options: dict[str, Any]) -> Network:
    for option in options:
        if close := get_close_matches(_SHORT_NAMES.get(option, option), NAMES, n=1, cutoff=0.75):
            raise DataError(f"Trainer has no setting {option}; did you mean {close[0]}?")
    if not isinstance(spec, str) or spec not in networks.NAMES:
        return networks.load(spec, **options)
    if spec == "mlp" and isinstance(hidden, tuple):
        options = {"layers": len(hidden) + 1, **options}
    if all(isinstance(value, str | int) for value in options.values()):
        return _built_in(spec, *options.items()).copy()
    return networks.load(spec, **options)


@lru_cache(maxsize=32)
def _built_in(name: str, *options: tuple[str, Any]) -> Network:
    return networks.load(name, **dict(options))


@lru_cache(maxsize=64)
def _trainable(plan: Plan, name: str) -> Plan:
    if plan.loss is None:
        raise DataError(
            f"{name} is a layer whose loss is left open, so there is nothing to minimise; "
            "state a loss on its output, or get its backward pass with `symbp code`"
        )
    maps = (step for step in operations(plan.steps) if isinstance(step, Map))
    if abstract := {call.name for step in maps for call in step.formula.atoms(Apply)} - set(PRIMITIVES):
        raise DataError(
            f"{name} cannot be trained until {', '.join(sorted(abstract))} has a formula; "
            "for notes, state one as in given=['f(u) = 1/(1+e^{-u})']"
        )
    if not plan.parameters or not (plan.inputs or plan.targets):
        raise DataError(f"{name} has no {'data' if plan.parameters else 'parameters'} to train")
    return plan
