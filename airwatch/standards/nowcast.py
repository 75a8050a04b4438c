"""The PM NowCast: a 12-hour mean that leans on the newest hours when the air is changing."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

NOWCAST_HOURS = 12


def nowcast(
    hourly: ArrayLike, weight_step: float | None = None, needed: int = 2
) -> NDArray[np.float64]:
    """Return the NowCast at each hour. Hours run down the first axis, with NaN for a missing one.

    It is NaN unless `needed` of the newest three hours have a value (EPA-454/B-24-002). A gap
    keeps its place in the weights, and a negative value counts as zero. Mexico rounds the weight.
    """
    values = np.maximum(np.asarray(hourly, float), 0)
    padded = np.concatenate([np.full((NOWCAST_HOURS - 1, *values.shape[1:]), np.nan), values])
    # Each of these holds, for every hour, the hour so long before it. The oldest comes first.
    lags = [slice(first, first + len(values)) for first in range(NOWCAST_HOURS)]
    lowest, highest = values.copy(), values.copy()
    for lag in lags:
        np.fmin(lowest, padded[lag], out=lowest)
        np.fmax(highest, padded[lag], out=highest)
    weight = np.fmax(0.5, lowest / np.where(highest > 0, highest, 1))
    if weight_step:
        weight = np.floor(np.round(weight / weight_step, 6) + 0.5) * weight_step

    present, filled = np.isfinite(padded).astype(float), np.nan_to_num(padded)
    total, weights = np.zeros_like(values), np.zeros_like(values)
    for lag in lags:
        total = total * weight + filled[lag]
        weights = weights * weight + present[lag]
    enough = sum(present[lag] for lag in lags[-3:]) >= needed
    return np.asarray(total / np.where(enough, weights, np.nan))
