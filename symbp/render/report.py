"""A check's report for a terminal, in the manner of a compiler."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from symbp.render import report_story as story
from symbp.render.report_focus import fault
from symbp.render.report_story import Mistake
from symbp.render.report_window import visible, width, window
from symbp.results import Assumed, FileReport, Place, Slip, Status, Step, Witness, exit_status

_BOLD, _RED, _GREEN, _YELLOW, _BLUE, _CYAN = "1", "1;31", "1;32", "1;33", "1;34", "1;36"
_COLOURS = {"error": _RED, "warning": _YELLOW, "undecided": _CYAN, "unread": _CYAN, "note": _BLUE}
_LIKEWISE_SHOWN = 12


@dataclass(frozen=True)
class Terminal:
    """What the place that shows the report can do."""

    columns: int = 100
    colour: bool = False
    encoding: str = "utf-8"
    errors: str = "backslashreplace"  # how to spell a character that the encoding lacks

    def show(self, text: str, style: str = "") -> str:
        """All text passes through here, so nothing from a file can steer the terminal."""
        text = visible(text).encode(self.encoding, self.errors).decode(self.encoding)
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour and style and text else text


PLAIN = Terminal()


def text_report(reports: Sequence[FileReport], terminal: Terminal = PLAIN) -> str:
    return "".join(file_text(report, terminal) for report in reports) + count_line(reports, terminal)


def file_text(report: FileReport, terminal: Terminal = PLAIN) -> str:
    """What there is to say about one file, a paragraph for each finding; nothing if all is well."""
    return "".join("\n".join(lines) + "\n\n" for lines in _Writer(report, terminal).paragraphs() if lines)


def count_line(reports: Sequence[FileReport], terminal: Terminal = PLAIN) -> str:
    style = {Status.PROVED: _GREEN, Status.UNSETTLED: _CYAN}.get(exit_status(reports), _RED)
    hint = story.why_nothing(reports)
    lines = [f"{terminal.show('note:', _BLUE)} {terminal.show(hint)}"] if hint else []
    return "\n".join([*lines, terminal.show(story.summary(reports), style), ""])


def _on_another_line(place: Place, other: Place) -> bool:
    return place.part == other.part and place.line != other.line


class _Writer:
    def __init__(self, report: FileReport, terminal: Terminal) -> None:
        self.report, self.terminal, self.show = report, terminal, terminal.show
        self.lines = report.lines
        self.margin = len(str(max(map(len, self.lines.values()), default=0))) + 2

    def paragraphs(self) -> Iterator[list[str]]:
        report = self.report
        if report.error is not None:
            yield [self.heading(None, "error", report.error)]
        yield [
            *(line for group in story.by_origin(report.assumptions) for line in self.assumed(group)),
            *(self.heading(remark.place, "note", remark.message) for remark in report.remarks),
        ]
        for mistake in story.mistakes(report):
            yield [
                *self.mistake(mistake),
                *(line for c in mistake.consequences for line in self.consequence(c, mistake)),
            ]
        for steps in story.unsettled(report):
            yield list(self.unsettled(steps))
        for slip in report.slips:
            yield list(self.slip(slip))

    def assumed(self, group: list[Assumed]) -> Iterator[str]:
        if len(group) == 1:
            yield self.heading(None, "note", story.assumption_note(group, self.report))
            return
        yield self.heading(None, "note", f"assumed, {group[0].origin}:")
        yield from (" " * (self.margin + 3) + self.show(story.tidy(a.statement)) for a in group)
        yield from self.aside("note", story.at_stake(group, self.report))

    def mistake(self, mistake: Mistake) -> Iterator[str]:
        step = mistake.step
        yield self.heading(step.place, "error", story.headline(step))
        yield from self.excerpt(step.place, fault(step), _RED)
        yield from self.repair(mistake)
        yield from self.aside("help", step.advice)
        if step.counterexample:
            yield from self.counterexample(step, step.counterexample)
        for footing in story.footing(step.rests_on):
            yield from self.aside("assuming", footing)

    def consequence(self, mistake: Mistake, cause: Mistake) -> Iterator[str]:
        step = mistake.step
        yield self.heading(step.place, "note", story.repeats(step, cause.step))
        yield from self.repair(mistake)
        for footing in story.footing(a for a in step.rests_on if a not in cause.step.rests_on):
            yield from self.aside("assuming", footing)

    def repair(self, mistake: Mistake) -> Iterator[str]:
        if mistake.step.suggestion:
            yield self.lead("should be") + self.show(story.tidy(mistake.step.suggestion), _GREEN)
        yield from self.aside("note", mistake.outcome)

    def counterexample(self, step: Step, witness: Witness) -> Iterator[str]:
        setting = list(map(story.bare, story.setting_of(step, self.report)))
        if not setting and witness.left in step.reason and witness.right in step.reason:
            return  # the heading has said it all
        yield self.lead("counterexample") + self.show(story.outcome_of(witness) + (" at" if setting else ""))
        yield from self.filled(setting, " " * (self.margin + 5))

    def unsettled(self, steps: list[Step]) -> Iterator[str]:
        step, *others = steps
        yield self.heading(step.place, step.verdict, story.headline(step))
        if step.verdict == "unread" and step.focus and not _on_another_line(step.focus, step.place):
            yield from self.excerpt(step.focus, step.focus, _CYAN)
        else:
            yield from self.excerpt(step.place, step.focus, _CYAN)
        yield from self.aside("help", step.advice)
        places = [story.position(other.place) for other in others]
        if len(places) > _LIKEWISE_SHOWN:
            places[_LIKEWISE_SHOWN - 1 :] = [f"{len(places) - _LIKEWISE_SHOWN + 1} more"]
        yield from self.aside("likewise at", story.listed(places) if places else "")

    def slip(self, slip: Slip) -> Iterator[str]:
        yield self.heading(slip.place, "warning", slip.message)
        yield from self.excerpt(slip.place, slip.place, _YELLOW)
        if slip.repair:
            yield self.lead("read as") + self.show(slip.repair, _GREEN)

    def heading(self, place: Place | None, severity: str, message: str) -> str:
        where = self.report.path
        if place:
            where = story.position(place) if place.path else f"{where}:{story.position(place)}"
        text = self.show(story.plain(message), "" if severity == "note" else _BOLD)
        return f"{self.show(where + ':', _BOLD)} {self.show(severity + ':', _COLOURS[severity])} {text}"

    def lead(self, title: str) -> str:
        return f"{' ' * self.margin} {self.show('=', _BLUE)} {self.show(title + ':', _BOLD)} "

    def aside(self, title: str, message: str) -> Iterator[str]:
        if message:
            yield self.lead(title) + self.show(story.plain(message))

    def filled(self, items: list[str], indent: str) -> Iterator[str]:
        """Items between commas, on as few lines as fit; no item is split."""
        line = ""
        for item in map(self.show, items):
            if line and width(f"{indent}{line}, {item},") > self.terminal.columns:
                yield f"{indent}{line},"
                line = ""
            line += f", {item}" if line else item
        if line:
            yield indent + line

    def excerpt(self, sign: Place, marked: Place | None, style: str) -> Iterator[str]:
        """The line of the sign, and the first line of the marked part where that is another."""
        lines = self.lines.get(sign.part, [])
        if marked is not None and marked.part != sign.part:
            marked = None
        for number in sorted({sign.line, (marked or sign).line}):
            if number > len(lines):
                continue
            line, underline = lines[number - 1], range(0)
            if marked is not None and marked.line == number:
                end = marked.end_column - 1 if marked.end_line == number else len(line.rstrip())
                underline = range(marked.column - 1, max(end, marked.column))
            caret = sign.column - 1 if sign.line == number else None
            view = window(line, caret, underline, self.terminal.columns - self.margin - 3, self.show)
            yield f"{self.show(f'{number:>{self.margin}} |', _BLUE)} {view.text}"
            yield f"{self.show(' ' * self.margin + ' |', _BLUE)} {self.show(view.marks, style)}"
