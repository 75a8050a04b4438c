"""The arithmetic of one table of bands.

Concentrations are counted in whole ticks, a millionth of the table's step. In binary floats
0.071 / 0.001 falls short of 71, which would change the category; in ticks it does not, and neither
does a value that went from ppb to µg/m³ and back.
"""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike, NDArray

from airwatch.standards.edition import Edition, Rounding, Table
from airwatch.units import conversion, spell_unit

Array = NDArray[np.float64]

STEP = 1_000_000  # ticks
CEILING = 1e12  # µg/m³: keeps an absurd value finite

ROUNDINGS: dict[Rounding, Callable[[Array], Array]] = {
    "none": lambda ticks: ticks,
    "down": lambda ticks: np.floor(ticks / STEP) * STEP,
    "half-up": lambda ticks: np.floor(ticks / STEP + 0.5) * STEP,
    "half-even": lambda ticks: np.rint(ticks / STEP) * STEP,
}


def lowest_above(edge: int, rounding: Rounding) -> int:
    """Return the fewest ticks that are above an edge once they are rounded."""
    candidates = edge + np.array([1, STEP // 2, STEP // 2 + 1, STEP], float)
    return int(candidates[ROUNDINGS[rounding](candidates) > edge][0])


def micrograms_in(unit: str, parameter: str, ppb_temperature: float) -> float:
    """Return how many µg/m³ make one of a unit, which has been checked to fit the pollutant."""
    return conversion(parameter, spell_unit(unit, parameter) or unit, ppb_temperature)[0]


class Scale:
    """One pollutant's bands at one averaging time, read in µg/m³."""

    def __init__(
        self, parameter: str, table: Table, edition: Edition, ppb_temperature: float
    ) -> None:
        self.table = table
        self._gapped = edition.method == "gapped"
        self._banded = edition.method in ("banded", "additive")
        self._rounding = edition.rounding
        self._factor = micrograms_in(table.unit, parameter, ppb_temperature)
        self._edges = [int(edge / table.step) * STEP for edge in table.edges]
        # Each band, and then whatever lies past the last edge: with bands alone, one more band.
        self._indices = [*table.indices, table.indices[-1] + self._banded]
        self._levels = np.searchsorted(edition.tops, self._indices) + 1
        if table.ignore_first_band:
            self._levels[0] = 0

    def levels(self, values: ArrayLike) -> NDArray[np.int64]:
        ticks = self._ticks(values)
        return np.where(np.isnan(ticks), 0, self._levels[np.searchsorted(self._edges, ticks)])

    def threshold(self, level: int) -> float:
        bands = np.flatnonzero(self._levels == level)
        if level < 1 or not len(bands):
            return math.inf
        if bands[0] == 0:
            return 0.0
        lowest = lowest_above(self._edges[bands[0] - 1], self._rounding)
        return float(lowest * self.table.step / STEP) * self._factor

    def is_off_scale(self, value: float) -> bool:
        """Return whether a value lies past the end of a table that does not go on."""
        goes_on = self.table.extend or self._banded
        return not goes_on and bool(self._ticks(value) > self._edges[-1])

    def sub_index(self, value: float) -> int | None:
        """Return the index of one value, or None where the table gives it none."""
        if not self.levels(value):
            return None
        if self.is_off_scale(value):
            return self.table.indices[-1]
        ticks = int(self._ticks(value))
        if self._banded:
            return self._indices[np.searchsorted(self._edges, ticks)]
        band = int(np.searchsorted(self._edges[:-1], ticks))
        low, high = (0, *self._edges)[band : band + 2]
        bottom, top = (0, *self.table.indices)[band : band + 2]
        if self._gapped and band:
            low, bottom = low + STEP, bottom + 1
        share = Fraction(max(ticks - low, 0), high - low) if high > low else 1
        exact = bottom + (top - bottom) * share
        return math.floor(exact + Fraction(1, 2)) if self._gapped else math.ceil(exact)

    def _ticks(self, values: ArrayLike) -> Array:
        # Small negative readings count in averages, and become zero only here.
        given = np.clip(np.asarray(values, float), 0, CEILING) / self._factor
        return ROUNDINGS[self._rounding](np.rint(given * float(STEP / self.table.step)))
