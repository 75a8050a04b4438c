"""Comparing classifiers by the workflow of Wiemken and Kelley (2020), Annu Rev Public Health 41:21.

The test rows are set aside first. Imputing, scaling, selecting, rebalancing, tuning, calibrating
and choosing the best model all happen within the training rows.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from airwatch.errors import AirwatchError
from airwatch.health.cohort import Cohort
from airwatch.health.features import Encoder, shuffled, smote
from airwatch.health.som import SupervisedMap
from airwatch.health.terms import day_numbers
from airwatch.patterns.arrays import Array, Labels
from airwatch.timeseries.harmonics import harmonics

Balance = Literal["weights", "smote", "none"]
Split = Literal["person", "time"]

FOLDS = 4
MIN_CASES = 5  # and as many others, in the test rows and in each fold's training rows
MAX_ROWS = 20_000  # that a model is trained on
MAX_ROWS_OF_SLOW_MODELS = {"svm": 3000, "network": 5000}  # and these models
REGRESSION, WITHOUT_EXPOSURE, MAJORITY = "regression", "without exposure", "majority guess"

# A way to build each model from a setting and a seed, and the settings that are tried.
MODELS: dict[str, tuple[Callable[[Any, int], Any], Sequence[float]]] = {
    "som": (lambda side, seed: SupervisedMap(side, random_state=seed), [8]),
    REGRESSION: (lambda c, _: LogisticRegression(C=c), [0.01, 1]),
    "svm": (lambda c, _: SVC(C=c), [0.2, 2]),
    "forest": (
        lambda leaf, seed: RandomForestClassifier(60, min_samples_leaf=leaf, random_state=seed),
        [5, 20],
    ),
    "boosting": (
        lambda leaves, seed: HistGradientBoostingClassifier(
            max_leaf_nodes=leaves, learning_rate=0.05, early_stopping=False, random_state=seed
        ),
        [2, 8],
    ),
    "network": (
        lambda alpha, seed: MLPClassifier(
            (8,), alpha=alpha, solver="lbfgs", max_iter=60, random_state=seed
        ),
        [3, 20],
    ),
}


@dataclass(frozen=True)
class Hyperparameters:
    """`share` of the columns are kept: those most strongly related to the outcome."""

    model: str
    setting: float
    share: float
    balance: Balance
    seed: int


class Classifier:
    """A classifier fitted to scaled inputs."""

    def __init__(self, settings: Hyperparameters, inputs: Array, outcome: Array) -> None:
        random = np.random.default_rng(settings.seed)
        strength = np.abs(inputs.T @ (outcome - outcome.mean()))
        self.columns = np.sort(
            np.argsort(-strength)[: int(np.ceil(settings.share * len(strength)))]
        )
        rows = _stratified_sample(
            outcome, MAX_ROWS_OF_SLOW_MODELS.get(settings.model, MAX_ROWS), random
        )
        inputs, outcome = inputs[np.ix_(rows, self.columns)], outcome[rows]
        if settings.balance == "smote":
            inputs, outcome = smote(inputs, outcome, random)
        weights = (
            compute_sample_weight("balanced", outcome) if settings.balance == "weights" else None
        )
        self.model = MODELS[settings.model][0](settings.setting, settings.seed)
        # The network is stopped early on purpose.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.model.fit(inputs, outcome, sample_weight=weights)

    def score(self, inputs: Array) -> Array:
        inputs = inputs[:, self.columns]
        if hasattr(self.model, "decision_function"):
            return np.asarray(self.model.decision_function(inputs))
        return np.asarray(logit(np.clip(self.model.predict_proba(inputs)[:, 1], 1e-3, 1 - 1e-3)))


@dataclass(frozen=True)
class TunedClassifier:
    """The best classifier of a kind, with its `auc` over the training folds."""

    hyperparameters: Hyperparameters
    auc: float
    encoder: Encoder
    classifier: Classifier
    calibration: LogisticRegression

    def risk(self, inputs: Array) -> Array:
        """Return the probability of the outcome for rows that `encoder` has scaled."""
        return np.asarray(
            self.calibration.predict_proba(self.classifier.score(inputs)[:, None])[:, 1]
        )


@dataclass(frozen=True)
class Comparison:
    """`risks` are the `test` rows by models. One above `threshold` is taken for a case.

    `table` has every row's variables. `units` are the test rows that are resampled together.
    """

    table: pd.DataFrame
    test: Labels
    outcome: Array
    units: Labels
    risks: pd.DataFrame
    threshold: float
    models: dict[str, TunedClassifier]
    best: str


def with_calendar(cohort: Cohort) -> pd.DataFrame:
    """Return the variables, with the season and weekday so that exposure cannot stand for them."""
    if cohort.dates is None:
        return cohort.variables
    sine, cosine = harmonics(cohort.dates.dt.dayofyear).T
    calendar = {"season (cosine)": cosine, "season (sine)": sine}
    return cohort.variables.assign(**calendar, **{"day of the week": cohort.dates.dt.day_name()})


def split(cohort: Cohort, by: Split, seed: int) -> tuple[Labels, list[tuple[Labels, Labels]]]:
    """Return a quarter of the rows for the test, and folds of the rest."""
    outcome, rows = cohort.outcome.to_numpy(), np.arange(len(cohort))

    def folds(some: Labels) -> list[tuple[Labels, Labels]]:
        people = None if cohort.people is None else cohort.units()[some]
        kind = StratifiedKFold if people is None else StratifiedGroupKFold
        parts = kind(FOLDS, shuffle=True, random_state=seed).split(some, outcome[some], people)
        return [(some[seen], some[new]) for seen, new in parts]

    if by == "person":
        training, test = folds(rows)[0]
        inner = folds(training)
    elif cohort.dates is None:
        raise AirwatchError("A split by time needs dates. Give `date=`.")
    else:
        days = day_numbers(cohort.dates)
        period = np.searchsorted(np.quantile(days, [0.3, 0.45, 0.6, 0.75]), days)
        test = rows[period == 4]
        inner = [(rows[period < n], rows[period == n]) for n in (1, 2, 3)]
    parts = [test, *(seen for seen, _ in inner), np.concatenate([new for _, new in inner])]
    if any(min(outcome[part].sum(), (1 - outcome[part]).sum()) < MIN_CASES for part in parts):
        raise AirwatchError(
            f"A split by {by} leaves too few cases to train on or to test on. Give more rows, or "
            "change `split=`."
        )
    return test, [(seen, new) for seen, new in inner if len(new)]


def compare(
    cohort: Cohort,
    by: Split = "person",
    balance: Balance = "weights",
    seed: int = 0,
    models: Sequence[str] = tuple(MODELS),
) -> Comparison:
    """Tune classifiers by cross-validation, and predict the held-out test rows with each.

    Parameters
    ----------
    cohort
        Rows with an outcome of 0 or 1.
    by
        Whether the test rows are a quarter of the people, or the last quarter in time.
    balance
        How the rarer class is made to count equally in training.
    models
        Keys of `MODELS`.

    Examples
    --------
    >>> from airwatch.health.simulation import patients
    >>> visits = patients(seed=0)
    >>> cohort = Cohort(visits["asthma"], visits[["so2_lag2"]], visits[["age"]])
    >>> compare(cohort, models=["regression"]).risks.columns.tolist()
    ['regression', 'without exposure', 'majority guess']
    """
    cohort.check(binary=True)
    table, outcome = with_calendar(cohort), cohort.outcome.to_numpy(float)
    test, folds = split(cohort, by, seed)
    training = np.setdiff1d(np.arange(len(table)), test)

    def tune(columns: pd.DataFrame, names: Sequence[str]) -> dict[str, TunedClassifier]:
        prepared = []
        for seen, new in folds:
            encoder = Encoder(columns.iloc[seen])
            prepared.append(
                (encoder(columns.iloc[seen]), outcome[seen], encoder(columns.iloc[new]))
            )
        truth = np.concatenate([outcome[new] for _, new in folds])
        encoder, found = Encoder(columns.iloc[training]), {}
        for name in names:
            settings, auc, scores = _tune(
                Hyperparameters(name, 0, 1, balance, seed), prepared, truth
            )
            classifier = Classifier(settings, encoder(columns.iloc[training]), outcome[training])
            platt = LogisticRegression(C=100).fit(scores[:, None], truth)
            found[name] = TunedClassifier(settings, auc, encoder, classifier, platt)
        return found

    tuned = tune(table, models)
    best = max(tuned, key=lambda name: tuned[name].auc)
    risks = {name: model.risk(model.encoder(table.iloc[test])) for name, model in tuned.items()}
    usual = float(outcome[np.concatenate([new for _, new in folds])].mean())
    risks[WITHOUT_EXPOSURE] = np.full(len(test), usual)
    others = table.drop(columns=cohort.exposures.columns)
    if others.shape[1]:
        candidates = tune(others, list(dict.fromkeys([best, REGRESSION])))
        blind = max(candidates.values(), key=lambda model: model.auc)
        risks[WITHOUT_EXPOSURE] = blind.risk(blind.encoder(others.iloc[test]))
    # Nudged, so that the threshold makes it say whichever class is the more common.
    risks[MAJORITY] = np.full(len(test), np.nextafter(usual, round(usual)))
    units = cohort.units()[test]
    return Comparison(table, test, outcome[test], units, pd.DataFrame(risks), usual, tuned, best)


def _tune(
    start: Hyperparameters, folds: list[tuple[Array, Array, Array]], truth: Array
) -> tuple[Hyperparameters, float, Array]:
    """Return the best setting, then the best share of the columns, with its held-out scores."""

    def attempt(settings: Hyperparameters) -> tuple[Hyperparameters, float, Array]:
        scores = np.concatenate([Classifier(settings, x, y).score(new) for x, y, new in folds])
        return settings, float(roc_auc_score(truth, scores)), scores

    tried = [attempt(replace(start, setting=setting)) for setting in MODELS[start.model][1]]
    best = max(tried, key=lambda result: result[1])
    return max(best, attempt(replace(best[0], share=0.5)), key=lambda result: result[1])


def _stratified_sample(outcome: Array, limit: int, random: np.random.Generator) -> Labels:
    """Return up to `limit` rows, with the classes in proportion."""
    if len(outcome) <= limit:
        return np.arange(len(outcome))
    classes = (np.flatnonzero(outcome == kind) for kind in (0, 1))
    return np.concatenate(
        [
            random.permutation(rows)[: max(MIN_CASES, len(rows) * limit // len(outcome))]
            for rows in classes
        ]
    )


def importance(found: Comparison, seed: int, repeats: int = 10) -> pd.Series:
    """Return the AUC that the best model loses on the test rows when each variable is shuffled."""
    model, random = found.models[found.best], np.random.default_rng(seed)
    inputs = model.encoder(found.table.iloc[found.test])

    def left(n: int) -> float:
        risk = model.risk(shuffled(inputs, model.encoder.sources == n, random))
        return float(roc_auc_score(found.outcome, risk))

    kept = [np.mean([left(n) for _ in range(repeats)]) for n in range(found.table.shape[1])]
    whole = roc_auc_score(found.outcome, found.risks[found.best])
    return (whole - pd.Series(kept, found.table.columns)).sort_values(ascending=False)


def dependence(found: Comparison, name: str) -> pd.Series:
    """Return the best model's mean risk, were a numeric variable at each of some values."""
    model = found.models[found.best]
    rows = found.table.iloc[found.test[:: len(found.test) // 500 + 1]]
    low, high = found.table[name].quantile([0.05, 0.95])
    grid = np.linspace(low, high, 15)
    return pd.Series({x: model.risk(model.encoder(rows.assign(**{name: x}))).mean() for x in grid})


def explain(found: Comparison, row: int, seed: int, draws: int = 400) -> tuple[float, pd.Series]:
    """Return the usual risk, and the part of a row's departure from it that each variable makes.

    These are Shapley values, sampled as by Štrumbelj and Kononenko (2014).
    """
    model, random = found.models[found.best], np.random.default_rng(seed)
    own, count = model.encoder(found.table.iloc[[row]]), found.table.shape[1]
    others = model.encoder(found.table.iloc[random.integers(len(found.table), size=draws)])
    turns = random.permuted(np.tile(np.arange(count), (draws, 1)), axis=1)
    steps = [np.where(turns[:, model.encoder.sources] < n, own, others) for n in range(count + 1)]
    risks = np.column_stack([model.risk(step) for step in steps])
    parts = np.take_along_axis(np.diff(risks), turns, axis=1).mean(axis=0)
    return float(risks[:, 0].mean()), pd.Series(parts, found.table.columns)
