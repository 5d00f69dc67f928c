"""Traps of signs, zeros, tiny numbers and assumptions, in rows like those of `index_traps`."""

from fractions import Fraction
from random import Random

from soundness_kit.algebra import (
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
    s,
    t,
    u,
    x,
    y,
)
from soundness_kit.index_traps import SCOPE, Row, term
from soundness_kit.trees import (
    Tree,
    call,
    cases,
    exp,
    holds,
    log,
    partial,
    prime,
    product,
    sqrt,
    total,
)

THIRD = Fraction(1, 3)


def real(random: Random) -> Tree:
    return random.choice((a, x[i], a - b, x[i] * y[k], total(x[l], l, n), expression(random, SCOPE, 1)))


def signs(random: Random) -> list[Row]:
    w, w2 = real(random), real(random)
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
        (
            sqrt(total(w**2 * x[l] ** 2, l, n)),
            size * sqrt(total(x[l] ** 2, l, n)),
            w * sqrt(total(x[l] ** 2, l, n)),
        ),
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
    ]


def zeros(random: Random) -> list[Row]:
    w, e = real(random), term(random)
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
        (holds(a**2 + b**2, ">", 0), holds(a**2 + b**2, "!=", 0), 1, holds(a, "!=", 0)),
        (call("sign", total(x[l] ** 2, l, n)), holds(total(x[l] ** 2, l, n), ">", 0), 1),
        (holds(sqrt(w**2) + c, ">", 0), 1, holds(w, "!=", 0)),
        (cases(holds(w, "!=", 0), w / w, 0), holds(w, "!=", 0), 1),
        (cases(holds(i, "!=", k), (x[i] - x[k]) / (x[i] - x[k]), 0), 1 - same, 1),
        (cases(holds(n, ">", 1), (n - 1) / (n - 1), 2), 1 + holds(n, "=", 1), 1),
        (cases(holds(w, ">", 0), sqrt(w) ** 2, -w), call("abs", w), w),
        (total(a / a, l, 2, n) + a, n - 1 + a, n + a),
        (cases(holds(w, "=", 0), 1, 1 / w) * w, holds(w, "!=", 0), 1),
        (cases(holds(a, ">", 0), log(a), 0) * 0 + sqrt(a**2), call("abs", a), a),
        (total(log(a) - log(a), l, 2, n) + call("abs", a), sqrt(a**2), a),
        (partial(product(x[l], l, n), x[i]) * x[i], product(x[l], l, n), x[i]),
        (
            partial(product(x[l], l, n), x[i]) * holds(x[i], "=", 0),
            product(cases(holds(l, "=", i), 1, x[l]), l, n) * holds(x[i], "=", 0),
            0,
        ),
    ]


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
        (
            cases(holds(a, ">", 0), sqrt(a), 0) * cases(holds(a, "<", 0), sqrt(-a), 1),
            holds(a, ">", 0) * sqrt(a),
            0,
        ),
        (call("abs", cases(holds(a, ">", 0), sqrt(a) ** 2, a)), call("abs", a), a),
        (holds(cases(holds(a, ">", 0), 1 / a, 0), "=", 0), holds(a, "<=", 0), holds(a, "<", 0)),
    ]


def tiny(random: Random) -> list[Row]:
    w, small = real(random), Fraction(1, 10 ** random.choice((8, 16, 20, 40)))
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
    ]


def branches(random: Random) -> list[Row]:
    w, w2, e = real(random), real(random), term(random)
    test = random.choice((holds(i, "=", k), holds(i, "<", k), holds(w, ">", 0), holds(j, "<", m)))
    return [
        (cases(test, w, w2), w2 + test * (w - w2), w, cases(test, w2, w)),
        (exp(cases(test, w, w2)), cases(test, exp(w), exp(w2)), test * exp(w)),
        (cases(test, w, cases(test, a, b)), cases(test, w, b), cases(test, w, a)),
        (
            cases(holds(i, "<=", k), a, cases(holds(i, ">=", k), b, 0)),
            cases(holds(i, ">", k), b, a),
            holds(i, "<=", k) * a + holds(i, ">=", k) * b,
        ),
        (cases(holds(i, "=", k), e(i), e(k)), e(k), e(i)),
        (total(cases(holds(l, "=", i), a, e(l)), l, n), total(e(l), l, n) + a - e(i), total(e(l), l, n) + a),
        (partial(cases(holds(a, ">", 0), a**2, -a), a), cases(holds(a, ">", 0), 2 * a, -1), 2 * a),
        (call("max", w, w2) + call("min", w, w2), w + w2, 2 * call("max", w, w2)),
        (prime("relu", a), holds(a, ">=", 0), 1, holds(a, "<", 0)),
        (prime("relu", a) + prime("relu", -a), 1, 0),
        (prime("f", -a), -partial(call("f", -a), a), -prime("f", a), prime("f", a)),
        (partial(partial(call("f", a * b), a), b), partial(b * prime("f", a * b), b), prime("f", a * b)),
    ]


def assumptions(random: Random) -> list[Row]:
    e = term(random)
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
        (exp(total(o[l] * x[l], l, n)), total(o[l] * exp(x[l]), l, n), total(exp(o[l] * x[l]), l, n)),
        (exp(total(o[l] * a, l, 2, n)), o[1] + (1 - o[1]) * exp(a), total(o[l] * exp(a), l, 2, n), exp(a)),
        (total(o[l] * o[n + 1 - l], l, n), total(o[l] * holds(2 * l, "=", n + 1), l, n), 0, 1),
        (partial(total(o[l] ** 2, l, n), o[i]), 2 * o[i], 1, 0),
        (o[i] * t[i], o[i] ** 2 * t[i] ** 2, o[i], o[i] * total(o[l] * t[l], l, 2, n)),
        (total(o[l], l, 1, i), 1 - total(o[l], l, i + 1, n), 1),
        (total(M[i, l] * B[l, k], l, n), total(M[l, i] * B[l, k], l, n), total(M[i, l] * B[k, l], l, n)),
        (
            partial(total(total(x[k] * M[k, l] * x[l], l, n), k, n), x[i]),
            2 * total(M[i, l] * x[l], l, n),
            total(M[i, l] * x[l], l, n),
        ),
        (
            partial(total(total(x[k] * B[k, l] * x[l], l, n), k, n), x[i]),
            total((B[i, l] + B[l, i]) * x[l], l, n),
            2 * total(B[i, l] * x[l], l, n),
        ),
        (sqrt(p[i] ** 2), p[i], p[k]),
        (call("abs", p[i] - p[k]), call("abs", p[k] - p[i]), p[i] - p[k]),
        (call("abs", log(c)), sqrt(log(c) ** 2), log(c)),
        (call("relu", total(p[l] * A[l, j] ** 2, l, n)), total(p[l] * A[l, j] ** 2, l, n), 0),
    ]
