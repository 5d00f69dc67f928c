"""Generated gradients against finite differences, and proof that the comparison has teeth."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from sympy import Add, Mul, Rational
from training_networks import SATURATING, USERS
from training_oracle import case, disagreements

from symbp.network import Cases, Entry, Indicator, Sum
from symbp.networks import NAMES
from symbp.training.equations import with_scale
from symbp.training.numpy_backend import NumpyBackend
from symbp.training.planner import plan_of

OWN = [f"own {name}" for name in USERS]


def assert_agreement(c, sizes, arrays, most=None, floor=1e-14):
    differences = c.differences(sizes, arrays, most)
    allowances = c.allowances(sizes, arrays, differences, floor)
    assert disagreements(c.gradients(sizes, arrays), differences, allowances) == []


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_built_ins_agree_with_finite_differences(name, data):
    c = case(name)
    sizes = {size: data.draw(st.integers(1, 4), label=size) for size in c.plan.sizes}
    samples = data.draw(st.integers(1, 3), label="samples")
    shapes = {array: c.shape(array, sizes, samples) for array in c.given}
    arrays = {
        a: data.draw(hnp.arrays(float, s, elements=st.floats(-2, 2)), label=a) for a, s in shapes.items()
    }
    # Hypothesis favours zeros and repeats, which would hide a wrong index.
    rng = np.random.default_rng(0)
    arrays = c.valid({a: x + rng.uniform(-0.1, 0.1, x.shape) for a, x in arrays.items()})
    assert_agreement(c, sizes, arrays, most=3)


@pytest.mark.parametrize("name", OWN)
def test_users_networks_agree_with_finite_differences(name):
    c = case(name)
    sizes, arrays = c.point()
    assert NumpyBackend(c.plan, sizes, float).loss(arrays) == pytest.approx(
        float(c.loss(sizes, arrays)), 1e-12
    )
    assert_agreement(c, sizes, arrays, most=4)


def mutants(expr):
    """The formula with one term's sign flipped, or one factor dropped."""
    if isinstance(expr, Entry | Indicator):
        return
    for n, arg in enumerate(expr.args):
        if (isinstance(expr, Sum) and n > 0) or (isinstance(expr, Cases) and n % 2 == 0):
            continue
        changed = [-arg] if isinstance(expr, Add) else [Rational(1)] if isinstance(expr, Mul) else []
        for part in [*changed, *mutants(arg)]:
            yield expr.func(*expr.args[:n], part, *expr.args[n + 1 :])


def mutated_gradients(c, sizes, arrays):
    for field in ("backward", "gradients"):
        equations = getattr(c.equations, field)
        for n, equation in enumerate(equations):
            for body in dict.fromkeys([-equation.body, *mutants(equation.body)]):
                changed = (*equations[:n], replace(equation, body=body), *equations[n + 1 :])
                plan = plan_of(with_scale(replace(c.equations, **{field: changed})), sampled=True)
                yield f"{equation.name} = {body}", c.gradients(sizes, arrays, plan)


@pytest.mark.parametrize("name", NAMES)
def test_each_sign_flip_and_dropped_factor_is_caught(name):
    c = case(name)
    sizes, arrays = c.point()
    differences = c.differences(sizes, arrays, most=3)
    allowances = c.allowances(sizes, arrays, differences, 1e-14)
    caught = {
        what: disagreements(g, differences, allowances) for what, g in mutated_gradients(c, sizes, arrays)
    }
    assert len(caught) >= 7
    assert [what for what, found in caught.items() if not found] == []


def test_every_mutant_is_caught_with_units_saturated_at_both_ends():
    """At one end alone, b or 1 − b is 1 to seven digits, and dropping it changes nothing."""
    c = case("watermelon")
    sizes, arrays = c.point()
    for name in ("gamma", "theta"):
        arrays[name][:] = np.resize([16, -16], arrays[name].shape)
    differences = c.differences(sizes, arrays)
    allowances = c.allowances(sizes, arrays, differences)
    assert disagreements(c.gradients(sizes, arrays), differences, allowances) == []
    assert max(map(abs, differences.values())) < 1e-5  # the usual absolute tolerance would pass anything
    for what, wrong in mutated_gradients(c, sizes, arrays):
        assert disagreements(wrong, differences, allowances), what


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "name", ["watermelon", "softmax", "attention", "lstm-cell", *(f"own {n}" for n in SATURATING)]
)
def test_finite_silent_and_right_at_huge_pre_activations(name, dtype):
    c = case(name)
    sizes, arrays = c.point(seed=1)
    arrays[c.plan.inputs[0]] *= 100 if name.endswith(" attention") else 30_000
    arrays = {array: x.astype(dtype) for array, x in arrays.items()}
    backend = NumpyBackend(c.plan, sizes, dtype)
    with warnings.catch_warnings(action="error"), np.errstate(all="raise"):
        loss, gradients, output = backend.loss(arrays), backend.gradients(arrays), backend.predict(arrays)
    assert all(np.isfinite(x).all() and x.dtype == dtype for x in [output, *gradients.values()])
    # 120 digits cannot hold 1 − σ(10000), so that loss is checked in the trainer's tests.
    if c.plan.loss and "binary" not in name:
        assert loss == pytest.approx(float(c.loss(sizes, arrays)), 1e-4)
        if dtype is np.float64:
            assert_agreement(c, sizes, arrays, most=2, floor=1e-8)


@pytest.mark.parametrize(
    "name", ["softmax", "rbf", "layernorm", "own softmax, squared error", "own layer norm"]
)
def test_no_jacobian_is_built(name):
    """No array has an axis twice, as a Jacobian would; nor are a weight's gradients kept sample by sample."""
    plan = case(name).plan
    assert all(len(set(shape)) == len(shape) for shape in plan.shapes.values())
    assert sum(len(shape) > 2 for shape in plan.shapes.values()) == (name == "rbf")  # its differences x − c
