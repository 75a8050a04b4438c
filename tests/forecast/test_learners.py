import lightgbm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airwatch.forecast.learners import DEPTH, Network, Trees


def crossed(seed):
    inputs = np.random.default_rng(seed).normal(size=(2000, 3))
    return inputs, np.abs(inputs[:, 0]) + (inputs[:, 1] > 0)


@settings(max_examples=10)
@given(st.integers(0, 99), st.integers(2, 16), st.sampled_from([5, 400, 1500]))
def test_trees_as_arrays_predict_what_lightgbm_does(seed, leaves, least):
    shape = {"max_depth": DEPTH, "num_leaves": leaves, "min_data_in_leaf": least}
    quiet = {"verbose": -1, "num_threads": 1, "feature_pre_filter": False}
    booster = lightgbm.train(shape | quiet, lightgbm.Dataset(*crossed(seed)), 10)
    unseen = crossed(seed + 1)[0]
    ours = Trees.of(booster.dump_model()).predict(unseen)
    assert ours == pytest.approx(booster.predict(unseen), abs=1e-5)


@pytest.mark.parametrize("kind", [Trees, Network])
def test_each_learns_what_a_plane_cannot_and_stays_bounded_far_away(kind):
    learner, (unseen, truth) = kind.fit(*crossed(0), days=2000), crossed(1)
    assert np.mean((learner.predict(unseen) - truth) ** 2) < 0.5 * truth.var()
    assert np.abs(learner.predict(1e6 * unseen)).max() < 10
