"""Prove backpropagation derivations, check notes, and train with the proved formulas.

Names load on first use, so that `symbp --help` starts without SymPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from symbp.errors import *  # noqa: F403
    from symbp.network import *  # noqa: F403
    from symbp.networks import load as load
    from symbp.notes.checking import check as check
    from symbp.render.derivation import latex as latex
    from symbp.training import Trainer as Trainer
    from symbp.verification import verify as verify

__version__ = "0.1.0"

_HOMES = {
    "errors": "SymbpError DefinitionError InputError LimitError UnprovedError DataError DivergenceError",
    "network": "Network Index Sum Product D Direct Indicator Cases diag identity norm outer trace "
    "exp log sqrt tanh sigmoid relu softplus softmax",
    "networks": "load",
    "notes.checking": "check",
    "render.derivation": "latex",
    "training": "Trainer",
    "verification": "verify",
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names.split()}
__all__ = list(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'symbp' has no attribute {name!r}")
    return getattr(import_module(f"symbp.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
