"""What is known of each station."""

import pandas as pd
from duckdb import DuckDBPyConnection as Connection

DETAILS = ("name", "latitude", "longitude", "altitude", "site_type", "area", "simulated")


def save(con: Connection, stations: pd.DataFrame) -> None:
    """Add stations and update their details. An empty cell keeps what was known."""
    if stations.empty:
        return
    con.register("given", stations.groupby("station", observed=True, as_index=False).last())
    con.execute("INSERT OR IGNORE INTO store.stations (station) SELECT station FROM given")
    for column in stations.columns.intersection(DETAILS):
        con.execute(
            f"""UPDATE store.stations s SET {column} = g.{column} FROM given g
            WHERE s.station = g.station AND g.{column} IS NOT NULL
                AND s.{column} IS DISTINCT FROM g.{column}"""
        )


def load(con: Connection) -> pd.DataFrame:
    return con.execute(
        "SELECT *, station IN (SELECT station FROM store.series) AS measures "
        "FROM store.stations ORDER BY station"
    ).df()


def with_readings(con: Connection) -> set[str]:
    return {row[0] for row in con.execute("SELECT DISTINCT station FROM store.series").fetchall()}
