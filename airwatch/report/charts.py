"""Plotly figures, as the plain data that its script draws. assets/charts.js holds their style."""

from html import escape
from typing import Any

import numpy as np
import pandas as pd

from airwatch.parameters import label

Figure = dict[str, Any]

BLUE, PALE_BLUE, ORANGE, GREY = "#1f5fa8", "rgba(31,95,168,0.16)", "#c2570c", "#6b7280"


def network_chart(
    values: pd.DataFrame, forecasts: pd.DataFrame, parameter: str, timezone: str
) -> Figure:
    """Draw the median and range of the stations, then the forecast daily means.

    `values` is hours or days by stations, and `forecasts` holds one pollutant's daily means.
    """
    if values.index.tz is None:
        times = _times(values.index + pd.Timedelta(hours=12))
    else:
        times = _times(values.index.tz_convert(timezone))
    traces: list[dict[str, Any]] = []
    if values.shape[1] > 1:
        edge = {"x": times, "mode": "lines", "line": {"width": 0}, "connectgaps": True}
        traces += [
            edge | {"y": _numbers(values.min(axis=1)), "name": "Lowest station"},
            edge
            | {"y": _numbers(values.max(axis=1)), "name": "Highest station"}
            | {"fill": "tonexty", "fillcolor": PALE_BLUE},
        ]
    line = {"color": BLUE, "width": 1.6}
    traces.append(
        {"x": times, "y": _numbers(values.median(axis=1)), "name": "Median", "line": line}
    )
    if len(forecasts):
        days = forecasts.groupby("day")[["forecast", "lower", "upper"]].median()
        traces.append(
            {
                "x": _times(days.index + pd.Timedelta(hours=12)),
                "y": _numbers(days["forecast"]),
                "name": "Forecast daily mean",
                "mode": "markers",
                "marker": {"color": ORANGE, "size": 8, "symbol": "diamond"},
                "error_y": {
                    "array": _numbers(days["upper"] - days["forecast"]),
                    "arrayminus": _numbers(days["forecast"] - days["lower"]),
                    "color": ORANGE,
                    "thickness": 1.4,
                },
            }
        )
    return {
        "data": traces,
        "layout": {
            "xaxis": {"type": "date"},
            "yaxis": {"title": {"text": f"{label(parameter)}, µg/m³"}, "rangemode": "tozero"},
            "hovermode": "x unified",
        },
    }


def station_map(stations: pd.DataFrame) -> Figure:
    """Draw stations at their coordinates. Each has a `title`, a `category` and a `colour`."""
    # Plotly reads some HTML in its labels.
    names = [escape(title, quote=False) for title in stations["title"]]
    few = len(stations) <= 30
    return {
        "data": [
            {
                "x": stations["longitude"].tolist(),
                "y": stations["latitude"].tolist(),
                "text": names,
                "customdata": [escape(name, quote=False) for name in stations["category"]],
                "hovertemplate": "%{text}: %{customdata}<extra></extra>",
                "mode": "markers+text" if few else "markers",
                "textposition": "top center",
                "textfont": {"size": 10},
                "cliponaxis": False,
                "marker": {
                    "color": stations["colour"].tolist(),
                    "size": 15 if few else 9,
                    "line": {"color": GREY, "width": 1},
                },
            }
        ],
        "layout": {
            "xaxis": {"title": {"text": "Longitude, °"}},
            "yaxis": {
                "title": {"text": "Latitude, °"},
                "scaleanchor": "x",
                "scaleratio": 1 / max(np.cos(np.radians(stations["latitude"].mean())), 0.1),
            },
        },
    }


def _times(index: pd.DatetimeIndex) -> list[str]:
    return list(index.strftime("%Y-%m-%d %H:%M"))


def _numbers(values: pd.Series) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values.round(1).tolist()]
