"""Workbooks, Parquet and JSON, as rows of text."""

import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from typing import IO, Any

from pyarrow import ArrowException, parquet
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from airwatch.errors import AirwatchError

WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how xlsx and xls files start
PARQUET = b"PAR1"
MAX_CELLS = 50_000_000  # in the rectangle that a sheet spans, which is held in memory
MAX_SHEETS = 200


def read_sheets(
    file: IO[bytes], check_size: Callable[[int], None]
) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """Yield the name and the rows of each visible sheet that has any."""
    try:
        if file.read(2) == b"PK":
            _check_package(file, check_size)
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        if len(workbook.sheet_names) > MAX_SHEETS:
            raise AirwatchError(f"It has over {MAX_SHEETS} sheets. Split it.")
        for index, about in enumerate(workbook.sheets_metadata):
            if about.visible == SheetVisibleEnum.Visible:
                sheet = workbook.get_sheet_by_index(index, load_merged_cells=False)
                if sheet.height:
                    yield about.name, _rows(sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError):
        raise AirwatchError(
            "It is not text, nor a workbook that can be opened. If it is a zip archive, unpack it. "
            "If it has a password or is cut short, save it again."
        ) from None


def _check_package(file: IO[bytes], check_size: Callable[[int], None]) -> None:
    package = zipfile.ZipFile(file)
    check_size(sum(part.file_size for part in package.infolist()))
    for name in package.namelist():
        if name.startswith("xl/worksheets/"):
            with package.open(name) as sheet:
                found = re.search(rb'dimension ref="\w+:(([A-Z]+)(\d+))"', sheet.read(4096))
            if not found:
                continue
            width = sum((letter - 64) * 26**i for i, letter in enumerate(found[2][::-1]))
            if width * int(found[3]) > MAX_CELLS:
                raise AirwatchError(
                    f"A sheet reaches to cell {found[1].decode()}, past the limit of "
                    f"{MAX_CELLS:,} cells. Delete its stray rows and columns, or save it as CSV."
                )


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    yield from [[]] * (sheet.start or (0, 0))[0]  # so that lines keep their numbers
    rows = sheet.to_python()
    # Midnight comes as a date alone, even in a column of times.
    timed = [datetime in set(map(type, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield list(map(_text, row, timed))


def _text(cell: Any, timed: bool = False) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if isinstance(cell, date):
        if cell.year <= 1900:  # 24:00, which is day 1 to a spreadsheet
            return "24:00"
        return f"{cell} 00:00" if timed and not isinstance(cell, datetime) else str(cell)
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(cell, time):
        return cell.isoformat()
    return "" if cell is None else re.sub(r"[\r\n]+", " ", str(cell))


def read_parquet(file: IO[bytes], check_size: Callable[[int], None]) -> Iterator[list[str]]:
    try:
        table = parquet.ParquetFile(file)
        check_size(table.metadata.num_rows * table.metadata.num_columns)  # a byte a cell, at least
        yield table.schema_arrow.names
        for batch in table.iter_batches(10_000):
            columns = (column.cast("string").fill_null("").to_pylist() for column in batch.columns)
            yield from map(list, zip(*columns, strict=True))
    except (ArrowException, UnicodeDecodeError):
        raise AirwatchError(
            "The Parquet file is damaged, or is not a flat table. Copy it again, or use CSV."
        ) from None


def is_json(start: bytes) -> bool:
    return bool(re.match(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"', start))


def read_records(text: IO[str], limit: int) -> Iterator[list[str]]:
    """Yield as a table a list of records, or the one under `data` or `results`."""
    if len(content := text.read(limit + 1)) > limit:
        raise AirwatchError(f"It holds over {limit / 1e6:g} MB, the limit for JSON. Split it.")
    try:
        records = json.loads(content.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        raise AirwatchError("The JSON is cut short or damaged. Download it again.") from None
    if isinstance(records, dict):
        lists = (value for key, value in records.items() if key.lower() in ("data", "results"))
        records = next(lists, None)
    if not (records and isinstance(records, list) and all(isinstance(r, dict) for r in records)):
        raise AirwatchError("The JSON holds no list of records. Download it again, or use CSV.")
    names = list({key: None for record in records for key in record})
    yield names
    for record in records:
        yield [_text(record.get(name)) for name in names]
