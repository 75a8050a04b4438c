import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest

from airwatch.clock import HOUR, floor_hour
from airwatch.config import Schedule
from airwatch.new_workspace import create
from tests.conftest import ROOT
from tests.flows.conftest import api, run_deployment
from tests.servers import answers, background, free_port, http_server, wait_for
from tests.sources.services import fakes
from tests.support import airwatch, configure, destination, sql


def put_smog_in_the_inbox(workspace):
    now = floor_hour(datetime.now(UTC), "UTC")
    lines = [
        f"{station},{(now - ago * HOUR).isoformat()},pm25,{(90 if ago < 40 else 8) + ago % 3},ug/m3"
        for station in ("North", "South", "East")
        for ago in range(1, 100)
    ]
    text = "\n".join(["station,time,parameter,value,unit", *lines])
    (workspace.root / "inbox" / "network.csv").write_text(text)


def deployments(url):
    return api("POST", f"{url}/deployments/filter")


def deploy(env, folder):
    shutil.copy(ROOT / "prefect.yaml", folder)
    for command in ("work-pool create airwatch --type process --overwrite", "deploy --all"):
        prefect = [sys.executable, "-m", "prefect", "--no-prompt", *command.split()]
        subprocess.run(prefect, env=env, cwd=folder, check=True)
    return {each["name"]: each for each in deployments(env["PREFECT_API_URL"])}


def offer_run(url, deployment):
    """Ask to start a run, as a worker does, and return the state that the server gives it."""
    run = api("POST", f"{url}/deployments/{deployment['id']}/create_flow_run")
    api("POST", f"{url}/flow_runs/{run['id']}/set_state", state={"type": "PENDING"})
    return api("GET", f"{url}/flow_runs/{run['id']}")["state_type"]


def family(pid):
    children = " ".join(f.read_text() for f in Path(f"/proc/{pid}/task").glob("*/children"))
    return [pid, *(each for child in children.split() for each in family(int(child)))]


def test_a_worker_runs_the_deployed_flow_and_alerts_once(
    prefect_server, workspace, mailbox, slack, tmp_path
):
    url = prefect_server["PREFECT_API_URL"]
    (workspace.root / ".env").write_text("SLACK_URL=slack://T111/B222/SECRETTOKEN")
    configure(workspace, destination("mail", mailbox.url()))
    configure(workspace, destination("chat", "${SLACK_URL}", slack_host=slack.url))
    put_smog_in_the_inbox(workspace)

    deployed = deploy(prefect_server, tmp_path)
    crons = {name: [s["schedule"]["cron"] for s in d["schedules"]] for name, d in deployed.items()}
    assert crons == {"backfill": [], **{name: [cron] for name, cron in Schedule()}}

    env = prefect_server | {
        "AIRWATCH_WORKSPACE": str(workspace.root),
        "PREFECT_WORKER_QUERY_SECONDS": "1",
    }
    worker = ["prefect", "worker", "start", "--pool", "airwatch"]
    with background(*worker, log=tmp_path / "worker.log", env=env, cwd=tmp_path):
        for _ in range(2):
            assert run_deployment(url, deployed["daily"])["state_name"] == "Completed"
            assert [mail["Subject"] for mail in mailbox.messages] == [
                "city: Air quality in East, North, South: Unhealthy"
            ]
            assert len(slack.posts) == 1

    assert "North. Now Unhealthy" in slack.posts[0]["attachments"][0]["text"]
    assert sql(workspace, "SELECT status FROM alerts") == [("sent",), ("sent",)]
    kept = str([api("POST", f"{url}/{kind}/filter") for kind in ("artifacts", "logs")])
    assert "airwatch-daily" in kept
    assert "SECRETTOKEN" not in kept + (tmp_path / "worker.log").read_text()


def test_a_deployed_schedule_outlives_a_slot_that_is_never_given_back(prefect_server, tmp_path):
    url = prefect_server["PREFECT_API_URL"]
    for each in deployments(url):
        httpx.delete(f"{url}/deployments/{each['id']}")
    for name in ("hourly", "backfill"):  # as a power cut left those of release 0.1.0
        old = api(
            "POST",
            f"{url}/deployments/",
            name=name,
            flow_id=api("POST", f"{url}/flows/", name=name)["id"],
            entrypoint=f"flows.{name}:{name}",
            concurrency_limit=1,
            concurrency_options={"collision_strategy": "CANCEL_NEW"},
        )
        assert [offer_run(url, old) for _ in range(2)] == ["PENDING", "CANCELLED"]

    deployed = deploy(prefect_server, tmp_path)
    assert offer_run(url, deployed.pop("backfill")) == "PENDING"
    for _ in range(2):
        for each in deployed.values():  # of the missed runs one starts, and it never ends
            assert [offer_run(url, each) for _ in range(3)] == ["PENDING", *["CANCELLED"] * 2]
        records = Path(prefect_server["PREFECT_HOME"]) / "prefect.db"
        with closing(sqlite3.connect(records, timeout=60)) as con, con:
            con.execute("UPDATE concurrency_limit_v2 SET updated = datetime('now', '-301 seconds')")


def test_serve_outlives_a_power_cut_and_its_server_and_schedules_in_local_time(tmp_path):
    workspace, _ = create(tmp_path / "city", "Asia/Tokyo")
    put_smog_in_the_inbox(workspace)
    port = free_port()
    url = f"http://127.0.0.1:{port}/api"
    env = os.environ | {
        "PREFECT_RUNNER_POLL_FREQUENCY": "1",
        "PREFECT_SERVER_SERVICES_SCHEDULER_ENABLED": "false",
    }
    serve = ["airwatch", "-w", workspace.root, "serve", "--port", port]
    log = tmp_path / "serve.log"
    with background(*serve, log=log, env=env, cwd=tmp_path) as process:
        wait_for(lambda: answers(url) and [d["status"] for d in deployments(url)] == ["READY"] * 4)
        served = {each["entrypoint"].rpartition(".")[2]: each for each in deployments(url)}
        assert served["daily"]["schedules"][0]["schedule"]["timezone"] == "Asia/Tokyo"

        server = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()[0]
        os.kill(int(server), signal.SIGKILL)
        wait_for(lambda: "Starting it again" in log.read_text() and answers(url))

        run = api("POST", f"{url}/deployments/{served['hourly']['id']}/create_flow_run")
        wait_for(lambda: api("GET", f"{url}/flow_runs/{run['id']}")["state_type"] == "RUNNING")
        for pid in family(process.pid):
            os.kill(pid, signal.SIGKILL)

    with background(*serve, log=log, env=env, cwd=tmp_path) as process:
        wait_for(lambda: "Prefect's pages" in log.read_text())
        assert run_deployment(url, served["hourly"])["state_name"] == "Completed"
    assert sql(workspace, "SELECT rule FROM alerts") == [("episode",)]
    assert not answers(url)


@pytest.mark.parametrize("flow", ["retrain", "backfill"])
def test_the_other_flows_send_nothing(prefect_server, workspace, flow):
    put_smog_in_the_inbox(workspace)
    assert "completed" in airwatch("-w", workspace.root, "run", flow, env=prefect_server).stdout
    assert sql(workspace, "SELECT count(*) FROM readings") == [(297 * (flow == "backfill"),)]
    assert sql(workspace, "FROM alerts") == []


def test_a_degraded_run_names_its_problem_and_still_reports(prefect_server, workspace):
    (workspace.root / "inbox" / "empty.csv").touch()
    done = airwatch("-w", workspace.root, "run", "daily", env=prefect_server, status=3)
    assert "degraded" in done.stdout
    assert "empty.csv" in done.stdout
    assert "empty.csv" in (workspace.reports / "index.html").read_text()


def test_a_server_that_is_down_is_a_clear_error(workspace):
    env = os.environ | {"PREFECT_API_URL": f"http://127.0.0.1:{free_port()}/api"}
    done = airwatch("-w", workspace.root, "run", "daily", env=env, status=1)
    assert "does not answer" in done.stderr


def test_a_server_that_wants_a_password_is_a_clear_error(workspace):
    with http_server(fakes.Handler) as server:
        server.asked, server.faults, server.reset = [], [], 0
        server.service = lambda path, question, headers: "true" if "health" in path else 401
        env = os.environ | {"PREFECT_API_URL": f"{server.url}/api"}
        done = airwatch("-w", workspace.root, "run", "daily", env=env, status=1)
    assert "PREFECT_API_AUTH_STRING" in done.stderr
