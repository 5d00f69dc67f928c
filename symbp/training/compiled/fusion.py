"""Fusion: compute an array where it is used, so that it is never stored."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from symbp.training.compiled.nests import (
    Axis,
    Fold,
    Lookup,
    Nest,
    Op,
    Read,
    Repeat,
    Statement,
    Term,
    accesses,
    nests_in,
    parts,
    renamed,
    rewritten,
)

CHEAP = {"add", "multiply", "relu", "choose", "=", "!=", "<", "<=", ">", ">="}
MOST_PARTS = 60


def readers(statements: Iterable[Statement]) -> Counter[str]:
    """How many nests read each array."""
    return Counter(
        name for nest, _ in nests_in(statements) for name in {access.array for access in accesses(nest.value)}
    )


def fused(
    statements: Sequence[Statement], kept: Collection[str], held: frozenset[Axis] = frozenset()
) -> tuple[Statement, ...]:
    """The statements, less the arrays better computed in place. Those in `kept` are read elsewhere."""
    result = list(statements)
    for n, statement in enumerate(result):
        if isinstance(statement, Repeat):
            outside = {*kept, *readers(result[:n] + result[n + 1 :])}
            result[n] = replace(statement, body=fused(statement.body, outside, held | {statement.axis}))
    counts, writers, n = readers(result), Counter(nest.target.array for nest, _ in nests_in(result)), 0
    kept = {*kept, *(name for name in writers if writers[name] > 1)}
    while n < len(result):
        source = result[n]
        if isinstance(source, Nest) and source.target.array not in kept:
            later = _inlined(source, result[n + 1 :], counts[source.target.array], held)
            if later is not None:
                result[n:] = later
                counts = readers(result)
                continue
        n += 1
    return tuple(result)


def _inlined(
    source: Nest, later: Sequence[Statement], uses: int, held: frozenset[Axis]
) -> list[Statement] | None:
    """`later` with the value of `source` in its `uses` readers, or None if that is wrong or not worth it."""
    name, needs = source.target.array, {access.array for access in accesses(source.value)}
    if uses > 1 and not _is_free(source):
        return None
    result = list(later)
    for n, user in enumerate(later):
        if not uses:
            break
        if isinstance(user, Nest) and any(access.array == name for access in accesses(user.value)):
            if (merged := _merged(source, user, held)) is None:
                return None
            result[n], uses = merged, uses - 1
        if uses and any(nest.target.array in needs for nest, _ in nests_in([user])):
            return None
    return None if uses else result


def _merged(source: Nest, user: Nest, held: frozenset[Axis]) -> Nest | None:
    read, *others = {access for access in accesses(user.value) if access.array == source.target.array}
    if others or isinstance(read, Lookup):
        return None
    loops = {*user.target.axes, *(user.fold.axes if user.fold and read in parts(user.fold) else ())}
    repeated = any(axis.length != 1 for axis in loops - held - set(read.axes))
    if repeated and not _is_copy(source):
        return None
    # What follows a fold is written out once for each register of its tile, so it must be short.
    if (source.fold and (user.fold or not _is_cheap(user.value))) or (
        user.fold and not _is_cheap(source.value)
    ):
        return None
    value = renamed(source.value, dict(zip(source.target.axes, read.axes, strict=True)))
    # An array that is updated in place may be read only at the entry being written.
    if any(access.array == user.target.array and access != user.target for access in accesses(value)):
        return None
    merged = rewritten(user.value, lambda term: value if term == read else term)
    return Nest(user.target, merged) if len(list(parts(merged))) <= MOST_PARTS else None


def _is_cheap(term: Term) -> bool:
    return not any(
        isinstance(part, Lookup) or (isinstance(part, Op) and part.name not in CHEAP) for part in parts(term)
    )


def _is_copy(nest: Nest) -> bool:
    return isinstance(nest.value, float | Read)


def _is_free(nest: Nest) -> bool:
    """Whether computing an entry again beats storing it, as for a table of differences x[i] − c[h]."""
    terms = list(parts(nest.value))
    if len(terms) > 5 or not _is_cheap(nest.value) or any(isinstance(term, Fold) for term in terms):
        return False
    axes = {axis for axis in nest.target.axes if axis.length != 1}
    return _is_copy(nest) or (len(axes) > 2 and all(axes - set(a.axes) for a in accesses(nest.value)))
