"""A trainer's settings, and the checks on them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np

from symbp.errors import DataError
from symbp.training.sizes import Hidden, checked_hidden

BACKENDS = ("auto", "numpy", "numba")


@dataclass(eq=False, repr=False, kw_only=True)
class Settings:
    hidden: Hidden = None
    learning_rate: float | None = None
    batch_size: int | None = 1
    epochs: int = 1000
    shuffle: bool = True
    random_state: Any = None
    momentum: float = 0.0
    weight_decay: float = 0.0
    early_stopping: bool = False
    validation_fraction: float = 0.1
    patience: int = 10
    tol: float = 0.0
    constants: Mapping[str, Any] | None = None
    backend: str = "auto"
    progress: bool | None = None

    def check(self) -> None:
        """Settings are plain attributes that may change between fits, so each fit checks them again."""
        self.hidden = checked_hidden(self.hidden)
        if self.learning_rate is not None:
            self._real("learning_rate", "above 0", lambda x: 0 < x < inf)
        if self.batch_size is not None:
            self._whole("batch_size", 1, ", or None for all the samples")
        self._whole("epochs", 0)
        self._whole("patience", 1)
        self._real("momentum", "from 0 to below 1", lambda x: 0 <= x < 1)
        self._real("weight_decay", "from 0 up", lambda x: 0 <= x < inf)
        self._real("tol", "from 0 up", lambda x: 0 <= x < inf)
        self._real("validation_fraction", "between 0 and 1", lambda x: 0 < x < 1)
        if not isinstance(self.random_state, np.random.Generator | np.random.RandomState | None):
            self._whole("random_state", 0, ", a NumPy generator or None")
        for name in ("shuffle", "early_stopping", "progress"):
            value = getattr(self, name)
            if not isinstance(value, bool | np.bool_) and (name, value) != ("progress", None):
                raise DataError(f"{name} is True or False, not {value!r}")
        if self.backend not in BACKENDS:
            raise DataError(f"backend is one of {', '.join(BACKENDS)}, not {self.backend!r}")
        if not isinstance(self.constants, Mapping | None):
            raise DataError(f"constants is a dict from names to values, not {self.constants!r}")

    def _whole(self, name: str, least: int, also: str = "") -> None:
        value = getattr(self, name)
        if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
            raise DataError(f"{name} is a whole number from {least} up{also}, not {value!r}")
        setattr(self, name, int(value))

    def _real(self, name: str, words: str, allowed: Any) -> None:
        value = getattr(self, name)
        if not isinstance(value, Real) or isinstance(value, bool) or not allowed(value):
            raise DataError(f"{name} is a number {words}, not {value!r}")
        setattr(self, name, float(value))

    def generator(self) -> np.random.Generator:
        """Always of NumPy's default kind, so that its state can be saved."""
        seed = self.random_state
        return np.random.default_rng(seed if isinstance(seed, int | None) else list(seed.bytes(16)))

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        values = ((field, getattr(self, field.name)) for field in fields(Settings))
        return {field.name: value for field, value in values if value != field.default}


NAMES = tuple(field.name for field in fields(Settings))
