"""What identifies a feature, and the table of features that models are fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from airwatch.forecast.windows import Array

LEADS = (1, 2, 3)
TRACE = 0.1  # µg/m³, added to keep a ratio of near-zero concentrations in bounds


class Group(StrEnum):
    """Related features. The value is what a forecast's `driver` calls them."""

    HOURS = "the last hours' readings"
    DAYS = "the last days' readings"
    MEAN_28D = "the pull towards the long-run mean"
    OTHER_POLLUTANTS = "the other pollutants"
    CALENDAR = "the day of the week or holiday"
    SEASON = "the season"
    TEMPERATURE = "the temperature"
    HUMIDITY = "the humidity"
    PRESSURE = "the pressure"
    RAIN = "the rain"
    WIND = "the wind"
    FORECAST_TEMPERATURE = "the forecast temperature"
    FORECAST_HUMIDITY = "the forecast humidity"
    FORECAST_PRESSURE = "the forecast pressure"
    FORECAST_RAIN = "the forecast rain"
    FORECAST_WIND = "the forecast wind"


class Feature(NamedTuple):
    """One column of a `FeatureMatrix`. With a `lead`, only that lead's model uses it."""

    group: Group
    name: str
    lead: int | None = None


@dataclass(frozen=True)
class FeatureMatrix:
    """Features and observations, with a row for each issue day and station, in order of day.

    Attributes
    ----------
    values
        Rows by `features`, with NaN for what was not known.
    persistence
        The value of the last complete day, in µg/m³.
    mean_28d
        The station's mean over the last 28 days, in µg/m³.
    scale
        The station's variability relative to the network's, on the square-root scale.
    observed
        Rows by leads: the value that was then measured, in µg/m³, or NaN.
    """

    features: list[Feature]
    issue_day: NDArray[np.datetime64]
    station: NDArray[np.object_]
    values: Array
    persistence: Array
    mean_28d: Array
    scale: Array
    observed: Array

    def __len__(self) -> int:
        return len(self.issue_day)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        return replace(self, **{n: v[rows] for n, v in vars(self).items() if n != "features"})

    @property
    def valid_days(self) -> NDArray[np.datetime64]:
        """Rows by leads: the day that is forecast."""
        return np.asarray(self.issue_day[:, None] + (np.array(LEADS) - 1).astype("timedelta64[D]"))

    def columns(self, features: Sequence[Feature]) -> Array:
        """Return the values of some features, with NaN for one that is no longer measured."""
        position = {feature: number for number, feature in enumerate(self.features)}
        found = np.array([position.get(feature, -1) for feature in features])
        return np.where(found >= 0, self.values[:, found], np.nan)

    def observed_between(self, first: pd.Timestamp, last: pd.Timestamp) -> Self:
        """Keep only the observations from the `first` day to the `last`, and their rows."""
        days = self.valid_days
        within = (days >= first.to_datetime64()) & (days <= last.to_datetime64())
        found = replace(self, observed=np.where(within, self.observed, np.nan))
        return found[np.isfinite(found.observed).sum(axis=1) > 0]
