"""Studies of a workspace's history."""

import sys
from datetime import UTC, datetime
from typing import Annotated

import typer

from airwatch.cli.app import From, Output, To, open_workspace
from airwatch.cli.forecasts import pollutant, show_frame
from airwatch.cli.output import printable, progress
from airwatch.clock import DAY, Moment, floor_hour, local_day, parse_period
from airwatch.errors import AirwatchError

analyze = typer.Typer(no_args_is_help=True, help="Study the network's history.")


@analyze.command()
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
    parameters = [pollutant(name) for name in parameter or ()]
    workspace = open_workspace(context)
    zone, now = workspace.config.timezone, datetime.now(UTC)
    start, end = parse_period(first, last, zone)
    with progress():
        import pandas as pd

        from airwatch.steps.kernels import study
        from airwatch.steps.run import Run
        from airwatch.store import history

        with workspace.database.read() as con:
            newest = history.newest(con, min(end or now, now))
        if newest is None or (start and start >= newest):
            raise AirwatchError("There are no readings then. `airwatch stations` shows the days.")
        end = floor_hour(newest, zone)
        since = local_day(start or end - 365 * DAY, zone)
        run = Run("analyze", workspace, Moment(end))
        table, page = study(run, pd.Timestamp(since), parameters, station)
    show_frame(table, output)
    print(printable(f"Page: {page}"), file=sys.stderr)
