"""Sensors' calibrations, and keeping the stored values true to them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from datetime import UTC, datetime

import pandas as pd
from duckdb import DuckDBPyConnection as Connection

from airwatch.errors import AirwatchError
from airwatch.quality.calibration import Calibration, Correction
from airwatch.store import daily
from airwatch.store.instrument_priority import PRECEDENCE
from airwatch.store.schema import records, scalar

KEY = "series, start, minutes"
SAME = "(m.series, m.start, m.minutes) = (u.series, u.start, u.minutes)"
LISTED = """SELECT calibration, station, instrument, parameter, since, reference_station,
    round(rmse_before, 2) AS rmse_before, round(rmse_after, 2) AS rmse_after,
    undone IS NOT NULL AS undone FROM calibrations ORDER BY calibration"""


@dataclass(frozen=True)
class Series:
    station: str
    instrument: str
    parameter: str
    low_cost: bool
    modelled: bool

    def __str__(self) -> str:
        return f"{self.station} ({self.instrument})"


def series_at(con: Connection, station: str, parameter: str) -> list[Series]:
    """Return a station's instruments for a parameter, in their precedence."""
    query = f"""SELECT * EXCLUDE (series) FROM store.series WHERE station = ? AND parameter = ?
        ORDER BY {PRECEDENCE}"""
    return [Series(**row) for row in records(con, query, [station, parameter])]


def hours(con: Connection, series: Series) -> pd.DataFrame:
    """Return the usable hours by `start`: their `value`, `flag`, and value as `delivered`."""
    query = f"""SELECT start, value, flag, coalesce(delivered, value) AS delivered
        FROM readings JOIN store.series USING (station, instrument, parameter)
        LEFT JOIN store.uncalibrated USING ({KEY})
        WHERE station = ? AND instrument = ? AND parameter = ? AND minutes = 60
            AND flag <> 'invalid' ORDER BY start"""
    names = [series.station, series.instrument, series.parameter]
    return con.execute(query, names).df().set_index("start")


def save(
    con: Connection,
    fit: Calibration,
    sensor: Series,
    reference: Series,
    humidity: Series | None,
    since: datetime,
) -> int:
    """Store a calibration, correct the readings from `since` on, and return its number."""
    number: int = scalar(con, "SELECT coalesce(max(calibration), 0) + 1 FROM store.calibrations")
    row = {"calibration": number, "parameter": sensor.parameter, "since": since}
    row |= {"first": fit.first, "tested_from": fit.tested_from, "last": fit.last}
    row |= {"saved": datetime.now(UTC), **vars(fit.correction)}
    for role, series in (("", sensor), ("reference_", reference), ("humidity_", humidity)):
        if series:
            row |= {f"{role}station": series.station, f"{role}instrument": series.instrument}
    for when, score in (("before", fit.before), ("after", fit.after)):
        row |= {f"{name}_{when}": figure for name, figure in vars(score).items()}
    con.register("calibration", pd.DataFrame([row]))
    con.execute("INSERT INTO store.calibrations BY NAME FROM calibration")
    _renew(con, number)
    return number


def undo(con: Connection, number: int) -> None:
    """Take a calibration back. Its readings fall to the one before it, if there is one."""
    query = "UPDATE store.calibrations SET undone = now() WHERE calibration = ? AND undone IS NULL"
    if not scalar(con, query, [number]):
        raise AirwatchError(
            f"There is no calibration {number} in force. `airwatch calibrations` lists them."
        )
    _renew(con, number)


@contextmanager
def set_aside(con: Connection, touched: str, parameters: object = None) -> Iterator[None]:
    """Show the readings as they were delivered, and afterwards correct whatever is then stored.

    `touched` is a query for the `station` and `start` of all that may change meanwhile. Merging
    thus compares like with like, and a humidity that comes late or is revised takes effect.
    """
    if not scalar(con, "SELECT count(*) FROM store.calibrations"):
        yield
        return
    # An hour begins before its samples do.
    con.execute(
        f"""CREATE OR REPLACE TEMP TABLE scope AS
        SELECT c.station, instrument, parameter,
            min(t.first) - INTERVAL 1 HOUR AS first, max(t.last) AS last
        FROM (
            SELECT station, min(start) AS first, max(start) AS last FROM ({touched}) GROUP BY ALL
        ) t JOIN store.calibrations c ON t.station IN (c.station, c.humidity_station)
        GROUP BY ALL""",
        parameters,
    )
    bounds = con.execute("SELECT min(first), max(last) FROM scope").fetchall()[0]
    if bounds[0] is None:
        yield
        return
    _restore(con, bounds)
    yield
    _correct(con, bounds)
    daily.refresh(con, changed="(FROM lifted UNION ALL BY NAME FROM corrected)")


def recognise_own(con: Connection) -> None:
    """Turn corrected values in `incoming`, as from an export, back into the delivered ones."""
    if scalar(con, "SELECT count(*) FROM store.uncalibrated"):
        con.execute(
            f"""UPDATE incoming m
            SET value = delivered, raw_value = nullif(u.raw_value, delivered), raw_unit = u.raw_unit
            FROM (FROM store.uncalibrated JOIN store.measurements USING ({KEY})) u
            WHERE {SAME} AND m.value = u.value AND m.raw_value IS NULL AND u.value > 0"""
        )


def _renew(con: Connection, number: int) -> None:
    touched = """SELECT station, unnest([since, TIMESTAMPTZ '9999-01-01']) AS start
        FROM store.calibrations WHERE calibration = ?"""
    with set_aside(con, touched, [number]):
        pass


def _restore(con: Connection, bounds: tuple[datetime, ...]) -> None:
    con.execute(
        """CREATE OR REPLACE TEMP TABLE lifted AS
        SELECT u.* FROM store.uncalibrated u JOIN store.series USING (series)
        JOIN scope USING (station, instrument, parameter)
        WHERE start BETWEEN first AND last AND start BETWEEN ? AND ?""",
        bounds,
    )
    for statement in (
        "UPDATE store.measurements m SET value = delivered, "
        "raw_value = nullif(raw_value, delivered) FROM lifted u",
        "DELETE FROM store.uncalibrated m USING lifted u",
    ):
        con.execute(f"{statement} WHERE {SAME} AND m.start BETWEEN ? AND ?", bounds)


def _correct(con: Connection, bounds: tuple[datetime, ...]) -> None:
    """Give each reading in `scope` the calibration with the latest date that it has reached."""
    rows = con.execute(
        f"""WITH near AS (
            FROM store.measurements JOIN store.series USING (series)
            WHERE start BETWEEN $1 AND $2 AND flag <> 'invalid'
        ), due AS (
            SELECT {KEY}, value AS sensor, calibration, humidity_station, humidity_instrument
            FROM near JOIN scope s USING (station, instrument, parameter)
            JOIN store.calibrations USING (station, instrument, parameter)
            WHERE undone IS NULL AND start >= since AND start BETWEEN s.first AND s.last
            QUALIFY row_number() OVER (PARTITION BY {KEY} ORDER BY since DESC, calibration DESC) = 1
        )
        SELECT d.series, d.start, d.minutes, sensor, calibration, h.value AS humidity FROM due d
        LEFT JOIN (FROM near WHERE parameter = 'humidity') h
            ON h.station = humidity_station AND h.instrument = humidity_instrument
            AND h.start = d.start AND h.minutes = d.minutes""",
        bounds,
    ).df()
    names = ", ".join(field.name for field in fields(Correction))
    saved = con.execute(f"SELECT calibration, {names} FROM store.calibrations").fetchall()
    corrections = {number: Correction(*terms) for number, *terms in saved}
    rows["value"] = 0.0
    for number, group in rows.groupby("calibration"):
        rows.loc[group.index, "value"] = corrections[number].apply(group).round(6)
    con.register("corrected", rows)
    con.execute(f"INSERT INTO store.uncalibrated SELECT {KEY}, sensor FROM corrected")
    con.execute(
        f"""UPDATE store.measurements m SET value = u.value, raw_value = coalesce(raw_value, sensor)
        FROM corrected u WHERE {SAME} AND m.start BETWEEN ? AND ?""",
        bounds,
    )
