"""Tasks that bring readings in, and the one that loads them for the rest."""

from datetime import datetime

from airwatch.config import Source
from airwatch.steps import data, validation
from airwatch.steps import pull as sources
from airwatch.steps.run import Run
from airwatch.store.readings import Counts
from tasks.settings import repeatable_task
from tasks.validate import validate

store = repeatable_task(validation.store)
load_data = repeatable_task(data.load_data)


@repeatable_task
def pull(
    run: Run, source: Source, start: datetime | None = None, end: datetime | None = None
) -> Counts:
    """Validate and store a source's new deliveries, or with `start`, those of a past period."""
    return sources.pull(run, source, start, end, validate)
