"""A step `Δw = …` is judged as gradient descent on the loss, but notes have other losses and other rules."""

import re
from collections.abc import Sequence
from dataclasses import replace

from symbp.notes.judgement.judging import Finding, Judge, undecided
from symbp.notes.judgement.suppositions import Cases
from symbp.notes.meaning.readings import Doubt
from symbp.notes.names.equations import NOTES, Equation
from symbp.notes.names.symbols import LOSS_LETTERS
from symbp.notes.names.terms import Ref, has_derivative, swapped
from symbp.notes.scoping.customs import DESCENT
from symbp.notes.scoping.definitions import Definition
from symbp.notes.syntax.tree import Derivative, walk

_OTHER_RULE = re.compile(
    r"stochastic|incremental|on-?line|(?:after|for) each (?:example|sample)|into the learning rate|momentum"
    r"|随机梯度|增量|[入到进]学习率|动量",
    re.IGNORECASE,
)


def other_descent(judge: Judge, equation: Equation, finding: Finding, steps: Sequence[Equation]) -> Finding:
    """The finding on a refuted step, once the loss and the rule that it may mean have been tried."""
    scope, left = judge.model.scope, equation.left
    rule = scope.definitions.get(left.name) if isinstance(left, Ref) else None
    if rule is None or rule.equation.origin != DESCENT or scope.loss is None:
        return finding
    losses = [
        d
        for name, d in scope.definitions.items()
        if d.head.style.letter in LOSS_LETTERS and not d.head.scripts and name not in judge.model.backward
    ]
    before = [d for d in losses if d.equation.position <= equation.position]
    for loss in losses if len(losses) > 1 else ():
        found = judge.supposing((rule.name, loss), _descending(rule, loss.head)).judge(
            equation, None, True, Cases((), ())
        )
        if found.verdict == "proved" and loss is max(before, key=lambda d: d.equation.position, default=None):
            return replace(found, reason=f"as a step down {loss.head.tex}")
        if found.verdict == "proved" or (found.verdict != "refuted" and finding.kind != "sign"):
            return undecided(Doubt(f"it may be a step down {loss.head.tex}", "write Δ as a derivative here"))
    early = (
        all(d.equation.origin == NOTES and d.equation.section > equation.section for d in losses) and losses
    )
    stated = {f.section for f in scope.facts if f.kind == "descent"}
    stated |= {e.section for e in steps if has_derivative(e.left) or has_derivative(e.right)}
    again = any(e.left == left and e.section < equation.section for e in steps)
    anew = equation.section not in stated and (early or again)
    # No rule of learning is descent with its sign turned.
    if (anew or _OTHER_RULE.search(equation.sentence)) and finding.kind != "sign":
        return undecided(
            Doubt("it may state another rule than gradient descent", "give that step another name")
        )
    return finding


def _descending(rule: Definition, loss: Ref) -> Definition:
    slope = next(part for part in walk(rule.body) if isinstance(part, Derivative))
    return replace(rule, body=swapped(rule.body, slope, replace(slope, of=loss)))
