"""Commands that load readings and stations."""

import logging
import sys
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from airwatch.cli.app import From, Output, To, open_workspace
from airwatch.cli.output import printable, progress, show
from airwatch.cli.queries import answer
from airwatch.clock import parse_period
from airwatch.errors import AirwatchError

if TYPE_CHECKING:
    from airwatch.sources.files import ReadOptions
    from airwatch.workspace import Workspace

stations = typer.Typer()
log = logging.getLogger("airwatch")


def import_files(
    context: typer.Context,
    files: Annotated[list[Path] | None, typer.Argument(help="Files of readings.")] = None,
    layout: Annotated[str | None, typer.Option(help="The layout, if it is not recognised.")] = None,
    station: Annotated[str | None, typer.Option(help="The station, if no column has it.")] = None,
    parameter: Annotated[str | None, typer.Option(help="The parameter, likewise.")] = None,
    unit: Annotated[
        str | None, typer.Option(help="For columns that state none: ppb, or ppb,co=ppm.")
    ] = None,
    stage: Annotated[
        Literal["provisional", "ratified"] | None,
        typer.Option(help="Ratified values replace provisional ones, deletions included."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how the files are understood; store nothing.")
    ] = False,
    undo: Annotated[int | None, typer.Option(metavar="BATCH", help="Take an import back.")] = None,
) -> None:
    """Load files of readings. Each is stored whole or not at all, and only once.

    Example: airwatch import exports/*.csv
    """
    if bool(files) == (undo is not None):
        raise AirwatchError("Give either files to import, or --undo BATCH.")
    real = open_workspace(context)
    with real.copy() if dry_run else nullcontext(real) as workspace, progress():
        workspace.prepare()
        if undo is not None:
            _undo(workspace, undo)
            failed = 0
        else:
            from airwatch.sources.files import ReadOptions

            zone, layouts = workspace.config.timezone, workspace.root / "layouts"
            options = ReadOptions(zone, layout, station, parameter, unit, stage, layouts)
            failed = _import(workspace, files or [], options, dry_run)
    if dry_run:
        print("This was a dry run: nothing was stored.")
    if failed:
        raise typer.Exit(1)


def _import(
    workspace: "Workspace", files: list[Path], options: "ReadOptions", preview: bool
) -> int:
    log.info("Reading %s (1 of %d)", files[0].name, len(files))
    from airwatch.steps.ingest import Ingest
    from airwatch.store import queries

    failed = 0
    said: set[str] = set()
    for number, (file, receipt) in enumerate(Ingest(workspace).files(files, options), 1):
        if isinstance(receipt, AirwatchError):
            print(f"Error: {printable(str(receipt))}", file=sys.stderr)
            failed += 1
        else:
            batch = f" (batch {receipt.batch})" if receipt.batch and not preview else ""
            print(printable(f"{file.name}: {receipt.counts}{batch}"))
            for note in receipt.notes:
                if preview or note not in said:
                    print(printable(f"  {note}"))
            said.update(receipt.notes)
            if preview and receipt.batch:
                with queries.local(workspace.database) as con:
                    show(queries.ask(con, queries.UNDERSTOOD, batch=receipt.batch), "table")
        if number < len(files):
            log.info("Reading %s (%d of %d)", files[number].name, number + 1, len(files))
    return failed


def _undo(workspace: "Workspace", batch: int) -> None:
    from airwatch.store.batches import undo

    with workspace.database.write() as con:
        name, removed, restored = undo(con, batch)
    print(printable(f"Batch {batch} ({name}): {removed:,} values removed, {restored:,} restored"))


def batches(
    context: typer.Context,
    batch: Annotated[int | None, typer.Argument(help="List what this one changed.")] = None,
    output: Output = "table",
) -> None:
    """List the deliveries, or the stored values that one of them revised or deleted.

    Example: airwatch batches 7
    """
    from airwatch.store.queries import BATCHES, CHANGES

    if batch is None:
        answer(context, BATCHES, output, detail=["credit", "undone"])
    else:
        answer(context, CHANGES, output, batch=batch)


def export(
    context: typer.Context,
    file: Annotated[
        Path | None,
        typer.Argument(help="A .csv, .parquet or .xlsx file. By default, CSV is printed."),
    ] = None,
    table: Annotated[
        Literal["readings", "daily", "forecasts", "openair"],
        typer.Option(help="What to write. openair is the readings in that R package's columns."),
    ] = "readings",
    station: Annotated[
        list[str] | None, typer.Option(help="Only this station; repeatable.")
    ] = None,
    parameter: Annotated[list[str] | None, typer.Option(help="Only this one; repeatable.")] = None,
    first: From = None,
    last: To = None,
) -> None:
    """Write readings, daily statistics or forecasts to a file, with their sources' credits.

    Example: airwatch export no2.xlsx --table daily --parameter no2 --from 2024-01-01
    """
    from airwatch.report.tables import write_csv, write_table
    from airwatch.store import queries, schema
    from airwatch.store.export import Export

    workspace = open_workspace(context)
    with queries.local(workspace.database) as con:
        credits = schema.credits(con)
        period = parse_period(first, last, schema.timezone(con))
        wanted = Export(table, station or [], parameter or [], *period)
        result = wanted.rows(con).read_all().to_reader() if wanted.is_small(con) else None
    with ExitStack() as stack:
        if result is None:  # from a copy, so that a long export or a slow pipe holds up no run
            copy = stack.enter_context(workspace.copy())
            result = wanted.rows(stack.enter_context(queries.local(copy.database)))
        count = write_table(file, result, credits) if file else write_csv(sys.stdout.buffer, result)
    for line in (f"Wrote {count:,} rows.", *(f"Data: {credit}" for credit in credits)):
        print(printable(line), file=sys.stderr)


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
