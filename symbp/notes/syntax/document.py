"""A document as the checker sees it: headings, sentences and formulas, in order."""

from dataclasses import dataclass

from symbp.notes.syntax.source import Span
from symbp.notes.syntax.tree import Slip, Statement

# Stands for a formula in the text of a sentence or a heading.
PLACEHOLDER = "\ufffc"


@dataclass(frozen=True)
class Sentence:
    """A sentence of prose or a heading, without markup.

    `text` has one `PLACEHOLDER` for each of `formulas`, which are positions in `Document.formulas`.
    A displayed formula belongs to the sentence that leads up to it.
    """

    text: str
    span: Span
    formulas: tuple[int, ...]
    position: int  # how many formulas come before it
    paragraph: int  # counts paragraphs, list items and table rows
    section: int  # how many headings there are up to here, itself included
    level: int = 0  # of a heading, from 1; a line that is all bold or a short numbered title has 7


@dataclass(frozen=True)
class Formula:
    """One math span. `span` is its inside, without the delimiters."""

    span: Span
    statements: tuple[Statement, ...]
    slips: tuple[Slip, ...] = ()
    display: bool = False
    skipped: bool = False  # by a `symbp: skip` comment
    sentence: int = 0  # its position in `Document.sentences`
    section: int = 0


@dataclass(frozen=True)
class Given:
    """What a `symbp: given ...` comment or `--given` says: a formula, or words such as "f is the sigmoid"."""

    span: Span
    document: Document
    position: int = 0  # how many formulas come before it


@dataclass(frozen=True)
class Document:
    path: str
    formulas: tuple[Formula, ...]
    sentences: tuple[Sentence, ...]
    givens: tuple[Given, ...] = ()

    @property
    def headings(self) -> tuple[Sentence, ...]:
        return tuple(sentence for sentence in self.sentences if sentence.level)
