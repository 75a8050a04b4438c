import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import wasserstein_distance

from airwatch.quality.drift import compare, find_drift, window_scores
from tests.support import simulated


def daily_means_of_ar1(seed):
    """Hourly AR(1) with phi 0.95 and unit variance, on which Evidently's default always fires."""
    noise = np.random.default_rng(seed).normal(0, np.sqrt(1 - 0.95**2), 24 * 400)
    return pd.Series(lfilter([1], [1, -0.95], noise).reshape(-1, 24).mean(axis=1))


def drift_ratio(series):
    return compare(series.to_numpy(), set_aside=28).ratio()


def test_window_scores_are_normed_wasserstein_distances():
    reference = np.random.default_rng(1).gamma(2, size=90)
    expected = [wasserstein_distance(reference, reference[n : n + 14]) for n in range(77)]
    assert window_scores(reference) == pytest.approx(np.array(expected) / reference.std())


def test_autocorrelation_is_not_drift():
    assert np.mean([drift_ratio(daily_means_of_ar1(seed)) >= 1 for seed in range(100)]) <= 0.02


def test_a_real_shift_is_drift():
    shift = 2 * (np.arange(400) >= 386)
    assert all(drift_ratio(daily_means_of_ar1(seed) + shift) >= 1 for seed in range(10))


def test_too_little_history_is_not_called_steady():
    review = find_drift(simulated(days=40))
    assert not review.found
    assert not review.checked
    assert review.network_report() is None


def test_the_planted_drift_is_found_and_the_episode_is_not_drift():
    [event] = find_drift(simulated(days=450, planted=True)).found
    assert (event.station, event.parameter) == ("sim-07", "no2")


def test_a_whole_network_that_leaves_its_season_is_one_event():
    history = simulated(days=450)
    history.daily["so2"]["mean"].iloc[-28:] *= 3
    [event] = find_drift(history).found
    assert (event.station, event.parameter) == (None, "so2")
    assert (history.as_of - event.started).days == 28


def test_forecasts_that_have_got_worse_are_drift():
    history = simulated(days=200)
    days = history.daily["o3"]["mean"].index
    errors = pd.Series(np.random.default_rng(0).uniform(0.05, 0.2, len(days)), days)
    assert not find_drift(history, errors={"o3": errors}).found
    errors.iloc[-28:] += 0.4
    [event] = find_drift(history, errors={"o3": errors}).found
    assert (event.station, event.parameter, event.cause) == (None, "o3", "error")


def test_the_network_report_has_the_scores_and_thresholds_that_decide(tmp_path):
    history = simulated(days=450)
    history.daily["so2"]["mean"].iloc[-28:] *= 3
    days = history.daily["o3"]["mean"].index[-100:]
    errors = pd.Series(np.random.default_rng(0).uniform(0.05, 0.2, len(days)), days)
    review = find_drift(history, errors={"so2": errors})
    assert set(review.network) == {("so2", "error"), *((p, "inputs") for p in history.pollutants)}

    report = review.network_report()
    results = report.dict()
    scores = [metric["value"] for metric in results["metrics"]]
    assert scores == pytest.approx([each.score for each in review.network.values()])
    failed = [test["name"] for test in results["tests"] if test["status"] == "FAIL"]
    assert failed == ["Value Drift for column SO2 concentration, less its season"]
    report.save_html(str(tmp_path / "drift.html"))
    assert f"Network drift as of {review.as_of:%Y-%m-%d}" in (tmp_path / "drift.html").read_text()
