"""From tokens to items: commands take their arguments, and what is only for the eye goes."""

import re
from dataclasses import replace

from symbp.notes.syntax import limits, texts
from symbp.notes.syntax import vocabulary as words
from symbp.notes.syntax.items import SPACE, THIN, TIGHT, WIDE, Item, Kind, has, span_of
from symbp.notes.syntax.runs import fuse
from symbp.notes.syntax.source import Span
from symbp.notes.syntax.tokens import PARAGRAPH, Stream, Token, UnreadableError, spelling, to_ascii, unbraced
from symbp.notes.syntax.tree import Font, Slip


def _simple() -> dict[str, tuple[Kind, str]]:
    tables: dict[Kind, dict[str, str]] = {
        "letter": words.LETTERS | {letter: letter for letter in map(chr, range(128)) if letter.isalpha()},
        "number": {digit: digit for digit in "0123456789"},
        "relation": words.RELATIONS,
        "operator": words.OPERATORS,
        "sign": {"+": "+", "-": "-"},
        "open": words.OPENERS,
        "close": words.CLOSERS,
        "bar": words.BARS,
        "words": words.LINKS,
        "big": words.BIG_OPERATORS,
        "dots": dict.fromkeys(words.DOTS, "..."),
        "prime": {"'": "'", "\\prime": "'"},
        "partial": {"\\partial": "partial", "\\part": "partial"},
        "nabla": dict.fromkeys(("\\nabla", "\\triangledown", "\\bigtriangledown"), "nabla"),
        ",": {",": ","},
        ";": {";": ";"},
        ":": {":": ":", "\\colon": ":"},
        ".": {".": "."},
        "stop": {"\\stop": "."},
        "&": {"&": "&"},
        "tag": {"\\nonumber": "", "\\notag": ""},
    }
    return {token: (kind, text) for kind, table in tables.items() for token, text in table.items()}


LOOSE_DIGITS = "digits without braces"
_SIMPLE = _simple()
_LENGTH = re.compile(r"-?[\d.]+\s*(?:pt|em|ex|mm|cm|in|mu|px)|\\\w+")
_SPACERS = {"\\hspace", "\\phantom", "\\hphantom", "\\mspace"}
_KERNS = {"\\hskip", "\\kern", "\\mskip", "\\mkern"}
_DIMENSION = re.compile(r"(-)?[\d.]+(pt|em|ex|mm|cm|in|mu|px)")
_ANNOTATED = {"\\underbrace", "\\overbrace", "\\underbracket", "\\overbracket"}
_STACKED = {"\\overset", "\\stackrel", "\\underset"}
_STACKED_ACCENTS = {
    "\\wedge": "hat",
    "\\land": "hat",
    "^": "hat",
    "\\sim": "tilde",
    "-": "bar",
    "\\to": "vec",
}
_ARROWS: dict[str, str] = {"\\xrightarrow": "to", "\\xleftarrow": "<-", "\\xlongequal": "="}


def itemize(tokens: list[Token], slips: list[Slip]) -> list[Item]:
    """The items of a formula whose macros are expanded."""
    if len(tokens) > limits.FORMULA_TOKENS:
        reason = f"the formula is longer than the limit of {limits.FORMULA_TOKENS:,} tokens"
        raise UnreadableError(tokens[0].span, reason, "split it into several formulas")
    # A blank after a command's name keeps it from being redefined (see `\let`).
    plain = [replace(t, text=t.text[:-1]) if t.text[-1] == " " and len(t.text) > 2 else t for t in tokens]
    return fuse(_Reader(to_ascii(plain), slips, 0).read())


class _Reader:
    """Reads the tokens of one level of braces."""

    def __init__(self, tokens: list[Token], slips: list[Slip], depth: int) -> None:
        if depth > limits.NESTING and tokens:
            raise too_deep(tokens[0].span)
        self.stream, self.slips, self.depth = Stream(tokens), slips, depth
        self.items: list[Item] = []
        self.gap = TIGHT
        self.thin = 0  # how many thin spaces make up the gap

    def read(self) -> list[Item]:
        while self.stream:
            self._step()
        return self.items

    def _inner(self, tokens: list[Token]) -> list[Item]:
        return _Reader(tokens, self.slips, self.depth + 1).read()

    def _add(self, kind: Kind, text: str, span: Span, inner: list[Item] | None = None) -> Item:
        item = Item(kind, text, span, self.gap, inner or [])
        self.items.append(item)
        self.gap = TIGHT
        return item

    def _widen(self, gap: int) -> None:
        # Three thin spaces set things apart as well as a quad does.
        self.thin = self.thin + 1 if gap == THIN and self.gap >= THIN else 1
        self.gap = max(self.gap, WIDE if self.thin >= 3 else gap)

    def _step(self) -> None:
        token = self.stream.pop()
        text = token.text
        if token.spaced and self.gap == TIGHT:
            self.gap = SPACE
        if text in _SIMPLE:
            self._add(*_SIMPLE[text], token.span)
        elif text == "{" and self._lost_limit():
            self.stream.push([token])
            group = self._argument(token)
            self.slips.append(
                Slip(group.span, f"`{group.span.text}` has lost its `_`", "_" + group.span.text)
            )
            self._add("_", "", group.span, group.inner).marked = True
        elif text == "{":
            self.stream.push([token])
            group = self._argument(token)
            self._add("group", "", group.span, group.inner)
        elif text in ("^", "_", "\\_"):
            self._script(token)
        elif text[0] == "\\" or text == "~":
            if not (self._appearance(token) or self._construct(token)):
                self._unknown(token)
        elif text == "}":
            self._add("unknown", "}", token.span)
        elif text not in (PARAGRAPH, "$"):
            self._add("words" if text.isalpha() else "unknown", text, token.span)

    def _lost_limit(self) -> bool:
        """Whether the brace just read starts the limit of `\\sum{j=1}`; Markdown editors eat underscores."""
        return has(self.items[-1:], "big") and self.stream.peek(1) == "=" and self.stream.peek(3) == "}"

    def _argument(self, command: Token) -> Item:
        """The next argument as a group: braces, or one token with the arguments that it takes itself."""
        if self.stream.peek() == "{":
            tokens = self.stream.braced()
            span, inner = tokens[0].span.to(tokens[-1].span), self._inner(unbraced(tokens))
            if sum((token.text == "{") - (token.text == "}") for token in tokens):
                inner.insert(0, Item("unknown", "{", tokens[0].span))
            return Item("group", "", span, inner=inner, marked=True)
        reader = _Reader([command], self.slips, self.depth + 1)
        reader.stream = self.stream
        while self.stream and not reader.items and self.stream.peek() not in ("}", "&", "\\\\"):
            reader._step()
        return Item("group", "", span_of(reader.items) if reader.items else command.span, inner=reader.items)

    def _script(self, token: Token) -> None:
        kind: Kind = "^" if token.text == "^" else "_"
        if loose := self._loose_script():
            span = token.span.to(loose[-1].span)
            repair = f"{kind}{{{spelling(loose)}}}"
            # In `w_12x` the second digit may as well be a factor.
            if loose[0].text.isdigit() and (self.stream.peek() in ("(", "[") or self.stream.peek().isalpha()):
                self._add("unknown", LOOSE_DIGITS, span)
                return
            self.slips.append(Slip(span, f"`{kind}{spelling(loose)}` needs braces", repair))
            self._add(kind, "", span, self._inner(loose)).marked = True
            return
        group = self._argument(token)
        self._add(kind, "", token.span.to(group.span), group.inner).marked = group.marked

    def _loose_script(self) -> list[Token]:
        """A script of several tokens that was typed without braces: `^(i)`, `^-1`, `_10`."""
        ahead = ""
        for n, token in enumerate(self.stream.rest[:-13:-1]):
            if len(token.text) > 1 or (n and token.spaced):
                break
            ahead += token.text
        match = re.match(r"\([\w+,-]+\)|\[[\w+,-]+\]|-\d+(?![.\d])|-[a-z](?![\w(^])|\d\d+(?![.\d])", ahead)
        word = re.match(r"[a-z]{3,}", ahead)
        match = word if word and word.group() in words.COMMON_WORDS else match
        return [self.stream.pop() for _ in match.group()] if match else []

    def _appearance(self, token: Token) -> bool:
        """Deal with a command that is about spacing, size, colour or font."""
        text, stream = token.text, self.stream
        if text in words.THIN_SPACES or text in words.WIDE_SPACES:
            self._widen(WIDE if text in words.WIDE_SPACES else SPACE if text == "\\!" else THIN)
        elif text in _SPACERS:
            stream.skip("*")
            stream.argument()
            self._widen(WIDE)
        elif text in _KERNS and (length := _DIMENSION.match("".join(map(stream.peek, range(12))))):
            del stream.rest[-length.end() :]
            self._widen(SPACE if length[1] else THIN if length[2] == "mu" else WIDE)
        elif text in words.IGNORED or text == "\\bbox":
            if text in ("\\bbox", "\\color", "\\textcolor"):
                stream.option()
            for _ in range(words.IGNORED.get(text, 0)):
                stream.argument()
        elif text in ("\\left", "\\right") or text in words.SIZES:
            self._delimiter(token)
        elif text in words.FONT_SWITCHES:
            rest, stream.rest = stream.rest[::-1], []
            inner = _in_font(self._inner(rest), words.FONTS[text])
            self._add("group", "", span_of(inner) if inner else token.span, inner)
        elif text in words.FONTS:
            stream.skip("*")
            group = self._argument(token)
            inner, span = _in_font(group.inner, words.FONTS[text]), token.span.to(group.span)
            self._add("group", "", span, inner)
        else:
            return False
        return True

    def _delimiter(self, token: Token) -> None:
        mark, sized = self.stream.peek(), token.text in ("\\left", "\\right")
        opens = token.text == "\\left" or token.text.endswith("gl")
        if not (sized or opens or token.text.endswith("gr")):
            self.stream.skip(".")
            return
        marks = words.OPENERS | words.CLOSERS | words.BARS | {".": ".", "<": "<", ">": "<"}
        if mark in marks:
            span = token.span.to(self.stream.pop().span)
            self._add("open" if opens else "close", marks[mark], span).marked = sized

    def _construct(self, token: Token) -> bool:
        """Deal with a command that takes arguments or ends a row."""
        text, stream = token.text, self.stream
        if text in words.FRACTIONS:
            parts = [self._argument(token), self._argument(token)]
            self._add("fraction", "", token.span.to(parts[1].span), parts)
        elif text in words.ACCENTS:
            group = self._argument(token)
            self._add("accent", words.ACCENTS[text], token.span.to(group.span), group.inner)
        elif text in words.TEXTS or text in ("\\intertext", "\\shortintertext"):
            self._text(token)
        elif text in ("\\\\", "\\cr", "\\newline"):
            stream.skip("*")
            if stream.peek() == "[" and _LENGTH.match("".join(map(stream.peek, range(1, 10)))):
                stream.option()
            self._add("row", "", token.span)
        elif text == "\\begin":
            self._environment(token)
        elif text == "\\sqrt":
            degree = Item("group", "", token.span, inner=self._inner(stream.option() or []))
            if stream.peek() == "(":
                self._add("function", "sqrt", token.span).marked = True
            else:
                body = self._argument(token)
                self._add("root", "", token.span.to(body.span), [body, degree])
        elif text in ("\\tag", "\\eqno"):
            stream.skip("*")
            label = stream.until(")") if stream.peek() == "(" else stream.argument()
            self._add("tag", texts.plain(label).strip("()$ "), token.span)
        elif text in _ANNOTATED or text in _STACKED or text in _ARROWS:
            self._annotated(token)
        elif text == "\\substack":
            group = self._argument(token)
            rows = [replace(item, kind=",") if item.kind == "row" else item for item in group.inner]
            self._add("group", "", group.span, rows)
        elif text == "\\over":
            above, self.items = self.items, []
            rest, stream.rest = stream.rest[::-1], []
            parts = [Item("group", "", token.span, inner=inner) for inner in (above, self._inner(rest))]
            self._add("fraction", "", span_of([*above, *parts, *parts[1].inner]), parts)
        elif text == "\\not" and stream.peek() in ("=", "\\in"):
            self._add("relation", "!=" if stream.peek() == "=" else "notin", token.span.to(stream.pop().span))
        else:
            return False
        return True

    def _annotated(self, token: Token) -> None:
        """Braces and notes over or under something. The note goes, unless it defines or limits."""
        if token.text in _ARROWS:
            self.stream.option()
            self.stream.argument()
            self._add("relation", _ARROWS[token.text], token.span)
        elif token.text in _ANNOTATED:
            group = self._argument(token)
            if self.stream.peek() == ("_" if "under" in token.text else "^"):
                self._argument(self.stream.pop())
            self._add("group", "brace", token.span.to(group.span), group.inner)
        else:
            taken = self.stream.braced()
            self.stream.push(taken)
            text, note, base = spelling(unbraced(taken)), self._argument(token), self._argument(token)
            if [item.kind for item in base.inner] == ["relation"]:
                defines = re.search(r"def|Delta|triangle|记|定义", text) and base.inner[0].text == "="
                self._add("relation", ":=" if defines else base.inner[0].text, base.inner[0].span)
            elif text in _STACKED_ACCENTS:
                self._add("accent", _STACKED_ACCENTS[text], token.span.to(base.span), base.inner)
            else:
                self._add("group", "", token.span.to(base.span), base.inner)
                self._add("_" if token.text == "\\underset" else "^", "", note.span, note.inner).marked = True

    def _environment(self, token: Token) -> None:
        name, body, end = _read_environment(self.stream)
        stream = Stream(body)
        name = name.rstrip("*")
        if stream.peek() == "[" and stream.peek(1) in ("t", "b", "c") and stream.peek(2) == "]":
            stream.option()
        if name in ("array", "subarray", "alignat", "alignedat", "IEEEeqnarray") and stream.peek() == "{":
            stream.argument()
        span = token.span.to(end or (body[-1] if body else token).span)
        self._add("environment", name, span, self._inner(stream.rest[::-1]))

    def _text(self, token: Token) -> None:
        taken = self.stream.braced()
        tokens, span = unbraced(taken), token.span.to(taken[-1].span) if taken else token.span
        text = texts.plain(tokens)
        if "intertext" in token.text:
            # Prose between rows matters only where it puts a condition on the rows below.
            self._add("row", "", span)
            if words.CONDITION_WORDS.search(text):
                self._mixed(tokens)
                self._add(":", ":", span)
                self._add("tag", "", span)
                self._add("row", "", span)
        elif match := texts.TAG.fullmatch(text):
            self._add("tag", match.group(1), span)
        elif not text:
            self._widen(WIDE if re.search(r"quad|hspace", spelling(tokens)) else THIN)
        elif texts.is_name(text, padded=tokens[0].spaced or (len(taken) > 1 and taken[-1].spaced)):
            if tokens[0].spaced:
                self._widen(THIN)
            font: Font = "bold" if token.text == "\\textbf" else "roman"
            self._add("name" if len(text) > 1 else "letter", text, span).font = font
            if taken[-1].spaced:
                self._widen(THIN)
        elif texts.holds_math(text):
            self._mixed(tokens)
        else:
            self._add("words", text, span)

    def _mixed(self, tokens: list[Token]) -> None:
        """Inside `\\text`, runs of letters are words, and the rest is mathematics."""
        math, n = False, 0
        while n < len(tokens):
            start = n
            while n < len(tokens) and not (
                tokens[n].text in ("$", "\\(", "\\)") or texts.word_at(tokens, n, math)
            ):
                n += 1
            if inner := self._inner(tokens[start:n]):
                inner[0].gap = max(inner[0].gap, self.gap)
                self.items += inner
                self.gap = TIGHT
            if n < len(tokens) and (length := texts.word_at(tokens, n, math)):
                word = tokens[n : n + length]
                self._add("words", spelling(word), word[0].span.to(word[-1].span))
                n += length
            else:
                math, n = not math, n + 1

    def _unknown(self, token: Token) -> None:
        name = token.text[1:].lower()
        if name in words.FUNCTIONS or name == "arg":
            self._add("function", words.FUNCTIONS.get(name, name), token.span).marked = True
        elif token.text in ("\\T", "\\tran", "\\trans", "\\transpose"):
            # Sites define these as the mark or as the whole superscript.
            if self.items:
                self._add("^", "", token.span, [Item("letter", "top", token.span)])
            else:
                self._add("letter", "top", token.span)
        else:
            self._add("unknown", token.text, token.span)


def too_deep(span: Span) -> UnreadableError:
    reason = f"the formula is nested deeper than the limit of {limits.NESTING} levels"
    return UnreadableError(span, reason, "give its inner parts names of their own")


def _read_environment(stream: Stream) -> tuple[str, list[Token], Span | None]:
    """After `\\begin`: the name, the body, and the end of `\\end{...}` if there is one."""
    name, depth = spelling(stream.argument()), 0
    body: list[Token] = []
    while stream:
        token = stream.pop()
        depth += (token.text == "\\begin") - (token.text == "\\end")
        if depth < 0:
            return name, body, [token, *stream.braced()][-1].span
        body.append(token)
    return name, body, None


def _in_font(items: list[Item], font: Font) -> list[Item]:
    """Give `font` to the letters and numbers, but not to their scripts."""
    if font == "roman" and all(item.kind == "letter" and item.gap <= SPACE for item in items):
        for item in items[1:]:
            item.gap = TIGHT  # formula recognisers write \mathrm{n e t}
    for item in items:
        if item.kind in ("letter", "number") and (not item.font or font == "bold"):
            item.font = font
        elif item.kind not in ("^", "_") and has(item.inner, "letter", "number", "group", "accent"):
            _in_font(item.inner, font)
    return items
