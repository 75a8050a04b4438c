"""The backfill flow."""

from prefect import State, flow

from airwatch.clock import parse_period
from airwatch.steps.lifecycle import open_run
from airwatch.steps.run import Summary
from tasks import steps
from tasks.summary import publish


@flow(name="backfill", persist_result=False)
def backfill(
    start: str | None = None,
    end: str | None = None,
    workspace: str | None = None,
    as_of: str | None = None,
    dry_run: bool = False,
) -> State[Summary]:
    """Load the local days from `start` to `end`, both included. It resumes, and sends nothing."""
    with open_run("backfill", workspace, as_of, dry_run) as run:
        period = parse_period(start, end, run.config.timezone)
        for source in run.config.sources:
            steps.pull(run, source, *period)
    return publish("backfill", run.summary())
