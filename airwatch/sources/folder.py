"""A watched folder. Files are read when they are new or have changed, and are left as they are."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from airwatch.errors import AirwatchError
from airwatch.sources.delivery import Delivery, Request
from airwatch.sources.files import ReadOptions, read_file

UNFINISHED = (".tmp", ".part", ".partial", ".crdownload", ".filepart")


def deliveries(
    folder: Path, pattern: str, options: ReadOptions, request: Request
) -> Iterator[Delivery]:
    """Yield the files to read, oldest first so that the latest correction stands."""
    if not folder.is_dir():
        raise AirwatchError(f"There is no folder {folder}. Create it, or correct its path.")
    files = {
        path: path.stat()
        for path in folder.glob(pattern)
        if path.is_file() and not _ignored(path.relative_to(folder))
    }
    for path, stat in sorted(files.items(), key=lambda file: (file[1].st_mtime_ns, file[0])):
        name = path.relative_to(folder).as_posix()
        mark = f"{stat.st_size} bytes, modified {stat.st_mtime_ns}"
        if request.marks.get(name) != mark:
            yield Delivery(name, partial(read_file, path, options), name, mark)


def _ignored(path: Path) -> bool:
    """Hidden files, spreadsheets' lock files and unfinished downloads are nobody's data."""
    hidden = any(part.startswith((".", "~$")) for part in path.parts)
    return hidden or path.suffix.lower() in UNFINISHED or path.name in ("Thumbs.db", "desktop.ini")
