"""Distances and means of rows with missing values, and checked access to stored arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Labels = NDArray[np.intp]
State = Mapping[str, NDArray[Any]]

BLOCK = 4096  # rows compared at once, so that their distances stay in the cache


def relative_distances(rows: Array, centres: Array) -> Array:
    """Return rows by centres: the squared distance, less a part that all centres share."""
    terms = np.hstack([np.nan_to_num(rows), ~np.isnan(rows)])
    return np.asarray(terms @ np.hstack([-2 * centres, centres**2]).T)


def nearest(rows: Array, centres: Array) -> Labels:
    """Return the nearest centre to each row, over the values that the row has."""
    blocks = np.split(rows, range(BLOCK, len(rows), BLOCK))
    return np.concatenate([relative_distances(block, centres).argmin(axis=1) for block in blocks])


def distances(rows: Array, centres: Array) -> Array:
    """Return the distance from each row to its nearest centre."""
    return np.asarray(np.sqrt(np.nansum((rows - centres[nearest(rows, centres)]) ** 2, axis=1)))


def totals(rows: Array, labels: Labels, groups: int) -> tuple[Array, Array]:
    """Return the sum and the count of the values present, each as groups by columns."""

    def add_up(values: NDArray[Any]) -> Array:
        return np.array([np.bincount(labels, column, groups) for column in values.T], float).T

    return add_up(np.nan_to_num(rows)), add_up(~np.isnan(rows))


def means(sums: Array, counts: Array, otherwise: Array) -> Array:
    return np.asarray(np.divide(sums, counts, out=otherwise.copy(), where=counts > 0))


def sample(length: int, limit: int) -> Labels:
    """Return up to `limit` positions, in a random order that is the same every time."""
    return np.random.default_rng(0).choice(length, min(length, limit), replace=False)


def checked_array(state: State, key: str, kind: str, *shape: int | None) -> NDArray[Any]:
    """Return an array of a numpy dtype kind and a shape (None: any length), or raise ValueError."""
    array = np.array(state[key])
    if (
        array.dtype.kind != kind
        or array.ndim != len(shape)
        or any(
            want not in (None, got) or not got for want, got in zip(shape, array.shape, strict=True)
        )
        or (kind in "fM" and not np.isfinite(array).all())
    ):
        raise ValueError(f"The stored {key} is not what this model needs.")
    return array
