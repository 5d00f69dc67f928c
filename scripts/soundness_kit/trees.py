"""Expressions, networks and claims as plain trees, which never simplify themselves."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

BINDERS = ("sum", "product", "whole")  # their arguments are the two bounds and the body


@dataclass(frozen=True, slots=True)
class Tree:
    """`label` is a number, a name, an exponent, a relation, or the index that a binder binds."""

    op: str
    label: Any = None
    args: tuple[Tree, ...] = ()

    __iter__ = None

    def __getitem__(self, key: Any) -> Tree:
        return Tree("entry", self.label, tuple(map(tree, key if isinstance(key, tuple) else (key,))))

    def __add__(self, other: Any) -> Tree:
        return Tree("add", None, (self, tree(other)))

    def __sub__(self, other: Any) -> Tree:
        return Tree("subtract", None, (self, tree(other)))

    def __mul__(self, other: Any) -> Tree:
        return Tree("multiply", None, (self, tree(other)))

    def __truediv__(self, other: Any) -> Tree:
        return Tree("divide", None, (self, tree(other)))

    def __radd__(self, other: Any) -> Tree:
        return tree(other) + self

    def __rsub__(self, other: Any) -> Tree:
        return tree(other) - self

    def __rmul__(self, other: Any) -> Tree:
        return tree(other) * self

    def __rtruediv__(self, other: Any) -> Tree:
        return tree(other) / self

    def __neg__(self) -> Tree:
        return Tree("negate", None, (self,))

    def __pow__(self, exponent: int | Fraction | Tree) -> Tree:
        if isinstance(exponent, Tree):
            return Tree("raise", None, (self, exponent))
        return Tree("power", Fraction(exponent), (self,))

    def with_argument(self, position: int, argument: Tree) -> Tree:
        return Tree(self.op, self.label, (*self.args[:position], argument, *self.args[position + 1 :]))


def tree(value: Any) -> Tree:
    return value if isinstance(value, Tree) else Tree("number", Fraction(value))


def names(op: str, text: str) -> list[Tree]:
    return [Tree(op, name) for name in text.split()]


@dataclass(frozen=True, slots=True)
class Span:
    """The index `name` runs from `lo` to `hi`."""

    name: str
    lo: Tree
    hi: Tree

    @property
    def index(self) -> Tree:
        return Tree("index", self.name)


def span(index: Tree, first: Any, last: Any = None) -> Span:
    return (
        Span(index.label, tree(1), tree(first))
        if last is None
        else Span(index.label, tree(first), tree(last))
    )


def bind(op: str, over: Span, body: Any) -> Tree:
    return Tree(op, over.name, (over.lo, over.hi, tree(body)))


def span_of(binder: Tree) -> Span:
    return Span(binder.label, *binder.args[:2])


def total(body: Any, index: Tree, first: Any, last: Any = None) -> Tree:
    return bind("sum", span(index, first, last), body)


def product(body: Any, index: Tree, first: Any, last: Any = None) -> Tree:
    return bind("product", span(index, first, last), body)


def call(name: str, *arguments: Any) -> Tree:
    """A known function; or `f` or `g`, which are any smooth ones."""
    return Tree("call", name, tuple(map(tree, arguments)))


def prime(name: str, argument: Tree) -> Tree:
    return Tree("prime", name, (argument,))


def holds(left: Any, relation: str, right: Any) -> Tree:
    return Tree("indicator", relation, (tree(left), tree(right)))


def cases(condition: Tree, then: Any, otherwise: Any) -> Tree:
    return Tree("cases", None, (condition, tree(then), tree(otherwise)))


def partial(top: Any, variable: Tree) -> Tree:
    return Tree("partial", None, (tree(top), variable))


def direct(top: Tree, variable: Tree) -> Tree:
    return Tree("direct", None, (top, variable))


def sqrt(x: Any) -> Tree:
    return tree(x) ** Fraction(1, 2)


def exp(x: Any) -> Tree:
    return call("exp", x)


def log(x: Any) -> Tree:
    return call("log", x)


def walk(node: Tree) -> Iterator[Tree]:
    yield node
    for argument in node.args:
        yield from walk(argument)


def free(node: Tree) -> set[str]:
    if node.op == "index":
        return {node.label}
    found = [free(argument) for argument in node.args]
    if node.op in BINDERS:
        found[2].discard(node.label)
    return set().union(*found)


def unused_index(*taken: str) -> Tree:
    return Tree(
        "index", next(name for name in [*"ijklhgq", *(f"k{n}" for n in range(99))] if name not in taken)
    )


def put(node: Tree, values: Mapping[str, Tree]) -> Tree:
    """`node` with trees in place of free indices. A bound index that would capture one is renamed."""
    if node.op == "index":
        return values.get(node.label, node)
    if node.op not in BINDERS:
        return Tree(node.op, node.label, tuple(put(argument, values) for argument in node.args))
    lo, hi, body = node.args
    inner = {name: value for name, value in values.items() if name != node.label}
    incoming, label = set().union(*map(free, inner.values())), node.label
    if label in incoming:
        inner[label] = unused_index(*incoming, *free(body))
        label = inner[label].label
    return Tree(node.op, label, (put(lo, values), put(hi, values), put(body, inner)))


@dataclass(frozen=True)
class Variable:
    """A named array. `facts` are among "positive", "binary", "sums to one" and "symmetric"."""

    axes: tuple[Span, ...] = ()
    body: Tree | None = None
    facts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Case:
    """`left = right` for all sizes and values, and all `indices` that meet the `conditions`.

    `true` tells that it was built to hold. If it fails at all, it does so at sizes up to `largest`.
    """

    family: str
    variables: Mapping[str, Variable] = field(repr=False)
    left: Tree
    right: Tree
    indices: tuple[Span, ...] = ()
    conditions: tuple[Tree, ...] = ()
    loss: str | None = None
    true: bool = False
    largest: int = 4
    in_matrix_notation: tuple[str, ...] = ()  # the definitions and the claim, as paragraphs of notes

    def trimmed(self) -> Case:
        """Without the indices and variables that play no part."""
        roots = [self.left, self.right, *self.conditions]
        used, indices = set().union(*map(free, roots)), []
        for over in reversed(self.indices):
            if over.name in used:
                indices.append(over)
                used |= free(over.lo) | free(over.hi)
        needed, pending = set(), [*roots, *([Tree("entry", self.loss)] if self.loss else [])]
        while pending:
            for node in walk(pending.pop()):
                if node.op == "entry" and node.label not in needed:
                    needed.add(node.label)
                    pending += filter(None, [self.variables[node.label].body])
        variables = {name: variable for name, variable in self.variables.items() if name in needed}
        return replace(self, variables=variables, indices=tuple(reversed(indices)))
