"""An error term that is defined in general, in notes whose forward pass numbers each layer or entry."""

from dataclasses import replace

from symbp.notes.names.equations import Notes, forward_equations, target
from symbp.notes.names.terms import Ref, has_derivative, letters, refs, rewrite_refs
from symbp.notes.syntax.tree import Node, Number, Symbol


def spell_out(notes: Notes) -> None:
    """With `δ^{(l)} = ∂J/∂z^{(l)}`, `δ^{(3)}` is `∂J/∂z^{(3)}`; and likewise `δ_{12}` for `δ_{ij}`."""
    heads = [left for left, _ in forward_equations(notes)]
    entries = {h.name for h in heads if h.indices} - {h.name for h in heads if letters(*h.indices) or h.label}
    layers = {h.name for h in heads if h.label} - {h.name for h in heads if h.label and letters(h.label)}
    for equation in notes.equations:
        head, body = target(equation), equation.right
        if head is None or not has_derivative(body) or not all(isinstance(i, Symbol) for i in head.scripts):
            continue
        if head.indices and any(r.name in entries and r.indices == head.indices for r in refs(body)):
            _put_entries(notes, head, body)
        elif head.label and any(r.name in layers and r.scripts == head.scripts for r in refs(body)):
            _put_layers(notes, head, body)


def _put_entries(notes: Notes, head: Ref, body: Node) -> None:
    def entry(ref: Ref) -> Node:
        if ref.name != head.name or letters(*ref.indices) or len(_digits(ref)) != len(head.indices):
            return ref
        return rewrite_refs(
            body, lambda r: replace(r, indices=ref.indices) if r.indices == head.indices else r
        )

    notes.change(lambda node: rewrite_refs(node, entry))


def _put_layers(notes: Notes, head: Ref, body: Node) -> None:
    def layer(ref: Ref) -> Node:
        if ref.name != head.name or not isinstance(ref.label, Number):
            return ref
        return rewrite_refs(
            body,
            lambda r: replace(r, label=ref.label, indices=ref.indices) if r.scripts == head.scripts else r,
        )

    notes.change(lambda node: rewrite_refs(node, layer))


def _digits(ref: Ref) -> str:
    return "".join(index.text for index in ref.indices if isinstance(index, Number))
