"""The outbox: every message, and how far it has got to each destination."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from duckdb import DuckDBPyConnection as Connection

from airwatch.alerts.message import Message
from airwatch.clock import Moment
from airwatch.store.schema import records, scalar


@dataclass(frozen=True)
class Letter:
    """A message on its way to one destination."""

    id: int
    destination: str
    subject: str
    body: str
    attempts: int
    reached: list[str]


def add(con: Connection, message: Message, destinations: Sequence[str], moment: Moment) -> None:
    status = "rehearsal" if moment.rehearsal else "pending" if destinations else "recorded"
    rows: list[str | None] = [*destinations] or [None]
    con.execute(
        """INSERT INTO store.outbox (created, rule, change, subject, body, level, events,
            destination, status, rehearsal)
        SELECT $as_of, $rule, $change, $subject, $body, $level, $events,
            unnest($destinations::VARCHAR[]), $status, $rehearsal""",
        vars(message)
        | vars(moment)
        | {"events": list(message.events), "destinations": rows, "status": status},
    )


def highest_level(con: Connection, rule: str, since: datetime, moment: Moment) -> int:
    """Return the highest level of which a rule has spoken after `since`, or 0."""
    query = """SELECT coalesce(max(level), 0) FROM store.outbox
        WHERE rule = $rule AND rehearsal = $rehearsal AND created > $since AND created <= $as_of"""
    return int(scalar(con, query, vars(moment) | {"rule": rule, "since": since}))


def expire(con: Connection, before: datetime) -> int:
    query = "UPDATE store.outbox SET status = 'expired' WHERE status = 'pending' AND created < ?"
    return int(scalar(con, query, [before]))


def pending(con: Connection) -> list[Letter]:
    query = """SELECT id, destination, subject, body, attempts, reached FROM store.outbox
        WHERE status = 'pending' ORDER BY id"""
    return [Letter(**row) for row in records(con, query)]


def record_attempt(con: Connection, letter: Letter, reached: list[str], error: str | None) -> None:
    con.execute(
        """UPDATE store.outbox SET attempts = $attempts, reached = $reached, error = $error,
            status = if($error IS NULL, 'sent', 'pending') WHERE id = $id""",
        {"id": letter.id, "attempts": letter.attempts + 1, "reached": reached, "error": error},
    )


def recent(con: Connection, since: datetime, moment: Moment) -> list[dict[str, object]]:
    return records(
        con,
        """SELECT created, rule, subject, body, string_agg(DISTINCT status, ', ') AS status
        FROM store.outbox WHERE rehearsal = $rehearsal AND created BETWEEN $since AND $as_of
        GROUP BY ALL ORDER BY created DESC, min(id)""",
        vars(moment) | {"since": since},
    )
