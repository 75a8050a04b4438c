"""Everything that the site is made from, as of one moment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from airwatch.alerts.message import Setting
from airwatch.events import OF_THE_AIR, Event
from airwatch.history import History
from airwatch.patterns import Regimes

RECENT_DAYS = 30  # of hours, events and alerts
Rows = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Snapshot:
    """`history` has a year of days and a month of hours, and `sound` is the same less its faults.

    `verified` holds past forecasts beside what was observed, and `limits` each pollutant's limit
    values in µg/m³, by name. `operators` is None on the public site.
    """

    setting: Setting
    rehearsal: bool
    history: History
    sound: History
    events: list[Event]
    forecasts: pd.DataFrame
    verified: pd.DataFrame
    regimes: Regimes | None
    alerts: Rows
    credits: Sequence[str]
    limits: Mapping[str, Mapping[str, float]]
    stale_hours: int
    tiles: str
    operators: "ForOperators | None"

    def public(self) -> "Snapshot":
        """Return it without faults, notes, file names or anything about destinations."""
        return replace(
            self,
            history=self.sound,
            events=[event for event in self.events if event.kind in OF_THE_AIR],
            alerts=[],
            operators=None,
        )


@dataclass(frozen=True)
class ForOperators:
    """`run` is the latest run's flow and status, and `evidence` the page of each drift's id."""

    run: tuple[str, str] | None
    problems: Sequence[str]
    notes: Sequence[str]
    visits: Rows
    models: Sequence[Any]
    batches: Rows
    quarantine: Rows
    decisions: Rows
    evidence: Mapping[int | None, str]
    undelivered: int
