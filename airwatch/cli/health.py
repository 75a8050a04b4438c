"""The `health` commands. They read health records, and never store, log or quote one."""

import math
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from airwatch.cli.app import From, Output, To
from airwatch.cli.studies import run_study

health = typer.Typer(
    no_args_is_help=True, help="From monitoring to health: exposure, risk and hypotheses."
)

REPORTS = Path("health-reports")


def _finite(value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise typer.BadParameter("It must be a finite number.")
    return value


def number(text: str, least: float | None = None) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(help=text, min=least, callback=_finite)
    return option


File = Annotated[Path, typer.Argument(help="A CSV, Excel or Parquet table.")]
Date = Annotated[str | None, typer.Option(metavar="COLUMN", help="The dates.")]
Order = Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="If dates are ambiguous.")]
FirstDay = Annotated[
    datetime | None,
    typer.Option(formats=["%Y-%m-%d"], help="With no dates: the rows are the days from this one."),
]
Reports = Annotated[Path, typer.Option(metavar="DIR", help="Where to write the report.")]
HideBelow = Annotated[int, typer.Option("--hide-below", min=0, help="Hide smaller counts.")]
Temperature = Annotated[str | None, typer.Option(metavar="COLUMN", help="The daily temperature.")]
Statistic = Annotated[
    Literal["mean", "max_1h", "max_8h"], typer.Option(help="What stands for a pollutant's day.")
]


@health.command()
def exposure(
    context: typer.Context,
    file: File,
    date: Date = None,
    parameter: Annotated[
        list[str] | None, typer.Option(help="Repeatable. By default, pollutants and temperature.")
    ] = None,
    lag: Annotated[
        list[str] | None,
        typer.Option(help="Days before, as 2, or a window, as 0-6. By default 0, 1, 2 and 0-2."),
    ] = None,
    statistic: Statistic = "mean",
    latitude: Annotated[str | None, typer.Option(metavar="COLUMN", help="In degrees.")] = None,
    longitude: Annotated[str | None, typer.Option(metavar="COLUMN", help="In degrees.")] = None,
    area: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="For rows with no coordinates.")
    ] = None,
    areas: Annotated[
        Path | None, typer.Option(help="A table of that column, latitude and longitude.")
    ] = None,
    reach: Annotated[float | None, number("How far a station may be, in km.", 0.1)] = None,
    save: Annotated[
        Path | None, typer.Option(help="The linked table. By default FILE-linked.csv, if new.")
    ] = None,
    date_order: Order = None,
    first_day: FirstDay = None,
    hide_below: HideBelow = 5,
    reports: Reports = REPORTS,
    output: Output = "table",
) -> None:
    """Attach the workspace's exposures to a table of dates, or of people with places and dates.

    Example: airwatch health exposure visits.csv --date day --latitude lat --longitude lon --lag 2
    """
    run_study("health", locals() | {"save": save or True})


@health.command()
def timeseries(
    context: typer.Context,
    file: File,
    outcome: Annotated[str, typer.Option(metavar="COLUMN", help="The daily count of cases.")],
    exposure: Annotated[str, typer.Option(metavar="COLUMN", help="The daily exposure.")],
    date: Date = None,
    temperature: Temperature = None,
    lag: Annotated[str | None, typer.Option(help="A lag, as 2, or several, as 0-5.")] = None,
    form: Annotated[
        str, typer.Option(help="The exposure's shape, as 'spline:4 lags:0-15 poly:4'.")
    ] = "linear",
    temperature_form: Annotated[
        str | None, typer.Option(help="By default, 'spline:5 lags:0-3 strata:1'.")
    ] = None,
    adjust: Annotated[
        list[str] | None, typer.Option(help="A confounder: COLUMN or COLUMN=FORM. Repeatable.")
    ] = None,
    season: Annotated[
        str, typer.Option(help="Degrees of freedom a year, 0 for none, or a form of time.")
    ] = "7",
    weekday: Annotated[bool, typer.Option(help="Adjust for the day of the week.")] = True,
    design: Annotated[
        Literal["timeseries", "case-crossover"], typer.Option(help="How time is allowed for.")
    ] = "timeseries",
    errors: Annotated[
        Literal["serial", "quasi", "poisson"],
        typer.Option(help="Allow for runs of like days, for overdispersion alone, or for neither."),
    ] = "serial",
    autocorrelation: Annotated[bool, typer.Option(help="Add the day before's residual.")] = False,
    months: Annotated[str | None, typer.Option(help="Keep these only, as 6-9 or 11-2.")] = None,
    city: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Fit each place, and pool them.")
    ] = None,
    per: Annotated[float, number("The rise that a risk is given for.", 1e-6)] = 10,
    at: Annotated[list[float] | None, typer.Option(help="Give the risk here. Repeatable.")] = None,
    reference: Annotated[float | None, number("Against this. By default the median.")] = None,
    date_order: Order = None,
    first_day: FirstDay = None,
    reports: Reports = REPORTS,
    output: Output = "table",
) -> None:
    """Estimate the relative risk of daily cases, with distributed lags or a case-crossover.

    Example: airwatch health timeseries city.csv --date day --outcome deaths --exposure pm10
    --temperature temp
    """
    run_study("health", locals())


@health.command()
def burden(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(help="A table with a row for each day.")] = None,
    exposure: Annotated[
        str | None,
        typer.Option(help="The table's column or, with no table, a pollutant of the workspace."),
    ] = None,
    concentration: Annotated[float | None, number("One mean, in place of days.", 0)] = None,
    rr: Annotated[float | None, number("The relative risk per 10 units.")] = None,
    lower: Annotated[float | None, number("Its lower bound.")] = None,
    upper: Annotated[float | None, number("Its upper bound.")] = None,
    published: Annotated[
        Literal["hrapie-pm25", "who-pm25", "who-pm10"] | None,
        typer.Option(help="A short-term risk of death. With no risk given, one is fitted."),
    ] = None,
    outcome: Annotated[str | None, typer.Option(metavar="COLUMN", help="Daily cases.")] = None,
    rate: Annotated[float | None, number("Or else cases per 100,000 people a year.", 0)] = None,
    population: Annotated[float | None, number("The people at risk.", 1)] = None,
    cutoff: Annotated[float, number("No harm is counted below this.")] = 0,
    limit: Annotated[float | None, number("Say what never exceeding this would avoid.")] = None,
    date: Date = None,
    temperature: Temperature = None,
    statistic: Statistic = "mean",
    start: From = None,
    end: To = None,
    date_order: Order = None,
    first_day: FirstDay = None,
    hide_below: HideBelow = 5,
    reports: Reports = REPORTS,
    output: Output = "table",
) -> None:
    """Count the cases attributable to pollution, as WHO's AirQ+ does.

    Example: airwatch health burden --exposure pm25 --published who-pm25 --rate 900
    --population 2000000 --limit 15
    """
    run_study("health", locals())
