"""The frame of the `symbp` command: errors, exit statuses, consoles, pipes and `-o`."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from symbp import networks, verification
from symbp.cli import main
from symbp.cli.output import emit

ROOT = Path(__file__).parents[2]
FORWARD = r"""
$$z = \sum_{i=1}^{n} w_i x_i + b$$
$$p = \tanh(z)$$
$$L = \frac{1}{2} (p - y)^2$$
"""


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], timeout=120, **({"capture_output": True} | options))


@pytest.fixture
def forward(tmp_path):
    path = tmp_path / "forward.md"
    path.write_text(FORWARD)
    return path


@pytest.mark.parametrize("arguments", [["--help"], ["verify", "--help"], ["networks"], ["verify", "mpl"]])
def test_help_and_listing_load_no_sympy(arguments):
    imports = python("-X", "importtime", "-m", "symbp", *arguments).stderr.decode()
    assert "symbp.cli" in imports and "sympy" not in imports and "numpy" not in imports


def test_networks_lists_a_line_each_with_the_name_first(capsys):
    assert main(["networks"]) == 0
    assert tuple(line.split()[0] for line in capsys.readouterr().out.splitlines()) == networks.NAMES


def test_the_script_proves_backpropagation_on_an_ascii_console():
    done = python(str(ROOT / "scripts" / "verify.py"), env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stderr) == (0, b"")
    assert "proved  dE_k/dtheta_j = g_j" in done.stdout.decode("ascii")


def test_verify_prints_json(capsys):
    assert main(["verify", "softmax", "--format", "json", "--sizes", "m=3"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["sizes"] == {"n": 2, "m": 3}
    assert report["claims"][0]["written_out"] == {"equal": 9, "total": 9}


def test_a_file_of_notes_is_a_network(forward, capsys):
    roles = ["--inputs", "x", "--targets", "y", "--parameters", "w,b", "--output", "p", "--loss", "L"]
    assert main(["verify", str(forward), "--sizes", "n=3", *roles]) == 0
    assert "proved  ∂L/∂w_i =" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["verify", "watermelom"], "did you mean watermelon?"),
        (["latex", "absent.md"], "absent.md"),
        (["verify", "--sizes", "d=3,d=4"], "each size once"),
        (["verify", "--sizes", "d"], "as in d=3"),
        (["verify", "--sizes", "d=100"], "limit"),
        (["latex", "--output", "bp.tex"], "use -o"),
        (["latex", "--lang", "fr"], "invalid choice"),
        (["code", "-o", "."], "is a folder"),
        (["code", "-o", "no/such/folder.py"], "there is no folder"),
        (["latex", "-o", "bp.PDF"], "write a .tex file"),
        (["verify", str(ROOT)], "one file of notes"),
        (["prove"], "invalid choice"),
        (["verify", "two\nlines\x1b[2J.md"], "two"),
    ],
)
def test_a_bad_call_gets_one_line_and_status_2(arguments, message, capsys):
    try:
        status = main(arguments)
    except SystemExit as stop:
        status = stop.code
    out, err = capsys.readouterr()
    assert (status, out) == (2, "")
    assert message in err and err.count("\n") == 1 and "\x1b" not in err


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, 130), (ZeroDivisionError, 2)])
def test_an_interruption_or_a_crash_is_no_verdict_and_spoils_no_file(error, status, tmp_path, monkeypatch):
    def stop(*_, **__):
        raise error

    monkeypatch.setattr(verification, "verify", stop)
    (path := tmp_path / "out.txt").write_text("earlier")
    assert main(["verify", "-o", str(path)]) == status
    assert path.read_text() == "earlier"


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = python("-m", "symbp", "networks", stdout=writer, stderr=subprocess.PIPE, capture_output=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_the_format_follows_the_ending_of_the_file(tmp_path):
    assert main(["latex", "rmsnorm", "-o", str(tmp_path / "a.tex")]) == 0
    assert main(["latex", "rmsnorm", "-o", str(tmp_path / "a.MD")]) == 0
    assert r"\documentclass" in (tmp_path / "a.tex").read_text("utf-8")
    assert (tmp_path / "a.MD").read_text("utf-8").startswith("#")


def test_code_writes_a_module_that_runs(tmp_path):
    assert main(["code", "softmax", "-o", str(tmp_path / "model.py")]) == 0
    exec((tmp_path / "model.py").read_text("utf-8"), namespace := {"__name__": "model"})
    assert {"forward", "gradients", "update"} <= set(namespace)


def test_an_input_is_never_overwritten(forward, capsys):
    (link := forward.with_name("link.md")).symlink_to(forward)
    for destination in (forward, link):
        assert main(["latex", str(forward), "-o", str(destination)]) == 2
        assert "is an input" in capsys.readouterr().err
    assert forward.read_text() == FORWARD


def test_a_full_disk_leaves_the_earlier_file_whole(tmp_path, monkeypatch, capsys):
    def write_half(path, data):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (path := tmp_path / "out.txt").write_text("earlier")
    monkeypatch.setattr(Path, "write_bytes", write_half)
    assert main(["verify", "rmsnorm", "-o", str(path)]) == 2
    assert "No space left" in capsys.readouterr().err
    assert [p.read_text() for p in tmp_path.iterdir()] == ["earlier"]


def test_a_file_keeps_its_mode_and_its_links(tmp_path):
    (path := tmp_path / "out.txt").write_text("earlier")
    path.chmod(0o600)
    (link := tmp_path / "link").symlink_to(path)
    emit("∂", str(link))
    assert link.is_symlink() and path.read_bytes() == "∂\n".encode() and path.stat().st_mode & 0o777 == 0o600


def test_a_document_is_utf8_through_any_pipe(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(pipe := io.BytesIO(), "cp1252"))
    emit("反向传播")
    assert pipe.getvalue().decode() == "反向传播\n"


def test_the_second_route_shows_progress_on_a_terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setattr(verification, "PROGRESS_DELAY", 0)
    assert main(["verify", "rmsnorm", "--sizes", "n=2"]) == 0
    assert "written out" in terminal.getvalue()
