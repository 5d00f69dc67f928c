"""A step that holds only in another layout is right if its section, or the notes, keep to that layout."""

from collections.abc import Callable
from dataclasses import replace

from symbp.notes.judgement.judging import Finding, Findings, Judge, sides_of, undecided
from symbp.notes.meaning.readings import LAYOUTS, NUMERATOR, ROWS, Doubt, Layout
from symbp.notes.names.equations import Equation, is_backward


def try_layouts(judge: Judge, findings: Findings, in_full: Callable[[Judge, Equation], Finding]) -> None:
    """Change the findings that another layout bears on. `in_full` judges a step with all its doubts."""
    model = judge.model
    if not model.table.survey.any_matrices:
        return
    stated = model.scope.stated("layout") is not None
    steps = [e for e in findings if is_backward(e, model.backward)]
    for layout in [ROWS] * (model.layout == NUMERATOR) if stated else LAYOUTS:
        failing = [e for e in steps if _may_gain(findings[e])]
        if layout == model.layout or not failing or (layout.per_sample and not model.words.batch):
            continue
        other = judge.in_layout(layout)
        gains = {e: f for e in failing if (f := other.attempt(sides_of(e))).verdict == "proved"}
        if not gains and not layout.per_sample:
            continue
        kept = [e for e in steps if findings[e].verdict == "proved" and not findings[e].reason and not stated]
        losses = {e.section for e in kept if other.attempt(sides_of(e)).verdict != "proved"}
        if layout.per_sample and model.assumed:  # with no loss to go by, either side may be the mistake
            findings |= {e: _unstated(layout) for e in gains if e.section in losses}
        for equation in (e for e in failing if e.section not in losses):
            if equation in gains:
                near = sum(e.section == equation.section for e in gains)
                if stated or near > 1 or (len(gains) > 1 and not losses):
                    findings[equation] = replace(gains[equation], reason=layout.words)
                elif not losses:
                    findings[equation] = _unstated(layout)
            elif findings[equation].verdict == "refuted":
                # It may need this layout and something more, such as a function that is never named.
                found = in_full(other, equation)
                if found.verdict == "undecided" and found.lowered is not None:
                    findings[equation] = found


def _may_gain(finding: Finding) -> bool:
    arrays = finding.lowered is None or finding.lowered.arrays
    return finding.verdict in ("refuted", "undecided") and not finding.agrees and arrays


def _unstated(layout: Layout) -> Finding:
    return undecided(Doubt(f"it holds only {layout.words}, which the notes do not state", layout.advice))
