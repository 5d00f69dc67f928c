"""A counterexample counts only if it meets what the notes require of the inputs, so a premise bars it."""

from collections import defaultdict
from dataclasses import replace

from symbp.notes.judgement.ignorance import Footing
from symbp.notes.judgement.judging import Finding, Findings, undecided
from symbp.notes.judgement.premises import is_locus
from symbp.notes.meaning.models import Model
from symbp.notes.meaning.readings import Doubt
from symbp.notes.names.equations import is_backward
from symbp.notes.names.terms import Applied, has_derivative, is_numeric, refs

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
            if words := next((w for about, w in bearing if about <= used - set(model.definitions)), None):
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
