"""Another statement of a quantity, or a network's, where the notes' first one cannot be read."""

from dataclasses import replace

from symbp.notes.meaning.models import Model
from symbp.notes.names.terms import (
    Faulty,
    refs,
)
from symbp.notes.scoping.definitions import Definition, candidate, closure
from symbp.notes.scoping.scopes import Scope

MOST_RETRIES = 60


def readable_model(scope: Scope) -> Model:
    """The model, with another statement of a quantity wherever the first leads to one that is not read."""
    model = Model(scope)
    loss = model.table.signatures.get(scope.loss.name) if scope.loss else None
    if scope.spare and loss is not None and loss.implied:
        return Model(scope.by_network())
    if scope.spare and any(
        isinstance(gap.error, Faulty)
        for name, gap in model.gaps.items()
        if name in model.needed - model.backward
    ):
        return Model(scope.by_network())
    for name in list(model.definitions)[:MOST_RETRIES] if _unsound(model) else ():
        if name not in model.definitions or not closure([name], model.definitions) & _unsound(model):
            continue
        for other in _alternatives(model.scope, name)[:3]:
            scope = model.scope.supposing(other)
            if other.equation is not model.scope.definitions[name].equation:
                scope.settled = scope.settled | {other.equation}
            scope.rivals = [rival for rival in scope.rivals if rival is not other]
            better = Model(scope)
            left = _unsound(better)
            if not closure([name], better.definitions) & left and len(left) <= len(_unsound(model)):
                model = better
                break
    return model


def _unsound(model: Model) -> set[str]:
    """The names whose definitions are not read, and a loss whose definition leaves an index free."""
    loss = model.table.signatures.get(model.scope.loss.name) if model.scope.loss else None
    return {*model.gaps, *([loss.ref.name] if loss and loss.implied else [])}


def _alternatives(scope: Scope, name: str) -> list[Definition]:
    """The later sides of the definition's own chain, and then the other statements of its name."""
    definition = scope.definitions[name]
    claims = [e for e in scope.equations if e not in scope.settled]
    chain = [e for e in claims if e.chain == definition.equation.chain]
    later = [replace(definition, body=e.right) for e in chain if refs(e.right) and not definition.backward]
    # A name in the middle of a chain, as in -log P = ξ = …, is stated by the side after it.
    inner = [
        replace(d, equation=e) for e in claims if not e.opens and (d := candidate(replace(e, opens=True)))
    ]
    others = [other for other in (*inner, *scope.rivals) if other.name == name and other.general]
    return [
        d for d in (*later, *others) if name not in closure(d.reads_now, scope.definitions) and not d.backward
    ]
