"""The air now, and what the public is told of it."""

from datetime import UTC, datetime
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import typer

from airwatch.cli.app import From, Output, To, open_workspace
from airwatch.cli.output import progress, show, show_lines
from airwatch.cli.queries import answer
from airwatch.clock import floor_hour, parse_end, parse_time
from airwatch.errors import AirwatchError

advisory = typer.Typer()

Areas = Annotated[
    list[str] | None, typer.Argument(metavar="[AREA]...", help="As `airwatch now` names them.")
]
Everywhere = Annotated[bool, typer.Option("--all", help="Every area.")]
By = Annotated[str, typer.Option(metavar="NAME", help="Who decides.")]
Note = Annotated[str, typer.Option(metavar="TEXT", help="What the public is told with it.")]
LEVEL = typer.Option(metavar="CATEGORY", help="The category's name or number.")
Parameter = Annotated[str | None, typer.Option(help="The pollutant.")]
Until = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="The last day, or the time it ends. By default in 24 hours."),
]
Draft = Annotated[int, typer.Argument(metavar="DRAFT", help="Its number.")]


def now(
    context: typer.Context,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="A past local time.")] = None,
    by: Annotated[Literal["area", "station"], typer.Option(help="A row for each.")] = "area",
    output: Output = "table",
) -> None:
    """Show current conditions, the worst first. Values are in µg/m³.

    Example: airwatch now --by station
    """
    from airwatch.advisories.table import COLUMNS, conditions_table
    from airwatch.steps.conditions import current_conditions
    from airwatch.store.queries import Table

    workspace = open_workspace(context)
    zone = workspace.config.timezone
    moment = floor_hour(parse_time(as_of, zone) if as_of else datetime.now(UTC), zone)
    rows = conditions_table(current_conditions(workspace, moment), by, ZoneInfo(zone))
    show(Table(COLUMNS, rows), output, detail=["averaging"])


@advisory.callback(invoke_without_command=True)
def list_advisories(
    context: typer.Context, first: From = None, last: To = None, output: Output = "table"
) -> None:
    """List the advisories that stand, or with a period, every change in it.

    Example: airwatch advisory --from 2024-12-01
    """
    from airwatch.store.queries import ADVISORIES

    if context.invoked_subcommand is None:
        detail = ["station", "rehearsal"]
        answer(context, ADVISORIES, output, detail=detail, days=(first, last))


advisory.command("list", help="The same as without a command.\n\nExample: airwatch advisory list")(
    list_advisories
)


@advisory.command()
def issue(
    context: typer.Context,
    level: Annotated[str, LEVEL],
    by: By,
    note: Note,
    areas: Areas = None,
    everywhere: Everywhere = False,
    parameter: Parameter = None,
    until: Until = None,
) -> None:
    """Issue an advisory by hand, and send it. Worse readings can still raise it.

    Example: airwatch advisory issue --all --level 3 --by Duty --note "Ozone action day"
    """
    _set(context, "issue", areas, everywhere, by, note, level, parameter, until)


@advisory.command()
def correct(
    context: typer.Context,
    by: By,
    note: Note,
    areas: Areas = None,
    everywhere: Everywhere = False,
    level: Annotated[str | None, LEVEL] = None,
    parameter: Parameter = None,
    until: Until = None,
) -> None:
    """Change the level, the note or the end of an advisory that stands, and send that.

    Example: airwatch advisory correct --all --level 4 --by Duty --note "More smoke is coming"
    """
    _set(context, "correct", areas, everywhere, by, note, level, parameter, until)


@advisory.command()
def lift(
    context: typer.Context,
    by: By,
    note: Note,
    areas: Areas = None,
    everywhere: Everywhere = False,
    mistake: Annotated[bool, typer.Option("--retract", help="It was a mistake.")] = False,
    until: Until = None,
) -> None:
    """End an advisory. For a day, or --until, only worse air than now opens it again.

    Example: airwatch advisory lift --all --by Duty --note "The fire is out"
    """
    _set(context, "retract" if mistake else "lift", areas, everywhere, by, note, None, None, until)


@advisory.command()
def drafts(context: typer.Context, output: Output = "table") -> None:
    """List the messages that wait for approval. CSV and JSON have their full text.

    Example: airwatch advisory drafts
    """
    from airwatch.store.queries import DRAFTS

    answer(context, DRAFTS, output, detail=["body"])


@advisory.command()
def approve(context: typer.Context, draft: Draft, by: By) -> None:
    """Send a draft now.

    Example: airwatch advisory approve 12 --by Duty
    """
    _decide(context, draft, by, approved=True)


@advisory.command()
def withhold(context: typer.Context, draft: Draft, by: By) -> None:
    """Stop the draft of a forecast warning, a hotspot or a rule of your own.

    Example: airwatch advisory withhold 12 --by Duty
    """
    _decide(context, draft, by, approved=False)


def _set(
    context: typer.Context,
    action: str,
    areas: list[str] | None,
    everywhere: bool,
    by: str,
    note: str,
    level: str | None,
    parameter: str | None,
    until: str | None,
) -> None:
    if bool(areas) == everywhere:
        raise AirwatchError("Name the areas, or give --all.")
    workspace = open_workspace(context)
    end = parse_end(until, workspace.config.timezone) if until else None
    with progress():
        from airwatch.steps.officer import set_advisory

        run = set_advisory(workspace, action, areas or [], by, note, level, parameter, end)
    show_lines(run.lines, run.problems)


def _decide(context: typer.Context, draft: int, by: str, approved: bool) -> None:
    with progress():
        from airwatch.steps.officer import decide_draft

        run = decide_draft(open_workspace(context), draft, by, approved)
    show_lines(run.lines, run.problems)
