"""One run of a flow: its workspace, its moment, and what it has to say so far."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial

import pandas as pd
from duckdb import DuckDBPyConnection as Connection

from airwatch.advisories.conditions import Conditions
from airwatch.advisories.levels import CURRENT_HOURS
from airwatch.alerts.message import Setting
from airwatch.clock import DAY, HOUR, Moment, local_day, show_time
from airwatch.errors import AirwatchError, StoreError
from airwatch.events.decisions import maintenance, overruled
from airwatch.events.event import REVISABLE, Event
from airwatch.quality.faults import without_faults
from airwatch.steps.archive import TRAINING_DAYS, Archive
from airwatch.steps.conditions import areas_of, load_conditions
from airwatch.store import decisions, events, history, runs
from airwatch.timeseries.history import RECENT_DAYS, History
from airwatch.workspace import Workspace

FIRST_REVIEWED = 2 * DAY  # before the newest reading; what ended earlier is history

log = logging.getLogger("airwatch")


@dataclass(frozen=True)
class Summary:
    """What a run did, by topic, and what it could not do."""

    title: str
    status: str
    lines: dict[str, list[str]]
    problems: list[str]


class Run:
    def __init__(self, flow: str, workspace: Workspace, moment: Moment, dry: bool = False) -> None:
        self.flow = flow
        self.workspace = workspace
        self.moment = moment
        self.dry = dry
        self.is_morning = flow != "hourly"  # the run that sends forecast warnings and the digest
        self.config = workspace.config
        self.database = workspace.database
        self.reports = workspace.reports / "rehearsal" if moment.rehearsal else workspace.reports
        self.index = workspace.index(local_day(moment.as_of, self.config.timezone))
        self.alert_level = self.config.alerts.level or self.index.alert_level
        self.lines: dict[str, list[str]] = {}
        self.notes: list[str] = []  # why a model is missing or is a baseline
        self.problems: list[str] = []
        self.unreachable: dict[str, str] = {}  # a destination, recipient or message -> its problem
        self.reviewed: datetime | None = None
        self.changes = ""  # that had been made to the store when its readings were loaded
        self.archive = Archive(self.database, moment.as_of)  # a replay's days share one instead

    @cached_property
    def recent(self) -> History:
        """The last weeks, loaded once. Nothing may ask for them before the pull."""
        with self.database.read() as con:
            self.changes = runs.changes_made(con)
        return self.history(RECENT_DAYS)

    @cached_property
    def newest(self) -> datetime | None:
        with self.database.read() as con:
            return history.newest(con, self.moment.as_of)

    @cached_property
    def delays(self) -> dict[str, float]:
        """How many hours old each pollutant's newest reading usually gets."""
        with self.database.read() as con:
            return history.usual_delays(con, self.moment.as_of)

    @cached_property
    def areas(self) -> pd.DataFrame:
        recent = self.recent
        with self.database.read() as con:
            return areas_of(con, recent)

    @property
    def stations(self) -> pd.DataFrame:
        return self.recent.stations.assign(reporting_area=self.areas["area"])

    @cached_property
    def conditions(self) -> Conditions:
        """The air now, worked out once for every message and page of the run."""
        recent, areas = self.recent.trimmed(), self.areas
        return load_conditions(self.workspace, recent, areas, self.index, self.moment.rehearsal)

    @cached_property
    def setting(self) -> Setting:
        age = (self.moment.as_of - (self.newest or self.moment.as_of)) / HOUR
        usual = max(self.delays.values(), default=0)
        return Setting(
            self.config.name,
            self.moment.as_of,
            self.config.timezone,
            self.index,
            self.alert_level,
            simulated=bool(self.recent.stations["simulated"].any()),
            newest=self.newest,
            names=self.recent.stations["name"].dropna().to_dict(),
            between_deliveries=CURRENT_HOURS < age <= usual + CURRENT_HOURS,
        )

    @property
    def status(self) -> str:
        return "degraded" if self.problems else "completed"

    def history(self, days: int, hourly_days: int | None = None) -> History:
        return self.archive.watched.earlier(self.moment.as_of, days, hourly_days)

    def review_from(self, con: Connection) -> datetime:
        """Return the time from which events are recorded."""
        as_of = self.moment.as_of
        began = runs.reviewed(con, self.moment) or (self.newest or as_of) - FIRST_REVIEWED
        self.reviewed = max(began, as_of - REVISABLE)
        return self.reviewed

    def troubles(self) -> list[Event]:
        """Return the recorded faults and drifts of the last years, and periods of maintenance."""
        since = self.moment.as_of - TRAINING_DAYS * DAY
        with self.database.read() as con:
            known = events.load(con, self.moment, since, kinds=["fault", "drift"])
            decided = decisions.load(con, since)
        return [*(e for e in map(partial(overruled, decided), known) if e), *maintenance(decided)]

    def sound(self, history: History) -> History:
        """Return a history less its faults, which stay out of training and of comparisons."""
        return without_faults(history, self.troubles())

    def say(self, topic: str, *lines: str) -> None:
        said = self.lines.setdefault(topic, [])
        said += [line for line in lines if line not in said]

    def complain(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)

    @contextmanager
    def guard(self, what: str) -> Iterator[None]:
        """Let the run go on, degraded, when one file, source or model fails."""
        try:
            yield
        except StoreError:
            raise
        except (AirwatchError, OSError) as error:
            # A file's error starts with its name, and so may `what` end.
            name, _, rest = str(error).partition(": ")
            self.complain(f"{what}: {rest if rest and what.endswith(name) else error}")
        except Exception as error:
            log.debug("%s failed", what, exc_info=True)
            self.complain(f"{what}: unexpected {type(error).__name__}: {error}")

    def summary(self) -> Summary:
        zone = self.config.timezone
        kind = " (dry run)" if self.dry else " (rehearsal)" if self.moment.rehearsal else ""
        title = f"{self.flow} run as of {show_time(self.moment.as_of, zone)} {zone}{kind}"
        return Summary(self.setting.subject(title), self.status, self.lines, self.problems)
