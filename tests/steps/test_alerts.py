"""From readings to messages, over several runs."""

import json
import logging
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from airwatch.clock import DAY
from airwatch.steps.advise import issue_advisories
from airwatch.steps.announce import announce
from airwatch.steps.data import load_data
from airwatch.steps.deliver import deliver
from airwatch.steps.detect import detect_events
from airwatch.store import stations as places
from tests.support import configure, destination, live_run, readings, sql, store

START = datetime(2025, 1, 1, tzinfo=UTC)
HOURLY_RULE = '[[rules]]\nname = "own"\nparameter = "pm25"\nabove = 20'
SLACK_URL = "slack://T111/B222/SECRETTOKEN"


def store_days(workspace, means, stations="ABC", first=0, area="Town", **columns):
    """Store days with the given means. A small ripple keeps them from being flat lines."""
    values = np.repeat(np.array(means, float), 24) + np.resize([-0.5, 0.5], 24 * len(means))
    start = START + first * DAY
    store(workspace, *(readings(values, start, station=name, **columns) for name in stations))
    with workspace.database.write() as con:
        places.save(con, pd.DataFrame({"station": list(stations), "area": area}))


def store_forecast(workspace, issued_day, values, station="A", model="svr"):
    """Store a forecast of PM2.5 for the day of issue and those after it."""
    issued = START + issued_day * DAY
    days = pd.date_range(issued.date(), periods=len(values))
    issue = pd.DataFrame({"day": days, "lead": range(1, len(values) + 1), "forecast": values})
    issue = issue.assign(station=station, parameter="pm25", statistic="mean", model=model)
    with workspace.database.write() as con:
        con.register("issue", issue.assign(lower=5, upper=90, issued=issued, rehearsal=False))
        con.execute("INSERT INTO store.forecasts BY NAME FROM issue")


def run_on(workspace, day, rehearsal=False):
    run = live_run(workspace, START + day * DAY, rehearsal)
    data = load_data(run)
    issue_advisories(data)
    announce(detect_events(data), morning=True)
    deliver(run)
    return run


def changes(workspace, rule="episode"):
    query = f"SELECT change FROM alerts WHERE rule = '{rule}' ORDER BY id"
    return [change for (change,) in sql(workspace, query)]


def test_an_episode_opens_escalates_and_clears_once_each(workspace):
    store_days(workspace, [10, 40, 37, 41, 90, 60, 10, 10])
    for day in range(1, 9):
        run_on(workspace, day)
        run_on(workspace, day)
    assert changes(workspace) == ["open", "escalate", "clear"]
    assert sql(workspace, "SELECT kind, ended IS NULL FROM events") == [("episode", False)]
    assert sql(workspace, "SELECT DISTINCT destination, status FROM alerts") == [(None, "recorded")]


def test_two_pollutants_in_one_episode_make_one_message(workspace):
    store_days(workspace, [10, 90])
    store_days(workspace, [20, 200], parameter="pm10")
    run_on(workspace, 2)
    assert sql(workspace, "SELECT parameter FROM events ORDER BY 1") == [("pm10",), ("pm25",)]
    [(subject, body)] = sql(workspace, "SELECT subject, body FROM alerts")
    assert subject == "city: Air quality in Town: Unhealthy"
    assert "Now Unhealthy: PM2.5 90 µg/m³ and steady (NowCast at A, 00:00)." in body


@pytest.mark.parametrize("outage", [3, 100])
def test_missing_data_gives_no_all_clear(workspace, outage):
    store_days(workspace, [10, 90])
    for day in (2, 2 + outage):
        run_on(workspace, day)
    assert changes(workspace) == ["open"]
    assert changes(workspace, "silence") == ["open"]

    store_days(workspace, [10, 10], first=2 + outage)
    run_on(workspace, 4 + outage)
    assert changes(workspace) == changes(workspace, "silence") == ["open", "clear"]


def test_old_smog_raises_no_alert(workspace):
    store_days(workspace, [10, 90, 10, 10, 90])
    run_on(workspace, 12)
    assert changes(workspace) == []


def test_a_stuck_instrument_is_a_fault_and_not_an_episode(workspace):
    store_days(workspace, [10] * 5, "A")
    store(workspace, readings([450] * 24, START + 5 * DAY))
    run_on(workspace, 6, rehearsal=True)
    assert sql(workspace, "SELECT count(*) FROM readings WHERE flag <> 'ok'") == [(0,)]
    run_on(workspace, 6)
    assert sql(workspace, "SELECT rule FROM alerts WHERE NOT rehearsal") == [("fault",)]
    assert sql(workspace, "SELECT count(*) FROM readings WHERE flag = 'suspect'") == [(24,)]


def test_a_rehearsal_sends_nothing_and_does_not_silence_the_live_run(workspace, mailbox):
    workspace = configure(workspace, destination("duty", mailbox.url()))
    store_days(workspace, [10, 90])
    run_on(workspace, 2, rehearsal=True)
    assert not mailbox.messages
    run_on(workspace, 2)
    assert len(mailbox.messages) == 1
    assert sql(workspace, "SELECT status FROM alerts ORDER BY id") == [("rehearsal",), ("sent",)]


def test_a_rehearsal_of_an_earlier_day_knows_nothing_of_later_ones(workspace):
    store_days(workspace, [10, 40, 150])
    run_on(workspace, 3, rehearsal=True)
    run_on(workspace, 2, rehearsal=True)
    assert sql(workspace, "SELECT level FROM events") == [(3,)]
    assert sql(workspace, "SELECT created FROM alerts") == [(START + 2 * DAY,)]


def test_an_outage_is_retried_without_repeating_anything(workspace, mailbox, slack, caplog):
    caplog.set_level(logging.DEBUG)
    (workspace.root / ".env").write_text(f"SLACK_URL={SLACK_URL}")
    workspace = configure(workspace, destination("chat", "${SLACK_URL}", slack_host=slack.url))
    workspace = configure(
        workspace, destination("mail", mailbox.url("a@example.org,b@example.org"))
    )
    store_days(workspace, [10, 90])
    slack.status, mailbox.refused = 500, {"b@example.org"}
    failed = run_on(workspace, 2)
    assert [problem.split(":")[0] for problem in failed.problems] == [
        "Destination chat",
        "Destination mail",
    ]

    slack.status, mailbox.refused = 200, set()
    assert not run_on(workspace, 2).problems
    run_on(workspace, 2)
    assert len(slack.posts) == 1
    assert [message["To"] for message in mailbox.messages] == ["a@example.org", "b@example.org"]
    assert "SECRETTOKEN" not in f"{caplog.text} {failed.problems} {sql(workspace, 'FROM alerts')}"


def test_a_stale_message_expires_visibly(workspace):
    workspace = configure(workspace, destination("typo", "slak://T111/B222/SECRETTOKEN"))
    store_days(workspace, [10, 90, 90, 90, 90])
    [problem] = run_on(workspace, 2).problems
    assert "SECRETTOKEN" not in problem
    run_on(workspace, 5)
    query = "SELECT status FROM alerts ORDER BY id"
    assert sql(workspace, query) == [("expired",), ("pending",)]  # afresh, since the episode lasts


def test_names_stay_text_in_email_and_slack(workspace, mailbox, slack):
    workspace = configure(workspace, destination("mail", mailbox.url()))
    workspace = configure(workspace, destination("chat", SLACK_URL, slack_host=slack.url))
    workspace = configure(workspace, destination("operators", mailbox.url(), rules=["fault"]))
    store_days(workspace, [10, 90], ["<!channel>"], area="<b>bold</b>")
    run_on(workspace, 2)
    [mail] = mailbox.messages
    assert "<b>bold</b>" in mail.get_body("plain").get_content()
    assert "&lt;b&gt;bold" in mail.get_body("html").get_content()
    assert "cid:chart.png" in mail.get_body("html").get_content()
    [chart] = [part for part in mail.walk() if part.get_content_type() == "image/png"]
    assert chart.get_content().startswith(b"\x89PNG")
    assert "&lt;!channel&gt;" in json.dumps(slack.posts)
    assert "<!channel>" not in json.dumps(slack.posts)


def test_a_bad_forecast_is_announced_once_and_only_where_no_advisory_stands(workspace):
    for station, area, mean in (("A", "Town", 10), ("B", "Coast", 10), ("C", "Valley", 90)):
        store_days(workspace, [mean] * 3, station, area=area)
        for day in (2, 3):
            store_forecast(workspace, day, [9, 9 if area == "Coast" else 60, 40], station)
    for day in (2, 2, 3):
        run_on(workspace, day)
    [(subject, body)] = sql(workspace, "SELECT subject, body FROM alerts WHERE rule = 'forecast'")
    assert subject == "city: PM2.5 forecast for Sat 04 Jan in Town: Unhealthy"
    assert "60 µg/m³ (90 % range 5 to 90)" in body
    assert "Coast" not in body and "Valley" not in body


def test_a_forecast_from_before_the_smoke_is_not_quoted_with_it(workspace):
    store_days(workspace, [10, 10, 300])
    store_forecast(workspace, 2, [9, 9, 9])
    run_on(workspace, 2.5)
    [(body,)] = sql(workspace, "SELECT body FROM alerts")
    assert "Good" not in body


def test_an_episode_left_open_for_lack_of_data_hides_no_later_one(workspace):
    store_days(workspace, [10, 90])
    store_days(workspace, [50] * 30 + [190], parameter="o3")
    for day in (2, 20, 31):
        run_on(workspace, day)
    assert changes(workspace) == ["open", "open"]


def test_an_all_clear_survives_a_second_episode_between_runs(workspace):
    store_days(workspace, [10, 90, 10, 10, 90, 10, 10, 10, 10])
    for day in (2, 9):
        run_on(workspace, day)
    assert changes(workspace) == ["open", "clear"]


def test_a_run_that_was_overtaken_reopens_nothing(workspace):
    store_days(workspace, [10, 90, 10, 10])
    for day in (2, 4, 2, 4):
        run_on(workspace, day)
    assert changes(workspace) == ["open", "clear"]


def test_daily_values_that_come_three_days_late_still_alert(workspace):
    store(workspace, *(readings([10, 12, 90], minutes=1440, station=name) for name in "ABC"))
    run_on(workspace, 6)
    assert changes(workspace) == ["open"]


def test_a_copied_recipient_gets_one_mail_and_a_mistyped_one_is_an_error(workspace, mailbox):
    url = mailbox.url("a@example.org,b@example.org") + "&cc=c@example.org"
    workspace = configure(workspace, destination("copies", url))
    workspace = configure(
        workspace, destination("typo", mailbox.url("d@example.org,e.example.org"))
    )
    store_days(workspace, [10, 90])
    [problem] = run_on(workspace, 2).problems
    assert problem.startswith("Destination typo: One of its recipients")
    assert [(mail["To"][0], mail["Cc"]) for mail in mailbox.messages] == [(n, None) for n in "abc"]


def test_a_daily_station_among_hourly_ones_is_back_when_its_gap_is_filled(workspace):
    store_days(workspace, [10] * 8, "BC")
    store(workspace, readings([10, 11], minutes=1440))
    run_on(workspace, 7.5)
    store(workspace, readings([10, 11, 9, 10, 11, 9, 10], minutes=1440))
    run_on(workspace, 7.5)
    assert changes(workspace, "silence") == ["open", "clear"]


def test_an_all_clear_says_when_bad_air_is_forecast_back(workspace):
    store_days(workspace, [10, 90, 10])
    store_forecast(workspace, 3, [20, 80])
    for day in (2, 3):
        run_on(workspace, day)
    [(body,)] = sql(workspace, "SELECT body FROM alerts WHERE change = 'clear'")
    assert "Forecast: Sat Moderate; Sun Unhealthy." in body


def test_the_events_of_a_retired_station_close_without_an_all_clear(workspace):
    workspace = configure(workspace, HOURLY_RULE)
    store_days(workspace, [10, 25], "A")
    store_days(workspace, [10] * 70, "BC")
    for day in (2, 3, 59):
        run_on(workspace, day)
    still_open = "SELECT kind FROM store.events WHERE ended IS NULL ORDER BY 1"
    assert sql(workspace, still_open) == [("rule own",), ("silence",)]
    for day in (63, 64, 70):
        run_on(workspace, day)
    assert sql(workspace, still_open) == []
    assert sql(workspace, "SELECT subject FROM alerts ORDER BY id OFFSET 1") == [
        ("city: No data: A",),
        ("city: No longer watched: A",),
    ]


def test_slack_shows_the_subject_in_a_phones_preview(workspace, slack):
    workspace = configure(workspace, destination("chat", SLACK_URL, slack_host=slack.url))
    store_days(workspace, [10, 10])
    store_days(workspace, [10], ["<!channel>"])
    run_on(workspace, 2)
    assert [post["text"] for post in slack.posts] == ["city: No data: &lt;!channel&gt;"]
