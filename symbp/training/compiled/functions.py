"""The operations of a nest, on vectors. The C library's exp, log and tanh take one number at a time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

from symbp.training.compiled.assembly import Assembler, Operand, Value

# ln 2 in two parts. The first has few bits, so its product with an exponent is exact.
LN2_HIGH = 355 / 512
LN2_LOW = -2.121944400546905827679e-4


@dataclass(frozen=True)
class Format:
    """A float type, and the terms that each series needs to reach its precision."""

    mantissa: int
    bias: int
    exp_terms: int
    log_terms: int
    log1p_terms: int


FORMATS = {"double": Format(52, 1023, 11, 10, 16), "float": Format(23, 127, 7, 5, 7)}


def _polynomial(a: Assembler, x: Value, coefficients: Sequence[float]) -> Value:
    """By Estrin's scheme, whose chain of dependent operations is the shortest."""
    terms: list[Operand] = list(coefficients)
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms = [*(_multiply_add(a, high, x, low) for low, high in pairs), *terms[len(terms) // 2 * 2 :]]
        x = a.multiply(x, x)
    return a.alike(terms[0], x)[0]


def _multiply_add(a: Assembler, x: Operand, y: Operand, z: Operand) -> Value:
    return a.intrinsic("fmuladd", x, y, z)


def _at_least(a: Assembler, x: Value, bound: float) -> Value:
    """NaN stays NaN."""
    return a.select(a.compare("olt", x, bound), bound, x)


def _clamped(a: Assembler, x: Value, low: float, high: float) -> Value:
    x = _at_least(a, x, low)
    return a.select(a.compare("ogt", x, high), high, x)


def _rounder(a: Assembler) -> float:
    """Adding this rounds a float to a whole k, and leaves the biased exponent of 2^k in the low bits."""
    kind = FORMATS[a.real]
    return 1.5 * 2.0**kind.mantissa + kind.bias


def _power_of_two(a: Assembler, rounded: Value) -> Value:
    """2^k from k + `_rounder`. It is 0 at k = −bias, and ∞ at bias + 1."""
    bits = a.binary("shl", a.convert("bitcast", rounded, a.bits), FORMATS[a.real].mantissa)
    return a.convert("bitcast", bits, a.real)


def _reduced(a: Assembler, x: Value, sign: float = 1, exact: bool = True) -> tuple[Value, Value]:
    """k + `_rounder` and r, where sign·x = k ln 2 + sign·r. Unless `exact`, r errs as x's last bit does."""
    rounded = _multiply_add(a, x, sign / math.log(2), _rounder(a))
    k = a.subtract(rounded, _rounder(a))
    for part in (LN2_HIGH, LN2_LOW) if exact else (math.log(2),):
        x = _multiply_add(a, k, -sign * part, x)
    return rounded, x


@cache
def _economised(first: int, terms: int) -> tuple[float, ...]:
    """Σ rⁿ / (first + n)! for |r| ≤ ½ ln 2, to a precision that would take Taylor's series two more terms.

    Each further term is cancelled by a multiple of a Chebyshev polynomial, which is small on all the range.
    """
    reach, series = math.log(2) / 2, [1 / math.factorial(first + n) for n in range(terms + 3)]
    while (n := len(series) - 1) >= terms:
        top = series.pop()
        for k in range(1, n // 2 + 1):
            series[n - 2 * k] -= top * n / (n - k) * math.comb(n - k, k) * (-(reach**2) / 4) ** k
    return tuple(series)


def _exp_series(a: Assembler, r: Value, sign: float = 1) -> Value:
    return _polynomial(a, r, [sign**n * c for n, c in enumerate(_economised(0, FORMATS[a.real].exp_terms))])


def exp(a: Assembler, x: Value) -> Value:
    kind = FORMATS[a.real]
    reach = (kind.bias + kind.mantissa + 2) * math.log(2)
    rounded, r = _reduced(a, _clamped(a, x, -reach, reach))
    # 2^k is applied in two halves, so that the result overflows and underflows just where it should.
    half = _multiply_add(a, a.subtract(rounded, _rounder(a)), 0.5, _rounder(a))
    rest = a.add(a.subtract(rounded, half), _rounder(a))
    return a.multiply(a.multiply(_exp_series(a, r), _power_of_two(a, half)), _power_of_two(a, rest))


def sigmoid(a: Assembler, x: Value) -> Value:
    """1 / (1 + e^−x). At the bounds e^−x is exactly ∞ or 0."""
    bias = FORMATS[a.real].bias
    rounded, r = _reduced(a, _clamped(a, x, -(bias + 1) * math.log(2), bias * math.log(2)), -1, exact=False)
    return a.divide(1, _multiply_add(a, _exp_series(a, r, -1), _power_of_two(a, rounded), 1))


def tanh(a: Assembler, x: Value) -> Value:
    """m / (m + 2) with m = e^2x − 1, computed so that it keeps its precision near 0."""
    rounded, r = _reduced(a, _clamped(a, a.add(x, x), -40, 40), exact=False)
    scale = _power_of_two(a, rounded)
    series = _polynomial(a, r, _economised(1, FORMATS[a.real].exp_terms))
    m = _multiply_add(a, series, a.multiply(scale, r), a.subtract(scale, 1))
    return a.divide(m, a.add(m, 2))


def _log1p(a: Assembler, u: Value, terms: int) -> Value:
    """log(1 + u) = 2 artanh(u / (2 + u)), for small u."""
    s = a.divide(u, a.add(u, 2))
    return a.multiply(s, _polynomial(a, a.multiply(s, s), [2 / (2 * n + 1) for n in range(terms)]))


def log(a: Assembler, x: Value) -> Value:
    """k ln 2 + log m, where x = 2^k m and m is between √½ and √2."""
    kind = FORMATS[a.real]
    subnormal = a.compare("olt", x, 2.0 ** (1 - kind.bias))
    bits = a.convert("bitcast", a.select(subnormal, a.multiply(x, 2.0**kind.mantissa), x), a.bits)
    root_half = ((kind.bias - 1) << kind.mantissa) + int((math.sqrt(2) - 1) * 2**kind.mantissa)
    exponent = a.binary("ashr", a.binary("sub", bits, root_half), kind.mantissa)
    m = a.convert("bitcast", a.binary("sub", bits, a.binary("shl", exponent, kind.mantissa)), a.real)
    k = a.convert("sitofp", a.convert("trunc", exponent, "i32"), a.real)
    k = a.subtract(k, a.select(subnormal, kind.mantissa, 0))
    result = _multiply_add(a, k, math.log(2), _log1p(a, a.subtract(m, 1), kind.log_terms))
    result = a.select(a.compare("olt", x, math.inf), result, x)
    return a.select(a.compare("ogt", x, 0), result, a.select(a.compare("oeq", x, 0), -math.inf, math.nan))


def relu(a: Assembler, x: Value) -> Value:
    return _at_least(a, x, 0)


def softplus(a: Assembler, x: Value) -> Value:
    small = exp(a, a.multiply(a.intrinsic("fabs", x), -1))
    return a.add(relu(a, x), _log1p(a, small, FORMATS[a.real].log1p_terms))


def _from_library(function: str, a: Assembler, x: Value) -> Value:
    name = function if a.real == "double" else f"{function}f"
    return a.pack([a.call(name, [a.lane(x, n)], a.real) for n in range(x.lanes)], x.lanes)


def _indicator(test: str, a: Assembler, left: Value, right: Value) -> Value:
    return a.select(a.compare(test, left, right), 1, 0)


def _builtin(name: str) -> Callable[..., Value]:
    return lambda a, *arguments: a.intrinsic(name, *arguments)


TESTS = {"=": "oeq", "!=": "une", "<": "olt", "<=": "ole", ">": "ogt", ">=": "oge"}

OPERATIONS: dict[str, Callable[..., Value]] = {
    "add": Assembler.add,
    "multiply": Assembler.multiply,
    "divide": Assembler.divide,
    # A maximum is only ever subtracted from the entries it came from, so a NaN among them still shows.
    "max": lambda a, x, y: a.select(a.compare("ogt", x, y), x, y),
    "choose": lambda a, condition, yes, no: a.select(a.compare("une", condition, 0), yes, no),
    "power": _builtin("pow"),
    **{name: _builtin(name) for name in ("sqrt", "sin", "cos")},
    **{name: partial(_from_library, name) for name in ("erf", "atan")},
    **{function.__name__: function for function in (exp, log, tanh, sigmoid, softplus, relu)},
    **{relation: partial(_indicator, test) for relation, test in TESTS.items()},
}

IDENTITIES = {"add": -0.0, "multiply": 1.0, "max": -math.inf}
