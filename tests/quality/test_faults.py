import numpy as np
import pandas as pd

from airwatch.clock import DAY, HOUR
from airwatch.quality.faults import find_faults, without_faults
from airwatch.quality.silence import find_silence
from tests.support import history_of, simulated

VARYING = np.random.default_rng(0).gamma(4, 5, 200).round(1).tolist()
START = pd.Timestamp("2025-01-01T00:00Z")


def test_a_flat_line_is_one_event_with_its_start_and_end():
    history = history_of(A=VARYING + [17.7] * 15 + VARYING)
    [fault] = find_faults(history).found
    assert (fault.started, fault.ended) == (START + 200 * HOUR, START + 215 * HOUR)
    assert without_faults(history, [fault]).hourly["pm25"]["A"].isna().sum() == 15
    assert history.hourly["pm25"]["A"].notna().all()


def test_the_same_value_on_both_sides_of_an_outage_is_no_flat_line():
    assert not find_faults(history_of(A=VARYING + [17.7] * 7 + [None] * 72 + [17.7] * 7)).found


def test_an_instrument_that_rests_at_its_detection_limit_is_not_stuck():
    assert not find_faults(history_of("so2", A=([2] * 10 + [3, 5]) * 30 + [2] * 20)).found


def test_the_planted_stuck_instrument_is_the_only_fault():
    [fault] = find_faults(simulated(planted=True)).found
    assert (fault.station, fault.parameter, fault.ended) == ("sim-05", "o3", None)


def test_one_silent_station_is_named():
    history = history_of(A=VARYING, B=VARYING[:190] + [None] * 10)
    [event] = find_silence(history, history.as_of, 6, 36).found
    assert (event.station, event.started, event.ended) == ("B", START + 190 * HOUR, None)


def test_a_silent_feed_is_one_event_and_not_one_a_station():
    history = history_of(A=VARYING + [None] * 48, B=VARYING + [None] * 48)
    [event] = find_silence(history, history.as_of - 2 * DAY, 6, 36).found
    assert event.station is None
