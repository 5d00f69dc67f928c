"""All that `latex` writes is read back and proved, with no help from the built-in networks."""

import pytest
from explain_examples import written

from symbp import check, latex, networks
from symbp.results import Status

# Format, language, brief, matrix. The formulas are the same in each format and language.
FORMS = [
    ("tex", "en", False, False),
    ("tex", "en", False, True),
    ("markdown", "zh", True, False),
    ("tex", "en", True, True),
]
CASES = [(name, *form) for name in networks.NAMES for form in FORMS] + [
    ("watermelon", "markdown", "en", False, False),
    ("softmax", "tex", "zh", False, False),
    ("batchnorm", "markdown", "zh", False, True),
    ("deep", "markdown", "zh", False, False),
]


def read_back(text, format, folder):
    path = folder / ("notes.tex" if format == "tex" else "notes.md")
    path.write_text(text, encoding="utf-8")
    return check(path, network="none")


@pytest.mark.parametrize("case", CASES, ids=str)
def test_built_ins(case, tmp_path):
    report = read_back(written(*case), case[1], tmp_path)
    assert report.status == Status.PROVED and not report.slips, str(report)


def test_a_spoiled_derivation_is_refuted(tmp_path):
    text = latex("watermelon", "markdown", brief=True).replace("= -e_{h} x_{i}", "= e_{h} x_{i}")
    assert read_back(text, "markdown", tmp_path).status == Status.REFUTED
