"""From a file to syntax trees with source positions. Nothing here knows what a formula means.

files -> markdown or latex (tokens, macros) -> builder -> itemize (items, runs) -> rows -> statements
-> expressions (brackets, derivatives, conditions) -> tree
"""

from symbp.notes.syntax.document import PLACEHOLDER, Document, Formula, Given, Sentence
from symbp.notes.syntax.files import SUFFIXES, find_notes, parse, read_file, read_given, read_text
from symbp.notes.syntax.source import NOWHERE, Source, Span
from symbp.notes.syntax.unparse import unparse
from symbp.notes.syntax.vocabulary import FUNCTIONS
from symbp.notes.syntax.words import join_words

__all__ = [
    "FUNCTIONS",
    "NOWHERE",
    "PLACEHOLDER",
    "SUFFIXES",
    "Document",
    "Formula",
    "Given",
    "Sentence",
    "Source",
    "Span",
    "find_notes",
    "join_words",
    "parse",
    "read_file",
    "read_given",
    "read_text",
    "unparse",
]
