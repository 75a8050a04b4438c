"""Daily exposures for a city, or for people at their own places."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from airwatch.patterns.arrays import Array, Labels
from airwatch.quality.gaps import fill_gaps
from airwatch.spatial.estimators import BLOCK, Interpolator
from airwatch.spatial.interpolation import PLACE, choose

CAPTURE = 0.75  # of a window's days
MAX_ITERATIONS = 500


def city_series(daily: pd.DataFrame, signed: bool = False) -> pd.Series:
    """Return the mean that days by stations would have if every station always reported.

    Short gaps are filled. In longer ones a station keeps its usual ratio to the others, or its
    usual difference if the values are `signed`, so the mean does not jump when it drops out.

    Examples
    --------
    >>> daily = pd.DataFrame({"park": 10.0, "road": [30, 30, np.nan]})
    >>> city_series(daily.set_axis(pd.date_range("2024-01-01", periods=3))).round(1).tolist()
    [20.0, 20.0, 20.0]
    """
    values = fill_gaps(daily.dropna(axis=1, how="all"), signed=signed).values.dropna(how="all")
    known = values.notna().to_numpy(float)
    given = values.fillna(0).to_numpy()
    usual = np.zeros(known.shape[1]) if signed else np.ones(known.shape[1])
    for _ in range(MAX_ITERATIONS):
        before = usual
        if signed:
            day = (given.sum(axis=1) - known @ usual) / known.sum(axis=1)
            usual = (given.sum(axis=0) - day @ known) / known.sum(axis=0)
        else:
            day = given.sum(axis=1) / (known @ usual)
            usual = np.maximum(given.sum(axis=0) / np.maximum(day @ known, 1e-9), 1e-3)
        if np.allclose(usual, before, rtol=0, atol=1e-9):
            break
    city = day + usual.mean() if signed else day * usual.mean()
    return pd.Series(city, values.index).reindex(daily.index)


def window_name(parameter: str, lags: range) -> str:
    return f"{parameter}_lag{lags[0]}" + (f"_{lags[-1]}" if len(lags) > 1 else "")


def at_dates(series: pd.Series, dates: pd.Series, windows: Sequence[range]) -> Array:
    """Return dates by windows: the mean of a gapless daily series over each window's lags."""
    days = _positions(series.index, dates)
    return _windows(series.to_numpy(float)[None], np.zeros(len(days), np.intp), days, windows)


def at_places(
    daily: pd.DataFrame,
    stations: pd.DataFrame,
    people: pd.DataFrame,
    windows: Sequence[range],
    signed: bool = False,
    reach_km: float | None = None,
) -> tuple[Array, Interpolator]:
    """Return people by windows, and the method. People have `date`, `latitude` and `longitude`."""
    values = fill_gaps(daily, signed=signed).values
    # Kriging works on square roots, so temperatures are raised clear of zero.
    offset = 100 - min(values.min().min(), 0) if signed else 0
    home, places = pd.factorize(people["latitude"].to_numpy() + 1j * people["longitude"].to_numpy())
    points = pd.DataFrame(np.c_[places.real, places.imag], columns=PLACE)
    model, coordinates = choose(values + offset, stations, points, reach_km)
    days, order = _positions(daily.index, people["date"]), np.argsort(home, kind="stable")
    linked = np.full((len(people), len(windows)), np.nan)
    firsts = np.arange(0, len(places), BLOCK)
    groups = np.split(order, np.searchsorted(home[order], firsts[1:]))
    for first, rows in zip(firsts, groups, strict=False):
        block = model.predict(coordinates[first : first + BLOCK])
        linked[rows] = _windows(block, home[rows] - first, days[rows], windows)
    return linked - offset, model


def locate(people: pd.DataFrame, areas: Mapping[str, tuple[float, float]]) -> pd.DataFrame:
    """Give those with no usable coordinates their `area`'s centroid, and say which in `link`."""
    north, east = people["latitude"], people["longitude"]
    # Geocoders give 0, 0 for an address that they cannot find.
    exact = north.between(-90, 90) & east.between(-180, 360) & ((north != 0) | (east != 0))
    centres = pd.DataFrame(list(areas.values()), list(areas), PLACE, float).reindex(people["area"])
    centres = centres.set_axis(people.index)
    link = np.select(
        [exact, centres.notna().all(axis=1), people["area"].notna(), north.notna() | east.notna()],
        ["coordinates", "area centroid", "unknown area", "impossible coordinates"],
        "no location",
    )
    return people.assign(**people[PLACE].where(exact, centres, axis=0), link=link)


def _positions(index: pd.Index, dates: pd.Series) -> Labels:
    return np.asarray((dates - index[0]).dt.days.fillna(-1), np.intp)


def _windows(table: Array, rows: Labels, days: Labels, windows: Sequence[range]) -> Array:
    means = np.full((len(rows), len(windows)), np.nan)
    for n, lags in enumerate(windows):
        total, count = np.zeros(len(rows)), np.zeros(len(rows))
        for lag in lags:
            day = np.clip(days - lag, 0, table.shape[1] - 1)
            values = table[rows, day]
            known = (day == days - lag) & np.isfinite(values)
            total += np.where(known, values, 0)
            count += known
        np.divide(total, count, out=means[:, n], where=count >= CAPTURE * len(lags))
    return means
