"""Time `Trainer.fit` against peers on one core: warm fits, first fits, memory, and networks that were not tuned.

Usage: python scripts/bench/training.py [--parts warm,first,memory,other] [--workloads ABCDEF] [--rounds N]
"""

from __future__ import annotations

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

from training_peers import NAMES, PEERS, XLA_FLAGS, Fit, Problem

ONE_CORE = {f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "OMP", "MKL")} | {
    "XLA_FLAGS": XLA_FLAGS
}
PACKAGES = {"PyTorch": "torch", "JAX": "jax", "scikit-learn": "sklearn", "NumPy+BLAS": "scipy"}
FLOATS = ("float64", "float32")
OURS = {"symbp numba": "numba", "symbp numpy": "numpy"}
# Every contestant runs enough epochs to take about this many seconds.
RUN = 0.1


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
        count = 1
        while (taken := seconds(run, count)) < RUN / 2 or (count == 1 and name not in best and taken < 1):
            best[name] = taken  # The first call may have compiled, so it is never the only one.
            count = max(count, int(count * min(RUN / max(taken, 1e-6), 30)))
        epochs[name], best[name] = count, taken / count
    for _ in range(rounds):
        for name, run in runs.items():
            # scikit-learn needs seconds for one epoch of some workloads, and is then far behind.
            if best[name] < 1:
                best[name] = min(best[name], seconds(run, epochs[name]) / epochs[name])
    return best


def table(title: str, *header: str) -> None:
    print(f"\n{title}\n")
    row(*header)
    row(*["---"] * len(header))


def row(*cells: object) -> None:
    print("|", " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells), "|", flush=True)


def verdict(ratio: float, met: bool) -> str:
    return f"{ratio:.2f}{'' if met else ' (missed)'}"


def check_agreement(problem: Problem) -> None:
    """Times mean nothing unless all compute the same thing."""
    few = replace(problem, X=problem.X[:200], Y=problem.Y[:200], batch=min(problem.batch, 200))
    results = {name: make(few)(2) for name, make in contestants().items()}
    tolerance = 1000 * np.finfo(problem.X.dtype).eps
    for name, weights in results.items():
        for got, expected in zip(weights, results["NumPy"], strict=False):
            np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance, err_msg=name)


def warm(options: argparse.Namespace) -> None:
    names = list(contestants())
    table("Warm fits, in µs a sample", "work", "floats", *names, "best peer / numba", "symbp numpy / NumPy")
    for letter in options.workloads:
        work = WORKLOADS[letter]
        for dtype in FLOATS:
            problem = work.problem(dtype)
            check_agreement(problem)
            times = race({name: make(problem) for name, make in contestants().items()}, options.rounds)
            lead = min(times[name] for name in names if name not in OURS) / times["symbp numba"]
            overhead = times["symbp numpy"] / times["NumPy"]
            ratios = verdict(lead, lead >= work.target), verdict(overhead, overhead <= 1.2)
            row(letter, dtype, *(1e6 * times[name] / work.samples for name in names), *ratios)


def first_fit(name: str, cache: str) -> float:
    """A whole new process that fits B for 20 epochs, by the clock."""
    command = [sys.executable, __file__, "--fit-once", name]
    start = time.perf_counter()
    subprocess.run(command, check=True, env=os.environ | {"SYMBP_CACHE_DIR": cache})
    return time.perf_counter() - start


def first(options: argparse.Namespace) -> None:
    runs = {"symbp, nothing cached": "symbp numba", "symbp, cached": "symbp numba", "JAX": "JAX"}
    times: dict[str, float] = {}
    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory() as cache:
            for label, name in runs.items():
                if name in contestants():
                    times[label] = min(times.get(label, np.inf), first_fit(name, cache))
    table("First fit of B in a new process", "", "seconds", "over JAX")
    for (label, taken), most in zip(times.items(), (1.5, 1, 1), strict=False):
        ratio = taken / times.get("JAX", np.nan)
        row(label, taken, verdict(ratio, ratio <= most) if "JAX" in times else "no JAX")


def memory(_: argparse.Namespace) -> None:
    cases = [(samples, epochs) for samples in (2000, 50000) for epochs in (1, 10)]
    table(
        "Peak memory beyond the data, in MB",
        "64-32-10 network",
        *(f"{n} samples, {e} epochs" for n, e in cases),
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
    pass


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
        parser.error('this benchmark needs Numba: pip install "symbp[fast]"')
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
