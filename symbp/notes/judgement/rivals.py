"""A forward quantity that is stated again, differently: a step may go by either statement."""

import re
from collections.abc import Sequence
from dataclasses import replace

from symbp.notes.judgement.judging import Finding, Findings, Judge, sides_of, undecided
from symbp.notes.judgement.suppositions import Cases
from symbp.notes.meaning.readings import Doubt
from symbp.notes.names.equations import GIVEN, Equation
from symbp.notes.names.terms import names
from symbp.notes.scoping.definitions import Definition, closure
from symbp.notes.scoping.scopes import Scope

MOST_RIVALS = 12
_CHANGE = re.compile(
    r"\b(?:switch|replac|instead|add(?:ing)?\b|becomes|weight decay|regulari[sz])"
    r"|换[成为]|改[用成为]|加[上入]|正则|变[成为]",
    re.IGNORECASE,
)
_OPTION = re.compile(r"\b(?:could|might|will not|won't)\b|也可以|本可以", re.IGNORECASE)


def try_rivals(judge: Judge, findings: Findings) -> None:
    """Change the findings on the restatements, and on the steps that they bear on."""
    scope = judge.model.scope
    rivals = [r for r in scope.rivals if getattr(findings.get(r.equation), "verdict", "") != "proved"]
    for rival in rivals:
        finding = findings.get(rival.equation)
        if finding is not None and finding.verdict in ("refuted", "undecided") and finding.kind != "other":
            findings[rival.equation] = undecided(_two_definitions(scope.definitions.get(rival.name), rival))
    rivals = [
        r
        for r in rivals
        if r.name in scope.definitions and scope.definitions[r.name].equation.origin != GIVEN
    ]
    for equation, finding in findings.items():
        if finding.verdict == "proved":
            _after_change(judge, findings, equation, rivals)
        elif rivals and finding.verdict != "definition" and not finding.agrees:
            _under_rivals(judge, findings, equation, [r for r in rivals if r.equation is not equation])


def _after_change(judge: Judge, findings: Findings, equation: Equation, rivals: list[Definition]) -> None:
    """Once the words have announced a new definition, the old one proves nothing by itself."""
    new = [
        r for r in rivals if r.equation.position < equation.position and _CHANGE.search(r.equation.sentence)
    ]
    new = [r for r in new if not _OPTION.search(r.equation.sentence) and r.equation.chain != equation.chain]
    if new and judge.supposing((new[-1],), new[-1]).attempt(sides_of(equation)).verdict != "proved":
        findings[equation] = undecided(_two_definitions(judge.model.scope.definitions[new[-1].name], new[-1]))


def _under_rivals(judge: Judge, findings: Findings, equation: Equation, rivals: list[Definition]) -> None:
    scope = judge.model.scope
    roots = [
        *names(equation.left),
        *names(equation.right),
        *([scope.loss.name] if scope.loss else []),
    ]
    used = closure(roots, scope.definitions)
    rivals = [rival for rival in rivals if rival.name in used]
    earlier = [rival for rival in rivals if rival.equation.position <= equation.position]
    latest = tuple({rival.name: rival for rival in earlier}.values())
    refuted = findings[equation].verdict == "refuted"
    singles = [(rival,) for rival in (earlier[::-1] + rivals if refuted else earlier[::-1])]
    for chosen in list(dict.fromkeys([latest, *singles]))[: MOST_RIVALS if refuted else 3]:
        if not chosen:
            continue
        other = judge.supposing(chosen, *chosen)
        found = other.attempt(sides_of(equation))
        if refuted and found.verdict == "refuted":  # it may need this statement and a well-known function
            found = other.judge(equation, None, True, Cases((), ()))
        if (
            found.verdict == "proved"
            and not found.direct
            and all(r in earlier and not r.equation.derived for r in chosen)
            and not any(_OPTION.search(rival.equation.sentence) for rival in chosen)
        ):
            lines = " and ".join(str(rival.equation.sign.span.line) for rival in chosen)
            findings[equation] = replace(found, reason=f"by the definition on line {lines}")
            return
        if refuted and found.verdict != "refuted" and not _superseded(scope, chosen, equation, found):
            findings[equation] = undecided(_two_definitions(scope.definitions[chosen[-1].name], chosen[-1]))


def _superseded(scope: Scope, rivals: Sequence[Definition], step: Equation, found: Finding) -> bool:
    """Whether they were stated more fully before the step, and leave it open only for want of a name."""
    if found.verdict != "undecided" or found.agrees or found.lowered is None:
        return False
    full = scope.definitions
    return all(
        rival.equation.position < full[rival.name].equation.position <= step.position
        and not set(rival.reads) <= {*full, *closure([rival.name], full)}
        for rival in rivals
    )


def _two_definitions(chosen: Definition | None, rival: Definition) -> Doubt:
    lines = [d.equation.sign.span.line for d in (chosen, rival) if d is not None]
    if chosen is not None and chosen.equation.origin == GIVEN:
        return Doubt(f"{rival.head.tex} is given otherwise", "mend this line, or what is given")
    if len(lines) < 2:
        return Doubt(
            f"this would define {rival.head.tex} through itself", "give the new quantity another name"
        )
    reason = f"{rival.head.tex} is defined one way on line {lines[0]} and another on line {lines[1]}"
    return Doubt(reason, "mend one of them, or start the second model under a heading")
