"""`symbp check` as a command: files, folders, statuses and consoles."""

import io
import json
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from symbp.cli import main, workers
from symbp.results import FileReport

FORWARD = r"$$z = \sum_{i=1}^{n} w_i x_i + b$$ $$E = \frac{1}{2} (z - y)^2$$" + "\n\n"
RIGHT = FORWARD + r"$$\frac{\partial E}{\partial w_i} = (z - y) x_i$$" + "\n"
WRONG = FORWARD + r"梯度 $$\frac{\partial E}{\partial w_i} = (y - z) x_i$$" + "\n"
UNREAD = FORWARD + r"$$\frac{\partial E}{\partial w_i} = \frac{x_i}$$" + "\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"right.md": RIGHT, "wrong.md": WRONG, "unread.md": UNREAD, "empty.md": ""}.items():
        Path(name).write_text(text, encoding="utf-8")


def paths_of(capsys):
    return [file["path"] for file in json.loads(capsys.readouterr().out)["files"]]


@pytest.mark.parametrize(
    ("files", "status"),
    [("right.md", 0), ("right.md wrong.md", 1), ("wrong.md empty.md", 2), ("right.md unread.md", 3)],
)
def test_statuses_and_the_hook_that_fails_only_on_refutations(files, status):
    assert main(["check", *files.split()]) == status
    hooks = (Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text()
    _, *entry = shlex.split(re.search("entry: (.*)", hooks)[1])
    assert main([*entry, *files.split()]) == ("wrong.md" in files)


def test_a_mistake_comes_with_its_repair(capsys):
    main(["check", "wrong.md"])
    out = capsys.readouterr().out
    assert out.startswith("wrong.md:3:38: error: the sign is wrong")
    assert "should be: (z - y) x_i\n" in out


def test_a_bad_file_gets_one_line_and_the_others_are_checked(capsys):
    assert main(["check", "absent.md", "empty.md", "wrong.md"]) == 2
    out, err = capsys.readouterr()
    absent, empty = err.splitlines()
    assert absent.count("absent.md") == 1 and empty.count("empty") == 2
    assert "wrong.md:3:38: error" in out and out.endswith("2 unreadable files\n")


def test_a_crash_on_one_file_spares_the_others(capsys, monkeypatch):
    from symbp.notes import checking

    real = checking.check
    monkeypatch.setattr(checking, "check", lambda p, *rest: 1 / 0 if p.name == "right.md" else real(p, *rest))
    assert main(["check", "right.md", "wrong.md"]) == 2
    out, err = capsys.readouterr()
    assert "a fault in symbp" in err and "1 refuted" in out


@pytest.mark.parametrize("option", [["--network", "nonesuch"], ["--given", r"\frac{a}"]])
def test_a_bad_option_is_one_error_however_many_files(capsys, option):
    assert main(["check", "right.md", "wrong.md", "--fail-on", "refuted", *option]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_a_folder_means_the_notes_under_it(capsys):
    for name in ["d/b.MD", "d/a.txt", "d/sub/c.md", "d/.git/x.md", "d/node_modules/y.md", "d/code.py"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(RIGHT)
    assert main(["check", "--format", "json", "d"]) == 0
    assert paths_of(capsys) == [str(Path(name)) for name in ("d/a.txt", "d/b.MD", "d/sub/c.md")]


def test_a_folder_without_notes_is_a_bad_call(capsys):
    Path("bare").mkdir()
    assert main(["check", "bare"]) == 2
    assert "folder" in capsys.readouterr().err


def test_standard_input(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(WRONG.encode())))
    assert main(["check", "-"]) == 1
    assert ":3:38: error" in capsys.readouterr().out


def test_workers_give_the_same_report(capsys, monkeypatch):
    outputs = []
    for count, platform in ((1, sys.platform), (2, sys.platform), (2, "darwin")):
        monkeypatch.setattr(workers, "needed", lambda paths, count=count: count)
        monkeypatch.setattr(workers, "sys", SimpleNamespace(platform=platform))
        outputs.append((main(["check", "--format", "json", "."]), capsys.readouterr()))
    assert outputs[0] == outputs[1] == outputs[2]


def test_the_output_files_ending_chooses_the_format(capsys):
    assert main(["check", "wrong.md", "-o", "report.html"]) == 1
    assert Path("report.html").read_text(encoding="utf-8").startswith("<!doctype html>")
    assert main(["check", ".", "-o", "wrong.md"]) == 2
    assert Path("wrong.md").read_text(encoding="utf-8") == WRONG


@pytest.mark.parametrize(
    ("terminal", "environment", "coloured"),
    [(True, {}, True), (True, {"NO_COLOR": "1"}, False), (True, {"TERM": "dumb"}, False), (False, {}, False)],
)
def test_colour_only_on_a_terminal(capsys, monkeypatch, terminal, environment, coloured):
    for name, value in ({"NO_COLOR": "", "TERM": "xterm"} | environment).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    main(["check", "wrong.md"])
    assert ("\x1b[" in capsys.readouterr().out) == coloured


def test_a_console_that_is_not_utf8():
    command = [sys.executable, "-m", "symbp", "check", "wrong.md"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}, timeout=60
    )
    source, marks = done.stdout.decode("ascii").splitlines()[1:3]
    assert (done.returncode, source[marks.index("^")]) == (1, "=")


@pytest.fixture
def paper():
    Path("paper").mkdir()
    Path("paper/main.tex").write_text(FORWARD + r"\input{back}")
    Path("paper/back.tex").write_text("\n" * 6 + r"$\frac{\partial E}{\partial w_i} = (y - z) x_i$")
    return str(Path("paper/back.tex"))


def test_a_step_in_an_input_file_is_reported_there(capsys, paper):
    main(["check", "paper/main.tex"])
    heading, source, *_ = capsys.readouterr().out.splitlines()
    assert heading.startswith(f"{paper}:7:34: error") and "(y - z) x_i" in source
    main(["check", "paper/main.tex", "--format", "github"])
    assert f"file={paper},line=7," in capsys.readouterr().out
    main(["check", "paper/main.tex", "--format", "json"])
    step = json.loads(capsys.readouterr().out)["files"][0]["steps"][-1]
    assert (step["path"], step["line"], step["cell"]) == (paper, 7, None)


def test_no_file_is_checked_twice(capsys, paper):
    main(["check", "--format", "json", "paper", "right.md", "./right.md"])
    assert paths_of(capsys) == [str(Path("paper/main.tex")), "right.md"]


def test_an_input_is_not_overwritten_however_it_is_reached(paper):
    before = Path(paper).read_text()
    assert main(["check", "paper/main.tex", "-o", paper]) == 2
    with open(paper) as stdin:
        done = subprocess.run(
            [sys.executable, "-m", "symbp", "check", "-", "-o", paper], stdin=stdin, timeout=60
        )
    assert (done.returncode, Path(paper).read_text()) == (2, before)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_in_a_folder_is_passed_over(capsys):
    os.mkfifo("pipe.md")
    main(["check", "--format", "json", "."])
    assert len(paths_of(capsys)) == 4


def test_a_mistyped_path_fails_even_where_only_refutations_do():
    assert main(["check", "--fail-on", "refuted", "right.md", "absent"]) == 2


def test_closed_streams(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    assert main(["check", "-"]) == 2
    assert capsys.readouterr().err == "symbp: <stdin>: standard input is closed\n"
    monkeypatch.setattr(sys, "stdout", None)
    assert main(["check", "wrong.md"]) == 1


def _slowly(path):
    time.sleep(float(path))
    return FileReport(path)


def test_workers_stop_when_the_reader_has_gone():
    reports = workers.in_parallel(_slowly, ["0", "60", "60", "60"], 2)
    next(reports)
    start = time.monotonic()
    reports.close()
    assert time.monotonic() - start < 30


@pytest.mark.parametrize("stream", ["-", "/dev/stdin", "/dev/fd/63"])
def test_a_stream_is_read_by_the_process_that_has_it(stream):
    Path("long.md").write_text(RIGHT * 200)
    assert workers.needed([stream, "long.md"]) == 1


def test_workers_end_with_a_command_that_is_killed():
    script = (
        "import os, time; from symbp.cli.workers import in_parallel\n"
        "reports = in_parallel(time.sleep, [0, 100, 100], 2); next(reports); os._exit(0)"
    )
    # The workers hold the pipe too, so it closes only when they have gone.
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60).returncode == 0
