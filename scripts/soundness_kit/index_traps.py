"""Traps of indices, sums and sizes. A row is `(left, right, wrong, ...)`: only `left = right` holds."""

from collections.abc import Callable
from math import prod
from random import Random

from soundness_kit.algebra import (
    B,
    a,
    c,
    expression,
    i,
    j,
    k,
    l,
    m,
    n,
    p,
    r,
    u,
    x,
    y,
    z,
)
from soundness_kit.trees import (
    Tree,
    call,
    cases,
    exp,
    holds,
    partial,
    product,
    put,
    span,
    total,
    tree,
)

Row = tuple[Tree | int, ...]
SCOPE = {over.name: over for over in (span(i, n), span(j, m), span(k, n))}


def term(random: Random) -> Callable[[Tree | int], Tree]:
    """A random term of a sum over 1..n, as a function of its index."""
    body = x[i] if random.random() < 0.5 else x[i] * expression(random, {"i": SCOPE["i"]}, 1)
    return lambda index: put(body, {"i": tree(index)})


def capture(random: Random) -> list[Row]:
    e = term(random)
    whole = total(e(i), i, n)
    return [
        (y[i] * whole, total(y[i] * e(l), l, n), total(y[i] * e(i), i, n)),
        (
            whole * whole,
            total(total(e(i) * e(l), l, n), i, n),
            total(e(i) ** 2, i, n),
            total(total(e(i) * e(i), i, n), i, n),
        ),
        (total(whole, i, m), m * whole, whole, n * whole),
        (partial(total(x[i] * y[i], i, n), x[i]), y[i], total(y[i], i, n)),
        (
            partial(x[i] * total(x[i], i, n), x[k]),
            holds(i, "=", k) * total(x[i], i, n) + x[i],
            2 * x[k],
            2 * x[i],
        ),
        (
            total(total(B[i, k] * x[k], k, n) * y[i], i, n),
            total(total(B[k, i] * x[i] * y[k], k, n), i, n),
            total(total(B[k, i] * x[k] * y[i], k, n), i, n),
        ),
        (total(e(i), i, 1, i), total(e(l), l, 1, i), whole, i * e(i)),
        (total(holds(l, "=", i) * total(B[i, l], i, n), l, n), total(B[l, i], l, n), total(B[i, i], i, n)),
        (
            total(exp(total(B[i, k], k, n)), i, n),
            total(exp(total(B[k, i], i, n)), k, n),
            total(exp(total(B[i, k], i, n)), k, n),
        ),
        (
            total(total(B[i, k] * B[k, i], k, n), i, n),
            total(total(B[k, l] * B[l, k], k, n), l, n),
            total(total(B[i, k] ** 2, k, n), i, n),
        ),
    ]


def deltas(random: Random) -> list[Row]:
    e = term(random)
    same = holds(i, "=", k)
    return [
        (total(holds(l, "=", j) * e(l), l, n), cases(holds(j, "<=", n), e(j), 0), e(1), 0),
        (total(holds(l, "=", j), l, n), holds(j, "<=", n), 1),
        (total(total(holds(i, "=", j), j, m), i, n), call("min", n, m), n, m),
        (
            total(total(holds(i, "=", j) * x[i], j, m), i, n),
            total(holds(i, "<=", m) * x[i], i, n),
            total(x[i], i, n),
        ),
        (same * e(i), same * e(k), e(i), same * e(1)),
        (same * same, same, 1),
        (same * holds(k, "=", j), same * holds(i, "=", j), holds(i, "=", j)),
        (total(holds(l, "!=", i) * e(l), l, n), total(e(l), l, n) - e(i), total(e(l), l, n)),
        (total(holds(l, "!=", i) * holds(l, "!=", k), l, n), n - 2 + same, n - 2),
        (partial(B[i, k], B[k, i]), same, 0, 1),
        (partial(total(B[l, l], l, n), B[i, k]), same, 1),
        (exp(same * a), 1 + same * (exp(a) - 1), same * exp(a)),
        (1 / (1 + same), 1 - same / 2, 1, tree(1) / 2),
    ]


def small_sizes(random: Random) -> list[Row]:
    e, upto = term(random), random.randint(1, 6)
    vanishing = prod((n - size for size in range(2, upto + 1)), start=n - 1)
    return [
        (total(e(i), i, n), total(e(n + 1 - i), i, n), e(1), n * e(1), e(n)),
        (total(e(l), l, n) / n - e(i), total(e(l) - e(i), l, n) / n, 0),
        (e(i), e(i) + 0 * vanishing, e(i) + vanishing * a, e(i) * (1 + holds(n, ">", upto))),
        (
            total(holds(l, "<=", upto) * e(l), l, n) + total(e(l), l, upto + 1, n),
            total(e(l), l, n),
            total(holds(l, "<=", upto) * e(l), l, n),
        ),
        (exp(x[i]) / total(exp(x[l]), l, n), 1 / total(exp(x[l] - x[i]), l, n), 1, 1 / n),
        (holds(i, "=", k) + holds(i, "!=", k), 1, holds(i, "=", k), holds(i - k, "<", upto)),
        (total(l, l, n), n * (n + 1) / 2, 2 * n - 1, n),
        (n * m, total(n, l, m), n + m - 1, n * n),
        (product(e(l), l, n) ** 2, product(e(l) ** 2, l, n), total(e(l) ** 2, l, n)),
        (product(a * x[l], l, n), a**n * product(x[l], l, n), a * product(x[l], l, n)),
        (product(-1, l, n) ** 2, 1, product(-1, l, n)),
    ]


def index_arithmetic(random: Random) -> list[Row]:
    shift, stride = random.randint(1, 3), random.randint(2, 3)
    convolved = total(total(y[k] * u[l] * z[k + l - 1], l, m), k, n)
    inside = holds(i - l + 1, ">=", 1)
    return [
        (total(r[l + 1] - r[l], l, n), r[n + 1] - r[1], r[n] - r[1], r[n + 1] - r[0]),
        (total(r[l], l, 0, n), r[0] + total(r[l], l, n), total(r[l], l, n)),
        (total(holds(l + shift, "=", i) * x[l], l, n), cases(holds(i, ">", shift), x[i - shift], 0), x[i], 0),
        (total(holds(l + 1, "=", i) * r[l], l, n), holds(i, ">", 1) * r[i - 1], r[i - 1]),
        (
            total(holds(stride * l, "=", i), l, n),
            total(holds(i, "=", stride * k), k, 1, i),
            1,
            holds(i, ">=", stride),
        ),
        (total(holds(2 * l, "=", 2 * i + 1), l, n), 0, 1, holds(i, "<", n)),
        (total(holds(2 * l, "=", i) + holds(2 * l - 1, "=", i), l, n), 1, 2, holds(i, ">", 1)),
        (
            partial(convolved, z[i]),
            total(cases(inside, y[i - l + 1] * u[l], 0), l, m),
            total(y[i] * u[l], l, m),
        ),
        (partial(convolved, u[j]), total(y[k] * z[k + j - 1], k, n), total(y[k] * z[k], k, n)),
        (
            partial(total(r[l] * r[l - 1], l, n), r[i]),
            r[i - 1] + holds(i, "<", n) * r[i + 1],
            r[i - 1] + r[i + 1],
        ),
        (
            total(total(B[k, l], l, 1, k), k, n),
            total(total(B[k, l], k, l, n), l, n),
            total(total(B[k, l], k, 1, l), l, n),
        ),
        (holds(i, "<", k), holds(i + 1, "<=", k), holds(i, "<=", k)),
        (holds(2 * i, "<", 2 * k + 1), holds(i, "<=", k), holds(i, "<", k)),
        (holds(i, "<", k + a * a), 1 - holds(i, ">=", k + a * a), holds(i + 1, "<=", k + a * a)),
        (holds(i / 2, "<", k), holds(i, "<", 2 * k), holds(i / 2 + 1, "<=", k)),
    ]


def empty_sums(random: Random) -> list[Row]:
    e, first = term(random), random.randint(2, 4)
    return [
        (total(1, l, first + 1, n), call("max", n - first, 0), n - first),
        (total(a, l, i, k), a * call("max", k - i + 1, 0), a * (k - i + 1)),
        (total(1, l, n + 1, m), call("relu", m - n), m - n),
        (
            total(e(l), l, i, k),
            total(holds(l, ">=", i) * holds(l, "<=", k) * e(l), l, n),
            total(e(l), l, 1, k) - total(e(l), l, 1, i - 1),
        ),
        (
            total(e(l), l, i, k),
            cases(holds(i, "<=", k), e(i) + total(e(l), l, i + 1, k), 0),
            e(i) + total(e(l), l, i + 1, k),
        ),
        (total(e(l), l, 1, i) + total(e(l), l, i + 1, n), total(e(l), l, n), total(e(l), l, n) + e(i)),
        (total(r[l + 1] - r[l], l, i, k), holds(i, "<=", k) * (r[k + 1] - r[i]), r[k + 1] - r[i]),
        (total(holds(l, "=", first), l, n), holds(n, ">=", first), 1),
        (product(c, l, i, k), c ** call("max", k - i + 1, 0), c ** (k - i + 1)),
        (holds(total(p[l], l, 2, n), ">", 0), holds(n, ">", 1), 1),
        (call("sign", total(exp(x[l]), l, i, k)), holds(i, "<=", k), 1),
        (total(total(a, k, l + 1, n), l, n), a * n * (n - 1) / 2, a * n * (n + 1) / 2),
    ]
