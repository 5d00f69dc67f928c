"""The plausible readings of a formula: each is one path through the choices that its notation leaves open."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from symbp.notes.names.terms import NotUnderstood
from symbp.notes.syntax.tree import Slip

MAX_READINGS = 64


@dataclass(frozen=True)
class Layout:
    """How derivatives are laid out. By default a gradient has its variable's shape, a Jacobian a row per
    output.
    """

    name: str
    flips_vectors: bool = False
    flips_matrices: bool = False
    flips_jacobians: bool = False
    per_sample: bool = False  # whether the gradient by an activation leaves out the 1/m of a mean loss

    @property
    def words(self) -> str:
        if self.per_sample:
            return "with each sample's own loss in the gradients by activations"
        return f"in the {self.name} layout"

    @property
    def advice(self) -> str:
        return (
            "check where the loss is averaged" if self.per_sample else f'add "we use the {self.name} layout"'
        )


USUAL = Layout("usual")
NUMERATOR = Layout("numerator", flips_vectors=True, flips_matrices=True)
ROWS = Layout("numerator", flips_vectors=True)
DENOMINATOR = Layout("denominator", flips_jacobians=True)
PER_SAMPLE = Layout("per-sample", per_sample=True)
LAYOUTS = (USUAL, ROWS, NUMERATOR, DENOMINATOR, PER_SAMPLE)


@dataclass(frozen=True)
class Doubt:
    """Why a verdict cannot be trusted, and what the author could do about it."""

    reason: str
    advice: str


@dataclass
class Reading:
    """One path through the choices. `doubts` stand against a refutation, `caveats` against a proof."""

    script: Sequence[int] = ()
    layout: Layout = USUAL
    made: list[tuple[int, int]] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    caveats: list[Doubt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    slips: list[Slip] = field(default_factory=list)

    def choose[T](self, options: Sequence[T]) -> T:
        """One of `options`, the most usual first."""
        if len(options) == 1:
            return options[0]
        n = len(self.made)
        pick = self.script[n] if n < len(self.script) else 0
        self.made.append((pick, len(options)))
        return options[pick]

    def otherwise(self) -> bool:
        """False on the usual reading, True on the other."""
        return self.choose((False, True))


def each_reading[T](
    read: Callable[[Reading], T], layout: Layout
) -> Iterator[tuple[Reading, T | NotUnderstood]]:
    """The outcome of `read` on every path, those that depart least from the usual first."""
    pending: list[tuple[int, ...]] = [()]
    for _ in range(MAX_READINGS):
        if not pending:
            return
        script = pending.pop(0)
        reading = Reading(script, layout)
        try:
            outcome: T | NotUnderstood = read(reading)
        except NotUnderstood as error:
            outcome = error
        picks = [pick for pick, _ in reading.made]
        for n in range(len(script), len(picks)):
            pending += [(*picks[:n], other) for other in range(1, reading.made[n][1])]
        yield reading, outcome
    if pending:
        reason = f"it has more than {MAX_READINGS} readings"
        yield (
            Reading(),
            NotUnderstood(reason, r"add brackets, and write entrywise products with \odot", read=True),
        )
