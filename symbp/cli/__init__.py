"""The `symbp` command: arguments in, an exit status out.

Each subcommand is a module with `configure(parser)` and `run(args) -> int`. It imports what it needs inside
`run`, so that `symbp --help` starts without SymPy.
"""

import argparse
import atexit
import gc
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from symbp import __version__
from symbp.cli.output import complain, prepare_console
from symbp.errors import SymbpError, UnprovedError
from symbp.results import Status

COMMANDS = {
    "check": "find the wrong step in a derivation",
    "verify": "prove a network's gradients for all sizes",
    "latex": "write the derivation of a network's backward pass",
    "code": "write a stand-alone NumPy module from the proved gradients",
    "networks": "list the built-in networks",
}
EPILOG = """\
examples:
  symbp verify                       see backpropagation proved
  symbp check notes.md               judge every step of your own notes
  symbp latex forward.md -o bp.tex   get the backward pass of your forward pass

exit status: 0 everything proved; 1 something refuted; 2 a bad call or an unreadable file;
3 nothing refuted, but something undecided or unread, or nothing to check"""
# What a shell reports for a process that SIGINT or SIGPIPE ended.
INTERRUPTED, PIPE_CLOSED = 130, 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        complain(f"{message} (see {self.prog} --help)")
        sys.exit(Status.ERROR)


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="symbp",
        description="Prove backpropagation, write it out, and find the wrong step in your notes.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"symbp {__version__}")
    commands = top.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        module = import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=summary, description=module.__doc__)
        module.configure(command)
        command.set_defaults(run=module.run)
    return top


def main(argv: Sequence[str] | None = None) -> int:
    # Loading SymPy makes many objects and next to no garbage, so the collector's passes are wasted on it.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    prepare_console()
    try:
        status = _run(argv)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would flush once more at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except KeyboardInterrupt:
        complain("interrupted")
        return INTERRUPTED
    except UnprovedError as error:
        complain(str(error))
        return Status.UNSETTLED
    except SymbpError as error:
        complain(str(error))
        return Status.ERROR
    except OSError as error:
        complain(re.sub(r"^\[\w+ \d+\] ", "", str(error)))
        return Status.ERROR
    except Exception:
        # Python's own status for a crash is 1, which here would mean "refuted".
        sys.excepthook(*sys.exc_info())
        complain("this is a fault in symbp, not in your input")
        return Status.ERROR


def _run(argv: Sequence[str] | None) -> int:
    top = parser()
    args = top.parse_args(argv)
    if "run" not in args:
        top.print_help(sys.stderr)
        return Status.ERROR
    return int(args.run(args))
