"""Claims that can fail only at a zero, a tie, a negative value or an edge of a range.

Their expressions are singular at such places, but often only in a term that is switched off there.
"""

from fractions import Fraction
from random import Random

from soundness_kit.algebra import a, b, c, i, k, l, n, rewritten, t, x
from soundness_kit.traps import SCOPE, as_case
from soundness_kit.trees import (
    Case,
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
    tree,
)

_SUSPECTS = (
    a,
    a,
    a,
    x[i],
    a - b,
    a * b,
    n - 1,
    i - k,
    t[i],
    x[i] - x[k],
    total(x[l], l, 2, n),
    call("relu", a),
    a + t[i],
)


def _test(random: Random, w: Tree) -> Tree:
    return holds(
        w if random.random() < 0.7 else random.choice(_SUSPECTS),
        random.choice(("=", "=", "!=", ">", "<", ">=")),
        0,
    )


def _expression(random: Random, w: Tree, depth: int) -> Tree:
    if depth == 0:
        return random.choice(
            (w, w, w, w, -w, w**2, b, c, tree(1), n, _test(random, w), random.choice(_SUSPECTS))
        )
    e, other = _expression(random, w, depth - 1), _expression(random, w, random.randrange(depth))
    return random.choice(
        (
            *(e + other, e - other, e * other, e * other, e / other, other / e, 1 / e, e * w),
            *(sqrt(e), sqrt(e) ** 2, sqrt(e * other), e ** Fraction(3, 2), log(e)),
            *(exp(log(e**2) / 2), exp(e), e**n, e ** (i + 1), (e**2) ** b),
            *(call("abs", e), call("sign", e), call("relu", e), prime("relu", e)),
            *(_test(random, w) * e, cases(_test(random, w), e, other), cases(_test(random, w), e, 0)),
            *(total(e, l, 2, n), total(holds(l, "!=", i) * e, l, n), total(e, l, i, k), product(e, l, 2, n)),
            *(partial(e, a), call("max", e, other), _test(random, e)),
        )
    )  # fmt: skip


def singular(random: Random) -> Case:
    w = random.choice(_SUSPECTS)
    e, rare = _expression(random, w, random.choice((1, 2, 2, 3))), _test(random, w)
    left, right = random.choice(
        (
            (e + rare, e),
            (e * rare, 0),
            (e * rare, rare),
            (e * rare, e),
            (e * w + call("abs", w), e * w + w),
            (call("abs", e), e),
            (holds(e, "=", 0), random.choice((0, 1, rare))),
            (e, random.choice((0, 1, w, rare, call("abs", w), _expression(random, w, 1)))),
            (e, rewritten(random, e, SCOPE, 1) + rare * w),
        )
    )
    return as_case("singular", left, right, False)
