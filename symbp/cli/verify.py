"""Prove a network's closed forms for all sizes, or refute them. A network without any gets them derived."""

import argparse
import re

from symbp.cli.network_options import add_network_arguments, chosen_network
from symbp.cli.output import emit


def _sizes(text: str) -> dict[str, int]:
    pairs = [re.fullmatch(r"\s*([^=\s]+)\s*=\s*([0-9]{1,18})\s*", part) for part in text.split(",")]
    sizes = {pair[1]: int(pair[2]) for pair in pairs if pair}
    if len(sizes) < len(pairs):
        raise argparse.ArgumentTypeError(f"{text!r} should give each size once, as in d=3,q=4,l=2")
    return sizes


def configure(parser: argparse.ArgumentParser) -> None:
    add_network_arguments(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.add_argument(
        "--sizes",
        type=_sizes,
        metavar="d=3,q=4,...",
        help="also write the network out at these sizes, for plain SymPy to differentiate entry by entry",
    )


def run(args: argparse.Namespace) -> int:
    network = chosen_network(args)
    from symbp.verification import verify

    result = verify(network, sizes=args.sizes)
    if args.format == "json":
        import json

        emit(json.dumps(result.as_json(), indent=2), args.output_file)
    else:
        emit(str(result), args.output_file, document=False)
    return result.status
