"""What people have decided about a period of readings, and what follows for events."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from airwatch.events import Event


@dataclass(frozen=True)
class Decision:
    """`action` is void, clear or mute. No parameter or instrument means all of the station's."""

    action: str
    station: str
    parameter: str | None
    instrument: str | None
    started: datetime
    ended: datetime
    made_by: str
    reason: str

    def concerns(self, event: Event) -> bool:
        return self.station == event.station and self.parameter in (None, event.parameter)


def overruled(decisions: Iterable[Decision], event: Event) -> Event | None:
    """Return the part of a fault or drift that nobody has cleared, if any is left."""
    for decision in decisions:
        if decision.action == "clear" and decision.concerns(event):
            until = event.ended or event.seen
            if decision.started < (until or decision.ended) and event.started < decision.ended:
                if decision.started > event.started:
                    event = replace(event, ended=decision.started)
                elif until is None or until > decision.ended:
                    event = replace(event, started=decision.ended)
                else:
                    return None
    return event


def maintenance(decisions: Iterable[Decision]) -> list[Event]:
    """Return the muted periods, whose readings stay out of checks and training."""
    return [
        Event("maintenance", d.station, d.parameter, d.started, d.ended, d.reason)
        for d in decisions
        if d.action == "mute"
    ]


def is_expected(decisions: Iterable[Decision], event: Event, as_of: datetime) -> bool:
    """Return whether an event lies within maintenance or a voided period, so that it is no news."""
    return any(
        d.action != "clear" and d.concerns(event) and d.started < (event.ended or as_of) <= d.ended
        for d in decisions
    )
