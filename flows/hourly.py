"""The hourly flow."""

from prefect import State, flow

from airwatch.steps.lifecycle import open_run
from airwatch.steps.run import Summary
from tasks import steps
from tasks.summary import publish


@flow(name="hourly", persist_result=False)
def hourly(
    workspace: str | None = None, as_of: str | None = None, dry_run: bool = False
) -> State[Summary]:
    """Pull, validate, and alert on what was observed."""
    with open_run("hourly", workspace, as_of, dry_run) as run:
        for source in run.config.sources:
            steps.pull(run, source)
        steps.issue_advisories(run)
        steps.deliver(run)
        steps.detect_events(run)
        steps.announce(run)
        steps.deliver(run)
        steps.write_report(run)
        steps.send_heartbeat(run)
    return publish("hourly", run.summary())
