"""Commands that fill gaps and calibrate low-cost sensors."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from airwatch.cli.app import From, Output, To, open_workspace
from airwatch.cli.output import printable, show
from airwatch.cli.queries import answer
from airwatch.clock import parse_period, parse_time, show_time
from airwatch.errors import AirwatchError

if TYPE_CHECKING:
    from airwatch.quality.calibration import Calibration


def fill(
    context: typer.Context,
    parameter: Annotated[str, typer.Option(help="What to fill, such as pm25.")],
    file: Annotated[
        Path | None,
        typer.Argument(help="A .csv, .parquet or .xlsx file. By default, CSV is printed."),
    ] = None,
    first: From = None,
    last: To = None,
    method: Annotated[
        Literal["neighbours", "mice"], typer.Option(help="How to estimate.")
    ] = "neighbours",
    daily: Annotated[bool, typer.Option("--daily", help="Fill daily means, not hours.")] = False,
    longest: Annotated[
        int | None,
        typer.Option(min=1, max=10_000, help="The longest gap to fill: 72 hours, or 7 days."),
    ] = None,
) -> None:
    """Write a parameter's series with gaps filled and marked. The stored readings stay as they are.

    Example: airwatch fill pm25.csv --parameter pm25 --from 2024-01-01 --to 2024-12-31
    """
    from airwatch.report.tables import write_csv, write_table
    from airwatch.steps.fill import filled_series
    from airwatch.store import schema

    database = open_workspace(context).database
    table = filled_series(database, parameter, (first, last), method, longest, daily=daily)
    with database.read() as con:
        credits = schema.credits(con)
    rows = table.to_reader(250_000)
    count = write_table(file, rows, credits) if file else write_csv(sys.stdout.buffer, rows)
    filled, empty = table["filled"].to_numpy().sum(), table["estimate"].null_count
    summary = f"Wrote {count:,} rows: {filled:,} filled, {empty:,} left empty."
    for line in (summary, *(f"Data: {credit}" for credit in credits)):
        print(printable(line), file=sys.stderr)


def calibrate(
    context: typer.Context,
    file: Annotated[
        Path | None, typer.Argument(help="A table to try it on, in place of the workspace.")
    ] = None,
    sensor: Annotated[
        str | None, typer.Option(help="STATION or STATION:INSTRUMENT. In a table, a column.")
    ] = None,
    reference: Annotated[
        str | None, typer.Option(help="Likewise. By default, the monitor at the sensor's station.")
    ] = None,
    parameter: Annotated[str | None, typer.Option(help="The pollutant, such as pm25.")] = None,
    first: From = None,
    last: To = None,
    save: Annotated[bool, typer.Option("--save", help="Correct the sensor's readings.")] = False,
    since: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="When it applies from. By default, the first pair."),
    ] = None,
    undo: Annotated[
        int | None, typer.Option(metavar="NUMBER", help="Take a calibration back.")
    ] = None,
    humidity: Annotated[str | None, typer.Option(help="A table's column of humidity in %.")] = None,
    missing: Annotated[
        list[str] | None, typer.Option(help="A table's code for no reading; repeatable.")
    ] = None,
    layout: Annotated[str | None, typer.Option(help="The layout of a table's dates.")] = None,
) -> None:
    """Fit a low-cost sensor to a reference that stood beside it, and score it on later data.

    Example: airwatch calibrate --sensor school --reference centre --parameter pm25 --save
    """
    from airwatch.quality import calibration
    from airwatch.steps.calibrate import during, from_store, from_table
    from airwatch.store import calibrations, schema

    if undo is not None:
        if file or sensor or save:
            raise AirwatchError("Give either a sensor to calibrate, or --undo NUMBER.")
        with open_workspace(context).database.write() as con:
            calibrations.undo(con, undo)
        print(f"Calibration {undo} is undone.")
        return
    if file:
        if not (sensor and reference):
            raise AirwatchError("Name the table's columns with --sensor and --reference.")
        if save or since:
            raise AirwatchError("A table's fit cannot be saved. Import it, and name the stations.")
        columns = {"sensor": sensor, "reference": reference}
        columns |= {"humidity": humidity} if humidity else {}
        pairs = from_table(file, columns, missing or [], layout or "plain")
        _report(calibration.calibrate(during(pairs, *parse_period(first, last, "UTC"))), "UTC")
        return
    if not (sensor and parameter):
        raise AirwatchError(
            "Give --sensor and --parameter, as in --sensor school --parameter pm25."
        )
    if humidity or missing or layout:
        raise AirwatchError("--humidity, --missing and --layout describe a table. Give its file.")

    database = open_workspace(context).database
    with database.read() as con:
        zone = schema.timezone(con)
        found = from_store(con, parameter, sensor, reference, parse_period(first, last, zone))
    fit = calibration.calibrate(found.pairs)
    start = parse_time(since, zone) if since else fit.first
    damp = found.humidity if fit.correction.uses_humidity else None
    names = f"{found.sensor} against {found.reference}"
    print(printable(f"{names}, with the humidity of {damp}" if damp else names))
    _report(fit, zone)
    if not save:
        print(f"Nothing was saved. Add --save to apply it from {show_time(start, zone)}.")
        return
    with database.write() as con:
        number = calibrations.save(con, fit, found.sensor, found.reference, damp, start)
    print(f"Saved as calibration {number}, which applies from {show_time(start, zone)}.")


def _report(fit: "Calibration", zone: str) -> None:
    from airwatch.store.queries import Table

    first, split, last = (show_time(time, zone) for time in (fit.first, fit.tested_from, fit.last))
    print(f"corrected = {fit.correction}")
    print(f"Fitted on {fit.fitted:,} pairs from {first}.")
    print(f"Scored on {fit.tested:,} later pairs, from {split} to {last}:")
    scores = {"as delivered": fit.before, "corrected": fit.after}
    rows = [(name, *(round(n, 2) for n in vars(s).values())) for name, s in scores.items()]
    show(Table(["", "RMSE", "bias", "R²"], rows), "table")


def calibrations(context: typer.Context, output: Output = "table") -> None:
    """List the saved calibrations.

    Example: airwatch calibrations
    """
    from airwatch.store.calibrations import LISTED

    answer(context, LISTED, output, detail=["undone"])
