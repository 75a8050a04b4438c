"""Sample-Measure-Assess: choose a model by how it does on weeks that it has not seen.

Inspired by Mwitondi and Said (2021), doi:10.5334/dsj-2021-036. docs/regimes.md has our reading.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning

from airwatch.patterns.arrays import Array, Labels, nearest
from airwatch.patterns.mixture import fit_mixture, log_density
from airwatch.patterns.sampling import splits

SHARES = (0.1, 0.25, 0.5)
ROWS = 4000
GAP_TOLERANCE = 1.25  # times the smallest gap between test and training error

Error = Callable[[Array], float]
Family = Callable[[Array, int], Error]  # fits a model of a size, and returns its error function


@dataclass(frozen=True)
class Assessment:
    """`errors` has, by `size` and `share`, the mean `training` and `unseen` errors and their `gap`.

    `unseen_sd` and `gap_sd` are standard deviations over the samples.
    """

    chosen: int
    errors: pd.DataFrame


def assess(
    rows: Array,
    week: Labels,
    family: Family,
    sizes: Sequence[int],
    repeats: int = 10,
    shares: Sequence[float] = SHARES,
) -> Assessment:
    """Choose the smallest size that predicts as well as any, and whose gap is small and stable."""
    random, measured = np.random.default_rng(0), []
    for share in shares:
        for seen, unseen in splits(week, share, repeats, ROWS, random):
            for size in sizes:
                error = family(rows[seen], size)
                measured.append((size, share, error(rows[seen]), error(rows[unseen])))
    table = pd.DataFrame(measured, columns=["size", "share", "training", "unseen"])
    table["gap"] = table["unseen"] - table["training"]
    groups = table.groupby(["size", "share"])
    errors = groups.mean().join(groups[["unseen", "gap"]].std().add_suffix("_sd"))

    largest = errors.xs(max(shares), level="share")
    best = largest.loc[largest["unseen"].idxmin()]
    good = largest.index[largest["unseen"] <= best["unseen"] + best["unseen_sd"]]
    rms_gap = ((table["gap"] ** 2).groupby(table["size"]).mean() ** 0.5)[good]
    return Assessment(
        int(good[rms_gap <= GAP_TOLERANCE * rms_gap.min()].min()), errors.reset_index()
    )


def mixtures(values: Array, modes: int) -> Error:
    """Gaussian mixtures of one pollutant. The error is the mean negative log density."""
    mixture, _ = fit_mixture(values, modes)
    return lambda new: -float(log_density(mixture, new).mean())


def k_means(rows: Array, clusters: int) -> Error:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # repeated rows
        fitted = KMeans(min(clusters, len(rows)), n_init=2, random_state=0).fit(rows)
    centres = fitted.cluster_centers_
    return _leave_one_column_out(lambda new, kept: centres[nearest(new[:, kept], centres[:, kept])])


def components(rows: Array, count: int) -> Error:
    pca = PCA(min(count, len(rows))).fit(rows)
    axes = pca.components_

    def rebuild(new: Array, kept: Labels) -> Array:
        scores = (new - pca.mean_)[:, kept] @ np.linalg.pinv(axes[:, kept])
        return np.asarray(pca.mean_ + scores @ axes)

    return _leave_one_column_out(rebuild)


def _leave_one_column_out(rebuild: Callable[[Array, Labels], Array]) -> Error:
    """Return the RMSE of each column as predicted from the others.

    The plain distance from a model would fall with every cluster or component, true or not.
    """

    def error(rows: Array) -> float:
        columns = np.arange(rows.shape[1])
        predicted = [rebuild(rows, np.delete(columns, hidden))[:, hidden] for hidden in columns]
        return float(np.sqrt(np.mean((rows.T - predicted) ** 2)))

    return error
