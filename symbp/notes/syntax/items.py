"""Items: tokens that know their part in a formula, with arguments and brackets nested."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from symbp.notes.syntax.source import Span
from symbp.notes.syntax.tree import Font
from symbp.notes.syntax.vocabulary import CASES, MATRICES, ROW_ENVIRONMENTS

Kind = Literal[
    "letter", "name", "function", "number", "dots", "partial", "nabla", "big", "fraction", "root", "accent",
    "group", "environment", "bracket", "open", "close", "bar", "^", "_", "prime", "sign", "operator",
    "relation", ",", ";", ":", ".", "stop", "&", "row", "tag", "words", "unknown",
]  # fmt: skip

# What stands before an item.
TIGHT, SPACE, THIN, WIDE = range(4)

SCRIPTS = ("^", "_", "prime")
INFIXES = ("sign", "operator", "relation")
PUNCTUATION = (",", ";", ":", ".", "stop")
OPERANDS = frozenset(
    {"letter", "name", "function", "number", "dots", "partial", "nabla", "big", "fraction", "root", "accent"}
    | {"group", "environment", "bracket", "open", "bar", "unknown"}
)
_ENDS = (OPERANDS - {"open", "bar", "big", "partial", "nabla"}) | {"close", *SCRIPTS}


@dataclass(slots=True)
class Item:
    """`inner` holds the content of a group, script or bracket, or a command's arguments as groups."""

    kind: Kind
    text: str
    span: Span
    gap: int = TIGHT
    inner: list[Item] = field(default_factory=list)
    font: Font = ""
    closer: str = ""  # of a bracket
    marked: bool = False  # a script with braces, a bracket with \left or \right, a function as a command


def span_of(items: Sequence[Item]) -> Span:
    """The span of the first and last items; the others too, as a macro may reorder its arguments."""
    source = items[0].span.source
    spans = [item.span for item in items if item.span.source is source]
    return Span(source, min(span.start for span in spans), max(span.end for span in spans))


def has(items: Sequence[Item], *kinds: str) -> bool:
    return any(item.kind in kinds for item in items)


def split(items: Sequence[Item], *kinds: str) -> list[list[Item]]:
    parts: list[list[Item]] = [[]]
    for item in items:
        if item.kind in kinds:
            parts.append([])
        else:
            parts[-1].append(item)
    return parts


def strip(items: list[Item], *kinds: str) -> list[Item]:
    start, end = 0, len(items)
    while start < end and items[start].kind in kinds:
        start += 1
    while start < end and items[end - 1].kind in kinds:
        end -= 1
    return items[start:end]


def is_environment(item: Item, names: frozenset[str] | dict[str, str]) -> bool:
    return item.kind == "environment" and item.text in names


def nest(items: list[Item]) -> list[Item]:
    """Pair the brackets of one level. Those with no partner stay as they are, for the parser to judge."""
    if not has(items, "open", "close", "bar"):
        return items
    result: list[Item] = []
    opened: list[int] = []  # positions in `result`
    waiting = _braced_cases(items)[::-1]
    while waiting:
        item, top = waiting.pop(), result[opened[-1]] if opened else None
        if item.kind == "bar" and top is not None and top.text == "|" and item.text == item.span.text == "||":
            # Two single bars, as in `|a||b|`.
            item = Item("bar", "|", item.span, item.gap)
            waiting.append(Item("bar", "|", item.span))
        if item.kind == "bar":
            closes = top is not None and top.text == item.text and result[-1].kind in _ENDS
            item = Item("close" if closes else "bar", item.text, item.span, item.gap)
        if item.kind == "close" and (at := _partner(item, result, opened)) is not None:
            opener, inner = result[opened[at]], result[opened[at] + 1 :]
            del result[opened[at] :], opened[at:]
            span = opener.span.to(item.span)
            item = Item("bracket", opener.text, span, opener.gap, inner, closer=item.text)
        elif item.kind == "close" and item.text == "|":
            item = Item("bar", "|", item.span, item.gap)
        elif item.kind in ("open", "bar"):
            opened.append(len(result))
        result.append(item)
    return result


def _partner(closer: Item, result: list[Item], opened: list[int]) -> int | None:
    """Which of the open brackets `closer` closes. `\\left` and `\\right` pair first, as in TeX."""
    nearest = range(len(opened) - 1, max(len(opened) - 9, -1), -1)
    if closer.marked and (sized := [at for at in nearest if result[opened[at]].marked]):
        return sized[0]
    other = None
    for at in nearest:
        opener = result[opened[at]]
        if opener.marked and opener.closer:
            break
        if opener.text == closer.text:
            return at
        if other is None and {opener.text, closer.text} <= {"(", "[", "{"}:
            other = at
    return other


def _braced_cases(items: list[Item]) -> list[Item]:
    """Make `\\left\\{ array \\right.` a cases environment, and note which `\\left` has a `\\right`."""
    result: list[Item] = []
    lefts: list[Item] = []
    for n, item in enumerate(items):
        following = items[n + 1] if n + 1 < len(items) else None
        closed = following is not None and following.kind == "close" and following.text == "{"
        rows = is_environment(item, MATRICES) or is_environment(item, ROW_ENVIRONMENTS | CASES)
        if rows and not closed and result and result[-1].kind == "open" and result[-1].text == "{":
            brace = result.pop()
            lefts = [left for left in lefts if left is not brace]
            item = Item("environment", "cases", brace.span.to(item.span), brace.gap, item.inner)
        elif item.kind == "close" and item.text == "." and result and is_environment(result[-1], CASES):
            continue
        elif item.marked and item.kind == "open":
            lefts.append(item)
        elif item.marked and item.kind == "close" and lefts:
            lefts.pop().closer = item.text
        result.append(item)
    return result
