"""Short forms, backward passes and derivations. Nothing here is trusted: the kernel proves each proposal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from symbp.explain.formulas import BackwardPass, Formula

if TYPE_CHECKING:
    from symbp.explain.backward import backward_pass
    from symbp.explain.closed import closed_form

__all__ = ["BackwardPass", "Formula", "backward_pass", "closed_form"]

# Loaded on first use: printing a name needs neither the algebra nor the kernel.
_HOMES = {"backward_pass": "backward", "closed_form": "closed"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
