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
from airwatch.forecast.candidates import Lead
from airwatch.forecast.feed import last_whole_day
from airwatch.forecast.surroundings import LEADS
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
    forecasts: pd.DataFrame
    scores: pd.DataFrame
    trainings: int


def usual_statistic(workspace: Workspace, parameter: str) -> str:
    """Ozone is judged by its highest 8 hours, where there are hours to take them from."""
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

    Exceedances are of `threshold` (µg/m³), by default that of the alert level.
    """
    zone = workspace.config.timezone
    if (last - first).days >= LONGEST:
        raise AirwatchError(f"A backtest covers at most {LONGEST} days. Check --from and --to.")
    times = (
        datetime.combine(day, time(hour), ZoneInfo(zone)) for day in pd.date_range(first, last)
    )
    moments = [Moment(floor_hour(each, zone), rehearsal=True) for each in times]
    subject = f"{label(target[0])} {STATISTICS[target[1]]}"
    end = floor_hour(moments[-1].as_of + (len(LEADS) + 1) * DAY, zone)
    nothing = AirwatchError(
        f"There is no {subject} to score from {first} to {last}. "
        "`airwatch stations` shows the days with readings."
    )
    # On a copy, which can stay open throughout and keeps no run waiting.
    with workspace.copy() as copy, copy.database.hold(), threadpool_limits(1):
        archive = Archive(copy.database, end, len(moments) + len(LEADS) + 1)
        whole = archive.watched
        if target[0] not in whole.daily:
            raise nothing
        runs = [Run("backtest", copy, moment) for moment in moments]
        issuer = _Issuer(archive, target, delay, workers or Workers())
        for number, run in enumerate(runs, 1):
            issuer.issue(run, later=runs[number:])
    if not issuer.issues:
        raise nothing
    issued = pd.concat(issuer.issues, ignore_index=True)
    verified = verification.with_truth(issued, whole.daily[target[0]][target[1]])
    if threshold is None and verified["threshold"].notna().any():
        threshold = verified["threshold"].dropna().iloc[-1]
    scores = verification.scores(verified, target[0], threshold)
    if scores.empty:
        raise nothing
    verified["issued"] = verified["issued"].dt.tz_convert(zone)
    return Backtest(verified[SAVED], scores, len(issuer.trained))


class _Issuer:
    """Keeps one forecaster current from day to day, as the daily run does in the database."""

    def __init__(
        self, archive: Archive, target: tuple[str, str], delay: int, workers: Workers
    ) -> None:
        self.archive, self.target, self.delay, self.workers = archive, target, delay, workers
        self.model: Forecaster | None = None
        self.trained: list[Run] = []
        self.fits: dict[Run, Callable[[], list[Lead]]] = {}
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
        known = last_whole_day(recent.today, recent.reach(self.target[0]))
        if len(issue := predict(run, self.model, recent)):
            self.issues.append(issue.assign(issued=run.moment.as_of, known=known))

    def _fit_ahead(self, trained: Run, later: list[Run]) -> None:
        """Each day depends on the last, but the fits that routine will call for do not."""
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
        known = self.archive.watched.earlier(run.moment.as_of, RECENT_DAYS)
        return inputs_of(run, self._arrived(known, RECENT_DAYS))

    def _past(self, run: Run) -> Inputs:
        known = self._arrived(self.archive.learnt(run.moment.as_of), TRAINING_DAYS)
        return training_inputs(run, known, self._recent(run))

    def _arrived(self, known: History, days: int) -> History:
        if not self.delay:
            return known
        arrived = known.earlier(known.as_of - self.delay * HOUR, days)
        return replace(known, hourly=arrived.hourly, daily=arrived.daily)
