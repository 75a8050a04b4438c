"""Training on a Dask cluster. Its workers only compute, so the flow stays the only writer."""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cached_property, partial
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.context import TaskRunContext
from prefect.settings import get_current_settings

from airwatch.steps.workers import Data, Result, Workers, on_one_core

CONNECT_SECONDS = 10
JOB_SECONDS = 300  # a job takes seconds, and the day's alerts are waiting behind it
PATIENCE_SECONDS = 5  # between looks at whether any worker is left


class _Parcel:
    """Prefect searches arguments and results for futures, unless they are opaque like this."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _unchanged(parcel: _Parcel) -> _Parcel:
    return parcel


def _train(work: Callable[[Any], Any], parcel: _Parcel) -> _Parcel:
    return _Parcel(on_one_core(work, parcel.content))


train = task(name="train", cache_policy=NO_CACHE, persist_result=False)(_train)


class Cluster(Workers):
    """Connects when there is work. What the cluster cannot do is done here, with a complaint."""

    def __init__(self, address: str, add_problem: Callable[[str], None], stack: ExitStack) -> None:
        self.address, self.add_problem, self.stack = address, add_problem, stack
        self.sent: tuple[object, Any] = None, None  # the last data, and its future

    def count(self) -> int:
        if not self._runner:
            return 0
        try:
            threads = sum(self._runner.client.nthreads().values())
        except OSError:
            threads = 0
        if not threads:
            self._give_up("it has no workers")
        return threads

    def submit(self, work: Callable[[Data], Result], data: Data) -> Callable[[], Result]:
        here = super().submit(work, data)
        if not self.count():
            return here
        client = self._runner.client
        if self.sent[0] is not data:
            # As a job and not scattered, so that the scheduler can replace a lost worker's copy.
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # of its size
                self.sent = data, client.submit(_unchanged, _Parcel(data), pure=False)
        if not get_current_settings().api.url:  # a task would make each worker start a server
            return partial(self._wait, client.submit(_train, work, self.sent[1], pure=False), here)
        # Prefect sends the calling task's arguments along, and ours hold the settings' secrets.
        caller = TaskRunContext.get()
        with caller.model_copy(update={"parameters": {}}) if caller else nullcontext():
            future = self._runner.submit(train, {"work": work, "parcel": self.sent[1]})
        return partial(self._wait, future, here)

    def _wait(self, future: Any, here: Callable[[], Result]) -> Result:
        deadline = time.monotonic() + JOB_SECONDS
        try:
            while self.count():
                if time.monotonic() > deadline:
                    self._give_up(f"a job was not done in {JOB_SECONDS} seconds")
                    break
                with suppress(TimeoutError):
                    result: Result = future.result(PATIENCE_SECONDS).content
                    return result
        except Exception as error:
            result = here()  # if this fails too, the fault is not the cluster's
            self._give_up(f"a job ended in {type(error).__name__}")
            return result
        return here()

    @cached_property
    def _runner(self) -> Any:
        try:
            from prefect_dask import DaskTaskRunner

            settings = {"timeout": CONNECT_SECONDS}
            runner = DaskTaskRunner(address=self.address, client_kwargs=settings)
            self.stack.enter_context(runner).client.nthreads()
            return runner
        except ImportError:
            self._give_up("airwatch was installed without its extra `dask`")
        except (OSError, ValueError):
            self._give_up("its scheduler does not answer")
        return None

    def _give_up(self, reason: str) -> None:
        self.add_problem(
            f"Dask at {self.address}: {reason}, so models were trained on this machine."
        )
        self._runner = None


@contextmanager
def workers(address: str | None, add_problem: Callable[[str], None]) -> Iterator[Workers]:
    with ExitStack() as stack:
        yield Cluster(address, add_problem, stack) if address else Workers()
