"""Notes as documents: from files, folders, standard input and strings."""

import json
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

import chardet

from symbp.errors import InputError, LimitError
from symbp.notes.syntax import limits
from symbp.notes.syntax.builder import Builder
from symbp.notes.syntax.document import Document
from symbp.notes.syntax.latex import scan_latex
from symbp.notes.syntax.macros import Macros
from symbp.notes.syntax.markdown import scan_markdown
from symbp.notes.syntax.source import Source, Span
from symbp.notes.syntax.tokens import UnreadableError, lex_math
from symbp.notes.syntax.tree import Statement

SUFFIXES = (".md", ".markdown", ".mdx", ".qmd", ".rmd", ".txt", ".tex", ".ipynb")

# chardet tells these apart; charset-normalizer takes short UTF-8 with "·" or "∂" in it for GBK.
# With cp1252 among them, GBK that is mostly formulas would be taken for it, and its conditions lost.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030"]
_SKIPPED_FOLDERS = {"node_modules", "site-packages", "__pycache__", "venv"}
_INVISIBLE = re.compile("[\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufeff\u00ad\ud800-\udfff]")
_ODD_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000\x0b\x0c\x1a]")
_IS_LATEX = re.compile(r"^[ \t]*\\(?:documentclass|begin\{document\}|(?:sub)*section\*?\{)", re.MULTILINE)
_MAY_INPUT = re.compile(r"\\(?:input|include|subfile)\b")
_IN_WORDS = re.compile(r"\$|\\[(\[]|^[^=]*(?:\s(?:is|are|be|use|uses)\s|[\u4e00-\u9fff])|^[^=\\<>]*$")


def find_notes(paths: Iterable[str | os.PathLike[str]]) -> list[str]:
    """The paths, with each folder replaced by the notes under it. A folder with none stays, to be refused.

    No file comes twice, and one that another inputs is left to that document, which has its definitions.
    """
    found: list[str] = []
    for path in (os.fspath(given) for given in paths):
        notes = []
        for folder, folders, names in os.walk(path) if path != "-" else ():
            folders[:] = sorted(name for name in folders if name[0] != "." and name not in _SKIPPED_FOLDERS)
            notes += [
                os.path.join(folder, name)
                for name in sorted(names)
                if name.lower().endswith(SUFFIXES) and not name.startswith((".", "~$"))
            ]
        found += [note for note in notes if os.path.isfile(note)] or [path]  # a pipe would never end
    named: dict[str, str] = {}
    for path in found:
        named.setdefault(os.path.realpath(path), path)
    for real, path in list(named.items()) if len(named) > 1 else ():
        for included in included_files(path) if real in named else ():
            named.pop(included, None)
    return list(named.values())


def included_files(path: str) -> set[str]:
    """The real paths of the files that a .tex document inputs; none if it cannot be read."""
    if not (path.lower().endswith(".tex") and os.path.isfile(path)):
        return set()
    try:
        text = _load(path)
        inputs = _Inputs(path, Path(path).parent, len(text))
        if _MAY_INPUT.search(text):
            scan_latex(_source(text, path), Builder(path, _given, Macros()), inputs.include)
    except InputError:
        return set()
    return inputs.seen - {os.path.realpath(path)}


def read_file(path: str | os.PathLike[str]) -> Document:
    """The notes in a file; "-" is standard input. Raises `InputError` with the path and the cause."""
    name = os.fspath(path)
    if name == "-":
        if sys.stdin is None:
            raise InputError("<stdin>: standard input is closed")
        return _read(_decode(sys.stdin.buffer.read(limits.FILE_BYTES + 1), "<stdin>"), "<stdin>", Path.cwd())
    return _read(_load(name), name, Path(name).parent)


def read_text(text: str, path: str = "<text>") -> Document:
    """The notes in a string. The suffix of `path` tells the format, or else the text does."""
    return _read(text, path, None)


def read_given(text: str, path: str = "--given") -> Document:
    """One formula without delimiters, or a statement in words."""
    source = _source(text, path)
    return _given(Span(source, 0, len(source.text)), Macros())


def parse(latex: str) -> tuple[Statement, ...]:
    """The statements of one formula, given without delimiters."""
    source = _source(latex, "<formula>")
    formulas = _formula(Span(source, 0, len(source.text)), Macros()).formulas
    return formulas[0].statements if formulas else ()


def _given(span: Span, macros: Macros) -> Document:
    if not _IN_WORDS.search(re.sub(r"\\text\w*\{[^{}]*\}", "", span.text)):
        return _formula(span, macros)
    builder = Builder(span.path, _formula, macros)
    scan_markdown(span.source, builder, span.start, span.end)
    return builder.finish()


def _formula(span: Span, macros: Macros) -> Document:
    builder = Builder(span.path, _formula, macros)
    builder.math(macros.expand(lex_math(span.source, span.text, span.start)), span, True)
    return builder.finish()


def _load(name: str) -> str:
    if os.path.isdir(name):
        raise InputError(f"{name}: the folder holds no notes (.md, .txt, .tex or .ipynb)")
    try:
        with open(name, "rb") as file:
            return _decode(file.read(limits.FILE_BYTES + 1), name)
    except OSError as error:
        raise InputError(f"{name}: {(error.strerror or 'cannot be read').lower()}") from None


def _decode(data: bytes, name: str) -> str:
    if len(data) > limits.FILE_BYTES:
        raise LimitError(f"{name}: the file is larger than the limit of {limits.FILE_BYTES // 10**6} MB")
    if data.startswith(b"%PDF"):
        raise InputError(f"{name}: this is a PDF; give the Markdown or LaTeX that it was made from")
    if data.startswith(b"PK\x03\x04"):
        raise InputError(f"{name}: this is a zip archive or a Word file; save the notes as Markdown or LaTeX")
    encoding = chardet.detect(
        data, max_bytes=limits.FILE_BYTES, include_encodings=_ENCODINGS, no_match_encoding="utf-8"
    )["encoding"]
    if encoding is None:
        raise InputError(f"{name}: this is a binary file, not text")
    text = data.decode(encoding, "replace")
    if control := re.search("[\x00-\x06]", text):
        where = f"line {text.count('\n', 0, control.start()) + 1} has the control character {control[0]!r}"
        raise InputError(f"{name}: this is a binary file, not text: {where}")
    if not text.strip("\ufeff \t\r\n"):
        raise InputError(f"{name}: the file is empty")
    return text


def _source(text: str, path: str, cell: int | str | None = None) -> Source:
    text = re.sub(r"(?<=;base64,)[\w+/=]+", "", text)  # embedded pictures are no text
    if len(text) > limits.TEXT_CHARACTERS:
        raise LimitError(
            f"{path}: the text is longer than the limit of {limits.TEXT_CHARACTERS:,} characters"
        )
    text = re.sub("\r+\n|[\r\u2028\u2029\x85]", "\n", text)
    return Source(path, _ODD_SPACES.sub(" ", _INVISIBLE.sub("", text)), cell)


def _read(text: str, path: str, folder: Path | None) -> Document:
    suffix = Path(path).suffix.lower()
    builder = Builder(path, _given, Macros())
    if suffix == ".ipynb" or (
        suffix not in SUFFIXES and re.match(r'\W*\{\s*"(?:cells|metadata|nbformat)"', text)
    ):
        for source in _cells(text, path):
            scan_markdown(source, builder)
    elif suffix == ".tex" or (
        suffix in ("", ".txt", ".ltx", ".latex") and _IS_LATEX.search(text) and "```" not in text
    ):
        scan_latex(_source(text, path), builder, _Inputs(path, folder, len(text)).include)
    else:
        scan_markdown(_source(text, path), builder)
    return builder.finish()


def _cells(text: str, path: str) -> list[Source]:
    """The Markdown cells of a notebook, numbered among all its cells."""
    try:
        notebook = json.loads(text.lstrip("\ufeff"))
        cells = notebook["cells"] if "cells" in notebook else notebook["worksheets"][0]["cells"]
        texts = {
            n: "".join(cell["source"]) for n, cell in enumerate(cells, 1) if cell["cell_type"] == "markdown"
        }
    except json.JSONDecodeError as error:
        if not error.doc.lstrip().startswith("{"):
            raise InputError(f"{path}: the notebook is broken: it does not hold JSON") from None
        cause = re.sub("( starting)? at$", "", error.msg[0].lower() + error.msg[1:])
        raise InputError(f"{path}: the notebook is broken at line {error.lineno}: {cause}") from None
    except LookupError, TypeError, ValueError, RecursionError:
        raise InputError(f"{path}: the notebook is broken: it has no well-formed list of cells") from None
    _source("".join(texts.values()), path)
    return [_source(cell, path, n) for n, cell in texts.items()]


class _Inputs:
    """Opens the files that a document inputs: only .tex files under its own folder, each once."""

    def __init__(self, path: str, folder: Path | None, size: int) -> None:
        self.folder, self.size = folder, size
        self.seen = {os.path.realpath(path)}

    def include(self, name: str, at: Span) -> Source | None:
        refusal = UnreadableError(
            at,
            f"`{name}` is not a .tex file under the document's own folder, so it was not read",
            "copy it there, or paste in what it holds",
        )
        if self.folder is None or not name.isprintable():
            raise refusal
        path = self.folder / (name if name.lower().endswith(".tex") else name + ".tex")
        real = Path(os.path.realpath(path))
        inside = real.is_relative_to(os.path.realpath(self.folder))
        if not (inside and real.suffix.lower() == ".tex" and os.path.isfile(real)):
            raise refusal
        if str(real) in self.seen:
            return None
        self.seen.add(str(real))
        text = _load(str(path)) if real.stat().st_size else ""
        self.size += len(text)
        if len(self.seen) - 1 > limits.INPUT_FILES or self.size > limits.TEXT_CHARACTERS:
            sizes = f"{limits.INPUT_FILES} files or {limits.TEXT_CHARACTERS:,} characters"
            raise LimitError(
                f"{at.path}: `{name}` on line {at.line} takes the document past the limit of {sizes}"
            )
        return _source(text, str(path), str(path))
