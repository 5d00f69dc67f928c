import ast
import inspect
import warnings

import numpy as np
import pytest
from sympy import Symbol
from training_networks import USERS
from training_oracle import DEPTH, case

from symbp import Index, Network, exp, load, sigmoid, softplus
from symbp.kernel import prove
from symbp.network import Claim
from symbp.networks import NAMES
from symbp.training.numpy_backend import NumpyBackend
from symbp.training.standalone import module_source


def module(network, **options):
    source = module_source(network, **options)
    imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert {node.names[0].name for node in imports} <= {"numpy", "math"}
    exec(source, namespace := {})
    return namespace


def call(function, plan, arrays):
    named = {**arrays, "params": {name: arrays[name] for name in plan.parameters}}
    return function(**{name: named[name] for name in inspect.signature(function).parameters})


@pytest.mark.parametrize("name", [*NAMES, *(f"own {name}" for name in USERS)])
def test_the_module_computes_what_the_trainer_does(name):
    c = case(name)
    plan, code = c.plan, module(c.network, depth=DEPTH)
    sizes, arrays = c.point(samples=3 if plan.loss else 1)
    backend = NumpyBackend(plan, sizes, float)
    output, expected = backend.predict(arrays), backend.gradients(arrays)
    if plan.loss:
        assert call(code["loss"], plan, arrays) == pytest.approx(backend.loss(arrays))
    else:  # a layer's module has no axis of samples
        arrays, expected = (
            {n: x[0] if plan.is_sampled(n) else x for n, x in d.items()} for d in (arrays, expected)
        )
        output = output[0]
    outputs = call(code["forward"], plan, arrays)
    assert isinstance(outputs, tuple) == (name == "lstm-cell")  # it hands on its cell state too
    np.testing.assert_allclose(outputs[0] if name == "lstm-cell" else outputs, output, 1e-9, strict=True)
    gradients = call(code["gradients"], plan, arrays)
    assert gradients.keys() == expected.keys()
    for variable, gradient in gradients.items():
        np.testing.assert_allclose(gradient, expected[variable], 1e-9, 1e-13, strict=True)


def test_the_module_learns_xor_and_reads_like_the_book():
    code, rng = module(load("watermelon")), np.random.default_rng(0)
    x, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[0], [1], [1], [0]])
    params = {name: rng.normal(size=shape) for name, shape in code["shapes"](d=2, q=8, l=1).items()}
    for _ in range(1000):
        params = code["update"](params, code["gradients"](params, x, y), 4)
    assert (code["forward"](params, x).round() == y).all()
    with warnings.catch_warnings(action="error"):
        assert np.isfinite(code["gradients"](params, 1e4 * (2 * x - 1), y)["v"]).all()
    assert "    alpha = x @ v\n    b = sigmoid(alpha - gamma)\n" in module_source(load("watermelon"))


def test_the_module_s_sigmoid_is_the_sigmoid():
    u = Symbol("u")
    assert "np.exp(-np.logaddexp(0, -u))" in module_source(load("watermelon"))
    assert prove(Network("none"), Claim(sigmoid(u), exp(-softplus(-u))))


def test_a_matrix_may_come_as_it_stands():
    code, params = module(USERS["design matrix"]()), {"W": np.ones((2, 1)), "b": np.zeros(1)}
    assert code["forward"](params, np.eye(2)).tolist() == [[1], [1]]
    assert code["gradients"](params, np.eye(2), np.zeros((2, 1)))["b"] == 1


def test_a_length_that_the_stride_does_not_fit_is_refused():
    code = module(load("conv1d", stride=2))
    with pytest.raises(ValueError, match="x must have the shape"):
        code["forward"]({"w": np.ones(3), "b": 0}, np.ones(10))


def test_an_abstract_activation_gets_a_stand_in():
    code = module(load("mlp", activation=None))
    assert code["f_prime"](0.3) == pytest.approx((code["f"](0.300001) - code["f"](0.299999)) / 2e-6)


def test_names_stay_text():
    net = Network('"""\nraise SystemExit\n"""')
    i = Index("for", net.sizes("np"))
    w, key = net.parameter(odd := 'w"]\nraise SystemExit #', i), net.parameter("lambda")
    out = net.output("forward", w @ net.input("ｎｐ", i) / i.hi + key)
    net.loss("params", (out - net.target("2\\y")) ** 2)
    gradients = module(net)["gradients"]({odd: np.ones(2), "lambda": 0.0}, np.ones((1, 2)), np.zeros(1))
    assert {name: np.sum(value) for name, value in gradients.items()} == {odd: 2, "lambda": 2}
