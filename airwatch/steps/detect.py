"""The steps that look for events."""

from airwatch.clock import DAY, show_time
from airwatch.quality.drift import DriftReview
from airwatch.report.pages import evidence_page
from airwatch.steps.run import Run, log
from airwatch.steps.watch import Watch

EVIDENCE_KEPT = 50


def detect_events(run: Run) -> None:
    """Look for faults first, so that a stuck instrument makes no hotspot."""
    log.info("Looking for faults and hotspots")
    history = run.recent
    if run.newest is None:
        run.say("Readings", "No pollutants yet. Import files, or add a source to airwatch.toml.")
        return
    reporting = set().union(*(history.reporting(each) for each in history.pollutants))
    run.say(
        "Readings",
        f"Up to {show_time(run.newest, run.config.timezone)}; "
        f"{len(reporting)} of {history.stations['measures'].sum()} stations reporting",
    )
    watch = Watch(run, run.newest)
    with run.guard("Silence check"):
        watch.silence()
    with run.guard("Fault check"):
        watch.faults()
    watch.air()
    watch.record()


def detect_drift(run: Run) -> None:
    log.info("Checking for drift")
    if run.newest is None or not run.recent.pollutants:
        return
    with run.guard("Drift check"):
        watch = Watch(run, run.newest)
        review = watch.drift()
        watch.record()
        if run.flow != "replay":
            _keep_evidence(run, review)
        drifting, steady = len(review.found), len(review.checked)
        run.say(
            "Drift",
            f"{drifting} series drifting, {steady} steady"
            if drifting or steady
            else "Not checked: it needs three stations and ten weeks, or one station and a year",
        )


def _keep_evidence(run: Run, review: DriftReview) -> None:
    """Save Evidently's page for each new finding. They are large, so only the newest stay."""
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
    for old in sorted(folder.glob("*.html"), reverse=True)[EVIDENCE_KEPT:]:
        old.unlink()
