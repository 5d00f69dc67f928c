"""Entrywise formulas as NumPy functions, through `sympy.lambdify` and a printer of in-place ufunc calls."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from sympy import Add, Expr, Mul, Pow, S, Symbol, exp, lambdify
from sympy.printing.printer import Printer

from symbp.network import Apply, Cases, Indicator, Size
from symbp.network.expressions import nodes
from symbp.training.backend import Floats
from symbp.training.plan import absorb_sign, operand

COMPARISONS = {
    "=": "equal", "!=": "not_equal", "<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal"
}  # fmt: skip
_UFUNCS = "add subtract multiply divide negative reciprocal power square sqrt exp log tanh sin cos atan"


def _erf(x: Floats, out: Floats) -> Floats:
    """NumPy has none, and SciPy's is 10 times as fast as the standard library's."""
    if find_spec("scipy") is None:
        return _copy(np.frompyfunc(math.erf, 1, 1)(x), out)
    from scipy.special import erf

    erf(x, out)
    return out


def _copy(x: Any, out: Floats) -> Floats:
    out[...] = x
    return out


_NAMESPACE: dict[str, Any] = {
    **{name: getattr(np, name) for name in [*_UFUNCS.split(), "logaddexp", *COMPARISONS.values()]},
    "erf": _erf,
    "copy": _copy,
    "maximum": lambda a, b, out: np.maximum(a, b, out=out),
    "select": lambda condition, a, b, out: _copy(np.where(condition, a, b), out),
}


class InPlacePrinter(Printer):
    """Prints `u0 * (1 - u0)` as `multiply(subtract(c0, u0, r0), u0, r0)`.

    The result lands in r0, with r1, r2, ... as scratch; c0, c1, ... are the constants.
    No other name is ever printed.
    """

    def __init__(self) -> None:
        super().__init__()
        self.constants: dict[Expr, str] = {}
        self.registers = 1

    def doprint(self, expr: Expr) -> str:
        code = self._code(expr, 0)
        return f"copy({code}, r0)" if code.isidentifier() else code

    def _is_leaf(self, expr: Expr) -> bool:
        if isinstance(expr, Symbol):
            return True
        plain = (not isinstance(node, Apply | Cases | Indicator) for node in nodes(expr))
        return all(isinstance(symbol, Size) for symbol in expr.free_symbols) and all(plain)

    def _code(self, expr: Expr, r: int) -> str:
        """Code that leaves the value in register r, unless it is at hand, and keeps those below r."""
        if isinstance(expr, Symbol) and not isinstance(expr, Size):
            return str(expr.name)
        if self._is_leaf(expr):
            return self.constants.setdefault(expr, f"c{len(self.constants)}")
        if isinstance(expr, Add):
            signed = [(t.could_extract_minus_sign(), t) for t in expr.args]
            return self._fold([(minus, -t if minus else t) for minus, t in signed], _ADDING, r)
        if isinstance(expr, Mul):
            return self._product(expr, r)
        if isinstance(expr, Pow):
            return self._power(expr, r)
        if isinstance(expr, Indicator):
            return self._call(COMPARISONS[expr.relation], r, expr.args[0], expr.args[2])
        if isinstance(expr, Cases):
            condition, value, *rest = expr.args
            if condition == 1:
                return self._call("copy", r, value)
            return self._call("select", r, condition, value, rest[1] if rest[0] == 1 else Cases(*rest))
        if isinstance(expr, Apply):
            return self._primitive(expr.name, expr.arguments[0], r)
        return self._call(expr.func.__name__, r, *expr.args)

    def _call(self, function: str, r: int, *arguments: Expr) -> str:
        codes, free = [], r
        for argument in arguments:
            codes.append(self._code(argument, free))
            free += not self._is_leaf(argument)
        self.registers = max(self.registers, r + 1)
        return f"{function}({', '.join(codes)}, r{r})"

    def _fold(self, parts: list[tuple[bool, Expr]], names: tuple[str, str, str], r: int) -> str:
        """A sum or a product, whose parts may each be inverted; `names` join, join inverted, and invert."""
        parts.sort(key=lambda part: (part[0], self._is_leaf(part[1])))
        if parts[0][0]:
            return f"{names[2]}({self._fold([(False, x) for _, x in parts], names, r)}, r{r})"
        if len(parts) == 1:
            self.registers = max(self.registers, r + 1)
            return self._code(parts[0][1], r)
        code = self._call(names[parts[1][0]], r, parts[0][1], parts[1][1])
        for inverted, part in parts[2:]:
            code = f"{names[inverted]}({code}, {self._code(part, r + 1)}, r{r})"
        return code

    def _product(self, expr: Mul, r: int) -> str:
        constant = Mul(*(f for f in expr.args if self._is_leaf(f) and not f.free_symbols - f.atoms(Size)))
        factors = [f for f in expr.args if not self._is_leaf(f) or f.free_symbols - f.atoms(Size)]
        if constant == -1 and (turned := absorb_sign(factors)):
            constant, factors = S.One, turned
        below = [isinstance(f, Pow) and f.exp.is_number and bool(f.exp < 0) for f in factors]
        parts = [(low, 1 / f if low else f) for low, f in zip(below, factors, strict=True)]
        return self._fold(parts + [(False, constant)] * (constant != 1), _MULTIPLYING, r)

    def _power(self, expr: Pow, r: int) -> str:
        if expr.exp.is_number and expr.exp < 0:
            return self._fold([(True, expr.base**-expr.exp)], _MULTIPLYING, r)
        if expr.exp in (2, S.Half):
            return self._call("square" if expr.exp == 2 else "sqrt", r, expr.base)
        if expr.exp == 3 and self._is_leaf(expr.base):  # `power` is 20 times slower
            return self._fold([(False, expr.base)] * 3, _MULTIPLYING, r)
        return self._call("power", r, *expr.args)

    def _primitive(self, name: str, u: Expr, r: int) -> str:
        if name == "sigmoid":  # where exp overflows, 1/∞ is the right answer
            return self._code(1 / (1 + exp(-u, evaluate=False)), r)
        return self._call({"softplus": "logaddexp", "relu": "maximum"}[name], r, u, S.Zero)


_ADDING = ("add", "subtract", "negative")
_MULTIPLYING = ("multiply", "divide", "reciprocal")


@dataclass(frozen=True)
class Entrywise:
    """A lambdified formula. It takes the operands, then the constants, then the registers."""

    function: Callable[..., Any]
    constants: tuple[Expr, ...]
    registers: int

    def bound(
        self, operands: Sequence[Floats], registers: Sequence[Floats], sizes: Mapping[str, int]
    ) -> Callable[[], Any]:
        # An array with no axes is a cheaper operand than a Python float.
        constants = [np.array(_number(c, sizes), registers[0].dtype) for c in self.constants]
        return partial(self.function, *operands, *constants, *registers)


def _number(constant: Expr, sizes: Mapping[str, int]) -> float:
    if constant.is_Rational:
        return float(constant.p / constant.q)
    value = constant.xreplace({size: S(sizes[size.name]) for size in constant.atoms(Size)})
    return float(value) if value.is_extended_real else math.nan


@lru_cache(maxsize=1024)
def entrywise(formula: Expr, operands: int) -> Entrywise:
    # Users name the sizes, and lambdify would put those names among the function's globals.
    aliases = {size: Size(f"size{n}") for n, size in enumerate(sorted(formula.atoms(Size), key=str))}
    formula = formula.xreplace(aliases)
    printer = InPlacePrinter()
    printer.doprint(formula)  # to learn which constants and registers the function takes
    names = [*printer.constants.values(), *(f"r{n}" for n in range(printer.registers))]
    arguments = [*map(operand, range(operands)), *map(Symbol, names)]
    function = lambdify(arguments, formula, [_NAMESPACE], printer, use_imps=False, docstring_limit=0)
    real = {alias: size for size, alias in aliases.items()}
    return Entrywise(function, tuple(c.xreplace(real) for c in printer.constants), printer.registers)
