"""From what users pass to checked arrays. Data that is already fit to use is never copied."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symbp.errors import DataError
from symbp.network import Assumption, Size
from symbp.training.backend import Arrays, Floats
from symbp.training.plan import Plan, length_at

_BLOCK = 1 << 16  # numbers looked at in one go, so that a check needs no array the size of the data
_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Data:
    """Inputs and targets, each with the sample axis first.

    `whole` tells that the arrays came without that axis, as one sample: the network sums over its own rows.
    `flat` tells that a target with one entry came as a plain list of numbers.
    """

    arrays: dict[str, Floats]
    whole: bool
    flat: bool

    @property
    def samples(self) -> int:
        return len(next(iter(self.arrays.values())))

    @property
    def dtype(self) -> np.dtype[Any]:
        return next(iter(self.arrays.values())).dtype


def numbers(value: Any, what: str) -> Any:
    """An array of real numbers, of whatever type they have."""
    if hasattr(value, "toarray"):
        raise DataError(f"{what} is a sparse matrix; pass {what}.toarray()")
    if np.ma.is_masked(value):
        raise DataError(f"{what} has masked entries; fill or drop them")
    try:
        array = np.asarray(value)
    except ValueError:
        raise DataError(f"the rows of {what} differ in length") from None
    if array.dtype.kind == "O":
        try:
            array = array.astype(float)
        except (TypeError, ValueError, OverflowError) as error:
            raise DataError(f"{what} must hold only numbers, with none missing: {error}") from None
    if array.dtype.kind not in "biuf":
        held = {"U": "text", "S": "text", "c": "complex numbers"}.get(array.dtype.kind, str(array.dtype))
        raise DataError(f"{what} must hold real numbers, and holds {held}")
    return array


def floats(value: Any, what: str, dtype: np.dtype[Any]) -> Floats:
    """A finite array as back ends take it."""
    given = numbers(value, what)
    with np.errstate(all="ignore"):
        array: Floats = np.require(given, dtype, ["C", "A", "E"])
        flat = array.reshape(-1)
        # One pass at the speed of memory; only if that overflows are the numbers looked at one by one.
        if not np.isfinite(flat.dot(flat)):
            for start, block in _blocks(flat):
                if len(bad := np.flatnonzero(~np.isfinite(block))):
                    place = np.unravel_index(start + bad[0], array.shape)
                    found = "NaN" if np.isnan(given[place]) else given[place]
                    raise DataError(
                        f"{_at(what, place)} is {found}, and must be a finite {array.dtype} number"
                    )
    return array


def _at(name: str, place: Sequence[Any]) -> str:
    return f"{name}[{', '.join(map(str, place))}]" if len(place) else name


def _blocks(array: Floats) -> Iterator[tuple[int, Floats]]:
    rows = max(1, _BLOCK * len(array) // max(1, array.size))
    return ((start, array[start : start + rows]) for start in range(0, len(array), rows))


def read(plan: Plan, X: Any, Y: Any, dtype: np.dtype[Any] | None = None, targets: bool = True) -> Data:
    """Without a `dtype`, float32 inputs stay float32 and all else is float64."""
    given = _by_name(plan, plan.inputs, X, "X")
    if dtype is None:
        single = given and all(array.dtype.kind == "f" and array.itemsize <= 4 for _, array in given.values())
        dtype = np.dtype(np.float32 if single else np.float64)
    given |= _by_name(plan, plan.targets, Y, "Y") if targets else {}
    whole = any(_is_whole(plan, name, array) for name, (_, array) in given.items() if name in plan.inputs)
    arrays, flat = {}, False
    for name, (what, array) in given.items():
        if array.size == 0:
            raise DataError(f"{what} is empty")
        shape = plan.shapes[name][whole:]
        shaped = floats(array, what, dtype)
        if array.ndim == 1 and len(shape) == 2:
            shaped, flat = shaped[:, None], flat or name in plan.targets
        elif array.ndim == len(shape) + 1 and array.shape[-1] == 1:
            shaped = shaped[..., 0]
        if shaped.ndim != len(shape):
            wanted = spell(plan, name, own=whole)
            if not whole and name in plan.inputs and _has_own_rows(plan, name):
                wanted = f"{spell(plan, name, own=True)} or {wanted}"
            raise DataError(f"{what} has the shape {array.shape}, and must have the shape {wanted}")
        arrays[name] = shaped[None] if whole else shaped
    if len({len(array) for array in arrays.values()}) > 1:
        counts = " and ".join(f"{what} has {len(arrays[name])}" for name, (what, _) in given.items())
        raise DataError(f"the numbers of samples differ: {counts}")
    return Data(arrays, whole, flat)


def column_names(frame: Any) -> list[str]:
    """Those of a data frame; none for an array, or for a frame whose columns are only numbered."""
    names = list(getattr(frame, "columns", ()))
    return names if all(isinstance(name, str) for name in names) and len(set(names)) == len(names) else []


def in_fitted_order(frame: Any, fitted: list[str], what: str) -> Any:
    """A data frame with its columns as they were in the fit, since weights know them only by position."""
    names = column_names(frame)
    if not (names and fitted) or names == fitted:
        return frame
    if missing := [name for name in fitted if name not in names]:
        raise DataError(f"{what} lacks the column {missing[0]!r}, which it had in the fit")
    return frame[fitted]


def spell(plan: Plan, name: str, own: bool = False) -> str:
    """An array's shape in the network's sizes; with `own`, that of one sample."""
    sampled = plan.is_sampled(name)
    lengths = ["samples"] * (sampled and not own) + [str(length) for length in plan.shapes[name][sampled:]]
    return f"({', '.join(lengths)}{',' * (len(lengths) == 1)})"


def _by_name(plan: Plan, names: Sequence[str], value: Any, what: str) -> dict[str, tuple[str, Any]]:
    """Each quantity's array, and what to call it in an error."""
    if not names:
        if value is not None:
            raise DataError(
                f"the network has no {'input' if what == 'X' else 'target'}, so {what} must be None"
            )
        return {}
    if value is None:
        raise DataError(f"{what} is missing: the network needs {', '.join(names)}")
    if not isinstance(value, Mapping) and len(names) > 1 and set(getattr(value, "columns", ())) == set(names):
        value = {name: value[name] for name in names}
    if isinstance(value, Mapping):
        if set(value) != set(names):
            raise DataError(f"{what} must have the keys {', '.join(names)}, not {', '.join(map(str, value))}")
        return {name: (f"{what}[{name!r}]", numbers(value[name], f"{what}[{name!r}]")) for name in names}
    if len(names) == 1:
        return {names[0]: (what, numbers(value, what))}
    if all(len(plan.shapes[name]) == 1 for name in names):
        array = numbers(value, what)
        if array.shape[1:] != (len(names),):
            raise DataError(
                f"{what} has the shape {array.shape}, and needs a column for each of {', '.join(names)}"
            )
        return {name: (f"{what}[:, {n}]", array[:, n]) for n, name in enumerate(names)}
    raise DataError(f"the network has {', '.join(names)}, so {what} must be a dict with those keys")


def _is_whole(plan: Plan, name: str, array: Any) -> bool:
    return bool(array.ndim == len(plan.shapes[name]) - 1) and _has_own_rows(plan, name)


def _has_own_rows(plan: Plan, name: str) -> bool:
    """Whether this input is a matrix, one of whose axes no parameter fixes."""
    own = plan.shapes[name][1:]
    fixed = {size for p in plan.parameters for length in plan.shapes[p] for size in length.atoms(Size)}
    return len(own) >= 2 and any(length.atoms(Size) - fixed for length in own)


def check_assumptions(plan: Plan, arrays: Arrays, sizes: Mapping[str, int]) -> None:
    """The gradients were proved under these, so on other data they would be wrong."""
    for assumption in plan.assumptions:
        if assumption.name in arrays:
            _check(assumption, arrays[assumption.name], plan.is_sampled(assumption.name))
    for name, (lo, hi) in plan.labels.items():
        first, last = length_at(lo, sizes), length_at(hi, sizes)
        for _, block in _blocks(np.atleast_1d(arrays[name])) if name in arrays else ():
            if len(bad := block[(block != np.rint(block)) | (block < first) | (block > last)]):
                hint = "; for labels from 0, write Index('j', 0, m - 1)" * bool(bad[0] == 0)
                raise DataError(f"{name} is an index, from {lo} to {last}, and cannot be {bad[0]:g}{hint}")


def _check(assumption: Assumption, array: Floats, sampled: bool) -> None:
    axis = assumption.axis + (assumption.axis >= 0)
    for start, block in _blocks(array if sampled else array[None]):
        hint = ""
        if assumption.property == "sums to one":
            found = block.sum(axis, dtype=float)
            bad, verb = abs(found - 1) > _TOLERANCE, "sums to"
            hint = "; give class labels one-hot, as np.eye(classes)[labels]" * (block.shape[axis] == 1)
        elif assumption.property == "symmetric":
            found, verb = block, "is not mirrored where it holds"
            bad = ~np.isclose(block, block.swapaxes(-1, -2), _TOLERANCE)
        else:
            found, verb = block, "holds"
            bad = block <= 0 if assumption.property == "positive" else (block != 0) & (block != 1)
        if bad.any():
            place = tuple(np.argwhere(bad)[0])
            subject = f"in sample {start + place[0]} it" if sampled else "it"
            fact = f"{subject} {verb} {found[place]:.7g}"
            raise DataError(f"the gradients were proved given that {assumption}, but {fact}{hint}")
