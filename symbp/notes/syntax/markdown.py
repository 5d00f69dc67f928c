"""Finds the formulas, headings and prose of Markdown and plain text, and passes over code."""

import html
import re

from symbp.notes.syntax.builder import MINOR_HEADING, Builder
from symbp.notes.syntax.source import Source, Span
from symbp.notes.syntax.tokens import lex_math
from symbp.notes.syntax.vocabulary import CASES, MATRICES, ROW_ENVIRONMENTS

_LEAD = r"[ \t>]*"
_MARKUP = re.compile(
    rf"""(?P<fence>^{_LEAD}(?:(?:[-*+]|\d+[.)])[ \t]+)?(?P<ticks>`{{3,}}|~{{3,}})(?P<info>[^`\n]*)$)
    |(?P<heading>^{_LEAD}(?P<hashes>\#{{1,6}})(?:[ \t]+|(?=[^\x00-\x7f])))
    |(?P<underlined>^(?=[^\s$\\=|>][^\n]{{0,200}}\n(?P<rule>={{3,}}|-{{3,}})[ \t]*$))
    |(?P<bold>^{_LEAD}\*\*(?=[^*\n]{{1,120}}\*\*[:：]?[ \t]*$))
    |(?P<title>^(?<![^\n]\n)\d+(?:\.\d+)*[.、]?[ \t]+(?=[^\n$.。:：,，;；]{{1,40}}\n[ \t]*\n))
    |(?P<rulerow>^{_LEAD}[-=*_|:][-=*_|: \t]{{2,}}$)
    |(?P<item>^{_LEAD}(?:[-*+][ \t]+|[•·][ \t]*|\d{{1,3}}[.)][ \t]+|\|))
    |(?P<blank>\n(?={_LEAD}(?:\n|\Z)))
    |(?P<comment><!--)
    |(?P<script><script[^<>]{{0,40}}math/tex[^<>]{{0,40}}>)
    |(?P<raw><(?P<element>pre|code|script|style)\b[^<>]{{0,300}}>|\{{%-?\s*highlight\b)
    |(?P<htmlheading><h(?P<level>[1-6])\b[^<>]{{0,300}}>)
    |(?P<block></(?:h[1-6]|p|li|div|tr)>)
    |(?P<hidden>!\[[^\]\n]{{0,300}}\]\([^)\n]*\)?|(?<=\])\((?:https?:|\#|\.{{0,2}}/)[^)\n]{{0,999}}\)
        |</?[a-zA-Z][a-zA-Z0-9]*(?:\s+[\w-]+=(?:"[^"]*"|'[^']*'|[^\s<>]+))*\s*/?>|https?://[!-~]+|\{{%[^%\n]*%\}})
    |(?P<role>(?:\{{math\}}|:math:|\$)`)
    |(?P<code>`+)
    |(?P<environment>\\\\?begin\{{(?P<name>[a-zA-Z]+)\*?\}})
    |(?P<definition>\\(?:(?:re)?newcommand|def|DeclareMathOperator)\b[^\n]*)
    |(?P<escape>\\\$)
    |(?P<opener>\$\$|\$|\\\\?[(\[])""",
    re.MULTILINE | re.VERBOSE,
)
_FRONT_MATTER = re.compile(
    r"\s*(---|\+\+\+)[ \t]*\n(?=[\w\"'-]+\s*[:=]|(?:#.*\n|[ \t]*\n){1,20}[a-z_-]{2,} ?[:=]\s)"
    r"(?:.*\n){1,200}?(?:\1|\.\.\.)[ \t]*$",
    re.M,
)
_INLINE = re.compile(
    r"(?:\\(?:text\w*|mbox)\s*\{[^{}$]*(?:\$[^$\n]*\$[^{}$]*)+\}|\\.|[^$\\\n]|\n(?![ \t>]*\n))++", re.S
)
_COMMANDS = re.compile(
    r"\\(?:text\w*|mathrm|operatorname|mbox|intertext|begin|end|label|tag)\*?\s*\{[^{}]*\}|\\[a-zA-Z]+"
)
_WORDS = re.compile(r"[a-zA-Z]{2,}[,.:]?\s|[\u4e00-\u9fff]")
_PROSE = re.compile(
    r"^[ \t>]*(?:#{1,6} |```|(?:[a-zA-Z']{2,}[,.:]?(?:\s+|$)){3}|[\u4e00-\u9fff]{4})|(?<!\\)\$", re.M
)
_EMPHASIS = r"\*\*|__|(?<=\w)\*|\*(?=\w)|\b_|_\b|[\[\]]|#+$"
_BLANK_LINE = re.compile(r"\n[ \t>]*\n")
_QUOTE = re.compile(r"^[ \t]*(?:>[ \t]?)+", re.MULTILINE)
_OPTION = re.compile(r"^[ \t]*:\w[\w-]*:.*$", re.MULTILINE)
_ENVIRONMENTS = ROW_ENVIRONMENTS | CASES | set(MATRICES)
_PROSE_DIRECTIVE = re.compile(r"\{(?!code|eval|raw|mermaid|literal|python|r\b|julia)[\w:-]+\}")


def scan_markdown(source: Source, builder: Builder, start: int = 0, end: int | None = None) -> None:
    _Scanner(source, builder, len(source.text) if end is None else end).run(start)


def _blank(match: re.Match[str]) -> str:
    return " " * len(match.group())


class _Scanner:
    def __init__(self, source: Source, builder: Builder, end: int) -> None:
        self.source, self.builder, self.text = source, builder, source.text[:end]
        self.heading_end: int | None = None
        self.found: dict[str, int] = {}  # where each closer comes next, so that no stretch is searched twice
        self.searched = 0  # how far the search for a closing dollar has gone
        self.directives: list[str] = []  # the open fences that hold prose

    def run(self, at: int) -> None:
        if at == 0 and self.source.cell in (None, 1) and (front := _FRONT_MATTER.match(self.text)):
            at = front.end()
        search_from = at
        while match := _MARKUP.search(self.text, search_from):
            self._prose(at, match.start())
            at = self._markup(match)
            search_from = max(at, match.start() + 1)
        self._prose(at, len(self.text))
        self.builder.item()

    def _prose(self, start: int, end: int) -> None:
        if self.heading_end is not None and self.heading_end <= end:
            middle, self.heading_end = max(self.heading_end, start), None
            self._prose(start, middle)
            self.builder.paragraph()
            start = middle
        if start < end:
            text = (
                _QUOTE.sub(_blank, self.text[start:end])
                if "\n" in self.text[max(start - 1, 0) : end]
                else self.text[start:end]
            )
            text = re.sub(_EMPHASIS, _blank, text)
            self.builder.text(html.unescape(text) if "&" in text else text, Span(self.source, start, end))

    def _markup(self, match: re.Match[str]) -> int:
        """Deal with one piece of markup, and say where the text goes on."""
        kind, end = match.lastgroup, match.end()
        if kind in ("heading", "underlined", "bold", "title", "htmlheading"):
            self._heading(match)
        elif kind in ("item", "rulerow"):
            self.builder.item()
        elif kind in ("blank", "block"):
            self.builder.text("\n", Span(self.source, match.start(), end))
            self.builder.paragraph()
        elif kind == "fence":
            return self._fence(match)
        elif kind == "comment" and (close := self._find("-->", end)) >= 0:
            self.builder.comment(Span(self.source, end, close))
            return close + 3
        elif kind in ("raw", "script"):
            closer = f"</{match['element'] or 'script'}>" if match.group()[0] == "<" else "endhighlight"
            close = self._find(closer, end)
            if kind == "script" and close >= 0:
                self._math(end, close, "display" in match.group())
            return end if close < 0 else close + len(closer)
        elif kind in ("code", "role"):
            return self._code(match)
        elif kind == "environment" and match["name"] in _ENVIRONMENTS:
            return self._environment(match)
        elif kind == "definition":
            self.builder.macros.expand(lex_math(self.source, match.group(), match.start()))
        elif kind == "opener":
            return self._delimited(match)
        return end

    def _heading(self, match: re.Match[str]) -> None:
        if match["rule"]:
            level = 1 if match["rule"][0] == "=" else 2
        else:
            level = len(match["hashes"] or "") or int(match["level"] or MINOR_HEADING)
        self.builder.heading(level)
        self.heading_end = self._line_end(match.end())

    def _line_end(self, at: int) -> int:
        end = self._find("\n", at)
        return len(self.text) if end < 0 else end

    def _find(self, closer: str, start: int) -> int:
        if closer not in self.found or 0 <= self.found[closer] < start:
            self.found[closer] = self.text.find(closer, start)
        return self.found[closer]

    def _fence(self, match: re.Match[str]) -> int:
        info, ticks = match["info"].strip().lower(), match["ticks"]
        math = re.match(r"\{?(?:math|katex)\b", info)
        opens = not math and _PROSE_DIRECTIVE.match(info)
        if opens or (not info and self.directives[-1:] == [ticks]):
            if opens:
                self.directives.append(ticks)
            else:
                self.directives.pop()
            self.builder.paragraph()
            return match.end()
        close = re.compile(rf"^{_LEAD}{ticks}+[ \t]*$", re.MULTILINE).search(self.text, match.end())
        stop, after = close.span() if close else (len(self.text), len(self.text))
        if math:
            self._math(match.end(), stop, True)
        else:
            self.builder.item()
        return after

    def _code(self, match: re.Match[str]) -> int:
        """Inline code is prose, unless it wraps a formula: `$...$` in backticks, or a math role."""
        role, start = match.lastgroup == "role", match.end()
        ticks = "`" if role else match.group()
        close = self._find(ticks, start) if role else self.text.find(ticks, start, start + 5000)
        if close < 0 or _BLANK_LINE.search(self.text, start, close):
            return start
        inner = self.text[start:close]
        if role:
            self._math(start, close, False)
            return close + 1 + (match.group()[0] == "$" and self.text.startswith("$", close + 1))
        if wrapped := re.fullmatch(r"\s*(\$\$?)([^$]+)\1\s*", inner):
            self._math(start + wrapped.start(2), start + wrapped.end(2), wrapped.group(1) == "$$")
        elif len(inner) < 30:
            self.builder.text(inner.replace(".", " "), Span(self.source, start, close))
        return close + len(ticks)

    def _environment(self, match: re.Match[str]) -> int:
        closer = match.group().replace("begin", "end", 1)
        close, opened = self._find(closer, match.end()), match.end()
        while close >= 0 and (inner := self.text.find(match.group(), opened, close)) >= 0:
            opened, close = inner + 1, self._find(closer, close + 1)
        end = self._paragraph_end(match.end()) if close < 0 else close + len(closer)
        self._math(match.start(), end, True)
        return end

    def _paragraph_end(self, at: int) -> int:
        blank = _BLANK_LINE.search(self.text, at)
        return blank.start() if blank else len(self.text)

    def _delimited(self, match: re.Match[str]) -> int:
        opener, start = match.group(), match.end()
        if opener == "$":
            return self._inline(start)
        closer = opener.replace("(", ")").replace("[", "]")
        close = self._find(closer, start)
        blank = _BLANK_LINE.search(self.text, start, close) if close >= 0 else None
        if close < 0 or (
            blank
            and _PROSE.search(_COMMANDS.sub("", self.text[blank.end() : min(close, blank.end() + 2000)]))
        ):
            # Never closed: take the paragraph, so that the formulas after it are not turned inside out.
            end = self._paragraph_end(start) if opener == "$$" else start
            if re.search(r"[=\\]", self.text[start:end]):
                self._math(start, end, True)
                return end
            return start
        if opener[-1] == "[" and not re.search(r"[=\\^_<>+]", self.text[start:close]):
            return start  # Markdown's own escape, as in \[1\]
        line_start = self.text[max(match.start() - 200, 0) : match.start()].rpartition("\n")[2]
        line_end = self.text[close + len(closer) : close + 200].partition("\n")[0]
        in_line = bool(line_start.strip(" \t>")) or bool(line_end.strip(" \t.,"))
        goes_on = bool(re.search(r"\w", line_end.partition("$")[0])) or "=" not in self.text[start:close]
        short = goes_on and "\n" not in self.text[start:close]
        self._math(start, close, opener[-1] != "(" and not (opener == "$$" and in_line and short))
        return close + len(closer)

    def _inline(self, start: int) -> int:
        # A stretch that was searched in vain is not searched to its end again.
        inner = _INLINE.match(self.text, start, start + 2000 if start < self.searched else len(self.text))
        self.searched = max(self.searched, inner.end() if inner else 0)
        if inner and self.text.startswith("$", inner.end()) and not self._is_money(start, inner.end()):
            self._math(start, inner.end(), False)
            return inner.end() + 1
        return start

    def _is_money(self, start: int, close: int) -> bool:
        """Whether the dollar sign before `start` is a price or a shell variable, and so opens nothing."""
        inner, after = self.text[start:close], self.text[close + 1 : close + 2]
        wordy = bool(_WORDS.search(_COMMANDS.sub("", inner)))
        mathematical = bool(re.search(r"[=\\^_]", inner))
        follows_number = self.text[max(start - 2, 0) : start - 1].isdigit() and inner[0] in " ,.)，。"
        if inner[0].isdigit() or follows_number or (wordy and re.match(r" \d", inner)):
            opens_next = inner[-1] in " \n(" and bool(after.strip())
            return (wordy and (opens_next or not mathematical)) or (
                not mathematical and (opens_next or after.isdigit())
            )
        return wordy and not mathematical and inner[-1].isspace() and bool(after.strip())

    def _math(self, start: int, end: int, display: bool) -> None:
        text = self.text[start:end]
        if "\n" in text:
            line = self.text[max(start - 2000, 0) : start].rpartition("\n")[2]
            text = _OPTION.sub(_blank, _QUOTE.sub(_blank, text) if _QUOTE.match(line) else text)
            for comment in re.finditer(r"(?<!\\)%([^\n]*)", text):
                self.builder.comment(Span(self.source, start + comment.start(1), start + comment.end(1)))
        tokens = lex_math(self.source, text, start)
        if tokens:
            span = Span(self.source, tokens[0].span.start, tokens[-1].span.end)
            self.builder.math(self.builder.macros.expand(tokens), span, display)
