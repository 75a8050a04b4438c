"""Names for kinds of day, in words that mean the same after retraining."""

from itertools import compress, product

import numpy as np
from numpy.typing import NDArray

from airwatch.parameters import label
from airwatch.patterns.arrays import Array

# In standard deviations of the network's own log concentrations.
HIGH_SCORE, VERY_HIGH_SCORE = 0.5, 1.25
NAME_TOLERANCE = 0.25  # how far a group may stray past those edges and keep its name
MAX_LISTED = 3


def name_day(scores: Array, pollutants: list[str]) -> str:
    """Name a scaled day by its high pollutants or, if it has none, by how low they are."""
    measured = ~np.isnan(scores)
    scores, pollutants = scores[measured], list(compress(pollutants, measured))
    high, low = scores >= HIGH_SCORE, scores <= -HIGH_SCORE
    if high.any():
        degree = "very high" if scores[high].mean() >= VERY_HIGH_SCORE else "high"
        return f"{degree} {_describe_pollutants(high, pollutants)}"
    if scores.mean() <= -HIGH_SCORE:
        return "very clean" if scores.mean() <= -VERY_HIGH_SCORE else "clean"
    if low.any():
        return f"low {_describe_pollutants(low, pollutants)}"
    return "typical"


def name_still_applies(name: str, scores: Array, pollutants: list[str]) -> bool:
    """Return whether a group earns a name, give or take `NAME_TOLERANCE` in each pollutant."""
    shifts = np.array(
        [[0] * len(scores), *product((-NAME_TOLERANCE, NAME_TOLERANCE), repeat=len(scores))]
    )
    return any(name_day(scores + shift, pollutants) == name for shift in shifts)


def distinct_names(centres: Array, pollutants: list[str]) -> list[str]:
    """Return the name of each centre, or nothing if two of them would share one."""
    names = [name_day(centre, pollutants) for centre in centres]
    return names if len(set(names)) == len(names) else []


def _describe_pollutants(marked: NDArray[np.bool_], pollutants: list[str]) -> str:
    if marked.sum() <= MAX_LISTED:
        return _listed(marked, pollutants)
    return "in all pollutants" if marked.all() else f"in all but {_listed(~marked, pollutants)}"


def _listed(marked: NDArray[np.bool_], pollutants: list[str]) -> str:
    *others, last = map(label, compress(pollutants, marked))
    return f"{', '.join(others)} and {last}" if others else last
