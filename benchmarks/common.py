"""What the benchmarks share."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from airwatch.errors import AirwatchError
from airwatch.new_workspace import create
from airwatch.sources.files import ReadOptions, read_stations
from airwatch.steps.ingest import Ingest
from airwatch.store import stations
from airwatch.workspace import Workspace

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


def real_workspace(city: str, folder: Path) -> Workspace:
    """Return a new workspace that holds one of the public networks."""
    zone, files, places = CITIES[city]
    workspace, _ = create(folder, zone)
    for _, receipt in Ingest(workspace).files(files, ReadOptions(zone)):
        if isinstance(receipt, AirwatchError):
            raise receipt
    if places:
        with workspace.database.write() as con:
            listed = read_stations(DATA / places)
            stations.save(con, listed[listed["station"].isin(stations.with_readings(con))])
    return workspace
