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

PENALTY = 0.1  # in days: enough to settle terms that the data leave open
DAYS_TO_NORMALISE = 365
DAYS_BEFORE, DAYS_AFTER = 56, 7
LEAST_BLOCKS, MOST_BLOCKS = 6, 24
MOST_PLACEBOS = 12
SEASONS_NEED = 1.5  # years, so that a block left out has its season elsewhere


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
    """
    terms = weather_terms(weather, daily.index)
    known = daily.notna().to_numpy() & np.isfinite(terms).all(axis=1)
    if not terms.shape[1] or known.sum() < DAYS_TO_NORMALISE or not daily[known].mean() > 0:
        return daily * np.nan
    values = daily[known]
    time = years(values.index)[:, None]
    slow = SplineTransformer(round(np.ptp(time)) + 2, 1).fit_transform(time)
    passing = np.hstack([terms[known], harmonics(values.index.dayofyear, count=2)])
    model = _fit(np.hstack([passing, slow]), values.to_numpy())
    effect = np.exp(passing @ model.coef_[: passing.shape[1]])
    # By months: dividing a day by a small factor would magnify its error.
    usual = pd.Series(effect / effect.mean(), values.index).groupby(pd.Grouper(freq="MS"))
    return (values / usual.transform("mean")).reindex(daily.index)


def intervention(
    treated: pd.DataFrame,
    controls: pd.DataFrame,
    weather: Mapping[str, pd.Series],
    start: pd.Timestamp,
) -> Effect:
    """Compare the days from `start` with what the days before it predict for them.

    The tables are days by stations, and `controls` may have no column. The interval is set by the
    larger of two placebos: blocks of the days before, each predicted from the rest, and controls,
    each predicted from the others.
    """
    terms = np.hstack([weather_terms(weather, treated.index), np.eye(7)[treated.index.dayofweek]])
    study = _Comparison(treated, controls, terms, start)
    before, after = study.before, study.after
    count = int(np.clip(len(before) // len(after), LEAST_BLOCKS, MOST_BLOCKS))
    blocks = np.array_split(before, count)
    errors = [study.excess(np.setdiff1d(before, block), block) for block in blocks]
    # A shorter period than the blocks is noisier. A longer one is not taken to be steadier.
    variance = np.mean(np.square(errors)) * max(1, len(blocks[0]) / len(after))

    elsewhere = []
    for name in controls.columns[sample(controls.shape[1], MOST_PLACEBOS)]:
        with suppress(TooLittleHistory):
            if (others := controls.drop(columns=name)).shape[1]:
                placebo = _Comparison(controls[[name]], others, terms, start)
                elsewhere.append(placebo.excess(placebo.before, placebo.after))
    if elsewhere:
        # The drifts of single stations partly cancel in a group's mean.
        groups = 1 / treated.shape[1] + 1 / controls.shape[1]
        single = 1 + 1 / (controls.shape[1] - 1)
        variance = max(variance, np.mean(np.square(elsewhere)) * groups / single)

    change, error = study.excess(before, after), np.sqrt(variance) + 1e-9
    reach = stats.t.ppf(0.975, count - 1) * error
    known = np.r_[before, after]
    daily = {"observed": study.values[known], "expected": study.predict(before, known)}
    middle, lower, upper = np.expm1([change, change - reach, change + reach]).tolist()
    p_value = float(2 * stats.t.sf(abs(change) / error, count - 1))
    return Effect(middle, lower, upper, p_value, pd.DataFrame(daily, treated.index[known]))


class _Comparison:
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
        if -time[self.before[0]] >= SEASONS_NEED:
            terms = np.column_stack([terms, harmonics(days.dayofyear, count=2), time])
        elif not controls.shape[1]:
            raise TooLittleHistory(
                "Without control stations, a change can be told from the seasons only with 18 "
                "months of data before it. Name controls, or give an earlier `start=`."
            )
        self.design = terms

    def predict(self, seen: Labels, wanted: Labels) -> Array:
        model = _fit(self.design[seen], self.values[seen])
        return np.asarray(model.predict(self.design[wanted]) * self.values[seen].clip(0).mean())

    def excess(self, seen: Labels, wanted: Labels) -> float:
        """Return the log ratio of what was observed on some days to what others predict."""
        ratio = self.values[wanted].sum() / self.predict(seen, wanted).sum()
        return float(np.log(max(ratio, 1e-3)))


def pooled(table: pd.DataFrame, baseline: Array | slice = slice(None)) -> pd.Series:
    """Return the stations' mean, unmoved by a high or low station that comes or goes.

    Each station's level is its ratio to the others, on the rows of the `baseline` that it has.
    """
    present, values = table.notna().to_numpy(float), np.nan_to_num(table.to_numpy(float))
    seen, base = present[baseline], values[baseline]
    level = np.ones(table.shape[1])
    for _ in range(10):
        common = means(base.sum(axis=1), seen @ level, np.zeros(len(base)))
        level = means(base.sum(axis=0), common @ seen, np.zeros(len(level))).clip(0)
    usual = level.sum() / max(np.count_nonzero(level), 1)
    common = means(values @ (level > 0), present @ level, np.full(len(table), np.nan))
    return pd.Series(common * usual, table.index)


def _fit(design: Array, values: Array) -> PoissonRegressor:
    """Fit values as multiples of their mean."""
    values = values.clip(0)
    model = PoissonRegressor(alpha=PENALTY / len(values), solver="newton-cholesky")
    return model.fit(design, values / values.mean())
