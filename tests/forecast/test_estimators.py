import numpy as np
import pytest
from sklearn.preprocessing import scale
from sklearn.svm import SVR
from sklearn.utils.estimator_checks import check_estimator

from airwatch.forecast import PooledSVR
from airwatch.forecast.estimators import ResidualEnsemble, RobustRidge, Winsorizer


def curved(rows, seed=0):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(rows, 4))
    truth = features[:, 0] + np.sin(2 * features[:, 1]) + features[:, 2] * features[:, 3] / 2
    return features, truth + rng.normal(0, 0.3, rows)


@pytest.mark.parametrize(
    "estimator",
    [PooledSVR(), PooledSVR(exact_rows=0, components=30), RobustRidge(), Winsorizer()],
    ids=repr,
)
def test_follows_scikit_learns_conventions(estimator):
    check_estimator(estimator, on_skip=None)


def test_few_rows_give_scikit_learns_exact_solution():
    features, target = curved(300)
    features, target = scale(features), scale(target)
    ours = PooledSVR(C=2, epsilon=0.1, gamma=1).fit(features, target)
    scaled, linear = ours.ridge_.transform(features), ours.ridge_.predict(features)
    exact = SVR(C=2, epsilon=0.1, gamma=0.25, tol=1e-6).fit(scaled, target - linear)
    assert ours.predict(features) == pytest.approx(linear + exact.predict(scaled), abs=0.01)


def test_the_approximation_is_about_as_accurate_as_the_exact_solver():
    (features, target), (unseen, truth) = curved(2000), curved(2000, seed=1)

    def rmse(model):
        return np.sqrt(np.mean((model.fit(features, target).predict(unseen) - truth) ** 2))

    # At a small C the squared loss pulls less than the exact solver's, so C is ample here.
    assert rmse(PooledSVR(C=5, gamma=1)) < 1.01 * rmse(SVR(C=5, gamma=0.25))


def test_each_member_learns_what_a_ridge_cannot_and_adds_little_to_it_far_away():
    features, unseen = np.random.default_rng(0).normal(size=(2, 2000, 3))
    target, truth = (np.abs(rows[:, 0]) + rows[:, 0] / 2 for rows in (features, unseen))
    ensemble = ResidualEnsemble(days=2000).fit(features, target)
    linear = ensemble.svr_.ridge_.predict
    errors = (ensemble.transform(unseen).T - truth) ** 2
    assert (errors.mean(axis=1) < 0.5 * np.mean((linear(unseen) - truth) ** 2)).all()
    assert np.abs(ensemble.transform(1e6 * unseen).T - linear(1e6 * unseen)).max() < 10


def test_a_trend_carries_on_beyond_the_training_range():
    features = np.linspace(0, 1, 5000)[:, None]
    assert PooledSVR().fit(features, 3 * features[:, 0]).predict([[10]]) == pytest.approx(
        30, rel=0.05
    )


def test_an_input_that_never_moved_cannot_throw_a_prediction():
    features, target = curved(300)
    features[:, 3] *= 1e-14
    model = PooledSVR().fit(features, target)
    assert abs(model.predict([[0, 0, 0, 5]])[0]) < 1


def test_a_heavy_penalty_leaves_the_multiple_of_the_prior_that_fits():
    features = np.random.default_rng(0).normal(size=(4000, 3)) * [1, 10, 1]
    target = features @ [1, 0.2, 0.5]
    prior = np.array([4, 0.8, 0])
    held = RobustRidge(1e9, prior).fit(features, target)
    assert held.coef_ == pytest.approx([1, 0.2, 0], abs=0.02)
    freed = RobustRidge(np.array([1e9, 1e9, 1]), prior).fit(features, target)
    assert freed.coef_ == pytest.approx([1, 0.2, 0.5], abs=0.02)
