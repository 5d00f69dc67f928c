"""The pieces of a row, and the relations and ranges that conditions are made of."""

import re
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, cast

from symbp.notes.syntax import tree
from symbp.notes.syntax.items import INFIXES, SCRIPTS, THIN, WIDE, Item, has, span_of, split
from symbp.notes.syntax.tokens import UnreadableError
from symbp.notes.syntax.tree import Node, RelationKind
from symbp.notes.syntax.vocabulary import ARITHMETIC_WORDS, COMMON_WORDS, LINKING_WORDS, OTHERWISE

if TYPE_CHECKING:
    from symbp.notes.syntax.expressions import Parser

# Words in a condition that add nothing to its formulas.
_FILLER = re.compile(
    r"\b(?:if|when|whenever|for|forall|all|each|every|any|and|with|where|provided|that|assuming|case|in"
    r"|the|at"
    r"|only|then|we|have|get|so|thus|hence|now|next|similarly|but|while)\b|如果|对于|所有|任意|每个|其中"
    r"|并且|[当若对且时有则]|[\W_]",
    re.IGNORECASE,
)


@dataclass
class Piece:
    """A stretch of a row between separators, with the separators and words that stand before it."""

    items: list[Item] = field(default_factory=list)
    before: list[Item] = field(default_factory=list)

    @property
    def words(self) -> str:
        return " ".join(item.text for item in self.before if item.kind in ("words", "name"))

    @property
    def relates(self) -> bool:
        return has(self.items, "relation")


def split_pieces(items: list[Item]) -> list[Piece]:
    """Cut nested items at punctuation, words and wide gaps. Words at the end get a piece with no items."""
    pieces = [Piece()]
    later_relation = max((n for n, item in enumerate(items) if item.kind == "relation"), default=-1)
    for n, item in enumerate(items):
        piece = pieces[-1]
        last = piece.items[-1] if piece.items else None
        following = items[n + 1] if n + 1 < len(items) else None
        if item.kind == "&":
            if following is not None:
                following.gap = WIDE
            if has(items[n + 1 : n + 2], "relation") and has(items[n - 1 : n], "&") and piece.relates:
                pieces.append(Piece())  # the next column goes on with a chain of its own
        elif _separates(item, last, following):
            if piece.items:
                pieces.append(Piece())
            pieces[-1].before.append(item)
        elif last is not None and item.gap == WIDE and _starts_anew(item, piece, n < later_relation):
            pieces.append(Piece([item]))
        elif item.kind == "words" and item.text.lower() == "to":
            piece.items.append(replace(item, kind="dots"))
        elif item.kind == "words" and not (last and last.kind not in INFIXES):
            piece.items.append(replace(item, kind="name", font="roman"))
        else:
            piece.items.append(item)
    return _join_lists(pieces if pieces[-1].items or pieces[-1].words else pieces[:-1])


def _separates(item: Item, last: Item | None, following: Item | None) -> bool:
    if item.kind == ".":
        return following is None or last is None or following.gap >= THIN or following.kind in ("words", "&")
    if item.text in ("<-", "to") and item.gap == WIDE and last is not None and following is not None:
        return following.kind == "words" or following.font == "roman"  # an arrow that points at a remark
    if item.kind == "name" and last is None and following is not None and following.gap >= THIN:
        # An instruction before the statement: `\text{update}\ m = ...`.
        upright = item.font == "roman" and item.text.isalpha() and item.text.lower() not in COMMON_WORDS
        return upright and len(item.text) > 3 and following.kind in ("letter", "name", "accent", "fraction")
    if item.kind != "words":
        return item.kind in (",", ";", ":", "stop")
    if LINKING_WORDS.match(item.text.lstrip("(,;. ")):
        return True
    if last is None:
        return following is None or following.kind not in ("relation", "operator", *SCRIPTS)
    if last.kind in INFIXES or item.text.lower() == "to" or ARITHMETIC_WORDS.match(item.text):
        return False
    return (
        item.gap == WIDE or following is None or item.text[0] in "(,;." or following.kind in ("&", ",", ".")
    )


def _starts_anew(item: Item, piece: Piece, relation_follows: bool) -> bool:
    """Whether a wide gap before `item` ends the piece; beside an operator it is only layout."""
    if piece.items[-1].kind in (*INFIXES, "big", "function", "dots") or item.kind in (*SCRIPTS, "dots"):
        return False
    if item.text == "-":
        return piece.relates and relation_follows and piece.items[-1].kind != "relation"
    return item.kind not in INFIXES


def _join_lists(pieces: list[Piece]) -> list[Piece]:
    """Put commas back where they make a list: `i = 1, \\dots, n` and `U, V \\in R`."""
    result: list[Piece] = []
    waiting: list[Piece] = []  # a list's members, which belong to the relation before or after them
    for piece in [*pieces, Piece()]:
        listed = [item.kind for item in piece.before] == [","] and bool(piece.items)
        if waiting and not (listed and not piece.relates):
            back = _members_after(result, waiting, listed)
            for member in waiting[:back]:
                result[-1].items += member.before + member.items
            if listed and waiting[back:]:
                joined = [
                    item for member in [*waiting[back:], piece] for item in member.before + member.items
                ]
                piece = Piece(joined[len(waiting[back].before) :], waiting[back].before)
            else:
                result += waiting[back:]
            waiting = []
        (waiting if piece.items and not piece.relates else result).append(piece)
    return result[:-1]


def _members_after(result: list[Piece], waiting: list[Piece], relation_follows: bool) -> int:
    """How many of the waiting members go on from the relation before them."""
    if not result or not result[-1].relates or [item.kind for item in waiting[0].before] != [","]:
        return 0
    dotted = [n for n, member in enumerate(waiting) if has(member.items, "dots")]
    if dotted:
        return dotted[-1] + (2 if waiting[dotted[-1]].items[-1].kind == "dots" else 1)
    if result[-1].items[-1].kind == "dots":
        return 1
    numbers = 0
    while numbers < len(waiting) and waiting[numbers].items[-1].kind == "number":
        numbers += 1
    apart = waiting[0].items[0].gap >= THIN or waiting[0].items[0].kind == "bracket"
    return numbers if relation_follows or apart else len(waiting)


def side(parser: Parser, items: list[Item]) -> Node:
    """One side of a relation: an expression, or a list without brackets."""
    parts = split(items, ",")
    around = span_of(items) if items else parser.around
    if len(parts) == 1:
        return parser.parse(items, around)
    return tree.Tuple(tuple(parser.parse(part, around) for part in parts), "", span=around)


def relation(parser: Parser, items: list[Item]) -> Node:
    """A `Relation` if the items hold a sign of relation, or else their expression."""
    kinds = tuple(relation_kind(item) for item in items if item.kind == "relation")
    sides = tuple(side(parser, part) for part in split(items, "relation"))
    return tree.Relation(sides, kinds, span=span_of(items)) if kinds else sides[0]


def relation_kind(item: Item) -> RelationKind:
    return "<-" if item.text in ("+=", "-=") else cast(RelationKind, item.text)


def read_conditions(parser: Parser, items: list[Item]) -> tuple[Node, ...]:
    """Conditions that hold together. Each that is not understood is an `Unread`; "otherwise" gives none."""
    found: list[Node] = []
    for piece in split_pieces(items):
        found += piece_conditions(parser, piece)
    return tuple(found)


def says_more(words: str) -> bool:
    """Whether the words of a condition hold something that its formulas do not."""
    return bool(_FILLER.sub("", words)) and not OTHERWISE.fullmatch(words.strip(" .,;()"))


def piece_conditions(parser: Parser, piece: Piece) -> list[Node]:
    words, items = piece.words, piece.items
    span = span_of(piece.before + items)
    if says_more(words):
        reason = "symbp does not read `or` in a condition" if words == "or" else "this condition is in words"
        return [tree.Unread(reason, "write it as formulas that all hold, such as i \\neq j", span, span=span)]
    if not items:
        return []
    try:
        if len(items) == 1 and items[0].kind == "bracket" and has(items[0].inner, "relation", "words"):
            inside = parser.inside(items[0].inner, span)
            return list(read_conditions(inside, inside.items))
        if len(items) == 1 and OTHERWISE.fullmatch(items[0].text):
            return []
        node = relation(parser, items)
    except UnreadableError as error:
        return [tree.Unread(error.reason, error.advice, error.at, span=span)]
    return ranges(node) or _each(node)


def _each(node: Node) -> list[Node]:
    """`i, j = 1` says the same of i and of j."""
    if (
        isinstance(node, tree.Relation)
        and isinstance(first := node.sides[0], tree.Tuple)
        and not first.bracket
    ):
        return [replace(node, sides=(member, *node.sides[1:])) for member in first.items]
    return [node]


def ranges(node: Node) -> list[Node]:
    """The ranges that a relation states, one for each index on its left; none if it is no range."""
    if not isinstance(node, tree.Relation):
        return []
    left, values = node.sides[0], _values(node)
    indices = left.items if isinstance(left, tree.Tuple) and not left.bracket else (left,)
    if tree.Dots() not in values[1:] or not all(is_index(index) for index in indices):
        return []
    at = values.index(tree.Dots())
    if not is_index(values[0]) or at > 4:
        return []
    last = values[-1] if values[-1] != tree.Dots() else None
    second = values[1] if at > 1 else None
    return [tree.Range(index, values[0], last, second, span=node.span) for index in indices]


def _values(node: tree.Relation) -> list[Node]:
    right = node.sides[-1]
    if node.kinds in (("=", "to"), (":=", "to"), ("=", "other")):
        return [node.sides[1], tree.Dots(), right]
    if node.kinds == ("in",) and isinstance(right, tree.Bracket):
        return _around_dots(right.body)
    if node.kinds == ("in",) and isinstance(right, tree.Set | tree.Tuple):
        members = right.items
    elif node.kinds == ("=",):
        members = right.items if isinstance(right, tree.Tuple) and not right.bracket else (right,)
    else:
        return []
    return [value for member in members for value in _around_dots(member)]


def _around_dots(node: Node) -> list[Node]:
    """The values of `1 \\dots n` or `0 \\dots n-1`, which were read as products."""
    if isinstance(node, tree.Product) and tree.Dots() in node.factors and len(node.factors) <= 3:
        return list(node.factors)
    if isinstance(node, tree.Add) and len(values := _around_dots(node.terms[0])) > 1 and node.signs[0] == "+":
        return [*values[:-1], replace(node, terms=(values[-1], *node.terms[1:]))]
    return [node]


def is_index(node: Node) -> bool:
    """Whether the node is made like an index: plain letters and whole numbers, added or subtracted."""
    if isinstance(node, tree.Add):
        return all(map(is_index, node.terms))
    if isinstance(node, tree.Scripted):
        return node.sub is None and node.sup is None and is_index(node.base)
    if isinstance(node, tree.Number):
        return node.text.isdigit()
    return isinstance(node, tree.Symbol) and not node.accents and node.font != "bold"
