import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airwatch.patterns.wind import by_sector, polar_surface, sector_summary
from airwatch.report.figures import calendar, wind_rose


def test_sectors_wrap_round_north_and_calm_has_none():
    direction = pd.Series([349, 360, 11, 12, 90, np.nan, np.nan])
    speed, values = pd.Series([2, 2, 2, 2, 0.2, 0, 3]), pd.Series([1, 2, 3, 4, 10, 20, 99])
    found = sector_summary(by_sector(direction, speed, values)).dropna()
    assert found["mean"].to_dict() == {"N": 2, "NNE": 4, "calm": 15}
    assert found["hours_percent"].tolist() == pytest.approx([50, 100 / 6, 100 / 3])
    assert found["load_percent"].tolist() == [15, 10, 75]


def test_bearings_in_tens_favour_no_sector():
    direction = pd.Series(np.arange(10.0, 361, 10))
    found = sector_summary(by_sector(direction, direction, direction))
    assert found["hours_percent"].tolist() == pytest.approx([6.25] * 16 + [0])


def test_the_polar_plot_points_at_a_chimney():
    random = np.random.default_rng(0)
    direction, speed = (pd.Series(random.uniform(0, top, 8000)) for top in (360, 8))
    values = 10 + 50 * (direction.between(105, 135) & speed.between(4, 7))
    north, east = polar_surface(direction, speed, values).stack().idxmax()
    assert np.degrees(np.arctan2(east, north)) == pytest.approx(120, abs=6)
    assert np.hypot(east, north) == pytest.approx(5.5, abs=0.7)


@given(st.lists(st.tuples(st.floats(0, 360), st.floats(0.5, 30))))
def test_a_rose_holds_every_hour(hours):
    table = pd.DataFrame(hours, columns=["direction", "speed"], dtype=float)
    petals = wind_rose(table["direction"], table["speed"])["data"]
    assert sum(sum(each["r"]) for each in petals) == pytest.approx(100 * bool(hours), abs=0.01)


def test_a_calendar_puts_each_day_in_its_place():
    [drawn] = calendar(pd.Series([5.0, 7], pd.to_datetime(["2024-01-31", "2024-02-02"])), "")[
        "data"
    ]
    assert drawn["y"] == ["2024-01", "2024-02"]
    assert drawn["z"] == [[None] * 30 + [5], [None, 7] + [None] * 29]
