"""An update that counts its steps, `w^{(t+1)} = w^{(t)} - η g` or `w(t+1) = w(t) - η g`, as an assignment."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from symbp.notes.names.equations import Equation, Notes
from symbp.notes.names.symbols import WEIGHTS
from symbp.notes.names.terms import Applied, Ref, bare, refs, rewrite_refs, stepped
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import JUXTAPOSED, Node, Symbol, map_children, walk

_UPDATED = {*WEIGHTS, "b", "v", "V", "gamma", "beta"}


@dataclass(frozen=True)
class _Iterate:
    """`plain` at the step `counter + offset`, which stands in the `place` "label", "index" or "bracket"."""

    plain: Ref
    place: str
    counter: str
    offset: int

    @property
    def sequence(self) -> tuple[str, str, str]:
        return self.plain.name, self.place, self.counter


def drop_counters(notes: Notes) -> None:
    """A sequence of which the notes name no general member is left as a recurrence."""
    found = {e: after for e in notes.equations if (after := _updated(e))}
    updates = {e.chain: after.sequence for e, after in found.items()}
    before = {e.chain: after.offset - 1 for e, after in found.items()}
    sides = [side for e in notes.equations for side in (e.left, e.right)]
    for sequence in dict.fromkeys(updates.values()):
        name, place, _ = sequence
        counted = {id(r) for side in sides for p in walk(side) if _member(p, sequence) for r in refs(p)}
        if place != "bracket" and all(
            id(r) in counted for side in sides for r in refs(side) if r.name == name
        ):
            continue
        for equation in notes.equations:
            own = updates.get(equation.chain) == sequence
            if own or place != "index":  # elsewhere that letter may number the entries
                # Only the update itself may take one step for another. After it, w is the one before.
                current = None if own and equation in found else before[equation.chain] if own else 0
                equation.change(partial(_without, sequence, current))


def _updated(equation: Equation) -> _Iterate | None:
    """The member of a sequence that the equation adds up from the one before."""
    if not equation.opens or not isinstance(equation.right, tree.Add):
        return None
    before = [it for term in equation.right.terms for part in _last_factors(term) for it in _readings(part)]
    for after in _readings(equation.left):
        if (
            after.plain.style.letter.lstrip("Δ") in _UPDATED
            and replace(after, offset=after.offset - 1) in before
        ):
            return after
    return None


def _last_factors(term: Node) -> list[Node]:
    if not isinstance(term, tree.Product):
        return [term]
    return [term.factors[-1], tree.Product(term.factors[-2:], term.operators[-1:])]


def _readings(node: Node) -> Iterator[_Iterate]:
    match node:
        case Ref():
            if node.label and (step := stepped(node.label)):
                yield _Iterate(replace(node, label=None), "label", *step)
            elif len(node.indices) == 1 and (step := stepped(node.indices[0])):
                yield _Iterate(replace(node, indices=()), "index", *step)
        case (
            Applied(function=ref, arguments=(time,), primes=0)
            | tree.Product(factors=(Ref() as ref, tree.Bracket(body=time)))
        ):
            time = rewrite_refs(bare(time), lambda r: r if r.scripts else Symbol(r.name))
            if set(getattr(node, "operators", ())) <= set(JUXTAPOSED) and (step := stepped(time)):
                yield _Iterate(ref, "bracket", *step)


def _member(node: Node, sequence: tuple[str, str, str]) -> _Iterate | None:
    return next((found for found in _readings(node) if found.sequence == sequence), None)


def _without(sequence: tuple[str, str, str], current: int | None, node: Node) -> Node:
    if found := _member(node, sequence):
        if current in (None, found.offset):
            return replace(found.plain, span=node.span)
        reason = f"{found.plain.tex} at another step of training is not read"
        return tree.Unread(reason, "write the update's right side in its place", node.span, span=node.span)
    if isinstance(node, tree.Product) and len(node.factors) > 2:
        factors, operators = node.factors, node.operators
        for n, operator in enumerate(operators):
            if _member(pair := tree.Product(factors[n : n + 2], (operator,), span=factors[n].span), sequence):
                factors = (*factors[:n], _without(sequence, current, pair), *factors[n + 2 :])
                shorter = replace(node, factors=factors, operators=operators[:n] + operators[n + 1 :])
                return _without(sequence, current, shorter)
    return map_children(node, partial(_without, sequence, current))
