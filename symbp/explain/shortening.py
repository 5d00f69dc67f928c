"""The search for a short form: fold definitions back into names, cancel, and pull common factors."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from sympy import Add, Basic, Expr, Rational, S

from symbp.explain.algebra import (
    Algebra,
    Monomial,
    Terms,
    atom,
    cost,
    expression,
    number,
    ordered,
    plus,
    product,
    spread,
)
from symbp.explain.proving import holds
from symbp.explain.scopes import Scope, scope_of
from symbp.network import Binder, Derivative, Entry, Index, Indicator, Network, Range, Sum
from symbp.network.expressions import entries, free_indices, nodes, rebuild

MAX_ROUNDS = 40  # each takes the best move; formulas need a handful
MAX_EXPANDED_TERMS = 48

# What to put for one power of a base, or None to look inside it.
Change = Callable[[Expr, Rational, Scope], Terms | None]


@dataclass(frozen=True)
class Fold:
    """`anchor ** power = name / rest`, for all values of the indices of `scope`."""

    anchor: Expr
    power: Rational
    name: Expr
    rest: Expr
    scope: Scope


@lru_cache(maxsize=16384)
def _signature(base: Expr) -> tuple[type, frozenset[str]]:
    return type(base), frozenset(entry.name for entry in entries(base))


@lru_cache(maxsize=4096)
def denominators(expr: Basic) -> frozenset[object]:
    powers = (node for node in nodes(expr) if node.is_Pow and node.exp.is_negative)
    return frozenset(_signature(power.base) for power in powers if power.base.has(Entry))


def _is_delta(base: Basic) -> bool:
    return (
        isinstance(base, Indicator)
        and base.relation == "="
        and all(isinstance(i, Index) for i in base.args[::2])
    )


class Shortener(Algebra):
    """An algebra that knows names, and uses them wherever the result gets shorter."""

    def __init__(self, network: Network, scatter: bool = False) -> None:
        super().__init__(network, scatter)
        self._folds: dict[object, list[Fold]] = {}
        self._constants: dict[Expr, Expr | None] = {}

    def teach(self, name: Expr, value: Expr, ranges: tuple[Range, ...]) -> None:
        """Let `name` stand for `value`. Any one factor of the value can then be traded for the name."""
        scope = scope_of(ranges)
        terms = self.terms(value, scope)
        if len(terms) == 1 and any(isinstance(b, Sum) and p < 0 for b, p in next(iter(terms))):
            # A masked softmax: its derivatives carry the mask, so the name may stand for the rest.
            terms = {frozenset(f for f in m if not self.on_indices(f[0])): c for m, c in terms.items()}
        if self.conditional(terms):
            return
        for monomial, c in self.factored(terms, scope).items():
            for base, power in ordered(monomial):
                if base.free_symbols >= {r.index for r in scope} and cost(base) >= 1:
                    fold = Fold(base, power, name, product(monomial - {(base, power)}, c), scope)
                    self._folds.setdefault(_signature(base), []).append(fold)

    def forget_derivatives(self) -> None:
        """Stop folding into derivatives, whose names are about to be chosen."""
        for folds in self._folds.values():
            folds[:] = [fold for fold in folds if not isinstance(fold.name, Derivative)]

    def shorten(self, terms: Terms, scope: Scope, without: Expr | None = None) -> Terms:
        """The cheapest form that a greedy search finds. It adds no denominator, and never uses `without`."""
        best = self._collected(terms, scope)
        for _ in range(MAX_ROUNDS):
            now = expression(best)
            moves = [self._collected(move, scope) for move in self._moves(best, scope, without)]
            better = min(moves, key=lambda move: cost(expression(move)), default=best)
            if cost(expression(better)) > cost(now) - 0.01:
                break
            best = better
        return best

    def _moves(self, terms: Terms, scope: Scope, without: Expr | None) -> Iterator[Terms]:
        bases = list(dict.fromkeys(nodes(expression(terms))))
        folds = [f for base in bases if isinstance(base, Expr) for f in self._folds.get(_signature(base), ())]
        for fold in dict.fromkeys(folds):
            if without is None or _signature(fold.name) != _signature(without):
                folded = self._mapped(terms, scope, self._folder(fold))
                # Trading x for y/γ would divide by something that may be 0. A mere renaming is safe.
                if not fold.rest.has(Entry) or denominators(expression(folded)) <= denominators(
                    expression(terms)
                ):
                    yield folded
        if any(isinstance(base, Sum) for base in bases):
            yield self._mapped(terms, scope, self._constant_sum)
        if any(isinstance(base, Add) for base in bases[len(terms) > 1 :]):
            yield self._mapped(self.expanded(terms, scope), scope, self._constant_sum)
            yield self._mapped(terms, scope, self._tidy_inside)
        if any(map(_is_delta, bases)):
            yield plus(self._sifted(m, c, scope) for m, c in self.expanded(terms, scope).items())

    def _sifted(self, monomial: Monomial, c: Rational, scope: Scope) -> Terms:
        """Beside δ_ik the two indices are one, so δ_ik p_ik / p_ii is δ_ik."""
        delta = next((base for base, _ in ordered(monomial) if _is_delta(base)), None)
        if delta is None:
            return {monomial: c}
        rest = product(monomial - {(delta, S.One)}, c)
        sifted = self.terms(rest, scope, ((delta.args[2].name, delta.args[0]),))
        return spread(atom(delta), sifted) if cost(expression(sifted)) < cost(rest) else {monomial: c}

    def _mapped(self, terms: Terms, scope: Scope, change: Change) -> Terms:
        """`terms` with a change made at every depth."""
        return plus(
            self.times([number(c), *(self._changed(b, p, scope, change) for b, p in ordered(m))], scope)
            for m, c in terms.items()
        )

    def _changed(self, base: Expr, power: Rational, scope: Scope, change: Change) -> Terms:
        if (result := change(base, power, scope)) is not None:
            return result
        if isinstance(base, Sum):
            r, body = self.opened(base, scope)
            return self.power(self.summed(r, self._mapped(body, (*scope, r), change), scope), power, scope)
        if isinstance(base, Add):
            return self.power(self._mapped(self.terms(base, scope), scope, change), power, scope)
        if not isinstance(base, Entry | Derivative | Binder) and not self.on_indices(base):
            args = [
                expression(self._mapped(self.terms(arg, scope), scope, change))
                if isinstance(arg, Expr)
                else arg
                for arg in base.args
            ]
            base = rebuild(base, args) if args else base
        return atom(base, power)

    # Names.

    def _folder(self, fold: Fold) -> Change:
        def change(base: Expr, power: Rational, scope: Scope) -> Terms | None:
            if _signature(base) == _signature(fold.anchor) and (times := power / fold.power).is_Integer:
                for values in _bindings(fold, base):
                    if self.factored(self.terms(fold.anchor, scope, values), scope) == atom(base):
                        rest = self.power(self.terms(fold.rest, scope, values), S.NegativeOne, scope)
                        value = self.times([self.terms(fold.name, scope, values), rest], scope)
                        return self.power(value, times, scope)
            # A softmax's denominator must stay as it is, to cancel.
            return atom(base, power) if isinstance(base, Sum) and fold.rest.has(Sum) and power < 0 else None

        return change

    def _constant_sum(self, base: Expr, power: Rational, scope: Scope) -> Terms | None:
        """Labels and probabilities sum to 1, and deviations from a mean to 0."""
        if not isinstance(base, Sum) or not isinstance(base.body, Entry | Add) or base.has(Derivative):
            return None
        if base not in self._constants:
            assumed = {assumption.name for assumption in self.network.assumptions}
            read = [self.network.quantities[entry.name] for entry in entries(base.body)]
            special = any(q.name in assumed or (q.body is not None and q.body.has(Sum)) for q in read)
            special |= any(q.body is not None and bool(denominators(q.body)) for q in read)
            options = (S.One, S.Zero) if special else ()
            self._constants[base] = next((c for c in options if holds(self.network, base, c, scope)), None)
        value = self._constants[base]
        return None if value is None else self.power(number(value), power, scope)

    # Brackets.

    def expanded(self, terms: Terms, scope: Scope) -> Terms:
        """Multiplied out, brackets with denominators first so that those cancel."""
        done, pending = list[Terms](), list(terms.items())
        while pending:
            monomial, c = pending.pop()
            brackets = [b for b, p in ordered(monomial) if isinstance(b, Add) and p == 1]
            if len(done) + len(pending) > MAX_EXPANDED_TERMS:
                return terms
            if brackets:
                first = max(brackets, key=lambda b: len(denominators(b)))
                pending += spread({monomial - {(first, S.One)}: c}, self.terms(first, scope)).items()
            else:
                done.append({monomial: c})
        return plus(done)

    def _tidy_inside(self, base: Expr, power: Rational, scope: Scope) -> Terms | None:
        if isinstance(base, Sum):
            r, body = self.opened(base, scope)
            return self.power(self.summed(r, self._best_spread(body, (*scope, r)), scope), power, scope)
        if isinstance(base, Add) and power == 1:
            return self._best_spread(self.terms(base, scope), scope)
        return None

    def _best_spread(self, terms: Terms, scope: Scope) -> Terms:
        options = [self._collected(option, scope) for option in (terms, self.expanded(terms, scope))]
        return min(options, key=lambda option: cost(expression(option)))

    def _collected(self, terms: Terms, scope: Scope) -> Terms:
        """With the factors of all terms pulled out, and then the costliest factor of some."""
        if len(terms) < 2:
            return terms
        whole = self.unwrapped(self.factored(terms, scope), scope)
        if len(whole) < 2:
            return whole
        counts = Counter(pair for m in terms for pair in ordered(m) if pair[0].has(Entry))
        shared = [pair for pair, n in counts.items() if 1 < n < len(terms)]
        if not shared:
            return whole
        best = max(shared, key=lambda pair: (counts[pair] - 1) * cost(pair[0]))
        group = self.factored({m: c for m, c in terms.items() if best in m}, scope)
        others = self._collected({m: c for m, c in terms.items() if best not in m}, scope)
        return min([terms, plus([group, others])], key=lambda option: cost(expression(option)))


def _bindings(fold: Fold, base: Expr) -> Iterator[tuple[tuple[str, Expr], ...]]:
    """The values that the fold's indices might have in `base`, judged by where they stand in entries."""
    free = {index.name for index in free_indices(base)}
    options: dict[str, list[Expr]] = {r.index.name: [] for r in fold.scope}
    for mine, theirs in itertools.product(entries(fold.anchor), entries(base)):
        for index, value in (
            zip(mine.indices, theirs.indices, strict=True) if mine.name == theirs.name else ()
        ):
            known = all(i.name in free for i in free_indices(value))
            if isinstance(index, Index) and known and value not in options.get(index.name, [value]):
                options[index.name].append(value)
    return (tuple(zip(options, choice, strict=True)) for choice in itertools.product(*options.values()))
