"""The part of a wrong side that its repair changes."""

import re
from collections.abc import Sequence
from itertools import takewhile

from symbp.results import Place, Step

# Group 1 is what bears on the value. Braces, spacing, sizing and the dots of products do not.
_TOKEN = re.compile(
    r"\\(?:left|right|[bB]igg?[lr]?|cdot|times|limits|q?quad)\b|\\[,;:! ]"
    r"|(\^?\{?\\prime\b|\\[A-Za-z]+|\\.|[^\s{}&])"
)
_SPELLINGS = {r"\cfrac": r"\frac", r"\dfrac": r"\frac", r"\top": "T", r"\circ": r"\odot", "[": "(", "]": ")"}


def fault(step: Step) -> Place:
    """From the first to the last place where the right side and its repair differ."""
    side = step.right
    if step.focus or not step.suggestion or side.place.line != side.place.end_line:
        return step.focus or side.place
    found = _tokens(side.source)
    old, new = [_spelt(match) for match in found], [_spelt(match) for match in _tokens(step.suggestion)]
    start = _shared(old, new)
    end = len(old) - _shared(old[start:][::-1], new[start:][::-1])
    if start == end and 0 < start < len(old):  # something is missing between two symbols
        start, end = start - 1, end + 1
    elif start == end:
        return side.place
    first, last = (side.place.column + n for n in (found[start].start(), found[end - 1].end()))
    return Place(side.place.line, first, side.place.line, last, side.place.part)


def _shared(a: Sequence[str], b: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False)))


def _tokens(latex: str) -> list[re.Match[str]]:
    return [match for match in _TOKEN.finditer(latex) if match[1]]


def _spelt(match: re.Match[str]) -> str:
    return "'" if match[1].endswith(r"\prime") else _SPELLINGS.get(match[1], match[1])
