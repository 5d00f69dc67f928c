"""The rows of a formula: layout is undone, tags are taken out, and broken lines are joined."""

import re
from dataclasses import dataclass
from string import ascii_lowercase

from symbp.notes.syntax.items import (
    INFIXES,
    PUNCTUATION,
    THIN,
    WIDE,
    Item,
    has,
    is_environment,
    nest,
    split,
    strip,
)
from symbp.notes.syntax.vocabulary import CASES, ROW_ENVIRONMENTS

_NUMBERED = {"equation", "align", "gather", "eqnarray", "multline", "flalign", "alignat", "dmath"}
_INDENT = re.compile(
    r"\\(?:(?:p|ph|no|rel)eq|eq(?:ph|sp)|\w*(?:phant|space|quad|indent)\w*|tab)", re.IGNORECASE
)
_TAG = re.compile(r"[A-Z]{0,3}\d+(?:[.-]\d+)*[a-z]?|\*+")


@dataclass
class Row:
    items: list[Item]
    tag: str | None = None
    indented: bool = False  # it starts with &
    tag_leads: bool = False  # the tag stands in a column before the row, and may cover the rows below


def read_rows(items: list[Item]) -> list[Row]:
    """The rows, with brackets nested. A row that carries on the side above it is joined to that row."""
    rows: list[Row] = []
    for line in split(_flatten(items), "row"):
        row = _row(line)
        if rows and not row.items:
            rows[-1].tag = rows[-1].tag or row.tag
        elif rows and _carries_on(row, rows[-1]):
            _join(rows[-1], row)
        elif row.items:
            rows.append(row)
    for row in rows:
        row.items = nest(row.items)
    return rows


def _flatten(items: list[Item]) -> list[Item]:
    """Replace the environments that only lay out rows by their rows."""
    result: list[Item] = []
    depth = 0
    for n, item in enumerate(items):
        braced = bool(result) and result[-1].kind == "open" and result[-1].text == "{"
        before = result[-1 - braced] if len(result) > braced else None
        if item.kind == "environment" and depth == braced and _is_layout(item, before, braced):
            if braced:
                result.pop()
                depth = 0
            inner = _flatten(unbroken(item.inner, item.text))
            if inner and before is not None and before.kind not in INFIXES:
                inner[0].gap = WIDE
            result += inner
        elif not (
            item.kind == "close"
            and item.text in ".{"
            and n
            and items[n - 1].kind == "environment"
            and not depth
        ):
            depth = (
                0 if item.kind == "row" else max(depth + (item.kind == "open") - (item.kind == "close"), 0)
            )
            result.append(item)
    return result


def unbroken(items: list[Item], environment: str) -> list[Item]:
    """The body of an environment, as one row if it only breaks one long line."""
    return [item for item in items if item.kind != "row"] if environment.startswith("multline") else items


def _is_layout(item: Item, before: Item | None, braced: bool) -> bool:
    """Cases and matrices that stand alone and hold equations are a system of equations."""
    if is_environment(item, ROW_ENVIRONMENTS) and not braced:
        return True
    alone = before is None or before.kind in ("row", "&", "tag", "words", *PUNCTUATION)
    plain = item.text in ("array", "matrix") or is_environment(item, CASES | ROW_ENVIRONMENTS)
    return alone and plain and has(item.inner, "relation", "environment")


def _row(line: list[Item]) -> Row:
    tags = [item.text for item in line if item.kind == "tag" and item.text]
    leads = bool(tags) and line[0].kind == "tag" and has(line[1:2], "&")
    items = [item for item in line[2 * leads :] if item.kind != "tag"]
    row = Row(_unindented(strip(items, "&")), tags[0] if tags else None, has(items[:1], "&"), leads)
    if row.tag is None:
        _take_written_tag(row)
    return row


def _unindented(items: list[Item]) -> list[Item]:
    """Without a leading macro that the notes never define, if its name and place say that it only indents."""
    indents = has(items[:1], "unknown") and _INDENT.fullmatch(items[0].text)
    return items[1:] if indents and has(items[1:2], "sign", "operator") else items


def _take_written_tag(row: Row) -> None:
    """Take `\\qquad (3)` or `\\cdots\\cdots (3)` off the end of the row."""
    items = row.items
    opener = next(
        (n for n in range(len(items) - 1, max(len(items) - 10, 0), -1) if items[n].kind == "open"), 0
    )
    if not opener or items[-1].kind != "close":
        return
    text, before = "".join(item.text for item in items[opener + 1 : -1]), items[opener - 1]
    apart = items[opener].gap == WIDE or before.kind in ("&", "dots", ",", "stop")
    apart |= before.kind == "." and items[opener].gap >= THIN
    if before.kind in INFIXES or not _TAG.fullmatch(text):
        return
    if not apart and items[opener].gap == THIN and text != "1" and text[0] != "0":
        items[opener].gap = WIDE  # a number or a factor: the wide gap has it reported as unclear
    elif apart:
        row.tag, row.items = text, strip(items[:opener], "&")
        if before.kind == "dots" and not has(items[opener - 2 : opener - 1], "sign", ","):
            row.items.pop()


def _carries_on(row: Row, above: Row) -> bool:
    first, last = row.items[0], above.items[-1]
    if (
        last.kind in INFIXES
        or last.kind == "open"
        or first.kind in ("operator", "close")
        or first.text == "+"
    ):
        return True
    if (first.kind == "open" and first.text == ".") or (last.kind == "close" and last.text == "."):
        return first.kind != "relation"
    if first.kind == "relation":
        return False
    related = has(nest(list(row.items)), "relation")
    if first.text == "-" and last.kind not in PUNCTUATION:
        return not related or (row.indented and not above.indented)
    recent = above.items[-200:]
    return not related and sum((item.kind == "open") - (item.kind == "close") for item in recent) > 0


def _join(above: Row, row: Row) -> None:
    items = row.items
    if above.items[-1].kind == "close" and above.items[-1].text == ".":
        above.items.pop()
    if items[0].kind == "open" and items[0].text == ".":
        items = items[1:]
    # Some repeat the sign on both sides of the break; two minus signs would be ambiguous.
    last = above.items[-1] if above.items else None
    if last and items and last.kind in INFIXES and last.text == items[0].text and last.text != "-":
        above.items.pop()
    if items:
        items[0].gap = min(items[0].gap, THIN)
    above.items += items if items or above.items else row.items
    above.tag = above.tag or row.tag


class Numbering:
    """The numbers that LaTeX gives to equations."""

    def __init__(self) -> None:
        self.count = 0
        self.prefix = ""
        self.group = self.letters = 0

    def enter(self, prefix: str, group: int) -> None:
        """Go to the section with `prefix`, and to a group of subequations unless `group` is 0."""
        if prefix != self.prefix:
            self.prefix, self.count = prefix, 0
        if group != self.group:
            self.group, self.letters = group, 0
            self.count += bool(group)

    def number(self, items: list[Item], name: str) -> list[Item]:
        """The body of the environment `name`, with a tag on each row that LaTeX would number."""
        if name not in _NUMBERED:
            return items
        lines = [items] if name in ("equation", "dmath") else split(items, "row")
        result: list[Item] = []
        for line in filter(None, lines):
            result += line
            if not _has_tag(line):
                self.count += not self.group
                self.letters += 1
                letter = ascii_lowercase[(self.letters - 1) % 26] if self.group else ""
                result.append(Item("tag", f"{self.prefix}{self.count}{letter}", line[-1].span))
            result.append(Item("row", "", line[-1].span))
        return result


def _has_tag(items: list[Item]) -> bool:
    return any(item.kind == "tag" or (item.kind == "environment" and _has_tag(item.inner)) for item in items)
