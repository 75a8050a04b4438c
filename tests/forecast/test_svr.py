import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import scale
from sklearn.svm import SVR, LinearSVR
from sklearn.utils.estimator_checks import check_estimator

from airwatch.forecast import PooledSVR
from airwatch.forecast.svr import Plane, linear_svr


def curved(rows, seed=0):
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(rows, 4))
    truth = inputs[:, 0] + np.sin(2 * inputs[:, 1]) + inputs[:, 2] * inputs[:, 3] / 2
    return inputs, truth + rng.normal(0, 0.3, rows)


@pytest.mark.parametrize("exact_rows", [0, 500])
def test_follows_scikit_learns_conventions(exact_rows):
    check_estimator(PooledSVR(exact_rows=exact_rows, components=30), on_skip=None)


def test_few_rows_give_scikit_learns_exact_solution():
    inputs, target = curved(300)
    inputs, target = scale(inputs), scale(target)
    ours = PooledSVR(C=2, epsilon=0.1, gamma=1).fit(inputs, target)
    scaled = ours.plane_.scaled(inputs)
    plane = ours.plane_.predict(scaled)
    bumps = SVR(C=2, epsilon=0.1, gamma=0.25, tol=1e-6).fit(scaled, target - plane).predict(scaled)
    assert ours.predict(inputs) == pytest.approx(plane + bumps, abs=0.01)


def test_the_approximation_is_about_as_accurate_as_the_exact_solver():
    (inputs, target), (unseen, truth) = curved(2000), curved(2000, seed=1)

    def rmse(model):
        return np.sqrt(np.mean((model.fit(inputs, target).predict(unseen) - truth) ** 2))

    # At a small C the squared loss pulls less than the exact solver's, so C is ample here.
    assert rmse(PooledSVR(C=5, gamma=1)) < 1.01 * rmse(SVR(C=5, gamma=0.25))


@given(st.integers(0, 1000), st.floats(0.001, 3), st.floats(0, 1))
def test_the_linear_solver_agrees_with_liblinear(seed, C, epsilon):
    features, target = curved(200, seed)
    loss = "squared_epsilon_insensitive"
    oracle = LinearSVR(C=C, epsilon=epsilon, loss=loss, fit_intercept=False, dual=False, tol=1e-9)
    expected = oracle.fit(features, target).coef_
    assert linear_svr(features, target, C, epsilon) == pytest.approx(expected, abs=1e-4)


def test_a_trend_carries_on_beyond_the_training_range():
    inputs = np.linspace(0, 1, 5000)[:, None]
    assert PooledSVR().fit(inputs, 3 * inputs[:, 0]).predict([[10]]) == pytest.approx(30, rel=0.05)


def test_an_input_that_never_moved_cannot_throw_a_prediction():
    inputs, target = curved(300)
    inputs[:, 3] *= 1e-14
    model = PooledSVR().fit(inputs, target)
    assert abs(model.predict([[0, 0, 0, 5]])[0]) < 1


def test_a_heavy_penalty_leaves_the_multiple_of_the_prior_that_fits():
    inputs = np.random.default_rng(0).normal(size=(4000, 3)) * [1, 10, 1]
    target = inputs @ [1, 0.2, 0.5]
    plane = Plane.fit(inputs, target, alpha=1e9, prior=np.array([4, 0.8, 0]))
    assert plane.slopes / plane.scale == pytest.approx([1, 0.2, 0], abs=0.02)
    freed = Plane.fit(inputs, target, np.array([1e9, 1e9, 1]), prior=np.array([4, 0.8, 0]))
    assert freed.slopes / freed.scale == pytest.approx([1, 0.2, 0.5], abs=0.02)
