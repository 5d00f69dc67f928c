"""Notes that carry their own expected verdicts.

A line may end in `%% proved refuted slip | words`: the verdict of each of its steps in order, `slip` for each
slip, and words that the report must say about that line. A line with no mark holds only definitions.
"""

import re

import pytest

from symbp import check


def split_marks(text):
    """The notes as their author wrote them, and each marked line's verdicts and words."""
    lines = [line.partition(" %% ") for line in text.strip("\n").split("\n")]
    marks = {n: mark.partition(" | ") for n, (_, _, mark) in enumerate(lines, 1) if mark}
    verdicts = {n: mark.split() for n, (mark, _, _) in marks.items()}
    words = {n: said for n, (_, _, said) in marks.items() if said}
    return "".join(f"{line}\n" for line, _, _ in lines), verdicts, words


def judged(text, **options):
    """Check marked notes, assert that the marks are exactly right, and return the report."""
    notes, expected, words = split_marks(text)
    report = check(notes, **options)
    found, said = {}, {}
    for step in report.steps:
        line = step.place.line
        if step.verdict != "definition" or "definition" in expected.get(line, ()):
            found.setdefault(line, []).append(step.verdict)
        said[line] = f"{said.get(line, '')} [{step.kind}] {step.reason}; {step.advice}"
        assert step.advice or step.verdict not in ("undecided", "unread"), str(report)
        assert step.counterexample or step.kind == "shape" or step.verdict != "refuted", str(report)
    for slip in report.slips:
        line = slip.place.line
        found.setdefault(line, []).append("slip")
        said[line] = f"{said.get(line, '')} {slip.message}; {slip.repair}"
    assert found == expected, str(report)
    for line, phrase in words.items():
        assert phrase in said[line]
    return report


def table(*texts):
    """Run a test on each document of `texts`.

    A document starts at a line `== its name`. What a text has before the first of those opens each of them.
    """
    cases = []
    for text in texts:
        opening, *parts = re.split(r"^== (.*)\n", text, flags=re.MULTILINE)
        pairs = zip(parts[::2], parts[1::2], strict=True)
        cases += [pytest.param(opening + body, id=name) for name, body in pairs]
    return pytest.mark.parametrize("notes", cases)
