"""The first example records, learns, plans and replays."""

import re
import runpy
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "01_learn_and_plan.py"


def test_the_ferry_docks(tmp_path, capsys):
    example = runpy.run_path(str(EXAMPLE))
    example["main"](tmp_path)
    out = capsys.readouterr().out
    assert "Success: the ferry ends at" in out
    mass = float(re.search(r"body\.ferry\.mass = (\S+)", out)[1])
    assert mass == pytest.approx(example["MASS"], rel=0.02)
