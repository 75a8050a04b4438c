"""A history as it looked on each of a run of issue days, cut where the readings then ended."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from airwatch.clock import DAY, HOUR, day_start
from airwatch.forecast.feed import LEVEL_DAYS, last_whole_day, measured, sample, wall_clock
from airwatch.timeseries.history import History

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Windows:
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


class View:
    """The issue days from `first` to today, each with readings up to `reach` hours into it."""

    def __init__(self, history: History, first: pd.Timestamp, reach: int) -> None:
        self.history, self.reach = history, reach
        self.issues = pd.date_range(first, history.today, unit="us")
        whole = last_whole_day(self.issues, reach)
        self.days = pd.date_range(whole[0] - LEVEL_DAYS * DAY, history.today + 2 * DAY, unit="us")
        self._day_ends = self.days.searchsorted(whole, side="right")
        self._daily: dict[tuple[str, str], pd.DataFrame] = {}

        hours = history.hours if history.hourly else pd.DatetimeIndex([], tz="UTC")
        self._first_hour = hours.searchsorted(day_start(self.days[0].date(), history.timezone))
        self.hours = hours[self._first_hour :]
        clock = np.maximum.accumulate(wall_clock(self.hours, history.timezone).to_numpy())
        issues = pd.date_range(first - LEVEL_DAYS * DAY, history.today, unit="us")
        self._hour_ends = np.searchsorted(clock, (issues + reach * HOUR).to_numpy())

    def hourly(self, parameter: str, stations: pd.Index | None = None) -> pd.DataFrame:
        """Return the hours of some stations, by default of those that stand for the network."""
        if parameter not in self.history.hourly:
            return pd.DataFrame(np.nan, self.hours, [] if stations is None else stations)
        return _of(self.history.hourly[parameter].iloc[self._first_hour :], stations)

    def daily(
        self, parameter: str, statistic: str = "mean", stations: pd.Index | None = None
    ) -> pd.DataFrame:
        if (parameter, statistic) not in self._daily:
            table = self.history.daily.get(parameter, {}).get(statistic, pd.DataFrame())
            self._daily[parameter, statistic] = table.reindex(self.days)
        return _of(self._daily[parameter, statistic], stations)

    def by_hour(self, table: pd.DataFrame | Array, earlier: int = 0) -> Windows:
        """Return windows for each issue day, after those of up to `LEVEL_DAYS` `earlier` days."""
        return Windows(_array(table), self._hour_ends[LEVEL_DAYS - earlier :])

    def by_day(self, table: pd.DataFrame | Array) -> Windows:
        return Windows(_array(table), self._day_ends)

    def places(self, stations: pd.Index) -> Array:
        """Return stations by latitude and longitude, with NaN where they are unknown."""
        nowhere = np.nan, np.nan
        found = [self._places.get(name, nowhere) for name in stations.tolist()]
        return np.array(found, float).reshape(-1, 2)

    @cached_property
    def _places(self) -> dict[str, list[float]]:
        table = self.history.stations.reindex(columns=["latitude", "longitude"])
        return dict(zip(table.index.tolist(), table.to_numpy(float).tolist(), strict=True))


def _of(table: pd.DataFrame, stations: pd.Index | None) -> pd.DataFrame:
    if stations is None:
        table = measured(table)
        stations = sample(table.columns)
    same = stations.tolist() == table.columns.tolist()
    return table if same else table.reindex(columns=stations)


def _array(table: pd.DataFrame | Array) -> Array:
    values: Array = table.to_numpy(float) if isinstance(table, pd.DataFrame) else table
    return values


def root(concentration: Array) -> Array:
    """Return the square root, on which errors are about as large in clean air as in smog."""
    return np.sqrt(np.maximum(concentration, 0))


def earlier_mean(days: Array) -> Array:
    """Return, for each row after the first `LEVEL_DAYS`, the mean of that many rows before it."""
    return Windows(days, np.arange(LEVEL_DAYS, len(days)))(LEVEL_DAYS)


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
