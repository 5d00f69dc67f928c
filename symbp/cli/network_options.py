"""The NETWORK argument that `verify`, `latex` and `code` share."""

import argparse
from typing import TYPE_CHECKING

from symbp.cli.output import add_output_option, check_destination, complain
from symbp.errors import InputError
from symbp.networks import DEFAULT, NAMES, load

if TYPE_CHECKING:
    from symbp.network import Network

_OPTIONS = ("inputs", "targets", "parameters", "constants", "output", "loss", "given")


def _names(text: str) -> list[str]:
    """Names apart by commas or spaces; those inside braces, as in `w_{i,j}`, belong to a name."""
    depth, spaced = 0, []
    for character in text:
        depth += (character == "{") - (character == "}")
        spaced.append("\n" if character in ", " and depth == 0 else character)
    return [name for name in "".join(spaced).split("\n") if name]


def add_network_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "network",
        nargs="?",
        default=DEFAULT,
        metavar="NETWORK",
        help=f"a built-in network (see `symbp networks`) or a file of notes; default {DEFAULT}",
    )
    add_output_option(parser)
    notes = parser.add_argument_group("for a file of notes that leaves it open")
    for role in ("inputs", "targets", "parameters", "constants"):
        notes.add_argument(
            f"--{role}", type=_names, action="extend", metavar="NAMES", help=f"the {role}, apart by commas"
        )
    notes.add_argument("--output", metavar="NAME", help="the quantity that the network predicts")
    notes.add_argument("--loss", metavar="NAME", help="the quantity to differentiate")
    notes.add_argument(
        "--given", action="append", metavar="LATEX", help="a missing definition; may be repeated"
    )


def chosen_network(args: argparse.Namespace) -> Network:
    """The network that the arguments name, once it is clear that its result can be written."""
    options = {name: getattr(args, name) for name in _OPTIONS if getattr(args, name) is not None}
    built_in = args.network in NAMES
    if built_in and options:
        hint = "; to write a file, use -o" if "output" in options else ""
        raise InputError(
            f"--{next(iter(options))} is for a file of notes, and {args.network} is built in{hint}"
        )
    check_destination(args.output_file, [] if built_in else [args.network])
    network = load(args.network, **options)
    # The text of `verify` opens with this line itself.
    if not built_in and getattr(args, "format", None) != "text":
        complain(f"{args.network}: {network.description}")
    return network
