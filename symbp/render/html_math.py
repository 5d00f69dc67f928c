"""LaTeX as MathML, and the frame of a page that needs no script, font or network."""

import re
from functools import lru_cache
from html import escape

from math_core import LatexError, LatexToMathML

from symbp.render.report_story import MATH
from symbp.render.report_window import visible

_CONVERTER = LatexToMathML(fancy_error=False, allow_unreliable_rendering=True)
_CODE = re.compile("`([^`]+)`")
# In Chromium a math font's prime is a speck, so that f' passes for f. A text font's is the same everywhere.
_PRIME = re.compile("<mo((?: [lr]space=[^ <>]+)*)>(?=[′″‴]+<)")
_PRIME_STYLE = "font-family:serif;font-size:120%;position:relative;top:.35em;margin-left:.05em"
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
MATH_FONTS = (
    '"Latin Modern Math", "STIX Two Math", "Cambria Math", "Noto Sans Math", "DejaVu Math TeX Gyre", math'
)


def text(words: str) -> str:
    return escape(visible(words))


@lru_cache(maxsize=1024)
def mathml(latex: str, large: bool = False) -> str:
    """A formula within a line, at display size if `large`. One that cannot be typeset shows its source."""
    try:
        markup = _CONVERTER.convert_with_local_state(visible(latex), displaystyle=large)
    except LatexError:
        return f"<code>{text(latex)}</code>"
    markup = markup.replace('">\u20d7<', '" mathsize="60%">→<')  # browsers misplace the combining arrow
    markup = _PRIME.sub(rf'<mo\1 style="{_PRIME_STYLE}">', markup)
    return markup.replace('<math display="block"', '<math displaystyle="true"', 1)


def prose(message: str) -> str:
    """Words, with the math between dollars typeset, and source between backticks as code."""
    return "".join(
        mathml(part) if n % 2 else _CODE.sub(r"<code>\1</code>", text(part))
        for n, part in enumerate(MATH.split(message))
    )


def page(title: str, style: str, body: str, lang: str = "en") -> str:
    return (
        f'<!doctype html>\n<html lang="{lang}">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{text(title)}</title>\n<style>\n{style}</style>\n</head>\n<body>\n{body}\n</body>\n</html>\n"
    )
