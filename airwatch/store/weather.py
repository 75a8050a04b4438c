"""Weather forecasts, each kept with the time at which it could first be known."""

import pandas as pd
from duckdb import DuckDBPyConnection as Connection


def save(con: Connection, forecasts: pd.DataFrame) -> None:
    if len(forecasts):
        con.register("issued", forecasts)
        con.execute(
            """INSERT INTO store.weather_forecasts BY NAME FROM issued
            ANTI JOIN (FROM store.weather_forecasts WHERE start >= (SELECT min(start) FROM issued))
            USING (latitude, longitude, fetched, start)"""
        )
