import shutil

import pytest

from airwatch.clock import DAY
from airwatch.events import Event
from airwatch.new_workspace import create
from airwatch.steps.models import issue_forecasts, refresh_models
from airwatch.steps.pull import pull
from airwatch.store import events
from airwatch.workspace import Workspace
from tests.support import NOON, configure, live_run, readings, rows, sql, store


def run_models(workspace, as_of, **options):
    run = live_run(workspace, as_of, **options)
    issue_forecasts(run, refresh_models(run))
    assert not run.problems
    return run


def latest(workspace, name="forecast pm25 mean"):
    return rows(workspace, f"FROM models WHERE name = '{name}' ORDER BY version DESC")[0]


@pytest.fixture(scope="module")
def trained_once(tmp_path_factory):
    workspace, _ = create(tmp_path_factory.mktemp("trained"), "UTC")
    workspace = configure(workspace, '[[sources]]\ntype = "simulated"\nstations = 3\ndays = 400')
    pull(live_run(workspace, NOON + 40 * DAY), workspace.config.sources[1])
    run_models(workspace, NOON)
    return workspace


@pytest.fixture
def trained(trained_once, tmp_path):
    return Workspace(shutil.copytree(trained_once.root, tmp_path / "copy"))


def test_each_version_records_its_window_and_scores(trained):
    for name in ("forecast pm25 mean", "regimes", "clusters"):
        version = latest(trained, name)
        assert (version["action"], version["reason"]) == ("trained", "there was no model")
        assert version["data_from"] < version["data_to"] < NOON.date()
        assert len(version["scores"]) > 10
    query = "SELECT count(*) FROM forecasts WHERE statistic = 'mean' AND forecast < upper"
    assert sql(trained, query) == [(3 * 6 * 3,)]


def test_a_repeated_run_adds_no_row_and_the_next_day_updates(trained):
    counts = " UNION ALL ".join(
        f"SELECT count(*) FROM {v}" for v in ("models", "forecasts", "regimes")
    )
    before = sql(trained, counts)
    run_models(trained, NOON)
    assert sql(trained, counts) == before
    run_models(trained, NOON + DAY)
    assert sql(trained, "SELECT DISTINCT action FROM models WHERE version = 2") == [("updated",)]


def test_an_old_model_is_retrained(trained):
    run_models(trained, NOON + 30 * DAY)
    assert latest(trained)["reason"] == "the model was old"


def test_drift_retrains_only_the_models_it_touches(trained):
    run = live_run(trained, NOON + DAY)
    found = {"detected": run.moment.as_of, "seen": run.moment.as_of}
    with trained.database.write() as con:
        events.save(con, [Event("drift", None, "pm25", NOON, None, "", **found)], run.moment)
    run_models(trained, NOON + DAY)
    assert latest(trained)["reason"] == "its inputs or its errors drifted"
    assert latest(trained, "forecast co mean")["action"] == "updated"


def test_a_damaged_model_is_retrained(trained):
    with trained.database.write() as con:
        con.execute("UPDATE store.models SET state = 'junk'::BLOB WHERE name = 'regimes'")
    run_models(trained, NOON)
    assert latest(trained, "regimes")["reason"] == "the stored model could not be loaded"


def test_a_rehearsal_leaves_the_live_models_alone(trained):
    run_models(trained, NOON + DAY, rehearsal=True)
    assert sql(trained, "SELECT max(version) FROM models WHERE NOT rehearsal") == [(1,)]


def test_too_little_history_says_so_and_publishes_a_labelled_baseline(workspace):
    store(workspace, readings(range(10, 70), NOON - 2.5 * DAY))
    run = run_models(workspace, NOON)
    assert sql(workspace, "SELECT count(*) FROM forecasts WHERE model LIKE 'baseline%'") == [(3,)]
    assert any("baseline" in line for line in run.lines["Models"])
