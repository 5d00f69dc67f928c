"""A check's report as GitHub Actions commands, which annotate a pull request."""

import os
from collections.abc import Iterator, Sequence

from symbp.render import report_story as story
from symbp.render.report_story import Mistake
from symbp.render.report_window import visible
from symbp.results import FileReport, Place


def github_report(reports: Sequence[FileReport]) -> str:
    lines = [line for report in reports for line in _annotations(report)]
    return "\n".join([*lines, story.summary(reports)]) + "\n"


def _annotations(report: FileReport) -> Iterator[str]:
    path = report.path
    if report.error is not None:
        yield _command("error", path, None, "unreadable file", [report.error])
    for mistake in story.mistakes(report):
        step = mistake.step
        yield _command(
            "error", path, step.place, "refuted", [story.headline(step), *_details(mistake, report)]
        )
        for later in mistake.consequences:
            message = [story.repeats(later.step, step), *_details(later, report)]
            yield _command("error", path, later.step.place, "refuted", message)
    for slip in report.slips:
        yield _command(
            "warning", path, slip.place, "slip", [slip.message, slip.repair and f"read as: {slip.repair}"]
        )
    for group in story.by_origin(report.assumptions):
        yield _command("notice", path, None, "assumption", [story.assumption_note(group, report)])
    for remark in report.remarks:
        yield _command("notice", path, remark.place, "note", [remark.message])
    for step, *others in story.unsettled(report):
        likewise = f"likewise at {story.listed(story.position(o.place) for o in others)}" if others else ""
        yield _command(
            "notice", path, step.place, step.verdict, [story.headline(step), step.advice, likewise]
        )


def _details(mistake: Mistake, report: FileReport) -> Iterator[str]:
    step = mistake.step
    if step.suggestion:
        yield f"should be: {story.tidy(step.suggestion)}"
    yield mistake.outcome
    yield step.advice
    if witness := step.counterexample:
        setting = ", ".join(map(story.bare, story.setting_of(step, report)))
        yield f"counterexample: {story.outcome_of(witness)}" + (setting and f" at {setting}")
    yield from (f"assuming: {footing}" for footing in story.footing(step.rests_on))


def _command(level: str, path: str, place: Place | None, title: str, lines: list[str]) -> str:
    properties: dict[str, object] = {"file": _as_git_names((place and place.path) or path)}
    if place is not None and place.cell is None:
        properties |= {"line": place.line, "col": place.column}
    elif place is not None:  # lines within a cell are not lines of the notebook's file
        title += f" ({story.line_name(place)})"
    properties["title"] = f"symbp: {title}"
    head = ",".join(
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    return f"::{level} {head}::" + "%0A".join(_escaped(story.plain(line)) for line in lines if line)


def _as_git_names(path: str) -> str:
    return os.path.normpath(path).replace(os.sep, "/")


def _escaped(text: str) -> str:
    return visible(text).replace("%", "%25")
