"""Fitting a low-cost sensor to a reference that stood beside it."""

from dataclasses import astuple, dataclass
from datetime import datetime

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from airwatch.errors import AirwatchError

SHORTEST = pd.Timedelta(days=7)  # of pairs, gaps not counted
MIN_PAIRS = 30  # pairs, which matters for daily values
HELD_OUT = 0.3
FOLDS = 4
MIN_IMPROVEMENT = 0.05  # the share of RMSE that a correction must remove
MIN_TERM_IMPROVEMENT = 0.02  # and that a further term must
MIN_IMPROVEMENT_ON_CONSTANT = 0.2


@dataclass(frozen=True)
class Correction:
    """intercept + slope × sensor + (humidity_slope + interaction × sensor) × humidity, at least 0.

    Humidity is in %. It is held to the range that was fitted, and is `usual` where unknown.
    """

    intercept: float
    slope: float
    humidity_slope: float
    interaction: float
    driest: float
    usual: float
    dampest: float

    def apply(self, pairs: pd.DataFrame) -> NDArray[np.float64]:
        """Return the corrected values of a table with `sensor` and `humidity`."""
        humidity = pairs["humidity"].fillna(self.usual).clip(self.driest, self.dampest)
        return np.asarray(np.maximum(_terms(pairs["sensor"], humidity) @ astuple(self)[:4], 0))

    @property
    def uses_humidity(self) -> bool:
        return bool(self.humidity_slope or self.interaction)

    def __str__(self) -> str:
        names = "", " × sensor", " × humidity", " × sensor × humidity"
        terms = (f"{n:.5g}{name}" for n, name in zip(astuple(self), names, strict=False) if n)
        return " + ".join(terms).replace("+ -", "- ")


@dataclass(frozen=True)
class Score:
    """Errors in the reference's unit. `r2` is 1 - MSE / variance, so bias lowers it."""

    rmse: float
    bias: float
    r2: float

    @classmethod
    def of(cls, estimate: object, reference: pd.Series) -> "Score":
        error = np.asarray(estimate) - reference.to_numpy()
        square = float(np.mean(error**2))
        return cls(square**0.5, float(error.mean()), 1 - square / float(reference.var(ddof=0)))


@dataclass(frozen=True)
class Calibration:
    """A correction fitted on the pairs before `tested_from`, and scored on the rest."""

    correction: Correction
    first: datetime
    tested_from: datetime
    last: datetime
    fitted: int
    tested: int
    before: Score
    after: Score


def calibrate(pairs: pd.DataFrame) -> Calibration:
    """Fit a correction to a co-located sensor, or raise `AirwatchError` if none helps.

    Parameters
    ----------
    pairs
        `sensor` and `reference` readings, each in its own unit, and `humidity` in %, by time.

    Returns
    -------
    Calibration
        The correction, and its scores on the last 30 % of the pairs, in the reference's unit.

    Examples
    --------
    >>> hours = pd.date_range("2024-01-01", periods=240, freq="h")
    >>> pairs = pd.DataFrame({"reference": np.arange(240.0) % 24, "humidity": np.nan}, hours)
    >>> print(calibrate(pairs.assign(sensor=2 * pairs["reference"] + 4)).correction)
    -2 + 0.5 × sensor
    """
    pairs = pairs.dropna(subset=["sensor", "reference"]).sort_index()
    step = pairs.index.to_series().diff().min()
    if len(pairs) < MIN_PAIRS or len(pairs) * min(step, pd.Timedelta(days=1)) < SHORTEST:
        raise AirwatchError(
            f"The sensor and the reference have only {len(pairs):,} readings in common. A fit "
            f"needs {SHORTEST.days * 24} hours or {MIN_PAIRS} daily values: "
            "co-locate them for longer."
        )
    split = round(len(pairs) * (1 - HELD_OUT))
    early, late = pairs.iloc[:split], pairs.iloc[split:]
    for name in ("sensor", "reference"):
        if min(early[name].nunique(), late[name].nunique()) < 2:
            raise AirwatchError(f"The {name} is stuck on one value. Choose another period.")

    correction = _fit(early, _select_terms(early))
    before, after, constant = (
        Score.of(estimate, late["reference"])
        for estimate in (late["sensor"], correction.apply(late), early["reference"].mean())
    )
    if after.rmse > (1 - MIN_IMPROVEMENT) * before.rmse:
        raise AirwatchError(
            f"The fit does not help: on the last {len(late):,} readings the RMSE is "
            f"{after.rmse:.3g} with it and {before.rmse:.3g} without. Leave the sensor as it is, "
            "or choose a period in which it did not change."
        )
    if after.rmse > (1 - MIN_IMPROVEMENT_ON_CONSTANT) * constant.rmse:
        raise AirwatchError(
            f"The sensor does not follow the reference: on the last {len(late):,} readings the "
            f"RMSE is {after.rmse:.3g} corrected and {constant.rmse:.3g} for a constant. "
            "Check its clock and its inlet, or choose a period in which it did not drift."
        )
    first, tested_from, last = pairs.index[[0, split, -1]].to_pydatetime()
    return Calibration(correction, first, tested_from, last, len(early), len(late), before, after)


def _terms(sensor: pd.Series, humidity: pd.Series) -> NDArray[np.float64]:
    return np.column_stack([np.ones(len(sensor)), sensor, humidity, sensor * humidity])


def _fit(pairs: pd.DataFrame, terms: int) -> Correction:
    """Fit the first `terms` of a correction by least squares."""
    known = pairs["humidity"].dropna()
    driest, usual, dampest = known.quantile([0, 0.5, 1]) if len(known) else (0, 0, 0)
    inputs = _terms(pairs["sensor"], pairs["humidity"].fillna(usual))[:, :terms]
    weights = np.zeros(4)
    weights[:terms] = np.linalg.lstsq(inputs, pairs["reference"])[0]
    return Correction(*map(float, (*weights, driest, usual, dampest)))


def _select_terms(pairs: pd.DataFrame) -> int:
    """Choose by leaving out blocks of time, since adjacent hours are much alike."""
    if pairs["humidity"].notna().mean() < 0.5:
        return 2
    block = np.arange(len(pairs)) * FOLDS // len(pairs)
    best, least = 2, np.inf
    for terms in (2, 3, 4):
        estimate = [_fit(pairs[block != n], terms).apply(pairs[block == n]) for n in range(FOLDS)]
        rmse = Score.of(np.concatenate(estimate), pairs["reference"]).rmse
        if rmse < (1 - MIN_TERM_IMPROVEMENT) * least:
            best, least = terms, rmse
    return best
