import json
import shutil
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest

from airwatch.clock import DAY, HOUR
from airwatch.errors import AirwatchError
from airwatch.new_workspace import create
from airwatch.steps.backtest import backtest
from airwatch.steps.data import load_data
from airwatch.steps.models import issue_forecasts, refresh_forecasters
from airwatch.store import history, weather
from airwatch.workspace import Workspace
from tests.support import airwatch, live_run, readings, sql, store

START, DAYS = datetime(2024, 1, 1, tzinfo=UTC), 150
FIRST, LAST = date(2024, 5, 1), date(2024, 5, 25)
ISSUE = datetime(2024, 5, 1, 7, tzinfo=UTC)
PM25 = "pm25", "mean"
# A simulated town whose air depends on the day's wind, which nothing but a forecast foretells.
WIND = np.random.default_rng(0).uniform(1, 6, DAYS).repeat(24)
HOURS = pd.date_range(START, periods=len(WIND), freq="h")


def air(seed):
    return 120 / WIND * np.random.default_rng(seed).lognormal(0, 0.1, len(WIND))


def add_weather(workspace, hours_ahead, speed):
    table = pd.DataFrame({"start": HOURS, "wind_speed": speed, "wind_direction": 90.0})
    table = table.assign(latitude=50.0, longitude=8.0, fetched=HOURS - hours_ahead * HOUR)
    with workspace.database.write() as con:
        weather.save(con, table)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    workspace, _ = create(tmp_path_factory.mktemp("town"), "UTC")
    store(workspace, *(readings(air(n), START, station=name) for n, name in enumerate("AB")))
    return workspace


@pytest.fixture
def town(built, tmp_path):
    return Workspace(shutil.copytree(built.root, tmp_path / "copy"))


def test_it_issues_what_the_daily_run_does_and_stores_nothing(town):
    tested = backtest(town, PM25, FIRST, FIRST + 2 * DAY).forecasts
    assert sql(town, "FROM forecasts") == sql(town, "FROM models") == []
    for n in range(3):
        run = live_run(town, ISSUE + n * DAY)
        issue_forecasts(refresh_forecasters(load_data(run)))
    columns = ["forecast", "lower", "upper", "probability", "observed"]
    live = sql(town, f"SELECT {', '.join(columns)} FROM forecasts ORDER BY issued, station, lead")
    assert tested[columns].to_numpy() == pytest.approx(np.array(live))


@pytest.mark.parametrize("delay", [0, 10])
def test_changing_everything_after_the_issue_time_changes_no_forecast(town, delay):
    def issued():
        return backtest(town, PM25, FIRST - 3 * DAY, FIRST, delay=delay).forecasts

    add_weather(town, 80, WIND + 1)
    before, cut = issued(), ISSUE - delay * HOUR
    later = cut <= HOURS
    store(town, *(readings(5 * air(7)[later], cut, station=name) for name in "ABC"))
    with town.database.write() as con:
        late = {"latitude": 50.0, "longitude": 8.0, "fetched": ISSUE + HOUR, "wind_speed": 30.0}
        weather.save(con, pd.DataFrame({"start": HOURS} | late))
    after = issued()
    assert (after["observed"] != before["observed"]).any()
    pd.testing.assert_frame_equal(*(t.drop(columns="observed") for t in (before, after)))


def test_weather_forecasts_help_only_at_the_leads_that_they_were_fetched_in_time_for(town):
    without = backtest(town, PM25, FIRST, LAST, hour=0).scores["rmse"]
    add_weather(town, 48, WIND + np.random.default_rng(1).normal(2, 0.2, len(WIND)))
    share = backtest(town, PM25, FIRST, LAST, hour=0).scores["rmse"] / without
    assert max(share[:2]) < 0.7 < 0.9 < share[2]


def test_it_forecasts_on_when_the_weather_service_stops(town):
    add_weather(town, 80, WIND)
    with town.database.write() as con:
        con.execute("DELETE FROM store.weather_forecasts WHERE fetched > ?", [ISSUE])
    done = backtest(town, PM25, FIRST, FIRST + 9 * DAY)
    assert len(done.forecasts) == 10 * 2 * 3
    assert done.forecasts["forecast"].between(15, 130).all()


def test_each_hour_comes_from_the_newest_fetch_before_the_issue(town):
    add_weather(town, 80, 2.0)
    add_weather(town, 10, 4.0)  # at 07:00 this has arrived for the hours up to 17:00
    with town.database.read() as con:
        then, whole = history.load(con, ISSUE, 5), history.load(con, ISSUE + 9 * DAY, 30)
    today = then.weather_forecasts.query("issued == @ISSUE")
    assert list(today["wind_speed"]) == pytest.approx([(18 * 4 + 6 * 2) / 24, 2, 2])
    assert list(today["wind_east"]) == pytest.approx(list(today["wind_speed"]))
    earlier = whole.earlier(ISSUE, 5).weather_forecasts.reset_index(drop=True)
    pd.testing.assert_frame_equal(earlier, then.weather_forecasts)


def test_a_period_without_readings_is_refused(town):
    for target, day in (
        (PM25, date(2020, 1, 1)),
        (PM25, date(2024, 9, 1)),
        (("o3", "mean"), FIRST),
    ):
        with pytest.raises(AirwatchError, match="There is no"):
            backtest(town, target, day, day)


def test_the_command_prints_the_scores_of_the_forecasts_it_saves(town, tmp_path):
    period = "--from", FIRST, "--to", FIRST + 4 * DAY
    options = "--parameter", "PM2.5", "--save", tmp_path / "f.csv", "-o", "json"
    scores = json.loads(airwatch("-w", town.root, "backtest", *period, *options).stdout)
    first = pd.read_csv(tmp_path / "f.csv").query("lead == 1 and station == 'A'")
    assert list(first["observed"]) == pytest.approx(air(0).reshape(-1, 24).mean(axis=1)[121:126])
    assert list(first["persistence"][1:]) == list(first["observed"][:-1])
    assert [(row["lead"], row["rows"]) for row in scores] == [(1, 10), (2, 10), (3, 10)]


def test_the_kernels_are_compared_in_a_table_and_on_a_page(town):
    done = airwatch("-w", town.root, "analyze", "kernels", "--from", "2024-04-01", "-o", "json")
    months = [row["month"] for row in json.loads(done.stdout) if row["kernel"] == "spline"]
    assert months == ["2024-04", "2024-05", "all"]
    assert ">polynomial<" in (town.reports / "analyze-kernels.html").read_text()
