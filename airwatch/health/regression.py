"""Poisson and logistic regression by statsmodels, and conditional Poisson regression."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize, sparse, special

from airwatch.errors import AirwatchError
from airwatch.patterns.arrays import Array, Labels

Mask = NDArray[np.bool_]
Family = Literal["poisson", "binomial"]

Z95 = 1.959963984540054
STEPS = 60
ALIASED = 1e-11  # the share of a column's sum of squares that the others must leave unexplained
MIN_ROWS_PER_TERM = 3
MIN_VARIANCE = 1e-11  # of an outcome, in a group of rows that has no cases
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


def independent_columns(columns: Array, squares: Array | None = None) -> Labels:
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

    Strata are for counts only.
    """
    from statsmodels.genmod import families

    strata = np.zeros(len(outcome), np.intp) if strata is None else strata
    centred = _centred(columns, np.ones(len(outcome)), strata)
    kept = independent_columns(centred, (columns**2).sum(axis=0))
    residual_df = len(outcome) - len(kept) - (strata.max(initial=0) + 1)
    if len(outcome) < MIN_ROWS_PER_TERM * (len(kept) + 1) or residual_df < 1:
        raise AirwatchError(
            f"There are too few complete rows for a model of {len(kept) + 1} terms. "
            "Use fewer terms or lags, or more data."
        )
    distribution = families.Poisson() if family == "poisson" else families.Binomial()
    scale = centred[:, kept].std(axis=0)
    scaled = centred[:, kept] / scale
    coefficients, covariance = np.zeros(columns.shape[1]), np.zeros((columns.shape[1],) * 2)
    try:
        with warnings.catch_warnings(action="ignore"):  # of separation, which is checked below
            if strata.any():
                slopes, fitted = _conditional_poisson(scaled, outcome, strata)
            else:
                slopes, fitted = _glm(scaled, outcome, distribution)
        weights = np.maximum(distribution.variance(fitted), MIN_VARIANCE)
        design = _centred(columns[:, kept], weights, strata) * np.sqrt(weights)[:, None]
        factor = linalg.cho_factor(design.T @ design)
    except ValueError:
        raise AirwatchError(NO_CONVERGENCE) from None
    deviances = distribution.resid_dev(outcome, fitted) ** 2
    # A perfect fit means that a column gives the outcome away, and that its slope is infinite.
    if deviances.sum() < 1e-3:
        raise AirwatchError(NO_CONVERGENCE)
    coefficients[kept] = slopes / scale
    covariance[np.ix_(kept, kept)] = linalg.cho_solve(factor, np.eye(len(kept)))
    pearson = (outcome - fitted) / np.sqrt(weights)
    dispersion = float(pearson @ pearson / residual_df)
    return Fit(
        coefficients, covariance, kept, fitted, weights, deviances, dispersion, pearson, design
    )


def _centred(columns: Array, weights: Array, strata: Labels) -> Array:
    """Return the columns less their weighted mean in each stratum."""
    members = membership(strata)
    means = (members * weights) @ columns / (members @ weights)[:, None]
    return np.asarray(columns - means[strata])


def _glm(columns: Array, outcome: Array, distribution: Any) -> tuple[Array, Array]:
    """Return the slopes and fitted means of a model with one intercept."""
    from statsmodels.genmod.generalized_linear_model import GLM

    model = GLM(outcome, np.c_[np.ones(len(outcome)), columns], distribution)
    result = model.fit(maxiter=STEPS, rtol=1e-8)
    if not result.converged:
        raise AirwatchError(NO_CONVERGENCE)
    return result.params[1:], result.mu


def _conditional_poisson(columns: Array, counts: Array, strata: Labels) -> tuple[Array, Array]:
    """Return the slopes and fitted means, given each stratum's total count.

    Armstrong, Gasparrini and Tobias (2014), BMC Med Res Methodol 14:122. A GLM would need a column
    for each stratum, and a case-crossover study has 84 strata a year.
    """

    def means(slopes: Array) -> Array:
        rates = np.exp(np.clip(columns @ slopes, -25, 25))
        return np.asarray(
            rates * (np.bincount(strata, counts) / np.bincount(strata, rates))[strata]
        )

    def information(slopes: Array) -> Array:
        fitted = means(slopes)
        centred = _centred(columns, fitted, strata)
        return np.asarray(centred.T * fitted @ centred)

    result = optimize.minimize(
        lambda slopes: special.kl_div(counts, means(slopes)).sum(),
        np.zeros(columns.shape[1]),
        method="trust-exact",
        jac=lambda slopes: (means(slopes) - counts) @ columns,
        hess=information,
        options={"maxiter": STEPS, "gtol": 1e-6 * np.sqrt(counts.sum())},
    )
    if result.nit >= STEPS:
        raise AirwatchError(NO_CONVERGENCE)
    return result.x, means(result.x)
