import os
import subprocess
import sys
from datetime import UTC, datetime

import filelock

from tests import servers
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
