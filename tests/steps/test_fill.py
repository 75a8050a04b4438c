import numpy as np
import pandas as pd
import pytest

from airwatch.errors import AirwatchError
from airwatch.new_workspace import create
from airwatch.steps.fill import filled_series
from tests.support import airwatch, readings, sql, store

AIR = (50 + 20 * np.sin(np.arange(40 * 24) / 30)).round(2)
START = "2025-01-01T00:00+05:30"


@pytest.fixture
def city(tmp_path):
    """B reads twice what A does. It opens on 2 January, and is out on the 11th."""
    workspace = create(tmp_path / "city", "Asia/Kolkata")[0]
    double = 2 * AIR
    double[:24] = double[240:264] = np.nan
    store(workspace, readings(AIR, START), readings(double, START, station="B"))
    return workspace


def test_the_file_marks_its_estimates_and_the_store_never_gets_them(city, tmp_path):
    file, stored = tmp_path / "filled.csv", sql(city, "FROM readings ORDER BY ALL")
    said = airwatch("-w", city.root, "fill", file, "--parameter", "pm25", "--to", "2025-01-11")
    assert "504 rows: 24 filled, 0 left empty" in said.stderr
    filled = pd.read_csv(file).query("filled")
    assert filled["time"].iloc[0] == "2025-01-11T00:00:00+05:30"
    assert filled["estimate"].to_numpy() == pytest.approx(2 * AIR[240:264], rel=0.03)
    assert filled["uncertainty"].notna().all()
    airwatch("-w", city.root, "import", file, status=1)
    assert sql(city, "FROM readings ORDER BY ALL") == stored


def test_days_and_the_limit(city):
    day = "2025-01-11", "2025-01-11"
    a, b = filled_series(city.database, "pm25", day, daily=True).to_pylist()
    assert (a["filled"], b["filled"], str(b["day"])) == (False, True, "2025-01-11")
    assert b["estimate"] == pytest.approx(2 * AIR[240:264].mean(), rel=0.05)
    assert filled_series(city.database, "pm25", day, longest=23)["estimate"].null_count == 24


@pytest.mark.parametrize(
    ("parameter", "first", "cause"),
    [("rain", None, "not one of"), ("no2", None, "no hourly"), ("pm25", "2025-03-01", "no hourly")],
)
def test_nothing_to_fill(city, parameter, first, cause):
    with pytest.raises(AirwatchError, match=cause):
        filled_series(city.database, parameter, (first, None))
