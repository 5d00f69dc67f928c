"""Write the derivation of a network's backward pass, as a teacher would. Every step is proved first."""

import argparse
from pathlib import Path

from symbp.cli.network_options import add_network_arguments, chosen_network
from symbp.cli.output import emit

_FORMAT_OF_SUFFIX = {".md": "markdown", ".markdown": "markdown", ".html": "html", ".htm": "html"}


def configure(parser: argparse.ArgumentParser) -> None:
    add_network_arguments(parser)
    parser.add_argument(
        "--format", choices=("tex", "markdown", "html"), help="default: by the ending of -o's FILE, else tex"
    )
    parser.add_argument("--lang", choices=("en", "zh"), default="en", help="the language of the prose")
    parser.add_argument("--brief", action="store_true", help="only the results, ready to paste")
    parser.add_argument("--matrix", action="store_true", help="matrix notation in place of indices")


def run(args: argparse.Namespace) -> int:
    network = chosen_network(args)
    from symbp.render.derivation import latex

    form = args.format or _FORMAT_OF_SUFFIX.get(Path(args.output_file or "").suffix.lower(), "tex")
    text = latex(network, format=form, lang=args.lang, brief=args.brief, matrix=args.matrix)
    emit(str(text), args.output_file)
    return 0
