"""A supervised Kohonen map, after kohonen's `xyf` (Wehrens and Buydens 2007, J Stat Softw 21:5)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.cluster import AgglomerativeClustering
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

from airwatch.errors import AirwatchError
from airwatch.health.cohort import ALPHA, Cohort, NullModel, holm, spline_or_indicators
from airwatch.health.features import Encoder, shuffled
from airwatch.patterns.arrays import Array, Labels
from airwatch.patterns.som import SelfOrganisingMap

MIN_RELEVANCE = 0.05  # of the most relevant input's
OUTCOME_WEIGHT = 0.3  # of the inputs' spread
WIDTHS = 0.5, 0.8, 1.2, 1.8, 2.7  # nodes
FOLDS = 5


class SupervisedMap(SelfOrganisingMap):
    """The outcome is a second layer in training. Rows are then matched on their inputs alone.

    Two things differ from `xyf`, whose nodes hold too few patients to predict. Each input is
    stretched by its `relevance_`, so that the map's two dimensions go to those that matter. And a
    node's `risk_` is the mean outcome of the rows at and around it.
    """

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: Array | None = None) -> Self:
        inputs, outcome = np.asarray(X, float), np.asarray(y, float)
        self.relevance_ = _relevance(inputs, outcome, self.random_state)
        layer = OUTCOME_WEIGHT * (outcome - outcome.mean()) / outcome.std()
        super().fit(np.c_[inputs * self.relevance_, layer])

        nodes, weights = self.match(inputs), np.ones(len(outcome))
        weights = weights if sample_weight is None else sample_weight
        usual, lowest = np.average(outcome, weights=weights), np.inf
        for width in WIDTHS:
            near = self._neighbourhood(width)
            cases = near @ np.bincount(nodes, weights * outcome, len(near)) + usual
            rows = near @ np.bincount(nodes, weights, len(near)) + 1
            left_out = (cases[nodes] - weights * outcome) / (rows[nodes] - weights)
            if (error := weights @ (left_out - outcome) ** 2) < lowest:
                lowest, self.risk_ = error, cases / rows
        return self

    def match(self, X: ArrayLike) -> Labels:
        """Return each row's node. Its outcome is a missing value, and so plays no part."""
        inputs = np.asarray(X, float)
        return self.predict(np.c_[inputs * self.relevance_, np.full(len(inputs), np.nan)])

    def predict_proba(self, X: ArrayLike) -> Array:
        risk = self.risk_[self.match(X)]
        return np.column_stack([1 - risk, risk])


def _relevance(inputs: Array, outcome: Array, seed: int) -> Array:
    """Return weights of unit length, from a lasso on the inputs and their squares."""
    terms = np.c_[inputs, inputs**2]
    terms = (terms - terms.mean(axis=0)) / np.maximum(terms.std(axis=0), 1e-9)
    noise = np.sqrt(len(outcome) * outcome.var())  # the standard error of a useless term's score
    lasso = LogisticRegression(
        C=1 / noise, l1_ratio=1, solver="liblinear", intercept_scaling=10, random_state=seed
    )
    sizes = np.hypot(*lasso.fit(terms, outcome).coef_.reshape(2, -1))
    sizes = np.maximum(sizes, MIN_RELEVANCE * sizes.max() or 1)
    return np.asarray(sizes / np.linalg.norm(sizes))


@dataclass(frozen=True)
class TrainedMap:
    """A trained map: nodes by scaled inputs, each row's node, and each node's Ward cluster."""

    codebook: pd.DataFrame
    nodes: Labels
    clusters: Labels
    quantisation_error: float
    topographic_error: float


@dataclass(frozen=True)
class SomResults:
    """`held_out` is each row's risk from a map that did not see it, less that map's mean outcome.

    `inputs` has the `importance` of each, the AUC lost on such rows when it is shuffled, and a `p`
    from regression on the season and the other inputs, which allows for the number of inputs.
    One is `found` if its importance is above 0 and its `p` at most 0.05.
    """

    unsupervised: TrainedMap
    supervised: TrainedMap
    risk: Array
    held_out: Array
    inputs: pd.DataFrame


def train(cohort: Cohort, side: int = 8, clusters: int = 5, seed: int = 0) -> SomResults:
    """Train an unsupervised and a supervised map, and rank the inputs by importance.

    Parameters
    ----------
    cohort
        Rows with an outcome of 0 or 1.
    side
        Nodes along each side of the maps.
    clusters
        Ward clusters of the nodes.

    Examples
    --------
    >>> from airwatch.health.simulation import patients
    >>> visits = patients(seed=0)
    >>> cohort = Cohort(visits["asthma"], visits[["so2_lag2"]], visits[["age"]])
    >>> train(cohort, side=4).inputs["found"].tolist()
    [True, True]
    """
    cohort.check(binary=True)
    if not clusters <= side**2 <= len(cohort):
        raise AirwatchError(
            "A map needs at least a row for each node, and a node for each cluster. "
            "Change `side=` or `clusters=`."
        )
    table, outcome = cohort.variables, cohort.outcome.to_numpy(float)
    encoder = Encoder(table)
    inputs = encoder(table)

    def chart(som: SelfOrganisingMap, rows: Array, stretch: Array | float) -> TrainedMap:
        ward = AgglomerativeClustering(clusters, connectivity=grid_to_graph(side, side))
        codebook = pd.DataFrame(
            som.codebook_[:, : inputs.shape[1]] / stretch, columns=encoder.names
        )
        errors = som.quantisation_error(rows), som.topographic_error(rows)
        return TrainedMap(codebook, som.predict(rows), ward.fit_predict(som.codebook_) + 1, *errors)

    plain = SelfOrganisingMap(side, random_state=seed).fit(inputs)
    supervised = SupervisedMap(side, random_state=seed).fit(inputs, outcome)
    unlabelled = np.c_[inputs * supervised.relevance_, np.full(len(inputs), np.nan)]
    charts = chart(plain, inputs, 1), chart(supervised, unlabelled, supervised.relevance_)
    held_out, importance = _cross_validate(cohort, side, seed)
    p = []
    for name, column in table.items():
        terms = spline_or_indicators(column, 1), spline_or_indicators(column, 2)[:, -1:]
        tests = NullModel(cohort, cohort.confounders(table.drop(columns=name))).test(
            np.hstack(terms)
        )
        p.append(min(tests.min() * len(np.unique(tests.round(12))), 1))
    ranked = pd.DataFrame(
        {"input": table.columns, "importance": importance, "p": holm(np.array(p))}
    )
    ranked["found"] = (ranked["p"] <= ALPHA) & (importance > 0)
    return SomResults(
        *charts, supervised.risk_, held_out, ranked.sort_values("importance", ascending=False)
    )


def _cross_validate(cohort: Cohort, side: int, seed: int) -> tuple[Array, Array]:
    table, outcome = cohort.variables, cohort.outcome.to_numpy(float)
    units = cohort.units()
    folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed)
    random = np.random.default_rng(seed)
    held_out, without = np.empty(len(table)), np.empty((table.shape[1], 5, len(table)))
    for seen, new in folds.split(table, outcome, units):
        if not outcome[seen].std():
            raise AirwatchError("The cases are in too few people or weeks to test a map.")
        encoder = Encoder(table.iloc[seen])
        som = SupervisedMap(side, random_state=seed).fit(encoder(table.iloc[seen]), outcome[seen])
        inputs, usual = encoder(table.iloc[new]), outcome[seen].mean()
        held_out[new] = som.predict_proba(inputs)[:, 1] - usual
        for n, repeat in np.ndindex(without.shape[:2]):
            mixed = shuffled(inputs, encoder.sources == n, random)
            without[n, repeat, new] = som.predict_proba(mixed)[:, 1] - usual
    left = [np.mean([roc_auc_score(outcome, risk) for risk in repeats]) for repeats in without]
    return held_out, roc_auc_score(outcome, held_out) - np.array(left)
