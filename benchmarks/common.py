"""What the benchmarks share."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from airwatch.errors import AirwatchError
from airwatch.new_workspace import create
from airwatch.sources.files import ReadOptions, read_stations
from airwatch.steps.ingest import Ingest
from airwatch.store import stations
from airwatch.workspace import Workspace

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
DATA = Path(os.environ.get("AIRWATCH_TEST_DATA", Path(__file__).parents[2] / "shared")) / "data"
BEIJING = sorted(DATA.glob("beijing/PRSA_*.csv.gz"))
MEXICO = sorted(DATA.glob("mexico-city/20[01][09]*.xls*"))
CITIES = {
    "beijing": ("Asia/Shanghai", BEIJING, "beijing/stations.csv"),
    "mexico": ("Etc/GMT+6", MEXICO, "mexico-city/stations.csv"),
    "germany": (
        "Europe/Berlin",
        [DATA / "germany-pm10/pm10_daily_2005.csv"],
        "germany-pm10/stations.csv",
    ),
    "camp-fire": (
        "America/Los_Angeles",
        [DATA / "camp-fire/pm25_hourly.csv"],
        "camp-fire/stations.csv",
    ),
    "virginia": (
        "America/New_York",
        [DATA / "formats/us-epa/airdata_pm25_virginia_2023.csv.gz"],
        None,
    ),
}


def best_of(times: int, *works: Callable[[], object]) -> list[float]:
    """Return each work's shortest time in seconds. They take turns, so that both meet any load."""

    def seconds(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    rounds = [[seconds(work) for work in works] for _ in range(times)]
    return [min(column) for column in zip(*rounds, strict=True)]


def processor_seconds(work: Callable[[], object], times: int = 3) -> float:
    taken = []
    for _ in range(times):
        start = time.process_time()
        work()
        taken.append(time.process_time() - start)
    return min(taken)


def peer(variable: str, program: str, script: str, **tables: np.ndarray) -> np.ndarray | None:
    """Run a script on one core beside its tables, and return the numbers on its last line."""
    with TemporaryDirectory() as folder:
        Path(folder, "script").write_text(script)
        for name, table in tables.items():
            np.savetxt(Path(folder, f"{name}.txt"), table)
        command = [os.environ.get(variable, program), "script"]
        threads = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"]
        alone = os.environ | dict.fromkeys(threads, "1")
        try:
            done = subprocess.run(
                command, cwd=folder, env=alone, capture_output=True, text=True, check=True
            )
        except (OSError, subprocess.CalledProcessError):
            print(f"Skipped a peer: set {variable} to a program that has it.")
            return None
    return np.array(done.stdout.splitlines()[-1].split(), float)


def record(work: str, *figures: str) -> None:
    """Print a work's figures, and put them in the last cells of its row on the docs page."""
    print(f"{work}: {'; '.join(figures)}", flush=True)
    row = rf"^(\| {re.escape(work)} \|.*?)(?:[^|\n]*\|){{{len(figures)}}}$"
    cells = "".join(f" {figure} |" for figure in figures)
    page, found = re.subn(row, lambda old: old[1] + cells, PAGE.read_text("utf-8"), flags=re.M)
    assert found == 1, f"{PAGE} needs one row for {work!r}"
    PAGE.write_text(page, "utf-8")


def race(work: str, theirs: float, ours: float, note: str = "") -> None:
    """Record a peer's seconds and ours, and how many times as fast we are."""
    record(work, _seconds(theirs), _seconds(ours), f"{theirs / ours:.3g}×{note and '; ' + note}")


def cost(work: str, yardstick: float, ours: float) -> None:
    """Record a yardstick's seconds and ours, and how many times as long we take."""
    record(work, _seconds(yardstick), _seconds(ours), f"{ours / yardstick:.2f}×")


def _seconds(value: float) -> str:
    return f"{value:.3g} s" if value < 1000 else f"{value:,.0f} s"


def run_parts(*parts: Callable[[], None]) -> None:
    """Run the parts that the command line names, or all."""
    named = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or named:
        named[name]()


def real_workspace(city: str, folder: Path, country: str | None = None) -> Workspace:
    """Return a new workspace that holds one of the public networks."""
    zone, files, places = CITIES[city]
    workspace, _ = create(folder, zone, country)
    for _, receipt in Ingest(workspace).files(files, ReadOptions(zone)):
        if isinstance(receipt, AirwatchError):
            raise receipt
    if places:
        with workspace.database.write() as con:
            listed = read_stations(DATA / places)
            stations.save(con, listed[listed["station"].isin(stations.with_readings(con))])
    return workspace
