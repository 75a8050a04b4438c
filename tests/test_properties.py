"""What must hold for any time, unit, run of hours, order of deliveries and course of an event."""

import math
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from statistics import fmean
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import constants

from airwatch.alerts.message import AlertContext
from airwatch.alerts.rules import station_rule
from airwatch.clock import DAY, HOUR, floor_hour, parse_period, parse_time, show_time
from airwatch.errors import AirwatchError
from airwatch.events.event import CheckResult, Event, reconcile
from airwatch.new_workspace import create
from airwatch.sources.files import ReadOptions, read_file
from airwatch.standards import load_index
from airwatch.timeseries.averages import daily_statistics, hour_grid
from airwatch.units import conversion, spell_unit
from tests.support import NOON, readings, sql, store

# Days on which the clocks change: at night, at midnight, and in zones off the whole hour.
changes = st.sampled_from(
    [
        ("Europe/London", date(2024, 3, 31)),
        ("Europe/London", date(2024, 10, 27)),
        ("America/Santiago", date(2024, 9, 8)),
        ("America/Santiago", date(2024, 4, 6)),
        ("America/Havana", date(2024, 11, 3)),
        ("America/St_Johns", date(2024, 3, 10)),
        ("Australia/Adelaide", date(2024, 4, 7)),
        ("Asia/Kathmandu", date(2024, 12, 31)),  # where they never do
    ]
)


def hours_round(zone, day):
    """Return the starts of the hours of that local day and those on either side."""
    return hour_grid(*parse_period(str(day - DAY), str(day + DAY), zone))


@given(changes, st.integers(0, 70), st.integers(0, 59))
def test_a_time_reads_back_as_it_was_shown_or_is_refused(change, hour, minute):
    zone = change[0]
    start = hours_round(*change)[hour].to_pydatetime()
    instant = start + timedelta(minutes=minute)
    assert floor_hour(instant, zone) == start
    assert parse_time(instant.astimezone(ZoneInfo(zone)).isoformat(), "Asia/Tokyo") == instant
    shown = show_time(instant, zone)
    twice = shown in (show_time(instant - HOUR, zone), show_time(instant + HOUR, zone))
    if not twice:
        assert parse_time(shown, zone) == instant
    elif not shown.endswith("00:00"):  # a day starts at the first of its midnights
        with pytest.raises(AirwatchError, match="clocks change"):
            parse_time(shown, zone)


@given(
    changes,
    st.sampled_from(["%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S%z", "%d.%m.%Y %H:%M", "%d-%b-%y %I%p"]),
)
def test_a_file_on_the_local_clock_gives_each_hour_once(tmp_path_factory, change, form):
    hours = hours_round(*change)
    lines = [f"A,{hour:{form}},{n}" for n, hour in enumerate(hours.tz_convert(change[0]))]
    file = tmp_path_factory.mktemp("hours") / "data.csv"
    file.write_text("\n".join(["station,time,pm25", *lines]))
    [batch] = read_file(file, ReadOptions(change[0]))
    assert list(batch.readings.sort_values("raw_value")["start"]) == list(hours)


# Molar masses from the standard atomic weights of C, N, O and S.
GASES = {"co": 28.010, "no": 30.006, "no2": 46.005, "nox": 46.005, "o3": 47.997, "so2": 64.06}
FACTORS = {
    ("wind_speed", "mph"): constants.mph,
    ("wind_speed", "knots"): constants.knot,
    ("wind_speed", "km/h"): constants.kmh,
    ("pressure", "mmHg"): constants.mmHg / 100,
    ("pressure", "inHg"): constants.mmHg * 25.4 / 100,
    ("rain", "inches"): constants.inch * 1000,
}


def stored(value, unit, parameter, celsius=20):
    scale, offset = conversion(parameter, spell_unit(unit, parameter), celsius)
    return scale * value + offset


@given(st.sampled_from(sorted(GASES)), st.floats(0.001, 1e4), st.floats(0, 40))
def test_mixing_ratios_follow_the_gas_law(gas, ppb, celsius):
    moles = constants.atm / (constants.R * (celsius + constants.zero_Celsius))  # in a cubic metre
    expected = pytest.approx(ppb * 1e-9 * moles * GASES[gas] * 1e6, rel=2e-4)
    assert stored(ppb, "PPB", gas, celsius) == expected
    assert stored(ppb / 1000, " ppmv", gas, celsius) == expected


@given(st.floats(-100, 1000))
def test_weather_units_agree_with_scipy(value):
    for (parameter, unit), factor in FACTORS.items():
        assert stored(value, unit, parameter) == pytest.approx(value * factor, rel=1e-6)
    for scale in ("Fahrenheit", "Kelvin"):
        celsius = constants.convert_temperature(value, scale, "Celsius")
        assert stored(value, scale, "temperature") == pytest.approx(celsius, abs=1e-9)


gappy_hours = st.lists(
    st.tuples(st.none() | st.integers(-2, 300), st.integers(1, 9)), min_size=1, max_size=20
).map(lambda runs: [value for value, length in runs for _ in range(length)])


@given(changes, gappy_hours)
def test_daily_statistics_equal_a_count_by_hand(change, pattern):
    zone, hours = change[0], hours_round(*change)
    values = [pattern[n % len(pattern)] for n in range(len(hours))]

    def over(how, some, needed):
        some = [value for value in some if value is not None]
        return how(some) if len(some) >= needed else None

    eights = [over(fmean, values[max(0, n - 7) : n + 1], 6) for n in range(len(hours))]
    found = daily_statistics(pd.DataFrame({"A": values}, hours, dtype=float), zone)
    assert len(found["mean"]) == 3
    for day in found["mean"].index:
        own = [n for n, hour in enumerate(hours) if hour.astimezone(zone).date() == day.date()]
        for name, how, of in (
            ("mean", fmean, values),
            ("max_1h", max, values),
            ("max_8h", max, eights),
        ):
            expected = over(how, [of[n] for n in own], 18)
            expected = math.nan if expected is None else expected
            assert found[name].loc[day, "A"] == pytest.approx(expected, nan_ok=True, abs=1e-9)


@pytest.fixture(scope="module")
def india(tmp_path_factory):
    """One store for all examples, each of which takes a station of its own."""
    workspace, _ = create(tmp_path_factory.mktemp("india"), "Asia/Kolkata")
    with workspace.database.hold():
        yield workspace


def new_station(workspace):
    return f"S{sql(workspace, 'SELECT count(*) FROM stations')[0][0]}"


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 2)), min_size=12, max_size=12))
def test_samples_make_the_same_hours_however_they_arrive(india, samples):
    station = new_station(india)
    frame = readings([value for value, _ in samples], "2025-01-01T00:00+05:30", 15, station=station)
    for _, delivery in frame.groupby([delivery for _, delivery in samples]):
        store(india, delivery)
    hours = f"SELECT value, samples FROM readings WHERE station = '{station}' ORDER BY start"
    assert sql(india, hours) == [
        (fmean(value for value, _ in samples[first : first + 4]), 4) for first in (0, 4, 8)
    ]


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(1, 4), st.booleans()), max_size=4))
def test_the_last_ratified_value_stands_and_else_the_last_one(india, deliveries):
    station, expected = new_station(india), {}
    for value, (first, length, ratified) in enumerate(deliveries):
        stage = "ratified" if ratified else "provisional"
        start = datetime(2025, 1, 1, first, 30, tzinfo=UTC)
        store(india, readings([value] * length, start, station=station, stage=stage))
        for hour in range(first, first + length):
            if ratified or expected.get(hour, (0, ""))[1] != "ratified":
                expected[hour] = value, stage
    found = sql(
        india, f"SELECT hour(start), value, stage FROM readings WHERE station = '{station}'"
    )
    assert sorted(found) == [(hour, *expected[hour]) for hour in sorted(expected)]


INDEX = load_index("us-epa", NOON.date())


def lived(kind, days):
    """Yield the changes that each morning's run announces, and those of a second run at once.

    A day is the level of the trouble, 0 when there is none, or None when nothing was measured.
    """
    station = "A"
    recorded, found = {}, None
    for number, level in enumerate(days):
        now = NOON + number * DAY
        if level:
            start = found.started if found and not found.ended else now - HOUR
            worst = max(level, found.level) if found and not found.ended else level
            found = Event(
                kind, station, "pm25", start, None, "", worst, ("A",), facts={"strength": 9}
            )
        elif level == 0 and found and not found.ended:
            found = replace(found, ended=now - HOUR)
        measured = level is not None
        review = CheckResult(
            kind, [found] if found and measured else [], {(station, "pm25")} if measured else set()
        )
        said = []
        for _ in range(2):
            for event in reconcile(recorded.values(), review, now, now - 2 * DAY):
                key = event.id or len(recorded) + 1
                before = recorded.get(key, event)
                recorded[key] = replace(event, id=key, told=before.told, settled=before.settled)
            known, setting = (
                list(recorded.values()),
                AlertContext("", now, "UTC", INDEX, 3, newest=now),
            )
            news, told = station_rule(kind, known, 0, setting)
            for event in told:
                recorded[event.id] = replace(
                    recorded[event.id], told=event.told, settled=event.settled
                )
            said.append([(item.change, item.level) for item in news])
        yield said


@settings(max_examples=300)
@given(
    st.sampled_from(["hotspot", "rule own"]),
    st.lists(st.sampled_from([None, 0, 0, 3, 4, 5]), max_size=12),
)
def test_each_change_is_told_once_and_no_data_is_no_all_clear(kind, days):
    told = 0
    for level, (first, again) in zip(days, lived(kind, days), strict=True):
        if level == 0 and told:
            expected, told = [("clear", told)], 0
        elif level and level > told:
            expected, told = [("escalate" if told else "open", level)], level
        else:
            expected = []
        assert (first, again) == (expected, [])
