"""Expressions as LaTeX, in the order and with the brackets that a person would write."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import Any

from sympy import Add, Basic, Expr, Mul, Pow, Rational, S, Symbol, cos, exp, sin, tanh
from sympy.printing.latex import LatexPrinter

from symbp.network import (
    Apply,
    Binder,
    Cases,
    Claim,
    Derivative,
    Each,
    Entry,
    Index,
    Indicator,
    Network,
    Size,
    Sum,
)
from symbp.network.expressions import free_indices
from symbp.printing.templates import default_template, escape, fill, plain_indices, symbols_in_use, template

__all__ = ["TexPrinter", "bracket", "claim_tex", "escape", "join_signed", "template", "tex"]

_RELATIONS = {"=": "=", "!=": r"\neq", "<": "<", "<=": r"\leq", ">": ">", ">=": r"\geq"}
_KNOWN = {"relu": r"\operatorname{ReLU}", "max": r"\max", "min": r"\min"}


def tex(expr: Any, network: Network | None = None, as_written: bool = False) -> str:
    """An expression in the network's notation. With `as_written`, no term or factor changes its place."""
    return TexPrinter(network, as_written).formula(expr)


def claim_tex(claim: Claim, network: Network | None = None) -> str:
    """`left = right`, and the conditions after it."""
    printer = TexPrinter(network)
    taken = [index.name for index in free_indices(claim.left, claim.right)]
    conditions = r",\ ".join(map(printer.condition, claim.conditions))
    sides = f"{printer.formula(claim.left, taken)} = {printer.formula(claim.right, taken)}"
    return sides + (rf" \qquad ({conditions})" if conditions else "")


def bracket(text: str, left: str = "(", right: str = ")") -> str:
    """Brackets, which grow only around something tall."""
    if re.search(r"\\(frac|sum|prod|left|begin|sqrt)", text):
        return rf"\left{left} {text} \right{right}"
    return f"{left}{text}{right}"


def elementary_name(name: str) -> str:
    """One of SymPy's functions, by LaTeX's command for it if there is one."""
    name = "arctan" if name == "atan" else name
    known = name in ("exp", "log", "tanh", "sin", "cos", "arctan")
    return rf"\{name}" if known else rf"\operatorname{{{escape(name)}}}"


def join_signed(terms: Iterable[str]) -> str:
    """Terms that may start with a minus, as one sum."""
    first, *rest = terms
    return first + "".join(f" - {term[1:]}" if term.startswith("-") else f" + {term}" for term in rest)


def _flat(expr: Expr, kind: Any) -> list[Expr]:
    return [part for arg in expr.args for part in _flat(arg, kind)] if isinstance(expr, kind) else [expr]


def _sorted_by_sympy(expr: Expr) -> bool:
    """Whether the order of the arguments is SymPy's, and so says nothing about the author's."""
    args = expr.args[1:] if expr.args[0].is_Number else expr.args
    return not any(a.is_Number or a.func is expr.func for a in args) and all(
        a.compare(b) <= 0 for a, b in pairwise(args)
    )


def _negative(term: Expr) -> bool:
    return sum(bool(f.is_Number and f < 0) for f in _flat(term, Mul)) % 2 == 1


def _is_complement(bracketed: Expr, factor: Expr) -> bool:
    """Whether `bracketed` is 1 − factor."""
    terms = bracketed.args if isinstance(bracketed, Add) else ()
    return len(terms) == 2 and S.One in terms and any(t.args == (S.NegativeOne, factor) for t in terms)


def _is_decimal(number: Rational) -> bool:
    """Whether a fraction was typed as a decimal, as 0.044715 is. It must print exactly."""
    return bool(number.q >= 100 and number.q % 5 == 0 and 10**12 % number.q == 0 and abs(number.p) < 10**12)


def _tall(factor: Expr) -> bool:
    if isinstance(factor, Add) and any(power.exp.is_negative for power in factor.atoms(Pow)):
        return True
    return not isinstance(factor, exp) and bool(factor.has(Binder, Derivative, Cases))


class TexPrinter(LatexPrinter):
    """SymPy's printer, taught our nodes. A sum or product that was built unevaluated keeps its order."""

    printmethod = None  # a node's own `_latex` calls this printer

    def __init__(self, network: Network | None = None, as_written: bool = False) -> None:
        super().__init__()
        self.network, self.as_written = network, as_written
        self.quantities = network.quantities if network else {}

    def formula(self, expr: Any, taken: Iterable[str] = ()) -> str:
        """`expr`, with letters for its sums that differ from those `taken` by the rest of the equation."""
        return self.show(plain_indices(self.network, S(expr, strict=True), set(taken)))

    def show(self, expr: Basic) -> str:
        return str(self._print(expr))

    @cached_property
    def symbols(self) -> set[str]:
        return symbols_in_use(self.network) if self.network else set()

    # Names.

    def pattern(self, entry: Entry) -> str:
        known = self.quantities.get(entry.name)
        return template(known) if known else default_template(entry.name, len(entry.indices))

    def _print_Entry(self, entry: Entry) -> str:
        return fill(self.pattern(entry), [self.show(index).replace(" ", "") for index in entry.indices])

    def _print_Symbol(self, symbol: Symbol, style: str = "plain") -> str:
        if "\\" in symbol.name and re.fullmatch(r"\\[A-Za-z]+", symbol.name):
            return default_template(symbol.name[1:])
        stem = symbol.name.rstrip("'")
        return default_template(stem) + "'" * (len(symbol.name) - len(stem))

    def function_name(self, name: str) -> str:
        function = self.network.functions.get(name) if self.network else None
        if function and function.tex:
            return function.tex
        if name in self.quantities and not self.quantities[name].ranges:
            return template(self.quantities[name])
        if name == "sigmoid" and r"\sigma" not in self.symbols:
            return r"\sigma"
        return _KNOWN.get(name) or re.sub(r"^\\mathrm", r"\\operatorname", default_template(name))

    # Order.

    def _role(self, expr: Expr) -> str:
        if isinstance(expr, Entry) and expr.name in self.quantities:
            quantity = self.quantities[expr.name]
            return "error" if quantity.body is not None and quantity.body.has(Derivative) else quantity.role
        return "error" if isinstance(expr, Derivative) else "size" if isinstance(expr, Size) else ""

    def _factor_rank(self, factor: Expr, factors: Sequence[Expr]) -> tuple[int, int, str]:
        base = factor.base if isinstance(factor, Pow) else factor
        if any(_is_complement(other, base) for other in factors):
            return 5, 0, str(base)  # b stays beside its (1 - b)
        if isinstance(base, Add):
            partner = next((other for other in factors if _is_complement(base, other)), None)
            return (6, 0, "") if partner is None else (5, 0, f"{partner}~")
        if isinstance(base, Entry) or self._role(base):
            rank = {"constant": 1, "size": 1, "parameter": 2, "error": 3}.get(self._role(base), 4)
            indices = base.indices if isinstance(base, Entry) else ()
            return rank, -len(indices), str(indices)
        return (0 if base.is_number else 4 if isinstance(base, Symbol) else 7), 0, ""

    def ordered_factors(self, product: Expr) -> list[Expr]:
        """Constants, parameters, error terms, other entries, brackets, calls; a sum always ends a product."""
        if not isinstance(product, Mul):
            return [product]
        factors = [factor for arg in product.args for factor in self.ordered_factors(arg)]
        if not self.as_written and _sorted_by_sympy(product):
            factors.sort(key=lambda f: self._factor_rank(f, product.args))
        return sorted(factors, key=lambda f: isinstance(f, Binder))

    def _term_rank(self, term: Expr, terms: Sequence[Expr]) -> tuple[bool, int]:
        if term.is_Number:
            leads = term > 0 and all(t is term or _negative(t) or isinstance(t, exp) for t in terms)
            return not leads, -1 if leads else 9
        if not term.has(Entry, Apply):
            return _negative(term), 0 if term.has(Index) else 1
        return _negative(term), {"constant": 3, "parameter": 2}.get(self._role(term), 0)

    def ordered_terms(self, total: Expr) -> list[Expr]:
        """What is added, then what is subtracted; biases and constants last, but 1 − b."""
        if not isinstance(total, Add):
            return [total]
        terms = [term for arg in total.args for term in self.ordered_terms(arg)]
        fixed = self.as_written and total.has(Entry, Apply)  # index arithmetic is always in SymPy's order
        if not fixed and _sorted_by_sympy(total):
            terms.sort(key=lambda term: self._term_rank(term, total.args))
        return terms

    # Arithmetic.

    def signed_terms(self, total: Expr) -> list[str]:
        return [self.show(term) for term in self.ordered_terms(total)]

    def _print_Add(self, expr: Expr, order: Any = None) -> str:
        return join_signed(self.signed_terms(expr))

    def _print_Rational(self, expr: Rational) -> str:
        if _is_decimal(expr):
            return f"{Decimal(expr.p) / expr.q:f}"
        return str(expr.p) if expr.q == 1 else rf"{'-' * (expr.p < 0)}\frac{{{abs(expr.p)}}}{{{expr.q}}}"

    def _print_Mul(self, expr: Expr) -> str:
        above: list[Expr] = []
        below: list[Expr] = []
        top, bottom = 1, 1
        for factor in self.ordered_factors(expr):
            if factor.is_Rational and _is_decimal(factor):
                above.append(abs(factor))
                top *= -1 if factor < 0 else 1
            elif factor.is_Rational:
                top, bottom = top * factor.p, bottom * factor.q
            elif isinstance(factor, Pow) and factor.exp.is_Rational and factor.exp < 0:
                below += (
                    _flat(factor.base, Mul) if factor.exp == -1 else [Pow(factor.base, -factor.exp, False)]
                )
            else:
                above.append(factor)
        above = [S(abs(top))] * (abs(top) != 1) + above
        below = [S(bottom)] * (bottom != 1) + below
        sign = "-" * (top < 0)
        if below:
            return sign + self._fraction(above, below)
        return sign + self.product(above, alone=not sign)

    def _fraction(self, above: list[Expr], below: list[Expr]) -> str:
        """Tall factors, and all that is only scaled by a number or a size, stand after the fraction."""
        after = [f for f in above if _tall(f)]
        if not any(f.has(Entry) for f in below) and not (
            len(above) == 1 and isinstance(above[0], Entry | Symbol)
        ):
            after = [f for f in above if not f.is_number and not isinstance(f, Size)]
        above = [f for f in above if not any(f is g for g in after)]
        fraction = rf"\frac{{{self.product(above)}}}{{{self.product(below)}}}"
        return f"{fraction} {self.product(after, alone=False)}" if after else fraction

    def product(self, factors: Sequence[Expr], alone: bool = True) -> str:
        """Factors side by side. One that is `alone` in its place needs no bracket."""
        if not factors:
            return "1"
        if len(factors) == 1 and alone:
            return self.show(factors[0])
        several = sum(isinstance(f, Binder) for f in factors) > 1
        text, spaced = "", False
        for n, factor in enumerate(factors):
            part = self.factor(factor, last=n == len(factors) - 1 and not several)
            # A thin space keeps `x \, dy` from reading as three letters.
            before, spaced = spaced, bool(re.match(r"d[A-Za-z\\]", part))
            gap = r" \cdot " if part[0].isdigit() else r" \, " if before or spaced else " "
            text += gap * bool(text) + part
        return text

    def factor(self, expr: Expr, last: bool = True) -> str:
        """`expr` as one factor of a product. Only the last may be an open sum."""
        text = self.show(expr)
        open_ended = any(isinstance(f, Binder) for f in _flat(expr, Mul))
        if isinstance(expr, Add) or text.startswith("-") or (open_ended and not last):
            return bracket(text)
        return text

    def _print_Pow(self, expr: Pow) -> str:
        base, power = expr.args
        if power.is_Rational and power < 0:
            return rf"\frac{{1}}{{{self.show(base if power == -1 else Pow(base, -power, False))}}}"
        if power == S.Half:
            return rf"\sqrt{{{self.show(base)}}}"
        text = self.show(base)
        if power.is_Integer and isinstance(base, tanh | sin | cos):
            return re.sub(r"^\\[a-z]+", lambda head: f"{head[0]}^{{{power}}}", text)
        bare = isinstance(base, Entry | Symbol | Apply) or base is S.Pi or (base.is_Integer and base >= 0)
        if not bare or (not isinstance(base, Apply) and re.search(r"[\^' ]|^d.", text)):
            text = bracket(text)
        return f"{text}^{{{power if power.is_Rational else self.show(power)}}}"

    def _print_ExpBase(self, expr: Expr, power: Any = None) -> str:
        argument = self.show(expr.args[0])
        if "e" in self.symbols or len(argument) > 24 or re.search(r"\\(frac|sum)|\^", argument):
            return rf"\exp{bracket(argument)}"
        return f"e^{{{argument}}}"

    def _print_Pi(self, expr: Expr) -> str:
        return r"\pi"

    def _print_Exp1(self, expr: Expr) -> str:
        return r"\exp(1)" if "e" in self.symbols else "e"

    def _print_Function(self, expr: Expr, exp: Any = None) -> str:
        name = expr.func.__name__
        return elementary_name(name) + bracket(", ".join(map(self.show, expr.args)))

    _print_log = _print_Function

    # Our nodes.

    def _print_Binder(self, expr: Binder) -> str:
        if isinstance(expr, Each):
            return self.whole(expr)
        r = expr.range
        symbol = r"\sum" if isinstance(expr, Sum) else r"\prod"
        lo, hi = (self.show(bound) for bound in (r.lo, r.hi))
        return f"{symbol}_{{{self.show(r.index)}={lo}}}^{{{hi}}} {self.factor(expr.body)}"

    _print_Sum = _print_Product = _print_Binder

    def whole(self, expr: Expr) -> str:
        """All the entries of a quantity at once: its symbol without the indices that run."""
        bound = []
        while isinstance(expr, Each):
            bound.append(expr.range.index.name)
            expr = expr.body
        if not isinstance(expr, Entry):
            return bracket(self.show(expr), r"\{", r"\}")
        indices = ["" if isinstance(i, Index) and i.name in bound else self.show(i) for i in expr.indices]
        pattern = self.pattern(expr)
        for n, index in enumerate(indices, 1):
            pattern = pattern if index else re.sub(f",? ?#{n}", "", pattern)
        return fill(re.sub(r"[_^](\{[(\[]?[)\]]?\}|$)", "", pattern.replace("{,", "{")), indices)

    def _print_Apply(self, call: Apply) -> str:
        arguments = ", ".join(map(self.show, call.arguments))
        if call.name == "abs" and not call.slots:
            return rf"\left| {arguments} \right|"
        head = self.function_name(call.name)
        if len(call.arguments) == 1 and all(len(slot) == 1 for slot in call.slots):
            head = (f"{{{head}}}" if call.slots and "^" in head else head) + "'" * len(call.slots)
        else:
            marks = [",".join(map(self.show, [slot[0] + 1, *slot[1:]])) for slot in call.slots]
            head = "".join(rf"\partial_{{{mark}}} " for mark in marks) + head
        return head + bracket(arguments)

    def condition(self, expr: Expr) -> str:
        """An indicator, or a product of them, as the relations that it states."""
        parts = _flat(expr, Mul)
        if not all(isinstance(part, Indicator) for part in parts):
            return f"{self.show(expr)} = 1"
        return r",\ ".join(
            f"{self.show(p.args[0])} {_RELATIONS[p.relation]} {self.show(p.args[2])}" for p in parts
        )

    def _print_Indicator(self, expr: Indicator) -> str:
        sides = expr.args[::2]
        if (
            expr.relation == "="
            and all(isinstance(s, Index) for s in sides)
            and r"\delta" not in self.symbols
        ):
            return fill(r"\delta_{#1#2}", [self.show(side) for side in sides])
        return r"\mathbf{1}" + bracket(self.condition(expr), "[", "]")

    def _print_Cases(self, expr: Cases) -> str:
        rows = [
            f"{self.show(value)} & " + (r"\text{otherwise}" if when == 1 else self.condition(when))
            for when, value in expr.branches
        ]
        return r"\begin{cases} " + r" \\ ".join(rows) + r" \end{cases}"

    def _print_Derivative(self, expr: Derivative) -> str:
        top, bottom = self.show(expr.expression), self.show(expr.variable)
        if isinstance(expr.expression, Entry | Apply):
            return rf"\frac{{\partial {top}}}{{\partial {bottom}}}"
        return rf"\frac{{\partial}}{{\partial {bottom}}} {bracket(top)}"
