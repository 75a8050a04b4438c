from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest

from airwatch.advisories.episodes import find_episodes
from airwatch.clock import DAY, HOUR
from airwatch.events.event import CheckResult, Event, reconcile
from airwatch.spatial.hotspots import find_hotspots
from airwatch.standards import load_index
from airwatch.timeseries.history import History
from benchmarks.spatial import hotspot_days, planted_rises
from tests.support import NOON, conditions_of, history_of, simulated

US = load_index("us-epa", date(2025, 1, 1))


def street(**rises):
    """Twenty stations in a row, A to T, with rises added to their last hours."""
    names = list("ABCDEFGHIJKLMNOPQRST")
    table = pd.DataFrame(np.random.default_rng(0).normal(20, 1, (480, 20)), columns=names)
    for name, rise in rises.items():
        table.loc[480 - len(rise) :, name] += rise
    history = history_of(**table)
    history.stations["latitude"], history.stations["longitude"] = 0, np.arange(20) / 50
    return history


def test_neighbours_and_consecutive_hours_are_one_event():
    history = street(C=[40] * 6 + [0] * 9, D=[90] * 6 + [0] * 5, R=[40] * 6 + [0] * 5)
    near, far = sorted(find_hotspots(history, US).found, key=lambda event: event.station)
    assert (near.station, near.stations, far.stations) == ("D", ("D", "C"), ("R",))
    assert (near.started, near.ended) == (history.as_of - 15 * HOUR, history.as_of - 5 * HOUR)
    assert near.facts["expected"] == pytest.approx(20, abs=3)
    assert near.facts["strength"] > far.facts["strength"]


@pytest.mark.parametrize(
    ("rise", "course"),
    [
        ([50] * 4, "new"),
        ([50] * 12, "persistent"),
        ([50] * 9 + [np.nan] * 3, "persistent"),
        ([50] * 9 + [120] * 3, "growing"),
        ([50] * 9 + [15] * 3, "fading"),
    ],
)
def test_a_hotspot_says_how_it_is_going(rise, course):
    [hotspot] = find_hotspots(street(H=rise), US).found
    assert (hotspot.facts["course"], hotspot.ended) == (course, None)
    assert hotspot.detail.endswith(f"It is {course}.")


@pytest.mark.parametrize(
    ("vane", "directions", "speed", "wind"),
    [
        ("H", [340, 20], 3, "north"),
        ("A", [225, 230], 3, "south-west"),
        ("H", [90, 270], 3, "variable"),
        ("H", [90, 90], 0.2, "calm"),
        ("H", [np.nan, np.nan], 3, None),
    ],
)
def test_a_hotspot_gives_its_wind(vane, directions, speed, wind):
    history = street(H=[50] * 6)
    for name, values in (("wind_direction", directions * 240), ("wind_speed", speed)):
        history.hourly[name] = pd.DataFrame({vane: values}, history.hours, dtype=float)
    [hotspot] = find_hotspots(history, US).found
    assert hotspot.facts["wind"] == wind
    assert (wind or "predicted") in hotspot.detail


def test_neighbours_too_far_apart_to_share_a_source_are_two_events():
    history = street(C=[40] * 6, D=[90] * 6)
    history.stations["longitude"] *= 50
    assert [event.stations for event in find_hotspots(history, US).found] == [("C",), ("D",)]


def test_a_spike_a_regional_rise_and_a_late_clearing_are_no_hotspots():
    assert not find_hotspots(street(H=[500, 0, 0, 0]), US).found
    haze = dict.fromkeys("ABCDEFGHIJKLMNOPQRST", [80] * 24 + [0] * 12)
    assert not find_hotspots(street(**haze | {"H": [80] * 30 + [0] * 6}), US).found


def test_a_hotspot_keeps_its_row_when_its_peak_moves():
    history = street(C=[40] * 16, D=[90] * 6)
    before = history.earlier(history.as_of - 8 * HOUR, 30)
    [first] = reconcile([], find_hotspots(before, US), before.as_of, before.as_of - DAY)
    recorded = [replace(first, id=1)]
    [second] = reconcile(recorded, find_hotspots(history, US), history.as_of, before.as_of)
    assert (first.station, second.station, second.id) == ("C", "D", 1)
    assert second.started == first.started


@pytest.mark.parametrize("ended", [None, NOON])
def test_hotspots_that_grow_together_are_not_withdrawn(ended):
    def hotspot(*stations, **more):
        return Event("hotspot", stations[0], "no2", NOON - DAY, None, "", 1, stations, **more)

    recorded = [hotspot("A", id=1, seen=NOON - HOUR), hotspot("C", id=2, seen=NOON - HOUR)]
    joined = replace(hotspot("A", "B", "C"), ended=ended)
    saved = reconcile(recorded, CheckResult("hotspot", [joined], {("C", "no2")}), NOON, NOON - DAY)
    assert [(e.id, e.ended, e.retracted) for e in saved] == [(1, ended, False), (2, ended, False)]


def test_a_quiet_network_has_few_hotspots():
    assert sum(hotspot_days(simulated(seed=seed)) for seed in range(5)) <= 0.01 * 5 * 60 * 12


def test_three_standard_deviations_planted_in_beijing(shared):
    folder, zone = shared / "data/beijing", "Asia/Shanghai"
    columns = {
        path.name.split("_")[2]: pd.read_csv(path, usecols=["PM2.5"])["PM2.5"]
        for path in sorted(folder.glob("PRSA_*.csv.gz"))
    }
    hours = pd.date_range("2013-03-01", periods=35064, freq="h", tz=zone).tz_convert("UTC")
    stations = pd.read_csv(folder / "stations.csv", index_col="station")
    end = hours[-1].to_pydatetime()
    years = History.from_hourly(
        {"pm25": pd.DataFrame(columns).set_axis(hours)}, stations, zone, end
    )
    trials = pd.DataFrame(
        trial
        for seed in range(18)
        for trial in planted_rises(years.earlier(end - seed % 6 * 60 * DAY, 60), "pm25", seed)
    )
    found = trials.groupby(0)[1].mean()
    assert found["own"] >= 0.9
    assert found["residual"] >= 0.85  # about 0.9, which 200 trials know to within 0.04
    assert found["none"] < 0.05


@pytest.mark.parametrize("day", [15, 16, 17, 22])
def test_the_camp_fire(shared, day):
    folder = shared / "data/camp-fire"
    hourly = pd.read_csv(folder / "pm25_hourly.csv", index_col=0, parse_dates=True)
    stations = pd.read_csv(folder / "stations.csv", index_col=0)
    as_of = datetime(2018, 11, day + 1, 8, tzinfo=UTC)
    history = History.from_hourly({"pm25": hourly}, stations, "America/Los_Angeles", as_of)
    first, after = datetime(2018, 11, 15, 8, tzinfo=UTC), datetime(2018, 11, 18, 8, tzinfo=UTC)

    episodes = find_episodes(conditions_of(history)).found
    during = [each for each in episodes if each.started < after and (each.ended or after) > first]
    named = [station for event in during if event.level >= 5 for station in event.stations]
    counties = set(stations.loc[named, "countyName"])
    assert counties >= {"Butte", "Colusa", "Sutter", "Yolo", "Sacramento"}
    assert counties >= {"San Francisco", "Alameda", "Contra Costa", "Marin", "Santa Clara"}
    assert "San Diego" not in counties
