"""The syntax tree of a formula: what was written, not what it means.

Nodes are frozen and hashable. They compare by structure alone, so `x_i` equals `{x}_{i}` wherever each
stands. Spacing, colour, `\\left`, `\\limits` and braces that change nothing leave no trace.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from symbp.notes.syntax.source import NOWHERE, Span

Font = Literal["", "bold", "roman", "italic", "script", "blackboard", "fraktur", "sans"]

# What stands between two factors. The first three are juxtaposition: "tight" has nothing between
# (`ab`), "space" has blanks or braces in the source (`a b`), "gap" has typeset space (`a\,b`).
Operator = Literal[
    "tight", "space", "gap", "cdot", "times", "*", ".", "@", "odot", "circ", "otimes", "/", "oslash"
]
JUXTAPOSED = ("tight", "space", "gap")

# `\triangleq`, `\coloneqq` and `\overset{def}{=}` are ":="; `\gets`, `+=` and `-=` are "<-" (the last
# two with their right side completed); `\simeq` is "approx"; `\mapsto` is "to". "other" is any other.
RelationKind = Literal[
    "=", ":=", "=:", "equiv", "<-", "approx", "!=", "<", "<=", ">", ">=", "in", "notin", "to", "other"
]


@dataclass(frozen=True, slots=True)
class Node:
    span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class Number(Node):
    """Digits with at most one point, unsigned. `\\mathbf{1}` keeps its font."""

    text: str
    font: Font = ""


@dataclass(frozen=True, slots=True)
class Symbol(Node):
    """One letter or one name.

    `name` is a Latin letter, the LaTeX name of any other (`alpha`, `Delta`, `varepsilon`, `ell`, `infty`;
    in a superscript also `top`, `*`, `dagger`, `+`, `-`, `circ`, `odot`), or a word.
    A word comes from `\\text{bias}`
    or `\\mathrm{net}` (font "roman"), or from `join_words` (font ""); until then `net` is a tight product of
    three letters. `accents` are innermost first: `hat`, `bar`, `tilde`, `vec`, `dot`, `ddot`, `check`, ...
    A font or accent around a scripted letter goes to the letter: `\\hat{y_i}` is `\\hat{y}_i`.
    """

    name: str
    font: Font = ""
    accents: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Scripted(Node):
    """A base with scripts, not interpreted: an index, a label, a power or a transpose.

    `w_{hj}` has a tight `Product` as `sub`, `w_{h,j}` a `Tuple` with no bracket, `a^{(l)}` and `W^{[2]}` a
    `Bracket` as `sup`. `f'`, `f^{\\prime}` and `f\\prime` have `primes=1`. `{x_i}^2` and `x_i^2` are the same
    node; a second script of one kind nests (`{W^l}^T`). In `f(x)^2` the base is the bracket.
    """

    base: Node
    sub: Node | None = None
    sup: Node | None = None
    primes: int = 0
    sub_braced: bool = field(default=True, compare=False)
    sup_braced: bool = field(default=True, compare=False)


@dataclass(frozen=True, slots=True)
class Accented(Node):
    """An accent over more than one letter: `\\overline{x y}`."""

    accent: str
    body: Node


@dataclass(frozen=True, slots=True)
class Add(Node):
    """Terms, each with its sign. `-x` has one term; so has the last factor of `a \\times -1`."""

    terms: tuple[Node, ...]
    signs: tuple[Literal["+", "-"], ...]


@dataclass(frozen=True, slots=True)
class Product(Node):
    """Two or more factors as written, with no precedence; `operators[n]` follows `factors[n]`.

    `f(x)`, `\\Delta w` and `dW` are products here. `\\div` is "/", and `\\bullet` is "cdot".
    """

    factors: tuple[Node, ...]
    operators: tuple[Operator, ...]


@dataclass(frozen=True, slots=True)
class Fraction(Node):
    numerator: Node
    denominator: Node


@dataclass(frozen=True, slots=True)
class Root(Node):
    body: Node
    degree: Node | None = None


@dataclass(frozen=True, slots=True)
class Bracket(Node):
    """One expression in brackets: "(", "[", "{", "floor", "ceil", "<", or "" for TeX's invisible braces.

    Invisible braces are kept only around a sum of terms (`\\sum_i {a_i + b_i}`) or a scripted product.
    """

    body: Node
    bracket: str = "("


@dataclass(frozen=True, slots=True)
class Tuple(Node):
    """Items between commas or semicolons: a vector's members, arguments, or indices.

    `bracket` is "(", "[", "<" (an inner product), "(]" or "[)", or "" in a script or a side
    (`W_f, W_i \\in`). `separator` is ",", ";" if there is any, or "|" if there is any (`p(y | x)`).
    """

    items: tuple[Node, ...]
    bracket: str = "("
    separator: str = ","


@dataclass(frozen=True, slots=True)
class Set(Node):
    """`\\{a, b\\}` or `\\{x : x > 0\\}`. One plain item in `\\{ \\}` is a `Bracket`."""

    items: tuple[Node, ...]
    conditions: tuple[Node, ...] = ()


@dataclass(frozen=True, slots=True)
class Abs(Node):
    body: Node


@dataclass(frozen=True, slots=True)
class Norm(Node):
    """`\\|x\\|`; in `\\|x\\|_2^2` it is the base of a `Scripted`."""

    body: Node


@dataclass(frozen=True, slots=True)
class Call(Node):
    """A known function, however it was spelt (`\\log`, `log`, `\\mathrm{ReLU}`), by its name in `FUNCTIONS`.

    `sub`, `sup` and `primes` stand on the name (`\\log_2`, `\\tanh^2`, `\\mathrm{ReLU}'`); scripts after the
    bracket make a `Scripted` around the call. With no bracket the argument is the juxtaposed factors that
    follow, up to the next function or sum; if there are several, the author may have meant only the first.
    A bare name has no arguments. `\\sigma` and other letters are never calls.
    """

    name: str
    arguments: tuple[Node, ...]
    sub: Node | None = None
    sup: Node | None = None
    primes: int = 0
    bracketed: bool = True


@dataclass(frozen=True, slots=True)
class Derivative(Node):
    """The derivative of `of` by each of `by` in turn (`\\partial x^2` under `\\partial^2` is x twice).

    In "operator" form (`\\frac{\\partial}{\\partial x} u`, `\\partial_x u`, `\\nabla_x u`) `of` is the rest
    of the product, up to the next derivative, and for nabla up to the next written operator too. If that
    is a `Product`, the author may have meant only its first factors. A bare `\\nabla L` has an empty `by`.
    """

    of: Node
    by: tuple[Node, ...]
    kind: Literal["partial", "d", "nabla"] = "partial"
    form: Literal["fraction", "slash", "operator"] = "fraction"


@dataclass(frozen=True, slots=True)
class Differential(Node):
    """`\\partial W` outside any derivative. `dW` is a `Product`: only meaning tells it from d times W."""

    body: Node


@dataclass(frozen=True, slots=True)
class BigOperator(Node):
    """A sum or its like; the body ends at a + or - outside brackets.

    `below` holds what stands under it, split at commas: a `Symbol` (`\\sum_i`), a tight `Product`
    (`\\sum_{ij}`), a `Relation` (`i=1`, `j \\neq i`, `x \\in M`) or a `Range`.
    `\\sum_{i,j=1}^n` has `i=1` and `j=1`.
    """

    kind: Literal["sum", "prod", "max", "min", "argmax", "argmin", "lim", "int"]
    body: Node
    below: tuple[Node, ...] = ()
    above: Node | None = None


@dataclass(frozen=True, slots=True)
class Relation(Node):
    """A condition, or a sum's limit: `i \\neq j`, `1 \\le h \\le q`. `kinds[n]` follows `sides[n]`."""

    sides: tuple[Node, ...]
    kinds: tuple[RelationKind, ...]


@dataclass(frozen=True, slots=True)
class Range(Node):
    """`i = 1, 2, \\dots, M` or `i \\in \\{1, \\dots, M\\}`. `last` is None in `t = 1, 2, \\dots`."""

    index: Node
    first: Node
    last: Node | None
    second: Node | None = None


@dataclass(frozen=True, slots=True)
class Indicator(Node):
    """`[i = j]`, `\\mathbb{1}\\{y = k\\}`, `1_{x > 0}`, `(z > 0)`: 1 where all the conditions hold."""

    conditions: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Branch(Node):
    """One row of `Cases`. All its conditions hold together; "otherwise" has none."""

    value: Node
    conditions: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Cases(Node):
    """A branch's value is a `Relation` where the author went on inside it (`a = b & i = j`)."""

    branches: tuple[Branch, ...]


@dataclass(frozen=True, slots=True)
class Matrix(Node):
    """Rows of entries, each row a `Tuple`. `bracket` is "(", "[", "{", "|" or ""."""

    rows: tuple[Tuple, ...]
    bracket: str = "["


@dataclass(frozen=True, slots=True)
class Evaluated(Node):
    """`\\left. body \\right|_{x = a}`."""

    body: Node
    at: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Dots(Node):
    """Any ellipsis, as a term, a factor, an item or an entry; also the `:` or `\\cdot` of `W_{i,:}`."""

    slice: bool = False


@dataclass(frozen=True, slots=True)
class Unread(Node):
    """A whole side, or a whole condition, that was not understood. `at` is where reading stopped.

    A step with an unread condition holds only under something unknown, so it must not be refuted.
    """

    reason: str
    advice: str
    at: Span = field(default=NOWHERE, repr=False)


@dataclass(frozen=True, slots=True)
class Sign(Node):
    """One relation sign of a statement; `span` is the sign itself.

    `tag` is the equation's number, without brackets. `row` counts the rows of the formula that hold a sign,
    from 1. `conditions` are all that the formula puts on this step: `Relation`, `Range`, `Unread`, or a bare
    `Symbol` for "for all i".
    """

    kind: RelationKind
    tag: str | None = None
    row: int = 1
    conditions: tuple[Node, ...] = ()


@dataclass(frozen=True, slots=True)
class Statement(Node):
    """A chain: `signs[n]` stands between `sides[n]` and `sides[n + 1]`. A lone expression has no signs.

    If it `continues` an earlier formula (it starts with `=`), `sides[0]` is that formula's last side.
    `words` are those written beside it inside the formula ("by the chain rule").
    A formula that is only a range (`l = 1, \\dots, L`) has the `Range` as its one side. `$i = j$` is an
    ordinary statement; `symbp.notes.prose.read_conditions` tells which of those are conditions.
    """

    sides: tuple[Node, ...]
    signs: tuple[Sign, ...] = ()
    continues: bool = False
    words: str = ""


@dataclass(frozen=True, slots=True)
class Slip:
    """A typing fault with one evident repair. The tree holds the repaired form; `repair` is its LaTeX."""

    span: Span
    message: str
    repair: str


def _field_names(node: Node) -> tuple[str, ...]:
    return node.__match_args__  # every field but `span`, which is keyword-only


def children(node: Node) -> list[Node]:
    """The nodes directly under `node`."""
    found: list[Node] = []
    for name in _field_names(node):
        value = getattr(node, name)
        if isinstance(value, Node):
            found.append(value)
        elif isinstance(value, tuple) and value:
            found += [item for item in value if isinstance(item, Node)]
    return found


def walk(node: Node) -> Iterator[Node]:
    """`node` and everything under it, parents first."""
    stack = [node]
    while stack:
        node = stack.pop()
        yield node
        stack += children(node)[::-1]


def map_children(node: Node, change: Callable[[Node], Node]) -> Node:
    """`node` with `change` applied to each child; the same object if nothing changed."""
    changes: dict[str, Any] = {}
    for name in _field_names(node):
        value = getattr(node, name)
        if isinstance(value, Node):
            if (new := change(value)) is not value:
                changes[name] = new
        elif isinstance(value, tuple) and value and isinstance(value[0], Node):
            items = tuple(map(change, value))
            if any(new is not old for new, old in zip(items, value, strict=True)):
                changes[name] = items
    return replace(node, **changes) if changes else node
