"""Working in order, without waiting long for anything that hangs."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import TypeVar

HEAD_START_SECONDS = 3.0

Item = TypeVar("Item")
Result = TypeVar("Result")


def staggered(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Start on each item when the one before it is done, or has had its head start."""
    started: list[Future[Result]] = []
    with ThreadPoolExecutor(len(items) or 1) as pool:
        for item in items:
            # The context tells Prefect to which run a line of the log belongs.
            started.append(pool.submit(copy_context().run, work, item))
            wait(started[-1:], HEAD_START_SECONDS)
            if any(each.done() and each.exception() for each in started):
                break
    return [each.result() for each in started]
