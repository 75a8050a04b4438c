"""A model's errors on recent days that it had not seen, which give its scores and its interval."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from airwatch.forecast.candidates import BASELINES
from airwatch.forecast.features import LEADS, TRACE, Array, Cases

RECORD_DAYS = 120
TAIL = 0.05  # on each side of a 90 % interval
FEWEST_DAYS = 20  # with fewer, no error marks a tail of one in twenty
WIDE = (-1.0, 1.5)  # relative errors that bound the interval until then
KEPT = 12  # errors kept of each day and lead, however many stations there are
SQUARES = ("rmse", *(f"{baseline.name}_rmse" for baseline in BASELINES))
TOTALS = ("lead", "rows", "judged", "covered", *SQUARES)


@dataclass(frozen=True)
class Record:
    """One entry for each day and lead that has been verified, oldest first.

    Attributes
    ----------
    days
        The day that was forecast.
    totals
        Entries by `TOTALS`: counts, and the sums of squared errors behind each RMSE.
    errors
        Entries by `KEPT`: relative errors, spread evenly over the stations.
    """

    days: NDArray[np.datetime64] = field(default_factory=lambda: np.empty(0, "datetime64[D]"))
    totals: Array = field(default_factory=lambda: np.empty((0, len(TOTALS))))
    errors: NDArray[np.float32] = field(default_factory=lambda: np.empty((0, KEPT), np.float32))

    def __post_init__(self) -> None:
        size = len(self.days)
        if (self.totals.shape, self.errors.shape) != ((size, len(TOTALS)), (size, KEPT)):
            raise ValueError("The record of errors has another layout.")

    def extended(self, cases: Cases, forecast: Array, reach: int) -> "Record":
        """Return the record with the days it lacks. Each is judged by the interval it had then."""
        error = cases.observed - forecast
        relative = error / _size(forecast, cases.level)
        rivals = [cases.observed - baseline.forecast(cases) for baseline in BASELINES]
        squares = np.stack([error, *rivals], axis=-1) ** 2
        issued = cases.day.to_numpy("datetime64[D]")
        days = issued[:, None] + np.array(LEADS) - 1
        new = np.isfinite(error) & ~np.isin(days, self.days)
        if not new.any():
            return self

        record = self
        age = 1 - reach // 24  # days from the last whole day to the issue
        for day in np.unique(days[new]):
            for column, lead in enumerate(LEADS):
                rows = np.flatnonzero(new[:, column] & (days[:, column] == day))
                if not len(rows):
                    continue
                errors = np.sort(relative[rows, column])
                past = record._errors(lead, until=issued[rows[0]] - age)
                low, high = _tails(past)
                judged = len(rows) * (len(past) >= FEWEST_DAYS)
                covered = min(judged, np.count_nonzero((low <= errors) & (errors <= high)))
                totals = [lead, len(rows), judged, covered, *squares[rows, column].sum(axis=0)]
                kept = errors[((np.arange(KEPT) + 0.5) * len(rows) / KEPT).astype(int)]
                record = Record(
                    np.append(record.days, day),
                    np.vstack([record.totals, np.array(totals)]),
                    np.vstack([record.errors, kept], dtype=np.float32),
                )
        keep = np.isin(record.days, np.unique(record.days)[-RECORD_DAYS:])
        return Record(record.days[keep], record.totals[keep], record.errors[keep])

    def interval(self, forecast: Array, level: Array) -> tuple[Array, Array]:
        """Return the lower and upper bounds of forecasts that are given as cases by leads."""
        low, high = np.array([_tails(self._errors(lead)) for lead in LEADS]).T
        size = _size(forecast, level)
        return np.maximum(forecast + low * size, 0), forecast + high * size

    def scores(self) -> dict[str, float]:
        by_lead = pd.DataFrame(self.totals, columns=TOTALS).groupby("lead").sum()
        total = by_lead.sum()
        scores = {"rows": float(total["rows"]), "days": float(len(np.unique(self.days)))}
        for lead, sums in by_lead.iterrows():
            for name in SQUARES:
                scores[f"{name}_{lead:.0f}"] = float(np.sqrt(sums[name] / sums["rows"]))
        if total["judged"]:
            scores["coverage"] = float(total["covered"] / total["judged"])
        return scores

    def _errors(self, lead: int, until: np.datetime64 | None = None) -> NDArray[np.float32]:
        rows = self.totals[:, TOTALS.index("lead")] == lead
        return self.errors.compress(rows if until is None else rows & (self.days <= until), axis=0)


def _size(forecast: Array, level: Array) -> Array:
    """Return what errors grow with: the forecast, and the station's level."""
    return (forecast + np.maximum(level, 0)[:, None]) / 2 + TRACE


def _tails(errors: NDArray[np.float32]) -> tuple[float, float]:
    """Return the relative errors that bound the interval, from errors as days by `KEPT`."""
    if len(errors) < FEWEST_DAYS:
        return WIDE
    # As in split conformal prediction, but counting days: a day's stations err together.
    tail = max(0, TAIL - 0.5 / len(errors))
    ranked = np.sort(errors, axis=None)
    outside = int(tail * len(ranked))
    return min(float(ranked[outside]), 0), max(float(ranked[-1 - outside]), 0)
