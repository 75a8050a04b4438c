import os
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx
import pytest

from tests.servers import free_port, wait_for


@contextmanager
def background(*arguments, log, **options):
    with log.open("w") as file:
        command = [sys.executable, "-m", *map(str, arguments)]
        process = subprocess.Popen(command, stdout=file, stderr=file, **options)
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(60)
            # Prefect's worker can hang when it is stopped just as a flow run ends.
            process.kill()
            process.wait()


def answers(url):
    try:
        return httpx.get(f"{url}/health").is_success
    except httpx.TransportError:
        return False


def api(method, url):
    """Prefect answers 503 while its SQLite file is locked, and its own client asks again."""

    def answered():
        response = httpx.request(method, url, json={}, timeout=60)
        return response.status_code != 503 and response

    return wait_for(answered).raise_for_status().json()


def run_deployment(url, deployment):
    """Trigger a deployment through the API, and return its flow run once that has ended."""
    run = api("POST", f"{url}/deployments/{deployment['id']}/create_flow_run")

    def ended():
        latest = api("GET", f"{url}/flow_runs/{run['id']}")
        return latest["state_type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") and latest

    return wait_for(ended, 240)


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    """The environment of a client of a real Prefect server, whose schedules do not fire."""
    port, home = free_port(), tmp_path_factory.mktemp("server")
    url = f"http://127.0.0.1:{port}/api"
    env = os.environ | {"PREFECT_API_URL": url, "PREFECT_HOME": str(home)}
    start = ["server", "start", "--host", "127.0.0.1", "--port", port, "--no-scheduler", "--no-ui"]
    with background("prefect", *start, log=home / "log", env=env):
        wait_for(lambda: answers(url))
        yield env
