"""The rules. They speak when something changes, and once for all the stations it touches.

Each takes the events as one subscriber knows them, and returns its news and the events that it has
now told of or settled. Both are stored in one transaction, which makes a repeated run silent.
"""

from dataclasses import replace
from datetime import datetime

import pandas as pd

from airwatch.alerts.message import News, Setting
from airwatch.clock import DAY
from airwatch.events import OF_THE_AIR, REVISABLE, Event

Verdict = tuple[list[News], list[Event]]

NEWS_FOR = DAY  # after its end, an event that nobody was told of is history
LATEST_FEED = 4 * DAY
WARNED_DAYS = 2  # the third day's forecast is little better than the season's mean
FORECAST_QUIET = 3 * DAY  # one warning covers the three days that it forecasts
LULL = 2 * DAY  # for which an all-clear can wait, and after which bad air is a new episode
HOTSPOT_LEVEL = 3  # a local rise into a lower category is recorded, but not sent
PARTICLES = {"pm25", "pm10"}
OF_STATIONS = ("hotspot", "fault", "silence", "drift")


def episode_rule(events: list[Event], days: pd.DataFrame, lowest: int, setting: Setting) -> Verdict:
    """Treat episodes that overlap in time as one, whatever their pollutants.

    The all-clear waits a little when bad air is forecast again, and its return is then no news.
    """
    returning = days["alarming"].any()
    pending = [event for event in events if event.kind == "episode" and not event.settled]
    news, changed = [], []
    owed: list[Event] = []  # an all-clear, which would mislead while a later episode lasts
    waiting: list[Event] = []  # for that all-clear, or for the alert that takes its place
    spells = _overlapping(pending)
    for spell in spells:
        told, real = max(e.told for e in spell), [e for e in spell if not e.retracted]
        level, over = max((e.level for e in real), default=0), all(e.ended for e in spell)
        if told and not real:
            news.append(_news("episode", "retract", spell))
        elif spell is not spells[-1]:
            if over and told:
                owed += real
                waiting += [replace(event, told=told, settled=True) for event in spell]
                continue
        elif over and told and returning and setting.as_of - max(map(_until, spell)) < LULL:
            over = False
        elif over and (told or owed):
            news.append(_news("episode", "clear", owed + real))
            changed += waiting
        elif over and level <= setting.level:
            pass  # a mild one that came and went between two runs leaves nothing to act on
        elif level > told and level >= lowest and any(is_news(event, setting) for event in real):
            news.append(_news("episode", "escalate" if told else "open", real))
            told = level
            changed += waiting
        changed += [replace(event, told=told, settled=over) for event in spell if told]
    return news, changed


def forecast_rule(
    events: list[Event], days: pd.DataFrame, warned: int, setting: Setting
) -> list[News]:
    """Warn of bad air to come, unless an episode or a recent warning of that level already has."""
    days = days.head(WARNED_DAYS)
    bad = days[days["alarming"] & (days["level"] > warned)]
    under_way = (
        is_news(e, setting) if not e.ended else e.told and not e.settled
        for e in events
        if e.kind == "episode"
    )
    if bad.empty or any(under_way):
        return []
    worst = bad.loc[bad["level"].idxmax()].to_dict()
    change = "escalate" if warned else "open"
    return [News("forecast", change, "forecast", level=int(worst["level"]), facts={"worst": worst})]


def retirement_rule(events: list[Event]) -> Verdict:
    """Settle the events of retired series. Only who heard of their silence is told."""
    retired = [event for event in events if event.retired and event.told and not event.settled]
    silent = [event for event in retired if event.kind == "silence"]
    news = [News("silence", "clear", "retired", silent)] if silent else []
    return news, [replace(event, settled=True) for event in retired]


def station_rule(kind: str, events: list[Event], lowest: int, setting: Setting) -> Verdict:
    """Gather the events of a kind into one message for each change."""
    changes: dict[str, list[Event]] = {"open": [], "escalate": [], "clear": [], "retract": []}
    calm = []
    for event in events:
        if event.kind != kind or event.settled:
            continue
        if kind in ("fault", "drift"):  # these escalate with each spell of high readings they hide
            event = replace(event, level=event.facts.get("unconfirmed", 1))
        if not event.told:
            if _is_worth(event, events, lowest, setting):
                changes["open"].append(event)
        elif event.ended:
            changes["retract" if event.retracted else "clear"].append(event)
        elif event.level > event.told:
            changes["escalate"].append(event)
        elif event.told > 1 and event.facts.get("calm"):
            calm.append(replace(event, told=1))
    rule = kind.removeprefix("rule ")
    return [_news(rule, change, group) for change, group in changes.items() if group], calm + [
        replace(event, told=max(event.level, event.told), settled=event.ended is not None)
        for group in changes.values()
        for event in group
    ]


def digest(events: list[Event], setting: Setting) -> News:
    """List what is under way or just over, and apart from it the air that is no longer measured."""
    listed, unknown = [], []
    for event in events:
        if event.retracted:
            continue
        if is_news(event, setting) or not (event.ended or event.kind in OF_THE_AIR):
            listed.append(event)
        elif not event.ended and setting.as_of - _until(event) <= REVISABLE:
            unknown.append(event)
    return News("digest", "open", "digest", listed, facts={"unknown": unknown})


def run_news(flow: str, status: str, problems: list[str]) -> News:
    return News("run", "open", "run", facts={"flow": flow, "status": status, "problems": problems})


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
    if event.retracted or (event.kind.startswith("rule ") and event.level < lowest):
        return False
    # High readings that were kept from the public must reach someone, however late they are found.
    if (
        "unconfirmed" in event.facts
        and setting.as_of - (event.detected or event.started) <= NEWS_FOR
    ):
        return True
    if event.kind == "hotspot":
        alike = PARTICLES if event.parameter in PARTICLES else {event.parameter}
        within_episode = any(
            other.kind == "episode"
            and other.level >= lowest
            and not other.retracted
            and other.parameter in alike
            and event.station in other.stations
            and other.overlaps(event)
            for other in events
        )
        slight = event.level < max(lowest, min(HOTSPOT_LEVEL, setting.level))
        if within_episode or slight or not event.notable:
            return False
    return is_news(event, setting)


def _overlapping(events: list[Event]) -> list[list[Event]]:
    spells: list[list[Event]] = []
    for event in sorted(events, key=lambda event: event.started):
        if spells and any(
            event.started <= _until(other) + LULL * bool(other.ended and other.told)
            for other in spells[-1]
        ):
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
