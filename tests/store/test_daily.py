import pytest

from airwatch.new_workspace import create
from airwatch.store import history
from tests.support import NOON, readings, sql, store


def test_a_day_needs_18_hours(workspace):
    store(workspace, readings([10] * 17 + [None] * 7 + [10] * 18))
    assert sql(workspace, "SELECT mean, max_1h, hours FROM daily ORDER BY day") == [
        (None, None, 17),
        (10, 10, 18),
    ]


def test_noise_round_zero_is_kept_and_impossible_values_are_not_used(workspace):
    store(workspace, readings([-2, -1, 3, 4] * 5 + [99999]))
    assert sql(workspace, "SELECT mean, hours FROM daily") == [(1.0, 20)]
    assert sql(workspace, "SELECT value FROM readings WHERE flag = 'invalid'") == [(99999,)]


def test_an_8_hour_mean_belongs_to_the_day_it_ends_in(workspace):
    store(workspace, readings([0] * 20 + [100] * 8 + [0] * 20, parameter="o3"))
    assert sql(workspace, "SELECT max_8h FROM daily ORDER BY day") == [(50,), (100,)]


def test_days_are_local_and_follow_the_clocks(tmp_path):
    workspace, _ = create(tmp_path, "America/New_York")
    store(workspace, readings([1] * 24 + [2] * 23 + [3] * 24, "2025-03-08T00:00-05:00"))
    assert sql(workspace, "SELECT day::TEXT, mean, hours FROM daily ORDER BY day") == [
        ("2025-03-08", 1, 24),
        ("2025-03-09", 2, 23),
        ("2025-03-10", 3, 24),
    ]


@pytest.mark.parametrize(("directions", "mean"), [([340, 20], 0), ([90, 270], None)])
def test_wind_direction_is_averaged_as_a_vector(workspace, directions, mean):
    store(workspace, readings(directions * 12, parameter="wind_direction", raw_unit="°"))
    assert sql(workspace, "SELECT mean FROM daily") == [(mean,)]


def test_a_reference_monitor_speaks_before_a_sensor_which_fills_its_gaps(workspace):
    store(workspace, readings([40] * 24, instrument="a sensor", low_cost=True))
    store(workspace, readings([10] * 12, instrument="z monitor"))
    assert sql(workspace, "SELECT mean FROM daily") == [(25,)]
    assert sql(workspace, "SELECT count(*) FROM readings") == [(36,)]


def test_history_holds_only_intervals_that_had_ended(workspace):
    store(workspace, readings(range(96), "2025-03-08T00:00Z"))
    store(workspace, readings([1, 2, 3], "2025-03-08T00:00Z", 1440, station="B"))
    with workspace.database.read() as con:
        known = history.load(con, NOON, days=5)
        assert history.newest(con, NOON) == NOON
    assert known.hourly["pm25"]["A"].dropna().tolist() == list(range(60))
    assert known.daily["pm25"]["mean"].dropna().to_numpy().tolist() == [[11.5, 1], [35.5, 2]]
