"""A repair carried over into the formula as its author laid it out.

Our printer has its own way with fractions, dots and transposes. So the change between our prints of the old
side and of the new one is made in the author's text. These are guesses, to be read back and proved.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice, pairwise, product, takewhile

_TOKEN = re.compile(r"\\(?:cdot|times)\b|\\[,;! ]|(?:\\left|\\right)?(\\[A-Za-z]+|\\.|\S)")
_GRADIENT = re.compile(
    r"(\\left\( ?)?\\frac\{\\partial [^{}]+(?:\{[^{}]*\})?\}"
    r"\{\\partial ((?:[^{}]|\{[^{}]*\})+)\}(?(1) ?\\right\))"
)
_SUM = re.compile(r"\\sum_\{(\w)=1\}\^\{((?:[^{}]|\{[^{}]*\})*)\}")
_LIMITED = re.compile(r"\\sum_\{[^{}]*=")
_POWER = re.compile(r"\^\{?(\d+(?:/\d+)?)")
_NEGATIVE_POWER = re.compile(r"\^\{ ?- ?(?:[\d./]+|\\[dt]?frac\{?\d\}?\{?\d\}?) ?\}")
_MOST_GUESSES, _LONGEST = 6, 600


@dataclass(frozen=True)
class _Token:
    text: str
    start: int
    end: int


@dataclass(frozen=True, order=True)
class _Splice:
    start: int
    end: int
    text: str


def respelt(latex: str, model: str) -> str:
    """`latex` with the transposes, entrywise products, gradients and sums written as they are in `model`."""
    if re.search(r"\^\{?T", model) and r"\top" not in model and r"\sum" not in model:
        latex = latex.replace(r"\top", "T")
    if r"\circ" in model and r"\odot" not in model:
        latex = latex.replace(r"\odot", r"\circ")
    if re.search(r"(?<![\\A-Za-z])d ?[A-Za-z\\]", model) and r"\partial" not in model:
        latex = _GRADIENT.sub(r"d\2", latex)

    def limits(match: re.Match[str]) -> str:
        """A sum loses its limits if the author's have none, or if its size has only a made-up name."""
        made_up = match[2].startswith("n_") and re.sub("[{}]", "", match[2]) not in re.sub("[{}]", "", model)
        return (
            rf"\sum_{match[1]}" if made_up or (r"\sum" in model and not _LIMITED.search(model)) else match[0]
        )

    return _SUM.sub(limits, latex)


def retyped(written: str, before: str, after: str) -> Iterator[str]:
    """`written`, changed as `before` was to become `after`; the likeliest guess first."""
    written = re.sub(r"\\frac ?(\w) ?(\w)", r"\\frac{\1}{\2}", written)
    theirs, old, new = map(_tokens, (written, before, after))
    if max(map(len, (theirs, old, new))) > _LONGEST:
        return
    yield from _other_exponents(written, before, after)
    changes = SequenceMatcher(None, _texts(old), _texts(new), autojunk=False).get_opcodes()
    options = [
        _splices(theirs, _texts(old), i, j, after[new[k].start : new[l].start] if k < l else "")
        for kind, i, j, k, l in changes
        if kind != "equal"
    ]
    for chosen in islice(product(*options), _MOST_GUESSES):
        if all(a.end <= b.start for a, b in pairwise(sorted(chosen))):
            text = written
            for splice in sorted(chosen, reverse=True):
                text = _glued(_glued(text[: splice.start], splice.text), text[splice.end :])
            if text.count(r"\left") == text.count(r"\right"):
                yield _tidied(text)


def _other_exponents(written: str, before: str, after: str) -> Iterator[str]:
    """We print a negative power as a fraction, so a change to one is no change of a few symbols."""
    for exponent in sorted(set(_POWER.findall(after)) - set(_POWER.findall(before)))[:1]:
        for old in islice(_NEGATIVE_POWER.finditer(written), _MOST_GUESSES):
            yield _tidied(f"{written[: old.start()]}^{{-{exponent}}}{written[old.end() :]}")


def _tidied(latex: str) -> str:
    """Without the spaces and the braces around one symbol that equation editors leave behind."""

    def bare(match: re.Match[str]) -> str:
        return (
            match[0] if match[1] is not None else f"{' ' * latex[: match.start()][-1:].isalnum()}{match[2]} "
        )

    latex = re.sub(r"((?:\\[A-Za-z]+|(?<=[_^}\]])) ?)?\{(\w|\\[A-Za-z]+) ?\}", bare, latex)
    latex = re.sub(
        r"(?<=[\w)])( ?)([-+]) ?(?=[\w\\])", r"\1\2\1", latex
    )  # as much space after a sign as before
    return re.sub(r"(?<!\\) (?=[_^})])", "", " ".join(latex.split()))


def _glued(a: str, b: str) -> str:
    """With a space after a command or a script, where the next symbol would seem part of it."""
    return f"{a} {b}" if re.search(r"(\\[A-Za-z]+|[_^]\w|\})$", a) and re.match(r"[\w\\]", b) else a + b


def _tokens(latex: str) -> list[_Token]:
    """Between two marks for the ends; without the dots of products and the sizes of brackets."""
    found = (_Token(m[1], *m.span()) for m in _TOKEN.finditer(latex) if m[1])
    return [_Token("start", 0, 0), *found, _Token("end", len(latex), len(latex))]


def _texts(tokens: Sequence[_Token]) -> list[str]:
    return [{"[": "(", "]": ")"}.get(token.text, token.text) for token in tokens]


def _splices(theirs: list[_Token], old: list[str], i: int, j: int, text: str) -> list[_Splice]:
    """The places in the author's text that look most like `old[i:j]` and its surroundings."""
    texts, length = _texts(theirs), j - i
    places = [n for n in range(1, len(texts) - length) if texts[n : n + length] == old[i:j]]
    places.sort(
        key=lambda n: -_shared(texts[n - 1 :: -1], old[i - 1 :: -1]) - _shared(texts[n + length :], old[j:])
    )
    text = text.strip() if length else f" {text}" if j == len(old) - 1 and text[:1] not in ")}" else text
    if not length and text.startswith(("^", "_")):  # a script goes on its symbol, not on a space after it
        return [_Splice(theirs[n - 1].end, theirs[n - 1].end, text.rstrip()) for n in places[:_MOST_GUESSES]]
    # What is deleted takes the dot after it along.
    ends = [
        theirs[n + length - 1].end if text and length else theirs[n + length].start
        for n in places[:_MOST_GUESSES]
    ]
    return [_Splice(theirs[n].start, end, text) for n, end in zip(places, ends, strict=False)]


def _shared(a: Sequence[str], b: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False)))
