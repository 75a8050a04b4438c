"""Drift, scored by Evidently against thresholds that each series' own past sets.

Evidently's default threshold assumes independent rows. Air stays as it is for days, so any
fortnight differs from the year round it, and the default fires almost always.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.metrics import ValueDrift
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from airwatch.events import Event, Review
from airwatch.history import History
from airwatch.parameters import label
from airwatch.spatial.neighbours import among, nearest, on_log_scale
from airwatch.spells import instant

WINDOW = 14  # days
WINDOW_NEEDS = 10  # days with a value
SET_ASIDE = 28  # the latest days, which the reference leaves out
REFERENCE_NEEDS = 60  # days with a value
HISTORY_DAYS = 2 * 365 + SET_ASIDE
MARGIN = 1.3  # a new fortnight may be a little stranger than the strangest in the reference
SMALLEST_SHIFT = 0.15  # on the log scale; less than this is within calibration tolerance
CLEARS_AT = 0.7  # of the threshold


def find_drift(history: History) -> Review:
    """Find stations that have left their neighbours, and pollutants that have left their season."""
    review = Review("drift")
    for parameter in history.pollutants:
        logs, offset = on_log_scale(history.daily[parameter]["mean"])
        # Anomalies, so that it does not matter which neighbours happen to report.
        anomaly = logs - logs.median()
        checks = {}
        if logs.shape[1] > 2:  # of two stations, either may be the one that moved
            differences = anomaly - among(anomaly, nearest(logs, history.stations))
            checks = {station: (differences[station], 1) for station in logs}
        # An episode can fill one fortnight, so the network must be off for two.
        checks[None] = _out_of_season(anomaly.median(axis=1)), 2

        for station, (series, windows) in checks.items():
            ratio = drift_ratio(series, windows)
            if ratio >= 1:
                level = logs[station] if station else logs.median(axis=1)
                review.found.append(_event(series, level, offset, station, parameter, history))
            elif ratio < CLEARS_AT:
                review.checked.add((station, parameter))
    return review


def drift_ratio(series: pd.Series, windows: int = 1) -> float:
    """Return the drift score of a daily series over its threshold: 1 or more is drift.

    The score is the normed Wasserstein distance of the last fortnight from the earlier days; with
    several `windows`, the smallest of their scores. It is NaN when there are too few days.
    """
    values = series.to_numpy(float)
    past = values[:-SET_ASIDE]
    reference = past[np.isfinite(past)]
    current = [w[np.isfinite(w)] for w in np.split(values[-windows * WINDOW :], windows)]
    if len(reference) < REFERENCE_NEEDS or min(map(len, current)) < WINDOW_NEEDS:
        return np.nan
    # The median ignores a few bad days, and spares nearly every series the slow test.
    shifts = [np.median(window) - np.median(reference) for window in current]
    if max(min(shifts), -max(shifts)) < SMALLEST_SHIFT:
        return 0.0
    threshold = MARGIN * np.quantile(window_scores(reference), 0.99)
    return min(_evidently_scores(current, reference, threshold)) / max(float(threshold), 1e-9)


def window_scores(reference: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the score of every fortnight of the reference against the whole of it.

    This is Evidently's measure, for hundreds of windows at once: the mean distance between the
    two quantile functions, over the reference's standard deviation.
    """
    windows = np.sort(sliding_window_view(reference, WINDOW), axis=1)
    slices = np.repeat(np.sort(reference), WINDOW).reshape(WINDOW, -1)
    distance = np.abs(windows[:, :, None] - slices).mean(axis=(1, 2))
    return np.asarray(distance / max(reference.std(), 0.001))


def _evidently_scores(
    current: list[NDArray[np.float64]], reference: NDArray[np.float64], threshold: float
) -> Iterator[float]:
    def dataset(values: NDArray[np.float64]) -> Dataset:
        definition = DataDefinition(numerical_columns=["level"])
        return Dataset.from_pandas(pd.DataFrame({"level": values}), definition)

    report = Report([ValueDrift(column="level", method="wasserstein", threshold=threshold)])
    for window in current:
        yield float(report.run(dataset(window), dataset(reference)).dict()["metrics"][0]["value"])


def _out_of_season(series: pd.Series) -> pd.Series:
    """Return a daily series less its annual cycle, which takes about a year to learn."""
    known = series.notna().to_numpy(copy=True)
    known[-SET_ASIDE:] = False
    if known.sum() < 300 or series.index[known].month.nunique() < 12:
        return series * np.nan
    angle = 2 * np.pi * np.outer(series.index.dayofyear, [1, 2]) / 365.25
    cycle = np.c_[np.ones(len(series)), np.sin(angle), np.cos(angle)]
    return series - cycle @ np.linalg.lstsq(cycle[known], series[known])[0]


def _event(
    series: pd.Series,
    level: pd.Series,
    offset: float,
    station: str | None,
    parameter: str,
    history: History,
) -> Event:
    departure = series - series.iloc[:-SET_ASIDE].median()
    shift = departure.iloc[-WINDOW:].median()
    # The onset is the day from which the departures have been nearer the new level than the old.
    evidence = (departure / shift - 0.5).fillna(0).to_numpy()[::-1].cumsum()
    onset = len(series) - 1 - int(evidence.argmax())
    recent = level.iloc[-WINDOW:].median()
    seen, expected = np.exp([recent, recent - shift]) - offset
    where, than = (f"at {station}", "its neighbours") if station else ("everywhere", "the season")
    return Event(
        kind="drift",
        station=station,
        parameter=parameter,
        started=instant(series.index, onset, history.timezone),
        ended=None,
        detail=f"{label(parameter)} {where} has moved {'up' if shift > 0 else 'down'} against "
        f"{than}: about {seen:.0f} µg/m³ over the last {WINDOW} days, where "
        f"{max(expected, 0):.0f} was expected.",
        stations=(station,) if station else (),
    )
