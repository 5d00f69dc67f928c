"""The reports for terminals, programs and pull requests."""

import json
import pickle
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symbp.render.report import Terminal, text_report
from symbp.render.report_github import github_report
from symbp.render.report_json import json_report
from symbp.render.report_window import width, window
from symbp.results import FileReport, Slip, Status, Witness, exit_status


def marked(text, mark):
    """The characters of the first excerpt that stand above a mark, as a terminal lays them out."""
    source, marks = [line.split("| ", 1)[1] for line in text.splitlines() if re.match(r" *\d* \| ", line)][:2]
    return "".join(c for n, c in enumerate(source) if marks[width(source[:n]) :][:1] == mark)


def test_a_mistake_reads_like_a_compilers(story):
    assert str(story).split("\n\n")[1].splitlines() == [
        "notes.md:2:47: error: (3), row 2: the sides differ by a factor -1",
        r"  2 | $$\frac{\partial E}{\partial b} = -(y - a) \\ = (y - a) \cdot 1 \\ = a - y \tag{3}$$",
        "    |                                               ^ ~~~~~~~~~~~~~~~",
        "    = should be: a - y",
        "    = note: row 3 undoes this error, so the end result is right",
        "    = counterexample: the left side is 0.25 and the right side is -0.25 at",
        "        n = 2, entry (1), x_1 = 1/2, w_1 = -3",
    ]


def test_the_story_is_told_once_and_causes_come_first(story):
    text = str(story)
    assert text.count("error:") == 2 and text.count("never defined") == 1
    order = [
        "assumed",
        "under it, (4) and (5) are wrong",
        "error: (4)",
        "(5) only repeats",
        "likewise at: 5:18",
    ]
    assert [text.index(part) for part in order] == sorted(text.index(part) for part in order)
    assert text.splitlines()[-1] == (
        "7 steps: 1 proved, 4 refuted (from 2 mistakes), 2 undecided; 1 definition, 1 slip, 1 skipped formula"
    )


def test_a_consequence_stands_with_its_cause_though_others_come_between(story):
    steps = [replace(s, follows=2) if s.follows else s for s in story.steps]
    text = str(replace(story, steps=tuple(steps)))
    assert (
        text.index("error: (3)") < text.index("(5) only repeats the error of (3)") < text.index("error: (4)")
    )


def test_a_clean_file_gets_one_line(notes):
    page = notes("$a = b$")
    assert str(page.report(page.step("a", "b", "proved"))) == "1 step: 1 proved"


def test_nothing_to_check_comes_with_its_cause(notes):
    page = notes("$a = b$")
    hint, count = str(page.report()).splitlines()
    assert "no equation was found" in hint and count == "nothing to check"
    assert "read as a definition" in str(page.report(page.step("a", "b", "definition")))
    assert str(page.report(skipped=1)) == "nothing to check; 1 skipped formula"


def test_an_unread_step_shows_its_own_line_and_that_of_the_cause(notes):
    page = notes("$a = b$\n\n$p = q$")
    text = str(page.report(page.step("a", "b", "unread", focus=page.find("q"))))
    assert re.findall(r"(\d) \| ", text) == ["1", "3"]


def test_two_numbers_in_the_heading_are_not_said_again(notes):
    page = notes("$1.5 = 2.5$")
    said = {"reason": "the left side is 1.5, not 2.5", "counterexample": Witness("1.5", "2.5", {}, {}, {})}
    assert "counterexample" not in str(page.report(page.step("1.5", "2.5", "refuted", **said)))


def test_an_annotation_names_its_file_as_git_does(notes):
    page = notes("$a = b$", "./docs//notes.md")
    assert "file=docs/notes.md," in github_report([page.report(page.step("a", "b", "refuted"))])


@pytest.mark.parametrize(
    "before", ["", "误差的梯度为" * 3, "误差 e\u0301\t" * 150, "x" * 700, "\t\t", "😀" * 60]
)
@pytest.mark.parametrize("after", ["", " 其中" * 300])
@pytest.mark.parametrize("columns", [40, 100])
def test_the_caret_finds_its_sign_on_any_line(notes, before, after, columns):
    page = notes(f"{before}$P = Q_δ$ {after}")
    text = text_report([page.report(page.step("P", "Q_δ", "refuted"))], Terminal(columns))
    assert (marked(text, "^"), marked(text, "~")) == ("=", "Q_δ")
    assert all(width(line) <= columns for line in text.splitlines() if " | " in line)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.text("ab 梯\u0301\t\x1b\u202e", max_size=300), st.text("ab 梯\x07", max_size=300), st.integers(30, 120)
)
def test_a_window_fits_and_points_truly(before, after, room):
    view = window(
        f"{before}={after}", len(before), range(len(before) + 1, len(before) + 1 + len(after)), room
    )
    assert width(view.text) <= room and view.text.isprintable()
    assert width(view.text[: view.text.index("=")]) == view.marks.index("^")


def test_a_fault_on_a_later_line_is_shown_there(notes):
    page = notes("$$a =\n  b +\n  c$$", cell=3)
    text = str(page.report(page.step("a", "b +\n  c", "refuted", focus=page.find("c"))))
    assert text.startswith("notes.md:cell 3:1:5: error:")
    assert text.splitlines()[1:5] == ["  1 | $$a =", "    |     ^", "  3 |   c$$", "    |   ~"]


@pytest.fixture
def unruly(notes):
    odd = "\x1b[2J\x07\r\u202e\x85\n::warning::50%"
    page = notes("\x1b[31m$a = b$", path=f"a,b:{odd}.md")
    step = page.step("a", "b", "refuted", reason=odd, suggestion=odd, tag=odd, advice=odd)
    return page.report(step, slips=(Slip(page.find("b"), odd, odd),))


def test_control_characters_never_reach_the_terminal(unruly):
    text = str(unruly)
    assert text.replace("\n", "").isprintable() and r"\x1b[2J" in text
    assert marked(text, "^") == "="


def test_colour_adds_nothing_but_colour(story):
    coloured = text_report([story], Terminal(colour=True))
    assert "\x1b[1;31merror:" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == text_report([story])


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "gbk"])
def test_a_console_that_lacks_characters_keeps_the_caret_in_place(notes, encoding):
    page = notes("梯度 ŷ 😀 $a = b$")
    text = text_report([page.report(page.step("a", "b", "refuted"))], Terminal(encoding=encoding))
    assert marked(text.encode(encoding).decode(encoding), "^") == "="


def test_json_has_the_promised_keys(story):
    [file] = json.loads(json_report([story]))["files"]
    assert file == story.as_json()
    assert file["assumptions"] == [r"f(u) = \frac{1}{1 + e^{-u}}, from the network watermelon"]
    assert file["slips"][0].items() >= {"line": 5, "column": 32, "repair": "v_{ih}"}.items()
    wanted = {"line": 3, "column": 35, "cell": None, "tag": "4", "verdict": "refuted", "right": "g x_i"}
    assert file["steps"][4].items() >= (wanted | {"suggestion": "-g x_i"}).items()
    assert file["steps"][4]["counterexample"]["values"] == {"x_{1}": "1/2", "w_{1}": "-3"}


def test_annotations_point_at_lines(story):
    lines = github_report([story]).splitlines()
    assert [line.split()[0] for line in lines[:-1]] == ["::error"] * 3 + ["::warning"] + ["::notice"] * 2
    assert (
        lines[1].startswith("::error file=notes.md,line=3,col=35,") and "%0Ashould be: -g x_i%0A" in lines[1]
    )


def test_text_cannot_forge_an_annotation(unruly):
    error, warning, _ = github_report([unruly]).splitlines()
    assert error.startswith("::error file=a%2Cb%3A") and warning.startswith("::warning file=a%2Cb%3A")
    assert "50%25" in error and error.isprintable()


def test_a_notebooks_annotation_names_its_cell(notes):
    page = notes("$a = b$", "n.ipynb", cell=4)
    head = github_report([page.report(page.step("a", "b", "refuted"))]).split("::")[1]
    assert "line=" not in head and "cell 4%2C line 1" in head


@pytest.mark.parametrize(
    ("files", "status"),
    [
        (["proved definition"], Status.PROVED),
        (["proved", ""], Status.PROVED),
        (["proved", "refuted unread"], Status.REFUTED),
        (["refuted", None], Status.ERROR),
        (["proved undecided"], Status.UNSETTLED),
        (["proved unread"], Status.UNSETTLED),
        (["definition"], Status.UNSETTLED),
        ([], Status.UNSETTLED),
    ],
)
def test_exit_status(notes, files, status):
    page = notes("$a = b$")
    reports = [
        FileReport("x", error="is empty")
        if verdicts is None
        else page.report(
            *(page.step("a", "b", v) for v in verdicts.split()), slips=(Slip(page.find("a"), "typo"),)
        )
        for verdicts in files
    ]
    assert exit_status(reports) == status


def test_a_report_pickles(story):
    assert pickle.loads(pickle.dumps(story)) == story


@pytest.mark.parametrize(
    ("right", "suggestion", "part"),
    [
        (r"{g}_j\cdot f^{\prime }(u+v)", "g_{j} f'(u - v)", "+"),
        (r"\sum_{j=1}^{q} w_j", r"\sum_{j=1}^{l} w_{j}", "q"),
        ("x_{i+k}", "x_{2i+k}", "_{i"),
        ("e x", "-e x", "e x"),
    ],
)
def test_the_marks_narrow_to_what_the_repair_changes(notes, right, suggestion, part):
    page = notes(f"$P = {right}$")
    assert marked(str(page.report(page.step("P", right, "refuted", suggestion=suggestion))), "~") == part


def test_a_counterexample_keeps_to_the_authors_names(notes):
    page = notes(r"For $n_1$ and $\tau$: $P_j = Q_j$")
    witness = Witness("1", "2", {"n_1": 3, "tau": 1, "n_7": 2, "n_j": 2, "n_k": 2}, {"j": 2})
    text = str(page.report(page.step("P_j", "Q_j", "refuted", counterexample=witness)))
    assert r"  n_1 = 3, \tau = 1, 2 values of j and k, j = 2" in text and "n_7" not in text
