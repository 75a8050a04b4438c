"""What the air would have been in average weather, or had an intervention not been made.

Both are log-linear models of daily means, fitted by Poisson quasi-likelihood, so that effects
multiply and totals are unbiased.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import PoissonRegressor
from sklearn.preprocessing import SplineTransformer

from airwatch.errors import TooLittleHistory
from airwatch.patterns.arrays import Array, Labels, means, sample
from airwatch.patterns.trends import years
from airwatch.timeseries.harmonics import harmonics

PENALTY = 0.1  # in days: a ridge penalty, for terms that the data do not determine
DAYS_TO_NORMALISE = 365
DAYS_BEFORE, DAYS_AFTER = 56, 7
MIN_BLOCKS, MAX_BLOCKS = 6, 24
MAX_PLACEBOS = 12
MIN_YEARS_FOR_SEASON = 1.5  # years, so that a block left out has its season elsewhere


@dataclass(frozen=True)
class Effect:
    """The `change` as a share of what was expected, and its 95 % interval.

    `daily` has the `observed` and `expected` means before and after.
    """

    change: float
    lower: float
    upper: float
    p_value: float
    daily: pd.DataFrame


def weather_terms(weather: Mapping[str, pd.Series], days: pd.DatetimeIndex) -> Array:
    """Return days by terms: curves of each day's weather and the day before's, NaN on days without.

    What is measured on under half of the days is left out.
    """
    terms = [np.empty((len(days), 0))]
    for name, series in weather.items():
        today = series.reindex(days)
        if today.count() < len(days) / 2 or today.nunique() < 2:
            continue
        for values in (today, today.shift(1, "D").reindex(days).fillna(today)):
            if name == "wind_direction":
                terms.append(np.nan_to_num(harmonics(values, period=360, count=2)))
            else:
                # Ranks, so that one storm or a change of unit cannot bend the curve.
                ranks = values.rank(pct=True).to_numpy()[:, None]
                curve = SplineTransformer(3, 2, include_bias=False).fit([[0], [1]])
                terms.append(curve.transform(np.nan_to_num(ranks)) + 0 * ranks)
    return np.hstack(terms)


def normalise(daily: pd.Series, weather: Mapping[str, pd.Series]) -> pd.Series:
    """Return daily means, each divided by the effect of its month's weather and season.

    A slow curve of time is fitted beside the weather and left in, so that the weather is not
    credited with a trend. The result is all NaN without a year of days that have weather.

    Parameters
    ----------
    daily
        Daily means in µg/m³, indexed by day.
    weather
        Daily series by parameter, in any unit. `wind_direction` is in degrees.

    Returns
    -------
    pandas.Series
        The daily means in average weather, in µg/m³.

    Examples
    --------
    >>> days = pd.date_range("2023-01-01", periods=730)
    >>> wind = pd.Series(np.random.default_rng(0).uniform(1, 3, 24)[np.arange(730) // 31], days)
    >>> no2 = 60 / wind
    >>> bool(normalise(no2, {"wind_speed": wind}).std() < no2.std())
    True
    """
    terms = weather_terms(weather, daily.index)
    known = daily.notna().to_numpy() & np.isfinite(terms).all(axis=1)
    if not terms.shape[1] or known.sum() < DAYS_TO_NORMALISE or not daily[known].mean() > 0:
        return daily * np.nan
    values = daily[known]
    time = years(values.index)[:, None]
    slow = SplineTransformer(round(np.ptp(time)) + 2, 1).fit_transform(time)
    short_term = np.hstack([terms[known], harmonics(values.index.dayofyear, count=2)])
    model = _fit(np.hstack([short_term, slow]), values.to_numpy())
    effect = np.exp(short_term @ model.coef_[: short_term.shape[1]])
    # By months: dividing a day by a small factor would magnify its error.
    usual = pd.Series(effect / effect.mean(), values.index).groupby(pd.Grouper(freq="MS"))
    return (values / usual.transform("mean")).reindex(daily.index)


def intervention(
    treated: pd.DataFrame,
    controls: pd.DataFrame,
    weather: Mapping[str, pd.Series],
    start: pd.Timestamp,
) -> Effect:
    """Estimate an intervention's effect, against what the days before it predict.

    The interval is set by the larger of two placebo tests: blocks of the days before, each
    predicted from the rest, and controls, each predicted from the others.

    Parameters
    ----------
    treated, controls
        Daily means in µg/m³, as days by stations. `controls` may have no column.
    weather
        Daily series by parameter.
    start
        The first day of the intervention.

    Returns
    -------
    Effect
        The change as a fraction: -0.2 is a fall of 20 %.

    Examples
    --------
    >>> days = pd.date_range("2024-01-01", periods=120)
    >>> park = pd.DataFrame({"park": np.random.default_rng(0).gamma(9, 3, 120)}, days)
    >>> road = 2 * park
    >>> road.loc["2024-04-01":] *= 0.8
    >>> round(intervention(road, park, {}, pd.Timestamp("2024-04-01")).change, 2)
    -0.2
    """
    terms = np.hstack([weather_terms(weather, treated.index), np.eye(7)[treated.index.dayofweek]])
    study = _Counterfactual(treated, controls, terms, start)
    before, after = study.before, study.after
    count = int(np.clip(len(before) // len(after), MIN_BLOCKS, MAX_BLOCKS))
    blocks = np.array_split(before, count)
    errors = [study.log_ratio(np.setdiff1d(before, block), block) for block in blocks]
    # A shorter period than the blocks is noisier. A longer one is not taken to be steadier.
    variance = np.mean(np.square(errors)) * max(1, len(blocks[0]) / len(after))

    placebo_effects = []
    for name in controls.columns[sample(controls.shape[1], MAX_PLACEBOS)]:
        with suppress(TooLittleHistory):
            if (others := controls.drop(columns=name)).shape[1]:
                placebo = _Counterfactual(controls[[name]], others, terms, start)
                placebo_effects.append(placebo.log_ratio(placebo.before, placebo.after))
    if placebo_effects:
        # The drifts of single stations partly cancel in a group's mean.
        groups = 1 / treated.shape[1] + 1 / controls.shape[1]
        single = 1 + 1 / (controls.shape[1] - 1)
        variance = max(variance, np.mean(np.square(placebo_effects)) * groups / single)

    change, error = study.log_ratio(before, after), np.sqrt(variance) + 1e-9
    half_width = stats.t.ppf(0.975, count - 1) * error
    known = np.r_[before, after]
    daily = {"observed": study.values[known], "expected": study.predict(before, known)}
    middle, lower, upper = np.expm1([change, change - half_width, change + half_width]).tolist()
    p_value = float(2 * stats.t.sf(abs(change) / error, count - 1))
    return Effect(middle, lower, upper, p_value, pd.DataFrame(daily, treated.index[known]))


class _Counterfactual:
    """Some stations' daily means, what predicts them, and the usable days `before` and `after`."""

    def __init__(
        self, treated: pd.DataFrame, controls: pd.DataFrame, terms: Array, start: pd.Timestamp
    ) -> None:
        days = treated.index
        earlier = days < start
        self.values = pooled(treated, earlier).to_numpy()
        if controls.shape[1]:
            others = pooled(controls, earlier)
            terms = np.column_stack([terms, np.log(others.clip(lower=others.mean() / 20))])
        known = np.isfinite(self.values) & np.isfinite(terms).all(axis=1)
        self.before, self.after = np.flatnonzero(known & earlier), np.flatnonzero(known & ~earlier)
        if len(self.before) < DAYS_BEFORE or len(self.after) < DAYS_AFTER:
            raise TooLittleHistory(
                f"This needs {DAYS_BEFORE} days with data before {start:%Y-%m-%d} and {DAYS_AFTER} "
                f"from then on. Check the date, the period and the stations."
            )
        time = years(days) - years(days)[self.before[-1]]
        if -time[self.before[0]] >= MIN_YEARS_FOR_SEASON:
            terms = np.column_stack([terms, harmonics(days.dayofyear, count=2), time])
        elif not controls.shape[1]:
            raise TooLittleHistory(
                "Without control stations, a change can be told from the seasons only with 18 "
                "months of data before it. Name controls, or give an earlier `start=`."
            )
        self.design = terms

    def predict(self, training: Labels, wanted: Labels) -> Array:
        model = _fit(self.design[training], self.values[training])
        return np.asarray(model.predict(self.design[wanted]) * self.values[training].clip(0).mean())

    def log_ratio(self, training: Labels, wanted: Labels) -> float:
        """Return the log ratio of what was observed on some days to what others predict."""
        ratio = self.values[wanted].sum() / self.predict(training, wanted).sum()
        return float(np.log(max(ratio, 1e-3)))


def pooled(table: pd.DataFrame, baseline: Array | slice = slice(None)) -> pd.Series:
    """Return the stations' mean, unmoved by a high or low station that comes or goes.

    Each station's factor is its ratio to the others, on the rows of the `baseline` that it has.
    """
    present, values = table.notna().to_numpy(float), np.nan_to_num(table.to_numpy(float))
    training, base = present[baseline], values[baseline]
    station_factor = np.ones(table.shape[1])
    for _ in range(10):
        common = means(base.sum(axis=1), training @ station_factor, np.zeros(len(base)))
        station_factor = means(
            base.sum(axis=0), common @ training, np.zeros(len(station_factor))
        ).clip(0)
    usual = station_factor.sum() / max(np.count_nonzero(station_factor), 1)
    common = means(
        values @ (station_factor > 0), present @ station_factor, np.full(len(table), np.nan)
    )
    return pd.Series(common * usual, table.index)


def _fit(design: Array, values: Array) -> PoissonRegressor:
    """Fit values as multiples of their mean."""
    values = values.clip(0)
    model = PoissonRegressor(alpha=PENALTY / len(values), solver="newton-cholesky")
    return model.fit(design, values / values.mean())
