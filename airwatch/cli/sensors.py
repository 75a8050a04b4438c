"""Commands that fill gaps and calibrate low-cost sensors."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from airwatch.cli.app import From, Output, To, open_workspace
from airwatch.cli.output import printable, show, show_frame, show_notes
from airwatch.clock import show_time
from airwatch.errors import AirwatchError

if TYPE_CHECKING:
    from airwatch.api.sensors import CalibrationResult


def fill(
    context: typer.Context,
    parameter: Annotated[str, typer.Option(help="What to fill, such as pm25.")],
    file: Annotated[
        Path | None,
        typer.Argument(help="A .csv, .parquet or .xlsx file. By default, CSV is printed."),
    ] = None,
    start: From = None,
    end: To = None,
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
    workspace = open_workspace(context)
    target = file or sys.stdout.buffer
    table = workspace.fill(
        parameter, start, end, method=method, daily=daily, longest=longest, file=target
    )
    filled, empty = table["filled"].sum(), table["estimate"].isna().sum()
    summary = f"Wrote {len(table):,} rows: {filled:,} filled, {empty:,} left empty."
    show_notes([summary, *(f"Data: {credit}" for credit in workspace.credits())])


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
    start: From = None,
    end: To = None,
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
    from airwatch.api.sensors import calibrate_table

    if undo is not None:
        if file or sensor or save:
            raise AirwatchError("Give either a sensor to calibrate, or --undo NUMBER.")
        open_workspace(context).undo_calibration(undo)
        return print(f"Calibration {undo} is undone.")
    if file:
        if not (sensor and reference):
            raise AirwatchError("Name the table's columns with --sensor and --reference.")
        if save or since:
            raise AirwatchError("A table's fit cannot be saved. Import it, and name the stations.")
        done = calibrate_table(
            file, sensor, reference, start, end, humidity=humidity, missing=missing, layout=layout
        )
        return _report(done, "UTC")
    if not (sensor and parameter):
        raise AirwatchError(
            "Give --sensor and --parameter, as in --sensor school --parameter pm25."
        )
    if humidity or missing or layout:
        raise AirwatchError("--humidity, --missing and --layout describe a table. Give its file.")

    workspace = open_workspace(context)
    done = workspace.calibrate(sensor, parameter, reference, start, end, save=save, since=since)
    zone, names = workspace.config.timezone, f"{done.sensor} against {done.reference}"
    print(printable(f"{names}, with the humidity of {done.humidity}" if done.humidity else names))
    _report(done, zone)
    applies = show_time(done.since, zone)
    if save:
        return print(f"Saved as calibration {done.number}, which applies from {applies}.")
    return print(f"Nothing was saved. Add --save to apply it from {applies}.")


def _report(done: "CalibrationResult", zone: str) -> None:
    fit = done.fit
    first, split, last = (show_time(time, zone) for time in (fit.first, fit.tested_from, fit.last))
    print(f"corrected = {fit.correction}")
    print(f"Fitted on {fit.fitted:,} pairs from {first}.")
    print(f"Scored on {fit.tested:,} later pairs, from {split} to {last}:")
    show_frame(
        done.scores.round(2).reset_index().set_axis(["", "RMSE", "bias", "R²"], axis=1), "table"
    )


def calibrations(context: typer.Context, output: Output = "table") -> None:
    """List the saved calibrations.

    Example: airwatch calibrations
    """
    show(open_workspace(context).calibrations(), output, detail=["undone"])
