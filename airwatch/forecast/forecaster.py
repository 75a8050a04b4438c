"""Training a forecaster, choosing what it publishes, and keeping it current."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from airwatch.clock import DAY
from airwatch.forecast import candidates, feed
from airwatch.forecast.candidates import BASELINES, CANDIDATES, PERSISTENCE, Lead, State
from airwatch.forecast.drivers import drivers
from airwatch.forecast.features import Cases, Inputs
from airwatch.forecast.feed import LEVEL_DAYS, last_whole_day
from airwatch.forecast.lesson import WEEK, Lesson
from airwatch.forecast.record import ENTRY, FEWEST_DAYS, HIGH, LOW, Record, chance_of
from airwatch.forecast.surroundings import LEADS
from airwatch.parameters import STATISTICS, label
from airwatch.timeseries.history import RECENT_DAYS, History

FORMAT = 6  # raise it when an input changes its meaning, so that stored models are retrained
PEAKS = {"o3": "max_8h", "no2": "max_1h"}
HOURS_ADRIFT = 2
DECIMALS = 6  # so that rounding error never lifts a forecast over a threshold


@dataclass(frozen=True, eq=False)
class Forecaster:
    """Forecasts one daily statistic of one pollutant at every station, in µg/m³.

    Attributes
    ----------
    models
        The candidate that is published at each lead. The others are scored beside it, day by day.
    issue_hour, reach
        The local hour it was trained to be issued at, and where the readings then ended, in hours
        from that day's midnight.
    note
        Why a baseline is published. Empty when it is not.
    data_from, data_to
        The first and last day that it was trained on. None when there was no complete day.
    leads
        The fitted learners. Empty when there was too little history.
    """

    parameter: str
    statistic: str
    models: tuple[str, ...]
    issue_hour: int
    reach: int
    note: str
    data_from: date | None
    data_to: date | None
    leads: list[Lead]
    record: Record

    @property
    def method(self) -> str:
        """The published candidate, or each lead's where they differ."""
        return " / ".join(self.models) if len(set(self.models)) > 1 else self.models[0]

    @property
    def scores(self) -> dict[str, float]:
        return self.record.scores(self.models)

    def predict(self, inputs: Inputs, thresholds: Sequence[float] = ()) -> pd.DataFrame:
        """Return each lead and its 90 % interval, for the stations with a value in 28 days.

        `probabilities` are those of reaching each of the `thresholds` (µg/m³; None for inf).
        """
        stations = inputs.reporting(self._target)
        now = inputs.cases(self._target, _lately(inputs), inputs.reach(self.parameter), stations)
        now = now[now.day == inputs.today.to_datetime64()]
        table = dict(zip(CANDIDATES, candidates.forecast(self.leads, now), strict=True))
        forecast = np.column_stack([table[name][:, n] for n, name in enumerate(self.models)])
        outcomes = self.record.outcomes(self.models, forecast, now.level).round(DECIMALS)
        chances = np.full((forecast.size, len(thresholds)), None)
        for column in np.flatnonzero(np.isfinite(thresholds)).tolist():
            chances[:, column] = chance_of(outcomes, thresholds[column]).ravel().round(3)
        return pd.DataFrame(
            {
                "station": now.station.repeat(len(LEADS)),
                "parameter": self.parameter,
                "statistic": self.statistic,
                "day": now.days.ravel().astype("datetime64[us]"),
                "lead": np.tile(LEADS, len(now)),
                "model": np.tile(self.models, len(now)),
                "forecast": forecast.ravel().round(DECIMALS),
                "lower": outcomes[:, :, LOW].ravel(),
                "upper": outcomes[:, :, HIGH].ravel(),
                "probabilities": chances.tolist(),
                "driver": drivers(self.models, self.leads, now, forecast),
            }
        )

    def suits(self, inputs: Inputs) -> bool:
        """Return whether the issue hour and the feed's delay are near those it was trained for."""
        # The older the readings already were, the less a further hour matters.
        slack = HOURS_ADRIFT + 1 + max(0, -self.reach) // 4
        return (
            abs(feed.issue_hour(inputs.history) - self.issue_hour) <= HOURS_ADRIFT
            and abs(inputs.reach(self.parameter) - self.reach) <= slack
        )

    def update(self, inputs: Inputs) -> "Forecaster":
        """Verify the days completed since it last learnt, which renews its scores and interval."""
        unseen = self.unseen(inputs, *self.record.entries["day"][-1:])
        if not len(unseen):
            return self
        record = self.record.extended(unseen, candidates.forecast(self.leads, unseen), self.reach)
        return self if record is self.record else replace(self, record=record)

    def state(self) -> State:
        """Return everything it knows as plain arrays, fit for `numpy.savez`."""
        return {
            "numbers": np.array([FORMAT, self.issue_hour, self.reach, len(self.leads)]),
            "names": np.array([self.parameter, self.statistic, self.note, *self.models]),
            "window": np.array([self.data_from, self.data_to], "datetime64[D]"),
            "record": self.record.entries,
            **candidates.state(self.leads),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, NDArray[Any]]) -> "Forecaster":
        """Rebuild a forecaster. Raises KeyError or ValueError if the state cannot be used."""
        form, hour, reach, fitted = state["numbers"].tolist()
        if form != FORMAT or state["record"].dtype != ENTRY:
            raise ValueError("The forecaster was stored in another form.")
        parameter, statistic, note, *names = state["names"].tolist()
        first, last = state["window"].tolist()
        leads, record = candidates.load(state) if fitted else [], Record(state["record"])
        models = tuple(names)
        return cls(parameter, statistic, models, hour, reach, note, first, last, leads, record)

    @property
    def _target(self) -> tuple[str, str]:
        return self.parameter, self.statistic

    def unseen(self, inputs: Inputs, *known: np.datetime64) -> Cases:
        """Return the recent cases that it was not trained on, and that follow a `known` day."""
        oldest = inputs.today - (RECENT_DAYS - LEVEL_DAYS + 1) * DAY
        first = max(map(pd.Timestamp, [oldest, self.data_to or oldest, *known])) + DAY
        issued = min(first - (len(LEADS) - 1) * DAY, _lately(inputs))
        stations = feed.sample(inputs.reporting(self._target))
        last = last_whole_day(inputs.today, inputs.reach(self.parameter))
        return inputs.cases(self._target, issued, self.reach, stations).between(first, last)


def targets(history: History) -> list[tuple[str, str]]:
    """Return the (parameter, statistic) pairs that the history allows a forecast of."""
    means = [(parameter, "mean") for parameter in history.pollutants]
    return means + [
        (parameter, statistic)
        for parameter, statistic in PEAKS.items()
        if parameter in history.daily and history.daily[parameter][statistic].notna().any(axis=None)
    ]


def fit(inputs: Inputs, parameter: str, statistic: str) -> list[Lead]:
    """Do the costly part of a training, which does not depend on the current forecaster."""
    return Lesson(inputs, parameter, statistic).fit()


def train(
    inputs: Inputs,
    parameter: str,
    statistic: str,
    current: Forecaster | None = None,
    fitted: list[Lead] | None = None,
) -> Forecaster:
    """Train for the history's issue hour and delay, and publish what is best on unseen days.

    Those are the days on which the `current` forecaster has scored every candidate. Without
    them, the last days are held out of a first fit. `fitted` is the result of `fit`, if at hand.
    """
    lesson = Lesson(inputs, parameter, statistic)
    leads, window = fitted or lesson.fit(), lesson.window
    if not leads:
        record, reason = lesson.score_baselines(), lesson.shortage
        models = [PERSISTENCE] * len(LEADS)
    else:
        if current and _can_go_on(current, inputs, leads):
            record = current.update(inputs).record
            if _is_broken(leads, current, inputs):
                leads, window = current.leads, (current.data_from, current.data_to)
        else:
            record = lesson.trial()
        models = [record.choose(current.models[n - 1] if current else "ensemble", n) for n in LEADS]
        reason = f"no model did better on the last {record.days} days"

    subject, kinds = f"{label(parameter)} {STATISTICS[statistic]}", _baselines(models)
    note = f"The {subject} is a baseline ({kinds}): {reason}" if kinds else ""
    timing = feed.issue_hour(inputs.history), lesson.reach
    return Forecaster(parameter, statistic, tuple(models), *timing, note, *window, leads, record)


def _baselines(models: list[str]) -> str:
    """Name the baselines among each lead's candidate, with their leads unless one has them all."""
    kinds = {
        lead: model.removeprefix("baseline-")
        for lead, model in zip(LEADS, models, strict=True)
        if model in BASELINES
    }
    if kinds and len(set(models)) == 1:
        return kinds[1]
    return ", ".join(f"{kind} at lead {lead}" for lead, kind in kinds.items())


def _can_go_on(current: Forecaster, inputs: Inputs, leads: list[Lead]) -> bool:
    """Return whether a forecaster's record is up to date, and speaks for the new fit too."""
    if not (current.leads and current.suits(inputs) and current.record.days >= FEWEST_DAYS):
        return False
    old, new = ({name.split("/")[0] for name in fit[0].names} for fit in (current.leads, leads))
    age = inputs.today - pd.Timestamp(current.record.entries["day"][-1])
    return old == new and bool(age <= (RECENT_DAYS - LEVEL_DAYS) * DAY)


def _is_broken(leads: list[Lead], current: Forecaster, inputs: Inputs) -> bool:
    """Return whether a new fit is worse than the old one, even on days that only it has seen."""
    unseen = current.unseen(inputs)
    if len(np.unique(unseen.day)) < WEEK.days:
        return False
    new, old = (candidates.forecast(fit, unseen)[0] for fit in (leads, current.leads))
    return bool(np.nansum((new - unseen.observed) ** 2) > np.nansum((old - unseen.observed) ** 2))


def _lately(inputs: Inputs) -> pd.Timestamp:
    """Return a first issue day that serves an ordinary update and today's forecast alike."""
    return inputs.today - (len(LEADS) + 1) * DAY
