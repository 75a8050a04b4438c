"""Parameters, stations and stages as people write them."""

import re
import unicodedata
from functools import lru_cache

from airwatch.parameters import PARAMETERS
from airwatch.sources.files.cells import Unreadable, quoted

MAX_NAME = 200  # characters

_SPELLINGS = {
    "pm25": "finepm fineparticulatematter",
    "no2": "nitrogendioxide",
    "o3": "ozone",
    "so2": "sulphurdioxide sulfurdioxide",
    "co": "carbonmonoxide",
    "no": "nitricoxide nitrogenmonoxide",
    "nox": "nitrogenoxides oxidesofnitrogen noxasno2 nitrogenoxidesasnitrogendioxide",
    "temperature": "temp airtemp airtemperature",
    "humidity": "rh relativehumidity",
    "pressure": "airpressure barometricpressure",
    "dew_point": "dewpointtemperature",
    "rain": "rainfall precipitation",
    "wind_speed": "ws",
    "wind_direction": "wd winddir",
}
_STAGES = {
    **dict.fromkeys(("provisional", "p", "preliminary", "unverified", "raw"), "provisional"),
    **dict.fromkeys(("ratified", "r", "verified", "validated", "final"), "ratified"),
}


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """Return a name without case, accents, spaces or punctuation: `PM₂.₅` is `pm25`."""
    plain = unicodedata.normalize("NFKD", name).casefold()
    plain = re.sub(r"(?<!\d)1[.,_ -]0(?!\d)", "1", plain)  # PM1.0 is not PM10
    return "".join(c for c in plain if c.isalnum())


_PARAMETERS = {
    spelling: name
    for name in PARAMETERS
    for spelling in (fold(name), *_SPELLINGS.get(name, "").split())
}


def spell_parameter(text: str) -> str | None:
    return _PARAMETERS.get(fold(text))


def split_heading(heading: str) -> tuple[str, str] | None:
    """Return the parameter that a heading starts with and the rest, as in ("no2", "(ppb)")."""
    heading = unicodedata.normalize("NFKC", heading)
    for word in reversed(list(re.finditer(r"[^\W_]+", heading[:MAX_NAME]))):
        if parameter := spell_parameter(heading[: word.end()]):
            rest = heading[word.end() :].strip(" _-,/:.")
            return parameter, re.sub(
                r"(?i)^(concentration|conc|value|in)[\s_.,]+|^conc\w*$", "", rest
            )
    return None


def is_index(text: str) -> bool:
    return bool(re.search(r"aqh?i|index|imeca|(?<![a-z])(api|psi)(?![a-z])", text.casefold()))


def is_yes(text: str) -> bool:
    return fold(text) in ("true", "t", "yes", "y", "1")


def read_name(text: str, of: str) -> str:
    """Return the name of a station or an instrument, with its case and leading zeros."""
    name = " ".join(unicodedata.normalize("NFC", text).strip("\ufeff\u200b").split())
    name = re.sub(r"^'(?=[=+@-])", "", name)  # an export's guard against formulas
    if not name:
        raise Unreadable(f"The {of} is empty. Fill it in.")
    if len(name) > MAX_NAME or re.search(r"[\x00-\x1f\x7f-\x9f\ufffd]", name):
        raise Unreadable(f"{quoted(text)} is too long or garbled for the {of}. Retype it.")
    return name


def read_stage(text: str) -> str:
    if stage := _STAGES.get(fold(text)):
        return stage
    raise Unreadable(f"{quoted(text)} is not a stage. Write provisional or ratified.")
