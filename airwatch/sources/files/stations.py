"""Lists of stations: their coordinates, names, site types and areas."""

import math
import re
import unicodedata
from pathlib import Path
from typing import Any

import pandas as pd

from airwatch.errors import AirwatchError
from airwatch.sources.batch import STATION_COLUMNS
from airwatch.sources.files.cells import Unreadable, quoted
from airwatch.sources.files.names import fold, read_name
from airwatch.sources.files.numbers import MISSING_WORDS, DecimalMarks, Numbers, ascii_digits
from airwatch.sources.files.table import Header, describe, headers, read_rows
from airwatch.sources.files.text import open_tables

_PLACE = "(station|site|location|monitor|sensor)"
_DEGREES = "(deg|degrees|decimaldegrees|dd|wgs84|etrs89)?"
# Patterns for folded headings, the likeliest first.
_HEADINGS = {
    "station": [
        "station",
        f"{_PLACE}(european|eoi|local)?code|cveestac|codigocorto",
        f"{_PLACE}(id|no|number)|idstation|devicedeploymentid",
        "site|code|id|codigo|estacion",
    ],
    "name": [f"{_PLACE}?name", "englishname|nomestac|nombre(estacion)?|nom|location"],
    "latitude": [f"{_PLACE}?(latitude|latitud|lat){_DEGREES}n?", "breite(ngrad)?|纬度|緯度"],
    "longitude": [
        f"{_PLACE}?(longitude|longitud|long|lon|lng){_DEGREES}e?",
        "lange(ngrad)?|经度|經度",
    ],
    "altitude": [f"{_PLACE}?(altitude|altitud|alt|elevation|elev)(m|masl|metres|meters)?"],
    "site_type": [f"{_PLACE}type|typeofstation|environmenttype", "type(sof.*station)?"],
    "area": ["area", "(station)?(areatype|typeofarea|area)"],
}
_LIMITS = {"latitude": 90, "longitude": 180}
_NUMBER = r"\d+(?:[.,]\d+)?"
_ANGLE = re.compile(
    rf"(?P<before>[NSEW])?\s*(?P<sign>[-+])?(?P<d>{_NUMBER}(?:E[-+]?\d+)?)"
    rf"(?:[-°º:\s]+(?P<m>{_NUMBER})(?:[-'\u2032\u2019:\s]+(?P<s>{_NUMBER}))?)?"
    r"[°º'\"\u2032\u2033\u2019\u201d\s]*(?P<after>[NSEW])?"
)


def read_stations(path: Path) -> pd.DataFrame:
    """Return `station` and whichever of `STATION_COLUMNS` the file has, or refuse all of it.

    Coordinates are in degrees north and east, and altitude in metres.
    """
    with open_tables(path) as tables:
        text = tables[0].text
        header, columns = _find_header(headers(text))
        listed: dict[int, dict[str, str]] = {}
        for rows in read_rows(text, header, header.line):
            for line, _, reason in rows.broken:
                raise AirwatchError(f"Line {line}: {reason} Correct or remove the row.")
            for row, line in enumerate(rows.lines.tolist()):
                cells = {key: rows.columns[index][row] for key, index in columns.items()}
                if any(cell.casefold() not in MISSING_WORDS for cell in cells.values()):
                    listed[line] = cells
        if not listed:
            raise AirwatchError("It lists no stations. Add a row for each below the header.")

        marks = DecimalMarks(header.separator)
        marks.see(cells.get("altitude", "") for cells in listed.values())
        latitudes = "".join(cells.get("latitude", "") for cells in listed.values())
        numbers = marks.settle(next((mark for mark in ".," if mark in latitudes), None), [])
        stations: dict[str, tuple[int, dict[str, Any]]] = {}
        for line, cells in listed.items():
            try:
                station = _read_station(cells, numbers)
            except Unreadable as reason:
                raise AirwatchError(f"Line {line}: {reason}") from None
            first, earlier = stations.setdefault(station["station"], (line, station))
            if earlier != station:
                raise AirwatchError(
                    f"Lines {first} and {line} describe {quoted(station['station'])} differently. "
                    "Remove one."
                )
    kinds = {key: float if key in (*_LIMITS, "altitude") else "str" for key in columns}
    return pd.DataFrame([station for _, station in stations.values()]).astype(kinds)


def _find_header(candidates: list[Header]) -> tuple[Header, dict[str, int]]:
    found = [(header, _find_columns(header.names)) for header in candidates]
    usable = [pair for pair in found if "station" in pair[1] and len({*pair[1].values()}) > 1]
    if not usable:
        raise AirwatchError(
            f"It is not a list of stations: {describe(candidates)}. "
            "Name its columns station, latitude and longitude."
        )
    header, columns = max(usable, key=lambda pair: (pair[0].separator != " ", len(pair[1])))
    if len(lacking := _LIMITS.keys() - columns.keys()) == 1:
        raise AirwatchError(f"It has no {lacking.pop()} column. Add one, or rename it.")
    if lacking and {"x", "y", "easting", "northing"} & set(map(fold, header.names)):
        raise AirwatchError(
            "Its coordinates may be on a map grid. Give latitude and longitude, in degrees."
        )
    return header, columns


def _find_columns(names: list[str]) -> dict[str, int]:
    columns = {}
    for key, patterns in _HEADINGS.items():
        matches = (
            i for p in patterns for i, name in enumerate(names) if re.fullmatch(p, fold(name))
        )
        if (index := next(matches, None)) is not None:
            columns[key] = index
    if "station" not in columns and "name" in columns:
        columns["station"] = columns["name"]
    return {key: columns[key] for key in STATION_COLUMNS if key in columns}


def _read_station(cells: dict[str, str], numbers: Numbers) -> dict[str, Any]:
    station: dict[str, Any] = {key: text or None for key, text in cells.items()}
    # An area with a no-break space or a loose accent would miss its subscribers.
    for key in ("name", "site_type", "area"):
        if station.get(key):
            station[key] = " ".join(unicodedata.normalize("NFC", cells[key]).split())
    station["station"] = _as_in_readings(read_name(cells["station"], "station"))
    if "altitude" in cells:
        metres = numbers.read(re.sub(r"(?<=\d)\s*m$", "", cells["altitude"]))
        station["altitude"] = None if math.isnan(metres) else metres
    if "latitude" in cells:
        station |= {key: read_angle(cells[key], key) for key in _LIMITS}
        if (station["latitude"] is None) != (station["longitude"] is None):
            raise Unreadable("Only one coordinate is given. Give both, or neither.")
    return station


def _as_in_readings(station: str) -> str:
    """Beijing's and Hong Kong's lists name their stations otherwise than their readings do."""
    if found := re.fullmatch(r"([a-z]+)_aq", station):
        return found[1].replace("pingchang", "changping").capitalize()
    if found := re.fullmatch(r"(.+) Air Quality Monitoring Station", station):
        return found[1].upper()
    return station


def read_angle(text: str, key: str) -> float | None:
    """Read decimal degrees, or degrees, minutes and seconds, with a sign or a hemisphere."""
    if text.casefold() in MISSING_WORDS:
        return None
    unreadable = Unreadable(f"{quoted(text)} is not a {key}. Write degrees, as in -33.865.")
    if not (found := _ANGLE.fullmatch(ascii_digits(text.upper()))):
        raise unreadable
    degrees, minutes, seconds = (float((found[part] or "0").replace(",", ".")) for part in "dms")
    side = (found["before"] or "") + (found["after"] or "")
    sides = ("", "N", "S") if key == "latitude" else ("", "E", "W")
    if side not in sides or (side and found["sign"]) or max(minutes, seconds) >= 60:
        raise unreadable
    if found["m"] and not degrees.is_integer():
        raise unreadable
    angle = degrees + minutes / 60 + seconds / 3600
    if angle > _LIMITS[key]:
        raise Unreadable(
            f"The {key} {quoted(text)} is outside ±{_LIMITS[key]}°. "
            "Give degrees, and check that latitude and longitude are not swapped."
        )
    return -angle if found["sign"] == "-" or side in ("S", "W") else angle
