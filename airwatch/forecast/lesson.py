"""The past cases that one forecaster learns from, and the trial that a first one must pass."""

from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from airwatch.clock import DAY
from airwatch.forecast import candidates, feed
from airwatch.forecast.candidates import Lead
from airwatch.forecast.features import Cases, Inputs
from airwatch.forecast.feed import last_whole_day
from airwatch.forecast.record import RECORD_DAYS, Record

DAYS_NEEDED = 60
HELD_OUT = 1 / 3  # of the days, up to RECORD_DAYS
YEAR = 365
WEEK = 7 * DAY


class Lesson:
    def __init__(self, inputs: Inputs, parameter: str, statistic: str) -> None:
        self.inputs, self.target = inputs, (parameter, statistic)
        self.reach = inputs.reach(parameter)
        self.table = inputs.history.daily[parameter][statistic]
        self.last = last_whole_day(inputs.today, self.reach)
        self.days = self.table.loc[: self.last].dropna(how="all").index
        self.first = self.days[0] if len(self.days) else inputs.today

    @property
    def window(self) -> tuple[date | None, date | None]:
        return (self.first.date(), self.days[-1].date()) if len(self.days) else (None, None)

    @property
    def shortage(self) -> str:
        """Why nothing could be fitted."""
        if len(self.days) >= DAYS_NEEDED:
            return f"its {len(self.days)} days of history are too far apart for a model"
        return f"a model needs {DAYS_NEEDED} days of history and has {len(self.days)}"

    def fit(self) -> list[Lead]:
        """Fit the learners on all the days. With too few for a trial, there are none."""
        if len(self.days) < DAYS_NEEDED or not all(map(_has_every_lead, self._halves)):
            return []
        return self._fit(self._past)

    def trial(self) -> Record:
        """Fit on the earlier days, and score every candidate on the later ones."""
        early, late = self._halves
        return Record().extended(late, candidates.forecast(self._fit(early), late), self.reach)

    def score_baselines(self) -> Record:
        return Record().extended(self._past, candidates.forecast([], self._past), self.reach)

    def _fit(self, cases: Cases) -> list[Lead]:
        lately = self._cases[self._cases.day > (self.inputs.today - WEEK).to_datetime64()]
        return candidates.fit(cases, _usable(cases, lately))

    @cached_property
    def _cases(self) -> Cases:
        stations = feed.stations_of(self.inputs.history, *self.target, len(self.table))
        # From the table's first day, which the other pollutants share.
        since = min([self.inputs.today, *self.table.index[:1]])
        return self.inputs.cases(self.target, since, self.reach, feed.sample(stations))

    @cached_property
    def _past(self) -> Cases:
        return self._cases.between(self.first, self.last)

    @cached_property
    def _halves(self) -> tuple[Cases, Cases]:
        split: pd.Timestamp = self.days[-min(RECORD_DAYS, int(HELD_OUT * len(self.days)))]
        early = self._past.between(self.first, last_whole_day(split, self.reach))
        return early, self._past[self._past.day >= split.to_datetime64()]


def _has_every_lead(found: Cases) -> bool:
    return bool((np.isfinite(found.observed).sum(axis=0) > 1).all())


def _usable(past: Cases, lately: Cases) -> list[str]:
    """Return the inputs that were known often enough, and that still arrive in time."""
    days = len(np.unique(past.day))
    usable = np.isfinite(past.inputs).mean(axis=0) >= min(0.5, DAYS_NEEDED / days)
    if len(lately):
        usable &= np.isfinite(lately.inputs).any(axis=0)
    names = [name for name, use in zip(past.names, usable, strict=True) if use]
    # Part of a year would pass a trend off as the season.
    return [name for name in names if days >= YEAR - WEEK.days or not name.startswith("season")]
