"""Sums of products that keep their brackets, as a person's working does.

The kernel's normal form multiplies everything out, which decides equality and reads badly. This one absorbs
deltas, cancels, and collects like terms, but opens a bracket only when asked. A bound index is named by the
height of its sum, so that sums which differ only in that letter are the same base.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cmp_to_key, lru_cache

from sympy import Add, Basic, Expr, Mul, Pow, Rational, S, Symbol, Tuple

from symbp.explain import scopes
from symbp.explain.scopes import Scope, bare, linear, mentions
from symbp.network import Apply, Binder, Cases, Derivative, Entry, Index, Indicator, Network, Range, Sum
from symbp.network.expressions import entries, rebuild, substitute

Monomial = frozenset[tuple[Expr, Rational]]  # bases with their exponents
Terms = dict[Monomial, Rational]
Values = tuple[tuple[str, Expr], ...]  # for indices, by name

UNIT: Monomial = frozenset()
_NEGATION = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
canonical = cmp_to_key(Basic.compare)


def number(value: Rational) -> Terms:
    return {UNIT: value} if value else {}


def atom(base: Expr, power: Rational = S.One) -> Terms:
    return {frozenset({(base, power)}): S.One}


def plus(parts: Iterable[Terms]) -> Terms:
    total: Terms = {}
    for part in parts:
        for monomial, c in part.items():
            total[monomial] = total.get(monomial, S.Zero) + c
    return {monomial: c for monomial, c in total.items() if c}


def spread(a: Terms, b: Terms) -> Terms:
    """The product, multiplied out."""
    return plus(_merge(m, n, c * d) for m, c in a.items() for n, d in b.items())


def _merge(m: Monomial, n: Monomial, c: Rational) -> Terms:
    powers = dict(m)
    for base, power in n:
        total = powers.get(base, S.Zero) + power
        powers[base] = min(total, S.One) if isinstance(base, Indicator) else total
    for base in [base for base in powers if base.is_Rational and base]:  # 1/0 stays a base, undefined
        whole = powers[base].p // powers[base].q
        c, powers[base] = c * base**whole, powers[base] - whole
    return {frozenset(pair for pair in powers.items() if pair[1]): c}


def inverse(monomial: Monomial) -> Terms:
    return {frozenset((base, -power) for base, power in monomial): S.One}


def ordered(monomial: Monomial) -> list[tuple[Expr, Rational]]:
    """A set's order differs from run to run, and results must not."""
    return sorted(monomial, key=lambda pair: canonical(pair[0]))


@lru_cache(maxsize=16384)
def product(monomial: Monomial, c: Rational = S.One) -> Expr:
    factors = sorted((b if p == 1 else Pow(b, p, evaluate=False) for b, p in monomial), key=canonical)
    return Mul(*[c][: c != 1], *factors, evaluate=False)


def expression(terms: Terms) -> Expr:
    return Add(*sorted((product(m, c) for m, c in terms.items()), key=canonical), evaluate=False)


def rewritten(expr: Basic, change: Callable[[Expr], Expr]) -> Expr:
    """`expr` with `change` applied to each node, children first. Indices are left alone."""
    if expr.args and not isinstance(expr, Entry):
        args = [rewritten(arg, change) for arg in expr.args]
        if any(new is not old for new, old in zip(args, expr.args, strict=True)):
            expr = rebuild(expr, args)
    return change(expr)


@lru_cache(maxsize=16384)
def cost(expr: Basic) -> float:
    """About how much there is to read: an entry costs 1."""
    if isinstance(expr, Entry) or (isinstance(expr, Derivative) and isinstance(expr.expression, Entry)):
        return 1
    if not expr.args:
        return 0.02 if expr is S.NegativeOne else 0.2 if expr.is_number else 0.6
    if isinstance(expr, Binder):
        return 1.5 + cost(expr.body)
    if isinstance(expr, Apply):
        return 1.2 + 0.1 * (expr.name == "sigmoid") + sum(map(cost, expr.arguments))
    if isinstance(expr, Indicator):
        return 0.7 + len(entries(expr))
    own = {Add: 0.3 * (len(expr.args) - 1), Mul: 0.0, Pow: 0.1}.get(expr.func, 1.4)
    return own + sum(map(cost, expr.args))


@lru_cache(maxsize=4096)
def _height(expr: Basic) -> int:
    return isinstance(expr, Binder) + max(map(_height, expr.args), default=0)


class Algebra:
    """Brings expressions to `Terms`. With `scatter`, a delta such as [t + k = n] stays inside its sums."""

    def __init__(self, network: Network, scatter: bool = False) -> None:
        self.network, self.scatter = network, scatter
        self._known: dict[tuple[Expr, Scope, Values], Terms] = {}

    def terms(self, expr: Expr, scope: Scope, values: Values = ()) -> Terms:
        """`expr`, with `values` in place of some indices."""
        key = (expr, scope, values)
        if key not in self._known:
            self._known[key] = self._convert(expr, scope, values)
        return self._known[key]

    def on_indices(self, base: Expr) -> bool:
        """Whether `base` is a condition on indices and sizes, and not on values."""
        return isinstance(base, Indicator) and self._integers(base)

    def _integers(self, expr: Expr) -> bool:
        quantities = self.network.quantities
        return (
            not expr.has(Apply, Derivative)
            and all(e.name in quantities and quantities[e.name].role == "size" for e in entries(expr))
            and all(type(symbol) is not Symbol for symbol in expr.free_symbols)
        )

    def conditional(self, terms: Terms) -> bool:
        return any(self.on_indices(base) for monomial in terms for base, _ in monomial)

    # Products and brackets.

    def times(self, parts: Iterable[Terms], scope: Scope) -> Terms:
        """The product. Brackets stay shut, unless they hold a condition that a sum may absorb."""
        total = number(S.One)
        for part in parts:
            total = spread(total, part if self.conditional(part) else self.factored(part, scope))
        return self.unwrapped(total, scope)

    def unwrapped(self, terms: Terms, scope: Scope) -> Terms:
        """A bracket that is only scaled by a number is no bracket."""
        parts = []
        for monomial, c in terms.items():
            alone = len(monomial) == 1 and next(iter(monomial))
            opens = alone and isinstance(alone[0], Add) and alone[1] == 1
            parts.append(spread(number(c), self.terms(alone[0], scope)) if alone and opens else {monomial: c})
        return plus(parts)

    def factored(self, terms: Terms, scope: Scope) -> Terms:
        """One term: the common factors, times a bracket whose leading term is positive."""
        if len(terms) < 2:
            return terms
        powers = [dict(monomial) for monomial in terms]
        common = frozenset(
            (base, min((p[base] for p in powers), key=abs))
            for base, power in powers[0].items()
            if all(p.get(base, S.Zero) * power > 0 for p in powers)
        )
        rest = self.unwrapped(spread(terms, inverse(common)), scope) if common else terms
        if len(rest) < 2:
            return spread(rest, {common: S.One})
        lead = rest[min(rest, key=self._leading)]
        scale = lead if len({abs(c) for c in rest.values()}) == 1 else S(1 if lead > 0 else -1)
        return spread({common: scale}, atom(expression({m: c / scale for m, c in rest.items()})))

    def _leading(self, monomial: Monomial) -> tuple[object, ...]:
        """1 − b, x − μ, ŷ − y, x − c."""
        term = product(monomial)
        known = self.network.quantities
        roles = [known[e.name].role for e in entries(term) if e.name in known]
        late = "target" in roles or "parameter" in roles
        return cost(term), late, -len(term.free_symbols), canonical(term)

    def power(self, terms: Terms, exponent: Rational, scope: Scope) -> Terms:
        if not exponent.is_Integer:
            return self.unwrapped(spread(number(S.One), atom(expression(terms), exponent)), scope)
        if exponent == 1:
            return terms
        if not (single := self.factored(terms, scope)):
            return {} if exponent > 0 else atom(S.Zero, exponent)
        ((monomial, c),) = single.items()
        raised = frozenset((base, power * exponent) for base, power in monomial)
        return self.unwrapped(_merge(UNIT, raised, c**exponent), scope)

    # Conversion.

    def _convert(self, expr: Expr, scope: Scope, values: Values) -> Terms:
        def inner(part: Expr) -> Terms:
            return self.terms(part, scope, values)

        if expr.is_Rational:
            return number(expr)
        if isinstance(expr, Add):
            return plus(map(inner, expr.args))
        if isinstance(expr, Mul):
            return self.times(map(inner, expr.args), scope)
        if isinstance(expr, Pow) and (exponent := expression(inner(expr.exp))).is_Rational:
            return self.power(inner(expr.base), exponent, scope)
        if isinstance(expr, Index):
            return atom(value) if (value := _index(expr, values)).is_Symbol else self.terms(value, scope)
        if isinstance(expr, Binder):
            return self._binder(expr, scope, values)
        if isinstance(expr, Cases):
            return self._cases(expr, scope, values)
        if isinstance(expr, Indicator):
            return self._indicator(expr, scope, values)
        return atom(self._opaque(expr, scope, values))

    def _opaque(self, expr: Expr, scope: Scope, values: Values) -> Expr:
        def inner(part: Expr) -> Expr:
            return expression(self.terms(part, scope, values))

        if isinstance(expr, Entry):
            return Entry(expr.name, *(_index(i, values) for i in expr.indices))
        if isinstance(expr, Apply):
            slots = [Tuple(*(_index(i, values) for i in slot)) for slot in expr.slots]
            return Apply(expr.name, slots, *map(inner, expr.arguments))
        return rebuild(expr, [inner(arg) for arg in expr.args]) if expr.args else expr

    def _indicator(self, expr: Indicator, scope: Scope, values: Values) -> Terms:
        if self._integers(expr):
            return _truth(scopes.settle(_index(scopes.gap(expr), values), expr.relation, scope))
        left, right = (expression(self.terms(side, scope, values)) for side in expr.args[::2])
        if right == 0 and isinstance(left, Add) and len(left.args) == 2:  # u − v > 0 is u > v
            minus, other = sorted(left.args, key=lambda term: Mul.make_args(term)[0] != -1)
            if isinstance(minus, Mul) and minus.args[0] == -1:
                left, right = other, Mul(*minus.args[1:], evaluate=False)
        return atom(Indicator(left, expr.relation, right))

    def _cases(self, expr: Cases, scope: Scope, values: Values) -> Terms:
        parts, earlier = [], number(S.One)
        for condition, value in expr.branches:
            holds = self.terms(condition, scope, values)
            parts.append(self.times([earlier, holds, self.terms(value, scope, values)], scope))
            if isinstance(condition, Indicator):
                opposite = Indicator(condition.args[0], _NEGATION[condition.relation], condition.args[2])
                earlier = spread(earlier, self.terms(opposite, scope, values))
            else:
                earlier = spread(earlier, plus([number(S.One), spread(number(S.NegativeOne), holds)]))
        return plus(parts)

    # Sums.

    def opened(self, binder: Binder, scope: Scope, values: Values = ()) -> tuple[Range, Terms]:
        """The range of a sum, with an index that is new in `scope`, and its body."""
        r = binder.range
        new = Range(bare(f"%{len(scope)}"), _index(r.lo, values), _index(r.hi, values))
        inside = (*(pair for pair in values if pair[0] != r.index.name), (r.index.name, new.index))
        return new, self.terms(binder.body, (*scope, new), inside)

    def _binder(self, binder: Binder, scope: Scope, values: Values) -> Terms:
        r, body = self.opened(binder, scope, values)
        if isinstance(binder, Sum):
            return self.summed(r, body, scope)
        return atom(self._closed(type(binder), r, expression(body), scope))

    def _closed(self, kind: type[Binder], r: Range, body: Expr, scope: Scope) -> Expr:
        index = bare(f"#{_height(body) + 1}")
        renamed = self.terms(body, (*scope, Range(index, r.lo, r.hi)), ((r.index.name, index),))
        return kind(expression(renamed), index, r.lo, r.hi)

    def summed(self, r: Range, body: Terms, scope: Scope) -> Terms:
        if not self.conditional(body):
            body = self.factored(body, (*scope, r))
        return self.unwrapped(plus(self._sum_of_product(r, m, c, scope) for m, c in body.items()), scope)

    def _sum_of_product(self, r: Range, monomial: Monomial, c: Rational, scope: Scope) -> Terms:
        inside = frozenset(pair for pair in monomial if mentions(pair[0], r.index))
        return self.times([{monomial - inside: c}, self._sum_of_varying(r, inside, scope)], scope)

    def _sum_of_varying(self, r: Range, monomial: Monomial, scope: Scope) -> Terms:
        conditions = [base for base, _ in ordered(monomial) if self.on_indices(base)]
        for condition in sorted(conditions, key=lambda c: c.relation != "="):
            rest = product(monomial - {(condition, S.One)})
            if condition.relation == "=":
                if (absorbed := self._absorbed(r, condition, rest, scope)) is not None:
                    return absorbed
            elif part := scopes.narrowed(r, condition, scope):
                return self.summed(part, self.terms(rest, (*scope, part)), scope)
        if not monomial and scopes.nonnegative(count := linear(r.hi - r.lo + 1), scope):
            return self.terms(count, scope)
        return atom(self._closed(Sum, r, product(monomial), scope))

    def _absorbed(self, r: Range, delta: Indicator, rest: Expr, scope: Scope) -> Terms | None:
        """The one term that a delta leaves, if its index is in range."""
        c = scopes.slope(scopes.gap(delta), r.index)
        if c not in (1, -1):
            return None
        value = linear(r.index - scopes.gap(delta) / c)
        guards = [_truth(scopes.at_least_zero(room, scope)) for room in (value - r.lo, r.hi - value)]
        shifting = len(value.atoms(Index)) > 1 or not all(slope in (1, -1) for slope in _slopes(value))
        if self.scatter and shifting and any(map(self.conditional, guards)):
            return None
        return self.times([*guards, self.terms(rest, scope, ((r.index.name, value),))], scope)


def _slopes(value: Expr) -> list[Expr | None]:
    return [scopes.slope(value, index) for index in value.atoms(Index)]


def _truth(condition: Expr) -> Terms:
    return number(condition) if condition.is_Rational else atom(condition)


@lru_cache(maxsize=16384)
def _index(expr: Expr, values: Values) -> Expr:
    by_index: Mapping[Symbol, Expr] = {bare(name): value for name, value in values}
    return linear(substitute(expr, by_index, True))
