"""Sums over a set of samples, such as `Σ_{x_i ∈ M}` or `Σ_{(x, y) ∈ D}`, as sums over an index."""

import re
from dataclasses import replace
from functools import partial

from symbp.notes.names.equations import Notes, forward_equations
from symbp.notes.names.symbols import OTHER_LABELS, SCALAR_LETTERS, WEIGHTS
from symbp.notes.names.terms import Applied, Ref, bare, letters, names, refs, rewrite, rewrite_refs
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import BigOperator, Node, Relation, Symbol, walk

_MEMBER = re.compile(r"(?:vec)?([xXyt])(?:[_^]([a-z]))?")
_LABELS = {"y", "y_hat", "t"}
_SHARED = {*WEIGHTS, *SCALAR_LETTERS, "b"}


def index_members(notes: Notes) -> None:
    """The set is taken to be fixed, as a perceptron's misclassified set is between two updates."""
    if sections := {e.section for e in notes.equations if any(map(_members, walk(e.both)))}:
        members = _Members(notes)
        notes.change(lambda node: rewrite(node, members.indexed))
        members.part(sections)


def _members(node: Node) -> tuple[set[str], str | None, Node | None] | None:
    """The members' names, their index and the set, if `node` sums over samples."""
    if not isinstance(node, BigOperator) or len(node.below) != 1 or node.above is not None:
        return None
    member, whole = node.below[0], None
    if isinstance(member, Relation) and member.kinds == ("in",) and isinstance(member.sides[1], Symbol):
        member, whole = member.sides
    items = member.items if isinstance(member, tree.Tuple) else [member]
    found = [m for item in items if isinstance(item, Symbol) and (m := _MEMBER.fullmatch(item.name))]
    if len(found) < len(items) or len({m[2] for m in found}) != 1 or found[0][1] not in "xX":
        return None
    return None if found[0][0] in letters(node.body) else ({m[1] for m in found}, found[0][2], whole)


class _Members:
    def __init__(self, notes: Notes) -> None:
        self.notes = notes
        forward = [(left, e.right) for left, e in forward_equations(notes) if isinstance(e.left, Ref)]
        steps = [f for f in notes.facts if (f.kind, f.value) == ("function", "step")]
        self.steps = {name for fact in steps for subject in fact.subjects for name in names(subject)}
        self.steps |= {"step", "sign"}
        # The value of a step function does not move with the weights, so it is data like a label.
        self.smooth = {left.name for left, body in forward if not self._is_step(body)} - WEIGHTS
        self.single = [
            ref for left, body in forward if not any(map(_members, walk(body))) for ref in (left, *refs(body))
        ]
        self.samples: set[Ref] = set()

    def _is_step(self, body: Node) -> bool:
        if isinstance(body := bare(body), tree.Cases):
            return not any(refs(branch.value) for branch in body.branches)
        called = body.function if isinstance(body, Applied) else body
        return isinstance(body, Applied | tree.Call) and getattr(called, "name", "") in self.steps

    def indexed(self, node: Node) -> Node:
        if not isinstance(node, BigOperator) or (found := _members(node)) is None:
            return node
        own, letter, whole = found
        written = {ref.name for ref in refs(node.body)}
        # Beside ŷ, or as the only one of its kind, y is the label, whatever a neuron's output was called.
        labels = set() if written & OTHER_LABELS else {"y"}
        data = own | labels | (_LABELS - self.smooth)
        index, body = Symbol(letter or next(x for x in "inks" if x not in letters(node))), node.body
        if letter is None:
            others = [ref for ref in refs(body) if ref.name not in data]
            if not others or any(r.name in self.smooth or r.style.letter not in _SHARED for r in others):
                reason = "a sum over samples that have no index is read only of inputs, labels and weights"
                return (
                    tree.Unread(reason, "give the samples an index", node.span, span=node.span)
                    if whole
                    else node
                )
            body = rewrite_refs(
                body, lambda r: replace(r, indices=(index, *r.indices)) if r.name in data else r
            )
        light = [ref for ref in refs(body) if not ref.style.bold]  # bold ones are told apart anywhere
        self.samples |= {ref for ref in light if ref.name in data and ref.indices == (index,)}
        return replace(node, body=body, below=(Relation((index, whole), ("in",)) if whole else index,))

    def part(self, sections: set[int]) -> None:
        """The samples `x_i` and `y_i` are not the entries of the x, or the y, of a single neuron."""
        entries = {ref.indices for ref in self.single if ref.style.letter in WEIGHTS}
        taken = {ref.name for ref in self.single if not ref.indices or ref.indices in entries}

        for equation in (e for e in self.notes.equations if e.section in sections):
            both = refs(equation.both)
            entrywise = {ref.indices for ref in both if ref.style.letter in WEIGHTS}
            many = partial(_many, {r for r in self.samples if r.name in taken and r.indices not in entrywise})
            equation.change_refs(many)


def _many(moved: set[Ref], ref: Ref) -> Ref:
    return replace(ref, name=ref.name + "s") if ref in moved and not ref.style.bold else ref
