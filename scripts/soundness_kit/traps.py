"""Claims that are nearly true, each beside a true twin: the places where a prover is likely to cheat."""

from collections.abc import Callable
from random import Random

from soundness_kit.algebra import (
    STOCK,
    a,
    expression,
    i,
    j,
    k,
    l,
    m,
    n,
)
from soundness_kit.index_traps import SCOPE, capture, deltas, empty_sums, index_arithmetic, small_sizes
from soundness_kit.trees import (
    Case,
    Tree,
    call,
    cases,
    free,
    holds,
    put,
    total,
    tree,
)
from soundness_kit.value_traps import assumptions, branches, corners, signs, tiny, zeros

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
