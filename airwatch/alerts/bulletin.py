"""The news of advisories: one message for all the areas of which a subscriber has not heard."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from airwatch.advisories.changes import Advisory, change_between, recent_level
from airwatch.advisories.conditions import Air, Concentration, Conditions
from airwatch.alerts.message import Alert
from airwatch.events.event import Event
from airwatch.parameters import label
from airwatch.standards import Category

Told = Mapping[str, tuple[int, int | None]]  # area -> the level, and the advisory's number
CHANGES = ("open", "escalate", "ease", "clear", "retract")  # the first that it has names a message


@dataclass(frozen=True)
class AreaUpdate:
    """What a message says of one area.

    `category` is the one that is announced, and None once an advisory has ended. `days` is the
    area's forecast, and `silent` are its stations that have no value of the advisory's pollutant.
    """

    name: str
    change: str
    category: Category | None
    air: Air
    advisory: Advisory | None
    days: list[dict[str, Any]]
    silent: tuple[str, ...] = ()

    @property
    def level(self) -> int:
        return self.category.level if self.category else 0

    @property
    def reading(self) -> Concentration | None:
        return self.air.leading


def untold(
    conditions: Conditions, latest: Iterable[Advisory], told: Told, lowest: int
) -> list[tuple[Advisory, str, int]]:
    """Return each advisory that is news to a subscriber, with the change and the level to give."""
    update = []
    for advisory in latest:
        before, heard = told.get(advisory.area, (0, None))
        level = advisory.level
        if level > before and advisory.issued < conditions.as_of and not advisory.made_by:
            # One who comes late, or wakes up, is not given a category that has passed.
            level = max(before, min(level, recent_level(conditions, advisory.area)))
        is_fresh = advisory.change == "open" and advisory.opened
        restated = level and before and heard != advisory.id and (advisory.made_by or is_fresh)
        if (level > before and level < lowest) or (level == before and not restated):
            continue
        change = advisory.change if restated or not level else change_between(before, level)
        update.append((advisory, change, level))
    return update


def area_update(
    conditions: Conditions,
    area: str,
    advisory: Advisory | None,
    change: str,
    level: int,
    days: list[dict[str, Any]],
) -> AreaUpdate:
    parameter = advisory.parameter if advisory else None
    silent = tuple(
        station
        for station in conditions.stations_in(area)
        if parameter
        and conditions.measures(station, parameter)
        and parameter not in conditions.station(station).values
    )
    category = conditions.index.category(level) if level else None
    return AreaUpdate(area, change, category, conditions.area(area), advisory, days, silent)


def worst_first(areas: Iterable[AreaUpdate]) -> list[AreaUpdate]:
    return sorted(areas, key=lambda each: (each.level, each.air.severity), reverse=True)


def by_present_air(areas: Iterable[AreaUpdate]) -> list[AreaUpdate]:
    return sorted(areas, key=lambda each: (each.air.severity, each.level), reverse=True)


def bulletin(
    changed: list[AreaUpdate],
    unchanged: list[AreaUpdate],
    episodes: list[Event],
    told: Told,
    alert_level: int,
) -> Alert:
    """`unchanged` are the subscriber's other areas that are still under an advisory."""
    changed = worst_first(changed)
    raised = [each for each in changed if each.change in ("open", "escalate")]
    first = (raised or sorted(changed, key=lambda each: CHANGES.index(each.change)))[0]
    # A workspace's own episode.txt knows nothing of notes, or of ends that are no all-clear.
    plain = not any(e.advisory and (e.advisory.made_by or e.advisory.reason) for e in changed)
    ordered = [first, *(each for each in changed if each is not first)]
    if first.change == "clear":  # so that such a template names what is still bad, too
        ordered += [each for each in unchanged if each.air.level >= alert_level]
    return Alert(
        "episode",
        first.change,
        "episode" if plain else "advisory",
        [event for each in ordered for event in _episodes_of(each, episodes)],
        first.level or told[first.name][0],
        {"areas": changed, "unchanged": by_present_air(unchanged)},
        {each.name: (each.level, each.advisory.id) for each in changed if each.advisory},
    )


def _episodes_of(update: AreaUpdate, episodes: list[Event]) -> list[Event]:
    """Return the area's episodes under way, or else its last, the advisory's pollutant first."""
    advisory = update.advisory
    assert advisory
    own = [event for event in episodes if event.area == update.name]
    own.sort(key=lambda e: (e.parameter == advisory.parameter, e.started), reverse=True)
    if own and not advisory.made_by:
        return [event for event in own if not event.ended and update.level] or own[:1]
    parameter, value = advisory.parameter or "pm25", advisory.value or 0
    return [
        Event(
            "episode",
            None,
            parameter,
            advisory.opened or advisory.issued,
            None if update.level else advisory.issued,
            f"{label(parameter)} in {update.name}.",
            max(update.level, 1),
            advisory.stations,
            facts={"peak": value, "now": value, "trend": "steady", "threshold": 0, "hours": 1},
            area=update.name,
        )
    ]
