"""The steps of a run, as tasks."""

from typing import Any

from prefect import State, task
from prefect.cache_policies import NO_CACHE

from airwatch.errors import StoreError
from airwatch.forecast import Forecaster
from airwatch.steps import advise, detect, models, report
from airwatch.steps import announce as rules
from airwatch.steps import backtest as scoring
from airwatch.steps import deliver as outbox
from airwatch.steps import pull as sources
from airwatch.steps.run import Run, log
from airwatch.workspace import Workspace
from tasks.cluster import workers


def _database_was_busy(_task: Any, _run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, StoreError)


# Steps can be repeated safely. They are never cached, since that would skip a write or a message.
step = task(
    cache_policy=NO_CACHE,
    persist_result=False,
    retries=2,
    retry_delay_seconds=[5, 30],
    retry_condition_fn=_database_was_busy,
)

pull = step(sources.pull)
issue_advisories = step(advise.issue_advisories)
detect_events = step(detect.detect_events)
detect_drift = step(detect.detect_drift)
issue_forecasts = step(models.issue_forecasts)
announce = step(rules.announce)
deliver = step(outbox.deliver)
send_heartbeat = step(outbox.send_heartbeat)
write_report = step(report.write_report)


@step
def refresh_models(run: Run, force: bool = False) -> list[Forecaster]:
    with workers(run.config.dask.scheduler, run.complain) as at_hand:
        return models.refresh_models(run, force, at_hand)


@step
def backtest(workspace: Workspace, *settings: Any) -> scoring.Backtest:
    with workers(workspace.config.dask.scheduler, log.warning) as at_hand:
        return scoring.backtest(workspace, *settings, workers=at_hand)  # type: ignore[misc]
