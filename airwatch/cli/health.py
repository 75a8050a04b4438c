"""The `health` commands. They read health records, and never store, log or quote one."""

import math
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from airwatch.cli.app import From, Output, To, open_workspace
from airwatch.cli.studies import load_period, present
from airwatch.errors import AirwatchError

if TYPE_CHECKING:
    from airwatch.studies.health.table import Dating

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
Smallest = Annotated[int, typer.Option("--hide-below", min=0, help="Hide smaller counts.")]
Temperature = Annotated[str | None, typer.Option(metavar="COLUMN", help="The daily temperature.")]
Statistic = Annotated[
    Literal["mean", "max_1h", "max_8h"], typer.Option(help="What stands for a pollutant's day.")
]


def dating(date: str | None, order: str | None, first_day: datetime | None) -> "Dating":
    from airwatch.studies.health.table import Dating

    if date and first_day:
        raise AirwatchError("Give --date or --first-day, not both.")
    return Dating(date, order, first_day)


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
    smallest: Smallest = 5,
    reports: Reports = REPORTS,
    output: Output = "table",
) -> None:
    """Attach the workspace's exposures to a table of dates, or of people with places and dates.

    Example: airwatch health exposure visits.csv --date day --latitude lat --longitude lon --lag 2
    """
    from dataclasses import replace

    from airwatch.health.terms import span
    from airwatch.studies.health import exposure as linking
    from airwatch.studies.health.table import read_table

    target = save or file.with_name(f"{file.stem}-linked.csv")
    if target.exists() and (not save or any(target.samefile(f) for f in (file, areas) if f)):
        raise AirwatchError(f"{target} exists. Name the file to write with --save, not an input.")
    windows = list(dict.fromkeys(span(text, 1096) for text in lag or ["0", "1", "2", "0-2"]))
    when = dating(date, date_order, first_day)
    places = linking.Places(latitude, longitude, area, areas)
    table = read_table(file, [date, latitude, longitude, area])
    people = linking.people_of(table, when, places)
    workspace = open_workspace(context)
    if target.resolve().is_relative_to(workspace.reports.resolve()):
        raise AirwatchError("Health records must stay out of reports/. Give another --save.")
    # All the network's days are used, so that a row's exposure does not depend on the other rows.
    history = load_period(workspace, None, None, default_days=60 * 366, hourly=False)
    daily = linking.daily_tables(history, parameter or [], statistic)
    linked, study = linking.link(people, daily, history.stations, windows, reach, smallest)
    linking.write_linked(target, table, people["date"], when, linked)
    findings = [*study.findings, f"The linked records are in {target.name}."]
    settings = {"statistic": statistic, **study.settings}
    present(replace(study, findings=findings, settings=settings), output, workspace, reports)


@health.command()
def timeseries(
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
    from airwatch.health.terms import Form
    from airwatch.health.timeseries import TEMPERATURE, Model
    from airwatch.studies.health import timeseries as series
    from airwatch.studies.health.table import read_table

    if lag and "lags:" in form:
        raise AirwatchError("Give the lags in --lag or in --form, not both.")
    pairs = [text.partition("=") for text in adjust or []]
    model = Model(
        outcome,
        exposure,
        temperature,
        Form.parse(f"{form} lags:{lag}" if lag else form),
        Form.parse(temperature_form) if temperature_form else TEMPERATURE,
        {name.strip(): Form.parse(shape) for name, _, shape in pairs},
        series.read_season(season),
        weekday,
        design == "case-crossover",
        errors,
        autocorrelation,
    )
    table = read_table(file, [date, outcome, exposure, temperature, city, *model.adjust])
    days = series.daily_table(table, dating(date, date_order, first_day), model)
    kept = days.index.month.isin(series.read_months(months or "1-12"))
    cities = table.labels(city)[kept] if city else None
    contrast = series.Contrast(per, at or (), reference)
    present(series.timeseries_study(days[kept], model, contrast, cities), output, None, reports)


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
    first: From = None,
    last: To = None,
    date_order: Order = None,
    first_day: FirstDay = None,
    smallest: Smallest = 5,
    reports: Reports = REPORTS,
    output: Output = "table",
) -> None:
    """Count the cases attributable to pollution, as WHO's AirQ+ does.

    Example: airwatch health burden --exposure pm25 --published who-pm25 --rate 900
    --population 2000000 --limit 15
    """
    import pandas as pd

    from airwatch.health.burden import PUBLISHED, RelativeRisk
    from airwatch.health.exposure import city_series
    from airwatch.health.timeseries import Model
    from airwatch.parameters import PARAMETERS
    from airwatch.studies.health.burden import burden_study, fitted_risk
    from airwatch.studies.health.exposure import daily_tables
    from airwatch.studies.health.table import read_table
    from airwatch.studies.health.timeseries import daily_table

    if (exposure is None) == (concentration is None) or (file and not exposure):
        raise AirwatchError("Give either --exposure or, with no table, --concentration.")
    if [rate, population].count(None) != (2 if outcome else 0) or (outcome and not file):
        raise AirwatchError("Give either --rate and --population, or a table and its --outcome.")
    if (rr is not None and published) or [lower, upper].count(None) not in (2, 2 * (rr is None)):
        raise AirwatchError("Give either --published, or --rr with both its bounds or neither.")
    if (first or last) and (file or not exposure):
        raise AirwatchError("--from and --to choose days of the workspace, not of a table.")
    risk = PUBLISHED[published] if published else None
    if rr is not None:
        risk = (
            RelativeRisk(rr) if lower is None or upper is None else RelativeRisk(rr, lower, upper)
        )

    workspace, values = None, pd.Series([concentration], dtype=float)
    unit = "µg/m³" if published else None
    baseline = (rate or 0) * (population or 0) / 1e5
    if file and exposure:
        table = read_table(file, [date, exposure, outcome, temperature])
        values, baseline = table.numbers(exposure), table.numbers(outcome) if outcome else baseline
        if outcome and not risk:
            model = Model(outcome, exposure, temperature)
            risk = fitted_risk(
                daily_table(table, dating(date, date_order, first_day), model), model
            )
    elif exposure:
        if risk and risk.parameter and (risk.parameter, "mean") != (exposure.lower(), statistic):
            raise AirwatchError(f"{published} is a risk for the daily mean of {risk.parameter}.")
        workspace = open_workspace(context)
        history = load_period(workspace, first, last, hourly=False)
        values = city_series(*daily_tables(history, [exposure], statistic).values())
        values = values.rename(f"{exposure.lower()} ({statistic} of each day)")
        unit = PARAMETERS[exposure.lower()].unit
    if not risk:
        raise AirwatchError("Give --rr or --published, or a table with --outcome to fit a risk to.")
    study = burden_study(values, risk, baseline, cutoff, limit, smallest, unit)
    present(study, output, workspace, reports)
