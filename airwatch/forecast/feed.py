"""Which stations are reporting, and how far their readings reach."""

from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from airwatch.averages import HOURS_A_DAY_NEEDS
from airwatch.clock import DAY, HOUR, day_start
from airwatch.history import History

LEVEL_DAYS = 28  # a station silent for longer gets no forecast
RECENT_DAYS = 60  # a level's 28 days, behind a feed that is up to 28 days late


def recent(history: History, days: int = RECENT_DAYS) -> History:
    """Return today and the `days` before it, with only the stations that have a value then."""
    first = history.today - days * DAY
    start = day_start(first.date(), history.timezone)

    def since(table: pd.DataFrame, when: datetime) -> pd.DataFrame:
        return table.loc[when:].dropna(axis=1, how="all")

    hourly = {name: since(table, start) for name, table in history.hourly.items()}
    daily = {
        name: {statistic: since(table, first) for statistic, table in tables.items()}
        for name, tables in history.daily.items()
    }
    return replace(history, hourly={n: t for n, t in hourly.items() if not t.empty}, daily=daily)


def issue_hour(history: History) -> int:
    return history.as_of.astimezone(ZoneInfo(history.timezone)).hour


def wall_clock(hours: pd.DatetimeIndex, timezone: str) -> pd.DatetimeIndex:
    return hours.tz_convert(timezone).tz_localize(None)


def stations_of(history: History, parameter: str, statistic: str) -> pd.Index:
    """Return the stations with a daily statistic of a pollutant, or hours that could give one."""
    tables = [history.hourly.get(parameter), history.daily.get(parameter, {}).get(statistic)]
    found = {s for t in tables if t is not None for s in t.columns[t.notna().any()]}
    return pd.Index(sorted(found), dtype=str)


def reach(history: History, parameter: str) -> int:
    """Return where a pollutant's readings end, in hours on the clock from today's midnight.

    At 07:00 that is 7 for a prompt feed, 5 for one two hours late, and 0 for one of daily values.
    It is the hour that a quarter of the stations have got to, so that neither one early station
    nor several silent ones decide it.
    """
    history = recent(history, LEVEL_DAYS)
    hourly = history.hourly.get(parameter, pd.DataFrame())
    daily = history.daily.get(parameter, {}).get("mean", pd.DataFrame())
    ends = []
    if not hourly.empty:
        ends.append(wall_clock(hourly.index, history.timezone)[_last_row(hourly)] + HOUR)
    if not daily.empty:
        end = daily.index[_last_row(daily)] + DAY
        # A day has its mean before its last hours are in. Beyond that, it came as a daily value.
        if not ends or end - ends[0] > (24 - HOURS_A_DAY_NEEDS) * HOUR:
            ends.append(end)
    return int((max(ends) - history.today) // HOUR) if ends else issue_hour(history)


def _last_row(table: pd.DataFrame) -> int:
    rows = len(table) - 1 - table.notna().to_numpy()[::-1].argmax(axis=0)
    return int(np.quantile(rows, 0.75, method="higher"))
