from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airwatch.clock import DAY, HOUR, day_start, floor_hour, local_day, parse_period, parse_time
from airwatch.errors import AirwatchError

zones = st.sampled_from(
    ["UTC", "Asia/Kolkata", "Asia/Kathmandu", "Europe/London", "America/Havana"]
)
instants = st.datetimes(datetime(2000, 1, 1), datetime(2040, 1, 1), timezones=st.just(UTC))


@given(instants, zones)
def test_an_instant_lies_within_its_hour_and_its_day(instant, zone):
    assert floor_hour(instant, zone) <= instant < floor_hour(instant, zone) + HOUR
    day = local_day(instant, zone)
    assert day_start(day, zone) <= instant < day_start(day + DAY, zone)


def test_times_are_local_and_the_last_day_is_included():
    assert parse_time("2016-12-20T07:00", "Asia/Shanghai") == datetime(2016, 12, 19, 23, tzinfo=UTC)
    start, end = parse_period("2024-03-31", "2024-03-31", "Europe/London")
    assert end - start == 23 * HOUR


@pytest.mark.parametrize(
    "text", ["yesterday", "2024-10-27T01:30", "2024-03-31T01:30", "0001-01-01"]
)
def test_a_time_that_names_no_single_instant_is_refused(text):
    with pytest.raises(AirwatchError, match=text):
        parse_time(text, "Europe/London")
