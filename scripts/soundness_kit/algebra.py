"""Random expressions over one stock of arrays, rewrites that keep their value, and their derivatives."""

from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from random import Random

from soundness_kit.trees import (
    BINDERS,
    Case,
    Span,
    Tree,
    Variable,
    bind,
    call,
    cases,
    exp,
    free,
    holds,
    log,
    names,
    partial,
    prime,
    put,
    span,
    span_of,
    sqrt,
    total,
    tree,
    unused_index,
)

n, m = names("size", "n m")
i, j, k, l = names("index", "i j k l")
STOCK = {
    "a": Variable(),
    "b": Variable(),
    "c": Variable(facts=("positive",)),
    "x": Variable((span(i, n),)),
    "y": Variable((span(i, n),)),
    "u": Variable((span(j, m),)),
    "v": Variable((span(j, m),)),
    "A": Variable((span(i, n), span(j, m))),
    "B": Variable((span(i, n), span(j, n))),
    "M": Variable((span(i, n), span(j, n)), facts=("symmetric",)),
    "p": Variable((span(i, n),), facts=("positive",)),
    "t": Variable((span(i, n),), facts=("binary",)),
    "s": Variable((span(i, n),), facts=("sums to one",)),
    "o": Variable((span(i, n),), facts=("binary", "sums to one")),
    "r": Variable((span(i, 0, n + 1),)),
    "z": Variable((span(i, n + m - 1),)),
}
a, b, c, x, y, u, v, A, B, M, p, t, s, o, r, z = names("entry", " ".join(STOCK))
_DRAWN = [*"abcxxxyyuuvAABBMptso"]
FUNCTIONS = ("exp", "tanh", "sigmoid", "relu", "f", "softplus", "abs", "sin", "cos", "erf", "g", "log")

Scope = Mapping[str, Span]
Path = tuple[int, ...]


def leaf(random: Random, scope: Scope) -> Tree:
    """A number, a size, or an entry whose indices each run over their own axis."""
    for name in random.sample(_DRAWN, 6):
        options = [[over.index for over in scope.values() if over.hi == axis.hi] for axis in STOCK[name].axes]
        if all(options) and (options or random.random() < 0.4):
            return Tree("entry", name, tuple(map(random.choice, options)))
    return random.choice([tree(1), tree(2), tree(3), tree(Fraction(1, 2)), n, m, a, b])


def expression(random: Random, scope: Scope, depth: int) -> Tree:
    def below() -> Tree:
        return expression(random, scope, depth - random.choice((1, 1, 2)))

    if depth <= 0:
        return leaf(random, scope)
    kinds = ("add", "subtract", "multiply", "divide", "power", "call", "sum", "product", "delta", "cases")
    (kind,) = random.choices(kinds, (3, 2, 6, 1.5, 1.5, 3, 5, 0.3, 1, 0.4))
    if kind in BINDERS:
        over = span(random.choice((i, j, k, l)), random.choice((n, n, m)))  # it may shadow an index
        return bind(kind, over, expression(random, {**scope, over.name: over}, depth - 1))
    if kind == "call":
        return call(random.choices(FUNCTIONS, (4, 2, 3, 2, 3, 1, 1, 0.5, 0.5, 0.2, 1, 2))[0], below())
    if kind == "power":
        return below() ** Fraction(
            random.choice(("2", "2", "2", "3", "-1", "-2", "1/2", "1/2", "-1/2", "3/2"))
        )
    if kind in ("delta", "cases"):
        test = condition(random, scope)
        return test * below() if kind == "delta" else cases(test, below(), below())
    return Tree(kind, None, (below(), below()))


def condition(random: Random, scope: Scope) -> Tree:
    if len(scope) < 2 or random.random() < 0.15:
        return holds(leaf(random, scope), random.choice((">", ">", "<", ">=", "=")), 0)
    first, second = random.sample(list(scope.values()), 2)
    return holds(first.index, random.choice(("=", "=", "=", "!=", "<", "<=")), second.index)


def places(node: Tree, scope: Scope, path: Path = ()) -> Iterator[tuple[Path, Tree, Scope]]:
    """Each real-valued part of a tree, with the indices that are known there."""
    yield path, node, scope
    if node.op in BINDERS:
        yield from places(node.args[2], {**scope, node.label: span_of(node)}, (*path, 2))
    elif node.op not in ("entry", "indicator", "direct"):
        positions = {"cases": (1, 2), "partial": (0,), "raise": (0,)}.get(node.op, range(len(node.args)))
        for position in positions:
            yield from places(node.args[position], scope, (*path, position))


def replaced(node: Tree, path: Path, new: Tree) -> Tree:
    return node.with_argument(path[0], replaced(node.args[path[0]], path[1:], new)) if path else new


def _of_product(first: Tree, second: Tree) -> Iterator[Tree]:
    yield second * first
    if second.op in ("add", "subtract"):
        yield Tree(second.op, None, (first * second.args[0], first * second.args[1]))
    if second.op == "sum":
        fresh = unused_index(*free(first), *free(second))
        yield total(first * put(second.args[2], {second.label: fresh}), fresh, *second.args[:2])
    if first.op == "multiply":
        yield first.args[0] * (first.args[1] * second)
    if first.op == "indicator":
        yield cases(first, second, 0)


def _of_binder(node: Tree, scope: Scope) -> Iterator[Tree]:
    (lo, hi, body), over = node.args, span_of(node)
    other = unused_index(*free(body), over.name)
    yield bind(node.op, Span(other.label, lo, hi), put(body, {over.name: other}))
    if node.op != "sum":
        return
    yield total(put(body, {over.name: over.index + 1}), over.index, lo - 1, hi - 1)
    if body.op in ("add", "subtract"):
        yield Tree(body.op, None, tuple(bind("sum", over, part) for part in body.args))
    if body.op == "multiply" and over.name not in free(body.args[0]):
        yield body.args[0] * bind("sum", over, body.args[1])
    if over.name in free(lo) | free(hi):
        return
    yield total(put(body, {over.name: hi + lo - over.index}), over.index, lo, hi)
    if body.op == "sum" and not (free(body.args[0]) | free(body.args[1]) | free(lo) | free(hi)):
        yield bind("sum", span_of(body), bind("sum", over, body.args[2])) if body.label != over.name else node
    if lo == tree(1) and hi.op == "size":
        yield put(body, {over.name: lo}) + total(body, over.index, 2, hi)
        yield total(body, over.index, 1, hi - 1) + put(body, {over.name: hi})
        yield from [hi * body] if over.name not in free(body) else []


_SAME_CALL: dict[str, Callable[[Tree], list[Tree]]] = {
    "sigmoid": lambda w: [1 / (1 + exp(-w)), 1 - call("sigmoid", -w), (1 + call("tanh", w / 2)) / 2],
    "tanh": lambda w: [
        (exp(w) - exp(-w)) / (exp(w) + exp(-w)),
        -call("tanh", -w),
        2 * call("sigmoid", 2 * w) - 1,
    ],
    "softplus": lambda w: [log(1 + exp(w)), w + call("softplus", -w), -log(call("sigmoid", -w))],
    "relu": lambda w: [
        call("max", w, 0),
        (w + call("abs", w)) / 2,
        w * holds(w, ">", 0),
        w + call("relu", -w),
    ],
    "abs": lambda w: [sqrt(w**2), call("abs", -w), w * call("sign", w), call("max", w, -w)],
    "exp": lambda w: [1 / exp(-w), exp(w / 2) ** 2, exp(w - 1) * exp(1), sqrt(exp(2 * w))],
    "log": lambda w: [-log(1 / w), log(w**2) / 2, 2 * log(sqrt(w)), log(2 * w) - log(2)],
    "sin": lambda w: [-call("sin", -w)],
    "cos": lambda w: [call("cos", -w)],
    "erf": lambda w: [-call("erf", -w)],
}


def _equals(node: Tree, scope: Scope) -> Iterator[Tree]:
    """Other ways to write `node`, equal to it wherever both are defined."""
    match node.op, *node.args:
        case "add", first, second:
            yield from (second + first, first - -second)
        case "subtract", first, second:
            yield from (-(second - first), first + -1 * second)
        case "multiply", first, second:
            yield from _of_product(first, second)
        case "divide", top, bottom:
            yield from (top * bottom**-1, -top / -bottom, top * bottom / bottom**2)
        case "power", base if node.label.denominator == 1:
            yield base * base ** (node.label - 1) if node.label != 1 else base
        case "power", base:
            yield from (sqrt(base) ** (2 * node.label), base ** (node.label + 1) / base)
        case "call", argument:
            yield from _SAME_CALL.get(node.label, lambda w: [])(argument)
        case "cases", test, then, otherwise:
            yield test * then + (1 - test) * otherwise
        case "entry", *at if at and at[0].op == "index" and not free(scope[at[0].label].hi):
            other, hi = unused_index(*free(node)), scope[at[0].label].hi
            if scope[at[0].label].lo == tree(1):
                yield total(holds(other, "=", at[0]) * node.with_argument(0, other), other, hi)
            yield from {"M": [node[tuple(at[::-1])]], "t": [node**2], "p": [sqrt(node**2)]}.get(
                node.label, []
            )
        case op, *_ if op in BINDERS:
            yield from _of_binder(node, scope)


def _padded(random: Random, node: Tree, scope: Scope) -> Tree:
    other = expression(random, scope, 1)
    return random.choice(
        [
            node + other - other,
            node * other / other,
            log(exp(node)),
            node * total(s[l], l, n),
            total(node, unused_index(*free(node)), m) / m,
        ]
    )


def rewritten(random: Random, node: Tree, scope: Scope, times: int) -> Tree:
    for _ in range(times):
        path, part, inner = random.choice(list(places(node, scope)))
        if options := list(_equals(part, inner)):
            node = replaced(node, path, random.choice(options))
        elif random.random() < 0.25:
            node = replaced(node, path, _padded(random, part, inner))
    return node


SLOPE_OF: dict[str, Callable[[Tree], Tree]] = {
    "exp": exp,
    "log": lambda w: 1 / w,
    "tanh": lambda w: 1 - call("tanh", w) ** 2,
    "sigmoid": lambda w: call("sigmoid", w) * (1 - call("sigmoid", w)),
    "softplus": lambda w: call("sigmoid", w),
    "relu": lambda w: holds(w, ">", 0),
    "abs": lambda w: call("sign", w),
    "sin": lambda w: call("cos", w),
    "cos": lambda w: -call("sin", w),
}


def slope_of(name: str, argument: Tree) -> Tree:
    return SLOPE_OF[name](argument) if name in SLOPE_OF else prime(name, argument)


def _sum(*terms: Tree | None) -> Tree | None:
    kept = [term for term in terms if term]
    return sum(kept[1:], kept[0]) if kept else None


def slope(node: Tree, variable: Tree) -> Tree | None:
    """The derivative by an entry of the stock, by the school rules; None for 0."""
    if node.op == "entry":
        deltas = [holds(*pair[:1], "=", pair[1]) for pair in zip(node.args, variable.args, strict=False)]
        return (
            (deltas[0] * deltas[1] if deltas[1:] else (*deltas, tree(1))[0])
            if node.label == variable.label
            else None
        )
    if node.op in BINDERS:
        fresh = unused_index(*free(node), *free(variable))
        body = put(node.args[2], {node.label: fresh})
        d = slope(body, variable)
        return d and (
            total(d, fresh, *node.args[:2])
            if node.op == "sum"
            else node * total(d / body, fresh, *node.args[:2])
        )
    match node.op, *node.args, *(slope(part, variable) for part in node.args):
        case "add", _, _, df, dg:
            return _sum(df, dg)
        case "subtract", _, _, df, dg:
            return _sum(df, dg and -dg)
        case "multiply", f, g, df, dg:
            return _sum(df and df * g, dg and f * dg)
        case "divide", f, g, df, dg:
            return _sum(df and df / g, dg and -(f * dg / g**2))
        case "power", f, df:
            return df and node.label * f ** (node.label - 1) * df
        case "call", f, df:
            return df and slope_of(node.label, f) * df
        case "cases", test, _, _, _, df, dg if df or dg:
            return cases(test, df or 0, dg or 0)
    return None


def some_scope(random: Random) -> dict[str, Span]:
    spans = [span(i, n), span(j, random.choice((n, m))), span(k, random.choice((n, m)))]
    return {over.name: over for over in spans[: random.choice((1, 2, 2, 3))]}


def identity(random: Random) -> Case:
    scope = some_scope(random)
    left = expression(random, scope, random.choice((2, 2, 3, 3, 4)))
    right = rewritten(random, left, scope, random.randint(2, 6))
    return Case("algebra", STOCK, left, right, tuple(scope.values()), true=True)


def derivative(random: Random) -> Case:
    scope = {over.name: over for over in (span(i, n), span(j, m), span(k, n))}
    while True:
        top = expression(random, {"k": scope["k"]} if random.random() < 0.5 else {}, random.choice((2, 3, 3)))
        variables = [a, x[i], x[i], y[k], u[j], A[i, j], B[i, k], p[i]]
        found = ((variable, slope(top, variable)) for variable in random.sample(variables, len(variables)))
        for variable, right in found:
            if right:
                right = rewritten(random, right, scope, random.randint(0, 2))
                return Case(
                    "derivatives", STOCK, partial(top, variable), right, tuple(scope.values()), true=True
                )
