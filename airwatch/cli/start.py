"""Commands that make a workspace."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from airwatch.cli.app import Output, open_workspace
from airwatch.cli.output import progress, show
from airwatch.cli.runs import run_flow
from airwatch.clock import DAY
from airwatch.errors import AirwatchError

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
    from airwatch.new_workspace import Search, create

    search = Search(source or [], near, radius, base_url)
    with progress():
        workspace, defaults = create(folder, timezone, country, search=search)
    index = workspace.index(datetime.now(UTC).date())
    place = f"Country {defaults.country}" if defaults.country else "No country"
    print(f"Started a workspace in {workspace.root}")
    print(f"  {place}{'' if defaults.known else ', for which airwatch has no index of its own'}")
    print(f"  Index: {index.title}; advisories open at {index.category(index.alert_level).name}")
    print(f"  Limits: {defaults.standard}, for `airwatch compliance`")
    print(f"  ppb are converted at {defaults.ppb_temperature:g} °C")
    for line in search.findings:
        print(f"  {line}")
    if source:
        year_ago = datetime.now(UTC) - 365 * DAY
        print(f"Next: airwatch -w {folder} run backfill --from {year_ago:%Y-%m-%d}, then run daily")
    else:
        print(f"Next: airwatch -w {folder} import FILE..., or put files in {folder / 'inbox'}")


def doctor(context: typer.Context, output: Output = "table") -> None:
    """Check the config, and try each source and destination. Nothing is stored or sent.

    Example: airwatch -w london doctor
    """
    from airwatch.store.queries import Table

    workspace = open_workspace(context)
    with progress():
        from airwatch.steps.doctor import examine

        checks = list(examine(workspace))
    rows = [(name, "ok" if passed else "FAILED", found) for name, passed, found in checks]
    show(Table(["check", "result", "detail"], rows), output)
    if not all(passed for _, passed, _ in checks):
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
