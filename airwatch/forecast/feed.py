"""Which stations are reporting, and where their readings end."""

from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from airwatch.clock import DAY, HOUR, day_start
from airwatch.timeseries.averages import HOURS_A_DAY_NEEDS
from airwatch.timeseries.history import History

MEAN_DAYS = 28  # of a station's running mean; one that is silent for longer gets no forecast
SAMPLE = 100  # stations that stand for a larger network


def issue_hour(history: History) -> int:
    return history.as_of.astimezone(ZoneInfo(history.timezone)).hour


def wall_clock(hours: pd.DatetimeIndex, timezone: str) -> pd.DatetimeIndex:
    return hours.tz_convert(timezone).tz_localize(None)


def last_complete_day(day: pd.Timestamp, data_cutoff: int) -> pd.Timestamp:
    """Return the last full day of readings that end `data_cutoff` hours after `day` starts."""
    return day + (data_cutoff // 24 - 1) * DAY


def sample(stations: pd.Index) -> pd.Index:
    """Return at most `SAMPLE` stations, spread evenly over the list."""
    if len(stations) <= SAMPLE:
        return stations
    return stations[np.linspace(0, len(stations) - 1, SAMPLE, dtype=int)]


def stations_of(history: History, parameter: str, statistic: str, days: int) -> pd.Index:
    """Return the stations with a statistic in the last `days`, or hours that could give one."""
    tables = _recent_tables(history, parameter, statistic, days)
    return pd.Index(sorted({name for table in tables for name in table.columns.tolist()}), str)


def data_cutoff(history: History, parameter: str) -> int:
    """Return where a pollutant's readings end, in hours on the clock from today's midnight.

    At 07:00 that is 7 for a prompt feed, 5 for one two hours late, and 0 for one of daily values.
    It is the hour that a quarter of the stations have got to, so that neither one early station
    nor several silent ones decide it.
    """
    hourly, daily = _recent_tables(history, parameter, "mean", MEAN_DAYS)
    ends = []
    if not hourly.empty:
        ends.append(_last_reported(hourly).tz_convert(history.timezone).tz_localize(None) + HOUR)
    if not daily.empty:
        end = _last_reported(daily) + DAY
        # A day has its mean before its last hours are in. Beyond that, it came as a daily value.
        if not ends or end - ends[0] > (24 - HOURS_A_DAY_NEEDS) * HOUR:
            ends.append(end)
    return int((max(ends) - history.today) // HOUR) if ends else issue_hour(history)


def without_empty_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table less its empty columns."""
    has_values = np.isfinite(table.to_numpy(float)).any(axis=0)
    return table if has_values.all() else table.loc[:, has_values]


def _recent_tables(
    history: History, parameter: str, statistic: str, days: int
) -> list[pd.DataFrame]:
    """Return the hours and the days of today and the `days` before it."""
    first = history.today - days * DAY
    tables = history.hourly.get(parameter), history.daily.get(parameter, {}).get(statistic)
    starts = day_start(first.date(), history.timezone), first
    return [
        pd.DataFrame()
        if table is None
        else without_empty_columns(table.iloc[table.index.searchsorted(start) :])
        for table, start in zip(tables, starts, strict=True)
    ]


def _last_reported(table: pd.DataFrame) -> pd.Timestamp:
    rows = np.sort(len(table) - 1 - np.isfinite(table.to_numpy(float))[::-1].argmax(axis=0))
    return table.index[rows[int(np.ceil(0.75 * (len(rows) - 1)))]]
