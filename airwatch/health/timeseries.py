"""Daily counts against daily exposure, after Bhaskaran et al. (2013), Int J Epidemiol 42:1187."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import ndimage

from airwatch.errors import AirwatchError
from airwatch.health.regression import NO_CONVERGENCE, Z95, Fit, Mask, regress
from airwatch.health.terms import (
    SEASON_DF,
    Basis,
    Form,
    cross_basis,
    day_numbers,
    indicators,
    season,
)
from airwatch.patterns.arrays import Array, Labels

Errors = Literal["serial", "quasi", "poisson"]

MAX_CORRELATION_DAYS = 61  # days over which residuals may be correlated
MIN_CASES, MIN_DAYS = 50, 60
MAX_DAYS = 60 * 366
MAX_STANDARD_ERROR = 10.0  # standard error of a log relative risk, over the exposure's range
TEMPERATURE = Form.parse("spline:5 lags:0-3 strata:1")
TEMPERATURE_21_DAYS = Form.parse("spline:4 lags:0-21 lagspline:4")


@dataclass(frozen=True)
class Model:
    """Columns are named. `season` is degrees of freedom a year, or a form of the day number.

    The `case_crossover` design compares days of one year, month and weekday instead.
    `autocorrelation` adds the day before's deviance residual (Brumback et al. 2000). "serial"
    `errors` are the quasi-Poisson ones, or a sandwich over correlated days where that is larger.
    """

    outcome: str
    exposure: str
    temperature: str | None = None
    form: Form = field(default_factory=Form)
    temperature_form: Form = TEMPERATURE
    adjust: Mapping[str, Form] = field(default_factory=dict)
    season: float | Form = SEASON_DF
    weekday: bool = True
    case_crossover: bool = False
    errors: Errors = "serial"
    autocorrelation: bool = False


@dataclass(frozen=True)
class Risk:
    """The exposure's part of a fitted model. `residuals` are deviance residuals by day.

    A risk's interval is the widest that any of the `covariances` gives.
    """

    form: Form
    basis: Basis
    coefficients: Array
    covariances: Array
    residuals: pd.Series
    cases: int
    dispersion: float

    def between(self, values: ArrayLike, reference: float) -> pd.DataFrame:
        """Return the risk at each value against the reference, summed over the lags."""
        return self._contrast(values, reference, self.form.over_lags().sum(axis=0, keepdims=True))

    def by_lag(self, value: float, reference: float) -> pd.DataFrame:
        table = self._contrast([value], reference, self.form.over_lags())
        return table.set_axis(pd.Index(self.form.lags, name="lag"))

    def per(self, units: float = 10) -> pd.DataFrame:
        """Return the risk of a rise, for a form that is straight."""
        start = self.form.numbers[0] if self.form.numbers else 0
        return self.between([start + units], start)

    def _contrast(self, values: ArrayLike, reference: float, lags: Array) -> pd.DataFrame:
        change = self.basis(np.asarray(values, float)) - self.basis(np.array([reference], float))
        rows = np.kron(change, lags)
        variance = (rows @ self.covariances * rows).sum(axis=2).max(axis=0)
        return ratios(rows @ self.coefficients, np.sqrt(np.maximum(variance, 0)))


def ratios(logs: Array, errors: Array) -> pd.DataFrame:
    """Return relative risks with 95 % intervals."""
    with np.errstate(over="ignore"):
        rr, lower, upper = (np.exp(logs + z * errors) for z in (0, -Z95, Z95))
    return pd.DataFrame({"rr": rr, "lower": lower, "upper": upper, "log_rr": logs, "se": errors})


def fit(days: pd.DataFrame, model: Model) -> Risk:
    """Fit a Poisson time-series regression. A day is left out if it lacks a value or a lag.

    Parameters
    ----------
    days
        A row for each date, with counts of cases and the exposure, usually in µg/m³.
    model
        The columns to use, and the form of each term.

    Returns
    -------
    Risk
        Its `per(10)` is the relative risk per 10 units of exposure, with a 95 % interval.

    Examples
    --------
    >>> from airwatch.health.simulation import city
    >>> risk = fit(city(seed=0, rr=1.05), Model("cases", "pm10", "temperature")).per(10)
    >>> bool(risk["lower"][0] < 1.05 < risk["upper"][0])
    True
    """
    _check(days, model)
    given = days.index
    days = days.reindex(pd.date_range(given.min(), given.max()))
    terms = [*model.adjust.items()]
    terms += [(model.temperature, model.temperature_form)] if model.temperature else []
    others = [_term(days[name], form) for name, form in terms]
    values = days[model.exposure].to_numpy(float)
    basis = model.form.basis(values)
    exposure = cross_basis(basis(values), model.form)
    outcome = days[model.outcome].to_numpy(float)
    used = np.asarray(np.isfinite(np.column_stack([outcome, exposure, *others])).all(axis=1))

    strata = np.zeros(len(days), np.intp)
    if model.case_crossover:
        strata = np.asarray((days.index.year * 12 + days.index.month) * 7 + days.index.dayofweek)
        # A stratum with no case says nothing, and would only dilute the dispersion.
        used &= np.isin(strata, strata[used & (outcome > 0)])
    if used.sum() < MIN_DAYS or outcome[used].sum() < MIN_CASES:
        raise AirwatchError(
            f"A model needs {MIN_DAYS} days with every value and lag, and {MIN_CASES} cases "
            "on them. Give a longer daily series, or use fewer lags."
        )
    if not model.case_crossover:
        others += _calendar(days.index, given, used, model)
    columns = np.hstack([*others, exposure])
    found = _regress(columns, outcome, strata, used)
    if model.autocorrelation:
        before = np.r_[np.nan, _residuals(found, outcome, used)[:-1]]
        used = used & np.isfinite(before)
        found = _regress(np.c_[before, columns], outcome, strata, used)

    own = np.arange(len(found.coefficients))[-exposure.shape[1] :]
    if not np.isin(own, found.kept).all():
        raise AirwatchError(
            f"The effect of {model.exposure!r} cannot be told from the other terms, or it varies "
            "too little for its form. Drop a term, or simplify the form."
        )
    covariances = _covariances(found, own, used, model.errors)
    residuals = pd.Series(_residuals(found, outcome, used), days.index)[used]
    cases = int(outcome[used].sum())
    risk = Risk(
        model.form, basis, found.coefficients[own], covariances, residuals, cases, found.dispersion
    )
    low, high = np.nanquantile(values, [0.01, 0.99])
    if risk.between([high], low)["se"].iloc[0] > MAX_STANDARD_ERROR:
        raise AirwatchError(NO_CONVERGENCE)
    return risk


def _covariances(found: Fit, own: Labels, used: Mask, errors: Errors) -> Array:
    modelled = found.covariance[np.ix_(own, own)] * (1 if errors == "poisson" else found.dispersion)
    if errors != "serial":
        return modelled[None]
    # An epidemic makes a run of days alike, and so does a spell of pollution. Taking the days to be
    # independent would then report an association far too often.
    influence, residuals = np.zeros((len(used), len(own))), np.zeros(len(used))
    influence[used] = found.design @ found.covariance[np.ix_(found.kept, own)]
    residuals[used] = found.pearson
    # The residuals' variance follows the season, and their correlation is the same throughout.
    squares, share = (
        ndimage.uniform_filter1d(a, MAX_CORRELATION_DAYS) for a in (residuals**2, used * 1.0)
    )
    size = np.sqrt(np.maximum(squares, 1e-12) / np.maximum(share, 1 / MAX_CORRELATION_DAYS))
    scaled, influence = residuals / size, influence * size[:, None]
    lagged = np.correlate(np.pad(scaled, MAX_CORRELATION_DAYS), scaled) / (scaled @ scaled)
    near = ndimage.convolve1d(influence, lagged * np.bartlett(len(lagged)), axis=0, mode="constant")
    inflation = used.sum() / (used.sum() - len(found.kept) - 1)
    return np.array([modelled, inflation * influence.T @ near])


def _check(days: pd.DataFrame, model: Model) -> None:
    names = [model.outcome, model.exposure, *filter(None, [model.temperature]), *model.adjust]
    if len(set(names)) < len(names):
        raise AirwatchError("A column is named twice. Give each one role.")
    if days.index.has_duplicates:
        raise AirwatchError(
            "A date appears twice. Give one row a day, or name the column of places with `city=`."
        )
    for name in names:
        if days[name].nunique() < 2:
            raise AirwatchError(f"{name!r} is empty or constant. Name a column that varies.")
    if (days.index.max() - days.index.min()).days > MAX_DAYS:
        raise AirwatchError("The dates span over 60 years. Correct the earliest or the latest.")
    counts = days[model.outcome].dropna()
    if (counts < 0).any() or (counts % 1).any():
        raise AirwatchError(f"{model.outcome!r} must hold counts: whole numbers from 0.")


def _term(column: pd.Series, form: Form) -> Array:
    if column.dtype.kind != "f" and column.dtype.kind != "i":
        return cross_basis(indicators(column), form)
    values = column.to_numpy(float)
    return cross_basis(form.basis(values)(values), form)


def _calendar(dates: pd.Index, given: pd.Index, used: Mask, model: Model) -> list[Array]:
    numbers = day_numbers(dates)
    columns = [indicators(dates.dayofweek)] if model.weekday else []
    if isinstance(model.season, Form):
        columns.append(model.season.basis(day_numbers(given))(numbers))
    elif model.season:
        curve = season(numbers[used], model.season)
        columns.append(np.zeros((len(dates), curve.shape[1])))
        columns[-1][used] = curve
    return columns


def _regress(columns: Array, outcome: Array, strata: Labels, used: Mask) -> Fit:
    return regress(columns[used], outcome[used], strata=pd.factorize(strata[used])[0])


def _residuals(found: Fit, outcome: Array, used: Mask) -> Array:
    residuals = np.full(len(outcome), np.nan)
    residuals[used] = np.sign(outcome[used] - found.fitted) * np.sqrt(np.abs(found.deviances))
    return residuals


def sensitivity(days: pd.DataFrame, model: Model) -> dict[str, Risk]:
    """Refit with one choice changed at a time. Runs that the data cannot support are left out."""
    runs = {
        f"Season, {df} df a year": replace(model, season=df, case_crossover=False)
        for df in (4, 7, 12)
    }
    runs["Case-crossover"] = replace(model, case_crossover=True)
    runs["With the day before's residual"] = replace(model, autocorrelation=True)
    if model.temperature:
        runs["Temperature over 21 days"] = replace(model, temperature_form=TEMPERATURE_21_DAYS)
        runs["Without temperature"] = replace(model, temperature=None)
    risks = {}
    for name, other in runs.items():
        if other != model:
            with suppress(AirwatchError):
                risks[name] = fit(days, other)
    return risks


def pool(estimates: pd.DataFrame) -> pd.DataFrame:
    """Pool two or more rows of `log_rr` and `se` by random effects (DerSimonian and Laird 1986).

    `i2` is the percentage of their variation that is beyond chance.

    Examples
    --------
    >>> places = pd.DataFrame({"log_rr": np.log([1.01, 1.03]), "se": 0.005})
    >>> pool(places)["rr"].round(2).tolist()
    [1.02]
    """
    from statsmodels.stats.meta_analysis import combine_effects

    logs, variances = estimates["log_rr"].to_numpy(), estimates["se"].to_numpy() ** 2
    if not variances.all():  # The reference value, against itself.
        return ratios(np.zeros(1), np.zeros(1)).assign(i2=0.0)
    with np.errstate(divide="ignore", invalid="ignore"):
        found = combine_effects(logs, variances, method_re="dl")
    # statsmodels lets the variance between places go below zero, where the method sets it to zero.
    if found.tau2 > 0:
        mean, error, i2 = found.mean_effect_re, found.sd_eff_w_re, found.i2
    else:
        mean, error, i2 = found.mean_effect_fe, found.sd_eff_w_fe, 0.0
    return ratios(np.array([mean]), np.array([error])).assign(i2=100 * i2)
