"""Short forms, backward passes and derivations. Nothing here is trusted: the kernel proves each proposal."""

from symbp.explain.formulas import BackwardPass, Formula

__all__ = ["BackwardPass", "Formula"]
