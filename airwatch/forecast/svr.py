"""Support vector regression that stays affordable on a whole network's rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import cholesky, solve, solve_triangular
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.svm import SVR
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

Array = NDArray[np.float64]

NEWTON_STEPS = 30
SETTLED = 0.002  # the share of rows that may still cross the tube's edge at the last step
STRETCHES = 3
LEAST_STRETCH = 0.3
HUBER = 2.0
MIN_SCALE = 0.1
JITTER = 1e-6


@dataclass(frozen=True)
class Plane:
    """A ridge regression, and the scaling that gives each input the weight it has earned."""

    mean: Array
    scale: Array
    slopes: Array
    intercept: Array

    @classmethod
    def fit(
        cls,
        inputs: Array,
        target: Array,
        alpha: float | Array,
        min_scale: float = MIN_SCALE,
        prior: Array | None = None,
    ) -> "Plane":
        """Fit an adaptive ridge: each round stretches the inputs that the last found useful.

        The slopes are pulled to zero, or to the multiple of the `prior` slopes that fits best.
        """
        standard, mean, scale = _standardised(inputs, min_scale)
        start = np.zeros(len(mean)) if prior is None else prior * scale
        guess, centred = standard @ start, target - target.mean()
        share = guess @ centred / (guess @ guess or 1)
        rest = centred - share * guess
        gram, pull = standard.T @ standard, standard.T @ rest
        stretch = np.ones(len(mean))
        for _ in range(STRETCHES):
            use = np.sqrt(np.abs(np.linalg.solve(gram + np.diag(alpha / stretch**2), pull)))
            stretch = _unit(_unit(use) + LEAST_STRETCH)
        # One step of Huber's reweighting, so that a few wild days do not set the slopes.
        penalty = np.diag(alpha / stretch**2)
        misses = np.abs(rest - standard @ np.linalg.solve(gram + penalty, pull))
        bound = HUBER * np.sqrt(np.mean(misses**2)) or 1
        weighted = standard.T * (bound / np.maximum(misses, bound))
        slopes = share * start + np.linalg.solve(weighted @ standard + penalty, weighted @ rest)
        return cls(mean, scale / stretch, slopes / stretch, np.array(target.mean()))

    def scaled(self, inputs: Array) -> Array:
        return np.where(np.isnan(inputs), 0, (inputs - self.mean) / self.scale)

    def predict(self, scaled: Array) -> Array:
        return np.asarray(scaled @ self.slopes + self.intercept)


@dataclass(frozen=True)
class Bumps:
    """A fitted Gaussian SVR as plain arrays: a bump round each centre."""

    centres: NDArray[np.float16]
    weights: Array
    gamma: Array
    intercept: Array

    def predict(self, scaled: Array) -> Array:
        kernel = gaussian(scaled, self.centres.astype(float), float(self.gamma))
        return np.asarray(kernel @ self.weights + self.intercept)


class PooledSVR(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A Gaussian SVR round a ridge regression, whose slopes also say how much each input counts.

    The plane carries a forecast beyond the range of the training rows, where a Gaussian kernel
    alone would fall back to the mean. A missing input counts as its mean. An input with no linear
    effect counts for little in the kernel too, which suits many weak inputs, not pure interactions.

    Parameters
    ----------
    C, epsilon
        As in `sklearn.svm.SVR`, for a target with a standard deviation of 1.
    gamma
        The kernel's, times the number of inputs.
    alpha
        The penalty of the ridge regression, or one for each input.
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
        alpha: float | Array = 100.0,
        min_scale: float = MIN_SCALE,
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

    def fit(self, X: ArrayLike, y: ArrayLike, prior: Array | None = None) -> Self:
        """`prior` gives the slopes that are expected of the plane, up to a common factor."""
        inputs, target = validate_data(
            self, X, y, dtype=float, y_numeric=True, ensure_all_finite="allow-nan"
        )
        rows = np.random.default_rng(self.random_state).permutation(len(target))[: self.max_rows]
        inputs, target = inputs[rows], target[rows]
        self.plane_ = Plane.fit(inputs, target, self.alpha, self.min_scale, prior)
        scaled, spread = self.plane_.scaled(inputs), target.std() or 1.0
        rest = (target - self.plane_.predict(scaled)) / spread

        gamma = self.gamma / scaled.shape[1]
        if len(rest) <= self.exact_rows:
            exact = SVR(C=self.C, epsilon=self.epsilon, gamma=gamma).fit(scaled, rest)
            centres, weights = exact.support_vectors_.astype(np.float16), exact.dual_coef_[0]
            offset = exact.intercept_[0]
        else:
            centres = scaled[: self.components].astype(np.float16)  # the rows are shuffled
            among = gaussian(centres.astype(float), centres.astype(float), gamma)
            lower = cholesky(among + JITTER * np.eye(len(among)), lower=True)
            whiten = solve_triangular(lower, np.eye(len(among)), lower=True).T
            features = gaussian(scaled, centres.astype(float), gamma) @ whiten
            weights, offset = whiten @ linear_svr(features, rest, self.C, self.epsilon), 0
        self.bumps_ = Bumps(centres, spread * weights, np.array(gamma), np.array(spread * offset))
        return self

    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        inputs = validate_data(self, X, dtype=float, reset=False, ensure_all_finite="allow-nan")
        scaled = self.plane_.scaled(inputs)
        return self.plane_.predict(scaled) + self.bumps_.predict(scaled)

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
        if np.count_nonzero(side != before) <= SETTLED * len(side):
            break
    return weights


def gaussian(rows: Array, centres: Array, gamma: float) -> Array:
    """Return the Gaussian kernel. scikit-learn's spends longer on checks than on a day's rows."""
    exponent = rows @ (2 * gamma * centres.T)
    exponent -= gamma * (rows**2).sum(axis=1)[:, None]
    exponent -= gamma * (centres**2).sum(axis=1)
    return np.exp(exponent, out=exponent)


def _standardised(inputs: Array, min_scale: float) -> tuple[Array, Array, Array]:
    """Return the inputs as standard scores with 0 for a gap, and their means and scales."""
    known = ~np.isnan(inputs)
    standard, count = np.where(known, inputs, 0), np.maximum(known.sum(axis=0), 1)
    mean = standard.sum(axis=0) / count
    standard -= mean
    standard *= known
    scale = np.maximum(np.sqrt(np.einsum("ij,ij->j", standard, standard) / count), min_scale)
    return standard / scale, mean, scale


def _unit(values: Array) -> Array:
    return np.asarray(values / (np.sqrt(np.mean(values**2)) or 1))
