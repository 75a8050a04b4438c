"""Running the schedules, on a Prefect server of our own if need be."""

import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import prefect
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Cron
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.types.entrypoint import EntrypointType

from airwatch.cli.runs import load_flow
from airwatch.errors import AirwatchError
from airwatch.workspace import Workspace

STARTUP_SECONDS = 180
RESTART_SECONDS = 5
LOG = "server.log"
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
    with nullcontext(configured) if configured else _local_server(workspace, port) as url:
        zone = workspace.config.timezone
        for name, cron in workspace.config.schedule:
            print(f"{name}: {cron} ({zone})")
        if not configured:
            print(f"Prefect's pages are at http://127.0.0.1:{port}. Stop with Ctrl-C.", flush=True)
        with temporary_settings({PREFECT_API_URL: url}), prefect_errors():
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
                concurrency_limit=one,
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
        )
    return deployments


@contextmanager
def _local_server(workspace: Workspace, port: int) -> Iterator[str]:
    """Start a server on loopback only, since Prefect's has no authentication by default."""
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", port)) == 0:
            raise AirwatchError(
                f"Port {port} is in use. Choose another with --port, or set PREFECT_API_URL to "
                "use the Prefect server that is there."
            )
    url = f"http://127.0.0.1:{port}/api"
    home = workspace.root / ".prefect"
    home.mkdir(exist_ok=True)
    print("Starting a Prefect server", file=sys.stderr)
    server, stopping = _start(home, port, url), threading.Event()

    def keep_running() -> None:
        nonlocal server
        while not stopping.wait(RESTART_SECONDS):
            if server.poll() is not None:
                print("The Prefect server stopped. Starting it again", file=sys.stderr)
                server = _start(home, port, url)

    keeper = threading.Thread(target=keep_running)
    try:
        deadline = time.monotonic() + STARTUP_SECONDS
        while not _answers(url):
            if server.poll() is not None or time.monotonic() > deadline:
                raise AirwatchError(f"The Prefect server did not start. See {home / LOG}.")
            time.sleep(0.2)
        keeper.start()
        yield url
    finally:
        stopping.set()
        if keeper.is_alive():
            keeper.join()
        server.terminate()
        server.wait()


def _start(home: Path, port: int, url: str) -> subprocess.Popen[bytes]:
    command = ["-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    # By default Prefect keeps every run and its logs for ever. With this, it keeps 90 days.
    defaults = {"PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs"}
    with suppress(FileNotFoundError):
        (home / LOG).replace(home / f"previous-{LOG}")
    with (home / LOG).open("w") as log:
        return subprocess.Popen(
            [sys.executable, *command],
            env={**defaults, **os.environ, "PREFECT_HOME": str(home), "PREFECT_API_URL": url},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Ctrl-C must reach it last, after the schedules are paused
        )


def _answers(url: str) -> bool:
    try:
        return httpx.get(f"{url}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False
