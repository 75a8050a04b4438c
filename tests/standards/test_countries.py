import pytest

from airwatch.errors import AirwatchError
from airwatch.standards import CountryDefaults, country_defaults


@pytest.mark.parametrize(
    ("timezone", "country", "expected"),
    [
        ("Asia/Shanghai", None, ("CN", "china", 25, True, "china")),
        ("PRC", None, ("CN", "china", 25, True, "china")),
        ("US/Eastern", None, ("US", "us-epa", 25, True, "us")),
        ("Europe/London", None, ("GB", "uk", 20, True, "who")),
        ("Europe/Oslo", None, ("NO", "eu", 20, True, "eu")),
        ("Iceland", None, ("IS", "eu", 20, True, "eu")),
        ("Asia/Calcutta", None, ("IN", "india", 25, True, "who")),
        ("Africa/Johannesburg", None, ("ZA", "us-epa", 25, False, "south-africa")),
        ("UTC", None, (None, "us-epa", 25, False, "who")),
        ("Europe/Paris", " cn", ("CN", "china", 25, True, "china")),
    ],
)
def test_defaults(timezone, country, expected):
    assert country_defaults(timezone, country) == CountryDefaults(*expected)


@pytest.mark.parametrize("code", ["XX", "China", "UK", ""])
def test_a_bad_code_is_refused(code):
    with pytest.raises(AirwatchError, match="not a country code"):
        country_defaults("UTC", code)
