"""A self-organising map that trains in batches, updates online and tolerates missing values."""

from typing import Self

import numpy as np
from minisom import MiniSom
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csc_array
from sklearn.base import BaseEstimator

from airwatch.patterns.arrays import BLOCK, Array, Labels, distances, means, nearest, remoteness

ORDERING_STEPS, ORDERING_ROWS = 24, 2048
SETTLING_STEPS, SETTLING_ROWS = 4, 8192
MAX_RATE = 0.5


class SelfOrganisingMap(BaseEstimator):  # type: ignore[misc]
    """Kohonen's map on a square grid, held by MiniSom as `map_`. Inputs should be scaled.

    A missing value plays no part in matching its row or in moving the map.

    Parameters
    ----------
    side
        Nodes along each side. They are numbered row by row.
    sigma
        The final width of the Gaussian neighbourhood, in nodes.
    """

    def __init__(self, side: int = 8, sigma: float = 0.6, random_state: int = 0) -> None:
        self.side = side
        self.sigma = sigma
        self.random_state = random_state

    @classmethod
    def from_weights(cls, weights: Array) -> Self:
        """Return the map whose weights, as side by side by inputs, are given."""
        som = cls(side=len(weights))
        som._hold(weights)
        return som

    @property
    def codebook_(self) -> Array:
        """Nodes by inputs: a view of MiniSom's weights."""
        return np.asarray(self.map_.get_weights()).reshape(self.side**2, -1)

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Order the map on samples while its neighbourhood narrows, then settle it on all rows."""
        rows = np.asarray(X, float)
        random = np.random.default_rng(self.random_state)
        self._hold(np.zeros((self.side, self.side, rows.shape[1])))
        first = np.nan_to_num(rows[:: 1 + len(rows) // SETTLING_ROWS])
        if rows.shape[1] > 1:
            self.map_.pca_weights_init(first)
        else:
            self.map_.random_weights_init(first)

        # Each row as its values and a 1 for each that it has. Single precision halves the time.
        present = ~np.isnan(rows)
        terms = np.hstack([np.where(present, rows, 0), present]).astype(np.float32, order="C")
        widths = np.geomspace(max(self.side / 2, self.sigma), self.sigma, ORDERING_STEPS)
        steps = [(sigma, ORDERING_ROWS) for sigma in widths]
        steps += [(self.sigma, SETTLING_ROWS)] * SETTLING_STEPS + [(self.sigma, len(rows))]
        apart = self._grid_distances()
        for sigma, count in steps:
            some = (
                terms.take(random.integers(len(rows), size=count), 0)
                if count < len(rows)
                else terms
            )
            self._batch_step(some, np.exp(-apart / (2 * sigma**2)))
        return self

    def partial_fit(self, X: ArrayLike, y: None = None, share: float = 0.01) -> Self:
        """Learn rows one by one with MiniSom, so that together they weigh about `share`."""
        rows = np.asarray(X, float)
        # A row moves only the nodes near its match, so those must move further.
        rate = share / len(rows) / np.exp(-self._grid_distances() / (2 * self.sigma**2)).mean()
        self._hold(self.map_.get_weights(), min(rate, MAX_RATE))
        for row in rows:
            # Each node sees its own weight where the row has a gap, and so no difference there.
            filled = np.where(np.isnan(row), self.map_.get_weights(), row)
            self.map_.update(filled, self.map_.winner(filled), 0, 1)
        return self

    def predict(self, X: ArrayLike) -> Labels:
        """Return the best-matching node of each row."""
        return nearest(np.asarray(X, float), self.codebook_)

    def quantisation_error(self, X: ArrayLike) -> float:
        """Return the mean distance from a row to its node."""
        return float(distances(np.asarray(X, float), self.codebook_).mean())

    def topographic_error(self, X: ArrayLike) -> float:
        """Return the share of rows whose two best nodes do not touch, even at a corner."""
        far = remoteness(np.asarray(X, float), self.codebook_)
        best, second = np.argpartition(far, 1, axis=1)[:, :2].T
        return float(np.mean(self._grid_distances()[best, second] > 2))

    def u_matrix(self) -> Array:
        """Return side by side: each node's mean distance from the nodes that touch it."""
        touching = np.isin(self._grid_distances(), (1, 2))
        apart = np.linalg.norm(self.codebook_[:, None] - self.codebook_, axis=2)
        return np.asarray(apart.mean(axis=1, where=touching)).reshape(self.side, self.side)

    def _hold(self, weights: Array, rate: float = MAX_RATE) -> None:
        self.map_ = MiniSom(*weights.shape, self.sigma, rate, random_seed=self.random_state)
        self.map_.get_weights()[:] = weights

    def _batch_step(self, terms: NDArray[np.float32], near: Array) -> None:
        """Move each node to the mean of the rows, weighted by how `near` to it they match."""
        nodes, count = self.codebook_, len(terms)
        against = np.vstack([-2 * nodes.T, nodes.T**2], dtype=np.float32)
        best = np.concatenate(
            [(terms[n : n + BLOCK] @ against).argmin(axis=1) for n in range(0, count, BLOCK)]
        )
        ones = np.ones(count, np.float32)
        members = csc_array((ones, best, np.arange(count + 1)), (len(nodes), count))
        sums, counts = np.hsplit(near @ (members @ terms), 2)
        nodes[:] = means(sums, counts, nodes)

    def _grid_distances(self) -> Array:
        """Return the squared distance on the grid between every two nodes."""
        places = np.indices((self.side, self.side), float).reshape(2, -1, 1)
        return np.asarray(((places - places.mT) ** 2).sum(axis=0))
