import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.manual.test_reference import commands
from tests.support import airwatch, command, configure, readings, sql, store


@pytest.mark.parametrize("command", [["--help"], ["status"], ["sql", "FROM daily"], ["forecast"]])
def test_quick_commands_import_no_heavy_library(workspace, command):
    arguments = [sys.executable, "-X", "importtime", "-m", "airwatch", "-w", workspace.root]
    done = subprocess.run([*arguments, *command], capture_output=True, text=True, check=True)
    imported = {
        line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.split("\n")
    }
    assert "typer" in imported
    assert not imported & {"prefect", "great_expectations", "evidently", "pandas", "sklearn"}


def test_init_says_what_it_chose_and_never_overwrites(tmp_path):
    said = airwatch("init", tmp_path / "bj", "--timezone", "Asia/Shanghai").stdout
    assert "Country CN" in said
    assert "25 °C" in said
    assert "already" in airwatch("init", tmp_path / "bj", "--timezone", "UTC", status=1).stderr
    assert "real data" in airwatch("demo", tmp_path / "bj", status=1).stderr
    assert "Mars" in airwatch("init", tmp_path / "m", "--timezone", "Mars", status=1).stderr
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        ("[alerts]\nlevl = 3", "alerts.levl: there is no such setting"),
        ("[alerts]\nlevel = 40", "alerts.level"),
        ("[models\n", "line"),
        ('[[sources]]\ntype = "ftp"', "sources.2"),
        ('[[destinations]]\nname = "a"\nurl = ["slack://SECRET"]', "destinations.1.url"),
    ],
)
def test_a_bad_config_is_one_clear_line(workspace, mistake, named):
    configure(workspace, mistake)
    [line] = airwatch("-w", workspace.root, "run", "daily", status=1).stderr.splitlines()
    assert "airwatch.toml" in line
    assert named in line
    assert "SECRET" not in line


def test_a_folder_that_is_no_workspace_names_the_remedy(tmp_path):
    assert "airwatch init" in airwatch("status", cwd=tmp_path, status=1).stderr


def test_an_unreadable_file_does_not_stop_the_others(workspace, tmp_path):
    (tmp_path / "bad.csv").write_text("dear colleague,\nplease find attached\n")
    (tmp_path / "wide.csv").write_text("station,time,pm25,no2 (ppb)\nA,2025-01-01T10:00,12,20\n")
    files = [tmp_path / name for name in ("bad.csv", "absent.csv", "wide.csv")]
    done = airwatch("-w", workspace.root, "import", *files, status=1)
    assert "Error: bad.csv" in done.stderr
    assert "wide.csv: 2 added" in done.stdout
    assert sql(workspace, "SELECT count(*) FROM readings") == [(2,)]


def test_stations_keep_their_readings_under_a_new_name(workspace, tmp_path):
    store(workspace, readings([1], station="007"))
    for name in ("Old Mill", "New Mill"):
        (tmp_path / "s.csv").write_text(f"station,name,lat,lon\n007,{name},51.5,-0.1\n")
        airwatch("-w", workspace.root, "stations", "import", tmp_path / "s.csv")
    [station] = json.loads(airwatch("-w", workspace.root, "stations", "-o", "json").stdout)
    assert (station["station"], station["name"], station["latitude"]) == ("007", "New Mill", 51.5)


def test_sql_prints_three_forms_and_cannot_write(workspace):
    store(workspace, readings([-1.5], station="=cmd\x1b[2J"))
    ask = ["-w", workspace.root, "sql", "SELECT station, start, value FROM readings"]
    assert json.loads(airwatch(*ask, "--output", "json").stdout) == [
        {"station": "=cmd\x1b[2J", "start": "2025-01-01T00:00:00+00:00", "value": -1.5}
    ]
    assert airwatch(*ask, "--output", "csv").stdout.splitlines()[1].startswith("'=cmd")
    assert "\x1b" not in airwatch(*ask).stdout
    assert "read-only" in airwatch(*ask[:3], "DELETE FROM store.measurements", status=1).stderr
    assert "nope" in airwatch(*ask[:3], "FROM nope", status=1).stderr


def test_every_commands_help_has_an_example_of_it():
    lacking = [
        name
        for name, command in commands()
        if not re.search(rf"Example.*airwatch .*{name}", command.help, re.DOTALL)
    ]
    assert lacking == []


def test_the_shell_completes_commands():
    asked = {"_AIRWATCH_COMPLETE": "complete_bash", "COMP_WORDS": "airwatch rep", "COMP_CWORD": "1"}
    program = Path(sys.executable).with_name("airwatch")
    done = subprocess.run([program], env=os.environ | asked, capture_output=True, text=True)
    assert done.stdout.split() == ["replay", "report"]


def test_the_doctor_names_a_misspelt_standard(workspace):
    (workspace.root / "airwatch.toml").write_text('timezone = "UTC"\nstandard = "hwo"')
    assert "no standard 'hwo'" in command("-w", workspace.root, "doctor", status=1)
