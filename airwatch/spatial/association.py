"""Clusters of high and low values: Getis-Ord Gi* and Moran's I, for many times at once.

`values` are stations, or times by stations, with NaN for gaps; a time's statistics use the stations
that have a value then. `weights` are stations by stations, dense or sparse, with a zero diagonal.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import ndtr

from airwatch.spatial.estimators import Array, between
from airwatch.spatial.neighbours import NEIGHBOURS, nearest


def neighbour_weights(places: pd.DataFrame, within_km: float | None = None) -> csr_array:
    """Return 1 for the stations within a distance, or else for each station's nearest.

    Those are five, or a quarter of a small network, so that there is a rest to compare them with.
    """
    if within_km is not None:
        coordinates = places[["latitude", "longitude"]].to_numpy(float)
        near = between(coordinates, coordinates) <= within_km
        return csr_array(near & ~np.eye(len(near), dtype=bool), dtype=float)
    count = int(np.clip(len(places) // 4, 1, NEIGHBOURS))
    columns = nearest(pd.DataFrame(columns=places.index), places, count)
    rows = np.repeat(np.arange(len(places)), columns.shape[1])
    return csr_array((np.ones(len(rows)), (rows, columns.ravel())), shape=(len(places),) * 2)


@np.errstate(divide="ignore", invalid="ignore")
def getis_ord(values: ArrayLike, weights: ArrayLike, star: bool = True) -> Array:
    """Return the z-score of Gi*, in which a station is its own neighbour with weight 1.

    Without `star` it is Gi, which leaves the station out. Its size is also the z-score of local
    Moran's I when the other stations are shuffled. NaN where a station has no neighbour.

    Examples
    --------
    >>> in_a_row = np.eye(6, k=1) + np.eye(6, k=-1)
    >>> getis_ord([50, 50, 10, 10, 10, 10], in_a_row).round(1).tolist()
    [2.2, 1.6, 0.0, -1.6, -1.6, -1.1]
    """
    centred, present, count, variance = _moments(values)
    links = csr_array(weights)
    lag, total, squares = centred @ links.T, present @ links.T, present @ (links * links).T
    assessed = (present > 0) & (total > 0)
    if star:
        lag, total, squares = lag + centred, total + 1, squares + 1
    else:
        mean = -centred / (count - 1)
        variance = (count * variance - centred**2) / (count - 1) - mean**2
        lag, count = lag - total * mean, count - 1
    spread = np.sqrt(variance * (count * squares - total**2) / (count - 1))
    return np.where(assessed & (spread > 0), lag / spread, np.nan)


@np.errstate(divide="ignore", invalid="ignore")
def local_moran(values: ArrayLike, weights: ArrayLike) -> Array:
    """Return each station's I, with rows of weights scaled to 1. Their mean is the global I."""
    centred, present, _, variance = _moments(values)
    links = csr_array(weights).T
    lag = (centred @ links) / (present @ links)
    return np.where(present > 0, centred * lag / variance, np.nan)


def global_moran(values: ArrayLike, weights: ArrayLike) -> tuple[float, float, float]:
    """Return Moran's I of one time, and its expectation and variance under randomisation.

    Rows of weights are scaled to 1. It needs four stations, with no gaps.
    """
    centred, links = np.asarray(values, float) - np.mean(np.asarray(values)), csr_array(weights)
    links = csr_array(links / np.maximum(links.sum(axis=1), 1e-300)[:, None])
    n, s0, squares = len(centred), links.sum(), centred @ centred
    s1 = ((links + links.T) ** 2).sum() / 2
    s2 = ((links.sum(axis=0) + links.sum(axis=1)) ** 2).sum()
    kurtosis, expected = n * (centred**4).sum() / squares**2, -1 / (n - 1)
    second = n * ((n * n - 3 * n + 3) * s1 - n * s2 + 3 * s0**2)
    second -= kurtosis * ((n * n - n) * s1 - 2 * n * s2 + 6 * s0**2)
    variance = second / ((n - 1) * (n - 2) * (n - 3) * s0**2) - expected**2
    return float(n / s0 * centred @ (links @ centred) / squares), expected, float(variance)


def q_values(scores: ArrayLike) -> Array:
    """Return the false-discovery rate at which each two-sided z-score stands out at its time.

    This is Benjamini and Hochberg's adjustment, over the stations that have a score.
    """
    from statsmodels.stats.multitest import fdrcorrection

    values = np.array(2 * ndtr(-np.abs(np.asarray(scores, float))))
    for row in np.atleast_2d(values):
        scored = np.isfinite(row)
        row[scored] = fdrcorrection(row[scored])[1]
    return values


def _moments(values: ArrayLike) -> tuple[Array, Array, Array, Array]:
    """Return values less their mean and 1, both 0 in gaps, and each time's count and variance."""
    values = np.asarray(values, float)
    present = np.isfinite(values)
    count = present.sum(axis=-1, keepdims=True).astype(float)
    mean = np.where(present, values, 0).sum(axis=-1, keepdims=True) / count
    centred = np.where(present, values - mean, 0)
    variance = (centred**2).sum(axis=-1, keepdims=True) / count
    # Equal values leave rounding errors, which must not be read as a pattern.
    variance[variance <= (1e-12 * mean) ** 2] = np.nan
    return centred, present.astype(float), count, variance
