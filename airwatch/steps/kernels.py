"""Comparing SVR kernels on a workspace's daily means."""

from pathlib import Path

import pandas as pd

from airwatch.clock import DAY, local_day
from airwatch.errors import AirwatchError
from airwatch.forecast import kernels
from airwatch.parameters import label
from airwatch.report.charts import BLUE, GREY, ORANGE, Figure
from airwatch.report.pages import write_page
from airwatch.steps.run import Run, log
from airwatch.store import history, schema

STUDIED = ("o3", "no2", "pm10")
COLOURS = {"gaussian": BLUE, "polynomial": ORANGE, "spline": "#2f855a"}


def study(
    run: Run, first: pd.Timestamp, parameters: list[str], station: str | None
) -> tuple[pd.DataFrame, Path]:
    """Return the comparison from `first` until the run's day, and the page that shows it."""
    today = pd.Timestamp(local_day(run.moment.as_of, run.config.timezone))
    with run.database.read() as con:
        days = (today - first).days + kernels.MOST_DAYS + kernels.LAGS
        known, credits = history.load(con, run.moment.as_of, days, 0), schema.credits(con)
    usual = [name for name in STUDIED if name in known.daily] or known.pollutants
    found = {}
    for parameter in parameters or usual:
        table = known.daily.get(parameter, {}).get("mean", pd.DataFrame())
        table = table.filter([station]) if station else table
        log.info("Comparing kernels on %s", label(parameter))
        if not table.empty and len(rows := kernels.compare(table.mean(axis=1), first)):
            found[parameter] = rows.assign(parameter=parameter)
    lacking = [label(name) for name in parameters if name not in found]
    if lacking or not found:
        what = " or ".join(lacking) or "pollutant"
        raise AirwatchError(
            f"From {first.date()} to {(today - DAY).date()}, no {what} at "
            f"{station or 'any station'} has a month with {kernels.FEWEST_DAYS} earlier days to "
            "train on. `airwatch stations` shows the names and the days."
        )
    summary, page = (
        kernels.summary(pd.concat(found.values())),
        run.workspace.reports / "kernels.html",
    )
    write_page(
        page,
        "kernels.html",
        setting=run.setting,
        rehearsal=False,
        credits=credits,
        station=station,
        study=kernels,
        charts={parameter: _chart(rows) for parameter, rows in found.items()},
        rows=summary.to_dict("records"),
    )
    return summary, page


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
