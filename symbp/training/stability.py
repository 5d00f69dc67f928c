"""Rewrites that keep a formula finite where the mathematics is. The kernel proves each before it is used.

One idea covers sigmoids, softmaxes and their logarithms, however they are written or spread over definitions:
whatever stands under a logarithm or a fraction bar is split as exp(exponent) · rest, with a harmless rest,
and the exponents are added before anything is raised.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import product

from sympy import Add, Expr, Integer, Mul, Pow, S, exp, factor_terms, log, powsimp, tanh

from symbp.derivatives import open_call
from symbp.errors import DefinitionError
from symbp.kernel import Stuck, prove
from symbp.network import Apply, Assumption, Binder, Cases, Claim, Entry, Indicator, Network, Range, Sum
from symbp.network.expressions import free_indices, fresh, nodes, rebuild, substitute
from symbp.network.functions import maximum, sigmoid, softplus
from symbp.training.plan import PRIMITIVES

LOWEST = -(Integer(10) ** 30)  # stands for −∞ in a maximum, and fits a float32


class Largest(Binder):
    """The maximum of `body`. It only ever shifts exponents, so proofs take it for an arbitrary number."""


def opened(network: Network, expr: Expr) -> Expr:
    """`expr`, tidied by SymPy, with no call left but of primitives and abstract functions."""
    if isinstance(expr, Entry) or not expr.args:
        return expr
    if not isinstance(expr, Apply):
        return rebuild(expr, [opened(network, arg) for arg in expr.args], evaluate=True)
    if expr.name == "relu" and expr.slots:
        return Indicator(opened(network, expr.arguments[0]), ">", 0) if len(expr.slots) == 1 else S.Zero
    if (expr.slots or expr.name not in PRIMITIVES) and (body := open_call(network, expr)) is not None:
        return opened(network, body)
    return Apply(expr.name, expr.slots, *(opened(network, x) for x in expr.arguments))


@dataclass(frozen=True)
class Split:
    """exp(exponent) · rest"""

    exponent: Expr
    rest: Expr


class Stabiliser:
    """Rewrites one network's formulas, in the order in which they run."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.assumptions: list[Assumption] = []
        self._known: dict[str, Expr] = {}  # the forward definitions that a split may look into
        self._fragile: dict[
            str, Expr
        ] = {}  # error terms like y/p, finite only once their readers cancel them
        self._growing: set[str] = set()
        self._overflows = False

    def definition(self, name: str, body: Expr, ranges: tuple[Range, ...]) -> Expr:
        result = self.formula(body, ranges)
        if name not in self.network.graph.recurrent or not body.has(Cases):
            self._known[name] = result
            if self._grows(result) and not result.has(Largest):
                self._growing.add(name)
        return result

    def term(self, name: str, body: Expr, ranges: tuple[Range, ...], recurrent: bool) -> Expr:
        result = self.formula(body, ranges)
        if self._overflows and not recurrent:
            self._fragile[name] = self._inlined(opened(self.network, body))
        return result

    def formula(self, body: Expr, ranges: tuple[Range, ...]) -> Expr:
        """The stable form of `body` if there is one and the kernel proves it; else `body`, opened."""
        plain = opened(self.network, body)
        self._overflows = False
        whole = self._inlined(plain)
        steady = self._steady(whole)
        if steady == whole:
            return plain
        try:
            proof = prove(self.network, Claim(whole, _any_shift(steady, {}), ranges))
        except Stuck, DefinitionError:
            self._overflows = False
            return plain
        self.assumptions += proof.assumptions
        return opened(self.network, steady)

    def _inlined(self, expr: Expr) -> Expr:
        found = [n for n in nodes(expr) if isinstance(n, Entry) and n.name in self._fragile]
        return expr.xreplace({entry: self._at(entry, self._fragile[entry.name]) for entry in found})

    def _at(self, entry: Entry, body: Expr) -> Expr:
        return self.network.quantities[entry.name].at(entry, body, evaluate=True)

    def _behind(self, expr: Expr) -> Expr:
        """What a name stands for."""
        while isinstance(expr, Entry) and expr.name in self._known:
            expr = self._at(expr, self._known[expr.name])
        return expr

    def _steady(self, expr: Expr) -> Expr:
        if isinstance(expr, Entry | Largest) or not expr.args:
            return expr
        if isinstance(expr, log) and (inner := self._split(expr.args[0])).exponent != 0:
            return inner.exponent + _log(inner.rest)
        if isinstance(expr, Mul | Pow) and self._divides(expr):
            return Add(*(self._joined(self._split(term)) for term in self._terms(expr)))
        result = rebuild(expr, [self._steady(arg) for arg in expr.args], evaluate=True)
        bases = [factor.base for factor in Mul.make_args(result) if isinstance(factor, Pow)]
        return powsimp(result, combine="exp") if len(set(bases)) < len(bases) else result

    def _divides(self, expr: Expr) -> bool:
        """Whether `expr` divides by something that can overflow or underflow."""
        if isinstance(expr, Pow) and expr.exp.is_negative:
            return bool(self._split(expr.base).exponent != 0)
        if isinstance(expr, Sum):
            return self._divides(expr.body)
        return isinstance(expr, Add | Mul) and any(map(self._divides, expr.args))

    def _grows(self, expr: Expr) -> bool:
        """Whether `expr` is made of exponentials that nothing bounds, near enough to its top to be split."""
        if isinstance(expr, Entry):
            return expr.name in self._growing
        if isinstance(expr, Pow):
            return bool(expr.exp.is_positive) and self._grows(expr.base)
        if isinstance(expr, Sum):
            return self._grows(expr.body)
        return isinstance(expr, exp) or (isinstance(expr, Add | Mul) and any(map(self._grows, expr.args)))

    def _terms(self, expr: Expr) -> Iterator[Expr]:
        """`expr` multiplied out, as far as is needed to bring exponentials and their divisors together."""
        if isinstance(expr, Pow) and expr.exp.is_Integer and 1 < expr.exp < 5 and isinstance(expr.base, Add):
            parts = [expr.base] * int(expr.exp)
        else:
            parts = list(expr.args) if isinstance(expr, Mul) else []
        if not (self._divides(expr) or self._grows(expr)):
            yield expr
        elif parts:
            yield from (Mul(*choice) for choice in product(*(list(self._terms(part)) for part in parts)))
        elif isinstance(expr, Add):
            yield from (term for arg in expr.args for term in self._terms(arg))
        elif isinstance(expr, Sum):
            yield from (Sum(term, *expr.args[1:]) for term in self._terms(expr.body))
        else:
            yield expr

    def _split(self, expr: Expr) -> Split:
        inner = self._behind(expr)
        if inner is not expr and isinstance(inner, Add | Sum) and not self._worth_opening(expr, inner):
            return Split(S.Zero, expr)
        found = self._split_open(inner)
        if found is not None and found.exponent == 0 and inner is not expr:
            found = None
        return found or Split(S.Zero, expr if isinstance(expr, Entry) else self._steady_inside(expr))

    def _worth_opening(self, name: Expr, body: Expr) -> bool:
        return self._grows(name) or (isinstance(body, Add) and self._complement(body) is not None)

    def _steady_inside(self, expr: Expr) -> Expr:
        if isinstance(expr, log):
            return self._steady(expr)
        return rebuild(expr, [self._steady(arg) for arg in expr.args], evaluate=True) if expr.args else expr

    def _split_open(self, expr: Expr) -> Split | None:
        if isinstance(expr, exp):
            return Split(self._steady(expr.args[0]), S.One)
        if _is_call(expr, "sigmoid"):
            return Split(-softplus(-self._steady(expr.arguments[0])), S.One)
        if isinstance(expr, Mul):
            parts = [self._split(arg) for arg in expr.args]
            return Split(Add(*(p.exponent for p in parts)), Mul(*(p.rest for p in parts)))
        if isinstance(expr, Pow):
            base, power = self._split(expr.base), self._steady(expr.exp)
            return Split(base.exponent * power, base.rest**power)
        if isinstance(expr, Sum) and not _is_shifted(expr) and (self._grows(expr) or self._divides(expr)):
            return self._split_sum(expr)
        return self._split_terms(expr) if isinstance(expr, Add) else None

    def _split_sum(self, total: Sum) -> Split:
        r, body = total.range, self._split(total.body)
        exponent = _canonical(body.exponent)
        fixed, moving = exponent.as_independent(r.index, as_Add=True)
        if r.index not in exponent.free_symbols:
            return Split(exponent, Sum(body.rest, *total.args[1:]))
        masks = Mul(*(f for f in Mul.make_args(body.rest) if isinstance(f, Indicator)))
        # One name for the bound index, so that equal shifts cancel.
        index = fresh(r.index.renamed("m"), {i.name for i in free_indices(total)})
        highest = substitute(
            moving if masks == 1 else Cases(masks, moving, 1, LOWEST), {r.index: index}, True
        )
        shift = Largest(highest, index, r.lo, r.hi)
        return Split(fixed + shift, Sum(body.rest * exp(moving - shift), *total.args[1:]))

    def _complement(self, expr: Add) -> Expr | None:
        """c − c·σ(u) as c·σ(−u), c ± c·tanh(u) as 2c·σ(±2u), and c − c·tanh²(u) as the product of those."""
        constant, other = expr.as_coeff_Add()
        weight, call = other.as_coeff_Mul()
        call, power = self._behind(call).as_base_exp()
        call = self._behind(call)
        if power == 1 and isinstance(call, Add):  # as in 1 − p, with p = ½ + ½ tanh(u)
            merged = _spread(constant + weight * call)
            return self._complement(merged) if isinstance(merged, Add) and merged != expr else None
        if constant == -weight and power == 1 and _is_call(call, "sigmoid"):
            return constant * sigmoid(-call.arguments[0])
        if isinstance(call, tanh) and abs(constant) == abs(weight):
            u = 2 * call.args[0]
            if power == 1:
                return 2 * constant * sigmoid(u * weight / constant)
            if power == 2 and constant == -weight:
                return 4 * constant * sigmoid(u) * sigmoid(-u)
        return None

    def _split_terms(self, expr: Add) -> Split | None:
        if (complement := self._complement(expr)) is not None:
            return self._split(complement)
        if not self._grows(expr):
            common = [e for e in expr.args[0].atoms(Entry) if all(term.has(e) for term in expr.args)]
            factored = factor_terms(expr) if common and not expr.has(Binder) else expr
            return self._split(factored) if isinstance(factored, Mul) else None
        parts = sorted((self._split(term) for term in expr.args), key=lambda part: part.exponent != 0)
        if len(parts) == 2 and parts[0].rest == parts[1].rest:
            first, second = (part.exponent for part in parts)
            return Split(first + softplus(second - first), parts[0].rest)
        shift = reduce(maximum, (part.exponent for part in parts))
        return Split(shift, Add(*(part.rest * exp(part.exponent - shift) for part in parts)))

    def _joined(self, split: Split) -> Expr:
        """exp(k·u − n·softplus(u)) is σ(u)^k · σ(−u)^(n−k); the rest of the exponent is raised as it is."""
        exponent, result = _canonical(split.exponent), split.rest
        for term in Add.make_args(exponent):
            weight, call = term.as_coeff_Mul()
            if _is_call(call, "softplus") and weight.is_Integer and weight < 0:
                u, n = call.arguments[0], int(-weight)
                left = [_spread(exponent - term - k * u) for k in range(n + 1)]
                k = min(range(n + 1), key=lambda k: (left[k] != 0, len(Add.make_args(left[k]))))
                exponent, result = left[k], result * sigmoid(u) ** k * sigmoid(-u) ** (n - k)
        self._overflows |= _is_unbounded(exponent)
        return result * exp(exponent)


def _is_call(expr: Expr, name: str) -> bool:
    return isinstance(expr, Apply) and expr.name == name and not expr.slots


def _is_shifted(total: Sum) -> bool:
    return any(isinstance(f, exp) and f.has(Largest) for f in Mul.make_args(total.body))


def _is_unbounded(exponent: Expr) -> bool:
    """Whether a shift or a softplus is left over that no z in z − max z balances."""
    parts = [term.as_coeff_Mul() for term in Add.make_args(exponent)]
    shifts = [weight for weight, x in parts if isinstance(x, Largest) or _is_call(x, "softplus")]
    return bool(shifts) and (len(shifts) == len(parts) or any(weight > 0 for weight in shifts))


def _spread(expr: Expr) -> Expr:
    """Numbers multiplied into sums, so that equal terms cancel."""
    pairs = (term.as_coeff_Mul() for term in Add.make_args(expr))
    return Add(*(w * part for w, x in pairs for part in Add.make_args(x)))


def _canonical(exponent: Expr) -> Expr:
    """With softplus(−u) as softplus(u) − u, for one choice of sign."""
    terms = []
    for weight, x in (term.as_coeff_Mul() for term in Add.make_args(_spread(exponent))):
        if _is_call(x, "softplus") and x.arguments[0].could_extract_minus_sign():
            x = softplus(-x.arguments[0]) + x.arguments[0]
        terms.append(weight * x)
    return _spread(Add(*terms))


def _log(rest: Expr) -> Expr:
    return -log(rest.base) if isinstance(rest, Pow) and rest.exp == -1 else log(rest)


def _any_shift(expr: Expr, names: dict[Expr, str]) -> Expr:
    """`expr` with an abstract function of its free indices in place of each maximum."""
    if isinstance(expr, Largest):
        return Apply(names.setdefault(expr, f"#shift{len(names)}"), (), *(free_indices(expr) or [S.Zero]))
    return rebuild(expr, [_any_shift(arg, names) for arg in expr.args]) if expr.args else expr
