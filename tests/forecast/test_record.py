import numpy as np
import pytest

from airwatch.forecast.candidates import CANDIDATES, forecast
from airwatch.forecast.features import Cases
from airwatch.forecast.record import HIGH, LOW, Record, chance_of

NOISE = np.random.default_rng(0).normal(0, 5, 120)


def record_of(observed, learnt=50.0, **others):
    """One station with a level of 50 and a last day of 40, and one observation a day."""
    size = len(observed) - 2
    cases = Cases(
        names=[],
        day=np.datetime64("2024-01-01") + np.arange(size),
        station=np.full(size, "a", object),
        inputs=np.empty((size, 0)),
        persistence=np.full(size, 40.0),
        level=np.full(size, 50.0),
        scale=np.ones(size),
        observed=np.lib.stride_tricks.sliding_window_view(np.asarray(observed, float), 3),
    )
    forecasts = np.nan_to_num(forecast([], cases), nan=learnt)
    for name, value in others.items():
        forecasts[CANDIDATES.index(name)] = value
    return Record().extended(cases, forecasts, reach=7)


def test_scores_equal_those_worked_out_by_hand():
    scores = record_of([53, 56, np.nan, 52], learnt=52, trees=55).scores(["ensemble"] * 3)
    assert scores["rmse_1"] == pytest.approx(np.sqrt((1 + 16) / 2))
    assert scores["trees_rmse_1"] == pytest.approx(np.sqrt((4 + 1) / 2))
    assert scores["persistence_rmse_2"] == pytest.approx(16)
    assert scores["climatology_rmse_3"] == pytest.approx(2)
    assert (scores["rows"], scores["days"]) == (4, 3)
    assert "coverage" not in scores


def test_the_interval_and_the_probabilities_are_those_of_the_errors():
    record = record_of(np.tile(np.random.default_rng(0).permutation(np.linspace(30, 70, 60)), 4))
    outcomes = record.outcomes(["svr"] * 3, np.full((1, 3), 50.0), np.array([50.0]))
    assert outcomes[..., LOW] == pytest.approx(32, abs=1)
    assert outcomes[..., HIGH] == pytest.approx(68, abs=1)
    assert chance_of(outcomes, 60) == pytest.approx(0.25, abs=0.02)
    assert record.scores(["svr"] * 3)["coverage"] == pytest.approx(0.9, abs=0.04)
    assert record.days == 180


def test_coverage_is_judged_by_earlier_errors_alone():
    ever_worse = 50 + np.arange(60.0)
    assert record_of(ever_worse).scores(["svr"] * 3)["coverage"] == 0


@pytest.mark.parametrize(
    ("truth", "forecasts", "current", "published"),
    [
        (70, {"learnt": 60, "trees": 70}, "ensemble", "trees"),
        (70, {"learnt": 70.5, "trees": 70.2}, "ensemble", "ensemble"),  # within chance
        (70, {"learnt": 60, "ensemble": 65, "svr": 70}, "svr", "svr"),
        (70, {"learnt": 65, "ensemble": 66}, "svr", "ensemble"),
        (70, {"learnt": 70}, "baseline-persistence", "ensemble"),
        (40, {"learnt": 60, "trees": 45}, "ensemble", "baseline-persistence"),
        (50, {"learnt": 60, "trees": 55}, "trees", "baseline-climatology"),
    ],
)
def test_a_challenger_must_beat_the_current_model_and_both_baselines(
    truth, forecasts, current, published
):
    assert record_of(truth + NOISE, **forecasts).choose(current, 1) == published


def test_a_baseline_that_wins_the_later_leads_does_not_displace_a_better_first_lead():
    record = record_of(55 + NOISE, learnt=np.array([55, 90, 90]))
    published = [record.choose("ensemble", lead) for lead in (1, 2, 3)]
    assert published == ["ensemble", "baseline-climatology", "baseline-climatology"]
    scores = record.scores(published)
    assert scores["rmse_1"] == pytest.approx(np.sqrt(np.mean(NOISE[:-2] ** 2)))
    assert scores["rmse_3"] == pytest.approx(np.sqrt(np.mean((5 + NOISE[2:]) ** 2)))
    assert scores["coverage"] == pytest.approx(0.9, abs=0.06)
