"""From a table's columns to a cohort, with an account of the rows that are left out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from airwatch.errors import AirwatchError
from airwatch.health.cohort import Cohort, is_number
from airwatch.health.disclosure import count
from airwatch.health.exposure import window_name
from airwatch.report.study import fingerprint
from airwatch.sources.files.names import fold
from airwatch.sources.files.numbers import as_code
from airwatch.studies.health.table import DateSource, HealthTable, read_table


@dataclass(frozen=True)
class Columns:
    """`case` is the outcome's value that makes a case, or "4+" for that number or more."""

    outcome: str
    exposures: Sequence[str]
    traits: Sequence[str]
    dating: DateSource
    person: str | None
    case: str | None
    lag: int | None


@dataclass(frozen=True)
class CohortData:
    """A cohort, and what each report says of it. Counts below `hide_below` are hidden."""

    cohort: Cohort
    notes: list[str]
    settings: dict[str, object]
    fingerprint: str
    hide_below: int


def read_cohort(
    source: Path | str | pd.DataFrame,
    columns: Columns,
    usual_lag: int,
    hide_below: int,
    complete: bool = True,
) -> CohortData:
    """Read the rows with an outcome and, if they must be `complete`, with every exposure."""
    lag = usual_lag if columns.lag is None else columns.lag
    names = [columns.outcome, *columns.exposures, *columns.traits]
    names += filter(None, [columns.dating.column, columns.person])
    if len(set(map(fold, names))) < len(names):
        raise AirwatchError("A column is named twice. Give each one role.")
    table = read_table(source, names)
    dates = table.dates(columns.dating) if columns.dating else None
    people = table.labels(columns.person) if columns.person else None
    exposures = pd.concat(
        [_exposure(table, name, lag, columns, dates, people) for name in columns.exposures], axis=1
    )
    if exposures.columns.has_duplicates or set(exposures) & set(columns.traits):
        raise AirwatchError("A column is named twice, once by its lag. Give each one role.")
    traits = pd.DataFrame({name: table.variable(name) for name in columns.traits}, exposures.index)
    outcome = _outcome(table, columns)
    cohort = Cohort(outcome, exposures, traits, dates, people)
    inputs = fingerprint(
        pd.concat([outcome, cohort.variables, dates, people], axis=1).reset_index(drop=True)
    )

    needed = {"outcome": outcome, "date": dates, "person": people}
    needed["exposure"] = exposures.sum(axis=1, min_count=exposures.shape[1] if complete else 1)
    lost = []
    for what, column in needed.items():
        if column is not None and (gaps := column[cohort.outcome.index].isna()).any():
            lost.append(f"{count(gaps.sum(), hide_below)} with no {what}")
            cohort = cohort.take(~gaps)
    note = f"{len(cohort):,} rows were used, with exposure from {', '.join(exposures)}."
    notes = [note + (f" Left out: {', '.join(lost)}." if lost else "")]
    if dates is None:
        notes.append("No `date=` was given, so the season and weekday are not allowed for.")
    settings: dict[str, object] = {
        "outcome": columns.outcome + (f" is {columns.case}" if columns.case else ""),
        "exposures": ", ".join(exposures),
        "traits": ", ".join(traits) or "none",
        "person": columns.person or "one a row",
        "counts hidden below": hide_below,
    }
    return CohortData(cohort, notes, settings, inputs, hide_below)


def _outcome(table: HealthTable, columns: Columns) -> pd.Series:
    name, case = columns.outcome, columns.case
    if case is None:
        if not is_number(outcome := table.variable(name)):
            raise AirwatchError(f"{name!r} holds text. Say which is a case with `case=`.")
        return outcome
    if least := re.fullmatch(r"(\d+(\.\d+)?)\+", case):
        values = table.numbers(name)
        return (values >= float(least[1])).astype(float).where(values.notna())
    labels = table.labels(name)
    same = labels.str.casefold().map(as_code, na_action="ignore") == as_code(
        case.strip(" .").casefold()
    )
    return same.astype(float).where(labels.notna())


def _exposure(
    table: HealthTable,
    name: str,
    lag: int,
    columns: Columns,
    dates: pd.Series | None,
    people: pd.Series | None,
) -> pd.Series:
    """Return the column that `exposure` wrote for the lag, or a daily series moved by the lag.

    Anything else is an exposure as it stands.
    """
    lagged = window_name(name, range(lag, lag + 1))
    if table.find(lagged) and (lag or not table.find(name)):
        return table.numbers(lagged)
    values = table.variable(name)
    if not is_number(values):
        raise AirwatchError(f"The exposure {name!r} must be a number, or yes and no.")
    if lag and dates is not None and not re.search(r"lag\d+$", fold(name)):
        who = pd.Series("", dates.index) if people is None else people
        known = dates.notna() & who.notna()
        series = values[known].set_axis(pd.MultiIndex.from_arrays([who[known], dates[known]]))
        wanted = pd.MultiIndex.from_arrays([who, dates - pd.Timedelta(days=lag)])
        if series.index.is_unique and wanted.isin(series.index).mean() > 0.5:
            return series.reindex(wanted).set_axis(values.index).rename(lagged)
    if lag and columns.lag:
        raise AirwatchError(
            f"Lag {lag} of {name!r} needs a column {lagged!r}, as `airwatch health exposure` "
            "writes, or a daily series with `date=`."
        )
    return values
