"""Drift, scored by Evidently against thresholds that each series' own past sets.

Evidently's default threshold assumes independent rows. Air stays as it is for days, so any
fortnight differs from the year round it, and the default fires almost always.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.stats import wasserstein_distance

from airwatch.events.event import Event, Review, Subject
from airwatch.parameters import label
from airwatch.quality.departures import Array, Departures, departures
from airwatch.quality.faults import NEW_NORMAL, without_faults
from airwatch.timeseries.averages import quantile
from airwatch.timeseries.history import History
from airwatch.timeseries.spells import instant

WINDOW = 14  # days
WINDOW_NEEDS = 10  # days with a value
REFERENCE_NEEDS = 45  # days with a value
REFERENCE_DAYS = 380
MARGIN = 1.5  # a new fortnight may be a little stranger than the strangest in the reference
# On the log scale. Less is within calibration tolerance, unless the series hardly varies.
SMALLEST_SHIFT = 0.22
SMALLEST_SHARE = 0.6  # of the series' own standard deviation
CLEARS_AT = 0.7  # of the threshold


@dataclass(frozen=True)
class Comparison:
    """The last fortnight of a daily series, beside its reference."""

    current: Array
    reference: Array
    threshold: float

    @property
    def shift(self) -> float:
        return float(np.median(self.current) - np.median(self.reference))

    def report(self, name: str = "level") -> Any:
        """Run Evidently, whose result holds the score and can be saved as a page."""
        from evidently import DataDefinition, Dataset, Report  # it takes seconds to import
        from evidently.metrics import ValueDrift

        current, reference = (
            Dataset.from_pandas(
                pd.DataFrame({name: days}), DataDefinition(numerical_columns=[name])
            )
            for days in (self.current, self.reference)
        )
        drift = ValueDrift(column=name, method="wasserstein", threshold=self.threshold)
        return Report([drift], include_tests=True).run(current, reference)

    def ratio(self, confirm: bool = True) -> float:
        """Return the score over its threshold: 1 or more is drift.

        Evidently is asked only where it could say so, since most series are nowhere near.
        """
        if not np.isfinite(self.threshold):
            return 0.0
        score = wasserstein_distance(self.reference, self.current) / max(
            self.reference.std(), 0.001
        )
        if confirm and score >= self.threshold:
            score = self.report().dict()["metrics"][0]["value"]
        return float(score / self.threshold)


@dataclass(frozen=True)
class DriftReview(Review):
    evidence: dict[Subject, Comparison] = field(default_factory=dict)


def compare(
    values: Array, set_aside: int, back: int = 0, smallest: float = SMALLEST_SHIFT
) -> Comparison | None:
    """Return a fortnight, `back` days ago, against the days before the last `set_aside`."""
    past, window = values[:-set_aside], values[-WINDOW - back : len(values) - back]
    reference, current = past[np.isfinite(past)], window[np.isfinite(window)]
    if len(reference) < REFERENCE_NEEDS or len(current) < WINDOW_NEEDS:
        return None
    # The median ignores a few bad days, so an episode is no drift.
    if abs(np.median(current) - np.median(reference)) < smallest:
        return Comparison(current, reference, np.inf)
    # A short reference has seen few independent fortnights, and so understates the strangest.
    margin = MARGIN * max(1, (180 / len(reference)) ** 0.5)
    threshold = margin * float(np.quantile(window_scores(reference), 0.99))
    return Comparison(current, reference, max(threshold, 1e-9))


def window_scores(reference: Array) -> Array:
    """Return the score of every fortnight of the reference against the whole of it.

    This is Evidently's measure, for hundreds of windows at once: the mean distance between the
    two quantile functions, over the reference's standard deviation.
    """
    windows = np.sort(sliding_window_view(reference, WINDOW), axis=1)
    slices = np.repeat(np.sort(reference), WINDOW).reshape(WINDOW, -1)
    # Each sorted value meets one sorted slice, so running totals give the sum of distances.
    totals = np.c_[np.zeros(WINDOW), slices.cumsum(axis=1)]
    distance = np.zeros(len(windows))
    for values, part, total in zip(windows.T, slices, totals, strict=True):
        below = np.searchsorted(part, values)
        distance += values * (2 * below - len(part)) + total[-1] - 2 * total[below]
    return np.asarray(distance / slices.size / max(reference.std(), 0.001))


def find_drift(
    past: History, known: Iterable[Event] = (), errors: Mapping[str, pd.Series] | None = None
) -> DriftReview:
    """Find stations that have left their network, and pollutants that have left their season.

    `known` are recorded events, and `errors` each pollutant's daily forecast error, as a log ratio.
    """
    known = list(known)
    open_now = {e.subject: e for e in known if e.kind in ("fault", "drift") and not e.ended}
    sound = without_faults(past, known)
    drifting = [e for e in known if e.kind == "drift" and not e.ended]
    judged = without_faults(past, [e for e in known if e not in drifting])
    review = DriftReview("drift")
    for parameter, series in departures(judged, sound).items():
        for station in series.logs.columns if series.has_neighbours else ():
            under_way = open_now.get((station, parameter))
            if not (under_way and under_way.kind == "fault"):
                _check_station(review, series, (station, parameter), past, under_way)
        trusted = series.logs.where(sound.daily[parameter]["mean"].notna())
        level = _out_of_season(pd.Series(quantile((trusted - quantile(trusted)).T), trusted.index))
        error = (errors or {}).get(parameter, pd.Series(dtype=float)).reindex(level.index)
        _check_network(review, parameter, {"inputs": level, "error": error}, past)
    return review


def _check_station(
    review: DriftReview,
    series: Departures,
    subject: tuple[str, str],
    past: History,
    under_way: Event | None,
) -> None:
    station, parameter = subject
    unexplained = series.unexplained[station].iloc[-REFERENCE_DAYS - series.set_aside :]
    set_aside = series.set_aside
    if under_way:  # its own days must not become the reference
        set_aside = max(set_aside, (past.as_of - under_way.started).days)
        if set_aside >= NEW_NORMAL.days:
            review.checked.add(subject)
            return
    smallest = min(SMALLEST_SHIFT, max(0.08, SMALLEST_SHARE * series.logs[station].std()))
    comparison = compare(unexplained.to_numpy(), set_aside, smallest=smallest)
    if comparison is None:
        return
    ratio = comparison.ratio(confirm=False)
    if ratio >= 1:
        plain = compare(series.plain[station].to_numpy()[-len(unexplained) :], set_aside)
        if (
            plain
            and plain.shift / comparison.shift >= 0.5
            and (under_way or comparison.ratio() >= 1)
        ):
            seen, expected = series.in_units(station, WINDOW, comparison.shift)
            detail = (
                f"{label(parameter)} at {station} has drifted {_direction(comparison)} against its "
                f"neighbours: about {seen:.0f} µg/m³ over the last {WINDOW} days, where "
                f"{expected:.0f} was expected."
            )
            _add(review, subject, "station", detail, unexplained, comparison, past)
    elif ratio < CLEARS_AT:
        review.checked.add(subject)


def _check_network(
    review: DriftReview, parameter: str, checks: dict[str, pd.Series], past: History
) -> None:
    ratios = []
    for cause, series in checks.items():
        # An episode can fill one fortnight, so the network must be off for two.
        now, before = (compare(series.to_numpy(float), 2 * WINDOW, back) for back in (0, WINDOW))
        if not (now and before):
            continue
        worse = now.shift * before.shift > 0 and (cause == "inputs" or now.shift > 0)
        ratios.append(min(now.ratio(False), before.ratio(False)) if worse else 0)
        if ratios[-1] >= 1 and now.ratio() >= 1:
            detail = (
                f"{label(parameter)} has been {np.exp(now.shift):.1f} times its usual level for "
                "the season across the network, for four weeks."
                if cause == "inputs"
                else f"Forecasts of {label(parameter)} have been far off for four weeks."
            )
            _add(review, (None, parameter), cause, detail, series, now, past)
            return
    if ratios and max(ratios) < CLEARS_AT:
        review.checked.add((None, parameter))


def _direction(comparison: Comparison) -> str:
    return "up" if comparison.shift > 0 else "down"


def _add(
    review: DriftReview,
    subject: Subject,
    cause: str,
    detail: str,
    series: pd.Series,
    comparison: Comparison,
    past: History,
) -> None:
    # The onset is the day from which the departures have been nearer the new level than the old.
    share = (series.iloc[-90:] - np.median(comparison.reference)) / comparison.shift
    evidence = (share - 0.4).fillna(0).to_numpy()[::-1].cumsum()
    started = instant(series.index, len(series) - 1 - int(evidence.argmax()), past.timezone)
    stations = (subject[0],) if subject[0] else ()
    review.found.append(Event("drift", *subject, started, None, detail, 1, stations, cause))
    review.evidence[subject] = comparison


def _out_of_season(series: pd.Series) -> pd.Series:
    """Return a daily series less its annual cycle, which takes about a year to learn."""
    known = series.notna().to_numpy(copy=True)
    known[-2 * WINDOW :] = False
    if known.sum() < 300 or series.index[known].month.nunique() < 12:
        return series * np.nan
    angle = 2 * np.pi * np.outer(series.index.dayofyear, [1, 2]) / 365.25
    cycle = np.c_[np.ones(len(series)), np.sin(angle), np.cos(angle)]
    return series - cycle @ np.linalg.lstsq(cycle[known], series[known])[0]
