"""Concentrations between the stations, by the method that best predicts a station left out.

`stations` and `points` are tables with `latitude`, `longitude` and optionally `altitude` (m).
`values` are times by stations, with NaN for gaps, or one moment's Series by station.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from airwatch.errors import AirwatchError
from airwatch.spatial.estimators import Array, Interpolator, InverseDistance, Kriging
from airwatch.spatial.globe import EARTH_RADIUS_KM

PLACE = ["latitude", "longitude"]
KRIGING_NEEDS = 6  # stations


@dataclass(frozen=True)
class Surface:
    """`values` and their standard `errors` are latitudes by longitudes, and NaN out of reach."""

    latitudes: Array
    longitudes: Array
    values: Array
    errors: Array
    model: Interpolator


def located(values: pd.DataFrame | pd.Series, stations: pd.DataFrame) -> pd.DataFrame:
    """Return times by the stations that have coordinates and a value."""
    table = values.to_frame().T if isinstance(values, pd.Series) else values
    placed = stations.reindex(index=table.columns, columns=PLACE).notna().all(axis=1)
    table = table.loc[:, placed & table.notna().any()].astype(float)
    if table.empty:
        raise AirwatchError(
            "No station with readings has coordinates. Load them: `airwatch stations import FILE`."
        )
    return table


def compare(
    values: pd.DataFrame | pd.Series,
    stations: pd.DataFrame,
    altitude: bool = False,
    reach_km: float | None = None,
) -> list[Interpolator]:
    """Return the methods, fitted, with the lowest error of leaving one station out first.

    With `altitude`, kriging with it is tried too, if every station's is known.
    """
    table = located(values, stations)
    places = stations.reindex(index=table.columns, columns=[*PLACE, "altitude"]).to_numpy(float)
    readings = table.to_numpy().T
    models: list[Interpolator] = [InverseDistance(reach_km=reach_km).fit(places[:, :2], readings)]
    if len(places) >= KRIGING_NEEDS:
        models.append(Kriging(reach_km).fit(places[:, :2], readings))
        if altitude and np.isfinite(places).all():
            models.append(Kriging(reach_km).fit(places, readings))
    return sorted(models, key=lambda model: model.rmse_)


def choose(
    values: pd.DataFrame | pd.Series,
    stations: pd.DataFrame,
    points: pd.DataFrame,
    reach_km: float | None = None,
) -> tuple[Interpolator, Array]:
    """Return the best method for some points, and their coordinates as it takes them.

    `model.predict(coordinates[rows])` is points by times, so that many can be taken in parts.
    """
    coordinates = points.reindex(columns=[*PLACE, "altitude"]).to_numpy(float)
    model = compare(values, stations, bool(np.isfinite(coordinates[:, 2]).all()), reach_km)[0]
    return model, coordinates[:, : model.places_.shape[1]]


def interpolate(
    values: pd.DataFrame,
    stations: pd.DataFrame,
    points: pd.DataFrame,
    reach_km: float | None = None,
) -> pd.DataFrame:
    """Return times by points, with NaN where no reporting station is within reach.

    Parameters
    ----------
    values
        Concentrations in µg/m³, as times by stations, with NaN for gaps.
    stations, points
        `latitude` and `longitude` in degrees, and optionally `altitude` in metres.
    reach_km
        The greatest distance from a station at which an estimate is made.

    Examples
    --------
    >>> stations = pd.DataFrame({"latitude": [52.0, 52.1], "longitude": 13.0}, ["a", "b"])
    >>> homes = pd.DataFrame({"latitude": [52.05], "longitude": 13.0}, ["home"])
    >>> interpolate(pd.DataFrame({"a": [10], "b": [30]}), stations, homes)["home"].round().tolist()
    [20.0]
    """
    model, coordinates = choose(values, stations, points, reach_km)
    return pd.DataFrame(model.predict(coordinates).T, values.index, points.index, copy=False)


def surface(
    values: pd.Series, stations: pd.DataFrame, size: int = 60, reach_km: float | None = None
) -> Surface:
    """Return one moment on a grid of square cells, `size` of them along its longer side."""
    model = compare(values, stations, reach_km=reach_km)[0]
    latitudes, longitudes = grid(model, size)
    estimates, errors = model.predict(cells(latitudes, longitudes), return_std=True)
    shape = len(latitudes), len(longitudes)
    return Surface(latitudes, longitudes, estimates.reshape(shape), errors.reshape(shape), model)


def grid(model: Interpolator, size: int) -> tuple[Array, Array]:
    """Return the latitudes and longitudes of cell centres, out to half the reach of the stations.

    Longitudes run past 180 for a network that straddles that meridian.
    """
    north, east = model.places_[:, :2].T
    east = east % 360 if np.ptp(east % 360) < np.ptp(east) - 1 else east
    margin = np.degrees(model.reach_km_ / 2 / EARTH_RADIUS_KM)
    narrowing = max(np.cos(np.radians(north.mean())), 0.01)
    spans = np.array([np.ptp(north), np.ptp(east) * narrowing]) + 2 * margin
    step = spans.max() / size
    up, across = (
        step * (np.arange(count) - (count - 1) / 2)
        for count in np.maximum(np.ceil(spans / step - 1e-9), 2)
    )
    latitudes = (north.min() + north.max()) / 2 + up
    return latitudes[np.abs(latitudes) <= 90], (east.min() + east.max()) / 2 + across / narrowing


def cells(latitudes: Array, longitudes: Array) -> Array:
    """Return a grid's coordinates, row by row from the south-west."""
    return np.stack(np.meshgrid(latitudes, longitudes, indexing="ij"), axis=-1).reshape(-1, 2)
