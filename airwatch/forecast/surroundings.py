"""The inputs that every pollutant's models share: the air and the weather around a station.

An input is named `topic/detail`, or `topic/detail/lead` if it belongs to one lead. Most are
departures from the place's own last 28 days, so that stations can come and go, and so that zero is
a fair guess for one that is down.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from airwatch.clock import DAY
from airwatch.forecast.feed import LEVEL_DAYS
from airwatch.forecast.view import (
    Array,
    View,
    Windows,
    earlier_mean,
    first_known,
    root,
    weighted_mean,
)
from airwatch.spatial.globe import distance_km

LEADS = (1, 2, 3)
LEVEL_HOURS = 24 * LEVEL_DAYS
NEAR_KM = 30.0  # a place this far away counts half
OZONE_PER_NO2 = 1.043  # by mass
TOPICS = {
    "temperature": "temperature",
    "humidity": "humidity",
    "dew_point": "humidity",
    "pressure": "pressure",
    "rain": "rain",
    "wind_speed": "wind",
    "wind_east": "wind",
    "wind_north": "wind",
}


@dataclass(frozen=True)
class Field:
    """Inputs as names by issue days by places, and the places by latitude and longitude."""

    names: list[str]
    values: Array
    places: Array

    @classmethod
    def of(cls, inputs: dict[str, Array], places: Array) -> "Field":
        return cls(list(inputs), np.stack(list(inputs.values())), places)

    def around(self, places: Array) -> dict[str, Array]:
        """Return each input as days by other places, as a mean in which near ones count most."""
        km = distance_km(self.places[:, :1], self.places[:, 1:], places[:, 0], places[:, 1])
        weights = 1 / (1 + (np.where(np.isnan(km), NEAR_KM, km) / NEAR_KM) ** 2)
        return dict(zip(self.names, weighted_mean(self.values, weights), strict=True))


def surroundings(view: View) -> list[Field]:
    return [*_pollutants(view), *_weather(view), *_weather_forecasts(view)]


def _pollutants(view: View) -> Iterator[Field]:
    tables = {name: view.hourly(name) for name in view.history.pollutants}
    for name, table in tables.items():
        if table.empty:
            table = view.daily(name)
            days = view.by_day(table)
            now = root(days(1)) - root(days(LEVEL_DAYS))
        else:
            hours = view.by_hour(table)
            now = root(hours(2)) - root(hours(LEVEL_HOURS))
        yield Field.of({f"others/{name}": now}, view.places(table.columns))
    if tables.keys() >= {"o3", "no2"}:
        # At night ozone hides as NO2. Their sum shows what the morning will start from.
        stations = tables["o3"].columns
        no2 = view.hourly("no2", stations).to_numpy(float)
        hours = view.by_hour(tables["o3"].to_numpy(float) + OZONE_PER_NO2 * no2)
        level = root(hours(LEVEL_HOURS))
        inputs = {"others/oxidant": root(hours(2)) - level}
        inputs["others/oxidant earlier"] = root(hours(6, back=4)) - level
        yield Field.of(inputs, view.places(stations))


def _weather(view: View) -> Iterator[Field]:
    tables = _hourly_weather(view)
    for name, topic in TOPICS.items():
        table = tables[name]
        if not table.empty:
            hours = view.by_hour(table, earlier=LEVEL_DAYS)
            last, now, level = hours(1), hours(3), hours(LEVEL_HOURS)[LEVEL_DAYS:]
            inputs = {f"{topic}/{name}": now[LEVEL_DAYS:] - level}
            inputs[f"{topic}/{name} as it is"] = last[LEVEL_DAYS:]
            if name != "rain":
                for span, change in ((2, last - hours(1, back=2)), (6, now - hours(3, back=6))):
                    # Less the usual change at this hour, which is only the daily cycle.
                    unusual = change[LEVEL_DAYS:] - earlier_mean(change)
                    inputs[f"{topic}/{name} in {span} h"] = unusual
                inputs[f"{topic}/{name} in 24 h"] = (now - hours(3, back=24))[LEVEL_DAYS:]
            if name not in ("rain", "pressure"):
                inputs[f"season/{name}"] = level
        elif name in view.history.daily:
            table = view.daily(name)
            days = view.by_day(table)
            inputs = {f"{topic}/{name}": days(1) - days(LEVEL_DAYS)}
            inputs[f"{topic}/{name} in 24 h"] = days(1) - days(1, back=1)
        else:
            continue
        yield Field.of(inputs, view.places(table.columns))


def _hourly_weather(view: View) -> dict[str, pd.DataFrame]:
    tables = {name: view.hourly(name) for name in TOPICS}
    tables["rain"] = np.sqrt(np.maximum(tables["rain"], 0))
    bearing = np.radians(view.hourly("wind_direction"))
    speed = 1.0 if tables["wind_speed"].empty else view.hourly("wind_speed", bearing.columns)
    tables["wind_east"], tables["wind_north"] = speed * np.sin(bearing), speed * np.cos(bearing)
    if tables["humidity"].empty and not (dew := tables["dew_point"]).empty:
        air = view.hourly("temperature", dew.columns)
        # The Magnus formula, with the constants of Alduchov and Eskridge (1996).
        tables["humidity"] = 100 * np.exp(17.625 * (dew / (243.04 + dew) - air / (243.04 + air)))
    return tables


def _weather_forecasts(view: View) -> Iterator[Field]:
    """Each day's forecast weather against the earlier forecasts, so that their bias drops out."""
    table = view.history.weather_forecasts
    if table.empty:
        return
    issues = pd.date_range(view.issues[0] - LEVEL_DAYS * DAY, view.issues[-1], unit="us")
    issued = table["issued"].dt.tz_convert(view.history.timezone).dt.tz_localize(None)
    row = issues.get_indexer(issued.dt.normalize())
    lead = (table["day"] - issued.dt.normalize()).dt.days.to_numpy()
    places, place = np.unique(table[["latitude", "longitude"]], axis=0, return_inverse=True)
    ends, inputs = np.arange(LEVEL_DAYS, len(issues)), {}
    for name in table.columns.intersection(list(TOPICS)):
        values = np.full((len(LEADS), len(issues), len(places)), np.nan)
        given = table[name].to_numpy(float)
        given = root(given) if name == "rain" else given
        values[lead[row >= 0], row[row >= 0], place[row >= 0]] = given[row >= 0]
        earlier = Windows(values[0], ends)
        level = earlier(LEVEL_DAYS)
        before = first_known(earlier(1), level)
        for number, coming in zip(LEADS, values[:, LEVEL_DAYS:], strict=True):
            inputs[f"forecast {TOPICS[name]}/{name}/{number}"] = coming - level
            inputs[f"forecast {TOPICS[name]}/{name} the day before/{number}"] = before - level
            before = coming
    yield Field.of(inputs, places)
