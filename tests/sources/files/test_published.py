"""The publishers' own files, held to check values that were computed without airwatch."""

import gzip
import re

import pandas as pd
import pytest

from airwatch.errors import AirwatchError
from airwatch.sources.files import read_stations

# Files, how many, their zone, and the checked parameter with its unit and length. The last
# number is the minutes by which the first time in the file follows the first start.
FILES = [
    ("beijing/PRSA*", 12, "Asia/Shanghai", "pm25", "µg/m³", 60, 0),
    ("mexico-city/*O3.*", 3, "America/Mexico_City", "o3", "ppb", 60, 60),
    ("mexico-city/*NO2.*", 2, "America/Mexico_City", "no2", "ppb", 60, 60),
    ("mexico-city/*NO.*", 1, "America/Mexico_City", "no", "ppb", 60, 60),
    ("mexico-city/*NOX.*", 1, "America/Mexico_City", "nox", "ppb", 60, 60),
    ("mexico-city/*SO2.*", 1, "America/Mexico_City", "so2", "ppb", 60, 60),
    ("mexico-city/*CO.*", 1, "America/Mexico_City", "co", "ppm", 60, 60),
    ("mexico-city/*PM10.*", 2, "America/Mexico_City", "pm10", "µg/m³", 60, 60),
    ("mexico-city/*PM25.*", 2, "America/Mexico_City", "pm25", "µg/m³", 60, 60),
    ("mexico-city/*TMP.*", 1, "America/Mexico_City", "temperature", "°C", 60, 60),
    ("mexico-city/*RH.*", 1, "America/Mexico_City", "humidity", "%", 60, 60),
    ("mexico-city/*WSP.*", 1, "America/Mexico_City", "wind_speed", "m/s", 60, 60),
    ("mexico-city/*WDR.*", 1, "America/Mexico_City", "wind_direction", "°", 60, 60),
    ("hong-kong/*hourly*", 3, "Asia/Hong_Kong", "pm25", "µg/m³", 60, 60),
    ("camp-fire/pm25*", 1, "America/Los_Angeles", "pm25", "µg/m³", 60, 0),
    ("germany-pm10/pm10*", 1, "Europe/Berlin", "pm10", "µg/m³", 1440, 0),
    ("marylebone/mydata*", 1, "Europe/London", "no2", "ppb", 60, 0),
    ("formats/uk-air/*", 2, "Europe/London", "no2", "µg/m³", 60, 60),
    ("formats/laqn/*", 1, "Europe/London", "no2", "µg/m³", 1440, 0),
    ("formats/us-epa/airdata*", 2, "America/New_York", "pm25", "µg/m³", 1440, 0),
    ("formats/us-epa/daily*", 1, "America/New_York", "co", "ppm", 1440, 0),
    ("formats/us-epa/aqs_api*", 1, "America/New_York", "no2", "ppb", 60, 0),
    ("formats/us-epa/airnowtech*", 1, "America/New_York", "o3", "ppb", 60, 0),
    ("formats/stateair/*", 1, "Asia/Shanghai", "pm25", "µg/m³", 60, 0),
    ("formats/openaq/*", 1, "Asia/Kolkata", "pm25", "µg/m³", 15, 15),
    ("formats/cpcb/BWSSB*", 1, "Asia/Kolkata", "pm25", "µg/m³", 60, 0),
    ("formats/cpcb/2019*", 1, "Asia/Kolkata", "pm25", "µg/m³", 1440, 0),
    ("formats/saaqis/Wentworth*", 1, "Africa/Johannesburg", "pm25", "µg/m³", 60, 60),
    ("formats/saaqis/Settlers*", 1, "Africa/Johannesburg", "so2", "ppb", 60, 60),
    ("formats/madrid/mar*", 1, "Europe/Madrid", "no2", "µg/m³", 60, 60),
    ("formats/taiwan/*", 1, "Asia/Taipei", "pm25", "µg/m³", 60, 0),
    ("formats/eea-airbase/*", 1, "Europe/Brussels", "no2", "µg/m³", 60, 0),
    ("formats/seoul/*", 1, "Asia/Seoul", "pm25", "µg/m³", 1440, 0),
    ("formats/sensor-community/*sds011*", 3, "Europe/London", "pm25", "µg/m³", 2, 0),
    ("formats/sensor-community/*dht22*", 1, "Europe/London", "humidity", "%", 2, 0),
    ("formats/purpleair/*", 2, "America/New_York", "pm25", "µg/m³", 10, 0),
    ("formats/uci-air-quality/*", 1, "Europe/Rome", "co", "mg/m³", 60, 0),
]
LEFT_OPEN = {
    "mydata.csv.gz": {"station": "MY1", "unit": "ppb"},
    "multi_pollutant_2020.csv": {"station": "Unnamed"},
}


@pytest.mark.parametrize("row", FILES, ids=lambda row: row[0])
def test_check_values(read, shared, row):
    pattern, files, zone, parameter, unit, minutes, shift = row
    data = shared / "data"
    sheet = (data / "README.md").read_text(encoding="utf-8").split("## Check values")[1]
    paths = list(data.glob(pattern))
    assert len(paths) == files
    for path in paths:
        line = re.search(rf"`{re.escape(path.relative_to(data).as_posix())}` \| (.*) \|", sheet)
        _, stations, _, count, mean, first = line[1].split(" | ")
        # As ratified, the file gives blanks too, and so its first time even if that has no value.
        result = read(path, zone, stage="ratified", **LEFT_OPEN.get(path.name, {}))
        checked = result.readings[result.readings["parameter"] == parameter]
        assert len(checked) == int(count)
        assert checked["raw_value"].mean() == pytest.approx(float(mean), abs=5e-5)
        assert (set(checked["raw_unit"]), set(checked["minutes"])) == ({unit}, {minutes})
        listed = pd.concat([result.readings, result.blanks])
        assert listed["station"].nunique() == int(stations)
        first = pd.Timestamp(first.removesuffix("Z"), tz="UTC" if "Z" in first else zone)
        assert listed["start"].min() + pd.Timedelta(minutes=shift) == first
        assert result.quarantine.empty


@pytest.mark.parametrize(
    ("name", "asked"),
    [
        ("marylebone/mydata.csv.gz", "`station=.*`unit="),
        ("formats/uk-air/multi_pollutant_2020.csv", "`station="),
        ("hong-kong/aqhi/201701_Eng.csv", "an index and not concentrations"),
    ],
)
def test_what_a_file_leaves_open(read, shared, name, asked):
    with pytest.raises(AirwatchError, match=asked):
        read(shared / "data" / name)


@pytest.mark.parametrize(
    ("stations", "readings"),
    [
        ("beijing/stations.csv", "beijing/PRSA_Data_Changping*"),
        ("beijing/Beijing_Air*", "beijing/PRSA_Data_Changping*"),
        ("mexico-city/stations.csv", "mexico-city/2009PM25*"),
        ("hong-kong/AQMN*", "hong-kong/tc-*"),
        ("formats/madrid/informacion*", "formats/madrid/mar*"),
        ("germany-pm10/stations.csv", "germany-pm10/pm10*"),
        ("camp-fire/stations.csv", "camp-fire/pm25*"),
    ],
)
def test_lists_join_their_readings(read, shared, stations, readings):
    listed, measured = (next((shared / "data").glob(name)) for name in (stations, readings))
    assert set(read(measured).readings["station"]) <= set(read_stations(listed)["station"])


def test_cpcb_names_a_station_alike_in_both_reports(read, shared):
    one, many = (
        set(read(shared / "data/formats/cpcb" / name, "Asia/Kolkata").readings["station"])
        for name in ("BWSSB.xlsx", "2019_Gasses.xlsx")
    )
    assert one < many


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("hong-kong/hk-air_hourly2018.csv", 11),
        ("mexico-city/2024PM25.csv", 0),
        ("formats/stateair/Shanghai_2016_HourlyPM25_created20170201.csv", 3),
        ("formats/uk-air/multi_pollutant_2020.csv", 0),
        ("formats/laqn/LaqnData.csv", 0),
        ("formats/us-epa/airdata_pm25_bay_area_2018.csv", 0),
        ("formats/madrid/mar_mo16.csv.gz", 0),
        ("formats/eea-airbase/BETR8010000800100hour.1-1-1990.31-12-2012.gz", 0),
    ],
)
def test_saved_as_a_workbook_without_its_title(read, workbook, shared, tmp_path, name, title):
    content = (shared / "data" / name).read_bytes()
    lines = (gzip.decompress(content) if name.endswith(".gz") else content).splitlines(True)
    path = tmp_path / name.rpartition("/")[2].removesuffix(".gz")
    path.write_bytes(b"".join(lines[:500]))
    options = LEFT_OPEN.get(path.name, {})
    expected = read(path, **options).readings

    cells = pd.read_csv(
        path, sep=None, engine="python", header=None, skiprows=title, dtype=str,
        keep_default_na=False, encoding="latin-1",
    ).map(lambda cell: as_typed(cell, day_first=not re.search("epa|stateair", name)))  # fmt: skip
    saved = read(workbook(path.name + ".xlsx", Sheet1=cells.to_numpy().tolist()), **options)
    assert len(expected) > 300
    pd.testing.assert_frame_equal(saved.readings, expected)


def as_typed(cell, day_first):
    """Return what a spreadsheet makes of a cell."""
    if re.fullmatch(r"-?[\d.]+", cell):
        return float(cell)
    if re.fullmatch(r"\d\d:\d\d:\d\d", cell):
        return pd.Timedelta(cell).to_pytimedelta()
    if re.fullmatch(r"\d+[-/]\d+[-/]\d+( \d\d:\d\d)?", cell):
        return pd.to_datetime(cell, dayfirst=day_first and "/" in cell).to_pydatetime()
    return cell
