"""What the benchmarks share."""

import os
import time
from collections.abc import Callable
from pathlib import Path

DATA = Path(os.environ.get("AIRWATCH_TEST_DATA", Path(__file__).parents[2] / "shared")) / "data"
BEIJING = sorted(DATA.glob("beijing/PRSA_*.csv.gz"))


def best_of(times: int, *works: Callable[[], object]) -> list[float]:
    """Return each work's shortest time in seconds. They take turns, so that both meet any load."""

    def seconds(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    rounds = [[seconds(work) for work in works] for _ in range(times)]
    return [min(column) for column in zip(*rounds, strict=True)]
