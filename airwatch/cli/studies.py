"""What the `analyze` and `health` commands share: loading a period, and presenting a study."""

import sys
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from airwatch.cli.app import Format
from airwatch.cli.output import printable, show
from airwatch.clock import DAY, day_start, floor_hour, local_day, parse_period
from airwatch.errors import AirwatchError
from airwatch.parameters import PARAMETERS

if TYPE_CHECKING:
    from airwatch.report.study import Study
    from airwatch.timeseries.history import History
    from airwatch.workspace import Workspace

analyze = typer.Typer(no_args_is_help=True, help="Study where and why. Each writes a report.")


def load_period(
    workspace: "Workspace",
    first: str | None,
    last: str | None,
    default_days: int = 365,
    before: int = 0,
    hourly: bool = True,
    hours_of: Collection[str] = PARAMETERS,
) -> "History":
    """Return the local days asked for, and some days `before` them.

    By default they end with the newest reading. Invalid readings are absent; suspect ones are not.
    """
    from airwatch.store import history

    zone = workspace.config.timezone
    start, end = parse_period(first, last, zone)
    with workspace.database.read() as con:
        now = floor_hour(datetime.now(UTC), zone)
        end = min(end, now) if end else history.newest(con, now)
        if end is None:
            raise AirwatchError("There are no readings yet. Import some first.")
        start = start or day_start(local_day(end, zone) - default_days * DAY, zone)
        days = max(1, (local_day(end, zone) - local_day(start, zone)).days) + before
        known = history.load(
            con, floor_hour(end, zone), days, None if hourly else 0, hours_of=hours_of
        )
    if not known.pollutants:
        raise AirwatchError(
            "There are no readings in that period. `airwatch stations` has the days."
        )
    return known


def present(
    study: "Study", output: Format, workspace: "Workspace | None", folder: Path | None = None
) -> None:
    """Write the report, print its result, and say what was found and where the page is."""
    from airwatch.report.study import write_study
    from airwatch.store import schema
    from airwatch.store.queries import Table

    if workspace:
        with workspace.database.read() as con:
            credits, simulated = schema.credits(con), schema.is_simulated(con)
        page = write_study(
            study, folder or workspace.reports, workspace.config.name, credits, simulated
        )
    else:
        page = write_study(study, folder or Path("reports"))
    result = study.result
    if output == "table":
        result = result.apply(
            lambda c: c.map("{:.5g}".format).astype(float) if c.dtype.kind == "f" else c
        )
    cells = result.astype(object).where(result.notna(), None)
    show(
        Table(list(map(str, result.columns)), list(cells.itertuples(index=False, name=None))),
        output,
    )
    for line in (*study.findings, f"Report: {page}"):
        print(printable(line), file=sys.stderr)
