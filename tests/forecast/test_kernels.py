import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVR

from airwatch.forecast.kernels import KERNELS, KernelSVR, compare, spline, summary


@pytest.mark.parametrize(
    ("x", "y", "kernlab"),
    [
        ([0], [0], 1),
        ([1], [1], 2.3333333),
        ([0.5], [0.5], 1.2916667),
        ([0.2], [0.7], 1.1526667),
        ([2], [3], 11.6666667),
        ([0.2, 0.9], [0.7, 0.4], 1.6383236),
    ],
)
def test_the_spline_kernel_equals_kernlabs(x, y, kernlab):
    assert spline(np.array([x]), np.array([y])) == pytest.approx(kernlab)


@given(st.sampled_from(list(KERNELS)), arrays(float, (8, 3), elements=st.floats(0, 2)))
def test_every_kernel_is_positive_semidefinite(name, rows):
    assert np.linalg.eigvalsh(KERNELS[name](rows, rows)).min() > -1e-8


@pytest.mark.parametrize(
    ("name", "same"),
    [("gaussian", {"kernel": "rbf"}), ("polynomial", {"kernel": "poly", "degree": 2, "coef0": 1})],
)
def test_tuning_agrees_with_scikit_learns_search_on_time_ordered_folds(name, same):
    rng = np.random.default_rng(0)
    inputs = minmax_scale(rng.random((120, 2)))
    target = np.sin(4 * inputs[:, 0]) + rng.normal(0, 0.3, 120)
    target /= target.std()
    ours = KernelSVR(name).fit(inputs, target)
    grid = {"C": ours.costs, "epsilon": ours.epsilons}
    search = GridSearchCV(
        SVR(gamma=1, **same), grid, cv=TimeSeriesSplit(3), scoring="neg_mean_squared_error"
    ).fit(inputs, target)
    assert search.best_params_ == {"C": ours.C_, "epsilon": ours.epsilon_}
    assert ours.predict(inputs) == pytest.approx(search.predict(inputs), abs=0.01)


def test_a_month_is_forecast_from_earlier_days_alone():
    days = pd.date_range("2024-01-01", "2024-03-31")
    daily = pd.Series(50 + 20 * np.sin(np.arange(len(days))), days)
    found = compare(daily, days[0])
    spoilt = compare(daily.mask(days >= "2024-03-10", 999), days[0])
    assert found["day"].min() == pd.Timestamp("2024-02-01")
    early = found["day"] <= "2024-03-10"
    assert found["forecast"][early].equals(spoilt["forecast"][early])
    whole = summary(found.assign(parameter="o3")).query("month == 'all'")
    assert list(whole["kernel"]) == ["gaussian", "polynomial", "spline"]
    assert (whole["rmse"] < whole["persistence_rmse"] / 2).all()
    change = daily.diff()["2024-02-01":]
    accurate = 100 * (change.abs() <= 0.2 * daily["2024-02-01":]).mean()
    assert list(whole["persistence_accuracy"]) == pytest.approx([accurate] * 3, abs=0.05)
