"""Issuing forecasts as of past days with the daily run's code, and scoring them."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time
from zoneinfo import ZoneInfo

import pandas as pd
from threadpoolctl import threadpool_limits

from airwatch import forecast
from airwatch.clock import DAY, HOUR, Moment, floor_hour
from airwatch.errors import AirwatchError
from airwatch.forecast import RECENT_DAYS, Forecaster, verification
from airwatch.forecast.feed import last_whole_day
from airwatch.forecast.surroundings import LEADS
from airwatch.history import History
from airwatch.parameters import STATISTICS, label
from airwatch.steps.archive import TRAINING_DAYS, Archive
from airwatch.steps.models import inputs_of, predict
from airwatch.steps.replay import DAYS_AT_ONCE, LONGEST
from airwatch.steps.run import Run, log
from airwatch.steps.trainer import routine_reason
from airwatch.store import history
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
) -> Backtest:
    """Issue a forecast at `hour` on each day, from readings `delay` hours old. Nothing is stored.

    Exceedances are of `threshold` (µg/m³), by default that of the alert level.
    """
    zone, database = workspace.config.timezone, workspace.database
    if (last - first).days >= LONGEST:
        raise AirwatchError(f"A backtest covers at most {LONGEST} days. Check --from and --to.")
    times = (
        datetime.combine(day, time(hour), ZoneInfo(zone)) for day in pd.date_range(first, last)
    )
    moments = [Moment(floor_hour(each, zone), rehearsal=True) for each in times]
    subject = f"{label(target[0])} {STATISTICS[target[1]]}"
    end = floor_hour(moments[-1].as_of + (len(LEADS) + 1) * DAY, zone)
    archive = Archive(database, end, len(moments) + len(LEADS) + 1)
    whole = archive.watched
    nothing = AirwatchError(
        f"There is no {subject} to score from {first} to {last}. "
        "`airwatch stations` shows the days with readings."
    )
    if target[0] not in whole.daily:
        raise nothing

    issuer = _Issuer(archive, target, delay)
    for start in range(0, len(moments), DAYS_AT_ONCE):
        with database.hold(), threadpool_limits(1):
            for moment in moments[start : start + DAYS_AT_ONCE]:
                issuer.issue(Run("backtest", workspace, moment))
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
    return Backtest(verified[SAVED], scores, issuer.trainings)


class _Issuer:
    """Keeps one forecaster current from day to day, as the daily run does in the database."""

    def __init__(self, archive: Archive, target: tuple[str, str], delay: int) -> None:
        self.archive, self.target, self.delay = archive, target, delay
        self.model: Forecaster | None = None
        self.trained, self.days, self.trainings = archive.last, 0, 0
        self.issues: list[pd.DataFrame] = []
        self.with_data = archive.learnt.daily[target[0]]["mean"].dropna(how="all").index

    def issue(self, run: Run) -> None:
        as_of, model = run.moment.as_of, self.model
        recent = inputs_of(run, self._known(run, self.archive.watched, RECENT_DAYS))
        if self.target[0] not in recent.history.daily:
            return
        since = recent.today - TRAINING_DAYS * DAY
        days = int(((self.with_data >= since) & (self.with_data < recent.today)).sum())
        age = as_of - self.trained
        if model and not routine_reason(run.config, age, self.days, days, model.suits(recent)):
            self.model = model.update(recent)
        else:
            log.info("Training as of %s", recent.today.date())
            past = inputs_of(run, self._known(run, self.archive.learnt, TRAINING_DAYS), True)
            self.model = forecast.train(past, *self.target, model)
            self.trained, self.days, self.trainings = as_of, days, self.trainings + 1
        known = last_whole_day(recent.today, recent.reach(self.target[0]))
        if len(issue := predict(run, self.model, recent)):
            self.issues.append(issue.assign(issued=as_of, known=known))

    def _known(self, run: Run, whole: History, days: int) -> History:
        known = whole.earlier(run.moment.as_of, days)
        if not self.delay:
            return known
        arrived = known.earlier(run.moment.as_of - self.delay * HOUR, days)
        return replace(known, hourly=arrived.hourly, daily=arrived.daily)
