"""Results of R's dlnm, of Bhaskaran et al. (2013), Armstrong et al. (2014) and WHO's AirQ+."""

from pathlib import Path

import pandas as pd
import pytest

from airwatch.studies.health import timeseries

CHICAGO = "timeseries --errors quasi --date date --outcome death"
LONDON = "timeseries --errors quasi --date date --outcome numdeaths --exposure ozone"
WEATHER = "--temperature temperature --temperature-form"


@pytest.fixture(autouse=True)
def main_model_only(monkeypatch):
    monkeypatch.setattr(timeseries, "sensitivity", lambda *_: {})


def risk(row):
    return pytest.approx([row["rr"], row["lower"], row["upper"]], abs=1e-6)


def by_lag():
    return list(pd.read_csv(Path("health-reports/health-timeseries/table-2.csv"))["rr"])


def test_chicago_pm10_over_15_lags(run, data):
    (row,) = run(
        f"{CHICAGO} --exposure pm10 --temperature temp --lag 0-15 --form poly:4 --season spline:98",
        data / "chicago_nmmaps.csv",
    )
    assert risk(row) == [0.9997563, 0.9916871, 1.0078911]
    assert (row["days"], row["dispersion"]) == (3505, pytest.approx(1.2939224, abs=1e-5))
    expected = [1.0011313, 1.0015667, 1.0015242, 1.0001005, 0.9989749, 0.9997307]
    assert [by_lag()[n] for n in (0, 1, 2, 5, 10, 15)] == pytest.approx(expected, abs=1e-6)


def test_chicago_summer_ozone(run, data):
    (row,) = run(
        f"{CHICAGO} --exposure o3 --months 6-9 --lag 0-5 --form above:40.3 --season spline:3 "
        "--adjust doy=spline:4 --temperature temp --temperature-form",
        "outside:15,25 lags:0-10 strata:2,6",
        data / "chicago_nmmaps.csv",
    )
    assert risk(row) == [1.047313, 1.004775, 1.091652]
    assert row["days"] == 1568


def test_chicago_temperature_surface(run, data):
    rows = run(
        f"{CHICAGO} --exposure temp --season spline:98 --reference 21 --at -20 --at 0 --at 33",
        *["--form", "knots:-11.666667,3.333333,18.333333 lags:0-30 lagspline:5"],
        *["--adjust", "pm10=lags:0-1 mean", data / "chicago_nmmaps.csv"],
    )
    assert risk(rows[0]) == [1.1827956, 1.0259582, 1.3636087]
    assert risk(rows[1]) == [1.1173374, 1.0343681, 1.2069618]
    assert risk(rows[2]) == [1.9790951, 1.4254926, 2.7476938]
    assert rows[0]["days"] == 4649


SEASON = "--no-weekday --season bspline:35"
CROSSOVER = f"--design case-crossover {WEATHER} linear"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--no-weekday --season 0", [0.990680, 0.987256, 0.994116]),
        (SEASON, [1.006630, 1.003481, 1.009790]),
        (f"{SEASON} {WEATHER} deciles", [1.002664, 0.999427, 1.005911]),
        (f"{CROSSOVER} --errors poisson", [1.003391, 1.000255, 1.006536]),
        (CROSSOVER, [1.003391, 0.999721, 1.007073]),
        (f"{CROSSOVER} --errors poisson --autocorrelation", [1.002665, 0.999533, 1.005807]),
        (f"{CROSSOVER} --autocorrelation", [1.002665, 0.999151, 1.006191]),
    ],
)
def test_london(run, data, options, expected):
    assert risk(*run(f"{LONDON} {options}", data / "london_2002_2006.csv")) == expected


def test_london_lags(run, data):
    def fit(options, temperature):
        command = f"{LONDON} {SEASON} {options} {WEATHER}"
        return run(command, temperature, data / "london_2002_2006.csv")[0]

    alone = [1.007482, 1.008195, 1.006503, 1.005188, 1.004218, 1.000517, 1.000013]
    found = [fit(f"--lag {n}", f"deciles lags:{n}")["rr"] for n in range(1, 8)]
    assert found == pytest.approx(alone, abs=1e-6)
    assert risk(fit("--lag 0-7", "deciles-left lags:0-7")) == [1.0143696, 1.0079936, 1.0207859]
    together = [0.999830, 1.006653, 1.004653, 1.001580, 1.001122, 1.001486, 0.998271, 1.000710]
    assert by_lag() == pytest.approx(together, abs=1e-6)
    strata = fit("--lag 0-7 --form strata:1,3", "deciles-left lags:0-7")
    assert risk(strata) == [1.0145704, 1.0082703, 1.0209100]


def test_airq_export(run):
    (row,) = run(
        "burden --concentration 8.85 --cutoff 5 --rr 1.369 --lower 1.124 --upper 1.664 "
        "--rate 357.27 --population 8606096"
    )
    assert [round(row[name]) for name in ("cases", "lower", "upper")] == [3502, 1353, 5474]
    assert row["rr"] == pytest.approx(2.718281828 ** (0.0314080546 * 3.85), abs=1e-8)


def test_airq_pools_days_rather_than_averaging_their_shares(run):
    Path("days.csv").write_text("day,pm\n1,10\n2,25\n3,55\n4,95\n5,\n")
    whole, avoided = run(
        "burden days.csv --exposure pm --published hrapie-pm25 --cutoff 15 --limit 25 "
        "--rate 1000 --population 100000"
    )
    assert whole["percent"] == pytest.approx(3.96521, abs=1e-5)
    now = 1 + 1.0123 + 1.0123**4 + 1.0123**8
    assert avoided["cases"] == pytest.approx(1000 * (1 - (1 + 3 * 1.0123) / now))
