import json
import math
import re
import subprocess
import sys
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airwatch.errors import AirwatchError
from airwatch.standards import load_index
from airwatch.standards.nowcast import nowcast
from airwatch.standards.typed import rate
from tests.support import airwatch

SCHEMES = {
    "US": "us-epa", "CN": "china", "EAQI": "eu", "UK": "uk", "India": "india", "MX": "mexico",
    "Canada": "canada", "HK": "hong-kong",
}  # fmt: skip


def rated(typed, scheme="us-epa", year=2026):
    return rate(load_index(scheme, date(year, 12, 31)), typed.split())


def test_index_vectors(shared):
    text = (shared / "standards.md").read_text("utf-8").partition("Test vectors")[2]
    rows = re.findall(
        r"^\| \d+ \| ([A-Z]\w+) ?(\w*) \| (.+?) \| (\d+\+?).*? \| (.+?) \|", text, re.M
    )
    assert len(rows) == 105
    for scheme, edition, inputs, expected, category in rows:
        inputs = re.sub(r", twelve hours all (\d+)", lambda m: " " + ",".join([m[1]] * 12), inputs)
        typed = " ".join(
            f"{name}{hours and f'_{hours}h'}={value}"
            for name, hours, value in re.findall(
                r"([A-Z][\w.]+) (?:(\d+) h )?([\d.,]*\d)", inputs.partition("(")[0]
            )
        )
        for year in {"": [2026], "both": [2012, 2026]}.get(edition) or [int(edition)]:
            rating, _ = rated(typed, SCHEMES[scheme], year)
            name = rating.category.name.removesuffix(" pollution")
            name = name.replace("Unhealthy for Sensitive Groups", "USG")
            assert (rating.label, name, rating.assumed) == (expected, category, ()), inputs


def test_nowcast_vectors(shared):
    text = (shared / "standards.md").read_text("utf-8")
    form = r"^\| (PM2\.5|PM10) ([\d. -]+)(?:, rest missing)? \| [\d.]+ \| ([\d.]+) \| \S+ \| (\d+)"
    rows = re.findall(form, text, re.M)
    assert len(rows) == 6  # the seventh has no result, and is among the refusals below
    for name, hours, raw, index in rows:
        values = [math.nan if hour == "-" else float(hour) for hour in hours.split()]
        assert nowcast(values[::-1])[-1] == pytest.approx(float(raw), rel=1e-6)
        assert rated(f"{name}={hours.replace(' ', ',')}")[0].index == int(index)


@given(st.lists(st.floats(-5, 2000), min_size=2, max_size=12))
def test_a_nowcast_lies_among_its_hours(hours):
    assert max(min(hours), 0) - 1e-9 <= nowcast(hours)[-1] <= max(*hours, 0) + 1e-9


@pytest.mark.parametrize(
    ("typed", "scheme", "index", "note"),
    [
        ("o3=71ppb", "us-epa", 101, ""),
        ("O3_1H=0.125", "us-epa", 101, ""),
        ("PM2.5=0.0355mg/m3", "us-epa", 101, ""),
        ("pm25=-,20,40", "us-epa", 84, "26.67"),
        ("pm25=0,0,0", "us-epa", 0, "NowCast"),
        ("o3=0.25", "us-epa", 300, "lower bound"),
        ("no2=105ppb", "uk", 4, ""),  # 200.8 µg/m³ at 20 °C, but 197.4 at 25 °C
        ("pm25=30", "india", 50, "needs 3 pollutants"),
        ("o3=30 no2=20", "canada", 4, "assumed for PM2.5"),
    ],
)
def test_units_hours_and_notes(typed, scheme, index, note):
    rating, notes = rated(typed, scheme)
    assert rating.index == index
    assert note in " ".join(notes) if note else not notes


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("pm25", "not a concentration"),
        ("pm25=nan", "not a concentration"),
        ("pm25=35,9", "decimal with a point"),
        ("pm25=-999", "missing value"),
        ("pm25=3ppb", "not a unit of pm25"),
        ("dust=3", "not one of"),
        ("nox=3", "made of"),
        ("pm25_1h=3", "no table"),
        ("pm25=3 pm25_24h=4", "twice"),
        ("o3_1h=0.05", "no index"),
        ("o3=1,2,3", "no NowCast for o3"),
        ("pm25=20,-,-,5,5,5,5,5,5,5,5,5", "two of the newest three"),
        ("pm25=" + "5," * 12 + "5", "at most 12"),
    ],
)
def test_refusals(typed, cause):
    with pytest.raises(AirwatchError, match=cause):
        rated(typed)


def test_the_command_needs_no_workspace(tmp_path):
    def answer(*arguments):
        found = json.loads(airwatch("aqi", *arguments, "--output", "json", cwd=tmp_path).stdout)
        return found["index"], found["category"], found["pollutant"]

    assert answer("--scheme", "us-epa", "pm25=12") == (56, "Moderate", "pm25")
    assert answer("pm25=12", "--date", "2024-05-05") == (50, "Good", "pm25")
    assert answer("--scheme", "canada", "o3=40", "no2=20", "pm25=200")[:2] == ("10+", "Very High")
    command = [sys.executable, "-X", "importtime", "-m", "airwatch", "aqi", "pm25=1"]
    imports = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
    assert not re.search(r"\| +(pandas|duckdb)$", imports.stderr, re.M)
