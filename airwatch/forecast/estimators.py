"""The scikit-learn estimators that a forecast pipeline is built from. All accept NaN features."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR, LinearSVR
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from airwatch.forecast.windows import Array
from airwatch.timeseries.averages import quantile

REWEIGHTING_ROUNDS = 3
MIN_FEATURE_WEIGHT = 0.3
HUBER_THRESHOLD = 2.0  # times the root mean square residual
MIN_STD = 0.1  # so that a feature which hardly moved in training cannot throw a forecast

MEMBER_WEIGHTS = {"svr": 0.4, "trees": 0.3, "network": 0.3}
SVR_COST = 0.3  # C, for one row a day
DAYS_PER_LEAF = 10
TOTAL_LEARNING_RATE = 4.0  # summed over the trees
RIDGE_SHARE_IN_TREES = 0.5  # is learnt again by the trees, so that they err differently
WEIGHT_DECAY = 10_000.0  # the neural network's L2 penalty, times the days
MAX_Z = 4.0  # beyond so many standard deviations, the neural network would extrapolate linearly
BATCH_SIZE = 256


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """Input validation that lets NaN features through."""

    def _training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        features, target = validate_data(
            self, X, y, dtype=float, y_numeric=True, ensure_all_finite="allow-nan"
        )
        return features, target

    def _features(self, X: ArrayLike, reset: bool = False) -> Array:
        if not reset:
            check_is_fitted(self)
        return np.asarray(
            validate_data(self, X, dtype=float, reset=reset, ensure_all_finite="allow-nan")
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Winsorizer(TransformerMixin, _Estimator):  # type: ignore[misc]
    """Clip each feature to the range that it had in training, less its tails.

    Parameters
    ----------
    tail
        The share of training values that is clipped at each end.
    exempt
        A boolean mask of the features that are never clipped.

    Examples
    --------
    >>> Winsorizer(tail=0, exempt=[False, True]).fit([[0, 0], [5, 5]]).transform([[9, 9]])
    array([[5., 9.]])
    """

    def __init__(self, tail: float = 0.005, exempt: ArrayLike = False) -> None:
        self.tail = tail
        self.exempt = exempt

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        features = self._features(X, reset=True)
        self.bounds_ = np.array([quantile(features, q) for q in (self.tail, 1 - self.tail)])
        self.bounds_[:, np.isnan(self.bounds_[0]) | np.asarray(self.exempt)] = [[-np.inf], [np.inf]]
        return self

    def transform(self, X: ArrayLike) -> Array:
        return np.asarray(np.clip(self._features(X), *self.bounds_))


class RobustRidge(RegressorMixin, TransformerMixin, _Estimator):  # type: ignore[misc]
    """Adaptive ridge regression with one step of Huber's reweighting.

    Features with larger coefficients are penalised less. `transform` returns the standardised
    features times those adaptive weights, with 0 for a missing value.

    Parameters
    ----------
    alpha
        The positive L2 penalty on standardised features, or one for each feature.
    prior
        Coefficients to shrink towards, up to a common factor that is fitted. By default zero.

    Attributes
    ----------
    coef_
        In units of the target per unit of each feature.

    Examples
    --------
    >>> RobustRidge(alpha=0.001).fit([[0], [1], [2], [3]], [1, 3, 5, 7]).coef_.round(2)
    array([2.])
    """

    def __init__(self, alpha: float | Array = 1.0, prior: Array | None = None) -> None:
        self.alpha = alpha
        self.prior = prior

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, target = self._training_data(X, y)
        count = np.maximum(np.isfinite(features).sum(axis=0), 1)
        self.mean_, self.intercept_ = np.nansum(features, axis=0) / count, float(target.mean())
        centred = self._centred(features)
        std = np.maximum(np.sqrt((centred**2).sum(axis=0) / count), MIN_STD)

        prior = np.zeros(len(std)) if self.prior is None else self.prior
        expected, anomaly = centred @ prior, target - self.intercept_
        prior = prior * (expected @ anomaly) / (expected @ expected or 1)
        residual = anomaly - centred @ prior

        def coefficients(weights: Array, sample_weight: Array | None = None) -> Array:
            # Ridge has one penalty for all features, so each is scaled to stand for its own.
            factor = weights / std / np.sqrt(self.alpha)
            ridge = Ridge(fit_intercept=False, copy_X=False)
            return np.asarray(factor * ridge.fit(centred * factor, residual, sample_weight).coef_)

        weights = np.ones(len(std))
        for _ in range(REWEIGHTING_ROUNDS):
            importance = np.sqrt(np.abs(coefficients(weights) * std))
            weights = importance / _rms(importance) + MIN_FEATURE_WEIGHT
            weights /= _rms(weights)
        errors = np.abs(residual - centred @ coefficients(weights))
        bound = HUBER_THRESHOLD * _rms(errors)
        self.coef_ = prior + coefficients(weights, bound / np.maximum(errors, bound))
        self.scale_ = std / weights
        return self

    def transform(self, X: ArrayLike) -> Array:
        return np.asarray(self._centred(self._features(X)) / self.scale_)

    def predict(self, X: ArrayLike) -> Array:
        return np.asarray(self._centred(self._features(X)) @ self.coef_ + self.intercept_)

    def _centred(self, features: Array) -> Array:
        return np.where(np.isnan(features), 0, features - self.mean_)


class PooledSVR(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Gaussian support vector regression for the pooled rows of many stations.

    It fits `Nystroem` and `LinearSVR` to the residuals of a `RobustRidge`. The ridge extrapolates
    where a Gaussian kernel would fall back to the mean, and weights the features for the kernel.
    That suits many weak features, not pure interactions.

    Parameters
    ----------
    C, epsilon
        As in `sklearn.svm.SVR`, for a target with a standard deviation of 1.
    gamma
        The kernel coefficient, times the number of features.
    alpha, prior
        As in `RobustRidge`.
    exact_rows
        Up to this many rows, the exact `SVR` is used. Above it, the kernel is approximated by
        `components` Nyström features, and the ε-insensitive loss is squared.
    max_rows
        More rows than this are sampled.

    Examples
    --------
    >>> X = np.linspace(-3, 3, 2000)[:, None]
    >>> PooledSVR(gamma=2).fit(X, np.sin(X[:, 0])).predict([[-1.6], [1.6]]).round()
    array([-1.,  1.])
    """

    def __init__(
        self,
        C: float = 0.5,
        epsilon: float = 0.2,
        gamma: float = 0.5,
        alpha: float | Array = 100.0,
        prior: Array | None = None,
        exact_rows: int = 500,
        components: int = 200,
        max_rows: int = 6000,
        random_state: int = 0,
    ) -> None:
        self.C = C
        self.epsilon = epsilon
        self.gamma = gamma
        self.alpha = alpha
        self.prior = prior
        self.exact_rows = exact_rows
        self.components = components
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, target = self._training_data(X, y)
        rows = np.random.default_rng(self.random_state).permutation(len(target))[: self.max_rows]
        features, target = features[rows], target[rows]
        self.ridge_ = RobustRidge(self.alpha, self.prior).fit(features, target)
        self.target_std_ = float(target.std()) or 1.0
        gamma, loss = self.gamma / features.shape[1], {"C": self.C, "epsilon": self.epsilon}
        if len(rows) <= self.exact_rows:
            self.svr_ = SVR(gamma=gamma, **loss)
        else:
            components = min(self.components, len(rows))
            self.svr_ = make_pipeline(
                Nystroem(gamma=gamma, n_components=components, random_state=self.random_state),
                LinearSVR(
                    loss="squared_epsilon_insensitive", dual=False, fit_intercept=False, **loss
                ),
            )
        residual = target - self.ridge_.predict(features)
        self.svr_.fit(self.ridge_.transform(features), residual / self.target_std_)
        return self

    def predict(self, X: ArrayLike) -> Array:
        features = self._features(X)
        residual = self.target_std_ * self.svr_.predict(self.ridge_.transform(features))
        return np.asarray(self.ridge_.predict(features) + residual)


class ResidualEnsemble(RegressorMixin, TransformerMixin, _Estimator):  # type: ignore[misc]
    """An SVR, boosted trees and a neural network, each on the residuals of one ridge regression.

    As in `sklearn.ensemble.VotingRegressor`, `predict` returns their weighted mean, and
    `transform` a column for each. Training rows must be shuffled.

    Parameters
    ----------
    days
        The effective sample size, in independent days. Fewer days regularise more.
    alpha, prior
        As in `RobustRidge`.
    trees
        The number of boosting rounds.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> ResidualEnsemble(days=1000).fit(X, 2 * X[:, 0]).transform([[1, 0]]).round()
    array([[2., 2., 2.]])
    """

    def __init__(
        self,
        days: float = 365,
        alpha: float | Array = 100.0,
        prior: Array | None = None,
        trees: int = 50,
    ) -> None:
        self.days = days
        self.alpha = alpha
        self.prior = prior
        self.trees = trees

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, target = self._training_data(X, y)
        rows_per_day = len(target) / self.days
        # Few components, since a stored model grows with their square.
        self.svr_ = PooledSVR(
            C=SVR_COST / rows_per_day, gamma=1, alpha=self.alpha, prior=self.prior, components=100
        ).fit(features, target)
        scaled, linear = self.svr_.ridge_.transform(features), self.svr_.ridge_.predict(features)
        residual = target - linear
        self.linear_range_ = float(linear.min()), float(linear.max())
        self.trees_ = HistGradientBoostingRegressor(
            learning_rate=TOTAL_LEARNING_RATE / self.trees,
            max_iter=self.trees,
            max_depth=4,
            max_leaf_nodes=12,
            min_samples_leaf=max(1, int(DAYS_PER_LEAF * rows_per_day)),
            max_features=0.3,
            max_bins=31,
            early_stopping=False,
            random_state=0,
        ).fit(scaled, residual + RIDGE_SHARE_IN_TREES * linear)

        # Few rows are repeated, so that a short history gets as many gradient steps as a long one.
        rows = np.arange(max(len(target), 16 * BATCH_SIZE)) % len(target)
        self.residual_std_ = float(residual.std())
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.network_ = MLPRegressor(
                hidden_layer_sizes=(16,),
                alpha=WEIGHT_DECAY / self.days,
                batch_size=BATCH_SIZE,
                learning_rate_init=0.01,
                max_iter=12,
                shuffle=False,
                random_state=0,
            ).fit(
                np.clip(scaled[rows], -MAX_Z, MAX_Z).astype(np.float32),
                (residual[rows] / (self.residual_std_ or 1)).astype(np.float32),
            )
        return self

    def transform(self, X: ArrayLike) -> Array:
        features = self._features(X)
        scaled, linear = self.svr_.ridge_.transform(features), self.svr_.ridge_.predict(features)
        relearnt = RIDGE_SHARE_IN_TREES * np.clip(linear, *self.linear_range_)
        residuals = [
            self.svr_.target_std_ * self.svr_.svr_.predict(scaled),
            self.trees_.predict(scaled) - relearnt,
            self.residual_std_ * self.network_.predict(np.clip(scaled, -MAX_Z, MAX_Z)),
        ]
        return np.asarray(linear[:, None] + np.column_stack(residuals))

    def predict(self, X: ArrayLike) -> Array:
        return np.asarray(self.transform(X) @ list(MEMBER_WEIGHTS.values()))


def _rms(values: Array) -> float:
    """Return the root mean square, or 1 where it is 0."""
    return float(np.sqrt(np.mean(values**2))) or 1.0
