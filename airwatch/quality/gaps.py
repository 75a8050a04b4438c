"""Estimates for missing values, for models and studies. They are never readings."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import fft, ndimage

from airwatch.spatial.neighbours import nearest
from airwatch.timeseries.harmonics import harmonics

Array = NDArray[np.float64]
Method = Literal["neighbours", "mice"]

LONGEST = {"hours": 72, "days": 7}  # gap that is filled by default
MIN_VALUES = 24  # values that a station needs
NEIGHBOURS = 12
MICE_NEIGHBOURS = 20
RIDGE = 20.0  # in rows: how firmly weights are held to an even share
SEASONAL_RIDGE = 100.0  # and a season's weights to those of the whole period
ROWS_PER_WEIGHT = 8.0  # rows that each weight uses up, adjacent rows being alike


@dataclass(frozen=True)
class Filled:
    """Tables of the given shape. `uncertainty` is a standard error, and NaN where not `filled`."""

    values: pd.DataFrame
    filled: pd.DataFrame
    uncertainty: pd.DataFrame


def fill_gaps(
    table: pd.DataFrame,
    method: Method = "neighbours",
    longest: int | None = None,
    *,
    signed: bool = False,
) -> Filled:
    """Fill the gaps of up to `longest` rows that have a value before and after them.

    Parameters
    ----------
    table
        Hours by stations, or days by stations on an index without a zone. No row is left out.
    method
        "neighbours" regresses a station on those most like it, and carries its departure from them
        across the gap by kriging in time. "mice" is chained equations over stations.
    signed
        Whether values go below zero, as temperatures do. Concentrations do not.

    Returns
    -------
    Filled
        Values and standard errors in the unit of `table`.

    Examples
    --------
    >>> hours = pd.date_range("2024-01-01", periods=72, freq="h", tz="UTC")
    >>> table = pd.DataFrame({"park": 20.0}, hours)
    >>> table.iloc[30:32] = np.nan
    >>> fill_gaps(table).values["park"].iloc[30:32].round().tolist()
    [20.0, 20.0]
    """
    daily = len(table) > 1 and table.index[1] - table.index[0] > pd.Timedelta(hours=1)
    longest = LONGEST["days" if daily else "hours"] if longest is None else longest
    values = table.to_numpy(float).T.copy()
    error = np.full(values.shape, np.nan)
    known = np.isfinite(values)
    enough = known.sum(axis=1) >= MIN_VALUES
    wanted = np.zeros(values.shape, bool)
    for n in np.flatnonzero(enough):
        wanted[n, _gaps(known[n], longest)[0]] = True
    if wanted.any():
        given = np.where(known, values, np.nan)[enough]
        if method == "mice":
            estimate, spread = _mice(given)
        else:
            estimate, spread = _from_neighbours(given, 1 if daily else 24, longest, signed)
        values[wanted] = np.maximum(estimate[wanted[enough]], -np.inf if signed else 0)
        error[wanted] = spread[wanted[enough]]
    return Filled(*(pd.DataFrame(a.T, table.index, table.columns) for a in (values, wanted, error)))


def _gaps(known: NDArray[np.bool_], longest: int) -> tuple[NDArray[np.intp], ...]:
    """Return the rows in gaps that may be filled, and the known rows before and after each."""
    have, missing = np.flatnonzero(known), np.flatnonzero(~known)
    following = np.searchsorted(have, missing)
    inside = (following > 0) & (following < len(have))
    before, after = have[following[inside] - 1], have[following[inside]]
    short = after - before - 1 <= longest
    return missing[inside][short], before[short], after[short]


def _mice(values: Array) -> tuple[Array, Array]:
    """Chained equations (van Buuren and Groothuis-Oudshoorn 2011), as scikit-learn has them."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    imputer = IterativeImputer(n_nearest_features=MICE_NEIGHBOURS, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        estimate = imputer.fit_transform(values.T).T

    # The error is that of a normal distribution, given the stations that did report at the time.
    scale = np.nanstd(values, axis=1)
    scores = estimate - estimate.mean(axis=1, keepdims=True)
    scores /= np.maximum(scores.std(axis=1, keepdims=True), 1e-12)
    stations, rows = values.shape
    precision = np.linalg.inv((scores @ scores.T + stations * np.eye(stations)) / (rows + stations))
    patterns, pattern = np.unique(np.isnan(values), axis=1, return_inverse=True)
    error = np.zeros(patterns.shape)
    for n, out in enumerate(patterns.T):
        error[out, n] = scale[out] * np.sqrt(np.linalg.inv(precision[np.ix_(out, out)]).diagonal())
    return estimate, error[:, pattern]


def _from_neighbours(values: Array, day: int, longest: int, signed: bool) -> tuple[Array, Array]:
    """Return estimates and standard errors for stations by rows, with `day` rows to a day."""
    # Errors grow with the concentration, and square roots even them out.
    roots = values if signed else np.sqrt(np.maximum(values, 0))
    usual = np.array([_daily_cycle(row, day) for row in roots])
    scale = np.maximum(np.nanstd(roots - usual, axis=1, keepdims=True), 1e-9)
    scores = (roots - usual) / scale
    known = np.isfinite(scores)
    unplaced = pd.DataFrame(columns=["latitude", "longitude"])
    groups = nearest(pd.DataFrame(scores.T), unplaced, NEIGHBOURS)

    # A first guess from the neighbours' mean lets each station serve as a neighbour at all times.
    guess, guess_variance = np.empty_like(scores), np.empty_like(scores)
    for n, group in enumerate(groups):
        guess[n], guess_variance[n] = _first_guess(scores[n], scores[group], day, longest)
    estimate, variance = guess.copy(), guess_variance.copy()
    for n, group in enumerate(groups):
        well_covered = 2 * known[group].sum(axis=0) > len(group)
        fitted = known[n] & well_covered
        if fitted.sum() < max(MIN_VALUES, 5 * len(group)) or known[n].all():
            continue
        own = np.where(fitted, scores[n], np.nan)
        better, spread = _regress(own, guess[group], guess_variance[group], day, longest)
        # Where most neighbours are out as well, the first guess stands.
        estimate[n, well_covered], variance[n, well_covered] = (
            better[well_covered],
            spread[well_covered],
        )

    mean, variance = usual + scale * estimate, scale**2 * variance
    if signed:
        return mean, np.sqrt(variance)
    mean = np.maximum(mean, 0)
    return mean**2 + variance, np.sqrt(4 * mean**2 * variance + 2 * variance**2)


def _daily_cycle(series: Array, day: int) -> Array:
    """Return the mean at each row's hour, drawn towards the overall mean where hours are few."""
    known = np.isfinite(series)
    hour, mean = np.arange(len(series)) % day, series[known].mean()
    total = np.bincount(hour[known], series[known] - mean, day)
    return np.asarray(mean + (total / (np.bincount(hour[known], minlength=day) + 10))[hour])


def _first_guess(own: Array, others: Array, day: int, longest: int) -> tuple[Array, Array]:
    """Return a whole series and its variance, from the neighbours' mean or else from itself."""
    alone, guess_variance = _krige_gaps(own, day, longest)
    count = np.isfinite(others).sum(axis=0)
    signal = np.nansum(others, axis=0) / np.where(count, count, np.nan)
    both = np.isfinite(own + signal)
    if both.sum() < MIN_VALUES:
        return alone, guess_variance
    centred = signal - signal[both].mean()
    slope = centred[both] @ own[both] / (centred[both] @ centred[both] + 1)
    expected = own[both].mean() + slope * centred
    departure, variance = _krige_gaps(own - expected, day, longest)
    use = (count > 0) & (variance < guess_variance)
    return np.where(use, expected + departure, alone), np.where(use, variance, guess_variance)


def _regress(
    own: Array, others: Array, guess_variance: Array, day: int, longest: int
) -> tuple[Array, Array]:
    """Return a series and its variance, from neighbours whose own variance is `guess_variance`."""
    rows, fitted = np.arange(len(own)), np.isfinite(own)
    cycle = list(harmonics(rows, day, 2).T) if day > 1 else []
    # Air reaches one station before another, so the rows before and after count too.
    changes = [others[:, np.clip(rows + lag, 0, len(own) - 1)] - others for lag in (-1, 1)]
    changes.append(ndimage.uniform_filter1d(others, 7) - others)
    inputs = np.vstack([others, *changes, np.ones(len(own)), *cycle])
    x, y = inputs * fitted, np.nan_to_num(own)
    identity = np.eye(len(inputs))
    even = np.zeros(len(inputs))
    even[: len(others)] = 1 / len(others)
    weights = np.linalg.solve(x @ x.T + RIDGE * identity, x @ y + RIDGE * even)
    expected = weights @ inputs

    # The weights shift with the season. Overlapping windows each adjust them, and are blended.
    left, width = y - expected * fitted, 30 * day if day > 1 else 180
    for centre in range(0, len(own) + width, width):
        near = slice(max(0, centre - width), centre + width)
        share = 1 - np.abs(rows[near] - centre) / width
        weighted = x[:, near] * share
        shift = np.linalg.solve(
            weighted @ x[:, near].T + SEASONAL_RIDGE * identity, weighted @ left[near]
        )
        expected[near] += share * (shift @ inputs[:, near])

    departure, variance = _krige_gaps(own - expected, day, longest)
    variance *= 1 + ROWS_PER_WEIGHT * len(inputs) / fitted.sum()
    borrowed = (weights[: len(others)] @ np.sqrt(guess_variance)) ** 2
    return expected + departure, variance + borrowed


def _krige_gaps(series: Array, day: int, longest: int) -> tuple[Array, Array]:
    """Krige the gaps of a series with mean zero, and return it whole, with its variance.

    Each estimate rests on the values at the gap's two edges, and at its hour on the days around.
    """
    known = np.isfinite(series)
    whole = np.where(known, series, 0)
    usual = max(whole @ whole / known.sum(), 1e-12)
    # Errors are larger in unsettled weeks.
    width = 4 * max(day, 7) + 1
    power, share = (ndimage.uniform_filter1d(a, width) for a in (whole**2, known * 1.0))
    variance = np.where(known, 0, (np.maximum(power, 0) + usual / 4) / (share + 1 / 4))

    rows, before, after = _gaps(known, longest)
    edge = np.array([0, 1, 3, 8])
    around = max(day, 7) * np.array([-2, -1, 1, 2])
    correlation = _autocorrelation(whole, known, min(longest, len(series)) + 4 * max(day, 7) + 20)
    points = np.c_[before[:, None] - edge, after[:, None] + edge, rows[:, None] + around]
    inside = np.clip(points, 0, len(series) - 1)
    usable = known[inside] & (inside == points)
    neighbour_quantile = correlation[np.abs(points[:, :, None] - points[:, None, :])]
    neighbour_quantile = neighbour_quantile * (
        usable[:, :, None] & usable[:, None, :]
    ) + 1e-3 * np.eye(points.shape[1])
    towards = correlation[np.abs(points - rows[:, None])] * usable
    weights = np.linalg.solve(neighbour_quantile, towards[..., None])[..., 0]
    whole[rows] = (weights * whole[inside]).sum(axis=1)
    variance[rows] *= np.maximum(1 - (weights * towards).sum(axis=1), 1e-3)
    return whole, variance


def _autocorrelation(series: Array, known: NDArray[np.bool_], lags: int) -> Array:
    """Return a valid autocorrelation at lags from 0, for a series with zeros in its gaps."""
    size = fft.next_fast_len(len(series) + 2 * lags, real=True)
    spectra = np.abs(fft.rfft([series, known * 1.0], size)) ** 2
    products, pairs = fft.irfft(spectra, size)[:, : 2 * lags]
    covariance = products / (pairs + 1)
    covariance[lags:] *= np.linspace(1, 0, lags)
    # Estimated lag by lag, it may imply negative power at some frequency, which no series has.
    covariance = fft.idct(np.maximum(fft.dct(covariance, 1), 1e-12), 1)
    return np.asarray(covariance[:lags] / covariance[0])
