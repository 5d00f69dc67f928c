"""What the notes require of the inputs: a counterexample must meet it, and it may lapse."""

import re
from collections import defaultdict
from collections.abc import Container
from dataclasses import replace

from symbp.notes.judgement.ignorance import Footing
from symbp.notes.judgement.judging import Finding, Findings, Judge, sides_of, undecided
from symbp.notes.judgement.premises import is_locus
from symbp.notes.meaning.models import Model
from symbp.notes.meaning.readings import Doubt
from symbp.notes.names.equations import Equation, is_backward
from symbp.notes.names.terms import Applied, has_derivative, is_numeric, refs
from symbp.notes.prose import Fact
from symbp.notes.scoping.scopes import Scope, about

_USED = ("one-hot", "binary", "signs", "distribution", "symmetric")
_GENERAL = re.compile(r"arbitrary|general|\bany\b|任意|一般", re.IGNORECASE)

type Premise = tuple[set[str], str]  # the names that it is about, and words for it


def heed_premises(model: Model, findings: Findings) -> None:
    """Change the refutations that may rest on an earlier equation, or on a property that is not used."""
    premises = _restrictions(model)
    planes: dict[int, list[Premise]] = defaultdict(list)  # by section
    solving = False  # what follows a gradient set to zero is its solution, and no premise
    for equation, finding in findings.items():
        sides = equation.left, equation.right
        written = {ref.name for side in sides for ref in refs(side)} - model.words.sizes - {"I"}
        own = written, f"the equation on line {equation.sign.span.line}"
        if finding.verdict == "undecided":
            slope = has_derivative(equation.left)
            solving = solving or (slope and is_numeric(equation.right))
            inputs = written and not written & set(model.definitions) and not slope
            if not finding.agrees and is_locus(equation):
                findings[equation] = Finding("definition")
                planes[equation.section].append(own)
            elif inputs and not solving and not any(isinstance(side, Applied) for side in sides):
                premises.append(own)
        elif finding.verdict == "refuted":
            used = Footing(model, finding.lowered).names if finding.lowered else written
            # The points of a plane have no bearing on a gradient.
            bearing = premises + ([] if is_backward(equation, model.backward) else planes[equation.section])
            if words := next((w for needs, w in bearing if needs <= used - set(model.definitions)), None):
                doubt = Doubt(
                    f"it may rest on {words}, which is not used", "put that condition into a definition"
                )
                findings[equation] = undecided(doubt)


def _restrictions(model: Model) -> list[Premise]:
    """Those in words. "The data are centred" is about each input x."""
    scope = model.scope
    signatures = model.table.signatures
    data = tuple(
        s.ref for n, s in signatures.items() if s.ref.style.letter in ("x", "X") and n not in model.bodies
    )
    facts = [replace(fact, subjects=fact.subjects or data) for fact in scope.facts]
    restricted = replace(scope, facts=facts).said("property", "restricted")
    return [({ref.name}, f"what the notes require of {ref.tex}") for ref in restricted]


def lapse_properties(judge: Judge, findings: Findings, given: Container[Fact]) -> None:
    """Change the proofs that need what another section says of a quantity, and their own has taken back."""
    scope = judge.model.scope
    stated = [f for f in scope.facts if f.kind == "property" and f.value in _USED and not f.negated]
    stated = [fact for fact in stated if fact not in given]  # those belong to no section
    judges: dict[frozenset[Fact], Judge] = {}
    for equation, finding in findings.items():
        lapsed = frozenset(
            f for f in stated if finding.verdict == "proved" and _has_lapsed(f, equation, scope)
        )
        if not lapsed or finding.lowered is None:
            continue
        if lapsed not in judges:
            facts = [fact for fact in scope.facts if fact not in lapsed]
            judges[lapsed] = Judge(Model(replace(scope, facts=facts), finding.lowered.reading.layout))
        if judges[lapsed].attempt(sides_of(equation)).verdict != "proved":
            reason = f"it needs what only another section says, on line {min(f.span.line for f in lapsed)}"
            findings[equation] = undecided(Doubt(reason, "if that still holds, state it here too"))


def _has_lapsed(fact: Fact, step: Equation, scope: Scope) -> bool:
    if fact.section == step.section:
        return False
    here = [
        f
        for f in scope.facts
        if f.kind == "property" and f.section == step.section and about(f) & about(fact)
    ]
    if any(f.value == fact.value and not f.negated for f in here):
        return False
    # Notes change their labels from ±1 to real numbers with hardly a word.
    return fact.value == "signs" or any(
        f.negated or f.value in _USED or _GENERAL.search(f.span.text)
        for f in here
        if f.position >= fact.position
    )
