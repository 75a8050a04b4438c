"""Networks too large to train on whole. Here six stations count as many."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from airwatch.clock import DAY
from airwatch.steps.backtest import backtest
from airwatch.steps.data import load_data
from airwatch.steps.models import refresh_forecasters
from tests.support import NOON, live_run, readings, store

END = pd.Timestamp("2025-03-14", tz="UTC")
AIR = 20 * np.exp(np.convolve(np.random.default_rng(0).normal(size=700), [0.3, 0.2, 0.1], "same"))


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr("airwatch.steps.archive.SAMPLE", 6)


def stations(name, count, first, last=0, minutes=1440, parameters=("pm25",)):
    """Return the readings of some stations from `first` to `last` days before the end."""
    values = AIR[len(AIR) - first : len(AIR) - last].repeat(1440 // minutes)
    noise = np.random.default_rng(count).lognormal(0, 0.1, (count, len(values)))
    return [
        readings(values * noise[n], END - first * DAY, minutes, station=f"{name}{n}", parameter=p)
        for n in range(count)
        for p in parameters
    ]


@pytest.mark.parametrize(
    "network",
    [
        [("filter", 6, 100, 0, 1440, ("pm25", "pm10")), ("sensor", 4, 100, 0, 60)],
        [("closed", 6, 600, 400, 1440, ("pm25", "pm10")), ("open", 3, 200)],
        [("a", 10, 30), ("old", 1, 300), ("z", 10, 30)],
    ],
)
def test_the_sample_holds_the_stations_that_are_forecast(workspace, network):
    store(workspace, *(frame for group in network for frame in stations(*group)))
    first, *_ = refresh_forecasters(load_data(live_run(workspace, NOON))).models
    assert first.leads
    assert first.data_to == date(2025, 3, 9)
    refresh_forecasters(load_data(run := live_run(workspace, NOON + DAY)))
    assert not [line for line in run.lines["Models"] if "trained" in line]


def test_stations_that_open_later_change_no_earlier_forecast(workspace):
    store(workspace, *stations("old", 5, 300), *stations("new", 20, 20))
    short, long = (
        backtest(workspace, ("pm25", "mean"), date(2025, 2, 10), date(2025, 2, last)).forecasts
        for last in (11, 25)
    )
    pd.testing.assert_series_equal(short["forecast"], long["forecast"][: len(short)])
