import json
import re

import pytest
import typer
from typer.testing import CliRunner

from airwatch.cli.app import options
from airwatch.cli.cohorts import health


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a health command in an empty folder. Return its rows, and keep what else it `said`."""
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.callback()(options)
    app.add_typer(health, name="health")

    def run(command, *more, workspace="."):
        words = ["-w", workspace, "health", *command.split(), *more, "--output", "json"]
        done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        run.said = done.stderr
        for page in tmp_path.glob("health-reports/*.html"):  # no heading is left as a raw name
            assert not re.search(r"<th\b[^>]*>([a-z0-9]+|\w*_\w*)</th>", page.read_text("utf-8"))
        return json.loads(done.stdout)

    return run


@pytest.fixture
def data(shared):
    return shared / "data" / "health"
