"""What the site asks of the database, beside the history and the events."""

from datetime import date
from typing import Any

import pandas as pd
from duckdb import DuckDBPyConnection as Connection

from airwatch.clock import DAY, Moment
from airwatch.store.schema import records, scalar

VERIFIED_DAYS = 90


def verified(con: Connection, moment: Moment, today: date) -> pd.DataFrame:
    """Return each past day's forecasts beside what was measured, as means over the stations."""
    return con.execute(
        """WITH pairs AS (
            SELECT f.*, CASE statistic WHEN 'mean' THEN mean WHEN 'max_1h' THEN max_1h
                ELSE max_8h END AS before
            FROM forecasts f JOIN store.daily d
                ON (d.station, d.parameter, d.day) = (f.station, f.parameter, f.day - f.lead)
            WHERE rehearsal = $rehearsal AND issued <= $as_of AND f.day >= $first AND f.day < $today
                AND d.day >= $first - 3 AND observed IS NOT NULL AND before IS NOT NULL
        )
        SELECT parameter, statistic, lead, day, count(*) AS rows, avg(forecast) AS forecast,
            avg(observed) AS observed, avg((forecast - observed) ** 2) AS squared,
            avg((before - observed) ** 2) AS persistence,
            avg((observed BETWEEN lower AND upper)::INTEGER) AS within
        FROM pairs GROUP BY ALL ORDER BY ALL""",
        vars(moment) | {"first": today - VERIFIED_DAYS * DAY, "today": today},
    ).df()


def quarantine(con: Connection) -> list[dict[str, Any]]:
    query = """SELECT source, count(*) AS count, min(reason) AS reason FROM store.quarantine
        GROUP BY source ORDER BY max(batch) DESC LIMIT 20"""
    return records(con, query)


def undelivered(con: Connection) -> int:
    return int(scalar(con, "SELECT count(*) FROM store.outbox WHERE status = 'pending'"))


def last_run(con: Connection) -> dict[str, Any] | None:
    """Return the latest run that looked at the air, a live one before any rehearsal."""
    query = """FROM store.runs WHERE flow NOT IN ('backfill', 'retrain')
        ORDER BY rehearsal, finished DESC LIMIT 1"""
    return next(iter(records(con, query)), None)
