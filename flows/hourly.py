"""The hourly flow."""

from prefect import State, flow

from airwatch.steps import pipeline
from airwatch.steps.run import Summary
from tasks.report import publish
from tasks.steps import TASKS


@flow(name="hourly", persist_result=False)
def hourly(
    workspace: str | None = None, as_of: str | None = None, dry_run: bool = False
) -> State[Summary]:
    """Pull, validate, and alert on what was observed."""
    return publish(pipeline.run_flow("hourly", workspace, as_of, dry_run, TASKS))
