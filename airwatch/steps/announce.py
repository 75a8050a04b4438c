"""Applying the rules for each subscriber, and putting their messages in the outbox."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime

import pandas as pd
from duckdb import DuckDBPyConnection as Connection

from airwatch.alerts import rules
from airwatch.alerts.chart import chart_data
from airwatch.alerts.message import Message, News, Setting, some
from airwatch.alerts.outlook import outlook
from airwatch.alerts.subscribers import Subscriber, is_urgent, quiet_until, subscribers
from airwatch.alerts.thresholds import forecast_exceedances
from airwatch.alerts.wording import templates, word
from airwatch.clock import HOUR, day_start, local_day
from airwatch.decisions import is_expected
from airwatch.events import KINDS, OF_THE_AIR, REVISABLE, Event
from airwatch.history import History
from airwatch.steps.run import Run, log
from airwatch.store import decisions, events, forecasts, outbox, runs

EXPIRED = "Some alerts expired undelivered. `airwatch alerts` lists them."


def announce(run: Run) -> None:
    log.info("Applying the alert rules")
    moment, since = run.moment, run.moment.as_of - REVISABLE
    charted = run.config.destinations and not moment.rehearsal
    desk, now = Desk(run, run.sound(run.recent) if charted else None), run.newest or moment.as_of
    with run.database.write() as con:
        if not moment.rehearsal and outbox.expire(con, moment.as_of):
            run.complain(EXPIRED)
            runs.keep_until_told(con, EXPIRED)
        known = events.load(con, moment, since)
        decided = decisions.load(con, since)
        issue = forecasts.latest(con, moment)
        for subscriber in desk.subscribers:
            heard = subscriber.narrowed(outbox.as_told(con, known, subscriber.name))
            heard = [e for e in heard if e.told or not is_expected(decided, e, now)]
            desk.inform(con, subscriber, heard, issue)

    detail = desk.setting.detail
    current = [e for e in known if not e.retracted and e.kind in KINDS and e.notable]
    current.sort(key=lambda event: KINDS.index(event.kind))
    shown = [f"{event.kind}: {detail(event)}" for event in current if not event.ended]
    lately = (event for event in current if event.ended and rules.is_news(event, desk.setting))
    shown += [f"{event.kind}, now over: {detail(event)}" for event in lately]
    run.say("Events", *(some(shown, 12, "\n").splitlines() or ["None under way"]))
    run.say("Alerts", *(desk.posted or ["Nothing new"]))


def compose(
    run: Run, setting: Setting, news: News, subscriber: Subscriber, days: pd.DataFrame | None = None
) -> Message:
    """A workspace's broken template must not cost the alert, so ours stands in for it."""
    context = {"days": [] if days is None else days.to_dict("records")}
    with run.guard(f"Template {news.template}.txt"):
        own = templates(run.workspace.root / "templates", subscriber.language)
        return word(news, setting, own, context)
    return word(news, setting, templates(), context)


class Desk:
    """Writes a run's messages. Make it before the database is opened.

    Charts of the air are drawn from `sound`, the recent history less its faults.
    """

    def __init__(self, run: Run, sound: History | None = None) -> None:
        self.run, self.sound = run, sound
        self.setting = run.setting
        self.subscribers = subscribers(run.config, run.recent.stations)
        self.posted: list[str] = []

    def inform(
        self, con: Connection, subscriber: Subscriber, known: list[Event], issue: pd.DataFrame
    ) -> None:
        if subscriber.stations is not None:
            issue = issue[issue["station"].isin(subscriber.stations)]
        days = outlook(issue, self.run.index, subscriber.level or self.setting.level)
        for news, told in self._verdicts(con, subscriber, known, issue, days):
            outbox.save_told(con, told, subscriber.name)
            for item in news:
                message = compose(self.run, self.setting, item, subscriber, days)
                self.post(con, self._with_chart(message, subscriber, issue), subscriber)

    def tell_operators(self, con: Connection, news: News, spared: Collection[str]) -> None:
        for subscriber in self.subscribers:
            if news.rule in subscriber.rules and subscriber.name not in spared:
                self.post(con, compose(self.run, self.setting, news, subscriber), subscriber)

    def post(self, con: Connection, message: Message, subscriber: Subscriber) -> None:
        news, moment = message.news, self.run.moment
        wait = None
        if not is_urgent(news.change, news.level, self.run.index):
            wait = quiet_until(subscriber.destination, moment.as_of, self.setting.timezone)
        outbox.add(con, message, subscriber.name, moment, wait)
        self.posted.append(f"{news.rule}, {news.change}: {message.subject}")

    def _verdicts(
        self,
        con: Connection,
        subscriber: Subscriber,
        known: list[Event],
        issue: pd.DataFrame,
        days: pd.DataFrame,
    ) -> Iterator[rules.Verdict]:
        run, setting, wants = self.run, self.setting, subscriber.rules
        quiet_since = setting.as_of - rules.FORECAST_QUIET

        def said(rule: str, since: datetime = quiet_since) -> int:
            return outbox.highest_level(con, rule, subscriber.name, since, run.moment)

        yield rules.retirement_rule(known)
        known = [event for event in known if not event.retired]
        if "episode" in wants:
            yield rules.episode_rule(known, days, subscriber.level, setting)
        # Only an episode that it hears of makes a warning or a hotspot needless.
        hears = "episode" in wants
        heard = [e for e in known if e.kind != "episode" or (hears and e.level >= subscriber.level)]
        if "forecast" in wants:
            yield rules.forecast_rule(heard, days, said("forecast"), setting), []
        for kind in rules.OF_STATIONS:
            if kind in wants:
                yield rules.station_rule(kind, heard, subscriber.level, setting)
        for rule in run.config.rules:
            if rule.name in wants and rule.when == "observed":
                yield rules.station_rule(f"rule {rule.name}", known, subscriber.level, setting)
            elif rule.name in wants and not said(rule.name):
                news = []
                with run.guard(f"Rule {rule.name}"):
                    news = forecast_exceedances(rule, issue, run.index)
                yield news, []
        midnight = day_start(local_day(setting.as_of, setting.timezone), setting.timezone)
        if "digest" in wants and run.flow != "hourly" and not said("digest", midnight - HOUR / 2):
            kinds = OF_THE_AIR if subscriber.public else KINDS
            yield [rules.digest([e for e in known if e.kind in kinds and e.notable], setting)], []

    def _with_chart(self, message: Message, subscriber: Subscriber, issue: pd.DataFrame) -> Message:
        news = message.news
        if subscriber.name is None or self.sound is None or news.change == "retract":
            return message
        first = news.events[0] if news.events and news.rule != "digest" else None
        worst = news.facts.get("worst") or news.facts.get("over", [{}])[0]
        pollutants = self.run.recent.pollutants
        parameter = first.parameter if first else worst.get("parameter", next(iter(pollutants), ""))
        stations = first.stations if first else subscriber.stations or ()
        history = self.run.recent if news.template == "instrument" else self.sound
        return replace(message, chart=chart_data(history, issue, parameter or "", stations))
