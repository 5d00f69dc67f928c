"""What a report says, whatever its format: each mistake once, with what follows from it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from symbp.results import Assumed, FileReport, Place, Step, Witness

# Math inside a message. A dollar after a backslash is the author's own.
MATH = re.compile(r"(?<!\\)\$((?:\\.|[^$\\])+)\$")
VALUES_SHOWN = 12


@dataclass(frozen=True)
class Mistake:
    """A refuted step, the later step that undoes its error, and the refuted steps that only inherit it."""

    step: Step
    undone_by: Step | None = None
    consequences: tuple[Mistake, ...] = ()

    @property
    def outcome(self) -> str:
        """What becomes of the error in its chain."""
        if self.undone_by is None:
            return "the end result is right all the same" if self.step.end_right else ""
        ending = {
            True: ", so the end result is right",
            False: ", but the end result is still wrong",
            None: "",
        }
        return f"{name_from(self.undone_by, self.step)} undoes this error{ending[self.step.end_right]}"


def mistakes(report: FileReport) -> list[Mistake]:
    """The errors that enter anew, in the order of the file."""
    refuted = {n: step for n, step in enumerate(report.steps) if step.verdict == "refuted"}
    undone_by: dict[int, Step] = {}
    root: dict[int, int] = {}
    inherited = defaultdict(list)
    for n, step in refuted.items():
        if step.cancels in root and step.cancels not in undone_by:
            undone_by[step.cancels], root[n] = step, root[step.cancels]
        else:
            cause = step.follows if step.cancels is None else step.cancels
            root[n] = n if cause is None else root.get(cause, n)
            inherited[root[n]].append(n)
    return [
        Mistake(refuted[n], undone_by.get(n), tuple(Mistake(refuted[m], undone_by.get(m)) for m in later))
        for n, *later in inherited.values()
    ]


def unsettled(report: FileReport) -> list[list[Step]]:
    """Undecided and unread steps; those with one cause and one cure stand together."""
    groups = defaultdict(list)
    for step in report.steps:
        if step.verdict in ("undecided", "unread"):
            groups[step.verdict, step.reason, step.advice].append(step)
    return list(groups.values())


def position(place: Place) -> str:
    return f"{_part(place, ':')}{place.line}:{place.column}"


def line_name(place: Place) -> str:
    return f"{_part(place, ', ')}line {place.line}"


def _part(place: Place, separator: str) -> str:
    return "" if place.part is None else (place.path or f"cell {place.cell}") + separator


def label(step: Step) -> str:
    """How the author would point at an equation that has a number: "(9), row 3"."""
    return "" if not step.tag else f"({step.tag})" + (f", row {step.row}" if step.row else "")


def name(step: Step) -> str:
    return f"({step.tag})" if step.tag else line_name(step.place)


def repeats(step: Step, cause: Step) -> str:
    return f"{label(step) or 'this step'} only repeats the error of {name_from(cause, step)}"


def name_from(step: Step, other: Step) -> str:
    """`step`, as seen from another, which may share its number or its line."""
    if (step.place.part, step.place.line) != (other.place.part, other.place.line):
        return name(step) if step.tag != other.tag else line_name(step.place)
    if step.tag and step.tag != other.tag:
        return name(step)
    if step.row and step.row != other.row and step.chain == other.chain:
        return f"row {step.row}"
    return f"the step at column {step.place.column}"


def listed(items: Iterable[str]) -> str:
    *first, last = dict.fromkeys(items)
    return f"{', '.join(first)} and {last}" if first else last


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def stated(assumed: Assumed) -> str:
    return f"${assumed.statement}$" if assumed.math else assumed.statement


def by_origin(assumptions: Iterable[Assumed]) -> list[list[Assumed]]:
    groups = defaultdict(list)
    for assumed in assumptions:
        groups[assumed.origin].append(assumed)
    return list(groups.values())


def at_stake(group: Sequence[Assumed], report: FileReport) -> str:
    """The refutations that rest on some of these assumptions."""
    names = {name(step): None for step in report.with_verdict("refuted") if set(group) & set(step.rests_on)}
    verb = "is" if len(names) == 1 else "are"
    return f"under {'it' if len(group) == 1 else 'them'}, {listed(names)} {verb} wrong" if names else ""


def assumption_note(group: Sequence[Assumed], report: FileReport) -> str:
    note = f"assumed {listed(map(stated, group))}, {group[0].origin}"
    return "; ".join(filter(None, [note, at_stake(group, report)]))


def footing(assumptions: Iterable[Assumed]) -> list[str]:
    """What one verdict rests on. Several from one source are counted, as the report's head lists them."""
    return [
        (f"{listed(map(stated, group))}, " if len(group) < 3 else f"{len(group)} statements ")
        + group[0].origin
        for group in by_origin(assumptions)
    ]


def headline(step: Step) -> str:
    reason = step.reason or ("the two sides differ" if step.verdict == "refuted" else step.verdict)
    return f"{label(step)}: {reason}" if label(step) else reason


def outcome_of(witness: Witness) -> str:
    return f"the left side is {witness.left} and the right side is {witness.right}"


def setting_of(step: Step, report: FileReport, most: int | None = VALUES_SHOWN) -> list[str]:
    """The counterexample in the author's names, as messages. Past `most` values it ends in dots."""
    witness = step.counterexample
    assert witness is not None
    typed = re.sub("[{} ]", "", report.sources.get(step.place.part, ""))
    letters = set(
        re.sub(
            r"\\(mathrm|operatorname|text)\{\w\w+\}|\\[A-Za-z]+",
            "",
            "".join(side.tex or side.source for side in (step.left, step.right)),
        )
    )
    named = {index: n for index, n in witness.indices.items() if index[0] in letters}
    unnamed = [str(n) for index, n in witness.indices.items() if index not in named]
    values = list(witness.values.items())
    functions = (
        re.sub(r"\b(?=(sin|exp)\()", r"\\", f).replace("·", r"\cdot ") for f in witness.functions.values()
    )
    return [
        *_sizes(witness, typed),
        *[f"entry ({', '.join(unnamed)})"] * bool(unnamed),
        *(f"${key} = {value}$" for key, value in [*named.items(), *values[:most]]),
        *["..."] * (len(values[:most]) < len(values)),
        *(f"${function}$" for function in functions),
    ]


def _sizes(witness: Witness, typed: str) -> Iterator[str]:
    """A size that the notes never name is told by its index, or else only by the values that it holds."""
    indices = defaultdict(list)
    for name, size in witness.sizes.items():
        if not name.startswith("n_") or name in typed:
            yield rf"$\{name} = {size}$" if len(name) > 1 and rf"\{name}" in typed else f"${name} = {size}$"
        elif name[2:].isalpha():
            indices[size].append(f"${name[2:]}$")
    yield from (f"{counted(size, 'value')} of {listed(letters)}" for size, letters in indices.items())


def bare(message: str) -> str:
    """A message in which math and words cannot be mistaken for each other, without its dollars."""
    return MATH.sub(lambda m: tidy(m[1]), message)


def tidy(latex: str) -> str:
    """Without the braces that nobody types: x_i for x_{i}."""
    return re.sub(r"([_^])\{([A-Za-z0-9])\}(?![A-Za-z0-9])", r"\1\2", latex)


def plain(message: str) -> str:
    """A message for a reader who sees its source: a number needs no dollars."""
    return MATH.sub(lambda m: m[1] if re.fullmatch(r"-?\d+", m[1]) else tidy(m[0]), message)


def why_nothing(reports: Sequence[FileReport]) -> str:
    """What to tell an author whose notes gave nothing to check; else nothing."""
    verdicts = {step.verdict for report in reports for step in report.steps}
    if not reports or verdicts - {"definition"} or any(r.error is not None or r.skipped for r in reports):
        return ""
    if verdicts:
        return (
            "every equation was read as a definition; `symbp latex FILE` derives a forward pass's gradients"
        )
    return "no equation was found; write LaTeX between dollar signs, as code and pictures are not read"


def summary(reports: Sequence[FileReport]) -> str:
    """The count in one line."""
    counts = Counter(step.verdict for report in reports for step in report.steps)
    claims = counts.total() - counts["definition"]
    errors = sum(len(mistakes(report)) for report in reports)
    notes = {"refuted": f" (from {counted(errors, 'mistake')})" if errors < counts["refuted"] else ""}
    verdicts = [
        f"{counts[verdict]} {verdict}{notes.get(verdict, '')}"
        for verdict in ("proved", "refuted", "undecided", "unread")
        if counts[verdict]
    ]
    others = {
        "definition": counts["definition"],
        "slip": sum(len(report.slips) for report in reports),
        "skipped formula": sum(report.skipped for report in reports),
        "unreadable file": sum(report.error is not None for report in reports),
    }
    where = f" in {len(reports)} files" if len(reports) > 1 else ""
    head = (
        f"{counted(claims, 'step')}{where}: {', '.join(verdicts)}" if claims else f"nothing to check{where}"
    )
    rest = ", ".join(counted(number, noun) for noun, number in others.items() if number)
    return f"{head}; {rest}" if rest else head
