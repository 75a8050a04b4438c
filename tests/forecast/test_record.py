import numpy as np
import pandas as pd
import pytest

from airwatch.forecast.features import Cases
from airwatch.forecast.record import Record


def record_of(observed, forecast=50.0):
    """One station with a level of 50 and a last day of 40, and one observation a day."""
    size = len(observed) - 2
    cases = Cases(
        day=pd.date_range("2024-01-01", periods=size),
        station=pd.Index(["a"] * size),
        inputs=pd.DataFrame(index=range(size)),
        persistence=np.full(size, 40.0),
        level=np.full(size, 50.0),
        scale=np.ones(size),
        observed=np.lib.stride_tricks.sliding_window_view(np.asarray(observed, float), 3),
    )
    return Record().extended(cases, np.full((size, 3), forecast), reach=7)


def test_scores_equal_those_worked_out_by_hand():
    scores = record_of([53, 56, np.nan, 52], forecast=52).scores()
    assert scores["rmse_1"] == pytest.approx(np.sqrt((1 + 16) / 2))
    assert scores["persistence_rmse_2"] == pytest.approx(16)
    assert scores["climatology_rmse_3"] == pytest.approx(2)
    assert (scores["rows"], scores["days"]) == (4, 3)
    assert "coverage" not in scores


def test_the_interval_holds_nine_in_ten_of_the_errors():
    record = record_of(np.random.default_rng(0).uniform(30, 70, 400))
    lower, upper = record.interval(np.full((1, 3), 50.0), np.array([50.0]))
    assert lower == pytest.approx(32, abs=1.5)
    assert upper == pytest.approx(68, abs=1.5)
    assert record.scores()["coverage"] == pytest.approx(0.9, abs=0.05)
    assert record.scores()["days"] == 120


def test_coverage_is_judged_by_earlier_errors_alone():
    ever_worse = 50 + np.arange(60.0)
    assert record_of(ever_worse).scores()["coverage"] == 0
