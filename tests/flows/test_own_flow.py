"""A user's own flow, as the manual shows it, on a real Prefect server."""

import re

import httpx
import pytest
from prefect import flow

from airwatch.errors import StaleData
from airwatch.steps.lifecycle import open_run
from tasks import alerts, detect, ingest, models, report
from tests.conftest import ROOT
from tests.reliability.inbox import day, put_days, subjects
from tests.servers import wait_for
from tests.support import configure, destination, readings, sql, store, wall_clock


def test_the_manuals_flow_runs_in_its_own_order(workspace, mailbox, prefect_client):
    workspace = configure(workspace, destination("duty", mailbox.url()))
    put_days(workspace, [10, 90], stations="A")
    [file] = (workspace.root / "inbox").iterdir()
    file.write_text(f"{file.read_text()}\nA,2024-12-31T00:00Z,pm25,-40,ug/m3\nA,soon,pm25,1,ug/m3")
    [code] = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/own-flow.md").read_text("utf-8"))
    exec(code, page := {"__name__": __name__})
    with wall_clock(day(2)):
        state = page["school_check"](str(workspace.root), str(file), return_state=True)

    assert state.result().lines["Close"] == ["A"]
    assert subjects(mailbox) == ["Air quality in A: Unhealthy"]
    assert sql(workspace, "SELECT flow, status FROM runs") == [("school check", "completed")]

    def listed(kind, **which):
        return httpx.post(f"{prefect_client}/{kind}/filter", json=which).json()

    own = {"any_": [str(state.state_details.flow_run_id)]}
    wait_for(lambda: len(listed("task_runs", flow_runs={"id": own})) == 8)
    tasks = {run["name"].rpartition("-")[0] for run in listed("task_runs", flow_runs={"id": own})}
    assert tasks >= {"validate", "store", "schools_to_close", "issue_advisories"}
    result = "48 ok, 0 suspect, 1 invalid, 1 unreadable"
    wait_for(lambda: result in str(listed("logs", logs={"flow_run_id": own})))


@pytest.mark.parametrize(
    "use",
    [
        lambda data, findings, forecasters: alerts.issue_advisories(data),
        lambda data, findings, forecasters: detect.detect_events(data),
        lambda data, findings, forecasters: detect.detect_drift(data),
        lambda data, findings, forecasters: models.refresh_forecasters(data),
        lambda data, findings, forecasters: models.label_days(data),
        lambda data, findings, forecasters: report.write_report(data),
        lambda data, findings, forecasters: alerts.announce(findings),
        lambda data, findings, forecasters: models.issue_forecasts(forecasters),
    ],
)
def test_no_task_acts_on_what_was_loaded_before_the_pull(workspace, prefect_client, use):
    @flow
    def backwards():
        with open_run("backwards", workspace.root) as run:
            data = ingest.load_data(run)
            results = data, detect.detect_events(data), models.refresh_forecasters(data)
            ingest.pull(run, run.config.sources[0])
            use(*results)

    put_days(workspace, [10, 90])
    with wall_clock(day(2)), pytest.raises(StaleData, match="before this run's last delivery"):
        backwards()


def test_data_is_loaded_again_after_anothers_import_and_dies_with_its_run(workspace):
    with wall_clock(day(2)), open_run("own", workspace.root) as run:
        data = ingest.load_data.fn(run)
        store(workspace, readings([89, 91] * 24))
        assert [each.level for each in alerts.issue_advisories.fn(data)] == [4]
    with pytest.raises(StaleData, match="an earlier run"):
        detect.detect_events.fn(data)
    with pytest.raises(StaleData, match="an earlier run"):
        ingest.pull.fn(run, run.config.sources[0])


def test_a_fault_whose_readings_were_corrected_meanwhile_is_not_announced(workspace):
    store(workspace, readings([9, 11] * 12 + [17] * 24))
    with wall_clock(day(2)), open_run("own", workspace.root) as run:
        findings = detect.detect_events.fn(ingest.load_data.fn(run))
        assert [event.cause for event in findings.events] == ["stuck"]
        store(workspace, readings([9, 11] * 24))
        assert alerts.announce.fn(findings) == []


def test_a_quiet_runs_problem_is_still_told_by_the_next(workspace):
    for flow_name, quiet in (("own", True), ("hourly", False)):
        with wall_clock(day(2)), open_run(flow_name, workspace.root, quiet=quiet) as run:
            run.add_problem("The logger is down.")
    assert sql(workspace, "SELECT subject FROM alerts") == [("city: The hourly run was degraded",)]
