"""Emptying the outbox."""

from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from filelock import FileLock

from airwatch.alerts.message import Alert, AlertContext, Message
from airwatch.alerts.rules import run_alert
from airwatch.alerts.subscribers import Subscriber, check_places, quiet_until, subscribers
from airwatch.config import Destination, reveal
from airwatch.errors import AirwatchError, StoreError
from airwatch.report.pages import file_name
from airwatch.sources.services.http import Client
from airwatch.steps.composer import compose
from airwatch.steps.dispatch import Dispatch, email_page, shortfall
from airwatch.steps.run import Run
from airwatch.steps.stagger import staggered
from airwatch.store import advisories, outbox
from airwatch.store import stations as places
from airwatch.store.outbox import OutboxMessage

if TYPE_CHECKING:
    from airwatch.alerts.channel import Channel
    from airwatch.alerts.recipient import Page


def deliver(run: Run) -> list[str]:
    """Send what is due, and return a line for each message that reached all of a destination.

    What fails stays pending for the next run, until it expires. A run may call this again, which
    sends only what is new.
    """
    if run.dry or run.moment.rehearsal:
        run.add_summary(
            "Delivery", f"Nothing is sent from a {'dry run' if run.dry else 'rehearsal'}"
        )
        return []
    if not run.config.destinations:
        run.add_summary("Delivery", "No destination is set, so alerts are only recorded")
        return []
    # Overlapping runs take turns, or both would send the same pending message.
    with FileLock(f"{run.database.path}.outbox.lock"):
        with run.database.write() as con:
            messages = outbox.due(con, run.moment.as_of)
            stations = places.load(con).set_index("station")
            stations["reporting_area"] = advisories.load_areas(con)["area"]
        each = staggered(partial(_deliver_to, run, messages, stations), run.config.destinations)
    sent = [line for lines in each for line in lines]
    run.add_summary("Delivery", *(f"Sent to {line}" for line in sent))
    return sent


def send_trials(run: Run, only: str | None = None) -> Iterator[tuple[str, str | None]]:
    """Send a trial past the outbox, and yield each destination's name and what went wrong."""
    everyone = subscribers(run.config)
    chosen = [s for s in everyone if s.destination and only in (None, s.name)]
    if not chosen:
        which = f" named {only!r}" if only else ""
        raise AirwatchError(f"There is no destination{which}. Add one to airwatch.toml.")
    for subscriber in chosen:
        assert subscriber.destination
        name = subscriber.destination.name
        message = compose(run, run.setting, Alert("trial", "open", "trial"), subscriber)
        outgoing = OutboxMessage(
            0, name, "open", message.subject, message.body, 1, None, [], False, []
        )
        try:
            channel = _channel(run, subscriber.destination)
            page = email_page(run, subscriber.destination, channel, outgoing)
            yield name, shortfall(_send_to_all(channel, message, page).count(False), channel)
        except AirwatchError as error:
            yield name, str(error)


def raise_alarm(run: Run, problem: str) -> None:
    """Tell the operators, past the outbox, that the database cannot be used.

    An empty file, for which even a full disk has room, records that a destination has been told.
    """
    config, as_of = run.config, run.moment.as_of
    setting = AlertContext(config.name, as_of, config.timezone, run.index, run.alert_level)
    alert = run_alert(run.flow, "failed", [problem])

    def tell(subscriber: Subscriber) -> None:
        destination = subscriber.destination
        if destination is None or alert.rule not in subscriber.rules:
            return
        told = _alarm_file(run, destination)
        if told.exists() or quiet_until(destination, as_of, config.timezone):
            return
        message = compose(run, setting, alert, subscriber)
        with suppress(AirwatchError, OSError):
            if any(_send_to_all(_channel(run, destination), message)):
                told.touch()

    staggered(tell, subscribers(config))


def reset_alarm(run: Run) -> None:
    for destination in run.config.destinations:
        _alarm_file(run, destination).unlink(missing_ok=True)


def send_heartbeat(run: Run) -> bool:
    """Tell an outside service that a run has finished, so that it can notice when none does."""
    if (url := run.config.alerts.heartbeat_url) and not (run.dry or run.moment.rehearsal):
        with run.guard("Heartbeat"), closing(Client(per_minute=60)) as client:
            client.fetch(reveal(url, run.workspace.secrets()), lambda reply: None)
            return True
    return False


def _alarm_file(run: Run, destination: Destination) -> Path:
    return Path(f"{run.database.path}.alarm-{file_name(destination.name)}")


def _channel(run: Run, destination: Destination) -> "Channel":
    from airwatch.alerts.channel import Channel  # a run with nobody to tell does without Apprise

    return Channel(destination, run.workspace.secrets())


def _deliver_to(
    run: Run, messages: list[OutboxMessage], stations: pd.DataFrame, to: Destination
) -> list[str]:
    sent: list[OutboxMessage] = []
    try:
        sent = Dispatch(run, to, _channel(run, to)).send(
            [x for x in messages if x.destination == to.name]
        )
        if not stations.empty:  # as it is before a workspace's first pull
            check_places(to, stations)
    except StoreError:
        raise
    except AirwatchError as error:
        run.unreachable[to.name] = f"Destination {to.name}: {error}"
        run.add_problem(run.unreachable[to.name])
    return [f"{to.name}: {outgoing.subject}" for outgoing in sent]


def _send_to_all(channel: "Channel", message: Message, page: "Page | None" = None) -> list[bool]:
    return staggered(lambda to: to.send(message.subject, message.body, page), channel.recipients)
