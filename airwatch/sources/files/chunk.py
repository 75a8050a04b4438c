"""A run of rows, read cell by cell: its values, and the reasons why some rows give none."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from airwatch.sources.files.cells import (
    Array,
    Column,
    Unreadable,
    attempt,
    constant,
    quoted,
    together,
)
from airwatch.sources.files.layout import LENGTHS
from airwatch.sources.files.names import read_name, read_stage
from airwatch.sources.files.numbers import COMPASS, MISSING_WORDS, Numbers
from airwatch.sources.files.plan import Plan, Values
from airwatch.sources.files.table import Rows
from airwatch.sources.files.times import Stamps, read_times


@dataclass(frozen=True)
class Kind:
    """What a value measures. A `bare` unit rests on the layout's definition alone."""

    parameter: str = ""
    unit: str = ""
    bare: bool = False


class Chunk:
    """`row`, `value` and `kind` have an entry for each reading, and the rest one for each row."""

    def __init__(
        self, rows: Rows, stamps: Stamps, plan: Plan, numbers: Numbers, date_order: str
    ) -> None:
        self.rows, self.stamps, self.plan, self.numbers = rows, stamps, plan, numbers
        self.reasons: dict[int, list[str]] = defaultdict(list)
        self.times = read_times(stamps, date_order, plan)

        station = plan.options.station or plan.layout.station or ""
        stage = plan.options.stage or plan.layout.stage or "provisional"
        self.station, bad_stations = attempt(
            plan.cells(rows, "station"), lambda text: read_name(text or station, "station"), ""
        )
        self.instrument, bad_instruments = attempt(
            plan.cells(rows, "instrument"), lambda text: read_name(text or "main", "instrument"), ""
        )
        self.stage, bad_stages = attempt(
            plan.cells(rows, "stage"), lambda text: read_stage(text or stage), stage
        )
        minutes, bad_minutes = attempt(plan.cells(rows, "minutes"), self._read_minutes, 0)
        self.minutes = minutes.array(np.int16)  # 0 where the spacing must tell

        columns = [self._read_values(values) for values in plan.values]
        self.filled = np.logical_or.reduce([filled for _, _, filled in columns])
        # A row with no value loses nothing, but one with no date either may be anything at all.
        bad_dates, bad_clocks = self.times.faults
        self.readable = self._reject(
            bad_dates, self._written() if any(bad_dates.values) else self.filled
        )
        for faults in (bad_clocks, bad_stations, bad_instruments, bad_stages, bad_minutes):
            self.readable &= self._reject(faults, self.filled)

        kinds: list[Kind] = []
        found, amounts, codes = [], [], []
        for amount, kind, _ in columns:
            found.append(np.flatnonzero(self.readable & ~np.isnan(amount)))
            amounts.append(amount[found[-1]])
            codes.append(kind.codes[found[-1]] + len(kinds))
            kinds += kind.values
        self.row, self.value = np.concatenate(found), np.concatenate(amounts)
        self.kind = Column(np.concatenate(codes), kinds)
        self._first_kind = columns[0][1]

    @cached_property
    def row_series(self) -> Column[Any]:
        """Whose row it is, whether or not it has a value."""
        parameter = self._first_kind.map(lambda kind: kind.parameter if self.plan.long else "")
        return together(self.station, self.instrument, parameter, self.stage).distinct()

    @cached_property
    def series(self) -> Column[Any]:
        """Whose reading it is: its station, instrument and parameter."""
        place = together(self.station, self.instrument).take(self.row)
        return together(place, self.kind.map(lambda kind: kind.parameter)).distinct()

    def _written(self) -> Array:
        """Return which rows hold more than empty cells and dashes."""
        cells = (
            c.map(lambda text: text.casefold() not in MISSING_WORDS) for c in self.rows.columns
        )
        return np.asarray(np.any([column.array(bool) for column in cells], axis=0))

    def _read_values(self, values: Values) -> tuple[Array, Column[Kind], Array]:
        """Return a column's numbers (NaN for none), their kinds, and which cells are filled."""
        rows = self.rows
        units = constant(None, len(rows))
        kinds, bad_kinds = attempt(
            together(
                self.plan.cells(rows, "parameter"),
                units if values.unit_column is None else rows.columns[values.unit_column],
            ),
            partial(self._read_kind, values),
            Kind(),
        )
        cells = rows.columns[values.index]
        numbers, bad_numbers = attempt(cells, self.numbers.read, math.nan)
        amount = numbers.array(float)
        unread = bad_numbers.map(bool).array(bool)
        filled = unread | ~np.isnan(amount)
        if unread.any():
            bearing = cells.map(lambda text: COMPASS.get(text.casefold(), math.nan)).array(float)
            wind = kinds.map(lambda kind: kind.parameter == "wind_direction").array(bool)
            amount = np.where(wind & unread, bearing, amount)
            if values.parameter:
                bad_numbers = bad_numbers.map(lambda why: why and f"{values.parameter}: {why}")
            self._reject(bad_numbers, np.isnan(amount))
        amount[~self._reject(bad_kinds, filled)] = math.nan
        return amount, kinds, filled

    def _read_kind(self, values: Values, cells: tuple[Any, ...]) -> Kind:
        name, unit = cells
        parameter, stated = (
            (values.parameter, None) if values.parameter else self.plan.measure(name)
        )
        return Kind(parameter, *self.plan.unit(parameter, stated or values.unit, unit))

    def _read_minutes(self, text: str) -> int:
        minutes = self.numbers.read(text)
        if math.isnan(minutes):
            return self.plan.layout.minutes or 0
        if minutes not in LENGTHS:
            raise Unreadable(
                f"A reading cannot last {quoted(text)} minutes. Give 1 to 60, or 1440 for a day."
            )
        return int(minutes)

    def _reject(self, faults: Column[str], among: Array) -> Array:
        """Record the faults of some rows, and return which of all the rows have none."""
        if not any(faults.values):
            return np.ones(len(self.rows), bool)
        faulty = faults.map(bool).array(bool)
        for row in np.flatnonzero(faulty & among).tolist():
            self.reasons[row].append(faults[row])
        return ~faulty
