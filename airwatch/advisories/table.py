"""Current conditions as a table."""

from datetime import tzinfo
from typing import Any

from airwatch.advisories.conditions import Air, Conditions

COLUMNS = [
    *("area", "station", "parameter", "value", "index", "level", "category", "measured"),
    *("averaging", "trend", "note"),
]


def conditions_table(conditions: Conditions, by: str, zone: tzinfo) -> list[tuple[Any, ...]]:
    """Return a row for each area or each station, the worst first."""
    places = conditions.worst_first() if by == "area" else conditions.stations_worst_first()
    return [_row(air, zone) for air in places]


def _row(air: Air, zone: tzinfo) -> tuple[Any, ...]:
    if not (air.rating and (leading := air.leading)):
        return air.area, air.station, *[None] * 8, air.unavailable
    notes = {
        f"Daily mean of {leading.day(zone):%Y-%m-%d}": leading.is_daily,
        f"The value is {leading.amount}": leading.at_least,
        "The reading is being checked": leading.being_checked,
        air.unavailable: bool(air.missing),
    }
    return (
        *(air.area, air.station, leading.parameter, leading.shown),
        *(air.rating.index, air.level, air.rating.category.name, leading.measured.astimezone(zone)),
        *(leading.averaging, leading.trend or None),
        ". ".join(note for note, holds in notes.items() if holds) or None,
    )
