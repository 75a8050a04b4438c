"""Finding events in the readings, and recording them."""

from dataclasses import replace

from airwatch.alerts.thresholds import find_exceedances
from airwatch.clock import DAY, show_time
from airwatch.decisions import is_expected, overruled
from airwatch.events import REVISABLE, Event, Review, reconcile
from airwatch.forecast import RECENT_DAYS
from airwatch.history import History
from airwatch.quality.departures import HISTORY_DAYS
from airwatch.quality.drift import DriftReview, find_drift
from airwatch.quality.faults import find_faults, is_gradual, mark_unconfirmed, without_faults
from airwatch.quality.silence import find_silence
from airwatch.report.pages import evidence_page
from airwatch.spatial.episodes import find_episodes
from airwatch.spatial.hotspots import find_hotspots
from airwatch.steps.run import Run, log
from airwatch.store import decisions, events, forecasts, runs

FIRST_REVIEWED = 2 * DAY  # before the newest reading; what ended earlier is history
EVIDENCE_KEPT = 50


def detect_events(run: Run) -> None:
    """Look for faults first, so that a stuck instrument makes no hotspot or episode."""
    log.info("Looking for faults, episodes and hotspots")
    history, alerts, zone = run.recent, run.config.alerts, run.config.timezone
    if run.newest is None:
        run.say("Readings", "No pollutants yet. Import files, or add a source to airwatch.toml.")
        return
    reporting = set().union(*(history.reporting(each) for each in history.pollutants))
    measuring = history.stations["measures"].sum()
    run.say(
        "Readings",
        f"Up to {show_time(run.newest, zone)}; {len(reporting)} of {measuring} stations reporting",
    )
    if run.moment.rehearsal:
        with run.database.write() as con:
            events.forget_hindsight(con, run.moment.as_of)

    as_of, known = run.moment.as_of, run.troubles()
    upkeep = [event for event in known if event.kind == "maintenance"]
    with run.database.read() as con:
        decided = decisions.load(con, as_of - RECENT_DAYS * DAY)
    reviews = []
    with run.guard("Silence check"):
        silence = find_silence(history, run.newest, alerts.silence_hours, alerts.feed_hours)
        unplanned = [event for event in silence.found if not is_expected(decided, event, as_of)]
        reviews.append(replace(silence, found=unplanned))
    history = without_faults(history, upkeep)
    with run.guard("Fault check"):
        faults = find_faults(history, run.history(HISTORY_DAYS, hourly_days=0), known)
        standing = [
            mark_unconfirmed(fault, history, run.index, run.alert_level)
            for found in faults.found
            if (fault := overruled(decided, replace(found, seen=run.newest)))
        ]
        standing = [replace(fault, seen=None) for fault in standing]
        # A voided period has no readings left to find its fault in.
        faults.checked.update(e.subject for e in known if is_expected(decided, e, run.newest))
        reviews.append(replace(faults, found=standing))
        known = [event for event in known if event.ended or event.kind != "fault"] + standing
    history = without_faults(history, known)
    faulty = {event.subject for event in known if event.kind == "fault" and not event.ended}
    with run.guard("Episode check"):
        reviews.append(find_episodes(history, run.index, run.alert_level))
    with run.guard("Hotspot check"):
        reviews.append(find_hotspots(history, run.index))
        reviews[-1].checked.update(faulty)
    for rule in run.config.rules:
        if rule.when == "observed":
            with run.guard(f"Rule {rule.name}"):
                reviews.append(find_exceedances(rule, history, run.index))
                reviews[-1].checked.update(faulty)
    _record(run, reviews)


def detect_drift(run: Run) -> None:
    log.info("Checking for drift")
    if not run.recent.pollutants:
        return
    with run.guard("Drift check"):
        with run.database.read() as con:
            errors = forecasts.errors(con, run.moment, run.moment.as_of - HISTORY_DAYS * DAY)
            decided = decisions.load(con, run.moment.as_of - HISTORY_DAYS * DAY)
        review = find_drift(run.history(HISTORY_DAYS, hourly_days=0), run.troubles(), errors)
        found = (overruled(decided, replace(event, seen=run.newest)) for event in review.found)
        standing = [replace(event, seen=None) for event in found if event]
        review.checked.update({e.subject for e in review.found} - {e.subject for e in standing})
        saved = _record(run, [replace(review, found=standing)])
        if not run.preloaded:
            _keep_evidence(run, [event for event in saved if event.id is None], review)
        drifting, steady = len(standing), len(review.checked)
        run.say(
            "Drift",
            f"{drifting} series drifting, {steady} steady"
            if drifting or steady
            else "Not checked: it needs three stations and ten weeks, or one station and a year",
        )


def _keep_evidence(run: Run, found: list[Event], review: DriftReview) -> None:
    """Save Evidently's page for each new finding. They are large, so only the newest stay."""
    folder = run.reports / "drift"
    for event in found[:EVIDENCE_KEPT]:
        folder.mkdir(parents=True, exist_ok=True)
        page = review.evidence[event.subject].report(
            f"{event.parameter}, log of observed over expected"
        )
        page.save_html(str(run.reports / evidence_page(event)))
    for old in sorted(folder.glob("*.html"), reverse=True)[EVIDENCE_KEPT:]:
        old.unlink()


def _record(run: Run, reviews: list[Review]) -> list[Event]:
    saved: list[Event] = []
    as_of, history, newest = run.moment.as_of, run.recent, run.newest
    with run.database.write() as con:
        if events.is_overtaken(con, run.moment):
            return saved
        began = runs.reviewed(con, run.moment) or (newest or as_of) - FIRST_REVIEWED
        run.reviewed = since = max(began, as_of - REVISABLE)
        recorded = events.load(con, run.moment, since - REVISABLE)
        for review in reviews:
            current = [event for event in review.found if _is_current(event, history)]
            changed = []
            # An instrument whose gain is off can stick as well, and that is a fault of its own.
            for gradual in (False, True):
                old, new = (
                    [e for e in some if is_gradual(e) == gradual] for some in (recorded, current)
                )
                changed += reconcile(old, replace(review, found=new), as_of, since)
            saved += changed
            if review.kind == "fault" and not run.moment.rehearsal:
                for fault in changed:
                    events.flag_fault(con, fault, as_of)
        events.save(con, saved, run.moment)
    return saved


def _is_current(event: Event, history: History) -> bool:
    """An event that was under way when the readings stopped long ago is not under way now."""
    if event.ended or event.kind == "silence" or event.parameter is None:
        return True
    reporting = history.reporting(event.parameter)
    return event.station in reporting if event.station else bool(reporting)
