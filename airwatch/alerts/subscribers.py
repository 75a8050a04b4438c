"""Who hears what, and when."""

from dataclasses import dataclass, replace
from datetime import datetime
from zoneinfo import ZoneInfo

import pandas as pd

from airwatch.clock import DAY
from airwatch.config import PUBLIC_RULES, RULES, Config, Destination
from airwatch.errors import AirwatchError
from airwatch.events.event import Event
from airwatch.standards import Index

AREAS = ["area", "reporting_area"]  # a destination may name either


@dataclass(frozen=True)
class Subscriber:
    """A destination's choices. The one with no `name` records what nobody else hears."""

    name: str | None
    rules: frozenset[str]
    stations: frozenset[str] | None = None
    level: int = 0
    public: bool = False
    language: str | None = None
    destination: Destination | None = None

    @property
    def approves(self) -> bool:
        """It is an operator, who is sent the drafts of others' messages."""
        is_operator = self.destination and not (self.public or self.destination.approval_minutes)
        return bool(is_operator and self.rules & {"episode", "run"})

    def needs_approval(self, rule: str) -> bool:
        of_the_air = rule in PUBLIC_RULES or rule not in (*RULES, "digest")
        return bool(of_the_air and self.destination and self.destination.approval_minutes)

    def narrowed(self, events: list[Event]) -> list[Event]:
        """Return the events at its stations, and those of the whole network."""
        if self.stations is None:
            return events
        return [
            replace(event, stations=tuple(filter(self.stations.__contains__, event.stations)))
            for event in events
            if not event.stations or self.stations.intersection(event.stations) or event.told
        ]


def quiet_until(destination: Destination | None, now: datetime, timezone: str) -> datetime | None:
    """Return when quiet hours end, if the hour that starts `now` touches them."""
    if not (destination and destination.quiet_hours):
        return None
    start, end = destination.quiet_hours
    local = now.astimezone(ZoneInfo(timezone))
    time, first = local.time(), start.replace(minute=0, second=0)
    if not (first <= time < end if start <= end else time >= first or time < end):
        return None
    return datetime.combine(local.date() + DAY * (time >= end), end, local.tzinfo)


def is_urgent(change: str, level: int, index: Index) -> bool:
    """The index's top category breaks through quiet hours."""
    return change in ("open", "escalate") and level == len(index.categories)


def subscribers(config: Config, stations: pd.DataFrame | None = None) -> list[Subscriber]:
    """Without the `stations`, no area has any: enough for a message that is about no place."""
    stations = pd.DataFrame() if stations is None else stations
    own = {rule.name for rule in config.rules}
    switched_on = {*config.alerts.rules, *own}
    listed = []
    for each in config.destinations:
        public = each.audience == "public"
        wanted = {*(PUBLIC_RULES if public else RULES), *own} if each.rules is None else each.rules
        rules = switched_on.intersection(wanted)
        if each.digest or "digest" in wanted:
            rules.add("digest")
        within = stations.filter(AREAS).isin(each.areas).any(axis=1)
        places = {*each.stations, *stations.index[within]}
        chosen = frozenset(places) if each.stations or each.areas else None
        listed.append(
            Subscriber(each.name, frozenset(rules), chosen, each.level, public, each.language, each)
        )
    heard = (each.rules for each in listed if each.stations is None and not each.level)
    return [*listed, Subscriber(None, frozenset(switched_on.difference(*heard)))]


def check_places(destination: Destination, stations: pd.DataFrame) -> None:
    """A misspelt place would make a subscriber deaf without anyone noticing."""
    for kind, wanted, known in (
        ("station", destination.stations, stations.index),
        ("area", destination.areas, stations.filter(AREAS).to_numpy().ravel()),
    ):
        if unknown := set(wanted) - set(known):
            raise AirwatchError(f"There is no {kind} {min(unknown)!r}. Correct airwatch.toml.")
