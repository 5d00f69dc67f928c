"""What the inside of a `\\text{...}` is: a tag, a name, words, or words with mathematics among them."""

import re

from symbp.notes.syntax import vocabulary as words
from symbp.notes.syntax.tokens import Token, spelling

TAG = re.compile(r"[(\[]\s*(?:[Ee]qn?\.?\s*|式\s*)?([A-Z]{0,3}\.?\d+(?:[.-]\d+)*[a-z]?'?|\*+)\s*[)\]]")
_NAME = re.compile(r"[^\W\d_][\w-]*")
_WORD = re.compile(r"(?<![\\a-zA-Z])[a-zA-Z]{2}|[^\W\x00-\x7f]")
_TEXT_MATH = re.compile(r"[=<>+]|\\(?:neq?|leq?|geq?|in)\b")


def plain(tokens: list[Token]) -> str:
    """Text without its spacing and font commands."""
    text = re.sub(r"\\(?:hspace|phantom)\*?\s*\{[^{}]*\}|\\(?:q?quad|[ ,;:])|~", " ", spelling(tokens))
    text = re.sub(r"\\(?:text[a-z]*|math[a-z]+|emph|rm|bf|it)\b|[{}]", "", text)
    return " ".join(text.replace("\\_", "_").split())


def is_name(text: str, padded: bool) -> bool:
    """Whether a text names something. One with blanks inside its braces is rather a word of a sentence."""
    if not (_NAME.fullmatch(text) and text.isascii()) or words.LINKING_WORDS.fullmatch(text):
        return False
    known = len(text) == 1 or text.lower() in words.FUNCTIONS
    return known or not (padded or words.ARITHMETIC_WORDS.fullmatch(text))


def word_at(tokens: list[Token], start: int, math: bool) -> int:
    """The length of the word that starts here, or 0. One Latin letter is a symbol."""
    end = start
    while end < len(tokens) and tokens[end].text.isalpha() and (end == start or not tokens[end].spaced):
        end += 1
    return end - start if not math and (end - start > 1 or not tokens[start].text.isascii()) else 0


def holds_math(text: str) -> bool:
    """Whether a text has delimiters or relations in it, or no word at all."""
    return "$" in text or "\\(" in text or bool(_TEXT_MATH.search(text)) or not _WORD.search(text)
