"""The LaTeX that we print, as one line of Unicode for a terminal: `α_h = Σ_{i=1..d} v_ih x_i`."""

import re
import unicodedata
from collections import deque

_TOKEN = re.compile(r"\\(?:begin|end)\{\w+\}|\\[A-Za-z]+|\\?.", re.DOTALL)
_SIGNS = {
    "partial": "∂", "sum": "Σ", "prod": "Π", "leq": "≤", "geq": "≥", "neq": "≠", "cdot": "·", "odot": "⊙",
    "times": "×", "ell": "ℓ", "dots": "…", "top": "T", "left": "", "right": "", "quad": " ", "qquad": " ",
    "lvert": "|", "rvert": "|", "begin{cases}": "(", "end{cases}": ")", "\\": "; ", ",": " ",
    "textbackslash": "\\", "textasciicircum": "^", "textasciitilde": "~", "textless": "<", "textgreater": ">",
    "textbar": "|", ";": " ", "!": "",
}  # fmt: skip
_ACCENTS = {"hat": "\u0302", "bar": "\u0304", "tilde": "\u0303"}
_FONTS = ("text", "mathrm", "operatorname", "mathbf", "mathbb", "mathcal", "boldsymbol")
_POWERS = {"2": "²", "3": "³"}


def plain(latex: str) -> str:
    text = _group(deque(_TOKEN.findall(latex.replace(r"\left| ", "|").replace(r" \right|", "|"))))
    text = re.sub(r"(?<=[(\[∂Δ]) +| +(?=[)\];])", "", re.sub(" +", " ", text)).replace(
        "if otherwise", "otherwise"
    )
    return unicodedata.normalize("NFC", text.replace("-", "−").replace("'", "′").strip())


def _group(tokens: deque[str]) -> str:
    parts = []
    while tokens and tokens[0] != "}":
        parts.append(_item(tokens))
    if tokens:
        tokens.popleft()
    return "".join(parts)


def _argument(tokens: deque[str]) -> str:
    while tokens and tokens[0] == " ":
        tokens.popleft()
    return _item(tokens).strip() if tokens else ""


def _item(tokens: deque[str]) -> str:
    token = tokens.popleft()
    if token == "{":
        return _group(tokens)
    if token in "_^":
        return _script(token, _argument(tokens))
    if token == "e" and tokens and tokens[0] == "^" and "{(" not in "".join(list(tokens)[1:3]):
        tokens.popleft()
        power = _argument(tokens)
        return f"e{_POWERS[power]}" if power in _POWERS else f"exp({power})"
    if not token.startswith("\\"):
        return " if " if token == "&" else token
    return _command(token[1:], tokens)


def _command(name: str, tokens: deque[str]) -> str:
    if name == "frac":
        return _fraction(_argument(tokens), _argument(tokens), "".join(tokens))
    if name == "sqrt":
        return "√" + _enclosed(_argument(tokens), " ")
    if name in _ACCENTS:
        return _argument(tokens) + _ACCENTS[name]
    if name in _FONTS:
        return _argument(tokens)
    if name in ("sum", "prod") and tokens and tokens[0] == "_":
        bounds = []
        while tokens and tokens[0] in "_^":
            tokens.popleft()
            bounds.append(_argument(tokens).replace(" ", ""))
        return _SIGNS[name] + _script("_", "..".join(bounds))
    return _SIGNS.get(name, _greek(name))


def _greek(name: str) -> str:
    letter = name.removeprefix("var").upper().replace("LAMBDA", "LAMDA")
    try:
        return unicodedata.lookup(f"GREEK {'CAPITAL' if name[:1].isupper() else 'SMALL'} LETTER {letter}")
    except KeyError:
        return name


def _script(mark: str, text: str) -> str:
    text = text.replace(" ", "")
    if mark == "^" and text in _POWERS:
        return _POWERS[text]
    return mark + (text if re.fullmatch(r"\w+|\([^()]*\)", text) else f"{{{text}}}")


def _fraction(top: str, bottom: str, after: str) -> str:
    if top.startswith("∂") and bottom.startswith("∂"):
        return f"{top}/{bottom}"
    if (top, bottom) == ("1", "2"):
        return "½"
    text = f"{_enclosed(top, '+-Σ')}/{_enclosed(bottom, ' /')}"
    followed = re.match(r"\s*(?!\\right|\\\\|\\end|\\qquad)[\w\\(^]", after)
    return f"({text})" if followed else text


def _enclosed(text: str, loose: str) -> str:
    """`text` in brackets, if one of the `loose` characters stands outside all of its own."""
    depth = 0
    for character in text.removeprefix("-" if "-" in loose else ""):
        depth += (character in "([{") - (character in ")]}")
        if depth == 0 and character in loose:
            return f"({text})"
    return text
