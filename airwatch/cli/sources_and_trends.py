"""`airwatch analyze`: sources, winds, trends and interventions."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from airwatch.cli.app import From, Output, To
from airwatch.cli.studies import Pollutant, Stations, analyze, run_study

Species = list[str] | None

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
    start: From = None,
    end: To = None,
    output: Output = "table",
) -> None:
    """Apportion pollution among sources, by PMF or PCA. Files need no workspace.

    Example: airwatch analyze sources con.csv unc.csv --factors 6 --weak PM2.5
    """
    run_study("analyze", locals())


@analyze.command(rich_help_panel=SOURCES)
def roses(
    context: typer.Context,
    parameter: Pollutant = None,
    station: Stations = None,
    start: From = None,
    end: To = None,
    output: Output = "table",
) -> None:
    """Draw wind and pollution roses, and a polar plot.

    Example: airwatch analyze roses -p so2 --station Harbour
    """
    run_study("analyze", locals())


@analyze.command(rich_help_panel=SOURCES)
def profiles(
    context: typer.Context,
    parameter: Pollutant = None,
    station: Stations = None,
    start: From = None,
    end: To = None,
    output: Output = "table",
) -> None:
    """Draw means by hour, weekday and month, and a calendar.

    Example: airwatch analyze profiles -p no2 --from 2024-01-01 --to 2024-12-31
    """
    run_study("analyze", locals())


@analyze.command(rich_help_panel=SOURCES)
def trends(
    context: typer.Context,
    parameter: Pollutant = None,
    capture: Annotated[
        float, typer.Option(min=0, max=100, help="The % of its usual values that a month needs.")
    ] = 75,
    station: Stations = None,
    start: From = None,
    end: To = None,
    output: Output = "table",
) -> None:
    """Estimate Theil-Sen trends, as measured and in average weather. By default, of ten years.

    Example: airwatch analyze trends -p no2
    """
    run_study("analyze", locals())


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
    start: From = None,
    end: To = None,
    output: Output = "table",
) -> None:
    """Estimate the effect of an intervention. By default, from two years before to one after.

    Example: airwatch analyze intervention --date 2024-06-01 -p no2 --station Centre
    """
    run_study("analyze", locals())
