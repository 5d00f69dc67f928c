"""List the built-in networks. Any of them can stand for NETWORK in the other commands."""

import argparse

from symbp.networks import DESCRIPTIONS


def configure(parser: argparse.ArgumentParser) -> None:
    """There are no options."""


def run(args: argparse.Namespace) -> int:
    width = max(map(len, DESCRIPTIONS))
    for name, description in DESCRIPTIONS.items():
        print(f"{name:<{width}}  {description}")
    return 0
