"""Sums over indices, and substitution. They share a file because each calls the other.

A sum runs over all the integers; its range is a product of guards in its body. So deltas, bounds and
conditions are one thing, and absorbing a delta leaves "the solved index is in range" behind by itself.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby, permutations, product

from symbp.kernel import functions as fn
from symbp.kernel.integers import (
    NO_FACTS,
    Facts,
    at_least_zero,
    conjuncts,
    contradictory,
    equals_zero,
    facts_of,
    implies,
    knowing,
    negation,
    solve,
)
from symbp.kernel.ring import (
    BINDERS,
    GUARDS,
    NONNEGATIVE,
    ONE,
    POSITIVE,
    Atom,
    Monomial,
    Number,
    Poly,
    add,
    atom,
    freeze,
    merge,
    multiply,
    number,
    scale,
    sign_of,
    subtract,
    work,
)

Indices = frozenset[Atom]
LONGEST_WRITTEN_OUT = 16  # a sum with at most this many terms is expanded


def new_index() -> Atom:
    return atom("index", len(work.atoms), integer=True)


@dataclass(frozen=True)
class Substitution:
    """Rebuilds normal forms with `values` for indices and sizes, and with `unfold` applied to `targets`."""

    values: dict[Atom, Poly]
    targets: frozenset[Atom] = frozenset()
    unfold: Callable[[Atom, list[Poly], Facts], Poly] | None = None
    version: int = 0  # tells remembered results apart, if `unfold` can change its mind
    renames: bool = False  # `values` is one to one, so nothing can become zero

    def __call__(self, p: Poly, facts: Facts = NO_FACTS) -> Poly:
        return add(*(scale(self._monomial(m, facts), c) for m, c in p.items()))

    def _touches(self, a: Atom) -> bool:
        return not (a.free.isdisjoint(self.values) and a.named.isdisjoint(self.targets))

    def _monomial(self, m: Monomial, facts: Facts) -> Poly:
        changed = [(a, e) for a, e in m if self._touches(a)]
        kept: Poly = {tuple(power for power in m if power not in changed): 1}
        guards = multiply(kept, *(self._atom(a, facts) for a, _ in changed if a.kind in GUARDS))
        if not guards:
            return {}
        if not self.renames:  # the other factors matter only where the guards hold
            facts = knowing(facts, conjuncts(guards))
        bases = [(self._atom(a, facts), e) for a, e in changed if a.kind not in GUARDS]
        for base, e in bases:
            if e < 0 and not self.renames:
                fn.check_denominator(base, facts)
        return multiply(guards, *(fn.power(base, e) for base, e in bases))

    def _atom(self, a: Atom, facts: Facts) -> Poly:
        if a in self.values:
            return self.values[a]
        values = tuple((v, freeze(self.values[v])) for v in sorted(a.free) if v in self.values)
        key = ("substitute", a, values, a.named & self.targets, facts, self.version, self.renames)
        if key not in work.memo:
            work.spend(1)
            work.memo[key] = self._binder(a, facts) if a.kind in BINDERS else self._function(a, facts)
        result: Poly = work.memo[key]
        return result

    def _binder(self, a: Atom, facts: Facts) -> Poly:
        opened = [new_index() for _ in a.label]
        inner = replace(self, values=self.values | {v: w.poly for v, w in zip(a.label, opened, strict=True)})
        if a.kind == "sum":
            return close(inner(dict(a.args[0]), facts), frozenset(opened), facts)
        lo, hi = (self(dict(bound), facts) for bound in a.args[:2])
        return bind(
            a.kind, opened[0], lo, hi, inner(dict(a.args[2]), within(facts, opened[0], lo, hi)), facts
        )

    def _function(self, a: Atom, facts: Facts) -> Poly:
        args = [self(dict(arg), facts) for arg in a.args]
        if a.kind in GUARDS:
            return (at_least_zero if a.kind == "ge" else equals_zero)(args[0], facts)
        if a in self.targets and self.unfold:
            return self.unfold(a, args, facts)
        if a.kind == "entry":
            return fn.entry(a.label, args, a.integer)
        if a.kind in fn.SYMMETRIC:
            return fn.odd_or_even(a.kind, args[0])
        return _REBUILD[a.kind](*args) if a.kind in _REBUILD else atom(a.kind, a.label, *args).poly


_REBUILD: dict[str, Callable[..., Poly]] = {
    "group": lambda p: p,
    "exp": fn.exp,
    "log": fn.log,
    "sign": fn.sign,
    "zero": fn.is_zero,
    "power": fn.raised,
}


def _rename(p: Poly, old: Iterable[Atom], new: Iterable[Atom]) -> Poly:
    return Substitution({v: w.poly for v, w in zip(old, new, strict=True)}, renames=True)(p)


def within(facts: Facts, index: Atom, lo: Poly, hi: Poly) -> Facts:
    return knowing(facts, [subtract(index.poly, lo), subtract(hi, index.poly)])


def bind(kind: str, index: Atom, lo: Poly, hi: Poly, body: Poly, facts: Facts) -> Poly:
    """A sum, a product or an `each` of `body` for index = lo..hi."""
    if kind == "sum":
        bounds = (at_least_zero(p, NO_FACTS) for p in (subtract(index.poly, lo), subtract(hi, index.poly)))
        return close(multiply(body, *bounds), frozenset([index]), facts)
    count = add(subtract(hi, lo), ONE)
    if kind == "each" or not implies(facts, count):
        return _binder_atom(kind, index, lo, hi, body)
    # A product runs from 1, and splits over its factors.
    shifted = Substitution({index: add(index.poly, subtract(lo, ONE))}, renames=True)(body)
    factors = []
    for p, e in fn.split(shifted):
        # An empty product of zeros is 1, which the rules for powers do not provide for.
        vanishing = sign_of(p) != POSITIVE and not implies(facts, subtract(count, ONE))
        if all(index not in a.free for m in p for a, _ in m) and not (vanishing and work.masked()):
            whole = fn.raised(p, count)
        elif sign_of(p) == POSITIVE:
            whole = fn.exp(bind("sum", index, ONE, count, fn.log(p), facts))
        else:
            whole = _binder_atom(kind, index, ONE, count, p)
        factors.append(fn.power(whole, e))
    return multiply(*factors)


def _binder_atom(kind: str, index: Atom, lo: Poly, hi: Poly, body: Poly) -> Poly:
    (name,) = _bound_names(1, [a for p in (lo, hi, body) for m in p for a, _ in m])
    return atom(kind, (name,), lo, hi, _rename(body, [index], [name])).poly


def _bound_names(count: int, parts: list[Atom]) -> list[Atom]:
    """Standard names for bound indices that nothing in `parts` uses. They go by the binder's height."""
    height = max((a.height for a in parts), default=0)
    while True:
        names = [atom("index", (height, n), integer=True) for n in range(count)]
        if all(a.free.isdisjoint(names) for a in parts):
            return names
        height += 1


def close(p: Poly, indices: Indices, facts: Facts) -> Poly:
    """The sum of p over all integer values of `indices`."""
    return add(*(scale(_close(m, indices, facts), c) for m, c in p.items())) if indices else p


def _close(m: Monomial, indices: Indices, facts: Facts) -> Poly:
    work.spend(2)
    for a, _ in m:  # a delta that names an index is absorbed
        for v in sorted(a.free & indices, reverse=True) if a.kind == "eq" else ():
            if (value := solve(dict(a.args[0]), v)) is not None:
                return close(Substitution({v: value})({m: 1}, facts), indices - {v}, facts)
    for a in _inner_sums(m, indices):  # nested sums become one
        opened = [new_index() for _ in a.label]
        body = _rename(dict(a.args[0]), a.label, opened)
        return close(multiply({merge(m, [(a, -1)]): 1}, body), indices.union(opened), facts)
    if (simpler := _settle(m, indices, facts)) is not None:
        return close(simpler, indices, facts)
    outside: Poly = {tuple((a, e) for a, e in m if a.free.isdisjoint(indices)): 1}
    return multiply(outside, *(_connected(part, own, facts) for part, own in _components(m, indices)))


def _inner_sums(m: Monomial, indices: Indices) -> list[Atom]:
    return [a for a, e in m if a.kind == "sum" and e >= 1 and not a.free.isdisjoint(indices)]


def _settle(m: Monomial, indices: Indices, facts: Facts) -> Poly | None:
    """The monomial with simpler guards: none that the others imply, and an equation where they force one."""
    guards = [a for a, _ in m if a.kind in GUARDS and not a.free.isdisjoint(indices)]
    if len(guards) == 2 * len(indices) and all(len(g.free & indices) == 1 for g in guards):
        return None  # a plain box
    if contradictory([*map(dict, sorted(facts)), *facts_of(guards)]):
        return {}
    for g in sorted(guards, key=lambda g: (g.order, g), reverse=True):
        p, others = dict(g.args[0]), knowing(facts, facts_of(h for h in guards if h is not g))
        if g.kind == "ge" and implies(others, p):
            return {merge(m, [(g, -1)]): 1}
        if g.kind == "ge" and implies(others, scale(p, -1)):
            return multiply({merge(m, [(g, -1)]): 1}, equals_zero(p, NO_FACTS))
    return None


def _components(m: Monomial, indices: Indices) -> Iterator[tuple[Monomial, Indices]]:
    """The sum is a product of smaller sums, one for each set of indices that the factors link."""
    while indices:
        own = frozenset([min(indices)])
        while (wider := own.union(*(a.free & indices for a, _ in m if a.free & own))) != own:
            own = wider
        yield tuple((a, e) for a, e in m if a.free & own), own
        indices -= own


def _bounds(m: Monomial, v: Atom) -> tuple[Poly, Poly] | None:
    """lo and hi, if the guards say of v just that lo ≤ v ≤ hi."""
    guards = [dict(a.args[0]) for a, _ in m if a.kind == "ge" and v in a.free]
    ends = {p.get(((v, 1),)): solve(p, v) for p in guards}
    lo, hi = ends.get(1), ends.get(-1)
    return None if len(guards) != 2 or lo is None or hi is None else (lo, hi)


def _connected(m: Monomial, indices: Indices, facts: Facts) -> Poly:
    for v in sorted(indices):
        if (summed := _innermost(m, v, indices, facts)) is not None:
            return close(summed, indices - {v}, facts)
    terms = []
    for n, c in _align(m, indices).items():
        peeled = _peel(n, indices, facts)
        terms.append(scale(_name(n, indices) if peeled is None else close(peeled, indices, facts), c))
    return add(*terms)


def _innermost(m: Monomial, v: Atom, indices: Indices, facts: Facts) -> Poly | None:
    """The monomial summed over v alone, if that gets rid of a sum."""
    rest: Poly = {tuple((a, e) for a, e in m if v not in a.free): 1}
    inner = tuple((a, e) for a, e in m if v in a.free)
    body = [(a, e) for a, e in inner if a.kind != "ge"]
    if bounds := _bounds(m, v):
        lo, hi = bounds
        gap = subtract(hi, lo)
        if not body:
            return multiply(rest, add(gap, ONE), at_least_zero(gap, facts))
        if _sums_to_one(body, v, bounds):
            return rest
        if not any(gap) and gap.get((), 0) < LONGEST_WRITTEN_OUT:
            places = (add(lo, number(n)) for n in range(int(gap.get((), 0)) + 1))
            return add(*(Substitution({v: place})({m: 1}, facts) for place in places))
    # The inner sum may cancel against a denominator, as the total of a softmax does.
    if len(indices) > 1 and any(e < 0 and a.kind in ("sum", "group") for n in rest for a, e in n):
        alone = _close(inner, frozenset([v]), facts)
        summed, made = multiply(rest, alone), {a for n in alone for a in _inner_sums(n, indices)}
        if all(made.isdisjoint(_inner_sums(n, indices)) for n in summed):
            return summed
    return None


def _sums_to_one(body: list[tuple[Atom, Number]], v: Atom, bounds: tuple[Poly, Poly]) -> bool:
    (a, e), *others = body
    if others or e != 1 or a.kind != "entry" or (key := (a.label, "sums to one")) not in work.assumed:
        return False
    axis = work.assumed[key]
    places = [n for n, arg in enumerate(a.args) if any(v in b.free for m, _ in arg for b, _ in m)]
    if (
        places != [axis]
        or dict(a.args[axis]) != v.poly
        or not work.axis_of
        or work.axis_of(a, axis) != bounds
    ):
        return False
    work.used.add(key)
    return True


def _align(m: Monomial, indices: Indices) -> Poly:
    """Shift or reflect the indices, so that the first entries by name have them bare."""
    free = frozenset().union(*(a.free for a, _ in m))
    named = [b for b in frozenset().union(*(a.named for a, _ in m)) if b.kind in ("entry", "partial")]
    places = sorted(
        (b.integer, str(b.label), n, dict(arg).get((), 0), arg)
        for b in named
        for n, arg in enumerate(b.args)
        if all(x.free <= free for term, _ in arg for x, _ in term)
    )
    values, loose = {v: v.poly for v in indices}, sorted(indices)
    moved = False
    for *_, place in places:
        p = Substitution(values)(dict(place)) if moved else dict(place)
        for v in loose:
            if (root := solve(p, v)) is not None:
                loose.remove(v)
                if p != v.poly:
                    change = Substitution({v: add(root, scale(v.poly, p[((v, 1),)]))})
                    values, moved = {u: change(value) for u, value in values.items()}, True
                break
    return Substitution(values, renames=True)({m: 1}) if moved else {m: 1}


def _peel(m: Monomial, indices: Indices, facts: Facts) -> Poly | None:
    """The monomial with one bound moved towards 1 ≤ i ≤ n, and the terms that make up for it."""
    for v in sorted(indices):
        guards, bounds = [a for a, _ in m if a.kind == "ge" and v in a.free], _bounds(m, v)
        for g in guards:
            alone = g.free & indices == {v}
            if bounds and alone and (moved := _moved_bound(dict(g.args[0]), v, bounds, facts)):
                work.ragged = True
                kept, bare = (tuple(x for x in m if x[0] not in gone) for gone in ([g], guards))
                return (
                    add(multiply({kept: 1}, moved[0]), multiply({bare: 1}, moved[1])) if work.peel else None
                )
    return None


def _moved_bound(p: Poly, v: Atom, bounds: tuple[Poly, Poly], facts: Facts) -> tuple[Poly, Poly] | None:
    """What replaces the guard p ≥ 0, and a further term that stands for both of v's guards."""
    lo, hi = bounds
    lower, from_one = p[((v, 1),)] > 0, subtract(v.poly, ONE)
    if lower and any(lo) and implies(facts, subtract(lo, ONE)) and implies(facts, subtract(add(hi, ONE), lo)):
        start = at_least_zero(from_one, NO_FACTS)  # lo..hi is 1..hi less 1..lo − 1
        return start, scale(multiply(start, at_least_zero(negation(p), NO_FACTS)), -1)
    excess = p.get((), 0) + (lower and not any(lo))
    if excess in (1, 2):  # [p ≥ 0] = [p − 1 ≥ 0] + [p = 0]
        return add(at_least_zero(subtract(p, ONE), NO_FACTS), equals_zero(p, NO_FACTS)), {}
    if excess in (-1, -2):
        return subtract(at_least_zero(add(p, ONE), NO_FACTS), equals_zero(add(p, ONE), NO_FACTS)), {}
    return None


def _name(m: Monomial, indices: Indices) -> Poly:
    """The sum as an atom, with the least of its forms under all namings of its indices."""
    names = _bound_names(len(indices), [a for a, _ in m])
    forms = {freeze(_rename({m: 1}, order, names)) for order in _orders(m, indices)}
    least = min(forms)
    if tuple((n, -c) for n, c in least) in forms:
        return {}  # the sum is its own negative
    return add(*(scale(_sum_atom(n, names), c) for n, c in least))


def _orders(m: Monomial, indices: Indices) -> Iterator[Iterable[Atom]]:
    """Orders of the indices; only those that stand in factors of the same shapes need to trade places."""
    role = {v: sorted((a.shape, e) for a, e in m if v in a.free) if len(indices) > 1 else [] for v in indices}
    alike = [list(run) for _, run in groupby(sorted(sorted(indices), key=role.__getitem__), role.__getitem__)]
    if max(map(len, alike)) > 6:
        return iter([chain(*alike)])
    return (chain(*runs) for runs in product(*map(permutations, alike)))


def _sum_atom(m: Monomial, names: list[Atom]) -> Poly:
    ranges = [_bounds(m, v) for v in names]
    plain = all(a.kind != "eq" and (a.kind != "ge" or len(a.free.intersection(names)) == 1) for a, _ in m)
    gaps = [subtract(r[1], r[0]) for r in ranges if r] if plain and all(ranges) else None
    occupied = gaps is not None and all(implies(NO_FACTS, gap) for gap in gaps)
    sign = sign_of({tuple((a, e) for a, e in m if a.kind != "ge"): 1})
    made = atom("sum", tuple(names), {m: 1}, sign=sign if occupied else min(sign, NONNEGATIVE))
    work.memo["gaps", made] = gaps  # hi − lo for each index, if the range is a box
    return made.poly
