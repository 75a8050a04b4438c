"""Weather forecasts, each kept with the time at which it could first be known."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pandas as pd
from duckdb import DuckDBPyConnection as Connection

from airwatch.clock import DAY
from airwatch.store.schema import scalar, timezone
from airwatch.timeseries.averages import HOURS_A_DAY_NEEDS, local_days

DAYS_AHEAD = 3


def save(con: Connection, forecasts: pd.DataFrame) -> None:
    if len(forecasts):
        con.register("issued", forecasts)
        con.execute(
            """INSERT INTO store.weather_forecasts BY NAME FROM issued
            ANTI JOIN (FROM store.weather_forecasts WHERE start >= (SELECT min(start) FROM issued))
            USING (latitude, longitude, fetched, start)"""
        )


def as_issued(con: Connection, start: datetime, as_of: datetime) -> pd.DataFrame:
    """Return `History.weather_forecasts`: each hour comes from the newest fetch by each issue."""
    if not scalar(con, "SELECT count(*) FROM store.weather_forecasts WHERE start >= ?", [start]):
        return pd.DataFrame()
    zone = timezone(con)
    now = as_of.astimezone(ZoneInfo(zone))
    # Counting days back on a local time keeps its hour when the clocks change.
    issues = pd.to_datetime([now - n * DAY for n in range((as_of - start).days + 2)], utc=True)
    issues = issues[issues >= start]
    first = pd.Timestamp(start).tz_convert("UTC").floor("h")
    hours = pd.date_range(first, issues.max() + (DAYS_AHEAD + 1) * DAY, freq="h")
    con.register("issues", pd.DataFrame({"issued": issues, "today": local_days(issues, zone)}))
    con.register("hours", pd.DataFrame({"start": hours, "day": local_days(hours, zone)}))
    return con.execute(
        """WITH wanted AS (
            SELECT issued, day, start FROM issues CROSS JOIN range($ahead) AS leads(ahead)
            JOIN hours ON day = today + to_days(ahead)
        ), newest AS (
            SELECT latitude, longitude, issued, day, start, arg_max(COLUMNS([
                'temperature', 'humidity', 'pressure', 'rain', 'wind_speed', 'wind_direction'
            ]), fetched)
            FROM store.weather_forecasts JOIN wanted USING (start) WHERE fetched <= issued
            GROUP BY ALL
        )
        SELECT latitude, longitude, issued, day,
            avg(COLUMNS(['temperature', 'humidity', 'pressure', 'rain', 'wind_speed'])),
            avg(wind_speed * sin(radians(wind_direction))) AS wind_east,
            avg(wind_speed * cos(radians(wind_direction))) AS wind_north
        FROM newest GROUP BY ALL HAVING count(*) >= $needed ORDER BY ALL""",
        {"ahead": DAYS_AHEAD, "needed": HOURS_A_DAY_NEEDS},
    ).df()
