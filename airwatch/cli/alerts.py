"""Listing alerts, and trying their destinations."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from airwatch.cli.app import From, Output, To, open_workspace
from airwatch.cli.output import printable, progress
from airwatch.cli.queries import answer
from airwatch.clock import Moment

alerts = typer.Typer()


@alerts.callback(invoke_without_command=True)
def list_alerts(
    context: typer.Context, first: From = None, last: To = None, output: Output = "table"
) -> None:
    """List alerts and whether each reached its destination. CSV and JSON have their full text.

    Example: airwatch alerts --from 2024-12-01 --output json
    """
    from airwatch.store.queries import ALERTS

    if context.invoked_subcommand is None:
        answer(context, ALERTS, output, detail=["body", "error"], days=(first, last))


@alerts.command()
def test(
    context: typer.Context,
    destination: Annotated[str | None, typer.Argument(help="By default, every one.")] = None,
) -> None:
    """Send a trial message now, whatever the quiet hours.

    Example: airwatch alerts test "duty officer"
    """
    workspace = open_workspace(context)
    workspace.prepare()
    with progress():
        from airwatch.steps.deliver import send_trials
        from airwatch.steps.run import Run

        run = Run("trial", workspace, Moment(datetime.now(UTC)))
        results = list(send_trials(run, destination))
    for line in (*(f"{name}: {error or 'sent'}" for name, error in results), *run.problems):
        print(printable(line))
    if run.problems or any(error for _, error in results):
        raise typer.Exit(1)
