"""Finds the formulas, headings and prose of a LaTeX file, following its macros and inputs."""

import re
from collections.abc import Callable

from symbp.notes.syntax.builder import MINOR_HEADING, Builder
from symbp.notes.syntax.source import Source, Span
from symbp.notes.syntax.tokens import PARAGRAPH, Stream, Token, UnreadableError, is_comment, lex_tex, spelling
from symbp.notes.syntax.vocabulary import ROW_ENVIRONMENTS

_HEADINGS = {"\\part": 1, "\\chapter": 1, "\\section": 1, "\\subsection": 2, "\\subsubsection": 3} | {
    "\\frametitle": 3,
    "\\paragraph": MINOR_HEADING,
    "\\subparagraph": MINOR_HEADING,
}
_MARKS = {"~": " ", "&": " | "}
_CLOSERS = {"$": "$", "\\(": "\\)", "\\[": "\\]"}
# Commands whose argument is no prose.
_SILENT = re.compile(
    r"\\(?:documentclass|usepackage|label|(?:eq|auto|page|[cC])?ref|cite\w*|url|href|includegraphics"
    r"|[hv]space"
    r"|color|textcolor|bibliography\w*|pagestyle|author|date|title|geometry|setlength|hypersetup)"
)
_HIDDEN = re.compile(
    r"\\\\|\\%|%[^\n]*|(?P<code>\\verb\*?(?P<mark>[^a-zA-Z\s])[^\n]{0,500}?(?P=mark)"
    r"|\\(?:url|href)\{[^{}\n]*\}"
    r"|\\begin\{(?P<name>[vV]erbatim\*?|lstlisting|minted|comment|tikzpicture|filecontents\*?)\}"
    r".*?(?:\\end\{(?P=name)\}|\Z)|\\iffalse\b.*?(?:\\fi\b|\\else\b|\Z))",
    re.DOTALL,
)
_INPUTS = ("\\input", "\\include", "\\subfile")
_STRUCTURE = {
    *_HEADINGS,
    *_INPUTS,
    "\\begin",
    "\\end",
    "\\item",
    "\\par",
    "\\\\",
    "\\numberwithin",
    "\\ensuremath",
}
_TITLE_WORD = re.compile(r"(?<![\\a-zA-Z])[a-zA-Z]{2,}|[\u4e00-\u9fff]{2}")
_END_OF_HEADING = "end of heading"

# Gives the source that an \input names, or nothing if it has been read. Raises UnreadableError.
Include = Callable[[str, Span], Source | None]


def scan_latex(source: Source, builder: Builder, include: Include) -> None:
    _Scanner(builder, include).run(source)


class _Scanner:
    def __init__(self, builder: Builder, include: Include) -> None:
        self.builder, self.include = builder, include
        self.stream = Stream([])
        self.prose: list[Token] = []
        self.sections = self.tables = 0
        self.within_sections = self.in_heading = False
        # The comments that lie ahead in each source, last first. They are kept out of the stream,
        # where they would come between a command and its arguments.
        self.comments: dict[Source, list[Span]] = {}

    def run(self, source: Source) -> None:
        self._open(source)
        while token := self._next():
            self._step(token)
        self._flush()
        for comments in self.comments.values():
            while comments:
                self.builder.comment(comments.pop())

    def _open(self, source: Source) -> None:
        visible = _HIDDEN.sub(lambda m: "\0" * len(m.group()) if m["code"] else m.group(), source.text)
        tokens = [token for token in lex_tex(source, visible) if token.text != "\0"]
        comments = [Span(source, t.span.start + 1, t.span.end) for t in tokens if is_comment(t)]
        self.comments[source] = comments[::-1]
        self.stream.push([token for token in tokens if not is_comment(token)])

    def _next(self) -> Token | None:
        while self.stream:
            if token := self.builder.macros.next(self.stream):
                comments = self.comments.get(token.span.source)
                while comments and comments[-1].start < token.span.start:
                    self.builder.comment(comments.pop())
                return token
        return None

    def _flush(self) -> None:
        if self.prose:
            text = "".join(" " * token.spaced + token.text for token in self.prose)
            self.builder.text(text, self.prose[0].span.to(self.prose[-1].span))
            self.prose = []

    def _step(self, token: Token) -> None:
        text = token.text
        if len(text) == 1 and text != "$":
            if text not in "{}":
                self.prose.append(Token(_MARKS[text], token.span) if text in _MARKS else token)
            elif token.spaced:
                self.prose.append(Token(" ", token.span))
            if text in ".。" and (not self.stream or self.stream.rest[-1].spaced) and len(self.prose) > 8:
                self._flush()
            return
        self.prose.append(Token(" " if token.spaced or text in ("\\\\", "\\ ") else "", token.span))
        if text not in _CLOSERS and text[0] == "\\" and text not in _STRUCTURE:
            if _SILENT.fullmatch(text):
                self.stream.skip("*")
                self.stream.option()
                self.stream.argument()
            return
        self._flush()
        self._structure(token)

    def _structure(self, token: Token) -> None:
        text, stream = token.text, self.stream
        if text in _CLOSERS:
            display = text == "\\[" or (text == "$" and stream.peek() == "$" and not stream.rest[-1].spaced)
            if display and text == "$":
                stream.pop()
            self._math(self._until(_CLOSERS[text]), display)
            if display and text == "$":
                stream.skip("$")
        elif text in (PARAGRAPH, "\\par", _END_OF_HEADING):
            self.in_heading &= text != _END_OF_HEADING
            self.builder.text("\n", token.span)
            self.builder.paragraph()
        elif text == "\\item":
            self._item()
        elif text == "\\\\":
            if self.tables:
                self.builder.item()
        elif text == "\\ensuremath":
            self._math(self.builder.macros.expand(stream.argument()), False)
        elif text == "\\end":
            self._end(spelling(stream.argument()))
        elif text in _HEADINGS:
            self._heading(token)
        elif text == "\\begin":
            self._environment(token)
        elif text == "\\numberwithin":
            names = spelling(stream.argument()), spelling(stream.argument())
            self.within_sections |= names == ("equation", "section")
        else:
            name = stream.argument() if stream.peek() == "{" else self._bare_name()
            try:
                if source := self.include(
                    spelling(name), token.span.to(name[-1].span if name else token.span)
                ):
                    self._open(source)
            except UnreadableError as error:
                self.builder.unreadable(error)

    def _bare_name(self) -> list[Token]:
        name = self.stream.argument()
        while len(self.stream.peek()) == 1 and not self.stream.rest[-1].spaced:
            name.append(self.stream.pop())
        return name

    def _heading(self, token: Token) -> None:
        if not self.stream.skip("*") and token.text == "\\section" and self.within_sections:
            self.sections += 1
            self.builder.number_prefix = f"{self.sections}."
        if self.in_heading:
            return
        self.in_heading = True
        self.stream.option()
        self.builder.heading(_HEADINGS[token.text])
        self.stream.push([*self.stream.argument(), Token(_END_OF_HEADING, token.span)])

    def _item(self) -> None:
        """An item that opens with a title in bold starts a section; a word or two only label a case."""
        opening = [self.stream.pop(), *self.stream.braced()] if self.stream.peek() == "\\textbf" else []
        self.stream.push(opening)
        if len(_TITLE_WORD.findall(spelling(opening[1:]))) < 3 or self.in_heading:
            self.builder.item()
        else:
            # The title stays prose: as a heading, its conditions would outlast the list.
            self.builder.heading(0)

    def _environment(self, token: Token) -> None:
        named = self.stream.braced()
        name = spelling(named[1:-1])
        if name.rstrip("*") not in ROW_ENVIRONMENTS:
            self.tables += name == "tabular"
            if name == "subequations":
                self.builder.subequations = token.span.end
            if name in ("tabular", "minipage", "subfigure"):
                self.stream.option()
                self.stream.argument()
            self.builder.paragraph()
            return
        body = self._until("\\end")
        self.stream.argument()
        if name.startswith(("alignat", "IEEE")):
            stream = Stream(body)
            stream.argument()
            body = stream.rest[::-1]
        self._math(body, name != "math", name)

    def _end(self, name: str) -> None:
        if name == "document":
            self.stream.rest.clear()
        elif name == "subequations":
            self.builder.subequations = 0
        elif name == "tabular":
            self.tables = max(self.tables - 1, 0)
        self.builder.paragraph()

    def _until(self, closer: str) -> list[Token]:
        """A formula's tokens. As in TeX, a blank line ends one that was never closed."""
        tokens: list[Token] = []
        braces = environments = 0
        text_until = 0  # how far a `\text` may reach, within which a dollar closes nothing
        while token := self._next():
            text = token.text
            nested = (
                environments > 0
                if closer == "\\end"
                else braces > 0 and closer == "$" and len(tokens) < text_until
            )
            if text == closer and not nested:
                break
            if text == _END_OF_HEADING or (text == PARAGRAPH and closer in ("$", "\\)")) or text in _HEADINGS:
                self.stream.push([token])
                break
            braces += (text == "{") - (text == "}")
            environments += (text == "\\begin") - (text == "\\end")
            tokens.append(token)
            if text.startswith(("\\text", "\\mbox")):
                text_until = len(tokens) + 200
        return tokens

    def _math(self, tokens: list[Token], display: bool, environment: str = "") -> None:
        tokens = [token for token in tokens if token.text != PARAGRAPH]
        if tokens:
            self.builder.math(tokens, tokens[0].span.to(tokens[-1].span), display, environment)
