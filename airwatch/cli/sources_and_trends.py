"""`airwatch analyze`: sources, winds, trends and interventions."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from airwatch.cli.app import From, Output, To, open_workspace
from airwatch.cli.selection import Pollutant, Stations, load_selection
from airwatch.cli.studies import analyze, load_period, present
from airwatch.clock import DAY, local_day, parse_time
from airwatch.errors import AirwatchError

Species = list[str] | None

TREND_DAYS, BASELINE_DAYS, EFFECT_DAYS = 3653, 730, 365
WIND = "wind_direction", "wind_speed"
SOURCES = "Sources and trends"


@analyze.command(rich_help_panel=SOURCES)
def sources(
    context: typer.Context,
    concentrations: Annotated[
        Path | None, typer.Argument(help="Samples by species. By default, the workspace's days.")
    ] = None,
    uncertainties: Annotated[Path | None, typer.Argument(help="Their uncertainties.")] = None,
    method: Annotated[Literal["pmf", "pca"], typer.Option(help="How to factorise.")] = "pmf",
    factors: Annotated[
        int | None, typer.Option(min=1, max=20, help="By default half the species, and 6 at most.")
    ] = None,
    exclude: Annotated[Species, typer.Option(help="A species to leave out.")] = None,
    weak: Annotated[Species, typer.Option(help="A species whose uncertainty is tripled.")] = None,
    robust: Annotated[bool, typer.Option("--robust", help="Give outliers less weight.")] = False,
    starts: Annotated[int, typer.Option(min=1, max=200, help="Random starts.")] = 20,
    resamples: Annotated[int, typer.Option(min=0, max=1000, help="Bootstrap runs.")] = 50,
    folder: Annotated[Path | None, typer.Option(help="Where to write the report.")] = None,
    station: Stations = None,
    first: From = None,
    last: To = None,
    output: Output = "table",
) -> None:
    """Apportion pollution among sources, by PMF or PCA. Files need no workspace.

    Example: airwatch analyze sources con.csv unc.csv --factors 6 --weak PM2.5
    """
    from airwatch.sources.files.speciation import read_samples, read_speciation
    from airwatch.studies import sources as study

    workspace, errors = None, None
    if concentrations is None:
        workspace, history = load_selection(context, first, last, station, hourly=False)
        values = study.daily_samples(history)
    elif station or first or last:
        raise AirwatchError("--station, --from and --to choose from a workspace, not from files.")
    elif uncertainties:
        values, errors = read_speciation(concentrations, uncertainties)
    elif method == "pca":
        values = read_samples(concentrations)
    else:
        raise AirwatchError("PMF needs uncertainties. Name their file too, or add --method pca.")
    values = values.drop(columns=study.species_of(values, exclude or []))
    factors = factors or max(1, min(6, (values.shape[1] + 1) // 2))
    if method == "pca":
        found = study.by_pca(values, factors)
    else:
        found = study.by_pmf(values, errors, factors, weak or [], starts, resamples, robust)
    present(found, output, workspace, folder)


@analyze.command(rich_help_panel=SOURCES)
def roses(
    context: typer.Context,
    parameter: Pollutant = None,
    station: Stations = None,
    first: From = None,
    last: To = None,
    output: Output = "table",
) -> None:
    """Draw wind and pollution roses, and a polar plot.

    Example: airwatch analyze roses -p so2 --station Harbour
    """
    from airwatch.studies import profiles as study
    from airwatch.studies.selection import pollutant_of

    workspace, history = load_selection(
        context, first, last, station, parameter=parameter, weather=WIND
    )
    present(study.roses(history, pollutant_of(history, parameter)), output, workspace)


@analyze.command(rich_help_panel=SOURCES)
def profiles(
    context: typer.Context,
    parameter: Pollutant = None,
    station: Stations = None,
    first: From = None,
    last: To = None,
    output: Output = "table",
) -> None:
    """Draw means by hour, weekday and month, and a calendar.

    Example: airwatch analyze profiles -p no2 --from 2024-01-01 --to 2024-12-31
    """
    from airwatch.studies import profiles as study
    from airwatch.studies.selection import pollutant_of

    workspace, history = load_selection(context, first, last, station, parameter=parameter)
    present(study.profiles(history, pollutant_of(history, parameter)), output, workspace)


@analyze.command(rich_help_panel=SOURCES)
def trends(
    context: typer.Context,
    parameter: Pollutant = None,
    capture: Annotated[
        float, typer.Option(min=0, max=100, help="The % of its usual values that a month needs.")
    ] = 75,
    station: Stations = None,
    first: From = None,
    last: To = None,
    output: Output = "table",
) -> None:
    """Estimate Theil-Sen trends, as measured and in average weather. By default, of ten years.

    Example: airwatch analyze trends -p no2
    """
    from airwatch.studies import trends as study
    from airwatch.studies.selection import pollutant_of

    workspace, history = load_selection(
        context, first, last, station, days=TREND_DAYS, parameter=parameter
    )
    found = study.trends(history, pollutant_of(history, parameter), capture / 100)
    present(found, output, workspace)


@analyze.command(rich_help_panel=SOURCES)
def intervention(
    context: typer.Context,
    date: Annotated[str, typer.Option("--date", metavar="DATE", help="Its first day.")],
    parameter: Pollutant = None,
    station: Annotated[
        list[str] | None,
        typer.Option("--station", "-s", help="A station that it covers. By default, all."),
    ] = None,
    control: Annotated[
        list[str] | None, typer.Option(help="A station that it does not. By default, the rest.")
    ] = None,
    controls: Annotated[bool, typer.Option(help="Without them, only the weather counts.")] = True,
    first: From = None,
    last: To = None,
    output: Output = "table",
) -> None:
    """Estimate the effect of an intervention. By default, from two years before to one after.

    Example: airwatch analyze intervention --date 2024-06-01 -p no2 --station Centre
    """
    import pandas as pd

    from airwatch.studies import trends as study
    from airwatch.studies.selection import pollutant_of, stations_of

    if control and not controls:
        raise AirwatchError("Give --control or --no-controls, not both.")
    workspace = open_workspace(context)
    zone = workspace.config.timezone
    day = local_day(parse_time(date, zone), zone)
    first, last = (
        first or str(day - BASELINE_DAYS * DAY),
        last or str(day + (EFFECT_DAYS - 1) * DAY),
    )
    history = load_period(workspace, first, last, hourly=False)
    treated = stations_of(history, station or [])
    others = (stations_of(history, control or []) or None) if controls else []
    pollutant = pollutant_of(history, parameter)
    found = study.intervention(history, pollutant, pd.Timestamp(day), treated, others)
    present(found, output, workspace)
