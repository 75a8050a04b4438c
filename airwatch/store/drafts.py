"""Messages that wait for a person's approval, or for the end of quiet hours."""

from collections.abc import Mapping
from datetime import datetime

from duckdb import DuckDBPyConnection as Connection

from airwatch.clock import Moment
from airwatch.errors import AirwatchError


def replace_waiting(
    con: Connection,
    destination: str | None,
    saying: Mapping[str, tuple[int, int | None]],
    moment: Moment,
) -> tuple[bool, datetime | None]:
    """Take back a destination's waiting news of advisories, since what is sent must be current.

    Return whether it is a draft that stands, because it gives the levels that `saying` does, and
    the time at which a draft was to go.
    """
    if moment.rehearsal or destination is None:
        return False, None
    waiting = con.execute(
        """SELECT id, status, not_before, list((area, a.level, advisory))
        FROM store.outbox o JOIN store.area_alerts a ON a.alert = o.id
        WHERE destination = ? AND rule = 'episode' AND status IN ('held', 'draft') GROUP BY ALL""",
        [destination],
    ).fetchall()
    stands, deadline = False, None
    for number, status, not_before, said in waiting:
        is_same = {area: (level, advisory) for area, level, advisory in said} == saying
        if status == "draft":
            stands, deadline = stands or is_same, not_before
        if not is_same:
            query = "UPDATE store.outbox SET status = 'superseded', chart = NULL WHERE id = ?"
            con.execute(query, [number])
        elif status == "held":  # it is written again with the newest values
            con.execute("DELETE FROM store.outbox WHERE id = ?", [number])
            con.execute("DELETE FROM store.area_alerts WHERE alert = ?", [number])
    return stands, deadline


def decide(con: Connection, number: int, approved: bool, made_by: str) -> None:
    """Approve a draft, or withhold it."""
    query = "SELECT rule, status FROM store.outbox WHERE id = ?"
    rule, status = next(iter(con.execute(query, [number]).fetchall()), (None, None))
    if status != "draft":
        which = f"Message {number} is {status}" if status else f"There is no draft {number}"
        raise AirwatchError(f"{which}. `airwatch advisory drafts` lists those that wait.")
    if rule == "episode" and not approved:
        raise AirwatchError(
            f"Draft {number} tells of an advisory, which the site shows too. "
            "Lift or correct the advisory, and the draft goes with it."
        )
    query = "UPDATE store.outbox SET status = ?, decided_by = ? WHERE id = ?"
    con.execute(query, ["pending" if approved else "withheld", made_by, number])
