import io
from dataclasses import replace
from datetime import date
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airwatch.clock import DAY, HOUR, day_start, local_day, parse_time
from airwatch.forecast import RECENT_DAYS, Forecaster, targets, train
from airwatch.forecast.features import cases
from airwatch.history import History
from airwatch.simulation import SimulatedNetwork

ZONE = "Europe/Madrid"
NOW = parse_time("2024-06-10T07:00", ZONE)


@cache
def simulated(days=240, size=6, now=NOW, zone=ZONE):
    """Hourly tables from `days` before `now` until well after it."""
    start = day_start(local_day(now, zone) - days * DAY, zone)
    return SimulatedNetwork(3, size, zone).hourly(start, now + 70 * DAY)


def seen(hourly=None, as_of=NOW, zone=ZONE):
    return History.from_hourly(hourly or simulated(), pd.DataFrame(), zone, as_of)


def changed(change, hourly=None):
    return {name: change(table.copy()) for name, table in (hourly or simulated()).items()}


def late_by(hours):
    return changed(lambda table: table[table.index < NOW - hours * HOUR].reindex(table.index))


def checked(forecaster, history):
    table = forecaster.predict(history)
    assert np.isfinite(table[["forecast", "lower", "upper"]]).all(axis=None)
    assert table.eval("0 <= lower <= forecast <= upper").all()
    assert all(leads == [1, 2, 3] for leads in table.groupby("station")["lead"].agg(list))
    assert np.isfinite(list(forecaster.scores.values())).all()
    return table


def stored(forecaster):
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **forecaster.state())
    return dict(np.load(io.BytesIO(file.getvalue())))


@pytest.fixture(scope="module")
def svr():
    return train(seen(), "pm25", "mean")


def test_targets_are_the_means_and_the_peaks_that_hours_allow():
    history = seen()
    means = [(name, "mean") for name in ("pm25", "pm10", "no2", "o3", "so2", "co")]
    assert targets(history) == [*means, ("o3", "max_8h"), ("no2", "max_1h")]
    assert targets(daily_only(history)) == means


def test_three_days_from_today_at_every_station(svr):
    table = checked(svr, seen())
    assert " ".join(table) == "station parameter statistic day lead model forecast lower upper"
    assert list(table["day"]) == list(pd.date_range("2024-06-10", "2024-06-12")) * 6
    assert set(table["model"]) == {"svr"}
    assert (svr.note, svr.issue_hour) == ("", 7)
    assert (svr.data_from, svr.data_to) == (date(2023, 10, 14), date(2024, 6, 9))


def test_the_svr_beats_persistence_on_later_days_and_its_interval_holds(svr):
    truth = seen(as_of=NOW + 70 * DAY).daily["pm25"]["mean"]
    table = pd.concat(svr.predict(seen(as_of=NOW + n * DAY)) for n in range(0, 66, 2))
    table = table.join(truth.stack().rename("observed"), on=["day", "station"])
    table["before"] = table["day"] - pd.to_timedelta(table["lead"], unit="D")
    table = table.join(truth.stack().rename("last"), on=["before", "station"]).dropna()
    errors = table[["forecast", "last"]].sub(table["observed"], axis=0)
    rmse = (errors**2).groupby(table["lead"]).mean() ** 0.5
    assert rmse["forecast"][1] < 0.7 * rmse["last"][1]
    assert (rmse["forecast"] < rmse["last"]).all()
    assert 0.8 < table.eval("lower <= observed <= upper").mean() < 0.98


def test_changing_every_reading_after_the_issue_time_changes_no_forecast(svr):
    def spoil(table):
        table[table.index >= NOW] = 999
        return table

    history = seen(changed(spoil))
    assert train(history, "pm25", "mean").predict(history).equals(svr.predict(seen()))


@pytest.mark.parametrize("reach", [7, 0, -2, -30])
def test_a_training_case_knows_nothing_after_its_own_readings_ended(reach):
    end = parse_time("2024-05-01", ZONE) + reach * HOUR

    def inputs(history):
        days, stations = pd.DatetimeIndex(["2024-05-01"]), simulated()["o3"].columns
        return cases(history, "o3", "max_8h", days, reach, stations).inputs

    pd.testing.assert_frame_equal(inputs(seen()), inputs(seen(as_of=end)))


@pytest.mark.parametrize("delay", [0, 26 * 24])
def test_the_recent_days_give_what_the_whole_history_gives(svr, delay):
    start = day_start(date(2024, 6, 10) - RECENT_DAYS * DAY, ZONE)
    short = changed(lambda table: table.loc[start:], late_by(delay))
    assert checked(svr, seen(short)).equals(svr.predict(seen(late_by(delay))))


def test_new_and_silent_stations_are_forecast_until_28_days_have_passed(svr):
    pm25 = simulated()["pm25"].copy()
    pm25["new and dirty"] = 3 * pm25["sim-03"][NOW - 4 * DAY :]
    pm25["one hour old"] = pm25.mean(axis=1)[NOW - HOUR :]
    pm25.loc[NOW - 27 * DAY :, "sim-01"] = np.nan
    pm25.loc[NOW - 30 * DAY :, "sim-02"] = np.nan
    table = checked(svr, seen(simulated() | {"pm25": pm25}))
    means = table.groupby("station")["forecast"].mean()
    assert set(means.index) == set(pm25.columns) - {"sim-02"}
    assert means["new and dirty"] == pytest.approx(3 * means["sim-03"], rel=0.2)


def test_smoke_beyond_anything_in_training_is_forecast_to_be_high(svr):
    smoky = changed(lambda table: table)
    for name in ("pm25", "pm10"):
        smoky[name].loc[NOW - 36 * HOUR :] += 300
    assert checked(svr, seen(smoky)).query("lead == 1")["forecast"].between(150, 450).all()


def test_it_forecasts_when_every_other_feed_is_down(svr):
    alone = checked(svr, seen({"pm25": simulated()["pm25"]}))
    assert list(alone["forecast"]) == pytest.approx(list(svr.predict(seen())["forecast"]), rel=0.4)


def test_a_pollutant_that_stopped_long_ago_has_no_forecast(svr):
    history = seen(late_by(70 * 24))
    assert svr.predict(history).empty
    assert svr.update(history) is svr
    assert train(history, "pm25", "mean").predict(history).empty


def daily_only(history):
    daily = {
        name: {key: table if key == "mean" else table * np.nan for key, table in tables.items()}
        for name, tables in history.daily.items()
    }
    return replace(history, hourly={}, daily=daily)


def every_third_day(history):
    daily = history.daily["pm25"]["mean"]
    return replace(history, hourly={}, daily={"pm25": {"mean": daily[::3].reindex(daily.index)}})


def in_zone(time, zone):
    now = parse_time(time, zone)
    return seen(simulated(120, 6, now, zone), now, zone)


@pytest.mark.parametrize(
    ("make", "stations", "reach"),
    [
        pytest.param(lambda: seen({"pm25": simulated(size=1)["pm25"]}), 1, 7, id="one series"),
        pytest.param(lambda: seen(simulated(90, 130)), 130, 7, id="more than the sample"),
        pytest.param(lambda: daily_only(seen()), 6, 0, id="daily values"),
        pytest.param(lambda: every_third_day(seen()), 6, -48, id="every third day"),
        pytest.param(lambda: seen(late_by(9)), 6, -2, id="hours late"),
        pytest.param(lambda: seen(late_by(100)), 6, -93, id="days late"),
        pytest.param(lambda: seen(changed(lambda t: t * 0)), 6, 7, id="zero"),
        pytest.param(lambda: seen(changed(lambda t: t - 12)), 6, 7, id="often negative"),
        pytest.param(lambda: in_zone("2024-03-31T07:00", ZONE), 6, 7, id="short day"),
        pytest.param(lambda: in_zone("2024-10-27T02:00+01:00", ZONE), 6, 3, id="repeated hour"),
        pytest.param(lambda: in_zone("2024-09-08T07:00", "America/Santiago"), 6, 7, id="no 00:00"),
        pytest.param(lambda: in_zone("2024-06-10T07:00", "Asia/Kolkata"), 6, 7, id="half hour"),
    ],
)
def test_awkward_networks(make, stations, reach):
    history = make()
    forecaster = train(history, "pm25", "mean")
    table = checked(forecaster, history)
    assert (len(table), table["day"][0], forecaster.reach) == (3 * stations, history.today, reach)
    assert forecaster.suits(history)
    assert forecaster.update(history) is forecaster
    assert Forecaster.from_state(stored(forecaster)).predict(history).equals(table)


@settings(max_examples=20)
@given(st.integers(0, 99), st.sampled_from([0, 1, 3, 30, 100]), st.floats(0, 1), st.integers(0, 23))
def test_any_gaps_leave_a_sound_forecast_at_every_station_with_a_value(seed, days, lost, hour):
    rng = np.random.default_rng(seed)
    hourly = changed(lambda t: t.mask(rng.random(t.shape) < lost * rng.random(6)), simulated(days))
    history = seen(hourly, NOW + hour * HOUR)
    table = checked(train(history, "o3", "max_8h"), history)
    assert set(table["station"]) == history.reporting("o3", 28)


def test_too_little_history_gives_persistence_and_says_so():
    history = seen(simulated(12))
    forecaster = train(history, "pm25", "mean")
    assert forecaster.model == "baseline-persistence"
    assert "needs 60 days of history and has 12" in forecaster.note
    yesterday = history.daily["pm25"]["mean"].iloc[-1].dropna()
    forecast = checked(forecaster, history).set_index("station")["forecast"]
    assert list(forecast[yesterday.index]) == pytest.approx(list(yesterday.repeat(3)))


def test_a_baseline_that_the_svr_cannot_beat_is_published_and_labelled():
    history = seen(changed(lambda table: table * 0 + 20))
    forecaster = train(history, "pm25", "mean")
    assert forecaster.model.startswith("baseline-")
    assert "the SVR did no better" in forecaster.note
    assert list(checked(forecaster, history)["forecast"]) == pytest.approx([20] * 18)


def test_it_suits_only_a_like_issue_hour_and_delay(svr):
    assert svr.suits(seen(as_of=NOW + DAY + 2 * HOUR))
    assert svr.suits(seen(late_by(2)))
    assert not svr.suits(seen(as_of=NOW + 3 * HOUR))
    assert not svr.suits(seen(late_by(12)))


def test_an_update_learns_each_day_once(svr):
    later = seen(as_of=NOW + 5 * DAY)
    updated = svr.update(later)
    assert updated.scores["days"] == svr.scores["days"] + 5
    assert updated.update(later) is updated
    reloaded = Forecaster.from_state(stored(updated))
    assert reloaded.update(later) is reloaded
    in_two_steps = svr.update(seen(as_of=NOW + 2 * DAY)).update(later)
    assert in_two_steps.scores == pytest.approx(updated.scores)


def test_an_update_widens_the_interval_when_the_air_turns_erratic(svr):
    pm25 = simulated()["pm25"].copy()
    factors = np.random.default_rng(0).choice([0.2, 3], 100).repeat(24)
    pm25.loc[NOW:] = pm25.loc[NOW:].mul(factors[: len(pm25.loc[NOW:])], axis=0)
    later = seen(simulated() | {"pm25": pm25}, NOW + 30 * DAY)
    before, after = (f.predict(later).eval("upper - lower") for f in (svr, svr.update(later)))
    assert (after > 1.2 * before).all()


def test_the_state_holds_all_of_it(svr):
    loaded = Forecaster.from_state(stored(svr))
    for name in ("model", "note", "issue_hour", "scores", "data_from", "data_to"):
        assert getattr(loaded, name) == getattr(svr, name)


def test_a_state_that_cannot_be_used_is_refused(svr):
    state = stored(svr)
    broken = [{key: state[key] for key in state if key != lost} for lost in state]
    broken += [state | {"format": np.array(0)}, state | {"inputs": state["inputs"][1:]}]
    broken += [state | {"totals": state["totals"][:, 1:]}]
    for each in broken:
        with pytest.raises((KeyError, ValueError)):
            Forecaster.from_state(each)
