import math
from datetime import date
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airwatch.errors import AirwatchError
from airwatch.standards import load_index
from airwatch.standards.edition import HOURS
from airwatch.units import conversion

US_OLD, US = (load_index("us-epa", date(2024, 5, day)) for day in (5, 6))
CHINA_OLD, CHINA = (load_index("china", on) for on in (date(2026, 2, 28), date(2026, 3, 1)))
EU_OLD, HONG_KONG_OLD = (load_index(name, date(2017, 1, 1)) for name in ("eu", "hong-kong"))
EU, UK, INDIA, MEXICO, CANADA, HONG_KONG = NEWEST = [
    load_index(name, date(2026, 6, 1))
    for name in ("eu", "uk", "india", "mexico", "canada", "hong-kong")
]
EDITIONS = [US_OLD, US, CHINA_OLD, CHINA, EU_OLD, HONG_KONG_OLD, *NEWEST]
TABLES = [
    (index, parameter, hours)
    for index in EDITIONS
    for parameter in index.pollutants
    for hours in (1, 3, 8, 24)
    if index.has_table(parameter, hours)
]


def stored(parameter, value, unit, temperature=25):
    return value * conversion(parameter, unit, temperature)[0]


@pytest.mark.parametrize(
    ("index", "key", "value", "expected"),
    [
        (US, ("pm25", 24), 9.08, 50),
        (US, ("pm25", 24), 9.1, 51),
        (US, ("pm25", 24), 35.49, 100),
        (US, ("pm25", 24), -2, 0),
        (US, ("pm25", 24), 90.5, 176),  # 151 + 49 × 35 / 69.9 = 175.54
        (US, ("pm25", 24), 425.3, 699),  # one more span of the last band
        (US_OLD, ("pm25", 24), 12.0, 50),
        (US_OLD, ("pm25", 24), 90.5, 169),  # 151 + 49 × 35 / 94.9 = 169.07
        (US_OLD, ("pm25", 24), 350.5, 401),
        (CHINA_OLD, ("pm25", 24), 35.2, 51),  # 50.25, rounded up
        (CHINA_OLD, ("pm25", 24), 200, 250),
        (CHINA_OLD, ("pm25", 24), 900, 500),
        (CHINA_OLD, ("co", 24), 9000, 125),
        (CHINA, ("pm25", 24), 35.2, 50),
        (CHINA, ("pm25", 1), 60.5, 100),  # to the even 60
        (CHINA, ("pm25", 1), 115.5, 152),  # to the even 116: 150 + 50 / 35
        (CHINA, ("co", 1), 7460, 75),  # 7.5 mg/m³
        (EU_OLD, ("pm10", 24), 50.5, 4),
        (EU, ("pm10", 1), 50.5, 3),
        (UK, ("so2", 1), 1065, 10),
        (INDIA, ("pm25", 24), 75, 149),  # 101 + 99 × 14 / 29 = 148.8
        (INDIA, ("pm25", 24), 900, 500),
        (CANADA, ("pm25", 1), 61, 7),
        (CANADA, ("no2", 3), 100, 6),  # 53.2 ppb: (4.74 + 1.35 + 0.29) / 1.04 = 6.1
    ],
)
def test_cases_worked_by_hand(index, key, value, expected):
    assert index.evaluate({key: value}).index == expected


def test_the_worst_pollutant_is_named_where_the_standard_names_one():
    assert US.evaluate({("pm25", 24): 5, ("pm10", 24): 50}).pollutant == "pm10"
    assert CHINA.evaluate({("pm25", 24): 35}).pollutant is None
    tie = CHINA.evaluate({("no2", 24): 80, ("pm25", 24): 60, ("pm10", 24): 70})
    assert tie.pollutants == ("pm25", "no2")


def test_past_the_end_of_a_table():
    ozone = US.evaluate({("o3", 8): stored("o3", 250, "ppb")})
    assert (ozone.index, ozone.off_scale) == (300, True)
    assert not US.evaluate({("pm25", 24): 900}).off_scale
    sulphur = {("so2", 1): 900, ("so2", 24): 475}
    assert (CHINA_OLD.evaluate(sulphur).index, CHINA.evaluate(sulphur).index) == (150, 200)


def test_no_data_is_not_clean_air():
    assert US.evaluate({}) is None
    assert US.evaluate({("pm25", 24): math.nan, ("o3", 1): 50}) is None
    assert US.levels("pm25", [[math.nan, 0], [35.5, math.inf]], 24).tolist() == [[0, 1], [3, 6]]
    with pytest.raises(AirwatchError, match="no level 0"):
        US.category(0)


def test_a_daily_table_is_not_applied_to_an_hour():
    with pytest.raises(AirwatchError, match="no table for pm25 over 1 h"):
        US.evaluate({("pm25", 1): 20})


def test_averaging_follows_the_edition():
    assert [index.hours("pm25") for index in EDITIONS[:4]] == [24, 24, 24, 1]
    assert (US.statistic("no2"), CHINA.statistic("no2")) == ("max_1h", "mean")


def test_thresholds():
    assert US.threshold("pm25", 3, 24) == 35.5
    assert US.threshold("no2", 3, 1) == pytest.approx(101 * 1.8804, rel=1e-4)
    assert US.threshold("so2", 5, 1) == US.threshold("o3", 2, 1) == math.inf
    assert CHINA_OLD.threshold("pm25", 4, 24) == pytest.approx(115)
    assert CHINA.threshold("pm25", 4, 24) == 115.5


def test_a_threshold_is_where_its_level_starts():
    for index, parameter, hours in TABLES:
        for level in range(2, 7):
            if math.isfinite(lowest := index.threshold(parameter, level, hours)):
                below, at = index.levels(parameter, [lowest - 1e-3, lowest], hours)
                assert below < at == level


@given(st.sampled_from(TABLES), st.lists(st.floats(-1, 5.3), min_size=2, max_size=20))
def test_levels_agree_with_ratings_and_never_fall(table, exponents):
    index, parameter, hours = table
    values = np.sort(10 ** np.array(exponents))
    ratings = [index.evaluate({(parameter, hours): value}) for value in values]
    levels = [rating.category.level if rating else 0 for rating in ratings]
    assert index.levels(parameter, values, hours).tolist() == levels
    indices = [rating.index for rating in ratings if rating]
    assert indices == sorted(indices)


# The first ppb of each level from 2 upwards, and the table's step.
STARTS = {
    ("o3", 8): ([55, 71, 86, 106], 1),
    ("no2", 1): ([54, 101, 361, 650, 1250], 1),
    ("so2", 1): ([36, 76, 186], 1),
    ("co", 8): ([4500, 9500, 12500, 15500, 30500], 100),
}


@given(st.floats(-10, 40), st.sampled_from(["ppb", "ppm"]), st.integers(1, 1000))
def test_the_round_trip_through_micrograms_never_crosses_an_edge(temperature, unit, thousandths):
    index = load_index("us-epa", date(2025, 1, 1), ppb_temperature=temperature)
    for (parameter, hours), (starts, step) in STARTS.items():
        for level, start in enumerate(starts, 2):
            given_ppb = Decimal(start) - Decimal(step * thousandths) / 1000, Decimal(start)
            values = [float(ppb / (1000 if unit == "ppm" else 1)) for ppb in given_ppb]
            values = stored(parameter, np.array(values), unit, temperature)
            assert index.levels(parameter, values, hours).tolist() == [level - 1, level]


def test_an_additive_index_says_what_it_assumed_and_what_added_most():
    whole = HONG_KONG.evaluate({("no2", 3): 400, ("o3", 3): 60, ("so2", 3): 5, ("pm10", 3): 30})
    assert (whole.index, whole.label, whole.pollutant, whole.assumed) == (11, "10+", "no2", ())
    assert HONG_KONG.evaluate({("pm25", 3): 20, ("o3", 3): math.nan}).assumed == (
        "no2",
        "o3",
        "so2",
    )


def test_smoke_raises_the_canadian_index():
    air = {("no2", 3): 0, ("o3", 3): 0, ("pm25", 3): 50}
    assert [CANADA.evaluate(air | smoke).index for smoke in ({}, {("pm25", 1): 75})] == [2, 8]


@pytest.mark.parametrize("index", EDITIONS, ids=lambda index: index.scheme)
def test_every_pollutant_can_have_an_episode_and_a_daily_rating(index):
    for parameter in index.pollutants:
        levels = range(1, len(index.categories) + 1)
        thresholds = [index.episode_threshold(parameter, level) for level in levels]
        assert thresholds == sorted(thresholds)
        assert 0 < thresholds[index.alert_level - 1] < math.inf
        assert index.has_table(parameter, HOURS[index.statistic(parameter)])
        assert index.episode_hours(parameter) == (
            24 if parameter.startswith("pm") else index.hours(parameter)
        )


def test_european_episodes_open_above_the_daily_limit_in_either_edition():
    assert all(50 < index.episode_threshold("pm10", 4) < 50.01 for index in (EU_OLD, EU))
    assert EU.episode_threshold("pm10", 5) == 195.5
    assert US.episode_threshold("pm25", 3) == 35.5


def test_doubtful_figures_are_named():
    assert US.unverified == UK.unverified == ""
    assert "From one secondary source only: the edges of 2025" in HONG_KONG.unverified
    assert "2025" not in HONG_KONG_OLD.unverified
