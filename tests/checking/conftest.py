import pytest

from symbp import check


def marked(text, **options):
    """Check notes whose lines end in `%% verdict verdict`, one for each claim, and return the report."""
    lines = [line.partition(" %% ") for line in text.strip("\n").split("\n")]
    report = check("\n".join(line for line, _, _ in lines) + "\n", **options)
    expected = {n: marks.split() for n, (_, _, marks) in enumerate(lines, 1) if marks}
    found = {}
    for step in report.steps:
        # A line with no mark may hold only definitions.
        if step.verdict != "definition" or "definition" in expected.get(step.place.line, ()):
            found.setdefault(step.place.line, []).append(step.verdict)
    assert found == expected, str(report)
    return report


@pytest.fixture
def judged():
    return marked
