"""The steps that look for events."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from airwatch.clock import DAY, show_time
from airwatch.events.event import Event
from airwatch.quality.drift import DriftReview
from airwatch.report.pages import evidence_page
from airwatch.steps.data import NetworkData
from airwatch.steps.run import Run, log
from airwatch.steps.watch import Watch

EVIDENCE_KEPT = 50


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """The `events` that the checks opened, continued or ended in some `data`."""

    data: NetworkData
    events: list[Event]


def detect_events(data: NetworkData) -> Findings:
    """Look for silence, faults, hotspots and breaches of the workspace's rules, and record them."""
    log.info("Looking for faults and hotspots")
    data = data.current()
    run, history = data.run, data.recent
    if data.newest is None:
        run.say("Readings", "No pollutants yet. Import files, or add a source to airwatch.toml.")
        return Findings(data, [])
    reporting = set().union(*(history.reporting(each) for each in history.pollutants))
    run.say(
        "Readings",
        f"Up to {show_time(data.newest, run.config.timezone)}; "
        f"{len(reporting)} of {history.stations['measures'].sum()} stations reporting",
    )

    watch = Watch(data, data.newest)
    with run.guard("Silence check"):
        watch.silence()
    with run.guard("Fault check"):  # before hotspots, so that a stuck instrument makes none
        watch.faults()
    watch.air()
    return Findings(data, watch.record())


def detect_drift(data: NetworkData) -> DriftReview:
    """Look for drift at each station and across the network, and record it."""
    log.info("Checking for drift")
    data = data.current()
    review = DriftReview("drift")
    if data.newest is None or not data.recent.pollutants:
        return review
    with data.run.guard("Drift check"):
        watch = Watch(data, data.newest)
        review = watch.drift()
        watch.record()
        drifting, steady = len(review.found), len(review.checked)
        data.run.say(
            "Drift",
            f"{drifting} series drifting, {steady} steady"
            if drifting or steady
            else "Not checked: it needs three stations and ten weeks, or one station and a year",
        )
    return review


def save_drift_reports(run: Run, review: DriftReview) -> list[Path]:
    """Save Evidently's page for each new finding, and return the files that were written."""
    with run.guard("Drift report"):
        return list(_save_evidence(run, review))
    return []


def _save_evidence(run: Run, review: DriftReview) -> Iterator[Path]:
    """The pages are large, so only the newest stay."""
    folder = run.reports / "drift"
    lately = run.moment.as_of - DAY  # the run that found it may have been killed
    drifts = (e for e in run.troubles() if e.kind == "drift" and e.subject in review.evidence)
    new = [event for event in drifts if event.detected and event.detected >= lately]
    for event in new[:EVIDENCE_KEPT]:
        if (target := run.reports / evidence_page(event)).exists():
            continue
        folder.mkdir(parents=True, exist_ok=True)
        page = review.evidence[event.subject].report(
            f"{event.parameter}, log of observed over expected"
        )
        page.save_html(str(folder / ".draft"))
        (folder / ".draft").replace(target)
        yield target
    for old in sorted(folder.glob("*.html"), reverse=True)[EVIDENCE_KEPT:]:
        old.unlink()
