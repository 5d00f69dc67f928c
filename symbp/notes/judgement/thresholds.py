"""A perceptron's step function. Notes go on to call a smooth one by the same letter, often without a word."""

import re
from dataclasses import replace

from symbp.notes.judgement.judging import Finding, Judge, sides_of
from symbp.notes.judgement.suppositions import Cases
from symbp.notes.meaning.models import Model
from symbp.notes.names.equations import Equation
from symbp.notes.names.terms import Applied, Shorthand, names, refs
from symbp.notes.scoping.customs import step_function
from symbp.notes.scoping.definitions import closure
from symbp.notes.scoping.scopes import name_of
from symbp.notes.syntax.tree import Derivative, Tuple, walk

_BIPOLAR = re.compile(r"[-−±] ?1|\\pm")


def with_step(judge: Judge, equation: Equation, cases: Cases) -> Finding | None:
    """The verdict by the step function, in the section that names it, or anywhere between numbers."""
    scope = judge.model.scope
    said = [f for f in scope.facts if (f.kind, f.value, f.negated) == ("function", "step", False)]
    here = [f for f in said if f.section == equation.section or not refs(equation.left)]
    later = {name for name, d in scope.definitions.items() if d.equation.position > equation.position}
    named = [ref for fact in here for subject in fact.subjects if (ref := name_of(subject))]
    functions = [ref for ref in named if ref.name not in scope.definitions.keys() - later]
    if not functions:
        return None
    found = [
        judge.supposing(
            ("step", *functions, at_zero), *(step_function(f, at_zero) for f in functions)
        ).attempt(sides_of(equation))
        for at_zero in (True, False)
    ]
    if not _is_differentiated(judge, equation, {function.name for function in functions}):
        other = any(_BIPOLAR.search(fact.span.text) for fact in here)
        return next((finding for finding in found if finding.verdict == "proved" and not other), None)
    if any(f.verdict != "refuted" for f in found) or any(ref.name in later for ref in functions):
        return None
    # It is a mistake only if it also fails for whichever smooth function the letter may have come to mean.
    smooth = Judge(Model(replace(scope, facts=[f for f in scope.facts if f not in said]), judge.model.layout))
    if smooth.judge(equation, None, True, cases).verdict != "refuted":
        return None
    reason = f"the step function {functions[0].tex} has the derivative 0 wherever it has one"
    return replace(found[0], reason=reason, kind="other")


def _is_differentiated(judge: Judge, equation: Equation, functions: set[str]) -> bool:
    """Whether it may be, unlike the H of a ReLU's gradient `(a - y) H(z)`."""
    scope, both = judge.model.scope, equation.both
    primed = any(isinstance(part, Applied) and part.primes for part in walk(both))
    slopes = [part for part in walk(both) if isinstance(part, Derivative | Shorthand)]
    above = [*names(Tuple(tuple(slopes))), *([scope.loss.name] if scope.loss and slopes else [])]
    backward = judge.model.backward & set(names(both))
    return primed or bool(functions & closure([*above, *backward], scope.definitions))
