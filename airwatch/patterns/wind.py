"""Where the wind and its pollution come from: the tables behind roses and polar plots."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import gaussian_filter

POINTS = ["N", "NNE", "NE", "ENE", "E", "ESE", "SE", "SSE"]
POINTS += ["S", "SSW", "SW", "WSW", "W", "WNW", "NW", "NNW"]
SECTOR = 360 / len(POINTS)
CALM = 0.5  # m/s: below it a vane does not turn, so its direction means nothing
POLAR_CELLS, POLAR_SMOOTHING, POLAR_MIN_HOURS = 41, 1.5, 10


def sectors(
    direction: ArrayLike, speed: ArrayLike, values: ArrayLike
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Return the sector's number and the value of each hour that has both. Calm is sector -1.

    Bearings logged to the nearest 10° are spread over those 10°: otherwise some sectors would hold
    three of them, and the others two.
    """
    bearing, wind, value = (np.asarray(series, float) for series in (direction, speed, values))
    calm = wind < CALM
    known = np.isfinite(value) & (calm | np.isfinite(bearing + wind))
    bearings = np.where(calm, np.nan, bearing)[known, None]
    if not np.nansum(bearings % 10):
        bearings = bearings + np.linspace(-4.375, 4.375, 8)
    codes = np.nan_to_num((bearings.ravel() + SECTOR / 2) % 360 // SECTOR, nan=-1).astype(int)
    return codes, value[known].repeat(bearings.shape[1])


def by_sector(direction: pd.Series, speed: pd.Series, values: pd.Series) -> pd.DataFrame:
    """Return those hours as `sector`, `value` and `share` (%). Calm ones have no sector."""
    codes, value = sectors(direction, speed, values)
    sector = pd.Categorical.from_codes(codes, POINTS)
    return pd.DataFrame({"sector": sector, "value": value, "share": 100 / max(len(codes), 1)})


def sector_summary(hours: pd.DataFrame) -> pd.DataFrame:
    """Return each sector's and the calms' share of the hours, mean, and share of the total."""
    with_calm = hours["sector"].cat.add_categories("calm").fillna("calm")
    groups = hours.groupby(with_calm, observed=False)
    return pd.DataFrame(
        {
            "hours_percent": groups["share"].sum(),
            "mean": groups["value"].mean(),
            "load_percent": 100 * groups["value"].sum() / (hours["value"].sum() or np.nan),
        }
    )


def polar_surface(direction: pd.Series, speed: pd.Series, values: pd.Series) -> pd.DataFrame:
    """Return smoothed means by the wind from the north (rows) and east (columns), in m/s.

    A cell with few hours near it is NaN. After Carslaw et al. (2006), with a Gaussian kernel.
    """
    angle = np.radians(direction.mask(speed < CALM, direction.fillna(0)))
    hours = pd.concat([speed * np.cos(angle), speed * np.sin(angle), values], axis=1).dropna()
    north, east, value = hours.to_numpy().T
    max_speed = max(np.quantile(np.hypot(north, east), 0.995), 1.0) if len(hours) else 1.0
    edges = np.linspace(-max_speed, max_speed, POLAR_CELLS + 1)
    counts, sums = (
        gaussian_filter(
            np.histogram2d(north, east, edges, weights=weights)[0], POLAR_SMOOTHING, mode="constant"
        )
        for weights in (None, value)
    )
    centres = (edges[1:] + edges[:-1]) / 2
    nearby = counts * 2 * np.pi * POLAR_SMOOTHING**2
    shown = (nearby >= POLAR_MIN_HOURS) & (np.hypot(centres[:, None], centres) <= max_speed)
    return pd.DataFrame(sums / np.where(shown, counts, np.nan), centres, centres)
