"""One direction of flow: at the top of a module, a part imports only the parts before it."""

import ast
import re
from pathlib import Path

import pytest

import symbp

PACKAGE = Path(symbp.__file__).parent
PARTS = [
    "errors", "files", "results", "network", "networks", "derivatives", "kernel", "counterexamples",
    "expansion", "verdicts", "printing", "explain", "verification", "notes", "training", "sklearn", "render",
    "cli", "__main__", "__init__",
]  # fmt: skip
# The routes that check each other must not share their logic.
APART = {
    "counterexamples": {"derivatives", "kernel"},
    "expansion": {"derivatives", "kernel", "counterexamples"},
    "training": {"notes"},
}


def imported_parts(path):
    for node in ast.parse(path.read_text("utf-8")).body:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("symbp."):
            yield node.module.split(".")[1]
        elif isinstance(node, ast.ImportFrom) and node.module == "symbp":
            yield from (alias.name for alias in node.names if alias.name in PARTS)


NOTES = [
    "syntax", "prose", "names", "scoping", "meaning", "judgement", "assembly", "splitting", "borrowing",
    "reporting", "checking", "forward", "learning",
]  # fmt: skip


@pytest.mark.parametrize("part", NOTES)
def test_the_reader_flows_one_way_too(part):
    place = PACKAGE / "notes" / part
    files = place.rglob("*.py") if place.is_dir() else [place.with_suffix(".py")]
    used = {
        name
        for f in files
        for name in re.findall(r"from symbp\.notes(?:\.| import )(\w+)", f.read_text("utf-8"))
    }
    assert used <= set(NOTES[: NOTES.index(part) + 1])


@pytest.mark.parametrize("part", sorted({p.relative_to(PACKAGE).parts[0] for p in PACKAGE.rglob("*.py")}))
def test_a_part_imports_only_what_comes_before_it(part):
    name, place = part.removesuffix(".py"), PACKAGE / part
    allowed = set(PARTS[: PARTS.index(name) + 1]) - APART.get(name, set())
    files = place.rglob("*.py") if place.is_dir() else [place]
    assert [(f.name, other) for f in files for other in imported_parts(f) if other not in allowed] == []
