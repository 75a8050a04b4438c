"""A Prefect server of our own, which runs for as long as `airwatch serve` does."""

import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from airwatch.errors import AirwatchError
from airwatch.workspace import Workspace

STARTUP_SECONDS = 180
RESTART_SECONDS = 5
LOG = "server.log"


@contextmanager
def local_server(workspace: Workspace, port: int) -> Iterator[str]:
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
        server.communicate()


def _start(home: Path, port: int, url: str) -> subprocess.Popen[bytes]:
    command = ["-m", __name__, "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    # By default Prefect keeps every run and its logs for ever. With this, it keeps 90 days.
    defaults = {"PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs"}
    with suppress(FileNotFoundError):
        (home / LOG).replace(home / f"previous-{LOG}")
    with (home / LOG).open("w") as log:
        return subprocess.Popen(
            [sys.executable, *command],
            env={**defaults, **os.environ, "PREFECT_HOME": str(home), "PREFECT_API_URL": url},
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Ctrl-C must reach it last, after the schedules are paused
        )


def _answers(url: str) -> bool:
    try:
        return httpx.get(f"{url}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


def _stop_with_parent() -> None:
    """Were `serve` killed, its server would keep the port from the next one."""
    os.read(sys.stdin.fileno(), 1)  # returns when the parent's end of the pipe closes
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    runpy.run_module("prefect", run_name="__main__")
