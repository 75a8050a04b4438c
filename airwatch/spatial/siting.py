"""Where a new monitor would add most."""

import numpy as np
import pandas as pd
from scipy.spatial import Delaunay

from airwatch.spatial.estimators import Array, Kriging, between
from airwatch.spatial.interpolation import PLACE, cells, grid

CANDIDATES = 40  # along the longer side
STATIONS_NEEDED = 4


def suggest_sites(values: pd.Series, stations: pd.DataFrame, count: int = 3) -> pd.DataFrame:
    """Return sites, each the best given those before it, for stations with values and coordinates.

    The best site removes most kriging variance over the area between the stations; variance counts
    for more where concentrations are high. `variance_removed` is in % of that at the start.
    """
    columns = [*PLACE, "nearest_km", "variance_removed"]
    if len(values) < STATIONS_NEEDED or not count:
        return pd.DataFrame(columns=columns, dtype=float)
    places = stations.loc[values.index, PLACE].to_numpy(float)
    model = Kriging().fit(places, values)
    area = _area(model)
    weights = np.fmax(np.nan_to_num(model.predict(area), nan=values.mean()), 1e-9)
    shared = model.covariance(area, places)
    unknown = model.covariance(area, area) - shared @ model.inverse_ @ shared.T
    total, rows = weights @ unknown.diagonal(), []
    for _ in range(min(count, len(area))):
        noisy = unknown.diagonal() + model.nugget_
        gains = weights @ unknown**2 / noisy
        best = gains.argmax()
        unknown = unknown - np.outer(unknown[best], unknown[best]) / noisy[best]
        north, east = area[best]
        gap = between(area[[best]], places).min()
        rows.append((north, (east + 180) % 360 - 180, gap, 100 * gains[best] / total))
    return pd.DataFrame(rows, columns=columns)


def _area(model: Kriging) -> Array:
    """Return the cells that the stations enclose, or if they stand in a line, those near them."""
    area = cells(*grid(model, CANDIDATES))
    north, east = model.places_.T
    east = (east - area[0, 1] + 1) % 360 + area[0, 1] - 1
    inside = Delaunay(np.c_[north, east], qhull_options="QJ").find_simplex(area) >= 0
    if inside.sum() < CANDIDATES:
        km = between(area, model.places_).min(axis=1)
        inside = km <= max(model.reach_km_, km.min())
    return np.asarray(area[inside])
