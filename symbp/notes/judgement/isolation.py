"""A step of plain algebra holds whatever its symbols stand for, so it needs none of the definitions."""

from collections.abc import Sequence
from dataclasses import replace

from symbp.notes.judgement.judging import Finding, Judge, sides_of
from symbp.notes.meaning.models import Model
from symbp.notes.names.equations import Equation
from symbp.notes.names.terms import (
    Applied,
    Component,
    Ref,
    Shorthand,
    Style,
    Transposed,
    free_letters,
    put_indices,
    refs,
)
from symbp.notes.scoping.scopes import Scope
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import Node, Symbol, children, map_children, walk

_OF_ARRAYS = (Transposed, Component, tree.Norm, tree.Matrix, tree.Tuple)


def by_algebra(judge: Judge, equation: Equation) -> Finding | None:
    """The proof of a step in which every quantity, function and derivative is just a symbol."""
    model, sides = judge.model, (equation.left, equation.right)
    if not _commutes(model, sides) or _drops_index(model, sides):
        return None
    unknowns: dict[Node, str] = {}
    left, right = (_opaque(side, unknowns) for side in sides)
    alone = replace(equation, left=left, right=right)
    found = Judge(Model(Scope([alone], facts=[f for f in model.scope.facts if f.kind == "sign"]))).attempt(
        sides_of(alone)
    )
    # Alone, a step takes its axes from its own sums, and one from 2 would hide a failure at entry 1.
    if found.verdict != "proved" or judge.attempt(sides_of(equation)).counterexample:
        return None
    return Finding("proved", "by algebra alone")


def _opaque(node: Node, unknowns: dict[Node, str]) -> Node:
    """`node` with a new symbol for each derivative, which has the derivative's free indices."""
    if not isinstance(node, tree.Derivative | Shorthand) and not _is_sample(node):
        return map_children(node, lambda child: _opaque(child, unknowns))
    own = free_letters(node)
    form = put_indices(node, {letter: Symbol(f"#{n}") for n, letter in enumerate(own)})
    name = unknowns.setdefault(form, f"∂{len(unknowns)}")
    frozen = frozenset(letter for ref in refs(node) for letter in ref.style.frozen)
    return Ref(name, None, tuple(map(Symbol, own)), Style(name, name, frozen=frozen))


def _is_sample(node: Node) -> bool:
    """`h(x)^j` is one sample's value, whatever x is."""
    return (
        isinstance(node, Applied) and node.function.label is not None and not free_letters(node.arguments[0])
    )


def _commutes(model: Model, sides: tuple[Node, Node]) -> bool:
    """Whether the algebra of numbers applies: no product has two factors that may be arrays."""
    for part in (part for side in sides for part in walk(side)):
        if isinstance(part, _OF_ARRAYS) or (isinstance(part, tree.Call) and _has_array(model, part)):
            return False
        if isinstance(part, tree.Product) and sum(_has_array(model, f) for f in part.factors) > 1:
            return False
        power = getattr(part, "base", None) or getattr(part, "denominator", None)
        if power is not None and _has_array(model, power):
            return False
    return True


def _has_array(model: Model, node: Node) -> bool:
    def is_array(ref: Ref) -> bool:
        if (signature := model.table.signatures.get(ref.name)) and signature.rank > len(ref.indices):
            return True
        plain = not ref.indices and ref.name not in model.words.sizes and ref.name != "eta"
        unsure = plain and (ref.capital or (signature is None and model.table.survey.any_matrices))
        return ref.style.bold or unsure or any(isinstance(i, tree.Dots) for i in ref.indices)

    if isinstance(node, Applied) and _is_sample(node):
        return is_array(node.function)
    return is_array(node) if isinstance(node, Ref) else any(_has_array(model, c) for c in _values(node))


def _values(node: Node) -> Sequence[Node]:
    return node.arguments if isinstance(node, Applied) else children(node)


def _drops_index(model: Model, sides: tuple[Node, Node]) -> bool:
    """Whether a sum has a term that varies by an index which is not written on it."""
    terms = [part.body for side in sides for part in walk(side) if isinstance(part, tree.BigOperator)]
    return any(_lacks_index(model, term) for term in terms)


def _lacks_index(model: Model, node: Node) -> bool:
    if _is_sample(node):
        return False
    if not isinstance(node, Ref):
        return any(_lacks_index(model, child) for child in children(node))
    signature = model.table.signatures.get(node.name)
    return (
        len(signature.axes) > len(node.scripts) if signature else not node.scripts and node.name in model.gaps
    )
