"""The steps of the daily flow on two real networks, straight from their publishers' files."""

import pytest

from airwatch.clock import parse_time
from airwatch.new_workspace import create
from airwatch.sources.files import ReadOptions, read_stations
from airwatch.steps.ingest import Ingest
from airwatch.steps.pipeline import Steps, monitor
from airwatch.store import stations
from tests.support import live_run, sql


@pytest.mark.parametrize(
    ("file", "zone", "as_of", "reporting"),
    [
        ("mexico-city/2009PM25.xls", "America/Mexico_City", "2009-12-15T07:00", "TLA"),
        ("germany-pm10/pm10_daily_2005.csv", "Europe/Berlin", "2005-02-09T07:00", "DESH001"),
    ],
    ids=["hourly", "daily"],
)
def test_a_morning(shared, tmp_path, file, zone, as_of, reporting):
    path = shared / "data" / file
    workspace, _ = create(tmp_path, zone)
    list(Ingest(workspace).files([path], ReadOptions(zone)))
    with workspace.database.write() as con:
        stations.save(con, read_stations(path.with_name("stations.csv")))

    run = live_run(workspace, parse_time(as_of, zone), rehearsal=True)
    monitor(run, Steps(pull=lambda *_: None), daily=True)
    assert not run.problems
    days = sql(workspace, f"SELECT day FROM forecasts WHERE station = '{reporting}' ORDER BY day")
    assert len(days) == 3
    assert str(days[0][0]) == as_of[:10]
    [(name,)] = sql(
        workspace, f"SELECT coalesce(name, station) FROM stations WHERE station = '{reporting}'"
    )
    assert name in (run.reports / "index.html").read_text("utf-8")
