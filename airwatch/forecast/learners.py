"""Boosted trees and a small neural network, kept as plain arrays once they are fitted.

Both take scaled inputs with no gaps, and `days`: how many days' evidence the rows amount to.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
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
    thresholds: NDArray[np.float32]
    leaves: NDArray[np.float32]

    @classmethod
    def fit(cls, scaled: Array, target: Array, days: float) -> "Trees":
        import lightgbm  # only training needs it, and the system's OpenMP library

        settings = {
            "learning_rate": LEARNING_RATE,
            "max_depth": DEPTH,
            "num_leaves": 12,
            "min_data_in_leaf": int(DAYS_A_LEAF * len(target) / days),
            "feature_fraction": 0.3,
            "extra_trees": True,
            "max_bin": 31,
            "bin_construct_sample_cnt": 1000,
            "feature_pre_filter": False,
            "force_col_wise": True,
            "num_threads": 1,
            "verbose": -1,
        }
        booster = lightgbm.train(settings, lightgbm.Dataset(scaled, target), TREES)
        return cls.of(booster.dump_model())

    @classmethod
    def of(cls, dump: dict[str, Any]) -> "Trees":
        """Read LightGBM's description of trees that are at most `DEPTH` deep."""
        nodes = [[tree["tree_structure"]] for tree in dump["tree_info"]]
        forks = 2**DEPTH - 1
        for tree in nodes:
            for n in range(forks):  # an early leaf stands for both its children
                tree += [tree[n].get("left_child", tree[n]), tree[n].get("right_child", tree[n])]
        return cls(
            np.array([[n.get("split_feature", 0) for n in t[:forks]] for t in nodes], np.int16),
            np.array([[n.get("threshold", 0) for n in t[:forks]] for t in nodes], np.float32),
            np.array([[n["leaf_value"] for n in t[forks:]] for t in nodes], np.float32),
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
            random_state=0,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            perceptron.fit(inputs, (target[rows] / (spread or 1)).astype(np.float32))
        (hidden, weights), (biases, intercept) = perceptron.coefs_, perceptron.intercepts_
        return cls(hidden, biases, spread * weights[:, 0], np.array(spread * intercept[0]))

    def predict(self, scaled: Array) -> Array:
        hidden = np.clip(scaled, -FARTHEST, FARTHEST) @ self.hidden + self.biases
        return np.asarray(np.maximum(hidden, 0) @ self.weights + self.intercept)
