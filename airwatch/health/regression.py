"""Poisson and logistic regression by iteratively reweighted least squares."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse, special

from airwatch.errors import AirwatchError
from airwatch.patterns.arrays import Array, Labels

Mask = NDArray[np.bool_]
Family = Literal["poisson", "binomial"]

Z95 = 1.959963984540054
STEPS = 60
ALIASED = 1e-11  # the share of a column's sum of squares that the others must leave unexplained
ROWS_A_TERM = 3
NO_CONVERGENCE = "The model does not converge. Use fewer terms, and none that repeats the outcome."


@dataclass(frozen=True)
class Fit:
    """A column that earlier ones determine is not `kept`, and has a coefficient of 0.

    `covariance` takes the dispersion to be 1. `weights` are the variances of the outcomes.
    `design` has the kept columns, centred and weighted as the `pearson` residuals are.
    """

    coefficients: Array
    covariance: Array
    kept: Labels
    fitted: Array
    weights: Array
    deviances: Array
    dispersion: float
    pearson: Array
    design: Array


def independent(columns: Array, squares: Array | None = None) -> Labels:
    """Return the columns that those before them do not determine, by Cholesky's elimination."""
    gram = columns.T @ columns
    squares = gram.diagonal() if squares is None else squares
    factor, kept = np.zeros(gram.shape), []
    for n in range(len(gram)):
        left = gram[n:, n] - factor[n:, :n] @ factor[n, :n]
        if left[0] > ALIASED * squares[n]:
            factor[n:, n] = left / np.sqrt(left[0])
            kept.append(n)
    return np.array(kept, np.intp)


def membership(labels: Labels) -> sparse.csr_array:
    """Return groups by rows, which adds up each group's rows when it multiplies them."""
    return sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))


def regress(
    columns: Array, outcome: Array, family: Family = "poisson", strata: Labels | None = None
) -> Fit:
    """Fit with an intercept for each stratum, numbered from 0, or with one for all rows.

    The intercepts are swept out rather than estimated, which for counts is the conditional Poisson
    model of Armstrong, Gasparrini and Tobias (2014), BMC Med Res Methodol 14:122.
    """
    strata = np.zeros(len(outcome), np.intp) if strata is None else strata
    members = membership(strata)

    def centred(values: Array, weights: Array) -> Array:
        means = (members * weights) @ values / (members @ weights)[:, None]
        return np.asarray(values - (means if len(means) == 1 else means[strata]))

    kept = independent(centred(columns, np.ones(len(outcome))), (columns**2).sum(axis=0))
    freedom = len(outcome) - len(kept) - members.shape[0]
    if len(outcome) < ROWS_A_TERM * (len(kept) + 1) or freedom < 1:
        raise AirwatchError(
            f"There are too few complete rows for a model of {len(kept) + 1} terms. "
            "Use fewer terms or lags, or more data."
        )
    counts = family == "poisson"
    fitted = outcome + 0.1 if counts else (outcome + 0.5) / 2
    linear = np.log(fitted) if counts else special.logit(fitted)
    both, deviance, settled = np.c_[columns[:, kept], outcome], np.inf, False
    for _ in range(STEPS):
        weights = fitted if counts else fitted * (1 - fitted)
        both[:, -1] = linear + (outcome - fitted) / weights
        rooted = centred(both, weights)
        rooted *= np.sqrt(weights)[:, None]
        gram = rooted.T @ rooted
        try:
            factor = linalg.cho_factor(gram[:-1, :-1])
        except (linalg.LinAlgError, ValueError):
            break
        slopes = linalg.cho_solve(factor, gram[:-1, -1])
        linear = np.clip(both[:, -1] - rooted @ np.r_[-slopes, 1] / np.sqrt(weights), -25, 25)
        fitted = np.exp(linear) if counts else special.expit(linear)
        deviances = special.kl_div(outcome, fitted)
        deviances = 2 * (
            deviances if counts else deviances + special.kl_div(1 - outcome, 1 - fitted)
        )
        settled = abs(deviances.sum() - deviance) < 1e-8 * (deviances.sum() + 0.1)
        deviance = deviances.sum()
        if settled:
            break
    # A perfect fit means that a column gives the outcome away, and that its slope is infinite.
    if not settled or deviance < 1e-3:
        raise AirwatchError(NO_CONVERGENCE)
    coefficients, covariance = np.zeros(columns.shape[1]), np.zeros((columns.shape[1],) * 2)
    coefficients[kept] = slopes
    covariance[np.ix_(kept, kept)] = linalg.cho_solve(factor, np.eye(len(kept)))
    weights = fitted if counts else fitted * (1 - fitted)
    pearson = (outcome - fitted) / np.sqrt(weights)
    dispersion, design = float(pearson @ pearson / freedom), rooted[:, :-1]
    return Fit(
        coefficients, covariance, kept, fitted, weights, deviances, dispersion, pearson, design
    )
