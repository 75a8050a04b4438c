"""`airwatch analyze`: regimes, levels, and which days and stations are alike."""

from typing import Annotated, Literal

import typer

from airwatch.cli.app import From, Output, To
from airwatch.cli.studies import Pollutant, Stations, analyze, run_study

Repeats = Annotated[int, typer.Option(min=3, max=200, help="Samples of each size.")]
REGIMES = "Regimes"


@analyze.command(rich_help_panel=REGIMES)
def regimes(
    context: typer.Context,
    hourly: Annotated[bool, typer.Option("--hourly", help="Map hours instead of days.")] = False,
    station: Stations = None,
    start: From = None,
    end: To = None,
    output: Output = "table",
) -> None:
    """Map the kinds of day that the network has, and list the days unlike any other.

    Example: airwatch analyze regimes --from 2024-01-01
    """
    run_study("analyze", locals())


@analyze.command(rich_help_panel=REGIMES)
def levels(
    context: typer.Context,
    parameter: Pollutant = None,
    repeats: Repeats = 10,
    station: Stations = None,
    start: From = None,
    end: To = None,
    output: Output = "table",
) -> None:
    """Find low, medium and high levels (EstiMax), and when they occur (correspondence analysis).

    Example: airwatch analyze levels -p pm10
    """
    run_study("analyze", locals())


@analyze.command(rich_help_panel=REGIMES)
def sma(
    context: typer.Context,
    model: Annotated[
        Literal["kmeans", "pca", "mixture"],
        typer.Option(help="A mixture is of one pollutant, and the others are of all."),
    ] = "kmeans",
    parameter: Pollutant = None,
    repeats: Repeats = 10,
    station: Stations = None,
    start: From = None,
    end: To = None,
    output: Output = "table",
) -> None:
    """Choose a number of clusters, components or modes by Sample-Measure-Assess.

    Example: airwatch analyze sma --model pca
    """
    run_study("analyze", locals())


@analyze.command(rich_help_panel=REGIMES)
def pca(
    context: typer.Context,
    station: Stations = None,
    start: From = None,
    end: To = None,
    output: Output = "table",
) -> None:
    """Show which pollutants rise and fall together, by principal components.

    Example: airwatch analyze pca --from 2024-01-01
    """
    run_study("analyze", locals())


@analyze.command(rich_help_panel=REGIMES)
def stations(
    context: typer.Context,
    parameter: Pollutant = None,
    groups: Annotated[int | None, typer.Option(min=1, help="By default, the clearest.")] = None,
    start: From = None,
    end: To = None,
    output: Output = "table",
) -> None:
    """Group the stations that behave alike, with a dendrogram.

    Example: airwatch analyze stations -p no2 --groups 3
    """
    run_study("analyze", locals())
