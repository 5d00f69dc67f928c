"""Another statement of a quantity, or a network's, where the notes' first one cannot be read."""

from dataclasses import replace

from symbp.notes.definitions import Definition, closure
from symbp.notes.models import Model
from symbp.notes.scopes import Scope
from symbp.notes.terms import (
    Faulty,
    refs,
)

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
    for name in list(model.definitions)[:MOST_RETRIES] if model.gaps else ():
        if name not in model.definitions or not closure([name], model.definitions) & model.gaps.keys():
            continue
        for other in _alternatives(model.scope, name)[:3]:
            scope = model.scope.supposing(other)
            scope.settled = scope.settled | {other.equation} if other in scope.rivals else scope.settled
            scope.rivals = [rival for rival in scope.rivals if rival is not other]
            better = Model(scope)
            if not closure([name], better.definitions) & better.gaps.keys() and len(better.gaps) <= len(
                model.gaps
            ):
                model = better
                break
    return model


def _alternatives(scope: Scope, name: str) -> list[Definition]:
    """The later sides of the definition's own chain, and then the other statements of its name."""
    definition = scope.definitions[name]
    chain = [e for e in scope.equations if e.chain == definition.equation.chain and e not in scope.settled]
    later = [replace(definition, body=e.right) for e in chain if refs(e.right) and not definition.backward]
    others = [rival for rival in scope.rivals if rival.name == name and rival.general]
    return [
        d for d in (*later, *others) if name not in closure(d.reads_now, scope.definitions) and not d.backward
    ]
