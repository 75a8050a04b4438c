"""Writing tables as CSV, Parquet and xlsx. Text stays text in a spreadsheet."""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter
from pyarrow import csv, parquet

from airwatch.errors import AirwatchError

SHEET_ROWS = 1_048_575  # Excel's limit, less the header


def index_as_columns(table: pd.DataFrame, time: str) -> pd.DataFrame:
    """Turn an index's named parts into columns. An unnamed index of times is called `time`."""
    if isinstance(table.index, pd.DatetimeIndex) and not table.index.name:
        table = table.rename_axis(time)
    named = [name for name in table.index.names if name and name not in table.columns]
    return table.reset_index(named) if named else table


def write_table(path: Path, rows: pa.RecordBatchReader, credits: Sequence[str]) -> int:
    """Write rows in the format that the file's name asks for, and return their count.

    Credits go on a sheet of their own, in Parquet's metadata, or in a text file beside a CSV.
    """
    kind, count = path.suffix.lower(), 0
    if kind not in (".csv", ".parquet", ".xlsx"):
        raise AirwatchError(f"The name {path.name} must end in .csv, .parquet or .xlsx.")
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        if kind == ".parquet":
            schema = rows.schema.with_metadata({"credit": "\n".join(credits)})
            with parquet.ParquetWriter(draft, schema, compression="zstd") as writer:
                for batch in rows:
                    writer.write_batch(batch)
                    count += len(batch)
        elif kind == ".xlsx":
            table = _at_most_a_sheet(rows)
            count = len(table)
            write_workbook(draft, {"Data": table, "Credits": pa.table({"credit": credits})})
        else:
            with draft.open("wb") as file:
                count = write_csv(file, rows)
            if credits:
                path.with_suffix(".credits.txt").write_text("\n".join(credits) + "\n", "utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return count


def write_csv(file: IO[bytes], rows: pa.RecordBatchReader) -> int:
    count = 0
    empty = _for_csv(pa.RecordBatch.from_pylist([], rows.schema))
    options = csv.WriteOptions(quoting_header="none")
    with csv.CSVWriter(file, empty.schema, write_options=options) as writer:
        for batch in rows:
            writer.write_batch(_for_csv(batch))
            count += len(batch)
    return count


def write_workbook(path: Path, sheets: Mapping[str, pa.Table]) -> None:
    as_text = {f"strings_to_{kind}": False for kind in ("formulas", "urls", "numbers")}
    with (
        path.open("wb") as file,
        xlsxwriter.Workbook(
            file, {"constant_memory": True, "nan_inf_to_errors": True, **as_text}
        ) as book,
    ):
        formats = {
            date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm"}),
        }
        for name, table in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.set_column(0, table.num_columns, 18)
            sheet.freeze_panes(1, 0)
            sheet.write_row(0, 0, table.column_names, book.add_format({"bold": True}))
            for number, row in enumerate(_cells(table), 1):
                for column, cell in enumerate(row):
                    write = sheet.write_string if isinstance(cell, str) else sheet.write
                    write(number, column, cell, formats.get(type(cell)))


def _at_most_a_sheet(rows: pa.RecordBatchReader) -> pa.Table:
    batches = []
    for batch in rows:
        batches.append(batch)
        if sum(map(len, batches)) > SHEET_ROWS:
            raise AirwatchError(
                f"A sheet holds at most {SHEET_ROWS:,} rows. Narrow the export with `start=`, "
                "`end=`, `station=` or `parameter=`, or write .csv or .parquet."
            )
    return pa.Table.from_batches(batches, rows.schema)


def _cells(table: pa.Table) -> Iterable[tuple[Any, ...]]:
    for batch in table.to_batches(10_000):
        # A spreadsheet's times have no zone, so instants are written as text with their offset.
        columns = [_as_text(c) if getattr(c.type, "tz", None) else c for c in batch.columns]
        yield from zip(*(column.to_pylist() for column in columns), strict=True)


def _for_csv(batch: pa.RecordBatch) -> pa.RecordBatch:
    def convert(column: pa.Array) -> pa.Array:
        if pa.types.is_timestamp(column.type):
            return _as_text(column)
        if pa.types.is_string(column.type):
            distinct = column.dictionary_encode()
            guarded = pc.replace_substring_regex(distinct.dictionary, r"^([=+\-@\t\r])", r"'\1")
            return guarded.take(distinct.indices)
        return column

    return pa.RecordBatch.from_arrays([*map(convert, batch.columns)], batch.schema.names)


def _as_text(times: pa.Array) -> pa.Array:
    distinct = times.dictionary_encode()
    separator = "T" if times.type.tz else " "
    texts = [time.isoformat(separator) for time in distinct.dictionary.to_pylist()]
    return pa.array(texts, pa.string()).take(distinct.indices)
