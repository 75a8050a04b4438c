"""Real smoke, smog and fireworks are not thrown away for being high."""

from datetime import date

import pytest

from airwatch.new_workspace import create
from airwatch.sources.files import ReadOptions, read_stations
from airwatch.steps.ingest import Ingest
from airwatch.steps.replay import replay
from airwatch.store import stations
from tests.support import sql

CHICO = "2fb8ea63bee2cee6_840060070008"


def load(folder, zone, files):
    workspace, _ = create(folder, zone)
    for _, receipt in Ingest(workspace).files(sorted(files), ReadOptions(zone)):
        assert receipt.counts.added
    return workspace


@pytest.mark.parametrize(
    ("files", "highest"),
    [("beijing/PRSA_Data_Wanshou*", 999), ("formats/sensor-community/*sds011*", 100)],
)
def test_nothing_high_is_invalid(shared, tmp_path, files, highest):
    workspace = load(tmp_path, "UTC", (shared / "data").glob(files))
    assert sql(workspace, "FROM readings WHERE flag = 'invalid'") == []
    assert sql(workspace, "FROM samples WHERE flag = 'invalid'") == []
    assert sql(workspace, f"FROM readings WHERE parameter = 'pm25' AND value >= {highest}")


def test_the_camp_fire_is_an_episode_and_no_fault(shared, tmp_path):
    folder = shared / "data" / "camp-fire"
    workspace = load(tmp_path, "America/Los_Angeles", [folder / "pm25_hourly.csv"])
    with workspace.database.write() as con:
        stations.save(con, read_stations(folder / "stations.csv"))
    list(replay(workspace, date(2018, 11, 15), date(2018, 11, 17), forecasts=False))
    assert sql(workspace, "SELECT flag FROM readings WHERE value = 1847") == [("ok",)]
    assert sql(workspace, "FROM readings WHERE flag = 'invalid' AND value > 0") == []
    chico = "FROM events WHERE kind = 'episode' AND list_contains(stations, '{}')"
    assert sql(workspace, "SELECT level, ended " + chico.format(CHICO)) == [(6, None)]
    assert sql(workspace, "FROM events WHERE cause IN ('unit', 'step')") == []
