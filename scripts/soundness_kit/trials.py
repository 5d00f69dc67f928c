"""One trial: make a case from its number, ask symbp, and hold each answer against the evaluator."""

import traceback
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from random import Random

from soundness_kit import algebra, networks, traps
from soundness_kit.engine import Answer, Engine
from soundness_kit.faults import Faulty
from soundness_kit.matrices import matrices
from soundness_kit.mutants import mutant
from soundness_kit.notes import as_notes, writable
from soundness_kit.oracle import Finding, Point, compare, examine
from soundness_kit.singular import singular
from soundness_kit.trees import Case

GENERATORS = {
    algebra.identity: 24,
    algebra.derivative: 16,
    traps.trap: 40,
    singular: 20,
    matrices: 5,
    traps.bounds: 6,
    networks.feedforward: 8,
    networks.recurrence: 3,
    networks.coupled: 2,
}
ROUTES = ("kernel", "decide", "notes")
# The share of the cases that takes each route.
SHARES = {"kernel": 1.0, "decide": 0.4, "notes": 0.03}
# Points for a first look; for a proof that was not expected; and before a refutation is called false.
GLANCE, SUSPICIOUS, EXHAUSTIVE = 3, 30, 3000


@dataclass
class Record:
    """`counts` is keyed by family, route, truth and verdict. True is built so, False is shown so."""

    cases: int = 0
    counts: Counter[tuple[str, str, bool | None, str]] = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)

    def include(self, other: Record) -> None:
        self.cases += other.cases
        self.counts += other.counts
        self.failures += other.failures
        self.gaps += other.gaps


def case_of(random: Random) -> Case:
    (generate,) = random.choices(list(GENERATORS), list(GENERATORS.values()))
    case = generate(random)
    changeable = case.true and not case.in_matrix_notation  # those come with mistakes of their own
    return mutant(random, case) if changeable and random.random() < 0.5 else case


def _somewhere_defined(case: Case, random: Random) -> bool:
    looks = (examine(case, random, GLANCE) for _ in range(EXHAUSTIVE // GLANCE))
    return any(look.agreed or look.difference or look.beyond for look in looks)


def _false_verdict(case: Case, route: str, answer: Answer, first: Finding, random: Random) -> str | None:
    """Why the answer is wrong, if it is. A difference that turns up here is kept in `first`."""
    if answer.verdict == "proved":
        if not first.difference and not case.true:
            first.difference = examine(case, random, SUSPICIOUS).difference
        if first.difference:
            return f"proved, but {first.difference}"
        if route == "decide" and not first.agreed and not _somewhere_defined(case, random):
            return "proved, but the sides are nowhere defined"
    if answer.verdict == "refuted" and route == "decide" and (answer.sizes or answer.values):
        replay = Finding()
        point = Point(case, random, 3, answer.sizes, answer.values)
        compare(point, [answer.indices], replay)
        first.difference = first.difference or replay.difference
        if replay.beyond:
            return None
    if answer.verdict == "refuted" and not first.difference:
        looks = (examine(replace(case, largest=n), random, EXHAUSTIVE // 2) for n in (case.largest, 8))
        first.difference = next((look.difference for look in looks if look.difference), None)
        return None if first.difference else "refuted, but the sides agree wherever they were evaluated"
    return None


def trial(engine: Engine, name: str, shares: dict[str, float], record: Record) -> None:
    random = Random(name)
    case = case_of(random)
    routes = [route for route in ROUTES if random.random() < shares[route]]
    first = examine(case, random, GLANCE)
    record.cases += 1

    def described(what: str) -> str:
        return f"case {name} ({case.family}), {what}\n{as_notes(case)}"

    if case.true and first.difference:
        record.failures.append(described(f"the generator is wrong: {first.difference}"))
    for route in routes:
        # In notes, an index that leaves its axis changes what the axis is taken to be.
        if route == "notes" and (
            not writable(case) or examine(case, random, 3 * GLANCE).outside or first.outside
        ):
            continue
        try:
            answer = getattr(engine, route)(case)
        except Exception:
            record.failures.append(described(f"{route} crashed: {traceback.format_exc(limit=-4)}"))
            continue
        if fault := _false_verdict(case, route, answer, first, random):
            record.failures.append(described(f"{route}: {fault}"))
        truth = False if first.difference else True if case.true and first.agreed else None
        record.counts[case.family, route, truth, answer.verdict] += 1
        if truth and answer.verdict != "proved" and route != "decide":
            record.gaps.append(described(f"{route}: true but {answer.verdict}"))
        if answer.verdict == "exhausted" and not first.difference:
            return  # the other routes would spend seconds on the same proof


def run(
    seed: int, numbers: Iterable[int], shares: dict[str, float] = SHARES, fault: str | None = None
) -> Record:
    engine, record = Faulty(fault) if fault else Engine(), Record()
    for number in numbers:
        trial(engine, f"{seed}:{number}", shares, record)
    return record
