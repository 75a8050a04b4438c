"""Opening a run, and recording how it ended."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime

import filelock

from airwatch.alerts.rules import run_news
from airwatch.alerts.subscribers import quiet_until, subscribers
from airwatch.clock import Moment, floor_hour, parse_time
from airwatch.errors import AirwatchError, StoreError
from airwatch.steps.composer import compose
from airwatch.steps.deliver import deliver, raise_alarm, reset_alarm
from airwatch.steps.report import refresh_site
from airwatch.steps.run import Run, log
from airwatch.store import outbox, runs
from airwatch.workspace import Workspace

WATCHING = ("daily", "hourly")  # the flows that find events and announce them
TURN_MINUTES = 50  # so that waiting hourly runs do not pile up


@contextmanager
def open_run(
    flow: str, root: str | None = None, as_of: str | None = None, dry_run: bool = False
) -> Iterator[Run]:
    """Yield a run. With `as_of` it is a rehearsal; a dry run rehearses on a copy it throws away."""
    workspace = Workspace(root)
    zone = workspace.config.timezone
    watching = flow in WATCHING and not as_of

    def start() -> Run:
        now = parse_time(as_of, zone) if as_of else datetime.now(UTC)
        # On its copy a dry run can be live, and so show what the real run would say.
        return Run(flow, workspace, Moment(floor_hour(now, zone), rehearsal=bool(as_of)), dry_run)

    alarming = watching and not dry_run
    try:
        with ExitStack() as stack:
            if dry_run:
                workspace = stack.enter_context(workspace.copy())
            if watching:
                stack.enter_context(_turn(workspace))
            workspace.prepare()
            yield stack.enter_context(_recorded(start(), watching))
    except StoreError as error:
        if alarming:
            raise_alarm(start(), str(error))
        raise
    if alarming:
        reset_alarm(start())


@contextmanager
def _turn(workspace: Workspace) -> Iterator[None]:
    """Wait for another live run. One that had read less would retract what the other found."""
    lock = filelock.FileLock(f"{workspace.database.path}.run.lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        log.info("Waiting for another run to finish")
        try:
            lock.acquire(60 * TURN_MINUTES)
        except filelock.Timeout:
            raise StoreError(
                f"Another run has been using {workspace.root} for over {TURN_MINUTES} minutes. "
                "Stop it if it is stuck; the next run goes on from there."
            ) from None
    except OSError as error:
        raise StoreError(f"{lock.lock_file} could not be written: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _recorded(run: Run, watching: bool) -> Iterator[Run]:
    if watching:
        with run.database.read() as con:
            run.problems += runs.untold(con)
    try:
        yield run
    except Exception as error:
        known = isinstance(error, AirwatchError)
        run.complain(str(error) if known else f"Unexpected {type(error).__name__}: {error}")
        if not isinstance(error, StoreError):
            with suppress(Exception):  # the first error is the one to report
                _conclude(run, "failed", watching)
        raise
    _conclude(run, run.status, watching)


def _conclude(run: Run, status: str, watching: bool) -> None:
    """Record the run, and tell the operators of each problem when it first appears."""
    setting = run.setting
    with run.database.write() as con:
        standing = runs.standing_problems(con, run.moment)
        new = [problem for problem in run.problems if problem not in standing]
        tell = bool(new) and run.flow != "backfill"
        if tell:
            # A destination that is down need not hear later that it was.
            spared = {name for name, problem in run.unreachable.items() if new == [problem]}
            news = run_news(run.flow, status, new)
            for each in subscribers(run.config, run.recent.stations):
                if news.rule in each.rules and each.name not in spared:
                    wait = quiet_until(each.destination, run.moment.as_of, setting.timezone)
                    outbox.add(con, compose(run, setting, news, each), each.name, run.moment, wait)
        if watching:
            runs.forget_untold(con)
        runs.save(con, run.flow, run.moment, status, run.problems, run.reviewed)
    if tell:
        deliver(run)
    if status == "failed" and watching:  # or the site would go on saying that all is well
        refresh_site(run, (run.flow, status))
