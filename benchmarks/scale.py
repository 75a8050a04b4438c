"""Whole commands on simulated networks of 12 to 1,000 stations, against a running Prefect server.

Usage: python -m benchmarks.scale [small|country|history|dask]. Runs are rehearsals, so
that they can be a day apart. `country` needs 4 GB of disk and ten minutes.
"""

import compileall
import os
import pickle
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

from airwatch.clock import DAY
from airwatch.forecast import Inputs, fit
from airwatch.new_workspace import create
from airwatch.steps.archive import Archive
from airwatch.workspace import Workspace
from benchmarks.common import best_of, cost, processor_seconds, record, run_parts
from tests.cluster import cluster
from tests.servers import prefect_server
from tests.support import configure

TODAY = datetime(2025, 3, 10, 7, tzinfo=UTC)
YEARS = 3 * 365
# The libraries that the same run imports. Apprise is not among them, since nothing is sent.
FLOOR = """
import duckdb, evidently, great_expectations, jinja2, minisom, pandas, prefect, sklearn.svm
import skops.io
prefect.flow(lambda: None, name="floor")()
"""


@dataclass(frozen=True)
class Process:
    seconds: float
    gigabytes: float
    output: str


def python(*arguments: object) -> Process:
    log, began = Path(SCRATCH, "log"), time.perf_counter()
    with log.open("w") as errors:
        command = [sys.executable, *map(str, arguments)]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True)
        output, (_, status, usage) = process.stdout.read(), os.wait4(process.pid, 0)
    assert not status, output + log.read_text()
    return Process(time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9, output)


def daily(root: Path, as_of: datetime = TODAY) -> Process:
    return python("-m", "airwatch", "-w", root, "run", "daily", "--as-of", as_of.isoformat())


@cache
def network(stations: int, days: int = YEARS) -> tuple[Path, Process]:
    """Return a workspace as of yesterday, and the first run, which loaded and trained it."""
    workspace, _ = create(Path(mkdtemp(dir=SCRATCH)), "UTC")
    configure(workspace, f'[[sources]]\ntype = "simulated"\nstations = {stations}\ndays = {days}')
    return workspace.root, daily(workspace.root, TODAY - DAY)


def next_run(stations: int, days: int = YEARS, retrain: bool = False) -> Process:
    """Run today on a copy, which pulls a day of readings."""
    with TemporaryDirectory(dir=SCRATCH) as folder:
        root = shutil.copytree(network(stations, days)[0], Path(folder, "copy"))
        if retrain:
            configure(Workspace(root), "[models]\nmax_age_days = 1")
        done = daily(root)
    assert f"Forecasters: 8 {'trained' if retrain else 'updated'}" in done.output, done.output
    return done


def quickest(times: int, *works) -> list[float]:
    """Return each process's shortest time. They take turns, so that all meet any load."""
    return np.min([[work().seconds for work in works] for _ in range(times)], axis=0).tolist()


def small() -> None:
    root, _ = network(12)
    cost(
        "A daily run on 12 stations",
        *quickest(3, lambda: python("-c", FLOOR), lambda: next_run(12)),
    )
    for command in (["status"], ["forecast"], ["sql", "SELECT count(*) FROM daily"]):
        works = ("-c", "import duckdb"), ("-m", "airwatch", "-w", root, *command)
        cost(f"`airwatch {command[0]}`", *best_of(15, *(lambda w=w: python(*w) for w in works)))


def country() -> None:
    (_, hundred), (root, first) = network(100), network(1000)
    cost("Loading and training 1,000 stations", hundred.seconds, first.seconds)
    days = [next_run(100), next_run(1000), next_run(100), next_run(1000, retrain=True)]
    tenth = min(days[0], days[2], key=lambda each: each.seconds)
    cost("A daily run on 1,000 stations", tenth.seconds, days[1].seconds)
    seconds, memory = days[1].seconds - tenth.seconds, days[1].gigabytes - tenth.gigabytes
    record("A further station in a daily run", f"{seconds / 0.9:.0f} ms, {memory / 0.9:.1f} MB")
    record("A further station in a first run", f"{(first.seconds - hundred.seconds) / 0.9:.0f} ms")
    with Workspace(root).database.read() as con:
        [(count,)] = con.execute("SELECT count(*) FROM store.measurements").fetchall()
    memory = [f"{each.gigabytes:.1f} GB" for each in (first, days[1], days[3])]
    size = (root / "airwatch.duckdb").stat().st_size / 1e9
    record("1,000 stations", f"{count / 1e6:.0f} million", f"{size:.1f} GB", *memory)


def history() -> None:
    works = (lambda days=days: next_run(100, days) for days in (365, 3650))
    cost("A daily run on ten years of history", *quickest(3, *works))


def dask() -> None:
    """The two workers share this machine's cores, so they show the overhead more than the gain."""
    here = network(100)[0]
    there = shutil.copytree(here, Path(SCRATCH, "spread"))
    year = ["--from", (TODAY - 367 * DAY).date(), "--to", (TODAY - 3 * DAY).date()]
    commands = {
        "Retraining on two Dask workers": ["run", "retrain", "--dry-run", "--as-of", TODAY.date()],
        "A year's backtest on two Dask workers": ["backtest", "--parameter", "pm25", *year],
    }
    past = Inputs(Archive(Workspace(here).database, TODAY - DAY).training_history(TODAY - DAY))
    seconds = processor_seconds(lambda: fit(past, "pm25", "mean"), 1)
    megabytes = len(pickle.dumps(past.history)) / 1e6
    record("Fitting one forecaster", f"{seconds:.1f} s, from {megabytes:.0f} MB of history")
    with cluster(Path(SCRATCH), ["one", "two"]) as (address, *_):
        configure(Workspace(there), f'[dask]\nscheduler = "{address}"')
        for work, command in commands.items():
            runs = (partial(python, "-m", "airwatch", "-w", r, *command) for r in (here, there))
            cost(work, *quickest(2, *runs))


if __name__ == "__main__":
    for package in ("airwatch", "flows", "tasks"):  # as an installer would
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    with TemporaryDirectory() as SCRATCH, prefect_server(Path(mkdtemp(dir=SCRATCH))) as client:
        os.environ.update(client)
        # A child's peak memory counts its parent's, so `country` comes before this one grows.
        run_parts(small, country, history, dask)
