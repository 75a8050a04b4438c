import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airwatch.errors import AirwatchError
from airwatch.new_workspace import create
from airwatch.sources.batch import Batch
from airwatch.steps.ingest import Ingest
from airwatch.store.readings import Counts
from tests.support import readings, sql, store


def test_the_same_batch_twice_adds_nothing(workspace):
    assert store(workspace, readings([1, 2, 3])) == Counts(added=3)
    assert store(workspace, readings([1, 2, 3])) == Counts(unchanged=3)
    assert sql(workspace, "SELECT count(*), count(DISTINCT arrived) FROM readings") == [(3, 1)]
    assert sql(workspace, "SELECT count(*) FROM batches") == [(1,)]


def test_ratified_beats_provisional_and_the_old_value_stays_in_history(workspace):
    day = {"minutes": 1440, "parameter": "pm10"}
    store(workspace, readings([52], **day))
    assert store(workspace, readings([48], stage="ratified", **day)) == Counts(revised=1)
    assert store(workspace, readings([52], **day)) == Counts(unchanged=1)
    assert sql(workspace, "SELECT value, stage FROM readings") == [(48, "ratified")]
    assert sql(workspace, "SELECT value, batch, superseded_by FROM history") == [(52, 1, 2)]
    assert sql(workspace, "SELECT mean, max_1h FROM daily") == [(48, None)]


def test_a_key_repeated_with_another_value_is_quarantined_once(workspace):
    batch = readings([5]), readings([7]), readings([7])
    assert store(workspace, *batch) == Counts(added=1, unchanged=1, quarantined=1)
    store(workspace, *batch)
    assert sql(workspace, "SELECT value FROM readings") == [(7,)]
    [(row, reason)] = sql(workspace, 'SELECT "row", reason FROM quarantine')
    assert ",5.0," in row
    assert "7" in reason


@pytest.mark.parametrize(("country", "expected"), [("DE", 38.25), ("US", 37.61)])
def test_units_are_converted_and_the_given_value_is_kept(tmp_path, country, expected):
    workspace, _ = create(tmp_path, "UTC", country)
    store(
        workspace,
        readings([1.1], parameter="co", raw_unit="mg/m³"),
        readings([20], parameter="no2", raw_unit="ppb"),
    )
    assert sql(workspace, "SELECT value, unit, raw_value, raw_unit FROM readings ORDER BY 3") == [
        (1100, "µg/m³", 1.1, "mg/m³"),
        (pytest.approx(expected, abs=0.005), "µg/m³", 20, "ppb"),
    ]


def test_an_hour_split_across_two_pulls_comes_out_whole(tmp_path):
    workspace, _ = create(tmp_path, "Asia/Kolkata")
    store(workspace, readings([10, 20], "2025-01-01T10:00+05:30", 15))
    store(workspace, readings([30, 40, 99], "2025-01-01T10:30+05:30", 15))
    assert sql(workspace, "SELECT start, minutes, samples, value FROM readings ORDER BY 1") == [
        (pd.Timestamp("2025-01-01T04:30Z"), 60, 4, 25),
        (pd.Timestamp("2025-01-01T05:30Z"), 60, 1, 99),
    ]


def test_samples_of_wind_and_rain_are_not_plainly_averaged(workspace):
    wind = readings([340, 20], minutes=30, parameter="wind_direction", raw_unit="°")
    store(workspace, wind, readings([1, 2], minutes=30, parameter="rain", raw_unit="mm"))
    assert sql(workspace, "SELECT value FROM readings ORDER BY parameter") == [(3,), (0,)]


def test_an_impossible_sample_stays_out_of_its_hour(workspace):
    store(workspace, readings([10, 1e6, 20], minutes=20))
    assert sql(workspace, "SELECT value, samples, flag FROM readings") == [(15, 2, "ok")]
    assert sql(workspace, "SELECT value FROM samples WHERE flag = 'invalid'") == [(1e6,)]


def test_a_delivery_that_fails_halfway_stores_nothing(workspace):
    def batches():
        yield Batch("half", readings([1, 2]))
        raise AirwatchError("truncated")

    with pytest.raises(AirwatchError):
        Ingest(workspace).check(batches())
    assert sql(workspace, "SELECT count(*) FROM readings") == [(0,)]


pieces = st.tuples(st.integers(0, 60), st.lists(st.integers(0, 300), min_size=1, max_size=40))


@settings(max_examples=8)
@given(st.lists(pieces, min_size=2, max_size=4))
def test_piecemeal_loading_equals_one_bulk_load(tmp_path_factory, deliveries):
    piecemeal, bulk = (create(tmp_path_factory.mktemp("w"), "Europe/Paris")[0] for _ in range(2))
    origin = pd.Timestamp("2024-10-26T00:00Z")  # the clocks go back the next day
    latest = dict.fromkeys(range(100), 20)
    store(piecemeal, readings([20] * 100, origin))
    for offset, values in deliveries:
        store(piecemeal, readings(values, origin + pd.Timedelta(hours=offset)))
        latest |= dict(enumerate(values, offset))
    store(bulk, readings(list(latest.values()), origin))

    assert sql(piecemeal, "SELECT list(value ORDER BY start) FROM readings") == [
        ([*latest.values()],)
    ]
    assert sql(piecemeal, "FROM daily ORDER BY day") == sql(bulk, "FROM daily ORDER BY day")
