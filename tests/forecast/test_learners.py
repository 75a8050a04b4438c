import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingRegressor

from airwatch.forecast.learners import DEPTH, Network, Trees


def crossed(seed):
    inputs = np.random.default_rng(seed).normal(size=(2000, 3))
    return inputs, np.abs(inputs[:, 0]) + (inputs[:, 1] > 0)


@settings(max_examples=10)
@given(st.integers(0, 99), st.integers(2, 16), st.sampled_from([5, 400, 1500]))
def test_trees_as_arrays_predict_what_scikit_learn_does(seed, leaves, least):
    (inputs, target), unseen = crossed(seed), crossed(seed + 1)[0]
    for rows in (inputs, unseen):
        rows[:, 0] = rows[:, 0].round(1)  # so that rows fall exactly on thresholds
    booster = HistGradientBoostingRegressor(
        max_iter=10, max_depth=DEPTH, max_leaf_nodes=leaves, min_samples_leaf=least, max_bins=31
    ).fit(inputs, target)
    assert Trees.of(booster).predict(unseen) == pytest.approx(booster.predict(unseen), abs=1e-5)


@pytest.mark.parametrize("kind", [Trees, Network])
def test_each_learns_what_a_plane_cannot_and_stays_bounded_far_away(kind):
    learner, (unseen, truth) = kind.fit(*crossed(0), days=2000), crossed(1)
    assert np.mean((learner.predict(unseen) - truth) ** 2) < 0.5 * truth.var()
    assert np.abs(learner.predict(1e6 * unseen)).max() < 10
