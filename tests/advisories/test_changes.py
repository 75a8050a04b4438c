"""What an area is told, hour by hour, on simulated PM2.5 under the US index of 2024."""

from dataclasses import replace

import numpy as np
import pytest

from airwatch.advisories.changes import LATE_HOURS, Advisory, next_change
from airwatch.clock import DAY, HOUR
from tests.support import conditions_of, history_of

BEFORE = 7 * 24


def about(*spans):
    """Return hours from pairs of a level and its length, with a little noise."""
    values = np.repeat(spans[::2], spans[1::2])
    return (values * np.random.default_rng(len(values)).uniform(0.95, 1.05, len(values))).tolist()


def told(usual=9, late=0, ruling=None, every=1, **stations):
    """Return each change with its hour, counted from the end of a week of usual air."""
    length = BEFORE + max(map(len, stations.values()))
    columns = {
        name: (about(usual, BEFORE + number)[number:] + values + about(usual, length))[:length]
        for number, (name, values) in enumerate(stations.items())
    }
    history, standing, changes = history_of(**columns), None, []
    if ruling:
        ruling = replace(ruling, issued=history.hours[BEFORE + 3].to_pydatetime())
    for hour in range((ruling and 3) or every, length - BEFORE + 1, every):
        known = history.earlier(history.hours[BEFORE + hour - 1].to_pydatetime() + HOUR, 14)
        hours = known.hourly["pm25"].copy()
        hours.iloc[len(hours) - late :, 0] = np.nan
        conditions = conditions_of(replace(known, hourly={"pm25": hours}), area="Town")
        if change := next_change(conditions, "Town", standing, ruling, LATE_HOURS):
            standing = change if change.level else None
            changes.append((hour, change.change, change.level))
    return changes


def test_a_late_station_warns_though_its_neighbour_is_on_time():
    assert told(A=about(400, 16), B=[], late=4) == [(6, "open", 6)]


@pytest.mark.parametrize("values", [[20, *[500] * 14], [60, 300, *[985] * 14]])
def test_a_lone_analyser_at_the_end_of_its_range_is_never_retracted(values):
    assert {change for _, change, _ in told(A=values)} <= {"open", "escalate"}


@pytest.mark.parametrize(("value", "hours"), [(163.7, 30), (985, 72)])
def test_a_value_that_holds_beside_clean_neighbours_ends_its_advisory(value, hours):
    assert told(A=[50, 90, *[value] * hours], B=[], C=[], every=2)[-1][1] == "clear"


def test_a_long_plume_on_a_clean_day_is_no_slipped_unit():
    assert told(usual=4.5, A=about(2000, 10), B=[], C=[], D=[]) == [(2, "open", 6)]


def test_a_unit_that_slips_down_in_smoke_gives_no_all_clear():
    assert told(A=about(400, 6, 0.4, 30), every=2) == [(2, "open", 6)]


def test_a_unit_that_slips_at_every_station_is_retracted():
    changes = told(**{name: about(9000, 6) for name in "ABCD"})
    assert changes == [(1, "open", 6), (4, "retract", 0)]


def test_a_false_escalation_is_corrected_and_the_true_advisory_is_not_retracted():
    changes = told(A=about(50, 6, 9, 4, 9000, 6), B=[], C=[])
    assert changes[1:] == [(12, "escalate", 6), (14, "ease", changes[2][2])]
    assert changes[2][2] <= 2


def test_an_advisory_follows_steadily_falling_air_down():
    changes = told(A=about(400, 6, 100, 20, 45, 20), every=2)
    assert [(change, level) for _, change, level in changes] == [("open", 6), ("ease", 3)]


def test_a_retraction_by_hand_does_not_cover_the_smoke_that_comes_later():
    start = history_of(A=[1]).as_of
    ruling = Advisory("Town", start, "retract", 0, until=start + 30 * DAY, overruled=6)
    assert told(A=about(400, 3, 9, 9, 300, 4), ruling=ruling)[0][:2] == (14, "open")


def test_a_feed_of_every_third_hour_warns():
    values = np.array(about(9, 48, 400, 9))
    values[np.arange(len(values)) % 3 != 2] = np.nan
    assert next_change(conditions_of(history_of(A=values)), "A", None).level == 6


@pytest.mark.parametrize("after", [0, 2])
def test_one_lone_hour_sets_no_areas_level(after):
    spiked = [*about(8, 48), 900, *about(8, after)]
    conditions = conditions_of(history_of(A=spiked, B=about(8, len(spiked))), area="Town")
    assert (conditions.area("Town").level, conditions.station("A").leading.being_checked) == (
        1,
        True,
    )
    assert conditions.station("A").leading.trend == ("falling" if after else "rising")
