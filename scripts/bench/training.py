"""Time `Trainer.fit` against peers on one core: warm fits, first fits, memory, and untuned networks.

Usage: python scripts/bench/training.py [--parts warm,first,memory,other] [--workloads ABCDEF] [--rounds N]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).parent))

from tables import row, table, verdict
from training_peers import NAMES, PEERS, XLA_FLAGS, Fit, Problem, jax_autodiff, jax_prediction

ONE_CORE = {f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "OMP", "MKL")} | {
    "XLA_FLAGS": XLA_FLAGS
}
PACKAGES = {"PyTorch": "torch", "JAX": "jax", "scikit-learn": "sklearn", "NumPy+BLAS": "scipy"}
FLOATS = ("float64", "float32")
OURS = {"symbp numba": "numba", "symbp numpy": "numpy"}
# Every contestant runs enough epochs to take about this many seconds.
RUN = 0.1
# The samples that the untuned networks are fitted to, and that they predict.
FITTED, PREDICTED = 1024, 20000


@dataclass(frozen=True)
class Workload:
    d: int
    q: int
    l: int
    samples: int
    batch: int
    target: float = 1.0  # how many times faster than the best peer the compiled back end should be

    def problem(self, dtype: str) -> Problem:
        random = np.random.default_rng(0)
        X, Y = (random.random((self.samples, n), dtype) for n in (self.d, self.l))
        shapes = (self.d, self.q), (self.q,), (self.q, self.l), (self.l,)
        return Problem(X, Y, [random.normal(0, 0.1, shape).astype(dtype) for shape in shapes], self.batch)


WORKLOADS = {
    "A": Workload(8, 10, 1, 17, 1, target=2),
    "B": Workload(64, 32, 10, 1797, 1, target=2),
    "C": Workload(64, 32, 10, 1797, 32, target=2),
    "D": Workload(784, 128, 10, 10000, 1, target=2),
    "E": Workload(784, 128, 10, 10000, 64),
    "F": Workload(784, 512, 10, 10000, 10000),
}


@dataclass(frozen=True)
class Other:
    network: str
    widths: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.network} {'-'.join(map(str, self.widths))}"

    def started(self, backend: str, samples: int, batch: int) -> tuple[Any, Problem]:
        """A trainer after one epoch, and a problem that starts from its weights."""
        from symbp import Trainer

        random, hidden = np.random.default_rng(0), self.widths[1:-1]
        X, Y = random.random((samples, self.widths[0])), random.dirichlet(np.ones(self.widths[-1]), samples)
        settings = {"batch_size": batch, "epochs": 1, "shuffle": False, "random_state": 0, "backend": backend}
        trainer = Trainer(self.network, hidden or None, learning_rate=0.01, **settings).fit(X[:64], Y[:64])
        return trainer, Problem(X, Y, list(trainer.params_.values()), batch, 0.01)

    def fits(self, batch: int) -> dict[str, Callable[[int], Any]]:
        def fit(trainer: Any, problem: Problem, epochs: int) -> list[Any]:
            trainer.epochs, start = epochs, dict(zip(trainer.params_, problem.weights, strict=True))
            return list(trainer.fit(problem.X, problem.Y, init=start).params_.values())

        started = {name: self.started(backend, FITTED, batch) for name, backend in OURS.items()}
        runs: dict[str, Callable[[int], Any]] = {name: partial(fit, *pair) for name, pair in started.items()}
        if find_spec("jax"):
            runs["JAX"] = jax_autodiff(self.network, started["symbp numpy"][1])
        return runs

    def predictions(self) -> dict[str, Callable[[int], Any]]:
        def repeated(call: Callable[[], Any], times: int) -> list[Any]:
            for _ in range(times):
                result = call()
            return [result]

        calls = {}
        for name, backend in OURS.items():
            trainer, problem = self.started(backend, PREDICTED, 32)
            calls[name] = partial(trainer.predict, problem.X)
        if find_spec("jax"):
            calls["JAX"] = jax_prediction(self.network, problem)
        return {name: partial(repeated, call) for name, call in calls.items()}


OTHERS = (
    Other("watermelon", (13, 50, 1)),
    Other("watermelon", (300, 300, 100)),
    Other("softmax", (64, 10)),
    Other("rbf", (16, 32, 3)),
    Other("mlp", (64, 64, 64, 64, 64, 64, 10)),
)


def symbp_fit(backend: str, problem: Problem) -> Fit:
    from symbp import Trainer

    def fit(epochs: int) -> list[Any]:
        settings = {"learning_rate": problem.rate, "batch_size": problem.batch, "epochs": epochs}
        trainer = Trainer(
            "watermelon", hidden=len(problem.weights[1]), shuffle=False, backend=backend, **settings
        )
        trainer.fit(problem.X, problem.Y, init=dict(zip(NAMES, problem.weights, strict=True)))
        return [trainer.params_[name] for name in NAMES]

    return fit


def contestants() -> dict[str, Callable[[Problem], Fit]]:
    ours = {name: partial(symbp_fit, backend) for name, backend in OURS.items()}
    return ours | {name: peer for name, peer in PEERS.items() if find_spec(PACKAGES.get(name, "numpy"))}


def seconds(call: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


def race(runs: Mapping[str, Callable[[int], object]], rounds: int) -> dict[str, float]:
    """Each one's least processor time for one epoch. They take turns, so that noise falls on all alike."""
    epochs, best = {}, {}
    for name, run in runs.items():
        run(count := 1)  # This call may compile.
        while (taken := seconds(run, count)) < RUN / 2:
            count = int(count * min(RUN / max(taken, 1e-6), 30))
        epochs[name], best[name] = count, taken / count
    for _ in range(rounds):
        for name, run in runs.items():
            # scikit-learn needs seconds for one epoch of some workloads, and is then far behind.
            if best[name] < 1:
                best[name] = min(best[name], seconds(run, epochs[name]) / epochs[name])
    return best


def check_agreement(runs: Mapping[str, Fit], dtype: str) -> None:
    """Times mean nothing unless all compute the same thing."""
    results, tolerance = {name: run(2) for name, run in runs.items()}, 1000 * np.finfo(dtype).eps
    for name, weights in results.items():
        for got, expected in zip(weights, results["symbp numpy"], strict=False):
            np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance, err_msg=name)


def warm(options: argparse.Namespace) -> None:
    names = list(contestants())
    table("Warm fits, in µs a sample", "work", "floats", *names, "best peer / numba", "symbp numpy / NumPy")
    for letter in options.workloads:
        work = WORKLOADS[letter]
        for dtype in FLOATS:
            problem = work.problem(dtype)
            few = replace(problem, X=problem.X[:300], Y=problem.Y[:300], batch=min(problem.batch, 300))
            check_agreement({name: make(few) for name, make in contestants().items()}, dtype)
            times = race({name: make(problem) for name, make in contestants().items()}, options.rounds)
            lead = min(times[name] for name in names if name not in OURS) / times["symbp numba"]
            overhead = times["symbp numpy"] / times["NumPy"]
            ratios = verdict(lead, lead >= work.target), verdict(overhead, overhead <= 1.2)
            row(letter, dtype, *(1e6 * times[name] / work.samples for name in names), *ratios)


def first_fit(name: str, cache: str) -> Any:
    """A whole new process that fits B for 20 epochs: its seconds by the clock, and of the processor."""

    def now() -> Any:
        return np.array([time.perf_counter(), os.times().children_user + os.times().children_system])

    command = [sys.executable, __file__, "--fit-once", name]
    start = now()
    subprocess.run(command, check=True, env=os.environ | {"SYMBP_CACHE_DIR": cache})
    return now() - start


def first(options: argparse.Namespace) -> None:
    runs = {"symbp, nothing cached": "symbp numba", "symbp, cached": "symbp numba", "JAX": "JAX"}
    times: dict[str, Any] = {}
    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory() as cache:
            for label, name in runs.items():
                if name in contestants():
                    times[label] = np.minimum(times.get(label, np.inf), first_fit(name, cache))
    table("First fit of B in a new process", "", "clock seconds", "processor seconds", "clock over JAX's")
    for (label, taken), most in zip(times.items(), (1.5, 1, 1), strict=False):
        ratio = taken[0] / times.get("JAX", taken)[0]
        row(label, *taken, verdict(ratio, ratio <= most) if "JAX" in times else "no JAX")


def memory(_: argparse.Namespace) -> None:
    cases = [(samples, epochs) for samples in (2000, 50000) for epochs in (1, 10)]
    table(
        "Peak memory beyond the data, in MB",
        "64-32-10 network",
        *(f"{n} samples, {e} epoch{'s' * (e > 1)}" for n, e in cases),
    )
    for name, backend in OURS.items():
        for batch in (32, None):
            peaks = []
            for samples, epochs in cases:
                fit = symbp_fit(backend, Workload(64, 32, 10, samples, batch or samples).problem("float64"))
                fit(1)
                tracemalloc.start()
                fit(epochs)
                peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
                tracemalloc.stop()
            row(f"{name}, batch {batch or 'of all'}", *peaks)


def other(options: argparse.Namespace) -> None:
    names = [*OURS, *(["JAX"] if find_spec("jax") else [])]
    table("Not tuned: float64, in µs a sample", "network", "batch", *names, "best other / numba")
    for case in OTHERS:
        for batch in (1, 32, None):
            runs, samples = (case.fits(batch), FITTED) if batch else (case.predictions(), PREDICTED)
            check_agreement(runs, "float64")
            times = race(runs, options.rounds)
            lead = min(times[name] for name in names[1:]) / times[names[0]]
            row(case, batch or "predict", *(1e6 * times[name] / samples for name in names), lead)


PARTS = {"warm": warm, "first": first, "memory": memory, "other": other}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if argv is None else list(argv)
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--parts", default=",".join(PARTS), help="which of %(default)s to run")
    parser.add_argument("--workloads", default="".join(WORKLOADS), help="which of %(default)s to fit warm")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the best of this many")
    parser.add_argument("--fit-once", help=argparse.SUPPRESS)
    options = parser.parse_args(arguments)
    if set(options.parts.split(",")) - set(PARTS) or set(options.workloads) - set(WORKLOADS):
        parser.error(f"the parts are {', '.join(PARTS)}, and the workloads {''.join(WORKLOADS)}")
    if not find_spec("numba"):
        parser.error("this benchmark needs Numba: pip install numba")
    # The libraries read their thread counts as they load, so the timing is done by a new process.
    if not ONE_CORE.items() <= os.environ.items():
        sys.stdout.flush()
        return subprocess.call([sys.executable, __file__, *arguments], env=os.environ | ONE_CORE)
    if options.fit_once:
        contestants()[options.fit_once](WORKLOADS["B"].problem("float64"))(20)
        return 0
    for part in options.parts.split(","):
        PARTS[part](options)
    return 0


if __name__ == "__main__":
    sys.exit(main())
