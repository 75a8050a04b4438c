import os
import signal
import subprocess
import sys
from datetime import UTC, datetime

import filelock

from tests import servers
from tests.reliability.inbox import START, put_days, subjects
from tests.support import sql


def test_a_run_outlives_its_prefect_server_and_says_so_in_a_line(watched, mailbox, tmp_path):
    put_days(watched, [10, 10, 90, 90], first=(datetime.now(UTC) - START).days - 3)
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
    assert progress[-2] == "Writing the report"
    assert progress[-1].startswith("The run has finished.")
    assert subjects(mailbox) == ["Air quality in A, B, C: Unhealthy"]
    assert sql(watched, "SELECT flow, status FROM runs") == [("hourly", "completed")]


def test_the_local_server_stops_when_its_parent_is_gone(tmp_path):
    port = str(servers.free_port())
    start = ["server", "start", "--host", "127.0.0.1", "--port", port, "--no-scheduler", "--no-ui"]
    command = [sys.executable, "-m", "airwatch.cli.local_server", *start]
    done = subprocess.run(command, input="", capture_output=True, timeout=120, cwd=tmp_path)
    assert done.returncode == -signal.SIGTERM
