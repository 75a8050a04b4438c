"""Running the checks, and joining what they find to the recorded events."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from airwatch.advisories.withdrawal import is_borne_out, withdrawn
from airwatch.alerts.thresholds import find_exceedances
from airwatch.clock import DAY
from airwatch.events.decisions import is_expected, less_cleared
from airwatch.events.event import REVISABLE, CheckResult, Event, Subject, reconcile
from airwatch.quality.departures import DAYS_NEEDED, HISTORY_DAYS
from airwatch.quality.drift import DriftResult, find_drift
from airwatch.quality.faults import find_faults, is_gradual, mark_unconfirmed, without_faults
from airwatch.quality.silence import find_silence, retire
from airwatch.spatial.hotspots import find_hotspots
from airwatch.steps.data import NetworkData
from airwatch.store import decisions, events, forecasts, runs
from airwatch.timeseries.history import History


class EventChecks:
    """Runs the checks in the light of what is known and decided, and gathers their reviews."""

    def __init__(self, data: NetworkData, newest: datetime) -> None:
        self.data, self.run, self.newest = data, data.run, newest
        run, self.as_of = data.run, data.run.moment.as_of
        with run.database.read() as con:
            self.decided = decisions.load(con, self.as_of - HISTORY_DAYS * DAY)
            self.calibrated = decisions.calibrated(con, self.as_of)
        known = run.instrument_events()
        self.recalibrated = [event for event in known if self._is_recalibrated(event)]
        self.known = [event for event in known if event not in self.recalibrated]
        self.readings = without_faults(
            self.data.recent.trimmed(),
            (event for event in self.known if event.kind == "maintenance"),
        )
        self.reviews: list[CheckResult] = []
        self.withdrawn: list[Event] = []

    def silence(self) -> None:
        history, alerts = self.data.recent, self.run.config.alerts
        delays = self.data.delays
        review = find_silence(history, self.newest, alerts.silence_hours, alerts.feed_hours, delays)
        planned = [event for event in review.found if self._is_planned(event)]
        self.reviews.append(_less(review, planned))

    def faults(self) -> None:
        broken = self.data.conditions.screened.faults
        review = find_faults(self.readings, self._past(), broken, self.known)
        self.withdrawn = self._corrected(review.found)
        # A voided period has no readings left to find its fault in.
        voided = (e for e in self.known if is_expected(self.decided, e, self.newest))
        review.checked.update(event.subject for event in voided)
        standing = less_cleared(self.decided, review.found, self.newest)
        earlier = (e for e in self.known if e.ended or e.kind != "fault")
        gone = {event.id for event in self.withdrawn}
        self.known = [event for event in earlier if event.id not in gone] + standing
        level = self.run.alert_level
        marked = [mark_unconfirmed(event, self.run.index, level) for event in standing]
        self._add(replace(review, found=marked), self.data.recent)

    def hotspots_and_rules(self) -> None:
        """Hotspots are statistics, which any doubt spoils. A rule of the user's is a warning."""
        run, fault_screened, readings = (
            self.run,
            self._fault_screened(),
            self.data.conditions.readings,
        )
        disproved = self._disproved()
        with run.guard("Hotspot check"):
            review = find_hotspots(fault_screened, run.index)
            found = list(map(self._with_alert_level, review.found))
            self._add(CheckResult("hotspot", found, review.checked | disproved), fault_screened)
        for rule in run.config.rules:
            if unknown := set(rule.stations).difference(fault_screened.stations.index):
                run.add_problem(
                    f"Rule {rule.name}: There is no station {min(unknown)!r}. "
                    "Correct airwatch.toml."
                )
            if rule.when == "observed":
                with run.guard(f"Rule {rule.name}"):
                    review = find_exceedances(rule, readings, run.index)
                    self._add(replace(review, checked=review.checked | disproved), readings)

    def drift(self) -> DriftResult:
        with self.run.database.read() as con:
            errors = forecasts.errors(con, self.run.moment, self.as_of - HISTORY_DAYS * DAY)
        found = find_drift(self._past(), self.known, errors)
        review = replace(found, found=less_cleared(self.decided, found.found, self.newest))
        cleared = {e.subject for e in found.found} - {e.subject for e in review.found}
        review.checked.update(cleared, (event.subject for event in self.recalibrated))
        self._add(review, self.data.recent)
        return review

    def record(self) -> list[Event]:
        """Join the reviews to the recorded events, and return those that were saved."""
        run, as_of, saved = self.run, self.as_of, list(self.withdrawn)
        conditions = self.data.conditions
        with run.database.write() as con:
            if events.has_later_run(con, run.moment):
                return []
            since = self.data.event_window_start(con)
            # A repeated check sees its own findings, and would judge a little differently.
            checks = ", ".join(review.kind for review in self.reviews)
            inputs = as_of, self.data.version, run.config
            if not run.moment.rehearsal and runs.is_repeat(con, checks, inputs):
                return []
            recorded = events.load(con, run.moment, since - 2 * REVISABLE)
            saved += withdrawn(recorded, conditions, self.decided)
            gone = {event.id for event in saved}
            recorded = [event for event in recorded if event.id not in gone]
            for review in self.reviews:
                # An instrument whose gain is off can stick as well, and that is a fault of its own.
                for gradual in (False, True):
                    old, new = (
                        [event for event in some if is_gradual(event) == gradual]
                        for some in (recorded, review.found)
                    )
                    joined = reconcile(old, replace(review, found=new), as_of, since)
                    saved += map(self._upheld, joined)
            done = {event.id for event in saved}
            saved += retire((event for event in recorded if event.id not in done), self.data.recent)
            events.save(con, saved, run.moment)
            for event in saved:
                if event.kind == "fault" and not run.moment.rehearsal:
                    events.flag_fault(con, event, as_of)
        return saved

    def _add(self, review: CheckResult, history: History) -> None:
        """What was under way when the readings stopped is neither under way now nor over."""
        stale = [event for event in review.found if not _is_current(event, history)]
        self.reviews.append(_less(review, stale))

    def _upheld(self, event: Event) -> Event:
        """A hotspot also vanishes when its baseline moves. While its peak stands, it just ended."""
        if event.kind != "hotspot" or not event.retracted:
            return event
        return replace(event, retracted=not is_borne_out(event, self.data.conditions.readings))

    def _with_alert_level(self, hotspot: Event) -> Event:
        reached = hotspot.notable and self.data.conditions.reached_alert_level(
            hotspot.stations, hotspot.parameter or "", hotspot.started, hotspot.ended
        )
        return replace(hotspot, facts={**hotspot.facts, "at_alert_level": bool(reached)})

    def _fault_screened(self) -> History:
        """Return the readings less the faults known so far, which grow as the checks run."""
        return without_faults(self.readings, self.known)

    def _past(self) -> History:
        """Return the long history. What a sensor read before its calibration is no yardstick."""
        first = self.as_of - HISTORY_DAYS * DAY
        spans = [(*subject, first, since) for subject, since in self.calibrated.items()]
        return self.data.history(HISTORY_DAYS, hourly_days=0).without(spans)

    def _is_recalibrated(self, event: Event) -> bool:
        """A calibration ends an open step or drift. None can be found in the weeks after it."""
        since = self.calibrated.get((event.station or "", event.parameter or ""))
        if since is None or event.ended or not is_gradual(event):
            return False
        return event.started < since + DAYS_NEEDED * DAY

    def _is_planned(self, silence: Event) -> bool:
        """A station's hours are missed only as far as others have reported."""
        places = self.data.recent.stations
        stations = [silence.station] if silence.station else places.index[places["measures"]]
        now = self.newest if silence.parameter else self.as_of
        return all(is_expected(self.decided, replace(silence, station=s), now) for s in stations)

    def _corrected(self, found: list[Event]) -> list[Event]:
        """Return, retracted, the recorded faults that revised readings no longer show."""
        missing = [
            event
            for event in self.known
            if event.kind == "fault" and not (event.retracted or is_gradual(event))
            if event.started >= self.as_of - REVISABLE
            if not any(new.subject == event.subject and event.overlaps(new) for new in found)
        ]
        if not missing:
            return []
        with self.run.database.read() as con:
            revised = [event for event in missing if events.is_revised(con, event)]
        return [
            replace(event, ended=event.ended or event.seen, retracted=True) for event in revised
        ]

    def _disproved(self) -> set[Subject]:
        """Return the series whose latest readings were lately put aside.

        No check can see them, but an event that is no longer found there rested on those readings.
        """
        lately, pollutants = self.as_of - 2 * REVISABLE, self.data.recent.pollutants
        subjects = {e.subject for e in self.known if not e.ended and e.started >= lately}
        for each in self.decided:
            if each.binding and each.action != "clear" and lately <= each.started < self.newest:
                chosen = [each.parameter] if each.parameter else pollutants
                subjects.update((each.station, p) for p in chosen if each.ended >= self.newest)
        return subjects


def _less(review: CheckResult, dropped: Sequence[Event]) -> CheckResult:
    """Return a review without some of its events. One that is open shows nothing to be over."""
    unsure = {subject for event in dropped if not event.ended for subject in event.subjects}
    found = [event for event in review.found if event not in dropped]
    return CheckResult(review.kind, found, review.checked - unsure)


def _is_current(event: Event, history: History) -> bool:
    if event.ended or event.parameter is None:
        return True
    reporting = history.reporting(event.parameter)
    return event.station in reporting if event.station else bool(reporting)
