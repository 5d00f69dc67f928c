"""The nodes that a syntax tree holds once its symbols are resolved.

After resolution every quantity is a `Ref`. A bare `Symbol` is left only where an index or a size stands.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from symbp.notes.syntax import Span
from symbp.notes.syntax.tree import (
    Add,
    BigOperator,
    Bracket,
    Derivative,
    Dots,
    Matrix,
    Node,
    Norm,
    Number,
    Product,
    Range,
    Relation,
    Set,
    Symbol,
    Tuple,
    Unread,
    children,
    map_children,
    walk,
)


class NotUnderstood(Exception):
    """A formula has no reading. `read` tells that it was understood, but cannot be judged."""

    def __init__(self, reason: str, advice: str, at: Span | None = None, read: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.advice, self.at, self.read = reason, advice, at, read


class Faulty(NotUnderstood):
    """A formula whose indices cannot be right."""


@dataclass(frozen=True, slots=True)
class Style:
    """How a name is written: `letter` is its bare letter or word, `base`, `sub` and `sup` are LaTeX."""

    letter: str
    base: str
    sub: str = ""
    sup: str = ""
    bracket: str = ""  # around a label; "_" if the label is a subscript
    bold: bool = False
    frozen: frozenset[str] = frozenset()  # letters that look like indices but are part of the name


@dataclass(frozen=True, slots=True)
class Ref(Node):
    """A quantity or a function by name, with its superscript label and its subscript indices."""

    name: str
    label: Node | None = None
    indices: tuple[Node, ...] = ()
    style: Style = field(default=Style("", ""), compare=False)

    @property
    def scripts(self) -> tuple[Node, ...]:
        return self.indices if self.label is None else (self.label, *self.indices)

    @property
    def capital(self) -> bool:
        return self.style.letter.lstrip("Δ")[:1].isupper()

    def template(self, labelled: bool, count: int) -> str:
        """`Quantity.tex` for this name with `count` subscripts."""
        style = self.style
        if style.bracket == "_":
            return f"{style.base}_{{#1}}" if labelled else style.base
        first = 2 if labelled else 1
        marks = "".join(f"#{n}" for n in range(first, first + count))
        sub = ",".join(part for part in (style.sub, marks) if part)
        label = {"(": "(#1)", "[": "[#1]", "": "#1"}[style.bracket] if labelled else ""
        sup = ",".join(part for part in (style.sup, label) if part)
        return style.base + (f"_{{{sub}}}" if sub else "") + (f"^{{{sup}}}" if sup else "")

    @property
    def tex(self) -> str:
        """The name alone, between dollars, for a message."""
        return f"${self.template(False, 0)}$"


@dataclass(frozen=True, slots=True)
class Power(Node):
    base: Node
    exponent: Node
    entrywise: bool = False  # written so, as in A^{\odot 2}


@dataclass(frozen=True, slots=True)
class Transposed(Node):
    body: Node


@dataclass(frozen=True, slots=True)
class Applied(Node):
    """A function of the notes' own, or its derivative, at some arguments."""

    function: Ref
    arguments: tuple[Node, ...]
    primes: int = 0


@dataclass(frozen=True, slots=True)
class Component(Node):
    """An entry of a vector or matrix expression."""

    body: Node
    indices: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Shorthand(Node):
    """`dW`: the gradient of the loss, or a differential."""

    body: Node


def bare(node: Node) -> Node:
    """`node` without the brackets around it."""
    while isinstance(node, Bracket) and node.bracket in ("(", "[", "{", ""):
        node = node.body
    return node


def refs(node: Node) -> tuple[Ref, ...]:
    """The quantities that `node` names, in order. The names of functions are not among them."""
    if isinstance(node, Ref):
        return (node,)
    parts = node.arguments if isinstance(node, Applied) else children(node)
    return tuple(ref for part in parts for ref in refs(part))


def names(node: Node) -> list[str]:
    """The names of all the quantities and functions in `node`."""
    return list(dict.fromkeys(part.name for part in walk(node) if isinstance(part, Ref)))


def reachable(start: Iterable[str], reads: Callable[[str], Iterable[str]]) -> set[str]:
    """The names in `start`, and all that they read, directly or not."""
    found: set[str] = set()
    pending = list(start)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += reads(name)
    return found


def letters(*nodes: Node) -> list[str]:
    """The indices and sizes in `nodes`, bound or not."""
    return list(dict.fromkeys(part.name for node in nodes for part in walk(node) if isinstance(part, Symbol)))


def bound_by(operator: BigOperator) -> list[str]:
    """The indices that a sum binds."""
    return list(dict.fromkeys(name for limit in operator.below for name in _subject(limit)))


def _subject(limit: Node) -> list[str]:
    if isinstance(limit, Range):
        return letters(limit.index)
    if isinstance(limit, Relation):
        return letters(limit.sides[len(limit.sides) == 3])
    return letters(limit)


def index_uses(node: Node, bound: frozenset[str] = frozenset()) -> Iterator[tuple[Ref, str, bool]]:
    """Each letter in a script of a quantity, and whether a sum binds it there."""
    if isinstance(node, Ref):
        yield from ((node, letter, letter in bound) for letter in letters(*node.scripts))
        return
    if isinstance(node, BigOperator):
        bound = bound | set(bound_by(node))
    for child in children(node):
        yield from index_uses(child, bound)


def free_letters(node: Node) -> list[str]:
    return list(dict.fromkeys(letter for _, letter, bound in index_uses(node) if not bound))


def has_derivative(node: Node) -> bool:
    return any(isinstance(part, Derivative | Shorthand) for part in walk(node))


def rewrite(node: Node, change: Callable[[Node], Node]) -> Node:
    """`node` with `change` applied to every part, children first."""
    return change(map_children(node, lambda child: rewrite(child, change)))


def rewrite_refs(node: Node, change: Callable[[Ref], Node]) -> Node:
    return rewrite(node, lambda part: change(part) if isinstance(part, Ref) else part)


def put_indices(node: Node, values: Mapping[str, Node]) -> Node:
    """`node` with `values` for its free indices. Sums rename their own index where it would capture one."""
    if isinstance(node, Symbol):
        return values.get(node.name, node)
    if isinstance(node, BigOperator):
        own = bound_by(node)
        values = {name: value for name, value in values.items() if name not in own}
        incoming = letters(*values.values())
        values |= {name: Symbol(name + "'") for name in own if name in incoming}
    return map_children(node, lambda child: put_indices(child, values)) if values else node


def stepped(index: Node) -> tuple[str, int] | None:
    """The letter and the offset of an index such as `l` or `t - 1`."""
    if isinstance(index, Symbol):
        return index.name, 0
    if isinstance(index, Add) and len(index.terms) == 2 and index.signs[0] == "+":
        letter, offset = index.terms
        if isinstance(letter, Symbol) and isinstance(offset, Number) and offset.text.isdigit():
            return letter.name, int(index.signs[1] + offset.text)
    return None


def is_number(node: Node, text: str | None = None) -> bool:
    return isinstance(node, Number) and (text is None or node.text == text)


def unnamed(ref: Ref) -> Ref:
    """`ref` with no label and no indices."""
    return replace(ref, label=None, indices=())


def plain(tex: str) -> str:
    """LaTeX as part of a name: its letters, digits and signs."""
    return re.sub(r"\\(?:text|math|operatorname|bold)[a-z]*|[\\{}()\[\] ,]", "", tex)


def is_numeric(node: Node) -> bool:
    """Whether `node` is arithmetic on numbers alone."""
    return not any(isinstance(part, Ref | Symbol | Unread | Dots) for part in walk(node))


def swapped(node: Node, old: Node, new: Node) -> Node:
    """`node` with `new` in the place of that very object `old`."""
    return new if node is old else map_children(node, lambda child: swapped(child, old, new))


def limit_letters(node: Node) -> list[str]:
    """The letters in the upper limits of the sums in `node`, but for those that its sums bind."""
    sums = [part for part in walk(node) if isinstance(part, BigOperator)]
    bound = {letter for part in sums for letter in bound_by(part)}
    ends = [part.above for part in sums if part.above is not None and not isinstance(part.above, Ref)]
    return [letter for letter in letters(*ends) if letter not in bound]


def arities(*sides: Node) -> dict[str, int]:
    """How many indices each quantity has, of those that the sides write entry by entry."""
    parts = [part for side in sides for part in walk(side)]
    found = [ref for side in sides for ref in refs(side)]
    if not any(letters(*ref.indices) for ref in found) or any(
        isinstance(p, Tuple | Set | Matrix | Dots) for p in parts
    ):
        return {}
    whole = any(
        isinstance(p, Transposed | Norm) or {"odot", "circ"} & {*getattr(p, "operators", ())} for p in parts
    )
    whole = whole or any(r.capital and not r.indices and r.style.letter in "WUVX" for r in found)
    if whole and not any(ref.style.bold for ref in found):
        return {}
    called = {argument for part in parts if isinstance(part, Applied) for argument in part.arguments}
    # An argument may be a whole vector, but not the θ that is a term of wᵀx - θ.
    called -= {t for p in parts if isinstance(p, Add) and any(r.style.bold for r in refs(p)) for t in p.terms}
    plain = [ref for ref in found if not ref.style.bold and (ref.indices or ref not in called)]
    return {ref.name.lstrip("Δ"): len(ref.indices) for ref in plain}


def array_operands(node: Node) -> list[Ref]:
    """The quantities that `node` treats as vectors or matrices, unless their indices say otherwise."""
    parts: Sequence[Node] = ()
    if isinstance(node, Transposed | Norm):
        inner = bare(node.body)
        parts = inner.terms if isinstance(inner, Add) else [inner]
    elif isinstance(node, Product):
        parts = [
            f
            for n, f in enumerate(node.factors)
            if {"odot", "circ"} & {*node.operators[max(n - 1, 0) : n + 1]}
        ]
    if isinstance(node, Product):  # the k_j of q_i^T k_j
        turned = [(a.body, b) for a, b in pairwise(node.factors) if isinstance(a, Transposed)]
        pairs = [(a, b) for a, b in turned if isinstance(a, Ref) and isinstance(b, Ref)]
        parts = [*parts, *(b for a, b in pairs if b.indices and len(a.indices) in (0, len(b.indices)))]
    return [part for part in parts if isinstance(part, Ref)]
