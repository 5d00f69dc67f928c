"""Collects what a scanner finds, and makes the document: sentences, parsed formulas and directives."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from symbp.notes.syntax.document import PLACEHOLDER, Document, Formula, Given, Sentence
from symbp.notes.syntax.itemize import itemize
from symbp.notes.syntax.macros import Macros
from symbp.notes.syntax.namings import read_namings
from symbp.notes.syntax.rows import Numbering, unbroken
from symbp.notes.syntax.source import Span
from symbp.notes.syntax.statements import Parsed, read_statements, unread
from symbp.notes.syntax.tokens import Token, UnreadableError
from symbp.notes.syntax.tree import Node, Sign, Slip, Statement
from symbp.notes.syntax.vocabulary import OPERATORS, RELATIONS

MINOR_HEADING = 7

_DIRECTIVE = re.compile(r"\s*symbp\s*[:：]\s*(given|skip)\b[:\s]*", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<!\b[ei]\.[ge])(?<!\b[Ee]q)(?<!w\.r\.t)(?<!\bvs)(?<!\.)[.!?](?=\s|$)|[。！？]")
_GOES_ON = re.compile(r"\s*(?:[a-z,，(（]|其中|式中)")
_ASIDE = re.compile(
    r"(?:since|because|where|recall|note that|using|由于|因为|其中|根据|注意)[^.。]{0,40}$", re.I
)
# Words straight after an inline formula: it opens a sentence, as in "$-x$ is the negative".
_IS_SUBJECT = re.compile(r"[ \t]*(?:`?\$+`?|\\+\))[ \t]*(?!(?:where|with|for|if)\b|其中|式中)[^\W\d]")
_EQUALS = {"=", "＝", "\\equiv", "\\coloneqq", "\\leftarrow", "\\gets"}
_JOINERS = {"+", "-", *OPERATORS}


@dataclass
class _Math:
    tokens: list[Token]
    span: Span
    display: bool
    environment: str
    skipped: bool
    sentence: int
    section: int
    numbers: tuple[str, int]  # the section's prefix, and the group of subequations
    adjacent: bool  # no words stand between it and the formula before
    aside: bool  # it is brought in as a reason
    alone: bool  # it is displayed, or starts its line
    error: UnreadableError | None = None


@dataclass
class _Open:
    """The sentence being collected."""

    span: Span
    position: int
    paragraph: int
    level: int = 0
    text: list[str] = field(default_factory=list)
    formulas: list[int] = field(default_factory=list)


class Builder:
    def __init__(self, path: str, read_given: Callable[[Span, Macros], Document], macros: Macros) -> None:
        self.path, self.read_given, self.macros = path, read_given, macros
        self.number_prefix = ""  # "2." where equations are numbered within sections
        self.subequations = 0  # tells one group of them from the next; 0 outside any
        self._maths: list[_Math] = []
        self._sentences: list[Sentence] = []
        self._givens: list[Given] = []
        self._open: _Open | None = None
        self._between = ""  # the text since the last formula
        self._paragraph = self._section = self._level = 0
        self._broken = self._skip = False

    def text(self, text: str, span: Span) -> None:
        """Add prose. Where `text` is as long as `span`, each sentence gets its own part of it."""
        text = text.replace(PLACEHOLDER, " ")
        self._between = (self._between + text)[-200:]
        if not text.strip():
            if self._open:
                self._open.text.append(" ")
            return
        after_display = self._open is not None and self._ends_in_display(self._open)
        if (after_display and not _GOES_ON.match(text)) or (self._broken and not after_display):
            self._close()
        self._broken = False
        ends = [] if self._level else [match.end() for match in _SENTENCE_END.finditer(text)]
        start = 0
        for end in [*ends, len(text)]:
            if part := text[start:end].strip():
                first = start + text[start:end].index(part)
                exact = len(text) == span.end - span.start
                place = (
                    Span(span.source, span.start + first, span.start + first + len(part)) if exact else span
                )
                self._sentence(place).text.append(text[start:end])
            if start < end and (end < len(text) or ends[-1:] == [end]):
                self._close()
            start = end

    def math(self, tokens: list[Token], span: Span, display: bool, environment: str = "") -> None:
        """Add a formula whose macros are expanded."""
        if not tokens or self._merged(tokens, span, display):
            return
        if self._broken and not display:
            self._close()
        self._broken = False
        sentence = self._sentence(span)
        aside = bool(_ASIDE.search(self._between))
        line_start = span.source.text[max(span.start - 8, 0) : span.start].rstrip("$`\\( \t>")
        alone = display or not line_start or line_start.endswith("\n")
        adjacent = not self._between.strip(" \n\t,.，。")
        sentence.text.append(PLACEHOLDER)
        sentence.formulas.append(len(self._maths))
        place = len(self._sentences), self._section, (self.number_prefix, self.subequations)
        self._maths.append(
            _Math(tokens, span, display, environment, self._skip, *place, adjacent, aside, alone)
        )
        # A skip waits for a formula that has a step; the symbols in its lead-in do not use it up.
        self._skip &= not any(token.text in _EQUALS for token in tokens)
        self._between = ""

    def _merged(self, tokens: list[Token], span: Span, display: bool) -> bool:
        """Join a formula to the one before if only an operator parts them: `$a$ = $b$`, `$$a$$ $$+ b$$`."""
        last = self._maths[-1] if self._maths else None
        if last is None or last.span.source is not span.source or last.section != self._section or self._skip:
            return False
        between, first = self._between.strip(), tokens[0].text
        emphasis = "*" in span.source.text[max(last.span.start - 3, 0) : last.span.start]
        operand = not emphasis and all(token.text != "=" for token in tokens)
        joins = between == "=" or (between in ("+", "*", "×", "·") and operand)
        if joins and "\n" not in self._between and not self._broken:
            at = span.source.text.rfind(between, last.span.end, span.start)
            tokens = [Token(between, Span(span.source, at, at + 1) if at >= 0 else span, True), *tokens]
        elif between or last.environment:
            return False
        elif not (last.tokens[-1].text in _JOINERS or last.tokens[-1].text == "=") or len(last.tokens) == 1:
            related = any(token.text in RELATIONS for token in tokens)
            goes_on = first in _JOINERS and len(tokens) > 1 and (first != "-" or not related)
            if not goes_on or not any(token.text == "=" for token in last.tokens):
                return False
            apart = last.display or (self._broken and first == "-")
            if apart and not display and _IS_SUBJECT.match(span.source.text, span.end):
                return False
        elif last.tokens[-2].text in ("^", "_") or last.span.text == span.text:
            return False
        elif first == last.tokens[-1].text != "-":
            last.tokens.pop()
        last.tokens += tokens
        last.span = last.span.to(span)
        self._between = ""
        return True

    def unreadable(self, error: UnreadableError) -> None:
        """Add something that may hold steps but cannot be read."""
        self.item()
        self.math([Token("=", error.at)], error.at, True)
        self._maths[-1].error = error
        self.item()

    def paragraph(self) -> None:
        """End a paragraph. A displayed formula that comes next still joins an unfinished sentence."""
        if self._level:
            self._close()
            self._level = 0
        self._paragraph += not self._broken
        self._broken = True

    def item(self) -> None:
        """Start a list item or a table row."""
        self.paragraph()
        self._close()
        self._between += " - "

    def heading(self, level: int) -> None:
        """Start a heading, which lasts to the end of the paragraph."""
        self.item()
        self._section += 1
        self._level = level

    def comment(self, span: Span) -> None:
        if not (match := _DIRECTIVE.match(span.text)):
            return
        if match.group(1).lower() == "skip":
            self._skip = True
            return
        said = Span(span.source, span.start + match.end(), span.start + len(span.text.rstrip()))
        if said.start < said.end:
            self._givens.append(Given(said, self.read_given(said, self.macros), len(self._maths)))

    def finish(self) -> Document:
        self._close()
        numbering = Numbering()
        formulas: list[Formula] = []
        lasts: list[Node | None] = []
        for n, math in enumerate(self._maths):
            numbering.enter(*math.numbers)
            slips: list[Slip] = []
            before = self._continued(n)
            parsed = _parse(math, slips, numbering, None if before is None else lasts[before])
            lasts.append(parsed.last)
            skipped = math.skipped or (
                before == n - 1 and math.adjacent and _goes_on(parsed) and formulas[-1].skipped
            )
            place = min(math.sentence, len(self._sentences) - 1), math.section
            formulas.append(
                Formula(math.span, parsed.statements, tuple(slips), math.display, skipped, *place)
            )
        return Document(self.path, tuple(formulas), tuple(self._sentences), tuple(self._givens))

    def _continued(self, n: int) -> int | None:
        """Which formula the nth goes on from, should it start with `=`."""
        math = self._maths[n]
        passed = False  # an equation in the prose between, which might be meant instead
        for before in range(n - 1, max(n - 30, -1), -1):
            other = self._maths[before]
            if other.section != math.section:
                break
            if (before == n - 1 and math.adjacent) or (other.alone and not other.aside):
                return before if not passed or (math.display and other.display) else None
            passed |= not other.aside and any(token.text == "=" for token in other.tokens)
        return None

    def _ends_in_display(self, sentence: _Open) -> bool:
        if not sentence.formulas or "".join(sentence.text[-3:]).rstrip()[-1:] != PLACEHOLDER:
            return False
        return self._maths[sentence.formulas[-1]].display

    def _sentence(self, span: Span) -> _Open:
        if self._open is None:
            self._open = _Open(span, len(self._maths), self._paragraph, self._level)
        self._open.span = self._open.span.to(span)
        return self._open

    def _close(self) -> None:
        if sentence := self._open:
            text = " ".join("".join(sentence.text).split())
            place = sentence.position, sentence.paragraph, self._section, sentence.level
            self._sentences.append(Sentence(text, sentence.span, tuple(sentence.formulas), *place))
        self._open = None


def _goes_on(parsed: Parsed) -> bool:
    return bool(parsed.statements) and parsed.statements[0].continues


def _parse(math: _Math, slips: list[Slip], numbering: Numbering, previous: Node | None) -> Parsed:
    try:
        if math.error:
            raise math.error
        items = numbering.number(unbroken(itemize(math.tokens, slips), math.environment), math.environment)
        parsed = read_statements(items, math.span, slips, previous)
        return Parsed((*parsed.statements, *read_namings(math.tokens)), parsed.last)
    except UnreadableError as error:
        slips.clear()
        side = unread(error, math.span)
        signs = tuple(Sign("=", span=token.span) for token in math.tokens if token.text == "=")[:1]
        return Parsed((Statement((side,) * (len(signs) + 1), signs, span=math.span),), side)
