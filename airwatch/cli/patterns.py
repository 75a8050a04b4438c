"""`airwatch analyze`: regimes, levels, and which days and stations are alike."""

from typing import Annotated, Literal

import typer

from airwatch.cli.app import From, Output, To
from airwatch.cli.selection import Pollutant, Stations, load_selection
from airwatch.cli.studies import analyze, present
from airwatch.errors import AirwatchError

Repeats = Annotated[int, typer.Option(min=3, max=200, help="Samples of each size.")]
REGIMES = "Regimes"


@analyze.command(rich_help_panel=REGIMES)
def regimes(
    context: typer.Context,
    hourly: Annotated[bool, typer.Option("--hourly", help="Map hours instead of days.")] = False,
    station: Stations = None,
    first: From = None,
    last: To = None,
    output: Output = "table",
) -> None:
    """Map the kinds of day that the network has, and list the days unlike any other.

    Example: airwatch analyze regimes --from 2024-01-01
    """
    from airwatch.studies import regimes as study

    workspace, history = load_selection(context, first, last, station, hourly)
    present(study.regimes(history, hourly), output, workspace)


@analyze.command(rich_help_panel=REGIMES)
def levels(
    context: typer.Context,
    parameter: Pollutant = None,
    repeats: Repeats = 10,
    station: Stations = None,
    first: From = None,
    last: To = None,
    output: Output = "table",
) -> None:
    """Find low, medium and high levels (EstiMax), and when they occur (correspondence analysis).

    Example: airwatch analyze levels -p pm10
    """
    from airwatch.studies import levels as study
    from airwatch.studies.selection import pollutant_of

    workspace, history = load_selection(context, first, last, station, parameter=parameter)
    present(study.levels(history, pollutant_of(history, parameter), repeats), output, workspace)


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
    first: From = None,
    last: To = None,
    output: Output = "table",
) -> None:
    """Choose a number of clusters, components or modes by Sample-Measure-Assess.

    Example: airwatch analyze sma --model pca
    """
    from airwatch.studies.levels import model_choice
    from airwatch.studies.selection import pollutant_of

    if parameter and model != "mixture":
        raise AirwatchError(f"{model} takes all pollutants. For one, add --model mixture.")
    workspace, history = load_selection(
        context, first, last, station, model == "mixture", parameter=parameter
    )
    study = model_choice(history, model, pollutant_of(history, parameter), repeats)
    present(study, output, workspace)


@analyze.command(rich_help_panel=REGIMES)
def pca(
    context: typer.Context,
    station: Stations = None,
    first: From = None,
    last: To = None,
    output: Output = "table",
) -> None:
    """Show which pollutants rise and fall together, by principal components.

    Example: airwatch analyze pca --from 2024-01-01
    """
    from airwatch.studies import regimes as study

    workspace, history = load_selection(context, first, last, station, hourly=False)
    present(study.pca(history), output, workspace)


@analyze.command(rich_help_panel=REGIMES)
def stations(
    context: typer.Context,
    parameter: Pollutant = None,
    groups: Annotated[int | None, typer.Option(min=1, help="By default, the clearest.")] = None,
    first: From = None,
    last: To = None,
    output: Output = "table",
) -> None:
    """Group the stations that behave alike, with a dendrogram.

    Example: airwatch analyze stations -p no2 --groups 3
    """
    from airwatch.studies import regimes as study
    from airwatch.studies.selection import pollutant_of

    workspace, history = load_selection(context, first, last, None, hourly=False)
    present(study.stations(history, pollutant_of(history, parameter), groups), output, workspace)
