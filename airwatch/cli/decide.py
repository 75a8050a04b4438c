"""Commands with which people overrule the checks."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from airwatch.cli.app import Output, open_workspace
from airwatch.cli.queries import answer
from airwatch.clock import floor_hour, parse_end, parse_time, show_time
from airwatch.errors import AirwatchError

Station = Annotated[str | None, typer.Argument(help="The station.")]
Parameter = Annotated[str | None, typer.Option(help="Only this parameter.")]
Start = Annotated[str | None, typer.Option("--from", metavar="TIME", help="A local day or time.")]
End = Annotated[
    str | None, typer.Option("--to", metavar="TIME", help="The last day, or the time it ends.")
]
By = Annotated[str | None, typer.Option(metavar="NAME", help="Who decides.")]
Reason = Annotated[str | None, typer.Option(help="Why.")]
Undo = Annotated[int | None, typer.Option(metavar="ID", help="Take a decision back.")]
Listing = Annotated[bool, typer.Option("--list", help="List the decisions.")]


def flag(
    context: typer.Context,
    station: Station = None,
    void: Annotated[bool, typer.Option("--void", help="The readings are wrong.")] = False,
    clear: Annotated[bool, typer.Option("--clear", help="The readings are right.")] = False,
    parameter: Parameter = None,
    instrument: Annotated[str | None, typer.Option(help="Only this instrument.")] = None,
    first: Start = None,
    last: End = None,
    by: By = None,
    reason: Reason = None,
    undo: Undo = None,
    listing: Listing = False,
    output: Output = "table",
) -> None:
    """Void or clear a period of readings. This outranks every check, and can be undone.

    Example: airwatch flag Dongsi --void --from 2024-03-01 --to 2024-03-02 --by QA --reason "Leak"
    """
    if listing or undo is not None:
        return _manage(context, undo, output)
    if void == clear:
        raise AirwatchError("Give either --void or --clear.")
    if not first:
        raise AirwatchError("Give the period, with --from and --to.")
    action = "void" if void else "clear"
    return _decide(context, action, (station, parameter, instrument), first, last, by, reason)


def mute(
    context: typer.Context,
    station: Station = None,
    parameter: Parameter = None,
    first: Start = None,
    last: End = None,
    by: By = None,
    reason: Reason = None,
    undo: Undo = None,
    listing: Listing = False,
    output: Output = "table",
) -> None:
    """Cover maintenance: from now or --from, a station raises no alert and trains no model.

    Example: airwatch mute Dongsi --from 2024-03-02 --to 2024-03-03 --by QA --reason "Service"
    """
    if listing or undo is not None:
        return _manage(context, undo, output)
    return _decide(context, "mute", (station, parameter, None), first, last, by, reason)


def _decide(
    context: typer.Context,
    action: str,
    subject: tuple[str | None, str | None, str | None],
    first: str | None,
    last: str | None,
    by: str | None,
    reason: str | None,
) -> None:
    from airwatch.events.decisions import Decision
    from airwatch.store import decisions

    station, parameter, instrument = subject
    if not (station and last and by and by.strip() and reason and reason.strip()):
        raise AirwatchError("Give a station, --to, --by and --reason.")
    workspace = open_workspace(context)
    zone = workspace.config.timezone
    start = parse_time(first, zone) if first else floor_hour(datetime.now(UTC), zone)
    end = parse_end(last, zone)
    if end <= start and not first:
        raise AirwatchError(f"{last} has passed. Give a later --to, or --from for a past period.")
    if end <= start:
        raise AirwatchError(f"The period ends ({last}) before it starts. Check --from and --to.")
    with workspace.database.write() as con:
        decision = Decision(action, station, parameter, instrument, start, end, by, reason)
        number, count = decisions.add(con, decision)
    period = f"{show_time(start, zone)} to {show_time(end, zone)}"
    print(f"Decision {number}: {action} from {period}, which holds {count:,} readings so far.")


def _manage(context: typer.Context, undo: int | None, output: Output) -> None:
    from airwatch.store import decisions
    from airwatch.store.queries import DECISIONS

    if undo is None:
        return answer(context, DECISIONS, output, detail=["instrument", "made", "undone"])
    with open_workspace(context).database.write() as con:
        decisions.undo(con, undo)
    return print(f"Decision {undo} is undone.")
