"""From a SymPy expression to its normal form. Entries and their derivatives stay atoms until unfolded."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache, partial

import sympy
from sympy import Add, Expr, Mul, Pow, S, Symbol

from symbp import derivatives
from symbp.kernel import functions as fn
from symbp.kernel.corners import Corner
from symbp.kernel.integers import (
    NO_FACTS,
    Facts,
    at_least_zero,
    complement,
    conjuncts,
    implies,
    is_integral,
    knowing,
)
from symbp.kernel.ring import (
    GUARDS,
    ONE,
    POSITIVE,
    Atom,
    Poly,
    Stuck,
    add,
    atom,
    multiply,
    named,
    number,
    subtract,
    work,
)
from symbp.kernel.sums import bind, new_index, within
from symbp.network import Apply, Binder, Cases, Derivative, Direct, Entry, Index, Indicator, Network, Size
from symbp.network.graph import Graph

_ELEMENTARY: dict[object, Callable[[Poly], Poly]] = {
    sympy.exp: fn.exp,
    sympy.log: fn.log,
    sympy.tanh: fn.tanh,
    **{getattr(sympy, name): partial(fn.odd_or_even, name) for name in fn.SYMMETRIC},
}


@dataclass(frozen=True)
class Scope:
    """The values of the indices in reach, and what is known of them.

    While `domain` is a list, every entry met is sure to be evaluated, so its bounds are added to it.
    """

    indices: dict[str, Poly]
    facts: Facts
    domain: list[Poly] | None = None
    # This place is reached just if the facts hold and none of these is 0. None if it is not that simple.
    nonzero: tuple[Poly, ...] | None = ()

    def only_if(self, condition: Poly) -> Scope:
        nonzero = self.nonzero
        if len(condition) != 1 or any(a.kind not in GUARDS for m in condition for a, _ in m):
            unequal = [a for a in named(condition) if a.kind == "eq" and subtract(ONE, a.poly) == condition]
            nonzero = (*nonzero, dict(unequal[0].args[0])) if unequal and nonzero is not None else None
        return Scope(self.indices, knowing(self.facts, conjuncts(condition)), None, nonzero)


class Normaliser:
    def __init__(self, network: Network, direction: str, products: bool) -> None:
        self.network, self.graph, self.direction = network, network.graph, direction
        self.products = products
        self.hot: dict[str, Poly] = {}  # for a one-hot vector, the index of its 1
        self.corners: list[Corner] = []

    def __call__(self, expr: Expr, scope: Scope) -> Poly:
        work.spend(1)
        if isinstance(expr, Symbol):
            if isinstance(expr, Index):
                return scope.indices[expr.name]
            is_size = isinstance(expr, Size)
            return atom(
                "size" if is_size else "real", expr.name, sign=POSITIVE * is_size, integer=is_size
            ).poly
        if expr.is_Rational:
            return number(Fraction(int(expr.p), int(expr.q)))
        if isinstance(expr, Entry):
            return self._entry(expr, scope)
        if isinstance(expr, Add):
            return add(*(self(term, scope) for term in expr.args))
        if isinstance(expr, Mul):
            return self._product(expr, scope)
        if isinstance(expr, Pow):
            return self._power(expr.base, self(expr.exp, scope), scope)
        if isinstance(expr, Binder):
            return self._binder(expr, scope)
        if isinstance(expr, Indicator):
            left, _, right = expr.args
            return fn.compare(subtract(self(left, scope), self(right, scope)), expr.relation, scope.facts)
        if isinstance(expr, Cases):
            return self._cases(expr, scope)
        if isinstance(expr, Apply):
            return self._call(expr, scope)
        if isinstance(expr, Derivative):
            return self._derivative(expr, scope)
        if expr.func in _ELEMENTARY:
            return _ELEMENTARY[expr.func](self(expr.args[0], scope))
        if expr in (S.Pi, S.Exp1):
            return atom("real", "π ", sign=POSITIVE).poly if expr is S.Pi else fn.exp(ONE)
        raise Stuck(f"the kernel has no rule for {expr}")

    def _product(self, expr: Mul, scope: Scope) -> Poly:
        """An indicator that is 0 switches the other factors off, defined or not."""
        masks = [self(factor, scope) for factor in expr.args if isinstance(factor, Indicator)]
        if not (mask := multiply(*masks)):
            return {}
        inside = scope.only_if(mask) if masks else scope
        return multiply(mask, *(self(f, inside) for f in expr.args if not isinstance(f, Indicator)))

    def _power(self, base: Expr, exponent: Poly, scope: Scope) -> Poly:
        """Integer powers go to the factors before these are multiplied out, since nothing here factorises."""
        if not any(exponent) and (e := exponent.get((), 0)).denominator == 1:
            if isinstance(base, Mul) and not base.has(Indicator):
                return multiply(*(self._power(factor, exponent, scope) for factor in base.args))
            if isinstance(base, Pow) and base.exp.is_Rational:
                return self._power(base.base, number(e * Fraction(int(base.exp.p), int(base.exp.q))), scope)
        value = self(base, scope)
        if exponent.get((), 0) < 0:
            fn.check_denominator(value, scope.facts)
        return fn.raised(value, exponent)

    def _binder(self, expr: Binder, scope: Scope) -> Poly:
        r, index = expr.range, new_index()
        lo, hi = self(r.lo, scope), self(r.hi, scope)
        if not all(is_integral(p) and all(c.denominator == 1 for c in p.values()) for p in (lo, hi)):
            raise Stuck(f"the limits {r} are not integers")
        domain = scope.domain if scope.domain is None or implies(scope.facts, subtract(hi, lo)) else None
        indices, facts = scope.indices | {r.index.name: index.poly}, within(scope.facts, index, lo, hi)
        inside = Scope(indices, facts, domain, scope.nonzero)
        return bind(type(expr).__name__.lower(), index, lo, hi, self(expr.body, inside), scope.facts)

    def _cases(self, expr: Cases, scope: Scope) -> Poly:
        scope, terms, remaining = replace(scope, domain=None), [], ONE
        for condition, value in expr.branches:
            test = remaining and self(condition, scope)
            if holds := multiply(remaining, test):
                terms.append(multiply(holds, self(value, scope.only_if(holds))))
                remaining = multiply(remaining, complement(test, scope.facts))
        for a in named(remaining):
            if a.kind == "zero" and a.poly == remaining:  # no case covers this point, so it is undefined
                self._exclude(dict(a.args[0]), scope)
        return add(*terms)

    def _exclude(self, argument: Poly, scope: Scope) -> None:
        if scope.nonzero is not None:
            self.corners.append(Corner(argument, scope.facts, scope.nonzero))

    def _call(self, call: Apply, scope: Scope) -> Poly:
        if (body := derivatives.open_call(self.network, call)) is not None:
            for gap in derivatives.boundaries(self.network, call) if call.slots else ():
                self._exclude(self(gap, scope), scope)
            return self(body, scope)
        args = [self(argument, scope) for argument in call.arguments]
        if call.name == "relu":
            (p,) = args
            if call.slots:
                self._exclude(p, scope)
            return [multiply(p, fn.ramp_slope(p)), fn.ramp_slope(p), {}][min(len(call.slots), 2)]
        slots = sorted(call.slots, key=lambda slot: int(slot[0]))  # mixed derivatives commute
        components = [self(index, scope) for slot in slots for index in slot[1:]]
        label = (call.name, len(args), tuple(int(slot[0]) for slot in slots))
        return atom("call", label, *args, *components).poly

    def _indices(self, entry: Entry, scope: Scope) -> list[Poly]:
        indices = [self(index, scope) for index in entry.indices]
        if len(indices) != len(self.network.quantities[entry.name].ranges):
            raise Stuck(f"{entry} has the wrong number of indices")
        for axis, index in enumerate(indices) if scope.domain is not None else ():
            lo, hi = self.axis(entry.name, indices, axis)
            scope.domain.extend([subtract(index, lo), subtract(hi, index)])  # type: ignore[union-attr]
        return indices

    def _scope_of(self, name: str, indices: list[Poly], facts: Facts) -> Scope:
        ranges = self.network.quantities[name].ranges
        return Scope({r.index.name: index for r, index in zip(ranges, indices, strict=True)}, facts)

    def axis(self, name: str, indices: list[Poly], axis: int) -> tuple[Poly, Poly]:
        r, scope = self.network.quantities[name].ranges[axis], self._scope_of(name, indices, NO_FACTS)
        return self(r.lo, scope), self(r.hi, scope)

    def _entry(self, entry: Entry, scope: Scope) -> Poly:
        indices = self._indices(entry, scope)
        if entry.name in self.graph.backward and entry.name not in self.graph.recurrent:
            return self._definition(entry.name, indices, scope.facts)  # only a name for a derivative
        if entry.name in self.hot:
            work.used.update((entry.name, fact) for fact in ("binary", "sums to one"))
            return fn.compare(subtract(indices[0], self.hot[entry.name]), "=", scope.facts)
        return fn.entry(entry.name, indices, self.network.quantities[entry.name].role == "size")

    def _definition(self, name: str, indices: list[Poly], facts: Facts) -> Poly:
        return self(self.network.quantities[name].body, self._scope_of(name, indices, facts))

    def _derivative(self, expr: Derivative, scope: Scope) -> Poly:
        top, variable = expr.expression, expr.variable
        by = self._indices(variable, scope)
        if isinstance(expr, Direct) or not isinstance(top, Entry):
            step = derivatives.edge if isinstance(expr, Direct) else derivatives.forward
            return self(step(self.network, top, variable), replace(scope, domain=None))
        return self._partial(top.name, self._indices(top, scope), variable.name, by, scope.facts)

    def _partial(self, u: str, at: list[Poly], v: str, by: list[Poly], facts: Facts) -> Poly:
        """∂u[at]/∂v[by]: an atom, unless v comes too late to matter."""
        pairs = zip(at, by, strict=True)
        same = multiply(*(fn.compare(subtract(i, j), "=", facts) for i, j in pairs)) if u == v else {}
        if v not in self.graph.ancestors(u):
            return same
        whole = atom("partial", (u, v, len(at)), *at, *by).poly
        if self.graph.recurrent.isdisjoint((u, v)) or (lead := self.graph.lead(u, v)) is None:
            return whole
        in_time = at_least_zero(subtract(add(at[0], number(lead)), by[0]), facts)
        return add(multiply(in_time, whole), multiply(complement(in_time, facts), same))

    def goes_backward(self, u: str) -> bool:
        """A loss is differentiated from the variable's end, so that error terms meet their like."""
        if self.direction == "forward" or u in self.graph.backward or u in self.graph.recurrent:
            return False
        last = u == self.network.loss_name or set(self.graph.readers[u]) <= self.graph.backward
        return self.direction == "backward" or (last and not self.network.quantities[u].ranges)

    def unfold(self, a: Atom, args: list[Poly], facts: Facts) -> Poly:
        """An entry by its definition, or a derivative by one step of the chain rule."""
        if a.kind == "entry":
            return self._definition(a.label, args, facts)
        u, v, count = a.label
        known = self._partial(u, args[:count], v, args[count:], facts)
        if atom(a.kind, a.label, *args) not in named(known):
            return known
        stepwise = derivatives.backward if self.goes_backward(u) else derivatives.forward
        distant = self.products and u == v and self.graph.is_chain(u) and subtract(args[0], args[1]) != ONE
        rule = derivatives.along_chain if distant else stepwise
        step = _chain_rule(self.network, self.graph, u, v, rule)
        return self(step, Scope({f"#{n}": index for n, index in enumerate(args)}, facts))


@lru_cache(maxsize=1024)
def _chain_rule(network: Network, _: Graph, u: str, v: str, rule: Callable[..., Expr]) -> Expr:
    """One step for ∂u/∂v at the indices #0, #1, ... The graph tells when the network has changed."""
    counts = [len(network.quantities[name].ranges) for name in (u, v)]
    indices = [Index(f"#{n}", 1) for n in range(sum(counts))]
    return rule(network, Entry(u, *indices[: counts[0]]), Entry(v, *indices[counts[0] :]))
