"""Importing Beijing, beside pandas and an upsert. Both validate with the same suites."""

from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import duckdb
import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig

from airwatch.new_workspace import create
from airwatch.quality.validation import load_expectations
from airwatch.sources.files import ReadOptions
from airwatch.steps.ingest import Ingest
from benchmarks.common import BEIJING, best_of, race

NAMES = {
    "PM2.5": "pm25", "PM10": "pm10", "SO2": "so2", "NO2": "no2", "CO": "co", "O3": "o3",
    "TEMP": "temperature", "PRES": "pressure", "DEWP": "dew_point", "RAIN": "rain",
    "WSPM": "wind_speed",
}  # fmt: skip


def with_pandas(folder: Path) -> None:
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("files").add_dataframe_asset("file")
    definition = asset.add_batch_definition_whole_dataframe("whole")
    suite = gx.ExpectationSuite("s", [e for e in load_expectations() if e.column in NAMES.values()])
    with duckdb.connect(folder / "airwatch.duckdb") as con:
        con.execute(
            """CREATE TABLE readings (station TEXT, start TIMESTAMPTZ, parameter TEXT, value DOUBLE,
            PRIMARY KEY (station, parameter, start))"""
        )
        for file in BEIJING:
            wide = pd.read_csv(file).rename(columns=NAMES)
            local = pd.to_datetime(wide[["year", "month", "day", "hour"]])
            wide["start"] = local.dt.tz_localize("Asia/Shanghai")
            definition.get_batch({"dataframe": wide}).validate(suite)
            con.register("long", wide.melt(["station", "start"], list(NAMES.values())).dropna())
            con.execute("INSERT OR REPLACE INTO readings FROM long")


def with_airwatch(folder: Path) -> None:
    workspace, _ = create(folder, "Asia/Shanghai")
    list(Ingest(workspace).files(BEIJING, ReadOptions("Asia/Shanghai")))


def main() -> None:
    with TemporaryDirectory() as scratch:
        folders = {}

        def trial(load):
            folders[load] = Path(mkdtemp(dir=scratch))
            load(folders[load])

        loads = with_pandas, with_airwatch
        times = best_of(3, *(lambda load=load: trial(load) for load in loads))
        sizes = []
        for load in loads:
            file = folders[load] / "airwatch.duckdb"
            with duckdb.connect(file, read_only=True) as con:
                [(count,)] = con.execute("SELECT count(*) FROM readings").fetchall()
            sizes.append(file.stat().st_size / count)
        race("Importing Beijing", *times, f"{sizes[1]:.1f} bytes a reading, against {sizes[0]:.0f}")


if __name__ == "__main__":
    main()
