"""Indices that add up health risks: the AQHIs of Canada and Hong Kong.

Each pollutant adds ``100 * (exp(beta * c) - 1)`` per cent, and of the two PM sizes only the larger
term counts. The index is the band that holds the sum.
"""

import math
from collections.abc import Collection, Mapping
from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from airwatch.errors import AirwatchError
from airwatch.standards.edition import PARTICLES, Edition, Table
from airwatch.standards.scale import micrograms_in

Array = NDArray[np.float64]
Integers = NDArray[np.int64]

STEP = Decimal("0.001")
STEEPEST = 50.0  # exponent: keeps an absurd value finite


class AddedRisk:
    def __init__(self, edition: Edition, ppb_temperature: float) -> None:
        self._risks = edition.risks
        self._edges = [float(edge) for edge in edition.risk_edges]
        self._factors = {
            name: micrograms_in(risk.unit, name, ppb_temperature)
            for name, risk in self._risks.items()
        }

    def rate(self, concentrations: Mapping[str, ArrayLike]) -> tuple[Integers, Integers]:
        """Return the index of means in µg/m³, and which of the pollutants adds most to it.

        The means may be arrays, with NaN for a missing one. With none at all, the index is 0.
        """
        terms = {
            name: self._term(name, np.divide(values, self._factors[name]))
            for name, values in concentrations.items()
        }
        given = np.nan_to_num(list(terms.values()), nan=-1)
        has_particles = np.isfinite([terms[n] for n in PARTICLES if n in terms]).any(axis=0)
        for name, background in self._backgrounds(()).items():
            term = terms.get(name, np.array(np.nan))
            stand_in = np.where(has_particles & (name in PARTICLES), 0, background)
            terms[name] = np.where(np.isnan(term), stand_in, term)
        indices = np.searchsorted(self._edges, _total(terms)) + 1
        return np.where(given.max(axis=0) < 0, 0, indices), given.argmax(axis=0)

    def missing(self, given: Collection[str]) -> tuple[str, ...]:
        """Return the pollutants that the sum lacks. Either size of PM will do."""
        covered = {*given, *(PARTICLES if set(given) & set(PARTICLES) else ())}
        return tuple(name for name in self._risks if name not in covered)

    def table(self, parameter: str) -> Table:
        """Return the bands of one pollutant, with the others at their background."""
        risk, others = self._risks[parameter], float(_total(self._backgrounds([parameter])))
        edges = {
            index: Decimal(math.log1p((edge - others) / 100) / risk.beta).quantize(STEP)
            for index, edge in enumerate(self._edges, 1)
            if edge > others
        }
        if not edges:
            raise AirwatchError("The backgrounds alone pass the last of risk_edges. Lower them.")
        return Table.model_construct(
            unit=risk.unit, step=STEP, edges=tuple(edges.values()), indices=tuple(edges)
        )

    def _backgrounds(self, given: Collection[str]) -> dict[str, Array]:
        return {n: self._term(n, self._risks[n].background) for n in self.missing(given)}

    def _term(self, parameter: str, value: ArrayLike) -> Array:
        exponent = np.clip(self._risks[parameter].beta * np.asarray(value), 0, STEEPEST)
        return np.asarray(100 * np.expm1(exponent))


def _total(terms: Mapping[str, Array]) -> Array:
    gases = sum(term for name, term in terms.items() if name not in PARTICLES)
    return np.asarray(gases + np.maximum(terms.get("pm25", 0), terms.get("pm10", 0)))
