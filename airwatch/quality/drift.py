"""Drift, scored by Evidently against thresholds that each series' own past sets.

Evidently's default threshold assumes independent rows. Air stays as it is for days, so any
fortnight differs from the year round it, and the default fires almost always.

Every network series is scored. Stations are many, so each is first screened with NumPy by the shift
of its median. Evidently takes seconds to import, and is imported on first use.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from airwatch.events.event import CheckResult, Event, Subject
from airwatch.parameters import label
from airwatch.quality.departures import Array, Departures, departures
from airwatch.quality.faults import NEW_NORMAL, without_faults
from airwatch.timeseries.averages import quantile
from airwatch.timeseries.harmonics import harmonics
from airwatch.timeseries.history import History
from airwatch.timeseries.spells import instant

WINDOW = 14  # days
WINDOW_NEEDS = 10  # days with a value
REFERENCE_NEEDS = 45  # days with a value
REFERENCE_DAYS = 380
MARGIN = 1.5  # a new fortnight may score a little higher than any in the reference
# On the log scale. Less is within calibration tolerance, unless the series hardly varies.
SMALLEST_SHIFT = 0.22
SMALLEST_SHARE = 0.6  # of the series' own standard deviation
CLEARS_AT = 0.7  # of the threshold
SERIES_NAMES = {"inputs": "concentration, less its season", "error": "forecast error"}


@dataclass(frozen=True)
class Comparison:
    """A fortnight of a daily series and its reference period, both on the log scale.

    A fortnight has drifted if its `score` reaches the `threshold`, and its median has moved by at
    least `smallest_shift`. The median ignores a few bad days, so an episode is not drift.
    """

    current: Array
    reference: Array
    smallest_shift: float = SMALLEST_SHIFT

    @cached_property
    def shift(self) -> float:
        return float(np.median(self.current) - np.median(self.reference))

    @property
    def has_shifted(self) -> bool:
        return abs(self.shift) >= self.smallest_shift

    @cached_property
    def threshold(self) -> float:
        """A margin above the 99th percentile of the scores of the reference's own fortnights."""
        # A short reference has few independent fortnights, and so understates the highest score.
        margin = MARGIN * max(1, (180 / len(self.reference)) ** 0.5)
        return max(margin * float(np.quantile(window_scores(self.reference), 0.99)), 1e-9)

    @cached_property
    def score(self) -> float:
        """The normed Wasserstein distance, by the test that Evidently's `ValueDrift` runs.

        The test is called directly because a report also draws charts, which takes far longer.
        """
        from evidently import ColumnType
        from evidently.legacy.calculations.stattests import wasserstein_stat_test

        reference, current = pd.Series(self.reference), pd.Series(self.current)
        result = wasserstein_stat_test(reference, current, ColumnType.Numerical, self.threshold)
        return float(result.drift_score)

    def ratio(self) -> float:
        """Return the score over its threshold, or 0 if the median has not moved. 1 is drift."""
        return self.score / self.threshold * self.has_shifted

    def report(self, name: str) -> Any:
        """Return Evidently's snapshot of this series, which `save_html` saves as a page."""
        from airwatch.quality.drift_report import drift_report

        return drift_report({name: self}, f"Drift of {name}", f"The last {WINDOW} days")


@dataclass(frozen=True)
class DriftResult(CheckResult):
    """The drifts found, and the comparisons behind them.

    Attributes
    ----------
    evidence
        The comparison behind each drift found.
    network
        The last fortnight of each network series with enough history, by pollutant and then
        "inputs" or "error".
    as_of
        The local time of the review.
    """

    evidence: dict[Subject, Comparison] = field(default_factory=dict)
    network: dict[tuple[str, str], Comparison] = field(default_factory=dict)
    as_of: datetime = field(kw_only=True)

    def network_report(self) -> Any | None:
        """Return Evidently's snapshot of the network's inputs and forecast errors.

        `save_html(str(path))` saves it as a page. It is None while no series has enough history.
        """
        if not self.network:
            return None
        from airwatch.quality.drift_report import drift_report

        return drift_report(
            {
                f"{label(p)} {SERIES_NAMES[cause]}": each
                for (p, cause), each in self.network.items()
            },
            f"Network drift as of {self.as_of:%Y-%m-%d %H:%M %Z}",
            f"The last {WINDOW} days against the earlier history, on the log scale. A failed test "
            "opens a drift event only if the median has moved too, in two fortnights running.",
            self.as_of,
        )


def compare(
    values: Array, set_aside: int, back: int = 0, smallest: float = SMALLEST_SHIFT
) -> Comparison | None:
    """Return a fortnight, `back` days ago, against the days before the last `set_aside`."""
    past, window = values[:-set_aside], values[-WINDOW - back : len(values) - back]
    reference, current = past[np.isfinite(past)], window[np.isfinite(window)]
    if len(reference) < REFERENCE_NEEDS or len(current) < WINDOW_NEEDS:
        return None
    return Comparison(current, reference, smallest)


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
) -> DriftResult:
    """Find drift in single stations, in network-wide concentrations and in forecast errors.

    Parameters
    ----------
    past
        Daily means in µg/m³. Stations need 10 weeks, and the network's inputs a year.
    known
        Recorded events. Readings under a fault are left out.
    errors
        Each pollutant's daily forecast error, as a log ratio.

    Examples
    --------
    >>> from datetime import UTC, datetime, timedelta
    >>> from airwatch.simulation import SimulatedNetwork
    >>> city, now = SimulatedNetwork(), datetime(2025, 3, 1, tzinfo=UTC)
    >>> hourly = city.hourly(now - timedelta(days=120), now)
    >>> history = History.from_hourly(hourly, city.stations(), "UTC", now)
    >>> history.daily["no2"]["mean"].iloc[-14:, 0] *= 3
    >>> [(event.parameter, event.cause) for event in find_drift(history).found]
    [('no2', 'station')]
    """
    known = list(known)
    open_now = {e.subject: e for e in known if e.kind in ("fault", "drift") and not e.ended}
    fault_screened = without_faults(past, known)
    drifting = [e for e in known if e.kind == "drift" and not e.ended]
    assessed = without_faults(past, [e for e in known if e not in drifting])
    review = DriftResult("drift", as_of=past.as_of.astimezone(ZoneInfo(past.timezone)))
    for parameter, series in departures(assessed, fault_screened).items():
        for station in series.logs.columns if series.has_neighbours else ():
            open_event = open_now.get((station, parameter))
            if not (open_event and open_event.kind == "fault"):
                _check_station(review, series, (station, parameter), past, open_event)
        trusted = series.logs.where(fault_screened.daily[parameter]["mean"].notna())
        anomaly = _deseasonalise(
            pd.Series(quantile((trusted - quantile(trusted)).T), trusted.index)
        )
        error = (errors or {}).get(parameter, pd.Series(dtype=float)).reindex(anomaly.index)
        _check_network(review, parameter, {"inputs": anomaly, "error": error}, past)
    return review


def _check_station(
    review: DriftResult,
    series: Departures,
    subject: tuple[str, str],
    past: History,
    open_event: Event | None,
) -> None:
    station, parameter = subject
    unexplained = series.unexplained[station].iloc[-REFERENCE_DAYS - series.set_aside :]
    set_aside = series.set_aside
    if open_event:  # its own days must not become the reference
        set_aside = max(set_aside, (past.as_of - open_event.started).days)
        if set_aside >= NEW_NORMAL.days:
            review.checked.add(subject)
            return
    smallest = min(SMALLEST_SHIFT, max(0.08, SMALLEST_SHARE * series.logs[station].std()))
    comparison = compare(unexplained.to_numpy(), set_aside, smallest=smallest)
    if comparison is None:
        return
    ratio = comparison.ratio() if comparison.has_shifted else 0
    if ratio >= 1:
        plain = compare(series.plain[station].to_numpy()[-len(unexplained) :], set_aside)
        if plain and plain.shift / comparison.shift >= 0.5:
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
    review: DriftResult, parameter: str, checks: dict[str, pd.Series], past: History
) -> None:
    ratios = []
    for cause, series in checks.items():
        # An episode can fill one fortnight, so the network must be off for two.
        now, before = (compare(series.to_numpy(float), 2 * WINDOW, back) for back in (0, WINDOW))
        if not (now and before):
            continue
        review.network[parameter, cause] = now
        worse = now.shift * before.shift > 0 and (cause == "inputs" or now.shift > 0)
        ratios.append(min(now.ratio(), before.ratio()) * worse)
        if ratios[-1] >= 1 and (None, parameter) not in review.evidence:
            detail = (
                f"{label(parameter)} has been {np.exp(now.shift):.1f} times its usual level for "
                "the season across the network, for four weeks."
                if cause == "inputs"
                else f"Forecasts of {label(parameter)} have been far off for four weeks."
            )
            _add(review, (None, parameter), cause, detail, series, now, past)
    if ratios and max(ratios) < CLEARS_AT:
        review.checked.add((None, parameter))


def _direction(comparison: Comparison) -> str:
    return "up" if comparison.shift > 0 else "down"


def _add(
    review: DriftResult,
    subject: Subject,
    cause: str,
    detail: str,
    series: pd.Series,
    comparison: Comparison,
    past: History,
) -> None:
    # The onset is the day from which the departures have been nearer the new median than the old.
    share = (series.iloc[-90:] - np.median(comparison.reference)) / comparison.shift
    evidence = (share - 0.4).fillna(0).to_numpy()[::-1].cumsum()
    started = instant(series.index, len(series) - 1 - int(evidence.argmax()), past.timezone)
    stations = (subject[0],) if subject[0] else ()
    review.found.append(Event("drift", *subject, started, None, detail, 1, stations, cause))
    review.evidence[subject] = comparison


def _deseasonalise(series: pd.Series) -> pd.Series:
    """Return a daily series less its annual cycle, which takes about a year to learn."""
    known = series.notna().to_numpy(copy=True)
    known[-2 * WINDOW :] = False
    if known.sum() < 300 or series.index[known].month.nunique() < 12:
        return series * np.nan
    cycle = np.c_[np.ones(len(series)), harmonics(series.index.dayofyear, count=2)]
    return series - cycle @ np.linalg.lstsq(cycle[known], series[known])[0]
