"""Opening a run, and recording how it ended."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime

from airwatch.alerts.message import News
from airwatch.clock import Moment, floor_hour, parse_time
from airwatch.errors import AirwatchError, StoreError
from airwatch.steps.announce import Desk
from airwatch.steps.deliver import deliver
from airwatch.steps.run import Run
from airwatch.store import runs
from airwatch.workspace import Workspace


@contextmanager
def open_run(
    flow: str, root: str | None = None, as_of: str | None = None, dry_run: bool = False
) -> Iterator[Run]:
    """Yield a run. With `as_of` it is a rehearsal; a dry run rehearses on a copy it throws away."""
    real = Workspace(root)
    zone = real.config.timezone
    now = parse_time(as_of, zone) if as_of else datetime.now(UTC)
    with real.copy() if dry_run else nullcontext(real) as workspace:
        workspace.prepare()
        # On its copy a dry run can be live, and so show what the real run would say.
        run = Run(flow, workspace, Moment(floor_hour(now, zone), rehearsal=bool(as_of)), dry_run)
        try:
            yield run
        except Exception as error:
            known = isinstance(error, AirwatchError)
            run.complain(str(error) if known else f"Unexpected {type(error).__name__}: {error}")
            if not isinstance(error, StoreError):
                with suppress(Exception):  # the first error is the one to report
                    _conclude(run, "failed")
            raise
        _conclude(run, run.status)


def _conclude(run: Run, status: str) -> None:
    """Record the run, and tell the operators of each problem when it first appears."""
    desk = Desk(run)
    with run.database.write() as con:
        standing = runs.standing_problems(con, run.moment)
        new = [problem for problem in run.problems if problem not in standing]
        tell = bool(new) and run.flow != "backfill"
        if tell:
            # A destination that is down need not hear later that it was.
            spared = {name for name, problem in run.unreachable.items() if new == [problem]}
            facts = {"flow": run.flow, "status": status, "problems": new}
            desk.tell_operators(con, News("run", "open", "run", facts=facts), spared)
        runs.save(con, run.flow, run.moment, status, run.problems, run.reviewed)
    if tell:
        deliver(run)
