"""Principal components, correspondence analysis, and hierarchical clustering of stations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score

from airwatch.errors import AirwatchError
from airwatch.patterns.arrays import Array

SHARED_DAYS, MAX_GROUPS = 20, 8


@dataclass(frozen=True)
class Components:
    """`loadings` are correlations, as columns by components. `variance` is each one's share."""

    loadings: pd.DataFrame
    variance: pd.Series


@dataclass(frozen=True)
class Correspondence:
    """Principal coordinates, and the inertia of each axis."""

    rows: pd.DataFrame
    columns: pd.DataFrame
    inertias: Array


@dataclass(frozen=True)
class StationTree:
    """`merges` is SciPy's linkage of the stations in `groups`."""

    merges: Array
    groups: pd.Series
    correlations: pd.DataFrame


def principal_components(table: pd.DataFrame) -> Components:
    """Return the principal components of the correlation matrix.

    Parameters
    ----------
    table
        Samples by species, in any units. Rows with a gap are left out.

    Examples
    --------
    >>> table = pd.DataFrame({"no2": [10, 20, 30, 40], "co": [200, 400, 600, 800]})
    >>> principal_components(table).variance.round(2).tolist()
    [1.0, 0.0]
    """
    scores = _standardise(table)
    pca = PCA().fit(scores.to_numpy())
    names = pd.RangeIndex(1, pca.n_components_ + 1, name="component")
    loadings = pca.components_.T * np.sqrt(pca.explained_variance_)
    return Components(
        pd.DataFrame(loadings, scores.columns, names),
        pd.Series(pca.explained_variance_ratio_, names),
    )


def absolute_components(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """Return the mean concentration that each rotated component gives, as components by columns.

    Absolute principal component scores: Thurston and Spengler (1985),
    doi:10.1016/0004-6981(85)90132-5. Unlike a factor of PMF, a component can give less than zero.
    """
    from statsmodels.multivariate.factor_rotation import rotate_factors

    loadings = principal_components(table).loadings.iloc[:, :count]
    if count > len(loadings):
        raise AirwatchError(f"{len(loadings)} species cannot give {count} factors. Ask for fewer.")
    rotated = rotate_factors(loadings.to_numpy(), "varimax")[0] if count > 1 else loadings.values
    whole = table.dropna()[loadings.index]
    # The mean day's scores above those of a day with nothing in the air.
    scores = np.linalg.pinv(rotated) @ (whole.mean() / whole.std()).to_numpy()
    given = (rotated * scores).T * whole.std().to_numpy()
    return pd.DataFrame(given[np.argsort(-given.sum(axis=1))], loadings.columns, loadings.index)


def correspondence(counts: pd.DataFrame) -> Correspondence:
    """Analyse a table of counts with at least two rows and two columns, none of them empty."""
    from prince import CA

    fitted = CA(min(counts.shape) - 1, engine="scipy").fit(counts)
    rows, columns = fitted.row_coordinates(counts), fitted.column_coordinates(counts)
    return Correspondence(rows, columns, np.asarray(fitted.eigenvalues_))


def station_tree(daily: pd.DataFrame, groups: int | None = None) -> StationTree:
    """Join stations by average linkage on 1 - r, leaving out those with too few shared days.

    Unless it is given, the number of groups is the one with the best silhouette.
    """
    correlation = daily.corr(min_periods=SHARED_DAYS)
    while len(correlation) and (unknown := correlation.isna().sum()).any():
        correlation = correlation.drop(index=unknown.idxmax(), columns=unknown.idxmax())
    if len(correlation) < 3:
        raise AirwatchError(
            f"Grouping needs 3 stations that share {SHARED_DAYS} days. Try a longer period."
        )
    condensed = np.maximum(squareform(1 - correlation.to_numpy(), checks=False), 0)
    merges, distance = linkage(condensed, "average"), squareform(condensed)
    counts = [groups] if groups else range(2, min(MAX_GROUPS + 1, len(correlation)))

    def silhouette(cut: Array) -> float:
        several = 1 < len(set(cut)) < len(cut)
        return float(silhouette_score(distance, cut, metric="precomputed")) if several else -1

    cut = max((fcluster(merges, count, "maxclust") for count in counts), key=silhouette)
    return StationTree(merges, pd.Series(cut, correlation.index), correlation)


def _standardise(table: pd.DataFrame) -> pd.DataFrame:
    whole = table.dropna()
    whole = whole.loc[:, whole.nunique() > 1]
    if not len(whole) > whole.shape[1] >= 2:
        raise AirwatchError(
            "Principal components need two species that vary, and more whole samples than species."
        )
    return (whole - whole.mean()) / whole.std()
