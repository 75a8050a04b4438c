import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from airwatch.clock import DAY, HOUR
from airwatch.simulation import SimulatedNetwork
from tests.support import NOON, simulated


@settings(max_examples=10)
@given(st.integers(0, 900), st.integers(1, 99), st.integers(0, 5))
def test_overlapping_periods_agree(offset, length, seed):
    city = SimulatedNetwork(seed, size=3, planted_at=NOON)
    start = NOON - 40 * DAY
    whole = city.hourly(start, start + 1000 * HOUR)
    part = city.hourly(start + offset * HOUR, start + (offset + length) * HOUR)
    for name, table in part.items():
        pd.testing.assert_frame_equal(table, whole[name].iloc[offset : offset + length])


def test_readings_follow_the_weather_their_past_and_their_neighbours():
    hourly = simulated(days=120).hourly
    pm25 = hourly["pm25"]["sim-01"]
    assert pm25.corr(hourly["wind_speed"]["sim-01"]) < -0.3
    assert pm25.autocorr(6) > 0.5
    assert pm25.corr(hourly["pm25"]["sim-03"]) > 0.7
    assert 0.005 < pm25.isna().mean() < 0.05
