"""The default rules. They speak when something changes, and once for all the stations it touches.

Each returns its messages and the events that it has now told of or settled. Both are stored in one
transaction, which is what makes a repeated run silent.
"""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

import pandas as pd

from airwatch.alerts.message import Message, Setting, some
from airwatch.alerts.outlook import describe
from airwatch.clock import DAY
from airwatch.events import Event
from airwatch.parameters import label

Decision = tuple[list[Message], list[Event]]

NEWS_FOR = DAY  # after its end, an event that nobody was told of is history
LATEST_FEED = 4 * DAY
FORECAST_QUIET = 3 * DAY  # one warning covers the three days that it forecasts
HOTSPOT_LEVEL = 3  # a local rise into a lower category is recorded, but not sent
PARTICLES = {"pm25", "pm10"}
HEADINGS = {
    "hotspot": ("Local hotspot", "Look for a source near the station."),
    "fault": ("Instrument fault", "Check the instrument. Its readings are marked suspect."),
    "silence": ("No data", "Check the power, the logger and the feed."),
    "drift": ("Drift", "Check the calibration, or whether local emissions have changed."),
}


def episode_rule(events: Iterable[Event], days: pd.DataFrame, setting: Setting) -> Decision:
    """Treat episodes that overlap in time as one, whatever their pollutants."""
    spells = _overlapping([e for e in events if e.kind == "episode" and not e.settled])
    messages, changed = [], []
    owed = False  # an all-clear
    for spell in spells:
        told, level = max(e.told for e in spell), max(e.level for e in spell)
        over = all(event.ended for event in spell)
        if spell is not spells[-1]:
            owed |= over and told > 0  # but it would mislead while a later episode lasts
        elif over and (told or owed):
            messages.append(_all_clear(spell, setting))
        elif level > told and any(_is_news(event, setting) for event in spell):
            messages.append(_episode(spell, "escalate" if told else "open", days, setting))
            told = level
        changed += [replace(event, told=told, settled=over) for event in spell]
    return messages, changed


def forecast_rule(
    events: Iterable[Event], days: pd.DataFrame, warned: int, setting: Setting
) -> list[Message]:
    """Warn of bad air to come, unless an episode or a recent warning of that level already has."""
    bad = days[days["level"] >= max(setting.level, warned + 1)]
    if bad.empty or any(
        e.kind == "episode" and not e.ended and _is_news(e, setting) for e in events
    ):
        return []
    worst = bad.loc[bad["level"].idxmax()]
    category = setting.index.category(worst["level"])
    subject = f"{label(worst['parameter'])} forecast for {worst['day']:%a %d %b}: {category.name}"
    body = setting.body(_forecast(days, setting), category.advice)
    change = "escalate" if warned else "open"
    return [Message("forecast", change, setting.subject(subject), body, category.level)]


def station_rule(kind: str, events: list[Event], setting: Setting) -> Decision:
    """Send one message for all new events of a kind, and one for all that have ended."""
    pending = [event for event in events if event.kind == kind and not event.settled]
    new = [event for event in pending if not event.told and _is_worth(event, events, setting)]
    ended = [event for event in pending if event.told and event.ended]
    heading, action = HEADINGS[kind]
    messages = []
    for change, group, title in (("open", new, heading), ("clear", ended, f"{heading} ended")):
        if group:
            group.sort(key=lambda event: -event.level)
            subject = setting.subject(
                f"{title}: {some(list(dict.fromkeys(map(_place, group))), 3)}"
            )
            lines = some([_line(event, setting) for event in group], 30, "\n")
            body = setting.body(lines, action if change == "open" else "")
            messages.append(Message(kind, change, subject, body, group[0].level, _ids(group)))
    announced = set(_ids(new))
    return messages, [
        replace(event, told=event.level if event.id in announced else event.told, settled=over)
        for event in pending
        if (over := event.ended is not None) or event.id in announced
    ]


def run_rule(flow: str, status: str, problems: list[str], setting: Setting) -> Message:
    subject = f"The {flow} run {'failed' if status == 'failed' else 'was degraded'}"
    return Message("run", "open", setting.subject(subject), setting.body(some(problems, 30, "\n")))


def _is_news(event: Event, setting: Setting) -> bool:
    """A late feed's last day is still news, for a few days."""
    now = max(setting.newest or setting.as_of, setting.as_of - LATEST_FEED)
    return now - _until(event) <= NEWS_FOR


def _until(event: Event) -> datetime:
    """An event that stays open for lack of data lasted only until it was last seen."""
    return event.ended or event.seen or event.started


def _is_worth(event: Event, events: list[Event], setting: Setting) -> bool:
    if event.kind == "silence":
        return event.ended is None
    if event.kind == "hotspot":
        alike = PARTICLES if event.parameter in PARTICLES else {event.parameter}
        within_episode = any(
            other.kind == "episode"
            and other.parameter in alike
            and event.station in other.stations
            and other.overlaps(event)
            for other in events
        )
        if within_episode or event.level < min(HOTSPOT_LEVEL, setting.level):
            return False
    return _is_news(event, setting)


def _overlapping(events: list[Event]) -> list[list[Event]]:
    spells: list[list[Event]] = []
    for event in sorted(events, key=lambda event: event.started):
        if spells and any(event.started <= _until(e) for e in spells[-1]):
            spells[-1].append(event)
        else:
            spells.append([event])
    return spells


def _episode(spell: list[Event], change: str, days: pd.DataFrame, setting: Setting) -> Message:
    ranked = sorted(spell, key=lambda event: (-event.level, event.started))
    category = setting.index.category(ranked[0].level)
    stations = sorted({station for event in spell for station in event.stations})
    over = all(event.ended for event in spell)
    state = ", now over" if over else " is worse" if change == "escalate" else ""
    subject = f"{label(ranked[0].parameter or '')} episode{state}: {category.name}"
    body = setting.body(
        "\n".join(_line(event, setting) for event in ranked),
        f"Stations: {some(stations, 40)}.",
        _forecast(days, setting),
        "" if over else category.advice,
        f"Categories are those of the {setting.index.title}.",
    )
    return Message("episode", change, setting.subject(subject), body, category.level, _ids(spell))


def _all_clear(spell: list[Event], setting: Setting) -> Message:
    worst = max(spell, key=lambda event: event.level)
    subject = setting.subject(f"The {label(worst.parameter or '')} episode is over")
    body = setting.body("\n".join(_line(event, setting) for event in spell))
    return Message("episode", "clear", subject, body, worst.level, _ids(spell))


def _forecast(days: pd.DataFrame, setting: Setting) -> str:
    lines = describe(days, setting.index)
    return "\n".join(["Forecast for a typical station:", *lines]) if lines else ""


def _line(event: Event, setting: Setting) -> str:
    if event.ended:
        return f"From {setting.time(event.started)} to {setting.time(event.ended)}: {event.detail}"
    return f"Since {setting.time(event.started)}: {event.detail}"


def _place(event: Event) -> str:
    where = event.station or "all stations"
    return (
        f"{label(event.parameter)} at {where}"
        if event.parameter and event.kind != "silence"
        else where
    )


def _ids(events: list[Event]) -> tuple[int, ...]:
    return tuple(event.id for event in events if event.id is not None)
