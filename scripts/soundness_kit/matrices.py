"""Claims in matrix notation. Each formula is built twice at once: as LaTeX, and entry by entry as a tree."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

from soundness_kit.algebra import i, j, m, n
from soundness_kit.oracle import examine
from soundness_kit.trees import (
    Case,
    Tree,
    Variable,
    call,
    free,
    holds,
    partial,
    span,
    total,
    tree,
    unused_index,
)

ONE = tree(1)
SHAPES = {"A": (n, n), "B": (n, n), "W": (m, n), "X": (n, m), "x": (n, ONE), "y": (n, ONE), "u": (m, ONE)}
SUM, ENTRYWISE, PRODUCT, ATOM = range(4)  # how tightly a formula holds together
Shape = tuple[Tree, Tree]


@dataclass(frozen=True)
class Matrix:
    """`back(g, name)` lists the terms of the gradient by `name`, given the gradient `g` by this matrix."""

    shape: Shape
    latex: str
    level: int
    at: Callable[[Tree, Tree], Tree]
    back: Callable[[Matrix, str], list[Matrix]] = lambda g, name: []

    def held(self, level: int) -> str:
        return self.latex if self.level >= level else rf"\left({self.latex}\right)"


class Algebra:
    """Matrix operations and their reverse rules. The operation numbered `slip` makes a typical mistake."""

    def __init__(self, random: Random) -> None:
        self.random, self.slip = random, 0

    def slips(self) -> bool:
        self.slip -= 1
        return self.slip == 0

    def named(self, name: str) -> Matrix:
        shape, entry = SHAPES[name], Tree("entry", name)

        def at(row: Tree, column: Tree) -> Tree:
            return entry[row] if shape[1] == ONE else entry[row, column]

        return Matrix(shape, name, ATOM, at, lambda g, by: [g] * (by == name))

    def transposed(self, a: Matrix) -> Matrix:
        if a.shape[0] == a.shape[1] and self.slips():
            return a
        latex = a.held(ATOM) + self.random.choice((r"^\top", "^T", r"^{\mathsf{T}}"))
        return Matrix(
            a.shape[::-1],
            latex,
            PRODUCT,
            lambda r, c: a.at(c, r),
            lambda g, by: a.back(self.transposed(g), by),
        )

    def product(self, a: Matrix, b: Matrix) -> Matrix:
        if a.shape == b.shape and self.slips():
            return self.random.choice((self.product(b, a), self.entrywise(a, b)))

        def at(row: Tree, column: Tree) -> Tree:
            k = unused_index(*free(row), *free(column))
            return total(a.at(row, k) * b.at(k, column), k, a.shape[1])

        def back(g: Matrix, by: str) -> list[Matrix]:
            return a.back(self.product(g, self.transposed(b)), by) + b.back(
                self.product(self.transposed(a), g), by
            )

        return Matrix((a.shape[0], b.shape[1]), f"{a.held(PRODUCT)} {b.held(PRODUCT)}", PRODUCT, at, back)

    def entrywise(self, a: Matrix, b: Matrix) -> Matrix:
        def back(g: Matrix, by: str) -> list[Matrix]:
            return a.back(self.entrywise(g, b), by) + b.back(self.entrywise(a, g), by)

        latex = rf"{a.held(ENTRYWISE)} \odot {b.held(ENTRYWISE)}"
        return (
            a
            if self.slips()
            else Matrix(a.shape, latex, ENTRYWISE, lambda r, c: a.at(r, c) * b.at(r, c), back)
        )

    def plus(self, a: Matrix, b: Matrix) -> Matrix:
        op, sign = ("subtract", "-") if self.slips() else ("add", "+")
        return Matrix(
            a.shape,
            f"{a.latex} {sign} {b.held(ENTRYWISE)}",
            SUM,
            lambda r, c: Tree(op, None, (a.at(r, c), b.at(r, c))),
            lambda g, by: a.back(g, by) + b.back(g, by),
        )

    def mapped(self, name: str, a: Matrix) -> Matrix:
        latex = rf"\{name}\left({a.latex}\right)"
        slope = {"exp": "exp", "sin": "cos"}.get(name, "")

        def back(g: Matrix, by: str) -> list[Matrix]:
            return a.back(self.entrywise(g, self.mapped(slope, a)), by)

        return Matrix(a.shape, latex, PRODUCT, lambda r, c: call(name, a.at(r, c)), back)

    def diagonal(self, a: Matrix) -> Matrix:
        latex = rf"\operatorname{{diag}}\left({a.latex}\right)"
        return Matrix((a.shape[0],) * 2, latex, PRODUCT, lambda r, c: holds(r, "=", c) * a.at(r, ONE))

    def any(self, shape: Shape, depth: int) -> Matrix:
        fitting = [self.named(name) for name in SHAPES if SHAPES[name] == shape]
        fitting += [self.transposed(self.named(name)) for name in SHAPES if SHAPES[name] == shape[::-1]]
        if depth <= 0 and fitting:
            return self.random.choice(fitting)
        kind = (
            self.random.choice(("product", "product", "entrywise", "plus", "mapped"))
            if depth > 0
            else "product"
        )
        if kind == "product":
            inner = self.random.choice((n, n, m)) if depth > 0 else n
            return self.product(
                self.any((shape[0], inner), depth - 1), self.any((inner, shape[1]), depth - 2)
            )
        if kind == "mapped":
            return self.mapped(self.random.choice(("exp", "sin")), self.any(shape, depth - 1))
        return getattr(self, kind)(self.any(shape, depth - 1), self.any(shape, depth - 2))


def _case(left: Tree, right: Matrix, lines: tuple[str, ...], true: bool, loss: Tree | None = None) -> Case:
    variables = {
        name: Variable(
            tuple(span(index, size) for index, size in zip((i, j), shape, strict=True) if size != ONE)
        )
        for name, shape in SHAPES.items()
    }
    variables |= {"L": Variable((), loss)} if loss else {}
    indices = (span(i, right.shape[0]), span(j, right.shape[1]))
    return Case("matrices", variables, left, right.at(i, j), indices, (), loss and "L", true, 3, lines)


def _identity(random: Random, algebra: Algebra, slip: int) -> Case:
    rows, inner, columns = (random.choice((n, n, n, m)) for _ in range(3))
    a, b, c = (algebra.any(shape, random.randint(0, 1)) for shape in ((rows, inner), *[(inner, columns)] * 2))
    v, w = algebra.any((inner, ONE), 0), algebra.any((inner, ONE), 1)
    times, plus, T, dot = algebra.product, algebra.plus, algebra.transposed, algebra.entrywise
    left, other = random.choice(
        (
            (T(times(a, b)), lambda: times(T(b), T(a))),
            (times(a, plus(b, c)), lambda: plus(times(a, c), times(a, b))),
            (T(dot(b, c)), lambda: dot(T(c), T(b))),
            (times(a, dot(v, w)), lambda: times(times(a, algebra.diagonal(v)), w)),
            (times(algebra.diagonal(v), b), lambda: T(times(T(b), algebra.diagonal(v)))),
            (dot(times(v, T(w)), times(w, T(v))), lambda: times(dot(v, w), T(dot(w, v)))),
        )
    )
    algebra.slip = slip
    right = other()
    return _case(left.at(i, j), right, (f"$${left.latex} = {right.latex}$$",), not slip)


def _gradient(random: Random, algebra: Algebra, slip: int) -> Case | None:
    shape = random.choice(((n, n), (n, n), (n, ONE), (m, ONE), (m, n)))
    z, name = algebra.any(shape, random.randint(1, 2)), random.choice(list(SHAPES))
    weights = algebra.named(random.choice([other for other in SHAPES if SHAPES[other] == shape]))
    if random.random() < 0.5:
        latex, g = rf"\frac{{1}}{{2}} \left\| {z.latex} \right\|_{'2' if shape[1] == ONE else 'F'}^2", z
    else:
        inner = algebra.product(algebra.transposed(weights), z).latex
        latex, g = inner if shape[1] == ONE else rf"\operatorname{{tr}}\left({inner}\right)", weights
    loss = total(total(g.at(i, j) * z.at(i, j), j, shape[1]), i, shape[0]) / (2 if g is z else 1)
    algebra.slip = slip
    if not (terms := z.back(g, name) + ([] if g is z else weights.back(z, name))):
        return None
    right = terms[0]
    for term in terms[1:]:
        right = algebra.plus(right, term)
    lines = (
        f"$$L = {latex}$$",
        "The loss is $L$.",
        rf"$$\frac{{\partial L}}{{\partial {name}}} = {right.latex}$$",
    )
    case = _case(partial(Tree("entry", "L"), algebra.named(name).at(i, j)), right, lines, not slip, loss)
    if (
        slip
        and right.shape == (n, n)
        and not examine(replace(case, right=right.at(j, i)), random, 3).difference
    ):
        return None  # right in the other layout, which notes may use
    return case


def matrices(random: Random) -> Case:
    while True:
        build = random.choice((_identity, _gradient, _gradient))
        if case := build(random, Algebra(random), random.choice((0, 0, 0, 1, 1, 2, 3))):
            return case
