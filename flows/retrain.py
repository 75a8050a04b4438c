"""The retraining flow."""

from prefect import State, flow

from airwatch.steps import pipeline
from airwatch.steps.run import Summary
from tasks.report import publish
from tasks.steps import TASKS


@flow(name="retrain", persist_result=False)
def retrain(
    workspace: str | None = None, as_of: str | None = None, dry_run: bool = False
) -> State[Summary]:
    """Train every model afresh on the stored history."""
    return publish(pipeline.run_flow("retrain", workspace, as_of, dry_run, TASKS))
