"""TeX's tokens: commands and single characters, each with its place in the source."""

import html
import re
import unicodedata
from dataclasses import dataclass
from itertools import islice

from symbp.notes.syntax import limits
from symbp.notes.syntax.source import Source, Span
from symbp.notes.syntax.vocabulary import COMBINING, UNICODE

PARAGRAPH = "\n\n"


@dataclass(slots=True)
class Token:
    """`text` is a command, a character, a whole `%` comment, or `PARAGRAPH`."""

    text: str
    span: Span
    spaced: bool = False  # blanks stand before it


class UnreadableError(Exception):
    """Stops the reading of one side or formula; it becomes an `Unread` node and never leaves the package."""

    def __init__(self, at: Span, reason: str, advice: str) -> None:
        super().__init__(reason)
        self.at, self.reason, self.advice = at, reason, advice


_TEX = re.compile(r"\n[ \t]*\n\s*|\\[a-zA-Z]+|\\.|%[^\n]*|\S", re.DOTALL)
# Markdown adds entities, line breaks and doubled row ends, and people write 50% without a backslash.
_MARKDOWN = re.compile(
    r"\\\\\\\\|\\[a-zA-Z]+|\\.|(?<![0-9])%[^\n]*|&(?:[a-zA-Z]{2,8}|#x?[0-9a-fA-F]{1,6});|<br ?/?>|\S",
    re.DOTALL,
)
_DOUBLED = re.compile(r"\\\\(?:[a-zA-Z]{2}|[{}])")
_MARKDOWN_ESCAPES = {"\\[", "\\]", "\\^"}
_ALIGNED = re.compile(r"&\s*=")
_SINGLE = re.compile(r"(?<!\\)\\[a-zA-Z]")
_ESCAPED = re.compile(r"\\\\\\\\|\\\\?[a-zA-Z]+|\\\\[{}|,;]|\\.|\S", re.DOTALL)


def lex_tex(source: Source, visible: str | None = None) -> list[Token]:
    """The tokens of a whole source, or of `visible`, a copy of its text with some parts blanked."""
    return _lex(_TEX, source, source.text if visible is None else visible, 0)


def lex_math(source: Source, text: str, offset: int) -> list[Token]:
    """The tokens of a formula in Markdown, whose `text` stands at `offset`."""
    doubled = _DOUBLED.search(text) and not _SINGLE.search(text)
    # What lies past the limit is not needed to refuse the formula.
    tokens = _lex(_ESCAPED if doubled else _MARKDOWN, source, text, offset, 2 * limits.FORMULA_TOKENS)
    # Some editors halve every row end, which leaves several aligned signs and no row.
    halved = (
        "\\\\" not in text and not re.search(r"\\(?:cr|newline)\b", text) and len(_ALIGNED.findall(text)) > 1
    )
    for token in tokens:
        if len(token.text) > 2 or token.text in _MARKDOWN_ESCAPES:
            token.text = _unescaped(token.text)
        elif halved and token.text == "\\ ":
            token.text = "\\\\"
    cut = len(tokens) == 2 * limits.FORMULA_TOKENS
    return tokens if cut else [token for token in tokens if not is_comment(token)]


def is_comment(token: Token) -> bool:
    return token.text[0] == "%"


def _lex(
    pattern: re.Pattern[str], source: Source, text: str, offset: int, most: int | None = None
) -> list[Token]:
    tokens, last = [], 0
    for match in islice(pattern.finditer(text), most):
        start, end = match.span()
        word = match.group()
        if word[0] == "\n":
            word = PARAGRAPH
        elif word[0] == "\\" and word[1:].isspace():
            word = "\\ "
        tokens.append(Token(word, Span(source, offset + start, offset + end), start > last))
        last = end
    return tokens


def _unescaped(text: str) -> str:
    if text == "\\" * 4:
        return "\\\\"
    if text.startswith("\\\\") or text in _MARKDOWN_ESCAPES:
        return text[1:]
    if text[0] == "&":
        return html.unescape(text).strip() or "\\ "
    return "\\ " if text[0] == "<" else text


def to_ascii(tokens: list[Token]) -> list[Token]:
    """Spell Unicode mathematics as LaTeX: `α`, `ŷ`, `x²`, `ℝ`, full-width marks. Chinese stays."""
    result: list[Token] = []
    script = ""  # the open run of raised or lowered characters
    for token in tokens:
        text = token.text
        if text.isascii():
            result.append(token)
            script = ""
            continue
        kind, spelling = _spell(text) if len(text) == 1 else ("", [text])
        if text in COMBINING and result:
            result.insert(-1, Token(COMBINING[text], result[-1].span.to(token.span), result[-1].spaced))
            continue
        if kind and kind == script:
            result.pop()
            spelling = [*spelling, "}"]
        elif kind:
            spelling = [kind, "{", *spelling, "}"]
        script = kind
        result += (Token(part, token.span, token.spaced and not n) for n, part in enumerate(spelling))
    return result


def _spell(character: str) -> tuple[str, list[str]]:
    """Whether the character is raised ("^") or lowered ("_"), and its LaTeX tokens."""
    if character in UNICODE:
        return "", [UNICODE[character]]
    if character == "″":
        return "", ["'", "'"]
    plain = unicodedata.normalize("NFKD", character)
    parts = [UNICODE.get(part, part) for part in plain.strip()] or ["\\ "]
    form = unicodedata.decomposition(character).partition(" ")[0]
    if form in ("<super>", "<sub>"):
        return "^" if form == "<super>" else "_", parts
    if form == "<fraction>":
        return "", ["\\frac", "{", *parts[: parts.index("/")], "}", "{", *parts[parts.index("/") + 1 :], "}"]
    if form == "<circle>":
        return "", ["\\tag", "{", *parts, "}"]
    if form == "<font>":
        name = unicodedata.name(character, "")
        fonts = {"BOLD": "\\mathbf", "DOUBLE-STRUCK": "\\mathbb", "SCRIPT": "\\mathcal"}
        return "", [*[font for word, font in fonts.items() if word in name][:1], *parts]
    if len(plain) == 2 and plain[1] in COMBINING:
        return "", [COMBINING[plain[1]], parts[0]]
    return "", parts if form == "<wide>" else [character]


def spelling(tokens: list[Token]) -> str:
    return "".join(" " * token.spaced + token.text for token in tokens).strip()


class Stream:
    """Tokens to be read in order; a macro's expansion is pushed in front."""

    def __init__(self, tokens: list[Token]) -> None:
        self.rest = tokens[::-1]

    def __bool__(self) -> bool:
        return bool(self.rest)

    def peek(self, ahead: int = 0) -> str:
        return self.rest[-1 - ahead].text if ahead < len(self.rest) else ""

    def pop(self) -> Token:
        return self.rest.pop()

    def push(self, tokens: list[Token]) -> None:
        self.rest.extend(reversed(tokens))

    def skip(self, text: str) -> bool:
        """Read past `text` if it comes next."""
        if found := self.peek() == text:
            self.rest.pop()
        return found

    def until(self, closer: str) -> list[Token]:
        """The tokens up to and with `closer` outside braces, or all that are left."""
        tokens, depth = [], 0
        while self.rest:
            token = self.rest.pop()
            tokens.append(token)
            if token.text == closer and depth <= 0:
                break
            depth += (token.text == "{") - (token.text == "}")
        return tokens

    def braced(self) -> list[Token]:
        """One argument with its braces, if it has any."""
        if not self.rest or self.peek() == "}":
            return []
        first = self.rest.pop()
        return [first, *self.until("}")] if first.text == "{" else [first]

    def argument(self) -> list[Token]:
        """One argument without its braces."""
        return unbraced(self.braced())

    def option(self) -> list[Token] | None:
        """An argument in square brackets, if one comes next."""
        return self.until("]")[:-1] if self.skip("[") else None


def unbraced(tokens: list[Token]) -> list[Token]:
    if tokens and tokens[0].text == "{":
        return tokens[1:-1] if tokens[-1].text == "}" else tokens[1:]
    return tokens
