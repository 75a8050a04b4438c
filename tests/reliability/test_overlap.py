"""Real commands at once, against a real Prefect server."""

import os
import signal
from functools import partial

from tests.reliability.forked import Command
from tests.reliability.inbox import day, put_days, subjects
from tests.support import sql

SMOG = "Air quality in A, B, C: Unhealthy"


def commands(workspace, env, now):
    return partial(Command, workspace.root, server=env["PREFECT_API_URL"], now=now)


def test_daily_hourly_a_backfill_and_queries_at_once_say_it_once(prefect_server, watched, mailbox):
    put_days(watched, [10, 10, 90])
    start = commands(watched, prefect_server, day(3))
    runs = [start("run", flow) for flow in ("daily", "hourly", "backfill")]
    while any(run.process.is_alive() for run in runs):
        for question in (["status"], ["sql", "SELECT count(*) % 216 FROM readings"]):
            query = start(*question)
            assert query.finish() == 0, query.text
        assert query.lines[-1].strip() == "0"  # never part of the file
    for run in runs:
        assert run.finish() == 0, run.text
    assert subjects(mailbox) == [SMOG]
    assert sql(watched, "SELECT kind FROM events") == [("episode",)] * 3
    assert sql(watched, "SELECT count(*), count(DISTINCT batch) FROM readings") == [(216, 1)]
    assert sql(watched, "SELECT count(*) FROM forecasts WHERE station = 'A'") == [(3,)]


def test_a_run_waits_for_one_that_has_read_less(prefect_server, watched, mailbox):
    put_days(watched, [10, 10, 10])
    start = commands(watched, prefect_server, day(3))
    slow = start("run", "hourly")
    slow.wait_until("Looking for faults")
    os.kill(slow.process.pid, signal.SIGSTOP)
    try:
        put_days(watched, [90], first=2)
        quick = start("run", "hourly")
        quick.wait_until("Waiting for another run")
    finally:
        os.kill(slow.process.pid, signal.SIGCONT)
    assert (slow.finish(), quick.finish()) == (0, 0)
    assert subjects(mailbox) == [SMOG]
    assert sql(watched, "SELECT kind, retracted FROM events") == [("episode", False)] * 3
