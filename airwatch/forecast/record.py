"""Every candidate's errors on recent days that it had not seen.

They choose what is published, and give its scores, its interval and its probabilities.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from airwatch.forecast.candidates import BASELINES, CANDIDATES, LEARNT
from airwatch.forecast.features import TRACE, Cases
from airwatch.forecast.surroundings import LEADS
from airwatch.forecast.view import Array

RECORD_DAYS = 180
INTERVAL_DAYS = 60  # fewer, so that the interval follows the season
TAIL = 0.05  # on each side of a 90 % interval
FEWEST_DAYS = 20  # with fewer, no error marks a tail of one in twenty
KEPT = 12  # errors kept of each day and lead, however many stations there are
CLEARLY = 4.0  # standard errors, which understate the noise of days that come in spells
# The shares of errors at which their distribution is described, and the errors assumed at first.
SHARES = np.r_[0.002, 0.01, 0.025, np.arange(1, 20) / 20, 0.975, 0.99, 0.998]
LOW, HIGH = np.searchsorted(SHARES, [TAIL - 1e-9, 1 - TAIL - 1e-9])
WIDE = np.interp(SHARES, [0, TAIL, 0.25, 0.5, 0.75, 1 - TAIL, 1], [-1.5, -1, -0.3, 0, 0.4, 1.5, 3])
ENTRY = np.dtype(
    [
        ("day", "datetime64[D]"),  # that was forecast
        ("lead", np.int8),
        ("rows", np.int16),
        ("judged", np.int16),  # rows for which earlier errors gave an interval
        ("covered", np.int16, len(CANDIDATES)),
        ("squares", np.float64, len(CANDIDATES)),  # the sum of the squared errors
        ("errors", np.float16, (len(CANDIDATES), KEPT)),  # relative, spread over the stations
    ]
)


@dataclass(frozen=True)
class Record:
    """One entry for each day and lead that has been verified, oldest first."""

    entries: NDArray[Any] = field(default_factory=lambda: np.empty(0, ENTRY))

    @property
    def days(self) -> int:
        return len(np.unique(self.entries["day"]))

    def extended(self, cases: Cases, forecasts: Array, reach: int) -> "Record":
        """Return the record with the days it lacks. Each is judged by the interval it had then."""
        error, days = cases.observed - forecasts, cases.days
        relative = np.clip(error / _size(forecasts, cases.level), -1000, 1000)
        new = np.isfinite(cases.observed) & ~np.isin(days, self.entries["day"])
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
                known = entries["day"] <= day - (lead - reach // 24)
                past = entries["errors"][known & (entries["lead"] == lead)]
                judged = len(rows) * (len(past) >= FEWEST_DAYS)
                ranked = _quantiles(past)
                inside = (ranked[:, [LOW]] <= errors) & (errors <= ranked[:, [HIGH]])
                covered = np.minimum(judged, inside.sum(axis=1))
                squares = (error[:, rows, column] ** 2).sum(axis=1)
                kept = errors[:, ((np.arange(KEPT) + 0.5) * len(rows) / KEPT).astype(int)]
                added.append((day, lead, len(rows), judged, covered, squares, kept))
            entries = np.concatenate([entries, np.array(added, ENTRY)], dtype=ENTRY)
        return Record(entries[np.isin(entries["day"], np.unique(entries["day"])[-RECORD_DAYS:])])

    def choose(self, current: str, lead: int) -> str:
        """Return the candidate for a lead: the best of the baselines, `current` and a challenger.

        One learner displaces the ensemble or another learner only by more than chance would give.
        """
        by_day = self.entries["squares"][self.entries["lead"] == lead]
        squares = dict(zip(CANDIDATES, by_day.T, strict=True))
        holder = current if current in LEARNT else "ensemble"

        def clearly_better(name: str) -> bool:
            gain = squares[holder] - squares[name]
            return bool(gain.mean() > CLEARLY * gain.std() / np.sqrt(len(gain)))

        rivals = [*BASELINES, holder, "ensemble", *filter(clearly_better, LEARNT)]
        return min(rivals, key=lambda name: squares[name].sum())

    def outcomes(self, published: Sequence[str], forecast: Array, level: Array) -> Array:
        """Return the concentrations at `SHARES`, for forecasts that are given as cases by leads."""
        errors = self.entries["errors"][:, :, None]
        ranked = np.vstack(
            [
                _quantiles(errors[self.entries["lead"] == lead, CANDIDATES.index(name)])
                for lead, name in zip(LEADS, published, strict=True)
            ]
        )
        return np.maximum(forecast[:, :, None] + _size(forecast, level)[:, :, None] * ranked, 0)

    def scores(self, published: Sequence[str]) -> dict[str, float]:
        """`published` names each lead's candidate."""
        entries, covered = self.entries, 0
        scores = {"rows": float(entries["rows"].sum()), "days": float(self.days)}
        for lead in np.unique(entries["lead"]):
            some, own = entries["lead"] == lead, CANDIDATES.index(published[lead - 1])
            covered += entries["covered"][some, own].sum()
            rmse = np.sqrt(entries["squares"][some].sum(axis=0) / entries["rows"][some].sum())
            scores[f"rmse_{lead}"] = float(rmse[own])
            for name, value in zip(CANDIDATES, rmse, strict=True):
                if np.isfinite(value):
                    scores[f"{name.removeprefix('baseline-')}_rmse_{lead}"] = float(value)
        if judged := entries["judged"].sum():
            scores["coverage"] = float(covered / judged)
        return scores


def chance_of(outcomes: Array, threshold: float) -> Array:
    """Return the probability of reaching a concentration, from `outcomes` by `SHARES`."""
    below = (outcomes < threshold).sum(axis=-1)
    upper = np.clip(below, 1, len(SHARES) - 1)
    low, high = (np.take_along_axis(outcomes, n[..., None], -1)[..., 0] for n in (upper - 1, upper))
    part = np.clip((threshold - low) / np.maximum(high - low, 1e-12), 0, 1)
    share = SHARES[upper - 1] + part * (SHARES[upper] - SHARES[upper - 1])
    return np.select([below == 0, below == len(SHARES)], [1.0, 0.0], 1 - share)


def _size(forecast: Array, level: Array) -> Array:
    """Return what errors grow with: the forecast, and a little the station's level."""
    return 0.9 * forecast + 0.1 * np.maximum(level, 0)[:, None] + TRACE


def _quantiles(errors: NDArray[np.float16]) -> Array:
    """Return candidates by `SHARES`, from relative errors as days by candidates by `KEPT`."""
    errors = errors[-INTERVAL_DAYS:]
    days, candidates, _ = errors.shape
    if days < FEWEST_DAYS:
        return np.tile(WIDE, (candidates, 1))
    ranked = np.sort(errors.transpose(1, 0, 2).reshape(candidates, -1).astype(np.float32))
    # As in split conformal prediction, but counting days: a day's stations err together.
    shares = np.clip(0.5 + (SHARES - 0.5) * (1 + 1.5 / days), 0, 1)
    found = ranked[:, np.rint(shares * (ranked.shape[1] - 1)).astype(int)].astype(float)
    found[:, : LOW + 1] = np.minimum(found[:, : LOW + 1], 0)  # the interval holds the forecast
    found[:, HIGH:] = np.maximum(found[:, HIGH:], 0)
    return found
