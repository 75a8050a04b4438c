import pandas as pd
import pyarrow.parquet as pq
from python_calamine import CalamineWorkbook

from airwatch.new_workspace import create
from tests.support import airwatch, readings, sql, store

CREDIT = "City Hall (CC BY 4.0)"


def test_a_csv_export_imports_as_it_was(workspace, tmp_path):
    days = readings([5, 6], minutes=1440, parameter="pm10", stage="ratified")
    store(
        workspace, readings([1.5, -2, 3], station="007", stage="provisional"), days, credit=CREDIT
    )
    airwatch("-w", workspace.root, "export", tmp_path / "all.csv")
    assert CREDIT in (tmp_path / "all.credits.txt").read_text()

    other, _ = create(tmp_path / "other", "UTC")
    assert (
        "nothing was stored"
        in airwatch("-w", other.root, "import", "--dry-run", tmp_path / "all.csv").stdout
    )
    assert sql(other, "FROM readings") == []
    assert "(batch 1)" in airwatch("-w", other.root, "import", tmp_path / "all.csv").stdout
    query = "SELECT station, parameter, start, minutes, value, stage FROM readings ORDER BY ALL"
    assert sql(other, query) == sql(workspace, query)
    assert "5 values removed" in airwatch("-w", other.root, "import", "--undo", 1).stdout


def test_names_stay_text_and_credits_travel(workspace, tmp_path):
    names = ["007", "1-2", "=1+1", "{=1+1}"]
    store(workspace, *(readings([4] * 24, station=name) for name in names), credit=CREDIT)
    for file in ("days.xlsx", "days.parquet"):
        airwatch("-w", workspace.root, "export", tmp_path / file, "--table", "daily")
    book = CalamineWorkbook.from_path(tmp_path / "days.xlsx")
    assert [row[0] for row in book.get_sheet_by_name("Data").to_python()[1:]] == names
    assert book.get_sheet_by_name("Credits").to_python()[1] == [CREDIT]
    assert pq.read_schema(tmp_path / "days.parquet").metadata[b"credit"].decode() == CREDIT
    assert '"\'=1+1"' in airwatch("-w", workspace.root, "export").stdout


def test_openair_gets_its_own_columns_for_the_days_asked(tmp_path):
    workspace, _ = create(tmp_path / "w", "Europe/Paris")
    wind = readings([3] * 48, parameter="wind_speed", raw_unit="m/s")
    store(workspace, readings([*range(47), 1e9]), wind)
    export = ["-w", workspace.root, "export", tmp_path / "o.csv", "--table", "openair"]
    airwatch(*export, "--from", "2025-01-02", "--to", "2025-01-02")
    table = pd.read_csv(tmp_path / "o.csv")
    assert table.iloc[0].to_dict() == {
        "date": "2025-01-01T23:00:00Z",
        "site": "A",
        "pm25": 23,
        "ws": 3,
    }
    assert len(table) == 24
    assert "no station 'B'" in airwatch(*export, "--station", "B", status=1).stderr
