"""What a source offers: pieces of work, each with the watermark that marks it done."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from airwatch.sources.batch import Batch


@dataclass(frozen=True)
class Delivery:
    """A file or a period. Its batches and its watermark, `key` = `mark`, are stored together."""

    name: str
    read: Callable[[], Iterable[Batch]]
    key: str
    mark: str


@dataclass(frozen=True)
class Request:
    """What is wanted of a source: all that is new until `end`, or with `start`, a backfill."""

    marks: Mapping[str, str]
    end: datetime
    start: datetime | None = None


def periods(
    request: Request, first_pull: timedelta, length: timedelta
) -> Iterator[tuple[datetime, datetime, str]]:
    """Yield the (start, end, watermark key) of each period that is still to be read, in order."""
    key = f"backfill from {request.start.isoformat()}" if request.start else "pulled until"
    start = request.start or request.end - first_pull
    if key in request.marks:
        start = datetime.fromisoformat(request.marks[key])
    while start < request.end:
        end = min(start + length, request.end)
        yield start, end, key
        start = end
