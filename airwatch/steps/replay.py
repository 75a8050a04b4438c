"""Living through past days in order, with the steps of the daily run."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from threadpoolctl import threadpool_limits

from airwatch.clock import DAY, Moment, floor_hour
from airwatch.errors import AirwatchError
from airwatch.steps.announce import announce
from airwatch.steps.archive import Archive
from airwatch.steps.detect import detect_drift, detect_events
from airwatch.steps.models import issue_forecasts, refresh_models
from airwatch.steps.run import Run, log
from airwatch.store import events, runs
from airwatch.workspace import Workspace

DAYS_AT_ONCE = 5  # before the database is let go, so that a live run can take its turn
LONGEST = 20 * 366


def replay(
    workspace: Workspace, first: date, last: date, hour: int = 7, forecasts: bool = True
) -> Iterator[Run]:
    """Rehearse a run at `hour` on each local day, and yield each when it is done."""
    zone, database = workspace.config.timezone, workspace.database
    count = (last - first).days + 1
    if not 0 < count <= LONGEST:
        raise AirwatchError(f"A replay covers 1 to {LONGEST} days. Check --from and --to.")
    mornings = [datetime.combine(first + n * DAY, time(hour), ZoneInfo(zone)) for n in range(count)]
    moments = [Moment(floor_hour(morning, zone), rehearsal=True) for morning in mornings]
    workspace.prepare()
    with database.write() as con:
        events.forget_rehearsals(con, moments[0].as_of, moments[-1].as_of)
    archive = Archive(database, moments[-1].as_of, count)
    if not archive.watched.pollutants:
        raise AirwatchError(
            f"There are no readings up to {last}. `airwatch stations` shows the days."
        )

    for start in range(0, count, DAYS_AT_ONCE):
        done = [
            Run("replay", workspace, moment) for moment in moments[start : start + DAYS_AT_ONCE]
        ]
        log.info("Replaying %s (day %d of %d)", first + start * DAY, start + 1, count)
        with database.hold(), threadpool_limits(1), _quietly():
            for run in done:
                run.archive = archive
                detect_events(run)
                detect_drift(run)
                if forecasts:
                    issue_forecasts(run, refresh_models(run))
                announce(run)
                with database.write() as con:
                    runs.save(con, run.flow, run.moment, run.status, run.problems, run.reviewed)
        yield from done


@contextmanager
def _quietly() -> Iterator[None]:
    """The steps' own progress would be six lines a day."""
    log.disabled = True
    try:
        yield
    finally:
        log.disabled = False
