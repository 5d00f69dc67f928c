"""Write a stand-alone NumPy module (forward, gradients, update) from a network's proved gradients."""

import argparse

from symbp.cli.network_options import add_network_arguments, chosen_network
from symbp.cli.output import emit


def configure(parser: argparse.ArgumentParser) -> None:
    add_network_arguments(parser)


def run(args: argparse.Namespace) -> int:
    network = chosen_network(args)
    from symbp.training.standalone import module_source

    emit(module_source(network), args.output_file)
    return 0
