"""Trailing means of a history, as they were known on each issue day."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from airwatch.clock import DAY, HOUR, day_start
from airwatch.forecast.feed import (
    MEAN_DAYS,
    last_complete_day,
    sample,
    wall_clock,
    without_empty_columns,
)
from airwatch.timeseries.history import History

Array = NDArray[np.float64]


@dataclass(frozen=True)
class TrailingMeans:
    """Means over the rows of a table that come just before each of `ends`."""

    values: Array
    ends: NDArray[np.intp]

    def __call__(self, span: int, back: int = 0) -> Array:
        """Return ends by columns: the mean of `span` rows, or NaN where they have no value."""
        totals, counts = self._sums
        last = np.minimum(np.maximum(self.ends - back, 0), len(self.values))
        first = np.minimum(np.maximum(self.ends - back - span, 0), len(self.values))
        count = counts[last] - counts[first]
        return np.asarray((totals[last] - totals[first]) / np.where(count, count, np.nan))

    @cached_property
    def _sums(self) -> tuple[Array, NDArray[np.int32]]:
        known = np.isfinite(self.values)
        shape = len(known) + 1, known.shape[1]
        totals, counts = np.zeros(shape, order="F"), np.zeros(shape, np.int32, order="F")
        np.cumsum(np.where(known, self.values, 0), axis=0, out=totals[1:])
        np.cumsum(known, axis=0, out=counts[1:])
        return totals, counts


class IssueWindows:
    """A history on each issue day from `first` on, cut `data_cutoff` hours into that day."""

    def __init__(self, history: History, first: pd.Timestamp, data_cutoff: int) -> None:
        self.history, self.data_cutoff = history, data_cutoff
        self.issues = pd.date_range(first, history.today, unit="us")
        complete = last_complete_day(self.issues, data_cutoff)
        self.days = pd.date_range(complete[0] - MEAN_DAYS * DAY, history.today + 2 * DAY, unit="us")
        self._day_ends = self.days.searchsorted(complete, side="right")
        self._daily: dict[tuple[str, str], pd.DataFrame] = {}

        hours = history.hours if history.hourly else pd.DatetimeIndex([], tz="UTC")
        self._first_hour = hours.searchsorted(day_start(self.days[0].date(), history.timezone))
        self.hours = hours[self._first_hour :]
        clock = np.maximum.accumulate(wall_clock(self.hours, history.timezone).to_numpy())
        issues = pd.date_range(first - MEAN_DAYS * DAY, history.today, unit="us")
        self._hour_ends = np.searchsorted(clock, (issues + data_cutoff * HOUR).to_numpy())

    def hourly(self, parameter: str, stations: pd.Index | None = None) -> pd.DataFrame:
        """Return the hours of some stations, by default of a sample of the network."""
        if parameter not in self.history.hourly:
            return pd.DataFrame(np.nan, self.hours, [] if stations is None else stations)
        return _select(self.history.hourly[parameter].iloc[self._first_hour :], stations)

    def daily(
        self, parameter: str, statistic: str = "mean", stations: pd.Index | None = None
    ) -> pd.DataFrame:
        if (parameter, statistic) not in self._daily:
            table = self.history.daily.get(parameter, {}).get(statistic, pd.DataFrame())
            self._daily[parameter, statistic] = table.reindex(self.days)
        return _select(self._daily[parameter, statistic], stations)

    def by_hour(self, table: pd.DataFrame | Array, earlier: int = 0) -> TrailingMeans:
        """Return means up to each issue's cutoff, starting up to 28 days `earlier`."""
        return TrailingMeans(_array(table), self._hour_ends[MEAN_DAYS - earlier :])

    def by_day(self, table: pd.DataFrame | Array) -> TrailingMeans:
        return TrailingMeans(_array(table), self._day_ends)

    def coordinates(self, stations: pd.Index) -> Array:
        """Return stations by latitude and longitude, with NaN where they are unknown."""
        nowhere = np.nan, np.nan
        found = [self._coordinates.get(name, nowhere) for name in stations.tolist()]
        return np.array(found, float).reshape(-1, 2)

    @cached_property
    def _coordinates(self) -> dict[str, list[float]]:
        table = self.history.stations.reindex(columns=["latitude", "longitude"])
        return dict(zip(table.index.tolist(), table.to_numpy(float).tolist(), strict=True))


def _select(table: pd.DataFrame, stations: pd.Index | None) -> pd.DataFrame:
    if stations is None:
        table = without_empty_columns(table)
        stations = sample(table.columns)
    same = stations.tolist() == table.columns.tolist()
    return table if same else table.reindex(columns=stations)


def _array(table: pd.DataFrame | Array) -> Array:
    values: Array = table.to_numpy(float) if isinstance(table, pd.DataFrame) else table
    return values


def root(concentration: Array) -> Array:
    """Return the square root, on which errors are about as large in clean air as in smog."""
    return np.sqrt(np.maximum(concentration, 0))


def trailing_mean_28d(days: Array) -> Array:
    """Return, for each row after the first `MEAN_DAYS`, the mean of that many rows before it."""
    return TrailingMeans(days, np.arange(MEAN_DAYS, len(days)))(MEAN_DAYS)


def first_known(*choices: Array) -> Array:
    """Return the first of the choices that has a value, element by element."""
    chosen = choices[0]
    for choice in choices[1:]:
        chosen = np.where(np.isnan(chosen), choice, chosen)
    return chosen


def weighted_mean(values: Array, weights: Array) -> Array:
    """Return `values @ weights` as a mean that skips NaN, and is NaN where all are."""
    known = np.isfinite(values)
    total = known.astype(float) @ weights
    return np.asarray(np.where(known, values, 0) @ weights / np.where(total > 0, total, np.nan))
