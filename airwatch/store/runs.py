"""The record of each run."""

from datetime import datetime

from duckdb import DuckDBPyConnection as Connection

from airwatch.clock import Moment
from airwatch.store.schema import scalar


def save(
    con: Connection,
    flow: str,
    moment: Moment,
    status: str,
    problems: list[str],
    reviewed: datetime | None,
) -> None:
    con.execute(
        "INSERT OR REPLACE INTO store.runs VALUES (?, ?, ?, now(), ?, ?, ?)",
        [flow, moment.as_of, moment.rehearsal, status, problems, reviewed],
    )


def reviewed(con: Connection, moment: Moment) -> datetime | None:
    """Return the time from which events have been recorded, if any run has looked for them."""
    end: datetime | None = scalar(
        con,
        "SELECT min(reviewed) FROM store.runs WHERE rehearsal = $rehearsal AND as_of <= $as_of",
        vars(moment),
    )
    return end


def standing_problems(con: Connection, moment: Moment, but: str = "") -> set[str]:
    """Return the problems of each flow's latest run, which the operators have been told of."""
    latest = con.execute(
        """SELECT arg_max(problems, as_of) FROM store.runs
        WHERE rehearsal = $rehearsal AND as_of <= $as_of AND flow NOT IN ('backfill', $but)
        GROUP BY flow""",
        vars(moment) | {"but": but},
    ).fetchall()
    return {problem for (problems,) in latest for problem in problems}
