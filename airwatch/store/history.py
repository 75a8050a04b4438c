"""Loading what was known at a given time."""

from datetime import date, datetime

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection as Connection

from airwatch.clock import DAY, day_start, local_day
from airwatch.history import History
from airwatch.parameters import POLLUTANTS, STATISTICS
from airwatch.store import stations as places
from airwatch.store import weather
from airwatch.store.schema import scalar, timezone
from airwatch.store.speaking import all_series, hourly_table

SHORTEST = 90  # days that a table covers even when the network is younger


def load(con: Connection, as_of: datetime, days: int, hourly_days: int | None = None) -> History:
    """Return the last `days` whole days, and hours for the last `hourly_days` and today."""
    zone = timezone(con)
    today = local_day(as_of, zone)
    if days > SHORTEST:
        oldest = scalar(con, "SELECT min(day) FROM store.daily") or today
        days = min(days, max(SHORTEST, (today - oldest).days))
    start = day_start(today - min(days, days if hourly_days is None else hourly_days) * DAY, zone)

    hourly, daily = {}, {}
    for parameter, series in all_series(con).groupby("parameter"):
        hours = hourly_table(con, series, start, as_of)[parameter]
        tables = _daily_tables(con, parameter, hours.columns, today - days * DAY, today)
        by_hour = hours.notna().any()
        measured = by_hour | tables["mean"].notna().any()
        if by_hour.any():
            hourly[parameter] = hours.loc[:, by_hour]
        if measured.any():
            daily[parameter] = {name: table.loc[:, measured] for name, table in tables.items()}
    stations = places.load(con).set_index("station")
    flagged, forecast = _flagged(con, start, as_of), weather.as_issued(con, start, as_of)
    return History(as_of, zone, stations, hourly, daily, flagged, forecast)


def newest(con: Connection, as_of: datetime) -> datetime | None:
    """Return the end of the newest pollutant reading that had ended by `as_of`."""
    query = """SELECT max(start + to_minutes(minutes)) FROM store.measurements
        SEMI JOIN (FROM store.series WHERE list_contains($pollutants, parameter)) USING (series)
        WHERE start BETWEEN $since AND $as_of AND start + to_minutes(minutes) <= $as_of"""
    # Looking at the last week first spares a scan of the whole history.
    for since in (as_of - 7 * DAY, as_of.replace(year=1800, day=1)):
        arguments = {"pollutants": list(POLLUTANTS), "since": since, "as_of": as_of}
        end: datetime | None = scalar(con, query, arguments)
        if end:
            return end
    return None


def days_with_data(con: Connection, as_of: datetime, days: int) -> dict[str, int]:
    """Return, for each parameter, how many of the last `days` have a daily mean somewhere."""
    today = local_day(as_of, timezone(con))
    query = """SELECT parameter, count(DISTINCT day) FROM store.daily
        WHERE mean IS NOT NULL AND day >= ? AND day < ? GROUP BY parameter"""
    return dict(con.execute(query, [today - days * DAY, today]).fetchall())


def has_peaks(con: Connection, parameter: str) -> bool:
    query = "SELECT count(max_8h) FROM store.daily WHERE parameter = ?"
    return bool(scalar(con, query, [parameter]))


def _flagged(con: Connection, start: datetime, as_of: datetime) -> pd.DataFrame:
    """An hour that is short of samples is no sign of a fault, nor is one that people ruled on."""
    return con.execute(
        """SELECT station, parameter, start, minutes, value, flag, reason
        FROM store.judged JOIN store.series USING (series)
        WHERE start BETWEEN $1 AND $2 AND start + to_minutes(minutes) <= $2 AND flag <> 'ok'
            AND NOT ruled AND list_contains($3, parameter)
            AND NOT starts_with(reason, 'Its samples cover')
        ORDER BY start""",
        [start, as_of, list(POLLUTANTS)],
    ).df()


def _daily_tables(
    con: Connection, parameter: str, stations: pd.Index, first: date, today: date
) -> dict[str, pd.DataFrame]:
    con.register("slots", pd.DataFrame({"station": stations, "slot": range(len(stations))}))
    found = con.execute(
        """SELECT day - $first AS day, slot, mean, max_1h, max_8h
        FROM store.daily JOIN slots USING (station)
        WHERE parameter = $parameter AND daily.day >= $first AND daily.day < $today""",
        {"parameter": parameter, "first": first, "today": today},
    ).df()
    days = pd.date_range(first, today - DAY, unit="us")
    tables = {}
    for name in STATISTICS:
        values = np.full((len(days), len(stations)), np.nan)
        values[found["day"], found["slot"]] = found[name]
        tables[name] = pd.DataFrame(values, days, stations)
    return tables
