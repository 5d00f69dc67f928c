"""Source texts, and positions in them."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property


@dataclass(frozen=True, eq=False)
class Source:
    """The text of one file or one notebook cell, with "\\n" for every line end.

    `cell` tells it from the document's other sources: a cell's number from 1, or the path of an input file.
    """

    path: str
    text: str = field(repr=False)
    cell: int | str | None = None

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def line_text(self, line: int) -> str:
        start = self.line_starts[line - 1]
        end = self.text.find("\n", start)
        return self.text[start:] if end < 0 else self.text[start:end]


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of a source. What a macro's body produced has the span of the macro's call."""

    source: Source
    start: int
    end: int

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def cell(self) -> int | str | None:
        return self.source.cell

    @property
    def line(self) -> int:
        """The line of the first character, from 1."""
        return bisect_right(self.source.line_starts, self.start)

    @property
    def column(self) -> int:
        """The column of the first character, from 1, in characters."""
        return self.start - self.source.line_starts[self.line - 1] + 1

    @property
    def text(self) -> str:
        """What the author wrote here."""
        return self.source.text[self.start : self.end]

    @property
    def line_text(self) -> str:
        """The whole line on which the span starts."""
        return self.source.line_text(self.line)

    def to(self, other: Span) -> Span:
        """The smallest span that covers both; just this one if they lie in different sources."""
        if other.source is not self.source:
            return self
        return Span(self.source, min(self.start, other.start), max(self.end, other.end))


NOWHERE = Span(Source("", ""), 0, 0)
