"""The sines and cosines with which a regression follows a yearly, weekly or daily cycle."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

YEAR_DAYS = 365.25


def harmonics(time: ArrayLike, period: float = YEAR_DAYS, count: int = 1) -> NDArray[np.float64]:
    """Return the first harmonics of a cycle.

    Parameters
    ----------
    time
        Times in the unit of `period`, by default days.
    period
        The length of the cycle.
    count
        How many harmonics.

    Returns
    -------
    numpy.ndarray
        A row for each time: the `count` sines, and then the cosines.

    Examples
    --------
    >>> harmonics([0, 6], period=24).round(2).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    angles = 2 * np.pi * np.outer(np.asarray(time, float) / period, np.arange(1, count + 1))
    return np.hstack([np.sin(angles), np.cos(angles)])
