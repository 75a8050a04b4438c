"""What the start page says of the air: each station's index now, the map and the charts."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from airwatch.alerts.outlook import outlook
from airwatch.clock import DAY
from airwatch.errors import AirwatchError
from airwatch.history import History
from airwatch.report.charts import Figure, network_chart
from airwatch.report.network_map import draw_map
from airwatch.report.pages import file_name
from airwatch.report.snapshot import Snapshot
from airwatch.spatial.episodes import current_levels
from airwatch.spatial.interpolation import Surface, surface
from airwatch.standards import Rating

CHART_DAYS = 14
STILL_CURRENT = 2 * DAY  # before the network's newest reading
MAPPED_FROM = 5  # stations


@dataclass(frozen=True)
class StationNow:
    """A station's latest levels in µg/m³, and its index if they give one."""

    id: str
    title: str
    latitude: float
    longitude: float
    levels: dict[str, float]
    rating: Rating | None
    hotspot: bool

    @property
    def page(self) -> str:
        return f"stations/{file_name(self.id)}"


def stations_now(site: Snapshot) -> list[StationNow]:
    """Return every station at its latest values, the worst first."""
    history, newest, index = site.sound, site.setting.newest, site.setting.index
    if newest:  # the longest running mean is of a day
        history = history.earlier(history.as_of, (history.as_of - newest + STILL_CURRENT).days + 3)
    latest = {}
    for parameter in history.pollutants:
        if newest and parameter in index.pollutants:
            levels = current_levels(history, parameter, index.hours(parameter))
            # Stations and pollutants arrive with different delays.
            levels = levels[(levels.index < newest) & (levels.index >= newest - STILL_CURRENT)]
            if len(levels):
                latest[parameter] = levels.ffill().iloc[-1]
    table = pd.DataFrame(latest).reindex(history.stations.index).to_dict("index")
    hotspots = (e for e in site.events if e.kind == "hotspot" and e.notable and not e.ended)
    hot = {name for event in hotspots for name in event.stations}

    def hours(station: str, parameter: str) -> int:
        by_day = station not in site.sound.hourly.get(parameter, ()) and parameter.startswith("pm")
        return index.episode_hours(parameter) if by_day else index.hours(parameter)

    stations = []
    for place in history.stations[history.stations["measures"]].itertuples():
        name = place.Index
        levels = {parameter: value for parameter, value in table[name].items() if pd.notna(value)}
        rating = index.evaluate({(p, hours(name, p)): value for p, value in levels.items()})
        title = site.setting.name(name)
        stations.append(
            StationNow(name, title, place.latitude, place.longitude, levels, rating, name in hot)
        )
    return sorted(stations, key=lambda station: -station.rating.index if station.rating else 1)


def today_page(site: Snapshot, stations: list[StationNow]) -> dict[str, Any]:
    index = site.setting.index
    rated = [station.rating for station in stations if station.rating]
    typical = rated[len(rated) // 2] if rated else None
    under_way = [event for event in site.events if event.notable and not event.ended]
    episodes = sorted((e for e in under_way if e.kind == "episode"), key=lambda e: -e.level)
    pollutants = [name for name in site.history.pollutants if name in index.pollutants]
    leading = [e.parameter for e in episodes] + [r.pollutant for r in rated] + pollutants
    mapped = next(filter(None, leading), None)
    return {
        "stations": stations,
        "rated": rated,
        "typical": typical,
        "episodes": episodes,
        "hotspots": [event for event in under_way if event.kind == "hotspot"],
        "troubles": [e for e in under_way if e.kind in ("fault", "silence", "drift")],
        "pollutants": pollutants,
        "mapped": mapped,
        "map": draw_map(stations, _surface(site, stations, mapped), site.tiles),
        "outlook": outlook(site.forecasts, index, site.setting.level).to_dict("records"),
        "yesterday": _yesterday(site),
        "charts": _charts(site.sound, site.forecasts),
    }


def _surface(site: Snapshot, stations: list[StationNow], parameter: str | None) -> Surface | None:
    values = pd.Series({s.id: s.levels[parameter] for s in stations if parameter in s.levels})
    try:
        return surface(values, site.history.stations) if len(values) >= MAPPED_FROM else None
    except AirwatchError:  # too few of them have coordinates
        return None


def _yesterday(site: Snapshot) -> list[dict[str, Any]]:
    rows = site.verified.query("lead == 1 and statistic == 'mean'")
    rows = rows[rows["day"] == site.history.today - DAY]
    table = rows.groupby("parameter")[["forecast", "observed", "within"]].mean()
    return list(table.reindex(site.history.pollutants).dropna().reset_index().to_dict("records"))


def _charts(history: History, forecasts: pd.DataFrame) -> dict[str, Figure]:
    charts = {}
    for parameter in history.pollutants:
        if parameter in history.hourly:
            values = history.hourly[parameter].iloc[-24 * CHART_DAYS :]
        else:
            values = history.daily[parameter]["mean"].iloc[-3 * CHART_DAYS :]
        means = forecasts[
            (forecasts["parameter"] == parameter) & (forecasts["statistic"] == "mean")
        ]
        if values.notna().any(axis=None):
            charts[parameter] = network_chart(values, means, parameter, history.timezone)
    return charts
