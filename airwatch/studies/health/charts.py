"""Charts of estimates with their intervals, and of a map's codebook."""

import numpy as np
import pandas as pd

from airwatch.report.charts import BLUE, GREY, Figure
from airwatch.report.figures import COLOURS, Trace, numbers, plot, profile, texts


def _reference_line(axis: str, at: float) -> list[Trace]:
    other = "y" if axis == "x" else "x"
    ends = {f"{axis}0": at, f"{axis}1": at, f"{other}0": 0, f"{other}1": 1, f"{other}ref": "paper"}
    return [{"type": "line", "line": {"color": GREY, "width": 1, "dash": "dot"}} | ends]


def intervals(table: pd.DataFrame, column: str, x: str, null: float) -> Figure:
    """Draw each row's `column` between its `lower` and `upper`, named by the index."""
    bars = {"array": numbers(table["upper"] - table[column])}
    bars["arrayminus"] = numbers(table[column] - table["lower"])
    trace = {"x": numbers(table[column]), "y": texts(table.index), "mode": "markers"}
    style = {"error_x": bars, "marker": {"color": BLUE, "size": 8}}
    names = {"type": "category", "autorange": "reversed", "automargin": True, "dtick": 1}
    return plot([trace | style], x, "", yaxis=names, shapes=_reference_line("x", null))


def risk_curve(table: pd.DataFrame, x: str, y: str) -> Figure:
    figure = profile(table.rename(columns={"rr": "mean"}), x, y)
    figure["layout"]["shapes"] = _reference_line("y", 1)
    figure["layout"]["yaxis"]["rangemode"] = "normal"
    return figure


def fans(codebook: pd.DataFrame, clusters: np.ndarray, side: int) -> Figure:
    """Draw each node as a fan, with a blade for each input, and lines between the clusters."""
    sizes = ((codebook - codebook.min()) / (codebook.max() - codebook.min())).fillna(0.5)
    rows, columns = np.divmod(np.asarray(codebook.index), side)
    traces = []
    for n, name in enumerate(texts(sizes.columns)):
        angles = 2 * np.pi * np.linspace(n, n + 1, 7) / sizes.shape[1]
        radius = 0.06 + 0.39 * sizes.iloc[:, [n]].to_numpy()
        x, y = (
            centres[:, None] + radius * np.r_[0, wave(angles), 0, np.nan]
            for centres, wave in ((columns, np.sin), (rows, np.cos))
        )
        traces.append(
            {"x": numbers(x.ravel()), "y": numbers(y.ravel()), "name": name, "mode": "lines"}
            | {"fill": "toself", "fillcolor": COLOURS[n % len(COLOURS)], "line": {"width": 0}}
        )
    grid, edges = clusters.reshape(side, side), []
    for row, column in np.argwhere(grid[:, 1:] != grid[:, :-1]):
        edges += [(column + 0.5, row - 0.5), (column + 0.5, row + 0.5), (np.nan, np.nan)]
    for row, column in np.argwhere(grid[1:] != grid[:-1]):
        edges += [(column - 0.5, row + 0.5), (column + 0.5, row + 0.5), (np.nan, np.nan)]
    x, y = np.reshape(edges, (-1, 2)).T
    traces.append(
        {"x": numbers(x), "y": numbers(y), "mode": "lines", "name": "Ward boundary"}
        | {"line": {"color": "#000000", "width": 2}, "hoverinfo": "skip"}
    )
    tight = {"constrain": "domain", "showgrid": False, "zeroline": False, "dtick": 1}
    tight |= {"range": [-0.5, side - 0.5]}
    return plot(
        traces,
        "Map column",
        "Map row",
        xaxis=tight,
        yaxis=tight | {"scaleanchor": "x"},
        legend={"orientation": "v", "x": 1.02, "y": 1, "yanchor": "top"},
    )
