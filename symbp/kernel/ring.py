"""Polynomials with rational coefficients and rational exponents, over atoms.

An atom is made once per proof, so equal atoms are the same small integer. The kinds are

    index, size, real   a variable                      entry, partial, call   named things at indices
    ge, eq              [p ≥ 0], [p = 0], p an integer  sign, zero             sgn p, [p = 0], p real
    exp, log, sin, ...  a function of a normal form     group                  a sum, to a power below 1
    sum                 Σ over all integers of one monomial, whose ge and eq atoms give the range
    each, product, power
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from math import floor
from typing import Any
from zlib import crc32

Number = int | Fraction
Monomial = tuple[tuple["Atom", Number], ...]
Poly = dict[Monomial, Number]
Frozen = tuple[tuple[Monomial, Number], ...]

ONE: Poly = {(): 1}
NONNEGATIVE, POSITIVE = 1, 2
GUARDS = ("ge", "eq")
BINDERS = ("sum", "each", "product")
_SPECIAL = {"ge", "eq", "zero", "sign", "group", "cos"}


class Stuck(Exception):
    """The kernel found no proof. That says nothing about whether the claim is true."""


class Exhausted(Stuck):
    """The budget ran out."""


@dataclass
class Workspace:
    """All that one attempt at a proof remembers. Each attempt starts afresh, so none depends on another."""

    budget: int = 0
    atoms: dict[Hashable, Atom] = field(default_factory=dict)
    memo: dict[Hashable, Any] = field(default_factory=dict)
    # What is assumed of the inputs, by name and property, and which of that was needed.
    assumed: dict[tuple[str, str], int] = field(default_factory=dict)
    used: set[tuple[str, str]] = field(default_factory=set)
    axis_of: Callable[[Atom, int], tuple[Poly, Poly]] | None = None
    # Whether some term may be switched off, so that its denominator need not be defined.
    conditional: Callable[[], bool] = lambda: True
    # Whether some term is switched off by a value, as by [x = 0], so that those very points count.
    masked: Callable[[], bool] = lambda: True
    peel: bool = False  # split the first and last terms off sums, to bring their ranges to 1..n
    ragged: bool = False  # there was a sum that `peel` would change

    def spend(self, units: int) -> None:
        self.budget -= units
        if self.budget < 0:
            raise Exhausted("the proof ran out of its budget of work")


work = Workspace()


class Atom(int):
    kind: str
    label: Any
    args: tuple[Frozen, ...]
    free: frozenset[Atom]  # the indices and sizes in it
    named: frozenset[Atom]  # the entries, partials, guards and zeros in it, at any depth
    height: int  # how deep its binders nest
    sign: int  # NONNEGATIVE or POSITIVE, where that is known
    integer: bool
    special: bool  # its powers have rules of their own

    @property
    def poly(self) -> Poly:
        return {((self, 1),): 1}

    @cached_property
    def shape(self) -> int:
        """A fingerprint that ignores which index stands where."""
        label = None if self.kind == "index" or self.kind in BINDERS else self.label
        args = [
            sorted((sorted((a.shape, str(e)) for a, e in m), str(c)) for m, c in arg) for arg in self.args
        ]
        text = repr((self.kind, label, args)).encode()
        return crc32(text) << 32 | crc32(text[::-1])

    @cached_property
    def order(self) -> tuple[int, float, int]:
        """An order that renaming does not disturb, with each atom above its parts."""
        weight = 1 + sum(a.order[1] * max(1, e, -e) for arg in self.args for m, _ in arg for a, e in m)
        return len(self.free), float(weight), self.shape

    @cached_property
    def ends(self) -> tuple[tuple[Atom, Number, Monomial | None, Monomial | None]] | tuple[()]:
        """For a group or a zero: the top atom of its argument, its degree, and the highest and lowest terms.

        Only a lone term that cannot vanish, but through the top atom, may be divided by.
        """
        terms = [m for m, _ in self.args[0]]
        top = max((a for m in terms for a, _ in m), key=lambda a: (a.order, a), default=None)
        if top is None or (top.special and top.kind != "group"):
            return ()
        degrees = [dict(m).get(top, 0) for m in terms]

        def lone(degree: Number) -> Monomial | None:
            found = [m for m, d in zip(terms, degrees, strict=True) if d == degree]
            return (
                found[0]
                if len(found) == 1 and all(a is top or a.sign == POSITIVE for a, _ in found[0])
                else None
            )

        return ((top, max(degrees), lone(max(degrees)), lone(0)),) if min(degrees) >= 0 else ()


def atom(kind: str, label: Any = None, *args: Poly, sign: int = 0, integer: bool = False) -> Atom:
    frozen = tuple(map(freeze, args))
    key = (kind, label, frozen)
    if (made := work.atoms.get(key)) is not None:
        return made
    work.spend(1)
    work.atoms[key] = made = Atom(len(work.atoms))
    parts = {a for arg in frozen for m, _ in arg for a, _ in m}
    made.kind, made.label, made.args, made.sign, made.integer = kind, label, frozen, sign, integer
    made.free = frozenset([made] if kind in ("index", "size") else ()).union(*(a.free for a in parts))
    own = [made] if kind in ("entry", "partial", "zero", *GUARDS) else []
    made.named = frozenset(own).union(*(a.named for a in parts))
    made.height = max((a.height for a in parts), default=0)
    made.special = kind in _SPECIAL or (kind == "entry" and (label, "binary") in work.assumed)
    if kind in BINDERS:
        made.free -= set(label)
        made.height += 1
    return made


def freeze(p: Poly) -> Frozen:
    return tuple(sorted(p.items()))


def named(p: Poly) -> set[Atom]:
    return set().union(*(a.named for m in p for a, _ in m))


def number(value: Number) -> Poly:
    return {(): plain(value)} if value else {}


def plain(value: Number) -> Number:
    """Integers as `int`, which is many times faster than `Fraction`."""
    return value.numerator if value.denominator == 1 else value


def add(*polys: Poly) -> Poly:
    total: Poly = {}
    for p in polys:
        for m, c in p.items():
            _accumulate(total, m, c)
    return total


def _accumulate(total: Poly, m: Monomial, c: Number) -> None:
    if c := total.get(m, 0) + c:
        total[m] = c
    else:
        total.pop(m, None)


def scale(p: Poly, factor: Number) -> Poly:
    return p if factor == 1 else {m: plain(c * factor) for m, c in p.items()} if factor else {}


def subtract(p: Poly, q: Poly) -> Poly:
    return add(p, scale(q, -1))


def merge(m: Monomial, n: Iterable[tuple[Atom, Number]]) -> Monomial:
    """The product of two monomials, before any rule for special atoms."""
    exponents = dict(m)
    for a, e in n:
        if e := exponents.get(a, 0) + e:
            exponents[a] = plain(e)
        else:
            exponents.pop(a, None)
    return tuple(sorted(exponents.items()))


def multiply(*polys: Poly) -> Poly:
    product = ONE
    for q in polys:
        if product is ONE or q is ONE:
            product = q if product is ONE else product
            continue
        work.spend(len(product) * _bulk(q.items()) + len(q) * (_bulk(product.items()) - len(product)))
        terms: Poly = {}
        for m, c in product.items():
            for n, d in q.items():
                _accumulate(terms, merge(m, n), c * d)
        product = tidy(terms)
    return product


def _bulk(terms: Iterable[tuple[Monomial, Number]]) -> int:
    """The work of handling these terms once: long monomials and long numbers count for more."""
    return sum(
        1 + len(m) // 3 + (c.numerator.bit_length() + c.denominator.bit_length()) // 256 for m, c in terms
    )


def tidy(p: Poly) -> Poly:
    """Apply the rules for special atoms until none applies."""
    done: Poly = {}
    while p:
        pending: Poly = {}
        for m, c in p.items():
            if (rewritten := _rule(m)) is None:
                _accumulate(done, m, c)
                continue
            work.spend(_bulk([(m, c)]) * (1 + len(rewritten)))
            for n, d in rewritten:
                _accumulate(pending, n, plain(c * d))
        p = pending
    return done


def _rule(m: Monomial) -> list[tuple[Monomial, Number]] | None:
    """One rewriting step, or None if the monomial is normal."""
    special = [(a, e) for a, e in m if a.special]
    for a, e in special:
        if (terms := _power_rule(a, e)) is not None:
            return [(merge(merge(m, [(a, -e)]), n), c) for n, c in terms]
    # Denominators first: Z·p = 0 must not hide a p/p that a condition protects.
    for a, e in sorted(special, key=lambda power: power[0].kind != "group"):
        if a.kind == "zero" and any(b.kind == "sign" and b.args == a.args for b, _ in special):
            return []
        if a.kind == "zero" or (a.kind == "group" and e < 0):
            for top, degree, highest, lowest in a.ends:
                exponent = dict(m).get(top, 0)
                if highest is not None and exponent >= degree:
                    return _eliminate(m, a, highest)
                if lowest is not None and exponent < 0 and a.kind == "group":
                    return _eliminate(m, a, lowest)
    return None


def _power_rule(a: Atom, e: Number) -> Iterable[tuple[Monomial, Number]] | None:
    """What aᵉ equals, if that is simpler."""
    if a.kind == "group":
        (first, value), *rest = a.args[0]
        if not first and not rest and floor(e):  # a root of a number
            return [(merge((), [(a, e - floor(e))]), Fraction(value) ** floor(e))]
        return [(merge(n, [(a, e - 1)]), c) for n, c in a.args[0]] if e >= 1 else None
    if a.kind == "cos":
        lower, sine = merge((), [(a, e - 2)]), atom("sin", None, dict(a.args[0]))
        return [(lower, 1), (merge(lower, [(sine, 2)]), -1)] if e >= 2 else None
    if e == 1 or (a.kind == "entry" and e < 0):
        return None
    if a.kind == "sign" and e % 2 == 0:
        return subtract(ONE, zero_atom(dict(a.args[0]))).items()
    if a.kind == "entry":
        work.used.add((a.label, "binary"))
    return a.poly.items()


def _eliminate(m: Monomial, a: Atom, term: Monomial) -> list[tuple[Monomial, Number]]:
    """Partial fractions: replace `term` in m by (the whole of a's argument, less its other terms)."""
    terms = dict(a.args[0])
    inverse = plain(1 / Fraction(terms.pop(term)))
    rest = merge(m, [(b, -e) for b, e in term])
    whole = [(merge(rest, [(a, 1)]), inverse)] if a.kind == "group" else []  # under a zero, the whole is 0
    return whole + [(merge(rest, n), -c * inverse) for n, c in terms.items()]


def zero_atom(p: Poly) -> Poly:
    return atom("zero", None, p, sign=NONNEGATIVE).poly


def sign_of(p: Poly) -> int:
    """POSITIVE or NONNEGATIVE if every term shows it, else 0."""
    signs = [
        0
        if c < 0
        else min((a.sign or NONNEGATIVE * (e.denominator > 1 or e % 2 == 0) for a, e in m), default=POSITIVE)
        for m, c in p.items()
    ]
    return max(signs, default=NONNEGATIVE) if all(signs) else 0
