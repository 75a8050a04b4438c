"""What both models of station-days must do."""

import io
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from airwatch.errors import TooLittleHistory
from airwatch.patterns import Clusters, Regimes, days

pytestmark = [
    pytest.mark.parametrize("kind", [Regimes, Clusters]),
    pytest.mark.filterwarnings("error"),
]
NAMES = {"fresh": "clean", "summer": "high O3", "smog": "high PM2.5 and CO"}


def packed(model):
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **model.state())
    return buffer.getvalue()


def reloaded(model):
    return type(model).from_state(dict(np.load(io.BytesIO(packed(model)))))


def share_right(labels, kinds):
    found = labels.iloc[:, 2].str.removeprefix("very ")
    return (found == labels["day"].map(kinds).map(NAMES)).mean()


def test_planted_kinds_of_day_are_found_and_named(kind, planted, daily_history):
    kinds, means = planted
    history = daily_history(**means)
    model = kind.train(history)
    labels = model.label(history)
    assert len(labels) == 1200
    assert share_right(labels, kinds) > 0.98
    assert (model.data_from, model.data_to) == (date(2023, 1, 1), date(2023, 10, 27))
    assert packed(kind.train(history)) == packed(model)


def test_gaps_and_stations_without_a_pollutant(kind, planted, daily_history):
    kinds, means = planted
    means["co"][:, :2] = means["o3"][:, 0] = means["pm25"][::10, :2] = np.nan
    history = daily_history(**means)
    labels = kind.train(history).label(history)
    assert len(labels) == 1200 - 30
    assert share_right(labels, kinds) > 0.95


def test_an_update_learns_each_day_once_and_survives_storage(kind, planted, daily_history):
    kinds, means = planted
    early = daily_history(**{name: values[:280] for name, values in means.items()})
    history = daily_history(**means)
    old = kind.train(early)
    before = packed(old)
    new = old.update(history)
    assert old.update(early) is old
    assert new.update(history) is new
    assert packed(old) == before
    assert (new.data_from, new.data_to) == (date(2023, 1, 1), date(2023, 10, 27))
    assert not np.array_equal(new.centres, old.centres)
    assert packed(reloaded(old).update(history)) == packed(new)
    assert share_right(reloaded(new).label(history), kinds) > 0.98


def test_a_day_far_from_every_group_is_named_for_itself(kind, planted, daily_history):
    _, means = planted
    model = kind.train(daily_history(**means))
    means["pm25"][-1], means["o3"][-1], means["co"][-1] = 400, 30, 200
    assert model.label(daily_history(**means)).iloc[-1, 2] == "very high PM2.5"


def test_too_little_history_says_what_it_has_and_needs(kind, daily_history):
    with pytest.raises(TooLittleHistory, match=r"need 30 days.* has 29"):
        kind.train(daily_history(pm25=np.ones((29, 50))))
    with pytest.raises(TooLittleHistory, match="has 0"):
        kind.train(daily_history())


def test_a_change_of_pollutants_asks_for_one_retraining(kind, planted, daily_history):
    _, means = planted
    model = kind.train(daily_history(**means))
    assert model.suits(daily_history(**means))
    assert not model.suits(daily_history(**means, no2=means["o3"]))
    means["co"][-60:] = np.nan
    recent = daily_history(pm25=means["pm25"][-60:], o3=means["o3"][-60:])
    assert not model.suits(recent)
    assert len(model.label(recent)) == 240
    assert kind.train(daily_history(**means)).suits(recent)


def test_a_silent_network_changes_nothing(kind, planted, daily_history):
    model, silent = kind.train(daily_history(**planted[1])), daily_history()
    assert model.suits(silent)
    assert model.update(silent) is model
    assert model.label(silent).empty


def test_sampling_keeps_a_rare_pollutant(kind, daily_history, monkeypatch):
    monkeypatch.setattr(days, "TRAINING_ROWS", 100)
    rare = np.full((100, 200), np.nan)
    rare[-5:, 7] = [1, 2, 3, 4, 5]
    pm25 = np.random.default_rng(0).lognormal(3, 1, rare.shape)
    model = reloaded(kind.train(daily_history(pm25=pm25, so2=rare)))
    assert 2 < model.scaler.inverse_transform([[0, 0]])[0, 1] < 3


@pytest.mark.parametrize("value", [12.5, 0, -1])
def test_a_constant_series_is_typical(kind, value, daily_history):
    history = daily_history(pm10=np.full((30, 1), value))
    assert set(reloaded(kind.train(history)).label(history).iloc[:, 2]) == {"typical"}


@settings(max_examples=15)
@given(
    arrays(
        float,
        st.tuples(st.integers(1, 3), st.just(45), st.integers(1, 3)),
        elements=st.floats(-5, 1e5) | st.sampled_from([np.nan, 0, 2]),
    )
)
def test_any_readings_give_a_usable_model(kind, daily_history, values):
    values[0, :, 0] = np.nan_to_num(values[0, :, 0])
    means = dict(zip(("pm25", "no2", "o3"), values, strict=False))
    history = daily_history(**means)
    model = kind.train(daily_history(**{name: each[:35] for name, each in means.items()}))
    model = reloaded(model.update(history))
    known = np.array([means[name] for name in model.pollutants])
    assert len(model.label(history).dropna()) == (~np.isnan(known)).any(axis=0).sum()
    assert np.isfinite(list(model.scores.values())).all()


def test_a_damaged_state_is_refused(kind, planted, daily_history):
    state = kind.train(daily_history(**planted[1])).state()
    for key, array in state.items():
        with pytest.raises(KeyError):
            kind.from_state({name: each for name, each in state.items() if name != key})
        for damaged in (np.full(array.shape, np.nan), np.atleast_1d(array)[1:], array[None]):
            with pytest.raises(ValueError):
                kind.from_state(state | {key: damaged})


def test_beijing_has_winter_smog_and_clean_days(kind, beijing):
    labels = kind.train(beijing).label(beijing)
    names = labels.iloc[:, 2]
    red_alert = names[labels["day"] == pd.Timestamp("2016-12-20")]
    assert red_alert.str.contains("high in all but O3").mean() > 0.9
    pm25 = days.station_days(beijing, ["pm25"]).join(labels.set_index(["station", "day"]))
    by_name = pm25.groupby(names.name)["pm25"]
    common = by_name.size() > 100  # a few unusual days have names of their own
    assert by_name.median()[common].idxmin().endswith("clean")
