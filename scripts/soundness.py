"""Look for a false verdict: generated identities, networks and mutants, judged by an evaluator of our own.

Each case depends only on the seed and its number, so `--seed S --first N --cases 1` repeats the case S:N.
The exit status is 1 if symbp gave a false verdict or crashed.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from soundness_kit.faults import FAULTS
from soundness_kit.trials import ROUTES, SHARES, Record, run
from tqdm import tqdm

BATCH = 250


def table(record: Record) -> Iterator[str]:
    """For each family and route: how many true cases were proved, and how many false ones refuted."""
    sums: Counter[tuple[str, str, bool | None, str]] = Counter()
    for (family, route, true, verdict), count in record.counts.items():
        for row in (family, "all"):
            sums[row, route, true, verdict] += count
            sums[row, route, true, "any"] += count
    columns = [
        ("kernel", True),
        ("kernel", False),
        ("decide", True),
        ("decide", False),
        ("notes", True),
        ("notes", False),
    ]
    yield " " * 17 + "".join(f"{route:>15}" for route, _ in columns)
    titles = ["true: proved", "false: proved", *["true: proved", "false: refuted"] * 2]
    yield " " * 17 + "".join(f"{title:>15}" for title in titles)
    for row in [*sorted({key[0] for key in record.counts}), "all"]:
        cells = [
            f"{sums[row, route, true, title.split()[1]]}/{sums[row, route, true, 'any']}"
            for (route, true), title in zip(columns, titles, strict=True)
        ]
        yield f"{row:<17}" + "".join(f"{cell:>15}" for cell in cells)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    parser.add_argument(
        "--route", choices=ROUTES, action="append", help="send every case this way, and only this way"
    )
    parser.add_argument("--plant", choices=FAULTS, help="break symbp on purpose, to see the fault found")
    parser.add_argument("--gaps", action="store_true", help="also print the true cases that were not proved")
    args = parser.parse_args()

    shares = {route: float(route in args.route) for route in ROUTES} if args.route else SHARES
    numbers = range(args.first, args.first + args.cases)
    batches = [numbers[start : start + BATCH] for start in range(0, len(numbers), BATCH)]
    record, started = Record(), time.monotonic()
    with ProcessPoolExecutor(args.jobs) as pool, tqdm(total=args.cases, disable=None, leave=False) as bar:
        for part in pool.map(partial(run, args.seed, shares=shares, fault=args.plant), batches):
            record.include(part)
            bar.update(part.cases)
            for report in part.failures + (part.gaps if args.gaps else []):
                bar.write(report)
    print(*table(record), sep="\n")
    seconds = time.monotonic() - started
    print(f"\n{record.cases} cases in {seconds:.0f} s: {len(record.failures)} false verdicts or crashes")
    return int(bool(record.failures))


if __name__ == "__main__":
    sys.exit(main())
