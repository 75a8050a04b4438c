"""Running the schedules, on a Prefect server of our own if need be."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from urllib.parse import urlsplit

import httpx
import prefect
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Cron
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.types.entrypoint import EntrypointType

from airwatch.cli.entrypoints import load_flow
from airwatch.cli.local_server import local_server
from airwatch.cli.slots import free_slots
from airwatch.errors import AirwatchError
from airwatch.workspace import Workspace

HOW_IT_ENDED = "Nothing is lost, and `airwatch status` shows the last run that finished."


def configured_server() -> str | None:
    """Return the address of the user's Prefect server, if there is one. It must answer."""
    url = get_current_settings().api.url
    if url:
        with prefect.get_client(sync_client=True) as client:
            if client.api_healthcheck():
                raise AirwatchError(
                    f"The Prefect server at {urlsplit(url).netloc.rpartition('@')[2]} does not "
                    "answer. Start it, or unset PREFECT_API_URL to do without it."
                )
    return url


@contextmanager
def prefect_errors(before_exit: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Put it in a line when Prefect's server fails. Our own requests never raise these errors."""
    try:
        yield
    except httpx.HTTPStatusError as error:
        if error.response.status_code == httpx.codes.UNAUTHORIZED:
            raise AirwatchError(
                "Prefect's server refused access. Put its password in PREFECT_API_AUTH_STRING."
            ) from None
        raise AirwatchError(
            f"Prefect's server answered with status {error.response.status_code}. See its log, "
            f"and whether its disk is full. {HOW_IT_ENDED}"
        ) from None
    except httpx.TransportError:
        before_exit()
        message = f"Prefect's server stopped answering. Start it again. {HOW_IT_ENDED}"
        print(f"Error: {message}", file=sys.stderr, flush=True)
        os._exit(1)  # an ordinary exit would offer the server each unsent event, for minutes


def serve_schedules(workspace: Workspace, port: int) -> None:
    deployments = _deployments(workspace)
    configured = configured_server()
    with (
        nullcontext(configured) if configured else local_server(workspace, port) as url,
        temporary_settings({PREFECT_API_URL: url}),
        prefect_errors(),
    ):
        for deployment in deployments:
            deployment.apply()  # a new one has no slot to set up until then
        free_slots()
        for name, cron in workspace.config.schedule:
            print(f"{name}: {cron} ({workspace.config.timezone})", flush=True)
        if not configured:
            pages = f"http://127.0.0.1:{port}"
            print(f"Prefect's pages are at {pages}. Stop with Ctrl-C.", flush=True)
        prefect.serve(*deployments, print_starting_message=False)


def _deployments(workspace: Workspace) -> list[RunnerDeployment]:
    config, deployments = workspace.config, []
    # After an outage every missed run starts at once. One is enough: it works from watermarks.
    one = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)
    for name, cron in (*config.schedule, ("backfill", None)):
        try:
            schedule = Cron(cron, timezone=config.timezone) if cron else None
        except ValueError:
            raise AirwatchError(
                f"Correct airwatch.toml: schedule.{name} must be in cron form, like '20 7 * * *'."
            ) from None
        deployments.append(
            load_flow(name).to_deployment(
                name=workspace.root.name,
                schedule=schedule,
                parameters={"workspace": str(workspace.root)},
                concurrency_limit=one if cron else None,
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
        )
    return deployments
