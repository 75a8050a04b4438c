"""The rows of an export, as queries."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection as Connection
from duckdb import DuckDBPyRelation as Relation

from airwatch.errors import AirwatchError
from airwatch.parameters import PARAMETERS

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

OPENAIR_NAMES = {
    "wind_speed": "ws", "wind_direction": "wd", "temperature": "air_temp", "humidity": "rh",
}  # fmt: skip
ORDER = {
    "readings": "station, parameter, start, instrument",
    "daily": "station, parameter, day",
    "forecasts": "station, parameter, statistic, issued, lead",
}
# Readings are exported in the plain layout, so that they can be imported again.
PLAIN = """station, start AS time, parameter, value, unit, instrument, minutes,
    stage, low_cost, modelled, flag"""
AT_ONCE = 1_000_000  # rows that are fetched before the database is let go


@dataclass(frozen=True)
class Export:
    """`readings`, `daily`, `forecasts` or an `openair` table. An empty choice leaves all in."""

    what: str
    stations: list[str]
    parameters: list[str]
    start: datetime | None
    end: datetime | None

    def is_small(self, con: Connection) -> bool:
        query = f"SELECT count(*) < {AT_ONCE} FROM (FROM wanted LIMIT {AT_ONCE})"
        return bool(self._relation(con, query).fetchall()[0][0])

    def frame(self, con: Connection) -> "pd.DataFrame":
        """Return the chosen rows with all the view's own columns."""
        check_names(con, self.stations, self.parameters)
        return self._relation(con, f"FROM wanted ORDER BY {ORDER[self.what]}").df()

    def rows(self, con: Connection) -> "pa.RecordBatchReader":
        known = check_names(con, self.stations, self.parameters)
        measured = self.parameters or [n for n in PARAMETERS if n in known]
        if self.what == "openair":
            query = _openair(measured)
        else:
            columns = PLAIN if self.what == "readings" else "*"
            query = f"SELECT {columns} FROM wanted ORDER BY {ORDER[self.what]}"
        return self._relation(con, query).to_arrow_reader(250_000)

    def _relation(self, con: Connection, query: str) -> Relation:
        """Only the conditions that were given go in, which lets DuckDB skip what they rule out."""
        view = "readings" if self.what == "openair" else self.what
        time = "start" if view == "readings" else "day"
        conditions = {
            "station IN ?": self.stations,
            "parameter IN ?": self.parameters,
            f"{time} >= ?": self.start,
            f"{time} < ?": self.end,
        }
        given = {condition: value for condition, value in conditions.items() if value}
        wanted = f"FROM {view} WHERE {' AND '.join(given) or 'true'}"
        return con.sql(f"WITH wanted AS ({wanted}) {query}", params=list(given.values()))


def spreadsheet_text(text: str) -> str:
    """Keep a spreadsheet from running text as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def check_names(con: Connection, stations: list[str], parameters: list[str]) -> set[str]:
    """Refuse an unknown station or parameter, and return the parameters that are measured."""
    known = con.execute("SELECT DISTINCT station, parameter FROM store.series").fetchall()
    if unknown := set(stations) - {station for station, _ in known}:
        raise AirwatchError(
            f"There is no station {min(unknown)!r}. `airwatch stations` lists them."
        )
    if unknown := set(parameters) - set(PARAMETERS):
        raise AirwatchError(f"{min(unknown)!r} is not one of {', '.join(PARAMETERS)}.")
    return {parameter for _, parameter in known}


def _openair(parameters: list[str]) -> str:
    """One row a station and time, in GMT, with the usable values of its first instrument.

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
            FROM wanted WHERE flag <> 'invalid'
            QUALIFY minutes = min(minutes) OVER (PARTITION BY station, parameter)
        ) GROUP BY ALL ORDER BY site, date"""
