import json
import shutil
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
from sklearn.metrics import root_mean_squared_error

from airwatch.clock import DAY, Moment
from airwatch.events.event import Event
from airwatch.forecast import Forecaster
from airwatch.new_workspace import create
from airwatch.steps.data import load_data
from airwatch.steps.models import inputs_of, issue_forecasts, label_days, refresh_forecasters
from airwatch.steps.pull import pull
from airwatch.steps.trainer import Trainer
from airwatch.store import events, models
from airwatch.workspace import Workspace
from tests.support import NOON, airwatch, command, configure, live_run, readings, rows, sql, store


def run_models(workspace, as_of, **options):
    run = live_run(workspace, as_of, **options)
    issue_forecasts(refresh_forecasters(data := load_data(run)))
    label_days(data)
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


def test_a_forecaster_of_format_1_is_retrained_without_a_problem(tmp_path):
    command("restore", Path(__file__).parents[1] / "formats" / "1.zip", tmp_path)
    workspace = Workspace(tmp_path)
    run_models(workspace, datetime(2025, 4, 1, 5, tzinfo=UTC))
    assert latest(workspace)["reason"] == "the stored model could not be loaded"


def test_a_rehearsal_leaves_the_live_models_alone(trained):
    run_models(trained, NOON + DAY, rehearsal=True)
    assert sql(trained, "SELECT max(version) FROM models WHERE NOT rehearsal") == [(1,)]


def test_too_little_history_says_so_and_publishes_a_labelled_baseline(workspace):
    store(workspace, readings(range(10, 70), NOON - 2.5 * DAY))
    run = run_models(workspace, NOON)
    assert sql(workspace, "SELECT count(*) FROM forecasts WHERE model LIKE 'baseline%'") == [(3,)]
    assert any("baseline" in line for line in run.lines["Models"])


def test_each_forecast_has_its_probabilities_its_driver_and_later_its_truth(trained):
    row = rows(trained, "FROM forecasts WHERE parameter = 'pm25' AND lead = 1 ORDER BY station")[0]
    level = live_run(trained, NOON).alert_level
    assert row["threshold"] == pytest.approx({3: 35.5, 4: 55.5}[level])  # the US table
    assert row["probability"] == row["probabilities"][level - 1]
    assert row["probabilities"] == sorted(row["probabilities"], reverse=True)
    assert "28-day mean" in row["driver"]
    query = f"""SELECT mean FROM daily
        WHERE (station, parameter, day) = ('{row["station"]}', 'pm25', '{row["day"]}'::DATE)"""
    assert [(row["observed"],)] == sql(trained, query)
    unrated = "SELECT DISTINCT probability, probabilities FROM forecasts WHERE parameter = 'o3'"
    assert sql(trained, f"{unrated} AND statistic = 'mean'") == [(None, None)]


def test_a_pinned_model_goes_back_to_its_training_and_stays_there(trained):
    name = "forecast pm25 mean"

    def models_command(*arguments, **options):
        return airwatch("-w", trained.root, "models", *arguments, **options)

    with trained.database.write() as con:
        first = models.current(con, Moment(NOON))[name]
        for n in range(1, 8):
            later = replace(first, trained=NOON + DAY, state=b"a later training")
            models.save(con, later, Moment(NOON + n * DAY))
    models_command(name, "--pin", 1)
    run = live_run(trained, NOON + 35 * DAY)
    trainer, inputs = Trainer(run, force=True), inputs_of(run, load_data(run).recent)
    trainer.refresh(name, ["pm25"], inputs, pytest.fail, Forecaster.from_state)()
    with trained.database.write() as con:
        trainer.save(con)
    listed = json.loads(models_command(name, "-o", "json").stdout)
    assert [row["action"] for row in listed[-2:]] == ["pinned", "updated"]
    assert (latest(trained)["trained"], listed[-1]["pinned"]) == (NOON, True)
    models_command(name, "--unpin")
    assert not latest(trained)["pinned"]
    assert "is not kept" in models_command(name, "--pin", 99, status=1).stderr
    assert "No live model" in models_command("other", "--pin", 1, status=1).stderr


def test_issued_forecasts_are_scored_once_the_truth_is_in(trained):
    done = airwatch("-w", trained.root, "models", "forecast no2 mean", "--issued", "-o", "json")
    pairs = sql(
        trained,
        """SELECT forecast, mean FROM store.forecasts JOIN daily USING (station, parameter, day)
        WHERE parameter = 'no2' AND statistic = 'mean' AND lead = 2""",
    )
    second = json.loads(done.stdout)[1]
    assert (second["lead"], second["rows"]) == (2, 3)
    assert second["rmse"] == pytest.approx(
        root_mean_squared_error(*zip(*pairs, strict=True)), abs=0.05
    )


@pytest.mark.parametrize("meanwhile", ["pinned", "trained"])
def test_an_update_undoes_no_pin_or_training_made_while_it_ran(trained, meanwhile):
    name, run = "forecast pm25 mean", live_run(trained, NOON + DAY)
    trainer, inputs = Trainer(run, force=False), inputs_of(run, load_data(run).recent)
    trainer.refresh(name, ["pm25"], inputs, pytest.fail, Forecaster.from_state)()
    with trained.database.write() as con:
        if meanwhile == "pinned":
            models.pin(con, name, 1)
        else:
            models.save(con, replace(trainer.stored[name], trained=NOON + DAY), run.moment)
        trainer.save(con)
    assert (latest(trained)["version"], latest(trained)["action"]) == (2, meanwhile)
