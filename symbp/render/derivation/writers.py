"""A document as LaTeX or as Markdown."""

import re

from symbp.printing.tex import escape
from symbp.render.derivation.document import Block, Display, Document, Heading, Items, Math, Paragraph, Words
from symbp.render.derivation.layout import aligned, rows

_PREAMBLE = r"""\usepackage[margin=2.4cm]{geometry}
\usepackage{amsmath,amssymb}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.5em}
\setlength{\emergencystretch}{6em}"""


_ROWS_KEPT_TOGETHER = 6  # a longer display may run on to the next page


class Markdown(str):
    """Text that Jupyter shows typeset."""

    def _repr_markdown_(self) -> str:
        return str(self)


def to_tex(document: Document) -> str:
    givens = "".join(f"% symbp: given {given}\n" for given in document.givens)
    body = ""
    for block in document.blocks:
        # A blank line before a display would leave an empty line on the page.
        gap = "\n" if isinstance(block, Display) else "\n\n"
        body += gap * bool(body) + text if (text := _tex_block(block, document.fragment)) else ""
    if document.fragment:
        return f"{givens}{body}\n"
    title = escape(document.title)
    # pdflatex knows only Latin letters; any other in a user's names needs xelatex as well.
    unicode = document.lang == "zh" or any(ord(c) > 0xFF for c in title + body)
    engine, kind = ("xelatex", "ctexart") if unicode else ("pdflatex", "article")
    options = "11pt,a4paper" + ",scheme=plain" * unicode
    return (
        f"% !TeX program = {engine}\n\\documentclass[{options}]{{{kind}}}\n{_PREAMBLE}\n"
        f"\\begin{{document}}\n\\section*{{\\LARGE {title}}}\n\n{body}\n\n\\end{{document}}\n"
    )


def _tex_words(words: Words) -> str:
    return "".join(f"${part.tex}$" if isinstance(part, Math) else escape(part) for part in words)


def _tex_block(block: Block, bare: bool) -> str:
    if isinstance(block, Heading):
        return rf"\{'sub' * (block.level - 1)}section*{{{_tex_words(block.words)}}}"
    if isinstance(block, Paragraph):
        return _tex_words(block.words)
    if isinstance(block, Items):
        items = "".join(f"\\item {_tex_words(item)}\n" for item in block.items)
        tight = r"\setlength{\itemsep}{0pt}\setlength{\parskip}{2pt}"
        return f"\\begin{{itemize}}\n{tight}\n{items}\\end{{itemize}}"
    if isinstance(block, Display):
        lines = rows(block)
        display = "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}"
        short = bare or len(lines) <= _ROWS_KEPT_TOGETHER
        return display if short else f"{{\\allowdisplaybreaks\n{display}}}"
    return ""


def to_markdown(document: Document) -> str:
    givens = "\n".join(f"<!-- symbp: given {given.replace('--', '- -')} -->" for given in document.givens)
    title = "" if document.fragment else f"# {_markdown_words((document.title,))}"
    return "\n\n".join(filter(None, [title, givens, *map(_markdown_block, document.blocks)])) + "\n"


def _markdown_text(text: str) -> str:
    """Entities, since a backslash before a bracket would open math."""
    text = "".join(c if c.isprintable() else " " for c in text)
    return re.sub(r"[\\`*_\[\]<>$#|&~]", lambda match: f"&#{ord(match[0])};", text)


def _markdown_words(words: Words) -> str:
    return "".join(f"${part.tex}$" if isinstance(part, Math) else _markdown_text(part) for part in words)


def _markdown_block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"{'#' * (block.level + 1)} {_markdown_words(block.words)}"
    if isinstance(block, Paragraph):
        return _markdown_words(block.words)
    if isinstance(block, Items):
        return "\n".join(f"- {_markdown_words(item)}" for item in block.items)
    return f"$$\n{aligned(block)}\n$$" if isinstance(block, Display) else ""
