"""Damaged files and settings: a clear error, never a traceback or half a batch."""

import gzip
import io
import re
from contextlib import contextmanager
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airwatch.errors import AirwatchError
from airwatch.new_workspace import create
from airwatch.sources.files import ReadOptions, read_file, read_stations
from airwatch.sources.normalise import normalise
from airwatch.standards import load_index
from airwatch.standards.standard import load_standard
from airwatch.steps.ingest import Ingest
from airwatch.workspace import Workspace
from tests.conftest import ROOT
from tests.sources.files.test_shapes import OPENAIR, UK
from tests.support import sql

randoms = st.randoms(use_true_random=True)  # seeded by the profile

LONG = "station,time,parameter,value,unit,minutes,stage,latitude,longitude\n" + "".join(
    f"Quay,2024-10-27T0{hour}:00,{name},{hour}.5,ug/m3,60,ratified,51.5,-0.1\n"
    for hour in range(5)
    for name in ("pm25", "no2")
)
WIDE = "site;date;hour;PM2.5 (µg/m³);no2 (ppb);wd\n" + "".join(
    f"Quay;31.03.2024;{hour};{hour},5;20;NNE\n" for hour in range(6)
)
LOGGER = (
    "Stamp;Dust;NO2_raw;Battery\n13/07/2024 10:00;8,2;-200;12,6\n13/07/2024 10:15;9;11,5;12,6\n"
)
STATIONS = "station,name,lat,lon,altitude\n007,Quay,51.5,-0.1,12\n8,Hill,33°51'54\"S,151 E,\n"
LAYOUT = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/files.md").read_text("utf-8"), re.S)[0]
CONFIG = """timezone = "Europe/Paris"
name = "City"
country = "FR"
index = "eu"
standard = "eu"
ppb_temperature = 20
capture_target = 85
sources = [{type = "simulated", planted_at = "2025-01-01"}]
rules = [{name = "day", parameter = "pm10", hours = 24, above = 50, clear_below = 40}]
[[destinations]]
name = "duty"
url = "json://127.0.0.1/${TOKEN}"
rules = ["episode", "day"]
quiet_hours = ["21:00", "06:30"]
level = 3
[alerts]
level = 4
silence_hours = 6
[schedule]
daily = "20 7 * * *"
"""
CELLS = [
    *("", " ", '"', "\n", "\r", "\0", ",", ";", "\t", "\ufeff", "-", "²", "٣", "é" * 300, "nan"),
    *("inf", "1e400", "-1e308", "9" * 30, "0", "-1", "24", "25", "60", "1440", "1,2.3", "0x10"),
    *("0001", "9999", "2024-02-30", "24:00", "+25:00", "Z", "time", "pm25", "ppm", "station"),
]
VALUES = [
    *('""', '" "', '"\\u0000"', '"("', '"a/../.."', '"{"', '"{a:99}"', '"\\\\9"', '"**"', '"é"'),
    *('"pm25"', '"time"', '"ppb"', '"+99:99"', '"utf-16"', '"hex"', "0", "-1", "1", "7", "0.5"),
    *("9" * 30, "9" * 5000, "1e308", "nan", "inf", "true", "[]", "[[]]", '[""]', "[1]", "[1, 1]"),
    *("{}", "[{}]", "{a = 1}", "0001-01-01", "9999-12-31", "07:00:00", "2024-01-01T00:00:00Z"),
]
VALUE = r'"[^"\n]*"(?! *=)|(?<== )\[[^\[\]]*\]|(?<== )\{[^{}]*\}|(?<![\w."-])-?\d[\d.-]*'


def garbled(content, random):
    """Return bytes that are cut short, or have one changed."""
    at = random.randrange(len(content))
    return content[:at] + random.choice([b"", random.randbytes(1) + content[at + 1 :]])


def damaged_table(text, random):
    """Return a table with odd cells and lines, in one of the forms that files come in."""
    for _ in range(random.randint(1, 3)):
        parts = re.split(random.choice([r"(\W)", r"([,;\n])", r"(?<=\n)"]), text)
        parts[random.randrange(len(parts))] = random.choice(random.choice([CELLS, CELLS, parts]))
        text = "".join(parts)
    cells = [re.split(";" if text.count(";") > 5 else ",", line) for line in text.split("\n")]
    table, packed = pd.DataFrame(cells[1:]).rename(columns=dict(enumerate(cells[0]))), io.BytesIO()
    table = table.loc[:, ~table.columns.duplicated()].rename(columns=str)
    form = random.choice(["csv"] * 6 + ["utf-16", "gz", "xlsx", "parquet", "json"])
    if form == "xlsx":
        table.to_excel(packed, index=False, engine="xlsxwriter")
    elif form in ("parquet", "json") and table.columns.is_unique:
        table.to_parquet(packed) if form == "parquet" else table.to_json(packed, orient="records")
    else:
        plain = text.encode("utf-16" if form == "utf-16" else "utf-8")
        packed.write(gzip.compress(plain, mtime=0) if form == "gz" else plain)
    content = packed.getvalue()
    return garbled(content, random) if content and random.random() < 0.25 else content


def damaged_toml(text, random):
    """Return settings with an odd value, or a line that is lost, garbled or another's."""
    if random.random() < 0.75:
        start, end = random.choice([found.span() for found in re.finditer(VALUE, text)] or [(0, 0)])
        return (text[:start] + random.choice(VALUES) + text[end:]).encode()
    lines = text.encode().splitlines(keepends=True)
    at = random.randrange(len(lines))
    key = lines[at].partition(b"=")[0] + f"= {random.choice(VALUES)}\n".encode()
    lines[at] = random.choice([b"", key, garbled(lines[at], random), random.choice(lines)])
    return b"".join(lines)


@contextmanager
def read_or_refused(*named):
    """Let through only an error of one or two lines, which names one of the files at fault."""
    try:
        yield
    except AirwatchError as error:
        assert 0 < len(str(error).splitlines()) <= 2, error
        assert any(name in str(error) for name in named), error


def read_whole(path, options):
    for batch in read_file(path, options):
        if len(batch.readings):
            assert np.isfinite(normalise(batch.readings, 20)["value"]).all()
            assert batch.readings["start"].dt.year.between(1900, 2200).all()
            assert batch.readings["minutes"].isin([*range(1, 61), 1440]).all()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@settings(max_examples=120)
@given(randoms)
def test_a_damaged_data_file(folder, random):
    text = random.choice([LONG, WIDE, UK, OPENAIR])
    (folder / "data.csv").write_bytes(damaged_table(text, random))
    given = {"station": "Quay", "unit": "ppb"} if text == OPENAIR else {}
    with read_or_refused("data.csv"):
        read_whole(folder / "data.csv", ReadOptions("Europe/London", **given))


@given(randoms)
def test_a_damaged_station_list(folder, random):
    (folder / "stations.csv").write_bytes(damaged_table(STATIONS, random))
    with read_or_refused("stations.csv"):
        places = read_stations(folder / "stations.csv").reindex(columns=["latitude", "longitude"])
        assert not (places.abs() > [90, 180]).any(axis=None)


@settings(max_examples=100)
@given(randoms)
def test_a_damaged_layout(folder, random):
    shipped = ROOT / "airwatch/sources/files/layouts"
    layout, data = random.choice(
        [(LAYOUT, LOGGER)]
        + [
            ((shipped / f"{name}.toml").read_text("utf-8"), data)
            for name, data in (("uk-air", UK), ("plain", LONG), ("plain", WIDE))
        ]
    )
    (folder / "layouts").mkdir(exist_ok=True)
    (folder / "layouts/own.toml").write_bytes(damaged_toml(layout, random))
    (folder / "data.csv").write_text(data, "utf-8")
    options = ReadOptions("UTC", random.choice(["own", None]), layouts=folder / "layouts")
    with read_or_refused("own.toml", "data.csv"):
        read_whole(folder / "data.csv", options)


@settings(max_examples=150)
@given(randoms)
def test_a_damaged_config(folder, random):
    (folder / "airwatch.toml").write_bytes(damaged_toml(CONFIG, random))
    workspace = Workspace(folder)
    with read_or_refused("airwatch.toml", "There is no index", "There is no standard"):
        workspace.prepare()
        workspace.standard(2025)


@settings(max_examples=100)
@given(randoms)
def test_a_damaged_index_or_standard(folder, random):
    shipped = random.choice(sorted((ROOT / "airwatch/standards").glob("*/*.toml")))
    (folder / "own.toml").write_bytes(damaged_toml(shipped.read_text("utf-8"), random))
    with read_or_refused("own.toml"):
        if shipped.parent.name == "limits":
            assert all(
                limit.measure for limit in load_standard("own", 2025, folder).limits.values()
            )
        else:
            index = load_index("own", date(2025, 1, 1), folder)
            for parameter in index.pollutants:
                levels = index.levels(parameter, [0, 10, 100, 1e5], index.hours(parameter))
                assert (np.diff(levels) >= 0).all()


@pytest.fixture(scope="module")
def ingest(tmp_path_factory):
    return Ingest(create(tmp_path_factory.mktemp("store"), "Europe/London")[0])


@settings(max_examples=25)
@given(randoms)
def test_a_damaged_file_is_stored_whole_or_not_at_all(ingest, folder, random):
    text = random.choice([LONG, WIDE, UK]).replace("Quay", f"Quay {random.random()}")
    (folder / "data.csv").write_bytes(damaged_table(text, random))
    count = """SELECT (SELECT count(*) FROM batches), (SELECT count(*) FROM quarantine),
        (SELECT count(*) FROM readings) + (SELECT count(*) FROM samples)"""
    [before] = sql(ingest.workspace, count)
    [(_, receipt)] = ingest.files([folder / "data.csv"], ReadOptions("Europe/London"))
    batches, unread, values = np.subtract(sql(ingest.workspace, count)[0], before)
    if isinstance(receipt, AirwatchError) or receipt.batch is None:
        assert (batches, unread, values) == (0, 0, 0)
    else:
        assert batches == 1
        assert unread <= receipt.counts.quarantined  # a row that came before is kept once
        assert values >= receipt.counts.added - receipt.counts.deleted  # samples also make hours
