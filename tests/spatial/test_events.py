from dataclasses import replace

import pandas as pd
import pytest

from airwatch.advisories.episodes import find_episodes
from airwatch.clock import HOUR
from airwatch.spatial.hotspots import find_hotspots
from airwatch.spatial.neighbours import nearest
from tests.support import NOON, US, conditions_of, simulated


def test_a_network_of_daily_values_has_episodes_and_hotspots():
    history = replace(simulated(planted=True), hourly={})
    assert "pm25" in {episode.parameter for episode in find_episodes(conditions_of(history)).found}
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
