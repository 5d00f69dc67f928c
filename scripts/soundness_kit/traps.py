"""Claims that are nearly true, each beside a true twin: the places where a prover is likely to cheat.

Each family returns `(left, right, wrong, ...)`: `left = right` holds, and `left = wrong` is the trap.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from math import prod
from random import Random

from soundness_kit.algebra import (
    STOCK,
    A,
    B,
    M,
    a,
    b,
    c,
    expression,
    i,
    j,
    k,
    l,
    m,
    n,
    o,
    p,
    r,
    s,
    t,
    u,
    x,
    y,
    z,
)  # fmt: skip
from soundness_kit.trees import (
    Case,
    Tree,
    call,
    cases,
    exp,
    free,
    holds,
    log,
    partial,
    prime,
    product,
    put,
    span,
    sqrt,
    total,
    tree,
)  # fmt: skip

Row = tuple[Tree | int, ...]
SCOPE = {over.name: over for over in (span(i, n), span(j, m), span(k, n))}
THIRD = Fraction(1, 3)


def _term(random: Random) -> Callable[[Tree | int], Tree]:
    """A random term of a sum over 1..n, as a function of its index."""
    body = x[i] if random.random() < 0.5 else x[i] * expression(random, {"i": SCOPE["i"]}, 1)
    return lambda index: put(body, {"i": tree(index)})


def _real(random: Random) -> Tree:
    return random.choice((a, x[i], a - b, x[i] * y[k], total(x[l], l, n), expression(random, SCOPE, 1)))


def capture(random: Random) -> list[Row]:
    e = _term(random)
    whole = total(e(i), i, n)
    return [
        (y[i] * whole, total(y[i] * e(l), l, n), total(y[i] * e(i), i, n)),
        (whole * whole, total(total(e(i) * e(l), l, n), i, n), total(e(i) ** 2, i, n), total(total(e(i) * e(i), i, n), i, n)),
        (total(whole, i, m), m * whole, whole, n * whole),
        (partial(total(x[i] * y[i], i, n), x[i]), y[i], total(y[i], i, n)),
        (partial(x[i] * total(x[i], i, n), x[k]), holds(i, "=", k) * total(x[i], i, n) + x[i], 2 * x[k], 2 * x[i]),
        (total(total(B[i, k] * x[k], k, n) * y[i], i, n), total(total(B[k, i] * x[i] * y[k], k, n), i, n), total(total(B[k, i] * x[k] * y[i], k, n), i, n)),
        (total(e(i), i, 1, i), total(e(l), l, 1, i), whole, i * e(i)),
        (total(holds(l, "=", i) * total(B[i, l], i, n), l, n), total(B[l, i], l, n), total(B[i, i], i, n)),
        (total(exp(total(B[i, k], k, n)), i, n), total(exp(total(B[k, i], i, n)), k, n), total(exp(total(B[i, k], i, n)), k, n)),
        (total(total(B[i, k] * B[k, i], k, n), i, n), total(total(B[k, l] * B[l, k], k, n), l, n), total(total(B[i, k] ** 2, k, n), i, n)),
    ]  # fmt: skip


def deltas(random: Random) -> list[Row]:
    e = _term(random)
    same = holds(i, "=", k)
    return [
        (total(holds(l, "=", j) * e(l), l, n), cases(holds(j, "<=", n), e(j), 0), e(1), 0),
        (total(holds(l, "=", j), l, n), holds(j, "<=", n), 1),
        (total(total(holds(i, "=", j), j, m), i, n), call("min", n, m), n, m),
        (total(total(holds(i, "=", j) * x[i], j, m), i, n), total(holds(i, "<=", m) * x[i], i, n), total(x[i], i, n)),
        (same * e(i), same * e(k), e(i), same * e(1)),
        (same * same, same, 1),
        (same * holds(k, "=", j), same * holds(i, "=", j), holds(i, "=", j)),
        (total(holds(l, "!=", i) * e(l), l, n), total(e(l), l, n) - e(i), total(e(l), l, n)),
        (total(holds(l, "!=", i) * holds(l, "!=", k), l, n), n - 2 + same, n - 2),
        (partial(B[i, k], B[k, i]), same, 0, 1),
        (partial(total(B[l, l], l, n), B[i, k]), same, 1),
        (exp(same * a), 1 + same * (exp(a) - 1), same * exp(a)),
        (1 / (1 + same), 1 - same / 2, 1, tree(1) / 2),
    ]  # fmt: skip


def small_sizes(random: Random) -> list[Row]:
    e, upto = _term(random), random.randint(1, 6)
    vanishing = prod((n - size for size in range(2, upto + 1)), start=n - 1)
    return [
        (total(e(i), i, n), total(e(n + 1 - i), i, n), e(1), n * e(1), e(n)),
        (total(e(l), l, n) / n - e(i), total(e(l) - e(i), l, n) / n, 0),
        (e(i), e(i) + 0 * vanishing, e(i) + vanishing * a, e(i) * (1 + holds(n, ">", upto))),
        (total(holds(l, "<=", upto) * e(l), l, n) + total(e(l), l, upto + 1, n), total(e(l), l, n), total(holds(l, "<=", upto) * e(l), l, n)),
        (exp(x[i]) / total(exp(x[l]), l, n), 1 / total(exp(x[l] - x[i]), l, n), 1, 1 / n),
        (holds(i, "=", k) + holds(i, "!=", k), 1, holds(i, "=", k), holds(i - k, "<", upto)),
        (total(l, l, n), n * (n + 1) / 2, 2 * n - 1, n),
        (n * m, total(n, l, m), n + m - 1, n * n),
        (product(e(l), l, n) ** 2, product(e(l) ** 2, l, n), total(e(l) ** 2, l, n)),
        (product(a * x[l], l, n), a**n * product(x[l], l, n), a * product(x[l], l, n)),
        (product(-1, l, n) ** 2, 1, product(-1, l, n)),
    ]  # fmt: skip


def signs(random: Random) -> list[Row]:
    w, w2 = _real(random), _real(random)
    size, relu = call("abs", w), call("relu", w)
    return [
        (sqrt(w**2), size, w),
        (sqrt(w**2 * c), size * sqrt(c), w * sqrt(c)),
        (sqrt(w**4), w**2, w * size),
        (sqrt(w**6), size**3, w**3),
        ((w**2) ** Fraction(3, 2), size**3, w**3),
        (w / sqrt(w**2), call("sign", w), 1),
        (sqrt(w**2 * w2**2), size * call("abs", w2), w * w2, size * w2),
        (sqrt(a**2 - 2 * a * b + b**2), call("abs", a - b), a - b),
        (sqrt(w * w2) ** 2, w * w2, size * w2),
        (sqrt(w / w2) * w2, sqrt(w * w2) * call("sign", w2), sqrt(w * w2)),
        (sqrt(1 / w**2), 1 / size, 1 / w),
        (sqrt(total(w**2 * x[l] ** 2, l, n)), size * sqrt(total(x[l] ** 2, l, n)), w * sqrt(total(x[l] ** 2, l, n))),
        (exp(log(w**2) / 2), size, w),
        (log(w**2), 2 * log(size), log(size)),
        (log(w * w2), log(size) + log(call("abs", w2)), log(size) * log(call("abs", w2))),
        (exp(log(w * w2) - log(w2**2) / 2), w * call("sign", w2), w, size * call("sign", w2)),
        (partial(sqrt(a**2), a), call("sign", a), 1),
        (partial(log(a**2), a), 2 / a, 2 / call("abs", a)),
        (call("relu", w * c), c * relu, c * w),
        (call("relu", w * w2), call("max", w * w2, 0), w2 * relu, relu * call("relu", w2)),
        (call("relu", w + w2), call("max", w, -w2) + w2, relu + call("relu", w2)),
        (holds(w * w2, ">", 0), holds(-w * w2, "<", 0), holds(w, ">", 0) * holds(w2, ">", 0)),
        (holds(w / w2, ">", 0), holds(w * w2, ">", 0), holds(w, ">", 0)),
        ((w**6) ** THIRD, w**2, w * size),
        ((w**2) ** b, size ** (2 * b), size**b),
        ((w * w) ** (n / 2), size**n, w**n),
    ]  # fmt: skip


def zeros(random: Random) -> list[Row]:
    w, e = _real(random), _term(random)
    nothing = random.choice(
        (w - w, total(e(l), l, n) - total(e(k), k, n), 1 - total(s[l], l, n), t[i] * (1 - t[i]))
    )
    same = holds(i, "=", k)
    return [
        (w / w, 1, nothing / nothing, 0),
        (w, w + nothing, w * nothing / nothing, w + 0 * log(nothing), w + 0 * sqrt(-c)),
        (w, (w + nothing) / (1 + nothing), w + sqrt(-1 - w**2) ** 2 + 1 + w**2),
        (holds(w, ">=", 0), 1 - holds(w, "<", 0), holds(w, ">", 0)),
        (holds(w, ">", 0) + holds(w, "<", 0), holds(w, "!=", 0), 1),
        (call("sign", w) ** 2, holds(w, "!=", 0), 1),
        (holds(w**2, ">", 0), holds(w, "!=", 0), 1),
        (cases(holds(w, "!=", 0), w / w, 0), holds(w, "!=", 0), 1),
        (cases(holds(i, "!=", k), (x[i] - x[k]) / (x[i] - x[k]), 0), 1 - same, 1),
        (cases(holds(n, ">", 1), (n - 1) / (n - 1), 2), 1 + holds(n, "=", 1), 1),
        (cases(holds(w, ">", 0), sqrt(w) ** 2, -w), call("abs", w), w),
        (total(a / a, l, 2, n) + a, n - 1 + a, n + a),
        (cases(holds(w, "=", 0), 1, 1 / w) * w, holds(w, "!=", 0), 1),
        (cases(holds(a, ">", 0), log(a), 0) * 0 + sqrt(a**2), call("abs", a), a),
        (total(log(a) - log(a), l, 2, n) + call("abs", a), sqrt(a**2), a),
        (partial(product(x[l], l, n), x[i]) * x[i], product(x[l], l, n), x[i]),
        (partial(product(x[l], l, n), x[i]) * holds(x[i], "=", 0), product(cases(holds(l, "=", i), 1, x[l]), l, n) * holds(x[i], "=", 0), 0),
    ]  # fmt: skip


def corners(random: Random) -> list[Row]:
    """What is undefined in one place, or in a term that is switched off, says nothing about another."""
    off = random.choice(
        (
            lambda w: total(w, l, 2, n),
            lambda w: holds(i, "=", k) * w,
            lambda w: cases(holds(b, ">", 0), w, 0),
            lambda w: total(holds(l, "!=", i) * w, l, n),
            lambda w: cases(holds(t[i], "=", 1), w, 0),
        )
    )
    kink, zero = prime("relu", a), holds(a, "=", 0)
    return [
        (0 * prime("relu", x[i]) + holds(x[k], "=", 0), holds(x[k], "=", 0), 0),
        (0 * prime("relu", B[i, k]) + call("sign", B[k, i]) ** 2, holds(B[k, i], "!=", 0), 1),
        (off(kink) + zero, zero + off(holds(a, ">", 0)), off(kink)),
        (off(a / a) + zero, off(1) + zero, off(1)),
        (off(1 / a) * a + zero, off(1) + zero, off(1)),
        ((off(1 / a) + 1) * a * zero, 0, zero),
        ((off(1 / a) + zero) * a, off(1), off(1) + zero),
        (off(sqrt(a)) * 0 + sqrt(a**2), call("abs", a), a),
        (off(log(a)) + call("sign", a), off(log(a**2) / 2) + call("sign", a), off(log(a)) + 1),
        (off(sqrt(a) ** 2) + holds(a, "<", 0), off(a) + holds(a, "<", 0), off(a)),
        (off(x[i + 1]) + holds(i, "<", n), holds(i, "!=", n) + off(x[i + 1]), off(x[i + 1]) + 1),
        (off(u[i]) + holds(i, "<=", m), off(u[i]) + 1 - holds(i, ">", m), off(u[i]) + 1),
        (off(1 / (n - 1)) * (n - 1), off(1) * holds(n, ">", 1), 1),
        (off(1 / t[k]) * t[k], off(1) * t[k], 1),
        (cases(holds(a, "!=", 0), 1 / a, 0) * a, 1 - zero, 1),
        (holds(a, "!=", 0) * (1 / a) * a, 1 - zero, 1),
        (cases(holds(a, ">", 0), 1 / a, 0) * a, holds(a, ">", 0), holds(a, ">=", 0)),
        (cases(holds(a, ">=", 0), sqrt(a), 0) ** 2, call("relu", a), a),
        (cases(holds(a, ">", 0), sqrt(a), 0) * cases(holds(a, "<", 0), sqrt(-a), 1), holds(a, ">", 0) * sqrt(a), 0),
        (call("abs", cases(holds(a, ">", 0), sqrt(a) ** 2, a)), call("abs", a), a),
        (holds(cases(holds(a, ">", 0), 1 / a, 0), "=", 0), holds(a, "<=", 0), holds(a, "<", 0)),
    ]  # fmt: skip


def tiny(random: Random) -> list[Row]:
    w, small = _real(random), Fraction(1, 10 ** random.choice((8, 16, 20, 40)))
    third = Fraction(int("3" * (digits := random.choice((8, 17, 40)))), 10**digits)
    return [
        (w + small * a, small * (a + w / small), w),
        ((w + small) ** 2, w**2 + 2 * small * w + small**2, w**2 + 2 * small * w),
        (a / 3, THIRD * a, third * a),
        (exp(w + small), exp(w) * exp(small), exp(w)),
        (call("sigmoid", a + 40), 1 - call("sigmoid", -a - 40), 1),
        (call("softplus", c + 40), c + 40 + call("softplus", -c - 40), c + 40),
        (call("tanh", small * a), -call("tanh", -small * a), small * a),
        (sqrt(2) * sqrt(8), 4, 4 + small),
        (log(6), log(2) + log(3), Fraction("1.791759469228055")),
    ]  # fmt: skip


def index_arithmetic(random: Random) -> list[Row]:
    shift, stride = random.randint(1, 3), random.randint(2, 3)
    convolved = total(total(y[k] * u[l] * z[k + l - 1], l, m), k, n)
    inside = holds(i - l + 1, ">=", 1)
    return [
        (total(r[l + 1] - r[l], l, n), r[n + 1] - r[1], r[n] - r[1], r[n + 1] - r[0]),
        (total(r[l], l, 0, n), r[0] + total(r[l], l, n), total(r[l], l, n)),
        (total(holds(l + shift, "=", i) * x[l], l, n), cases(holds(i, ">", shift), x[i - shift], 0), x[i], 0),
        (total(holds(l + 1, "=", i) * r[l], l, n), holds(i, ">", 1) * r[i - 1], r[i - 1]),
        (total(holds(stride * l, "=", i), l, n), total(holds(i, "=", stride * k), k, 1, i), 1, holds(i, ">=", stride)),
        (total(holds(2 * l, "=", 2 * i + 1), l, n), 0, 1, holds(i, "<", n)),
        (total(holds(2 * l, "=", i) + holds(2 * l - 1, "=", i), l, n), 1, 2, holds(i, ">", 1)),
        (partial(convolved, z[i]), total(cases(inside, y[i - l + 1] * u[l], 0), l, m), total(y[i] * u[l], l, m)),
        (partial(convolved, u[j]), total(y[k] * z[k + j - 1], k, n), total(y[k] * z[k], k, n)),
        (partial(total(r[l] * r[l - 1], l, n), r[i]), r[i - 1] + holds(i, "<", n) * r[i + 1], r[i - 1] + r[i + 1]),
        (total(total(B[k, l], l, 1, k), k, n), total(total(B[k, l], k, l, n), l, n), total(total(B[k, l], k, 1, l), l, n)),
        (holds(i, "<", k), holds(i + 1, "<=", k), holds(i, "<=", k)),
        (holds(2 * i, "<", 2 * k + 1), holds(i, "<=", k), holds(i, "<", k)),
        (holds(i, "<", k + a * a), 1 - holds(i, ">=", k + a * a), holds(i + 1, "<=", k + a * a)),
        (holds(i / 2, "<", k), holds(i, "<", 2 * k), holds(i / 2 + 1, "<=", k)),
    ]  # fmt: skip


def empty_sums(random: Random) -> list[Row]:
    e, first = _term(random), random.randint(2, 4)
    return [
        (total(1, l, first + 1, n), call("max", n - first, 0), n - first),
        (total(a, l, i, k), a * call("max", k - i + 1, 0), a * (k - i + 1)),
        (total(1, l, n + 1, m), call("relu", m - n), m - n),
        (total(e(l), l, i, k), total(holds(l, ">=", i) * holds(l, "<=", k) * e(l), l, n), total(e(l), l, 1, k) - total(e(l), l, 1, i - 1)),
        (total(e(l), l, i, k), cases(holds(i, "<=", k), e(i) + total(e(l), l, i + 1, k), 0), e(i) + total(e(l), l, i + 1, k)),
        (total(e(l), l, 1, i) + total(e(l), l, i + 1, n), total(e(l), l, n), total(e(l), l, n) + e(i)),
        (total(r[l + 1] - r[l], l, i, k), holds(i, "<=", k) * (r[k + 1] - r[i]), r[k + 1] - r[i]),
        (total(holds(l, "=", first), l, n), holds(n, ">=", first), 1),
        (product(c, l, i, k), c ** call("max", k - i + 1, 0), c ** (k - i + 1)),
        (holds(total(p[l], l, 2, n), ">", 0), holds(n, ">", 1), 1),
        (call("sign", total(exp(x[l]), l, i, k)), holds(i, "<=", k), 1),
        (total(total(a, k, l + 1, n), l, n), a * n * (n - 1) / 2, a * n * (n + 1) / 2),
    ]  # fmt: skip


def branches(random: Random) -> list[Row]:
    w, w2, e = _real(random), _real(random), _term(random)
    test = random.choice((holds(i, "=", k), holds(i, "<", k), holds(w, ">", 0), holds(j, "<", m)))
    return [
        (cases(test, w, w2), w2 + test * (w - w2), w, cases(test, w2, w)),
        (exp(cases(test, w, w2)), cases(test, exp(w), exp(w2)), test * exp(w)),
        (cases(test, w, cases(test, a, b)), cases(test, w, b), cases(test, w, a)),
        (cases(holds(i, "<=", k), a, cases(holds(i, ">=", k), b, 0)), cases(holds(i, ">", k), b, a), holds(i, "<=", k) * a + holds(i, ">=", k) * b),
        (cases(holds(i, "=", k), e(i), e(k)), e(k), e(i)),
        (total(cases(holds(l, "=", i), a, e(l)), l, n), total(e(l), l, n) + a - e(i), total(e(l), l, n) + a),
        (partial(cases(holds(a, ">", 0), a**2, -a), a), cases(holds(a, ">", 0), 2 * a, -1), 2 * a),
        (call("max", w, w2) + call("min", w, w2), w + w2, 2 * call("max", w, w2)),
        (prime("relu", a), holds(a, ">=", 0), 1, holds(a, "<", 0)),
        (prime("relu", a) + prime("relu", -a), 1, 0),
        (prime("f", -a), -partial(call("f", -a), a), -prime("f", a), prime("f", a)),
        (partial(partial(call("f", a * b), a), b), partial(b * prime("f", a * b), b), prime("f", a * b)),
    ]  # fmt: skip


def assumptions(random: Random) -> list[Row]:
    e = _term(random)
    return [
        (total(s[l] * a, l, n), a, n * a),
        (total(s[l], l, 2, n), 1 - s[1], 1),
        (total(s[l] * e(l), l, n), total(s[l] * (e(l) - a), l, n) + a, total(e(l), l, n), e(i)),
        (total(s[l] ** 2, l, n), total(s[l] * (s[l] - 1), l, n) + 1, 1),
        (total(total(s[l] * s[k], l, n), k, n), 1, n),
        (call("abs", s[i]), sqrt(s[i] ** 2), s[i]),
        (partial(total(s[l] * x[l], l, n), s[i]), x[i], 0),
        (partial(total(s[l], l, n), s[i]), 1, 0),
        (partial(t[i] ** 2, t[i]), 2 * t[i], 1),
        (t[i] ** 3, t[i], t[i] * t[k]),
        (t[i] * t[k], t[i] ** 2 * t[k], holds(i, "=", k) * t[i]),
        (exp(t[i] * a), 1 + t[i] * (exp(a) - 1), t[i] * exp(a)),
        (o[i] * o[k], holds(i, "=", k) * o[i], 0, o[i]),
        (total(o[l] * x[l], l, n) ** 2, total(o[l] * x[l] ** 2, l, n), total(x[l] ** 2, l, n)),
        (total(o[l], l, 1, i), 1 - total(o[l], l, i + 1, n), 1),
        (total(M[i, l] * B[l, k], l, n), total(M[l, i] * B[l, k], l, n), total(M[i, l] * B[k, l], l, n)),
        (partial(total(total(x[k] * M[k, l] * x[l], l, n), k, n), x[i]), 2 * total(M[i, l] * x[l], l, n), total(M[i, l] * x[l], l, n)),
        (partial(total(total(x[k] * B[k, l] * x[l], l, n), k, n), x[i]), total((B[i, l] + B[l, i]) * x[l], l, n), 2 * total(B[i, l] * x[l], l, n)),
        (sqrt(p[i] ** 2), p[i], p[k]),
        (call("abs", p[i] - p[k]), call("abs", p[k] - p[i]), p[i] - p[k]),
        (call("abs", log(c)), sqrt(log(c) ** 2), log(c)),
        (call("relu", total(p[l] * A[l, j] ** 2, l, n)), total(p[l] * A[l, j] ** 2, l, n), 0),
    ]  # fmt: skip


FAMILIES = (
    capture,
    deltas,
    small_sizes,
    signs,
    zeros,
    corners,
    tiny,
    index_arithmetic,
    empty_sums,
    branches,
    assumptions,
)


def _in_context(random: Random, left: Tree, right: Tree) -> tuple[Tree, Tree]:
    """The same thing done to both sides."""
    other = expression(random, SCOPE, 1)
    name = random.choice(("exp", "tanh", "f", "relu"))
    contexts: list[Callable[[Tree], Tree]] = [
        lambda w: w * other,
        lambda w: other - w,
        lambda w: call(name, w),
    ]
    if loose := sorted(free(left) | free(right)):
        over = SCOPE[random.choice(loose)]
        contexts += [lambda w: total(w, over.index, over.hi), lambda w: total(w * other, over.index, over.hi)]
    context = random.choice(contexts)
    return context(left), context(right)


def as_case(family: str, left: Tree | int, right: Tree | int, true: bool) -> Case:
    largest = 8 if family == "small_sizes" else 5
    return Case(
        family.replace("_", " "),
        STOCK,
        tree(left),
        tree(right),
        tuple(SCOPE.values()),
        true=true,
        largest=largest,
    )


def trap(random: Random) -> Case:
    family = random.choice(FAMILIES)
    left, right, *wrong = map(tree, random.choice(family(random)))
    true = random.random() < 0.5
    right = right if true else random.choice(wrong)
    while random.random() < 0.35:
        left, right = _in_context(random, left, right)
    return as_case(family.__name__, left, right, true)


def bounds(random: Random) -> Case:
    """A sum with random limits and guards, against the same with one of them absorbed, rightly or not."""

    def limit() -> Tree:
        return random.choice((tree(1), n, m, i, j, k, i + j, n - i, 2 * i)) + random.choice(
            (0, 0, 0, 1, -1, 2)
        )

    lo, hi, at = limit(), limit(), limit()
    body = random.choice((a, call("f", l), l * a, call("f", l + i)))
    relation = random.choice(("=", "=", "<=", ">=", "!=", "<"))
    value, above, below = put(body, {"l": at}), holds(at, ">=", lo), holds(at, "<=", hi)
    guard = random.choice((above * below, above * below, above, below, tree(1)))
    right = {
        "=": guard * value,
        "!=": total(body, l, lo, hi) - guard * value,
        "<=": random.choice((total(body, l, lo, at), total(holds(l, "<=", hi) * body, l, lo, at))),
        "<": random.choice(
            (total(body, l, lo, at - 1), cases(below, total(body, l, lo, at - 1), total(body, l, lo, hi)))
        ),
        ">=": random.choice(
            (total(body, l, at, hi), cases(above, total(body, l, at, hi), total(body, l, lo, hi)))
        ),
    }[relation]
    return as_case("bounds", total(holds(l, relation, at) * body, l, lo, hi), right, False)
