"""Each index's real-time rule. The values are worked by hand from the published tables."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from airwatch.advisories.changes import next_change
from airwatch.advisories.episodes import find_episodes
from airwatch.clock import HOUR
from airwatch.standards import load_index
from airwatch.timeseries.history import SERIES, History
from tests.support import conditions_of, history_of

CLEAN = [7, 8, 9] * 16


def index(scheme, year=2027):
    return load_index(scheme, date(year, 1, 1))


def station_with(**pollutants):
    histories = [history_of(name, A=values) for name, values in pollutants.items()]
    hourly = {name: table for each in histories for name, table in each.hourly.items()}
    return History.from_hourly(hourly, histories[0].stations, "UTC", histories[0].as_of)


def hours(*means):
    return [mean and mean + ripple for mean in means for ripple in (-0.5, 0.5) * 12]


def test_the_us_level_is_the_published_nowcast():
    newest_first = [46.3, 27.4, 59.8, 129.2, 130.6, 215.4, 143.2, 93.7, 101.8, 49.3, 80.2, 123.3]
    air = conditions_of(history_of(A=newest_first[::-1])).station("A")
    assert (air.leading.shown, air.rating.index, air.leading.trend) == (54.8, 149, "falling")


@pytest.mark.parametrize(
    ("scheme", "year", "category"),
    [
        ("us-epa", 2027, "Unhealthy"),  # a NowCast of 106
        ("mexico", 2027, "Mala"),  # 0.694 of that
        ("eu", 2027, "Very poor"),  # the hour
        ("china", 2027, "Moderate pollution"),  # the hour
        ("canada", 2027, "Very High"),  # AQHI+
        ("china", 2016, "Excellent"),  # a 24-hour mean of 22
        ("uk", 2027, "Low"),
    ],
)
def test_three_hours_of_smoke(scheme, year, category):
    conditions = conditions_of(history_of(A=[*CLEAN, 119, 121, 120]), index(scheme, year))
    assert conditions.station("A").category.name == category


def test_an_hour_of_ozone_counts_before_its_eight_hours_do():
    air = conditions_of(history_of("o3", A=[*CLEAN, 0.162 * 1962])).station("A")
    assert (air.rating.index, air.leading.averaging) == (147, "hourly mean")


def test_an_additive_index_warns_on_its_sum():
    # Together these are index 9 of 2013; no one of them is High alone.
    means = {"no2": 120, "so2": 15, "o3": 150, "pm10": 90, "pm25": 70}
    history = station_with(**{name: np.add([-1, 0, 1] * 2, mean) for name, mean in means.items()})
    conditions = conditions_of(history, index("hong-kong", 2017))
    advisory = next_change(conditions, "A", None)
    assert (conditions.station("A").rating.index, advisory.level, advisory.parameter) == (
        9,
        4,
        "o3",
    )


@pytest.mark.parametrize(("no2", "level"), [(80, None), (120, 5)])
def test_a_european_rush_hour_opens_no_advisory(no2, level):
    conditions = conditions_of(history_of("no2", A=[40, 50, no2, no2 + 1]), index("eu"))
    advisory = next_change(conditions, "A", None)
    assert (advisory and advisory.level) == level


def test_a_new_station_warns_before_its_day_is_complete():
    air = conditions_of(history_of(A=[390, 410] * 6), index("india")).station("A")
    assert (air.category.name, air.leading.amount) == ("Very Poor", "at least 200 µg/m³")


@pytest.mark.parametrize(("age", "level"), [(3, 1), (4, 0)])
def test_a_value_is_current_for_three_hours(age, level):
    history = history_of(A=CLEAN + [None] * age)
    air = conditions_of(history).station("A")
    assert air.level == level
    assert not level or air.leading.measured == history.as_of - age * HOUR


def test_a_daily_network_shows_its_last_day():
    history = replace(history_of(A=hours(10, 60, None, None)), hourly={})
    leading = conditions_of(history).station("A").leading
    assert (leading.value, leading.is_daily) == (60, True)
    assert leading.day(history.as_of.tzinfo) == date(2025, 1, 2)


@pytest.mark.parametrize(("pm25", "level"), [(CLEAN, 0), ([60, 62] * 24, 4)])
def test_ozone_that_led_and_is_out_withholds_a_good_category_but_no_bad_one(pm25, level):
    ozone = [218, 222] * 20 + [None] * 8
    air = conditions_of(station_with(pm25=pm25, o3=ozone)).station("A")
    assert (air.level, air.unavailable) == (level, "O3 is not available")


@pytest.mark.parametrize(
    ("values", "sensors", "station"),
    [
        ({"A": 300, "B": 8}, "", "A"),
        ({"A": 300, "B": 8}, "A", "B"),
        ({"A": 300, "B": 240}, "AB", "A"),
        ({"A": 300, "B": 100, "C": 8}, "ABC", "B"),
        ({"A": 300, "B": None}, "AB", "A"),
    ],
)
def test_a_low_cost_sensor_needs_a_second_that_agrees(values, sensors, station):
    history = history_of(**{name: hours(value) for name, value in values.items()})
    series = pd.DataFrame([(name, "pm25", "", name in sensors) for name in values], columns=SERIES)
    conditions = conditions_of(replace(history, series=series), area="Town")
    advisory = next_change(conditions, "Town", None)
    assert conditions.area("Town").station == station
    assert (advisory and advisory.station) == (station if values[station] > 35 else None)


def test_an_episode_spans_a_nights_lull_and_keeps_to_its_area():
    smoke = [*CLEAN, *[60, 62] * 3, *CLEAN[:12], *[60, 62] * 3, *CLEAN]
    history = history_of(A=smoke, B=CLEAN * 2 + CLEAN[:24])
    [episode] = find_episodes(conditions_of(history)).found
    assert (episode.area, episode.stations, episode.level) == ("A", ("A",), 4)
    # The NowCast passes 35.5 in the second hour, and is 34 in the first hour after.
    assert (episode.started, episode.ended) == (history.hours[49], history.hours[72])
