import numpy as np
import pytest

from airwatch.forecast.candidates import CANDIDATES, predict
from airwatch.forecast.feature_matrix import FeatureMatrix
from airwatch.forecast.verification_history import (
    HIGH,
    LOW,
    VerificationHistory,
    exceedance_probability,
)

NOISE = np.random.default_rng(0).normal(0, 5, 120)


def verified(observed, fitted=50.0, **others):
    """One station with a 28-day mean of 50 and a last day of 40, and one observation a day."""
    size = len(observed) - 2
    matrix = FeatureMatrix(
        features=[],
        issue_day=np.datetime64("2024-01-01") + np.arange(size),
        station=np.full(size, "a", object),
        values=np.empty((size, 0)),
        persistence=np.full(size, 40.0),
        mean_28d=np.full(size, 50.0),
        scale=np.ones(size),
        observed=np.lib.stride_tricks.sliding_window_view(np.asarray(observed, float), 3),
    )
    forecasts = np.nan_to_num(predict([], matrix), nan=fitted)
    for name, value in others.items():
        forecasts[CANDIDATES.index(name)] = value
    return VerificationHistory().extended(matrix, forecasts, data_cutoff=7)


def test_scores_equal_those_worked_out_by_hand():
    scores = verified([53, 56, np.nan, 52], fitted=52, trees=55).scores(["ensemble"] * 3)
    assert scores["rmse_1"] == pytest.approx(np.sqrt((1 + 16) / 2))
    assert scores["trees_rmse_1"] == pytest.approx(np.sqrt((4 + 1) / 2))
    assert scores["persistence_rmse_2"] == pytest.approx(16)
    assert scores["climatology_rmse_3"] == pytest.approx(2)
    assert (scores["rows"], scores["days"]) == (4, 3)
    assert "coverage" not in scores


def test_the_interval_and_the_probabilities_are_those_of_the_errors():
    history = verified(np.tile(np.random.default_rng(0).permutation(np.linspace(30, 70, 60)), 4))
    quantiles = history.quantiles(["svr"] * 3, np.full((1, 3), 50.0), np.array([50.0]))
    assert quantiles[..., LOW] == pytest.approx(32, abs=1)
    assert quantiles[..., HIGH] == pytest.approx(68, abs=1)
    assert exceedance_probability(quantiles, 60) == pytest.approx(0.25, abs=0.02)
    assert history.scores(["svr"] * 3)["coverage"] == pytest.approx(0.9, abs=0.04)
    assert history.days == 180


def test_coverage_is_judged_by_earlier_errors_alone():
    ever_worse = 50 + np.arange(60.0)
    assert verified(ever_worse).scores(["svr"] * 3)["coverage"] == 0


@pytest.mark.parametrize(
    ("truth", "forecasts", "current", "published"),
    [
        (70, {"fitted": 60, "trees": 70}, "ensemble", "trees"),
        (70, {"fitted": 70.5, "trees": 70.2}, "ensemble", "ensemble"),  # within chance
        (70, {"fitted": 60, "ensemble": 65, "svr": 70}, "svr", "svr"),
        (70, {"fitted": 65, "ensemble": 66}, "svr", "ensemble"),
        (70, {"fitted": 70}, "baseline-persistence", "ensemble"),
        (40, {"fitted": 60, "trees": 45}, "ensemble", "baseline-persistence"),
        (50, {"fitted": 60, "trees": 55}, "trees", "baseline-climatology"),
    ],
)
def test_a_challenger_must_beat_the_current_model_and_both_baselines(
    truth, forecasts, current, published
):
    assert verified(truth + NOISE, **forecasts).choose(current, 1) == published


def test_a_baseline_that_wins_the_later_leads_does_not_displace_a_better_first_lead():
    history = verified(55 + NOISE, fitted=np.array([55, 90, 90]))
    published = [history.choose("ensemble", lead) for lead in (1, 2, 3)]
    assert published == ["ensemble", "baseline-climatology", "baseline-climatology"]
    scores = history.scores(published)
    assert scores["rmse_1"] == pytest.approx(np.sqrt(np.mean(NOISE[:-2] ** 2)))
    assert scores["rmse_3"] == pytest.approx(np.sqrt(np.mean((5 + NOISE[2:]) ** 2)))
    assert scores["coverage"] == pytest.approx(0.9, abs=0.06)
