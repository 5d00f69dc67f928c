"""The value of each size: from the shapes of the arrays at hand, and for the rest from `hidden`."""

from collections.abc import Mapping, Sequence
from numbers import Integral

from sympy import Expr, Integer

from symbp.errors import DataError
from symbp.network import Size
from symbp.training.backend import Arrays
from symbp.training.data import spell
from symbp.training.plan import Plan, length_at

Hidden = int | Sequence[int] | Mapping[str, int] | None
DEFAULT_HIDDEN = 8


def checked_hidden(hidden: object) -> int | tuple[int, ...] | dict[str, int] | None:
    """`hidden` in plain Python types."""

    def whole(value: object) -> int:
        if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
            raise DataError(
                f"hidden is a whole number from 1 up, or a sequence or dict of them, not {hidden!r}"
            )
        return int(value)

    if isinstance(hidden, Mapping):
        return {str(name): whole(value) for name, value in hidden.items()}
    if isinstance(hidden, Sequence) or getattr(hidden, "ndim", 0) == 1:
        return tuple(map(whole, hidden))  # type: ignore[call-overload]
    return None if hidden is None else whole(hidden)


def find_sizes(plan: Plan, data: Arrays, others: Arrays, hidden: Hidden) -> dict[str, int]:
    """Sizes for a new fit. `others` are the constants and any starting values."""
    sizes: dict[str, int] = {}
    for name, (_, last) in plan.labels.items():  # there are as many classes as the highest label says
        if name in data and len(names := _names(last)) == 1 and not _is_given(plan, names[0], data, others):
            sizes[names[0]] = _root(last, int(data[name].max()), {})
    if isinstance(hidden, Mapping):
        if unknown := [name for name in hidden if name not in plan.sizes]:
            raise DataError(f"hidden names {', '.join(unknown)}, but the sizes are {', '.join(plan.sizes)}")
        sizes |= hidden
    elif hidden is not None:
        free = [name for name in _free_sizes(plan, data) if name not in sizes]
        widths = [hidden] * len(free) if isinstance(hidden, int) else hidden
        if len(widths) != len(free):
            left = f"{len(free)} open ({', '.join(free)})" if free else "none open"
            raise DataError(f"hidden gives {len(widths)} sizes, and the data leave {left}")
        sizes |= zip(free, widths, strict=True)
    arrays = {**data, **others}
    guessed = []
    for name in _in_order(plan):
        _solve(plan, arrays, sizes)
        if name not in sizes:
            sizes[name] = DEFAULT_HIDDEN
            guessed.append(name)
    try:
        check_shapes(plan, arrays, sizes)
    except DataError as error:
        # A kernel's length, for one, is open and yet bounded by the data.
        if bounded := [name for name in guessed if _is_given(plan, name, data)]:
            hint = f"{bounded[0]} is {DEFAULT_HIDDEN} by default; set it with hidden={{{bounded[0]!r}: ...}}"
            raise DataError(f"{error}. {hint}") from None
        raise
    return sizes


def sizes_for(plan: Plan, arrays: Arrays, fitted: Mapping[str, int]) -> dict[str, int]:
    """Sizes for new data. Those that no parameter has, such as a sequence's length, may be new."""
    sizes = {name: fitted[name] for p in plan.parameters for x in plan.shapes[p] for name in _names(x)}
    _solve(plan, arrays, sizes)
    sizes = {**fitted, **sizes}
    check_shapes(plan, arrays, sizes)
    return sizes


def check_shapes(plan: Plan, arrays: Arrays, sizes: Mapping[str, int]) -> None:
    for name, array in arrays.items():
        sampled = plan.is_sampled(name)
        lengths = plan.shapes[name][sampled:]
        if array.shape[sampled:] != tuple(length_at(length, sizes) for length in lengths):
            values = ", ".join(dict.fromkeys(f"{n} = {sizes[n]}" for x in lengths for n in _names(x)))
            raise DataError(
                f"{name} has the shape {array.shape}, and must have the shape {spell(plan, name)}"
                + f" with {values}" * bool(values)
            )


def _names(length: Expr) -> list[str]:
    return [length.name] if isinstance(length, Size) else sorted(size.name for size in length.atoms(Size))


def _in_order(plan: Plan) -> list[str]:
    """The parameters' sizes as they were declared, which is layer by layer; then any others."""
    declared = [name for p in plan.parameters for length in plan.shapes[p] for name in _names(length)]
    return list(dict.fromkeys([*declared, *plan.sizes]))


def _is_given(plan: Plan, size: str, *groups: Arrays) -> bool:
    return any(size in _names(length) for arrays in groups for name in arrays for length in plan.shapes[name])


def _free_sizes(plan: Plan, data: Arrays) -> list[str]:
    lengths = [set(_names(length)) for name in data for length in plan.shapes[name][1:]]
    known: set[str] = set()
    free = []
    for name in _in_order(plan):
        while solved := {n for names in lengths if len(names - known) == 1 for n in names - known}:
            known |= solved
        if name not in known:
            known.add(name)
            free.append(name)
    return free


def _solve(plan: Plan, arrays: Arrays, sizes: dict[str, int]) -> None:
    """Add each size that some axis settles, as a length T + K − 1 does once T is known."""
    axes = [
        pair
        for name, array in arrays.items()
        if array.ndim == len(plan.shapes[name])
        for pair in list(zip(plan.shapes[name], array.shape, strict=True))[plan.is_sampled(name) :]
    ]
    count = -1
    while count != len(sizes):
        count = len(sizes)
        for length, actual in axes:
            if len(unknown := [name for name in _names(length) if name not in sizes]) == 1:
                sizes[unknown[0]] = actual if isinstance(length, Size) else _root(length, actual, sizes)


def _root(length: Expr, actual: int, sizes: Mapping[str, int]) -> int:
    """The least value of the one unknown size that makes an axis long enough."""
    formula = length.xreplace({Size(name): Integer(value) for name, value in sizes.items()})
    if not formula.free_symbols:
        return 1
    (size,) = formula.free_symbols
    at_one, at_two = (formula.xreplace({size: Integer(n)}) for n in (1, 2))
    if formula.diff(size).is_number:
        return max(1, int(1 + (actual - at_one) / (at_two - at_one)))
    return next((n for n in range(1, actual + 1) if formula.xreplace({size: Integer(n)}) >= actual), 1)
