"""Vectors that take in the bias: with `ŵ = (w; b)` and `x̂ = (x; 1)`, `ŵᵀx̂` is `wᵀx + b`."""

from dataclasses import dataclass
from functools import partial

from symbp.notes.names.affine import ONE, Affine, Sign, affine, same_letter, signed, weighted
from symbp.notes.names.equations import Notes
from symbp.notes.names.terms import Ref, Transposed, bare, has_derivative, refs, rewrite
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import Node, walk


@dataclass(frozen=True)
class _Stack:
    """A vector of the entries of `rest`, with `sign extra` before them or after."""

    rest: Ref
    sign: Sign
    extra: Node
    first: bool


def unstack(notes: Notes) -> None:
    """Only in a step that has both forms: elsewhere ŵ is a parameter in its own right."""
    stacks: dict[str, list[_Stack]] = {}
    for equation in notes.equations:
        if isinstance(equation.left, Ref) and (found := _stacks(equation.right)):
            stacks[equation.left.name] = found
        both = equation.both
        for part in walk(both) if stacks and not has_derivative(both) else ():
            if isinstance(part, tree.Add) and (form := affine(part)):
                total = next(term for term in part.terms if weighted(bare(term)))
                change = partial(_written_out, dict(stacks), form, total)
                equation.change(partial(rewrite, change=change))


def _stacks(node: Node) -> list[_Stack]:
    node = bare(node.body if isinstance(node, Transposed) else node)
    items = node.items if isinstance(node, tree.Tuple) else ()
    if isinstance(node, tree.Matrix):
        items = tuple(item for row in node.rows for item in row.items)
    found = []
    for extra, others in ((items[0], items[1:]), (items[-1], items[:-1])) if len(items) > 1 else ():
        plain = all(isinstance(item, Ref | Transposed | tree.Dots) for item in others)
        rest = refs(tree.Tuple(others))
        if plain and len({ref.name for ref in rest}) == 1:
            found.append(_Stack(rest[0], *signed(extra), extra is items[0]))
    return found


def _written_out(stacks: dict[str, list[_Stack]], form: Affine, total: Node, node: Node) -> Node:
    product = weighted(node)
    if (
        product is None
        or product.index
        or product.source.indices != form.total.source.indices[: not form.total.index]
    ):
        return node
    for weight in stacks.get(product.weight.name, ()):
        for source in stacks.get(product.source.name, ()):
            ends = (weight.extra, source.extra, weight.first) == (form.bias, ONE, source.first)
            own = same_letter(weight.rest, form.total.weight) and same_letter(source.rest, form.total.source)
            if ends and own and product.weight.name != form.total.weight.name:
                sign: Sign = "+" if weight.sign == source.sign else "-"
                return tree.Bracket(tree.Add((total, form.bias), ("+", sign)), span=node.span)
    return node
