"""The PM NowCast: a 12-hour mean that leans on the newest hours when the air is changing."""

import math
from collections.abc import Sequence

NOWCAST_HOURS = 12


def nowcast(hours: Sequence[float], weight_step: float | None = None) -> float:
    """Return the NowCast of hourly values, newest first, with NaN for a missing hour.

    It is NaN unless two of the newest three hours have a value (EPA-454/B-24-002). A gap keeps its
    place in the weights, and a negative value counts as zero. Mexico rounds the weight to a step.
    """
    valid = {age: max(c, 0) for age, c in enumerate(hours[:NOWCAST_HOURS]) if not math.isnan(c)}
    if sum(age < 3 for age in valid) < 2:
        return math.nan
    if not (highest := max(valid.values())):
        return 0.0
    weight = max(0.5, min(valid.values()) / highest)
    if weight_step:
        weight = math.floor(round(weight / weight_step, 6) + 0.5) * weight_step
    return sum(weight**age * c for age, c in valid.items()) / sum(weight**age for age in valid)
