"""SVR kernels compared on a network's daily means."""

import pandas as pd

from airwatch.errors import AirwatchError
from airwatch.forecast import kernels
from airwatch.parameters import label
from airwatch.report.charts import BLUE, GREY, ORANGE, Figure
from airwatch.report.study import Section, Study, fingerprint
from airwatch.timeseries.history import History

STUDIED = ("o3", "no2", "pm10")
COLOURS = {"gaussian": BLUE, "polynomial": ORANGE, "spline": "#2f855a"}
METHODS = (
    f"After Sotomayor-Olmedo et al. (2013). Each daily mean is forecast from the {kernels.LAGS} "
    "days before it. Each month's model is trained on earlier days alone, with C and ε chosen on "
    "time-ordered folds of them. Accuracy is the percentage of days forecast to within "
    f"{100 * kernels.TOLERANCE:.0f} % of their value, and RMSE is in µg/m³. Persistence repeats "
    "the day before."
)


def study(
    history: History, first: pd.Timestamp, parameters: list[str], station: str | None
) -> Study:
    """Compare the kernels from the `first` day on, at a station or on the mean of them all."""
    usual = [name for name in STUDIED if name in history.daily] or history.pollutants
    found = {}
    for parameter in parameters or usual:
        table = history.daily.get(parameter, {}).get("mean", pd.DataFrame())
        table = table.filter([station]) if station else table
        if not table.empty and len(rows := kernels.compare(table.mean(axis=1), first)):
            found[parameter] = rows.assign(parameter=parameter)
    lacking = [label(name) for name in parameters if name not in found]
    if lacking or not found:
        raise AirwatchError(
            f"From {first.date()}, no {' or '.join(lacking) or 'pollutant'} at "
            f"{station or 'any station'} has a month with {kernels.MIN_DAYS} earlier days to "
            "train on. `airwatch stations` shows the names and the days."
        )
    days = pd.concat(found.values())
    result = kernels.summary(days)
    best = result[result["month"] == "all"].sort_values("rmse").drop_duplicates("parameter")
    findings = [
        f"{label(row.parameter)}: the {row.kernel} kernel has the least RMSE, {row.rmse} µg/m³, "
        f"against {row.persistence_rmse} for persistence."
        for row in best.itertuples()
    ]
    sections = [
        Section(
            label(name),
            figures={f"Observed and forecast daily means of {label(name)}": _chart(rows)},
            table=result[result["parameter"] == name].drop(columns="parameter"),
        )
        for name, rows in found.items()
    ]
    settings = {"station": station or "the mean of all", "from": first.date()}
    inputs = fingerprint(days[["parameter", "day", "observed"]])
    title = "SVR kernels compared"
    return Study("analyze-kernels", title, findings, result, sections, METHODS, settings, inputs)


def _chart(rows: pd.DataFrame) -> Figure:
    table = rows.pivot(index="day", columns="kernel", values="forecast")
    table = table.assign(observed=rows.groupby("day")["observed"].first()).asfreq("D").round(1)
    traces = [
        {
            "x": list(table.index.strftime("%Y-%m-%d")),
            "y": [None if pd.isna(value) else value for value in table[name].tolist()],
            "name": name.capitalize(),
            "line": {"color": colour, "width": 1.4},
        }
        for name, colour in ({"observed": GREY} | COLOURS).items()
    ]
    axes = {"xaxis": {"type": "date"}, "yaxis": {"title": {"text": "µg/m³"}, "rangemode": "tozero"}}
    return {"data": traces, "layout": axes | {"hovermode": "x unified", "showlegend": True}}
