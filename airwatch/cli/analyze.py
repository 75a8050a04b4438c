"""`airwatch analyze`: forecasting methods."""

from typing import Annotated

import typer

from airwatch.cli.app import From, Output, To, open_workspace
from airwatch.cli.forecasts import pollutant
from airwatch.cli.studies import analyze, load_period, present
from airwatch.clock import DAY, local_day, parse_period

__all__ = ["analyze"]

YEAR = 365


@analyze.command(rich_help_panel="Forecasts")
def kernels(
    context: typer.Context,
    parameter: Annotated[
        list[str] | None, typer.Option(help="A pollutant. By default o3, no2 and pm10.")
    ] = None,
    station: Annotated[str | None, typer.Option(help="By default the mean of them all.")] = None,
    first: From = None,
    last: To = None,
    output: Output = "table",
) -> None:
    """Compare Gaussian, polynomial and spline SVRs month by month, by default over the last year.

    Example: airwatch analyze kernels --from 2009-01-01 --to 2009-12-31
    """
    import pandas as pd

    from airwatch.forecast.kernels import LAGS, MOST_DAYS
    from airwatch.studies.kernels import study

    parameters = [pollutant(name) for name in parameter or ()]
    workspace = open_workspace(context)
    history = load_period(workspace, first, last, YEAR, before=MOST_DAYS + LAGS, hourly=False)
    start = parse_period(first, last, history.timezone)[0] or history.as_of - YEAR * DAY
    since = pd.Timestamp(local_day(start, history.timezone))
    present(study(history, since, parameters, station), output, workspace)
