"""One edition of an air-quality index, applied to concentrations in µg/m³."""

import math
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from airwatch.errors import AirwatchError
from airwatch.standards.additive import AddedRisk
from airwatch.standards.countries import usual_ppb_temperature
from airwatch.standards.dated import find, in_force
from airwatch.standards.edition import HOURS, PARTICLES, Category, Edition
from airwatch.standards.scale import Scale

BUILT_IN = Path(__file__).parent / "indices"


@dataclass(frozen=True)
class Rating:
    """An index value, with the pollutants that set it where the standard names them.

    With `off_scale`, a concentration lay past the end of its table, so `index` is a lower bound.
    `label` is the index as it is published: "10+" for the 11 of an additive index. `assumed` names
    the pollutants that an additive index lacked, and took at their background. `leader` is a
    pollutant that sets the index, even where the standard names none.
    """

    index: int
    category: Category
    pollutants: tuple[str, ...]
    off_scale: bool
    label: str
    assumed: tuple[str, ...]
    leader: str

    @property
    def pollutant(self) -> str | None:
        return next(iter(self.pollutants), None)


class Index:
    """An index in one edition. Tables in ppb or ppm are read at `ppb_temperature` (°C)."""

    def __init__(self, scheme: str, edition: Edition, ppb_temperature: float) -> None:
        self.scheme = scheme
        self.edition = edition
        self.ppb_temperature = ppb_temperature
        self.title = edition.title
        self.categories = edition.categories
        self.alert_level = edition.alert_level
        self.pollutants = tuple(edition.pollutants)
        self.unverified = edition.unverified
        self._risk = AddedRisk(edition, ppb_temperature)
        self._scales = {}
        for parameter in edition.risks:
            alone = Scale(parameter, self._risk.table(parameter), edition, ppb_temperature)
            for hours in (self.hours(parameter), HOURS[self.statistic(parameter)]):
                self._scales[parameter, hours] = alone
        for name, table in edition.tables.items():
            parameter, length = name.removesuffix("h").split("_")
            self._scales[parameter, int(length)] = Scale(parameter, table, edition, ppb_temperature)

    def category(self, level: int) -> Category:
        if not 1 <= level <= len(self.categories):
            raise AirwatchError(
                f"The {self.title} has no level {level}. Use 1 to {len(self.categories)}."
            )
        return self.categories[level - 1]

    def hours(self, parameter: str) -> int:
        """Return the averaging time on which a pollutant's current level is judged."""
        return self.edition.pollutants[parameter].hours

    def statistic(self, parameter: str) -> str:
        """Return the daily statistic that the daily index uses: mean, max_8h or max_1h."""
        return self.edition.pollutants[parameter].statistic

    def episode_hours(self, parameter: str) -> int:
        """Return the averaging time on which a spell of bad air is rated: a day for PM."""
        daily = parameter in PARTICLES and self.has_table(parameter, 24)
        return 24 if daily else self.hours(parameter)

    def episode_threshold(self, parameter: str, level: int) -> float:
        """Return the lowest mean over `episode_hours` that is an episode at a level (µg/m³).

        It is the table's, unless the edition has its own for `alert_level`. It never falls as
        the level rises, but an episode's level need not be the category of its concentration.
        """
        threshold = self.threshold(parameter, level, self.episode_hours(parameter))
        if parameter not in self.edition.episode_above:
            return threshold
        own = math.nextafter(float(self.edition.episode_above[parameter]), math.inf)
        if level == self.alert_level:
            return own
        return max(threshold, own) if level > self.alert_level else min(threshold, own)

    def unit(self, parameter: str, hours: int) -> str:
        """Return the unit in which the standard states a table."""
        return self._scale(parameter, hours).table.unit

    def has_table(self, parameter: str, hours: int) -> bool:
        return (parameter, hours) in self._scales

    def levels(self, parameter: str, values: ArrayLike, hours: int) -> NDArray[np.int64]:
        """Return the level of each mean over `hours` (µg/m³): 0 for NaN, or below the table."""
        return self._scale(parameter, hours).levels(values)

    def threshold(self, parameter: str, level: int, hours: int) -> float:
        """Return the lowest concentration in a level (µg/m³), or inf if the table has none."""
        return self._scale(parameter, hours).threshold(level)

    def evaluate(self, concentrations: Mapping[tuple[str, int], float]) -> Rating | None:
        """Rate the air by its largest sub-index, or return None if no value gives one.

        The keys are a parameter and the hours it was averaged over; the values are in µg/m³.
        In an additive index, the means over `hours(parameter)` share one sub-index, their sum's.
        """
        found = {
            key: sub_index
            for key, value in concentrations.items()
            if (sub_index := self._scale(*key).sub_index(value)) is not None
        }
        off_scale = {key for key in found if self._scales[key].is_off_scale(concentrations[key])}
        deferred = {
            key for key in off_scale if (key[0], self._scales[key].table.defers_to_hours) in found
        }
        found = {key: sub_index for key, sub_index in found.items() if key not in deferred}
        summed = {
            name: concentrations[name, hours]
            for name, hours in found
            if name in self.edition.risks and hours == self.hours(name)
        }
        if summed:
            found = {key: sub for key, sub in found.items() if key[1] != self.hours(key[0])}
            total, leader = self._risk.rate(summed)
            name = list(summed)[int(leader)]
            found[name, self.hours(name)] = int(total)
        if not found:
            return None
        # One pollutant's table in an additive index takes the others at their background too.
        given = summed or {name for name, _ in found}
        index = max(found.values())
        worst = {key for key, sub_index in found.items() if sub_index == index}
        named_above = self.edition.name_pollutant_above
        named = {name for name, _ in worst} if named_above is None or index > named_above else ()
        return Rating(
            index=index,
            category=self.categories[bisect_left(self.edition.tops, index)],
            pollutants=tuple(name for name in self.pollutants if name in named),
            off_scale=bool(worst & off_scale),
            label=f"{index - 1}+" if index > len(self.edition.risk_edges) > 0 else str(index),
            assumed=self._risk.missing(given),
            leader=next(name for name in self.pollutants if name in dict(worst)),
        )

    def summed_levels(
        self, means: Mapping[str, ArrayLike]
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return an additive index's level for arrays of means, and which of them adds most."""
        summed = [name for name in means if name in self.edition.risks]
        indices, leader = self._risk.rate({name: means[name] for name in summed})
        levels = np.where(indices > 0, np.searchsorted(self.edition.tops, indices) + 1, 0)
        return levels, np.array([list(means).index(name) for name in summed])[leader]

    def _scale(self, parameter: str, hours: int) -> Scale:
        if not self.has_table(parameter, hours):
            tables = ", ".join(f"{name} over {length} h" for name, length in self._scales)
            raise AirwatchError(
                f"The {self.title} has no table for {parameter} over {hours} h. It has {tables}."
            )
        return self._scales[parameter, hours]


def load_index(
    scheme: str, on: date, folder: Path | None = None, ppb_temperature: float | None = None
) -> Index:
    """Return the edition of an index in force on a date. A file in `folder` comes before ours.

    Unless it is given, `ppb_temperature` is that of the countries that use the index.
    """
    path = find("index", scheme, [BUILT_IN, folder])
    name = path.stem.lower()
    if ppb_temperature is None:
        ppb_temperature = usual_ppb_temperature(name)
    edition = in_force(path, Edition, on)
    try:
        return Index(name, edition, ppb_temperature)
    except AirwatchError as error:
        raise AirwatchError(f"{path}: {error}") from None
