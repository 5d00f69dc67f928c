"""The compiled back end as users meet it: through `Trainer`, in their own processes."""

import os
import signal
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest

from symbp import Trainer, networks
from symbp.errors import DivergenceError, InputError
from symbp.training import compiled
from symbp.training.backend import Descent
from symbp.training.compiled import store
from symbp.training.planner import make_plan

pytest.importorskip("numba")

from symbp.training.compiled import backend, machine


def data(samples=30, inputs=5, outputs=3):
    random = np.random.default_rng(0)
    return random.normal(size=(samples, inputs)), np.eye(outputs)[random.integers(outputs, size=samples)]


def both(network, **settings):
    return [Trainer(network, backend=name, random_state=0, **settings) for name in ("numpy", "numba")]


def test_the_back_ends_shuffle_and_stop_alike():
    X, Y = data()
    plain, fast = (t.fit(X, Y) for t in both("watermelon", epochs=30, early_stopping=True, patience=2))
    assert (plain.backend_, fast.backend_) == ("numpy", "numba")
    np.testing.assert_allclose(fast.loss_curve_, plain.loss_curve_, rtol=1e-12)
    np.testing.assert_allclose(fast.predict(X), plain.predict(X), rtol=1e-12)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("network", "bias"), [("watermelon", "theta"), ("softmax", "b")])
def test_saturated_units_stay_finite(network, bias, dtype):
    X, Y = data()
    init = {bias: [1e4, -1e4, 0]}
    plain, fast = (t.fit(X.astype(dtype), Y, init) for t in both(network, epochs=2, learning_rate=0.1))
    np.testing.assert_allclose(fast.loss_curve_, plain.loss_curve_, rtol=1e-4, equal_nan=False)
    for name, value in fast.params_.items():
        np.testing.assert_allclose(value, plain.params_[name], rtol=1e-4, atol=1e-5, equal_nan=False)


@pytest.mark.parametrize("trainer", both("mlp", activation="relu", layers=1, epochs=50, learning_rate=0.01))
def test_divergence_is_reported_and_the_earlier_fit_stays(trainer):
    X, Y = data()
    before = trainer.fit(X, Y).predict(X)
    with pytest.raises(DivergenceError, match="epoch 1"):
        trainer.fit(X * 1e9, Y)
    np.testing.assert_array_equal(trainer.predict(X), before)


def test_memory_does_not_grow_with_samples_or_epochs():
    def peak(samples, epochs):
        X, Y = data(samples)
        trainer = Trainer(backend="numba", batch_size=None, epochs=epochs).fit(X, Y)
        tracemalloc.start()
        trainer.fit(X, Y)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(100_000, 5) < 1.2 * peak(1000, 1)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal to its own thread")
def test_ctrl_c_inside_a_large_batch_keeps_the_last_finished_epoch(monkeypatch):
    X, Y = data(1000)
    settings = {"backend": "numba", "batch_size": None, "random_state": 0, "learning_rate": 0.5}
    expected = Trainer(epochs=2, **settings).fit(X, Y, validation=(X, Y))
    calls, aside = [], machine.aside

    def interrupted(function, *arguments):
        """The third epoch's thread is interrupted, and runs only once it has been told to stop."""
        calls.append(arguments)

        def run():
            if len(calls) == 3:
                threading.Event().wait(0.05)
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                while not arguments[3]._obj.value:
                    pass
            function(*arguments)

        return aside(run)

    monkeypatch.setattr(backend, "LONG_BATCH", 0)
    monkeypatch.setattr(machine, "aside", interrupted)
    trainer = Trainer(epochs=10, **settings)
    with pytest.raises(KeyboardInterrupt):
        trainer.fit(X, Y, validation=(X, Y))
    assert trainer.loss_curve_ == expected.loss_curve_
    np.testing.assert_array_equal(trainer.params_["v"], expected.params_["v"])
    assert not np.any(calls[2][2]._arr), "a stopped kernel visits no more samples"


@pytest.mark.parametrize(
    ("sizes", "batch", "samples", "epochs", "expected"),
    [
        ((2, 1, 8), 1, 4, 1000, False),
        ((8, 1, 10), 1, 17, 10_000, True),
        ((64, 10, 32), 32, 1797, 5, False),
        ((64, 10, 32), 32, 1797, 1000, True),
    ],
)
def test_auto_compiles_where_the_work_repays_it(sizes, batch, samples, epochs, expected):
    plan = make_plan(networks.load("watermelon"))
    sizes = dict(zip(plan.sizes, sizes, strict=True))
    assert compiled.repays(plan, sizes, np.dtype(float), Descent(batch, 0.1), samples, epochs) == expected


@pytest.mark.parametrize(
    ("cores", "limit", "expected"), [(8, "", False), (1, "", True), (8, "1", True), (8, "0", False)]
)
def test_auto_leaves_large_products_to_blas_only_if_it_has_cores(monkeypatch, cores, limit, expected):
    monkeypatch.setattr(os, "process_cpu_count", lambda: cores)
    for name in compiled.THREAD_LIMITS:
        monkeypatch.setenv(name, limit)
    plan, sizes = make_plan(networks.load("watermelon")), {"d": 784, "q": 512, "l": 10}
    assert compiled.repays(plan, sizes, np.dtype(float), Descent(10_000, 0.1), 10_000, 100) == expected


def test_without_numba_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "symbp.training.compiled.backend", None)
    with pytest.raises(InputError, match="pip install numba"):
        Trainer(backend="numba").fit(*data())


FIT = """
from symbp import Trainer
trainer = Trainer(backend="numba", epochs=3, random_state=0).fit([[0, 1], [1, 0]], [0, 1])
print(trainer.loss_curve_)
"""


def test_processes_share_the_cache_and_mend_it(tmp_path):
    def run(count):
        environment = os.environ | {"SYMBP_CACHE_DIR": str(tmp_path)}
        command = [sys.executable, "-c", FIT]
        processes = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(count)]
        outputs = {process.communicate()[0] for process in processes}
        assert not any(process.returncode for process in processes)
        return outputs

    (output,) = run(2)
    (kernel,) = tmp_path.iterdir()
    written = kernel.stat().st_mtime_ns
    assert run(1) == {output}
    assert kernel.stat().st_mtime_ns == written
    kernel.write_bytes(damaged := kernel.read_bytes()[:-100])
    assert run(1) == {output}
    assert len(kernel.read_bytes()) > len(damaged)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SYMBP_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-1], lambda b: b.replace(b"code", b"coda")])
def test_a_damaged_file_is_not_used(folder, damage):
    store.write("key", b"code")
    assert store.read("key") == b"code"
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert store.read("key") is None


def test_a_file_under_another_name_is_not_used(folder):
    store.write("key", b"code")
    (folder / "key.kernel").rename(folder / "other.kernel")
    assert store.read("other") is None


def test_a_cache_that_cannot_be_written_does_no_harm(folder):
    folder.write_text("a file, where the folder should be")
    assert len(Trainer(hidden=37, backend="numba", epochs=2).fit(*data()).loss_curve_) == 2


def test_the_oldest_files_make_room(folder, monkeypatch):
    monkeypatch.setattr(store, "MOST_FILES", 2)
    for age, key in enumerate("abc"):
        store.write(key, b"code")
        os.utime(folder / f"{key}.kernel", (age, age))
    assert sorted(path.stem for path in folder.iterdir()) == ["b", "c"]
