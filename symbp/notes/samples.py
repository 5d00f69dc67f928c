"""Small letters for one sample of a batch, and numbered entries of a quantity that has a general formula."""

from dataclasses import replace

from symbp.notes.equations import Notes, all_refs, forward_equations, target
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import Node, Number, Symbol
from symbp.notes.terms import Ref, has_derivative, letters, put_indices, refs, rewrite_refs


def join_columns(notes: Notes) -> None:
    """`a^{(i)}` is column i of A, where the forward pass has only the whole batch, as in `Z = W A`."""
    forward = forward_equations(notes)
    defined = {left.name for left, _ in forward}
    found = all_refs(notes)
    stepping = {r.name for r in found if r.label is not None and not isinstance(r.label, Symbol)}
    batches = {r.name: r for r in found if r.capital and not r.scripts and r.style.letter in "XYAZ"}
    if not batches.keys() & defined or not any(_weights_first(e.right) for _, e in forward):
        return

    def change(ref: Ref) -> Ref:
        batch = batches.get(ref.name[0].upper() + ref.name[1:])
        sample = isinstance(ref.label, Symbol) and ref.style.bracket == "(" and len(ref.indices) < 2
        if batch is None or ref.label is None or not sample or ref.name in stepping | defined - {batch.name}:
            return ref
        return replace(batch, indices=(*(ref.indices or [tree.Dots(slice=True)]), ref.label), span=ref.span)

    notes.change(lambda node: rewrite_refs(node, change))


def _weights_first(body: Node) -> bool:
    factors = [part.factors for part in tree.walk(body) if isinstance(part, tree.Product)]
    return any(isinstance(a, Ref) and a.style.letter in "Ww" and refs(b) for a, b, *_ in factors)


def spell_out(notes: Notes) -> None:
    """With `δ_{ij} = ∂J/∂z_{ij}`, and z defined entry by numbered entry, `δ_{12}` is `∂J/∂z_{12}`."""
    heads = [left for left, _ in forward_equations(notes) if left.indices and left.label is None]
    numbered = {h.name for h in heads} - {h.name for h in heads if letters(*h.indices)}
    for equation in notes.equations:
        head, body = target(equation), equation.right
        if head is None or not has_derivative(body) or not all(isinstance(i, Symbol) for i in head.indices):
            continue
        if head.indices and any(r.name in numbered and r.indices == head.indices for r in refs(body)):
            _put_entries(notes, head, body)


def _put_entries(notes: Notes, head: Ref, body: Node) -> None:
    def entry(ref: Ref) -> Node:
        digits = _digits(ref)
        if ref.name != head.name or len(digits) != len(head.indices):
            return ref
        put = put_indices(body, dict(zip(letters(*head.indices), map(Number, digits), strict=True)))
        return rewrite_refs(put, lambda r: replace(r, indices=ref.indices) if _digits(r) == digits else r)

    notes.change(lambda node: rewrite_refs(node, entry))


def _digits(ref: Ref) -> str:
    return "".join(i.text for i in ref.indices if isinstance(i, Number)) if not letters(*ref.indices) else ""
