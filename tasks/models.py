"""Tasks that train and use the models, on a Dask cluster where one is set."""

from datetime import date

from airwatch.steps import backtest as scoring
from airwatch.steps import models
from airwatch.steps.data import NetworkData
from airwatch.steps.run import log
from airwatch.workspace import Workspace
from tasks.cluster import workers
from tasks.settings import repeatable_task

issue_forecasts = repeatable_task(models.issue_forecasts)
label_days = repeatable_task(models.label_days)


@repeatable_task
def refresh_forecasters(data: NetworkData, force: bool = False) -> models.Forecasters:
    """Update each forecaster, or train it afresh where it is due or with `force`."""
    with workers(data.run.config.dask.scheduler, data.run.add_problem) as at_hand:
        return models.refresh_forecasters(data, force, at_hand)


@repeatable_task
def backtest(
    workspace: Workspace,
    target: tuple[str, str],
    first: date,
    last: date,
    hour: int = 7,
    delay: int = 0,
    threshold: float | None = None,
) -> scoring.Backtest:
    """Score the forecasts of a pollutant and statistic as they would have been issued."""
    with workers(workspace.config.dask.scheduler, log.warning) as at_hand:
        return scoring.backtest(workspace, target, first, last, hour, delay, threshold, at_hand)
