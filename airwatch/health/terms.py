"""How a variable enters a model: a shape in its value, crossed with a shape over its lags.

This is the cross-basis of Gasparrini, Armstrong and Kenward (2010), Stat Med 29:2224.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.interpolate import BSpline

from airwatch.errors import AirwatchError
from airwatch.patterns.arrays import Array
from airwatch.timeseries.harmonics import YEAR_DAYS

Basis = Callable[[Array], Array]

LONGEST_LAG = 60  # days
MAX_DF = 600
SEASON_DF = 7.0  # a year
BREAK = 60  # days without a row, after which the season starts afresh

# How many numbers each word takes. None is one or more.
SHAPES = {"linear": 0, "above": 1, "outside": 2, "spline": 1, "bspline": 1, "knots": None}
SHAPES |= {"deciles": 0, "deciles-left": 0}
LAG_SHAPES = {"free": 0, "mean": 0, "poly": 1, "strata": None, "lagspline": 1}


def span(text: str, most: int = LONGEST_LAG) -> range:
    """Read "2" or "0-5"."""
    found = re.fullmatch(r"(\d{1,4})(?:[-–](\d{1,4}))?", text.strip())
    if not found or not int(found[1]) <= int(found[2] or found[1]) <= most:
        raise AirwatchError(f"{text!r} is not a lag. Write 2 or 0-5, in days up to {most}.")
    return range(int(found[1]), int(found[2] or found[1]) + 1)


@dataclass(frozen=True)
class Form:
    """As typed: "spline:5 lags:0-3 strata:1". docs/health.md lists the words."""

    shape: str = "linear"
    numbers: tuple[float, ...] = ()
    lags: range = range(1)
    lag_shape: str = "free"
    lag_numbers: tuple[float, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        form, takes = cls(), SHAPES | LAG_SHAPES
        for word in text.lower().split():
            name, _, rest = word.partition(":")
            if name == "lags":
                form = replace(form, lags=span(rest))
                continue
            parts = rest.split(",") if rest else []
            right = name in takes and (
                bool(parts) if takes[name] is None else takes[name] == len(parts)
            )
            if not right or not all(re.fullmatch(r"-?\d{1,9}(\.\d+)?", part) for part in parts):
                raise AirwatchError(
                    f"{word!r} is not part of a form. Write as in 'spline:4 lags:0-5 poly:2', "
                    f"from: {', '.join(takes)}."
                )
            numbers = tuple(sorted(map(float, parts)))
            least = {"spline": 1, "bspline": 3, "poly": 0, "lagspline": 2}.get(name)
            if least is not None and (numbers[0] % 1 or not least <= numbers[0] <= MAX_DF):
                raise AirwatchError(f"{name} takes a whole number from {least} to {MAX_DF}.")
            if name in SHAPES:
                form = replace(form, shape=name, numbers=numbers)
            else:
                form = replace(form, lag_shape=name, lag_numbers=numbers)
        return form

    def __str__(self) -> str:
        def word(name: str, numbers: tuple[float, ...]) -> str:
            return f"{name}:{','.join(f'{number:.10g}' for number in numbers)}".rstrip(":")

        shape = word(self.shape, self.numbers)
        if len(self.lags) == 1:
            return f"{shape} lags:{self.lags[0]}"
        over = word(self.lag_shape, self.lag_numbers)
        return f"{shape} lags:{self.lags[0]}-{self.lags[-1]} {over}"

    @property
    def is_linear(self) -> bool:
        """Whether one slope describes it."""
        return self.shape in ("linear", "above")

    def basis(self, values: Array) -> Basis:
        """Return the function from values to columns, with its knots placed on these values."""
        known, numbers = values[np.isfinite(values)], self.numbers
        match self.shape:
            case "linear":
                return lambda x: x[:, None]
            case "above":
                return lambda x: np.maximum(x - numbers[0], 0)[:, None]
            case "outside":
                return lambda x: np.maximum(np.c_[numbers[0] - x, x - numbers[1]], 0)
            case "spline":
                return natural_spline(np.quantile(known, np.linspace(0, 1, int(numbers[0]) + 1)))
            case "deciles" | "deciles-left":
                cuts = np.unique(np.quantile(known, np.arange(1, 10) / 10))
                beyond = np.greater if self.shape == "deciles" else np.greater_equal
                return lambda x: beyond(x[:, None], cuts) + 0 * x[:, None]
        low, high = known.min(), known.max()
        inner = np.array(numbers)
        if self.shape == "bspline":
            inner = np.quantile(known, np.linspace(0, 1, int(numbers[0]) - 1))
        knots = np.r_[[low] * 4, np.unique(inner[(inner > low) & (inner < high)]), [high] * 4]
        spline = BSpline(knots, np.eye(len(knots) - 4)[:, 1:], 3)
        return lambda x: np.asarray(spline(x))

    def over_lags(self) -> Array:
        """Return lags by columns."""
        lags, numbers = np.array(self.lags, float), self.lag_numbers
        if self.lag_shape == "strata":
            stratum = np.searchsorted(numbers, lags, side="right")
            return np.asarray(stratum[:, None] == np.unique(stratum), float)
        if self.lag_shape == "mean":
            return np.ones((len(lags), 1))
        if self.lag_shape == "poly" and numbers[0] + 1 < len(lags):
            places = np.linspace(-1, 1, len(lags))
            return np.asarray(np.polynomial.legendre.legvander(places, int(numbers[0])), float)
        if self.lag_shape == "lagspline" and numbers[0] < len(lags):
            # Effects change fastest at short lags, so knots are even in the logarithm.
            inner = np.exp(np.linspace(-1, np.log(np.ptp(lags)), int(numbers[0]))[1:-1])
            curve = natural_spline(np.r_[lags[0], lags[0] + inner, lags[-1]])(lags)
            return np.column_stack([np.ones(len(lags)), curve])
        return np.eye(len(lags))


def natural_spline(knots: Array) -> Basis:
    """Return a natural cubic spline with no intercept. It spans what R's `ns` does."""
    knots = np.unique(knots)
    if len(knots) < 2:
        return lambda x: 0 * x[:, None]
    # B-splines are local, so a stretch with no data leaves empty columns and not unstable ones.
    padded, weights = np.pad(knots, 3, "edge"), np.eye(len(knots) + 2)
    bends = BSpline(padded, weights, 3)(knots[[0, -1]], 2)
    weights[[0, -1]] = -bends / bends[[0, 1], [0, -1]][:, None]
    spline = BSpline(padded, weights[:, 2:-1], 3)
    return lambda x: np.asarray(spline(x))


def cross_basis(columns: Array, form: Form) -> Array:
    """Return the cross-basis of consecutive days, with NaN where one of a day's lags is missing."""
    longest = form.lags[-1]
    padded = np.vstack([np.full((longest, columns.shape[1]), np.nan), columns])
    lagged = np.stack([padded[longest - lag :][: len(columns)] for lag in form.lags], axis=2)
    return np.asarray(lagged @ form.over_lags()).reshape(len(columns), -1)


def indicators(values: pd.Series | pd.Index) -> Array:
    """Return a column for each value but the first, with NaN where it is missing."""
    codes, names = pd.factorize(values, sort=True)
    return np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(1, len(names)))


def day_numbers(dates: pd.Series | pd.Index) -> Array:
    return np.asarray(dates, "datetime64[D]").astype(float)


def season(days: Array, df_a_year: float = SEASON_DF) -> Array:
    """Return a spline of the day number, with a piece of its own for each unbroken stretch."""
    known = np.unique(days)
    pieces = []
    for run in np.split(known, np.flatnonzero(np.diff(known) > BREAK) + 1):
        inside = (days >= run[0]) & (days <= run[-1])
        df = max(2, round(df_a_year * (np.ptp(run) + 1) / YEAR_DAYS))
        curve = natural_spline(np.linspace(run[0], run[-1], df + 1))(np.where(inside, days, run[0]))
        pieces += [inside[:, None], curve]
    return np.hstack(pieces[1:], dtype=float)
