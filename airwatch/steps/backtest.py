"""Issuing forecasts as of past days with the daily run's code, and scoring them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from functools import partial
from zoneinfo import ZoneInfo

import pandas as pd
from threadpoolctl import threadpool_limits

from airwatch import forecast
from airwatch.clock import DAY, HOUR, Moment, floor_hour, local_day
from airwatch.errors import AirwatchError
from airwatch.forecast import Forecaster, Inputs, verification
from airwatch.forecast.candidates import LeadModel
from airwatch.forecast.feature_matrix import LEADS
from airwatch.forecast.feed import last_complete_day
from airwatch.parameters import STATISTICS, label
from airwatch.steps.archive import TRAINING_DAYS, Archive
from airwatch.steps.models import inputs_of, predict, training_inputs
from airwatch.steps.replay import LONGEST
from airwatch.steps.run import Run, log
from airwatch.steps.trainer import routine_reason
from airwatch.steps.workers import Workers
from airwatch.store import history
from airwatch.timeseries.history import RECENT_DAYS, History
from airwatch.workspace import Workspace

SAVED = [
    *("station", "parameter", "statistic", "issued", "day", "lead", "model"),
    *("forecast", "lower", "upper", "observed", "persistence", "climatology"),
    *("threshold", "probability", "driver"),
]


@dataclass(frozen=True)
class Backtest:
    """The forecasts with their observations, the scores by lead, and the number of trainings."""

    forecasts: pd.DataFrame
    scores: pd.DataFrame
    trainings: int


def usual_statistic(workspace: Workspace, parameter: str) -> str:
    """Return the default statistic: `max_8h` for hourly ozone, and otherwise `mean`."""
    with workspace.database.read() as con:
        return "max_8h" if parameter == "o3" and history.has_peaks(con, parameter) else "mean"


def backtest(
    workspace: Workspace,
    target: tuple[str, str],
    first: date,
    last: date,
    hour: int = 7,
    delay: int = 0,
    threshold: float | None = None,
    workers: Workers | None = None,
) -> Backtest:
    """Issue a forecast at `hour` on each day, from readings `delay` hours old. Nothing is stored.

    Parameters
    ----------
    target
        The pollutant and its daily statistic, such as ``("o3", "max_8h")``.
    first, last
        The first and last local day of issue.
    threshold
        The concentration in µg/m³ whose exceedances are scored. By default, the alert level's.
    """
    zone = workspace.config.timezone
    if (last - first).days >= LONGEST:
        raise AirwatchError(f"A backtest covers at most {LONGEST} days. Check `start=` and `end=`.")
    times = (
        datetime.combine(day, time(hour), ZoneInfo(zone)) for day in pd.date_range(first, last)
    )
    moments = [Moment(floor_hour(each, zone), rehearsal=True) for each in times]
    subject = f"{label(target[0])} {STATISTICS[target[1]]}"
    end = floor_hour(moments[-1].as_of + (len(LEADS) + 1) * DAY, zone)
    no_data = AirwatchError(
        f"There is no {subject} to score from {first} to {last}. "
        "`airwatch stations` shows the days with readings."
    )
    # On a copy, which can stay open throughout and keeps no run waiting.
    with workspace.copy() as copy, copy.database.hold(), threadpool_limits(1):
        archive = Archive(copy.database, end, len(moments) + len(LEADS) + 1)
        whole = archive.recent_history
        if target[0] not in whole.daily:
            raise no_data
        runs = [Run("backtest", copy, moment) for moment in moments]
        rolling = _RollingForecaster(archive, target, delay, workers or Workers())
        for number, run in enumerate(runs, 1):
            rolling.issue(run, later=runs[number:])
    if not rolling.issues:
        raise no_data
    issued = pd.concat(rolling.issues, ignore_index=True)
    verified = verification.with_observations(issued, whole.daily[target[0]][target[1]])
    if threshold is None and verified["threshold"].notna().any():
        threshold = verified["threshold"].dropna().iloc[-1]
    scores = verification.scores(verified, target[0], threshold)
    if scores.empty:
        raise no_data
    verified["issued"] = verified["issued"].dt.tz_convert(zone)
    return Backtest(verified[SAVED], scores, len(rolling.trained))


class _RollingForecaster:
    """Keeps one forecaster current from day to day, as the daily run does in the database."""

    def __init__(
        self, archive: Archive, target: tuple[str, str], delay: int, workers: Workers
    ) -> None:
        self.archive, self.target, self.delay, self.workers = archive, target, delay, workers
        self.model: Forecaster | None = None
        self.trained: list[Run] = []
        self.fits: dict[Run, Callable[[], list[LeadModel]]] = {}
        self.issues: list[pd.DataFrame] = []
        with archive.database.read() as con:
            self.with_data = history.days_of(con, target[0])

    def issue(self, run: Run, later: list[Run]) -> None:
        model, recent = self.model, self._recent(run)
        if self.target[0] not in recent.history.daily:
            return
        if model and not self._is_due(run, self.trained[-1], model.suits(recent)):
            self.model = model.update(recent)
        else:
            log.info("Training as of %s", recent.today.date())
            fitted = self.fits.get(run)
            self.trained.append(run)
            self._fit_ahead(run, later)
            self.model = forecast.train(self._past(run), *self.target, model, fitted and fitted())
        known = last_complete_day(recent.today, recent.data_cutoff(self.target[0]))
        if len(issue := predict(run, self.model, recent)):
            self.issues.append(issue.assign(issued=run.moment.as_of, known=known))

    def _fit_ahead(self, trained: Run, later: list[Run]) -> None:
        """Start the next scheduled fits on idle workers, since they do not depend on each other."""
        begun, self.fits, room = self.fits, {}, self.workers.count()
        work = partial(forecast.fit, parameter=self.target[0], statistic=self.target[1])
        for run in later:
            if len(self.fits) == room:
                return
            if self._is_due(run, trained, suits=True):
                self.fits[run] = begun.get(run) or self.workers.submit(work, self._past(run))
                trained = run

    def _is_due(self, run: Run, trained: Run, suits: bool) -> bool:
        age = run.moment.as_of - trained.moment.as_of
        return bool(routine_reason(run.config, age, self._days(trained), self._days(run), suits))

    def _days(self, run: Run) -> int:
        """Return how many days with data a training would have."""
        today = pd.Timestamp(local_day(run.moment.as_of, run.config.timezone))
        first, after = self.with_data.searchsorted([today - TRAINING_DAYS * DAY, today])
        return int(after - first)

    def _recent(self, run: Run) -> Inputs:
        known = self.archive.recent_history.earlier(run.moment.as_of, RECENT_DAYS)
        return inputs_of(run, self._delayed(known, RECENT_DAYS))

    def _past(self, run: Run) -> Inputs:
        known = self._delayed(self.archive.training_history(run.moment.as_of), TRAINING_DAYS)
        return training_inputs(run, known, self._recent(run))

    def _delayed(self, known: History, days: int) -> History:
        if not self.delay:
            return known
        arrived = known.earlier(known.as_of - self.delay * HOUR, days)
        return replace(known, hourly=arrived.hourly, daily=arrived.daily)
