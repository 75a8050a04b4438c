"""What one edition of an index must state, and the checks that it states it consistently."""

from decimal import Decimal
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from airwatch.parameters import POLLUTANTS
from airwatch.standards.dated import Dated, Part
from airwatch.units import spell_unit

HOURS = {"mean": 24, "max_8h": 8, "max_1h": 1}
PARTICLES = ("pm25", "pm10")

Rounding = Literal["none", "down", "half-up", "half-even"]
Amount = Annotated[Decimal, Field(ge=Decimal("1e-6"), le=1_000_000)]
TableName = Annotated[str, Field(pattern=r"^[a-z0-9]+_[1-9][0-9]?h$")]


class Category(Part):
    """A named range of the index, up to and including `up_to`. Level 1 is the cleanest."""

    level: int
    name: str
    colour: str = Field(pattern=r"^#[0-9A-Fa-f]{6}$")
    advice: str
    up_to: int | None = None


class Pollutant(Part):
    hours: int
    statistic: Literal["mean", "max_8h", "max_1h"]


class Table(Part):
    """The inclusive upper `edges` of a pollutant's bands, and the index at each of them."""

    unit: str
    step: Amount = Decimal(1)
    edges: tuple[Amount, ...] = Field(min_length=1)
    indices: tuple[int, ...]
    ignore_first_band: bool = False
    extend: bool = False
    defers_to_hours: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _counts_from_one(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("edges"), list):
            return {"indices": range(1, len(given["edges"]) + 1)} | given
        return given

    @model_validator(mode="after")
    def _is_a_ladder(self) -> Self:
        if len(self.edges) != len(self.indices):
            raise ValueError("give as many indices as edges")
        if any(a >= b for row in (self.edges, self.indices) for a, b in pairwise((0, *row))):
            raise ValueError("edges and indices must rise from above zero")
        if any(edge % self.step for edge in self.edges):
            raise ValueError(f"every edge must be a multiple of the step, {self.step}")
        return self


class Risk(Part):
    """A pollutant's term in an additive index, and a `background` to stand in for it."""

    unit: str
    beta: float = Field(ge=1e-7, le=1)
    background: float = Field(ge=0, le=500)


class NowCast(Part):
    """The `factors` by which the NowCast is multiplied before the 24-hour table is read."""

    factors: dict[str, Amount]
    weight_step: Amount | None = None


class Edition(Dated):
    method: Literal["gapped", "continuous", "banded", "additive"]
    rounding: Rounding
    alert_level: int
    name_pollutant_above: int | None = None
    fewest_pollutants: int = 1
    categories: tuple[Category, ...] = Field(min_length=2)
    pollutants: dict[str, Pollutant] = Field(min_length=1)
    tables: dict[TableName, Table] = Field(default_factory=dict)
    episode_above: dict[str, Amount] = Field(default_factory=dict)
    nowcast: NowCast | None = None
    risks: dict[str, Risk] = Field(default_factory=dict)
    risk_edges: tuple[Amount, ...] = ()

    @field_validator("tables", mode="before")
    @classmethod
    def _borrowed(cls, tables: Any) -> Any:
        """A table may be given as the name of another."""
        if not isinstance(tables, dict):
            return tables
        return {
            name: tables.get(table, table) if isinstance(table, str) else table
            for name, table in tables.items()
        }

    @field_validator("categories", mode="before")
    @classmethod
    def _numbered(cls, rows: Any) -> Any:
        if not isinstance(rows, list):
            return rows
        return [
            row | {"level": n} if isinstance(row, dict) else row for n, row in enumerate(rows, 1)
        ]

    @property
    def tops(self) -> list[int]:
        """The highest index of each category but the last, which is open."""
        return [category.up_to or 0 for category in self.categories[:-1]]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if any(low >= high for low, high in pairwise((0, *self.tops))):
            raise ValueError("each category but the last needs an up_to above the one before")
        if not 1 <= self.alert_level <= len(self.categories):
            raise ValueError(f"alert_level must be from 1 to {len(self.categories)}")
        for parameter, pollutant in self.pollutants.items():
            if parameter not in POLLUTANTS:
                raise ValueError(f"{parameter!r} is not one of {', '.join(POLLUTANTS)}")
            for hours in (pollutant.hours, HOURS[pollutant.statistic]):
                if f"{parameter}_{hours}h" not in self.tables and parameter not in self.risks:
                    raise ValueError(f"the table {parameter}_{hours}h is missing")
        if unknown := self.episode_above.keys() - self.pollutants.keys():
            raise ValueError(f"episode_above: {min(unknown)} is not among the pollutants")
        self._check_risks()
        for name, table in self.tables.items():
            self._check_table(name, table)
        return self

    def _check_risks(self) -> None:
        if not (self.method == "additive") == bool(self.risks) == bool(self.risk_edges):
            raise ValueError("an additive index, and no other, has risks and risk_edges")
        if any(low >= high for low, high in pairwise(self.risk_edges)):
            raise ValueError("risk_edges must rise")
        for parameter, risk in self.risks.items():
            self._check_unit("risks", parameter, risk.unit)

    def _check_unit(self, name: str, parameter: str, unit: str) -> None:
        if parameter not in self.pollutants:
            raise ValueError(f"{name}: {parameter} is not among the pollutants")
        if not spell_unit(unit, parameter):
            raise ValueError(f"{name}: {unit!r} is not a unit of {parameter}")

    def _check_table(self, name: str, table: Table) -> None:
        self._check_unit(name, name.partition("_")[0], table.unit)
        first = table.indices[0] if table.ignore_first_band else 0
        for top in self.tops:
            if (
                top > first
                and (table.extend or top < table.indices[-1])
                and top not in table.indices
            ):
                raise ValueError(f"{name}: a category ends at {top}, so a band must end there too")
