"""Rows with an outcome, and tests of what is left of it once the confounders have had their say."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import linalg, stats

from airwatch.errors import AirwatchError
from airwatch.health.regression import Family, independent, membership, regress
from airwatch.health.terms import day_numbers, indicators, natural, season
from airwatch.patterns.arrays import Array, Labels
from airwatch.timeseries.harmonics import harmonics

FEWEST_CASES = 20
FEWEST_CLUSTERS = 20
CASES_A_TERM = 5
MOST_VARIABLES = 60
CURVED = 10  # distinct values above which a confounder gets a spline
LEVEL = 0.05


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
        if min((outcome > 0).sum(), (outcome < outcome.max()).sum()) < FEWEST_CASES:
            raise AirwatchError(
                f"There are too few cases. It takes {FEWEST_CASES} usable rows with "
                f"{outcome.name!r}, and as many without it or with less."
            )
        if variables.shape[1] > MOST_VARIABLES:
            raise AirwatchError(f"A study takes at most {MOST_VARIABLES} columns. Name fewer.")
        for name, column in variables.items():
            if column.nunique() < 2:
                raise AirwatchError(f"{name!r} is empty or constant. Leave it out.")

    def groupings(self) -> list[Labels]:
        """Return the ways in which rows may be alike: alone, by person, and by fortnight."""
        found = [np.arange(len(self))]
        if self.people is not None:
            found.append(pd.factorize(self.people)[0])
            if found[-1].max() + 1 < FEWEST_CLUSTERS:
                raise AirwatchError(f"There are too few people. It takes {FEWEST_CLUSTERS}.")
        if self.dates is not None:
            blocks = (pd.factorize(day_numbers(self.dates) // days)[0] for days in (14, 7, 1))
            found += [block for block in blocks if block.max() + 1 >= FEWEST_CLUSTERS][:1]
        return found

    def units(self) -> Labels:
        """Return the grouping that a split must not part: by person, or else by fortnight."""
        return self.groupings()[1 if self.people is not None else -1]

    def confounders(self, variables: pd.DataFrame | None = None) -> Array:
        """Return columns for the season, the weekday and the traits, or other `variables`."""
        columns = [np.empty((len(self), 0))]
        if self.dates is not None:
            columns += [self._season(day_numbers(self.dates)), indicators(self.dates.dt.dayofweek)]
        table = self.traits if variables is None else variables
        return np.hstack(columns + [flexible(column) for _, column in table.items()])

    def _season(self, days: Array) -> Array:
        """Where cases are too few for each year to have its own season, the years share one."""
        own = season(days)
        trend = natural(np.quantile(days, [0, 0.5, 1]))(days)
        shared = np.c_[harmonics(days, count=3), trend]
        few = self.outcome.sum() < CASES_A_TERM * own.shape[1]
        return shared if few and shared.shape[1] < own.shape[1] else own


def is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "fiub"


def flexible(column: pd.Series, df: int = 4) -> Array:
    """Return a spline or indicators. Rows with no value get a level of their own."""
    if is_number(column) and column.nunique() > CURVED:
        values = column.to_numpy(float)
        knots = np.nanquantile(values, np.linspace(0, 1, df + 1))
        columns = natural(knots)(values)
    else:
        columns = indicators(column)
    gaps = column.isna().to_numpy()
    return np.c_[np.nan_to_num(columns), gaps] if gaps.any() else columns


def remainder(columns: Array, others: Array, weights: Array) -> Array:
    """Return what weighted least squares on the `others` and a constant leaves of the columns."""
    others = np.c_[np.ones(len(others)), others]
    root = np.sqrt(weights)[:, None]
    others = others[:, independent(others * root)]
    slopes = linalg.lstsq(others * root, columns * root, lapack_driver="gelsy")[0]
    return np.asarray(columns - others @ slopes)


def holm(p: Array) -> Array:
    """Return p-values that hold for all the tests together (Holm 1979)."""
    from statsmodels.stats.multitest import multipletests

    return np.asarray(multipletests(p, method="holm")[1])


class Baseline:
    """The outcome as some confounders predict it, against which other columns are tested."""

    def __init__(self, cohort: Cohort, confounders: Array) -> None:
        self.cohort, self.confounders = cohort, confounders
        self.outcome = cohort.outcome.to_numpy(float)
        self.family: Family = "binomial" if cohort.binary else "poisson"
        self.fit = regress(confounders, self.outcome, self.family)
        self.residuals = self.outcome - self.fit.fitted
        self.groupings = cohort.groupings()
        self.freedom = min(labels.max() for labels in self.groupings)

    def spread(self, modelled: Array, parts: Array) -> Array:
        """Return the variance of each column's sum: the largest that any grouping of rows gives.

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
        left = remainder(columns, self.confounders, weights)
        information = weights @ left**2
        parts = left * self.residuals[:, None]
        spread = self.spread(information, parts)
        own = information > 1e-6 * (weights @ columns**2)
        z = np.divide(parts.sum(axis=0), np.sqrt(spread), out=np.zeros(len(own)), where=own)
        return np.asarray(2 * stats.t.sf(np.abs(z), self.freedom))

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
        left = remainder(columns, self.confounders, fit.weights) @ covariance
        parts = left * (self.outcome - fit.fitted)[:, None]
        error = np.sqrt(self.spread(covariance.diagonal(), parts))
        error = np.where((error > 0) & (error < 10), error, np.nan)
        reach = stats.t.ppf(0.975, self.freedom) * np.outer(error, [0, -1, 1])
        return np.asarray(np.exp(fit.coefficients[-count:, None] + reach))
