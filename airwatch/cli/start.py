"""Commands that make a workspace."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from airwatch.cli.app import Output, open_workspace
from airwatch.cli.output import as_options, progress, show, worded
from airwatch.cli.runs import run_flow
from airwatch.clock import DAY

Zone = Annotated[str, typer.Option(metavar="ZONE", help="The time zone, such as Europe/Paris.")]


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the workspace goes.")],
    timezone: Zone,
    country: Annotated[
        str | None, typer.Option(metavar="CODE", help="Two letters. By default the zone's.")
    ] = None,
    source: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A live service; repeatable: openaq, airnow, eea, aurn, sensor-community, "
            "purpleair, or open-meteo for weather.",
        ),
    ] = None,
    near: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help="Where to look for its stations.")
    ] = None,
    radius: Annotated[float, typer.Option(metavar="KM", help="How far to look.")] = 25,
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="A mirror that stands in for the service.")
    ] = None,
) -> None:
    """Start a workspace, with a commented config, a watched folder and any live services.

    Example: airwatch init london --timezone Europe/London --source aurn --near 51.51,-0.13
    """
    from airwatch.api.workspace import create

    with progress():
        workspace = create(
            folder, timezone, country, source=source, near=near, radius=radius, base_url=base_url
        )
    print(f"Started a workspace in {workspace.root}")
    for note in workspace.notes:
        print(f"  {worded(note)}")
    if source:
        year_ago = datetime.now(UTC) - 365 * DAY
        print(f"Next: airwatch -w {folder} run backfill --from {year_ago:%Y-%m-%d}, then run daily")
    else:
        print(f"Next: airwatch -w {folder} import FILE..., or put files in {folder / 'inbox'}")


def doctor(context: typer.Context, output: Output = "table") -> None:
    """Check the config, and try each source and destination. Nothing is stored or sent.

    Example: airwatch -w london doctor
    """
    with progress():
        checks = open_workspace(context).doctor()
    rows = [(name, result, as_options(detail)) for name, result, detail in checks.rows]
    show(replace(checks, rows=rows), output)
    if any(result != "ok" for _, result, _ in rows):
        raise typer.Exit(1)


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where it goes.")] = Path("demo"),
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives another city.")] = 0,
    stations: Annotated[int, typer.Option(min=1, max=10_000, help="The network's size.")] = 12,
    timezone: Zone = "UTC",
) -> None:
    """Simulate a city's network up to today, and run the daily flow on it.

    Example: airwatch demo
    """
    from airwatch.api import workspace as api
    from airwatch.api.base import open_folder

    workspace = api.demo(folder, seed=seed, stations=stations, timezone=timezone)
    run_flow("daily", open_folder(workspace.root))
