"""Putting messages in the outbox, and emptying it."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection as Connection
from filelock import FileLock

from airwatch.alerts import rules
from airwatch.alerts.message import Message, some
from airwatch.alerts.outlook import outlook
from airwatch.clock import DAY
from airwatch.decisions import is_expected
from airwatch.errors import AirwatchError, StoreError
from airwatch.steps.run import Run, log
from airwatch.store import decisions, events, forecasts, outbox
from airwatch.store.outbox import Letter

if TYPE_CHECKING:
    from airwatch.alerts.channel import Channel

EXPIRES_AFTER = 2 * DAY  # long enough for tomorrow's daily run to try again


def announce(run: Run) -> None:
    """Apply the rules to the recorded events and the latest forecast."""
    log.info("Applying the alert rules")
    moment, setting = run.moment, run.setting
    with run.database.write() as con:
        known = events.load(con, moment, moment.as_of - rules.NEWS_FOR)
        decided = decisions.load(con, moment.as_of - rules.NEWS_FOR)
        known = [e for e in known if e.told or not is_expected(decided, e, moment.as_of)]
        days = outlook(forecasts.latest(con, moment), run.index)
        warned = outbox.highest_level(con, "forecast", moment.as_of - rules.FORECAST_QUIET, moment)
        verdicts = [
            rules.episode_rule(known, days, setting),
            (rules.forecast_rule(known, days, warned, setting), []),
            *(rules.station_rule(kind, known, setting) for kind in rules.HEADINGS),
        ]
        posted = [m for messages, _ in verdicts for m in messages if post(con, run, m)]
        events.save(con, (event for _, changed in verdicts for event in changed), moment)

    shown = [f"{event.kind}: {event.detail}" for event in known if event.ended is None]
    shown += [f"{event.kind}, now over: {event.detail}" for event in known if event.ended]
    run.say("Events", *(some(shown, 12, "\n").splitlines() or ["None under way"]))
    run.say("Alerts", *([f"{m.rule}, {m.change}: {m.subject}" for m in posted] or ["Nothing new"]))


def post(con: Connection, run: Run, message: Message, spared: Collection[str] = ()) -> bool:
    """Put a message in the outbox for each destination that wants it, if its rule is on."""
    if message.rule not in run.config.alerts.rules:
        return False
    wanted = [d.name for d in run.config.destinations if message.rule in d.rules]
    outbox.add(con, message, [name for name in wanted if name not in spared], run.moment)
    return True


def deliver(run: Run) -> None:
    """Send what is pending. What fails stays pending for the next run, until it expires."""
    if run.dry or run.moment.rehearsal:
        run.say("Delivery", f"Nothing is sent from a {'dry run' if run.dry else 'rehearsal'}")
        return
    # Overlapping runs take turns, or both would send the same pending message.
    with FileLock(f"{run.database.path}.outbox.lock"):
        with run.database.write() as con:
            expired = outbox.expire(con, run.moment.as_of - EXPIRES_AFTER)
            letters = outbox.pending(con)
        if expired:
            run.complain("Some alerts expired undelivered. `airwatch alerts` lists them.")
        if not run.config.destinations:
            run.say("Delivery", "No destination is set, so alerts are only recorded")
            return
        from airwatch.alerts.channel import (
            Channel,
        )  # a run with nobody to tell does without Apprise

        for destination in run.config.destinations:
            if destination.name in run.unreachable:
                continue
            waiting = [letter for letter in letters if letter.destination == destination.name]
            try:
                _send(run, Channel(destination, run.workspace.secrets()), waiting)
            except StoreError:
                raise
            except AirwatchError as error:
                run.unreachable[destination.name] = f"Destination {destination.name}: {error}"
                run.complain(run.unreachable[destination.name])


def _send(run: Run, channel: "Channel", letters: list[Letter]) -> None:
    failed: set[str] = set()  # nothing later goes to them, so an all-clear cannot overtake
    for letter in letters:
        log.info("Sending to %s", letter.destination)
        reached = list(letter.reached)
        for recipient in channel.recipients:
            if recipient in reached or recipient in failed:
                continue
            if channel.send(recipient, letter.subject, letter.body):
                reached.append(recipient)
            else:
                failed.add(recipient)
        missed = len(set(channel.recipients) - set(reached))
        error = f"{missed} of {len(channel.recipients)} recipients not reached" if missed else None
        with run.database.write() as con:
            outbox.record_attempt(con, letter, reached, error)
        if not missed:
            run.say("Delivery", f"Sent to {letter.destination}: {letter.subject}")
    if failed:
        raise AirwatchError("It refused a message or did not answer. The next run tries again.")
