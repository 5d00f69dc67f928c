"""The compiled back end ends with the weights and losses of the NumPy one."""

from dataclasses import replace
from functools import cache
from unittest.mock import Mock

import numpy as np
import pytest
from explain_examples import EXAMPLES, without_claims

from symbp import networks
from symbp.network import Sum
from symbp.network.expressions import over
from symbp.training.backend import Descent
from symbp.training.compiled import loops, tiling
from symbp.training.compiled.processor import Vectors
from symbp.training.compiled.programs import training_program
from symbp.training.compiled.updates import Method
from symbp.training.numpy_backend import NumpyBackend
from symbp.training.plan import BATCH
from symbp.training.planner import make_plan

pytest.importorskip("numba")

from symbp.training.compiled.backend import NumbaBackend

BUILT_IN = ("watermelon", "softmax", "mlp", "rbf", "rnn", "layernorm", "conv1d", "lstm-cell")
OTHERS = ("gelu", "logistic", "classifier", "tied", "leaky", "two_convolutions", "gated_recurrence")


@cache
def plan_of(name):
    """A layer, whose loss is abstract, gets a squared error."""
    net = EXAMPLES[name]() if name in EXAMPLES else networks.load(name)
    if make_plan(net).loss is None:
        net = net if name in EXAMPLES else without_claims(name)
        output = net.quantities[net.output_name]
        target = net.target("wanted", *(r.index for r in output.ranges))
        error = over(Sum, (output.entry - getattr(target, "entry", target)) ** 2, output.ranges)
        net.put(replace(net.quantities[net.loss_name], body=error))
    return make_plan(net)


def random_arrays(plan, sizes, samples, dtype):
    random, sizes = np.random.default_rng(0), {**sizes, BATCH.name: samples}
    arrays = {}
    for name in plan.inputs + plan.targets + plan.parameters + plan.constants:
        shape = plan.shape(name, sizes)
        # Widths and constants must be positive; matrices of mixed sign keep the units from saturating.
        signed = name in plan.parameters and len(shape) > 1
        arrays[name] = random.uniform(-0.3, 0.3, shape) if signed else random.uniform(0.5, 1, shape)
    return {name: np.array(value, dtype) for name, value in arrays.items()}


def assert_agree(name, sizes, descent, samples=23, dtype=np.float64, shuffle=True, vectors=None):
    plan, dtype = plan_of(name), np.dtype(dtype)
    sizes = dict(zip(plan.sizes, sizes, strict=False)) if not isinstance(sizes, dict) else sizes
    order = np.random.default_rng(1).permuted(np.tile(np.arange(samples), (2, 1)), axis=1)
    results = []
    for backend in NumpyBackend(plan, sizes, dtype), NumbaBackend(plan, sizes, dtype, vectors):
        arrays = random_arrays(plan, sizes, samples, dtype)
        velocities = {p: np.zeros_like(arrays[p]) for p in plan.parameters if descent.momentum}
        # Two calls, so that what is carried from one to the next is tested too.
        rows = (order, order) if shuffle else (range(samples), range(1, samples))
        losses = [backend.train(arrays, velocities, descent, part, 2) for part in rows]
        results.append([losses, *arrays.values(), *velocities.values(), backend.predict(arrays)])
    start, tolerance = random_arrays(plan, sizes, samples, dtype), 500 * np.finfo(dtype).eps
    assert any(np.abs(arrays[p] - start[p]).max() > 10 * tolerance for p in plan.parameters)
    for expected, got in zip(*results, strict=True):
        np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance, equal_nan=False)


@pytest.mark.parametrize("name", BUILT_IN + OTHERS)
def test_networks(name):
    assert_agree(name, [3, 11, 5, 9], Descent(5, 0.002))


@pytest.mark.parametrize("name", ["watermelon", "softmax", "mlp", "rbf", "tied", "gated_recurrence"])
def test_one_sample_at_a_time(name):
    assert_agree(name, [21, 19, 23, 5], Descent(1, 0.002))


@pytest.mark.parametrize(
    ("sizes", "descent", "samples", "dtype", "shuffle"),
    [
        ((1, 1, 1), Descent(1, 0.5), 5, np.float64, False),
        ((8, 1, 10), Descent(1, 0.5), 17, np.float32, True),
        ((1, 3, 1), Descent(4, 0.5), 9, np.float32, False),
        ((67, 3, 33), Descent(1, 0.5), 37, np.float32, False),
        ((131, 7, 129), Descent(1, 0.1), 35, np.float64, True),
        ((128, 16, 128), Descent(13, 0.1), 40, np.float64, False),
        ((9, 2, 17), Descent(1, 0.1, 0.9, 0.01), 11, np.float64, True),
        ((35, 2, 17), Descent(1, 0.1, 0, 0.01), 11, np.float64, False),
        ((35, 2, 17), Descent(1, 0.1, 0.9), 21, np.float64, True),
        ((35, 2, 17), Descent(1, 0.1, 0.9, 0.05), 21, np.float64, True),
        ((9, 2, 17), Descent(7, 0.1, 0.5), 15, np.float32, True),
        ((5, 3, 7), Descent(300, 0.5), 601, np.float64, True),
        ((5, 3, 7), Descent(601, 0.5, 0.9, 0.01), 601, np.float32, False),
    ],
)
def test_sizes_batches_floats_and_aids(sizes, descent, samples, dtype, shuffle):
    assert_agree("watermelon", sizes, descent, samples, dtype, shuffle)


@pytest.mark.parametrize("vectors", [Vectors(8, 2, 32), Vectors(8, 4, 16), Vectors(4, 16, 32)])
def test_other_processors_vector_widths(vectors):
    assert_agree("watermelon", (45, 3, 19), Descent(1, 0.5), dtype=f"f{vectors.itemsize}", vectors=vectors)


@pytest.mark.parametrize(("name", "delayed"), [("watermelon", True), ("softmax", True), ("tied", False)])
def test_only_a_matrix_with_one_use_is_delayed(name, delayed):
    plan = plan_of(name)
    program = training_program(plan, dict.fromkeys(plan.sizes, 64), Method(1), 8)
    assert ("#gram" in str(program)) == delayed


@pytest.mark.parametrize(
    ("name", "sizes", "descent", "samples", "dtype", "vectors"),
    [
        ("watermelon", (37, 35, 41), Descent(25, 0.1), 57, np.float64, None),
        ("watermelon", (37, 35, 41), Descent(25, 0.1, 0.9, 0.01), 51, np.float32, None),
        ("watermelon", (37, 35, 41), Descent(300, 0.5), 557, np.float64, Vectors(8, 8, 32)),
        ("gated_recurrence", (3, 33, 35, 34), Descent(25, 0.002), 31, np.float64, None),
        ("tied", (33, 35), Descent(25, 0.002), 31, np.float64, Vectors(8, 2, 16)),
    ],
)
def test_packed_products(monkeypatch, name, sizes, descent, samples, dtype, vectors):
    monkeypatch.setattr(tiling, "SECOND_CACHE", 0)
    monkeypatch.setattr(tiling, "STRETCH", 16)
    packed = Mock(wraps=loops.write_packed)
    monkeypatch.setattr(loops, "write_packed", packed)
    assert_agree(name, sizes, descent, samples, dtype, vectors=vectors or Vectors(dtype().itemsize, 4, 16))
    assert packed.called
