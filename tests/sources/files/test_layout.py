import re
from pathlib import Path

import pandas as pd
import pytest

from airwatch.errors import AirwatchError

MANUAL = (Path(__file__).parents[3] / "docs/files.md").read_text(encoding="utf-8")
LOGGER, LOGGED = (
    re.search(rf"```{kind}\n(.*?)```", MANUAL.split("## Your own")[1], re.S)[1]
    for kind in ("toml", "csv")
)
PLAIN = "station,time,pm25\nA,2024-01-01 10:00,1\n"


@pytest.fixture
def layouts(tmp_path):
    def write(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.toml").write_text(text, encoding="utf-8")
        return tmp_path

    return write


def test_the_manuals_logger(read, layouts):
    result = read(LOGGED, "Europe/Berlin", layouts=layouts(logger=LOGGER))
    start = pd.Timestamp("2024-07-01 08:00Z")
    assert result.rows == [
        ("Town Hall", "no2", start + pd.Timedelta(hours=1), 60, 11.5, "ppb"),
        ("Town Hall", "pm25", start, 60, 8.2, "µg/m³"),
        ("Town Hall", "pm25", start + pd.Timedelta(hours=1), 60, 9, "µg/m³"),
    ]
    assert "Layout logger" in result.notes


def test_beijing_by_its_columns_in_any_order(read):
    header = "station,hour,day,month,year,No,CO,TEMP,PRES,DEWP,wd,WSPM"
    result = read(f"A title\n{header}\nEast,7,2,1,2015,1,10,-3,1020,NA,NW,2\n", "Europe/Paris")
    assert set(result.starts) == {"2015-01-01 23:00"}
    assert dict(zip(result.readings["parameter"], result.values, strict=True)) == {
        "co": 10, "temperature": -3, "pressure": 1020, "wind_direction": 315, "wind_speed": 2,
    }  # fmt: skip


def test_other_files_with_a_split_date_are_not_taken_for_beijing(read):
    text = "year,month,day,hour,station,PM2.5\n2015,1,2,7,East,10\n"
    assert read(text).starts == ["2015-01-02 07:00"]
    assert read(text, layout="beijing").starts == ["2015-01-01 23:00"]


def test_a_layout_that_extends_plain_does_not_take_over_plain_files(read, layouts):
    folder = layouts(east='extends = "plain"\ntimezone = "+03:00"\nlow_cost = true')
    assert read(PLAIN, layouts=folder).starts == ["2024-01-01 10:00"]
    chosen = read(PLAIN, layouts=folder, layout="East")
    assert chosen.starts == ["2024-01-01 07:00"]
    assert chosen.readings["low_cost"].all()


def test_long_file_with_coded_parameters(read, layouts):
    layout = """extends = "plain"
    recognised_by = "code"
    columns.parameter = "code"
    parameters.8 = { parameter = "no2", unit = "ppb" }"""
    result = read("station,date,code,value\nA,2024-01-01,8,3\n", layouts=layouts(coded=layout))
    assert result.units == {"no2": "ppb"}


def test_two_layouts_that_fit_equally(read, layouts):
    with pytest.raises(AirwatchError, match=r"one and two.*`layout="):
        read(LOGGED, layouts=layouts(one=LOGGER, two=LOGGER))


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ("timezone = 'Mars/Olympus'", "Mars/Olympus"),
        ("timezone = '+99:00'", "+99:00"),
        ("time_mark = 'end'", "time_mark"),
        ("minutes = 90", "minutes"),
        ("columns.wind = 'w'", "columns.wind"),
        ("parameters.x = { parameter = 'pm25', unit = 'ppb' }", "'ppb'"),
        ("parameters.x = { parameter = 'dust' }", "'dust'"),
        ("title.station = '('", "not a regular expression"),
        (r"translate.unit = { a = '\1' }", "cannot replace"),
        ("encoding = 'morse'", "'morse'"),
        ("columns.flag = 'qc'", "valid"),
        ("not toml", "line 2"),
    ],
)
def test_bad_layout(read, layouts, keys, named):
    with pytest.raises(AirwatchError, match=rf"mine\.toml is not valid.*{re.escape(named)}"):
        read(PLAIN, layouts=layouts(mine=f"extends = 'plain'\n{keys}"))
