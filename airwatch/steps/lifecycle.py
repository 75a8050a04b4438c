"""Opening a run, and recording how it ended."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import filelock

from airwatch.alerts.rules import run_alert
from airwatch.alerts.subscribers import quiet_until, subscribers
from airwatch.clock import Moment, floor_hour, parse_time
from airwatch.errors import AirwatchError, StoreError
from airwatch.steps.composer import compose
from airwatch.steps.data import load_data
from airwatch.steps.deliver import deliver, raise_alarm, reset_alarm
from airwatch.steps.report import refresh_site
from airwatch.steps.run import Run, log
from airwatch.store import outbox, runs
from airwatch.workspace import Workspace

LOCK_MINUTES = 50  # so that waiting hourly runs do not pile up


@contextmanager
def open_run(
    flow: str,
    root: Path | str | None = None,
    as_of: str | None = None,
    dry_run: bool = False,
    *,
    monitors: bool = True,
    quiet: bool = False,
) -> Iterator[Run]:
    """Yield a run, and afterwards record it and tell the operators of any new problem.

    Parameters
    ----------
    flow : str
        The name under which it is recorded.
    root : path, optional
        The workspace. By default AIRWATCH_WORKSPACE, or else the current folder.
    as_of : str, optional
        A local time, which makes it a rehearsal.
    dry_run : bool
        Work on a copy that is thrown away, and send nothing.
    monitors : bool
        Take the run lock, and raise the alarm if the database cannot be used. Switch it off only
        for a flow that finds no events and issues no advisories.
    quiet : bool
        Tell nobody of its problems.
    """
    workspace = Workspace(root)
    zone = workspace.config.timezone
    watching = monitors and not as_of

    def start() -> Run:
        now = parse_time(as_of, zone) if as_of else datetime.now(UTC)
        # On its copy a dry run can be live, and so show what the real run would say.
        moment = Moment(floor_hour(now, zone), rehearsal=bool(as_of))
        return Run(flow, workspace, moment, dry_run, monitors, quiet)

    alarming = watching and not dry_run
    try:
        with ExitStack() as stack:
            if dry_run:
                workspace = stack.enter_context(workspace.copy())
            if watching:
                stack.enter_context(_run_lock(workspace))
            workspace.prepare()
            run = start()
            stack.callback(setattr, run, "is_over", True)
            yield stack.enter_context(_recorded(run, watching))
    except StoreError as error:
        if alarming:
            raise_alarm(start(), str(error))
        raise
    if alarming:
        reset_alarm(start())


@contextmanager
def _run_lock(workspace: Workspace) -> Iterator[None]:
    """Wait for another live run. One that had read less would retract what the other found."""
    lock = filelock.FileLock(f"{workspace.database.path}.run.lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        log.info("Waiting for another run to finish")
        try:
            lock.acquire(60 * LOCK_MINUTES)
        except filelock.Timeout:
            raise StoreError(
                f"Another run has been using {workspace.root} for over {LOCK_MINUTES} minutes. "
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
            run.problems += runs.unreported_problems(con)
    try:
        yield run
    except Exception as error:
        known = isinstance(error, AirwatchError)
        run.add_problem(str(error) if known else f"Unexpected {type(error).__name__}: {error}")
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
        tell = bool(new) and not run.quiet
        if tell:
            # A destination that is down need not hear later that it was.
            spared = {name for name, problem in run.unreachable.items() if new == [problem]}
            alert = run_alert(run.flow, status, new)
            for each in subscribers(run.config):
                if alert.rule in each.rules and each.name not in spared:
                    wait = quiet_until(each.destination, run.moment.as_of, setting.timezone)
                    outbox.add(con, compose(run, setting, alert, each), each.name, run.moment, wait)
        if watching and not run.quiet:
            runs.forget_unreported(con)
        runs.save(con, run.flow, run.moment, status, run.problems, run.reviewed, run.quiet)
    if tell:
        deliver(run)
    if status == "failed" and watching:  # or the site would go on saying that all is well
        refresh_site(load_data(run), (run.flow, status))
    run.set_title(setting)
