"""Proved gradients → equations → a plan → NumPy or compiled code → `Trainer`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from symbp.training.trainer import Trainer

__all__ = ["Trainer"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, since `symbp code` needs no NumPy.
    if name != "Trainer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from symbp.training.trainer import Trainer

    return Trainer
