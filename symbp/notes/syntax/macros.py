"""`\\newcommand`, `\\def` and their like: tokens are replaced by tokens, within a budget."""

from dataclasses import dataclass
from functools import cache

from symbp.notes.syntax import limits
from symbp.notes.syntax.source import Source
from symbp.notes.syntax.tokens import Stream, Token, lex_tex, spelling, unbraced

# Stands where an expansion was cut off, so that only its formula is lost.
RUNAWAY = "\\runaway macro"

_COMMANDS = {"\\newcommand", "\\renewcommand", "\\providecommand", "\\DeclareRobustCommand"}
_DEFINERS = _COMMANDS | {"\\def", "\\gdef", "\\edef", "\\let", "\\DeclareMathOperator"}
_DEFINERS |= {"\\DeclarePairedDelimiter", "\\newenvironment", "\\renewenvironment", "\\NewDocumentCommand"}
_DERIVATIVES = dict.fromkeys(("\\pdv", "\\dpdv", "\\pderiv", "\\diffp"), "\\partial") | dict.fromkeys(
    ("\\dv", "\\odv", "\\diff"), "d"
)

# What packages and site settings commonly provide. A document's own definitions win.
_CUSTOMARY = r"""
\def\R{\mathbb{R}} \def\RR{\mathbb{R}} \def\Reals{\mathbb{R}} \def\reals{\mathbb{R}} \def\N{\mathbb{N}}
\def\Z{\mathbb{Z}} \def\E{\mathbb{E}} \def\Re{\mathbb{R}} \def\dd{\mathrm{d}} \def\grad{\nabla}
\def\norm#1{\left\|#1\right\|} \def\abs#1{\left|#1\right|} \def\vb#1{\mathbf{#1}} \def\vect#1{\mathbf{#1}}
\def\mat#1{\mathbf{#1}} \def\qty{} \def\Pr{P} \def\binom#1#2{\operatorname{binom}(#1,#2)}
"""


@dataclass(frozen=True)
class Macro:
    body: list[Token]
    ends: tuple[str, ...] = ()  # for each parameter, the token that ends it, or "" for one argument
    default: list[Token] | None = None  # of an optional first parameter
    lead: str = ""  # a token that must stand before the first parameter
    starred: bool = False  # whether a star or a size may follow the name


class Macros:
    """The macros of one document, learnt as it is read."""

    def __init__(self, known: dict[str, Macro] | None = None) -> None:
        self.known = dict(_customary() if known is None else known)
        self.budget = limits.DOCUMENT_MACRO_TOKENS

    def expand(self, tokens: list[Token]) -> list[Token]:
        """`tokens` with definitions learnt and removed, and every call replaced."""
        stream, result = Stream(tokens), []
        while stream:
            if token := self.next(stream):
                result.append(token)
        return result

    def next(self, stream: Stream) -> Token | None:
        """Take one token. If it is a definition or a call, deal with it and give nothing."""
        token = stream.pop()
        if token.text[0] != "\\":
            return token
        if token.text in _DEFINERS:
            self._define(token.text, stream)
            return None
        expansion = self._call(token, stream)
        if expansion is None:
            return token
        stream.push(self._finish(token, expansion, stream))
        return None

    def _finish(self, call: Token, expansion: list[Token], stream: Stream) -> list[Token]:
        """Expand the calls inside an expansion, so that the whole is charged to the outermost call."""
        floor, result, spent = len(stream.rest), [], len(expansion) + 1
        stream.push(expansion)
        while len(stream.rest) > floor and spent <= min(limits.MACRO_TOKENS, self.budget):
            token = stream.pop()
            if token.text in _DEFINERS:
                self._define(token.text, stream)
            elif (inner := self._call(token, stream)) is None:
                result.append(token)
            else:
                floor = min(floor, len(stream.rest))
                spent += len(inner) + 1
                stream.push(inner)
        within = spent <= min(limits.MACRO_TOKENS, self.budget)
        self.budget -= spent
        if within:
            return result
        del stream.rest[floor:]
        self.known[call.text] = Macro([Token(RUNAWAY, call.span)])
        return [Token(RUNAWAY, call.span, call.spaced)]

    def _call(self, call: Token, stream: Stream) -> list[Token] | None:
        name = call.text
        if name in ("\\begin", "\\end") and (found := self._environment(name, stream)):
            name = found
        macro = self.known.get(name)
        if macro is None:
            return _derivative(call, stream) if name in _DERIVATIVES else None
        if macro.starred and not stream.skip("*"):
            stream.option()
        stream.skip(macro.lead or "no lead")
        arguments, span = [], call.span
        for n, end in enumerate(macro.ends):
            if n == 0 and macro.default is not None:
                option = stream.option()
                arguments.append(macro.default if option is None else option)
                continue
            taken = stream.until(end) if end else stream.braced()
            span = span.to(taken[-1].span) if taken else span
            arguments.append(taken[:-1] if end else unbraced(taken))
        return _substitute(macro.body, arguments, Token(name, span, call.spaced))

    def _environment(self, command: str, stream: Stream) -> str | None:
        """The key of the document's own environment that is named next, if it is one."""
        name = ""
        while len(name) < 40 and (text := stream.peek(len(name) + 1)) != "}" and len(text) == 1:
            name += text
        if stream.peek() == "{" and f"{command} {name}" in self.known:
            stream.argument()
            return f"{command} {name}"
        return None

    def _define(self, definer: str, stream: Stream) -> None:
        stream.skip("*")
        named = stream.argument()
        name = spelling(named)
        if not named:
            return
        span = named[0].span
        if definer in _COMMANDS or definer.endswith("environment"):
            count = spelling(stream.option() or [])
            ends = ("",) * (int(count) if count in set("123456789") else 0)
            default = stream.option()
            macro = Macro(stream.argument(), ends, default)
            if definer.endswith("environment"):
                self.known[f"\\end {name}"], name = Macro(stream.argument()), f"\\begin {name}"
        elif definer == "\\NewDocumentCommand":
            ends = ("",) * spelling(stream.argument()).count("m")
            macro = Macro(stream.argument(), ends)
        elif definer == "\\let":
            stream.skip("=")
            other = stream.argument()
            # The other name may be redefined later, so a built-in is kept under a name that cannot be.
            macro = self.known.get(spelling(other)) or Macro([Token(t.text + " ", span) for t in other[:1]])
        elif definer == "\\DeclareMathOperator":
            macro = Macro([Token("\\operatorname", span), *stream.braced()])
        elif definer == "\\DeclarePairedDelimiter":
            left, right = stream.argument(), stream.argument()
            sized = [Token("\\left", span), *left, Token("#", span), Token("1", span), Token("\\right", span)]
            macro = Macro([*sized, *right], ("",), starred=True)
        else:
            macro = _plain_definition(stream)
        if name.startswith("\\") and name not in ("\\begin", "\\end", RUNAWAY):
            self.known[name] = macro


def _plain_definition(stream: Stream) -> Macro:
    """What follows `\\def\\name`: parameters such as `#1#2` or `(#1,#2)`, and the body."""
    ends: list[str] = []
    lead = ""
    while stream and stream.peek() != "{" and len(ends) < 10:
        text = stream.pop().text
        if text == "#" and stream:
            stream.pop()
            ends.append("")
        elif ends:
            ends[-1] = text
        else:
            lead = text
    return Macro(stream.argument(), tuple(ends), lead=lead)


def _substitute(body: list[Token], arguments: list[list[Token]], call: Token) -> list[Token]:
    """The body with its arguments in. Arguments keep their own places; the rest takes the call's."""
    result: list[Token] = []
    stream = Stream(body)
    while stream and len(result) <= limits.MACRO_TOKENS:
        token = stream.pop()
        if token.text == "#" and stream.peek() in set("123456789"[: len(arguments)]):
            argument = arguments[int(stream.pop().text) - 1]
            # Only what the author typed as one run of letters may become one word.
            result += [Token(first.text, first.span, True) for first in argument[:1]] + argument[1:]
        else:
            if token.text == "#":
                stream.skip("#")
            result.append(Token(token.text, call.span, token.spaced))
    if result:
        result[0] = Token(result[0].text, result[0].span, call.spaced or result[0].text.isalpha())
    return result


def _derivative(call: Token, stream: Stream) -> list[Token]:
    """`\\pdv{f}{x}`, `\\pdv{x}`, `\\pdv[2]{f}{x}` and `\\pdv{f}{x}{y}`, as the physics package has them."""
    stream.skip("*")
    order = spelling(stream.option() or [])
    taken = [stream.braced()]
    while len(taken) < (3 if _DERIVATIVES[call.text] != "d" and not order else 2) and stream.peek() == "{":
        if len(taken) == 2 and stream.rest[-1].spaced:
            break
        taken.append(stream.braced())
    span = call.span.to(taken[-1][-1].span) if taken[-1] else call.span
    arguments = [unbraced(argument) for argument in taken]
    mark = _DERIVATIVES[call.text]
    top, bottom = {
        1: ("", f"{mark} #1"),
        2: ("#1", f"{mark} #2"),
        3: ("^2 #1", f"{mark} #2 {mark} #3"),
    }[len(arguments)]
    power = f"^{{{order}}}" if order.isalnum() else ""
    body = lex_tex(Source("", f"\\frac{{{mark}{power} {top}}}{{{bottom}{power}}}"))
    return _substitute(body, arguments, Token(call.text, span, call.spaced))


@cache
def _customary() -> dict[str, Macro]:
    macros = Macros({})
    macros.expand(lex_tex(Source("", _CUSTOMARY)))
    return macros.known
