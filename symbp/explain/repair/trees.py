"""Places in an expression, and changes that leave the rest of it as it was written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sympy import Add, Basic, Expr, Mul, Pow, S

from symbp.network import Apply, Binder, Cases, Derivative, Each, Entry, Indicator, Range
from symbp.network.expressions import add, entries, multiply, nodes, rebuild

Kind = Literal[
    "sign", "term sign", "factor", "missing sum", "extra sum", "limit", "index", "off by one", "transpose",
    "order", "exponent", "symbol", "operator", "bracket", "missing term", "extra term", "path", "other",
]  # fmt: skip


@dataclass(frozen=True)
class Edit:
    """A new right side. `words` has `{0}`, `{1}` for its `parts`, which are written only if it is chosen."""

    kind: Kind
    words: str
    parts: tuple[Expr, ...]
    result: Expr

    def then(self, second: Edit) -> Edit:
        """This edit, and a `second` one that was made of its result."""
        words = second.words.format(*(f"{{{len(self.parts) + n}}}" for n in range(len(second.parts))))
        return Edit(self.kind, f"{self.words}, and {words}", self.parts + second.parts, second.result)


@dataclass(frozen=True, eq=False)
class Site:
    """One occurrence of `node`: argument `position` of `parent`, with the indices of `scope` at hand."""

    node: Expr
    scope: tuple[Range, ...]
    parent: Site | None = None
    position: int = 0

    def put(self, new: Expr) -> Expr:
        """The whole expression with `new` here."""
        if self.parent is None:
            return new
        args = list(self.parent.node.args)
        args[self.position] = new
        return self.parent.put(_joined(self.parent.node, args))

    def under(self, kind: type) -> bool:
        return self.parent is not None and isinstance(self.parent.node, kind)

    @property
    def is_variable(self) -> bool:
        """Whether a derivative is taken by this entry, so that only another entry can stand here."""
        return self.under(Derivative) and self.position == 1

    @property
    def is_divisor(self) -> bool:
        return self.parent is not None and self.under(Pow) and self.parent.node.exp == -1

    @property
    def is_term(self) -> bool:
        """Whether a person would scale this as a whole: not a mere factor, base or variable."""
        return not self.under(Mul) and not self.under(Pow) and not self.under(Derivative)


def sites(expr: Expr, scope: Sequence[Range]) -> list[Site]:
    """Every place that holds a value, outermost first. Indices, limits and exponents are not such places."""
    found = [Site(expr, tuple(scope))]
    for site in found:
        node, inner = site.node, site.scope
        if isinstance(node, Binder):
            inner = (*(r for r in inner if r.index.name != node.range.index.name), node.range)
        found += [Site(node.args[n], inner, site, n) for n in _value_positions(node)]
    return found


def _value_positions(node: Expr) -> Sequence[int]:
    if isinstance(node, Entry | Each):
        return ()
    if isinstance(node, Indicator):
        return [n for n in (0, 2) if node.args[n].has(Entry)]
    if isinstance(node, Binder) or (isinstance(node, Pow) and node.exp.is_number):
        return (0,)
    return range({Apply: 2, Cases: 1}.get(type(node), 0), len(node.args), 2 if isinstance(node, Cases) else 1)


def _joined(node: Expr, args: Sequence[Expr]) -> Expr:
    if isinstance(node, Mul):
        return multiply(*(factor for arg in args for factor in Mul.make_args(arg)))
    if isinstance(node, Add):
        return add(*(term for arg in args for term in Add.make_args(arg)))
    if isinstance(node, Pow) and args[0] is S.One:
        return S.One
    return rebuild(node, args)


def flattened(expr: Expr) -> Expr:
    """The same in the same order, with no product directly in a product, nor a sum of terms in another."""
    if not (positions := _value_positions(expr)):
        return expr
    args = [flattened(arg) if n in positions else arg for n, arg in enumerate(expr.args)]
    return expr if S.Zero in args and isinstance(expr, Mul) else _joined(expr, args)


def replaced(expr: Expr, old: Expr, new: Expr) -> Expr:
    """`new` wherever `old` stands as a value."""
    if expr == old:
        return new
    positions = _value_positions(expr)
    args = [replaced(arg, old, new) if n in positions else arg for n, arg in enumerate(expr.args)]
    return expr if all(a is b for a, b in zip(args, expr.args, strict=True)) else _joined(expr, args)


def differing(a: Expr, b: Expr) -> tuple[Expr, Expr]:
    """What is left of two sides without the terms, factors and sums that they share."""
    if isinstance(a, Binder) and type(a) is type(b) and a.range == b.range:
        return differing(a.body, b.body)
    for kind, join in ((Add, add), (Mul, multiply)):
        ours, theirs = list(kind.make_args(a)), list(kind.make_args(b))
        for part in kind.make_args(a):
            if part in theirs and len(ours) > 1 and len(theirs) > 1:
                ours.remove(part)
                theirs.remove(part)
        if len(ours) < len(kind.make_args(a)):
            return differing(join(*ours), join(*theirs))
    return a, b


def is_name(expr: Expr) -> bool:
    """Whether a side only names what is sought, and is not a formula for it."""
    return isinstance(expr, Entry | Derivative) or (isinstance(expr, Apply) and bool(expr.slots))


def weight(expr: Basic) -> int:
    return sum(1 for _ in nodes(expr))


def divisors(expr: Basic) -> set[str]:
    """The names of the quantities that stand in a denominator."""
    below = (node.base for node in nodes(expr) if isinstance(node, Pow) and node.exp.is_negative)
    return {entry.name for base in below for entry in entries(base)}


def power(base: Expr, exponent: Expr | int) -> Expr:
    if isinstance(base, Pow) and base.exp.is_Rational and S(exponent).is_Integer:
        base, exponent = base.base, base.exp * exponent
    return base if exponent == 1 else Pow(base, exponent, evaluate=bool(base.is_Rational and base != 0))


def is_negative(term: Expr) -> bool:
    return sum(bool(f.is_Rational and f < 0) for f in Mul.make_args(term)) % 2 == 1


def unsigned(term: Expr) -> Expr:
    return negated(term) if is_negative(term) else term


def _is_difference(expr: Expr) -> bool:
    return isinstance(expr, Add) and len(expr.args) == 2 and any(map(is_negative, expr.args))


def negated(expr: Expr) -> Expr:
    """With the other sign, as a person would write it: a difference is turned round."""
    if _is_difference(expr):
        return add(*sorted(map(negated, expr.args), key=is_negative))
    factors = Mul.make_args(expr)
    for n, factor in enumerate(factors if len(factors) > 1 and not is_negative(expr) else ()):
        if _is_difference(factor) and not any(term.is_number for term in factor.args):  # 1 − p stays
            return multiply(*factors[:n], negated(factor), *factors[n + 1 :])
    return scaled(expr, S.NegativeOne)


def scaled(expr: Expr, number: Expr) -> Expr:
    """`expr` times a rational, which merges with the numbers that it has, those of a denominator too."""
    rest = []
    for factor in Mul.make_args(expr):
        inverse = isinstance(factor, Pow) and factor.exp == -1 and abs(number) != 1
        below = Mul.make_args(factor.base) if inverse else ()
        if factor.is_Rational:
            number *= factor
        elif any(f.is_Rational and f != 0 for f in below):
            number /= Mul(*(f for f in below if f.is_Rational))
            rest.append(power(multiply(*(f for f in below if not f.is_Rational)), -1))
        else:
            rest.append(factor)
    return multiply(number, *rest)


def times(expr: Expr, factors: Sequence[Expr]) -> Expr:
    """`expr` with more factors: constants go first, and others last but before a sum."""
    own = list(Mul.make_args(expr))
    for factor in factors:
        if factor.is_Rational:
            own = list(Mul.make_args(scaled(multiply(*own), factor)))
        elif not factor.has(Add, Apply) and not any(entry.indices for entry in entries(factor)):
            own.insert(bool(own[0].is_Rational), factor)
        else:
            own.insert(next((n for n, f in enumerate(own) if isinstance(f, Binder)), len(own)), factor)
    return multiply(*own)
