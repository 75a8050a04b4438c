"""The plain baseline: the daily job as a competent user would script it with the same libraries.

Usage: python -m benchmarks.plain DATABASE STATIONS. It imports nothing of airwatch, and prints the
seconds that its stations took. It pulls no data, and writes no alert or page.
"""

import sys
import time

import duckdb
import great_expectations as gx
import numpy as np
import pandas as pd
from evidently import Report
from evidently.presets import DataDriftPreset
from great_expectations.data_context.types.base import ProgressBarsConfig
from minisom import MiniSom
from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

POLLUTANTS = ["pm25", "pm10", "no2", "o3", "so2", "co"]
WEATHER = ["temperature", "humidity", "wind_speed"]


def read_history(database: str, stations: int) -> dict[str, pd.DataFrame]:
    """Return the first stations' readings, each as hours by parameters."""
    with duckdb.connect(database, read_only=True) as con:
        readings = con.execute(
            """SELECT station, parameter, start, value FROM readings
            WHERE station IN (SELECT station FROM stations ORDER BY station LIMIT ?)""",
            [stations],
        ).df()
    return {
        station: rows.pivot(index="start", columns="parameter", values="value").asfreq("h")
        for station, rows in readings.groupby("station")
    }


def validate(hours: pd.Series, definition) -> pd.Series:
    suite = gx.ExpectationSuite(
        "readings",
        [
            gx.expectations.ExpectColumnValuesToNotBeNull(column="value", mostly=0.75),
            gx.expectations.ExpectColumnValuesToBeBetween(
                column="value", min_value=0, max_value=1e5
            ),
        ],
    )
    batch = definition.get_batch({"dataframe": hours.to_frame("value")})
    return hours if batch.validate(suite).success else hours.where(hours.between(0, 1e5))


def forecast(station: pd.DataFrame, pollutant: str, unseen: int = 1) -> pd.Series:
    """Forecast each of the last `unseen` days from the week before it, the weather and the date."""
    days = station.resample("D").mean().where(station.resample("D").count() >= 18)
    inputs = pd.DataFrame({f"lag {n}": days[pollutant].shift(n) for n in range(1, 8)})
    inputs[WEATHER] = days[WEATHER].shift(1)
    angle = 2 * np.pi * days.index.dayofyear / 365.25
    inputs = inputs.ffill().assign(
        sine=np.sin(angle), cosine=np.cos(angle), weekend=days.index.dayofweek >= 5
    )
    past = inputs.assign(target=days[pollutant]).iloc[:-unseen].dropna()
    model = TransformedTargetRegressor(
        make_pipeline(StandardScaler(), SVR()), transformer=StandardScaler()
    ).fit(past.drop(columns="target"), past["target"])
    return pd.Series(model.predict(inputs.iloc[-unseen:]), days.index[-unseen:])


def kind_of_day(hours: pd.Series) -> tuple[int, int]:
    """Map the days' profiles, and return the node of the last."""
    profiles = hours.groupby([hours.index.normalize(), hours.index.hour]).mean().unstack()
    rows = StandardScaler().fit_transform(profiles.interpolate(axis=1).dropna())
    som = MiniSom(8, 8, rows.shape[1], sigma=2, random_seed=0)
    som.train(rows, 10, use_epochs=True, random_order=True)
    return som.winner(rows[-1])


def has_drifted(hours: pd.Series) -> bool:
    values = hours.dropna().to_frame("value")
    fortnight = values.index > values.index[-1] - pd.Timedelta(days=14)
    result = Report([DataDriftPreset()]).run(values[fortnight], values[~fortnight])
    return bool(result.dict()["metrics"][0]["value"]["count"])


@task(cache_policy=NO_CACHE)
def watch(station: pd.DataFrame, pollutant: str, definition) -> tuple:
    hours = validate(station[pollutant], definition)
    today = forecast(station.assign(**{pollutant: hours}), pollutant).iloc[-1]
    return today, kind_of_day(hours), has_drifted(hours)


@flow(name="plain")
def daily(database: str, stations: int) -> float:
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("plain").add_dataframe_asset("series")
    definition = asset.add_batch_definition_whole_dataframe("whole")
    began = time.perf_counter()
    for name, station in read_history(database, stations).items():
        for pollutant in POLLUTANTS:
            print(name, pollutant, *watch(station, pollutant, definition), file=sys.stderr)
    return time.perf_counter() - began


if __name__ == "__main__":
    print(daily(sys.argv[1], int(sys.argv[2])))
