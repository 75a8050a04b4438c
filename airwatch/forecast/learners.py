"""Boosted trees and a small neural network, kept as plain arrays once they are fitted.

Both take shuffled, scaled rows with no gaps, and `days`: how many days' evidence they amount to.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from airwatch.forecast.view import Array

TREES = 50
DEPTH = 4
LEARNING_RATE = 0.08
DAYS_A_LEAF = 10
NEURONS = 16
EPOCHS = 12
BATCH = 256
DECAY = 10_000.0  # the network's penalty on its weights, times the days
FARTHEST = 4.0  # standard deviations; beyond them the network would run off in a straight line


@dataclass(frozen=True)
class Trees:
    """Full binary trees, as trees by nodes. The children of node n are 2n + 1 and 2n + 2."""

    inputs: NDArray[np.int16]
    thresholds: Array  # not rounded, since one can equal a value that many rows share
    leaves: NDArray[np.float32]

    @classmethod
    def fit(cls, scaled: Array, target: Array, days: float) -> "Trees":
        booster = HistGradientBoostingRegressor(
            learning_rate=LEARNING_RATE,
            max_iter=TREES,
            max_depth=DEPTH,
            max_leaf_nodes=12,
            min_samples_leaf=int(DAYS_A_LEAF * len(target) / days),
            max_features=0.3,
            max_bins=31,
            early_stopping=False,
            random_state=0,
        )
        return cls.of(booster.fit(scaled, target))

    @classmethod
    def of(cls, booster: HistGradientBoostingRegressor) -> "Trees":
        """Read trees that are at most `DEPTH` deep. scikit-learn has no public way to them."""
        forks, trees = 2**DEPTH - 1, []
        for (tree,) in booster._predictors:
            order = [0]
            for n in range(forks):  # an early leaf stands for both its children
                node = tree.nodes[order[n]]
                order += [order[n]] * 2 if node["is_leaf"] else [node["left"], node["right"]]
            trees.append(tree.nodes[order])
        nodes = np.stack(trees)
        leaves = nodes["value"][:, forks:]
        leaves[0] += booster._baseline_prediction.item()
        return cls(
            nodes["feature_idx"][:, :forks].astype(np.int16),
            nodes["num_threshold"][:, :forks].copy(),
            leaves.astype(np.float32),
        )

    def predict(self, scaled: Array) -> Array:
        rows, trees = np.arange(len(scaled))[:, None], np.arange(len(self.leaves))
        node = np.zeros((len(scaled), len(trees)), np.intp)
        for _ in range(DEPTH):
            right = scaled[rows, self.inputs[trees, node]] > self.thresholds[trees, node]
            node = 2 * node + 1 + right
        return np.asarray(self.leaves[trees, node - self.inputs.shape[1]].sum(axis=1, dtype=float))


@dataclass(frozen=True)
class Network:
    """One hidden layer of rectified linear units."""

    hidden: NDArray[np.float32]
    biases: NDArray[np.float32]
    weights: Array
    intercept: Array

    @classmethod
    def fit(cls, scaled: Array, target: Array, days: float) -> "Network":
        # Few rows are repeated, so that a small network gets as many steps as a large one.
        rows = np.arange(max(len(target), 16 * BATCH)) % len(target)
        spread = target.std()
        inputs = np.clip(scaled[rows], -FARTHEST, FARTHEST).astype(np.float32)
        perceptron = MLPRegressor(
            hidden_layer_sizes=(NEURONS,),
            alpha=DECAY / days,
            batch_size=BATCH,
            learning_rate_init=0.01,
            max_iter=EPOCHS,
            shuffle=False,
            random_state=0,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            perceptron.fit(inputs, (target[rows] / (spread or 1)).astype(np.float32))
        (hidden, weights), (biases, intercept) = perceptron.coefs_, perceptron.intercepts_
        return cls(hidden, biases, spread * weights[:, 0], np.array(spread * intercept[0]))

    def predict(self, scaled: Array) -> Array:
        hidden = np.clip(scaled, -FARTHEST, FARTHEST) @ self.hidden + self.biases
        return np.asarray(np.maximum(hidden, 0) @ self.weights + self.intercept)
