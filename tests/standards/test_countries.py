import pytest

from airwatch.errors import AirwatchError
from airwatch.standards import CountryDefaults, country_defaults


@pytest.mark.parametrize(
    ("timezone", "country", "expected"),
    [
        ("Asia/Shanghai", None, ("CN", "china", 25, True)),
        ("PRC", None, ("CN", "china", 25, True)),
        ("US/Eastern", None, ("US", "us-epa", 25, True)),
        ("Europe/London", None, ("GB", "us-epa", 20, False)),
        ("Europe/Oslo", None, ("NO", "us-epa", 20, False)),
        ("Iceland", None, ("IS", "us-epa", 20, False)),
        ("Asia/Calcutta", None, ("IN", "us-epa", 25, False)),
        ("UTC", None, (None, "us-epa", 25, False)),
        ("Europe/Paris", " cn", ("CN", "china", 25, True)),
    ],
)
def test_defaults(timezone, country, expected):
    assert country_defaults(timezone, country) == CountryDefaults(*expected)


@pytest.mark.parametrize("code", ["XX", "China", "UK", ""])
def test_a_bad_code_is_refused(code):
    with pytest.raises(AirwatchError, match="not a country code"):
        country_defaults("UTC", code)
