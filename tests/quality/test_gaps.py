import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.signal import lfilter

from airwatch.quality.gaps import fill_gaps

METHODS = pytest.mark.parametrize("method", ["neighbours", "mice"])


def table_of(values, freq="h"):
    return pd.DataFrame(values, pd.date_range("2025-01-01", periods=len(values), freq=freq))


def network(stations, rows=4000):
    """A shared AR(1) series with deviation 10, and one of each station's own with deviation 4."""
    noise = np.random.default_rng(1).normal(size=(rows, stations + 1))
    series = lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], noise, axis=0)
    return table_of(100 + 10 * series[:, :1] + 4 * series[:, 1:])


def hide(table, columns, length=6):
    hidden = np.zeros(table.shape, bool)
    hidden[np.ix_((np.arange(len(table)) + 20) % 50 < length, columns)] = True
    return table.mask(hidden), hidden


def rmse(estimate, truth, hidden):
    return np.sqrt(np.mean((estimate - truth).to_numpy()[hidden] ** 2))


def test_one_hour_of_a_lone_station_has_the_error_that_theory_gives():
    truth = network(1, rows=20_000)
    gappy, hidden = hide(truth, [0], length=1)
    result = fill_gaps(gappy)
    theory = np.hypot(10, 4) * np.sqrt((1 - 0.9**2) / (1 + 0.9**2))  # an AR(1) between two values
    assert rmse(result.values, truth, hidden) == pytest.approx(theory, rel=0.1)
    assert result.uncertainty.mean().item() == pytest.approx(theory, rel=0.1)


def test_neighbours_and_time_together_beat_either_alone():
    truth = network(6)
    gappy, hidden = hide(truth, [0])
    ours = rmse(fill_gaps(gappy).values, truth, hidden)
    assert ours < 0.7 * rmse(fill_gaps(gappy, "mice").values, truth, hidden)
    assert ours < 0.7 * rmse(gappy.interpolate(), truth, hidden)


@METHODS
@pytest.mark.parametrize(("stations", "out"), [(1, [0]), (2, [0]), (6, [0]), (6, range(6))])
def test_the_uncertainty_covers_the_truth(method, stations, out):
    truth = network(stations)
    gappy, hidden = hide(truth, out)
    result = fill_gaps(gappy, method)
    assert (result.filled == hidden).all(axis=None)
    within = (result.values - truth).abs() <= 1.96 * result.uncertainty
    assert 0.9 < within.to_numpy()[hidden].mean() < 0.99


def test_a_blackout_is_bridged_as_well_as_by_a_straight_line():
    truth = network(6)
    gappy, hidden = hide(truth, range(6))
    line = rmse(gappy.interpolate(), truth, hidden)
    assert rmse(fill_gaps(gappy).values, truth, hidden) < 1.03 * line


@METHODS
@pytest.mark.parametrize(("freq", "limit"), [("h", 72), ("D", 7)])
def test_long_gaps_and_time_outside_a_life_stay_empty(method, freq, limit):
    table = table_of(network(3, rows=600).to_numpy(copy=True), freq)
    for first, after in ((0, 3), (100, 100 + limit), (300, 301 + limit), (598, 600)):
        table.iloc[first:after, 0] = np.nan
    result = fill_gaps(table, method)
    assert np.flatnonzero(result.filled[0]).tolist() == list(range(100, 100 + limit))
    assert result.values[0].isna().sum() == 3 + limit + 1 + 2


def test_a_temperature_may_be_filled_below_zero():
    truth = network(3) - 150
    gappy, hidden = hide(truth, [0])
    assert rmse(fill_gaps(gappy, signed=True).values, truth, hidden) < 4


@METHODS
@given(
    arrays(
        float,
        st.tuples(st.integers(0, 120), st.integers(0, 4)),
        elements=st.floats(-5, 2000) | st.just(np.nan),
        fill=st.sampled_from([0.0, 7.0, np.nan]),
    )
)
def test_readings_are_kept_and_every_estimate_is_marked(method, values):
    table = table_of(values)
    result = fill_gaps(table, method)
    pd.testing.assert_frame_equal(result.values.mask(result.filled), table)
    for part in (result.values, result.uncertainty):
        estimates = part.to_numpy()[result.filled.to_numpy(bool)]
        assert (np.isfinite(estimates) & (estimates >= 0)).all()
    assert result.uncertainty.mask(result.filled).isna().all(axis=None)
