"""The forecasts' accuracy on the test years, and their speed beside scikit-learn and statsforecast.

python -m benchmarks.forecasts accuracy [beijing | mexico]
python -m benchmarks.forecasts validation [beijing | mexico]    (earlier days, to choose on)
python -m benchmarks.forecasts svr arima    (ARIMA_PYTHON features a Python that has statsforecast)
"""

import sys
import time
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import root_mean_squared_error
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

from airwatch.clock import DAY, day_start
from airwatch.forecast import Inputs, PooledSVR
from airwatch.forecast.candidates import RIDGE_PENALTY
from airwatch.forecast.estimators import SVR_COST
from airwatch.forecast.feature_matrix import Group
from airwatch.forecast.windows import root
from airwatch.steps.backtest import backtest
from airwatch.store import history
from airwatch.timeseries.history import History
from airwatch.workspace import Workspace
from benchmarks.common import peer, race, real_workspace

PERIODS = {
    "beijing": (date(2016, 3, 1), date(2017, 2, 28)),
    "mexico": (date(2010, 1, 1), date(2010, 12, 31)),
}
VALIDATION = {  # the last issue's third day is still before the test year
    "beijing": (date(2015, 3, 1), date(2016, 2, 27)),
    "mexico": (date(2009, 5, 1), date(2009, 12, 29)),
}
TARGETS = {
    "beijing": [("pm25", "mean"), ("no2", "mean"), ("o3", "max_8h")],
    "mexico": [("o3", "max_8h"), ("no2", "mean"), ("pm10", "mean")],
}
SHOWN = ["lead", "persistence_rmse", "rmse_over_persistence", "rmse_over_climatology", "coverage"]
SHOWN += ["coverage_top_tenth", "csi", "mqi_f"]
ROWS = 20_000
ARIMA_SAMPLE = 6  # of the fits, one for each station and training
ARIMA = """
import glob, time, numpy as np
from statsforecast.models import AutoARIMA
series = [np.loadtxt(name) for name in glob.glob("*.txt")]
AutoARIMA().fit(series[0][:60])
start = time.process_time()
for values in series:
    AutoARIMA().fit(values).predict(3)
print(time.process_time() - start)
"""


def accuracy(workspace: Workspace, city: str, period: tuple[date, date]) -> None:
    for target in TARGETS[city]:
        threshold = 75 if target[0] == "pm25" else None
        done = backtest(workspace, target, *period, hour=0, threshold=threshold)
        print(
            city, *target, done.forecasts["model"].value_counts(normalize=True).round(2).to_dict()
        )
        print(done.scores.filter(SHOWN).round(3).to_string(index=False), flush=True)


def svr(workspace: Workspace) -> None:
    """Both learn lead 1 of Beijing's PM2.5 and PM10 means, and are scored on the later rows."""
    inputs = Inputs(load(workspace, PERIODS["beijing"][0]))
    stations, first = inputs.history.stations.index, inputs.history.daily["pm25"]["mean"].index[0]
    tables = []
    for parameter in ("pm25", "pm10"):
        matrix = inputs.feature_matrix((parameter, "mean"), first, 0, stations)
        features = [
            f for f in matrix.features if not f.lead and f.group is not Group.OTHER_POLLUTANTS
        ]
        target = (root(matrix.observed[:, 0]) - root(matrix.mean_28d)) / matrix.scale
        tables.append(
            pd.DataFrame(matrix.columns(features), matrix.issue_day).assign(target=target)
        )
    table = pd.concat(tables).dropna(subset="target").sort_index(kind="stable")
    y = table.pop("target").to_numpy()
    y = y / y[:ROWS].std()
    X = np.nan_to_num(StandardScaler().fit(table[:ROWS].to_numpy()).transform(table.to_numpy()))

    def timed(model: SVR | PooledSVR) -> tuple[float, float]:
        start = time.process_time()
        forecast = model.fit(X[:ROWS], y[:ROWS]).predict(X[ROWS:])
        return time.process_time() - start, root_mean_squared_error(y[ROWS:], forecast)

    print(f"{ROWS} rows by {X.shape[1]} inputs, scored on {len(y) - ROWS}")
    rows_per_day = ROWS / table.index[:ROWS].nunique()
    for C, work in (
        (SVR_COST / rows_per_day, "An SVR on 20,000 rows"),
        (0.05, "The same at C 0.05"),
    ):
        theirs = timed(SVR(C=C, epsilon=0.2, gamma=0.5 / X.shape[1]))
        ours = timed(
            PooledSVR(
                C=C, epsilon=0.2, gamma=0.5, alpha=RIDGE_PENALTY * rows_per_day, max_rows=ROWS
            )
        )
        race(work, theirs[0], ours[0], f"RMSE {ours[1] / theirs[1]:.3f} of the peer's")


def arima(workspace: Workspace) -> None:
    first, last = PERIODS["beijing"]
    start = time.process_time()
    trainings = backtest(workspace, ("pm25", "mean"), first, last, hour=0).trainings
    ours = time.process_time() - start

    daily = load(workspace, last).daily["pm25"]["mean"].interpolate(limit_direction="both")
    ends = pd.date_range(first, last, periods=ARIMA_SAMPLE).normalize()
    columns = np.linspace(0, daily.shape[1] - 1, ARIMA_SAMPLE, dtype=int)
    series = [daily.iloc[:, n][: end - DAY][-1095:] for n, end in zip(columns, ends, strict=True)]
    tables = {f"series{n}": values.to_numpy() for n, values in enumerate(series)}
    if (found := peer("ARIMA_PYTHON", sys.executable, ARIMA, **tables)) is not None:
        fits = trainings * daily.shape[1]
        race("A year's backtest of Beijing's PM2.5", fits * found[0] / ARIMA_SAMPLE, ours)


def load(workspace: Workspace, until: date) -> History:
    with workspace.database.read() as con:
        return history.load(con, day_start(until, workspace.config.timezone), 1500)


def main(what: str = "accuracy", *arguments: str) -> None:
    with TemporaryDirectory() as folder, threadpool_limits(1):
        if periods := {"accuracy": PERIODS, "validation": VALIDATION}.get(what):
            for city in arguments or periods:
                accuracy(real_workspace(city, Path(folder, city)), city, periods[city])
        else:
            workspace = real_workspace("beijing", Path(folder))
            for part in (what, *arguments):
                {"svr": svr, "arima": arima}[part](workspace)


if __name__ == "__main__":
    main(*sys.argv[1:])
