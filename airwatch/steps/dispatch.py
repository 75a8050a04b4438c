"""Getting one destination's messages to each of its recipients, in order and once."""

import json
from threading import Lock
from typing import TYPE_CHECKING

from airwatch.alerts.chart import draw
from airwatch.alerts.outcome import Outcome
from airwatch.alerts.subscribers import is_urgent, quiet_until
from airwatch.alerts.wording import templates
from airwatch.config import Destination
from airwatch.steps.run import Run, log
from airwatch.steps.stagger import staggered
from airwatch.store import outbox
from airwatch.store.outbox import OutboxMessage

if TYPE_CHECKING:
    from airwatch.alerts.channel import Channel
    from airwatch.alerts.recipient import Page, Recipient

PLAIN = "#6b7280"
FAILED = "It refused a message or did not answer. The next run tries again."
UNCONFIRMED = "Its server took a mail but did not confirm that in time. It is not sent again."

# Only the sending is done side by side: the database and the charts are for one thread at a time.
_one_thread = Lock()


class Dispatch:
    """What fails is kept in `run.unreachable`, so that the run's later deliveries pass it over."""

    def __init__(self, run: Run, destination: Destination, channel: "Channel") -> None:
        self._run, self._destination, self._channel = run, destination, channel
        self._pages: dict[int, Page | None] = {}  # of the letters that have been begun

    def send(self, messages: list[OutboxMessage]) -> list[OutboxMessage]:
        """Return the messages that every recipient now has."""
        if not messages:
            return []
        owed = {to: self._owed(to, messages) for to in self._channel.recipients}
        # One with a backlog is probably dead, and goes last.
        queue = sorted((to for to in owed if owed[to]), key=lambda to: len(owed[to]))
        staggered(lambda to: self._send_in_order(to, owed[to]), queue)
        return self._record_outcomes({message.id for message in messages})

    def _owed(self, to: "Recipient", messages: list[OutboxMessage]) -> list[OutboxMessage]:
        run = self._run
        owed = [message for message in messages if _awaits(to, message)]
        urgent = any(is_urgent(message.change, message.level, run.index) for message in owed)
        if quiet_until(self._destination, run.moment.as_of, run.config.timezone) and not urgent:
            return []  # a retry must not wake anyone either
        if to.key in run.unreachable:
            return []
        return [message for message in owed if f"{to.key} {message.id}" not in run.unreachable]

    def _send_in_order(self, to: "Recipient", messages: list[OutboxMessage]) -> None:
        for message in messages:
            outcome = self._send_parts(to, message)
            if outcome is Outcome.REFUSED and message.followed:
                outcome = self._send_parts(
                    to, message
                )  # its last chance, should the next get there
            if outcome is Outcome.UNREACHABLE:
                self._add_problem(FAILED, to.key)
                return
            if outcome is Outcome.REFUSED:
                self._add_problem(FAILED, f"{to.key} {message.id}")
            elif outcome is Outcome.UNCONFIRMED:
                self._add_problem(UNCONFIRMED, self._destination.name)

    def _send_parts(self, to: "Recipient", message: OutboxMessage) -> Outcome:
        page, outcome = self._begin(message), Outcome.PART_SENT
        while outcome is Outcome.PART_SENT:
            part = _parts_sent(to, message.reached)
            outcome = to.send_part(part, message.subject, message.body, page)
            if outcome is Outcome.PART_SENT or outcome.delivered:
                mark = to.key if outcome.delivered else f"{to.key}/{part}"
                with _one_thread, self._run.database.write() as con:
                    outbox.record_reached(con, message, mark)
                message.reached.append(mark)
        return outcome

    def _begin(self, message: OutboxMessage) -> "Page | None":
        with _one_thread:
            if message.id not in self._pages:
                log.info("Sending to %s", message.destination)
                # This comes first, or with a full disk every run would send and fail to record it.
                with self._run.database.write() as con:
                    outbox.record_attempt(con, message)
                self._pages[message.id] = email_page(
                    self._run, self._destination, self._channel, message
                )
            return self._pages[message.id]

    def _record_outcomes(self, ids: set[int]) -> list[OutboxMessage]:
        run, recipients = self._run, self._channel.recipients
        stuck: set[Recipient] = set()
        sent = []
        with _one_thread, run.database.write() as con:
            for message in outbox.due(con, run.moment.as_of):  # afresh, for what has been overtaken
                if message.id not in ids:
                    continue
                missed = [to for to in recipients if not to.is_in(message.reached)]
                waiting = [to for to in missed if _awaits(to, message)]
                stuck.update(waiting)
                error = shortfall(len(missed), self._channel)
                if missed and not waiting:
                    outbox.record_superseded(con, message, error)
                else:
                    outbox.record_outcome(con, message, error)
                if not missed:
                    sent.append(message)
        # Recipients who work are to hear that another does not.
        if len(stuck) == len(recipients) and self._problem(FAILED) in run.problems:
            run.unreachable[self._destination.name] = self._problem(FAILED)
        return sent

    def _add_problem(self, problem: str, what_failed: str) -> None:
        with _one_thread:
            self._run.unreachable[what_failed] = self._problem(problem)
            self._run.add_problem(self._problem(problem))

    def _problem(self, text: str) -> str:
        return f"Destination {self._destination.name}: {text}"


def _parts_sent(to: "Recipient", reached: list[str]) -> int:
    return sum(mark.startswith(f"{to.key}/") for mark in reached)


def _awaits(to: "Recipient", message: OutboxMessage) -> bool:
    """An old warning must not follow even a part of a newer message about the same thing."""
    overtaken = to.is_in(message.overtaken) or _parts_sent(to, message.overtaken)
    return not (to.is_in(message.reached) or overtaken)


def shortfall(missed: int, channel: "Channel") -> str | None:
    return f"{missed} of {len(channel.recipients)} recipients not reached" if missed else None


def email_page(
    run: Run, destination: Destination, channel: "Channel", message: OutboxMessage
) -> "Page | None":
    """Return an email's HTML and chart. Should that fail, the text still goes."""
    if channel.is_email:
        with run.guard("Template email.html"):
            template = templates(run.workspace.root / "templates", destination.language)
            chart = draw(json.loads(message.chart)) if message.chart else None
            # An all-clear must not come in the colour of the air that has gone.
            warns = message.change in ("open", "escalate")
            known = warns and 1 < message.level <= len(run.index.categories)
            colour = run.index.category(message.level).colour if known else PLAIN
            html = template.get_template("email.html").render(
                subject=message.subject, body=message.body, chart=bool(chart), colour=colour
            )
            return html, chart
    return None
