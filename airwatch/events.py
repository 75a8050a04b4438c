"""Events, and how what a check finds today joins what was recorded before."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

Subject = tuple[str | None, str | None]  # station and parameter; None stands for all
OF_THE_AIR = ("episode", "hotspot")
KINDS = (*OF_THE_AIR, "fault", "silence", "drift")  # a workspace's own rule is "rule NAME"
REVISABLE = timedelta(days=14)  # how far back late and revised readings are looked at


@dataclass(frozen=True)
class Event:
    """Something that happened to the air or to an instrument.

    `started` is the onset and `ended` is None while it lasts. `level` is the worst index category
    reached, or 1 for trouble with instruments. The fields from `id` on are the store's,
    and `told` and `settled` are those of one subscriber.
    """

    kind: str
    station: str | None
    parameter: str | None
    started: datetime
    ended: datetime | None
    detail: str
    level: int = 1
    stations: tuple[str, ...] = ()
    cause: str = ""  # the check that found it
    facts: Mapping[str, Any] = field(default_factory=dict)  # for wording it another way
    id: int | None = None
    detected: datetime | None = None
    seen: datetime | None = None  # the last run that found it
    told: int = 0  # the highest level announced
    settled: bool = False  # nothing more will be said of it
    retracted: bool = False  # its readings proved wrong

    @property
    def subject(self) -> Subject:
        return self.station, self.parameter

    def overlaps(self, other: "Event") -> bool:
        """A recorded open event is only known to have lasted until it was last seen."""
        until = self.ended or self.seen
        return (until is None or other.started < until) and (
            other.ended is None or self.started < other.ended
        )


@dataclass(frozen=True)
class Review:
    """What one check found, and the subjects whose data show that nothing else is under way."""

    kind: str
    found: list[Event] = field(default_factory=list)
    checked: set[Subject] = field(default_factory=set)


def reconcile(
    recorded: Iterable[Event], review: Review, as_of: datetime, since: datetime
) -> list[Event]:
    """Return the events to save: new ones, and recorded ones that the review continues or ends.

    What was over before `since` is not news, so it starts no event. An open event stays open when
    its subject could not be checked: no data is not clean air.
    """
    known: dict[Subject, list[Event]] = {}
    for event in sorted(recorded, key=lambda event: event.started):
        if event.kind == review.kind and not event.retracted:
            known.setdefault(event.subject, []).append(event)

    changed: list[Event] = []
    continued = set()
    for found in sorted(review.found, key=lambda event: event.started):
        same = [old for old in known.get(found.subject, []) if old.overlaps(found)]
        if found.ended and same and all(old.ended for old in same):
            continue
        if free := [old for old in same if old.id not in continued]:
            continued.add(free[-1].id)
            changed.append(_continue(free[-1], found, as_of))
        elif found.ended is None or found.ended >= since:
            changed.append(replace(found, detected=as_of, seen=as_of))

    answered = review.checked | {event.subject for event in changed}
    return changed + [
        # Were its readings still there and still bad, the check would have found it again.
        replace(
            event,
            ended=event.seen,
            retracted=event.kind.startswith((*OF_THE_AIR, "rule "))
            and event.started >= as_of - REVISABLE,
        )
        for subject in known
        for event in known[subject]
        if subject in answered and event.ended is None and event.id not in continued
    ]


def _continue(recorded: Event, found: Event, as_of: datetime) -> Event:
    return replace(
        found,
        id=recorded.id,
        started=min(recorded.started, found.started),
        level=max(recorded.level, found.level),
        detected=recorded.detected,
        seen=as_of,
    )
