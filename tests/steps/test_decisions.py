"""People outrank the checks, and a replay sees only the past."""

import json

from airwatch.clock import DAY, HOUR
from airwatch.steps.detect import detect_drift
from airwatch.steps.pull import pull
from airwatch.steps.replay import replay
from tests.steps.test_alerts import START, changes, run_on, store_days
from tests.support import NOON, airwatch, configure, live_run, readings, sql, store

SIGNED = ["--by", "QA", "--reason", "checked on site"]


def decide(workspace, *arguments):
    return airwatch("-w", workspace.root, *arguments, *SIGNED).stdout


def flags(workspace):
    return dict(
        sql(workspace, "SELECT flag, count(*) FROM readings WHERE station = 'A' GROUP BY 1")
    )


def stick(workspace):
    store_days(workspace, [10] * 5, "A")
    store_days(workspace, [10] * 6, "BC")
    store(workspace, readings([500] * 24, START + 5 * DAY))


def test_a_high_suspect_reading_goes_to_the_operators_as_unconfirmed(workspace):
    stick(workspace)
    run_on(workspace, 6)
    [(rule, body)] = sql(workspace, "SELECT rule, body FROM alerts")
    assert rule == "fault"
    assert "Unconfirmed: if real, the air there is Hazardous" in body
    ranked = json.loads(airwatch("-w", workspace.root, "status", "-o", "json").stdout)
    assert (ranked[0]["station"], ranked[0]["open"], ranked[0]["capture"]) == (
        "A",
        "fault pm25",
        100,
    )


def test_impossible_readings_are_one_fault_and_no_silence(workspace):
    store_days(workspace, [10, 10])
    store(workspace, readings([20_000 + n for n in range(24)], START + DAY))
    run_on(workspace, 2)
    assert sql(workspace, "SELECT kind, station, cause FROM events") == [("fault", "A", "unit")]


def test_voiding_moves_the_daily_statistics_and_can_be_undone(workspace):
    stick(workspace)
    run_on(workspace, 6)
    last = "SELECT max(mean) FROM daily WHERE station = 'A'"
    period = ["--from", "2025-01-06", "--to", "2025-01-07"]
    assert "24 readings" in decide(workspace, "flag", "A", "--void", *period)
    store(workspace, readings([500] * 24, START + 6 * DAY))
    assert (flags(workspace), sql(workspace, last)) == ({"ok": 120, "invalid": 48}, [(10,)])
    run_on(workspace, 6)
    assert sql(workspace, "FROM events WHERE ended IS NULL") == []
    airwatch("-w", workspace.root, "flag", "--undo", 1)
    assert sql(workspace, last) == [(500,)]


def test_clearing_outranks_a_fault_and_validation_and_the_later_decision_wins(workspace):
    stick(workspace)
    store(workspace, readings([12_000], START))
    run_on(workspace, 6)
    assert flags(workspace) == {"ok": 119, "suspect": 24, "invalid": 1}
    decide(workspace, "flag", "A", "--clear", "--from", "2025-01-01", "--to", "2025-01-06")
    run_on(workspace, 6)
    assert flags(workspace) == {"ok": 144}
    assert sql(workspace, "FROM events WHERE kind = 'fault' AND ended IS NULL") == []
    decide(workspace, "flag", "A", "--void", "--from", "2025-01-01", "--to", "2025-01-01T02:00")
    assert flags(workspace) == {"ok": 142, "invalid": 2}


def test_maintenance_is_quiet_until_it_overruns(workspace):
    store_days(workspace, [10] * 2, "A")
    store_days(workspace, [10] * 5, "BC")
    decide(workspace, "mute", "A", "--from", "2025-01-03", "--to", "2025-01-04")
    run_on(workspace, 3)
    run_on(workspace, 4)
    assert changes(workspace, "silence") == []
    run_on(workspace, 5)
    assert changes(workspace, "silence") == ["open"]


def test_a_replay_equals_its_days_run_one_by_one_and_can_be_repeated(workspace):
    store_days(workspace, [10, 12, 40, 90, 10, 10, 10])
    for day in range(1, 8):
        run_on(workspace, day + 7 / 24)
    said = "SELECT created, rule, change, body FROM alerts WHERE {} rehearsal ORDER BY id".format
    for _ in range(2):
        list(replay(workspace, START.date() + DAY, START.date() + 7 * DAY, forecasts=False))
        assert sql(workspace, said("")) == sql(workspace, said("NOT"))
    period = ["--from", "2025-01-02", "--to", "2025-01-08"]
    assert "escalate" in airwatch("-w", workspace.root, "replay", *period).stdout


def test_evidentlys_page_is_kept_for_a_drift(workspace):
    planted = (NOON - 3 * HOUR).isoformat()
    source = f'[[sources]]\ntype = "simulated"\nstations = 8\ndays = 250\nplanted_at = "{planted}"'
    run = live_run(configure(workspace, source), NOON)
    pull(run, run.config.sources[1])
    detect_drift(run)
    [page] = (workspace.reports / "drift").iterdir()
    assert "no2-sim-07" in page.name
    assert "Wasserstein" in page.read_text()
