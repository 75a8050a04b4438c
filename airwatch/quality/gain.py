"""Steps in an instrument's gain or offset."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from airwatch.quality.departures import Array, Departures
from airwatch.timeseries.averages import quantile

LENGTHS = (4, 5, 6, 7, 10, 14)  # days since the step
LONE_LENGTH = 10  # without neighbours, a shorter one may be a plume
BASELINE_DAYS = 28
PRIOR_DAYS = 4
MIN_SCORE = 3.0  # standard deviations of the same statistic in the series' past
MIN_STEP = 0.24  # on the log scale, about a quarter
MAX_SCATTER = 2.5  # times the usual; a plume comes and goes, and a gain holds


def find_steps(
    series: Departures, fault_screened: pd.DataFrame
) -> Iterator[tuple[str, int, float]]:
    """Yield the station, the days since its step, and the step's size on the log scale.

    `fault_screened` says which days were free of known faults.
    """
    unexplained = np.where(fault_screened, series.unexplained, np.nan)
    if not np.isfinite(unexplained).any():
        return
    plain = np.where(fault_screened, series.plain, np.nan)
    daily_spread = _robust_sd(unexplained[:-14])
    best = np.zeros((3, unexplained.shape[1]))
    for days in LENGTHS:
        if days < LONE_LENGTH and not series.has_neighbours:
            continue
        steps = _steps(unexplained, days)
        size, plain_size = steps[-1], _steps(plain[-days - BASELINE_DAYS :], days)[-1]
        score = np.abs(size) / np.maximum(_robust_sd(steps[:-14]), 0.02)
        stands_out = (np.abs(size) >= MIN_STEP) & (score >= MIN_SCORE) & (score > best[0])
        if not stands_out.any():
            continue
        recent = pd.DataFrame(unexplained[-days:])
        each_day = (recent - (recent.mean() - size)) / size
        holds = (
            (plain_size * np.sign(size) >= 0.5 * np.abs(size))
            & ((each_day > 0.4).sum() >= 0.8 * each_day.count())
            & (recent.std() <= MAX_SCATTER * np.maximum(daily_spread, 0.05))
        )
        better = holds & stands_out
        best[:, better] = np.stack([score, np.full_like(score, days), size])[:, better]
    for column in np.flatnonzero(best[0]):
        yield series.logs.columns[column], int(best[1, column]), best[2, column]


def _steps(values: Array, days: int) -> Array:
    """Return, for each day, the mean of the last `days` less that of the four weeks before."""
    filled = np.clip(np.nan_to_num(values), -1, 1)
    padding = np.zeros((days + BASELINE_DAYS, values.shape[1]))
    total, count = (np.vstack([padding, a]).cumsum(axis=0) for a in (filled, np.isfinite(values)))

    def window(end: int, length: int) -> tuple[Array, Array]:
        rows = np.arange(len(values)) + len(padding) - end
        return total[rows] - total[rows - length], count[rows] - count[rows - length]

    (recent, seen), (before, known) = window(0, days), window(days, BASELINE_DAYS)
    # Where those weeks are missing, the regression's own expectation of zero stands in.
    step = recent / np.maximum(seen, 1) - before / (known + PRIOR_DAYS)
    return np.where(seen >= max(3, 0.6 * days), step, np.nan)


def _robust_sd(values: Array) -> Array:
    """Return each column's standard deviation from a high percentile, which old faults spare."""
    enough = np.isfinite(values).sum(axis=0) >= 14
    return np.where(enough, quantile(np.abs(values), 0.85) / 1.44, np.nan)


def has_returned(unexplained: pd.Series, fault_screened: pd.Series, onset: int) -> int | None:
    """Return the row from which a series is back at its mean before `onset`, if it is."""
    before = unexplained.where(fault_screened).iloc[:onset].dropna().iloc[-BASELINE_DAYS:].mean()
    since = (unexplained.iloc[onset:] - before).reset_index(drop=True).dropna()
    if len(since) < 6:
        return None
    share = since / since.iloc[:3].mean()
    if not (share.iloc[-3:].mean() < 0.35 or since.iloc[-7:].abs().mean() < 0.1):
        return None
    return onset + int((0.5 - share)[::-1].cumsum().iloc[:-1].idxmax())
