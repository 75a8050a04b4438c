"""Now as an argument, and local time as users type and read it."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from airwatch.errors import AirwatchError

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)


@dataclass(frozen=True)
class Moment:
    """The time a run lives at. A rehearsal sends nothing and leaves live state alone."""

    as_of: datetime
    rehearsal: bool = False


def floor_hour(instant: datetime, timezone: str) -> datetime:
    """Return the start of the local hour, in UTC. In India that is half past a UTC hour."""
    local = instant.astimezone(ZoneInfo(timezone))
    return local.replace(minute=0, second=0, microsecond=0).astimezone(UTC)


def local_day(instant: datetime, timezone: str) -> date:
    return instant.astimezone(ZoneInfo(timezone)).date()


def day_start(day: date, timezone: str) -> datetime:
    """Return the first instant of a local day, in UTC."""
    return datetime.combine(day, time(), ZoneInfo(timezone)).astimezone(UTC)


def parse_time(text: str, timezone: str) -> datetime:
    """Read an ISO 8601 date or time, which is local unless it has an offset, and return UTC."""
    try:
        given = datetime.fromisoformat(text.strip())
    except ValueError:
        raise AirwatchError(
            f"{text!r} is not a date or time. Write it as 2024-12-20 or 2024-12-20T07:00."
        ) from None
    if not 1900 <= given.year <= 2200:
        raise AirwatchError(f"{text!r} is out of range. Give a year from 1900 to 2200.")
    if given.tzinfo is None:
        given = given.replace(tzinfo=ZoneInfo(timezone))
        if given.utcoffset() != given.replace(fold=1).utcoffset() and given.time() != time():
            raise AirwatchError(
                f"The clocks change at {text} in {timezone}, so it names no single instant. "
                f"Add the offset, as in {given.isoformat(timespec='minutes')}."
            )
    return given.astimezone(UTC)


def parse_end(text: str, timezone: str) -> datetime:
    """Read the end of a period: a time, or a date for the end of that local day."""
    given = parse_time(text, timezone)
    return given if ":" in text else day_start(local_day(given, timezone) + DAY, timezone)


def show_time(instant: datetime, timezone: str) -> str:
    return f"{instant.astimezone(ZoneInfo(timezone)):%Y-%m-%d %H:%M}"


def parse_period(
    first: str | None, last: str | None, timezone: str
) -> tuple[datetime | None, datetime | None]:
    """Return the UTC start and end of a run of local days. The `last` day is included."""
    start = parse_time(first, timezone) if first else None
    end = (
        day_start(local_day(parse_time(last, timezone), timezone) + DAY, timezone) if last else None
    )
    if start and end and start >= end:
        raise AirwatchError(f"The period ends ({last}) before it starts ({first}). Swap the dates.")
    return start, end
