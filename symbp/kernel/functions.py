"""Powers, exp, log and signs of normal forms. Each rule holds wherever its left side is defined."""

from collections.abc import Callable
from fractions import Fraction
from math import prod

from sympy import factorint

from symbp.kernel.integers import (
    NO_FACTS,
    Facts,
    at_least_zero,
    equals_zero,
    implies,
    is_integral,
    negation,
    whole,
)
from symbp.kernel.ring import (
    NONNEGATIVE,
    ONE,
    POSITIVE,
    Atom,
    Monomial,
    Number,
    Poly,
    Stuck,
    add,
    atom,
    merge,
    multiply,
    number,
    plain,
    scale,
    sign_of,
    subtract,
    tidy,
    work,
    zero_atom,
)

LARGEST_EXPONENT = 1000
SYMMETRIC = ("sin", "cos", "erf", "atan")  # all that is known of these is that they are odd or even


def factor(p: Poly) -> tuple[Number, Monomial]:
    """p as a number times powers of atoms: denominators are cleared, and the sum that is left is a group.

    The number is 0 if clearing shows that p is.
    """
    content: Monomial = ()
    while len(p) > 1:
        rows = [dict(m) for m in p]
        lowest = {a: min(row.get(a, 0) for row in rows) for a in set().union(*rows)}
        # Beside a [q = 0], a denominator may be zero in a branch that is switched off.
        protected = any(a.kind == "zero" for a in lowest)
        common = [(a, e) for a, e in lowest.items() if e > 0 or (e and not protected)]
        if not common:
            lead = _leading(p)
            return lead, merge(content, [(_group(scale(p, 1 / Fraction(lead))), 1)])
        work.spend(len(p))
        content = merge(content, common)
        p = tidy({merge(m, [(a, -e) for a, e in common]): c for m, c in p.items()})
    return next(((c, merge(content, m)) for m, c in p.items()), (0, ()))


def _leading(p: Poly) -> Number:
    return p[max(p, key=lambda m: (sorted(((a.order, e) for a, e in m), reverse=True), m))]


def _group(p: Poly) -> Atom:
    counts = is_integral(p) and implies(NO_FACTS, p)
    return atom("group", None, p, sign=max(sign_of(p), NONNEGATIVE * counts))


def _value(a: Atom) -> Poly:
    return dict(a.args[0]) if a.kind == "group" else a.poly


def split(p: Poly) -> list[tuple[Poly, Number]]:
    """p as a product of powers. A minus sign goes into the top factor, if that can take it."""
    c, m = factor(p)
    odd = [a for a, e in m if c < 0 and e % 2 == 1 and not a.sign]
    top = max(odd, key=lambda a: a.order, default=None)
    parts: list[tuple[Poly, Number]] = [(scale(_value(a), -1 if a is top else 1), e) for a, e in m]
    coefficient = c if top is None else -c
    return parts if coefficient == 1 else [(number(coefficient), 1), *parts]


def _primes(c: Number) -> list[tuple[int, int]]:
    """|c| as powers of integers: primes, but for a large factor that is not worth splitting."""
    parts = ((abs(c.numerator), 1), (c.denominator, -1))
    small = [(factorint(n) if n < 10**12 else {n: 1}, side) for n, side in parts]
    return [(int(prime), side * int(e)) for found, side in small for prime, e in found.items()]


def power(p: Poly, e: Number) -> Poly:
    """pᵉ. A root is real, so its base is not negative: √(x²) is |x|, and √(xy) does not split."""
    if e == 1:
        return p
    if max(e, -e) > LARGEST_EXPONENT and any(c != 1 or len(p) > 1 for c in p.values()):
        raise Stuck(f"an exponent is larger than {LARGEST_EXPONENT}")
    if e.denominator == 1 and e >= 0 and len(p) != 1:
        return multiply(*[p] * int(e))
    c, m = factor(p)
    if not c:
        if e < 0:
            raise Stuck("a denominator is zero")
        return {}
    # A case on a sum with a binary entry or a sign in it is split by levels, and no longer protects that sum.
    switched = (a for a, k in m if k * e < 0 and a.kind == "group" and a.sign != POSITIVE)
    if any(_switches(_value(a)) for a in switched) and work.masked():
        raise Stuck("a denominator may be zero where a case does not apply")
    work.spend(int(max(e, -e) * (c.numerator.bit_length() + c.denominator.bit_length())) // 64)
    if e.denominator == 1:
        return tidy({tuple((a, plain(k * e)) for a, k in m): plain(Fraction(c) ** int(e))})
    return _root(c, m, e)


def _root(c: Number, m: Monomial, e: Number) -> Poly:
    safe = [(a, k) for a, k in m if a.sign or k.denominator > 1]  # what is under a root is not negative
    odd = [(a, k) for a, k in m if (a, k) not in safe and k % 2]
    sizes = [(a, k) for a, k in m if (a, k) not in safe and k % 2 == 0]
    if len(odd) == 1 and c > 0 and odd[0][0].kind != "sign":
        safe += odd
    elif odd or c < 0:
        signed = scale(multiply(*(_value(a) for a, _ in odd)), 1 if c > 0 else -1)
        if not any(signed):
            raise Stuck("a root is taken of a negative number")
        safe.append((_group(signed), 1))
        sizes += [(a, k - 1) for a, k in odd if k != 1]
    safe += [(_group(number(prime)), k) for prime, k in _primes(c)]
    parts = [tidy({merge((), [(a, k * e) for a, k in safe]): 1})]
    for a, k in sizes:  # |a| to the power k·e
        if (k * e).denominator == 1:
            parts += [tidy({((a, plain(k * e)),): 1}), sign(_value(a)) if k * e % 2 else ONE]
        else:
            parts.append(tidy({((_group(absolute(_value(a))), k * e),): 1}))
    return multiply(*parts)


def check_denominator(p: Poly, facts: Facts) -> None:
    """p/p is 1 only because p is defined to be nonzero; a term that is switched off does not see to that."""
    if not all(k < 0 or _generic(a, facts) for a, k in factor(p)[1]) and work.conditional():
        raise Stuck("a denominator may be zero where a sum is empty or a case does not apply")


def _generic(a: Atom, facts: Facts) -> bool:
    """Whether the atom is nonzero for almost all values, whatever the sizes and indices are."""
    if a.sign == POSITIVE or a.kind in ("real", "call", "partial") or (a.kind == "entry" and not a.special):
        return True
    if is_integral(p := _value(a)):
        return any(implies(facts, negation(q)) for q in (p, scale(p, -1)))
    if a.kind == "sum":
        ((m, _),) = a.args[0]
        gaps = work.memo["gaps", a]
        occupied = gaps is not None and all(implies(facts, gap) for gap in gaps)
        return occupied and all(b.kind == "ge" or _generic(b, facts) for b, _ in m)
    if a.kind != "group":
        return False
    # Terms of different degrees in the named quantities cannot cancel each other.
    degrees = [_degrees(m) for m, _ in a.args[0]]
    lone = (m for (m, _), d in zip(a.args[0], degrees, strict=True) if degrees.count(d) == 1)
    return any(all(_generic(b, facts) for b, _ in m) for m in lone)


def _degrees(m: Monomial) -> dict[object, Number]:
    degrees: dict[object, Number] = {}
    for a, e in m:
        inner = _degrees(a.args[0][0][0]) if a.kind == "sum" else {a.label: 1}
        if a.kind in ("sum", "real", "call", "partial", "entry") and not a.integer:
            degrees |= {name: degrees.get(name, 0) + k * e for name, k in inner.items()}
    return {name: k for name, k in degrees.items() if k}


def raised(base: Poly, exponent: Poly) -> Poly:
    """A power with any exponent. Only a positive base makes it exp(exponent · log base)."""
    constant = exponent.get((), 0)
    rest = {m: c for m, c in exponent.items() if m}
    if not rest:
        return power(base, constant)
    c, m = factor(base)
    if c > 0 and all(a.sign == POSITIVE for a, _ in m):
        return exp(multiply(exponent, log(base)))
    # xⁿ⁻¹ has a value at x = 0, where xⁿ/x has none.
    if constant.denominator > 1 or not base or (constant < 0 and work.masked()):
        return atom("power", None, base, exponent).poly
    if is_integral(rest) and whole(rest) == rest and (parts := split(base)) != [(base, 1)]:
        return multiply(*(power(raised(p, exponent), e) for p, e in parts))
    return multiply(atom("power", None, base, rest).poly, power(base, constant))


def exp(p: Poly) -> Poly:
    """exp of a sum is a product."""
    factors = []
    for m, c in p.items():
        if len(m) == 1 and m[0][1] == 1 and m[0][0].kind == "log":
            factors.append(power(absolute(dict(m[0][0].args[0])), c))
        else:
            factors.append({((atom("exp", None, {m: 1}, sign=POSITIVE), c),): 1})
    return multiply(*factors)


def log(p: Poly) -> Poly:
    """log |p|, which is log p wherever that is defined, and which splits over every product."""
    c, m = factor(p)
    if not c:
        raise Stuck("the logarithm of zero is taken")
    terms = [scale(atom("log", None, number(prime), sign=POSITIVE).poly, k) for prime, k in _primes(c)]
    return add(*terms, *(scale(_log_atom(a), k) for a, k in m))


def _log_atom(a: Atom) -> Poly:
    if a.kind == "exp":
        return dict(a.args[0])
    if a.kind in ("sign", "zero", "ge", "eq"):
        return {}
    if a.kind == "power":
        return multiply(dict(a.args[1]), log(dict(a.args[0])))
    if a.kind == "group" and factor(_value(a)) != (1, ((a, 1),)):
        return log(_value(a))
    return atom("log", None, _value(a)).poly


def sign(p: Poly) -> Poly:
    c, m = factor(p)
    return multiply(number((c > 0) - (c < 0)), *(_sign_atom(a, k) for a, k in m if a.sign != POSITIVE))


def _sign_atom(a: Atom, k: Number) -> Poly:
    p = _value(a)
    if a.sign or k.denominator > 1 or k % 2 == 0:
        return subtract(ONE, is_zero(p)) if k > 0 else ONE
    if is_integral(p):
        return subtract(at_least_zero(p, NO_FACTS), at_least_zero(scale(p, -1), NO_FACTS))
    return levels if (levels := _by_levels(sign, p)) is not None else atom("sign", None, p).poly


def _switches(p: Poly) -> set[Atom]:
    return {a for m in p for a, _ in m if a.kind in ("sign", "zero") or (a.kind == "entry" and a.special)}


def _by_levels(function: Callable[[Poly], Poly], p: Poly) -> Poly | None:
    """function(p) case by case, if p holds just one sign or binary entry."""
    switches = _switches(p)
    if len({(a.label, a.args) for a in switches}) != 1 or any(
        e != 1 for m in p for a, e in m if a in switches
    ):
        return None
    if (y := min(switches)).kind == "entry":
        work.used.add((y.label, "binary"))
        cases = {0: subtract(ONE, y.poly), 1: y.poly}
    else:
        cases = {n - 1: compare(dict(y.args[0]), relation, NO_FACTS) for n, relation in enumerate("<=>")}

    def at(level: int, m: Monomial, c: Number) -> Poly:
        weight = prod(level == 0 if a.kind == "zero" else level for a, _ in m if a in switches)
        return scale({tuple(x for x in m if x[0] not in switches): c}, weight)

    values = {level: add(*(at(level, m, c) for m, c in p.items())) for level in cases}
    return add(*(multiply(holds, function(values[level])) for level, holds in cases.items()))


def absolute(p: Poly) -> Poly:
    c, m = factor(p)
    return p if c > 0 and all(a.sign for a, _ in m) else multiply(p, sign(p))


def is_zero(p: Poly) -> Poly:
    """[p = 0]: a product is zero when a factor is."""
    c, m = factor(p)
    nonzero = (subtract(ONE, _zero_atom(a)) for a, k in m if k > 0 and a.sign != POSITIVE)
    return subtract(ONE, multiply(*nonzero)) if c else ONE


def _zero_atom(a: Atom) -> Poly:
    if a.kind in ("ge", "eq", "zero"):
        return subtract(ONE, a.poly)
    if (levels := _by_levels(is_zero, _value(a))) is not None:
        return levels
    return equals_zero(_value(a), NO_FACTS) if is_integral(_value(a)) else zero_atom(_value(a))


def compare(p: Poly, relation: str, facts: Facts) -> Poly:
    """[p relation 0]"""
    if relation in ("<", "<="):
        return compare(scale(p, -1), relation.replace("<", ">"), facts)
    if relation == "!=":
        return subtract(ONE, compare(p, "=", facts))
    if is_integral(p):
        strict = negation(scale(p, -1))
        return (
            equals_zero(p, facts)
            if relation == "="
            else at_least_zero(strict if relation == ">" else p, facts)
        )
    if relation == ">=":
        return subtract(ONE, compare(p, "<", facts))
    return is_zero(p) if relation == "=" else scale(add(sign(p), ONE, scale(is_zero(p), -1)), Fraction(1, 2))


def ramp_slope(p: Poly) -> Poly:
    """The slope of ReLU, away from its corner."""
    return scale(add(sign(p), ONE), Fraction(1, 2))


def tanh(p: Poly) -> Poly:
    return subtract(ONE, scale(power(add(ONE, exp(scale(p, 2))), -1), 2))


def odd_or_even(kind: str, p: Poly) -> Poly:
    if not p:
        return ONE if kind == "cos" else {}
    side = 1 if _leading(p) > 0 else -1
    return scale(atom(kind, None, scale(p, side)).poly, 1 if kind == "cos" else side)


def entry(name: str, indices: list[Poly], size: bool) -> Poly:
    """An entry of a quantity, under what is assumed of it."""
    work.used.update(key for key in ((name, "positive"), (name, "symmetric")) if key in work.assumed)
    if (name, "symmetric") in work.assumed:
        indices = indices[:-2] + sorted(indices[-2:], key=lambda index: sorted(index.items()))
    positive = size or (name, "positive") in work.assumed
    return atom("entry", name, *indices, sign=POSITIVE * positive, integer=size).poly
