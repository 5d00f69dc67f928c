"""Formulas and arrays as the NumPy expressions that a person would write."""

import keyword
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from string import ascii_lowercase

from sympy import Add, Expr, Mul, Pow, Rational, S, Symbol

from symbp.errors import DefinitionError
from symbp.network import Apply, Cases, Indicator
from symbp.training.plan import PRIMITIVES, SAMPLE, absorb_sign


class Level(IntEnum):
    """How tightly an expression binds."""

    COMPARISON, SUM, PRODUCT, POWER, ATOM = range(5)


@dataclass(frozen=True)
class Code:
    """An expression, and the labels of the axes of its value."""

    text: str
    level: Level = Level.ATOM
    axes: tuple[str, ...] = ()

    def within(self, level: Level) -> str:
        return self.text if self.level >= level else f"({self.text})"

    def suffixed(self, suffix: str, axes: Iterable[str]) -> Code:
        return Code(self.within(Level.ATOM) + suffix, axes=tuple(axes))

    def ordered(self, axes: Sequence[str]) -> Code:
        wanted = tuple(axis for axis in axes if axis in self.axes)
        if wanted == self.axes:
            return self
        places = ", ".join(str(self.axes.index(axis)) for axis in wanted)
        return self.suffixed(".T" if len(wanted) == 2 else f".transpose({places})", wanted)

    def along(self, axes: Sequence[str]) -> Code:
        """Ready to broadcast against an array with these axes."""
        own = self.ordered(axes)
        spanned = axes[axes.index(own.axes[0]) :] if own.axes else ()
        if len(spanned) == len(own.axes):
            return own
        return own.suffixed(
            f"[{', '.join(':' if axis in own.axes else 'None' for axis in spanned)}]", spanned
        )


class Names:
    """A distinct Python name for each of the user's, as like it as can be. Nothing else of theirs is code."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self._taken = {*reserved, *keyword.kwlist, "__debug__"}
        self._given: dict[tuple[str, str], str] = {}

    def of(self, name: str, kind: str = "array", like: str | None = None) -> str:
        if (kind, name) not in self._given:
            spelled = unicodedata.normalize("NFKC", like or name).replace("'", "_prime")
            kept = "".join(c if f"x{c}".isidentifier() else "_" for c in spelled)
            word = re.sub("_+", "_", kept).strip("_")
            word = word if word.isidentifier() else f"x{word}"
            while word in self._taken:
                word += "_"
            self._taken.add(word)
            self._given[kind, name] = word
        return self._given[kind, name]


class Speller:
    """Spells formulas, and notes the `helpers` and abstract `functions` that they call."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self.helpers: set[str] = set()
        self.functions: dict[str, tuple[str, int]] = {}
        self.sizes: set[Symbol] = set()

    def spell(self, expr: Expr, operands: Mapping[Symbol, Code] | None = None) -> Code:
        self._operands = operands or {}
        return self._code(expr)

    def _code(self, expr: Expr) -> Code:
        if expr in self._operands:
            return self._operands[expr]
        if isinstance(expr, Symbol):
            self.sizes.add(expr)
            return Code(self.names.of(expr.name, "size"))
        if expr in (S.Pi, S.Exp1):
            return Code("np.pi" if expr is S.Pi else "np.e")
        if isinstance(expr, Rational):
            text = str(expr) if max(abs(expr.p), expr.q) < 1000 else repr(float(expr))
            return Code(text.replace("/", " / "), Level.PRODUCT if "/" in text or expr < 0 else Level.ATOM)
        if isinstance(expr, Add):
            return self._sum(expr)
        if isinstance(expr, Mul) or (isinstance(expr, Pow) and expr.exp.is_negative):
            return self._product(expr)
        if isinstance(expr, Pow):
            power = "0.5" if expr.exp is S.Half else self._code(expr.exp).within(Level.ATOM)
            if expr.exp is S.Half and expr.has(*self._operands):
                return self._call("np.sqrt", expr.base)
            return Code(f"{self._code(expr.base).within(Level.ATOM)} ** {power}", Level.POWER)
        if isinstance(expr, Indicator):
            return Code(f"np.where({self._test(expr)}, 1.0, 0.0)")
        if isinstance(expr, Cases):
            return self._cases(expr.branches)
        if isinstance(expr, Apply):
            return self._call(self._function(expr), *expr.arguments)
        self.helpers.add(name := expr.func.__name__)
        return self._call(name if name == "erf" else f"np.{name}", *expr.args)

    def _call(self, function: str, *arguments: Expr) -> Code:
        return Code(f"{function}({', '.join(self._code(x).text for x in arguments)})")

    def _function(self, call: Apply) -> str:
        if call.name in PRIMITIVES:
            self.helpers.add(call.name)
            return call.name
        if len(call.arguments) != 1 or len(call.slots) > 1:
            raise DefinitionError(f"code for {call.name} needs its formula")
        name = self.names.of(call.name + "'" * len(call.slots), "function")
        self.functions[name] = (call.name, len(call.slots))
        return name

    def _sum(self, expr: Add) -> Code:
        terms = sorted(expr.args, key=lambda term: (term.could_extract_minus_sign(), term.is_number))
        text = self._code(terms[0]).within(Level.SUM)
        for term in terms[1:]:
            minus = term.could_extract_minus_sign()
            text += f" {'+-'[minus]} {self._code(-term if minus else term).within(Level.PRODUCT)}"
        return Code(text, Level.SUM)

    def _product(self, expr: Expr) -> Code:
        number, rest = expr.as_coeff_Mul()
        factors = sorted(
            Mul.make_args(rest), key=lambda factor: (not factor.is_number, isinstance(factor, Add))
        )
        if number < 0 and (turned := absorb_sign(factors)):
            number, factors = -number, turned
        low = [f for f in factors if isinstance(f, Pow) and f.exp.is_negative]
        numerator, denominator = (abs(number), 1) if number.q >= 1000 else (abs(number.p), number.q)
        above = [S(numerator)] * (numerator != 1) + [f for f in factors if f not in low]
        below = [S(denominator)] * (denominator != 1) + [1 / f for f in low]
        tests = [f for f in above if isinstance(f, Indicator)] if len(above) > 1 else []
        tests = tests[: len(above) - 1]  # a product of booleans alone could not be negated
        parts = [self._code(f).within(Level.POWER) for f in above if f not in tests]
        text = " * ".join(parts + [f"({self._test(f)})" for f in tests]) or "1"
        if below:
            divisors = " * ".join(self._code(f).within(Level.POWER) for f in below)
            text += f" / {divisors}" if len(below) == 1 else f" / ({divisors})"
        return Code("-" * bool(number < 0) + text, Level.PRODUCT)

    def _test(self, condition: Expr) -> str:
        if isinstance(condition, Mul):
            return " & ".join(f"({self._test(part)})" for part in condition.args)
        if not isinstance(condition, Indicator):
            return f"{self._code(condition).within(Level.SUM)} != 0"
        left, right = (self._code(condition.args[n]).within(Level.SUM) for n in (0, 2))
        return f"{left} {'==' if condition.relation == '=' else condition.relation} {right}"

    def _cases(self, branches: Sequence[tuple[Expr, Expr]]) -> Code:
        condition, value = branches[0]
        if condition == 1:
            return self._code(value)
        return Code(
            f"np.where({self._test(condition)}, {self._code(value).text}, {self._cases(branches[1:]).text})"
        )


def reduction(source: Code, method: str, axes: Sequence[str]) -> Code:
    over = [n for n, axis in enumerate(source.axes) if axis not in axes]
    argument = "" if not axes else f"axis={over[0] if len(over) == 1 else tuple(over)}"
    return source.suffixed(f".{method}({argument})", (a for a in source.axes if a in axes)).ordered(axes)


def contraction(left: Code, right: Code, axes: Sequence[str]) -> Code:
    """With `@` where that says it, and else with `einsum`."""
    inner = [axis for axis in left.axes if axis not in axes]
    if set(left.axes) == set(right.axes):
        other = right.ordered(left.axes)
        text = f"{left.within(Level.PRODUCT)} * {other.within(Level.POWER)}"
        text = f"{left.within(Level.ATOM)} ** 2" if left == other else text
        return reduction(Code(text, Level.PRODUCT, left.axes), "sum", axes)
    for a, b in ((left, right), (right, left)):
        rows, columns = ([axis for axis in x.axes if axis in axes] for x in (a, b))
        if len(inner) == 1 and len(columns) < 2 and rows + columns == list(axes):
            a, b = a.ordered(rows + inner), b.ordered(inner + columns)
            return Code(f"{a.within(Level.PRODUCT)} @ {b.within(Level.POWER)}", Level.PRODUCT, tuple(axes))
    letters: dict[str, str] = {}
    for axis in (*left.axes, *right.axes):
        liked = "s" if axis == SAMPLE else axis[0]
        choices = (c for c in liked + ascii_lowercase if c in ascii_lowercase and c not in letters.values())
        letters[axis] = letters.get(axis) or next(choices)
    one, two, out = ("".join(letters[axis] for axis in x) for x in (left.axes, right.axes, axes))
    return Code(
        f'np.einsum("{one},{two}->{out}", {left.text}, {right.text}, optimize=True)', axes=tuple(axes)
    )
