"""Commands that make a workspace."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from airwatch.cli.runs import run_flow
from airwatch.errors import AirwatchError

Zone = Annotated[str, typer.Option(metavar="ZONE", help="The time zone, such as Europe/Paris.")]


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the workspace goes.")],
    timezone: Zone,
    country: Annotated[
        str | None, typer.Option(metavar="CODE", help="Two letters. By default the zone's.")
    ] = None,
) -> None:
    """Start a workspace, with a commented config and a watched folder.

    Example: airwatch init beijing --timezone Asia/Shanghai
    """
    from airwatch.new_workspace import create

    workspace, defaults = create(folder, timezone, country)
    index = workspace.index(datetime.now(UTC).date())
    place = f"Country {defaults.country}" if defaults.country else "No country"
    print(f"Started a workspace in {workspace.root}")
    print(f"  {place}{'' if defaults.known else ', for which airwatch has no index of its own'}")
    print(f"  Index: {index.title}; episodes open at {index.category(index.alert_level).name}")
    print(f"  ppb are converted at {defaults.ppb_temperature:g} °C")
    print(f"Next: airwatch -w {folder} import FILE..., or put files in {folder / 'inbox'}")


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where it goes.")] = Path("demo"),
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives another city.")] = 0,
    stations: Annotated[int, typer.Option(min=1, max=10_000, help="The network's size.")] = 12,
    timezone: Zone = "UTC",
) -> None:
    """Simulate a city's network up to today, and run the daily flow on it.

    Example: airwatch demo
    """
    from airwatch.new_workspace import create
    from airwatch.workspace import CONFIG, Workspace

    if (folder / CONFIG).exists():
        workspace = Workspace(folder)
        if not any(source.type == "simulated" for source in workspace.config.sources):
            raise AirwatchError(
                f"{folder} is a workspace of real data. Give the demo a new folder."
            )
    else:
        planted_at = f"{datetime.now(UTC):%Y-%m-%dT%H:00Z}"
        simulated = {"seed": seed, "stations": stations, "planted_at": planted_at}
        workspace, _ = create(folder, timezone, "US", simulated)
    run_flow("daily", workspace)
