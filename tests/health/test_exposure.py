import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from airwatch.errors import AirwatchError
from airwatch.health import exposure
from airwatch.health.exposure import at_dates, at_places, city_series
from airwatch.sources.files import ReadOptions
from airwatch.steps.ingest import Ingest

DAYS = pd.date_range("2024-01-01", periods=120)
AIR = pd.Series(20 + 10 * np.sin(np.arange(120) / 3), DAYS)


@pytest.mark.parametrize("signed", [False, True])
def test_the_city_series_does_not_jump_when_the_dirtiest_station_closes(signed):
    whole = pd.DataFrame({n: AIR - 15 * n if signed else AIR * n for n in (1, 2, 6)})
    daily = whole.copy()
    daily.iloc[60:, 2] = daily.iloc[:30, 0] = np.nan
    assert list(city_series(daily, signed)) == pytest.approx(list(whole.mean(axis=1)))


def test_a_window_looks_back_and_needs_three_quarters_of_its_days():
    series = pd.Series([1, 2, np.nan, 4, 5, 6.0], DAYS[:6])
    dates = pd.Series([DAYS[4], DAYS[0], DAYS[6], pd.NaT])
    found = at_dates(series, dates, [range(1, 2), range(4), range(3)])
    none = np.nan
    np.testing.assert_allclose(found, [[4, 11 / 3, none], [none] * 3, [6, 5, none], [none] * 3])


def test_people_get_their_own_place_and_day_across_blocks(monkeypatch):
    monkeypatch.setattr(exposure, "BLOCK", 7)
    random = np.random.default_rng(0)
    stations = pd.DataFrame(random.random((30, 2)) / 5, columns=["latitude", "longitude"])
    daily = pd.DataFrame(AIR.to_numpy()[:, None] + 100 * stations["latitude"].to_numpy() - 40, DAYS)
    people = stations.sample(60, replace=True, random_state=0).assign(date=DAYS[2:62])
    found, _ = at_places(daily, stations, people, [range(2, 3)], signed=True)
    true = AIR.to_numpy()[:60] + 100 * people["latitude"] - 40
    assert found[:, 0] == pytest.approx(true.to_numpy(), abs=0.5)


@pytest.fixture
def network(workspace, tmp_path):
    rows = pd.concat(
        pd.DataFrame({"date": DAYS, "station": name, "pm10": level + np.arange(120)}).assign(
            latitude=north, longitude=-3.0
        )
        for name, level, north in (("south", 10, 50.0), ("north", 30, 50.1))
    )
    rows.to_csv(tmp_path / "readings.csv", index=False)
    for _, receipt in Ingest(workspace).files([tmp_path / "readings.csv"], ReadOptions("UTC")):
        assert not isinstance(receipt, AirwatchError), receipt
    return workspace


def test_every_row_is_linked_or_accounted_for(run, network, tmp_path):
    Path("zones.csv").write_text("zone,latitude,longitude\n7,50.05,-3\n")
    Path("visits.csv").write_text(
        "name;day;lat;lon;zone\nSecret;2024-01-13;50,0;-3,0;\n=b;2024-01-13;0;0;007\n"
        "c;2024-01-13;;;9\nd;2024-01-13;;;\ne;2024-01-13;10;10;\nf;2020-01-13;50;-3;\n"
        "g;soon;50;-3;\nh;2024-01-13;500;-3;\ni;2024-01-02;50;-3;\n"
    )
    before = network.database.path.read_bytes()
    command = "exposure visits.csv --date day --latitude lat --longitude lon --area zone "
    account = run(command + "--areas zones.csv", workspace=tmp_path / "city")
    linked = pd.read_csv("visits-linked.csv")
    assert list(linked["link"]) == [
        "coordinates",
        "area centroid",
        "unknown area",
        "no location",
        "no station within reach",
        "no readings on those days",
        "no readable date",
        "impossible coordinates",
        "coordinates, in part",
    ]
    assert list(linked["pm10_lag2"][:2]) == pytest.approx([20, 30], abs=0.01)
    assert list(linked["pm10_lag0_2"][:2]) == pytest.approx([21, 31], abs=0.01)
    assert (linked["lon"][0], linked["name"][1]) == (-3, "'=b")
    assert [row["rows"] for row in account] == [None] * 9
    assert stat.S_IMODE(Path("visits-linked.csv").stat().st_mode) == 0o600
    assert network.database.path.read_bytes() == before
    assert "Secret" not in Path("health-reports/health-exposure.html").read_text() + run.said
    for more in ("", " --save visits.csv"):
        with pytest.raises(AirwatchError, match="exists"):
            run(command + "--areas zones.csv" + more, workspace=tmp_path / "city")


def test_dates_get_the_city_series_and_so_does_the_burden(run, network, tmp_path):
    Path("days.csv").write_text("day,deaths\n2024-01-11,4\n")
    run("exposure days.csv --date day --lag 1", workspace=tmp_path / "city")
    assert pd.read_csv("days-linked.csv")["pm10_lag1"][0] == pytest.approx(29)
    (row,) = run(
        "burden --exposure pm10 --rr 1.1 --rate 100 --population 1e5 --from 2024-01-01 "
        "--to 2024-01-02",
        workspace=tmp_path / "city",
    )
    assert row["cases"] == pytest.approx(100 * (1 - 2 / (1.1**2 + 1.1**2.1)))
    assert "pm10" in run.said
    assert "a mean of 20.5 µg/m³ on 2 days from 2024-01-01 to 2024-01-02" in run.said
    assert "Limit, µg/m³" in Path("health-reports/health-burden.html").read_text("utf-8")
