from dataclasses import replace
from datetime import date

import pandas as pd
import pytest
from airwatch.spatial.episodes import find_episodes

from airwatch.clock import HOUR
from airwatch.spatial.hotspots import find_hotspots
from airwatch.spatial.neighbours import nearest
from airwatch.standards import load_index
from tests.support import NOON, history_of, simulated

US = load_index("us-epa", date(2025, 1, 1))  # PM2.5 reaches level 3 at 35.5


def days(*means):
    return [mean for mean in means for _ in range(24)]


def test_hovering_round_the_threshold_is_one_episode():
    values = days(34, 37, 34, 38, 33, 20, 20)
    [episode] = find_episodes(history_of(A=values, B=values, C=values), US, 3).found
    assert (episode.started.day, episode.ended.day, episode.stations) == (2, 6, ("A", "B", "C"))


def test_one_high_station_is_no_episode_unless_it_is_the_only_one():
    high, low = days(10, 200), days(10, 10)
    assert not find_episodes(history_of(A=high, B=low), US, 3).found
    assert len(find_episodes(history_of(A=high), US, 3).found) == 1


def test_the_all_clear_cannot_come_from_stations_that_were_never_affected():
    lost, clean = days(90, 90, None, None), days(10, 10, 10, 10)
    history = history_of(A=lost, B=lost, C=lost, D=clean, E=clean)
    [episode] = find_episodes(history, US, 3).found
    assert episode.ended is None


def test_a_network_of_daily_values_has_episodes_and_hotspots():
    history = replace(simulated(planted=True), hourly={})
    assert "pm25" in {episode.parameter for episode in find_episodes(history, US, 3).found}
    assert ("sim-03", "so2") in {hotspot.subject for hotspot in find_hotspots(history, US).found}


@pytest.mark.parametrize("located", [True, False])
def test_the_planted_hotspot_is_found_with_or_without_coordinates(located):
    history = simulated(planted=True)
    if not located:
        history.stations[["latitude", "longitude"]] = float("nan")
    [hotspot] = [each for each in find_hotspots(history, US).found if each.facts["strength"] > 5]
    assert hotspot.subject == ("sim-03", "so2")
    assert abs(hotspot.started - (NOON - 17 * HOUR)) <= HOUR
    assert abs(hotspot.ended - (NOON - 5 * HOUR)) <= HOUR


def test_a_site_that_is_always_high_is_no_hotspot():
    history = simulated()
    history.hourly["no2"]["sim-04"] *= 4
    assert not find_hotspots(history, US, ["no2"]).found


def test_neighbours_are_nearest_on_the_globe():
    places = pd.DataFrame({"latitude": 0.0, "longitude": [179.9, -179.9, 178, 178]}, list("ABCD"))
    assert nearest(pd.DataFrame(columns=places.index), places, 1).ravel().tolist() == [1, 0, 3, 2]
