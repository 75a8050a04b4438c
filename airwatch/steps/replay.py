"""Living through past days or hours in order, with the steps of the flows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, time
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from threadpoolctl import threadpool_limits

from airwatch.clock import DAY, HOUR, Moment, day_start, floor_hour, local_day
from airwatch.errors import AirwatchError
from airwatch.steps.archive import Archive
from airwatch.steps.data import load_data
from airwatch.steps.pipeline import Steps, monitor
from airwatch.steps.run import Run, log
from airwatch.store import events, runs
from airwatch.workspace import Workspace

RUNS_AT_ONCE = 12  # before the database is let go, so that a live run can take its turn
LONGEST = 20 * 366


def replay(
    workspace: Workspace,
    first: date,
    last: date,
    hour: int = 7,
    forecasts: bool = True,
    every: str = "day",
) -> Iterator[Run]:
    """Rehearse a daily run at `hour` on each local day, and yield each run when it is done.

    When `every` is "hour", each other hour of those days has an hourly run.
    """
    zone, database = workspace.config.timezone, workspace.database
    count = (last - first).days + 1
    if not 0 < count <= LONGEST:
        raise AirwatchError(f"A replay covers 1 to {LONGEST} days. Check `start=` and `end=`.")
    days = (first + n * DAY for n in range(count))
    mornings = {floor_hour(datetime.combine(day, time(hour), ZoneInfo(zone)), zone) for day in days}
    midnight, end = day_start(first, zone), day_start(last + DAY, zone)
    hours = [midnight + n * HOUR for n in range((end - midnight) // HOUR)]
    moments = [Moment(at, True) for at in (hours if every == "hour" else sorted(mornings))]
    workspace.prepare()
    with database.write() as con:
        events.forget_rehearsals(con, midnight, hours[-1])
    archive = Archive(database, moments[-1].as_of, count)
    if not archive.recent_history.pollutants:
        raise AirwatchError(
            f"There are no readings up to {last}. `airwatch stations` shows the days."
        )

    steps = Steps(
        pull=_skipped,
        load_data=partial(load_data, archive=archive),
        save_drift_reports=_skipped,
        label_days=_skipped,
        write_report=_skipped,
    )
    if not forecasts:
        steps = replace(steps, refresh_forecasters=_skipped, issue_forecasts=_skipped)

    for start in range(0, len(moments), RUNS_AT_ONCE):
        done = [Run("replay", workspace, moment) for moment in moments[start:][:RUNS_AT_ONCE]]
        day = local_day(moments[start].as_of, zone)
        log.info("Replaying %s (day %d of %d)", day, (day - first).days + 1, count)
        with database.hold(), threadpool_limits(1), _quietly():
            for run in done:
                monitor(run, steps, daily=run.moment.as_of in mornings)
                with database.write() as con:
                    runs.save(con, run.flow, run.moment, run.status, run.problems, run.reviewed)
        yield from done


def _skipped(*_: object) -> Any:
    """Stands in for a step that a replay does without."""


@contextmanager
def _quietly() -> Iterator[None]:
    """The steps' own progress would be six lines a day."""
    log.disabled = True
    try:
        yield
    finally:
        log.disabled = False
