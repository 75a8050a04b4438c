"""Who hears what, in which words, and what survives a failure."""

import os
import re
import signal
import subprocess
import sys
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airwatch.alerts.subscribers import quiet_until
from airwatch.clock import DAY
from airwatch.config import Destination
from airwatch.errors import AirwatchError
from airwatch.events.event import CheckResult, Event
from airwatch.new_workspace import create
from airwatch.steps.advise import issue_advisories
from airwatch.steps.announce import announce
from airwatch.steps.data import load_data
from airwatch.steps.deliver import send_heartbeat
from airwatch.steps.detect import EventChecks, detect_events
from airwatch.store import events, stations
from tests.conftest import ROOT
from tests.servers import http_server
from tests.sources.services.fakes import Handler
from tests.steps.test_alerts import HOURLY_RULE, SLACK_URL, START, changes, run_on, store_days
from tests.support import airwatch, configure, destination, live_run, readings, sql, store

OWN_RULE = (
    '[[rules]]\nname = "pm10 day"\nparameter = "pm10"\nhours = 24\nabove = 50\nclear_below = 40'
)


def subscribe(workspace, mailbox, name, **choices):
    return configure(workspace, destination(name, mailbox.url(f"{name}@example.org"), **choices))


def subjects(mailbox, name):
    return [mail["Subject"][6:] for mail in mailbox.messages if mail["To"].startswith(name)]


def test_hovering_gives_one_opening_and_one_all_clear(workspace):
    workspace = configure(workspace, OWN_RULE)
    store(workspace, readings([49, 51, 49, 52, 48, 39], minutes=1440, parameter="pm10"))
    for day in range(1, 7):
        run_on(workspace, day)
        run_on(workspace, day)
    assert sql(workspace, "SELECT change, day(created) FROM alerts WHERE rule = 'pm10 day'") == [
        ("open", 3),
        ("clear", 7),
    ]
    assert sql(workspace, "FROM events") == []


def test_an_episode_whose_readings_prove_wrong_is_retracted(workspace):
    store_days(workspace, [10, 900])
    run_on(workspace, 2)
    store_days(workspace, [10, 9])
    run_on(workspace, 2)
    assert changes(workspace) == ["open", "retract"]
    assert sql(workspace, "SELECT retracted FROM events") == [(True,)]


@pytest.mark.parametrize(("reading", "retracted"), [(80, False), (76, False), (8, True)])
def test_a_vanished_hotspot_is_retracted_only_if_its_peak_is_gone(workspace, reading, retracted):
    store_days(workspace, [10, reading, 10], "A")
    run = live_run(workspace, START + 3 * DAY)
    hotspot = Event("hotspot", "A", "pm25", START + DAY, None, "", facts={"peak": 80})
    with workspace.database.write() as con:
        seen = START + 2 * DAY
        events.save(con, [replace(hotspot, detected=seen, seen=seen)], run.moment)
    checker = EventChecks(data := load_data(run), data.newest)
    checker.reviews.append(CheckResult("hotspot", checked={hotspot.subject}))
    assert [(event.ended, event.retracted) for event in checker.record()] == [(seen, retracted)]


def test_each_subscriber_hears_its_own_places_levels_and_rules(workspace, mailbox):
    workspace = subscribe(workspace, mailbox, "operators")
    workspace = subscribe(workspace, mailbox, "public", audience="public")
    workspace = subscribe(workspace, mailbox, "north", areas=["north"], audience="public")
    workspace = subscribe(workspace, mailbox, "clean", stations=["D"], audience="public")
    workspace = subscribe(workspace, mailbox, "severe", level=5, audience="public")
    store_days(workspace, [10, 90, 150], area="north")
    store_days(workspace, [10, 10, 10], "D")
    store_days(workspace, [10], "E")
    with workspace.database.write() as con:
        stations.save(con, pd.DataFrame({"station": ["A"], "name": "Old Mill"}))
    assert not run_on(workspace, 2).problems + run_on(workspace, 3).problems

    both = ["Air quality in north: Unhealthy", "Air quality worse in north: Very Unhealthy"]
    assert subjects(mailbox, "public") == subjects(mailbox, "north") == both
    assert subjects(mailbox, "operators") == [both[0], "No data: E", both[1]]
    assert subjects(mailbox, "severe") == ["Air quality in north: Very Unhealthy"]
    assert subjects(mailbox, "clean") == []
    north = next(mail for mail in mailbox.messages if mail["To"].startswith("north"))
    assert "at Old Mill" in north.get_body("plain").get_content()


def test_the_public_cannot_be_given_faults(workspace, mailbox):
    with pytest.raises(AirwatchError, match="fault is for operators"):
        subscribe(workspace, mailbox, "all", audience="public", rules=["fault"]).prepare()


def test_a_subscriber_who_joins_during_an_episode_hears_of_it(workspace, mailbox):
    store_days(workspace, [10, 90, 90])
    run_on(workspace, 2)
    run_on(subscribe(workspace, mailbox, "late"), 3)
    assert subjects(mailbox, "late") == ["Air quality in Town: Unhealthy"]


@pytest.mark.parametrize(("mean", "woken"), [(90, False), (400, True)])
def test_quiet_hours_hold_all_but_the_top_level(workspace, mailbox, mean, woken):
    workspace = subscribe(workspace, mailbox, "asleep", quiet_hours=["22:00", "07:00"])
    store_days(workspace, [10, mean, mean])
    run_on(workspace, 2)
    run_on(workspace, 2 + 6 / 24)
    assert len(mailbox.messages) == woken
    run_on(workspace, 2 + 7 / 24)
    assert len(mailbox.messages) == 1


def test_the_digest_comes_once_a_day(workspace, mailbox):
    workspace = subscribe(workspace, mailbox, "reader", rules=["digest"])
    store_days(workspace, [10, 90, 90, 90])
    for day in (2.25, 2.5, 3.25):
        run_on(workspace, day)
    assert len(mailbox.messages) == 2
    assert "Now Unhealthy: PM2.5 90" in mailbox.messages[0].get_body("plain").get_content()


def test_a_template_in_another_language_and_a_broken_one(workspace, mailbox):
    texts = {
        "es": "Episodio de {{ events[0].parameter | label }}\n\n{{ events[0].facts.peak | whole }}",
        "xx": "{{ nope }}",
    }
    for language, text in texts.items():
        (workspace.root / "templates" / language).mkdir(parents=True)
        (workspace.root / "templates" / language / "episode.txt").write_text(text)
        workspace = subscribe(workspace, mailbox, language, language=language)
    store_days(workspace, [10, 90])
    [problem] = run_on(workspace, 2).problems
    assert "episode.txt" in problem
    assert subjects(mailbox, "es") == ["Episodio de PM2.5"]
    assert subjects(mailbox, "xx") == ["Air quality in Town: Unhealthy"]


def test_slacks_rate_limit_delays_a_message_and_loses_none(workspace, slack):
    workspace = configure(workspace, destination("chat", SLACK_URL, slack_host=slack.url))
    store_days(workspace, [10, 90])
    slack.status = 429
    assert run_on(workspace, 2).problems
    slack.status = 200
    run_on(workspace, 2)
    assert sql(workspace, "SELECT status, attempts FROM alerts") == [("sent", 2)]
    assert len(slack.posts) == 1


def test_a_kill_in_mid_send_loses_nothing_and_repeats_nothing_recorded(workspace, mailbox):
    workspace = configure(workspace, destination("all", mailbox.url("a@example.org,b@example.org")))
    store_days(workspace, [10, 90])
    script = (
        "import sys; from airwatch.workspace import Workspace; "
        "from tests.steps.test_alerts import run_on; run_on(Workspace(sys.argv[1]), 2)"
    )
    with subprocess.Popen([sys.executable, "-c", script, workspace.root], cwd=ROOT) as process:
        mailbox.on_recipient = lambda to: to[0] == "b" and os.kill(process.pid, signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL
    mailbox.on_recipient = lambda to: None
    run_on(workspace, 2)
    assert [mail["To"] for mail in mailbox.messages] == ["a@example.org", "b@example.org"]


def test_a_trial_message_and_the_heartbeat(workspace, mailbox):
    workspace = subscribe(workspace, mailbox, "duty")
    assert airwatch("-w", workspace.root, "alerts", "test").stdout == "duty: sent\n"
    assert subjects(mailbox, "duty") == ["Trial message"]
    with http_server(Handler) as server:
        server.asked, server.faults, server.reset, server.service = [], [], 0, lambda *_: "OK"
        workspace = configure(workspace, f'[alerts]\nheartbeat_url = "{server.url}/ping"')
        for rehearsal in (True, False):
            send_heartbeat(live_run(workspace, START, rehearsal))
        assert server.asked == ["/ping"]


@settings(max_examples=6)
@given(st.lists(st.sampled_from([10, 32, 40, 90, None]), min_size=3, max_size=7))
def test_messages_always_go_from_open_to_clear(tmp_path_factory, means):
    workspace, _ = create(tmp_path_factory.mktemp("w"), "UTC")
    store_days(workspace, [10, *means, 10, 10])
    with workspace.database.hold():
        for day in range(1, len(means) + 4):
            run = live_run(workspace, START + day * DAY)
            issue_advisories(load_data(run))
            announce(detect_events(load_data(run)))
    story = "".join(f"{change} " for change in changes(workspace))
    assert re.fullmatch(r"(open ((escalate|ease|open) )*clear )*", story)


def test_nothing_is_sent_or_retried_in_an_hour_that_quiet_hours_touch(workspace, mailbox):
    workspace = subscribe(workspace, mailbox, "asleep", quiet_hours=["21:30", "07:00"])
    store_days(workspace, [10, 90, 90, 90])
    mailbox.refused = {"asleep@example.org"}
    run_on(workspace, 2 + 20 / 24)
    mailbox.refused = set()
    run_on(workspace, 2 + 21 / 24)  # the hourly run starts at 21:40
    assert not mailbox.messages
    run_on(workspace, 3 + 7 / 24)
    assert len(mailbox.messages) == 1


def test_one_who_heard_of_the_worst_hears_it_ease_and_clear(workspace, mailbox):
    workspace = subscribe(workspace, mailbox, "severe", level=5)
    store_days(workspace, [10, 150, 60, 60, 10, 10])
    for day in (2, 4, 6):
        run_on(workspace, day)
    assert subjects(mailbox, "severe")[1:] == [
        "Advisory eased in Town: Unhealthy",
        "All clear in Town",
    ]


def test_a_local_plume_is_one_message_and_a_hotspot_only_to_those_who_hear_no_advisories(
    workspace, mailbox
):
    workspace = subscribe(workspace, mailbox, "public", audience="public")
    workspace = subscribe(workspace, mailbox, "engineer", rules=["hotspot"])
    values = np.random.default_rng(0).uniform(8, 10, (4, 20 * 24 + 30))
    values[0, 20 * 24 :][:6] *= 20
    store_days(workspace, [9], "ABCD")
    store(
        workspace, *(readings(row, station=name) for name, row in zip("ABCD", values, strict=True))
    )
    for hour in (1, 2, 3, 6, 12, 30):
        run_on(workspace, 20 + hour / 24)
    assert {subject.split(" in ")[0] for subject in subjects(mailbox, "public")} == {
        "Air quality",
        "All clear",
    }
    assert subjects(mailbox, "engineer")[0] == "Local hotspot: PM2.5 at A"


def test_what_waits_for_the_morning_is_the_air_of_the_morning(workspace, mailbox):
    workspace = subscribe(workspace, mailbox, "asleep", quiet_hours=["22:00", "07:00"])
    store_days(workspace, [10, 10], "A")
    store(workspace, readings([60, 62, 61, 150, 152, 151, 153], START + 2 * DAY))
    for hour in range(2, 8):
        run_on(workspace, 2 + hour / 24)
    [mail] = mailbox.messages
    assert mail["Subject"] == "city: Air quality in Town: Very Unhealthy"
    assert "(NowCast at A, 07:00)" in mail.get_body("plain").get_content()


def test_a_template_of_release_0_1_0_has_its_variables(workspace, mailbox):
    (workspace.root / "templates").mkdir()
    (workspace.root / "templates" / "episode.txt").write_text(
        "{{ change }} {{ category.level }} {% for e in events %}{{ e.parameter }} "
        "{{ e.stations | join }} {{ e.facts.peak | whole }} {{ e.facts.now | whole }} "
        "{{ e.facts.trend }} {{ e.facts.threshold }} {{ e.facts.hours }} {{ e.ended is none }}"
        "{% endfor %}\n\n{{ days }} {{ setting.time(events[0].started) }}"
    )
    workspace = subscribe(workspace, mailbox, "duty")
    store_days(workspace, [10, 90, 10])
    assert not run_on(workspace, 2).problems + run_on(workspace, 3).problems
    assert subjects(mailbox, "duty") == [
        "open 4 pm25 ABC 90 90 steady 35.5 24 True",
        "clear 4 pm25 ABC 90 10 steady 35.5 24 False",
    ]


def test_a_mistaken_rule_is_named_and_costs_no_other_alert(workspace):
    for name, keys in {
        "high": 'parameter = "nox"\nlevel = 3\nhours = 24\nwhen = "forecast"',
        "typo": 'parameter = "pm25"\nabove = 50\nstations = ["Z"]',
    }.items():
        workspace = configure(workspace, f'[[rules]]\nname = "{name}"\n{keys}')
    store_days(workspace, [10, 90])
    problems = sorted(run_on(workspace, 2).problems)
    assert [p.split(":")[0] for p in problems] == ["Rule high", "Rule typo"]
    assert "unexpected" not in str(problems)
    assert changes(workspace) == ["open"]


def test_own_rules_keep_to_a_subscribers_lowest_level(workspace, mailbox):
    workspace = subscribe(configure(workspace, HOURLY_RULE), mailbox, "severe", level=5)
    store_days(workspace, [10, 25], "A")
    run_on(workspace, 2)
    assert sql(workspace, "SELECT rule, destination FROM alerts") == [("own", None)]


def test_the_publics_digest_shows_no_faulty_reading_and_no_stale_episode(workspace, mailbox):
    workspace = subscribe(workspace, mailbox, "reader", rules=["digest"], audience="public")
    store_days(workspace, [10, 90], "A")
    store(workspace, readings([77.7] * 96, START + 2 * DAY))
    run_on(workspace, 2)
    mailbox.refused = {"reader@example.org"}  # a chart is kept only until it is sent
    run_on(workspace, 6)
    body, chart = sql(workspace, "SELECT body, chart FROM store.outbox WHERE rule = 'digest'")[-1]
    assert "77.7" not in f"{body} {chart}"
    assert "Town (an advisory stands). PM2.5 is not available." in body


def test_a_rule_by_level_takes_the_averaging_time_of_the_index(workspace):
    workspace = configure(workspace, '[[rules]]\nname = "own"\nparameter = "pm25"\nlevel = 4')
    store_days(workspace, [10, 90], "A")
    assert not run_on(workspace, 2).problems
    [(body,)] = sql(workspace, "SELECT body FROM alerts WHERE rule = 'own'")
    assert "(24-hour mean)" in body


@pytest.mark.parametrize(
    ("now", "until"),
    [("2025-03-29T23:00Z", "2025-03-30T06:00Z"), ("2025-10-25T22:00Z", "2025-10-26T07:00Z")],
)
def test_quiet_hours_end_by_the_local_clock_when_it_changes(now, until):
    asleep = Destination(name="asleep", url="mailto://", quiet_hours=["22:00", "07:00"])
    end = quiet_until(asleep, datetime.fromisoformat(now), "Europe/London")
    assert end == datetime.fromisoformat(until)
