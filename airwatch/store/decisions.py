"""What people have decided about periods of readings. Their decisions outrank the checks."""

from datetime import datetime

from duckdb import DuckDBPyConnection as Connection

from airwatch.errors import AirwatchError
from airwatch.events.decisions import Decision
from airwatch.store import daily
from airwatch.store.instrument_priority import PRECEDENCE
from airwatch.store.schema import records, scalar


def add(con: Connection, decision: Decision) -> tuple[int, int]:
    """Record a decision, and return its number and how many readings it rules on."""
    matching = """SELECT count(*) FROM store.series WHERE station = $1
        AND parameter = coalesce($2, parameter) AND instrument = coalesce($3, instrument)"""
    subject = [decision.station, decision.parameter, decision.instrument]
    if not scalar(con, matching, subject):
        raise AirwatchError(
            f"There are no readings of {', '.join(map(repr, filter(None, subject)))}. "
            "`airwatch stations` lists the stations."
        )
    number = scalar(con, "SELECT coalesce(max(id), 0) + 1 FROM store.decisions")
    con.execute(
        "INSERT INTO store.decisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, now(), NULL)",
        [number, *(value for key, value in vars(decision).items() if key != "binding")],
    )
    _recompute(con, number)
    return number, scalar(con, "SELECT count(*) FROM ruled")


def undo(con: Connection, number: int) -> None:
    query = "UPDATE store.decisions SET undone = now() WHERE id = ? AND undone IS NULL"
    if not scalar(con, query, [number]):
        raise AirwatchError(f"No decision {number} is in force. The view `decisions` has them.")
    _recompute(con, number)


def load(con: Connection, since: datetime) -> list[Decision]:
    """Return the decisions in force, oldest first."""
    rows = records(
        con,
        """SELECT * EXCLUDE (id, made, undone) FROM store.decisions
        WHERE undone IS NULL AND ended >= ? ORDER BY id""",
        [since],
    )
    return [Decision(**row, binding=_covers_station(con, Decision(**row))) for row in rows]


def _covers_station(con: Connection, decision: Decision) -> bool:
    """A cleared instrument must be the station's first. A voided one hands over to any other."""
    if decision.instrument is None:
        return True
    query = f"""SELECT list(instrument ORDER BY {PRECEDENCE}) FROM store.series
        WHERE station = ? AND parameter = coalesce(?, parameter) GROUP BY parameter"""
    ranked = con.execute(query, [decision.station, decision.parameter]).fetchall()
    compared = None if decision.action == "void" else 1
    own = [names[:compared] for (names,) in ranked if decision.instrument in names]
    return all(names == [decision.instrument] for names in own)


def calibrated(con: Connection, as_of: datetime) -> dict[tuple[str, str], datetime]:
    """Return when the latest calibration of each station's first instrument took effect."""
    query = f"""SELECT station, parameter, max(since) FROM store.calibrations SEMI JOIN (
            FROM store.series
            QUALIFY row_number() OVER (PARTITION BY station, parameter ORDER BY {PRECEDENCE}) = 1
        ) USING (station, instrument, parameter)
        WHERE undone IS NULL AND since <= ? GROUP BY ALL"""
    rows = con.execute(query, [as_of]).fetchall()
    return {(station, parameter): since for station, parameter, since in rows}


def last_change(con: Connection) -> datetime | None:
    latest: datetime | None = scalar(con, "SELECT max(greatest(made, undone)) FROM store.decisions")
    return latest


def _recompute(con: Connection, number: int) -> None:
    """Bring up to date the daily statistics that a decision touches."""
    con.execute(
        """CREATE OR REPLACE TEMP TABLE ruled AS
        SELECT series, start FROM store.measurements JOIN store.series s USING (series)
        JOIN store.decisions d ON d.id = ? AND d.station = s.station
            AND s.parameter = coalesce(d.parameter, s.parameter)
            AND s.instrument = coalesce(d.instrument, s.instrument)
            AND start >= d.started AND start < d.ended""",
        [number],
    )
    daily.refresh(con, changed="ruled")
