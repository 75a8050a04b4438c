"""The rules. They speak when something changes, and once for all the stations it touches.

Each takes the events as one subscriber knows them, and returns its news and the events that it has
now told of or settled. Both are stored in one transaction, which makes a repeated run silent.
"""

from dataclasses import replace
from datetime import datetime

import pandas as pd

from airwatch.alerts.message import News, Setting
from airwatch.clock import DAY
from airwatch.events import Event

Verdict = tuple[list[News], list[Event]]

NEWS_FOR = DAY  # after its end, an event that nobody was told of is history
LATEST_FEED = 4 * DAY
FORECAST_QUIET = 3 * DAY  # one warning covers the three days that it forecasts
HOTSPOT_LEVEL = 3  # a local rise into a lower category is recorded, but not sent
PARTICLES = {"pm25", "pm10"}
OF_STATIONS = ("hotspot", "fault", "silence", "drift")


def episode_rule(events: list[Event], lowest: int, setting: Setting) -> Verdict:
    """Treat episodes that overlap in time as one, whatever their pollutants."""
    pending = [event for event in events if event.kind == "episode" and not event.settled]
    news, changed = [], []
    owed: list[Event] = []  # an all-clear, which would mislead while a later episode lasts
    spells = _overlapping(pending)
    for spell in spells:
        told, real = max(e.told for e in spell), [e for e in spell if not e.retracted]
        level, over = max((e.level for e in real), default=0), all(e.ended for e in spell)
        if told and not real:
            news.append(_news("episode", "retract", spell))
        elif spell is not spells[-1]:
            owed += real if over and told else []
        elif over and (told or owed):
            news.append(_news("episode", "clear", owed + real))
        elif level > told and level >= lowest and any(is_news(event, setting) for event in real):
            news.append(_news("episode", "escalate" if told else "open", real))
            told = level
        changed += [replace(event, told=told, settled=over) for event in spell if told]
    return news, changed


def forecast_rule(
    events: list[Event], days: pd.DataFrame, warned: int, setting: Setting
) -> list[News]:
    """Warn of bad air to come, unless an episode or a recent warning of that level already has."""
    bad = days[days["alarming"] & (days["level"] > warned)]
    under_way = (e.kind == "episode" and not e.ended and is_news(e, setting) for e in events)
    if bad.empty or any(under_way):
        return []
    worst = bad.loc[bad["level"].idxmax()].to_dict()
    change = "escalate" if warned else "open"
    return [News("forecast", change, "forecast", level=int(worst["level"]), facts={"worst": worst})]


def station_rule(kind: str, events: list[Event], lowest: int, setting: Setting) -> Verdict:
    """Gather the events of a kind into one message for each change."""
    changes: dict[str, list[Event]] = {"open": [], "escalate": [], "clear": [], "retract": []}
    for event in events:
        if event.kind != kind or event.settled:
            continue
        if event.told and event.ended:
            changes["retract" if event.retracted else "clear"].append(event)
        elif event.told:
            # For a fault this is the first time that it hides readings at an alert level.
            if event.level > event.told and (kind != "fault" or event.told < setting.level):
                changes["escalate"].append(event)
        elif _is_worth(event, events, lowest, setting):
            changes["open"].append(event)
    rule = kind.removeprefix("rule ")
    return [_news(rule, change, group) for change, group in changes.items() if group], [
        replace(event, told=max(event.level, event.told), settled=event.ended is not None)
        for group in changes.values()
        for event in group
    ]


def is_news(event: Event, setting: Setting) -> bool:
    """A late feed's last day is still news, for a few days."""
    now = max(setting.newest or setting.as_of, setting.as_of - LATEST_FEED)
    return now - _until(event) <= NEWS_FOR


def _until(event: Event) -> datetime:
    """An event that stays open for lack of data lasted only until it was last seen."""
    return event.ended or event.seen or event.started


def _is_worth(event: Event, events: list[Event], lowest: int, setting: Setting) -> bool:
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
        if within_episode or event.level < max(lowest, min(HOTSPOT_LEVEL, setting.level)):
            return False
    return is_news(event, setting) and not event.retracted


def _overlapping(events: list[Event]) -> list[list[Event]]:
    spells: list[list[Event]] = []
    for event in sorted(events, key=lambda event: event.started):
        if spells and any(event.started <= _until(other) for other in spells[-1]):
            spells[-1].append(event)
        else:
            spells.append([event])
    return spells


def _news(rule: str, change: str, events: list[Event]) -> News:
    ranked = sorted(events, key=lambda event: (-event.level, event.started))
    template = (
        rule
        if rule in ("episode", "hotspot")
        else "instrument"
        if rule in OF_STATIONS
        else "threshold"
    )
    return News(rule, change, template, ranked, ranked[0].level)
