"""What the start page says of the air: each station's index now, and the charts."""

from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from airwatch.clock import DAY
from airwatch.history import History
from airwatch.report.charts import Figure, network_chart, station_map
from airwatch.spatial.episodes import current_levels
from airwatch.standards import Category, Index

CHART_DAYS = 14
STILL_CURRENT = 2 * DAY  # before the network's newest reading
NO_DATA = "#d1d5db"


@dataclass(frozen=True)
class StationNow:
    """A station's current levels in µg/m³, and its index if they give one."""

    title: str
    latitude: float
    longitude: float
    levels: dict[str, float]
    index: int | None = None
    category: Category | None = None
    pollutant: str | None = None


def stations_now(history: History, newest: datetime | None, index: Index) -> list[StationNow]:
    """Return every station at its latest values, the worst first."""
    latest = {}
    for parameter in history.pollutants:
        if newest and parameter in index.pollutants:
            levels = current_levels(history, parameter, index.hours(parameter))
            # Stations and pollutants arrive with different delays.
            levels = levels[(levels.index < newest) & (levels.index >= newest - STILL_CURRENT)]
            if len(levels):
                latest[parameter] = levels.ffill().iloc[-1]
    table = pd.DataFrame(latest).reindex(history.stations.index).to_dict("index")

    stations = []
    for station in history.stations[history.stations["measures"]].itertuples():
        levels = {name: value for name, value in table[station.Index].items() if pd.notna(value)}
        title = station.name if pd.notna(station.name) else station.Index
        result = (
            index.evaluate({(p, index.hours(p)): v for p, v in levels.items()}) if levels else None
        )
        verdict = (result.index, result.category, result.pollutant) if result else ()
        stations.append(StationNow(title, station.latitude, station.longitude, levels, *verdict))
    return sorted(
        stations, key=lambda station: -1 if station.index is None else station.index, reverse=True
    )


def pollutant_charts(history: History, forecasts: pd.DataFrame) -> dict[str, Figure]:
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


def map_of(stations: list[StationNow]) -> Figure | None:
    rows = [
        vars(station)
        | {
            "category": station.category.name if station.category else "No data",
            "colour": station.category.colour if station.category else NO_DATA,
        }
        for station in stations
        if pd.notna(station.latitude) and pd.notna(station.longitude)
    ]
    return station_map(pd.DataFrame(rows)) if rows else None
