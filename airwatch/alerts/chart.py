"""The chart in an email: the last days at the stations concerned, and their forecast."""

import io
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from airwatch.parameters import label
from airwatch.timeseries.averages import quantile
from airwatch.timeseries.history import History

DAYS = 5


def chart_data(
    history: History,
    forecasts: pd.DataFrame,
    parameter: str,
    stations: Collection[str],
    name: str = "",
) -> dict[str, Any] | None:
    """Return plain numbers for the outbox to keep, or None if there is nothing to draw."""
    if parameter not in history.daily:
        return None
    table = history.hourly.get(parameter, history.daily[parameter]["mean"])
    table = table.loc[:, table.columns.isin(list(stations) or table.columns)]
    table = table.iloc[-24 * DAYS :] if table.index.tz else table.iloc[-3 * DAYS :]
    if not table.notna().any(axis=None):
        return None
    times = table.index.tz_convert(history.timezone) if table.index.tz else table.index
    days = (
        forecasts[
            (forecasts["parameter"] == parameter)
            & (forecasts["statistic"] == "mean")
            & forecasts["station"].isin(table.columns)
        ]
        .groupby("day")[["forecast", "lower", "upper"]]
        .median()
    )
    median = quantile(table.T).round(1)
    return {
        "unit": f"{label(parameter)}, µg/m³",
        "series": ("Hourly" if table.index.tz else "Daily")
        + (f", median of {table.shape[1]} stations" if table.shape[1] > 1 else "")
        + (f", {name.replace('$', '')}" if name else ""),  # between dollars it would be a formula
        "times": list(times.strftime("%Y-%m-%dT%H:%M")),
        "values": np.where(np.isnan(median), None, median).tolist(),  # type: ignore[call-overload]
        "forecast": [[f"{day:%Y-%m-%d}T12:00", *row] for day, *row in days.round(1).itertuples()],
    }


def draw(chart: Mapping[str, Any]) -> bytes:
    """Return a PNG, which is the only kind of picture that every mail program shows."""
    from matplotlib.dates import DateFormatter  # only a run that sends a chart pays for this
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 2.5), dpi=150, layout="constrained")
    axes = figure.subplots()
    times, values = np.array(chart["times"], "datetime64[m]"), np.array(chart["values"], float)
    axes.plot(times, values, color="#1f5fa8", marker=".", markersize=2, label=chart["series"])
    if chart["forecast"]:
        days = np.array([row[0] for row in chart["forecast"]], "datetime64[m]")
        middle, lower, upper = np.array([row[1:] for row in chart["forecast"]]).T
        name = "Forecast daily mean, 90 % range"
        axes.errorbar(
            days, middle, [middle - lower, upper - middle], fmt="D", color="#c2570c", label=name
        )
    axes.set_ylabel(chart["unit"])
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_formatter(DateFormatter("%d %b"))  # type: ignore[no-untyped-call]
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#eceef2")
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=8)
    figure.savefig(png := io.BytesIO(), format="png")
    return png.getvalue()
