"""Storing a delivery of readings: once, and without losing what it replaces."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from datetime import datetime

import pandas as pd
import pyarrow as pa
from duckdb import DuckDBPyConnection as Connection

from airwatch.store import daily
from airwatch.store.schema import records, scalar, timezone

FACTS = "value, raw_value, raw_unit, ratified, flag, reason"


@dataclass(frozen=True)
class Counts:
    """What became of a delivery's values. `flagged` ones are among the added and revised."""

    added: int = 0
    revised: int = 0
    unchanged: int = 0
    quarantined: int = 0
    flagged: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in vars(self).items())


def save(
    con: Connection,
    chunks: Iterable[pa.Table],
    quarantine: pd.DataFrame,
    *,
    source: str,
    name: str,
    arrived: datetime,
) -> Counts:
    """Merge validated readings into the store, and bring the daily statistics up to date.

    A changed value supersedes the stored one, unless that is ratified and the new one is not.
    A delivery that changes nothing leaves no trace.
    """
    batch = scalar(con, "SELECT coalesce(max(batch), 0) + 1 FROM store.batches")
    con.execute("CREATE OR REPLACE TEMP TABLE rejected (line BIGINT, text TEXT, reason TEXT)")
    if len(quarantine):
        con.register("unreadable", quarantine)
        con.execute('INSERT INTO rejected SELECT line, "row", reason FROM unreadable')
    _stage(con, chunks)
    counts = Counts(unchanged=_drop_repeats(con))

    if scalar(con, "SELECT bool_or(minutes < 60) FROM incoming"):
        con.execute(
            """CREATE OR REPLACE TEMP TABLE finer AS FROM incoming WHERE minutes < 60;
            DELETE FROM incoming WHERE minutes < 60"""
        )
        # A sample's length is inferred from its file's spacing, so it is no part of its key.
        counts += _merge(con, "finer", "store.samples", "series, start", batch)
        _average_samples(con)
        _merge(con, "averaged", "store.measurements", "series, start, minutes", batch)
        daily.refresh(con, changed="averaged")
    counts += _merge(con, "incoming", "store.measurements", "series, start, minutes", batch)
    daily.refresh(con, changed="incoming")

    counts += Counts(quarantined=scalar(con, "SELECT count(*) FROM rejected"))
    newly_quarantined = scalar(
        con,
        """INSERT INTO store.quarantine SELECT $name, line, text, reason, $batch FROM rejected r
        ANTI JOIN store.quarantine q
            ON (q.source, q."row", q.reason) = ($name, r.text, r.reason)""",
        {"name": name, "batch": batch},
    )
    if counts.added or counts.revised or newly_quarantined:
        con.execute(
            "INSERT INTO store.batches VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [batch, source, name, arrived, *astuple(counts)],
        )
    return counts


def latest_batches(con: Connection, count: int = 5) -> list[dict[str, object]]:
    return records(con, "FROM store.batches ORDER BY batch DESC LIMIT ?", [count])


def _stage(con: Connection, chunks: Iterable[pa.Table]) -> None:
    """Fill the table `incoming`, and register the stations and series that are new."""
    con.execute(
        "CREATE OR REPLACE TEMP TABLE incoming AS "
        "SELECT * EXCLUDE (batch), 0::BIGINT AS position FROM store.measurements LIMIT 0"
    )
    for chunk in chunks:
        con.register("chunk", chunk)
        con.execute(
            f"""
            INSERT INTO store.series
            SELECT (SELECT coalesce(max(series), 0) FROM store.series)
                + row_number() OVER (ORDER BY station, parameter, instrument), *
            FROM (SELECT station, instrument, parameter, bool_or(low_cost) FROM chunk GROUP BY ALL)
            ANTI JOIN store.series USING (station, instrument, parameter);

            INSERT INTO incoming SELECT series, start, minutes, 1, {FACTS}, position
            FROM chunk JOIN store.series USING (station, instrument, parameter)
            """
        )
        con.unregister("chunk")
    con.execute(
        """INSERT INTO store.stations (station)
        SELECT DISTINCT station FROM store.series ANTI JOIN store.stations USING (station)"""
    )


def _drop_repeats(con: Connection) -> int:
    """Keep the last row of each key, quarantine those that disagree with it, and count the rest."""
    con.execute(
        """CREATE OR REPLACE TEMP TABLE repeats AS
        SELECT i.*, i.value <> kept.value AS disagrees, kept.raw_value AS kept_value
        FROM incoming i JOIN (
            SELECT series, start, minutes, arg_max(position, (ratified, position)) AS position,
                arg_max(value, (ratified, position)) AS value,
                arg_max(raw_value, (ratified, position)) AS raw_value
            FROM incoming SEMI JOIN (
                SELECT series, start, minutes FROM incoming GROUP BY ALL HAVING count(*) > 1
            ) USING (series, start, minutes)
            GROUP BY ALL
        ) kept USING (series, start, minutes)
        WHERE i.position <> kept.position;

        DELETE FROM incoming WHERE position IN (SELECT position FROM repeats);

        INSERT INTO rejected
        SELECT NULL, concat_ws(',', station, start, parameter, raw_value, raw_unit),
            'The same delivery also gives ' || kept_value || ' for this reading, which was kept.'
        FROM repeats JOIN store.series USING (series) WHERE disagrees"""
    )
    return int(scalar(con, "SELECT count(*) FROM repeats WHERE NOT disagrees"))


def _merge(con: Connection, new: str, table: str, key: str, batch: int) -> Counts:
    """Merge the staged table `new` into `table`, and leave in `new` only the rows that went in."""
    # The bounds let DuckDB skip the stored years that the delivery does not touch.
    bounds = con.execute(f"SELECT min(start), max(start) FROM {new}").fetchall()[0]
    con.execute(
        f"""CREATE OR REPLACE TEMP TABLE met AS
        SELECT o.*, n.position, n.ratified >= o.ratified
            AND (n.value, n.raw_value, n.raw_unit, n.ratified, n.samples, n.flag)
             <> (o.value, o.raw_value, o.raw_unit, o.ratified, o.samples, o.flag) AS revised
        FROM {table} o JOIN {new} n USING ({key}) WHERE o.start BETWEEN ? AND ?""",
        bounds,
    )
    revised = scalar(
        con,
        "INSERT INTO store.superseded "
        "SELECT * EXCLUDE (position, revised), ? FROM met WHERE revised",
        [batch],
    )
    if revised:
        replaced = f"({key}) IN (SELECT {key} FROM met WHERE revised) AND start BETWEEN ? AND ?"
        con.execute(f"DELETE FROM {table} WHERE {replaced}", bounds)
        if table == "store.measurements":
            con.execute(f"DELETE FROM store.flags WHERE {replaced}", bounds)
    unchanged = scalar(
        con, f"DELETE FROM {new} WHERE position IN (SELECT position FROM met WHERE NOT revised)"
    )
    # Months keep the file in time order, and whole series within them compress well.
    inserted = scalar(
        con,
        f"""INSERT INTO {table} SELECT * EXCLUDE (position), ? FROM {new}
        ORDER BY epoch_us(start) // 2592000000000, series, start""",
        [batch],
    )
    flagged = scalar(con, f"SELECT count(*) FROM {new} WHERE flag <> 'ok'")
    return Counts(inserted - revised, revised, unchanged, flagged=flagged)


def _average_samples(con: Connection) -> None:
    """Fill `averaged` with the hours that `finer` touches, each from all its stored samples."""
    hour = "start - (timezone($zone, start) - date_trunc('hour', timezone($zone, start)))"
    con.execute(
        f"""CREATE OR REPLACE TEMP TABLE averaged AS
        WITH near AS (
            SELECT *, {hour} AS hour FROM store.samples
            WHERE start BETWEEN (SELECT min(start) - INTERVAL 1 HOUR FROM finer)
                AND (SELECT max(start) + INTERVAL 1 HOUR FROM finer)
        ), usable AS (
            FROM near SEMI JOIN (SELECT series, {hour} AS hour FROM finer) USING (series, hour)
            QUALIFY flag <> 'invalid' OR bool_and(flag = 'invalid') OVER (PARTITION BY series, hour)
        ), hours AS (
            SELECT series, hour, unit, count(*) AS samples, parameter,
                round(CASE parameter
                    WHEN 'rain' THEN fsum(value)
                    WHEN 'wind_direction' THEN (round(degrees(atan2(
                        avg(sin(radians(value))), avg(cos(radians(value))))), 6) + 360) % 360
                    ELSE favg(value) END, 9) AS value,
                parameter NOT IN ('rain', 'wind_direction')
                    AND count(DISTINCT raw_unit) = 1 AS like_units,
                round(favg(raw_value), 9) AS raw_value, min(raw_unit) AS raw_unit,
                bool_and(ratified) AS ratified, max(flag) AS flag, max(reason) AS reason
            FROM usable JOIN store.series USING (series) JOIN store.parameters USING (parameter)
            GROUP BY series, hour, parameter, unit
        )
        SELECT series, hour AS start, 60 AS minutes, samples, value,
            if(like_units, raw_value, value) AS raw_value,
            if(like_units, raw_unit, unit) AS raw_unit,
            ratified, flag, reason, row_number() OVER () AS position
        FROM hours""",
        {"zone": timezone(con)},
    )
