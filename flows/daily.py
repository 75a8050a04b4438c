"""The daily flow."""

from prefect import State, flow

from airwatch.steps.lifecycle import open_run
from airwatch.steps.run import Summary
from tasks import steps
from tasks.summary import publish


@flow(name="daily", persist_result=False)
def daily(
    workspace: str | None = None, as_of: str | None = None, dry_run: bool = False
) -> State[Summary]:
    """Pull, advise the public, check, learn, forecast, alert and report."""
    with open_run("daily", workspace, as_of, dry_run) as run:
        for source in run.config.sources:
            steps.pull(run, source)
        steps.issue_advisories(run)
        steps.deliver(run)
        steps.detect_events(run)
        steps.detect_drift(run)
        forecasters = steps.refresh_models(run)
        steps.issue_forecasts(run, forecasters)
        steps.announce(run)
        steps.deliver(run)
        steps.write_report(run)
        steps.send_heartbeat(run)
    return publish("daily", run.summary())
