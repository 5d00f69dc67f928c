"""The printer of in-place calls, against SymPy's own evaluation of the same formula."""

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from symbp.network import Apply, Cases, Indicator, Size, relu, sigmoid, softplus
from symbp.training.plan import operand
from symbp.training.spelling import Code, Names, Speller
from symbp.training.ufuncs import entrywise

VALUES = {operand(0): 0.37, operand(1): -1.21, Size("n"): 3}
MEANINGS = {
    "sigmoid": lambda u: 1 / (1 + np.exp(-u)),
    "softplus": lambda u: np.log(1 + np.exp(u)),
    "relu": lambda u: max(u, 0),
}
OPERATIONS = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: -a - b,
    lambda a, b: a * b,
    lambda a, b: -a * (1 - b),
    lambda a, b: a / (2 + b**2),
    lambda a, b: -1 / sympy.sqrt(1 + a**2) / (3 + b**2),
    lambda a, b: (1 + a**2) ** sympy.tanh(b),
    lambda a, b: Indicator(a, "<=", b + sympy.Rational(1, 7)) * b,
    lambda a, b: Cases(Indicator(a, ">", sympy.Rational(1, 7)), b, 1, a),
    lambda a, _: a**3,
    *(lambda a, _, f=f: f(a) for f in (sigmoid, softplus, relu, sympy.sin)),
]
formulas = st.recursive(
    st.sampled_from([*VALUES, sympy.S.Zero, sympy.S(-1), sympy.Rational(2, 3)]),
    lambda inner: st.builds(lambda f, a, b: f(a, b), st.sampled_from(OPERATIONS), inner, inner),
    max_leaves=5,
)


def value(e):
    if e in VALUES or not e.args:
        return float(VALUES.get(e, e))
    if isinstance(e, Apply):
        return MEANINGS[e.name](value(e.arguments[0]))
    if isinstance(e, Indicator):
        return float(bool(sympy.Rel(value(e.args[0]), value(e.args[2]), e.relation)))
    if isinstance(e, Cases):
        return next(value(v) for condition, v in e.branches if value(condition))
    return float(e.func(*map(value, e.args)))


def in_place(formula):
    function = entrywise(formula, 2)
    registers = [np.full(2, np.nan) for _ in range(function.registers)]
    function.bound([np.full(2, VALUES[operand(n)]) for n in range(2)], registers, {"n": 3})()
    return registers[0]


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(formulas)
def test_both_printers_keep_a_formula_s_value(formula):
    text = Speller(Names(())).spell(formula, {operand(n): Code(f"u{n}") for n in range(2)}).text
    spelled = eval(text, {"np": np, **MEANINGS, **{str(symbol): x for symbol, x in VALUES.items()}})
    assert [*in_place(formula), spelled] == pytest.approx([value(formula)] * 3)


def test_a_call_that_is_constant_still_fills_its_array():
    assert in_place(sigmoid(sympy.S.Zero)).tolist() == [0.5, 0.5]
