"""An index's real-time rule: the means on which it judges the air of each hour."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from airwatch.standards.index import Index
from airwatch.standards.nowcast import nowcast
from airwatch.timeseries.averages import CAPTURE

Array = NDArray[np.float64]


class Means(NamedTuple):
    """Hours by stations, in µg/m³, to be read against the index's table for so many `hours`.

    Where `at_least` is set, too many hours are missing and the value is a lower bound.
    """

    hours: int
    name: str
    values: Array
    at_least: NDArray[np.bool_]


def averaging(hours: int) -> str:
    return "hourly mean" if hours == 1 else f"{hours}-hour mean"


def realtime_means(index: Index, parameter: str, hourly: Array) -> list[Means]:
    """Return a pollutant's usual real-time mean, and then any other that can raise its level."""
    rule = index.edition.nowcast
    if rule and parameter in rule.factors:
        values = _nowcast(hourly, float(rule.weight_step or 0)) * float(rule.factors[parameter])
        return [Means(24, "NowCast", values, np.zeros(hourly.shape, bool))]
    # A table for single hours catches peaks, and one with no first band exists for extremes alone.
    others = [
        hours
        for name, table in index.edition.tables.items()
        for pollutant, length in [name.removesuffix("h").split("_")]
        if pollutant == parameter and (hours := int(length)) != index.hours(parameter)
        if hours == 1 or table.ignore_first_band
    ]
    return [_running(index, parameter, hourly, n) for n in (index.hours(parameter), *others)]


def daily_means(index: Index, parameter: str, means: Array) -> Means:
    """Return the days of stations that report no hours. Some gases have only a table for peaks."""
    hours = 24 if index.statistic(parameter) == "mean" else index.hours(parameter)
    return Means(hours, "daily mean", means, np.zeros(means.shape, bool))


def _nowcast(hourly: Array, weight_step: float) -> Array:
    """A feed of every third hour never has an official NowCast, and gets the same weighting."""
    values = np.where(np.isnan(hourly), np.nan, nowcast(hourly, weight_step))
    day = np.isfinite(hourly[-24:]).sum(axis=0), np.isfinite(values[-24:]).sum(axis=0)
    if (sparse := (day[0] >= 4) & (day[1] == 0)).any():
        own = hourly[:, sparse]
        values[:, sparse] = np.where(np.isnan(own), np.nan, nowcast(own, weight_step, needed=1))
    return values


def _running(index: Index, parameter: str, hourly: Array, hours: int) -> Means:
    """A mean that lacks hours still counts if it would be at the alert level were they all zero."""
    if hours == 1:
        return Means(1, averaging(1), hourly, np.zeros(hourly.shape, bool))
    measured = np.isfinite(hourly)
    total, count = (
        pd.DataFrame(table).rolling(hours, min_periods=1).sum().to_numpy()
        for table in (hourly, measured)
    )
    complete = measured & (count >= math.ceil(CAPTURE * hours))
    bound = total / hours
    at_least = measured & ~complete
    at_least[at_least] = index.levels(parameter, bound[at_least], hours) >= index.alert_level
    values = np.select([complete, at_least], [total / np.maximum(count, 1), bound], np.nan)
    return Means(hours, averaging(hours), values, at_least)
