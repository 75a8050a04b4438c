"""From a file on disk to its tables, and from each to blocks of whole lines."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile, TemporaryFile
from typing import IO

from charset_normalizer import from_bytes

from airwatch.errors import AirwatchError
from airwatch.sources.files.sheets import (
    PARQUET,
    WORKBOOK,
    is_json,
    read_parquet,
    read_records,
    read_sheets,
)

MAX_BYTES = 10**9
MAX_JSON_BYTES = 10**8
MAX_LINE = 100_000  # characters
BLOCK = 2**23  # characters
UNICODE = ["utf_8", "utf_16"]
EMPTY = "The file is empty. Export or copy it again."
NOT_TEXT = "It is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV, in UTF-8."


@dataclass(frozen=True)
class Table:
    """A table as delimited text. Its line 1 is line `offset` + 1 of its file or sheet."""

    text: IO[str]
    file: str
    sheet: str = ""
    offset: int = 0


@contextmanager
def open_tables(path: Path, encodings: Mapping[bytes, str] = {}) -> Iterator[list[Table]]:
    """Open a private, unpacked copy of a file, and put its name on any error raised meanwhile.

    A file is read several times over, and a logger may be appending to the original. `encodings`
    maps a heading to the encoding that its layout declares, which then replaces Windows-1252.
    """
    try:
        with ExitStack() as stack:
            copy = stack.enter_context(SpooledTemporaryFile(BLOCK))
            sample = _unpack(path, copy)
            start = copy.read(2**16)
            copy.seek(0)
            if start.startswith(WORKBOOK):
                sheets = read_sheets(copy, _check_size)
            elif start.startswith(PARQUET):
                sheets = iter([("", read_parquet(copy, _check_size))])
            else:
                legacy = next((name for key, name in encodings.items() if key in start), "cp1252")
                text = io.TextIOWrapper(copy, _encoding(sample, legacy), errors="replace")
                if not is_json(start):
                    yield [Table(text, path.name)]
                    return
                sheets = iter([("", read_records(text, MAX_JSON_BYTES))])
            tables, size = [], 0
            for name, rows in sheets:
                out = stack.enter_context(TemporaryFile("w+", encoding="utf-8", errors="replace"))
                writer = csv.writer(out, lineterminator="\n")
                for row in rows:
                    size += writer.writerow(row)
                    _check_size(size)
                out.seek(0)
                tables.append(Table(out, path.name, name))
            if not tables:
                raise AirwatchError(EMPTY)
            yield tables
    except AirwatchError as error:
        raise AirwatchError(f"{path.name}: {error}") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise AirwatchError(
            f"{path.name}: The gzip file is cut short or damaged. Copy or download it again."
        ) from None
    except OSError as error:
        raise AirwatchError(
            f"{path} cannot be read: {error.strerror}. Check the path and its permissions."
        ) from None


def _encoding(sample: bytes, legacy: str) -> str:
    # A table is not prose. Judged by its letters, valid UTF-8 with "µg/m³" in it can lose to
    # cp1252, and cp1252 to Big5, so the library gets few choices and few letters.
    match = from_bytes(sample, steps=1, chunk_size=4, cp_isolation=[*UNICODE, legacy]).best()
    if match is None:
        raise AirwatchError(NOT_TEXT)
    return match.encoding


def blocks(text: IO[str], skip: int = 0) -> Iterator[str]:
    """Yield the text after its first `skip` lines, in pieces that end where a line ends."""
    text.seek(0)
    for _ in range(skip):
        read_line(text)
    while block := text.read(BLOCK):
        block += read_line(text)
        yield block if block.endswith("\n") else block + "\n"


def read_line(text: IO[str]) -> str:
    line = text.readline(MAX_LINE + 1)
    if len(line) > MAX_LINE:
        raise AirwatchError(
            f"It has a line of over {MAX_LINE:,} characters. Save it as CSV, one row a line."
        )
    return line


def _unpack(path: Path, copy: IO[bytes]) -> bytes:
    """Fill `copy`, and return the first piece with more than ASCII in it, or else the last."""
    sample = b""
    with path.open("rb") as file:
        _check_size(path.stat().st_size)
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        while piece := stream.read(2**20):
            for _ in range(MAX_LINE):  # End on a whole character.
                if piece[-4:].isascii() or not (more := stream.read(4)):
                    break
                piece += more
            copy.write(piece)
            _check_size(copy.tell())
            if sample.isascii():
                sample = piece
    if not sample:
        raise AirwatchError(EMPTY)
    copy.seek(0)
    return sample


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise AirwatchError(
            f"It holds over {MAX_BYTES / 1e6:,g} MB, the limit for one file, packed or not. "
            "Split it, for example by year."
        )
