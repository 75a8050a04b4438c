"""The retraining flow."""

from prefect import State, flow

from airwatch.steps.lifecycle import open_run
from airwatch.steps.run import Summary
from tasks import steps
from tasks.summary import publish


@flow(name="retrain", persist_result=False)
def retrain(
    workspace: str | None = None, as_of: str | None = None, dry_run: bool = False
) -> State[Summary]:
    """Train every model afresh on the stored history."""
    with open_run("retrain", workspace, as_of, dry_run) as run:
        steps.refresh_models(run, force=True)
    return publish("retrain", run.summary())
