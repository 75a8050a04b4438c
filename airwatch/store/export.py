"""The rows of an export, as queries."""

from datetime import datetime

import pyarrow as pa
from duckdb import DuckDBPyConnection as Connection

from airwatch.errors import AirwatchError
from airwatch.parameters import PARAMETERS

OPENAIR_NAMES = {
    "wind_speed": "ws", "wind_direction": "wd", "temperature": "air_temp", "humidity": "rh",
}  # fmt: skip
WANTED = """(len($stations::TEXT[]) = 0 OR list_contains($stations, station))
    AND (len($parameters::TEXT[]) = 0 OR list_contains($parameters, parameter))"""
DURING = "coalesce({0} >= $start::TIMESTAMPTZ, true) AND coalesce({0} < $end::TIMESTAMPTZ, true)"

QUERIES = {
    # The plain layout, so that `airwatch import` reads it back.
    "readings": f"""SELECT station, start AS time, parameter, value, unit, instrument, minutes,
            stage, low_cost, modelled, flag
        FROM readings WHERE {WANTED} AND {DURING.format("start")}
        ORDER BY station, parameter, start, instrument""",
    "daily": f"""FROM daily WHERE {WANTED} AND {DURING.format("day")}
        ORDER BY station, parameter, day""",
    "forecasts": f"""FROM forecasts WHERE {WANTED} AND {DURING.format("day")}
        ORDER BY station, parameter, statistic, issued, lead""",
}


def rows(
    con: Connection,
    what: str,
    stations: list[str],
    parameters: list[str],
    start: datetime | None,
    end: datetime | None,
) -> pa.RecordBatchReader:
    """Stream `readings`, `daily`, `forecasts` or an `openair` table."""
    known = con.execute("SELECT DISTINCT station, parameter FROM store.series").fetchall()
    if unknown := set(stations) - {station for station, _ in known}:
        raise AirwatchError(
            f"There is no station {min(unknown)!r}. `airwatch stations` lists them."
        )
    if unknown := set(parameters) - set(PARAMETERS):
        raise AirwatchError(f"{min(unknown)!r} is not one of {', '.join(PARAMETERS)}.")
    measured = parameters or [name for name in PARAMETERS if name in {p for _, p in known}]
    query = _openair(measured) if what == "openair" else QUERIES[what]
    wanted = {"stations": stations, "parameters": parameters, "start": start, "end": end}
    return con.sql(query, params=wanted).to_arrow_reader(250_000)


def _openair(parameters: list[str]) -> str:
    """One row a station and time, in GMT, with the usable values of the instruments that speak.

    As in openair, CO is in mg/m³ and a daily value has its date alone. Daily values are left
    out of a series that has hours, as R reads a date alone as midnight.
    """
    columns = "".join(
        f""", first({"round(value / 1000, 12)" if name == "co" else "value"}
                ORDER BY modelled, low_cost, instrument)
            FILTER (parameter = '{name}') AS "{OPENAIR_NAMES.get(name, name)}" """
        for name in parameters
    )
    return f"""SELECT if(minutes = 1440, start::DATE::TEXT,
                strftime(timezone('UTC', start), '%Y-%m-%dT%H:%M:%SZ')) AS date,
            station AS site, station AS code {columns}
        FROM (
            FROM readings WHERE flag <> 'invalid' AND {WANTED} AND {DURING.format("start")}
            QUALIFY minutes = min(minutes) OVER (PARTITION BY station, parameter)
        ) GROUP BY ALL ORDER BY site, date"""
