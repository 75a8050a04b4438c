"""Training a forecaster, choosing what it publishes, and keeping it current."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from airwatch.clock import DAY
from airwatch.forecast import candidates, feed
from airwatch.forecast.candidates import (
    BASELINES,
    PERSISTENCE,
    Baseline,
    Candidate,
    State,
    SupportVectors,
)
from airwatch.forecast.features import LEADS, Cases, cases, last_whole_day, sample
from airwatch.forecast.record import RECORD_DAYS, Record
from airwatch.history import History
from airwatch.parameters import STATISTICS, label

FORMAT = 3  # raise it when an input changes its meaning, so that stored models are retrained
PEAKS = {"o3": "max_8h", "no2": "max_1h"}
DAYS_NEEDED = 60
HELD_OUT = 1 / 3  # of the days, up to RECORD_DAYS
HOURS_ADRIFT = 2
YEAR = 365
DECIMALS = 6  # so that rounding error never lifts a forecast over a threshold


@dataclass(frozen=True, eq=False)
class Forecaster:
    """Forecasts one daily statistic of one pollutant at every station, in µg/m³.

    Attributes
    ----------
    issue_hour, reach
        The local hour it was trained to be issued at, and where the readings then ended, in hours
        from that day's midnight.
    note
        Why a baseline is published. Empty when it is not.
    data_from, data_to
        The first and last day that it was trained on. None when there was no complete day.
    """

    parameter: str
    statistic: str
    issue_hour: int
    reach: int
    note: str
    data_from: date | None
    data_to: date | None
    candidate: Candidate
    record: Record

    @property
    def model(self) -> str:
        return self.candidate.label

    @property
    def scores(self) -> dict[str, float]:
        return self.record.scores()

    def predict(self, history: History) -> pd.DataFrame:
        """Return each lead and its 90 % interval, for the stations with a value in 28 days."""
        history = feed.recent(history)
        stations = feed.stations_of(feed.recent(history, feed.LEVEL_DAYS), *self._target)
        today = pd.DatetimeIndex([history.today])
        now = cases(history, *self._target, today, feed.reach(history, self.parameter), stations)
        forecast = self.candidate.forecast(now)
        lower, upper = self.record.interval(forecast, now.level)
        leads = np.tile(LEADS, len(now.station))
        return pd.DataFrame(
            {
                "station": now.station.repeat(len(LEADS)),
                "parameter": self.parameter,
                "statistic": self.statistic,
                "day": history.today + pd.to_timedelta(leads - 1, unit="D"),
                "lead": leads,
                "model": self.model,
                "forecast": forecast.ravel(),
                "lower": lower.ravel(),
                "upper": upper.ravel(),
            }
        ).round(dict.fromkeys(("forecast", "lower", "upper"), DECIMALS))

    def suits(self, history: History) -> bool:
        """Return whether the issue hour and the feed's delay are near those it was trained for."""
        # The older the readings already were, the less a further hour matters.
        slack = HOURS_ADRIFT + 1 + max(0, -self.reach) // 4
        return (
            abs(feed.issue_hour(history) - self.issue_hour) <= HOURS_ADRIFT
            and abs(feed.reach(history, self.parameter) - self.reach) <= slack
        )

    def update(self, history: History) -> "Forecaster":
        """Verify the days completed since it last learnt, which renews its scores and interval."""
        history = feed.recent(history)
        first = history.today - (feed.RECENT_DAYS - feed.LEVEL_DAYS) * DAY
        if self.data_to:
            first = max(first, pd.Timestamp(self.data_to) + DAY)
        past = _past(history, *self._target, self.reach, first - (len(LEADS) - 1) * DAY)
        last = last_whole_day(history.today, feed.reach(history, self.parameter))
        past = _between(past, first, last)
        record = self.record.extended(past, self.candidate.forecast(past), self.reach)
        return self if record is self.record else replace(self, record=record)

    def state(self) -> State:
        """Return everything it knows as plain arrays, fit for `numpy.savez`."""
        return {
            "format": np.array(FORMAT),
            "names": np.array([self.parameter, self.statistic, self.model]),
            "note": np.array(self.note),
            "timing": np.array([self.issue_hour, self.reach]),
            "window": np.array([self.data_from, self.data_to], "datetime64[D]"),
            **vars(self.record),
            **self.candidate.state(),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, NDArray[Any]]) -> "Forecaster":
        """Rebuild a forecaster. Raises KeyError or ValueError if the state cannot be used."""
        if state["format"].tolist() != FORMAT:
            raise ValueError("The forecaster was stored with other inputs.")
        parameter, statistic, model = state["names"].tolist()
        hour, reach = state["timing"].tolist()
        first, last = state["window"].tolist()
        candidate = candidates.load(model, state)
        record = Record(state["days"], state["totals"], state["errors"])
        note = str(state["note"])
        return cls(parameter, statistic, hour, reach, note, first, last, candidate, record)

    @property
    def _target(self) -> tuple[str, str]:
        return self.parameter, self.statistic


def targets(history: History) -> list[tuple[str, str]]:
    """Return the (parameter, statistic) pairs that the history allows a forecast of."""
    means = [(parameter, "mean") for parameter in history.pollutants]
    return means + [
        (parameter, statistic)
        for parameter, statistic in PEAKS.items()
        if parameter in history.daily and history.daily[parameter][statistic].notna().any(axis=None)
    ]


def train(history: History, parameter: str, statistic: str) -> Forecaster:
    """Train for the history's issue hour and delay, and publish what is best on held-out days."""
    reach = feed.reach(history, parameter)
    last = last_whole_day(history.today, reach)
    days = history.daily[parameter][statistic].loc[:last].dropna(how="all").index
    first = days[0] if len(days) else history.today
    past = _past(history, parameter, statistic, reach, first)
    today, past = past[past.day == history.today], _between(past, first, last)

    held_out = min(RECORD_DAYS, int(HELD_OUT * len(days)))
    split = days[-held_out] if held_out else history.today
    early = _between(past, first, last_whole_day(split, reach))
    late = past[past.day >= split]

    chosen: Candidate = PERSISTENCE
    if len(days) < DAYS_NEEDED:
        late, reason = past, f"the SVR needs {DAYS_NEEDED} days of history and has {len(days)}"
    elif not (_has_every_lead(early) and _has_every_lead(late)):
        late, reason = past, f"its {len(days)} days of history are too far apart for the SVR"
    else:
        rivals: list[Candidate] = [*BASELINES, SupportVectors.fit(early, _usable(early, today))]
        chosen = min(rivals, key=lambda rival: _squared_error(rival, late))
        reason = f"the SVR did no better on the last {held_out} days"
    record = Record().extended(late, chosen.forecast(late), reach)

    if isinstance(chosen, Baseline):
        subject = f"{label(parameter)} {STATISTICS[statistic]}"
        note = f"The {subject} is a baseline ({chosen.name}): {reason}"
    else:
        chosen, note = SupportVectors.fit(past, _usable(past, today)), ""
    data_from, data_to = (days[0].date(), days[-1].date()) if len(days) else (None, None)
    hour = feed.issue_hour(history)
    return Forecaster(parameter, statistic, hour, reach, note, data_from, data_to, chosen, record)


def _has_every_lead(found: Cases) -> bool:
    return bool(np.isfinite(found.observed).any(axis=0).all())


def _squared_error(candidate: Candidate, found: Cases) -> float:
    return float(np.nanmean((candidate.forecast(found) - found.observed) ** 2))


def _past(
    history: History, parameter: str, statistic: str, reach: int, first: pd.Timestamp
) -> Cases:
    """Return the cases of each issue day from `first` to today."""
    stations = sample(feed.stations_of(history, parameter, statistic))
    days = pd.date_range(min(first, history.today), history.today)
    return cases(history, parameter, statistic, days, reach, stations)


def _between(found: Cases, first: pd.Timestamp, last: pd.Timestamp) -> Cases:
    """Return the cases with only what was observed from the `first` day to the `last`."""
    days = found.day.to_numpy()[:, None] + (np.array(LEADS) - 1).astype("timedelta64[D]")
    within = (days >= first) & (days <= last)
    found = replace(found, observed=np.where(within, found.observed, np.nan))
    return found[np.isfinite(found.observed).sum(axis=1) > 0]


def _usable(past: Cases, today: Cases) -> list[str]:
    """Return the inputs that were mostly known, and that still arrive in time."""
    usable = past.inputs.notna().mean() >= 0.5
    if len(today.day):
        usable &= today.inputs.notna().any()
    if past.day.nunique() < YEAR:  # part of a year would pass a trend off as the season
        usable &= ~usable.index.str.startswith("season")
    return list(usable.index[usable])
