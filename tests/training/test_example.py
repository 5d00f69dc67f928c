import re
import runpy
from pathlib import Path

import pytest


def test_the_digits_example_trains_both_ways_and_plots(tmp_path, monkeypatch, capsys):
    pytest.importorskip("sklearn")
    pytest.importorskip("matplotlib")
    monkeypatch.setattr("sys.argv", ["digits.py", "--epochs", "3", "-o", str(tmp_path / "plot.svg")])
    runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "digits.py"), run_name="__main__")
    standard, accumulated = map(float, re.findall(r"accuracy ([\d.]+)%", capsys.readouterr().out))
    assert standard > 90 > accumulated
    assert "accumulated BP" in (tmp_path / "plot.svg").read_text(encoding="utf-8")
