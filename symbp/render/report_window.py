"""A window on a line of source with marks beneath it, measured in a terminal's columns."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

CUT = "..."
# Controls, direction marks and line separators would move the cursor or reorder what the reader sees.
_UNSAFE = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})


def visible(text: str) -> str:
    """`text` on one line, with whatever a terminal would obey spelt as an escape."""
    return text if text.isprintable() else "".join(map(_harmless, text))


def _harmless(char: str) -> str:
    if char in "\t\n":
        return " "
    return char.encode("unicode_escape").decode() if unicodedata.category(char) in _UNSAFE else char


def width(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_columns, text))


def _columns(char: str) -> int:
    if unicodedata.category(char) in ("Mn", "Me"):
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1


@dataclass(frozen=True)
class Window:
    text: str
    marks: str


def window(
    line: str, caret: int | None, underline: range, room: int, show: Callable[[str], str] = visible
) -> Window:
    """At most `room` columns of `line`, with "^" under the character `caret` and "~" under `underline`."""
    marked = [*underline[:1], *underline[-1:], *([] if caret is None else [caret])]
    first, last = min(marked), max(marked)
    if (
        underline
        and last - first > room - 4 * len(CUT)
        and caret is not None
        and underline.start - caret > room // 2
    ):
        first = underline.start  # the fault matters more than its distant sign
    # Only the neighbourhood is measured, so a line of any length costs the same.
    offset = max(0, first - room)
    cells = [show(char) for char in line[offset : first + 2 * room].ljust(first - offset + 1)]
    edges = [0, *accumulate(map(width, cells))]
    start, stop = _frame(edges, first - offset, min(last - offset + 1, len(cells)), room)
    head = CUT if line[: offset + start].strip() else ""
    tail = CUT if line[offset + stop :].strip() else ""
    marks = "".join(_mark(offset + n, caret, underline, edges[n + 1] - edges[n]) for n in range(start, stop))
    return Window((head + "".join(cells[start:stop]) + tail).rstrip(), (" " * len(head) + marks).rstrip())


def _frame(edges: list[int], first: int, last: int, room: int) -> tuple[int, int]:
    """The cells to show: the marked ones, and as much of what leads up to them as of what follows."""
    if edges[-1] <= room:
        return 0, len(edges) - 1
    room -= 2 * len(CUT)
    lead = max((room - (edges[last] - edges[first])) * 2 // 3, room // 8)
    start = bisect_left(edges, min(edges[first] - lead, edges[-1] - room))
    return start, bisect_right(edges, edges[start] + room) - 1


def _mark(at: int, caret: int | None, underline: range, columns: int) -> str:
    return ("^" if at == caret else "~" if at in underline else " ") * columns
