"""Episodes: an area's time at the alert level, for one pollutant."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from airwatch.advisories.changes import clears_after, supported
from airwatch.advisories.conditions import Conditions
from airwatch.events.event import CheckResult, Event
from airwatch.parameters import label

WATCHED_HOURS = 72  # after an area's last value, for which its episode is taken to go on


def find_episodes(conditions: Conditions) -> CheckResult:
    """An episode starts as an advisory does, and ends with the lull that clears one."""
    review = CheckResult("episode")
    for parameter, hours in conditions.alert_hours.items():
        watched = hours.known[-WATCHED_HOURS:].sum(axis=0) > 0
        review.checked.update((area, parameter) for area in compress(conditions.areas, watched))
        opens = supported(hours.areas, conditions) * hours.fresh > 0
        for area in np.flatnonzero(opens.any(axis=0)).tolist():
            review.found.extend(
                episode
                for episode in _episodes(conditions, parameter, area, opens[:, area])
                if episode.ended or watched[area]
            )
    return review


def _episodes(
    conditions: Conditions, parameter: str, area: int, opens: np.ndarray
) -> Iterator[Event]:
    hours, name = conditions.alert_hours[parameter], conditions.grid.areas[area]
    levels = hours.areas[:, area]
    bad = np.flatnonzero(levels)
    clean_hours = (hours.fresh[:, area] & (levels == 0)).cumsum()
    lulls = np.diff(clean_hours[bad], append=clean_hours[-1])
    ends = np.flatnonzero(lulls >= clears_after(conditions, parameter)) + 1
    for number, rows in enumerate(np.split(bad, ends)):
        if opens[rows].any():
            first = int(rows[opens[rows].argmax()])
            first -= bool(first and levels[first - 1])
            over = number < len(ends) or conditions.is_left_to_a_broken_instrument(name, parameter)
            yield _episode(conditions, parameter, area, slice(first, int(rows[-1]) + 1), over)


def _episode(conditions: Conditions, parameter: str, area: int, rows: slice, over: bool) -> Event:
    grid, levels = conditions.grid, conditions.levels[parameter]
    columns = grid.columns(area)
    reached = conditions.alert_hours[parameter].stations[rows, columns]
    values = np.where(reached == reached.max(), levels.value[rows, columns], -np.inf)
    row, column = np.unravel_index(values.argmax(), values.shape)
    row, column = rows.start + int(row), columns.start + int(column)
    peak = conditions.concentration(parameter, column, row)
    # The area's highest value now, or when it last had one.
    last = int(np.flatnonzero(conditions.alert_hours[parameter].known[:, area])[-1])
    highest = np.where(levels.counts[last, columns], levels.value[last, columns], -np.inf).argmax()
    now = conditions.concentration(parameter, columns.start + int(highest), last) or peak
    assert peak and now
    category = conditions.index.category(int(reached.max()))
    return Event(
        kind="episode",
        station=None,
        parameter=parameter,
        started=conditions.time(rows.start),
        ended=conditions.time(rows.stop) if over else None,
        detail=f"{label(parameter)} in {grid.areas[area]} reached {peak.amount} "
        f"({peak.averaging}, {category.name}).",
        level=category.level,
        stations=tuple(compress(grid.stations[columns], reached.max(axis=0))),
        area=grid.areas[area],
        facts={
            "peak": peak.value,
            "threshold": conditions.index.episode_threshold(parameter, conditions.alert_level),
            "hours": levels.means[levels.chosen[row, column]].hours,
            "now": now.value,
            "trend": now.trend or "steady",
        },
    )
