"""A year judged against a standard, and the hours behind each figure."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from airwatch.clock import HOUR, day_start, parse_time, show_time
from airwatch.errors import AirwatchError
from airwatch.parameters import POLLUTANTS
from airwatch.standards.figures import Calendar, Readings
from airwatch.standards.standard import parameter_of
from airwatch.standards.typed import pollutant
from airwatch.standards.verdicts import Judge, Result
from airwatch.store import compliance as store
from airwatch.store import schema
from airwatch.store.queries import Table
from airwatch.units import conversion
from airwatch.workspace import Workspace

CELLS = 2_000_000  # hourly values held in memory at once
HOUR_COLUMNS = [
    "station", "day", "figure", "exceeds", "left_out", "start", "minutes", "value", "unit",
    "replaced", "instrument", "stage", "flag", "reason", "delivery",
]  # fmt: skip


@dataclass(frozen=True)
class ExcludedDays:
    """Days that do not count, for one pollutant or for all."""

    first: date
    last: date
    parameter: str | None = None
    reason: str = ""

    @classmethod
    def parse(cls, text: str) -> "ExcludedDays":
        """Read 2024-03-30, or pm10:2024-03-30..2024-04-01=dust."""
        days, _, reason = text.partition("=")
        parameter, _, days = days.rpartition(":")
        start, _, end = days.partition("..")
        first, last = (parse_time(day, "UTC").date() for day in (start, end or start))
        if last < first:
            raise AirwatchError(f"The days {days} end before they start. Swap the dates.")
        return cls(first, last, pollutant(parameter) if parameter else None, reason)

    def __str__(self) -> str:
        days = f"{self.first}" + (f" to {self.last}" if self.last > self.first else "")
        reason = f" ({self.reason})" if self.reason else ""
        return f"{days} for {self.parameter or 'every pollutant'}{reason}"


@dataclass(frozen=True)
class ComplianceRequest:
    """`known` is the time as of which the report is rebuilt. No stations means all."""

    year: int
    standard: str | None = None
    stations: Sequence[str] = ()
    parameters: Sequence[str] = ()
    left_out: Sequence[ExcludedDays] = ()
    known: datetime | None = None


class Compliance:
    def __init__(self, workspace: Workspace, question: ComplianceRequest) -> None:
        self.workspace, self.question, self.config = workspace, question, workspace.config
        self.standard = workspace.standard(question.year, question.standard)
        stated = self.standard.ppb_temperature
        self.ppb_temperature = self.config.ppb_temperature if stated is None else stated
        earliest = question.year + 1 - max(limit.years for limit in self.standard.limits.values())
        for days in question.left_out:
            if days.last.year < earliest or days.first.year > question.year:
                raise AirwatchError(f"{days} has no bearing on {question.year}. Check the date.")
        end = day_start(date(question.year + 1, 1, 1), self.config.timezone)
        with workspace.database.read() as con:
            self.monitors = store.monitors(con, end, question.known)
            self.credits = schema.credits(con)
            self.simulated = schema.is_simulated(con)
            self.undone = store.undone_since(con, question.known) if question.known else []
        monitored = {station for each in self.monitors.values() for station in each}
        if unknown := set(question.stations) - monitored:
            raise AirwatchError(
                f"No station {min(unknown)!r} had a reference monitor by {question.year}. "
                "`airwatch stations` lists the stations."
            )

    def results(self) -> list[Result]:
        """Return each station against each limit of the pollutants that it has measured.

        A monitor that was silent all year is listed too, unless the whole network was.
        """
        names = sorted(self.standard.limits, key=lambda name: POLLUTANTS.index(parameter_of(name)))
        results = []
        for parameter in dict.fromkeys(map(parameter_of, names)):
            if parameter in (self.question.parameters or [parameter]):
                own = [name for name in names if parameter_of(name) == parameter]
                selection = self._selection(own)
                judges = [self._judge(name, selection.calendar) for name in own]
                for stations, readings in self._load(parameter, selection):
                    results += [r for judge in judges for r in judge.results(stations, readings)]
        if not any(result.capture for result in results):
            known = self.question.known
            raise AirwatchError(
                f"There are no readings from reference monitors for {self.question.year} that "
                f"these limits apply to{f', as known at {self._time(known)}' if known else ''}. "
                "`airwatch stations` shows what there is."
            )
        return sorted(results, key=lambda result: (result.station, names.index(result.name)))

    def hours(self, name: str, *, exceeding: bool = False) -> Table:
        """Return the readings behind a limit's figures, or behind those that are `exceeding` it."""
        if name not in self.standard.limits:
            raise AirwatchError(
                f"There is no limit {name!r}. Use one of {', '.join(self.standard.limits)}."
            )
        if exceeding and self.standard.limits[name].is_mean:
            raise AirwatchError(
                f"{name} is a mean, with no exceedances. Leave out `exceedances=True`."
            )
        parameter, selection = parameter_of(name), self._selection([name])
        judge = self._judge(name, selection.calendar)
        rows: list[tuple[Any, ...]] = []
        for stations, readings in self._load(parameter, selection):
            averages = judge.figures(readings)
            values, first, after = np.broadcast_arrays(
                averages.values, averages.first, averages.after
            )
            for n, station in enumerate(stations):
                with self.workspace.database.read() as con:
                    found = store.details(con, self.monitors[parameter][station], selection)
                wanted = values[n] >= judge.exceeding if exceeding else slice(None)
                spans = (each[wanted] for each in (values[n], averages.day, first[n], after[n]))
                rows += self._hour_rows(station, judge, found, zip(*spans, strict=True))
        return Table(HOUR_COLUMNS, rows)

    def notes(self) -> list[str]:
        """Return what a reader must know about the report as a whole."""
        standard, question = self.standard, self.question
        notes = [f"{standard.title}, {standard.name}: {question.year}."]
        if self.simulated:
            notes.append("These readings are simulated.")
        if question.known:
            notes.append(f"As known at {self._time(question.known)}.")
        if self.undone:
            notes.append(f"Imports undone since then are missing: {', '.join(self.undone)}.")
        notes += [f"Left out: {days}." for days in question.left_out]
        return [*notes, standard.unverified] if standard.unverified else notes

    def save(self, path: Path, table: Table, results: Sequence[Result] = ()) -> None:
        """Write a table as xlsx, or the results as HTML."""
        if path.suffix.lower() == ".xlsx":
            self._save_workbook(path, table)
            return
        from airwatch.report.pages import write_page

        setting = SimpleNamespace(
            network=self.config.name,
            simulated=self.simulated,
            timezone=self.config.timezone,
            as_of=self.question.known or datetime.now(UTC),
            time=self._time,
        )
        write_page(
            path,
            "compliance.html",
            setting=setting,
            rehearsal=False,
            credits=self.credits,
            year=self.question.year,
            standard=self.standard,
            notes=self.notes(),
            results=results,
        )

    def _save_workbook(self, path: Path, table: Table) -> None:
        import pyarrow as pa

        from airwatch.report.tables import SHEET_ROWS, write_workbook

        if len(table.rows) > SHEET_ROWS:
            raise AirwatchError(f"A sheet holds at most {SHEET_ROWS:,} rows. Give a `station=`.")
        columns = {name: [row[n] for row in table.rows] for n, name in enumerate(table.columns)}
        notes = [*self.notes(), *(f"Data: {credit}" for credit in self.credits)]
        sheets = {
            "Compliance": pa.table(columns),
            "Notes": pa.table({"note": notes}),
            "Sources": pa.Table.from_pylist([each.model_dump() for each in self.standard.sources]),
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        write_workbook(path, sheets)

    def _selection(self, names: list[str]) -> store.Selection:
        years = max(self.standard.limits[name].years for name in names)
        calendar = Calendar(self.question.year, years, self.config.timezone, self.standard)
        wanted, stored = (
            conversion("o3", "ppb", temperature)[0]  # the ratio is the same for every gas
            for temperature in (self.ppb_temperature, self.config.ppb_temperature)
        )
        minutes = self.standard.hour_minutes
        return store.Selection(calendar, self.question.known, minutes, wanted / stored)

    def _judge(self, name: str, calendar: Calendar) -> Judge:
        left_out = np.zeros(len(calendar.dates), bool)
        for days in self.question.left_out:
            if days.parameter in (None, parameter_of(name)):
                left_out |= [days.first <= day <= days.last for day in calendar.dates]
        return Judge(name, self.standard, calendar, left_out, self.ppb_temperature)

    def _load(
        self, parameter: str, selection: store.Selection
    ) -> Iterator[tuple[list[str], Readings]]:
        series = self.monitors.get(parameter, {})
        wanted = [each for each in series if each in (self.question.stations or [each])]
        step = CELLS // selection.calendar.hours
        for stations in (wanted[n : n + step] for n in range(0, len(wanted), step)):
            with self.workspace.database.read() as con:
                readings = store.load(con, [series[station] for station in stations], selection)
            yield stations, readings

    def _hour_rows(
        self, station: str, judge: Judge, found: list[dict[str, Any]], figures: Iterator[Any]
    ) -> Iterator[tuple[Any, ...]]:
        limit, calendar, zone = judge.limit, judge.calendar, ZoneInfo(self.config.timezone)
        hourly = [reading for reading in found if reading["minutes"] == 60]
        hours = [reading["hour"] for reading in hourly]
        whole_days = {
            int(calendar.day_of(reading["hour"])): reading
            for reading in found
            if reading["minutes"] > 60 and limit.takes_whole_days
        }

        def in_unit(value: float | None) -> float | None:
            return None if value is None or np.isnan(value) else round(value / judge.factor, 6)

        for figure, day, first, after in figures:
            readings = hourly[bisect_left(hours, first) : bisect_left(hours, after)]
            if day in whole_days:
                readings = [whole_days[day]] if first == calendar.midnights[day] else []
            for reading in readings:
                row = reading | {
                    "station": station,
                    "day": calendar.dates[day],
                    "figure": in_unit(float(figure)),
                    "exceeds": None if limit.is_mean else bool(figure >= judge.exceeding),
                    "left_out": bool(judge.left_out[day]),
                    "start": (calendar.start + reading["hour"] * HOUR).astimezone(zone),
                    "value": in_unit(reading["value"]),
                    "replaced": in_unit(reading["replaced"]),
                    "unit": limit.unit,
                }
                yield tuple(row[column] for column in HOUR_COLUMNS)

    def _time(self, instant: datetime) -> str:
        return show_time(instant, self.config.timezone)


def as_table(results: Sequence[Result]) -> Table:
    columns = [field.name for field in fields(Result)]
    return rounded(Table(columns, [tuple(vars(result).values()) for result in results]), 6)


def rounded(table: Table, digits: int) -> Table:
    """Round a table's fractions, with three more digits for those below one."""

    def short(cell: object) -> object:
        if not isinstance(cell, float):
            return cell
        return round(cell, digits + (3 if 0 < abs(cell) < 1 else 0))

    return Table(table.columns, [tuple(map(short, row)) for row in table.rows])
