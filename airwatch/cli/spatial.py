"""`airwatch analyze`: hotspots and maps."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from airwatch.cli.app import From, Output, To, open_workspace
from airwatch.cli.selection import Pollutant
from airwatch.cli.studies import analyze, load_period, present
from airwatch.clock import DAY, Moment, day_start, local_day, parse_period
from airwatch.errors import AirwatchError

if TYPE_CHECKING:
    import pandas as pd

    from airwatch.steps.run import Run
    from airwatch.timeseries.history import History
    from airwatch.workspace import Workspace

PANEL = "Hotspots and maps"
HOTSPOT_DAYS, MAP_DAYS = 90, 30
LEARNING_DAYS = 30  # before the period, so that even one day can be set against what is usual


@analyze.command(rich_help_panel=PANEL)
def hotspots(
    context: typer.Context,
    parameter: Pollutant = None,
    within: Annotated[
        float | None,
        typer.Option(metavar="KM", min=0.001, help="Neighbours for Gi*. By default the nearest."),
    ] = None,
    first: From = None,
    last: To = None,
    output: Output = "table",
) -> None:
    """Find local hotspots, episodes and lasting clusters, by default in the last 90 days.

    Example: airwatch analyze hotspots -p no2 --from 2024-11-01
    """
    from airwatch.steps.conditions import conditions_throughout
    from airwatch.studies import hotspots as study
    from airwatch.studies.selection import pollutant_of

    workspace = open_workspace(context)
    history = load_period(workspace, first, last, HOTSPOT_DAYS, before=LEARNING_DAYS)
    zone = history.timezone
    today = local_day(history.as_of, zone)
    since = parse_period(first, last, zone)[0] or day_start(today - HOTSPOT_DAYS * DAY, zone)
    parameter, run = pollutant_of(history, parameter), _run(workspace, history)
    conditions = conditions_throughout(workspace, history)
    found = study.hotspots(run.sound(history), parameter, conditions, since, within)
    present(found, output, workspace)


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
    first: From = None,
    last: To = None,
    output: Output = "table",
) -> None:
    """Map a period's mean and its error, by default of the last 30 days, and site a new monitor.

    Example: airwatch analyze map -p pm10 --at 52.4,13.1 --geojson pm10.geojson
    """
    from airwatch.store import schema
    from airwatch.studies import maps
    from airwatch.studies.selection import pollutant_of

    if geojson and geojson.suffix.lower() not in (".geojson", ".json"):
        raise AirwatchError(f"The name {geojson.name} must end in .geojson or .json.")
    wanted, workspace = _points(at or [], points), open_workspace(context)
    history = load_period(workspace, first, last, MAP_DAYS, hourly=False)
    parameter, history = pollutant_of(history, parameter), _run(workspace, history).sound(history)
    study, features = maps.pollution_map(history, parameter, wanted, grid, suggest, reach)
    if geojson:
        with workspace.database.read() as con:
            about = {"credits": schema.credits(con), "simulated": schema.is_simulated(con)}
        about |= {"parameter": parameter, "unit": "µg/m³", **study.settings}
        collection = {"type": "FeatureCollection", **about, "features": features}
        geojson.write_text(json.dumps(collection, allow_nan=False), "utf-8")
    present(study, output, workspace)


def _run(workspace: "Workspace", history: "History") -> "Run":
    """Return what a run at the period's end knew: its index, and which instruments were faulty."""
    from airwatch.steps.run import Run

    return Run("analyze", workspace, Moment(history.as_of))


def _points(typed: list[str], file: Path | None) -> "pd.DataFrame | None":
    import pandas as pd

    from airwatch.sources.files import read_stations

    tables = [read_stations(file).set_index("station")] if file else []
    for text in typed:
        try:
            north, east, *height = map(float, text.split(","))
            readable = abs(north) <= 90 and abs(east) <= 180 and len(height) < 2
        except ValueError:
            readable = False
        if not readable:
            raise AirwatchError(
                f"{text!r} is not a point. Give degrees north and east, as in --at 52.4,-1.9."
            )
        place = dict(
            zip(("latitude", "longitude", "altitude"), (north, east, *height), strict=False)
        )
        tables.append(pd.DataFrame(place, [text]))
    return pd.concat(tables) if tables else None
