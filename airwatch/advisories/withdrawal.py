"""Events of the air that rested on readings which have since been put aside."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from airwatch.advisories.conditions import Conditions
from airwatch.clock import HOUR
from airwatch.events.decisions import Decision
from airwatch.events.event import BROKEN, Event
from airwatch.timeseries.history import History

PEAK_STANDS = 0.9  # of a hotspot's peak; a smaller revision disproves nothing


def is_borne_out(event: Event, readings: History) -> bool:
    """Return whether any of an event's readings still reach its threshold, or a hotspot's peak."""
    needed = event.facts.get("threshold") or PEAK_STANDS * event.facts["peak"]
    for station in event.stations or (event.station or "",):
        if (table := readings.table_of(station, event.parameter or "")) is not None:
            rows = readings.rows_between(table, event.started, event.ended or readings.as_of)
            if table[station].iloc[rows].max() >= needed:
                return True
    return False


def withdrawn(
    events: Iterable[Event], conditions: Conditions, decisions: Sequence[Decision]
) -> list[Event]:
    """Return, retracted, the events whose readings were voided or came from a broken instrument."""
    put_aside: list[Decision | Event] = [
        *(each for each in decisions if each.action == "void"),
        *(each for each in conditions.screened.faults if each.cause in BROKEN),
    ]
    as_of, readings = conditions.as_of, conditions.readings
    first = as_of - len(readings.hours) * HOUR
    return [
        replace(event, ended=event.ended or event.seen, retracted=True)
        for event in events
        if event.is_of_the_air and not event.retracted and event.started >= first
        if any(
            each.station in event.stations
            and each.parameter in (None, event.parameter)
            and each.started < (event.ended or as_of)
            and event.started < (each.ended or as_of)
            for each in put_aside
        )
        if not is_borne_out(event, readings)
    ]
