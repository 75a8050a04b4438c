"""Support vector regression that stays affordable on a whole network's rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import solve
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVR
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

Array = NDArray[np.float64]

NEWTON_STEPS = 30


@dataclass(frozen=True)
class Expansion:
    """A fitted SVR as plain arrays: a plane, plus a Gaussian bump round each centre."""

    mean: Array
    scale: Array
    slopes: Array
    centres: NDArray[np.float32]
    weights: Array
    gamma: Array
    intercept: Array

    def predict(self, inputs: Array) -> Array:
        scaled = np.nan_to_num((inputs - self.mean) / self.scale)
        values = scaled @ self.slopes + self.intercept
        if len(self.centres) and len(scaled):
            values += rbf_kernel(scaled, self.centres, gamma=float(self.gamma)) @ self.weights
        return np.asarray(values)


class PooledSVR(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A Gaussian SVR round a ridge regression, with inputs and target standardised.

    The plane carries a forecast beyond the range of the training rows, where a Gaussian kernel
    alone would fall back to the mean. A missing input counts as its mean.

    Parameters
    ----------
    C, epsilon
        As in `sklearn.svm.SVR`, for a target with a standard deviation of 1.
    gamma
        The kernel's, times the number of inputs.
    alpha
        The penalty of the ridge regression.
    min_scale
        The least standard deviation that an input is divided by, so that one which hardly moved
        in training cannot throw a forecast when it does.
    exact_rows
        Up to this many rows, `SVR` is solved exactly. Above it, the kernel is approximated by
        `components` Nyström features (Williams and Seeger 2001) and the loss is squared.
    max_rows
        More rows than this are sampled.
    """

    def __init__(
        self,
        C: float = 0.5,
        epsilon: float = 0.2,
        gamma: float = 0.5,
        alpha: float = 100.0,
        min_scale: float = 0.1,
        exact_rows: int = 500,
        components: int = 200,
        max_rows: int = 6000,
        random_state: int = 0,
    ) -> None:
        self.C = C
        self.epsilon = epsilon
        self.gamma = gamma
        self.alpha = alpha
        self.min_scale = min_scale
        self.exact_rows = exact_rows
        self.components = components
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, target = validate_data(
            self, X, y, dtype=float, y_numeric=True, ensure_all_finite="allow-nan"
        )
        rows = np.random.default_rng(self.random_state).permutation(len(target))[: self.max_rows]
        inputs, target = inputs[rows], target[rows]
        inputs[:, np.isnan(inputs).all(axis=0)] = 0
        mean = np.nanmean(inputs, axis=0)
        scale = np.maximum(np.nanstd(inputs, axis=0), self.min_scale)
        scaled = np.nan_to_num((inputs - mean) / scale)
        spread = target.std() or 1.0
        plane = Ridge(self.alpha).fit(scaled, target / spread)
        rest = target / spread - plane.predict(scaled)

        gamma = self.gamma / scaled.shape[1]
        if len(rest) <= self.exact_rows:
            exact = SVR(C=self.C, epsilon=self.epsilon, gamma=gamma).fit(scaled, rest)
            centres, weights = exact.support_vectors_, exact.dual_coef_[0]
            offset = exact.intercept_[0]
        else:
            size = min(self.components, len(rest))
            kernel = Nystroem(gamma=gamma, n_components=size, random_state=self.random_state)
            solution = linear_svr(kernel.fit_transform(scaled), rest, self.C, self.epsilon)
            centres, weights, offset = kernel.components_, kernel.normalization_.T @ solution, 0
        self.expansion_ = Expansion(
            mean=mean,
            scale=scale,
            slopes=spread * plane.coef_,
            centres=centres.astype(np.float32),
            weights=spread * weights,
            gamma=np.array(gamma),
            intercept=np.array(spread * (plane.intercept_ + offset)),
        )
        return self

    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        inputs = validate_data(self, X, dtype=float, reset=False, ensure_all_finite="allow-nan")
        return self.expansion_.predict(inputs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def linear_svr(features: Array, target: Array, C: float, epsilon: float) -> Array:
    """Return the w that minimises |w|²/2 + C Σ max(0, |target - features·w| - epsilon)².

    This is `LinearSVR`'s squared ε-insensitive problem. With few, dense features, Newton's method
    is several times quicker: each step is a ridge regression on the rows outside the tube.
    """
    gram = features.T @ features + np.eye(features.shape[1]) / (2 * C)
    side = np.sign(target) * (np.abs(target) > epsilon)
    for _ in range(NEWTON_STEPS):
        inside = features[side == 0]
        pull = features.T @ (np.abs(side) * (target - epsilon * side))
        weights: Array = solve(gram - inside.T @ inside, pull, assume_a="pos")
        error = target - features @ weights
        side, before = np.sign(error) * (np.abs(error) > epsilon), side
        if np.array_equal(side, before):
            break
    return weights
