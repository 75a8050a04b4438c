"""Instrument faults: a flat line that chance cannot explain."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import pandas as pd

from airwatch.averages import local_days
from airwatch.clock import HOUR
from airwatch.events import Event, Review
from airwatch.history import History
from airwatch.parameters import label
from airwatch.spells import instant, spells

FLAT_HOURS = 12
LONGEST_GAP = 2  # hours; the same value on both sides of an outage is no flat line
BY_CHANCE = 1e-6


def find_faults(history: History) -> Review:
    review = Review("fault")
    for parameter in history.pollutants:
        if (hourly := history.hourly.get(parameter)) is not None:
            review.found.extend(_flat_lines(hourly, parameter, history.timezone))
            moving = hourly.iloc[-2 * FLAT_HOURS :].std() > 0
            review.checked.update((station, parameter) for station in hourly.columns[moving])
    return review


def without_faults(history: History, faults: Iterable[Event]) -> History:
    """Return the history less the hours and days that a fault touches."""
    hourly, daily = dict(history.hourly), dict(history.daily)
    days = local_days(history.hours, history.timezone)
    for fault in faults:
        parameter, end = fault.parameter or "", fault.ended or history.as_of
        if fault.station not in hourly.get(parameter, ()):
            continue
        during = (history.hours >= fault.started) & (history.hours < end)
        hourly[parameter] = hourly[parameter].copy(deep=False)
        hourly[parameter].loc[during, fault.station] = float("nan")
        daily[parameter] = {name: t.copy(deep=False) for name, t in daily[parameter].items()}
        for table in daily[parameter].values():
            table.loc[table.index.isin(days[during]), fault.station] = float("nan")
    return replace(history, hourly=hourly, daily=daily)


def _flat_lines(hourly: pd.DataFrame, parameter: str, timezone: str) -> Iterator[Event]:
    bridged = hourly.ffill(limit=LONGEST_GAP)
    for column, second, after in spells(bridged == bridged.shift(), FLAT_HOURS - 1):
        series = hourly.iloc[:, column]
        flat = series.iloc[second - 1 : after].dropna()
        if len(flat) < FLAT_HOURS or _chance(hourly, flat) > BY_CHANCE:
            continue
        ongoing = flat.index[-1] == series.last_valid_index()
        yield Event(
            kind="fault",
            station=series.name,
            parameter=parameter,
            started=instant(hourly.index, second - 1, timezone),
            ended=None if ongoing else flat.index[-1].to_pydatetime() + HOUR,
            detail=f"{label(parameter)} at {series.name} read exactly {flat.iloc[0]:g} µg/m³ for "
            f"{len(flat)} hours, so the instrument looks stuck.",
            stations=(series.name,),
        )


def _chance(hourly: pd.DataFrame, flat: pd.Series) -> float:
    """Return the probability of so long a run, from how often this value repeats elsewhere.

    A coarse instrument at its detection limit repeats itself for days, and is not stuck.
    """
    value = flat.iloc[0]
    at_value = hourly == value
    at_value.loc[flat.index, flat.name] = False
    seen = at_value.to_numpy()
    own = hourly[flat.name].drop(flat.index).dropna()
    usual = ((own.diff() == 0).sum() + 1) / (len(own) + 5)
    # A rare value says little, so the series' overall rate counts for five observations.
    repeats = ((seen[1:] & seen[:-1]).sum() + 5 * usual) / (seen.sum() + 5)
    return float(repeats ** (len(flat) - 1))
