"""All that `latex` writes is read back and proved, with no help from the built-in networks."""

import pytest

from symbp import check, latex, networks
from symbp.results import Status

# Format, language, brief, matrix: each value of each, in four documents for a network.
FORMS = [
    ("markdown", "en", False, False),
    ("tex", "zh", False, True),
    ("tex", "en", True, False),
    ("markdown", "zh", True, True),
]


def read_back(text, format, folder):
    path = folder / ("notes.tex" if format == "tex" else "notes.md")
    path.write_text(text, encoding="utf-8")
    return check(path, network="none")


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("name", networks.NAMES)
def test_built_ins(name, form, tmp_path):
    report = read_back(latex(name, *form), form[0], tmp_path)
    assert report.status == Status.PROVED and not report.slips, str(report)


def test_a_spoiled_derivation_is_refuted(tmp_path):
    text = latex("watermelon", "markdown", brief=True).replace("= -e_{h} x_{i}", "= e_{h} x_{i}")
    assert read_back(text, "markdown", tmp_path).status == Status.REFUTED
