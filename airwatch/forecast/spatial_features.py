"""The features that every pollutant's models share: the air and the weather around a station.

Most are anomalies from the site's own 28-day mean, so that stations can come and go, and so that
zero is a fair guess for one that is down.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from airwatch.clock import DAY
from airwatch.forecast.feature_matrix import LEADS, Feature, Group
from airwatch.forecast.feed import MEAN_DAYS
from airwatch.forecast.windows import (
    Array,
    IssueWindows,
    TrailingMeans,
    first_known,
    root,
    trailing_mean_28d,
    weighted_mean,
)
from airwatch.spatial.globe import distance_km

MEAN_HOURS = 24 * MEAN_DAYS
HALF_WEIGHT_KM = 30.0
OZONE_PER_NO2 = 1.043  # by mass
WEATHER_GROUPS = {  # as without_empty_columns, and as forecast
    "temperature": (Group.TEMPERATURE, Group.FORECAST_TEMPERATURE),
    "humidity": (Group.HUMIDITY, Group.FORECAST_HUMIDITY),
    "dew_point": (Group.HUMIDITY, Group.FORECAST_HUMIDITY),
    "pressure": (Group.PRESSURE, Group.FORECAST_PRESSURE),
    "rain": (Group.RAIN, Group.FORECAST_RAIN),
    "wind_speed": (Group.WIND, Group.FORECAST_WIND),
    "wind_east": (Group.WIND, Group.FORECAST_WIND),
    "wind_north": (Group.WIND, Group.FORECAST_WIND),
}


@dataclass(frozen=True)
class SpatialFeatures:
    """Each feature as issue days by sites, and the sites' latitudes and longitudes."""

    features: dict[Feature, Array]
    coordinates: Array

    def interpolate(self, coordinates: Array) -> dict[Feature, Array]:
        """Return each feature as issue days by other sites, by inverse distance weighting."""
        km = distance_km(
            self.coordinates[:, :1], self.coordinates[:, 1:], coordinates[:, 0], coordinates[:, 1]
        )
        weights = 1 / (1 + (np.where(np.isnan(km), HALF_WEIGHT_KM, km) / HALF_WEIGHT_KM) ** 2)
        means = weighted_mean(np.stack(list(self.features.values())), weights)
        return dict(zip(self.features, means, strict=True))


def spatial_features(windows: IssueWindows) -> list[SpatialFeatures]:
    return [*_pollutants(windows), *_weather(windows), *_weather_forecasts(windows)]


def _pollutants(windows: IssueWindows) -> Iterator[SpatialFeatures]:
    tables = {name: windows.hourly(name) for name in windows.history.pollutants}
    for name, table in tables.items():
        if table.empty:
            table = windows.daily(name)
            days = windows.by_day(table)
            now = root(days(1)) - root(days(MEAN_DAYS))
        else:
            hours = windows.by_hour(table)
            now = root(hours(2)) - root(hours(MEAN_HOURS))
        yield SpatialFeatures(
            {Feature(Group.OTHER_POLLUTANTS, name): now}, windows.coordinates(table.columns)
        )
    if tables.keys() >= {"o3", "no2"}:
        # At night ozone hides as NO2. Their sum shows what the morning will start from.
        stations = tables["o3"].columns
        no2 = windows.hourly("no2", stations).to_numpy(float)
        hours = windows.by_hour(tables["o3"].to_numpy(float) + OZONE_PER_NO2 * no2)
        mean_28d = root(hours(MEAN_HOURS))
        features = {Feature(Group.OTHER_POLLUTANTS, "oxidant"): root(hours(2)) - mean_28d}
        earlier = root(hours(6, back=4)) - mean_28d
        features[Feature(Group.OTHER_POLLUTANTS, "oxidant earlier")] = earlier
        yield SpatialFeatures(features, windows.coordinates(stations))


def _weather(windows: IssueWindows) -> Iterator[SpatialFeatures]:
    tables = _hourly_weather(windows)
    for name, (group, _) in WEATHER_GROUPS.items():
        table = tables[name]
        if not table.empty:
            hours = windows.by_hour(table, earlier=MEAN_DAYS)
            last, now, mean_28d = hours(1), hours(3), hours(MEAN_HOURS)[MEAN_DAYS:]
            features = {Feature(group, name): now[MEAN_DAYS:] - mean_28d}
            features[Feature(group, f"{name} last hour")] = last[MEAN_DAYS:]
            if name != "rain":
                for span, change in ((2, last - hours(1, back=2)), (6, now - hours(3, back=6))):
                    # Less the usual change at this hour, which is only the daily cycle.
                    unusual = change[MEAN_DAYS:] - trailing_mean_28d(change)
                    features[Feature(group, f"{name} change {span} h")] = unusual
                change = now - hours(3, back=24)
                features[Feature(group, f"{name} change 24 h")] = change[MEAN_DAYS:]
            if name not in ("rain", "pressure"):
                features[Feature(Group.SEASON, name)] = mean_28d
        elif name in windows.history.daily:
            table = windows.daily(name)
            days = windows.by_day(table)
            features = {Feature(group, name): days(1) - days(MEAN_DAYS)}
            features[Feature(group, f"{name} change 24 h")] = days(1) - days(1, back=1)
        else:
            continue
        yield SpatialFeatures(features, windows.coordinates(table.columns))


def _hourly_weather(windows: IssueWindows) -> dict[str, pd.DataFrame]:
    tables = {name: windows.hourly(name) for name in WEATHER_GROUPS}
    tables["rain"] = np.sqrt(np.maximum(tables["rain"], 0))
    bearing = np.radians(windows.hourly("wind_direction"))
    speed = 1.0 if tables["wind_speed"].empty else windows.hourly("wind_speed", bearing.columns)
    tables["wind_east"], tables["wind_north"] = speed * np.sin(bearing), speed * np.cos(bearing)
    if tables["humidity"].empty and not (dew := tables["dew_point"]).empty:
        air = windows.hourly("temperature", dew.columns)
        # The Magnus formula, with the constants of Alduchov and Eskridge (1996).
        tables["humidity"] = 100 * np.exp(17.625 * (dew / (243.04 + dew) - air / (243.04 + air)))
    return tables


def _weather_forecasts(windows: IssueWindows) -> Iterator[SpatialFeatures]:
    """Yield the forecast weather as anomalies from earlier forecasts, which cancels their bias."""
    table = windows.history.weather_forecasts
    if table.empty:
        return
    issues = pd.date_range(windows.issues[0] - MEAN_DAYS * DAY, windows.issues[-1], unit="us")
    issued = table["issued"].dt.tz_convert(windows.history.timezone).dt.tz_localize(None)
    row = issues.get_indexer(issued.dt.normalize())
    lead = (table["day"] - issued.dt.normalize()).dt.days.to_numpy()
    coordinates, site = np.unique(table[["latitude", "longitude"]], axis=0, return_inverse=True)
    ends, features = np.arange(MEAN_DAYS, len(issues)), {}
    for name in table.columns.intersection(list(WEATHER_GROUPS)):
        values = np.full((len(LEADS), len(issues), len(coordinates)), np.nan)
        given = table[name].to_numpy(float)
        given = root(given) if name == "rain" else given
        values[lead[row >= 0], row[row >= 0], site[row >= 0]] = given[row >= 0]
        earlier = TrailingMeans(values[0], ends)
        mean_28d = earlier(MEAN_DAYS)
        before = first_known(earlier(1), mean_28d)
        _, group = WEATHER_GROUPS[name]
        for number, coming in zip(LEADS, values[:, MEAN_DAYS:], strict=True):
            features[Feature(group, name, number)] = coming - mean_28d
            features[Feature(group, f"{name} the day before", number)] = before - mean_28d
            before = coming
    yield SpatialFeatures(features, coordinates)
