"""Weighted sums, such as `Σ_i w_i x_i` or `wᵀx`, and the bias beside them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from symbp.notes.names.terms import Ref, Transposed, bare, put_indices
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import JUXTAPOSED, BigOperator, Node, Number, Relation, Symbol, walk

type Sign = Literal["+", "-"]

ZERO, ONE = Number("0"), Number("1")
_WEIGHTS = {"w", "W", "omega", "theta", "v", "beta"}
_BIASES = {"b", "theta", "gamma"}


@dataclass(frozen=True)
class Weighted:
    """`weight · source`, summed over `index`. Between whole vectors there is no index."""

    weight: Ref
    source: Ref
    index: Symbol | None = None
    first: Node | None = None
    last: Node | None = None

    def is_like(self, other: Weighted) -> bool:
        return same_letter(self.weight, other.weight) and same_letter(self.source, other.source)


@dataclass(frozen=True)
class Affine:
    """A weighted sum, plus or minus a bias."""

    total: Weighted
    sign: Sign
    bias: Ref

    def bias_beside(self, weight: Ref) -> Node:
        """The bias of the unit that `weight` leads to."""
        pairs = zip(self.total.weight.indices, weight.indices, strict=False)
        return put_indices(self.bias, {a.name: b for a, b in pairs if isinstance(a, Symbol)})


def same_letter(a: Ref, b: Ref) -> bool:
    """Whether they are one quantity, or of one sample and of many."""
    spelt = [(r.style.letter, r.style.sub, "_" in r.name) for r in (a, b)]
    return spelt[0] == spelt[1] and (
        a.style.letter == "x" or (a.label, a.style.sup) == (b.label, b.style.sup)
    )


def signed(node: Node) -> tuple[Sign, Node]:
    node = bare(node)
    return (
        (node.signs[0], node.terms[0]) if isinstance(node, tree.Add) and len(node.terms) == 1 else ("+", node)
    )


def weighted(node: Node) -> Weighted | None:
    if not isinstance(node, BigOperator):
        pair = _pair(node)
        return Weighted(*pair) if pair and not pair[0].indices else None
    if node.kind != "sum" or len(node.below) != 1 or not (pair := _pair(node.body)):
        return None
    index, first = node.below[0], None
    if isinstance(index, Relation) and index.kinds == ("=",):
        index, first = index.sides
    if not isinstance(index, Symbol) or not all(index in ref.indices for ref in pair):
        return None
    return Weighted(*pair, index, first, node.above)


def _pair(node: Node) -> tuple[Ref, Ref] | None:
    node = bare(node)
    if not isinstance(node, tree.Product) or not set(node.operators) <= {*JUXTAPOSED, "cdot", "times", "*"}:
        return None
    match [f.body if isinstance(f, Transposed) else f for f in node.factors]:
        case [Ref() as a, Ref() as b] if (a.style.letter in _WEIGHTS) != (b.style.letter in _WEIGHTS):
            return (a, b) if a.style.letter in _WEIGHTS else (b, a)
    return None


def affine(node: Node) -> Affine | None:
    if not isinstance(node, tree.Add):
        return None
    terms = [(sign, bare(term)) for sign, term in zip(node.signs, node.terms, strict=True)]
    totals = [total for sign, term in terms if sign == "+" and (total := weighted(term))]
    biases = [(sign, term) for sign, term in terms if isinstance(term, Ref) and _is_bias(term)]
    if len(totals) != 1 or len(biases) != 1 or totals[0].first not in (None, ONE):
        return None
    return Affine(totals[0], *biases[0])


def _is_bias(ref: Ref) -> bool:
    first = ZERO in ref.indices or ref.style.sub == "0"
    return ref.style.letter in _BIASES or (ref.style.letter in _WEIGHTS and first)


def affine_forms(sides: Sequence[Node]) -> list[Affine]:
    return distinct(form for side in sides for part in walk(side) if (form := affine(part)))


def distinct(forms: Iterable[Affine]) -> list[Affine]:
    """The first of each pair of weight and source; one with limits, if there is one."""
    found: list[Affine] = []
    for form in sorted(forms, key=lambda form: form.total.last is None):
        if not any(form.total.is_like(other.total) for other in found):
            found.append(form)
    return found
