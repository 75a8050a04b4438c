"""From a table to a learner's inputs. Whatever is learnt here comes from training rows alone."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

from airwatch.health.cohort import is_number
from airwatch.patterns.arrays import Array

MIN_CATEGORY_ROWS = 5  # rows that a category needs for a column of its own
MAX_STANDARD_SCORE = 5.0  # standard deviations


class Encoder:
    """Imputes medians, gives categories their columns, and scales to unit variance.

    `names` has each column's name, and `sources` the position of the variable that it is from.
    """

    def __init__(self, training: pd.DataFrame) -> None:
        self.parts: list[tuple[int, object]] = []
        self.names: list[str] = []
        for n, (name, column) in enumerate(training.items()):
            if is_number(column):
                self.parts.append((n, None))
                self.names.append(str(name))
                continue
            counts = column.value_counts().sort_index()
            common = list(counts.index[counts >= MIN_CATEGORY_ROWS])
            for category in common[1:] if len(counts) == len(common) == 2 else common:
                self.parts.append((n, category))
                self.names.append(f"{name} = {category}")
        self.sources = np.array([n for n, _ in self.parts])
        raw = pd.DataFrame(self._raw(training))
        self.median = raw.median().fillna(0).to_numpy()
        filled = np.where(raw.isna(), self.median, raw)
        self.mean, spread = filled.mean(axis=0), filled.std(axis=0)
        self.spread = np.where(spread > 0, spread, 1)

    def __call__(self, table: pd.DataFrame) -> Array:
        raw = self._raw(table)
        scaled = (np.where(np.isnan(raw), self.median, raw) - self.mean) / self.spread
        return np.asarray(np.clip(scaled, -MAX_STANDARD_SCORE, MAX_STANDARD_SCORE))

    def _raw(self, table: pd.DataFrame) -> Array:
        columns = [
            table.iloc[:, n] if category is None else table.iloc[:, n] == category
            for n, category in self.parts
        ]
        return np.array(columns, float).T


def shuffled(inputs: Array, columns: NDArray[np.bool_], random: np.random.Generator) -> Array:
    return np.where(columns, random.permutation(inputs), inputs)


def smote(inputs: Array, outcome: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """Even out the classes with points between neighbours of the rarer (Chawla et al. 2002)."""
    rare = float(outcome.mean() < 0.5)
    own = inputs[outcome == rare]
    count = len(inputs) - 2 * len(own)
    near = NearestNeighbors(n_neighbors=min(5, len(own) - 1)).fit(own).kneighbors()[1]
    starts = random.integers(len(own), size=count)
    ends = near[starts, random.integers(near.shape[1], size=count)]
    made = own[starts] + random.random((count, 1)) * (own[ends] - own[starts])
    return np.vstack([inputs, made]), np.r_[outcome, np.full(count, rare)]
