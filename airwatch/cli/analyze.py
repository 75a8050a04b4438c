"""`airwatch analyze`: forecasting methods."""

from typing import Annotated

import typer

from airwatch.cli.app import From, Output, To
from airwatch.cli.studies import analyze, run_study

__all__ = ["analyze"]


@analyze.command(rich_help_panel="Forecasts")
def kernels(
    context: typer.Context,
    parameter: Annotated[
        list[str] | None, typer.Option(help="A pollutant. By default o3, no2 and pm10.")
    ] = None,
    station: Annotated[str | None, typer.Option(help="By default the mean of them all.")] = None,
    start: From = None,
    end: To = None,
    output: Output = "table",
) -> None:
    """Compare Gaussian, polynomial and spline SVRs month by month, by default over the last year.

    Example: airwatch analyze kernels --from 2009-01-01 --to 2009-12-31
    """
    run_study("analyze", locals())
