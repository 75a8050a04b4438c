"""The manual's Python examples run, and give what it says."""

import ast
import doctest
import re

import numpy as np
import pandas as pd
import pytest

from tests.conftest import ROOT

DOCS = ROOT / "docs"


def run_page(name, **given):
    """Run a page's Python blocks. A bare expression must equal the comment after it."""
    for block in re.findall(r"(?ms)^```python\n(.*?)^```", (DOCS / name).read_text("utf-8")):
        for statement in ast.parse(block).body:
            code, comment = ast.unparse(statement), block.splitlines()[statement.end_lineno - 1]
            if isinstance(statement, ast.Expr) and "  # " in comment:
                np.testing.assert_equal(
                    eval(code, given), ast.literal_eval(comment.partition("  # ")[2])
                )
            else:
                exec(code, given)
    return given


def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testfile(str(DOCS / "python.md"), False, encoding="utf-8")
    assert tried
    assert not failed


def test_standards():
    assert run_page("standards.md")["rating"].index == 102


def test_maps(example_copy):
    history = example_copy.history(days=5, hourly=False)
    daily, stations = history.daily["no2"]["mean"], history.stations
    far = pd.DataFrame({"latitude": [0.0], "longitude": 0.0}, ["far"])
    homes = pd.concat([stations[["latitude", "longitude"]].iloc[:1], far])
    found = run_page("maps.md", daily=daily, stations=stations, homes=homes)
    assert found["exposure"]["sim-01"].tolist() == pytest.approx(daily["sim-01"].tolist(), rel=0.01)
    assert found["exposure"]["far"].isna().all()
    assert found["values"].shape == found["errors"].shape == (2, 5)
    assert 60 in found["grid"].values.shape


def test_database(example_copy, monkeypatch):
    monkeypatch.chdir(example_copy.snapshot().parent)
    found = run_page("database.md")
    found["con"].close()
    assert len(found["daily"]) == len(example_copy.daily(parameter="no2"))
