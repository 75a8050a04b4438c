import gzip
import json
from datetime import datetime

import pandas as pd
import pytest

from airwatch.errors import AirwatchError
from airwatch.sources.files import read_stations, sheets, text

HEADER = ["Date/Time", "PM2.5 (µg/m³)"]
ROWS = [HEADER, [datetime(2024, 1, 1, 23), 1.5], [datetime(2024, 1, 2), 2]]


def test_a_workbook_packed_or_not(read, workbook):
    path = workbook(Notes=[["By the air office"]], Data=[[], ["Title"], *ROWS, ["soon", 3]])
    for content in (path, gzip.compress(path.read_bytes())):
        result = read(content, station="A")
        assert result.starts == ["2024-01-01 23:00", "2024-01-02 00:00"]
        assert (result.values, result.minutes) == ([1.5, 2], [60, 60])
        assert "no layout knows them: 'Notes'" in result.notes
        [(line, _, reason)] = result.quarantine.to_numpy()
        assert line == 6 and reason.startswith("Sheet 'Data'")


def test_sheets_may_not_overwrite_each_other(read, workbook):
    later = [HEADER, [datetime(2025, 1, 1, 10), 3]]
    assert read(workbook(Old=ROWS, New=later), station="A").values == [1.5, 2, 3]
    with pytest.raises(AirwatchError, match="same station and period"):
        read(workbook(Quay=ROWS, Hill=ROWS), station="A")


def test_a_sheets_name_outlives_the_files(read, workbook):
    rows = [["FECHA", "HORA", "ABC"], [datetime(2024, 1, 1), 1, 20]]
    assert read(workbook("2024O3.xlsx", **{"2024TMP": rows})).units == {"temperature": "°C"}


def test_a_table_need_not_start_in_the_corner(read, workbook):
    rows = [["Station: Quay"], ["Date & Time", "SO2"], ["", "ppb"], ["01/02/2024 24:00", 3]]
    result = read(workbook(Data=[[], *(["", *row] for row in rows)]))
    assert list(result.readings["station"]) == ["Quay"]


def test_limits(read, workbook, monkeypatch):
    path = workbook(Data=ROWS * 2000)
    monkeypatch.setattr(text, "MAX_BYTES", 2 * path.stat().st_size)
    with pytest.raises(AirwatchError, match="packed or not"):
        read(path)
    monkeypatch.undo()
    monkeypatch.setattr(sheets, "MAX_CELLS", 1000)
    with pytest.raises(AirwatchError, match="reaches to cell B6000"):
        read(path)


def test_damaged_and_empty_workbooks(read, workbook):
    for content in (workbook(Data=ROWS).read_bytes()[:-200], sheets.WORKBOOK[1] + bytes(2000)):
        with pytest.raises(AirwatchError, match="nor a workbook"):
            read(content)
    with pytest.raises(AirwatchError, match="empty"):
        read(workbook(Data=[]))


def test_stations_in_a_workbook(workbook):
    table = read_stations(workbook(Sites=[["code", "lat", "lon"], [4, 40.5, -3.5]]))
    assert table.to_numpy().tolist() == [["4", 40.5, -3.5]]


def test_json_records(read):
    records = [{"station": "A", "date": f"2024-01-0{d}", "pm25": v} for d, v in [(1, 4), (2, None)]]
    for content in (records, {"Header": [{"url": "key=secret"}], "Data": records}):
        result = read(json.dumps(content))
        assert result.values == [4] and "secret" not in result.notes
    for content, cause in [(json.dumps(records)[:-5], "cut short"), ('{"Data": []}', "no list")]:
        with pytest.raises(AirwatchError, match=cause):
            read(content)


def test_a_parquet_file_with_damaged_text_is_refused(tmp_path):
    table = pd.DataFrame({"station": ["Quay"], "latitude": [51.5], "longitude": [-0.1]})
    (tmp_path / "a.parquet").write_bytes(table.to_parquet().replace(b"Quay", b"Qua\xce"))
    with pytest.raises(AirwatchError, match="damaged"):
        read_stations(tmp_path / "a.parquet")
