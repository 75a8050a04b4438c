"""Where models are trained: here, unless a flow hands over a cluster instead."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from threadpoolctl import threadpool_limits

Data = TypeVar("Data")
Result = TypeVar("Result")


class Workers:
    def count(self) -> int:
        """Return how many jobs can be under way beside this process."""
        return 0

    def submit(self, work: Callable[[Data], Result], data: Data) -> Callable[[], Result]:
        """Return a function that waits for `work(data)`. The work must not touch the database."""
        return partial(on_one_core, work, data)


def on_one_core(work: Callable[[Data], Result], data: Data) -> Result:
    with threadpool_limits(1):  # on matrices this small, threads only wait for each other
        return work(data)
