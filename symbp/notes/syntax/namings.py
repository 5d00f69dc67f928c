"""The names that braces give: `\\underbrace{W x + b}_{z_f}` says that z_f is W x + b."""

from collections.abc import Iterator
from dataclasses import replace

from symbp.notes.syntax import tree
from symbp.notes.syntax.itemize import itemize
from symbp.notes.syntax.statements import read_statements
from symbp.notes.syntax.tokens import Stream, Token, unbraced
from symbp.notes.syntax.tree import Node, Statement

_MARKS = {"\\underbrace": "_", "\\overbrace": "^"}
_SIZES = frozenset("ndmND")
_REACH = 600  # tokens of a brace with its label


def read_namings(tokens: list[Token]) -> Iterator[Statement]:
    """A definition, with the words "brace", for each brace whose label is the name of a quantity."""
    for n, token in enumerate(tokens):
        if token.text not in _MARKS:
            continue
        stream = Stream(tokens[n + 1 : n + _REACH])
        body = stream.argument()
        if stream.peek() != _MARKS[token.text]:
            continue
        mark, label = stream.pop(), unbraced(stream.braced())
        name = [part for part in label[:2] if part.text not in ("=", ":")] + label[2:]
        definition = [*name, Token("\\coloneqq", mark.span), *body]
        statements = read_statements(itemize(definition, []), token.span, [], None).statements
        sides = statements[0].sides if len(statements) == 1 else ()
        read = len(sides) == 2 and not isinstance(sides[1], tree.Unread)
        if read and _names_quantity(sides[0], name != label):
            yield replace(statements[0], words="brace")


def _names_quantity(label: Node, equated: bool) -> bool:
    """Words and numbers are remarks; so is a lone Latin letter or `d_k`, which may be a part or a size."""
    base = label.base if isinstance(label, tree.Scripted) else label
    if not isinstance(base, tree.Symbol) or base.font == "roman":
        return False
    plain = len(base.name) == 1 and not base.font and not base.accents
    return equated or not plain or (base is not label and base.name not in _SIZES)
