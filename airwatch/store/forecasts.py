"""Issued forecasts, and the kind of day each station had."""

from datetime import datetime

import pandas as pd
from duckdb import DuckDBPyConnection as Connection

from airwatch.clock import Moment
from airwatch.store.schema import timezone


def save(con: Connection, forecasts: pd.DataFrame, moment: Moment) -> None:
    """Store one issue. Its hour identifies it, so a repeated run replaces it."""
    con.register("issue", forecasts)
    con.execute(
        """DELETE FROM store.forecasts WHERE issued = $as_of AND rehearsal = $rehearsal
        AND (parameter, statistic) IN (SELECT parameter, statistic FROM issue)""",
        vars(moment),
    )
    con.execute(
        """INSERT INTO store.forecasts BY NAME
        SELECT station, parameter, statistic, day, lead, model, forecast, lower, upper,
            threshold, probability, nullif(probabilities::DOUBLE[], []) AS probabilities, driver,
            $as_of AS issued, $rehearsal AS rehearsal FROM issue""",
        vars(moment),
    )


def latest(con: Connection, moment: Moment) -> pd.DataFrame:
    """Return what is still to come of the last day's newest issue, which may be empty."""
    return con.execute(
        """FROM store.forecasts
        WHERE rehearsal = $rehearsal AND issued <= $as_of AND issued >= $as_of - INTERVAL 1 DAY
            AND day >= timezone($zone, $as_of)::DATE
        QUALIFY issued = max(issued) OVER () ORDER BY parameter, statistic, station, lead""",
        vars(moment) | {"zone": timezone(con)},
    ).df()


def errors(con: Connection, moment: Moment, since: datetime) -> dict[str, pd.Series]:
    """Return each pollutant's typical error by day at lead 1, as an absolute log ratio."""
    table = con.execute(
        """SELECT parameter, day, median(abs(ln((forecast + 1) / (greatest(mean, 0) + 1)))) AS error
        FROM store.forecasts JOIN store.daily USING (station, parameter, day)
        WHERE lead = 1 AND statistic = 'mean' AND rehearsal = $rehearsal AND mean IS NOT NULL
            AND issued BETWEEN $since AND $as_of
        GROUP BY ALL""",
        vars(moment) | {"since": since},
    ).df()
    return {name: days.set_index("day")["error"] for name, days in table.groupby("parameter")}


def save_regimes(con: Connection, labels: pd.DataFrame, moment: Moment) -> None:
    """Store the `regime`, `node`, `unusual` and `cluster` of each `station` and `day`."""
    con.register("labels", labels)
    con.execute(
        """MERGE INTO store.regimes
        USING (SELECT station, day::DATE AS day, regime, node, unusual, cluster, ? AS rehearsal
            FROM labels) USING (station, day, rehearsal)
        WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT""",
        [moment.rehearsal],
    )
