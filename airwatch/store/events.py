"""Recorded events, and the flags that faults put on readings."""

import json
from collections.abc import Iterable
from datetime import datetime

from duckdb import DuckDBPyConnection as Connection

from airwatch.clock import Moment
from airwatch.events import Event
from airwatch.store.schema import records, scalar
from airwatch.store.speaking import PRECEDENCE


def load(
    con: Connection, moment: Moment, since: datetime, kinds: list[str] | None = None
) -> list[Event]:
    """Return the events known at a moment that were not over and settled before `since`."""
    rows = records(
        con,
        """SELECT * EXCLUDE (rehearsal, updated) FROM store.events
        WHERE rehearsal = $rehearsal AND started <= $as_of
            AND (ended IS NULL OR ended >= $since
                OR id IN (SELECT event FROM store.told WHERE NOT settled))
            AND coalesce(list_contains($kinds::TEXT[], kind), true)
        ORDER BY started, id""",
        vars(moment) | {"since": since, "kinds": kinds},
    )
    return [
        Event(stations=tuple(row.pop("stations")), facts=json.loads(row.pop("facts")), **row)
        for row in rows
    ]


def save(con: Connection, events: Iterable[Event], moment: Moment) -> None:
    rows = [
        vars(event)
        | {"stations": list(event.stations), "facts": json.dumps(event.facts), "cleared": None}
        for event in events
    ]
    if rows:
        con.execute("DELETE FROM store.events WHERE id IN ?", [[row["id"] or 0 for row in rows]])
        con.execute(
            """INSERT INTO store.events BY NAME
            SELECT * EXCLUDE (told, settled, cleared)
                REPLACE (coalesce(id, nextval('store.event_ids')) AS id),
                ? AS updated, ? AS rehearsal
            FROM (SELECT unnest(?, max_depth := 2))""",
            [moment.as_of, moment.rehearsal, rows],
        )


def is_overtaken(con: Connection, moment: Moment) -> bool:
    """Return whether a live run of a later hour has already been at the events."""
    query = "SELECT count(*) FROM store.events WHERE NOT rehearsal AND updated > ?"
    return not moment.rehearsal and bool(scalar(con, query, [moment.as_of]))


def forget_hindsight(con: Connection, as_of: datetime) -> None:
    """Drop what rehearsals of a later time concluded about events that had begun by `as_of`."""
    hindsight = "FROM store.events WHERE rehearsal AND started <= $1 AND updated > $1"
    con.execute(
        f"""DELETE FROM store.outbox
        WHERE rehearsal AND list_has_any(events, (SELECT list(id) {hindsight}))""",
        [as_of],
    )
    con.execute(f"DELETE {hindsight}", [as_of])


def forget_rehearsals(con: Connection, start: datetime, end: datetime) -> None:
    """Drop what earlier rehearsals recorded of a period, before it is lived through again."""
    forget_hindsight(con, start)
    for table, time in (
        ("events", "updated"), ("outbox", "created"), ("forecasts", "issued"),
        ("models", "created"), ("runs", "as_of"),
    ):  # fmt: skip
        query = f"DELETE FROM store.{table} WHERE rehearsal AND {time} BETWEEN ? AND ?"
        con.execute(query, [start, end])
    con.execute("DELETE FROM store.told WHERE event NOT IN (SELECT id FROM store.events)")


def is_revised(con: Connection, fault: Event) -> bool:
    """Return whether any of the station's readings during a fault have been replaced."""
    query = """SELECT count(*) FROM store.superseded JOIN store.series USING (series)
        WHERE station = ? AND start >= ? AND start < ?"""
    return bool(scalar(con, query, [fault.station, fault.started, fault.ended or fault.seen]))


def flag_fault(con: Connection, fault: Event, as_of: datetime) -> None:
    """Mark the hours of a saved fault suspect, on the instrument that spoke for the station."""
    if fault.ended:  # it may turn out to have ended before the last run, or never to have been
        con.execute(
            """DELETE FROM store.flags f WHERE start >= $3 AND series IN (
                SELECT series FROM store.series WHERE station = $1 AND parameter = $2)
            AND NOT EXISTS (FROM store.events WHERE station = $1 AND parameter = $2
                AND kind = 'fault' AND NOT rehearsal AND NOT retracted
                AND f.start >= started AND (ended IS NULL OR f.start < ended))""",
            [fault.station, fault.parameter, fault.started],
        )
    if fault.retracted:
        return
    con.execute(
        f"""INSERT INTO store.flags SELECT series, start, minutes, 'suspect', $reason, $as_of FROM (
            FROM store.measurements JOIN store.series USING (series)
            WHERE station = $station AND parameter = $parameter
                AND flag <> 'invalid' AND start >= $started AND start < $ended
            QUALIFY row_number() OVER (PARTITION BY start, minutes ORDER BY {PRECEDENCE}) = 1
        ) ANTI JOIN store.flags USING (series, start, minutes)""",
        {
            "station": fault.station,
            "parameter": fault.parameter,
            "started": fault.started,
            "ended": fault.ended or as_of,
            "reason": fault.detail,
            "as_of": as_of,
        },
    )
