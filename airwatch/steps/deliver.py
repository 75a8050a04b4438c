"""Emptying the outbox."""

import json
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from filelock import FileLock

from airwatch.alerts.chart import draw
from airwatch.alerts.message import News, Setting
from airwatch.alerts.rules import run_news
from airwatch.alerts.subscribers import check_places, is_urgent, quiet_until, subscribers
from airwatch.alerts.wording import templates
from airwatch.config import Destination, reveal
from airwatch.errors import AirwatchError, StoreError
from airwatch.report.pages import file_name
from airwatch.sources.services.http import Client
from airwatch.steps.composer import compose
from airwatch.steps.run import Run, log
from airwatch.store import outbox
from airwatch.store.outbox import Letter

if TYPE_CHECKING:
    from airwatch.alerts.channel import Channel, Page

PLAIN = "#6b7280"


def deliver(run: Run) -> None:
    """Send what is due. What fails stays pending for the next run, until it expires."""
    if run.dry or run.moment.rehearsal:
        run.say("Delivery", f"Nothing is sent from a {'dry run' if run.dry else 'rehearsal'}")
        return
    if not run.config.destinations:
        run.say("Delivery", "No destination is set, so alerts are only recorded")
        return
    # Overlapping runs take turns, or both would send the same pending message.
    with FileLock(f"{run.database.path}.outbox.lock"):
        with run.database.write() as con:
            letters = outbox.due(con, run.moment.as_of)
        for destination in run.config.destinations:
            if destination.name in run.unreachable:
                continue
            try:
                _send(run, destination, [x for x in letters if x.destination == destination.name])
                check_places(destination, run.stations)
            except StoreError:
                raise
            except AirwatchError as error:
                run.unreachable[destination.name] = f"Destination {destination.name}: {error}"
                run.complain(run.unreachable[destination.name])


def send_trials(run: Run, only: str | None = None) -> Iterator[tuple[str, str | None]]:
    """Send a trial past the outbox, and yield each destination's name and what went wrong."""
    everyone = subscribers(run.config, run.stations)
    chosen = [s for s in everyone if s.destination and only in (None, s.name)]
    if not chosen:
        which = f" named {only!r}" if only else ""
        raise AirwatchError(f"There is no destination{which}. Add one to airwatch.toml.")
    for subscriber in chosen:
        assert subscriber.destination
        name = subscriber.destination.name
        message = compose(run, run.setting, News("trial", "open", "trial"), subscriber)
        letter = Letter(0, name, "open", message.subject, message.body, 1, None, [])
        try:
            channel = _channel(run, subscriber.destination)
            page = _page(run, subscriber.destination, channel, letter)
            sent = [
                channel.send(to, letter.subject, letter.body, page) for to in channel.recipients
            ]
            yield name, _shortfall(sent.count(False), channel)
        except AirwatchError as error:
            yield name, str(error)


def raise_alarm(run: Run, problem: str) -> None:
    """Tell the operators, past the outbox, that the database cannot be used.

    An empty file, for which even a full disk has room, records that a destination has been told.
    """
    config, as_of = run.config, run.moment.as_of
    setting = Setting(config.name, as_of, config.timezone, run.index, run.alert_level)
    news = run_news(run.flow, "failed", [problem])
    for subscriber in subscribers(config, pd.DataFrame({"area": []})):
        destination = subscriber.destination
        if destination is None or news.rule not in subscriber.rules:
            continue
        told = _alarm_file(run, destination)
        if told.exists() or quiet_until(destination, as_of, config.timezone):
            continue
        message = compose(run, setting, news, subscriber)
        with suppress(AirwatchError, OSError):
            channel = _channel(run, destination)
            sent = [channel.send(to, message.subject, message.body) for to in channel.recipients]
            if any(sent):
                told.touch()


def reset_alarm(run: Run) -> None:
    for destination in run.config.destinations:
        _alarm_file(run, destination).unlink(missing_ok=True)


def send_heartbeat(run: Run) -> None:
    """Tell an outside service that a run has finished, so that it can notice when none does."""
    if (url := run.config.alerts.heartbeat_url) and not (run.dry or run.moment.rehearsal):
        with run.guard("Heartbeat"), closing(Client(per_minute=60)) as client:
            client.fetch(reveal(url, run.workspace.secrets()), lambda reply: None)


def _alarm_file(run: Run, destination: Destination) -> Path:
    return Path(f"{run.database.path}.alarm-{file_name(destination.name)}")


def _channel(run: Run, destination: Destination) -> "Channel":
    from airwatch.alerts.channel import Channel  # a run with nobody to tell does without Apprise

    return Channel(destination, run.workspace.secrets())


def _send(run: Run, destination: Destination, letters: list[Letter]) -> None:
    channel = _channel(run, destination)
    urgent = any(is_urgent(letter.change, letter.level, run.index) for letter in letters)
    if quiet_until(destination, run.moment.as_of, run.config.timezone) and not urgent:
        return  # a retry must not wake anyone either
    failed: set[str] = set()  # nothing later goes to them, so an all-clear cannot overtake
    for letter in letters:
        log.info("Sending to %s", letter.destination)
        # This comes first, or with a full disk every run would send it and fail to record that.
        with run.database.write() as con:
            outbox.record_attempt(con, letter)
        waiting = [to for to in channel.recipients if to not in letter.reached]
        page = _page(run, destination, channel, letter) if set(waiting) - failed else None
        for recipient in waiting:
            if recipient not in failed and channel.send(
                recipient, letter.subject, letter.body, page
            ):
                with run.database.write() as con:
                    outbox.record_reached(con, letter, recipient)
            else:
                failed.add(recipient)
        error = _shortfall(len(failed.intersection(waiting)), channel)
        with run.database.write() as con:
            outbox.record_outcome(con, letter, error)
        if not error:
            run.say("Delivery", f"Sent to {letter.destination}: {letter.subject}")
    if failed:
        raise AirwatchError("It refused a message or did not answer. The next run tries again.")


def _shortfall(missed: int, channel: "Channel") -> str | None:
    return f"{missed} of {len(channel.recipients)} recipients not reached" if missed else None


def _page(run: Run, destination: Destination, channel: "Channel", letter: Letter) -> "Page | None":
    """Return an email's HTML and chart. Should that fail, the text still goes."""
    if channel.is_email:
        with run.guard("Template email.html"):
            template = templates(run.workspace.root / "templates", destination.language)
            chart = draw(json.loads(letter.chart)) if letter.chart else None
            # An all-clear must not come in the colour of the air that has gone.
            warns = letter.change in ("open", "escalate")
            known = warns and 1 < letter.level <= len(run.index.categories)
            colour = run.index.category(letter.level).colour if known else PLAIN
            html = template.get_template("email.html").render(
                subject=letter.subject, body=letter.body, chart=bool(chart), colour=colour
            )
            return html, chart
    return None
