"""The commands, on a simulated network whose truths are planted here."""

import io

import numpy as np
import pandas as pd
import pytest

from airwatch.errors import AirwatchError
from airwatch.new_workspace import create
from tests.support import command as run

ODD = "<img src=x>"


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("studies"), np.random.default_rng(0)
    hours = pd.date_range("2021-01-01", "2023-03-31 23:00", freq="h")
    air, other = random.lognormal(0, 0.3, (2, len(hours) // 24)).repeat(24, axis=1)
    direction, speed = random.uniform(0, 360, len(hours)), random.uniform(1, 6, len(hours))
    tables = []
    for station in ("Centre", "Park", ODD):
        noise = random.lognormal(0, 0.1, (3, len(hours)))
        cut = np.where((station == "Centre") & (hours >= "2023-01-01"), 0.7, 1)
        columns = {
            "no2 (ug/m3)": 30 * air * noise[0] * (1 + (hours.hour == 8)) * cut,
            "pm25 (ug/m3)": (30 - 4 * np.arange(len(hours)) / 8760) * noise[1],
            "so2 (ug/m3)": 5 * other * noise[2] * (1 + 2 * (abs(direction - 90) < 11)),
            "wind_speed (m/s)": speed,
            "wind_direction (deg)": direction,
        }
        tables.append(
            pd.DataFrame({"station": station, "time": hours} | columns).round(
                dict.fromkeys(columns, 2)
            )
        )
    pd.concat(tables).to_csv(folder / "hours.csv", index=False)
    create(folder / "city", "Asia/Tokyo")
    run("-w", folder / "city", "import", folder / "hours.csv")
    return folder / "city"


def analyze(city, command):
    name, *options = command.split()
    table = pd.read_csv(io.StringIO(run("-w", city, "analyze", name, *options, "-o", "csv")))
    page = (city / f"reports/analyze-{name}.html").read_text()
    assert ODD not in page
    assert "NaN" not in page
    return table


def test_regimes_and_levels_cover_all_the_readings(city):
    for command in ("regimes", "regimes --hourly -s park", "levels -p NO2 --repeats 3"):
        assert analyze(city, command)["percent"].sum() == pytest.approx(100)


def test_independent_pollutants_share_no_component(city):
    assert analyze(city, "pca")["variance_percent"].max() < 45
    errors = analyze(city, "sma --model mixture -p pm2.5 --repeats 3")
    assert set(errors.loc[errors["chosen"], "modes"]) == {1}


def test_the_station_with_a_cut_stands_apart(city):
    groups = analyze(city, "stations -p no2").set_index("station")["group"]
    assert groups["Park"] == groups[ODD] != groups["Centre"]


def test_the_rush_hour_is_local_and_the_chimney_is_east(city):
    assert analyze(city, "profiles -p no2").set_index("when")["mean"].idxmax() == "08:00"
    assert analyze(city, "roses -p so2").set_index("sector")["mean"].idxmax() == "E"


def test_the_planted_trend_and_cut(city):
    slopes = analyze(city, "trends")[["slope", "normalised_slope"]]
    np.testing.assert_allclose(slopes, np.full((4, 2), -4), atol=0.2)
    cut = analyze(city, "intervention --date 2023-01-01 -p no2 -s centre").iloc[0]
    assert cut["change_percent"] == pytest.approx(-30, abs=1.5)
    placebo = analyze(city, "intervention --date 2022-07-01 --to 2022-09-30 -p no2 -s centre")
    assert placebo["p_value"][0] > 0.05


@pytest.mark.parametrize("method", ["pmf --starts 2 --resamples 3", "pca"])
def test_a_workspaces_sources_add_up(city, method):
    found = analyze(city, f"sources --factors 2 --method {method}").groupby("species")
    assert found.size().to_dict() == {"NO2": 2, "PM2.5": 2, "SO2": 2}
    if method != "pca":
        np.testing.assert_allclose(found["concentration"].sum(), [33, 22, 5.9], rtol=0.15)


def test_files_need_no_workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = pd.DataFrame(np.outer(np.arange(1, 20), [0.1, 0.2, 0.4]), columns=["Zn", ODD, "Mass"])
    values.to_csv("con.csv")
    (values / 10).to_csv("unc.csv")
    printed = run("analyze", "sources", "con.csv", "unc.csv", "--exclude", "mass", "-o", "csv")
    assert pd.read_csv(io.StringIO(printed))["concentration"].tolist() == pytest.approx([1, 2])
    assert ODD not in (tmp_path / "reports/analyze-sources.html").read_text()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("profiles -s Center", "Did you mean Centre"),
        ("levels -p o3", "Choose from: pm25, no2, so2"),
        ("trends --from 2023-01-01", "two years"),
        ("intervention --date 2021-01-20 -s Park", "56 days"),
        ("intervention --date 2023-01-01 -s Park --control park", "own control"),
        ("sources --method pca --factors 4", "3 species cannot give 4"),
        ("sources --exclude no2 --exclude so2 --exclude pm25", "0 species"),
        ("sources --weak lead", "no species lead"),
    ],
)
def test_a_refusal_names_its_cause(city, command, message):
    with pytest.raises(AirwatchError, match=message):
        analyze(city, command)
