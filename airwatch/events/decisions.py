"""What people have decided about a period of readings, and what follows for events."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from airwatch.events.event import Event


@dataclass(frozen=True)
class Decision:
    """`action` is void, clear or mute. No parameter or instrument means all of the station's.

    `binding` is false when another instrument than the one it names speaks for the station.
    """

    action: str
    station: str
    parameter: str | None
    instrument: str | None
    started: datetime
    ended: datetime
    made_by: str
    reason: str
    binding: bool = True

    def concerns(self, event: Event) -> bool:
        own = self.station == event.station and self.parameter in (None, event.parameter)
        return own and self.binding


def overruled(decisions: Iterable[Decision], event: Event) -> Event | None:
    """Return a fault or drift less what has been cleared of it, or None if nothing is left."""
    for decision in decisions:
        if decision.action == "clear" and decision.concerns(event):
            until = event.ended or event.seen
            if decision.started < (until or decision.ended) and event.started < decision.ended:
                outlasts = until is None or until > decision.ended
                if decision.started <= event.started:
                    if not outlasts:
                        return None
                    event = replace(event, started=decision.ended)
                elif not outlasts:
                    event = replace(event, ended=decision.started)
            # An open event may have grown into the period since it was last seen.
            event = replace(event, cleared=(*event.cleared, (decision.started, decision.ended)))
    return event


def less_cleared(decisions: Sequence[Decision], found: list[Event], now: datetime) -> list[Event]:
    """Return newly found faults or drifts as far as nobody has cleared them."""
    left = (overruled(decisions, replace(event, seen=now)) for event in found)
    return [replace(event, seen=None) for event in left if event]


def maintenance(decisions: Iterable[Decision]) -> list[Event]:
    """Return the muted periods, whose readings stay out of checks and training."""
    return [
        Event("maintenance", d.station, d.parameter, d.started, d.ended, d.reason)
        for d in decisions
        if d.action == "mute"
    ]


def is_expected(decisions: Iterable[Decision], event: Event, now: datetime) -> bool:
    """Return whether an event lies within maintenance or a voided period, so that it is no news."""
    end = event.ended or now
    actions = [d.action for d in decisions if d.concerns(event) and d.started < end <= d.ended]
    return "mute" in actions or actions[-1:] == ["void"]
