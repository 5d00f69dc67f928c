"""The textbook network, trained as an expert would train it with other libraries.

Each peer takes a `Problem` and returns a function from a number of epochs to the weights after them. It
starts from the problem's weights each time, takes the samples in order, and imports its library on use.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

NAMES = ("v", "gamma", "w", "theta")

# Without the first flag XLA runs a loop's body operation by operation, which is several times slower.
XLA_FLAGS = (
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=2000000000"
    " --xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
)

Fit = Callable[[int], list[Any]]


@dataclass(frozen=True)
class Problem:
    X: Any
    Y: Any
    weights: list[Any]
    batch: int
    rate: float = 0.05

    def batches(self, wrap: Callable[[Any], Any] = np.asarray) -> Iterator[tuple[Any, Any, float]]:
        """Each batch's inputs and targets, and the rate over its size."""
        for start in range(0, len(self.X), self.batch):
            x, y = self.X[start : start + self.batch], self.Y[start : start + self.batch]
            yield wrap(x), wrap(y), self.rate / len(x)

    def start(self) -> list[Any]:
        return [weight.copy() for weight in self.weights]


def numpy_by_hand(problem: Problem, blas: bool = False) -> Fit:
    """NumPy, in place wherever that is faster. With `blas`, SciPy's gemm adds each product to its matrix."""
    batches, single = list(problem.batches()), problem.batch == 1
    unit = np.array(1, problem.X.dtype)
    if blas:
        from scipy.linalg.blas import get_blas_funcs

        gemm = get_blas_funcs("gemm", (problem.X,))

    def fire(inflow: Any, threshold: Any) -> Any:
        np.exp(np.subtract(threshold, inflow, inflow), inflow)
        return np.reciprocal(np.add(inflow, unit, inflow), inflow)

    def fit(epochs: int) -> list[Any]:
        v, gamma, w, theta = weights = problem.start()
        gamma, theta = gamma.reshape(1, -1), theta.reshape(1, -1)
        v_step, w_step, v_columns, w_columns = np.empty_like(v), np.empty_like(w), v.T, w.T
        for _ in range(epochs):
            for x, y, rate in batches:
                b = fire(x.dot(v), gamma)
                out = fire(b.dot(w), theta)
                g = (unit - out) * out * (y - out) * rate
                e = g.dot(w_columns)
                e *= b
                e *= unit - b
                if blas:
                    gemm(1.0, g.T, b.T, 1.0, w_columns, False, True, True)
                    gemm(1.0, e.T, x.T, 1.0, v_columns, False, True, True)
                else:
                    w += b.T.dot(g, w_step)
                    v += x.T.dot(e, v_step)
                gamma -= e if single else e.sum(axis=0)
                theta -= g if single else g.sum(axis=0)
        return weights

    return fit


def numpy_with_blas(problem: Problem) -> Fit:
    """For single samples, vectors in place of one-row matrices, and BLAS's rank-one update."""
    if problem.batch > 1:
        return numpy_by_hand(problem, blas=True)
    from scipy.linalg.blas import get_blas_funcs
    from scipy.special import expit

    ger = get_blas_funcs("ger", (problem.X,))
    samples = list(zip(problem.X, problem.Y, strict=True))
    unit, rate = np.array(1, problem.X.dtype), np.array(problem.rate, problem.X.dtype)

    def fit(epochs: int) -> list[Any]:
        v, gamma, w, theta = weights = problem.start()
        v_columns, w_columns = v.T, w.T
        for _ in range(epochs):
            for x, y in samples:
                b = expit(x.dot(v) - gamma)
                out = expit(b.dot(w) - theta)
                g = (unit - out) * out * (y - out) * rate
                e = (unit - b) * b * w.dot(g)
                for error, inflow, columns in (g, b, w_columns), (e, x, v_columns):
                    ger(1.0, error, inflow, 1, 1, columns, True, True, True)
                gamma -= e
                theta -= g
        return weights

    return fit


def pytorch(problem: Problem) -> Fit:
    """Eager, with fused operations and no autograd, which would double the time on small batches."""
    import torch

    torch.set_num_threads(1)
    batches, single = list(problem.batches(torch.from_numpy)), problem.batch == 1
    through_sigmoid = torch.ops.aten.sigmoid_backward.default

    @torch.inference_mode()
    def fit(epochs: int) -> list[Any]:
        v, gamma, w, theta = weights = [torch.tensor(weight) for weight in problem.weights]
        gamma, theta, w_columns = gamma.view(1, -1), theta.view(1, -1), w.t()
        for _ in range(epochs):
            for x, y, rate in batches:
                b = gamma.addmm(x, v, beta=-1).sigmoid_()
                out = theta.addmm(b, w, beta=-1).sigmoid_()
                g = through_sigmoid(y - out, out)
                e = through_sigmoid(torch.mm(g, w_columns), b)
                for matrix, threshold, inflow, error in (w, theta, b, g), (v, gamma, x, e):
                    matrix.addmm_(inflow.t(), error, alpha=rate)
                    threshold.add_(error if single else error.sum(dim=0), alpha=-rate)
        return [weight.numpy() for weight in weights]

    return fit


def _scanned(problem: Problem, descend: Callable[[list[Any], Any, Any], list[Any]]) -> Fit:
    """All the epochs in one JAX call, with an unrolled scan and the widest vectors. Needs XLA_FLAGS."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    size, data = problem.batch, (problem.X, problem.Y)
    whole = len(problem.X) - len(problem.X) % size
    stacked = [jnp.asarray(a[:whole].reshape(-1, size, a.shape[1]) if size > 1 else a) for a in data]
    short = [jnp.asarray(a[whole:]) for a in data]
    start = [jnp.asarray(weight) for weight in problem.weights]

    def descend_all(weights: list[Any], stacked: list[Any], short: list[Any], epochs: int) -> Any:
        def epoch(_: int, weights: list[Any]) -> list[Any]:
            weights, _ = jax.lax.scan(
                lambda now, batch: (descend(now, *batch), None), weights, stacked, unroll=4
            )
            return descend(weights, *short) if len(short[0]) else weights

        return jax.lax.fori_loop(0, epochs, epoch, weights)

    jitted = jax.jit(descend_all, compiler_options={"xla_cpu_prefer_vector_width": 512})
    return lambda epochs: [np.asarray(weight) for weight in jitted(start, stacked, short, epochs)]


def tuned_jax(problem: Problem) -> Fit:
    from jax.nn import sigmoid

    def descend(weights: list[Any], x: Any, y: Any) -> list[Any]:
        v, gamma, w, theta = weights
        b = sigmoid(x @ v - gamma)
        out = sigmoid(b @ w - theta)
        g = problem.rate / (len(x) if x.ndim > 1 else 1) * (y - out) * out * (1 - out)
        if x.ndim == 1:
            e = (w @ g) * b * (1 - b)
            return [v + x[:, None] * e, gamma - e, w + b[:, None] * g, theta - g]
        e = (g @ w.T) * b * (1 - b)
        return [v + x.T @ e, gamma - e.sum(axis=0), w + b.T @ g, theta - g.sum(axis=0)]

    return _scanned(problem, descend)


def jax_output(network: str, weights: list[Any], x: Any) -> Any:
    """A built-in network's output, with the weights in the order and shapes that symbp has them."""
    import jax
    import jax.numpy as jnp

    if network == "watermelon":
        v, gamma, w, theta = weights
        return jax.nn.sigmoid(jax.nn.sigmoid(x @ v - gamma) @ w - theta)
    if network == "rbf":
        c, s, w = weights
        return jnp.exp(-((x[..., None, :] - c) ** 2).sum(axis=-1) / (2 * s**2)) @ w
    for matrix, bias in zip(weights[:-2:2], weights[1::2], strict=False):
        x = jnp.tanh(x @ matrix.T + bias)
    z = x @ weights[-2].T + weights[-1]
    return jax.nn.softmax(z) if network == "softmax" else z


def jax_autodiff(network: str, problem: Problem) -> Fit:
    import jax

    def loss(weights: list[Any], x: Any, y: Any) -> Any:
        if network == "softmax":
            return -(y * jax.nn.log_softmax(x @ weights[0].T + weights[1])).sum(axis=-1).mean()
        return ((jax_output(network, weights, x) - y) ** 2).sum(axis=-1).mean() / 2

    def descend(weights: list[Any], x: Any, y: Any) -> list[Any]:
        return [p - problem.rate * g for p, g in zip(weights, jax.grad(loss)(weights, x, y), strict=True)]

    return _scanned(problem, descend)


def jax_prediction(network: str, problem: Problem) -> Callable[[], Any]:
    import jax

    jax.config.update("jax_enable_x64", True)
    jitted = jax.jit(partial(jax_output, network), compiler_options={"xla_cpu_prefer_vector_width": 512})
    weights, X = jax.device_put((problem.weights, problem.X))
    return lambda: np.asarray(jitted(weights, X))


def scikit_learn(problem: Problem) -> Fit:
    """MLPRegressor has no output sigmoid and draws its own weights, so only its time is compared."""
    from sklearn.neural_network import MLPRegressor

    def fit(epochs: int) -> list[Any]:
        model = MLPRegressor(
            hidden_layer_sizes=len(problem.weights[1]),
            activation="logistic",
            solver="sgd",
            alpha=0,
            batch_size=problem.batch,
            learning_rate_init=problem.rate / 50,
            max_iter=epochs,
            n_iter_no_change=epochs,
            shuffle=False,
            momentum=0,
            nesterovs_momentum=False,
            random_state=0,
        )
        with warnings.catch_warnings(action="ignore"):
            model.fit(problem.X, problem.Y)
        return []

    return fit


PEERS: dict[str, Callable[[Problem], Fit]] = {
    "NumPy": numpy_by_hand,
    "NumPy+BLAS": numpy_with_blas,
    "PyTorch": pytorch,
    "JAX": tuned_jax,
    "scikit-learn": scikit_learn,
}
