"""A pollutant's low, medium and high bands, as the components of a Gaussian mixture.

A mixture is an array of three rows (weight, mean, variance) and a column for each component, in
rising order of mean.
"""

from itertools import pairwise

import numpy as np
from scipy.special import logsumexp, softmax
from sklearn.mixture import GaussianMixture

from airwatch.patterns.arrays import Array

BAND_NAMES = {1: ["medium"], 2: ["low", "high"], 3: ["low", "medium", "high"]}
MIN_VARIANCE = 0.01  # keeps a component from collapsing on a detection limit


def fit_mixture(values: Array, modes: int = len(BAND_NAMES)) -> tuple[Array, float]:
    """Return the mixture of scaled values, and its BIC. It has `modes` components if it can."""
    column = values[:, None]
    components = min(modes, len(np.unique(values.round(1))))
    fitted = GaussianMixture(components, reg_covar=MIN_VARIANCE, random_state=0).fit(column)
    mixture = np.array([fitted.weights_, fitted.means_.ravel(), fitted.covariances_.ravel()])
    return _in_order(mixture), float(fitted.bic(column))


def update_mixture(mixture: Array, values: Array, share: float) -> Array:
    """Take one step of online EM, in which `values` weigh `share` and the past the rest.

    Cappé and Moulines (2009), doi:10.1111/j.1467-9868.2009.00698.x.
    """
    weight, mean, variance = mixture
    belongs = softmax(_log_densities(mixture, values), axis=1)
    old = weight * np.array([np.ones_like(mean), mean, mean**2 + variance])
    new = np.array([np.ones_like(values), values, values**2 + MIN_VARIANCE]) @ belongs
    weight, first, second = (1 - share) * old + share * new / len(values)
    mean = first / weight
    return _in_order(np.array([weight, mean, second / weight - mean**2]))


def boundaries(mixture: Array) -> Array:
    """Return the point between each two means at which the upper component becomes the likelier."""
    found = []
    for below, (low, high) in enumerate(pairwise(mixture[1])):
        between = np.linspace(low, high, 1001)
        densities = _log_densities(mixture, between)
        found.append(low + (high - low) * np.mean(densities[:, below] > densities[:, below + 1]))
    return np.array(found)


def log_density(mixture: Array, values: Array) -> Array:
    return np.asarray(logsumexp(_log_densities(mixture, values), axis=1) - np.log(2 * np.pi) / 2)


def _log_densities(mixture: Array, values: Array) -> Array:
    weight, mean, variance = mixture
    squares = (values[:, None] - mean) ** 2 / variance
    return np.asarray(np.log(weight) - (np.log(variance) + squares) / 2)


def _in_order(mixture: Array) -> Array:
    return mixture[:, np.argsort(mixture[1])]
