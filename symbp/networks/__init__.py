"""The built-in networks, and `load`, which turns whatever names a network into one.

Each built-in is a module with a `build` function. They load on use, so that listing them needs no SymPy.
"""

import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from symbp.errors import InputError

if TYPE_CHECKING:
    from symbp.network import Network

DEFAULT = "watermelon"
DESCRIPTIONS = {
    "watermelon": "one hidden layer of sigmoid units (Zhou Zhihua, Machine Learning, section 5.3)",
    "softmax": "softmax regression with the cross-entropy loss",
    "mlp": "a multilayer perceptron; Python chooses its depth and activation",
    "rbf": "Gaussian radial basis functions, with their weights, centres and widths",
    "layernorm": "layer normalisation, under any loss",
    "batchnorm": "batch normalisation, under any loss",
    "batchnorm-unit": "batch normalisation of one unit, in the original paper's notation",
    "rmsnorm": "root-mean-square normalisation, under any loss",
    "attention": "scaled dot-product attention with FlashAttention's backward pass, under any loss",
    "lstm-cell": "one step of a long short-term memory, under any loss",
    "conv1d": "a one-dimensional convolution without padding, under any loss",
    "deep": "the four equations of backpropagation, for every depth, activation and loss",
    "rnn": "backpropagation through time, for every length of sequence",
}
NAMES = tuple(DESCRIPTIONS)
# A module called `mlp` would hide the function below.
_MODULES = {"mlp": "multilayer"}


def load(spec: str | os.PathLike[str] | Network = DEFAULT, **options: Any) -> Network:
    """A fresh network from a built-in's name, a file of notes, or a `Network`.

    For notes, `inputs`, `targets`, `output`, `parameters`, `constants`, `loss` and `given` settle what
    they leave open.
    """
    if isinstance(spec, str) and spec in DESCRIPTIONS:
        return _build(spec, options)
    if isinstance(spec, str | os.PathLike):
        return _read(spec, options)
    from symbp.network import Network

    if not isinstance(spec, Network):
        raise InputError(f"a network is a built-in's name, a file of notes or a Network, not {spec!r}")
    if options:
        raise InputError(f"{spec.name} is already defined, so it takes no option {', '.join(options)}")
    return spec.copy()


def mlp(
    layers: int = 3, activation: str | Callable[..., Any] | None = "tanh", output: str = "linear"
) -> Network:
    """A perceptron with `layers` weight matrices W1, W2, ... and biases b1, b2, ...

    `activation` is "sigmoid", "tanh", "relu", "softplus", a function of one SymPy expression, or None for
    any smooth function. `output` is "linear" or "sigmoid" (squared error), or "softmax" (cross-entropy).
    """
    return load("mlp", layers=layers, activation=activation, output=output)


def _build(name: str, options: dict[str, Any]) -> Network:
    build = import_module(f"{__name__}.{_MODULES.get(name, name.replace('-', '_'))}").build
    _check_options(f"the built-in network {name}", build, options)
    network: Network = build(**options)
    network.description = DESCRIPTIONS[name]
    return network


def _read(spec: str | os.PathLike[str], options: dict[str, Any]) -> Network:
    path = Path(spec)
    # A bare word that is no file was meant as a name; the reader explains every other failure.
    if not (path.suffix or len(path.parts) > 1 or spec == "-" or (path.name and os.path.exists(path))):
        raise InputError(_unknown(os.fspath(spec)))
    if spec != "-" and os.path.isdir(path):
        raise InputError(f"{path} is a folder; a network comes from one file of notes")
    from symbp.notes.learning import read_network

    _check_options("a file of notes", read_network, options)
    return read_network(path, **options)


def _check_options(what: str, function: Callable[..., Any], options: dict[str, Any]) -> None:
    from inspect import signature

    known = [p.name for p in signature(function).parameters.values() if p.default is not p.empty]
    if unknown := [option for option in options if option not in known]:
        takes = f"; it has {', '.join(known)}" if known else ""
        raise InputError(f"{what} has no option {', '.join(unknown)}{takes}")


def _unknown(word: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word.lower(), NAMES, n=1)
    hint = f"did you mean {close[0]}?" if close else f"the built-in networks are {', '.join(NAMES)}"
    return f"{word!r} is neither a built-in network nor a file; {hint}"
