"""Finding events in the readings, and recording them."""

from dataclasses import replace

from airwatch.clock import DAY, show_time
from airwatch.events import Event, Review, reconcile
from airwatch.history import History
from airwatch.quality.faults import find_faults, without_faults
from airwatch.quality.silence import find_silence
from airwatch.spatial.episodes import find_episodes
from airwatch.spatial.hotspots import find_hotspots
from airwatch.steps.run import Run, log
from airwatch.store import events, runs

FIRST_REVIEWED = 2 * DAY  # before the newest reading; what ended earlier is history
MOST_REVIEWED = 14 * DAY  # for late and revised readings


def detect_events(run: Run) -> None:
    """Look for faults first, so that a stuck instrument makes no hotspot or episode."""
    log.info("Looking for faults, episodes and hotspots")
    history, alerts, zone = run.recent, run.config.alerts, run.config.timezone
    if run.newest is None:
        run.say("Readings", "No pollutants yet. Import files, or add a source to airwatch.toml.")
        return
    reporting = set().union(*(history.reporting(each) for each in history.pollutants))
    run.say(
        "Readings",
        f"Up to {show_time(run.newest, zone)}; {len(reporting)} of {len(history.stations)} "
        "stations reporting",
    )
    if run.moment.rehearsal:
        with run.database.write() as con:
            events.forget_hindsight(con, run.moment.as_of)

    reviews = []
    with run.guard("Silence check"):
        reviews.append(find_silence(history, run.newest, alerts.silence_hours, alerts.feed_hours))
    with run.guard("Fault check"):
        reviews.append(find_faults(history))
        history = without_faults(history, reviews[-1].found)
    with run.guard("Episode check"):
        reviews.append(find_episodes(history, run.index, run.alert_level))
    with run.guard("Hotspot check"):
        reviews.append(find_hotspots(history, run.index))
    _record(run, reviews)


def detect_drift(run: Run) -> None:
    log.info("Checking for drift")
    if not run.recent.pollutants:
        return
    with run.guard("Drift check"):
        from airwatch.quality import drift  # Evidently takes seconds to import

        history = run.history(drift.HISTORY_DAYS, hourly_days=drift.SET_ASIDE)
        with run.database.read() as con:
            known = events.load(con, run.moment, run.moment.as_of - drift.SET_ASIDE * DAY)
        review = drift.find_drift(without_faults(history, (e for e in known if e.kind == "fault")))
        _record(run, [review])
        found, steady = len(review.found), len(review.checked)
        run.say(
            "Drift",
            f"{found} series drifting, {steady} steady"
            if found or steady
            else f"Not checked: it needs {drift.REFERENCE_NEEDS + drift.SET_ASIDE} days of history",
        )


def _record(run: Run, reviews: list[Review]) -> None:
    as_of, history, newest = run.moment.as_of, run.recent, run.newest
    with run.database.write() as con:
        if events.is_overtaken(con, run.moment):
            return
        began = runs.reviewed(con, run.moment) or (newest or as_of) - FIRST_REVIEWED
        run.reviewed = since = max(began, as_of - MOST_REVIEWED)
        recorded = events.load(con, run.moment, since - MOST_REVIEWED)
        for review in reviews:
            current = [event for event in review.found if _is_current(event, history)]
            changed = reconcile(recorded, replace(review, found=current), as_of, since)
            events.save(con, changed, run.moment)
            if review.kind == "fault" and not run.moment.rehearsal:
                for fault in changed:
                    events.flag_fault(con, fault, as_of)


def _is_current(event: Event, history: History) -> bool:
    """An event that was under way when the readings stopped long ago is not under way now."""
    if event.ended or event.parameter is None:
        return True
    reporting = history.reporting(event.parameter)
    return event.station in reporting if event.station else bool(reporting)
