"""A slip in the index on the left of a definition, and its copies further on."""

from dataclasses import replace

from symbp.notes.names.equations import NOTES, Equation, Notes, all_refs, target
from symbp.notes.names.symbols import LOSS_LETTERS
from symbp.notes.names.terms import (
    Applied,
    Ref,
    free_letters,
    has_derivative,
    index_uses,
    letters,
    put_indices,
    refs,
)
from symbp.notes.syntax import tree, unparse
from symbp.notes.syntax.tree import Number, Slip, Symbol, walk


def mend_left_sides(notes: Notes) -> None:
    """A left side that lacks the one index left free on its right, or has another in its place."""
    own = [side for e in notes.equations if e.origin == NOTES for side in (e.left, e.right)]
    written = {(ref.name, ref.indices) for side in own for ref in refs(side)}
    used = {(ref.name, ref.indices) for node in (*all_refs(notes), *notes.mentions) for ref in refs(node)}
    running = {x for side in notes.sides() for _, x, bound in index_uses(side) if bound}
    for equation in notes.equations:
        if name := target(equation):
            running |= set(letters(*name.indices)) & set(letters(equation.right))
    for n, equation in enumerate(notes.equations):
        left = equation.left
        if not isinstance(left, Ref) or (mended := _mended(equation, left)) is None:
            continue
        wrong, right = _apart(left, mended), _apart(mended, left)
        swapped = wrong and left.style.letter not in LOSS_LETTERS and wrong | right <= running
        if (mended.name, mended.indices) not in used and not swapped and not _is_step(left):
            continue
        equation.left = mended
        shown = " and ".join(f"${unparse(Symbol(x))}$" for x in sorted(right))
        message = f"the right side has the index {shown}, which the left side lacks"
        notes.slips.append(Slip(left.span, message, _spelt(mended)))
        if _is_step(left) or (wrong and (mended.name, mended.indices) not in written):
            for later in (e for e in notes.equations[n + 1 :] if e.section == equation.section):
                _mend_copies(later, left, mended, notes)


def _apart(a: Ref, b: Ref) -> set[str]:
    return set(letters(*a.indices)) - set(letters(*b.indices))


def _is_step(ref: Ref) -> bool:
    return ref.name[0] == "Δ" and len(ref.name) > 1


def _mended(equation: Equation, left: Ref) -> Ref | None:
    """The left side with the indices that its right side asks for, if there is one evident choice."""
    right = equation.right
    parts, found = list(walk(right)), refs(right)
    listed = any(isinstance(part, tree.Tuple | tree.Set | tree.Matrix | tree.Dots) for part in parts)
    if not equation.opens or left.style.bold or equation.origin != NOTES or listed:
        return None
    example = not left.indices and isinstance(right, Applied) and {Number("0"), Number("1")} & set(parts)
    if (
        example
        or not all(isinstance(i, Symbol) for i in left.indices)
        or left.name in {r.name for r in found}
    ):
        return None
    fixed = {*letters(*left.scripts, *(r.label for r in found if r.label))}
    loose = [x for x in free_letters(right) if x not in fixed.union(*(r.style.frozen for r in found))]
    if _is_step(left):  # Δw has the indices of the w that it differentiates by
        own = [r.indices for r in found if f"Δ{r.name}" == left.name and set(letters(r)) <= set(loose)]
        return replace(left, indices=own[0]) if own and own[0] and not left.indices else None
    if len(loose) != 1:
        return None
    if not left.indices:
        return replace(left, indices=(Symbol(loose[0]),))
    idle = [x for x in letters(*left.indices) if x not in letters(right)]
    if len(idle) != 1 or (has_derivative(right) and left.style.letter in LOSS_LETTERS):
        return None
    return replace(left, indices=tuple(put_indices(i, {idle[0]: Symbol(loose[0])}) for i in left.indices))


def _mend_copies(equation: Equation, slip: Ref, mended: Ref, notes: Notes) -> None:
    """The same slip again, in an equation that has the right index, and no other use for the wrong one."""
    both = equation.both
    uses, wrong = list(index_uses(both)), _apart(slip, mended)
    varied = any(slip in refs(part) for part in walk(both) if isinstance(part, tree.Derivative))
    if varied or wrong & {
        *letters(*equation.conditions),
        *(r.name for c in equation.conditions for r in refs(c)),
    }:
        return
    if not _apart(mended, slip) & {x for _, x, _ in uses} or any(
        x in wrong and (b or r != slip) for r, x, b in uses
    ):
        return

    def change(ref: Ref) -> Ref:
        if ref != slip or ref.style.bold:
            return ref
        notes.slips.append(Slip(ref.span, f"this repeats the slip of line {slip.span.line}", _spelt(mended)))
        return replace(mended, span=ref.span)

    equation.change_refs(change)


def _spelt(ref: Ref) -> str:
    return ref.template(False, 1).replace("#1", "".join(map(unparse, ref.indices)))
