"""From terms to values: indices, quantities and arithmetic. Calls, sums, products and
derivatives are apart.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import sympy
from sympy import Expr, Integer, Pow, Rational, S

from symbp.network import Cases, Entry, Function, Index, Indicator, Size
from symbp.network.expressions import add, free_indices, multiply
from symbp.notes.meaning import calculus, calls, patterns, products, quantities, sums
from symbp.notes.meaning.axes import Axis, offset, placeholder
from symbp.notes.meaning.readings import Doubt, Reading
from symbp.notes.meaning.signatures import Signature, Table, is_unshaped
from symbp.notes.meaning.values import SCALAR, Algebra, Value, constant, negative, reciprocal
from symbp.notes.names.terms import (
    Applied,
    Component,
    NotUnderstood,
    Power,
    Ref,
    Shorthand,
    Transposed,
    arities,
    bare,
    free_letters,
    is_number,
    letters,
    limit_letters,
    names,
    refs,
)
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import Node, Symbol

MAX_EXPONENT = 1000
MAX_DIGITS = 100


@dataclass
class Vocabulary:
    """What a model says of its names, beyond their shapes."""

    sizes: set[str] = field(default_factory=set)
    defined: set[str] = field(default_factory=set)  # quantities with a definition or a declaration
    special: dict[str, str] = field(default_factory=dict)  # "kronecker", "identity" or "ones"
    functions: dict[str, Function] = field(default_factory=dict)
    widths: dict[str, Ref] = field(default_factory=dict)
    general: set[str] = field(default_factory=set)  # abstract functions that may not act entry by entry
    computed: set[str] = field(default_factory=set)  # those with a definition
    mixing: set[str] = field(default_factory=set)  # functions that are said to take whole vectors
    loss: Ref | None = None
    batch: Ref | None = None  # the m of a 1/m that averages over samples
    entrywise: set[str] = field(default_factory=set)  # operators that are said to be so
    softmax: str | None = None
    reads: dict[str, set[str]] | None = None  # of each definition, where d marks totals beside a direct ∂
    base: str | None = None  # of log, where the notes name one
    sign_as_step: bool = False  # whether the notes call sgn the step function
    einstein: bool = False
    laid_out: bool = False  # whether the notes state their layout
    long_sums: bool = False  # whether a definition has a sum that runs on past a plus sign


@dataclass
class Slot:
    """An index letter in scope. It stands for `value`, which differs from `index` under a
    shifted left side.
    """

    index: Index
    axis: Axis
    value: Expr


class Lowering:
    """One reading of one equation."""

    def __init__(
        self, table: Table, words: Vocabulary, reading: Reading, sides: Sequence[Node], defining: bool
    ):
        self.table, self.words, self.reading, self.defining = table, words, reading, defining
        self.written = {letter for side in sides for letter in free_letters(side)}
        self.algebra: Algebra = Algebra(table.axes, reading, set(letters(*sides)) | words.sizes, defining)
        self.sizes = words.sizes | {x for side in sides for x in limit_letters(side)}
        slopes = [part for side in sides for part in tree.walk(side) if isinstance(part, tree.Derivative)]
        self.varied = {x for slope in slopes for x in letters(*slope.by)}  # the indices of their variables
        self.ranged: set[str] = set()  # the letters that the step gives a range
        self.labels = list(dict.fromkeys(r.label for side in sides for r in refs(side) if r.label))
        self.entries = bool(arities(*sides))  # whether it is written entry by entry
        self._as_size: dict[str, bool] = {}
        self.bound: dict[str, Slot] = {}
        self.free: dict[str, Slot] = {}
        self.slots: list[Slot] = []  # of all its sums
        self.own: set[str] = set()  # the indices on the left of a definition
        self.parameters: dict[Node, Value] = {}
        self.provisos: list[Value] = []  # Jacobians that this reading takes to be diagonal
        self.orders: set[bool] = set()  # whether its chain rules have the outer derivative first
        self.differentials = False
        self.direct: bool | None = None  # whether this reading takes each ∂ for a direct derivative
        self.arrays = False  # whether any vector or matrix occurs

    # Indices and sizes

    def slot(self, letter: str) -> Slot:
        if letter in self.bound:
            return self.bound[letter]
        if letter not in self.free:
            self.algebra.taken.add(letter)  # a dropped label is written nowhere, and no product may bind it
            self.free[letter] = Slot(placeholder(letter), self.table.axes.local(), placeholder(letter))
        return self.free[letter]

    @contextmanager
    def binding(self, axes: dict[str, Axis]) -> Iterator[dict[str, Slot]]:
        """Bind these letters, each along its axis, for a while."""
        slots = {name: Slot(placeholder(name), axis, placeholder(name)) for name, axis in axes.items()}
        self.slots += slots.values()
        outer, self.bound = self.bound, self.bound | slots
        try:
            yield slots
        finally:
            self.bound = outer

    def _runs(self, letter: str, limit: bool) -> bool:
        """Whether a letter is an index here. A size that stands as a subscript may be either."""
        if letter in self.bound or letter in self.ranged or letter in self.own:
            return True
        if not letter[0].islower() or "^" in letter or (limit and letter not in self.written):
            return False
        if letter not in self.sizes:
            return not (limit and letter in self.words.sizes)
        if letter not in self._as_size:
            usual = self.defining and letter in self.words.sizes
            self._as_size[letter] = self.reading.choose((usual, not usual))
        return not self._as_size[letter] and not (limit and letter in self.words.sizes)

    def index(self, node: Node, limit: bool = False) -> Expr:
        """An index, or with `limit` a bound of a sum, in which a letter is rather a size."""
        if isinstance(node, Symbol):
            name = node.name
            if name == "infty":
                raise NotUnderstood("an infinite sum is not read", "give it a finite limit", node.span)
            return self.slot(name).value if self._runs(name, limit) else self.size(name)
        if isinstance(node, tree.Number) and node.text.isdigit():
            if len(node.text) > 6:
                raise NotUnderstood("an index or limit has at most 6 digits", "give it a letter", node.span)
            return Integer(node.text)
        if isinstance(node, Ref) and node.label is not None:
            self.words.widths.setdefault(node.name, node)
            self.table.axes.names.add(node.name)
            return Entry(node.name, self.index(node.label))
        if isinstance(node, tree.Bracket) and bare(node) is not node:
            return self.index(node.body, limit)
        if isinstance(node, tree.Add):
            signs = [1 if sign == "+" else -1 for sign in node.signs]
            return sympy.Add(*(s * self.index(t, limit) for s, t in zip(signs, node.terms, strict=True)))
        if isinstance(node, tree.Product) and "/" not in node.operators:
            return sympy.Mul(*(self.index(factor, limit) for factor in node.factors))
        raise NotUnderstood(
            "this index or limit is not read", "use letters, whole numbers, + and -", node.span
        )

    def size(self, name: str) -> Expr:
        self.table.axes.names.add(name)
        return Size(name)

    def attach(self, index: Expr, axis: Axis, signature: Signature | None = None) -> None:
        """Note that `index` runs along `axis`; `signature` is given for a quantity's first axis."""
        axes = self.table.axes
        if step := offset(index):
            slot = self.slot(step[0].name)
            if self.defining or axes.is_open(slot.axis) or axes.is_open(axis):
                axes.unify(
                    slot.axis, axis, self.defining and not axes.is_open(slot.axis) and not axes.is_open(axis)
                )
            axes.note_letter(axis, step[0].name)
            if signature is not None and self.defining:
                signature.offsets.add(step[1])
            if step[1] == 0 or signature is not None:
                return
        if running := free_indices(index):
            self.table.spans.append((axis, index, {i.name: self.slot(i.name).axis for i in running}))
        elif isinstance(index, Size):
            self.table.ends.append((axis, index))

    # Values

    def value(self, node: Node, like: Value | None = None) -> Value:
        """The value of `node`, which may be a Jacobian. `like` is a neighbour whose shape it may share."""
        rule = _RULES.get(type(node))
        if rule is None:
            reason, advice = _UNREAD.get(type(node), ("this is not read as a value", "write it as a formula"))
            raise NotUnderstood(reason, advice, node.span)
        return rule(self, node, like)

    def matrix(self, node: Node, like: Value | None = None) -> Value:
        """The value of `node` as a scalar, a vector or a matrix."""
        return calculus.flatten(self, self.value(node, like))

    def alongside(self, nodes: Sequence[Node], like: Value | None = None) -> list[Value]:
        """Values that meet entry by entry. Those of unknown shape take it from the others."""
        values: dict[int, Value] = {}
        for n in sorted(range(len(nodes)), key=lambda n: is_unshaped(self.table, nodes[n])):
            values[n] = value = self.value(nodes[n], like)
            if not value.is_jacobian and refs(nodes[n]) and (like is None or value.rank > like.rank):
                like = value
        return [values[n] for n in range(len(nodes))]

    def entrywise(
        self, values: Sequence[Value], combine: Callable[..., Expr], verb: str = "combined"
    ) -> Value:
        if any(value.rank and not value.is_jacobian for value in values) or verb != "added":
            values = [calculus.flatten(self, value) for value in values]
        return self.algebra.entrywise(values, combine, verb)

    def condition(self, conditions: Sequence[Node]) -> Value:
        """1 where all of `conditions` hold."""
        parts = [part for condition in conditions for part in self._relation(condition)]
        return self.entrywise(parts, multiply) if parts else constant(S.One)

    def _relation(self, node: Node) -> list[Value]:
        if isinstance(node, tree.Range):
            index = self.index(node.index)
            ends = [(">=", node.first), ("<=", node.last)]
            return [
                constant(Indicator(index, r, self.index(end, True))) for r, end in ends if end is not None
            ]
        if not isinstance(node, tree.Relation) or not set(node.kinds) <= set(Indicator.RELATIONS):
            raise NotUnderstood(
                "this condition is not read", r"write it like $i \neq j$ or $z > 0$", node.span
            )
        indexed = bool({ref.name for ref in refs(node)} & {*self.bound, *self.written})
        sides = [self._compared(side, indexed) for side in node.sides]
        return [
            self.entrywise(sides[n : n + 2], lambda a, b, kind=kind: Indicator(a, kind, b), "compared")
            for n, kind in enumerate(node.kinds)
        ]

    def _compared(self, side: Node, indexed: bool) -> Value:
        """A side of a condition. Beside an index, a bare letter is an index or a size too."""
        if (
            (
                indexed
                and isinstance(side, Ref)
                and not side.scripts
                and side.name.islower()
                and len(side.name) == 1
            )
            and side.name not in self.sizes | self.words.defined
            and not self.table.known(side.name)
        ):
            return constant(self.slot(side.name).value)
        if indexed:
            self.sizes |= {
                r.name for r in refs(side) if r.capital and not self.table.known(r.name)
            } - self.words.defined
            if isinstance(side, Ref) and side.name in self.sizes - {*self.written, *self.bound, *self.ranged}:
                return constant(self.size(side.name))
        return self.matrix(side, constant(S.One) if indexed else None)

    def _number(self, node: tree.Number, like: Value | None) -> Value:
        if len(node.text) > MAX_DIGITS:
            raise NotUnderstood(
                f"this number has more than {MAX_DIGITS} digits", "name it instead", node.span
            )
        if node.font and node.text == "1" and self.table.survey.any_matrices:
            return self.algebra.ones()
        return constant(Rational(*Fraction(node.text).as_integer_ratio()))

    def _add(self, node: tree.Add, like: Value | None) -> Value:
        if (folded := sums.fold(self, node)) is not None:
            return self.value(folded, like)

        def combine(*terms: Expr) -> Expr:
            return add(
                *(t if sign == "+" else negative(t) for t, sign in zip(terms, node.signs, strict=True))
            )

        return self.entrywise(self.alongside(node.terms, like), combine, "added")

    def _fraction(self, node: tree.Fraction, like: Value | None) -> Value:
        top = self.matrix(node.numerator)
        return self.divide(top, self.matrix(node.denominator, constant(S.One)))

    def divide(self, top: Value, bottom: Value) -> Value:
        def combine(a: Expr, b: Expr) -> Expr:
            return a / b if a.is_Rational and b.is_Rational and b != 0 else multiply(a, reciprocal(b))

        return self.entrywise([top, bottom], combine, "divided")

    def _power(self, node: Power, like: Value | None) -> Value:
        inner = bare(node.base)
        if is_number(node.exponent, "2") and isinstance(inner, tree.Norm | tree.Abs):
            body = self.matrix(inner.body)
            if isinstance(inner, tree.Norm) or not body.rank or not self.reading.otherwise():
                return self.algebra.total(body.map(calls.square))
        base, exponent = self.matrix(node.base, like), self.matrix(node.exponent, constant(S.One))
        if node.entrywise:
            return self.entrywise([base, exponent], raised)
        if base.rank == 2 and not base.diagonal and self.table.axes.same(*base.axes):
            if not is_number(node.exponent, "2"):
                raise NotUnderstood(
                    "a power or inverse of a matrix is not read", "name it, or avoid it", node.span
                )
            if self.reading.otherwise():
                return products.times(self, base, base, "@")
        elif base.rank == 2 and not self.defining and not set(names(node.base)) & self.words.computed:
            doubt = Doubt("a power of a matrix may be a matrix product", "declare the shapes")
            self.reading.doubts += [doubt] * all(map(self.table.axes.is_open, base.axes))
        if base.rank == 1 and is_number(node.exponent, "2") and self.reading.otherwise():
            return self.algebra.total(base.map(calls.square))
        if base.diagonal:
            return self.algebra.diag(self.entrywise([self.algebra.diag(base), exponent], raised))
        if base.rank == 2 and isinstance(bare(node.exponent), tree.Add) and not refs(node.exponent):
            self.reading.doubts.append(
                Doubt("a negative power of a matrix may be its inverse", "use a fraction")
            )
        return self.entrywise([base, exponent], raised)

    def _root(self, node: tree.Root, like: Value | None) -> Value:
        degree = self.matrix(node.degree) if node.degree else constant(Integer(2))
        return self.entrywise([self.matrix(node.body, like), degree.map(reciprocal)], raised)

    def _bracket(self, node: tree.Bracket, like: Value | None) -> Value:
        if bare(node) is node:
            raise NotUnderstood("these brackets are not read", "name what they compute", node.span)
        return self.value(node.body, like)

    def _transposed(self, node: Transposed, like: Value | None) -> Value:
        value = self.algebra.ones() if is_number(node.body, "1") else self.matrix(node.body)
        return Value(value.shape[::-1], value.flipped().at, diagonal=value.diagonal)

    def _component(self, node: Component, like: Value | None) -> Value:
        value = self.matrix(node.body)
        indices = [None if isinstance(i, tree.Dots) else self.index(i) for i in node.indices]
        if len(indices) > value.rank:
            raise NotUnderstood("this has more indices than axes", "declare the shapes in it", node.span)
        indices += [None] * (value.rank - len(indices))
        for index, axis in zip(indices, value.axes, strict=True):
            if index is not None:
                self.attach(index, axis)
        whole = [axis for index, axis in zip(indices, value.axes, strict=True) if index is None]
        if len(whole) == value.rank:
            return value
        shape = (whole[0], None) if whole else SCALAR
        return Value(shape, lambda i, _: value.entry([i if x is None else x for x in indices]), loose=True)

    def _cases(self, node: tree.Cases, like: Value | None) -> Value:
        values = [self.matrix(branch.value, like) for branch in node.branches]
        conditions = [self.condition(branch.conditions) for branch in node.branches]
        return self.entrywise([v for pair in zip(conditions, values, strict=True) for v in pair], Cases)

    def _tuple(self, node: tree.Tuple, like: Value | None) -> Value:
        if node.bracket in ("(", "[") and node.separator == ",":
            return patterns.written_out(self, node, like)
        if node.bracket != "<" or len(node.items) != 2:
            raise NotUnderstood(
                "a list is not read as a value", "write one equation for its entries", node.span
            )
        return self.algebra.inner(*(calculus.flatten(self, value) for value in self.alongside(node.items)))

    def _unread(self, node: tree.Unread, like: Value | None) -> Value:
        raise NotUnderstood(node.reason, node.advice, node.at)


def raised(base: Expr, exponent: Expr) -> Expr:
    if not exponent.free_symbols and not exponent.has(Entry):
        exponent = exponent.doit()
    if exponent.is_Rational and max(abs(exponent.p), exponent.q) > MAX_EXPONENT:
        raise NotUnderstood(f"an exponent is past the limit of {MAX_EXPONENT}", "name the exponent instead")
    return calls.exp(exponent) if base is S.Exp1 else Pow(base, exponent, evaluate=False)


_RULES: dict[type[Node], Callable[[Lowering, Any, Value | None], Value]] = {
    Ref: quantities.quantity,
    tree.Number: Lowering._number,
    tree.Add: Lowering._add,
    tree.Fraction: Lowering._fraction,
    Power: Lowering._power,
    tree.Root: Lowering._root,
    tree.Bracket: Lowering._bracket,
    Transposed: Lowering._transposed,
    Component: Lowering._component,
    tree.Cases: Lowering._cases,
    tree.Matrix: patterns.written_out,
    tree.Tuple: Lowering._tuple,
    tree.Unread: Lowering._unread,
    tree.Indicator: lambda low, node, like: low.condition(node.conditions),
    tree.Product: products.product,
    tree.BigOperator: sums.operator,
    tree.Call: calls.known,
    tree.Abs: calls.bars,
    tree.Norm: calls.bars,
    Applied: calls.applied,
    tree.Derivative: calculus.derivative,
    Shorthand: calculus.shorthand,
}
_UNREAD: dict[type[Node], tuple[str, str]] = {
    tree.Set: ("a set is not read as a value", "write one equation for its members"),
    tree.Dots: ("the pattern behind these dots is not clear", r"write it with \sum or \prod"),
    tree.Accented: ("an accent over several letters is not read", "name it by one letter and define that"),
    tree.Evaluated: ("evaluation at a point is not read", "name the point, and differentiate by that name"),
    tree.Relation: ("an equation inside a formula is not read", "give it a row of its own"),
}
