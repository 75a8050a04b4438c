"""The backtest flow, through which a backtest reaches a Dask cluster."""

from datetime import date

from prefect import flow

from airwatch.steps.backtest import Backtest
from airwatch.workspace import Workspace
from tasks import models


@flow(name="backtest", persist_result=False)
def backtest(
    target: tuple[str, str],
    first: date,
    last: date,
    hour: int = 7,
    delay: int = 0,
    threshold: float | None = None,
    workspace: str | None = None,
) -> Backtest:
    """Score the forecasts of a pollutant and statistic as they would have been issued."""
    return models.backtest(Workspace(workspace), target, first, last, hour, delay, threshold)
