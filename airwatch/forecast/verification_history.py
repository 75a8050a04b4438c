"""Each candidate's out-of-sample errors on recent days.

They select the published candidate, and give its scores, prediction interval and probabilities.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from airwatch.forecast.candidates import BASELINES, CANDIDATES, FITTED
from airwatch.forecast.feature_matrix import LEADS, TRACE, FeatureMatrix
from airwatch.forecast.windows import Array

DAYS_KEPT = 180
INTERVAL_DAYS = 60  # fewer, so that the interval follows the season
TAIL = 0.05  # on each side of a 90 % interval
MIN_INTERVAL_DAYS = 20  # with fewer, no error marks a tail of one in twenty
ERRORS_KEPT = 12  # errors kept of each day and lead, however many stations there are
MIN_T_STATISTIC = 4.0  # high, since the errors of successive days are correlated
# The quantiles that describe the relative errors, and their values until enough are known.
QUANTILES = np.r_[0.002, 0.01, 0.025, np.arange(1, 20) / 20, 0.975, 0.99, 0.998]
LOW, HIGH = np.searchsorted(QUANTILES, [TAIL - 1e-9, 1 - TAIL - 1e-9])
DEFAULT_ERRORS = np.interp(
    QUANTILES, [0, TAIL, 0.25, 0.5, 0.75, 1 - TAIL, 1], [-1.5, -1, -0.3, 0, 0.4, 1.5, 3]
)
ENTRY = np.dtype(
    [
        ("day", "datetime64[D]"),  # that was forecast
        ("lead", np.int8),
        ("rows", np.int16),
        ("with_interval", np.int16),  # rows for which earlier errors gave an interval
        ("covered", np.int16, len(CANDIDATES)),
        ("squared_errors", np.float64, len(CANDIDATES)),  # summed over the rows
        ("errors", np.float16, (len(CANDIDATES), ERRORS_KEPT)),  # relative
    ]
)


@dataclass(frozen=True)
class VerificationHistory:
    """One entry for each day and lead that has been verified, oldest first."""

    entries: NDArray[Any] = field(default_factory=lambda: np.empty(0, ENTRY))

    @property
    def days(self) -> int:
        return len(np.unique(self.entries["day"]))

    def extended(
        self, matrix: FeatureMatrix, forecasts: Array, data_cutoff: int
    ) -> "VerificationHistory":
        """Add the days that it lacks. Coverage is of the interval that each had when issued."""
        error, days = matrix.observed - forecasts, matrix.valid_days
        relative = np.clip(error / _error_scale(forecasts, matrix.mean_28d), -1000, 1000)
        new = np.isfinite(matrix.observed) & ~np.isin(days, self.entries["day"])
        if not new.any():
            return self

        entries = self.entries
        for day in np.unique(days[new]):
            added = []
            for column, lead in enumerate(LEADS):
                rows = np.flatnonzero(new[:, column] & (days[:, column] == day))
                if not len(rows):
                    continue
                errors = np.sort(relative[:, rows, column])
                known = entries["day"] <= day - (lead - data_cutoff // 24)
                past = entries["errors"][known & (entries["lead"] == lead)]
                with_interval = len(rows) * (len(past) >= MIN_INTERVAL_DAYS)
                ranked = _error_quantiles(past)
                inside = (ranked[:, [LOW]] <= errors) & (errors <= ranked[:, [HIGH]])
                covered = np.minimum(with_interval, inside.sum(axis=1))
                squared_errors = (error[:, rows, column] ** 2).sum(axis=1)
                kept = errors[
                    :, ((np.arange(ERRORS_KEPT) + 0.5) * len(rows) / ERRORS_KEPT).astype(int)
                ]
                added.append((day, lead, len(rows), with_interval, covered, squared_errors, kept))
            entries = np.concatenate([entries, np.array(added, ENTRY)], dtype=ENTRY)
        return VerificationHistory(
            entries[np.isin(entries["day"], np.unique(entries["day"])[-DAYS_KEPT:])]
        )

    def choose(self, current: str, lead: int) -> str:
        """Return the candidate for a lead: the best of the baselines, `current` and a challenger.

        An ensemble member displaces another fitted model only if it is significantly better.
        """
        by_day = self.entries["squared_errors"][self.entries["lead"] == lead]
        squared_errors = dict(zip(CANDIDATES, by_day.T, strict=True))
        incumbent = current if current in FITTED else "ensemble"

        def clearly_better(name: str) -> bool:
            gain = squared_errors[incumbent] - squared_errors[name]
            return bool(gain.mean() > MIN_T_STATISTIC * gain.std() / np.sqrt(len(gain)))

        rivals = [*BASELINES, incumbent, "ensemble", *filter(clearly_better, FITTED)]
        return min(rivals, key=lambda name: squared_errors[name].sum())

    def quantiles(self, published: Sequence[str], forecast: Array, mean_28d: Array) -> Array:
        """Return the `QUANTILES` in µg/m³ of forecasts that are given as rows by leads."""
        errors = self.entries["errors"][:, :, None]
        ranked = np.vstack(
            [
                _error_quantiles(errors[self.entries["lead"] == lead, CANDIDATES.index(name)])
                for lead, name in zip(LEADS, published, strict=True)
            ]
        )
        return np.maximum(
            forecast[:, :, None] + _error_scale(forecast, mean_28d)[:, :, None] * ranked, 0
        )

    def scores(self, published: Sequence[str]) -> dict[str, float]:
        """Return RMSEs in µg/m³ and the coverage. `published` names each lead's candidate."""
        entries, covered = self.entries, 0
        scores = {"rows": float(entries["rows"].sum()), "days": float(self.days)}
        for lead in np.unique(entries["lead"]):
            some, own = entries["lead"] == lead, CANDIDATES.index(published[lead - 1])
            covered += entries["covered"][some, own].sum()
            rmse = np.sqrt(
                entries["squared_errors"][some].sum(axis=0) / entries["rows"][some].sum()
            )
            scores[f"rmse_{lead}"] = float(rmse[own])
            for name, value in zip(CANDIDATES, rmse, strict=True):
                if np.isfinite(value):
                    scores[f"{name.removeprefix('baseline-')}_rmse_{lead}"] = float(value)
        if with_interval := entries["with_interval"].sum():
            scores["coverage"] = float(covered / with_interval)
        return scores


def exceedance_probability(quantiles: Array, threshold: float) -> Array:
    """Return the probability of reaching a concentration, from the predictive quantiles."""
    below = (quantiles < threshold).sum(axis=-1)
    upper = np.clip(below, 1, len(QUANTILES) - 1)
    low, high = (
        np.take_along_axis(quantiles, n[..., None], -1)[..., 0] for n in (upper - 1, upper)
    )
    part = np.clip((threshold - low) / np.maximum(high - low, 1e-12), 0, 1)
    cumulative = QUANTILES[upper - 1] + part * (QUANTILES[upper] - QUANTILES[upper - 1])
    return np.select([below == 0, below == len(QUANTILES)], [1.0, 0.0], 1 - cumulative)


def _error_scale(forecast: Array, mean_28d: Array) -> Array:
    """Return what errors grow with: the forecast, and a little the 28-day mean."""
    return 0.9 * forecast + 0.1 * np.maximum(mean_28d, 0)[:, None] + TRACE


def _error_quantiles(errors: NDArray[np.float16]) -> Array:
    """Return candidates by `QUANTILES`, from relative errors by day, candidate and station."""
    errors = errors[-INTERVAL_DAYS:]
    days, candidates, _ = errors.shape
    if days < MIN_INTERVAL_DAYS:
        return np.tile(DEFAULT_ERRORS, (candidates, 1))
    ranked = np.sort(errors.transpose(1, 0, 2).reshape(candidates, -1).astype(np.float32))
    # As in split conformal prediction, but counting days: a day's stations err together.
    adjusted = np.clip(0.5 + (QUANTILES - 0.5) * (1 + 1.5 / days), 0, 1)
    found = ranked[:, np.rint(adjusted * (ranked.shape[1] - 1)).astype(int)].astype(float)
    found[:, : LOW + 1] = np.minimum(found[:, : LOW + 1], 0)  # the interval holds the forecast
    found[:, HIGH:] = np.maximum(found[:, HIGH:], 0)
    return found
