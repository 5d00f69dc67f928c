"""From rows to statements: chains of sides, each step with its tag and conditions."""

import re
from dataclasses import dataclass, field, replace
from textwrap import shorten

from symbp.notes.syntax import conditions, tree
from symbp.notes.syntax.conditions import Piece
from symbp.notes.syntax.expressions import Parser
from symbp.notes.syntax.items import INFIXES, PUNCTUATION, THIN, WIDE, Item, has, span_of, split
from symbp.notes.syntax.rows import Row, read_rows
from symbp.notes.syntax.source import Span
from symbp.notes.syntax.tokens import UnreadableError
from symbp.notes.syntax.tree import Node, Sign, Slip, Statement
from symbp.notes.syntax.vocabulary import CONDITION_WORDS

_INDEX_LETTERS = set("ijklmnt")
_ASIDE = re.compile(r"where|with|since|because|as\b|by\b|using|from|其中|因为|由于", re.IGNORECASE)


@dataclass
class _Chain:
    sides: list[Node]
    signs: list[Sign] = field(default_factory=list)
    words: str = ""
    continues: bool = False
    aside: bool = False  # a remark beside the main chain, which the next row does not carry on


@dataclass
class Parsed:
    statements: tuple[Statement, ...]
    last: Node | None  # the side that a following `=` would go on from


def read_statements(items: list[Item], span: Span, slips: list[Slip], previous: Node | None) -> Parsed:
    """The statements of one formula. `previous` is the side that a leading `=` goes on from."""
    reader = _Reader(Parser([], span, slips), previous)
    if len(items) == 1 and items[0].kind in INFIXES:
        return Parsed((), previous)  # a sign that the prose talks about
    rows = read_rows(items)
    for n, row in enumerate(rows):
        reader.read(row, rows[n + 1] if n + 1 < len(rows) else None)
        reader.ended = has(row.items[-1:], *PUNCTUATION)
    for chain in reader.chains[-1:]:
        chain.words = f"{chain.words} {reader.words}".strip()
    tags = {row.tag for row in rows} - {None}
    only = (
        tags.pop()
        if len(tags) == 1 and not any(item.kind == "tag" and not item.text for item in items)
        else None
    )
    statements = tuple(_finish(chain, only) for chain in reader.chains)
    return Parsed(statements, reader.open[0].sides[-1] if len(reader.open) == 1 else None)


def unread(error: UnreadableError, span: Span) -> tree.Unread:
    return tree.Unread(error.reason, error.advice, error.at, span=span)


class _Reader:
    def __init__(self, parser: Parser, previous: Node | None) -> None:
        self.parser, self.previous = parser, previous
        self.chains: list[_Chain] = []
        self.open: list[_Chain] = []  # the main chains of the last row
        self.standing: tuple[Node, ...] = ()  # conditions from a row that introduces the rows below
        self.words = ""  # a remark that waits for its statement
        self.ended = False  # whether the last row ended with punctuation
        self.row = 0
        self.tag: str | None = None

    def read(self, row: Row, below: Row | None) -> None:
        pieces = [part for piece in conditions.split_pieces(row.items) for part in _detach_condition(piece)]
        if row.tag or not self.tag:
            self.tag = row.tag if row.tag_leads else None
        flags = self._which_are_conditions(pieces)
        if any(flags) and all(flag or not piece.items for flag, piece in zip(flags, pieces, strict=True)):
            self._conditions_row(pieces, row, below)
            return
        self.row += any(piece.relates for piece in pieces)
        above, self.open = self.open, []
        waiting: list[tuple[_Chain, int]] = []  # chains of this row, with where their signs on it begin
        leading: list[Node] = []
        leads = bool(flags) and flags[0]
        continuations = sum(has(piece.items[:1], "relation") for piece in pieces)
        for n, (piece, is_condition) in enumerate(zip(pieces, flags, strict=True)):
            if is_condition:
                found = conditions.piece_conditions(self.parser, piece)
                leading = (leading if n and flags[n - 1] else []) + found if leads else []
                for chain, start in [] if leads else waiting:
                    _restrict(chain, start, found)
                continue
            if n and flags[n - 1]:
                waiting = []
            if self._is_remark(piece, pieces):
                self._remark(piece)
                continue
            after_remark = n > 0 and self._is_remark(pieces[n - 1], pieces)
            if not piece.relates and not after_remark and self._may_be_factor(piece, n, row, below, above):
                continue
            chain = self._chain(piece, above, continuations)
            if n and piece.relates and not piece.before and self._is_loose(pieces[n - 1], pieces):
                chain.sides[0] = _doubt(span_of(pieces[n - 1].items), chain.sides[0], "after")
            waiting.append((chain, len(chain.signs)))
            worded = Piece([], piece.before) if _is_introduced(piece) else None
            own = conditions.piece_conditions(self.parser, worded) if worded else []
            self._extend(chain, piece, row.tag or self.tag, (*self.standing, *leading, *own))
        for chain, start in waiting if not leads else []:
            self._branch(chain, start)
        self.open = [chain for chain in self.open if chain.signs] or self.open or above

    def _which_are_conditions(self, pieces: list[Piece]) -> list[bool]:
        stated = [piece for piece in pieces if piece.relates]
        indices = set().union(*(_scripted_letters(piece.items) for piece in pieces[:50]))
        indices |= {node.name for chain in self.open for node in _scripted_symbols(chain.sides[0])}
        flags: list[bool] = []
        for n, piece in enumerate(pieces):
            others = bool(self.chains) or any(other is not piece for other in stated[:2])
            after = pieces[n + 1] if n + 1 < len(pieces) else None
            flag = _is_condition(piece, others, indices, bool(flags) and flags[-1], after)
            flags.append(flag or (not piece.items and bool(flags) and flags[-1] and piece.words in "时"))
        return flags

    def _conditions_row(self, pieces: list[Piece], row: Row, below: Row | None) -> None:
        """A row of conditions alone is for the rows above it, unless it introduces those below."""
        found = [node for piece in pieces for node in conditions.piece_conditions(self.parser, piece)]
        introduces = row.items[-1].kind == ":" or bool(self.standing) or not self.chains
        if below is not None and introduces:
            self.standing = tuple(found)
        elif self.chains:
            general = all(_is_range(node) for node in found)
            for chain in self.chains if general else self.open:
                _restrict(chain, 0, found)
        else:
            self.chains += (_Chain([node]) for node in found)

    def _is_loose(self, piece: Piece, pieces: list[Piece]) -> bool:
        """Whether the piece is an expression that might be a factor of its neighbour."""
        return not piece.relates and not self._is_remark(piece, pieces)

    def _is_remark(self, piece: Piece, pieces: list[Piece]) -> bool:
        """Words, or what reads as words or a shape, set apart from the statement."""
        items = piece.items
        if not items:
            return True
        if piece.relates or not any(other.relates for other in pieces[:50]):
            return False
        inner = items[0].inner if len(items) == 1 and items[0].kind == "bracket" else items
        if has(inner, "words") or all(item.kind in ("name", "function") for item in inner):
            return True
        shape = inner is not items and (_is_reason(inner) or any(item.text == "times" for item in inner))
        spelt = len(inner) > 3 and all(item.kind in ("letter", "name", "function", "words") for item in inner)
        spelt = spelt and any(item.text in set("aeiou") or item.kind != "letter" for item in inner)
        numbered = piece is pieces[0] and inner is not items and len(inner) == 1
        return shape or spelt or numbered or bool(piece.words)

    def _remark(self, piece: Piece) -> None:
        text = " ".join(filter(None, (piece.words, span_of(piece.items).text if piece.items else "")))
        if self.open:
            self.open[-1].words = f"{self.open[-1].words} {text}".strip()
        else:
            self.words = f"{self.words} {text}"

    def _may_be_factor(self, piece: Piece, n: int, row: Row, below: Row | None, above: list[_Chain]) -> bool:
        """Spoil the side before `piece` if only a gap or a line break parts them, as it may go on there."""
        starts_chain = below is not None and has(below.items[:1], "relation") and not row.indented
        chains = self.open if n else [] if starts_chain or (self.ended and not row.indented) else above
        if piece.before or not chains or not chains[-1].signs:
            return False
        chains[-1].sides[-1] = _doubt(span_of(piece.items), chains[-1].sides[-1], "before")
        return True

    def _chain(self, piece: Piece, above: list[_Chain], continuations: int) -> _Chain:
        """The chain that the piece goes on with, or a new one that has its first side."""
        first = piece.items[0]
        if first.kind != "relation":
            chain = _Chain([self._side(split(piece.items, "relation")[0], first.span)])
            chain.words, self.words = f"{self.words} {piece.words}".strip(), ""
            # On a row of its own, a definition or an aligned equation starts the next chain.
            aligned = any(item.kind == "relation" and item.gap == WIDE for item in piece.items)
            leads = not self.open and (aligned or piece.words.lower() in ("where", "其中"))
            chain.aside = bool(self.chains) and not leads and _is_aside(piece.words)
        elif len(above) == continuations and len(self.open) < len(above):
            chain = above[len(self.open)]
            self.open.append(chain)
            return chain
        elif self.open:
            return self.open[-1]
        elif self.previous is not None and not self.chains:
            chain = _Chain([self.previous], continues=True)
        else:
            reason = "it is not clear which expression this row goes on from"
            chain = _Chain([tree.Unread(reason, "repeat the left side", first.span, span=first.span)])
        self.chains.append(chain)
        if not chain.aside and (piece.relates or not any(other.signs for other in self.open)):
            self.open.append(chain)
        return chain

    def _extend(self, chain: _Chain, piece: Piece, tag: str | None, tests: tuple[Node, ...]) -> None:
        marks = [item for item in piece.items if item.kind == "relation"]
        if len(chain.sides) == 1 and marks and (found := self._ranges(piece)):
            chain.sides = found[:1]
            self.chains += (_Chain([node]) for node in found[1:])
            return
        for mark, items in zip(marks, split(piece.items, "relation")[1:], strict=True):
            node = self._side(items, mark.span)
            if mark.text in ("+=", "-=") and not isinstance(node, tree.Unread):
                change = tree.Bracket(node, "", span=node.span) if isinstance(node, tree.Add) else node
                node = tree.Add(
                    (chain.sides[-1], change), ("+", "+" if mark.text == "+=" else "-"), span=node.span
                )
            chain.signs.append(Sign(conditions.relation_kind(mark), tag, self.row, tests, span=mark.span))
            chain.sides.append(node)

    def _ranges(self, piece: Piece) -> list[Node]:
        if not _looks_like_range(piece.items):
            return []
        found = conditions.piece_conditions(self.parser, Piece(piece.items))
        return found if all(isinstance(node, tree.Range) for node in found) else []

    def _side(self, items: list[Item], beside: Span) -> Node:
        slips = self.parser.slips
        count = len(slips)
        try:
            if not items:
                raise UnreadableError(beside, f"nothing follows `{beside.text}`", "write the other side")
            return conditions.side(self.parser, items)
        except UnreadableError as error:
            del slips[count:]
            return unread(error, span_of(items) if items else beside)

    def _branch(self, chain: _Chain, start: int) -> None:
        """Rows under different conditions are cases: each goes on from the first side, not from the last."""
        if not 0 < start < len(chain.signs):
            return
        old, new = ({c for c in chain.signs[n].conditions if not _is_range(c)} for n in (start - 1, start))
        if old and new and not old <= new:
            branch = _Chain([chain.sides[0], *chain.sides[start + 1 :]], chain.signs[start:], continues=True)
            del chain.sides[start + 1 :], chain.signs[start:]
            self.chains.append(branch)
            self.open = [branch if other is chain else other for other in self.open]


def _doubt(loose: Span, side: Node, where: str) -> tree.Unread:
    text = shorten(loose.text, 60, placeholder=" ...")
    reason = f"it is not clear whether `{text}` belongs to the side {where} it"
    return tree.Unread(
        reason, "join the two with \\cdot, or part them with a comma", loose, span=side.span.to(loose)
    )


def _restrict(chain: _Chain, start: int, tests: list[Node]) -> None:
    for n in range(start, len(chain.signs)):
        chain.signs[n] = replace(chain.signs[n], conditions=(*chain.signs[n].conditions, *tests))


def _finish(chain: _Chain, only_tag: str | None) -> Statement:
    """A chain holds under all the conditions on its rows, and an untagged row has the next row's tag."""
    tests = tuple(dict.fromkeys(test for sign in chain.signs for test in sign.conditions))
    tag = next((sign.tag for sign in reversed(chain.signs) if sign.tag), only_tag)
    signs = []
    for sign in reversed(chain.signs):
        tag = sign.tag or tag
        signs.append(replace(sign, tag=tag, conditions=tests))
    first = chain.signs[0] if chain.continues and chain.signs else chain.sides[0]
    span = first.span.to(chain.sides[-1].span)
    return Statement(tuple(chain.sides), tuple(reversed(signs)), chain.continues, chain.words, span=span)


def _is_range(node: Node) -> bool:
    return not isinstance(node, tree.Relation | tree.Unread) or len(getattr(node, "kinds", ())) == 2


def _looks_like_range(items: list[Item]) -> bool:
    left, *rest = split(items, "relation")
    member = any(item.text == "in" for item in items)
    inner = [part for side in rest for item in side for part in (item, *item.inner * member)]
    dotted = has(inner, "dots") or any(item.text == "to" for item in items)
    return dotted and bool(left) and all(item.kind in ("letter", ",", "prime") for item in left)


def _is_condition(piece: Piece, others: bool, indices: set[str], goes_on: bool, after: Piece | None) -> bool:
    """Whether the piece limits a statement rather than being one. `others` says that there is one."""
    items, words = piece.items, piece.words
    if not others:
        return False
    if _limits(words) and _is_short(items) and not _is_introduced(piece):
        return True
    if len(items) == 1 and items[0].kind == "bracket" and items[0].text in "([":
        inner = items[0].inner
        words = " ".join(item.text for item in inner if item.kind == "words")
        if words:
            return _limits(words)
        return has(inner, "relation") and not _is_reason(inner)
    if not piece.relates or items[0].kind == "relation" or not _is_short(items):
        return goes_on and not piece.relates and all(item.kind == "letter" for item in items) and bool(items)
    if after is not None and (after.words.startswith("时") or has(after.before, ":")):
        return True
    if _looks_like_range(items):
        return _plain(split(items, "relation")[0]) and not has(items[: len(items) // 2], "_")
    kinds = {item.text for item in items if item.kind == "relation"}
    if kinds <= {"<", "<=", ">", ">=", "!=", "notin"}:
        return True
    left = split(items, "relation")[0]
    named = {item.text for item in left if item.kind == "letter"}
    right = items[len(left) + 1 :]
    if kinds == {"="} and len(right) > 1 and has(right, "letter") and not named <= _INDEX_LETTERS:
        return False  # z = wx + b is a definition, though z stands in the script of e^{-z}
    return (
        kinds <= {"=", "in"}
        and _plain(left)
        and bool(named)
        and named <= indices
        and (kinds == {"in"} or _plain(items))
    )


def _limits(words: str) -> bool:
    return bool(CONDITION_WORDS.search(words)) and not _is_aside(words)


def _is_aside(words: str) -> bool:
    return bool(_ASIDE.match(words.lstrip("( ")))


def _is_introduced(piece: Piece) -> bool:
    """Whether the piece is an equation after a condition in words: `\\text{for outputs:} \\delta_j = ...`."""
    equation = any(item.text == "=" for item in piece.items) and not _looks_like_range(piece.items)
    worded = _limits(piece.words) and conditions.says_more(piece.words)
    return equation and worded and not _plain(piece.items)


def _plain(items: list[Item]) -> bool:
    return all(item.kind in ("letter", "number", "sign", "relation", ",", "prime") for item in items)


def _is_reason(items: list[Item]) -> bool:
    """Whether the items are an identity quoted in support of a step, and too rich to be a condition."""
    rich = not _is_short(items) or has(items, "bracket", "function")
    return rich and any(item.text == "=" for item in items) and not _looks_like_range(items)


def _is_short(items: list[Item]) -> bool:
    """Whether the items could be a condition: they hold no derivative, fraction or sum."""
    return not has(items, "fraction", "partial", "nabla", "big", "environment")


def _detach_condition(piece: Piece) -> list[Piece]:
    """Part `a = b \\; (i \\neq j)` into a statement and its condition."""
    items = piece.items
    if len(items) < 2 or items[-1].kind != "bracket" or items[-1].text != "(" or items[-2].kind in INFIXES:
        return [piece]
    inner = items[-1].inner
    letters = {item.text for item in split(inner, "relation")[0] if item.kind == "letter"}
    indexed = _looks_like_range(inner) or (_plain(inner) and bool(letters) and letters <= _INDEX_LETTERS)
    indexed |= has(inner[:1], "number") and sum(item.kind == "relation" for item in inner) == 2
    marked = items[-2].text in ("1", "I", "delta", "P", "p") and items[-1].gap < THIN and len(items) > 2
    if (has(inner, "relation") and indexed and not marked) or has(inner, "words"):
        return [Piece(items[:-1], piece.before), Piece([replace(items[-1], gap=WIDE)])]
    return [piece]


def _scripted_letters(items: list[Item], inside: bool = False) -> set[str]:
    """The letters that stand in scripts."""
    found = {item.text for item in items if item.kind == "letter"} if inside else set()
    for item in items:
        if item.inner:
            found |= _scripted_letters(item.inner, inside or item.kind in ("_", "^"))
    return found


def _scripted_symbols(node: Node) -> list[tree.Symbol]:
    scripts = [
        s for part in tree.walk(node) if isinstance(part, tree.Scripted) for s in (part.sub, part.sup) if s
    ]
    return [part for script in scripts for part in tree.walk(script) if isinstance(part, tree.Symbol)]
