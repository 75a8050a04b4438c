"""The two tables that source apportionment takes: concentrations, and their uncertainties."""

import re
from collections import Counter
from pathlib import Path

import pandas as pd

from airwatch.errors import AirwatchError
from airwatch.sources.files.cells import Unreadable, quoted
from airwatch.sources.files.dates import date_readings, read_clock, split_stamp
from airwatch.sources.files.names import fold
from airwatch.sources.files.numbers import DecimalMarks, Numbers
from airwatch.sources.files.table import SUMMARY, Header, describe, headers, read_rows
from airwatch.sources.files.text import open_tables

SHAPE = "Give a header, a first column of dates or sample names, and a column for each species."


def read_speciation(concentrations: Path, uncertainties: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return both tables as samples by species, with the names that the first file has."""
    values, errors = read_samples(concentrations), read_samples(uncertainties)
    by_fold = {fold(name): name for name in values}
    errors = errors.rename(columns=lambda name: by_fold.get(fold(name), name))
    for odd in values.columns.symmetric_difference(errors.columns):
        raise AirwatchError(f"Only one file has {quoted(odd)}. Give both the same species.")
    if len(values) != len(errors):
        raise AirwatchError(
            f"There are {len(values)} samples, and uncertainties for {len(errors)}. "
            "Give both files the same rows."
        )
    for ours, theirs in zip(values.index, errors.index, strict=True):
        if not _meanings(ours) & _meanings(theirs):
            raise AirwatchError(
                f"The sample {quoted(ours)} is beside the uncertainties of {quoted(theirs)}. "
                "Give both files the same rows, in the same order."
            )
    errors = errors[values.columns].set_axis(values.index)
    wrong = (values.notna() & ~(errors > 0)).stack()
    for sample, species in wrong.index[wrong]:
        raise AirwatchError(
            f"{uncertainties.name}: {quoted(species)} has no uncertainty above zero for "
            f"{quoted(sample)}. Give it one, or empty its concentration."
        )
    rows, columns = values.notna().any(axis=1).to_numpy(), values.notna().any()
    return values.loc[rows, columns], errors.loc[rows, columns]


def read_samples(path: Path) -> pd.DataFrame:
    """Return samples by species. Samples keep their names as written, and their order."""
    with open_tables(path) as tables:
        if len(tables) > 1:
            raise AirwatchError("It has several sheets. Save each table in a file of its own.")
        text = tables[0].text
        candidates = headers(text)
        header = max(candidates, key=_likelihood, default=None)
        if header is None or _likelihood(header)[0] < 2:
            raise AirwatchError(f"No species were found: {describe(candidates)}. {SHAPE}")
        if len(set(map(fold, header.names[1:]))) < len(header.names) - 1:
            raise AirwatchError("Two columns have one name. Give each species its own.")
        cells: dict[int, list[str]] = {}
        for rows in read_rows(text, header, header.line):
            for line, _, fault in rows.broken:
                raise AirwatchError(f"Line {line}: {fault} Correct it.")
            cells |= {line: [each[n] for each in rows.columns] for n, line in enumerate(rows.lines)}
        table = pd.DataFrame.from_dict(cells, "index", columns=header.names)
        samples, table = _part(table[(table != "").any(axis=1)])
        marks = DecimalMarks(header.separator)
        marks.see(table.to_numpy().ravel())
        numbers, values = marks.settle(None, ()), []
        for line, *row in table.itertuples():
            try:
                values.append([numbers.read(cell) for cell in row])
            except Unreadable as error:
                raise AirwatchError(f"Line {line}: {error}") from None
        return pd.DataFrame(values, pd.Index(samples, name="sample"), table.columns, float)


def _part(table: pd.DataFrame) -> tuple[list[str], pd.DataFrame]:
    """Return the samples' names, and the species' cells without units, totals or notes."""
    if len(table) > 1:
        name, *cells = table.iloc[0]
        if all(_is_words(cell) or (not name and cell in ("", "-")) for cell in cells):
            table = table.iloc[1:]
    columns = [column for _, column in table.items()]
    worded = [n for n, each in enumerate(columns) if all(map(_is_words, each[each != ""]))]
    dated = [n for n in worded if all(date_readings(split_stamp(t)[0]) for t in columns[n])]
    named = dated[0] if dated and 0 not in worded else 0
    if table.empty or any(re.fullmatch(r"\d{1,3}[.,]\d+", name) for name in columns[named]):
        raise AirwatchError(f"It names no samples. {SHAPE}")
    notes = [n for n in worded if (columns[n] != "").any()]
    species = [n for n in range(len(columns)) if n not in (named, *notes)]
    sampled = [not SUMMARY.fullmatch(name) for name in columns[named]]
    return list(columns[named][sampled]), table.iloc[sampled, species]


def _likelihood(header: Header) -> tuple[int, int]:
    """A header is the first line with the most names, above rows that are as wide."""
    widths = Counter(len(row) for row in header.below.values()).most_common(1)
    if not widths or widths[0][0] < len(header.names):
        return 0, 0
    return sum(map(_is_words, header.names[1:])), -header.line


def _is_words(text: str) -> bool:
    """Say whether a cell is neither a number nor a code for a missing one."""
    try:
        Numbers().read(text)
    except Unreadable:
        return True
    return False


def _meanings(sample: str) -> set[object]:
    """Return what a sample's name may stand for, however its date and hour are spelt."""
    day, clock = split_stamp(sample)
    try:
        seconds = read_clock(clock)[0]
    except Unreadable:
        return {sample.casefold()}
    return {sample.casefold(), *((each, seconds) for each in date_readings(day).values())}
