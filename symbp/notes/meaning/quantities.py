"""A name as a value: a quantity's entry, row or whole, or else an index, a size or a constant."""

from typing import TYPE_CHECKING, Any

from sympy import Expr, S

from symbp.network import Entry, Indicator
from symbp.notes.meaning.axes import LABEL, put
from symbp.notes.meaning.readings import Doubt
from symbp.notes.meaning.signatures import Signature
from symbp.notes.meaning.values import SCALAR, Value, constant
from symbp.notes.names.terms import (
    NotUnderstood,
    Ref,
    letters,
)
from symbp.notes.syntax import tree, unparse
from symbp.notes.syntax.tree import Slip, Symbol

if TYPE_CHECKING:
    from symbp.notes.meaning.lowering import Lowering


def quantity(low: Lowering, ref: Ref, like: Value | None) -> Value:
    if ref in low.parameters:
        return low.parameters[ref]
    if (special := _special(low, ref)) is not None:
        return special
    if (captured := ref.style.frozen & low.bound.keys()) and (
        not low.table.known(ref.name)
        or ref.name in low.words.defined
        or ref.style.sup.strip("()") in captured
    ):
        letter = min(captured)
        reason = f"the sum runs over ${letter}$, but {ref.tex} is not defined for each ${letter}$"
        raise NotUnderstood(reason, f"give every quantity in its definition the index ${letter}$", ref.span)
    signature = low.table.signature(ref, like, low.entries)
    return _entry(low, ref, signature, _scripts(low, ref, signature))


def _special(low: Lowering, ref: Ref) -> Value | None:
    """The value of a letter that is no quantity."""
    name, words = ref.name, low.words
    spelled = "_".join([name, "".join(letters(*ref.indices))]) if ref.indices else name
    if not ref.style.bold and ref.label is None:
        if spelled in low.bound or spelled in low.ranged:
            return constant(low.slot(spelled).value)
        quantity = spelled in words.defined or low.table.known(spelled)
        if spelled in low.sizes and (not quantity or name in low.table.survey.bold):
            return constant(low.index(Symbol(spelled), True))
        if spelled in {*low.written, *low.free} and not quantity:
            return constant(low.slot(spelled).value)
    kind = words.special.get(name)
    if kind is None and name not in words.defined:
        if name in ("e", "pi") and not ref.scripts and not ref.style.bold:
            return constant(S.Exp1 if name == "e" else S.Pi)
        kind = {"delta": "kronecker", "I": "identity", "I_blackboard": "identity"}.get(ref.style.letter)
        if kind == "kronecker" and (ref.label or name != "delta" or _has_other_deltas(low)):
            return None
    if kind in ("kronecker", "identity") and len(ref.scripts) == 2:
        return constant(Indicator(low.index(ref.scripts[0]), "=", low.index(ref.scripts[1])))
    if kind in ("identity", "ones"):
        low.arrays = True
        return low.algebra.identity() if kind == "identity" else low.algebra.ones()
    return None


def _has_other_deltas(low: Lowering) -> bool:
    return any(len(ref.indices) != 2 or ref.label for ref in low.table.survey.claimed.get("delta", ()))


def _scripts(low: Lowering, ref: Ref, signature: Signature) -> list[Expr | None]:
    """An index for each axis that `ref` fixes, and None for each that it leaves whole."""
    if ref.label is not None and signature.label is None:
        advice = "give it the same superscript in its definition"
        raise NotUnderstood(f"{ref.tex} has a superscript here that its definition lacks", advice, ref.span)
    if len(ref.indices) > signature.rank:
        reason = f"{ref.tex} has more indices here than the {signature.rank} that it has where it is defined"
        raise NotUnderstood(reason, "write it with the same indices throughout", ref.span)
    scripts: list[Expr | None] = [] if ref.label is None else [low.index(ref.label)]
    omitted = [signature.label] if ref.label is None and signature.label else []
    for letter in (*omitted, *signature.implied):
        beside = low.labels if letter in omitted and letter not in low.bound and not low.defining else []
        scripts.append(low.index(low.reading.choose(beside)) if beside else low.slot(letter).value)
        # A letter that no sum runs over, such as a word o, picks one entry throughout the notes.
        fixed = letter not in omitted and letter not in {*"ijk", *low.table.survey.summed, *low.varied}
        if letter not in low.bound and not (fixed and letter in low.written):
            reason = f"there is one {ref.tex} for each ${letter}$, and the step does not say which it means"
            low.reading.doubts.append(Doubt(reason, f"write the index ${letter}$ on {ref.tex} throughout"))
    scripts += [None if isinstance(i, tree.Dots) else low.index(i) for i in ref.indices]
    if not ref.indices and signature.rank == 1 and (lost := _lost_index(low, ref, signature)):
        scripts.append(low.slot(lost).value)
    return scripts + [None] * (len(signature.axes) - len(scripts))


def _lost_index(low: Lowering, ref: Ref, signature: Signature) -> str | None:
    """The index of `β` for `β_j`: the one letter of this step that runs along its axis."""
    letter = low.table.axes.letter(signature.axes[-1])
    if ref.style.bold or low.table.survey.any_matrices or letter not in {*low.written, *low.bound}:
        return None
    assert letter is not None
    repair = ref.template(False, 1).replace("#1", unparse(Symbol(letter)))
    low.reading.slips.append(Slip(ref.span, f"{ref.tex} has an index everywhere else", repair))

    return letter


def _entry(low: Lowering, ref: Ref, signature: Signature, scripts: list[Expr | None]) -> Value:
    first = scripts[0] if scripts else None
    if first is None and scripts and ref.indices[:1] == () and _varies(signature):
        raise NotUnderstood(f"{ref.tex} lacks its layer or time step", "write that index on it", ref.span)
    axes = [axis if first is None else put(axis, {LABEL: first}) for axis in signature.axes]
    for n, (index, axis) in enumerate(zip(scripts, axes, strict=True)):
        if index is not None:
            low.attach(index, axis, signature if n == 0 else None)
    whole = [axis for index, axis in zip(scripts, axes, strict=True) if index is None]
    if len(whole) > 2:
        raise NotUnderstood(f"{ref.tex} has {len(whole)} axes", "write it with its indices", ref.span)

    def at(*ix: Any) -> Expr:
        given = (i for i in ix if i is not None)
        return Entry(ref.name, *(next(given) if index is None else index for index in scripts))

    if not whole:
        return Value(SCALAR, at)
    low.arrays = True
    signature.whole = max(signature.whole, len(whole))
    if len(whole) == 2:
        return Value(tuple(whole), at)
    sliced = signature.whole == 2 or any(isinstance(i, tree.Dots) for i in ref.indices)
    row = signature.row and not sliced
    return Value((None, whole[0]) if row else (whole[0], None), at, signature.loose or sliced)


def _varies(signature: Signature) -> bool:
    return any(getattr(axis, "at", None) is not None for axis in signature.axes) and len(signature.axes) > 2
