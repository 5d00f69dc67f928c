"""From a file to syntax trees with source positions. Nothing here knows what a formula means."""

from symbp.notes.syntax.document import PLACEHOLDER, Document, Formula, Given, Sentence
from symbp.notes.syntax.source import NOWHERE, Source, Span

__all__ = ["NOWHERE", "PLACEHOLDER", "Document", "Formula", "Given", "Sentence", "Source", "Span"]
