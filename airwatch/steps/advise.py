"""The short road from the readings to the public: conditions, episodes and advisories."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from duckdb import DuckDBPyConnection as Connection

from airwatch.advisories.changes import LATE_HOURS, Advisory, next_change
from airwatch.advisories.conditions import Conditions
from airwatch.advisories.episodes import find_episodes
from airwatch.advisories.withdrawal import is_borne_out, withdrawn
from airwatch.alerts.message import some
from airwatch.events.event import REVISABLE, reconcile
from airwatch.steps.composer import AlertComposer
from airwatch.steps.data import NetworkData
from airwatch.steps.run import log
from airwatch.store import advisories, decisions, events


def issue_advisories(data: NetworkData) -> list[Advisory]:
    """Decide what each area is told, put that in the outbox, and return the new advisories."""
    log.info("Working out current conditions")
    data = data.current()
    run, moment = data.run, data.run.moment
    if moment.rehearsal:
        with run.database.write() as con:
            events.delete_later_rehearsals(con, moment.as_of)
    with run.guard("Advisories"):
        with run.database.write() as con:
            if events.has_later_run(con, moment) or advisories.has_later_run(con, moment):
                return []
            advisories.save_areas(con, data.areas)
            if data.newest:
                _record_episodes(con, data)
            issued = list(_changes(con, data))
            advisories.add(con, issued, moment.rehearsal)
            AlertComposer(con, data).tell_of_advisories()
        run.add_summary("Air", *some(list(_describe(data.conditions)), 5, "\n").splitlines())
        return issued
    return []


def _changes(con: Connection, data: NetworkData) -> Iterator[Advisory]:
    moment, conditions = data.run.moment, data.conditions
    standing = {area: last for area, last in advisories.latest(con, moment).items() if last.level}
    rulings = {
        area: ruling
        for area, ruling in advisories.latest(con, moment, by_hand=True).items()
        if ruling.until and ruling.until > moment.as_of
    }
    gone = [standing.pop(area) for area in sorted(standing.keys() - set(conditions.areas))]
    inherited = _transfer(con, gone, standing, data)
    for old in gone:
        yield Advisory(old.area, moment.as_of, "clear", 0, old.parameter, reason="regrouped")
    # A rehearsal sees each reading as soon as it ends, so none is late.
    late = 0 if moment.rehearsal else LATE_HOURS
    for area in conditions.areas:
        heir = inherited.get(area)
        change = next_change(conditions, area, heir or standing.get(area), rulings.get(area), late)
        if heir and (change := change or heir).level:
            change = replace(change, change="open")
        if change:
            yield change


def _transfer(
    con: Connection, gone: list[Advisory], standing: Mapping[str, Advisory], data: NetworkData
) -> dict[str, Advisory]:
    """Give the advisories of areas that are no more to the areas that now have their stations."""
    conditions, inherited = data.conditions, {}
    for old in sorted(gone, key=lambda advisory: advisory.level):
        heirs = {conditions.area_of[name] for name in old.stations if name in conditions.area_of}
        for area in heirs - standing.keys():
            advisories.transfer(con, old.area, area, data.run.moment.rehearsal)
            stations = tuple(conditions.stations_in(area))
            inherited[area] = replace(
                old, area=area, issued=data.run.moment.as_of, stations=stations, opened=None
            )
            if old.station not in stations:
                inherited[area] = replace(inherited[area], station=None, value=None, measured=None)
    return inherited


def _record_episodes(con: Connection, data: NetworkData) -> None:
    moment, conditions, since = data.run.moment, data.conditions, data.event_window_start(con)
    recorded = events.load(con, moment, since - 2 * REVISABLE, ["episode"])
    retracted = withdrawn(recorded, conditions, decisions.load(con, since - 2 * REVISABLE))
    gone = {event.id for event in retracted}
    recorded = [event for event in recorded if event.id not in gone]
    review = find_episodes(conditions)
    review.checked.update(e.subject for e in recorded if e.area not in conditions.grid.area_number)
    saved = [
        replace(event, retracted=event.retracted and not is_borne_out(event, conditions.readings))
        for event in reconcile(recorded, review, moment.as_of, since)
    ]
    events.save(con, retracted + saved, moment)


def _describe(conditions: Conditions) -> Iterator[str]:
    for air in conditions.worst_first():
        if air.category and (leading := air.leading):
            yield f"{air.area}: {air.category.name}. {leading.label} {leading.amount}"
        else:
            yield f"{air.area}: {air.unavailable}"
