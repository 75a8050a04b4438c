"""A message, and what its wording draws on."""

from dataclasses import dataclass
from datetime import datetime

from airwatch.clock import show_time
from airwatch.standards import Index


@dataclass(frozen=True)
class Message:
    """Plain text. `change` is open, escalate or clear, and `events` are the ids it speaks of."""

    rule: str
    change: str
    subject: str
    body: str
    level: int = 1
    events: tuple[int, ...] = ()


@dataclass(frozen=True)
class Setting:
    """Where and when messages are written. `level` is the index level that is worth an alert."""

    network: str
    as_of: datetime
    timezone: str
    index: Index
    level: int
    simulated: bool = False
    newest: datetime | None = None  # the end of the newest reading

    def time(self, instant: datetime) -> str:
        return show_time(instant, self.timezone)

    def subject(self, text: str) -> str:
        return " ".join(f"{'[Simulated] ' * self.simulated}{self.network}: {text}".split())

    def body(self, *paragraphs: str) -> str:
        footer = f"As of {self.time(self.as_of)}. Times are {self.timezone}."
        if self.simulated:
            footer += " These readings are simulated."
        return "\n\n".join(filter(None, (*paragraphs, footer)))


def some(items: list[str], most: int, separator: str = ", ") -> str:
    """List the first few items, and count the rest."""
    rest = [f"and {len(items) - most} more"] if len(items) > most else []
    return separator.join(items[:most] + rest)
