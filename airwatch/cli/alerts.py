"""Listing alerts, and trying their destinations."""

from typing import Annotated

import typer

from airwatch.cli.app import From, Output, To, open_workspace
from airwatch.cli.output import (
    progress,
    show,
    worded,
)

alerts = typer.Typer()


@alerts.callback(invoke_without_command=True)
def list_alerts(
    context: typer.Context, start: From = None, end: To = None, output: Output = "table"
) -> None:
    """List alerts and whether each reached its destination. CSV and JSON have their full text.

    Example: airwatch alerts --from 2024-12-01 --output json
    """
    if context.invoked_subcommand is None:
        show(open_workspace(context).alerts(start, end), output, detail=["body", "error"])


@alerts.command()
def test(
    context: typer.Context,
    destination: Annotated[str | None, typer.Argument(help="By default, every one.")] = None,
) -> None:
    """Send a trial message now, whatever the quiet hours.

    Example: airwatch alerts test "duty officer"
    """
    with progress():
        done = open_workspace(context).test_alerts(destination)
    for line in (*(f"{name}: {error or 'sent'}" for name, error in done.errors), *done.problems):
        print(worded(line))
    if done.problems or any(error for _, error in done.errors):
        raise typer.Exit(1)
