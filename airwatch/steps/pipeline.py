"""The order of work, for Prefect's flows, for replays and for runs from Python alike."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from airwatch.advisories.changes import Advisory
from airwatch.alerts.message import Message
from airwatch.clock import parse_period
from airwatch.errors import AirwatchError
from airwatch.quality.drift import DriftResult
from airwatch.steps import advise, detect, models, report
from airwatch.steps.announce import announce
from airwatch.steps.data import NetworkData, load_data
from airwatch.steps.deliver import deliver, send_heartbeat
from airwatch.steps.lifecycle import open_run
from airwatch.steps.pull import pull
from airwatch.steps.run import Run, Summary
from airwatch.store.readings import Counts


@dataclass(frozen=True)
class Steps:
    """What does each step: by default a plain function, and in a flow the task that wraps it."""

    pull: Callable[..., Counts] = pull
    load_data: Callable[[Run], NetworkData] = load_data
    issue_advisories: Callable[[NetworkData], list[Advisory]] = advise.issue_advisories
    detect_events: Callable[[NetworkData], detect.Findings] = detect.detect_events
    detect_drift: Callable[[NetworkData], DriftResult] = detect.detect_drift
    save_drift_reports: Callable[[Run, DriftResult], list[Path]] = detect.save_drift_reports
    refresh_forecasters: Callable[..., models.Forecasters] = models.refresh_forecasters
    issue_forecasts: Callable[[models.Forecasters], pd.DataFrame] = models.issue_forecasts
    label_days: Callable[..., pd.DataFrame] = models.label_days
    announce: Callable[..., list[Message]] = announce
    deliver: Callable[[Run], list[str]] = deliver
    write_report: Callable[[NetworkData], Path | None] = report.write_report
    send_heartbeat: Callable[[Run], bool] = send_heartbeat


PLAIN = Steps()


def monitor(run: Run, steps: Steps, daily: bool) -> None:
    """Do the work of an hourly run, and with `daily`, the morning's as well."""
    for source in run.config.sources:
        steps.pull(run, source)
    network = steps.load_data(run)
    # The public hears first, whatever becomes of the checks and the models.
    steps.issue_advisories(network)
    steps.deliver(run)
    findings = steps.detect_events(network)
    if daily:
        steps.save_drift_reports(run, steps.detect_drift(network))
        steps.issue_forecasts(steps.refresh_forecasters(network))
        steps.label_days(network)
    steps.announce(findings, morning=daily)
    steps.deliver(run)
    steps.write_report(network)
    steps.send_heartbeat(run)


def run_flow(
    name: str,
    root: Path | str | None = None,
    as_of: str | None = None,
    dry_run: bool = False,
    steps: Steps = PLAIN,
) -> Summary:
    """Make a daily, hourly or retrain run in a workspace."""
    if name not in ("daily", "hourly", "retrain"):
        raise AirwatchError(f"There is no flow {name!r}. Use daily, hourly or retrain.")
    with open_run(name, root, as_of, dry_run, monitors=name != "retrain") as run:
        if run.monitors:
            monitor(run, steps, daily=name == "daily")
        else:
            network = steps.load_data(run)
            steps.refresh_forecasters(network, force=True)
            steps.label_days(network, force=True)
    return run.summary()


def backfill(
    start: str | None,
    end: str | None,
    root: Path | str | None = None,
    as_of: str | None = None,
    dry_run: bool = False,
    steps: Steps = PLAIN,
) -> Summary:
    """Pull the local days from `start` to `end`, both included. It resumes, and sends nothing."""
    with open_run("backfill", root, as_of, dry_run, monitors=False, quiet=True) as run:
        period = parse_period(start, end, run.config.timezone)
        for source in run.config.sources:
            steps.pull(run, source, *period)
    return run.summary()
