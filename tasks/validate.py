"""Validation, as a task whose result shows in Prefect."""

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from airwatch.sources.delivery import Delivery
from airwatch.steps import validation
from airwatch.steps.run import Run
from airwatch.steps.validation import Validated


@task(cache_policy=NO_CACHE, persist_result=False)
def validate(run: Run, delivery: Delivery) -> Validated:
    """Read a delivery and check it with Great Expectations. Nothing is stored."""
    validated = validation.validate(run, delivery)
    get_run_logger().info("%s", validated)
    return validated
