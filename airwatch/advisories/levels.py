"""Each pollutant's real-time level, hour by hour, at every station and in every area."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from airwatch.quality.broken import Screened
from airwatch.quality.checks import SPIKE
from airwatch.standards import Index
from airwatch.standards.realtime import Array, Means, daily_means, realtime_means
from airwatch.timeseries.averages import local_days

CURRENT_HOURS = 3  # for which an hourly value is current after its hour has ended
CURRENT_DAILY_HOURS = 4 * 24  # and a daily value
LONGEST_GAP = 2  # hours, across which a reading still has one beside it
AGREES = 0.5  # the share of a low-cost sensor's value that a second station must read

Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Grid:
    """The hours, and the stations in the order of their areas, that every table here has."""

    hours: pd.DatetimeIndex
    stations: list[str]
    areas: list[str]
    area_of: Integers  # the number of each station's

    @classmethod
    def of(cls, hours: pd.DatetimeIndex, areas: pd.Series) -> "Grid":
        ordered = areas.sort_values(kind="stable")
        numbers, names = pd.factorize(ordered)
        return cls(hours, ordered.index.tolist(), names.tolist(), numbers)

    @cached_property
    def column(self) -> dict[str, int]:
        return {station: number for number, station in enumerate(self.stations)}

    @cached_property
    def area_number(self) -> dict[str, int]:
        return {area: number for number, area in enumerate(self.areas)}

    @cached_property
    def _edges(self) -> list[int]:
        return list(self.area_of.searchsorted(np.arange(len(self.areas) + 1)).tolist())

    def columns(self, area: int) -> slice:
        return slice(self._edges[area], self._edges[area + 1])

    def by_area(self, combine: np.ufunc, table: np.ndarray) -> np.ndarray:
        return np.asarray(combine.reduceat(table, self._edges[:-1], axis=1))

    def over_area(self, combine: np.ufunc, table: np.ndarray) -> np.ndarray:
        """Return, for each station, the combined values of its area."""
        return self.by_area(combine, table)[:, self.area_of]


@dataclass(frozen=True)
class Levels:
    """One pollutant, as hours by stations. A value stays for as long as it is current.

    Attributes
    ----------
    means
        The means that the index judges. `chosen` says which of them gives `value` and `level`.
    measured
        The row of the newest reading behind each value, or -1 where there is no current one.
    counts
        Whether the station's value can set its area's level.
    measures, is_daily
        Whether each station has had readings in the last weeks, and whether only daily ones.
    """

    means: list[Means]
    chosen: Integers
    value: Array
    level: Integers
    measured: Integers
    counts: Mask
    measures: Mask
    is_daily: Mask

    @property
    def fresh(self) -> Mask:
        return np.asarray(self.measured == np.arange(len(self.measured))[:, None])


def station_levels(screened: Screened, index: Index, grid: Grid) -> dict[str, Levels]:
    """Return the levels that the index's real-time rule gives each pollutant."""
    levels = {
        parameter: _levels(screened, index, grid, parameter)
        for parameter in screened.readings.pollutants
        if parameter in index.pollutants
    }
    if not (levels and index.edition.risks):
        return levels
    # In an additive index, the pollutant that adds most bears the level of the sum.
    summed = {
        name: np.where(each.is_daily, np.nan, each.means[0].values) for name, each in levels.items()
    }
    total, leader = index.summed_levels(summed)
    return {
        name: replace(each, level=np.maximum(each.level, np.where(leader == n, total, 0)))
        for n, (name, each) in enumerate(levels.items())
    }


def without_lone_spikes(screened: Screened, grid: Grid) -> Screened:
    """Return the readings with each hour that nothing bears out lowered to the hours beside it.

    One such hour would hold a running mean up for hours. The newest waits for the next to come.
    """
    hourly = dict(screened.readings.hourly)
    for parameter in screened.at_ceiling:
        table = hourly[parameter].iloc[-len(grid.hours) :].reindex(columns=grid.stations)
        values = table.to_numpy()
        before = table.ffill(limit=LONGEST_GAP).shift().to_numpy()
        beside = np.fmax(before, table.bfill(limit=LONGEST_GAP).shift(-1).to_numpy())
        # The floor keeps noise round zero from looking like a leap.
        lone = values > SPIKE * np.fmax(beside, 5)
        highest = grid.over_area(np.fmax, values)
        lone &= (values == highest) & (grid.over_area(np.add, 1 * (values >= highest / 3)) == 1)
        hourly[parameter] = table.mask(lone, beside)[hourly[parameter].columns]
    return replace(screened, readings=replace(screened.readings, hourly=hourly))


def _levels(screened: Screened, index: Index, grid: Grid, parameter: str) -> Levels:
    history, rows = screened.readings, len(grid.hours)
    hourly = history.hourly.get(parameter, pd.DataFrame(index=grid.hours))
    daily = history.daily[parameter]["mean"].drop(columns=hourly.columns)
    stations = pd.Index(grid.stations)
    is_daily, columns = stations.isin(daily.columns), stations.get_indexer(hourly.columns)
    measures = stations.isin(history.daily[parameter]["mean"].columns)

    def to_tables(table: np.ndarray | None, blank: float | bool) -> np.ndarray:
        whole = np.full((rows, len(grid.stations)), blank)
        if table is not None:
            whole[:, columns] = table[-rows:]
        return whole

    capped = to_tables(screened.at_ceiling.get(parameter), False)
    means = realtime_means(index, parameter, to_tables(hourly.to_numpy(float), np.nan))
    means = [each._replace(at_least=each.at_least | capped) for each in means]
    if is_daily.any():
        days = daily.reindex(local_days(grid.hours, history.timezone), columns=grid.stations)
        means.append(daily_means(index, parameter, days.to_numpy(float)))

    rated = np.array([index.levels(parameter, each.values, each.hours) for each in means])
    # An hour's peak can raise a level, but cannot call the air clean without the usual mean.
    if len(means) - is_daily.any() > 1:
        rated[:, (rated[0] == 0) & ~is_daily & (rated.max(axis=0) < index.alert_level)] = 0
    each_row = np.arange(rows)[:, None]
    newest = np.maximum.accumulate(np.where(rated.any(axis=0), each_row, -1), axis=0)
    lasts = np.where(is_daily, CURRENT_DAILY_HOURS, CURRENT_HOURS)
    current = (newest >= 0) & (each_row - newest <= lasts)
    cells = newest, np.arange(len(grid.stations))

    def carried(table: np.ndarray, blank: float | bool) -> np.ndarray:
        return np.where(current, table[cells], blank)

    means = [each._replace(values=carried(each.values, np.nan)) for each in means]
    chosen = rated.argmax(axis=0)[cells] if len(means) > 1 else np.zeros(current.shape, int)
    value = np.choose(chosen, [each.values for each in means])
    low_cost = carried(to_tables(screened.low_cost.get(parameter), False), False)
    counts = _counts(grid, value, low_cost, is_daily)
    level = carried(rated.max(axis=0), 0)
    return Levels(
        means, chosen, value, level, np.where(current, newest, -1), counts, measures, is_daily
    )


def _counts(grid: Grid, value: Array, low_cost: Mask, is_daily: Mask) -> Mask:
    """A day's value gives way to hours. The highest sensor needs a second station that agrees."""
    counts = np.isfinite(value)
    if is_daily.any():
        counts &= ~(is_daily & grid.over_area(np.logical_or, counts & ~is_daily))
    if low_cost.any():
        value = np.where(counts, value, np.nan)
        highest = grid.over_area(np.fmax, value)
        agreeing = grid.over_area(np.add, (value >= AGREES * highest).astype(int))
        alone = grid.over_area(np.add, counts.astype(int)) == 1
        counts &= ~(low_cost & (value == highest) & (agreeing == 1) & ~alone)
    return np.asarray(counts)
