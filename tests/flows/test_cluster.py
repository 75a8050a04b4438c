"""Training on a real Dask scheduler and two workers."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed.protocol.pickle import dumps

from airwatch.clock import DAY
from airwatch.new_workspace import create
from airwatch.steps.data import load_data
from airwatch.steps.models import issue_forecasts, label_days, refresh_forecasters
from airwatch.steps.pull import pull
from airwatch.workspace import Workspace
from tests.cluster import cluster
from tests.servers import free_port, wait_for
from tests.support import NOON, airwatch, configure, destination, live_run, sql

DAILY = "run", "daily", "--as-of", NOON.isoformat()
FORECASTS = "SELECT * EXCLUDE (rehearsal) FROM forecasts ORDER BY ALL"


def training(client):
    """Return the names of the workers that are training a model."""
    known = client.scheduler_info()["workers"]
    busy = client.processing().items()
    return [known[at]["name"] for at, keys in busy if any("train" in str(key) for key in keys)]


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    workspace, _ = create(tmp_path_factory.mktemp("loaded") / "city", "UTC")
    workspace = configure(workspace, '[[sources]]\ntype = "simulated"\nstations = 3\ndays = 150')
    pull(live_run(workspace, NOON + 5 * DAY), workspace.config.sources[1])
    return workspace


@pytest.fixture(scope="module")
def local_forecasts(loaded):
    workspace = Workspace(shutil.copytree(loaded.root, loaded.root.with_name("local")))
    run = live_run(workspace, NOON)
    issue_forecasts(refresh_forecasters(load_data(run)))
    label_days(load_data(run))
    return sql(workspace, FORECASTS)


def on_cluster(loaded, folder, address):
    workspace = Workspace(shutil.copytree(loaded.root, folder / "city"))
    return configure(workspace, f'[dask]\nscheduler = "{address}"')


def test_workers_train_the_same_models_though_one_is_killed(
    loaded, local_forecasts, prefect_server, tmp_path
):
    with cluster(tmp_path, ["one", "two"]) as (address, client, processes):
        workspace = on_cluster(loaded, tmp_path, address)
        configure(workspace, destination("chat", "slack://T111/B222/SECRETTOKEN"))
        with ThreadPoolExecutor() as pool:
            run = pool.submit(airwatch, "-w", workspace.root, *DAILY, env=prefect_server)
            wait_for(lambda: run.done() or len(training(client)) == 2)
            assert not run.done(), run.result().stdout
            sent = client.run_on_scheduler(
                lambda dask_scheduler: dumps([t.run_spec for t in dask_scheduler.tasks.values()])
            )
            assert b"sim-01" in sent
            assert b"SECRETTOKEN" not in sent
            processes["one"].kill()
            assert "Forecasters: 8 trained" in run.result().stdout
        assert len(client.nthreads()) == 1
    assert sql(workspace, FORECASTS) == local_forecasts


def test_when_the_last_worker_dies_the_run_trains_by_itself_and_says_so(
    loaded, local_forecasts, prefect_server, tmp_path
):
    with cluster(tmp_path, ["one"]) as (address, client, processes), ThreadPoolExecutor() as pool:
        workspace = on_cluster(loaded, tmp_path, address)
        run = pool.submit(airwatch, "-w", workspace.root, *DAILY, env=prefect_server, status=3)
        wait_for(lambda: run.done() or training(client))
        processes["one"].kill()
        assert f"Dask at {address}: it has no workers" in run.result().stdout
    assert sql(workspace, FORECASTS) == local_forecasts


def test_a_backtest_with_no_prefect_server_fits_on_both_workers_as_it_would_here(loaded, tmp_path):
    def backtest(workspace, file):
        days = "--from", "2025-01-20", "--to", "2025-03-05"
        arguments = "backtest", "--parameter", "no2", *days, "--save", tmp_path / file
        airwatch("-w", workspace.root, *arguments)
        return (tmp_path / file).read_text()

    with cluster(tmp_path, ["one", "two"]) as (address, client, _):
        client.get_task_stream()  # starts the record
        spread = backtest(on_cluster(loaded, tmp_path, address), "spread.csv")
        fits = [job for job in client.get_task_stream() if "train" in str(job["key"])]
    assert len({job["worker"] for job in fits if job["status"] == "OK"}) == 2
    assert spread == backtest(loaded, "local.csv")


def test_a_scheduler_that_is_down_is_named_and_the_work_is_done_here(monkeypatch):
    from tasks import cluster as module

    monkeypatch.setattr(module, "CONNECT_SECONDS", 1)
    problems = []
    with module.workers(f"127.0.0.1:{free_port()}", problems.append) as workers:
        assert [workers.submit(abs, -n)() for n in (1, 2)] == [1, 2]
    assert len(problems) == 1
    assert "its scheduler does not answer" in problems[0]
