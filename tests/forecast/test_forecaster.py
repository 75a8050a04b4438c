import io
from dataclasses import replace
from datetime import date
from functools import cache

import numpy as np
import pandas as pd
import pytest
import skops.io
from hypothesis import given, settings
from hypothesis import strategies as st

from airwatch.clock import DAY, HOUR, day_start, local_day, parse_time
from airwatch.forecast import Forecaster, Inputs, targets, train
from airwatch.forecast.candidates import CANDIDATES
from airwatch.forecast.feature_matrix import Feature, Group
from airwatch.forecast.verification_history import VerificationHistory
from airwatch.simulation import SimulatedNetwork
from airwatch.timeseries.history import RECENT_DAYS, History

ZONE = "Europe/Madrid"
NOW = parse_time("2024-06-10T07:00", ZONE)


@cache
def simulated(days=240, size=6, now=NOW, zone=ZONE):
    """Hourly tables from `days` before `now` until well after it."""
    start = day_start(local_day(now, zone) - days * DAY, zone)
    return SimulatedNetwork(3, size, zone).hourly(start, now + 70 * DAY)


def seen(hourly=None, as_of=NOW, zone=ZONE):
    return Inputs(History.from_hourly(hourly or simulated(), pd.DataFrame(), zone, as_of), "ES")


def changed(change, hourly=None):
    return {name: change(table.copy()) for name, table in (hourly or simulated()).items()}


def late_by(hours):
    return changed(lambda table: table[table.index < NOW - hours * HOUR].reindex(table.index))


def checked(forecaster, history):
    table = forecaster.predict(history, [0, 20, 50])
    assert all(1 == a >= b >= c >= 0 for a, b, c in table["probabilities"])
    assert np.isfinite(table[["forecast", "lower", "upper"]]).all(axis=None)
    assert table.eval("0 <= lower <= forecast <= upper").all()
    assert all(leads == [1, 2, 3] for leads in table.groupby("station")["lead"].agg(list))
    assert np.isfinite(list(forecaster.scores.values())).all()
    return table.assign(probabilities=[[]] * len(table))


def stored(forecaster):
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **forecaster.state())
    return dict(np.load(io.BytesIO(file.getvalue())))


@pytest.fixture(scope="module")
def model():
    return train(seen(), "pm25", "mean")


def test_targets_are_the_means_and_the_peaks_that_hours_allow():
    history = seen()
    means = [(name, "mean") for name in ("pm25", "pm10", "no2", "o3", "so2", "co")]
    assert targets(history.history) == [*means, ("o3", "max_8h"), ("no2", "max_1h")]
    assert targets(daily_only(history).history) == means


def test_three_days_from_today_at_every_station(model):
    table = checked(model, seen())
    assert " ".join(table).startswith("station parameter statistic day lead model forecast")
    assert list(table["day"]) == list(pd.date_range("2024-06-10", "2024-06-12")) * 6
    assert set(table["model"]) == {"ensemble"}
    assert (model.note, model.issue_hour) == ("", 7)
    assert (model.data_from, model.data_to) == (date(2023, 10, 14), date(2024, 6, 9))


def test_the_model_beats_persistence_on_later_days_and_its_interval_holds(model):
    truth = seen(as_of=NOW + 70 * DAY).history.daily["pm25"]["mean"]
    table = pd.concat(model.predict(seen(as_of=NOW + n * DAY)) for n in range(0, 66, 3))
    table = table.join(truth.stack().rename("observed"), on=["day", "station"])
    table["before"] = table["day"] - pd.to_timedelta(table["lead"], unit="D")
    table = table.join(truth.stack().rename("last"), on=["before", "station"]).dropna()
    errors = table[["forecast", "last"]].sub(table["observed"], axis=0)
    rmse = (errors**2).groupby(table["lead"]).mean() ** 0.5
    assert rmse["forecast"][1] < 0.7 * rmse["last"][1]
    assert (rmse["forecast"] < rmse["last"]).all()
    assert 0.8 < table.eval("lower <= observed <= upper").mean() < 0.98


def test_changing_every_reading_after_the_issue_time_changes_no_forecast(model):
    def spoil(table):
        table[table.index >= NOW] = 999
        return table

    history = seen(changed(spoil))
    assert train(history, "pm25", "mean").predict(history).equals(model.predict(seen()))


@pytest.mark.parametrize("data_cutoff", [7, 0, -2, -30])
def test_a_training_row_knows_nothing_after_its_own_readings_ended(data_cutoff):
    end = parse_time("2024-05-01", ZONE) + data_cutoff * HOUR

    def inputs(history):
        day, stations = pd.Timestamp("2024-05-01"), simulated()["o3"].columns
        found = history.feature_matrix(("o3", "max_8h"), day, data_cutoff, stations)[np.arange(6)]
        return np.c_[found.values, found.mean_28d, found.scale]

    spoilt = changed(lambda table: table.mul(np.where(table.index < end, 1, 7), axis=0))
    np.testing.assert_array_equal(inputs(seen()), inputs(seen(spoilt)))


@pytest.mark.parametrize("delay", [0, 26 * 24])
def test_the_recent_days_give_what_the_whole_history_gives(model, delay):
    start = day_start(date(2024, 6, 10) - RECENT_DAYS * DAY, ZONE)
    short = changed(lambda table: table.loc[start:], late_by(delay))
    assert checked(model, seen(short)).equals(model.predict(seen(late_by(delay))))


def test_new_and_silent_stations_are_forecast_until_28_days_have_passed(model):
    pm25 = simulated()["pm25"].copy()
    pm25["new and dirty"] = 3 * pm25["sim-03"][NOW - 4 * DAY :]
    pm25["one hour old"] = pm25.mean(axis=1)[NOW - HOUR :]
    pm25.loc[NOW - 27 * DAY :, "sim-01"] = np.nan
    pm25.loc[NOW - 30 * DAY :, "sim-02"] = np.nan
    table = checked(model, seen(simulated() | {"pm25": pm25}))
    means = table.groupby("station")["forecast"].mean()
    assert set(means.index) == set(pm25.columns) - {"sim-02"}
    assert means["new and dirty"] == pytest.approx(3 * means["sim-03"], rel=0.2)


def test_smoke_beyond_anything_in_training_is_forecast_to_be_high(model):
    smoky = changed(lambda table: table)
    for name in ("pm25", "pm10"):
        smoky[name].loc[NOW - 36 * HOUR :] += 300
    assert checked(model, seen(smoky)).query("lead == 1")["forecast"].between(150, 450).all()


def test_it_forecasts_when_every_other_feed_is_down(model):
    alone = checked(model, seen({"pm25": simulated()["pm25"]}))
    assert list(alone["forecast"]) == pytest.approx(
        list(model.predict(seen())["forecast"]), rel=0.4
    )


def test_a_pollutant_that_stopped_long_ago_has_no_forecast(model):
    history = seen(late_by(70 * 24))
    assert model.predict(history).empty
    assert model.update(history) is model
    assert train(history, "pm25", "mean").predict(history).empty


def daily_only(inputs):
    history = inputs.history
    daily = {
        name: {key: table if key == "mean" else table * np.nan for key, table in tables.items()}
        for name, tables in history.daily.items()
    }
    return Inputs(replace(history, hourly={}, daily=daily))


def every_third_day(inputs):
    daily = inputs.history.daily["pm25"]["mean"]
    thinned = {"pm25": {"mean": daily[::3].reindex(daily.index)}}
    return Inputs(replace(inputs.history, hourly={}, daily=thinned))


def in_zone(time, zone):
    now = parse_time(time, zone)
    return seen(simulated(120, 6, now, zone), now, zone)


@pytest.mark.parametrize(
    ("make", "stations", "data_cutoff"),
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
def test_awkward_networks(make, stations, data_cutoff):
    history = make()
    forecaster = train(history, "pm25", "mean")
    table = checked(forecaster, history)
    assert (len(table), table["day"][0], forecaster.data_cutoff) == (
        3 * stations,
        history.today,
        data_cutoff,
    )
    assert forecaster.suits(history)
    assert forecaster.update(history) is forecaster
    assert Forecaster.from_state(stored(forecaster)).predict(history).equals(table)


@settings(max_examples=12)
@given(st.integers(0, 99), st.sampled_from([0, 1, 3, 30, 100]), st.floats(0, 1), st.integers(0, 23))
def test_any_gaps_leave_a_valid_forecast_at_every_station_with_a_value(seed, days, lost, hour):
    rng = np.random.default_rng(seed)
    hourly = changed(lambda t: t.mask(rng.random(t.shape) < lost * rng.random(6)), simulated(days))
    history = seen(hourly, NOW + hour * HOUR)
    table = checked(train(history, "o3", "max_8h"), history)
    lately = history.history.hourly["o3"][day_start(history.today.date() - 28 * DAY, ZONE) :]
    assert set(table["station"]) == set(lately.dropna(axis=1, how="all"))


def test_too_little_history_gives_persistence_and_says_so():
    history = seen(simulated(12))
    forecaster = train(history, "pm25", "mean")
    assert forecaster.method == "baseline-persistence"
    assert "needs 60 days of history and has 12" in forecaster.note
    yesterday = history.history.daily["pm25"]["mean"].iloc[-1].dropna()
    forecast = checked(forecaster, history).set_index("station")["forecast"]
    assert list(forecast[yesterday.index]) == pytest.approx(list(yesterday.repeat(3)))


def test_a_baseline_that_the_model_cannot_beat_is_published_and_labelled():
    history = seen(changed(lambda table: table * 0 + 20))
    forecaster = train(history, "pm25", "mean")
    assert all(name.startswith("baseline-") for name in forecaster.published)
    assert "no model did better" in forecaster.note
    assert list(checked(forecaster, history)["forecast"]) == pytest.approx([20] * 18)


def test_it_suits_only_a_like_issue_hour_and_delay(model):
    assert model.suits(seen(as_of=NOW + DAY + 2 * HOUR))
    assert model.suits(seen(late_by(2)))
    assert not model.suits(seen(as_of=NOW + 3 * HOUR))
    assert not model.suits(seen(late_by(12)))


def test_an_update_learns_each_day_once(model):
    later = seen(as_of=NOW + 5 * DAY)
    updated = model.update(later)
    assert updated.scores["days"] == model.scores["days"] + 5
    assert updated.update(later) is updated
    reloaded = Forecaster.from_state(stored(updated))
    assert reloaded.update(later) is reloaded
    in_two_steps = model.update(seen(as_of=NOW + 2 * DAY)).update(later)
    assert in_two_steps.scores == pytest.approx(updated.scores)


def test_an_update_widens_the_interval_when_the_air_turns_erratic(model):
    pm25 = simulated()["pm25"].copy()
    factors = np.random.default_rng(0).choice([0.2, 3], 100).repeat(24)
    pm25.loc[NOW:] = pm25.loc[NOW:].mul(factors[: len(pm25.loc[NOW:])], axis=0)
    later = seen(simulated() | {"pm25": pm25}, NOW + 30 * DAY)
    before, after = (f.predict(later).eval("upper - lower") for f in (model, model.update(later)))
    assert (after > 1.2 * before).all()


def test_the_state_holds_all_of_it(model):
    loaded = Forecaster.from_state(stored(model))
    for name in ("published", "note", "issue_hour", "scores", "data_from", "data_to"):
        assert getattr(loaded, name) == getattr(model, name)


def test_a_state_that_cannot_be_used_is_refused(model):
    state = stored(model)
    broken = [{key: state[key] for key in state if key != lost} for lost in state]
    broken += [state | {"numbers": state["numbers"] - 1}, state | {"verification": np.zeros(3)}]
    broken += [state | {"lead 2": state["lead 2"][:-99]}, state | {"scikit-learn": np.array("0.1")}]
    for each in broken:
        with pytest.raises((KeyError, ValueError)):
            Forecaster.from_state(each)


def test_a_pipeline_that_holds_an_untrusted_type_is_refused(model):
    file = np.frombuffer(skops.io.dumps((np.empty((0, 3)), Inputs.reporting)), np.uint8)
    with pytest.raises(ValueError, match="Untrusted"):
        Forecaster.from_state(stored(model) | {"lead 1": file})


def test_an_update_stores_the_pipelines_as_they_were_loaded(model):
    state = stored(model)
    updated = Forecaster.from_state(state).update(seen(as_of=NOW + DAY))
    assert updated.state()["lead 1"].tobytes() == state["lead 1"].tobytes()


def test_retraining_goes_on_with_the_scores_of_the_current_model(model):
    later = seen(as_of=NOW + 30 * DAY)
    retrained = train(later, "pm25", "mean", model)
    assert retrained.verification.scores(model.published) == model.update(later).scores
    assert retrained.data_to == date(2024, 7, 9)


@pytest.mark.parametrize("best", CANDIDATES)
def test_retraining_publishes_the_candidate_that_did_clearly_best(model, best):
    entries = model.verification.entries.copy()
    entries["squared_errors"][:, CANDIDATES.index(best)] = 0
    retrained = train(
        seen(), "pm25", "mean", replace(model, verification=VerificationHistory(entries))
    )
    assert set(checked(retrained, seen())["model"]) == {best}
    assert bool(retrained.note) == best.startswith("baseline")


def test_each_lead_has_its_own_candidate_interval_and_label(model):
    best = ("trees", "ensemble", "baseline-climatology")
    entries = model.verification.entries.copy()
    for lead, name in enumerate(best, 1):
        entries["squared_errors"][entries["lead"] == lead, CANDIDATES.index(name)] = 0
    retrained = train(
        seen(), "pm25", "mean", replace(model, verification=VerificationHistory(entries))
    )
    assert retrained.method == "trees / ensemble / baseline-climatology"
    assert "is a baseline (climatology at lead 3): no model did better" in retrained.note
    table = checked(Forecaster.from_state(stored(retrained)), seen())
    assert tuple(table["model"]) == best * 6
    for lead, name in enumerate(best, 1):
        alone = checked(replace(retrained, published=(name,) * 3), seen())
        assert table[table["lead"] == lead].equals(alone[alone["lead"] == lead])


def test_a_fit_on_a_spoilt_archive_does_not_replace_a_good_one(model):
    pm25 = simulated()["pm25"].copy()
    old = pm25.index < NOW - 40 * DAY
    pm25[old] = 5 * np.random.default_rng(0).permutation(pm25[old])
    later = seen(simulated() | {"pm25": pm25}, NOW + 20 * DAY)
    retrained = train(later, "pm25", "mean", model)
    assert retrained.predict(later).equals(model.update(later).predict(later))


def test_the_probabilities_of_the_intervals_ends_are_95_and_5_per_cent(model):
    row = model.predict(seen()).iloc[0]
    assert row["lower"] > 0
    chances = model.predict(seen(), [row["lower"], row["upper"], np.inf, 1e6])["probabilities"][0]
    assert chances == [0.95, 0.05, None, 0]


def test_the_driver_names_what_was_changed(model):
    pm25 = simulated()["pm25"].copy()
    pm25.loc[NOW - 6 * HOUR :] += 100
    lines = model.predict(seen(simulated() | {"pm25": pm25})).query("lead == 1")["driver"]
    pattern = r"Above its 28-day mean of [\d.]+ µg/m³: up [\d.]+ for the last hours' readings"
    assert lines.str.match(pattern).all()


def test_a_wild_weather_reading_does_not_throw_the_forecast(model):
    wind = simulated()["wind_speed"].copy()
    wind.loc[NOW - 2 * HOUR :] = 9999
    thrown = model.predict(seen(simulated() | {"wind_speed": wind}))["forecast"]
    assert list(thrown) == pytest.approx(list(model.predict(seen())["forecast"]), rel=0.6)


@pytest.mark.parametrize(
    ("country", "rest", "holiday"),
    [
        ("ES", [0, 1, 0, 0, 0.5, 1], [0, 1, 0, 0, 0, 0]),  # Labour Day is the Wednesday
        ("SA", [0, 0, 0, 0.5, 1, 0], [0] * 6),  # the weekend is Friday and Saturday
        (None, [0, 0, 0, 0, 0.5, 1], [0] * 6),
        ("ZZ", [0, 0, 0, 0, 0.5, 1], [0] * 6),
    ],
)
def test_days_of_rest_are_the_countrys(country, rest, holiday):
    inputs, station = Inputs(seen().history, country), pd.Index(["sim-01"])
    found = inputs.feature_matrix(("no2", "mean"), pd.Timestamp("2024-04-29"), 7, station)
    features = [Feature(Group.CALENDAR, name, lead=2) for name in ("rest", "holiday")]
    assert found.columns(features)[:6].T.tolist() == [rest, holiday]


def test_a_station_follows_its_own_region_and_not_a_distant_one():
    places = pd.DataFrame({"latitude": [40] * 3 + [50] * 3, "longitude": 0})
    places.index = stations = simulated()["pm10"].columns

    def nearby(hourly):
        inputs = Inputs(replace(seen(hourly).history, stations=places))
        found = inputs.feature_matrix(("pm25", "mean"), inputs.today, 7, stations)
        return found.columns([Feature(Group.OTHER_POLLUTANTS, "pm10")])

    pm10 = simulated()["pm10"].copy()
    pm10.loc[NOW - 3 * HOUR :, stations[3:]] += 400
    change = nearby(simulated() | {"pm10": pm10}) - nearby(simulated())
    assert (change[:3] < 0.05).all() and (change[3:] > 10).all()


def test_the_weathers_daily_cycle_is_not_taken_for_a_change():
    def changes(temperature):
        inputs, stations = seen(simulated() | {"temperature": temperature}), temperature.columns
        found = inputs.feature_matrix(("pm25", "mean"), inputs.today, 7, stations)
        return found.columns(
            [Feature(Group.TEMPERATURE, f"temperature change {n} h") for n in (2, 6)]
        )

    cycle = simulated()["temperature"].copy()
    cycle[:] = cycle.index.hour.to_numpy(float)[:, None]
    assert changes(cycle) == pytest.approx(0, abs=1e-9)
    cycle.loc[NOW - HOUR :] += 3
    assert changes(cycle)[0] == pytest.approx([3, 1])
