"""Compliance with limit values."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from airwatch.api.arguments import File, Names, When, as_list, as_path, check_range
from airwatch.api.base import Base
from airwatch.api.results import Result
from airwatch.clock import parse_end
from airwatch.errors import AirwatchError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class ComplianceReport(Result):
    table: pd.DataFrame
    notes: list[str]


class Limits(Base):
    """Compliance."""

    def compliance(
        self,
        year: int | Iterable[int],
        standard: str | None = None,
        station: Names = None,
        parameter: Names = None,
        *,
        exclude: Names = None,
        known_on: When | None = None,
        hours: str | None = None,
        exceedances: bool = False,
        save: File | None = None,
    ) -> ComplianceReport:
        """Judge each station's year against limit values: pass, fail, or not enough data.

        Parameters
        ----------
        standard : str, optional
            Such as "who", "eu", or "eu-2030" for that year's limits. By default the config's.
        exclude : str or list of str, optional
            Days to leave out: "2024-03-30", or "pm10:2024-03-30..2024-04-01=dust".
        known_on : day or time, optional
            Judge the data as they were when this day ended, or at this time.
        hours : str, optional
            List the readings behind this limit instead, such as "pm10_day".
        exceedances : bool
            With `hours`, only those that exceed it.
        save : path, optional
            Also write it as .html or .xlsx.

        Returns
        -------
        ComplianceReport
            A `table` of stations and limits, each in its own `unit` with capture in %, and `notes`.

        Examples
        --------
        >>> report = city.compliance(2024, "eu", station="sim-01", parameter="pm25")
        >>> report.table[["name", "limit", "verdict"]]
                name  limit verdict
        0  pm25_year   25.0    pass
        """
        from airwatch.standards.typed import pollutant
        from airwatch.steps.compliance import Compliance, ComplianceRequest, ExcludedDays, as_table

        years, file = sorted({int(each) for each in as_list(year)}), as_path(save) if save else None
        for each in years or [0]:
            check_range(1905, 2200, year=each)
        kinds = (".xlsx",) if hours else (".html", ".xlsx")
        if file and file.suffix.lower() not in kinds:
            raise AirwatchError(f"The name {file.name} must end in {' or '.join(kinds)}.")
        if len(years) > 1 and (hours or save or exclude):
            raise AirwatchError(
                "`hours=`, `save=` and `exclude=` are for one year. Give `year=` once."
            )
        if exceedances and not hours:
            raise AirwatchError("`exceedances=True` needs a limit, as in `hours=pm10_day`.")
        folder, stations = self._open(), as_list(station)
        parameters = [pollutant(name) for name in as_list(parameter)]
        left_out = [ExcludedDays.parse(str(text)) for text in as_list(exclude)]
        known = _last_instant(str(known_on), folder.config.timezone) if known_on else None
        reports = [
            Compliance(
                folder, ComplianceRequest(each, standard, stations, parameters, left_out, known)
            )
            for each in years
        ]
        results = [] if hours else [result for report in reports for result in report.results()]
        table = (
            reports[0].hours(hours.strip(), exceeding=exceedances) if hours else as_table(results)
        )
        if file:
            reports[0].save(file, table, results)
        notes = dict.fromkeys(note for report in reports for note in report.notes())
        return ComplianceReport(self._table(table), list(notes))


def _last_instant(text: str, timezone: str) -> datetime:
    end = parse_end(text, timezone)
    return end if ":" in text else end - timedelta.resolution
