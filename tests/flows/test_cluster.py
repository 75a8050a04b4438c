"""Training on a real Dask scheduler and two workers."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from distributed import Client

from airwatch.clock import DAY
from airwatch.new_workspace import create
from airwatch.steps.models import issue_forecasts, refresh_models
from airwatch.steps.pull import pull
from airwatch.workspace import Workspace
from tests.servers import background, free_port, wait_for
from tests.support import NOON, airwatch, configure, live_run, sql

DAILY = "run", "daily", "--as-of", NOON.isoformat()
FORECASTS = "SELECT * EXCLUDE (rehearsal) FROM forecasts ORDER BY ALL"


@contextmanager
def cluster(folder, workers):
    """Yield the scheduler's address, a client, and the workers' processes by name."""
    port = free_port()
    address, quiet = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    quiet += ["--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(name, *arguments):
            return stack.enter_context(background("dask", *arguments, *quiet, log=folder / name))

        start("scheduler", "scheduler", "--port", port)
        options = "worker", address, "--nthreads", 1, "--no-nanny", "--name"
        processes = {name: start(name, *options, name) for name in workers}
        client = stack.enter_context(Client(address, timeout=120, set_as_default=False))
        wait_for(lambda: len(client.nthreads()) == len(workers))
        yield address, client, processes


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
    issue_forecasts(run, refresh_models(run))
    return sql(workspace, FORECASTS)


def on_cluster(loaded, folder, address):
    workspace = Workspace(shutil.copytree(loaded.root, folder / "city"))
    return configure(workspace, f'[dask]\nscheduler = "{address}"')


def test_workers_train_the_same_models_though_one_is_killed(
    loaded, local_forecasts, prefect_server, tmp_path
):
    with cluster(tmp_path, ["one", "two"]) as (address, client, processes):
        workspace = on_cluster(loaded, tmp_path, address)
        with ThreadPoolExecutor() as pool:
            run = pool.submit(airwatch, "-w", workspace.root, *DAILY, env=prefect_server)
            wait_for(lambda: run.done() or len(training(client)) == 2)
            assert not run.done(), run.result().stdout
            processes["one"].kill()
            assert "10 trained" in run.result().stdout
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


def test_a_scheduler_that_is_down_is_named_and_the_work_is_done_here(monkeypatch):
    from tasks import cluster as module

    monkeypatch.setattr(module, "CONNECT_SECONDS", 1)
    problems = []
    with module.workers(f"127.0.0.1:{free_port()}", problems.append) as workers:
        assert [workers.submit(abs, -n)() for n in (1, 2)] == [1, 2]
    assert len(problems) == 1
    assert "its scheduler does not answer" in problems[0]
