"""Measure `symbp check` on real notes that are kept outside the project.

    python scripts/field.py TABLE FOLDER [--refutations]

TABLE is tab-separated, with the columns `topic`, `finding` and `suspect_lines`. FOLDER has one document for
each of its rows, in the same order by name. A suspect line is `12`, or `3:12` in cell 3 of a notebook.
"""

import argparse
import csv
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from symbp.notes.checking import check
from symbp.results import FileReport, Step


@dataclass(frozen=True)
class Measured:
    report: FileReport
    topic: str
    faulty: bool
    suspects: frozenset[str]
    seconds: float

    @property
    def refuted(self) -> list[Step]:
        return self.report.with_verdict("refuted")

    def is_suspect(self, step: Step) -> bool:
        cell = f"{step.place.cell}:" if step.place.cell else ""
        lines = range(step.left.place.line, step.right.place.end_line + 1)
        return any(f"{cell}{line}" in self.suspects for line in lines)


def measure(row: dict[str, str], path: Path) -> Measured:
    start = time.process_time()
    report = check(path)
    suspects = frozenset((row["suspect_lines"] or "").split())
    return Measured(
        report, row["topic"], row["finding"] == "false step", suspects, time.process_time() - start
    )


def settled(documents: list[Measured]) -> str:
    counts = sum((document.report.counts for document in documents), Counter())
    decided, steps = counts["proved"] + counts["refuted"], counts.total() - counts["definition"]
    return f"{decided} of {steps} ({decided / max(steps, 1):.0%})"


def show(document: Measured, refutations: bool) -> None:
    name = Path(document.report.path).name
    found = sum(map(document.is_suspect, document.refuted))
    print(f"{name:24} settled {settled([document]):18} refuted {len(document.refuted)}", end="")
    print(f" ({found} on suspect lines)  {document.seconds:.1f} s")
    for step in document.refuted if refutations else ():
        print(f"    line {step.place.line}: {step.left.tex} = {step.right.tex}\n        {step.reason}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--refutations", action="store_true", help="print each one, to be read")
    args = parser.parse_args()
    rows = list(csv.DictReader(args.table.read_text(encoding="utf-8").splitlines(), delimiter="\t"))
    paths = sorted(args.folder.iterdir())
    if len(rows) != len(paths):
        parser.error(f"the table has {len(rows)} rows, but the folder has {len(paths)} files")
    documents = []
    for row, path in zip(rows, paths, strict=True):
        documents.append(measure(row, path))
        show(documents[-1], args.refutations)
    faulty = [d for d in documents if d.faulty]
    unsettled = [s for d in documents for s in d.report.steps if s.verdict in ("undecided", "unread")]
    print(f"\nsteps proved or refuted, in all: {settled(documents)}")
    print(f"in the watermelon documents: {settled([d for d in documents if 'watermelon' in d.topic])}")
    print(f"faulty documents with a refutation: {sum(bool(d.refuted) for d in faulty)} of {len(faulty)}")
    print(f"  with one on a suspect line: {sum(any(map(d.is_suspect, d.refuted)) for d in faulty)}")
    others = sum(not d.is_suspect(s) for d in documents for s in d.refuted)
    print(f"refutations on other lines, to be read: {others}")
    print(f"unsettled steps with advice: {sum(bool(s.advice) for s in unsettled)} of {len(unsettled)}")


if __name__ == "__main__":
    main()
