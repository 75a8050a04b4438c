"""Each station's neighbours, and what they read."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from airwatch.spatial.globe import distance_km, unit_vectors
from airwatch.timeseries.averages import blocks, quantile

NEIGHBOURS = 5
TOWN_KM = 15  # from the centre of a town to its edge
LOCAL_KM = 50  # beyond it, two stations share no source


def nearest(
    table: pd.DataFrame, stations: pd.DataFrame, count: int = NEIGHBOURS
) -> NDArray[np.intp]:
    """Return, for each column of a time-by-station table, the columns of its neighbours.

    They are the nearest on the globe. For a station without coordinates they are those whose
    readings follow its own most closely.
    """
    count = min(count, table.shape[1] - 1)
    found = np.empty((table.shape[1], count), np.intp)
    if not count:
        return found
    places = np.c_[stations["latitude"], stations["longitude"]].astype(float)
    # An unlisted station gets row -1, which has no coordinates.
    places = np.vstack([places, [np.nan, np.nan]])[stations.index.get_indexer(table.columns)]
    located = np.isfinite(places).all(axis=1)
    located &= located.sum() > count
    if located.any():
        points = unit_vectors(*places[located].T)
        near = KDTree(points).query(points, count + 1)[1]
        # Co-located stations tie, so a station is not always first in its own list.
        others_first = np.argsort(near == np.arange(len(near))[:, None], axis=1, kind="stable")
        found[located] = np.flatnonzero(located)[np.take_along_axis(near, others_first, 1)[:, :-1]]
    if not located.all():
        ranks = (table.rank(pct=True) - 0.5).fillna(0).to_numpy()
        rank_correlation = ranks[:, ~located].T @ ranks
        rank_correlation[np.arange(len(rank_correlation)), np.flatnonzero(~located)] = -np.inf
        found[~located] = np.argsort(-rank_correlation, axis=1, kind="stable")[:, :count]
    return found


def highest_nearby(
    table: pd.DataFrame, stations: pd.DataFrame, station: str
) -> NDArray[np.float64]:
    """Return, for each time, the highest value of a station's neighbours that are not far off."""
    others = table.columns[nearest(table, stations)[table.columns.get_loc(station)]]
    places = stations.reindex([station, *others])[["latitude", "longitude"]].to_numpy(float)
    far = distance_km(*places[0], *places[1:].T) > LOCAL_KM
    return np.asarray(np.fmax.reduce(table[others[~far]].to_numpy(float), axis=1, initial=np.nan))


def neighbour_quantile(
    table: pd.DataFrame, groups: NDArray[np.intp], share: float = 0.5, *, lower: bool = False
) -> pd.DataFrame:
    """Return a quantile of the values in each column's group, at each time.

    It needs two values, unless the group has one member. With `lower`, it is never interpolated
    upwards: the median of two is the smaller, so that one high station cannot raise it.
    """
    if not groups.shape[1]:
        return table * np.nan
    series, size = np.ascontiguousarray(table.to_numpy(float).T), groups.shape[1]
    result = np.empty((len(groups), len(table)))
    for part in blocks(len(groups), size * len(table)):
        values = series[groups[part].T]
        enough = np.isfinite(values).sum(axis=0, dtype=np.int16) >= min(2, size)
        result[part] = np.where(enough, quantile(values, share, lower=lower), np.nan)
    return pd.DataFrame(result.T, table.index, table.columns, copy=False)


def on_log_scale(table: pd.DataFrame, share: float = 0.5) -> tuple[pd.DataFrame, float]:
    """Return log(value + offset) and the offset, which keeps noise near zero from looking large.

    The offset is a `share` of the typical value.
    """
    offset = max(1.0, share * float(quantile(quantile(table))))
    logs = np.log(np.maximum(table.to_numpy(), 0) + offset)
    return pd.DataFrame(logs, table.index, table.columns, copy=False), offset
