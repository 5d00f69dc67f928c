"""Measure symbp beside its peers, in one run, and print each ratio with its target.

Peers that are not installed are left out. This file imports nothing heavy, since a child's peak memory
starts from its parent's.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from bench.tables import row, table, verdict

from symbp.networks import NAMES

BENCH = Path(__file__).resolve().parent / "bench"
SYMBP, IMPORT_SYMPY = ("-m", "symbp"), "import sympy"
Command = Sequence[str]


@dataclass(frozen=True)
class Usage:
    seconds: float
    processor: float
    megabytes: float
    output: str


def measure(command: Command) -> Usage:
    """One whole Python process, by the clock."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *command], stdout=output)
        _, status, used = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        # Only `check` may find something wrong; a failure is quick, and must not pass for speed.
        if process.returncode not in ((0, 1, 3) if "check" in command else (0,)):
            sys.exit(f"python {' '.join(command)} ended with status {process.returncode}")
        output.seek(0)
        megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Usage(
            seconds, used.ru_utime + used.ru_stime, megabytes, output.read().decode(errors="replace")
        )


def race(commands: Mapping[str, Command], rounds: int) -> dict[str, Usage]:
    """Each command's fastest run, and the baseline's. They take turns, so that noise falls on all alike."""
    commands = {IMPORT_SYMPY: ("-c", IMPORT_SYMPY), **commands}
    runs = [{name: measure(command) for name, command in commands.items()} for _ in range(rounds)]
    return {name: min((run[name] for run in runs), key=lambda usage: usage.seconds) for name in commands}


def process_table(
    title: str, usages: Mapping[str, Usage], targets: Mapping[str, float], megabytes: int
) -> None:
    table(title, "command", "seconds", "× `import sympy`", "target", "peak MB")
    for name, usage in usages.items():
        ratio, target = usage.seconds / usages[IMPORT_SYMPY].seconds, targets.get(name)
        memory = f"{usage.megabytes:.0f}{'' if usage.megabytes < megabytes else ' (missed)'}"
        row(
            f"`{name}`",
            usage.seconds,
            verdict(ratio, not target or ratio <= target),
            f"≤ {target}" if target else "",
            memory,
        )


@dataclass(frozen=True)
class Attempt:
    proved: int
    finished: int
    seconds: float


def attempt(problem: str, limit: float | None = None) -> Attempt:
    command = [sys.executable, str(BENCH / "provers.py"), problem]
    try:
        output = subprocess.run(command, stdout=subprocess.PIPE, timeout=limit, check=True).stdout
    except subprocess.TimeoutExpired as late:
        output = late.stdout or b""
    lines = [json.loads(line) for line in output.splitlines()]
    return Attempt(sum(line["proved"] for line in lines), len(lines), lines[-1]["seconds"] if lines else 0)


def fastest(problem: str, rounds: int) -> float:
    attempts = [attempt(problem) for _ in range(rounds)]
    if any(a.proved < a.finished for a in attempts):
        sys.exit(f"{problem}: not every formula was proved, so its time means nothing")
    return min(a.seconds for a in attempts)


def proofs(options: argparse.Namespace) -> None:
    table(
        "Building, differentiating and proving, from cold caches",
        "problem",
        "symbp, s",
        "tensorgrad, s",
        "times faster",
        "target",
    )
    for problem, target in (("textbook", 5), ("attention", 2)):
        ours = fastest(f"symbp {problem}", options.rounds)
        if find_spec("tensorgrad") and find_spec("torch"):
            theirs = fastest(f"tensorgrad {problem}", options.rounds)
            row(problem, ours, theirs, verdict(theirs / ours, theirs / ours >= target), f"≥ {target}")
        else:
            row(problem, ours, "not installed", "", f"≥ {target}")
    table("Every claim of a perceptron", "4 layers, s", "40 layers, s", "ratio", "target")
    shallow, deep = (fastest(f"symbp mlp-{layers}", options.rounds) for layers in (4, 40))
    row(shallow, deep, verdict(deep / shallow, deep / shallow <= 15), "≤ 15")
    table(
        f"Plain SymPy's `diff` and `simplify` on the textbook's four, within {options.patience:g} s",
        "sizes",
        "finished",
        "proved",
    )
    for problem, sizes in (("symbolic", "symbolic"), ("small", "2, 3, 2")):
        found = attempt(f"sympy {problem}", options.patience)
        row(sizes, found.finished, found.proved)


def processes(options: argparse.Namespace) -> None:
    targets = {"symbp verify": 3, **{f"symbp verify {name}": 8 for name in NAMES[1:]}}
    others = [
        "symbp verify --sizes d=3,q=4,l=2",
        "symbp latex",
        "symbp latex attention --matrix",
        "symbp code",
    ]
    commands = {name: (*SYMBP, *name.split()[1:]) for name in ["symbp --help", *targets, *others]}
    process_table("Whole processes", race(commands, options.rounds), targets, megabytes=150)


def notes(folder: Path, repeats: int, first: int = 2) -> str:
    """Notes whose steps come `repeats` times, each time with another factor, so that no cache helps."""
    forward, steps = re.split("<!--.*-->", (BENCH / "notes.md").read_text("utf-8"))
    path = folder / f"notes-{repeats}-{first}.md"
    path.write_text(forward + "".join(steps.replace("@", str(first + n)) for n in range(repeats)), "utf-8")
    return str(path)


def check(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = {
            **{f"symbp check {Path(path).name}": [path] for path in options.notes},
            "symbp check SHORT": [notes(folder, 1)],
            "symbp check LONG": [notes(folder, 10)],
            "symbp check MANY": [notes(folder, 1, first) for first in range(3, 27)],
        }
        usages = race({name: (*SYMBP, "check", *paths) for name, paths in files.items()}, options.rounds)
    process_table("Checking notes", usages, dict.fromkeys(list(files)[:-2], 5), megabytes=300)
    short, long, many = list(usages.values())[-3:]
    table("How checking grows", "notes", "the report's last line", "measure", "ratio", "target")
    growth, cores = long.seconds / short.seconds, many.processor / many.seconds
    row("SHORT", short.output.splitlines()[-1], "", "", "")
    row("LONG", long.output.splitlines()[-1], "time against SHORT", verdict(growth, growth <= 12), "≤ 12")
    row("MANY", many.output.splitlines()[-1], "cores kept busy", verdict(cores, cores > 1.5), "> 1.5")


def training(_: argparse.Namespace) -> None:
    subprocess.run([sys.executable, str(BENCH / "training.py")], check=True)


SECTIONS = {section.__name__: section for section in (proofs, processes, check, training)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; default: all")
    parser.add_argument("--rounds", type=int, default=3, help="the fastest of this many runs counts")
    parser.add_argument("--patience", type=float, default=15, help="seconds for each attempt of plain SymPy")
    parser.add_argument("--notes", nargs="+", default=[], metavar="FILE", help="also time `check` on these")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}; there are {', '.join(SECTIONS)}")
    with tempfile.TemporaryDirectory() as cache:
        # An installed package has its bytecode, so compiling it is not what is measured.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", cache)
        for name in options.sections or SECTIONS:
            SECTIONS[name](options)


if __name__ == "__main__":
    main()
