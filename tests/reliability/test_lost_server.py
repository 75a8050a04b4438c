import os
import signal
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import filelock
import pytest

from tests import servers
from tests.flows.conftest import api
from tests.reliability.inbox import START, put_days, subjects
from tests.support import sql


def test_a_run_outlives_its_prefect_server_and_says_so_in_a_line(watched, mailbox, tmp_path):
    put_days(watched, [10, 10, 90], first=(datetime.now(UTC) - START).days - 3)
    command = [sys.executable, "-m", "airwatch", "-w", watched.root, "run", "hourly"]
    # While we have its turn, the run waits inside its flow.
    with filelock.FileLock(f"{watched.database.path}.run.lock"):  # noqa: SIM117
        with servers.prefect_server(tmp_path) as env:
            impatient = os.environ | env | {"PREFECT_CLIENT_MAX_RETRIES": "0"}
            run = subprocess.Popen(command, env=impatient, stderr=subprocess.PIPE, text=True)
            assert any("Waiting for another run" in line for line in run.stderr)
    with run:
        *progress, last = run.stderr.read().splitlines()
    assert run.returncode == 1
    assert last.startswith("Error: Prefect's server stopped answering.")
    assert progress[-1] == "Writing the report"
    assert subjects(mailbox) == ["PM2.5 episode: Unhealthy"]
    assert sql(watched, "SELECT flow, status FROM runs") == [("hourly", "completed")]


@pytest.mark.skipif(sys.platform != "linux", reason="finds the server's process in /proc")
def test_serve_starts_its_server_again_and_does_not_leave_it_behind(workspace, tmp_path):
    port, log = servers.free_port(), tmp_path / "serve.log"
    url = f"http://127.0.0.1:{port}/api"
    env = os.environ | {"PREFECT_SERVER_SERVICES_SCHEDULER_ENABLED": "false"}
    command = ["airwatch", "-w", workspace.root, "serve", "--port", port]
    with servers.background(*command, log=log, env=env) as serve:
        servers.wait_for(
            lambda: servers.answers(url) and len(api("POST", f"{url}/deployments/filter")) == 4
        )
        server = Path(f"/proc/{serve.pid}/task/{serve.pid}/children").read_text().split()[0]
        os.kill(int(server), signal.SIGKILL)
        servers.wait_for(lambda: "Starting it again" in log.read_text() and servers.answers(url))
        assert serve.poll() is None
        serve.kill()
        servers.wait_for(lambda: not servers.answers(url))
