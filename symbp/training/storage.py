"""A trainer's state, and its file: an .npz of plain arrays with a JSON header. It holds no pickle."""

import io
import json
import os
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from symbp import __version__
from symbp.errors import InputError
from symbp.files import write_atomically
from symbp.network import Network
from symbp.training.backend import Floats
from symbp.training.serialising import from_json, to_json
from symbp.training.settings import NAMES, Settings

FORMAT = 1
_KIND = "symbp trainer"
_GROUPS = ("parameters", "velocities", "constants")
_CURVES = ("losses", "validation")
_PLAIN = ("sizes", "depth", "flat", "columns", "float_type", "learning_rate", "backend", "best_epoch")
_DAMAGE = (
    ValueError, LookupError, TypeError, AttributeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error
)  # fmt: skip


@dataclass(frozen=True)
class Fit:
    """All that training has found, and all it needs to go on."""

    parameters: dict[str, Floats]
    velocities: dict[str, Floats]
    constants: dict[str, Floats]
    sizes: dict[str, int]
    depth: int
    flat: bool
    columns: dict[str, list[str]]
    float_type: str
    rng: np.random.Generator
    learning_rate: float = 0.0
    backend: str = "numpy"
    best_epoch: int | None = None
    losses: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype({"float32": np.float32, "float64": np.float64}[self.float_type])


def generator_at(state: Any) -> np.random.Generator:
    bits = np.random.PCG64(0)
    bits.state = state
    return np.random.Generator(bits)


def save(path: str | os.PathLike[str], network: Network, settings: Settings, fit: Fit | None) -> None:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"a trainer is saved to a path, not to a {type(path).__name__}")
    values = {name: getattr(settings, name) for name in NAMES}
    if not isinstance(values["random_state"], int):
        values["random_state"] = None
    header = {"kind": _KIND, "format": FORMAT, "symbp": __version__, "network": to_json(network)}
    header |= {"settings": values, "fit": None}
    arrays: dict[str, Any] = {}
    if fit is not None:
        # Members of the archive are numbered, since users' names need not be fit for file names.
        names = {group: list(getattr(fit, group)) for group in _GROUPS}
        header["fit"] = (
            {name: getattr(fit, name) for name in _PLAIN} | names | {"rng": fit.rng.bit_generator.state}
        )
        for group in _GROUPS:
            arrays |= {
                f"{group}_{n}": np.asarray(x, fit.dtype) for n, x in enumerate(getattr(fit, group).values())
            }
        arrays |= {curve: np.array(getattr(fit, curve), float) for curve in _CURVES}
    text = json.dumps(header, default=lambda value: np.asarray(value).tolist())
    content = io.BytesIO()
    np.savez(content, header=np.frombuffer(text.encode(), np.uint8), **arrays)
    write_atomically(path, content.getvalue())


def load(path: str | os.PathLike[str]) -> tuple[Network, dict[str, Any], Fit | None]:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"a trainer is loaded from a path, not from a {type(path).__name__}")
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if not content.startswith(b"PK"):
        raise InputError(f"{path} is {'not an .npz file' if content else 'empty'}, so it is no saved trainer")
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            if member := archive.zip.testzip():
                raise ValueError(f"the checksum of {member} is wrong")
            return _read(path, archive)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged: {error}") from None


def _read(path: object, archive: Any) -> tuple[Network, dict[str, Any], Fit | None]:
    header = json.loads(archive["header"].tobytes()) if "header" in archive else {}
    if header.get("kind") != _KIND:
        raise InputError(f"{path} is an .npz file, but not one that Trainer.save wrote")
    if header["format"] > FORMAT:
        raise InputError(
            f"{path} has format {header['format']}, and symbp {__version__} reads up to format {FORMAT}; "
            "upgrade symbp"
        )
    network, settings, saved = from_json(header["network"]), header["settings"], header["fit"]
    Settings(**settings).check()
    if saved is None:
        return network, settings, None
    groups: dict[str, Any] = {
        g: {name: archive[f"{g}_{n}"] for n, name in enumerate(saved[g])} for g in _GROUPS
    }
    curves = {curve: archive[curve].tolist() for curve in _CURVES}
    fit = Fit(**groups, **curves, **{name: saved[name] for name in _PLAIN}, rng=generator_at(saved["rng"]))
    if any(array.dtype != fit.dtype for group in groups.values() for array in group.values()):
        raise ValueError(f"an array is not of the type {fit.float_type}")
    if any(velocity.shape != fit.parameters[name].shape for name, velocity in fit.velocities.items()):
        raise ValueError("a velocity has not the shape of its parameter")
    return network, settings, fit
