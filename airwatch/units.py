"""Units as people write them, and their conversion to the stored unit."""

import re
import unicodedata

from airwatch.parameters import PARAMETERS

GAS_CONSTANT = 8.314462618  # J/(mol K)
STANDARD_PRESSURE = 101.325  # kPa

# Stored unit -> given unit -> (scale, offset).
_LINEAR: dict[str, dict[str, tuple[float, float]]] = {
    "µg/m³": {"µg/m³": (1, 0), "mg/m³": (1000, 0), "ng/m³": (0.001, 0), "10 µg/m³": (10, 0)},
    "°C": {"°C": (1, 0), "°F": (5 / 9, -160 / 9), "K": (1, -273.15)},
    "%": {"%": (1, 0)},
    "hPa": {
        "hPa": (1, 0),
        "Pa": (0.01, 0),
        "kPa": (10, 0),
        "mmHg": (1.333224, 0),
        "inHg": (33.86389, 0),
    },
    "mm": {"mm": (1, 0), "in": (25.4, 0)},
    "m/s": {"m/s": (1, 0), "km/h": (1 / 3.6, 0), "mph": (0.44704, 0), "kn": (1852 / 3600, 0)},
    "°": {"°": (1, 0)},
}
_PARTS_PER_BILLION: dict[str, float] = {"ppb": 1, "ppm": 1000}

# Other spellings, as `_fold` leaves them.
_SPELLINGS = {
    "µg/m³": (
        "ugm3 ugperm3 mcgm3 microgm3 microgramspercubicmeter microgramspercubicmetre "
        "microgramscubicmeter"
    ),
    "mg/m³": "mgm3 milligramspercubicmeter milligramspercubicmetre",
    "ppb": "ppbv partsperbillion",
    "ppm": "ppmv partspermillion",
    "°C": "c c° oc degc degreec degreesc celsius degreescelsius degreescentigrade",
    "°F": "f of degf fahrenheit degreesfahrenheit",
    "K": "kelvin",
    "%": "percent %rh percentrelativehumidity",
    "hPa": "mb mbar millibar millibars",
    "m/s": "ms1 msec mps meterssecond",
    "km/h": "kph kmhr kmh1",
    "in": "inch inches",
    "kn": "kt knots",
    "°": "deg degree degrees degreescompass",
}


def _fold(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).casefold().replace("μ", "u")
    # Remarks on a concentration's basis: local or standard conditions, and NOx as NO2.
    plain = re.sub(r"(?<=[3r])\s+(\(?([ls]c|25 c)\)?|as no2)$", "", plain.strip())
    return re.sub(r"[\s/^*.·_\-\u2212]", "", plain)


_UNITS = {
    _fold(spelling): unit
    for units in (*map(list, _LINEAR.values()), list(_PARTS_PER_BILLION))
    for unit in units
    for spelling in (unit, *_SPELLINGS.get(unit, "").split())
}


def is_unit(text: str) -> bool:
    return _fold(text) in _UNITS


def spell_unit(text: str, parameter: str) -> str | None:
    """Return our spelling of a unit, or None if it is unknown or cannot measure the parameter."""
    unit = _UNITS.get(_fold(text))
    measured = PARAMETERS[parameter]
    if unit in _LINEAR[measured.unit] or (unit in _PARTS_PER_BILLION and measured.molar_mass):
        return unit
    return None


def conversion(parameter: str, unit: str, ppb_temperature: float) -> tuple[float, float]:
    """Return (scale, offset) such that ``stored = scale * given + offset``.

    `unit` is spelt as `spell_unit` returns it. Mixing ratios are converted as an ideal gas at
    `ppb_temperature` (°C) and 101.325 kPa.
    """
    measured = PARAMETERS[parameter]
    if unit in _PARTS_PER_BILLION and measured.molar_mass:
        molar_volume = GAS_CONSTANT * (ppb_temperature + 273.15) / STANDARD_PRESSURE  # L/mol
        return _PARTS_PER_BILLION[unit] * measured.molar_mass / molar_volume, 0
    return _LINEAR[measured.unit][unit]
