"""How notes speak of a batch: a small letter for one sample's column, and a label as an index."""

from dataclasses import dataclass, replace

from symbp.notes.names.equations import Notes, all_refs, forward_equations
from symbp.notes.names.terms import Ref, Style, index_uses, letters, put_indices, refs, rewrite_refs
from symbp.notes.prose import Fact
from symbp.notes.syntax import tree
from symbp.notes.syntax.source import NOWHERE
from symbp.notes.syntax.tree import Node, Symbol

_HOT = Ref("Y_hot", style=Style("Y", "Y"))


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


def encode_labels(notes: Notes) -> None:
    """Under a sum over samples, the class `y_i` is read as the one-hot row i of a matrix Y.

    So `p_{i,y_i}` is `Σ_c Y_{ic} p_{ic}`, and `[j = y_i]` is `Y_{ij}`.
    """
    summed = {x for _, e in forward_equations(notes) for _, x, bound in index_uses(e.right) if bound}
    sides = list(notes.sides())
    for sample in sorted(summed):
        name = f"y_{sample}"
        if name not in letters(*sides):
            continue
        encoder = _Encoder(name, Symbol(sample))
        left = list(map(encoder.encode, sides))
        left += [c for e in notes.equations for c in e.conditions]
        if name not in letters(*left) and not any(r.name == "y" for node in left for r in refs(node)):
            notes.change(encoder.encode)
            notes.facts.append(Fact("property", "one-hot", (_HOT,), (), NOWHERE, 0, 0))


@dataclass(frozen=True)
class _Encoder:
    name: str
    sample: Symbol

    def hot(self, index: Node) -> Ref:
        return replace(_HOT, indices=(self.sample, index))

    def encode(self, node: Node) -> Node:
        label = Symbol(self.name)
        match node:
            case tree.Indicator(conditions=(tree.Relation(sides=(Ref() as a, Ref() as b), kinds=("=",)),)):
                for index, other in ((a, b), (b, a)):
                    if other == Ref("y", indices=(self.sample,)) and not index.scripts:
                        return self.hot(Symbol(index.name))
            case Ref(name="delta", indices=(first, second)) if label in (first, second):
                return self.hot(second if first == label else first)
            # The sum goes outside a logarithm, which is how the kernel knows a cross-entropy.
            case Ref() | tree.Call(name="log" | "ln") if self._picks(node):
                every = Symbol("c'")
                term = tree.Product((self.hot(every), put_indices(node, {self.name: every})), ("space",))
                return tree.Bracket(tree.BigOperator("sum", term, (every,)), span=node.span)
        return tree.map_children(node, self.encode)

    def _picks(self, node: Node) -> bool:
        return any(Symbol(self.name) in ref.indices for ref in refs(node))
