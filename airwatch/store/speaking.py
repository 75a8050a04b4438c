"""Which instrument speaks for a station, and the hourly table that follows from it.

For each interval it is the first with a usable value: reference monitors before low-cost sensors
before modelled weather, and then in the order of their names.
"""

from datetime import datetime

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection as Connection
from duckdb import DuckDBPyRelation as Relation
from numpy.typing import NDArray

from airwatch.averages import hour_grid
from airwatch.store.schema import scalar

PRECEDENCE = "modelled, low_cost, instrument"
PART = 250_000  # rows


def judged(con: Connection) -> str:
    """Return the relation with people's rulings on readings, sparing the join if there are none."""
    ruled = scalar(con, "SELECT count(*) FROM store.decisions WHERE action <> 'mute'")
    return "store.judged" if ruled else "store.measurements"


def all_series(con: Connection) -> pd.DataFrame:
    """Return `series`, `parameter` and `station`, a station's instruments in their precedence."""
    query = "SELECT series, parameter, station FROM store.series ORDER BY parameter, station, "
    return con.execute(query + PRECEDENCE).df()


def hourly_table(
    con: Connection, series: pd.DataFrame, start: datetime, end: datetime
) -> pd.DataFrame:
    """Return hours by (parameter, station), from rows of `all_series` in their order."""
    hours = hour_grid(start, end)
    con.register("wanted", pd.DataFrame({"series": series["series"], "slot": range(len(series))}))
    found = con.sql(
        f"""SELECT slot, (epoch_us(start) - epoch_us($start)) // 3600000000, value
        FROM {judged(con)} JOIN wanted USING (series)
        WHERE start >= $start AND start <= $last AND minutes = 60 AND flag <> 'invalid'""",
        params={
            "start": start,
            "last": start + pd.Timedelta(hours=len(hours) - 1).to_pytimedelta(),
        },
    )
    [values] = laid_out(found, len(series), len(hours))

    columns = pd.MultiIndex.from_frame(series[["parameter", "station"]])
    stands_in = columns.duplicated()
    for slot in np.flatnonzero(stands_in)[::-1]:
        np.copyto(values[slot - 1], values[slot], where=np.isnan(values[slot - 1]))
    if stands_in.any():
        values, columns = values[~stands_in], columns[~stands_in]
    return pd.DataFrame(values.T, hours, columns, copy=False)


def laid_out(rows: Relation, slots: int, times: int) -> NDArray[np.float64]:
    """Turn rows of a slot, a time's number and some values into values by slots by times.

    The rows are fetched in parts, since together they are several times the size of the table.
    """
    tables = np.full((len(rows.columns) - 2, slots, times), np.nan)
    for part in rows.to_arrow_reader(PART):
        slot, time, *values = (column.to_numpy(zero_copy_only=False) for column in part.columns)
        cells = slot * times + time
        for table, column in zip(tables, values, strict=True):
            table.put(cells, column)
    return tables
