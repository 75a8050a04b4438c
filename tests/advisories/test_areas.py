import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from airwatch.advisories.areas import reporting_areas
from airwatch.spatial.globe import distance_km

KM = 1 / 111.2  # degrees of latitude


def along_a_road(**kilometres):
    north = pd.Series(kilometres, dtype=float) * KM
    return pd.DataFrame({"latitude": north, "longitude": 0.0, "name": None, "area": None})


def test_a_town_is_named_after_its_middle_station_and_a_listed_area_stands():
    stations = along_a_road(A=0, B=10, C=20, D=80, E=81, F=None)
    stations.loc["B", "name"], stations.loc["E", "area"] = "High Street", "Harbour"
    assert reporting_areas(stations)["area"].tolist() == [*["High Street"] * 3, "D", "Harbour", "F"]


def test_a_stations_surroundings_are_no_place():
    stations = along_a_road(A=0, B=100, C=200).assign(area=["urban", "Urban", "rural-regional"])
    assert reporting_areas(stations)["area"].tolist() == ["A", "B", "C"]


def test_two_towns_never_share_a_name():
    stations = along_a_road(A=0, B=100, C=200).assign(name="School", area=[None, None, "School"])
    assert reporting_areas(stations)["area"].tolist() == ["School (A)", "School (B)", "School"]


def test_a_station_whose_coordinates_are_corrected_moves():
    stored = reporting_areas(along_a_road(A=0, B=5, C=100))
    assert reporting_areas(along_a_road(A=0, B=95, C=100), stored)["area"].tolist() == list("ACC")


@given(st.lists(st.integers(0, 120), min_size=2, max_size=15), st.data())
def test_groups_are_town_sized_and_stay_as_stations_come_and_go(places, data):
    stations = along_a_road(**{f"S{number}": km for number, km in enumerate(places)})
    some = st.lists(st.sampled_from(stations.index.tolist()), min_size=1, unique=True)
    before = reporting_areas(stations.loc[data.draw(some)])
    after = reporting_areas(stations.loc[data.draw(some)], before)
    stayed = before.index.intersection(after.index)
    assert after.loc[stayed, "area"].tolist() == before.loc[stayed, "area"].tolist()
    assert after.groupby("area")["latitude"].nunique().max() == 1
    assert (
        distance_km(stations.loc[after.index, "latitude"], 0, after["latitude"], 0).max() <= 15.01
    )
