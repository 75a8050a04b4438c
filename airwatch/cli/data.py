"""Commands that load readings and stations."""

import logging
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from airwatch.cli.app import Output, open_workspace
from airwatch.cli.output import printable, progress
from airwatch.cli.queries import answer
from airwatch.errors import AirwatchError, StoreError

stations = typer.Typer()
log = logging.getLogger("airwatch")


def import_files(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(help="Files of readings.")],
    layout: Annotated[str | None, typer.Option(help="The layout, if it is not recognised.")] = None,
    station: Annotated[str | None, typer.Option(help="The station, if no column has it.")] = None,
    parameter: Annotated[str | None, typer.Option(help="The parameter, likewise.")] = None,
    unit: Annotated[str | None, typer.Option(help="The unit of columns that state none.")] = None,
    stage: Annotated[
        Literal["provisional", "ratified"] | None,
        typer.Option(help="Provisional values never replace ratified ones."),
    ] = None,
) -> None:
    """Load files of readings. Each is stored whole or not at all, and only once.

    Example: airwatch import exports/*.csv
    """
    workspace = open_workspace(context)
    workspace.prepare()
    failed = 0
    with progress():
        from airwatch.sources.files import ReadOptions, read_file
        from airwatch.steps.ingest import Ingest

        zone, layouts = workspace.config.timezone, workspace.root / "layouts"
        options = ReadOptions(zone, layout, station, parameter, unit, stage, layouts)
        ingest = Ingest(workspace)
        said: set[str] = set()
        for number, file in enumerate(files, 1):
            log.info("Reading %s (%d of %d)", file.name, number, len(files))
            try:
                receipt = ingest(read_file(file, options), "import", file.name)
            except StoreError:
                raise
            except AirwatchError as error:
                print(f"Error: {printable(str(error))}", file=sys.stderr)
                failed += 1
                continue
            print(printable(f"{file.name}: {receipt.counts}"))
            for note in (*receipt.notes, receipt.warning):
                if note and note not in said:
                    print(printable(f"  {note}"))
            said.update(receipt.notes)
    if failed:
        raise typer.Exit(1)


@stations.callback(invoke_without_command=True)
def list_stations(context: typer.Context, output: Output = "table") -> None:
    """List the stations, or load their coordinates.

    Example: airwatch stations --output csv
    """
    from airwatch.store.queries import STATIONS

    if context.invoked_subcommand is None:
        answer(context, STATIONS, output, detail=["site_type", "area", "parameters"])


@stations.command("import")
def import_stations(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="A table of stations, latitudes and longitudes.")],
) -> None:
    """Load stations' coordinates, names, site types and areas.

    Example: airwatch stations import stations.csv
    """
    from airwatch.alerts.message import some
    from airwatch.sources.files import read_stations
    from airwatch.store import stations as store

    workspace = open_workspace(context)
    workspace.prepare()
    table = read_stations(file)
    with workspace.database.write() as con:
        store.save(con, table)
        measuring = store.with_readings(con)
    listed = set(table["station"])
    print(
        printable(f"{file.name}: {len(listed)} stations, {len(listed & measuring)} with readings")
    )
    if missing := sorted(measuring - listed):
        print(printable(f"  Not in this file: {some(missing, 10)}"))
