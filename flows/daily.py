"""The daily flow."""

from prefect import State, flow

from airwatch.steps import pipeline
from airwatch.steps.run import Summary
from tasks.report import publish
from tasks.steps import TASKS


@flow(name="daily", persist_result=False)
def daily(
    workspace: str | None = None, as_of: str | None = None, dry_run: bool = False
) -> State[Summary]:
    """Pull, advise the public, check, learn, forecast, alert and report."""
    return publish(pipeline.run_flow("daily", workspace, as_of, dry_run, TASKS))
