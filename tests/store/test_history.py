import pandas as pd

from airwatch.store import history
from tests.support import NOON, readings, store


def load(workspace, **options):
    with workspace.database.read() as con:
        return history.load(con, NOON, 100, **options)


def network(workspace, **measuring):
    frames = [
        readings(
            [number + 1] * 24, "2025-03-01T00:00Z", station=f"S{number:02}", parameter=parameter
        )
        for parameter, numbers in measuring.items()
        for number in numbers
    ]
    store(workspace, *frames)


def test_a_sample_keeps_a_rare_pollutant_and_whole_stations(workspace):
    network(workspace, pm25=range(20), no2=range(10, 20), so2=[7])
    whole, sample = load(workspace), load(workspace, sample=4)
    assert {name: list(table) for name, table in sample.hourly.items()} == {
        "so2": ["S07"],
        "no2": ["S10", "S13", "S16", "S19"],
        "pm25": ["S07", "S10", "S13", "S16", "S19"],
    }
    for name, table in sample.hourly.items():
        pd.testing.assert_frame_equal(table, whole.hourly[name][table.columns])


def test_parameters_whose_hours_are_not_wanted_keep_their_days(workspace):
    network(workspace, pm25=[0, 1], no2=[1])
    for wanted, hourly in ((["no2"], ["no2"]), (["o3"], [])):
        found = load(workspace, hours_of=wanted)
        assert list(found.hourly) == hourly
        assert found.daily["pm25"]["mean"].loc["2025-03-01"].tolist() == [1, 2]
