"""Positive matrix factorisation: samples as sums of sources, each value weighed by its uncertainty.

Paatero and Tapper (1994), doi:10.1002/env.3170050203. scikit-learn's NMF takes no weights.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from airwatch.errors import AirwatchError
from airwatch.patterns.arrays import Array
from airwatch.patterns.sampling import block_resample

OUTLIER_RESIDUAL = (
    4.0  # uncertainties from the fit, past which a robust fit stops squaring a residual
)
MAX_STEPS, CHECK_EVERY, TOLERANCE = 5000, 20, 1e-5
MIN_MAPPING_CORRELATION = (
    0.6  # the least correlation between a resampled factor's series and the original's
)
TINY = 1e-30


@dataclass(frozen=True)
class Apportionment:
    """The best start's factors, largest first.

    Attributes
    ----------
    profiles, lower, upper
        Factors by species: the mean concentration that each gives, and its 90 % bootstrap interval.
    contributions
        Samples by factors, with a mean of 1.
    residuals
        Samples by species, in uncertainties.
    starts
        Each start's `q_true`, `q_robust` and whether it `converged`, best first.
    bootstrap_mapping_rate
        The share of the bootstrap runs in which each factor came back.
    """

    profiles: pd.DataFrame
    contributions: pd.DataFrame
    residuals: pd.DataFrame
    starts: pd.DataFrame
    q_expected: int
    lower: pd.DataFrame
    upper: pd.DataFrame
    bootstrap_mapping_rate: pd.Series


def apportion(
    values: pd.DataFrame,
    uncertainties: pd.DataFrame,
    factors: int,
    starts: int = 20,
    resamples: int = 50,
    robust: bool = False,
    seed: int = 0,
) -> Apportionment:
    """Apportion species to sources by positive matrix factorisation.

    Parameters
    ----------
    values, uncertainties
        Samples, in time order, by species, in one unit such as µg/m³. NaN has no weight.
    factors
        The number of sources.
    starts
        Random starts, of which the best is kept.
    resamples
        Block-bootstrap refits, for the intervals.
    robust
        Whether to lower the weight of residuals over 4 uncertainties.

    Returns
    -------
    Apportionment
        Profiles in the unit of `values`.

    Examples
    --------
    >>> strengths = np.random.default_rng(0).gamma(1, 1, (60, 2))
    >>> values = pd.DataFrame(strengths @ [[8, 4, 0, 1], [0, 1, 3, 2]], columns=list("abcd"))
    >>> found = apportion(values, assumed_uncertainties(values), 2, starts=2, resamples=2)
    >>> found.profiles.idxmax(axis=1).tolist()
    ['a', 'c']
    """
    known = (values.notna() & uncertainties.notna()).to_numpy(bool)
    samples, species = values.shape
    if (uncertainties.to_numpy()[known] <= 0).any():
        raise AirwatchError("Every uncertainty must be above zero.")
    q_expected = int(known.sum()) - factors * (samples + species - factors)
    if factors >= min(samples, species) or q_expected <= 0:
        raise AirwatchError(
            f"{samples} samples of {species} species cannot determine {factors} factors. "
            "Ask for fewer, or add species."
        )
    # In units of each species' usual uncertainty, so that a start does not depend on the units.
    unit = uncertainties.median().fillna(1).to_numpy()
    x = np.where(known, values / unit, 0)
    weights = np.where(known, (uncertainties / unit) ** -2.0, 0)

    random = np.random.default_rng(seed)
    fits, scores = [], []
    for _ in range(starts):
        g = random.uniform(0, 2, (factors, samples))
        f = random.uniform(0, 2 / factors, (factors, species)) * np.abs(x).mean(axis=0)
        g, f, converged = _solve(x, weights, g, f, robust)
        fits.append((g, f))
        scaled_residuals = np.abs(x - g.T @ f) * np.sqrt(weights)
        # Q(robust) as the US EPA's programs report it.
        scores.append(
            (
                (scaled_residuals**2).sum(),
                (scaled_residuals * np.minimum(scaled_residuals, OUTLIER_RESIDUAL)).sum(),
                converged,
            )
        )
    table = pd.DataFrame(scores, columns=["q_true", "q_robust", "converged"])
    table = table.sort_values("q_robust" if robust else "q_true")
    g, f = fits[table.index[0]]
    order = np.argsort(-(f @ unit))
    g, f = g[order], f[order]

    bootstrapped = _bootstrap(x, weights, g, f, robust, resamples, random) * unit
    names = pd.RangeIndex(1, factors + 1, name="factor")
    runs = pd.DataFrame(
        bootstrapped.reshape(-1, species), np.tile(names, resamples), values.columns
    )
    lower, upper = (runs.groupby(level=0).quantile(q).reindex(names) for q in (0.05, 0.95))
    residuals = np.where(known, (x - g.T @ f) * np.sqrt(weights), np.nan)
    return Apportionment(
        pd.DataFrame(f * unit, names, values.columns),
        pd.DataFrame(g.T, values.index, names),
        pd.DataFrame(residuals, values.index, values.columns),
        table.reset_index(drop=True),
        q_expected,
        lower,
        upper,
        runs.iloc[:, 0].notna().groupby(level=0).mean().reindex(names),
    )


def assumed_uncertainties(values: pd.DataFrame) -> pd.DataFrame:
    """Return a tenth of each value and a tenth of its species' mean, added in quadrature."""
    return ((values**2 + values.abs().mean() ** 2) ** 0.5 / 10).clip(lower=1e-9)


def _bootstrap(
    x: Array,
    weights: Array,
    g: Array,
    f: Array,
    robust: bool,
    resamples: int,
    random: np.random.Generator,
) -> Array:
    """Return runs by factors by species, with NaN where a factor did not come back."""
    profiles = np.full((resamples, *f.shape), np.nan)
    for run in profiles:
        rows = block_resample(len(x), random)
        new_g, new_f, _ = _solve(x[rows], weights[rows], g[:, rows], f, robust)
        with np.errstate(invalid="ignore", divide="ignore"):
            correlation = np.nan_to_num(np.corrcoef(g[:, rows], new_g)[: len(g), len(g) :])
        old, new = linear_sum_assignment(correlation, maximize=True)
        same = correlation[old, new] >= MIN_MAPPING_CORRELATION
        run[old[same]] = new_f[new[same]]
    return profiles


def _solve(x: Array, weights: Array, g: Array, f: Array, robust: bool) -> tuple[Array, Array, bool]:
    """Improve contributions and profiles in turn, with momentum while Q keeps falling.

    Both have a row for each factor. After Ang and Gillis (2019), doi:10.1162/neco_a_01157.
    """
    q = checked = _q(x, weights, g, f, robust)
    ahead_g, ahead_f, momentum, converged = g, f, 0.5, False
    w, wx = weights, weights * x
    for step in range(1, MAX_STEPS + 1):
        if robust:
            scaled_residuals = np.abs(x - g.T @ f) * np.sqrt(weights)
            w = weights * OUTLIER_RESIDUAL / np.maximum(scaled_residuals, OUTLIER_RESIDUAL)
            wx = w * x
        new_g = _descend(ahead_g, ahead_f, w.T, wx.T)
        ahead_g = np.maximum(new_g + momentum * (new_g - g), 0)
        new_f = _descend(ahead_f, ahead_g, w, wx)
        if (new_q := _q(x, weights, ahead_g, new_f, robust)) <= q:
            ahead_f = np.maximum(new_f + momentum * (new_f - f), 0)
            g, f, q, momentum = ahead_g, new_f, new_q, min(momentum * 1.05 + 0.01, 0.95)
        else:
            ahead_g, ahead_f, momentum = g, f, momentum / 1.5
        if step % CHECK_EVERY == 0:
            if converged := checked - q <= TOLERANCE * max(q, 1):
                break
            checked = q
    size = np.maximum(g.mean(axis=1, keepdims=True), TINY)
    return g / size, f * size, converged


def _descend(free: Array, fixed: Array, w: Array, wx: Array) -> Array:
    """Take two rounds of coordinate descent on every column's weighted least squares at once."""
    factors = len(free)
    gram = ((fixed[:, None] * fixed).reshape(factors**2, -1) @ w).reshape(factors, factors, -1)
    target, free = fixed @ wx, free.copy()
    for k in [*range(factors)] * 2:
        step = (target[k] - np.einsum("ln,ln->n", gram[k], free)) / (gram[k, k] + TINY)
        np.maximum(free[k] + step, 0, out=free[k])
    return free


def _q(x: Array, weights: Array, g: Array, f: Array, robust: bool) -> float:
    squares = weights * (x - g.T @ f) ** 2
    if robust:  # Huber's loss, which the reweighting in `_solve` lowers
        squares -= np.maximum(np.sqrt(squares) - OUTLIER_RESIDUAL, 0) ** 2
    return float(squares.sum())
