"""Commands that start flows."""

import logging
import os
import webbrowser
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from airwatch.cli.app import From, Output, To, api_arguments, open_workspace
from airwatch.cli.entrypoints import load_flow
from airwatch.cli.output import (
    DEGRADED,
    printable,
    progress,
    show,
    show_lines,
    show_notes,
)
from airwatch.errors import StoreError

if TYPE_CHECKING:
    from airwatch.workspace import Workspace

FlowName = Literal["daily", "hourly", "retrain", "backfill"]

log = logging.getLogger("airwatch")


def run(
    context: typer.Context,
    flow: Annotated[FlowName, typer.Argument(help="The flow to run.")],
    as_of: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Rehearse as of this local time. Nothing is sent."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Store and send nothing.")] = False,
    start: From = None,
    end: To = None,
) -> None:
    """Run a flow now. It needs no Prefect server. --from and --to are for backfill.

    Example: airwatch run daily --as-of 2024-12-20T07:00
    """
    from airwatch.api.base import open_folder
    from airwatch.api.runs import check_run

    workspace = open_folder(context.obj)
    check_run(flow, as_of, start, end, workspace.config.timezone)  # before Prefect's slow start
    period = {"start": start, "end": end} if flow == "backfill" else {}
    run_flow(flow, workspace, as_of=as_of, dry_run=dry_run, **period)


def serve(
    context: typer.Context,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The local server's port.")] = 4200,
) -> None:
    """Run the schedules until stopped, on a local Prefect server unless one is configured.

    Example: airwatch -w city serve
    """
    from airwatch.api.base import open_folder

    workspace = open_folder(context.obj)
    workspace.prepare()
    from airwatch.cli.server import serve_schedules

    serve_schedules(workspace, port)


def replay(
    context: typer.Context,
    start: Annotated[str, typer.Option("--from", metavar="DATE", help="The first local day.")],
    end: Annotated[str, typer.Option("--to", metavar="DATE", help="The last local day.")],
    every: Annotated[Literal["day", "hour"], typer.Option(help="How often a run is made.")] = "day",
    hour: Annotated[int, typer.Option(min=0, max=23, help="The local hour of the daily run.")] = 7,
    forecasts: Annotated[bool, typer.Option(help="Without them it is quicker.")] = True,
    output: Output = "table",
) -> None:
    """Live through past days or hours in order, and list the alerts that would have gone out.

    Example: airwatch replay --from 2024-11-01 --to 2025-02-28
    """
    arguments = api_arguments(locals())
    with progress():
        done = open_workspace(context).replay(**arguments)
    show(done.alerts, output, detail=["body"])
    show_notes(f"Problem: {problem}" for problem in done.problems)
    if done.problems:
        raise typer.Exit(DEGRADED)


def report(
    context: typer.Context,
    in_browser: Annotated[bool, typer.Option("--open", help="Show it in the browser.")] = False,
    public: Annotated[
        bool, typer.Option("--public", help="Also keep a site without faults, notes or alerts.")
    ] = False,
) -> None:
    """Build the site again, as of the last run.

    Example: airwatch report --open
    """
    with progress():
        log.info("Writing the report")
        page = open_workspace(context).report(public=public)
    print(page)
    if in_browser:
        webbrowser.open(page.as_uri())


def set_up_prefect() -> None:
    """Choose Prefect's settings for an ad-hoc run. It reads them when it is imported."""
    os.environ.setdefault("PREFECT_SERVER_ALLOW_EPHEMERAL_MODE", "true")
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "180")
    # The terminal gets our summary or our error. Prefect's server still gets its logs.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_INTERNAL_LOGGING_LEVEL", "CRITICAL")
    logging.raiseExceptions = False


def call_flow(name: str, workspace: "Workspace", *arguments: object, **parameters: object) -> Any:
    set_up_prefect()
    with ExitStack() as stack:
        stack.enter_context(progress())
        log.info("Starting Prefect")
        from airwatch.cli.server import configured_server, prefect_errors

        configured_server()
        with prefect_errors(before_exit=stack.close):
            return load_flow(name)(*arguments, workspace=str(workspace.root), **parameters)


def run_flow(name: str, workspace: "Workspace", **parameters: object) -> None:
    if not parameters.get("dry_run"):
        with suppress(StoreError):  # the flow meets it too, and tells the operators
            workspace.prepare()
    summary = call_flow(name, workspace, **parameters)
    print(printable(f"{summary.title}: {summary.status}"))
    show_lines(summary.lines, summary.problems)
