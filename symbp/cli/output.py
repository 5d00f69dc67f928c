"""Where a command's text goes: any console, or a file that is never left half written."""

import argparse
import codecs
import io
import os
import sys
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from symbp.errors import InputError
from symbp.files import write_atomically

_PLAIN = {"∂": "d", "Σ": "Sum", "Π": "Prod", "−": "-", "′": "'", "·": "*", "×": "x", "…": "...", "→": "->"}
_PLAIN |= {"≠": "!=", "≤": "<=", "≥": ">=", "√": "sqrt", "⊙": "(.)", "²": "^2", "³": "^3", "ŷ": "y_hat"}
_PLAIN |= {"\N{COMBINING CIRCUMFLEX ACCENT}": "_hat", "½": "1/2"}


def _spell(character: str) -> str:
    """A character that the console lacks, in ASCII: by its name if it is Greek, else by its number."""
    words = unicodedata.name(character, "").split()
    if character not in _PLAIN and words[:1] == ["GREEK"] and words[2:3] == ["LETTER"]:
        return words[-1].title() if character.isupper() else words[-1].lower()
    return _PLAIN.get(character) or character.encode("ascii", "backslashreplace").decode()


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    return "".join(map(_spell, error.object[error.start : error.end])), error.end


def prepare_console() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller, who wants only the exit status
            setattr(sys, name, io.StringIO())
    codecs.register_error("symbp.spell", _spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="symbp.spell")


def complain(message: str) -> None:
    """One line on standard error. It may quote a file, so control characters are spelled out."""
    shown = "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in message)
    print(f"symbp: {shown}", file=sys.stderr)


def add_output_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output-file", metavar="FILE", help="write to FILE, not to standard output")


def check_destination(path: str | None, inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Refuse a destination that is an input or cannot be a file. Call it first, so that no work is lost."""
    if path is None or path == "-":
        return
    if os.path.isdir(path or ".") or path.endswith(("/", os.sep)):
        raise InputError(f"cannot write {path!r}: it is a folder")
    if path.lower().endswith(".pdf"):
        raise InputError(f"will not write text into {path}; for a PDF, write a .tex file and compile it")
    if not os.path.isdir(Path(path).parent):
        raise InputError(f"cannot write {path}: there is no folder {Path(path).parent}")
    if os.path.isfile(path) and any(_reads(os.fspath(source), path) for source in inputs):
        raise InputError(f"will not overwrite {path}, which is an input; give -o another name")


def _reads(source: str, path: str) -> bool:
    """Whether reading `source` reads the file `path`: itself, as standard input, or by `\\input`."""
    from symbp.notes.syntax.files import included_files

    with suppress(OSError):
        if os.path.samestat(os.fstat(0) if source == "-" else os.stat(source), os.stat(path)):
            return True
    return path.lower().endswith(".tex") and os.path.realpath(path) in included_files(source)


def emit(text: str, path: str | None = None, *, document: bool = True) -> None:
    """Write `text` to `path`, or to standard output.

    A `document` (LaTeX, HTML, JSON, code) is UTF-8 even through a pipe; other text follows the console.
    """
    text = text if text.endswith("\n") else text + "\n"
    data = text.encode("utf-8", "backslashreplace")
    if path is not None and path != "-":
        write_atomically(path, data)
    elif document and isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
    else:
        sys.stdout.write(text)
