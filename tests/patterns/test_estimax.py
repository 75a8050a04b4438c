import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airwatch.errors import AirwatchError
from airwatch.patterns import sma
from airwatch.patterns.estimax import estimax
from airwatch.patterns.sampling import splits, weeks

WEEK = weeks(pd.date_range("2023-01-02", periods=8736, freq="h"))


@pytest.mark.parametrize(
    ("centres", "weights"),
    [([12, 60], [0.7, 0.3]), ([8, 30, 120], [0.3, 0.5, 0.2]), ([6, 20, 60, 200], [0.25] * 4)],
)
def test_planted_modes_come_back(centres, weights):
    random = np.random.default_rng(0)
    mode = random.choice(len(centres), len(WEEK), p=weights)
    values = np.array(centres)[mode] * random.lognormal(0, 0.25, len(WEEK))
    found = estimax(values, WEEK, repeats=5)
    assert found.modes["centre"].tolist() == pytest.approx(centres, rel=0.03)
    assert found.modes["weight"].tolist() == pytest.approx(weights, abs=0.02)
    assert found.modes["spread"].tolist() == pytest.approx([np.exp(0.25)] * len(centres), rel=0.05)
    if len(centres) == 3:
        assert (found.band_of(values).codes == mode).mean() > 0.98


def test_a_flat_series_and_a_short_one_are_refused():
    with pytest.raises(AirwatchError, match="hardly vary"):
        estimax(np.full(len(WEEK), 5.0), WEEK)
    with pytest.raises(AirwatchError, match="8 weeks"):
        estimax(np.arange(500.0), WEEK[:500])


def test_sma_counts_planted_clusters_components_and_modes():
    random = np.random.default_rng(0)
    noise = random.normal(0, 0.3, (len(WEEK), 6))
    clusters = random.normal(size=(4, 6))[random.integers(4, size=len(WEEK))] + noise
    plane = random.normal(size=(len(WEEK), 2)) @ random.normal(size=(2, 6)) + noise
    assert sma.assess(clusters, WEEK, sma.k_means, range(1, 8), 4).chosen == 4
    assert sma.assess(plane, WEEK, sma.components, range(1, 6), 4).chosen == 2
    assert sma.assess(noise[:, 0], WEEK, sma.mixtures, range(1, 5), 4).chosen == 1


@given(st.integers(8, 60), st.integers(1, 30), st.sampled_from(sma.SHARES))
def test_no_week_is_both_seen_and_unseen(count, length, share):
    week = np.arange(count).repeat(length)
    for seen, unseen in splits(week, share, 3, 500, np.random.default_rng(0)):
        assert len(seen) and len(unseen)
        assert not set(week[seen]) & set(week[unseen])
