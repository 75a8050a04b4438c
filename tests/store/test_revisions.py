import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airwatch.errors import AirwatchError
from airwatch.new_workspace import create
from airwatch.store.batches import undo
from airwatch.store.readings import Counts
from tests.support import readings, sql, store

DAYS = {"minutes": 1440, "parameter": "pm10"}
RATIFIED = DAYS | {"stage": "ratified"}


def values(workspace):
    return [value for (value,) in sql(workspace, "SELECT value FROM readings ORDER BY start")]


def take_back(workspace, batch):
    with workspace.database.write() as con:
        return undo(con, batch)


def test_a_ratified_file_deletes_what_it_leaves_out_for_good(workspace):
    provisional = readings([10, 52, 90, 30, 40], **DAYS)
    store(workspace, provisional)
    assert store(workspace, readings([10, 48, None, 30], **RATIFIED)) == Counts(
        revised=3, deleted=1
    )
    assert store(workspace, provisional) == Counts(unchanged=5)
    assert values(workspace) == [10, 48, 30, 40]
    assert sql(workspace, "SELECT count(*), max(mean) FROM daily") == [(4, 48)]
    assert sql(workspace, "SELECT old_value, new_value, change FROM changes ORDER BY start") == [
        (10, 10, "ratified"),
        (52, 48, "ratified"),
        (90, None, "deleted"),
        (30, 30, "ratified"),
    ]


def test_a_ratified_file_leaves_other_months_and_series_alone(workspace):
    store(workspace, readings([5] * 90, **DAYS), readings([7] * 90, station="B", **DAYS))
    january_and_march = readings([6] * 31 + [None] * 28 + [6] * 31, **RATIFIED)
    assert store(workspace, january_and_march) == Counts(revised=62)


def test_a_blank_at_the_end_of_a_ratified_file_is_a_deletion(workspace):
    store(workspace, readings([10, 90], **DAYS))
    blanks = readings([None, 0], **RATIFIED)
    assert store(workspace, readings([10], **RATIFIED), blanks=blanks).deleted == 1
    assert values(workspace) == [10]


def test_undoing_a_ratified_file_brings_back_what_it_deleted(workspace):
    store(workspace, readings([10, 52, 30], **DAYS))
    store(workspace, readings([11, None, 31], **RATIFIED))
    assert take_back(workspace, 2) == ("test", 2, 3)
    assert values(workspace) == [10, 52, 30]
    with pytest.raises(AirwatchError, match="already been undone"):
        take_back(workspace, 2)


def test_undoing_samples_averages_their_hour_again(workspace):
    store(workspace, readings([100, 100], minutes=15))
    store(workspace, readings([10, 20], "2025-01-01T00:30Z", 15))
    take_back(workspace, 1)
    assert sql(workspace, "SELECT value, samples FROM readings") == [(15, 2)]


def test_undoing_a_misspelt_station_removes_it(workspace):
    store(workspace, readings([1] * 24, station="Typo"))
    take_back(workspace, 1)
    assert sql(workspace, "FROM stations") == sql(workspace, "FROM daily") == []


@settings(max_examples=6)
@given(
    st.lists(st.lists(st.booleans(), min_size=4, max_size=4).filter(any), min_size=3, max_size=3),
    st.permutations([1, 2, 3]),
)
def test_after_an_undo_each_value_is_that_of_the_last_batch_left(tmp_path_factory, masks, order):
    workspace, _ = create(tmp_path_factory.mktemp("w"), "UTC")
    left = {n: [n if given else None for given in mask] for n, mask in enumerate(masks, 1)}
    for days in left.values():
        store(workspace, readings(days, **DAYS))
    for batch in order:
        take_back(workspace, batch)
        del left[batch]
        expected = [max(filter(None, day)) for day in zip(*left.values(), strict=True) if any(day)]
        assert values(workspace) == expected
        assert [
            mean for (mean,) in sql(workspace, "SELECT mean FROM daily ORDER BY day")
        ] == expected
