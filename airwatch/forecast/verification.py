"""Verification scores of forecasts against observations."""

import numpy as np
import pandas as pd

from airwatch.forecast.feed import MEAN_DAYS
from airwatch.forecast.windows import Array

# FAIRMODE's measurement uncertainty: Ur, the reference value in µg/m³, and alpha.
UNCERTAINTY = {
    "no2": (0.24, 200, 0.20),
    "o3": (0.18, 120, 0.79),
    "pm10": (0.28, 50, 0.25),
    "pm25": (0.36, 25, 0.50),
}
TOP = 0.9  # the quantile of the forecasts above which coverage is also given


def with_observations(forecasts: pd.DataFrame, daily: pd.DataFrame) -> pd.DataFrame:
    """Add `observed`, and the baselines as of the day `known`. `daily` is days by stations."""
    mean_28d = daily.rolling(MEAN_DAYS, min_periods=1).mean()

    def at(table: pd.DataFrame, days: pd.Series) -> Array:
        rows, columns = table.index.get_indexer(days), table.columns.get_indexer(forecasts.station)
        return np.where((rows >= 0) & (columns >= 0), table.to_numpy()[rows, columns], np.nan)

    return forecasts.assign(
        observed=at(daily, forecasts["day"]),
        persistence=at(daily, forecasts["known"]),
        climatology=at(mean_28d, forecasts["known"]),
    )


def scores(verified: pd.DataFrame, parameter: str, threshold: float | None) -> pd.DataFrame:
    """Return a row for each lead, over the station-days that have a value and a persistence.

    An exceedance is a value above `threshold` (µg/m³). docs/forecasts.md defines each column.
    """
    scored = verified.dropna(subset=["observed", "persistence"])
    return pd.DataFrame(
        {"lead": lead} | _of_lead(rows, parameter, threshold)
        for lead, rows in scored.groupby("lead")
    )


def forecast_indicator(rows: pd.DataFrame, parameter: str) -> pd.Series:
    """Return FAIRMODE's MQI_f of each station: RMSE over persistence's, with its uncertainty."""
    relative, reference, alpha = UNCERTAINTY[parameter]
    last = rows["persistence"]
    uncertainty = relative * np.sqrt((1 - alpha**2) * last**2 + (alpha * reference) ** 2)
    own = ((rows["forecast"] - rows["observed"]) ** 2).groupby(rows["station"]).mean()
    naive = (((rows["observed"] - last).abs() + uncertainty) ** 2).groupby(rows["station"]).mean()
    return np.sqrt(own / naive)


def _of_lead(rows: pd.DataFrame, parameter: str, threshold: float | None) -> dict[str, float]:
    forecast, observed = rows["forecast"], rows["observed"]
    rmse, persistence, climatology = (
        float(np.sqrt(((rows[name] - observed) ** 2).mean()))
        for name in ("forecast", "persistence", "climatology")
    )
    inside = observed.between(rows["lower"], rows["upper"])
    found = {
        "rows": len(rows),
        "rmse": rmse,
        "mae": (forecast - observed).abs().mean(),
        "bias": (forecast - observed).mean(),
        "persistence_rmse": persistence,
        "climatology_rmse": climatology,
        "rmse_over_persistence": _ratio(rmse, persistence),
        "rmse_over_climatology": _ratio(rmse, climatology),
        "skill_persistence": 1 - _ratio(rmse, persistence),
        "skill_climatology": 1 - _ratio(rmse, climatology),
        "coverage": inside.mean(),
        "coverage_top_tenth": inside[forecast >= forecast.quantile(TOP)].mean(),
    }
    if threshold is not None:
        warned, passed = forecast > threshold, observed > threshold
        found |= {
            "threshold": threshold,
            "hits": (warned & passed).sum(),
            "misses": (~warned & passed).sum(),
            "false_alarms": (warned & ~passed).sum(),
            "csi": _ratio((warned & passed).sum(), (warned | passed).sum()),
        }
    if parameter in UNCERTAINTY:
        indicator = forecast_indicator(rows, parameter)
        found |= {"mqi_f": indicator.quantile(0.9), "mqi_f_passing": (indicator <= 1).mean()}
    return found


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else np.nan
