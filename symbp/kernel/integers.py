"""Conditions on indices and sizes. A fact is an integer polynomial that is known to be at least 0."""

from collections.abc import Iterable
from math import gcd, lcm

from symbp.kernel.ring import (
    GUARDS,
    NONNEGATIVE,
    ONE,
    POSITIVE,
    Atom,
    Frozen,
    Monomial,
    Poly,
    add,
    atom,
    freeze,
    scale,
    subtract,
    work,
)

Facts = frozenset[Frozen]
NO_FACTS: Facts = frozenset()


def is_integral(p: Poly) -> bool:
    """Whether p is a rational combination of integers."""
    return all(a.integer and e > 0 and e.denominator == 1 for m in p for a, e in m)


def whole(p: Poly) -> Poly:
    """A positive multiple of p with integer coefficients."""
    return scale(p, lcm(*(c.denominator for c in p.values())))


def _tight(p: Poly) -> Poly:
    """The same condition p ≥ 0 in lowest terms. Over the integers, 2i − 1 ≥ 0 is i − 1 ≥ 0."""
    p = whole(p)
    divisor = gcd(*(int(c) for m, c in p.items() if m))
    return p if divisor < 2 else {m: c // divisor for m, c in p.items() if c // divisor}


def negation(p: Poly) -> Poly:
    """The fact that holds exactly when p ≥ 0 does not."""
    return subtract(scale(whole(p), -1), ONE)


def knowing(facts: Facts, more: Iterable[Poly]) -> Facts:
    return facts.union(freeze(_tight(p)) for p in more)


def facts_of(guards: Iterable[Atom]) -> list[Poly]:
    sides = {"ge": (1,), "eq": (1, -1)}
    return [scale(dict(g.args[0]), side) for g in guards for side in sides.get(g.kind, ())]


def conjuncts(p: Poly) -> list[Poly]:
    """Facts that hold wherever p is not zero."""
    return facts_of(a for a, _ in next(iter(p))) if len(p) == 1 else []


def implies(facts: Facts, p: Poly) -> bool:
    """Whether the facts show p ≥ 0. False may also mean that this method cannot tell."""
    if not any(p):
        return p.get((), 0) >= 0
    frozen = freeze(_tight(p))
    if frozen in facts:
        return True
    key = ("implies", facts, frozen)
    if key not in work.memo:
        work.memo[key] = contradictory([negation(p), *_related(facts, p)])
    return bool(work.memo[key])


def _related(facts: Facts, p: Poly) -> list[Poly]:
    """The facts that are linked to p through shared unknowns."""
    unknowns, found, rest = set(p) - {()}, [], sorted(facts)
    while linked := [f for f in rest if any(m in unknowns for m, _ in f)]:
        found += linked
        rest = [f for f in rest if f not in linked]
        unknowns.update(m for f in linked for m, _ in f if m)
    return [dict(f) for f in found]


def contradictory(rows: list[Poly]) -> bool:
    """Fourier–Motzkin elimination, each monomial an unknown. Sizes are at least 1."""
    unknowns = sorted({m for p in rows for m in p if m})
    rows = rows + [{m: 1, (): -1} for m in unknowns if all(a.sign == POSITIVE for a, _ in m)]
    for m in reversed(unknowns):
        rows = eliminate(rows, m)
    return any(p.get((), 0) < 0 for p in rows)


def eliminate(rows: list[Poly], m: Monomial) -> list[Poly]:
    """What the rows say once the unknown m is left out."""
    below, above = [p for p in rows if p.get(m, 0) > 0], [p for p in rows if p.get(m, 0) < 0]
    work.spend(1 + len(below) * len(above))
    combined = (_tight(add(scale(p, -q[m]), scale(q, p[m]))) for p in below for q in above)
    return [p for p in rows if m not in p] + list({freeze(p): p for p in combined}.values())


def at_least_zero(p: Poly, facts: Facts) -> Poly:
    """[p ≥ 0]"""
    if implies(facts, p):
        return ONE
    if implies(facts, negation(p)):
        return {}
    return atom("ge", None, _tight(p), sign=NONNEGATIVE).poly


def equals_zero(p: Poly, facts: Facts) -> Poly:
    """[p = 0]"""
    p = whole(p)
    if not any(p):
        return {} if p else ONE
    divisor = gcd(*(int(c) for m, c in p.items() if m))
    opposite = scale(p, -1)
    if p.get((), 0) % divisor or implies(facts, negation(p)) or implies(facts, negation(opposite)):
        return {}
    if facts and implies(facts, p) and implies(facts, opposite):
        return ONE
    return atom("eq", None, _tight(p if p[max(p)] > 0 else opposite), sign=NONNEGATIVE).poly


def complement(test: Poly, facts: Facts) -> Poly:
    """1 − test; as one guard if it can be, so that "t ≠ 0" in a sum from 0 makes it a sum from 1."""
    for guard in {a for m in test for a, _ in m if a.kind in GUARDS and a.poly == test}:
        undecided = [p for p in facts_of([guard]) if not implies(facts, p)]
        if len(undecided) == 1:
            return at_least_zero(negation(undecided[0]), facts)
    return subtract(ONE, test)


def solve(p: Poly, variable: Atom) -> Poly | None:
    """The value of `variable` at which p = 0, if it stands in p once, with coefficient ±1."""
    own = ((variable, 1),)
    rest = {m: c for m, c in p.items() if m != own}
    if p.get(own) not in (1, -1) or any(variable in a.free for m in rest for a, _ in m):
        return None
    return scale(rest, -p[own]) if is_integral(rest) and whole(rest) == rest else None
