"""Charts that studies and station pages share. Names and titles are escaped here."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import pairwise
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from airwatch.patterns.wind import POINTS, SECTOR, sectors
from airwatch.report.charts import BLUE, GREY, PALE_BLUE, Figure

# Light to dark, so that the order shows without colour vision.
RAMP = ["#fde9a9", "#f7b267", "#e4694e", "#a8326e", "#4a1a6b"]
SCALE = [[n / (len(RAMP) - 1), colour] for n, colour in enumerate(RAMP)]
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"]
WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]

Trace = dict[str, Any]


def numbers(values: ArrayLike) -> list[Any]:
    """Return nested lists of five significant digits, with None for a missing value."""
    array = np.asarray(values, float)
    if array.ndim > 1:
        return [numbers(row) for row in array]
    return [float(f"{value:.5g}") if isfinite(value) else None for value in array.tolist()]


def rounded(value: float) -> str:
    """Return three significant digits, with no exponent."""
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def texts(values: Iterable[object]) -> list[str]:
    return [escape(str(value), quote=False) for value in values]


def axis(title: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": escape(title, quote=False)}} | more


def places(index: pd.Index) -> list[Any]:
    """Return an index as positions on an axis: dates, numbers or names."""
    if isinstance(index, pd.DatetimeIndex):
        return list(index.strftime("%Y-%m-%d %H:%M"))
    return numbers(index) if index.dtype.kind in "fiu" else texts(index)


def plot(traces: Sequence[Trace], x: str, y: str, **layout: Any) -> Figure:
    """Put traces on two titled axes, with a legend if several have names."""
    legend = sum("name" in trace for trace in traces) > 1
    for key, title in (("xaxis", x), ("yaxis", y)):
        layout[key] = axis(title, **layout.get(key, {}))
    return {"data": list(traces), "layout": {"showlegend": legend} | layout}


def series(table: pd.DataFrame, **style: Any) -> list[Trace]:
    """Return a trace for each column, against the index."""
    x = places(table.index)
    return [
        {"x": x, "y": numbers(column), "name": name} | style
        for name, (_, column) in zip(texts(table.columns), table.items(), strict=True)
    ]


def mark(x: float | str) -> dict[str, Any]:
    """Return an upright line, for a layout's `shapes`."""
    line = {"color": GREY, "dash": "dot"}
    return {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": line}


def band(lower: pd.Series, upper: pd.Series) -> list[Trace]:
    edge: Trace = {"x": places(lower.index), "mode": "lines", "line": {"width": 0}}
    edge |= {"showlegend": False, "hoverinfo": "skip"}
    filled = {"fill": "tonexty", "fillcolor": PALE_BLUE}
    return [edge | {"y": numbers(lower)}, edge | filled | {"y": numbers(upper)}]


def lines(table: pd.DataFrame, x: str, y: str) -> Figure:
    return plot(series(table, mode="lines", line={"width": 1.6}), x, y)


def bars(table: pd.DataFrame, x: str, y: str, stacked: bool = False) -> Figure:
    mode = "stack" if stacked else "group"
    return plot(series(table, type="bar"), x, y, barmode=mode, xaxis={"type": "category"})


def profile(table: pd.DataFrame, x: str, y: str) -> Figure:
    """Draw a `mean` between its `lower` and `upper` bounds."""
    mean = series(table[["mean"]], mode="lines+markers", line={"color": BLUE})
    return plot([*band(table["lower"], table["upper"]), *mean], x, y)


def heatmap(table: pd.DataFrame, x: str, y: str, unit: str, square: bool = False) -> Figure:
    trace = {
        "type": "heatmap",
        "x": places(table.columns),
        "y": places(table.index),
        "z": numbers(table),
        "colorscale": SCALE,
        "colorbar": {"title": {"text": texts([unit])[0], "side": "right"}, "thickness": 12},
        "hoverongaps": False,
    }
    tight = {"constrain": "domain", "showgrid": False}
    return plot([trace], x, y, xaxis=tight, yaxis=tight | ({"scaleanchor": "x"} if square else {}))


def labelled_points(groups: Mapping[str, pd.DataFrame], x: str, y: str) -> Figure:
    """Draw the first two columns of each table, with each point named by its index."""
    traces = [
        {"x": numbers(table.iloc[:, 0]), "y": numbers(table.iloc[:, 1]), "name": name}
        | {"text": texts(table.index), "mode": "markers+text", "textposition": "top center"}
        | {"marker": {"size": 9, "symbol": symbol}, "cliponaxis": False}
        for symbol, (name, table) in enumerate(zip(texts(groups), groups.values(), strict=True))
    ]
    cross = {"zeroline": True, "zerolinecolor": "#9ca3af"}
    return plot(traces, x, y, xaxis=cross, yaxis=cross)


def node_map(u_matrix: ArrayLike, regimes: ArrayLike, marked: Iterable[int] = ()) -> Figure:
    """Draw each node's regime on a map's U-matrix, and ring the nodes that are `marked`."""
    names = np.asarray(regimes)
    figure = heatmap(
        pd.DataFrame(u_matrix), "Map column", "Map row", "Distance to neighbours, SD", square=True
    )
    figure["data"][0]["colorscale"] = [[0, "#ffffff"], [1, "#9ca3af"]]
    for number, name in enumerate(np.unique(names)):
        rows, columns = np.nonzero(names == name)
        marker = {"size": 13, "symbol": number, "color": COLOURS[number % len(COLOURS)]}
        figure["data"].append(
            {"x": columns.tolist(), "y": rows.tolist(), "name": texts([name])[0]}
            | {"mode": "markers", "marker": marker}
        )
    rows, columns = np.divmod(np.array(list(marked), int), names.shape[1])
    ring = {"size": 24, "symbol": "circle-open", "color": "#000000", "line": {"width": 2}}
    figure["data"].append(
        {"x": columns.tolist(), "y": rows.tolist(), "mode": "markers", "marker": ring}
        | {"showlegend": False, "hoverinfo": "skip"}
    )
    figure["layout"]["showlegend"] = True
    return figure


def wind_rose(
    direction: ArrayLike, speed: ArrayLike, values: ArrayLike | None = None, unit: str = "m/s"
) -> Figure:
    """Draw how often the wind blew from each sector, in bands of speed or of other `values`.

    The series share one index. Calm hours count in the total, and are stated below the rose.
    """
    sector, value = sectors(direction, speed, speed if values is None else values)
    cuts = np.quantile(value if len(value) else [0], [0.25, 0.5, 0.75, 0.9])
    edges = sorted({float(f"{cut:.2g}") for cut in cuts})
    names = [f"{low:g}–{high:g}" for low, high in pairwise(edges)]
    names = [f"under {edges[0]:g}", *names, f"{edges[-1]:g} and over"]
    shares = np.zeros((len(names), len(POINTS) + 1))  # the last column is the calm
    cells = np.searchsorted(edges, value, side="right"), sector
    np.add.at(shares, cells, 100 / max(len(value), 1))
    traces = [
        {
            "type": "barpolar",
            "theta": POINTS,
            "r": numbers(shares[n, :-1]),
            "name": name,
            "marker": {"color": RAMP[n], "line": {"color": "#ffffff", "width": 0.5}},
        }
        for n, name in enumerate(names)
    ]
    calm = shares[:, -1].sum()
    # The scale goes where the rose is shortest. Plotly counts anticlockwise from the east.
    clear = 90 - SECTOR * int(shares[:, :-1].sum(axis=0).argmin())
    note = {"text": f"Calm: {calm:.1f} % of hours", "showarrow": False, "x": 0, "y": -0.09}
    return {
        "data": traces,
        "layout": {
            "polar": {
                "angularaxis": {"direction": "clockwise", "rotation": 90},
                "radialaxis": {"ticksuffix": " %", "angle": clear, "tickangle": clear, "nticks": 5},
            },
            "showlegend": True,
            "legend": axis(unit, orientation="v", y=1, yanchor="top"),
            "annotations": [note | {"xref": "paper", "yref": "paper"}],
            "margin": {"t": 28},
        },
    }


def calendar(daily: pd.Series, unit: str) -> Figure:
    """Draw daily values, indexed by date, as months down and days of the month across."""
    days = daily.index.to_numpy("datetime64[D]")
    months, row = np.unique(days.astype("datetime64[M]"), return_inverse=True)
    cells = np.full((len(months), 31), np.nan)
    cells[row, (days - months[row]).astype(int)] = daily.to_numpy(float)
    table = pd.DataFrame(cells, months.astype(str), range(1, 32))
    figure = heatmap(table, "Day of the month", "Month", unit)
    figure["data"][0] |= {"xgap": 1, "ygap": 1, "hovertemplate": "%{y}-%{x}: %{z}<extra></extra>"}
    figure["layout"]["yaxis"] |= {"type": "category", "autorange": "reversed"}
    return figure
