"""Short forms, backward passes and derivations. Nothing here is trusted: the kernel proves each proposal.

In reading order:

    proving     the one door from proposals to proofs
    scopes      what the ranges of indices say about conditions on them
    algebra     sums of products that keep their brackets
    shortening  the search for a short form
    wording     from those terms to a formula for people
    slopes      the derivatives of activations
    staging     names for the steps that a definition hides
    sweep       the derivative of the loss by each quantity
    closed      `closed_form`
    formulas    what a backward pass is made of
    backward    `backward_pass`
    chains      equalities, proved link by link
    links       which entries an entry feeds
    steps       the working for one derivative
    derivation  all the steps, as data
    repair/     what is wrong in a refuted step, and how to mend it
"""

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
