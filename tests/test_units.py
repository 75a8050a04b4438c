import pytest

from airwatch.parameters import PARAMETERS
from airwatch.units import conversion, is_unit, spell_unit


@pytest.mark.parametrize(
    "text",
    [
        "µg/m³",
        "μg/m3",
        "UG/M3",
        "ug m-3",
        "µg·m⁻³",
        "ug/m^3",
        "ug_m3",
        "µg/m³".upper(),
        "ug/m3 LC",
        "ug m-3 as NO2",
        "Micrograms/cubic meter (25 C)",
    ],
)
def test_spellings(text):
    assert spell_unit(text, "pm25") == "µg/m³"


@pytest.mark.parametrize(
    ("text", "parameter"), [("ppb", "pm25"), ("°C", "o3"), ("AQI", "pm25"), ("", "no2")]
)
def test_a_unit_must_measure_its_parameter(text, parameter):
    assert spell_unit(text, parameter) is None


def test_is_unit():
    assert is_unit("Parts per billion")
    assert not is_unit("AQI")


@pytest.mark.parametrize("name", PARAMETERS)
def test_the_stored_unit_is_left_alone(name):
    assert conversion(name, spell_unit(PARAMETERS[name].unit, name), 25) == (1, 0)


@pytest.mark.parametrize(
    ("parameter", "given", "unit", "celsius", "stored"),
    [
        ("co", 56, "10 µg/m³", 20, 560),
        ("co", 1.2, "mg/m³", 20, 1200),
        ("no2", 20, "ppb", 20, 38.25),
        ("no2", 20, "ppb", 25, 37.61),
        ("no2", 0.02, "ppm", 25, 37.61),
        ("temperature", 212, "°F", 20, 100),
        ("temperature", 273.15, "K", 20, 0),
        ("pressure", 760, "mmHg", 20, 1013.25),
        ("pressure", 29.9213, "inHg", 20, 1013.25),
        ("wind_speed", 36, "km/h", 20, 10),
        ("rain", 2, "in", 20, 50.8),
    ],
)
def test_conversion(parameter, given, unit, celsius, stored):
    scale, offset = conversion(parameter, unit, celsius)
    assert scale * given + offset == pytest.approx(stored, abs=0.005)
