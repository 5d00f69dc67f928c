"""An error term that is defined in general, in notes whose forward pass numbers each layer or entry."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from symbp.notes.names.equations import Equation, Notes, forward_equations, target
from symbp.notes.names.terms import Ref, has_derivative, letters, refs, rewrite_refs
from symbp.notes.syntax.tree import Derivative, Node, Number, Symbol, walk

type Instance = Callable[[Ref], Node]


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
            instance = partial(_entry, head, body)
        elif head.label and any(r.name in layers and r.scripts == head.scripts for r in refs(body)):
            instance = partial(_layer, head, body)
        else:
            continue
        if not any(_is_rival(other, equation, head, instance) for other in notes.equations):
            notes.change(partial(_everywhere, instance))


def _is_rival(other: Equation, general: Equation, head: Ref, instance: Instance) -> bool:
    """Whether `other` defines the term differently. Later in the same section, it would be a claim."""
    own = target(other)
    if own is None or own.name != head.name:
        return False
    if other.section == general.section and other.position >= general.position:
        return False
    derivatives = [part for part in walk(other.right) if isinstance(part, Derivative)]
    if len(derivatives) != 1 or any(r.scripts for r in set(refs(other.right)) - set(refs(derivatives[0]))):
        return False
    return other.right not in (general.right, instance(own))


def _everywhere(instance: Instance, node: Node) -> Node:
    return rewrite_refs(node, instance)


def _entry(head: Ref, body: Node, ref: Ref) -> Node:
    if ref.name != head.name or letters(*ref.indices) or len(_digits(ref)) != len(head.indices):
        return ref
    return rewrite_refs(body, lambda r: replace(r, indices=ref.indices) if r.indices == head.indices else r)


def _layer(head: Ref, body: Node, ref: Ref) -> Node:
    if ref.name != head.name or not isinstance(ref.label, Number):
        return ref
    return rewrite_refs(
        body, lambda r: replace(r, label=ref.label, indices=ref.indices) if r.scripts == head.scripts else r
    )


def _digits(ref: Ref) -> str:
    return "".join(index.text for index in ref.indices if isinstance(index, Number))
