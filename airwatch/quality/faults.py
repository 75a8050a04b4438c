"""One verdict on each series: every fault check, merged into one event for each fault."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from airwatch.clock import DAY
from airwatch.events.event import BROKEN, CheckResult, Event
from airwatch.parameters import label
from airwatch.quality import checks
from airwatch.quality.checks import Series
from airwatch.quality.departures import Departures, departures
from airwatch.quality.gain import find_steps, has_returned
from airwatch.standards import Index
from airwatch.timeseries.history import History
from airwatch.timeseries.spells import instant

NEW_NORMAL = 120 * DAY  # a change in level that lasts this long is how the series now reads
WITHHELD = (*BROKEN, "spike")  # the causes whose readings open no advisory


def find_faults(
    recent: History, past: History, broken: Iterable[Event], known: Iterable[Event] = ()
) -> CheckResult:
    """Check the hours of `recent`, and the days of the longer `past`.

    `broken` is what `screen` found. `known` are the recorded faults and drifts, and the periods
    of maintenance.
    """
    known = list(known)
    sudden = [*broken, *_suspicions(recent)]
    fault_screened = without_faults(past, [*known, *sudden])
    abrupt = without_faults(past, [e for e in known if not is_gradual(e)] + sudden)
    steps = [
        event
        for parameter, series in departures(abrupt, fault_screened).items()
        for event in _steps(series, parameter, fault_screened, known)
    ]
    review = CheckResult("fault", _merged(sudden) + steps)
    for parameter in recent.pollutants:
        review.checked.update((station, parameter) for station in recent.reporting(parameter))
    return review


def is_gradual(event: Event) -> bool:
    return event.kind == "drift" or event.cause == "step"


def without_faults(history: History, events: Iterable[Event]) -> History:
    """Return the history less what faults, stations' drifts and maintenance touch.

    Impossible values are out already, and say nothing against the hours between them.
    """
    return history.without(
        (event.station, event.parameter, *period)
        for event in events
        if event.kind in ("fault", "drift", "maintenance") and event.station
        if event.cause != "invalid"
        if not (event.retracted or (is_gradual(event) and _is_new_normal(event)))
        for period in event.periods(history.as_of)
    )


def mark_unconfirmed(fault: Event, index: Index, level: int) -> Event:
    """Say so when a fault keeps from the public readings that are at the alert level."""
    parameter = fault.parameter or ""
    if fault.cause not in WITHHELD or parameter not in index.pollutants:
        return fault
    hours = index.episode_hours(parameter)
    if (reached := int(index.levels(parameter, fault.facts["highest"], hours))) < level:
        return fault
    note = (
        f" Unconfirmed: if real, the air there is {index.category(reached).name}. "
        "No advisory rests on this."
    )
    facts = {**fault.facts, "unconfirmed": reached}
    return replace(fault, level=reached, detail=fault.detail + note, facts=facts)


def _suspicions(history: History) -> Iterator[Event]:
    """Yield the findings that leave the public's level alone, those that explain most first."""
    by_hour = {
        parameter: Series.of(history, parameter, history.hourly[parameter])
        for parameter in history.pollutants
        if parameter in history.hourly
    }
    for parameter, series in by_hour.items():
        yield from checks.spikes(series, [s.table for p, s in by_hour.items() if p != parameter])
    yield from checks.flagged_on_arrival(history)
    if by_hour.keys() >= {"pm25", "pm10"}:
        yield from checks.inverted_particles(by_hour["pm25"], by_hour["pm10"])


def _steps(
    series: Departures, parameter: str, fault_screened: History, known: list[Event]
) -> Iterator[Event]:
    free = fault_screened.daily[parameter]["mean"].notna()
    days, zone = series.logs.index, fault_screened.timezone
    busy = set()
    for event in known:
        if event.parameter == parameter and event.station in free and not event.ended:
            busy.add(event.station)
            if event.cause == "step" and not _is_new_normal(event):
                onset = fault_screened.rows_between(free, event.started, fault_screened.as_of).start
                back = has_returned(series.unexplained[event.station], free[event.station], onset)
                ended = None if back is None else instant(days, back, zone)
                yield replace(event, ended=ended, id=None, told=0, seen=None)
    against = "its neighbours" if series.has_neighbours else "the station's other pollutants"
    for station, length, size in find_steps(series, free):
        if station not in busy:
            seen, expected = series.in_units(station, length, size)
            yield Event(
                kind="fault",
                station=station,
                parameter=parameter,
                started=instant(days, len(days) - length, zone),
                ended=None,
                detail=f"{label(parameter)} at {station} stepped {'up' if size > 0 else 'down'} "
                f"against {against}, to {seen:.0f} µg/m³ over {length} days where {expected:.0f} "
                "was expected, so its gain or offset may have changed.",
                stations=(station,),
                cause="step",
            )


def _is_new_normal(event: Event) -> bool:
    return (event.ended or event.seen or event.started) - event.started >= NEW_NORMAL


def _merged(faults: list[Event]) -> list[Event]:
    """Join a series' faults that overlap. The first found speaks for them.

    Nightly impossible values must not stretch a short fault over all the days between them.
    """
    merged: dict[object, list[Event]] = {}
    for fault in faults:
        spells = merged.setdefault(fault.subject, [])
        for n, other in enumerate(spells):
            if other.overlaps(fault):
                if fault.cause == "invalid":
                    break
                ended = other.ended and fault.ended and max(other.ended, fault.ended)
                spells[n] = replace(other, started=min(other.started, fault.started), ended=ended)
                break
        else:
            spells.append(fault)
    return [fault for spells in merged.values() for fault in spells]
