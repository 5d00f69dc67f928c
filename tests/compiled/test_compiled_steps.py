"""Single steps of a plan, compiled and compared with NumPy."""

import math

import numpy as np
import pytest
import sympy
from sympy import Rational, Symbol

from symbp.network import Size
from symbp.network.expressions import Apply, Cases, Indicator
from symbp.training.compiled.processor import Vectors
from symbp.training.plan import BATCH, Contract, Count, Gather, Loop, Map, Plan, Reduce, Ref, operand

pytest.importorskip("numba")

from symbp.training.compiled.backend import NumbaBackend

LENGTHS = {"i": 5, "j": 19, "k": 3, "u": 1}
u, v = operand(0), operand(1)
i, j, sample = Symbol("i"), Symbol("j"), Symbol("#")
FLOATS = pytest.mark.parametrize("dtype", [np.float64, np.float32])


def ref(text):
    name, _, axes = text.partition(" ")
    return Ref(name, tuple(axes))


def run(steps, given, lengths=LENGTHS, vectors=None):
    """The array "out", after `steps` on the arrays in `given`, which are keyed as "name axes"."""
    refs = [*map(ref, given), *(s.out for step in steps for s in getattr(step, "steps", [step]))]
    shapes = {r.name: tuple(BATCH if axis == "#" else Size(axis) for axis in r.axes) for r in refs}
    arrays = {ref(key).name: value for key, value in given.items()}
    inputs = tuple(name for name in arrays if shapes[name][:1] == (BATCH,))
    constants = tuple(name for name in arrays if name not in inputs)
    plan = Plan(inputs, (), (), constants, shapes, tuple(steps), "out", None, {})
    return NumbaBackend(plan, lengths, arrays[inputs[0]].dtype, vectors).predict(arrays)


def random(*keys, samples=7):
    generator = np.random.default_rng(0)
    return {key: generator.normal(size=[LENGTHS.get(a, samples) for a in ref(key).axes]) for key in keys}


FUNCTIONS = {
    "exp": (sympy.exp(u), np.exp),
    "log": (sympy.log(u), np.log),
    "tanh": (sympy.tanh(u), np.tanh),
    "sigmoid": (Apply("sigmoid", (), u), lambda x: 1 / (1 + np.exp(-x))),
    "softplus": (Apply("softplus", (), u), lambda x: np.logaddexp(0, x)),
    "relu": (Apply("relu", (), u), lambda x: np.maximum(x, 0)),
    "sin": (sympy.sin(u), np.sin),
    "erf": (sympy.erf(u), np.vectorize(math.erf)),
    "root": (u ** Rational(-1, 2), lambda x: 1 / np.sqrt(x)),
    "power": (2**u, np.exp2),
    "cases": (Cases(Indicator(u, ">", 0), sympy.log(u), 1, 3), lambda x: np.where(x > 0, np.log(x), 3)),
}


@FLOATS
@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_are_right_to_rounding_over_the_whole_range(name, dtype):
    formula, exact = FUNCTIONS[name]
    info = np.finfo(dtype)
    sizes = np.exp(np.linspace(math.log(info.smallest_subnormal), math.log(info.max) - 0.1, 3000))
    sizes = np.concatenate(
        [sizes, np.linspace(0, 3, 3000), np.linspace(3, 760, 30000), [1e4, np.inf, np.nan]]
    )
    x = np.concatenate([sizes, -sizes]).astype(dtype)
    got = run([Map(ref("out #"), formula, (ref("x #"),))], {"x #": x})
    with np.errstate(all="ignore"):
        expected = exact(x.astype(np.float64)).astype(dtype)
    # The sigmoid's far tail may err as much as rounding its argument would make it.
    allowance = np.where((name == "sigmoid") & (x < -1), np.minimum(-x, 800), 1)
    floor = 4 * info.smallest_normal if name == "sigmoid" else 2 * info.smallest_subnormal
    wrong = ~np.isclose(got, expected, rtol=5 * info.eps * allowance, atol=floor, equal_nan=True)
    assert not wrong.any(), (x[wrong], got[wrong], expected[wrong])
    if name in ("exp", "sigmoid", "tanh"):
        np.testing.assert_array_equal(got[x == 0], expected[x == 0])


@pytest.mark.parametrize(
    "product",
    [
        "#i,ij->#j",
        "#j,ij->#i",
        "#j,#j->#",
        "#ij,ji->#",
        "#ij,#kj->#ik",
        "#ji,#jk->#ki",
        "#ij,#i->#j",
        "#u,uj->#j",
    ],
)
@pytest.mark.parametrize("vectors", [None, Vectors(8, 2, 16)])
def test_products(product, vectors):
    left, right, out = product.replace("->", ",").split(",")
    given = random(f"a {left}", f"b {right}", samples=101)
    got = run([Contract(ref(f"out {out}"), *map(ref, given))], given, vectors=vectors)
    np.testing.assert_allclose(got, np.einsum(product.replace("#", "s"), *given.values()), atol=1e-13)


@pytest.mark.parametrize("kind", ["sum", "product", "max"])
@pytest.mark.parametrize(("out", "axes"), [("#i", 2), ("#j", 1), ("#", (1, 2))])
def test_reductions_leave_the_padding_out(kind, out, axes):
    x = np.exp(random("x #ij")["x #ij"])
    # The padding is 0, so it becomes NaN here; and the maximum of these negative numbers is not 0.
    steps = [
        Map(ref("t #ij"), -u / sympy.sqrt(u), (ref("x #ij"),)),
        Reduce(ref(f"out {out}"), kind, ref("t #ij")),
    ]
    expected = {"sum": np.sum, "product": np.prod, "max": np.max}[kind](-np.sqrt(x), axes)
    np.testing.assert_allclose(run(steps, {"x #ij": x}), expected, rtol=1e-13)


@pytest.mark.parametrize(
    "position",
    [j + i - 2, j - i, 2 * j - i, (j - i) / 3, i * j, (j - i) ** 2, 2**j - i, i + 16, Size("j") - j],
)
def test_gathers_give_zero_where_there_is_no_entry(position):
    given = random("x #j")
    expected = np.zeros((7, 5, 19))
    for a, b in np.ndindex(5, 19):
        place = position.xreplace({i: Rational(a), j: Rational(b), Size("j"): Rational(19)})
        if place.is_Integer and 0 <= place < 19:
            expected[:, a, b] = given["x #j"][:, int(place)]
    np.testing.assert_array_equal(run([Gather(ref("out #ij"), "x", (sample, position))], given), expected)


@pytest.mark.parametrize("reverse", [False, True])
def test_a_recurrence_is_a_running_sum(reverse):
    given = random("x #ij")
    before = Gather(ref("before #ij"), "out", (sample, i + (1 if reverse else -1), j))
    total = Map(ref("out #ij"), u + v, (ref("before #ij"), ref("x #ij")))
    flip = slice(None, None, -1 if reverse else 1)
    expected = given["x #ij"][:, flip].cumsum(1)[:, flip]
    np.testing.assert_allclose(run([Loop("i", Size("i"), reverse, (before, total))], given), expected)


def test_counting_and_transposing():
    given = random("x #ji")
    steps = [Count(ref("n j")), Map(ref("out #ij"), u * v / Size("k"), (ref("x #ji"), ref("n j")))]
    np.testing.assert_allclose(run(steps, given), given["x #ji"].transpose(0, 2, 1) * np.arange(19) / 3)


@pytest.mark.parametrize(
    ("triple", "features", "expected"),
    [
        ("x86_64-unknown-linux-gnu", "+avx,+avx2,+avx512f", Vectors(4, 16, 32)),
        ("x86_64-pc-windows-msvc", "+avx,+avx2,-avx512f", Vectors(4, 8, 16)),
        ("x86_64-apple-darwin", "-avx,+sse2", Vectors(4, 4, 16)),
        ("arm64-apple-darwin", "", Vectors(4, 4, 32)),
    ],
)
def test_the_vector_width_follows_the_processor(triple, features, expected):
    assert Vectors.of(triple, features, 4) == expected
