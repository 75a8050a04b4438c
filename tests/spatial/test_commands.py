import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from airwatch.cli import app
from airwatch.errors import AirwatchError
from airwatch.new_workspace import create
from airwatch.store import stations
from tests.support import readings, store

# A grid of 6 by 6, 2 km apart, whose south-west corner is high. One name is hostile.
PLACES = pd.DataFrame(
    {"station": f"S{row}{column}", "latitude": 50 + row / 55, "longitude": column / 36}
    for row in range(6)
    for column in range(6)
).replace("S55", "<b>S55")


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    workspace = create(tmp_path_factory.mktemp("maps") / "city", "UTC")[0]
    values = np.random.default_rng(0).normal(15, 0.5, (36, 12 * 24))
    values[[0, 1, 6, 7]] += 15
    values[21, 200:208] += 100
    names = PLACES["station"]
    store(workspace, *(readings(row, station=n) for n, row in zip(names, values, strict=True)))
    with workspace.database.write() as con:
        stations.save(con, PLACES)
    return workspace


def analyze(workspace, *arguments):
    words = ["-w", workspace.root, "analyze", *arguments, "-o", "json"]
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return pd.DataFrame(json.loads(done.stdout)), done.stderr


def test_hotspots_tells_a_lasting_cluster_from_a_local_rise(city):
    table, said = analyze(city, "hotspots")
    table = table.set_index("station")
    assert table.loc[table["hotspots"] > 0].index.tolist() == ["S33"]
    assert table.loc["S00", "pattern"] == "high among high"
    assert table.loc["S00", "hot_days"] >= 11  # on the twelfth, the rise outweighs it
    assert "centred on S00" in said
    assert "<b>S55" not in (city.reports / "analyze-hotspots.html").read_text()
    assert analyze(city, "hotspots", "--from", "2025-01-11")[0]["hotspots"].sum() == 0


def test_a_map_has_points_sites_and_geojson(city, tmp_path):
    (tmp_path / "schools.csv").write_text("Name;Lat;Lon\nHill;50,08;0,12\nAbroad;10,0;10,0\n")
    saved = tmp_path / "map.geojson"
    options = ["--at", "50.005,0.01", "--points", tmp_path / "schools.csv", "--geojson", saved]
    table, said = analyze(city, "map", "--grid", 12, *options)
    assert table["value"].tolist() == pytest.approx([15, np.nan, 30], abs=1.5, nan_ok=True)
    assert "too far from any station: 1 of 3" in said

    features = pd.json_normalize(json.loads(saved.read_text())["features"])
    kinds = features.groupby("properties.kind")["geometry.coordinates"].agg(list)
    assert [len(kinds[kind]) for kind in ("station", "point", "suggested site")] == [36, 3, 3]
    assert kinds["point"][0] == [0.12, 50.08]
    assert all(ring[0] == ring[-1] for [ring] in kinds["cell"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("map --at 0.01,50", "latitude comes before"),
        ("map --at 95,0", "not a point"),
        ("map --at nan,0", "not a point"),
        ("map --at Leeds", "not a point"),
        ("map --geojson airwatch.toml", "must end in"),
        ("map -p o3", "Choose from: pm25"),
        ("hotspots --within 0.5", "No station is within"),
        ("hotspots --within 500", "Every station is within"),
        ("hotspots --from 2025-01-20 --to 2025-01-21", "whole day"),
    ],
)
def test_refusals_name_the_cause(city, arguments, message):
    with pytest.raises(AirwatchError, match=message):
        analyze(city, *arguments.split())


def test_one_station_with_and_without_coordinates(workspace):
    store(workspace, readings([12] * 48, station="S00"))
    assert "could not be checked" in analyze(workspace, "hotspots")[1]
    with pytest.raises(AirwatchError, match="stations import"):
        analyze(workspace, "map")
    with workspace.database.write() as con:
        stations.save(con, PLACES[:1])
    assert analyze(workspace, "map", "--at", "50.01,0")[0]["value"].tolist() == pytest.approx([12])
