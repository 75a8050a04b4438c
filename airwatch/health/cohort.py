"""Rows with a health outcome, and score tests of association adjusted for confounders."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import linalg, stats

from airwatch.errors import AirwatchError
from airwatch.health.regression import Family, independent_columns, membership, regress
from airwatch.health.terms import day_numbers, indicators, natural_spline, season
from airwatch.patterns.arrays import Array, Labels
from airwatch.timeseries.harmonics import harmonics

MIN_CASES = 20
MIN_CLUSTERS = 20
MIN_CASES_PER_TERM = 5
MAX_VARIABLES = 60
SPLINE_ABOVE = 10  # distinct values above which a confounder gets a spline
ALPHA = 0.05


@dataclass(frozen=True)
class Cohort:
    """People, visits or days. All parts share one index, and a column of text holds categories.

    The `outcome` is 0 or 1, or a count. `traits` are whatever else is known: age, weather.
    """

    outcome: pd.Series
    exposures: pd.DataFrame
    traits: pd.DataFrame
    dates: pd.Series | None = None
    people: pd.Series | None = None

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def binary(self) -> bool:
        return bool(self.outcome.max() <= 1)

    @property
    def variables(self) -> pd.DataFrame:
        return pd.concat([self.exposures, self.traits], axis=1)

    def take(self, rows: pd.Series) -> Self:
        parts = {name: part for name, part in vars(self).items() if part is not None}
        return replace(self, **{name: part[rows] for name, part in parts.items()})

    def check(self, binary: bool = False) -> None:
        outcome, variables = self.outcome, self.variables
        if (outcome < 0).any() or (outcome % 1).any():
            raise AirwatchError(
                f"{outcome.name!r} must hold 0 and 1, or counts. Say what a case is with `case=`."
            )
        if binary and outcome.max() > 1:
            raise AirwatchError(
                f"{outcome.name!r} is not 0 or 1. Say what a case is, as in `case=2` or `case=4+`."
            )
        if min((outcome > 0).sum(), (outcome < outcome.max()).sum()) < MIN_CASES:
            raise AirwatchError(
                f"There are too few cases. It takes {MIN_CASES} usable rows with "
                f"{outcome.name!r}, and as many without it or with less."
            )
        if variables.shape[1] > MAX_VARIABLES:
            raise AirwatchError(f"A study takes at most {MAX_VARIABLES} columns. Name fewer.")
        for name, column in variables.items():
            if column.nunique() < 2:
                raise AirwatchError(f"{name!r} is empty or constant. Leave it out.")

    def groupings(self) -> list[Labels]:
        """Return the clusterings for robust variances: by row, by person, and by fortnight."""
        found = [np.arange(len(self))]
        if self.people is not None:
            found.append(pd.factorize(self.people)[0])
            if found[-1].max() + 1 < MIN_CLUSTERS:
                raise AirwatchError(f"There are too few people. It takes {MIN_CLUSTERS}.")
        if self.dates is not None:
            blocks = (pd.factorize(day_numbers(self.dates) // days)[0] for days in (14, 7, 1))
            found += [block for block in blocks if block.max() + 1 >= MIN_CLUSTERS][:1]
        return found

    def units(self) -> Labels:
        """Return the groups that a train-test split keeps whole: people, or else fortnights."""
        return self.groupings()[1 if self.people is not None else -1]

    def confounders(self, variables: pd.DataFrame | None = None) -> Array:
        """Return columns for the season, the weekday and the traits, or other `variables`."""
        columns = [np.empty((len(self), 0))]
        if self.dates is not None:
            columns += [self._season(day_numbers(self.dates)), indicators(self.dates.dt.dayofweek)]
        table = self.traits if variables is None else variables
        return np.hstack(columns + [spline_or_indicators(column) for _, column in table.items()])

    def _season(self, days: Array) -> Array:
        """Where cases are too few for each year to have its own season, the years share one."""
        own = season(days)
        trend = natural_spline(np.quantile(days, [0, 0.5, 1]))(days)
        shared = np.c_[harmonics(days, count=3), trend]
        few = self.outcome.sum() < MIN_CASES_PER_TERM * own.shape[1]
        return shared if few and shared.shape[1] < own.shape[1] else own


def is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "fiub"


def spline_or_indicators(column: pd.Series, df: int = 4) -> Array:
    """Return a spline or indicators. Rows with no value get a category of their own."""
    if is_number(column) and column.nunique() > SPLINE_ABOVE:
        values = column.to_numpy(float)
        knots = np.nanquantile(values, np.linspace(0, 1, df + 1))
        columns = natural_spline(knots)(values)
    else:
        columns = indicators(column)
    gaps = column.isna().to_numpy()
    return np.c_[np.nan_to_num(columns), gaps] if gaps.any() else columns


def residualise(columns: Array, others: Array, weights: Array) -> Array:
    """Return the residuals of weighted least squares of the columns on `others` and a constant."""
    others = np.c_[np.ones(len(others)), others]
    root = np.sqrt(weights)[:, None]
    others = others[:, independent_columns(others * root)]
    slopes = linalg.lstsq(others * root, columns * root, lapack_driver="gelsy")[0]
    return np.asarray(columns - others @ slopes)


def holm(p: Array) -> Array:
    """Return p-values adjusted for multiple testing by Holm's method."""
    from statsmodels.stats.multitest import multipletests

    return np.asarray(multipletests(p, method="holm")[1])


class NullModel:
    """The outcome regressed on confounders alone, against which other columns are tested."""

    def __init__(self, cohort: Cohort, confounders: Array) -> None:
        self.cohort, self.confounders = cohort, confounders
        self.outcome = cohort.outcome.to_numpy(float)
        self.family: Family = "binomial" if cohort.binary else "poisson"
        self.fit = regress(confounders, self.outcome, self.family)
        self.residuals = self.outcome - self.fit.fitted
        self.groupings = cohort.groupings()
        self.residual_df = min(labels.max() for labels in self.groupings)

    def robust_variance(self, modelled: Array, parts: Array) -> Array:
        """Return the cluster-robust variance of each column's sum: the largest of any grouping.

        Rows with few cases have small residuals by luck, so the `modelled` variance is a floor.
        """
        sums = [membership(labels) @ parts for labels in self.groupings]
        robust = np.max([len(s) * s.var(axis=0, ddof=1) for s in sums], axis=0)
        scale = 1 if self.family == "binomial" else self.fit.dispersion
        # Residuals are smaller than errors, by the terms that were fitted.
        inflation = len(parts) / (len(parts) - len(self.fit.kept) - 1)
        return np.asarray(np.maximum(scale * modelled, inflation * robust))

    def test(self, columns: Array) -> Array:
        """Return the two-sided p-value of Rao's score test for adding each column alone."""
        weights = self.fit.weights
        adjusted = residualise(columns, self.confounders, weights)
        information = weights @ adjusted**2
        parts = adjusted * self.residuals[:, None]
        variance = self.robust_variance(information, parts)
        own = information > 1e-6 * (weights @ columns**2)
        z = np.divide(parts.sum(axis=0), np.sqrt(variance), out=np.zeros(len(own)), where=own)
        return np.asarray(2 * stats.t.sf(np.abs(z), self.residual_df))

    def ratios(self, columns: Array) -> Array:
        """Return the odds or rate ratio, and 95 % bounds, of each of some columns added together.

        It is NaN where the data cannot settle one, as when every row of a group is a case.
        """
        design, count = np.c_[self.confounders, columns], columns.shape[1]
        try:
            fit = regress(design, self.outcome, self.family)
        except AirwatchError:
            return np.full((count, 3), np.nan)
        covariance = fit.covariance[-count:, -count:]
        adjusted = residualise(columns, self.confounders, fit.weights) @ covariance
        parts = adjusted * (self.outcome - fit.fitted)[:, None]
        error = np.sqrt(self.robust_variance(covariance.diagonal(), parts))
        error = np.where((error > 0) & (error < 10), error, np.nan)
        half_width = stats.t.ppf(0.975, self.residual_df) * np.outer(error, [0, -1, 1])
        return np.asarray(np.exp(fit.coefficients[-count:, None] + half_width))
