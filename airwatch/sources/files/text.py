"""From a file on disk to blocks of whole lines."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from charset_normalizer import from_bytes

from airwatch.errors import AirwatchError

MAX_BYTES = 10**9
MAX_LINE = 100_000  # characters
BLOCK = 2**23  # characters
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
EMPTY = "The file is empty. Export or copy it again."
NOT_TEXT = "It is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV, in UTF-8."


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """Open a private, unpacked copy of a file, and put its name on any error raised meanwhile.

    A file is read several times over, and a logger may be appending to the original.
    """
    try:
        with SpooledTemporaryFile(BLOCK) as copy:
            # A table is not prose. Judged by its letters, valid UTF-8 with "µg/m³" in it can lose
            # to cp1252, and cp1252 to Big5, so the library gets few choices and few letters.
            sample = _unpack(path, copy)
            match = from_bytes(sample, steps=1, chunk_size=4, cp_isolation=ENCODINGS).best()
            if match is None:
                raise AirwatchError(NOT_TEXT)
            yield io.TextIOWrapper(copy, match.encoding, errors="replace")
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
