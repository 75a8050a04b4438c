"""Concentrations on a scale where pollutants can be compared."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from airwatch.patterns.arrays import Array

MIN_LOG_SD = 0.1  # in logs: a series that hardly moves must not have its noise magnified


class LogScaler(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Standard scores of log concentrations. NaN stays NaN, and a negative value counts as zero.

    A tenth of each column's median is added first, so that values near zero are not outliers.

    Examples
    --------
    >>> LogScaler().fit_transform([[10.0], [40.0], [np.nan]]).round(2).ravel().tolist()
    [-1.0, 1.0, nan]
    """

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        positive = [column[column > 0] for column in np.asarray(X, float).T]
        self.offset_ = np.array([np.median(each) / 10 if len(each) else 1.0 for each in positive])
        logs = self._logs(X)
        self.mean_ = np.nanmean(logs, axis=0)
        self.scale_ = np.maximum(np.nanstd(logs, axis=0), MIN_LOG_SD)
        return self

    def transform(self, X: ArrayLike) -> Array:
        return np.asarray((self._logs(X) - self.mean_) / self.scale_)

    def inverse_transform(self, X: ArrayLike) -> Array:
        logs = np.asarray(X, float) * self.scale_ + self.mean_
        return np.asarray(np.maximum(np.exp(logs) - self.offset_, 0))

    def _logs(self, X: ArrayLike) -> Array:
        return np.asarray(np.log(np.maximum(np.asarray(X, float), 0) + self.offset_))
