"""Rows that fit the page: a width for TeX source, and breaks in what is too wide."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from symbp.render.derivation.document import Display, Equation

LINE = 64  # in letters of average width; a line of the article is about 72
_TOKEN = re.compile(r"\\(?:begin|end)\{\w+\}|\\(?:left|right)(?:\\.|.)|\\[A-Za-z]+|\\.|\S")
_BIG = (r"\sum", r"\prod")
_WIDTHS = {
    **dict.fromkeys(("+", "-", "=", "<", ">", r"\odot", r"\leq", r"\geq", r"\neq", r"\to", r"\in"), 2.2),
    **dict.fromkeys(("(", ")", "[", "]", ",", "|", "'", r"\,", "\\ "), 0.7),
    **dict.fromkeys((r"\exp", r"\log", r"\sin", r"\cos", r"\max", r"\min", r"\dots"), 3.0),
    **dict.fromkeys((r"\hat", r"\bar", r"\tilde", r"\mathrm", r"\text", r"\operatorname", r"\mathbf"), 0.0),
    **{r"\tanh": 3.8, r"\qquad": 3.6, r"\quad": 1.8, r"\sqrt": 1.8, r"\Delta": 1.5, r"\cdot": 1.4},
}


def width(tex: str) -> float:
    """About how many letters wide a formula is."""
    return _row(_TOKEN.findall(tex)[::-1])


def _row(tokens: list[str]) -> float:
    """The width up to the end of the group. `tokens` is reversed, and is used up."""
    widest = total = 0.0
    while tokens and tokens[-1] != "}" and not tokens[-1].startswith(r"\end"):
        if tokens[-1] == "\\\\":
            tokens.pop()
            widest, total = max(widest, total), 0.0
        else:
            total += _scripted(tokens)
    return max(widest, total)


def _scripted(tokens: list[str]) -> float:
    limits = tokens[-1] in _BIG
    base, scripts = _item(tokens), 0.0
    while len(tokens) > 1 and tokens[-1] in ("^", "_"):
        tokens.pop()
        scripts = max(scripts, 0.68 * _item(tokens))
    return max(3.0, scripts) if limits else base + scripts


def _item(tokens: list[str]) -> float:
    token = tokens.pop()
    if token == "{" or token.startswith(r"\begin"):
        inner = _row(tokens)
        del tokens[-1:]
        return inner + 6 * (token != "{")
    if token == r"\frac":
        return max(_item(tokens), _item(tokens)) + 0.7
    if token.startswith((r"\left", r"\right")):
        return 1.6
    return _WIDTHS.get(
        token, 1.5 if token.isupper() or token in "mw" else 2.0 if ord(token[0]) > 0x2E80 else 1.0
    )


@dataclass(frozen=True)
class _Break:
    position: int
    brackets: int  # how many are open there
    in_sum: bool  # before a + or −, and not inside a product


def _breaks(tex: str) -> Iterator[_Break]:
    braces, brackets, previous = 0, 0, ""
    for match in _TOKEN.finditer(tex):
        token, spaced = match[0], tex[match.start() - 1 : match.start()] == " "
        before = tex[: match.start()].rstrip()
        if not braces and spaced:
            if token in ("+", "-") and not re.search(r"[(\[]$", before):
                yield _Break(match.start(), brackets, True)
            elif (
                token in (r"\frac", r"\sum", r"\left(", "(")
                and before[-1:] in ("}", ")")
                and previous not in _BIG
            ):
                yield _Break(match.start(), brackets, False)
        previous = previous if braces or token in "^_{" else token
        braces += token == "{" or token.startswith(r"\begin")
        braces -= token == "}" or token.startswith(r"\end")
        if not braces:
            brackets += token in ("(", "[") or token.startswith(r"\left")
            brackets -= token in (")", "]") or token.startswith(r"\right")


def broken(tex: str, room: float) -> list[str]:
    """`tex` on lines no wider than `room`, broken at the outermost + or − that will do."""
    if width(tex) <= room:
        return [tex]
    breaks, lines, start = list(_breaks(tex)), [], 0
    while width(tex[start:]) > room:
        later = [b for b in breaks if b.position > start]
        fitting = [b for b in later if width(tex[start : b.position]) <= room] or later[:1]
        if not fitting:
            break
        full = [b for b in fitting if width(tex[start : b.position]) > room / 4] or fitting
        end = min(full, key=lambda b: (b.brackets + 0.9 * (not b.in_sum), -b.position)).position
        lines.append(tex[start:end].strip())
        start = end
    first, *rest = map(_self_contained, [*lines, tex[start:]])
    return [first, *(line if line[0] in "+-" else rf"\cdot {line}" for line in rest)]


def _self_contained(line: str) -> str:
    """`\\left` and `\\right` cannot span rows, so one that lacks its partner gets a fixed size."""
    opened: list[re.Match[str]] = []
    alone = []
    for match in re.finditer(r"\\(left|right)(?![a-z])", line):
        if match[1] == "left":
            opened.append(match)
        elif opened:
            opened.pop()
        else:
            alone.append(match)
    for match in sorted(opened + alone, key=lambda m: -m.start()):
        line = line[: match.start()] + rf"\Bigg{match[1][0]}" + line[match.end() :]
    return line


def rows(display: Display) -> list[str]:
    """The rows of an `align`."""
    room = max(LINE - max(width(equation.sides[0]) for equation in display.equations), LINE / 2)
    return [row for equation in display.equations for row in _rows(equation, room)]


def _rows(equation: Equation, room: float) -> list[str]:
    left, *sides = equation.sides
    remark = rf" \qquad {equation.remark}" if equation.remark else ""
    if width(line := " = ".join(sides) + remark) <= room and len(sides) < 3:
        return [f"{left} &= {line}"]
    found = []
    for n, side in enumerate(sides, 1):
        first, *rest = broken(side, room - (width(remark) if n == len(sides) else 0) - 2)
        found += [f"&= {first}", *(rf"&\quad {line}" for line in rest)]
    found[0] = f"{left} {found[0]}"
    found[-1] += remark
    return found


def aligned(display: Display) -> str:
    """A display as one formula."""
    lines = rows(display)
    if len(lines) == 1:
        return lines[0].replace(" &= ", " = ", 1)
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"
