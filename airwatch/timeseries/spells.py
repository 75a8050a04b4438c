"""Stretches of time during which something holds."""

from collections.abc import Iterator
from datetime import datetime

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from airwatch.clock import DAY, HOUR, day_start


def spells(holds: ArrayLike, at_least: int = 1) -> Iterator[tuple[int, int, int]]:
    """Yield (column, first row, row after the last) for each unbroken run of True."""
    columns = np.atleast_2d(np.asarray(holds, dtype=np.int8).T)
    edges = np.diff(columns, prepend=0, append=0)
    column, first = np.nonzero(edges == 1)
    after = np.nonzero(edges == -1)[1]
    long = after - first >= at_least
    yield from zip(column[long].tolist(), first[long].tolist(), after[long].tolist(), strict=True)


def instant(index: pd.DatetimeIndex, row: int, timezone: str) -> datetime:
    """Return when a row of hours or of local days starts. It may be the row after the last."""
    if index.tz is None:
        return day_start(index[0].date() + row * DAY, timezone)
    start: datetime = index[0].to_pydatetime() + row * HOUR
    return start
