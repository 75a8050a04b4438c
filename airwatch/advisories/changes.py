"""When an area's advisory opens, escalates, eases, clears or is retracted."""

from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from airwatch.advisories.conditions import HOURS_KEPT, Concentration, Conditions
from airwatch.advisories.levels import CURRENT_HOURS, Integers
from airwatch.clock import HOUR
from airwatch.standards.realtime import averaging

CLEARS_AFTER = 18  # measured hours below the alert level; long enough to span a night's lull
CLEARS_DAY_MEAN_AFTER = 6  # a 24-hour mean has spanned the night already
EASES_AFTER = 24  # hours below the advisory's level
PASSED_AFTER = 6  # hours below the level that a person overruled
URGENT = 2  # categories above the index's alert level, from which one hour is enough
LATE_HOURS = 24  # a reading that arrives up to this late is still acted on


@dataclass(frozen=True)
class Advisory:
    """One change in what an area's public is told. `level` stands from `issued` on.

    Attributes
    ----------
    change
        open, escalate, ease, clear or retract. After the last two, `level` is 0.
    station, value, measured, at_least
        The concentration (µg/m³) that set the level.
    stations
        All of the area's.
    opened
        When the readings that opened it had ended. None if no readings did.
    reason
        Why it ended without an all-clear: `broken`, `retired`, `regrouped` or `expired`.
        Or `corrected`, when it eases because the readings that raised it were wrong.
    made_by, note, until, overruled
        A person's word holds `until` a time. Only air worse than the level `overruled` raises it.
    """

    area: str
    issued: datetime
    change: str
    level: int
    parameter: str | None = None
    station: str | None = None
    value: float | None = None
    measured: datetime | None = None
    at_least: bool = False
    stations: tuple[str, ...] = ()
    opened: datetime | None = None
    reason: str | None = None
    made_by: str | None = None
    note: str | None = None
    until: datetime | None = None
    overruled: int = 0
    id: int | None = None


def change_between(before: int, after: int) -> str:
    if not after:
        return "clear"
    return "open" if not before else "ease" if after < before else "escalate"


def clears_after(conditions: Conditions, parameter: str | None) -> int:
    levels = conditions.levels.get(parameter or "")
    is_day_mean = levels and levels.means[0].name == averaging(24)
    return CLEARS_DAY_MEAN_AFTER if is_day_mean else CLEARS_AFTER


def supported(levels: Integers, conditions: Conditions) -> Integers:
    """Return the level that each hour bears out: the lower of two hours, unless it is urgent."""
    index = conditions.index
    urgent = min(index.alert_level + URGENT, len(index.categories))
    before = np.concatenate([np.zeros_like(levels[:1]), levels[:-1]])
    return np.where(levels >= urgent, levels, np.minimum(levels, before))


def recent_level(conditions: Conditions, area: str, late_hours: int = 0) -> int:
    """Return the highest alert level of an area's last three hours and its late readings, or 0."""
    levels = _alert_levels(conditions, area)
    late = levels[_rows_to_act_on(conditions, area, late_hours)] if late_hours else ()
    return int(max(levels[-CURRENT_HOURS:].max(initial=0), *late, 0))


def next_change(
    conditions: Conditions,
    area: str,
    standing: Advisory | None,
    ruling: Advisory | None = None,
    late_hours: int = 0,
) -> Advisory | None:
    """Return what an area is to be told now, if anything.

    `standing` is its advisory in force, and `ruling` a person's word that still holds. A reading
    that is no longer current, but at most `late_hours` old, is acted on.
    """
    levels, before = _alert_levels(conditions, area), standing.level if standing else 0
    if not (standing or levels[-LATE_HOURS - 1 :].any()):
        return None
    rows = _rows_to_act_on(conditions, area, late_hours)
    change = _rise(conditions, area, standing, levels, rows)
    if standing and not change:
        change = _fall(conditions, standing, levels, rows, late_hours)
    if change is None or ruling is None:
        return change
    if change.level > before:
        # The person overruled the air of that time, and not what comes after it has passed.
        since = levels[conditions.row(ruling.issued) :]
        has_passed = (since < ruling.overruled).sum() >= PASSED_AFTER
        return change if change.level > ruling.overruled or has_passed else None
    if change.level >= ruling.level:
        return change
    if before == ruling.level:
        return None
    return replace(ruling, issued=conditions.as_of, change="ease", id=None)


def _rows_to_act_on(conditions: Conditions, area: str, late_hours: int) -> list[int]:
    """Return an area's newest measured hour, and then that of each station that is behind it."""
    number, last = conditions.number(area), len(conditions.grid.hours) - 1
    hours = conditions.alert_hours
    fresh = np.flatnonzero(np.any([each.fresh[:, number] for each in hours.values()], axis=0))
    is_current = any(each.known[-1, number] for each in hours.values())
    if not len(fresh) or not (is_current or last - fresh[-1] <= late_hours):
        return []
    rows, columns = [int(fresh[-1])], conditions.grid.columns(number)
    for parameter, each in hours.items() if late_hours else ():
        # Any older, and the advisory that it opened could have cleared since.
        oldest = max(last - min(late_hours, clears_after(conditions, parameter)), 0)
        newest = conditions.levels[parameter].measured[:, columns].max(axis=0).tolist()
        rows += [
            row
            for column, row in enumerate(newest, columns.start)
            if oldest <= row < last - CURRENT_HOURS and each.stations[row, column]
        ]
    return rows


def _rise(
    conditions: Conditions, area: str, standing: Advisory | None, levels: Integers, rows: list[int]
) -> Advisory | None:
    borne_out = supported(levels, conditions)
    row = max(rows, key=borne_out.__getitem__, default=None)
    if row is None or not borne_out[row]:
        return None
    if standing is None or _is_of_earlier_air(conditions, standing, levels):
        return _stating(conditions, area, row, None)
    return _stating(conditions, area, row, standing) if borne_out[row] > standing.level else None


def _fall(
    conditions: Conditions, standing: Advisory, levels: Integers, rows: list[int], late_hours: int
) -> Advisory | None:
    area, before = standing.area, standing.level
    ending = Advisory(
        area, conditions.as_of, "clear", 0, standing.parameter, stations=standing.stations
    )
    if _was_wrong(conditions, standing, standing.opened):
        return replace(ending, change="retract", station=standing.station, opened=standing.opened)
    if rows and _has_cleared(conditions, standing, levels[: rows[0] + 1], late_hours):
        return ending
    air = conditions.area(area)
    if air.leading and (standing.parameter in air.values or not air.missing):
        eased = _of_reading(conditions, air.leading, air.station, standing)
        highest = levels[: rows[0] + 1][-EASES_AFTER:].max() if rows else before
        if air.level < before and _was_wrong(conditions, standing, standing.measured, before):
            return replace(eased, reason="corrected")
        # One category down, waiting for the day's highest to return spares a rise soon after.
        fall_needed = 1 if air.level == highest else 2
        if 0 < levels[-1] <= air.level <= highest <= before - fall_needed:
            return eased
    reason = _why_it_lapses(conditions, standing)
    return replace(ending, reason=reason) if reason and not levels[-CURRENT_HOURS:].any() else None


def _alert_levels(conditions: Conditions, area: str) -> Integers:
    number = conditions.number(area)
    levels = np.zeros(len(conditions.grid.hours), int)
    for hours in conditions.alert_hours.values():
        np.maximum(levels, hours.areas[:, number], out=levels)
    return levels


def _stating(conditions: Conditions, area: str, row: int, standing: Advisory | None) -> Advisory:
    """Return an advisory at the area's level in an hour, with the reading that sets it."""
    columns = conditions.grid.columns(conditions.number(area))
    readings = [
        (reading, column)
        for parameter, hours in conditions.alert_hours.items()
        for column in (columns.start + np.flatnonzero(hours.stations[row, columns])).tolist()
        if (reading := conditions.concentration(parameter, column, row))
    ]
    # Between pollutants at one level, the first of them speaks.
    worst = max(readings, key=lambda pair: pair[0].level)[0]
    alike = (pair for pair in readings if pair[0].parameter == worst.parameter)
    reading, column = max(alike, key=lambda pair: (pair[0].level, pair[0].value))
    station = conditions.grid.stations[column]
    return _of_reading(conditions, reading, station, standing)


def _of_reading(
    conditions: Conditions, reading: Concentration, station: str | None, standing: Advisory | None
) -> Advisory:
    area = conditions.area_of[station or ""]
    return Advisory(
        area,
        conditions.as_of,
        change_between(standing.level if standing else 0, reading.level),
        reading.level,
        reading.parameter,
        station,
        reading.shown,
        reading.measured,
        reading.at_least,
        tuple(conditions.stations_in(area)),
        standing.opened if standing else reading.measured,
    )


def _is_of_earlier_air(conditions: Conditions, standing: Advisory, levels: Integers) -> bool:
    """An advisory that was left standing for lack of readings must hide no new bad air."""
    bad = np.flatnonzero(levels)
    returns = bad[np.diff(bad, prepend=0) > EASES_AFTER]
    return bool(len(returns) and not standing.until) and standing.issued < conditions.time(
        int(returns[-1]) - CLEARS_AFTER
    )


def _was_wrong(
    conditions: Conditions, standing: Advisory, since: datetime | None, level: int = 0
) -> bool:
    """Return whether the readings, as they now stand, show no such bad air from a time on."""
    if not since or conditions.as_of - since > (HOURS_KEPT - 48) * HOUR:
        return False
    stations = {*standing.stations, *conditions.stations_in(standing.area)}
    return not any(
        conditions.reached_alert_level(stations, parameter, since - HOUR, at_least=level)
        for parameter in conditions.levels
    )


def _has_cleared(
    conditions: Conditions, standing: Advisory, levels: Integers, late_hours: int
) -> bool:
    """No data is not clean air: the advisory's own pollutant must have been measured."""
    wait = clears_after(conditions, standing.parameter)
    if levels[-wait:].any():
        return False
    if standing.parameter is None:
        return True
    if (hours := conditions.alert_hours.get(standing.parameter)) is None:
        return False
    number = conditions.number(standing.area)
    calm_from = np.flatnonzero(hours.areas[:, number]).max(initial=-1) + 1
    is_current = hours.known[-1 - late_hours :, number].any()
    return bool(is_current and hours.fresh[calm_from:, number].sum() >= wait)


def _why_it_lapses(conditions: Conditions, standing: Advisory) -> str | None:
    """Return why an advisory ends although no reading can show that the air has cleared."""
    if standing.until and standing.until <= conditions.as_of:
        return "expired"
    if standing.parameter is None or standing.until:
        return None
    if conditions.is_left_to_a_broken_instrument(standing.area, standing.parameter):
        return "broken"
    stations = conditions.stations_in(standing.area)
    # While the whole feed is down, no station counts as retired.
    if conditions.levels and not any(conditions.measures(s, standing.parameter) for s in stations):
        return "retired"
    return None
