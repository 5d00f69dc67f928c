"""The shapes that a forward pass has by custom, as facts that its author could have stated."""

from collections.abc import Iterator
from itertools import pairwise

from symbp.notes.meaning.models import Model
from symbp.notes.names.symbols import COUNT_LETTERS, LOSS_LETTERS, WEIGHTS
from symbp.notes.names.terms import Ref, Transposed, bare, free_letters, refs
from symbp.notes.prose import Fact
from symbp.notes.scoping.definitions import Definition
from symbp.notes.syntax import NOWHERE, tree
from symbp.notes.syntax.tree import JUXTAPOSED, Node, walk

_WEIGHTS = {*WEIGHTS, "V", "v", "beta"}


def fact(ref: Ref, value: str) -> Fact:
    return Fact("property", value, (ref,), (), NOWHERE, 0, 0)


def _open(model: Model) -> set[str]:
    """The names whose shape neither a definition, a declaration nor the prose gives."""
    scope = model.scope
    used = {ref.name for d in scope.definitions.values() for ref in refs(d.body) if not ref.indices}
    declared = {ref.name for d in scope.declarations for ref in refs(d.subject)}
    return used - {*scope.definitions, *model.table.said, *declared}


def customary_shapes(model: Model) -> list[Fact]:
    """Those that differ from what `model` has inferred."""
    names, ranks = _open(model), {name: s.rank for name, s in model.table.signatures.items()}
    parts = [part for d in model.scope.definitions.values() for part in walk(d.body)]
    shapes = [shape for part in parts for shape in (*_of_factors(part, model), *_of_terms(part))]
    return [
        fact(ref, kind)
        for ref, kind in dict.fromkeys(shapes)
        if ref.name in names and (kind == "scalar" or not ranks.get(ref.name))
    ]


def _of_factors(node: Node, model: Model) -> Iterator[tuple[Ref, str]]:
    """A capital that multiplies is a matrix, and `w · x` is of two vectors."""
    if not isinstance(node, tree.Product):
        return
    for (a, b), operator in zip(pairwise(node.factors), node.operators, strict=True):
        for ref, other in ((a, b), (b, a)) if operator in (*JUXTAPOSED, "cdot", "@") else ():
            if not isinstance(ref, Ref) or ref.indices or not refs(other):
                continue
            letter, running = ref.style.letter, set(free_letters(other))
            whole = not running or (letter in _WEIGHTS and running <= {"t", *model.table.survey.stepping})
            summed = any(isinstance(part, tree.BigOperator) for part in walk(other))
            if (
                ref.capital
                and letter not in COUNT_LETTERS | LOSS_LETTERS | {"Delta"}
                and whole
                and not summed
            ):
                yield ref, "matrix"
            elif operator == "cdot" and letter in WEIGHTS and other == Ref("x"):
                yield from ((side, "vector") for side in (a, b) if isinstance(side, Ref))


def _of_terms(node: Node) -> Iterator[tuple[Ref, str]]:
    """The b of `X w + b` is one number for all the rows, and the M of `Q Kᵀ + M` is a mask."""
    if not isinstance(node, tree.Add):
        return
    for ref in (term for term in node.terms if isinstance(term, Ref) and not term.style.bold):
        if ref.style.letter in ("b", "c", "beta", "w", "theta") and any(map(_is_regression, node.terms)):
            yield ref, "scalar"
        elif ref.style.letter == "M" and any(isinstance(p, Transposed) for p in walk(node)):
            yield ref, "matrix"


def _is_regression(node: Node) -> bool:
    factors = node.factors if isinstance(node, tree.Product) else ()
    if (
        len(factors) != 2
        or not isinstance(rows := factors[0], Ref)
        or not isinstance(weight := factors[1], Ref)
    ):
        return False
    return (
        rows.capital
        and rows.style.letter not in _WEIGHTS
        and not weight.capital
        and weight.style.letter in _WEIGHTS
    )


def loss_numbers(model: Model, loss: Definition) -> Iterator[list[Fact]]:
    """Ways to make a loss one number: its own letters are coefficients, and perhaps its target is one too."""
    elsewhere = {name for d in model.scope.definitions.values() if d.name != loss.name for name in d.reads}
    own = [ref for ref in refs(loss.body) if ref.name in _open(model) - elsewhere and not ref.style.bold]
    normed = {
        r.name for p in walk(loss.body) if isinstance(p, tree.Norm | Transposed) for r in refs(bare(p.body))
    }
    own = [ref for ref in own if ref.name not in normed and ref.style.letter not in _WEIGHTS - {"beta"}]
    coefficients = [fact(ref, "scalar") for ref in own if ref.style.letter not in ("x", "X", "y", "Y", "t")]
    targets = [fact(ref, "scalar") for ref in own if ref.style.letter in ("y", "t")]
    computed = [model.table.signatures.get(name) for name in loss.reads if name in model.scope.definitions]
    if coefficients:
        yield coefficients
    if targets and not any(signature and signature.rank for signature in computed):
        yield coefficients + targets
