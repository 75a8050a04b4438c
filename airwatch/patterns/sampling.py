"""Sampling in blocks of time, because one hour's air is much like the next's."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from airwatch.errors import TooLittleHistory
from airwatch.patterns.arrays import Labels

WEEKS_NEEDED = 8


def weeks(days: pd.DatetimeIndex) -> Labels:
    """Number the weeks, which start on Monday, of local times without a zone."""
    return np.asarray((days - pd.Timestamp("1970-01-05")).days // 7)


def block_resample(length: int, random: np.random.Generator) -> Labels:
    """Return positions drawn in circular blocks, whose length is the cube root of the whole's."""
    block = int(np.ceil(length ** (1 / 3)))
    firsts = random.integers(length, size=(-(-length // block), 1))
    return (firsts + np.arange(block)).ravel()[:length] % length


def splits(
    week: Labels, share: float, repeats: int, rows: int, random: np.random.Generator
) -> Iterator[tuple[Labels, Labels]]:
    """Yield positions in a `share` of the weeks, and in the others, thinned from `rows` in all."""
    names, week = np.unique(week, return_inverse=True)
    if len(names) < WEEKS_NEEDED:
        raise TooLittleHistory(
            f"This needs readings in {WEEKS_NEEDED} weeks, and the period has {len(names)}. "
            "Give an earlier `start=`."
        )
    for _ in range(repeats):
        some = random.choice(len(week), min(len(week), rows), replace=False)
        present = np.unique(week[some])
        chosen = random.choice(present, max(2, round(share * len(present))), replace=False)
        inside = np.isin(week[some], chosen)
        yield some[inside], some[~inside]
