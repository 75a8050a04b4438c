"""Silence: a station, or the whole feed, that has stopped reporting."""

from datetime import datetime

import numpy as np
import pandas as pd

from airwatch.averages import local_days
from airwatch.clock import HOUR, show_time
from airwatch.events import Event, Review
from airwatch.history import History
from airwatch.spells import instant, spells

DAILY_GRACE = 48  # extra hours for stations that report only days


def find_silence(
    history: History, newest: datetime | None, station_hours: int, feed_hours: int
) -> Review:
    """Find gaps in all of a station's pollutants while the rest of the network reported.

    `newest` is the end of the network's newest reading, which may be older than the history.
    """
    review = Review("silence")
    if newest is None:
        return review
    zone = history.timezone
    hourly = {name for p in history.pollutants for name in history.hourly.get(p, ())}
    if history.as_of - newest > (feed_hours + (0 if hourly else DAILY_GRACE)) * HOUR:
        detail = f"No station has reported since {show_time(newest, zone)}."
        review.found.append(Event("silence", None, None, newest, None, detail))
    else:
        review.checked.add((None, None))
    if not history.pollutants:
        return review

    reported = _reported(history).loc[lambda table: table.index < newest]
    network = reported.any(axis=1).to_numpy()
    silent = reported.cummax() & ~reported
    for column, first, after in spells(silent, station_hours):
        station = reported.columns[column]
        # A filter that is changed every sixth day is not silent on the other five.
        allowed = 0 if station in hourly else DAILY_GRACE + _usual_gap(reported[station])
        if network[first:after].sum() >= station_hours + allowed:
            started = instant(history.hours, first, zone)
            ended = instant(history.hours, after, zone) if after < len(reported) else None
            detail = f"{station} stopped reporting at {show_time(started, zone)}."
            review.found.append(
                Event("silence", station, None, started, ended, detail, 1, (station,))
            )
    alive = reported.iloc[-station_hours:].any()
    review.checked.update((station, None) for station in reported.columns[alive])
    return review


def _reported(history: History) -> pd.DataFrame:
    """Return hours by stations: whether any pollutant has a value that covers the hour."""
    days = local_days(history.hours, history.timezone)
    reported = pd.DataFrame(False, history.hours, history.stations.index)
    for parameter in history.pollutants:
        hourly = history.hourly.get(parameter, pd.DataFrame(index=history.hours))
        daily = history.daily[parameter]["mean"].drop(columns=hourly.columns)
        for table in (hourly, daily.reindex(days).set_axis(history.hours)):
            reported |= table.reindex(columns=reported.columns).notna()
    return reported.loc[:, reported.any()]


def _usual_gap(reported: pd.Series) -> float:
    gaps = [after - first for _, first, after in spells(reported.cummax() & ~reported)][:-1]
    return 2 * float(np.median(gaps)) if len(gaps) > 2 else 0
