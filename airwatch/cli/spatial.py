"""`airwatch analyze`: hotspots and maps."""

from pathlib import Path
from typing import Annotated

import typer

from airwatch.cli.app import From, Output, To
from airwatch.cli.studies import Pollutant, analyze, run_study

PANEL = "Hotspots and maps"


@analyze.command(rich_help_panel=PANEL)
def hotspots(
    context: typer.Context,
    parameter: Pollutant = None,
    within: Annotated[
        float | None,
        typer.Option(metavar="KM", min=0.001, help="Neighbours for Gi*. By default the nearest."),
    ] = None,
    start: From = None,
    end: To = None,
    output: Output = "table",
) -> None:
    """Find local hotspots, episodes and lasting clusters, by default in the last 90 days.

    Example: airwatch analyze hotspots -p no2 --from 2024-11-01
    """
    run_study("analyze", locals())


@analyze.command("map", rich_help_panel=PANEL)
def pollution_map(
    context: typer.Context,
    parameter: Pollutant = None,
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="LAT,LON[,METRES]", help="Estimate at this point. Can be repeated."),
    ] = None,
    points: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Points with a name, latitude, longitude and altitude."),
    ] = None,
    grid: Annotated[int, typer.Option(min=5, max=300, help="Cells along the longer side.")] = 60,
    reach: Annotated[
        float | None,
        typer.Option(metavar="KM", min=0.1, max=1000, help="The farthest from any station."),
    ] = None,
    suggest: Annotated[int, typer.Option(min=0, max=20, help="Sites for new monitors.")] = 3,
    geojson: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the grid and the points for a GIS.")
    ] = None,
    start: From = None,
    end: To = None,
    output: Output = "table",
) -> None:
    """Map a period's mean and its error, by default of the last 30 days, and site a new monitor.

    Example: airwatch analyze map -p pm10 --at 52.4,13.1 --geojson pm10.geojson
    """
    run_study("analyze", locals())
