"""Small networks and workspaces for tests."""

import json
import subprocess
import sys
from datetime import UTC, date, datetime
from unittest.mock import patch

import numpy as np
import pandas as pd
from typer.testing import CliRunner

from airwatch.advisories.areas import reporting_areas
from airwatch.advisories.conditions import Conditions
from airwatch.cli import app
from airwatch.cli.output import as_options
from airwatch.clock import DAY, Moment
from airwatch.errors import AirwatchError
from airwatch.quality.broken import screen
from airwatch.simulation import SimulatedNetwork
from airwatch.sources.batch import Batch
from airwatch.standards import load_index
from airwatch.steps.ingest import Ingest
from airwatch.steps.run import Run
from airwatch.store.schema import records
from airwatch.timeseries.history import History
from airwatch.workspace import Workspace

US = load_index("us-epa", date(2025, 1, 1))  # PM2.5 reaches level 3 at 35.5
NOON = datetime(2025, 3, 10, 12, tzinfo=UTC)


def airwatch(*arguments, status=0, **options):
    """Run the command in a process of its own."""
    command = [sys.executable, "-m", "airwatch", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=400, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def command(*arguments, status=0):
    """Run the command in this process, which is quicker, and return what it printed."""
    try:
        done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    except AirwatchError as error:  # worded as the terminal would show it
        raise type(error)(as_options(str(error))) from error
    assert done.exit_code == status, done.output
    return done.stdout


def wall_clock(now):
    """Make the runs of this process live at `now`."""
    return patch("airwatch.steps.lifecycle.datetime", **{"now.return_value": now})


def sql(workspace, query):
    with workspace.database.read() as con:
        return con.execute(query).fetchall()


def rows(workspace, query):
    with workspace.database.read() as con:
        return records(con, query)


def configure(workspace, text):
    """Append to the config, and return the workspace as a new command would see it."""
    with (workspace.root / "airwatch.toml").open("a") as config:
        config.write(f"\n{text}\n")
    return Workspace(workspace.root)


def destination(name, url, **settings):
    lines = [
        f"{key} = {json.dumps(v)}" for key, v in {"name": name, "url": url, **settings}.items()
    ]
    return "\n".join(["[[destinations]]", *lines])


def readings(values, start="2025-01-01T00:00Z", minutes=60, **columns):
    """Return consecutive readings of one series. None leaves a gap."""
    starts = pd.date_range(start, periods=len(values), freq=f"{minutes}min").tz_convert("UTC")
    defaults = {"station": "A", "parameter": "pm25", "raw_unit": "µg/m³"}
    frame = pd.DataFrame(
        {"start": starts, "minutes": minutes, "raw_value": np.array(values, float)}
    )
    return frame.assign(**defaults | columns).dropna(subset="raw_value")


def store(workspace, *frames, **details):
    ingest = Ingest(workspace)
    batch = Batch("test", pd.concat(frames), **details)
    return ingest.store(ingest.check([batch]), "test", "test").counts


def live_run(workspace, as_of, rehearsal=False):
    return Run("daily", workspace, Moment(as_of, rehearsal))


def simulated(days=60, as_of=NOON, planted=False, **network):
    city = SimulatedNetwork(planted_at=as_of if planted else None, **network)
    hourly = city.hourly(as_of.replace(hour=0) - days * DAY, as_of)
    return History.from_hourly(hourly, city.stations(), "UTC", as_of)


def history_of(parameter="pm25", **stations):
    """Return the history of stations whose hourly values start on 1 January 2025."""
    table = pd.DataFrame(stations, dtype=float)
    table.index = pd.date_range("2025-01-01", periods=len(table), freq="h", tz="UTC")
    places = pd.DataFrame(np.nan, table.columns, ["latitude", "longitude"])
    as_of = table.index[-1].to_pydatetime() + DAY / 24
    return History.from_hourly({parameter: table}, places, "UTC", as_of)


def conditions_of(history, index=US, area=None):
    """Return a history's conditions: with `area`, all of its stations are in that one."""
    areas = reporting_areas(history.stations.assign(area=area))["area"]
    return Conditions(screen(history, index), areas, index, index.alert_level)
