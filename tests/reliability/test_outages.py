"""A notebook, a full disk, a stuck run and a week off: each is told once, and loses nothing."""

import resource
from contextlib import contextmanager

import filelock
import pytest

from airwatch.clock import HOUR
from airwatch.errors import StoreError
from airwatch.new_workspace import create
from airwatch.steps import lifecycle
from airwatch.steps.deliver import deliver
from airwatch.store import database
from airwatch.workspace import Workspace
from tests.reliability.inbox import day, put_days, subjects
from tests.reliability.unscheduled import run_flow
from tests.store.test_database import notebook
from tests.support import configure, destination, live_run, sql

SMOG, FAILED = "Air quality in A, B, C: Unhealthy", "The hourly run failed"


@contextmanager
def full_disk(room=0):
    """No file can be written beyond its first `room` bytes."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def fail_twice(workspace, now, message):
    for hours in range(2):
        with pytest.raises(StoreError, match=message):
            run_flow("hourly", workspace, now + hours * HOUR)


def test_the_operators_hear_once_of_each_notebook_that_holds_the_file(
    watched, mailbox, slack, monkeypatch
):
    monkeypatch.setattr(database, "OUTSIDER_SECONDS", 0)
    public = destination("public", "slack://T1/B2/C3", slack_host=slack.url, audience="public")
    configure(watched, public)
    put_days(watched, [10, 90])
    with notebook(watched.database.path) as holder:
        fail_twice(watched, day(2), f"locked by PID {holder.pid}. Close the notebook")
    assert (subjects(mailbox), slack.posts) == ([FAILED], [])
    assert "Close the notebook" in mailbox.messages[0].get_body().get_content()

    assert not run_flow("hourly", watched, day(2) + 2 * HOUR).problems
    with notebook(watched.database.path):
        fail_twice(watched, day(2) + 3 * HOUR, "locked")
    assert subjects(mailbox) == [FAILED, SMOG, FAILED]


def test_a_full_disk_is_told_once_and_loses_nothing(watched, mailbox):
    put_days(watched, [10, 10])
    run_flow("hourly", watched, day(2))
    put_days(watched, [90], first=2)
    with full_disk():
        fail_twice(watched, day(3), "no room left on the disk")
        assert sql(watched, "SELECT count(*) FROM readings") == [(144,)]
    assert not run_flow("hourly", watched, day(3) + 2 * HOUR).problems
    assert sql(watched, "SELECT count(*) FROM readings") == [(216,)]
    assert subjects(mailbox) == [FAILED, SMOG]


def test_a_disk_too_full_for_the_report_keeps_the_old_one_and_still_alerts(watched, mailbox):
    put_days(watched, [10, 10])
    run_flow("hourly", watched, day(2))
    page = (watched.reports / "index.html").read_bytes()
    (watched.reports / "assets" / "plotly.min.js").unlink()
    put_days(watched, [90], first=2)
    with full_disk(room=1_000_000):
        for hours in range(2):
            [problem] = run_flow("hourly", watched, day(3) + hours * HOUR).problems
    assert problem.startswith("Report:")
    assert (watched.reports / "index.html").read_bytes() == page
    assert subjects(mailbox) == [SMOG, "The hourly run was degraded"]
    assert not run_flow("hourly", watched, day(3) + 2 * HOUR).problems
    assert list(watched.reports.rglob(".*")) == []


def test_a_message_that_could_not_be_recorded_is_not_sent_again_and_again(watched, mailbox):
    put_days(watched, [10, 90])
    mailbox.refused = {"duty@example.org"}
    run_flow("hourly", watched, day(2))
    mailbox.refused = set()
    with full_disk(), pytest.raises(StoreError, match="no room"):
        deliver(live_run(watched, day(2)))
    assert subjects(mailbox) == []
    run_flow("hourly", watched, day(2))
    assert subjects(mailbox) == [SMOG]


def test_a_database_that_had_no_room_to_begin_is_begun_again(tmp_path):
    with full_disk(room=5000), pytest.raises(StoreError, match="no room"):
        create(tmp_path, "UTC")
    assert sql(Workspace(tmp_path), "FROM readings") == []


def test_the_operators_hear_of_a_run_that_is_stuck(watched, mailbox, monkeypatch):
    monkeypatch.setattr(lifecycle, "LOCK_MINUTES", 0)
    with filelock.FileLock(f"{watched.database.path}.run.lock"):
        fail_twice(watched, day(2), "Stop it if it is stuck")
    assert subjects(mailbox) == [FAILED]


def test_the_operators_hear_of_a_lock_that_cannot_be_written(watched, mailbox):
    watched.database.path.with_suffix(".duckdb.run.lock").mkdir()
    fail_twice(watched, day(2), "could not be written")
    assert subjects(mailbox) == [FAILED]


def test_after_a_week_off_only_what_matters_now_is_sent(watched, mailbox):
    put_days(watched, [10, 10, 90])
    put_days(watched, [10, 10], stations="D")
    mailbox.refused = {"duty@example.org"}  # so that the outbox is not empty when it stops
    run_flow("daily", watched, day(3))
    mailbox.refused = set()

    put_days(watched, [10, 10, 10, 150, 10, 10, 10], first=3)
    put_days(watched, [10] * 7, first=3, stations="D")
    with pytest.raises(ZeroDivisionError), lifecycle.open_run("retrain", watched.root):
        raise ZeroDivisionError  # a run that fails sends its news without applying the rules
    for flow in ("hourly", "daily", "hourly"):
        run_flow(flow, watched, day(10))

    assert subjects(mailbox) == ["The retrain run failed", "The hourly run was degraded"]
    assert "expired undelivered" in mailbox.messages[1].get_body("plain").get_content()
    assert sql(watched, "SELECT count(*) FROM readings") == [(39 * 24,)]
    assert sql(watched, "SELECT kind, ended < now() FROM events ORDER BY 1") == [
        *[("episode", True)] * 2 * 3,
        ("silence", True),
    ]
    assert sql(watched, "SELECT max(day)::TEXT FROM forecasts") == [("2025-01-13",)]


def test_after_a_week_off_only_the_episode_under_way_is_announced(watched, mailbox):
    put_days(watched, [10, 90])
    run_flow("hourly", watched, day(2))
    put_days(watched, [10, 10, 90, 10, 10, 10, 200], first=2)
    for flow in ("hourly", "daily"):
        run_flow(flow, watched, day(9))
    assert subjects(mailbox) == [SMOG, "Air quality in A, B, C: Very Unhealthy"]
