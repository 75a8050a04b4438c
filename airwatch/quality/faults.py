"""One verdict on each series: every fault check, merged into one event for each fault."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta

import pandas as pd

from airwatch.clock import DAY
from airwatch.events import Event, Review
from airwatch.history import History
from airwatch.parameters import label
from airwatch.quality import checks
from airwatch.quality.checks import Series
from airwatch.quality.departures import Departures, departures
from airwatch.quality.gain import find_steps, has_returned
from airwatch.spatial.hotspots import peak_level
from airwatch.spatial.neighbours import among, nearest
from airwatch.spells import instant
from airwatch.standards import Index

NEW_NORMAL = 120 * DAY  # a change in level that lasts this long is how the series now reads
CALM_AFTER = 3 * DAY  # then high readings are a new spell, and the operators are told again
UNCONFIRMED = " Unconfirmed:"


def find_faults(recent: History, past: History, known: Iterable[Event] = ()) -> Review:
    """Check the hours of `recent`, and the days of the longer `past`.

    `known` are the recorded faults and drifts, and the periods of maintenance.
    """
    known = list(known)
    sudden = list(_sudden_faults(recent))
    sound = without_faults(past, [*known, *sudden])
    abrupt = without_faults(past, [e for e in known if not is_gradual(e)] + sudden)
    steps = [
        event
        for parameter, series in departures(abrupt, sound).items()
        for event in _steps(series, parameter, sound, known)
    ]
    review = Review("fault", _merged(sudden) + steps)
    for parameter in recent.pollutants:
        review.checked.update((station, parameter) for station in recent.reporting(parameter))
    return review


def is_gradual(event: Event) -> bool:
    return event.kind == "drift" or event.cause == "step"


def without_faults(history: History, events: Iterable[Event]) -> History:
    """Return the history less what faults, stations' drifts and maintenance touch."""
    return history.without(
        (event.station, event.parameter, *period)
        for event in events
        if event.kind in ("fault", "drift", "maintenance") and event.station
        if not (event.retracted or (is_gradual(event) and _is_new_normal(event)))
        for period in event.periods(history.as_of)
    )


def mark_unconfirmed(
    trouble: Event, history: History, sound: History, index: Index, level: int
) -> Event:
    """Say so when a fault or drift keeps from the public high readings that no neighbour has.

    `sound` is the history less its faults. The fact `unconfirmed` is the index level that is
    hidden now, and `calm` says that the series has been below the alert level for days.
    """
    station, parameter = trouble.station or "", trouble.parameter or ""
    table, others = history.table_of(station, parameter), sound.table_of(station, parameter)
    if table is None or others is None:
        return trouble
    trouble = replace(trouble, detail=trouble.detail.partition(UNCONFIRMED)[0], facts={})
    end = trouble.ended or history.as_of
    if (last := table[station].iloc[history.rows_between(table, trouble.started, end)]).count():
        # A feed may be days late, so the last day is that of the readings.
        end = instant(table.index, table.index.get_loc(last.last_valid_index()) + 1, sound.timezone)

    def peak(values: pd.Series, span: timedelta) -> int:
        rows = history.rows_between(table, max(trouble.started, end - span), end)
        return peak_level(values.iloc[rows], parameter, index)

    if (reached := peak(table[station], DAY)) < level:
        return replace(trouble, facts={"calm": peak(table[station], CALM_AFTER) < level})
    if peak(among(others, nearest(table, history.stations), lower=True)[station], DAY) >= level:
        return trouble
    note = (
        f"{UNCONFIRMED} if real, the air there is {index.category(reached).name}. "
        "No neighbour shows it, and the public has not been told."
    )
    facts = {"unconfirmed": reached}
    return replace(trouble, level=reached, detail=trouble.detail + note, facts=facts)


def _sudden_faults(history: History) -> Iterator[Event]:
    """Yield the checks' events, those that explain most coming first."""
    by_hour = {}
    for parameter in history.pollutants:
        hourly = history.hourly.get(parameter, pd.DataFrame())
        daily = history.daily[parameter]["mean"].drop(columns=hourly.columns)
        if not hourly.empty:
            series = by_hour[parameter] = Series.of(history, parameter, hourly)
            # A slipped unit makes most readings impossible, so those are looked at too.
            everything = history.with_flagged(parameter, hourly)
            yield from checks.slipped_units(replace(series, table=everything))
            yield from checks.flat_lines(series)
            others = [
                history.hourly[p]
                for p in history.pollutants
                if p != parameter and p in history.hourly
            ]
            yield from checks.spikes(series, others)
        if not daily.empty:
            series = Series.of(history, parameter, daily)
            yield from checks.slipped_units(series)
            yield from checks.flat_lines(series)
    yield from checks.flagged_on_arrival(history)
    if by_hour.keys() >= {"pm25", "pm10"}:
        yield from checks.inverted_particles(by_hour["pm25"], by_hour["pm10"])


def _steps(
    series: Departures, parameter: str, sound: History, known: list[Event]
) -> Iterator[Event]:
    free = sound.daily[parameter]["mean"].notna()
    days, zone = series.logs.index, sound.timezone
    busy = set()
    for event in known:
        if event.parameter == parameter and event.station in free and not event.ended:
            busy.add(event.station)
            if event.cause == "step" and not _is_new_normal(event):
                onset = sound.rows_between(free, event.started, sound.as_of).start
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
    """Join a series' faults that overlap. The first found speaks for them."""
    merged: dict[object, list[Event]] = {}
    for fault in faults:
        spells = merged.setdefault(fault.subject, [])
        for n, other in enumerate(spells):
            if other.overlaps(fault):
                ended = other.ended and fault.ended and max(other.ended, fault.ended)
                spells[n] = replace(other, started=min(other.started, fault.started), ended=ended)
                break
        else:
            spells.append(fault)
    return [fault for spells in merged.values() for fault in spells]
