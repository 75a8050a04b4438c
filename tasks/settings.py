"""The settings that every task shares."""

from typing import Any

from prefect import State, task
from prefect.cache_policies import NO_CACHE

from airwatch.errors import StoreError


def _database_was_busy(_task: Any, _run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, StoreError)


# Steps can be repeated safely. They are never cached, since that would skip a write or a message.
repeatable_task = task(
    cache_policy=NO_CACHE,
    persist_result=False,
    retries=2,
    retry_delay_seconds=[5, 30],
    retry_condition_fn=_database_was_busy,
)
