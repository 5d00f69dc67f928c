"""Learn the network from the forward equations in your notes, and judge every `=` in them."""

import argparse
import os
import shutil
import sys
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from symbp.cli import workers
from symbp.cli.output import add_output_option, check_destination, complain, emit
from symbp.errors import InputError, SymbpError
from symbp.results import FileReport, Status, exit_status

if TYPE_CHECKING:
    from symbp.render.report import Terminal

STDIN = "-"
_FORMAT_OF_SUFFIX = {".html": "html", ".htm": "html", ".json": "json"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="Markdown, .txt, .tex or .ipynb; a folder means the notes under it, and - standard input",
    )
    parser.add_argument(
        "--network",
        metavar="NAME|FILE|none",
        help="where missing definitions come from; default: a built-in network in the same notation",
    )
    parser.add_argument(
        "--given",
        action="append",
        default=[],
        metavar="LATEX",
        help="a missing definition or fact, such as 'f is the sigmoid'; may be repeated",
    )
    parser.add_argument(
        "--format",
        choices=("text", "json", "html", "github"),
        help="default: by the ending of -o's FILE, else text",
    )
    parser.add_argument(
        "--fail-on",
        choices=("unproved", "refuted"),
        default="unproved",
        help="with 'refuted', the exit status is 1 if a step is refuted and 0 otherwise",
    )
    add_output_option(parser)


def run(args: argparse.Namespace) -> int:
    from symbp.notes.syntax import find_notes

    if "" in args.files:
        raise InputError("the name of a file is empty")
    paths = find_notes(args.files)
    check_destination(args.output_file, [*paths, *filter(None, [args.network])])
    if args.network or args.given:
        from symbp.notes.checking import check

        check("$x$", args.network, args.given)  # a bad option is one bad call, not a fault of every file
    form = args.format or _FORMAT_OF_SUFFIX.get(Path(args.output_file or "").suffix.lower(), "text")
    pending = _each(partial(_check, network=args.network, given=tuple(args.given)), paths)
    if form == "text" and args.output_file in (None, "-"):
        with closing(pending):
            reports = _print_as_they_come(pending)
    else:
        reports = list(pending)
        emit(_renderer(form)(reports), args.output_file)
    # A mistyped path must not pass for notes with nothing refuted.
    if args.fail_on == "refuted" and all(path == STDIN or os.path.lexists(path) for path in paths):
        return Status.REFUTED if any(report.counts["refuted"] for report in reports) else Status.PROVED
    return exit_status(reports)


def _check(path: str, network: str | None, given: tuple[str, ...]) -> FileReport:
    """One file's report. Whatever goes wrong with it, the other files are still checked."""
    from symbp.notes.checking import check

    name = "<stdin>" if path == STDIN else path
    try:
        return replace(check(STDIN if path == STDIN else Path(path), network, given), path=name)
    except SymbpError as error:
        return FileReport(name, error=str(error).removeprefix(f"{Path(name)}: "))
    except MemoryError:
        return FileReport(name, error="there is not enough memory to check it")
    except Exception as error:
        return FileReport(name, error=f"a fault in symbp, not in this file: {error!r}")


def _each(check: Callable[[str], FileReport], paths: Sequence[str]) -> Generator[FileReport]:
    """The reports in the order of `paths`. Errors go to standard error as they come, whatever the format."""
    count = workers.needed(paths)
    for report in workers.in_parallel(check, paths, count) if count > 1 else map(check, paths):
        if report.error is not None:
            complain(f"{report.path}: {report.error}")
        yield report


def _print_as_they_come(pending: Iterable[FileReport]) -> list[FileReport]:
    from symbp.render.report import count_line, file_text

    terminal, reports = _terminal(), []
    for report in pending:
        reports.append(report)
        if report.error is None:
            print(file_text(report, terminal), end="", flush=True)
    if len(reports) != 1 or reports[0].error is None:
        print(count_line(reports, terminal), end="")
    return reports


def _terminal() -> Terminal:
    from symbp.render.report import Terminal

    out = sys.stdout
    plain = Terminal(encoding=out.encoding or "utf-8", errors=out.errors or "backslashreplace")
    if not out.isatty():
        return plain
    colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return replace(plain, columns=max(40, shutil.get_terminal_size().columns), colour=colour)


def _renderer(form: str) -> Callable[[Sequence[FileReport]], str]:
    if form == "html":
        from symbp.render.html import html_report

        return html_report
    from symbp.render import report, report_github, report_json

    return {"json": report_json.json_report, "github": report_github.github_report}.get(
        form, report.text_report
    )
