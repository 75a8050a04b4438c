"""Trends of monthly means, and means by hour, weekday or month."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from airwatch.patterns.arrays import Array
from airwatch.patterns.sampling import weeks
from airwatch.timeseries.harmonics import harmonics

MONTHS_NEEDED = 20  # over two years or more: in less, a trend cannot be told from the seasons
SPAN_NEEDED = 1.9


@dataclass(frozen=True)
class Trend:
    """Slopes are per year. All but `plain_slope` are of the series less its seasons."""

    slope: float
    lower: float
    upper: float
    p_value: float
    plain_slope: float
    line: pd.Series


def monthly_means(values: pd.DataFrame, capture: float = 0.75) -> pd.DataFrame:
    """Return the means of the months with a share of their station's usual count of values.

    The usual count, and not the calendar's, so that sampling one day in six still has a trend.
    """
    months = values.resample("MS")
    counts = months.count()
    return months.mean().where(counts >= capture * counts.where(counts > 0).median())


def years(days: pd.DatetimeIndex) -> Array:
    """Return the time since 1970 in years of 365 days, as openair counts them."""
    return np.asarray((days - pd.Timestamp(0)).days / 365)


def trend(monthly: pd.Series) -> Trend | None:
    """Return the Theil-Sen trend and its 95 % interval, or None if there are too few months.

    The interval is that of least squares, with the degrees of freedom that remain when one month
    resembles the last: Santer et al. (2000), doi:10.1029/1999JD901105.

    Parameters
    ----------
    monthly
        Monthly means in µg/m³, indexed by the first day of the month. It needs 20, over two years.

    Returns
    -------
    Trend or None
        Slopes in µg/m³ a year.

    Examples
    --------
    >>> months = pd.date_range("2020-01", periods=48, freq="MS")
    >>> falling = pd.Series(40 - np.arange(48) / 6, months)
    >>> round(float(trend(falling).slope), 1)
    -2.0
    """
    monthly = monthly.dropna()
    time, values = years(monthly.index), monthly.to_numpy()
    if len(values) < MONTHS_NEEDED or np.ptp(time) < SPAN_NEEDED:
        return None
    cycle = harmonics(monthly.index.dayofyear, count=2)
    design = np.column_stack([time - time.mean(), np.ones(len(time)), cycle])
    solver = np.linalg.pinv(design)
    terms = solver @ values
    sen = stats.theilslopes(values - cycle @ terms[2:], time, method="joint")

    residuals = values - design @ terms
    residual_df = len(residuals) - design.shape[1]
    # Fitting the design makes neighbouring residuals look less alike than they are.
    lag1_autocorrelation = residuals[1:] @ residuals[:-1] / max(
        residuals @ residuals, 1e-300
    ) + design.shape[1] / len(residuals)
    lag1_autocorrelation = np.clip(lag1_autocorrelation, 0, 0.9)
    effective_share = (1 - lag1_autocorrelation) / (1 + lag1_autocorrelation)
    error = max(
        np.sqrt(residuals @ residuals / residual_df / effective_share) * np.linalg.norm(solver[0]),
        1e-9,
    )
    effective_df = max(residual_df * effective_share, 3)
    half_width = stats.t.ppf(0.975, effective_df) * error
    return Trend(
        sen.slope,
        sen.slope - half_width,
        sen.slope + half_width,
        2 * stats.t.sf(abs(sen.slope) / error, effective_df),
        stats.theilslopes(values, time).slope,
        pd.Series(sen.intercept + sen.slope * time, monthly.index),
    )


def profile(values: pd.Series, by: ArrayLike) -> pd.DataFrame:
    """Return each group's `mean` and its 95 % interval, counting a week as one observation."""
    table = pd.DataFrame({"value": values, "by": by, "week": weeks(values.index)}).dropna()
    groups = table.groupby("by")["value"]
    residuals = (
        (table["value"] - groups.transform("mean")).groupby([table["by"], table["week"]]).sum()
    )
    count = residuals.groupby("by").size()
    error = ((residuals**2).groupby("by").sum() * count / (count - 1)) ** 0.5 / groups.size()
    mean, half_width = groups.mean(), stats.t.ppf(0.975, count - 1) * error
    return pd.DataFrame({"mean": mean, "lower": mean - half_width, "upper": mean + half_width})
