"""The comparison of SVR kernels in Sotomayor-Olmedo et al. (2013), on days that were not seen.

"Forecast Urban Air Pollution in Mexico City by Using Support Vector Machines: A Kernel Performance
Approach", International Journal of Intelligence Science 3(3), doi:10.4236/ijis.2013.33014.
"""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.model_selection import TimeSeriesSplit
from sklearn.svm import SVR
from sklearn.utils.validation import check_is_fitted, validate_data

from airwatch.forecast.windows import Array

LAGS = 3  # days before the one that is forecast
MIN_DAYS = 20
MOST_DAYS = 365
TOLERANCE = 0.2  # a forecast within this share of the value is accurate


def spline(rows: Array, others: Array) -> Array:
    """Return the linear spline kernel with infinitely many knots. No input may be negative."""
    x, y = rows[:, None], others[None]
    least = np.minimum(x, y)
    return np.asarray((1 + x * y + x * y * least / 2 - least**3 / 6).prod(axis=-1))


KERNELS: dict[str, Callable[[Array, Array], Array]] = {
    "gaussian": partial(rbf_kernel, gamma=1.0),
    "polynomial": partial(polynomial_kernel, degree=2, gamma=1.0),
    "spline": spline,
}


class KernelSVR(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """An exact SVR with one of `KERNELS`, whose C and ε are tuned on time-ordered folds.

    Rows must be in time order. Inputs are scaled to [0, 1] and the target to a standard deviation
    of 1. A new input below the training range counts as its bottom, where the spline's knots start.

    Parameters
    ----------
    kernel
        "gaussian", "polynomial" or "spline".
    costs, epsilons
        The values of C and ε to try.
    folds
        The number of folds.

    Examples
    --------
    >>> X = np.tile([[10.0], [20.0], [30.0]], (8, 1))
    >>> KernelSVR("spline", epsilons=(0.01,)).fit(X, 2 * X[:, 0]).predict([[20]]).round()
    array([40.])
    """

    def __init__(
        self,
        kernel: str = "gaussian",
        costs: tuple[float, ...] = (0.1, 1, 10, 100),
        epsilons: tuple[float, ...] = (0.1, 0.5, 1),
        folds: int = 3,
    ) -> None:
        self.kernel = kernel
        self.costs = costs
        self.epsilons = epsilons
        self.folds = folds

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, target = validate_data(
            self, X, y, dtype=float, y_numeric=True, ensure_min_samples=self.folds + 1
        )
        self.low_, self.range_ = inputs.min(axis=0), np.ptp(inputs, axis=0)
        self.range_[self.range_ == 0] = 1
        self.rows_, self.target_std_ = (inputs - self.low_) / self.range_, target.std() or 1.0
        gram, target = KERNELS[self.kernel](self.rows_, self.rows_), target / self.target_std_

        def fitted(rows: slice, C: float, epsilon: float) -> SVR:
            return SVR(kernel="precomputed", C=C, epsilon=epsilon).fit(
                gram[rows, rows], target[rows]
            )

        def error(settings: tuple[float, float]) -> float:
            total = 0.0
            for early, late in TimeSeriesSplit(self.folds).split(target):
                known = slice(len(early))
                forecast = fitted(known, *settings).predict(gram[late, known])
                total += ((forecast - target[late]) ** 2).sum()
            return total

        self.C_, self.epsilon_ = min(product(self.costs, self.epsilons), key=error)
        self.svr_ = fitted(slice(None), self.C_, self.epsilon_)
        return self

    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        inputs = validate_data(self, X, dtype=float, reset=False)
        rows = np.maximum((inputs - self.low_) / self.range_, 0)
        return np.asarray(
            self.target_std_ * self.svr_.predict(KERNELS[self.kernel](rows, self.rows_))
        )


def compare(daily: pd.Series, first: pd.Timestamp) -> pd.DataFrame:
    """Forecast each day from `first` on, with a model for each month trained on the days before.

    `daily` has a row for every day. Returns a row for each day and kernel, and for persistence.
    """
    table = pd.concat([daily.shift(lag) for lag in range(LAGS + 1)], axis=1).dropna()
    values, months = table.to_numpy(), table.index.to_period("M")
    parts = []
    for month in months[table.index >= first].unique():
        past, now = values[months < month][-MOST_DAYS:], (months == month) & (table.index >= first)
        if len(past) < MIN_DAYS:
            continue
        days = pd.DataFrame({"day": table.index[now], "observed": values[now, 0]})
        for kernel in KERNELS:
            svr = KernelSVR(kernel).fit(past[:, 1:], past[:, 0])
            settings = {"C": svr.C_, "epsilon": svr.epsilon_, "training_days": len(past)}
            parts.append(
                days.assign(
                    kernel=kernel,
                    forecast=np.maximum(svr.predict(values[now, 1:]), 0),
                    support_vectors=len(svr.svr_.support_),
                    **settings,
                )
            )
        parts.append(days.assign(kernel="persistence", forecast=values[now, 1]))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def summary(forecasts: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each `parameter`, month and kernel, and for the months together as `all`.

    `accuracy` is the percentage of days forecast to within `TOLERANCE` of their value.
    """
    error = forecasts["forecast"] - forecasts["observed"]
    rows = forecasts.assign(
        month=forecasts["day"].dt.strftime("%Y-%m"),
        accuracy=100.0 * (error.abs() <= TOLERANCE * forecasts["observed"]),
        rmse=error**2,
    )
    rows = pd.concat([rows, rows.assign(month="all", C=np.nan, epsilon=np.nan)])
    groups = rows.groupby(["parameter", "month", "kernel"], sort=False)
    table = groups[["training_days", "C", "epsilon", "support_vectors", "accuracy", "rmse"]].mean()
    table = table.assign(rmse=np.sqrt(table["rmse"]), days=groups.size()).reset_index()
    naive = table[table["kernel"] == "persistence"][["parameter", "month", "accuracy", "rmse"]]
    naive = naive.rename(columns={name: f"persistence_{name}" for name in ("accuracy", "rmse")})
    table = table[table["kernel"] != "persistence"].merge(naive)
    return table.sort_values("parameter", kind="stable").round(1)
