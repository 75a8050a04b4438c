"""Reporting areas, their advisories, and the level that each destination has been told."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import pandas as pd
from duckdb import DuckDBPyConnection as Connection

from airwatch.advisories.changes import Advisory
from airwatch.clock import Moment
from airwatch.events.event import REVISABLE
from airwatch.store.schema import insert, next_numbers, records, scalar


def load_areas(con: Connection) -> pd.DataFrame:
    return con.execute("FROM store.areas ORDER BY station").df().set_index("station")


def save_areas(con: Connection, areas: pd.DataFrame) -> None:
    con.register("grouped", areas.rename_axis("station").reset_index())
    if con.execute("FROM grouped EXCEPT FROM store.areas LIMIT 1").fetchall():
        con.execute(
            """DELETE FROM store.areas WHERE station IN (SELECT station FROM grouped);
            INSERT INTO store.areas BY NAME FROM grouped"""
        )


def add(con: Connection, advisories: Sequence[Advisory], rehearsal: bool) -> None:
    numbers = next_numbers(con, "store.advisory_ids", len(advisories))
    rows = [
        vars(advisory) | {"id": number, "rehearsal": rehearsal}
        for advisory, number in zip(advisories, numbers, strict=True)
    ]
    insert(con, "store.advisories", rows)


def latest(con: Connection, moment: Moment, by_hand: bool = False) -> dict[str, Advisory]:
    """Return each area's last advisory, or its last one from a person."""
    rows = records(
        con,
        f"""SELECT * EXCLUDE (rehearsal) FROM store.advisories
        WHERE rehearsal = $rehearsal AND issued BETWEEN ({_FIRST}) AND $as_of
            {"AND made_by IS NOT NULL" * by_hand}
        QUALIFY row_number() OVER (PARTITION BY area ORDER BY issued DESC, id DESC) = 1
        ORDER BY area""",
        vars(moment),
    )
    return {row["area"]: _advisory(row) for row in rows}


def has_later_run(con: Connection, moment: Moment) -> bool:
    """Return whether a live advisory of a later hour has already been issued."""
    query = "SELECT count(*) FROM store.advisories WHERE NOT rehearsal AND issued > ?"
    return not moment.rehearsal and bool(scalar(con, query, [moment.as_of]))


def told(
    con: Connection, destination: str | None, moment: Moment, since: datetime | None = None
) -> dict[str, tuple[int, int | None]]:
    """Return the level and the advisory of which a destination last heard, for each area.

    With `since`, it is the last forecast warning after that time. A message that still waits for
    the morning or for approval has told nobody, and can yet be replaced.
    """
    rows = con.execute(
        f"""SELECT area, a.level, advisory
        FROM store.area_alerts a JOIN store.outbox o ON o.id = a.alert
        WHERE destination IS NOT DISTINCT FROM $destination AND rehearsal = $rehearsal
            AND created BETWEEN ({_FIRST}) AND $as_of
            AND CASE WHEN $since::TIMESTAMPTZ IS NULL
                THEN rule = 'episode' AND status NOT IN ('held', 'draft')
                ELSE rule = 'forecast' AND created > $since END
            AND NOT (status IN ('expired', 'superseded') AND len(reached) = 0)
        QUALIFY row_number() OVER (PARTITION BY area ORDER BY created DESC, alert DESC) = 1""",
        vars(moment) | {"destination": destination, "since": since},
    ).fetchall()
    return {area: (level, advisory) for area, level, advisory in rows}


def transfer(con: Connection, old: str, new: str, rehearsal: bool) -> None:
    """Count what was said of an area that is no more as said of one that has its stations."""
    con.execute(
        """INSERT INTO store.area_alerts SELECT * REPLACE ($new AS area) FROM store.area_alerts
        WHERE area = $old
            AND alert IN (SELECT id FROM store.outbox WHERE rehearsal = $rehearsal)""",
        {"old": old, "new": new, "rehearsal": rehearsal},
    )


def _advisory(row: dict[str, Any]) -> Advisory:
    return Advisory(stations=tuple(row.pop("stations")), **row)


# Rehearsals go on from each other, unless weeks lie between them. Live runs always do.
_FIRST = f"""SELECT coalesce(max(as_of), '-infinity') FROM (
    SELECT as_of, as_of - lag(as_of) OVER (ORDER BY as_of) AS pause FROM (
        SELECT as_of FROM store.runs WHERE $rehearsal AND rehearsal AND as_of < $as_of
        UNION ALL SELECT $as_of
    )) WHERE pause > INTERVAL {REVISABLE.days} DAY"""
