"""Commands for indices and limit values."""

import json
import os
import sys
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from airwatch.cli.app import Output, open_workspace
from airwatch.cli.output import printable, show
from airwatch.clock import parse_period, parse_time
from airwatch.errors import AirwatchError
from airwatch.parameters import label

if TYPE_CHECKING:
    from airwatch.steps.compliance import LeftOut


def aqi(
    context: typer.Context,
    values: Annotated[
        list[str],
        typer.Argument(
            metavar="POLLUTANT=VALUE...",
            help="In the unit of the scheme's table, unless given: o3=71ppb. For another "
            "averaging time: o3_1h=0.13. For the NowCast, hours from the newest: pm25=46,27,-,129.",
        ),
    ],
    scheme: Annotated[
        str | None,
        typer.Option(
            help="us-epa, eu, uk, china, india, mexico, canada, hong-kong or your own. "
            "By default the workspace's, or else us-epa."
        ),
    ] = None,
    on: Annotated[
        str | None, typer.Option("--date", metavar="DATE", help="Use the edition of this day.")
    ] = None,
    output: Output = "table",
) -> None:
    """Work out an air-quality index. It needs no workspace.

    Example: airwatch aqi --scheme us-epa pm25=35.9 o3=0.078
    """
    from airwatch.standards import load_index
    from airwatch.standards.typed import rate

    day = _day(on) if on else datetime.now().astimezone().date()
    folder = Path(context.obj or os.environ.get("AIRWATCH_WORKSPACE") or ".").expanduser()
    if not scheme and (context.obj or (folder / "airwatch.toml").is_file()):
        from airwatch.workspace import Workspace

        index = Workspace(folder).index(day)
    else:
        index = load_index(scheme or "us-epa", day, folder / "standards")
    rating, notes = rate(index, values)
    result = {
        "index": rating.index if rating.label.isdigit() else rating.label,
        "category": rating.category.name,
        "pollutant": rating.pollutant,
        "level": rating.category.level,
        "colour": rating.category.colour,
        "advice": rating.category.advice,
        "scheme": index.scheme,
        "edition": index.edition.name,
        "note": " ".join(notes),
    }
    if output == "json":
        print(json.dumps(result, indent=2, ensure_ascii=False))
    elif output == "csv":
        from airwatch.store.queries import Table

        show(Table(list(result), [tuple(result.values())]), output)
    else:
        causes = " and ".join(map(label, rating.pollutants))
        headline = f"{rating.label}, {rating.category.name}{causes and f' ({causes})'}"
        for line in (headline, rating.category.advice, f"{index.title}, {index.edition.name}."):
            print(printable(line))
        _tell(notes)


def compliance(
    context: typer.Context,
    year: Annotated[
        list[int], typer.Option(min=1905, max=2200, help="The calendar year; repeatable.")
    ],
    standard: Annotated[
        str | None,
        typer.Option(
            help="who, eu, us, china, south-africa or your own; by default the config's. "
            "Add a year for the limits of that year: eu-2030."
        ),
    ] = None,
    station: Annotated[list[str] | None, typer.Option(help="Only this one; repeatable.")] = None,
    parameter: Annotated[list[str] | None, typer.Option(help="Only this one; repeatable.")] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(
            metavar="DAYS",
            help="Leave out 2024-03-30, or pm10:2024-03-30..2024-04-01=dust; repeatable.",
        ),
    ] = None,
    known_on: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="As it was known when this day ended, or at a time."),
    ] = None,
    hours: Annotated[
        str | None, typer.Option(metavar="NAME", help="List the readings behind this limit.")
    ] = None,
    exceedances: Annotated[
        bool, typer.Option("--exceedances", help="With --hours: only those that exceed it.")
    ] = False,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write it as .html or .xlsx.")
    ] = None,
    output: Output = "table",
) -> None:
    """Judge each station's year against limit values: pass, fail, or not enough data.

    Example: airwatch compliance --year 2024 --standard eu --save 2024.html
    """
    from airwatch.standards.typed import pollutant
    from airwatch.steps.compliance import Compliance, Question, as_table

    kinds = (".xlsx",) if hours else (".html", ".xlsx")
    if save and save.suffix.lower() not in kinds:
        raise AirwatchError(f"The name {save.name} must end in {' or '.join(kinds)}.")
    if len(year) > 1 and (hours or save or exclude):
        raise AirwatchError("--hours, --save and --exclude are for one year. Give --year once.")
    if exceedances and not hours:
        raise AirwatchError("--exceedances needs a limit, as in --hours pm10_day.")
    workspace = open_workspace(context)
    parameters = [pollutant(name) for name in parameter or ()]
    left_out = [_left_out(text) for text in exclude or ()]
    known = _end_of(known_on, workspace.config.timezone) if known_on else None
    reports = [
        Compliance(workspace, Question(each, standard, station or (), parameters, left_out, known))
        for each in sorted(set(year))
    ]
    if hours:
        results, table = [], reports[0].hours(hours.strip(), exceeding=exceedances)
        show(table, output, detail=["left_out", "minutes", "instrument"])
    else:
        results = [result for report in reports for result in report.results()]
        table = as_table(results, 6)
        shown = as_table(results, 2) if output == "table" else table
        show(shown, output, detail=["parameter"] if reports[1:] else ["parameter", "year"])
    _tell([*dict.fromkeys(note for report in reports for note in report.notes())])
    if save:
        reports[0].save(save, table, results)
        _tell([f"Wrote {save}"])


def _tell(notes: list[str]) -> None:
    for note in notes:
        print(printable(note), file=sys.stderr)


def _day(text: str) -> date:
    return parse_time(text, "UTC").date()


def _end_of(text: str, timezone: str) -> datetime:
    _, end = parse_period(None, None if ":" in text else text, timezone)
    return end - timedelta.resolution if end else parse_time(text, timezone)


def _left_out(text: str) -> "LeftOut":
    from airwatch.standards.typed import pollutant
    from airwatch.steps.compliance import LeftOut

    days, _, reason = text.partition("=")
    parameter, _, days = days.rpartition(":")
    first, _, last = days.partition("..")
    left_out = LeftOut(
        _day(first), _day(last or first), pollutant(parameter) if parameter else None, reason
    )
    if left_out.last < left_out.first:
        raise AirwatchError(f"The days {days} end before they start. Swap the dates.")
    return left_out
