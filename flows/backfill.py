"""The backfill flow."""

from prefect import State, flow

from airwatch.steps import pipeline
from airwatch.steps.run import Summary
from tasks.report import publish
from tasks.steps import TASKS


@flow(name="backfill", persist_result=False)
def backfill(
    start: str | None = None,
    end: str | None = None,
    workspace: str | None = None,
    as_of: str | None = None,
    dry_run: bool = False,
) -> State[Summary]:
    """Load the local days from `start` to `end`, both included. It resumes, and sends nothing."""
    return publish(pipeline.backfill(start, end, workspace, as_of, dry_run, TASKS))
