"""Local hotspots: a station far above what its neighbours and its own history predict."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from airwatch.averages import quantile
from airwatch.events import Event, Review
from airwatch.history import History
from airwatch.parameters import label
from airwatch.spatial.neighbours import among, nearest, on_log_scale
from airwatch.spells import instant, spells
from airwatch.standards import Index

OPENS_AT = 4.0  # standard deviations of the station's usual difference from its neighbours
CLEARS_AT = 2.0
SMALLEST_SPREAD = 0.08  # on the log scale, so that a quiet station's small rise is no hotspot
HOURS_NEEDED, DAYS_NEEDED = 7 * 24, 21  # of history, to know what is usual


def find_hotspots(history: History, index: Index) -> Review:
    """Find hotspots hour by hour, and day by day at stations that report only days."""
    review = Review("hotspot")
    for parameter in history.pollutants:
        daily = history.daily[parameter]["mean"]
        hourly = history.hourly.get(parameter, pd.DataFrame())
        for table, stations in ((hourly, hourly.columns), (daily, daily.columns.drop(hourly))):
            if len(stations) and table.shape[1] > 1:
                score, expected = _score(table, history)
                tables = table[stations], score[stations], expected[stations]
                review.found.extend(_hotspots(*tables, parameter, index, history.timezone))
                recent = score[stations].iloc[-3:].notna().any()
                review.checked.update((station, parameter) for station in stations[recent])
    return review


def _score(table: pd.DataFrame, history: History) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return how unusual each value is, in standard deviations, and the value expected instead."""
    by_hour = table.index.tz is not None
    logs, offset = on_log_scale(table)
    time_of_day = table.index.tz_convert(history.timezone).hour if by_hour else table.index.hour
    usual = logs.groupby(time_of_day).transform("median")
    anomaly = logs - usual
    neighbours = nearest(table, history.stations)
    shared = among(anomaly, neighbours)
    excess = anomaly - shared

    def standardised(values: pd.DataFrame, by: pd.DataFrame) -> np.ndarray:
        """Spreads come from the upper tail, which is heavier than a normal one."""
        return np.asarray(values.to_numpy() / np.maximum(quantile(by, 0.9) / 1.28, SMALLEST_SPREAD))

    # A front that has reached the neighbours too, or left them first, is no local source.
    over_all = standardised(anomaly - among(anomaly, neighbours, 0.8), excess)
    score = np.minimum(
        standardised(excess, excess), 2 * np.minimum(over_all, standardised(anomaly, anomaly))
    )
    score[
        :, np.isfinite(excess.to_numpy()).sum(axis=0) < (HOURS_NEEDED if by_hour else DAYS_NEEDED)
    ] = np.nan
    return pd.DataFrame(score, table.index, table.columns), np.exp(usual + shared) - offset


def _hotspots(
    table: pd.DataFrame,
    score: pd.DataFrame,
    expected: pd.DataFrame,
    parameter: str,
    index: Index,
    timezone: str,
) -> Iterator[Event]:
    by_hour = table.index.tz is not None
    rows = 3 if by_hour else 1
    opens = np.zeros(score.shape, bool)
    for column, first, after in spells(score.to_numpy() >= OPENS_AT, rows):
        opens[first:after, column] = True
    if not opens.any():
        return
    # A gap keeps the last verdict, and a short lull does not end a hotspot.
    high = score.ffill() >= CLEARS_AT
    lasts = high.rolling(rows, min_periods=1).max()
    for column, first, after in spells(lasts, rows):
        if not opens[first:after, column].any():
            continue
        peak = first + int(
            np.nanargmax(table.iloc[first:after, column] - expected.iloc[first:after, column])
        )
        value, normal = table.iat[peak, column], max(expected.iat[peak, column], 0)
        station = table.columns[column]
        yield Event(
            kind="hotspot",
            station=station,
            parameter=parameter,
            started=instant(table.index, first, timezone),
            ended=instant(table.index, after - rows + 1, timezone) if after < len(table) else None,
            detail=f"{label(parameter)} at {station} reached {value:.0f} µg/m³ "
            f"({'hourly' if by_hour else 'daily'} mean), where its neighbours and its own "
            f"history predicted {normal:.0f}.",
            level=peak_level(table.iloc[first:after, column], parameter, index),
            stations=(station,),
            facts={"peak": value, "expected": normal},
        )


def peak_level(values: pd.Series, parameter: str, index: Index) -> int:
    """Return the index level of some values' worst stretch, or of all of them if they are fewer."""
    if parameter not in index.pollutants or not values.count():
        return 1
    hours = index.episode_hours(parameter)
    rows = min(hours, len(values)) if values.index.tz is not None else 1
    worst = values.rolling(rows, min_periods=1).mean().iloc[rows - 1 :].max()
    return max(1, int(index.levels(parameter, worst, hours)))
