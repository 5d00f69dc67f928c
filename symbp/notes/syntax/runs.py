"""Runs of items that are one thing: numbers, ellipses, `:=`, `||`, and the names of functions."""

import re
from dataclasses import replace
from decimal import Decimal

from symbp.notes.syntax.items import INFIXES, PUNCTUATION, SCRIPTS, SPACE, THIN, Item, Kind, has, span_of
from symbp.notes.syntax.vocabulary import COMMON_WORDS, FUNCTIONS, LINKING_WORDS, NOUNS

_WORD_FONTS = ("roman", "italic", "sans")
_PAIRS: dict[tuple[str, str], tuple[Kind, str]] = {
    (":", "="): ("relation", ":="),
    ("=", ":"): ("relation", "=:"),
    ("=", "="): ("relation", "="),
    ("!", "="): ("relation", "!="),
    ("<", "="): ("relation", "<="),
    (">", "="): ("relation", ">="),
    ("+", "="): ("relation", "+="),
    ("-", "="): ("relation", "-="),
    ("-", ">"): ("relation", "to"),
    ("=", ">"): ("words", "implies"),
    (".", "*"): ("operator", "odot"),
    (".", "/"): ("operator", "oslash"),
    ("|", "|"): ("bar", "||"),
}
_GLUED = re.compile(r"([a-ce-zA-Z]?)(log|ln|exp|tanh|sin|cos)([a-zA-Z]?)")
_NOT_GLUED = {"cost", "sine", "sing", "sink", "sinc", "logo", "blog", "expt", "asin", "acos", "atanh"}
_NUMBER = re.compile(r"\d*\.?\d+(?:e-\d\d?(?![\d.]))?")


def fuse(items: list[Item], in_subscript: bool = False) -> list[Item]:
    """`items`, at every depth, without idle braces and with each run as one item."""
    for item in items:
        if item.kind in ("fraction", "root"):
            for argument in item.inner:
                argument.inner = fuse(argument.inner)
        elif item.inner:
            item.inner = fuse(item.inner, item.kind == "_" or (in_subscript and item.kind == "group"))
    items = _ungroup(items)
    result: list[Item] = []
    n = 0
    while n < len(items):
        length, fused = _run(items, n, in_subscript)
        for item in fused:
            _append(result, item)
        n += length
    return result


def _append(result: list[Item], item: Item) -> None:
    last = result[-1] if result else None
    if last is not None and last.kind == item.kind == "words":
        blank = " " if last.text.isascii() and item.text.isascii() else ""
        result[-1] = replace(last, text=last.text + blank + item.text, span=last.span.to(item.span))
    elif last is not None and last.kind == item.kind == "dots":
        last.span = last.span.to(item.span)
    elif last is not None and last.text == "arg" and item.text in ("max", "min"):
        result[-1] = replace(last, kind="function", text="arg" + item.text, span=last.span.to(item.span))
    else:
        result.append(item)


def _ungroup(items: list[Item]) -> list[Item]:
    result: list[Item] = []
    carried = 0
    for n, item in enumerate(items):
        item.gap, carried = max(item.gap, carried), 0
        if item.kind != "group" or not _is_idle(item, result[-1] if result else None, items[n + 1 : n + 2]):
            result.append(item)
        elif not item.inner:
            carried = item.gap
        else:
            first = item.inner[0]
            first.gap = max(first.gap, item.gap, SPACE)
            # The ends take in the braces and the font's command, so that a node's text is whole.
            if len(item.inner) == 1 and first.kind not in INFIXES:
                first.span = item.span
            result += item.inner
            carried = SPACE if len(item.inner) > 1 or first.text != "d" else 0
    return result


def _is_idle(group: Item, before: Item | None, after: list[Item]) -> bool:
    """Whether the braces can go without a change in what is meant."""
    inner = group.inner
    if len(inner) < 2 or has(inner, "row", "&", ",") or inner[0].kind in ("relation", "operator"):
        return True
    if after and after[0].kind in SCRIPTS:
        prefixed = inner[0].kind in ("partial", "nabla", "big") or inner[0].text in ("Delta", "d")
        return prefixed and not has(inner, "sign")
    # `w{hj}` may have lost its `_`, which only the whole document can tell.
    tight = before is not None and before.kind in ("letter", "accent") and not group.gap
    if (
        tight
        and len(inner) < 4
        and all(item.kind == "letter" and len(item.text) == 1 and not item.font for item in inner)
    ):
        return False
    depth, terms = 0, False
    for item in inner:
        depth += (item.kind == "open") - (item.kind == "close")
        if depth == 0 and item.kind == "relation":
            return True
        terms |= depth == 0 and item.kind == "sign"
    if not terms or depth:
        return True
    edges = ("sign", "relation", "open", "close", "&", "row", "tag", "words", *PUNCTUATION)
    if before is not None and before.kind not in edges:
        return inner[0].kind == "sign" and before.kind not in ("operator", "big", "function", "_", "^")
    negated = group.text == "brace" and before is not None and before.text == "-"
    return not negated and (not after or (after[0].kind in edges and after[0].kind != "open"))


def _run(items: list[Item], start: int, in_subscript: bool) -> tuple[int, list[Item]]:
    """How many items the run at `start` has, and what they become."""
    item = items[start]
    if item.kind == "letter":
        return _letters(items, start, in_subscript)
    if item.kind == "name" and not in_subscript and (parts := _differential(item)):
        return 1, parts
    if item.kind == "name":
        return 1, [_named(item, items[start + 1 : start + 4], in_subscript)]
    if item.kind in ("number", ".") and (number := _number(items, start)):
        return number
    if item.kind == "." and start and not item.gap and (method := _method(items[start : start + 5])):
        return method
    if item.text in (".", "cdot") and item.kind != "stop":
        end = start
        while end < len(items) and items[end].text == item.text and items[end].kind == item.kind:
            end += 1
        if end - start > (item.kind != ".") + 1:
            return end - start, [Item("dots", "...", span_of(items[start:end]), item.gap)]
    if start + 1 < len(items) and (pair := _PAIRS.get((item.text, (second := items[start + 1]).text))):
        both_bars = item.kind == second.kind or item.text != "|"
        if (
            both_bars
            and (not second.gap or (item.text in ":+-" and second.text == "="))
            and second.gap < THIN
        ):
            kind = item.kind if item.text == "|" else pair[0]
            return 2, [replace(item, kind=kind, text=pair[1], span=item.span.to(second.span))]
    return 1, [item]


def _method(items: list[Item]) -> tuple[int, list[Item]] | None:
    """NumPy's `.T` and `.dot(`."""
    text = "".join(" " * bool(item.gap) + (item.text or item.kind) for item in items)
    if text.startswith(".dot("):
        return 4, [Item("operator", "@", span_of(items[:4]))]
    if re.match(r"\.T(?![\w^])", text):
        return 2, [Item("^", "", span_of(items[:2]), inner=[items[1]])]
    return None


def _number(items: list[Item], start: int) -> tuple[int, list[Item]] | None:
    item = items[start]
    before = items[start - 1].kind if start else "sign"
    if len(item.text) > 1 or (item.kind == "." and before not in (*INFIXES, "open")):
        return None
    text, end = "", start
    while end < len(items) and items[end].kind in ("number", ".", "letter", "sign") and end - start < 200:
        part = items[end]
        loose = part.gap > (SPACE if part.kind == "number" and text[-1:].isdigit() else 0)
        if end > start and (loose or len(part.text) > 1 or part.font != item.font):
            break
        text, end = text + part.text, end + 1
    # In `x1.x2` and `w1.5` the digit belongs to the name, and the point multiplies.
    match = _NUMBER.match(text) if item.gap or before != "letter" else re.match(r"\d+", text)
    if match is None or match.end() == 1:
        return None
    digits = format(Decimal(match.group()), "f") if "e" in match.group() else match.group()
    span = span_of(items[start : start + match.end()])
    return match.end(), [Item("number", digits, span, item.gap, font=item.font)]


def _letters(items: list[Item], start: int, in_subscript: bool) -> tuple[int, list[Item]]:
    """A run of Latin letters: a function, a word in an upright font, linking words, or just letters."""
    first, end = items[start], start + 1
    if len(first.text) > 1:
        return 1, [first]
    while end < len(items) and (item := items[end]).kind == "letter" and len(item.text) == 1:
        if item.gap or item.font != first.font:
            break
        end += 1
    run = items[start:end]
    if len(run) == 1:
        return 1, run
    text, after = "".join(item.text for item in run), items[end : end + 4]
    if text in ("np", "torch", "tf", "jnp", "math") and [item.kind for item in after[:2]] == [".", "letter"]:
        return len(run) + 1, []
    word = _named(Item("name", text, span_of(run), first.gap, font=first.font), after, in_subscript)
    if word.kind != "name" or first.font in _WORD_FONTS:
        return len(run), (not in_subscript and _differential(word)) or [word]
    if not in_subscript and text not in _NOT_GLUED and (glued := _GLUED.fullmatch(text)):
        left, right = glued.span(2)
        function = Item("function", glued.group(2), span_of(run[left:right]), run[left].gap)
        return len(run), [*run[:left], function, *run[right:]]
    return len(run), run


def _differential(name: Item) -> list[Item]:
    """`\\mathrm{dW}` and `\\text{dout}` as a d before a name; nothing for any other word."""
    rest = name.text[1:]
    if (
        name.kind != "name"
        or name.text[0] != "d"
        or not ((len(rest) == 1 and rest.isalpha()) or rest in COMMON_WORDS)
    ):
        return []
    quantity = Item("letter", rest, name.span) if len(rest) == 1 else replace(name, text=rest, gap=0)
    return [replace(name, kind="letter", text="d"), quantity]


def _named(name: Item, after: list[Item], in_subscript: bool) -> Item:
    """`name` as a function or as linking words, if it is one."""
    following = next((item for item in after if item.kind not in SCRIPTS), None)
    function = FUNCTIONS.get(re.sub(r"[-_]", "", name.text.lower()))
    if function and not in_subscript:
        applied = following is not None and following.kind in ("open", "group")
        limited = function in ("max", "min") and bool(after) and after[0].kind == "_" and bool(following)
        operand = following is not None and following.kind not in (*INFIXES, *PUNCTUATION, "close")
        short = len(name.text) == 2 and not name.font
        if short and (name.text.isupper() or not operand):
            return name
        if applied or (limited and operand) or function not in NOUNS:
            return replace(name, kind="function", text=function)
    # Bare `if` or `as` could be products of letters; only their setting tells.
    apart = name.font or len(name.text) > 2 or name.text == "if" or name.gap >= THIN
    scripted = bool(after) and after[0].kind in SCRIPTS
    if apart and not scripted and not in_subscript and LINKING_WORDS.fullmatch(name.text):
        return replace(name, kind="words")
    return name
