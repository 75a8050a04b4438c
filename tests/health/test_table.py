import pandas as pd
import pytest

from airwatch.errors import AirwatchError
from airwatch.studies.health.cohort import Columns, read_cohort
from airwatch.studies.health.table import DateSource, read_table

DAY = DateSource("day")


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "t.csv").write_text(text)
        return tmp_path / "t.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "day,pm\n2024-01-13,1.5\n2024-02-01,\n",
        "Visits by day\n\nDay;PM\n13.01.2024;1,5\n;\n01.02.2024;NA\n",
        "day\tpm\n1/13/2024 08:30\t1.5\n2/1/2024 23:00\t-999\n",
    ],
)
def test_a_table_as_people_save_it(saved, text):
    table = read_table(saved(text), ["day", "pm"])
    assert list(table.dates(DAY)) == list(pd.to_datetime(["2024-01-13", "2024-02-01"]))
    assert list(table.numbers("pm").fillna(0)) == [1.5, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("day,pm\n2024-01-13,1\n2024-01-14,Secret\n", "line 3: 'pm'"),
        ("day,pm\nSecret,1\n", "line 2: 'day'"),
        ("day,pm\n07/08/2024,1\n", "date_order="),
        ("day,pm\n2024-01-13,1,Secret\n2024-01-14,2\n", "Line 2"),
        ("Secret,07/08/2024,1\nSecret,07/08/2024,2\n", "no header"),
        ("day,pm,pm\n2024-01-13,1,2\n", "two columns"),
        ("day,pm\n", "no rows"),
    ],
)
def test_messages_name_the_place_and_never_the_cell(saved, text, message):
    with pytest.raises(AirwatchError, match=message) as raised:
        table = read_table(saved(text), ["day", "pm"])
        table.dates(DAY), table.numbers("pm")
    assert not any(cell in str(raised.value) for cell in ("Secret", "07/08", "August"))


def test_answers_and_categories_ignore_case(saved):
    table = read_table(saved("ill,sex\nYes.,F\nno,f\n,M\n"), ["ill"])
    assert list(table.variable("ill").fillna(9)) == [1, 0, 9]
    assert list(table.variable("sex")) == ["F", "F", "M"]


def test_the_lag_comes_from_a_linked_column_or_from_the_calendar(saved):
    def exposures(text, dating=DAY, lag=None):
        columns = Columns("ill", ["so2"], [], dating, None, None, lag)
        return read_cohort(saved(text), columns, 2, 5).cohort.exposures.to_dict("list")

    assert exposures("ill,so2,so2_lag2\n1,5,7\n", DateSource()) == {"so2_lag2": [7]}
    series = "day,ill,so2\n" + "".join(f"2024-01-0{n},1,{n}\n" for n in (9, 1, 2, 3, 4, 5, 7))
    assert exposures(series) == {"so2_lag2": [7, 1, 2, 3, 5]}
    assert exposures("ill,so2\n1,5\n", DateSource()) == {"so2": [5]}
    with pytest.raises(AirwatchError, match="so2_lag1"):
        exposures("ill,so2\n1,5\n", DateSource(), lag=1)
