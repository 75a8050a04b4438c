"""Forecasts in the index's categories: for each station, each area, or a network as a whole."""

from collections.abc import Iterable, Mapping
from operator import itemgetter
from typing import Any

import pandas as pd

from airwatch.advisories.changes import Advisory
from airwatch.advisories.conditions import Air
from airwatch.alerts.message import AlertContext
from airwatch.parameters import STATISTICS, label
from airwatch.standards import Index
from airwatch.standards.edition import HOURS

COLUMNS = [
    "parameter",
    "statistic",
    "day",
    "station",
    "forecast",
    "lower",
    "upper",
    "model",
    "issued",
]
SEVERITY = itemgetter("alarming", "level", "share", "forecast")

Days = list[dict[str, Any]]  # forecasts, each with the COLUMNS and what `rated` adds


def rated(forecasts: pd.DataFrame, index: Index, alert_level: int | None = None) -> Days:
    """Return the forecasts that the index rates, each with its `level`, the worst last.

    `share` is its part of the concentration that is `alarming`: an episode at the alert level.
    """
    alert, rows = alert_level or index.alert_level, []
    columns = zip(*(forecasts[name].tolist() for name in COLUMNS), strict=True)
    by_target = _grouped((dict(zip(COLUMNS, row, strict=True)) for row in columns), *COLUMNS[:2])
    for (parameter, statistic), group in by_target.items():
        if parameter in index.pollutants and statistic == index.statistic(parameter):
            hours = HOURS[statistic]
            threshold = index.threshold(parameter, alert, hours)
            if hours == index.episode_hours(parameter):
                threshold = index.episode_threshold(parameter, alert)
            levels = index.levels(parameter, [row["forecast"] for row in group], hours)
            for row, level in zip(group, levels.tolist(), strict=True):
                share = row["forecast"] / threshold
                rows.append(row | {"level": max(level, 1), "share": share, "alarming": share >= 1})
    return sorted(rows, key=SEVERITY)


def typical_days(forecasts: Days) -> Days:
    """Return, of rated forecasts, each day's worst pollutant at the station in the middle."""
    groups = _grouped(forecasts, "parameter", "day").values()
    return _worst(sorted((rows[(len(rows) - 1) // 2] for rows in groups), key=SEVERITY))


def worst_days(forecasts: Days, place_of: Mapping[str, str]) -> dict[str, Days]:
    """Return, of rated forecasts, each day's worst pollutant and station in each place."""
    places: dict[str, Days] = {}
    for row in forecasts:
        if row["station"] in place_of:
            places.setdefault(place_of[row["station"]], []).append(row)
    return {place: _worst(rows) for place, rows in places.items()}


def fit_to_show(days: Days, air: Air, advisory: Advisory | None, setting: AlertContext) -> Days:
    """Return a place's forecast, less any comfort that its present air does not bear out."""
    if not (air.rating or (setting.between_deliveries and not advisory)):
        return [day for day in days if day["alarming"]]
    if days and air.level >= setting.level and days[0]["level"] < air.level - 1:
        made_before = advisory and days[0]["issued"] < advisory.issued
        if made_before or days[0]["model"].startswith("baseline"):
            return []
    return days


def describe(days: Days, index: Index) -> list[str]:
    return [
        f"{day['day']:%a %d %b}: {index.category(day['level']).name}. {label(day['parameter'])} "
        f"{STATISTICS[day['statistic']]} {day['forecast']:.0f} µg/m³ "
        f"(90 % range {day['lower']:.0f} to {day['upper']:.0f})"
        + (", from a baseline." if day["model"].startswith("baseline") else ".")
        for day in days
    ]


def _worst(worst_last: Days) -> Days:
    return sorted({row["day"]: row for row in worst_last}.values(), key=itemgetter("day"))


def _grouped(rows: Iterable[dict[str, Any]], *keys: str) -> dict[Any, Days]:
    groups: dict[Any, Days] = {}
    key_of = itemgetter(*keys)
    for row in rows:
        groups.setdefault(key_of(row), []).append(row)
    return groups
