"""Where the generated loops stand on each axis."""

from collections.abc import Mapping
from dataclasses import dataclass

from symbp.training.compiled.assembly import Value
from symbp.training.compiled.nests import Axis


@dataclass(frozen=True)
class Spot:
    """`lanes` positions on an axis, from `base + shift`. Only the first `valid` are sure to exist."""

    base: Value | None = None
    shift: int = 0
    lanes: int = 1
    valid: int = 1


Point = Mapping[Axis | None, Spot]
