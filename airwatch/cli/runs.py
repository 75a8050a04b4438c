"""Commands that start flows."""

import logging
import os
import sys
import webbrowser
from contextlib import ExitStack, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from airwatch.cli.app import From, Output, To, open_workspace
from airwatch.cli.output import DEGRADED, printable, progress, show_lines
from airwatch.cli.queries import answer
from airwatch.clock import local_day, parse_period, parse_time
from airwatch.errors import AirwatchError, StoreError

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
    first: From = None,
    last: To = None,
) -> None:
    """Run a flow now. It needs no Prefect server. --from and --to are for backfill.

    Example: airwatch run daily --as-of 2024-12-20T07:00
    """
    workspace = open_workspace(context)
    zone = workspace.config.timezone
    if as_of:
        parse_time(as_of, zone)  # a typo should not wait for Prefect to start
    if any(parse_period(first, last, zone)) and flow != "backfill":
        raise AirwatchError("--from and --to are for backfill. For a past day, use --as-of.")
    period = {"start": first, "end": last} if flow == "backfill" else {}
    run_flow(flow, workspace, as_of=as_of, dry_run=dry_run, **period)


def serve(
    context: typer.Context,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The local server's port.")] = 4200,
) -> None:
    """Run the schedules until stopped, on a local Prefect server unless one is configured.

    Example: airwatch -w city serve
    """
    workspace = open_workspace(context)
    workspace.prepare()
    from airwatch.cli.server import serve_schedules

    serve_schedules(workspace, port)


def replay(
    context: typer.Context,
    first: Annotated[str, typer.Option("--from", metavar="DATE", help="The first local day.")],
    last: Annotated[str, typer.Option("--to", metavar="DATE", help="The last local day.")],
    every: Annotated[Literal["day", "hour"], typer.Option(help="How often a run is made.")] = "day",
    hour: Annotated[int, typer.Option(min=0, max=23, help="The local hour of the daily run.")] = 7,
    forecasts: Annotated[bool, typer.Option(help="Without them it is quicker.")] = True,
    output: Output = "table",
) -> None:
    """Live through past days or hours in order, and list the alerts that would have gone out.

    Example: airwatch replay --from 2024-11-01 --to 2025-02-28
    """
    from airwatch.store.queries import REPLAYED

    workspace = open_workspace(context)
    zone = workspace.config.timezone
    parse_period(first, last, zone)
    days = [local_day(parse_time(day, zone), zone) for day in (first, last)]
    problems: set[str] = set()
    with progress():
        from airwatch.steps.replay import replay as live_through

        for done in live_through(workspace, days[0], days[1], hour, forecasts, every):
            problems.update(done.problems)
    answer(context, REPLAYED, output, detail=["body"], days=(first, last))
    for problem in sorted(problems):
        print(f"Problem: {printable(problem)}", file=sys.stderr)
    if problems:
        raise typer.Exit(DEGRADED)


def report(
    context: typer.Context,
    show: Annotated[bool, typer.Option("--open", help="Show it in the browser.")] = False,
    public: Annotated[
        bool, typer.Option("--public", help="Also keep a site without faults, notes or alerts.")
    ] = False,
) -> None:
    """Build the site again, as of the last run.

    Example: airwatch report --open
    """
    with progress():
        log.info("Writing the report")
        from airwatch.steps.report import rebuild

        page = rebuild(open_workspace(context), public)
    print(page)
    if show:
        webbrowser.open(page.as_uri())


def load_flow(name: str) -> Any:
    """Find a flow by its entrypoint, as prefect.yaml does."""
    return getattr(import_module(f"flows.{name}"), name)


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
