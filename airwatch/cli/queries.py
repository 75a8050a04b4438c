"""Commands that answer from the database alone."""

from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Literal

import typer

from airwatch.cli.app import Format, From, Output, To, open_workspace
from airwatch.cli.output import printable, show
from airwatch.clock import Moment, parse_period

STATIONS_SHOWN = 20
Kind = Literal["episode", "hotspot", "fault", "silence", "drift"]


def answer(
    context: typer.Context,
    query: str,
    output: Format,
    *,
    detail: Collection[str] = (),
    days: tuple[str | None, str | None] | None = None,
    **parameters: object,
) -> None:
    """Print a query's result. `days` are its first and last local day, as the user typed them."""
    from airwatch.store import queries, schema

    with queries.local(open_workspace(context).database) as con:
        if days:
            parameters["start"], parameters["end"] = parse_period(*days, schema.timezone(con))
        table = queries.ask(con, query, **parameters)
    show(table, output, detail)


def status(context: typer.Context, output: Output = "table") -> None:
    """Show how the last run went, and rank the stations by their need of a visit.

    CSV and JSON hold the ranking alone. Example: airwatch -w demo status
    """
    from airwatch.store import queries

    workspace = open_workspace(context)
    target, overdue = workspace.config.capture_target, workspace.config.schedule.overdue_hours
    with queries.local(workspace.database) as con:
        summary = queries.ask(con, queries.STATUS, overdue_hours=overdue)
        # A workspace that has only been rehearsed is shown as its last rehearsal saw it.
        [(rehearsed,)] = queries.ask(con, queries.ONLY_REHEARSED).rows
        moment = Moment(rehearsed or datetime.now(UTC), rehearsal=bool(rehearsed))
        visits = queries.ask(con, queries.VISITS, **queries.visit_settings(target, moment))
    if output != "table":
        return show(visits, output)
    for item, value in summary.rows:
        print(f"{item:18}{printable(value)}")
    if visits.rows:
        print()
        show(replace(visits, rows=visits.rows[:STATIONS_SHOWN]), output)
    if len(visits.rows) > STATIONS_SHOWN:
        print(f"--output csv lists all {len(visits.rows)} stations.")
    return None


def events(
    context: typer.Context,
    kind: Annotated[Kind | None, typer.Option(help="Only this kind.")] = None,
    only_open: Annotated[bool, typer.Option("--open", help="Only those under way.")] = False,
    first: From = None,
    last: To = None,
    output: Output = "table",
) -> None:
    """List episodes, hotspots, faults, silences and drift.

    Example: airwatch events --kind hotspot --from 2024-12-01
    """
    from airwatch.store.queries import EVENTS

    detail = ["station", "parameter", "rehearsal"]  # the sentence names the first two
    answer(context, EVENTS, output, detail=detail, days=(first, last), kind=kind, open=only_open)


def sql(
    context: typer.Context,
    query: Annotated[str, typer.Argument(help="DuckDB SQL. It cannot change the database.")],
    output: Output = "table",
) -> None:
    """Query the views: readings, daily, forecasts, events, alerts, quarantine and more.

    Example: airwatch sql "SELECT station, avg(mean) FROM daily WHERE parameter = 'no2' GROUP BY 1"
    """
    answer(context, query, output)
