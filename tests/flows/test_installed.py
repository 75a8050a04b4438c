"""The demo from a built wheel: outside the checkout, with no server."""

import os
import subprocess
import sys
import zipfile

from airwatch.workspace import Workspace
from tests.conftest import ROOT
from tests.support import airwatch, sql


def test_the_demo_finds_what_was_planted(tmp_path):
    build = ["hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run([sys.executable, "-m", *build], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    # The wheel's packages come before the checkout's, so a file that it lacks is missed.
    done = airwatch("demo", cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})

    workspace = Workspace(tmp_path / "demo")
    assert set(sql(workspace, "SELECT kind, station, parameter FROM events")) >= {
        ("episode", None, "pm25"),
        ("hotspot", "sim-03", "so2"),
        ("fault", "sim-05", "o3"),
        ("drift", "sim-07", "no2"),
    }
    alerts = sql(workspace, "SELECT rule, subject FROM alerts")
    assert {rule for rule, _ in alerts} >= {"episode", "hotspot", "fault", "drift"}
    assert all(subject.startswith("[Simulated]") for _, subject in alerts)
    assert done.stdout.startswith("[Simulated]")
    assert "Training" in done.stderr
    assert "simulated" in (workspace.reports / "index.html").read_text()
