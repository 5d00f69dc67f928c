"""A check's report as a page: the author's formulas, each step marked, the repair beside each mistake."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import groupby

from symbp.render import report_story as story
from symbp.render.html_math import MATH_FONTS, mathml, page, prose, text
from symbp.render.report_story import Mistake
from symbp.results import FileReport, Side, Slip, Step, exit_status

_MARKS = {"proved": "✓", "refuted": "✗", "undecided": "?", "unread": "…", "definition": "≔", "slip": "!"}
_CONTEXT = 16  # characters shown on each side of a slip
_PAGE_STYLE = """:root { color-scheme: light dark; }
body { max-width: 76rem; margin: 2rem auto; padding: 0 1rem; }
"""


def html_report(reports: Sequence[FileReport]) -> str:
    """One self-contained page."""
    title = reports[0].path if len(reports) == 1 else story.counted(len(reports), "file")
    return page(f"symbp check: {title}", _PAGE_STYLE + _style(), _body(reports, links=True))


def html_fragment(reports: Sequence[FileReport]) -> str:
    """The same within another page, such as a notebook, where several reports would share their anchors."""
    return f"<style>{_style()}</style>{_body(reports, links=False)}"


def _style() -> str:
    rules = files(__package__).joinpath("html.css").read_text(encoding="utf-8")
    return f"{rules}.symbp math {{ font-family: {MATH_FONTS}; }}\n"


def _body(reports: Sequence[FileReport], links: bool) -> str:
    total = [_count(reports), _contents(reports, links)] if len(reports) != 1 else []
    sections = (_Section(report, f"f{n}" if links else None).html() for n, report in enumerate(reports))
    # The second class keeps a notebook's MathJax away from dollars in the text.
    return _tag("div", "symbp tex2jax_ignore mathjax_ignore", *total, *sections)


def _contents(reports: Sequence[FileReport], links: bool) -> str:
    """A line for each file, so that a mistake in the last one is seen without scrolling."""
    lines = (
        _tag(
            "li",
            exit_status([report]).name.lower(),
            _tag("a", "", text(report.path), href=f"#f{n}" if links else ""),
            text(f": {report.error or story.summary([report])}"),
        )
        for n, report in enumerate(reports)
    )
    return _tag("ul", "files", *lines)


def _tag(name: str, classes: str, *content: str, **attributes: str) -> str:
    written = "".join(
        f' {key}="{text(value)}"' for key, value in {"class": classes, **attributes}.items() if value
    )
    return f"<{name}{written}>{''.join(content)}</{name}>" + ("" if name in ("span", "a", "b") else "\n")


def _count(reports: Sequence[FileReport]) -> str:
    return _tag("p", f"count {exit_status(reports).name.lower()}", text(story.summary(reports)))


def _sentence(message: str, classes: str = "") -> str:
    """A clause of the report as a sentence."""
    return _tag("p", classes, prose(f"{message[0].upper()}{message[1:]}.")) if message else ""


def _formula(side: Side) -> str:
    return mathml(side.tex or side.source, large=True)


class _Section:
    """One file. `anchor` starts its ids, if it may have any."""

    def __init__(self, report: FileReport, anchor: str | None) -> None:
        self.report, self.anchor = report, anchor
        self.lines = report.lines
        self.numbers = {id(step): n for n, step in enumerate(report.steps)}
        self.mistakes = story.mistakes(report)
        self.comments = {id(step): comment for m in self.mistakes for step, comment in _comments(report, m)}

    def html(self) -> str:
        report = self.report
        head = _tag("h2", "", text(report.path), id=self.anchor or "")
        if report.error is not None:
            return _tag("section", "", head, _tag("p", "count error", text(report.error)))
        notes = [story.assumption_note(group, report) for group in story.by_origin(report.assumptions)]
        notes += [
            f"{story.line_name(r.place)}: {r.message}" if r.place else r.message for r in report.remarks
        ]
        notes.append(story.why_nothing([report]))
        overview = _tag("ol", "mistakes", *map(self.overview, self.mistakes)) if self.mistakes else ""
        remarks = (_sentence(note, "assumed") for note in notes)
        return _tag("section", "", head, _count([report]), overview, *remarks, *self.blocks())

    def target(self, step: Step) -> str:
        return f"{self.anchor}-{self.numbers[id(step)]}" if self.anchor else ""

    def overview(self, mistake: Mistake) -> str:
        step = mistake.step
        name = text(story.label(step) or story.line_name(step.place))
        link = _tag("a", "", name, href=f"#{self.target(step)}") if self.anchor else _tag("b", "", name)
        later = [story.name(m.step) for m in mistake.consequences if story.name(m.step) != story.name(step)]
        clauses = [step.reason, mistake.outcome, f"it recurs in {story.listed(later)}" if later else ""]
        return _tag("li", "", link, ": ", prose("; ".join(filter(None, clauses))))

    def blocks(self) -> Iterator[str]:
        """Chains and slips, in the order of the file."""
        waiting: dict[str | None, deque[Slip]] = defaultdict(deque)
        for slip in self.report.slips:
            waiting[slip.place.path].append(slip)
        for _, chain in groupby(self.report.steps, lambda step: step.chain):
            steps = list(chain)
            slips = waiting[steps[0].place.path]
            while slips and slips[0].place.order < steps[0].place.order:
                yield _tag("div", "chain", self.slip(slips.popleft()))
            rows = (self.row(step, before) for before, step in zip([None, *steps], steps, strict=False))
            yield _tag("div", "chain", *rows)
        yield from (_tag("div", "chain", self.slip(slip)) for slips in waiting.values() for slip in slips)

    def row(self, step: Step, before: Step | None) -> str:
        """A step. Where it continues a chain, its left side is the row above."""
        continues = before is not None and before.right.place == step.left.place
        condition = _tag("span", "condition", mathml(step.condition)) if step.condition else ""
        right = _tag("span", "right", mathml(f"{{}}{step.sign}{{}}"), _formula(step.right), condition)
        formula = right if continues else _tag("span", "left", _formula(step.left)) + right
        comment = self.comments.get(id(step)) or _sentence(step.reason) + _sentence(step.advice, "advice")
        where = " · ".join(filter(None, [story.label(step), story.line_name(step.place)]))
        classes = f"{step.verdict} continues" if continues else step.verdict
        return _row(classes, step.verdict, where, formula, comment, self.target(step))

    def slip(self, slip: Slip) -> str:
        place = slip.place
        line = "".join(self.lines.get(place.part, [])[place.line - 1 : place.line])
        start, end = place.column - 1, place.end_column - 1 if place.end_line == place.line else len(line)
        before, after = text(line[max(0, start - _CONTEXT) : start]), text(line[end : end + _CONTEXT])
        typed = f"<code>{before}<mark>{text(line[start:end])}</mark>{after}</code>"
        repair = _tag("p", "", f"Read as <code>{text(slip.repair)}</code>") if slip.repair else ""
        return _row("slip", "slip", story.line_name(place), typed, _sentence(slip.message) + repair, "")


def _row(classes: str, verdict: str, where: str, formula: str, comment: str, target: str) -> str:
    mark = _tag("span", "mark", _MARKS[verdict], " ", _tag("span", "verdict", verdict))
    margin = _tag("div", "margin", mark, _tag("span", "where", text(where)))
    aside = _tag("div", "comment", comment) if comment else ""
    return _tag(
        "div",
        f"step {classes}",
        margin,
        _tag("div", "body", _tag("div", "formula", formula), aside),
        id=target,
    )


def _comments(report: FileReport, mistake: Mistake, cause: Step | None = None) -> Iterator[tuple[Step, str]]:
    """What stands beside each step of one mistake's story."""
    step = mistake.step
    reason = (
        step.reason if cause is None else f"this only repeats the error of {story.name_from(cause, step)}"
    )
    parts = [_sentence(reason, "reason")]
    if step.suggestion:
        repair = _tag("span", "lead", "Should be"), mathml(step.suggestion, large=True)
        parts.append(_tag("div", "repair", *repair, title=story.tidy(step.suggestion)))
    parts += [_sentence(mistake.outcome), _sentence(step.advice, "advice")]
    parts += [_sentence(f"assuming {footing}", "advice") for footing in story.footing(step.rests_on)]
    yield step, "".join(parts) + _counterexample(report, step)
    if undoing := mistake.undone_by:
        yield (
            undoing,
            _sentence("false only because it undoes the error above") + _counterexample(report, undoing),
        )
    for later in mistake.consequences:
        yield from _comments(report, later, step)


def _counterexample(report: FileReport, step: Step) -> str:
    if (witness := step.counterexample) is None:
        return ""
    setting = ", ".join(map(prose, story.setting_of(step, report, most=None)))
    outcome = text(story.outcome_of(witness))
    body = f"At {setting}, {outcome}." if setting else f"{outcome.capitalize()}."
    return _tag("details", "", _tag("summary", "", "Counterexample"), _tag("p", "", body))
