"""How well risks tell cases from the rest, with bootstrap intervals."""

import numpy as np
import pandas as pd

from airwatch.health.regression import membership
from airwatch.patterns.arrays import Array, Labels

RESAMPLES = 500
AT_ONCE = 50


def measures(outcome: Array, risk: Array, threshold: float, weights: Array) -> pd.DataFrame:
    """Return a row of scores for each column of `weights`. Above the threshold is a case."""
    values, ranks = np.unique(-risk, return_inverse=True)
    by_rank = membership(ranks)
    cases, others = (by_rank @ (weights * kind[:, None]) for kind in (outcome, 1 - outcome))
    predicted_case = -values > threshold
    with np.errstate(invalid="ignore", divide="ignore"):
        found, false_positives = cases / cases.sum(axis=0), others / others.sum(axis=0)
        precision = np.nan_to_num(cases.cumsum(axis=0) / (cases + others).cumsum(axis=0))
        ratio = risk @ weights / cases.sum(axis=0)
    sensitivity, specificity = predicted_case @ found, ~predicted_case @ false_positives
    return pd.DataFrame(
        {
            "sensitivity": sensitivity,
            "specificity": specificity,
            "balanced_accuracy": (sensitivity + specificity) / 2,
            "auc": (false_positives * (found.cumsum(axis=0) - found / 2)).sum(axis=0),
            "average_precision": (found * precision).sum(axis=0),
            "brier": (risk - outcome) ** 2 @ weights / weights.sum(axis=0),
            "expected_over_observed": np.where(np.isfinite(ratio), ratio, np.nan),
        }
    )


def resampled(
    outcome: Array, risk: Array, threshold: float, units: Labels, seed: int
) -> pd.DataFrame:
    """Return the scores in row 0, and below it those of resamples of whole `units`.

    One seed gives the same resamples, so two models' rows can be subtracted.
    """
    random, units = np.random.default_rng(seed), pd.factorize(units)[0]
    count = units.max() + 1
    parts = [measures(outcome, risk, threshold, np.ones((len(units), 1)))]
    for _ in range(RESAMPLES // AT_ONCE):
        draws = random.multinomial(count, np.full(count, 1 / count), AT_ONCE)
        parts.append(measures(outcome, risk, threshold, draws.T[units].astype(float)))
    return pd.concat(parts, ignore_index=True)


def with_intervals(scores: pd.DataFrame) -> pd.DataFrame:
    """Return measures by `value`, `lower` and `upper`, from what `resampled` gives."""
    lower, upper = (scores.iloc[1:].quantile(share) for share in (0.025, 0.975))
    return pd.DataFrame({"value": scores.iloc[0], "lower": lower, "upper": upper})
