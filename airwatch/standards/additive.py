"""Indices that add up health risks: the AQHIs of Canada and Hong Kong.

Each pollutant adds ``100 * (exp(beta * c) - 1)`` per cent, and of the two PM sizes only the larger
term counts. The index is the band that holds the sum.
"""

import math
from bisect import bisect_left
from collections.abc import Collection, Mapping
from decimal import Decimal

from airwatch.errors import AirwatchError
from airwatch.standards.edition import PARTICLES, Edition, Table
from airwatch.standards.scale import micrograms_in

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

    def rate(self, concentrations: Mapping[str, float]) -> tuple[int, str]:
        """Return the index of some means in µg/m³, and the pollutant that adds most to it."""
        terms = {
            name: self._term(name, value / self._factors[name])
            for name, value in concentrations.items()
        }
        total = _total(terms | self._backgrounds(terms))
        return bisect_left(self._edges, total) + 1, max(terms, key=terms.__getitem__)

    def missing(self, given: Collection[str]) -> tuple[str, ...]:
        """Return the pollutants that the sum lacks. Either size of PM will do."""
        covered = {*given, *(PARTICLES if set(given) & set(PARTICLES) else ())}
        return tuple(name for name in self._risks if name not in covered)

    def table(self, parameter: str) -> Table:
        """Return the bands of one pollutant, with the others at their background."""
        risk, others = self._risks[parameter], _total(self._backgrounds([parameter]))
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

    def _backgrounds(self, given: Collection[str]) -> dict[str, float]:
        return {n: self._term(n, self._risks[n].background) for n in self.missing(given)}

    def _term(self, parameter: str, value: float) -> float:
        return 100 * math.expm1(min(self._risks[parameter].beta * max(value, 0), STEEPEST))


def _total(terms: Mapping[str, float]) -> float:
    gases = sum(term for name, term in terms.items() if name not in PARTICLES)
    return gases + max(terms.get(name, 0) for name in PARTICLES)
