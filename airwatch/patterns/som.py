"""A self-organising map that tolerates missing values, trained by MiniSom."""

from typing import Any, Literal, Self

import numpy as np
from minisom import MiniSom
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csc_array
from sklearn.base import BaseEstimator

from airwatch.patterns.arrays import (
    BLOCK,
    Array,
    Labels,
    distances,
    means,
    nearest,
    relative_distances,
)

Solver = Literal["minisom", "batch"]

ORDERING_UPDATES, MIN_TUNING_UPDATES = 1000, 2000  # rows that MiniSom sees in each phase
TUNING_SIGMA, TUNING_RATE = 1.4, 0.15
MAX_RATE = 0.5
BATCH_ORDERING_STEPS, BATCH_ORDERING_ROWS = 24, 2048
BATCH_TUNING_STEPS, BATCH_TUNING_ROWS = 4, 8192


class _MiniSomWithGaps(MiniSom):  # type: ignore[misc]
    """MiniSom for rows with NaN. Each node takes its own weight for a missing value."""

    def winner(self, x: Array) -> Any:
        return super().winner(np.where(np.isnan(x), self.get_weights(), x))

    def update(self, x: Array, win: Any, t: int, max_iteration: int) -> None:
        super().update(np.where(np.isnan(x), self.get_weights(), x), win, t, max_iteration)


class SelfOrganisingMap(BaseEstimator):  # type: ignore[misc]
    """Kohonen's map on a square grid. Inputs should be scaled, and may be NaN.

    A missing value plays no part in matching its row or in moving the map.

    Parameters
    ----------
    side
        Nodes along each side. They are numbered row by row.
    sigma
        The width of the Gaussian neighbourhood, in nodes, in `partial_fit` and at the end of batch
        training.
    solver
        "minisom" trains row by row with MiniSom. "batch" is a vectorised batch algorithm for the
        many rows of hourly data.

    Attributes
    ----------
    map_ : minisom.MiniSom
        The trained map.

    Examples
    --------
    >>> rows = np.repeat([[-1.0, -1.0], [1.0, 1.0]], 20, axis=0)
    >>> som = SelfOrganisingMap(side=3).fit(rows)
    >>> low, high, high_with_gap = som.predict([[-1, -1], [1, 1], [1, np.nan]])
    >>> bool(low != high == high_with_gap)
    True
    """

    def __init__(
        self, side: int = 8, sigma: float = 0.6, random_state: int = 0, solver: Solver = "minisom"
    ) -> None:
        self.side = side
        self.sigma = sigma
        self.random_state = random_state
        self.solver = solver

    @classmethod
    def from_weights(cls, weights: Array) -> Self:
        """Return the map whose weights, as side by side by inputs, are given."""
        som = cls(side=len(weights))
        som._start_from(weights, som.sigma)
        return som

    @property
    def codebook_(self) -> Array:
        """Nodes by inputs: a view of MiniSom's weights."""
        return np.asarray(self.map_.get_weights()).reshape(self.side**2, -1)

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Order the map with a wide neighbourhood, then tune it on all rows with a narrow one."""
        rows = np.asarray(X, float)
        self._start_from(np.zeros((self.side, self.side, rows.shape[1])), self.side / 2)
        first = np.nan_to_num(rows[:: 1 + len(rows) // BATCH_TUNING_ROWS])
        if rows.shape[1] > 1:
            self.map_.pca_weights_init(first)
        else:
            self.map_.random_weights_init(first)
        if self.solver == "batch":
            self._fit_in_batches(rows)
            return self
        rows = np.random.default_rng(self.random_state).permutation(rows)
        self.map_.train(rows, ORDERING_UPDATES)
        self._start_from(self.map_.get_weights(), TUNING_SIGMA, TUNING_RATE)
        self.map_.train(rows, max(len(rows), MIN_TUNING_UPDATES))
        return self

    def partial_fit(self, X: ArrayLike, y: None = None, share: float = 0.01) -> Self:
        """Learn rows one by one with MiniSom, so that together they weigh about `share`."""
        rows = np.asarray(X, float)
        # A row moves only the nodes near its match, so those must move further.
        rate = share / len(rows) / self._neighbourhood(self.sigma).mean()
        self._start_from(self.map_.get_weights(), self.sigma, min(rate, MAX_RATE))
        for row in rows:
            self.map_.update(row, self.map_.winner(row), 0, 1)
        return self

    def predict(self, X: ArrayLike) -> Labels:
        """Return the best-matching node of each row."""
        return nearest(np.asarray(X, float), self.codebook_)

    def quantisation_error(self, X: ArrayLike) -> float:
        """Return the mean distance from a row to its node."""
        return float(distances(np.asarray(X, float), self.codebook_).mean())

    def topographic_error(self, X: ArrayLike) -> float:
        """Return the share of rows whose two best nodes do not touch, even at a corner."""
        far = relative_distances(np.asarray(X, float), self.codebook_)
        best, second = np.argpartition(far, 1, axis=1)[:, :2].T
        return float(np.mean(self._grid_distances()[best, second] > 2))

    def u_matrix(self) -> Array:
        """Return side by side: each node's mean distance from the nodes that touch it."""
        touching = np.isin(self._grid_distances(), (1, 2))
        distance = np.linalg.norm(self.codebook_[:, None] - self.codebook_, axis=2)
        return np.asarray(distance.mean(axis=1, where=touching)).reshape(self.side, self.side)

    def _start_from(self, weights: Array, sigma: float, rate: float = MAX_RATE) -> None:
        """Make a new MiniSom with these weights: its width and learning rate cannot be changed."""
        self.map_ = _MiniSomWithGaps(
            *weights.shape, sigma, rate, "linear_decay_to_zero", random_seed=self.random_state
        )
        self.map_.get_weights()[:] = weights

    def _fit_in_batches(self, rows: Array) -> None:
        # Each row as its values and a 1 for each that it has. Single precision halves the time.
        present, random = ~np.isnan(rows), np.random.default_rng(self.random_state)
        terms = np.hstack([np.where(present, rows, 0), present]).astype(np.float32, order="C")
        widths = np.geomspace(max(self.side / 2, self.sigma), self.sigma, BATCH_ORDERING_STEPS)
        steps = [(sigma, BATCH_ORDERING_ROWS) for sigma in widths]
        steps += [(self.sigma, BATCH_TUNING_ROWS)] * BATCH_TUNING_STEPS + [(self.sigma, len(rows))]
        for sigma, count in steps:
            batch = terms
            if count < len(rows):
                batch = terms.take(random.integers(len(rows), size=count), 0)
            self._batch_step(batch, self._neighbourhood(sigma))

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

    def _neighbourhood(self, sigma: float) -> Array:
        """Return the Gaussian weight between every two nodes."""
        return np.asarray(np.exp(-self._grid_distances() / (2 * sigma**2)))

    def _grid_distances(self) -> Array:
        """Return the squared distance on the grid between every two nodes."""
        places = np.indices((self.side, self.side), float).reshape(2, -1, 1)
        return np.asarray(((places - places.mT) ** 2).sum(axis=0))
