import numpy as np
import pandas as pd
import pytest

from airwatch.timeseries.history import History

DAYS = pd.date_range("2023-01-01", periods=400)
KINDS = {
    "fresh": {"pm25": 6, "o3": 30, "co": 200},
    "summer": {"pm25": 25, "o3": 130, "co": 450},
    "smog": {"pm25": 160, "o3": 25, "co": 2400},
}


@pytest.fixture(scope="session")
def daily_history():
    """Builds the history of a network that reports only days, from arrays of days by stations."""

    def build(**means):
        daily = {}
        for name, values in means.items():
            table = pd.DataFrame(np.asarray(values, float), DAYS[: len(values)])
            daily[name] = {"mean": table.add_prefix("s").dropna(axis=1, how="all")}
        as_of = (DAYS[0] + pd.Timedelta(days=max(map(len, means.values()), default=0))).tz_localize(
            "UTC"
        )
        return History(as_of.to_pydatetime(), "UTC", pd.DataFrame(), {}, daily)

    return build


@pytest.fixture
def planted():
    """The kind of each of 300 simulated days, and their means at four stations."""
    random = np.random.default_rng(1)
    kinds = pd.Series(random.choice(list(KINDS), 300), DAYS[:300])
    means = {
        name: np.array([[KINDS[kind][name]] for kind in kinds])
        * random.lognormal(0, 0.15, (300, 4))
        for name in ("pm25", "o3", "co")
    }
    return kinds, means


@pytest.fixture(scope="session")
def beijing(shared):
    names = {"PM2.5": "pm25", "PM10": "pm10", "NO2": "no2", "O3": "o3", "SO2": "so2", "CO": "co"}
    rows = pd.concat(map(pd.read_csv, sorted((shared / "data/beijing").glob("PRSA_*.csv.gz"))))
    local = pd.to_datetime(rows[["year", "month", "day", "hour"]]).dt.tz_localize("Asia/Shanghai")
    table = rows.assign(start=local.dt.tz_convert("UTC")).pivot(
        index="start", columns="station", values=list(names)
    )
    hourly = {name: table[column] for column, name in names.items()}
    return History.from_hourly(hourly, pd.DataFrame(), "Asia/Shanghai", table.index[-24])
