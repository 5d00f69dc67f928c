"""What a check yields: plain, picklable records with no SymPy in them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal

Verdict = Literal["definition", "proved", "refuted", "undecided", "unread"]
# Which text of a document: a notebook's cell by number, a file that it inputs by path, or None for its own.
Part = int | str | None


class Status(IntEnum):
    """The exit status of a command."""

    PROVED = 0
    REFUTED = 1
    ERROR = 2
    UNSETTLED = 3  # something is undecided or unread, or there is nothing to check


@dataclass(frozen=True)
class Place:
    """A stretch of one part of a document. All count from 1, and `end_column` is just past it."""

    line: int
    column: int
    end_line: int
    end_column: int
    part: Part = None

    @property
    def cell(self) -> int | None:
        return self.part if isinstance(self.part, int) else None

    @property
    def path(self) -> str | None:
        """The file, if it is one that the document inputs."""
        return self.part if isinstance(self.part, str) else None

    @property
    def order(self) -> tuple[str, int, int, int]:
        return self.path or "", self.cell or 0, self.line, self.column


@dataclass(frozen=True)
class Side:
    """One side of a step: `source` as the author typed it, and `tex` with macros expanded."""

    source: str
    place: Place
    tex: str = ""


@dataclass(frozen=True)
class Witness:
    """A counterexample, keyed by LaTeX (`w_{1,2}`). `functions` define stand-ins for abstract ones."""

    left: str
    right: str
    sizes: Mapping[str, int] = field(default_factory=dict)
    indices: Mapping[str, int] = field(default_factory=dict)
    values: Mapping[str, str] = field(default_factory=dict)
    functions: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Assumed:
    """Something that the notes do not say and the check took for granted.

    `statement` is LaTeX if `math`, else words. `origin` ends a sentence: "from the network watermelon".
    """

    statement: str
    origin: str
    math: bool = True

    def __str__(self) -> str:
        return f"{self.statement}, {self.origin}"


@dataclass(frozen=True)
class Remark:
    """Something worth knowing that changes no verdict, such as where a new model starts."""

    message: str
    place: Place | None = None


@dataclass(frozen=True)
class Slip:
    """A typing fault with one evident repair, which is LaTeX for what stands at `place`."""

    place: Place
    message: str
    repair: str = ""


@dataclass(frozen=True)
class Step:
    """One `=` with its two neighbours. `place` is the sign.

    `reason`, `advice` and other messages are clauses with no capital and no full stop; math in them
    stands between dollars. `follows` and `cancels` are positions in `FileReport.steps`.
    """

    place: Place
    verdict: Verdict
    left: Side
    right: Side
    sign: str = "="  # as LaTeX
    tag: str | None = None  # the equation's number, without brackets
    row: int | None = None  # within a formula of several rows
    chain: int = 0  # the same for all the steps of one chain
    condition: str = ""  # LaTeX
    reason: str = ""  # what is wrong, why it is unsettled, or which reading a proof needed
    kind: str = ""  # of mistake: `Diagnosis.kind`, or "shape"
    advice: str = ""  # what the author could add or change to settle it
    suggestion: str | None = None  # a proved right side, as LaTeX in the author's notation
    focus: Place | None = None  # the part at fault, or where reading stopped
    counterexample: Witness | None = None
    rests_on: tuple[Assumed, ...] = ()
    follows: int | None = None  # the earlier mistake that this one only inherits or repeats
    cancels: int | None = None  # the earlier mistake of the chain that this step undoes
    end_right: bool | None = None  # whether the chain's first and last sides are equal, where known


@dataclass(frozen=True)
class FileReport:
    """All that was found in one file. With an `error`, the file could not be checked at all.

    `sources` holds the text of each part that has a formula.
    """

    path: str
    steps: tuple[Step, ...] = ()
    slips: tuple[Slip, ...] = ()
    assumptions: tuple[Assumed, ...] = ()
    remarks: tuple[Remark, ...] = ()
    skipped: int = 0
    error: str | None = None
    sources: Mapping[Part, str] = field(default_factory=dict, repr=False)

    @property
    def counts(self) -> Counter[Verdict]:
        return Counter(step.verdict for step in self.steps)

    @property
    def lines(self) -> dict[Part, list[str]]:
        return {part: text.split("\n") for part, text in self.sources.items()}

    @property
    def status(self) -> Status:
        return exit_status([self])

    def with_verdict(self, verdict: Verdict) -> list[Step]:
        return [step for step in self.steps if step.verdict == verdict]

    def as_json(self) -> dict[str, Any]:
        from symbp.render.report_json import file_json

        return file_json(self)

    def __str__(self) -> str:
        from symbp.render.report import text_report

        return text_report([self]).rstrip("\n")

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        from symbp.render.html import html_fragment

        return html_fragment([self])


def exit_status(reports: Iterable[FileReport]) -> Status:
    """An unreadable file outranks a refutation. A file with no claims counts only if no other has any."""
    reports = list(reports)
    counts = Counter(step.verdict for report in reports for step in report.steps)
    if any(report.error is not None for report in reports):
        return Status.ERROR
    if counts["refuted"]:
        return Status.REFUTED
    settled = counts["proved"] and not counts["undecided"] and not counts["unread"]
    return Status.PROVED if settled else Status.UNSETTLED
