"""A total over samples, `E = (1/m) Σ_k E_k`, in notes whose forward pass is written for one sample."""

from dataclasses import replace
from functools import partial

from symbp.notes.names.terms import Ref, bound_by, letters, refs, rewrite_refs
from symbp.notes.scoping.definitions import Definition, closure
from symbp.notes.scoping.scopes import Scope
from symbp.notes.syntax.tree import BigOperator, Node, Symbol, walk


def _summed(*sides: Node) -> set[str]:
    """The letters that a sum runs over, though they are part of a name under it."""
    sums = [part for side in sides for part in walk(side) if isinstance(part, BigOperator)]
    return {x for part in sums for ref in refs(part) for x in ref.style.frozen & set(bound_by(part))}


def _bound(*sides: Node) -> set[str]:
    """The letters of those sums whose terms do not show them."""
    sums = [part for side in sides for part in walk(side) if isinstance(part, BigOperator)]
    return {x for part in sums for x in bound_by(part) if x not in letters(part.body)}


def over_samples(scope: Scope) -> Scope | None:
    """The steps that sum over samples, in a model where all that varies with the sample has its label.

    Their equations are rewritten, so this comes after the single sample's model is done with them.
    """
    forward = [d for d in scope.definitions.values() if not d.backward and d.name[0] != "Δ"]
    totals = [d for d in forward if not d.parameters and _summed(d.body)]
    claims = [e for e in scope.equations if e not in scope.settled and not e.skipped]
    over = _summed(*(d.body for d in totals))
    steps = [e for e in claims if _summed(e.left, e.right) or over & _bound(e.left, e.right)]
    sides = [*(side for e in steps for side in (e.left, e.right)), *(d.body for d in totals)]
    if not totals or not steps or len(summed := _summed(*sides)) != 1:
        return None
    (letter,), loss = summed, totals[-1].head
    found = [ref for side in (*sides, *(d.body for d in forward if not d.parameters)) for ref in refs(side)]
    marked = {ref.name for ref in found if letter in ref.style.frozen or ref.style.letter == "x"}
    single = [d for d in scope.definitions.values() if d not in totals and d.name[0] != "Δ"]
    varying = marked | {d.name for d in single if _reads(d, scope) & marked}
    if any(d.parameters and d.name in varying for d in single) or any(
        r.label for r in found if r.name in varying
    ):
        return None
    label = partial(_labelled, varying, letter)

    def lifted(d: Definition) -> Definition:
        if d.name[0] == "Δ":  # an update that sums over the samples descends the total
            return replace(
                d, body=rewrite_refs(d.body, lambda ref: loss if ref == scope.loss else label(ref))
            )
        return d if d.parameters else replace(d, head=label(d.head), body=rewrite_refs(d.body, label))

    for step in steps:
        step.change_refs(label)
    definitions = {name: lifted(d) for name, d in scope.definitions.items()}
    rivals = list(map(lifted, scope.rivals))
    return replace(
        scope, equations=steps, definitions=definitions, rivals=rivals, loss=loss, overruled=[], spare=[]
    )


def _reads(definition: Definition, scope: Scope) -> set[str]:
    """The quantities that it is computed from. The x of `f(x) = …` is none."""
    quantities = {name: d for name, d in scope.definitions.items() if not d.parameters}
    return closure(set(definition.reads) - {p.name for p in definition.parameters}, quantities)


def _labelled(varying: set[str], letter: str, ref: Ref) -> Ref:
    if ref.name not in varying:
        return ref
    style = replace(ref.style, frozen=ref.style.frozen - {letter})
    if style.sub == letter and not ref.indices:
        style = replace(style, sub="", bracket="_")
    elif style.sup.strip("()[] ") == letter:
        style = replace(style, sup="")
    return replace(ref, label=Symbol(letter), style=style)
