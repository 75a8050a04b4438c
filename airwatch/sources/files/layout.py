"""Layouts: what a kind of file holds and means, declared in TOML."""

import re
import tomllib
from datetime import datetime, tzinfo
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    field_validator,
    model_validator,
)

from airwatch.errors import AirwatchError
from airwatch.parameters import PARAMETERS
from airwatch.units import spell_unit

Role = Literal[
    "station", "instrument", "stage", "parameter", "value", "unit",
    "time", "date", "year", "month", "day", "hour", "minute", "minutes",
]  # fmt: skip
Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
LENGTHS = (*range(1, 61), 1440)  # minutes


class Measure(BaseModel):
    """What a column of a wide file, or a parameter's name in a long one, stands for."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    parameter: str
    unit: str | None = None

    @model_validator(mode="after")
    def _known(self) -> Self:
        if self.parameter not in PARAMETERS:
            raise ValueError(f"{self.parameter!r} is not one of {', '.join(PARAMETERS)}")
        if self.unit is not None and not spell_unit(self.unit, self.parameter):
            raise ValueError(f"{self.unit!r} is not a unit of {self.parameter}")
        return self


class Layout(BaseModel):
    """A kind of file. docs/files.md describes each key."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    recognised_by: Names | None = None
    columns: dict[Role, Names]
    parameters: dict[str, Measure] = {}
    ignore: Names = []
    station: str | None = None
    stage: Literal["provisional", "ratified"] | None = None
    low_cost: bool = False
    timezone: str | None = None
    time_marks: Literal["start", "end"] = "start"
    minutes: int | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal[".", ","] | None = None
    missing: list[str | float] = []
    bare_columns_in_stored_unit: bool = False

    @field_validator("timezone")
    @classmethod
    def _is_zone(cls, name: str) -> str:
        try:
            zone(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a zone such as Europe/Paris or +01:00") from None
        return name

    @field_validator("minutes")
    @classmethod
    def _is_length(cls, minutes: int) -> int:
        if minutes not in LENGTHS:
            raise ValueError("a reading lasts 1 to 60 minutes, or 1440 for a day")
        return minutes

    @model_validator(mode="after")
    def _has_time(self) -> Self:
        if not tells_time(set(self.columns)):
            raise ValueError("[columns] needs time, or date, or year, month and day")
        return self


def tells_time(roles: set[Role]) -> bool:
    return bool(roles & {"time", "date"}) or roles >= {"year", "month", "day"}


def zone(name: str) -> tzinfo:
    fixed = re.fullmatch(r"[+-]\d\d:\d\d", name) and datetime.strptime(name, "%z").tzinfo
    return fixed or ZoneInfo(name)


def load_layouts(folder: Path | None, only: str | None = None) -> dict[str, Layout]:
    """Return the built-in layouts and the user's, by name. A user's replaces its namesake."""
    built_in = _listed(files(__package__) / "layouts")
    sources = built_in | (_listed(folder) if folder and folder.is_dir() else {})
    if only is not None:
        if (name := only.casefold().removesuffix(".toml")) not in sources:
            raise AirwatchError(
                f"There is no layout {only!r}. Choose from {', '.join(sorted(sources))}, "
                "or write it in the workspace's layouts folder."
            )
        sources = {name: sources[name]}
    return {name: _load(source, built_in) for name, source in sources.items()}


def _listed(folder: Traversable) -> dict[str, Traversable]:
    return {
        file.name.casefold().removesuffix(".toml"): file
        for file in sorted(folder.iterdir(), key=lambda file: file.name)
        if re.fullmatch(r"[^.].*\.toml", file.name, re.IGNORECASE)
    }


def _load(source: Traversable, built_in: dict[str, Traversable]) -> Layout:
    try:
        return Layout.model_validate(_keys(source, built_in))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(str(part) for part in first["loc"] if part != "[key]")
        fault = f"{where}: {first['msg'].removeprefix('Value error, ')}".removeprefix(": ")
    except (ValueError, OSError, RecursionError) as error:
        fault = str(error)
    raise AirwatchError(f"The layout {source.name} is not valid ({fault}). Correct or remove it.")


def _keys(source: Traversable, built_in: dict[str, Traversable]) -> dict[str, Any]:
    """Return a layout's own keys, laid over those of the layout that it extends."""
    keys = tomllib.loads(source.read_text("utf-8-sig"))
    if (name := keys.pop("extends", None)) is None:
        return keys
    if str(name) not in built_in:
        raise ValueError(f"extends: {name!r} is not one of {', '.join(built_in)}")
    base = _keys(built_in[name], built_in)
    base.pop("recognised_by", None)  # or it would take over the other layout's files
    for table in ("columns", "parameters"):
        if isinstance(keys.get(table), dict):
            keys[table] = base.get(table, {}) | keys[table]
    return base | keys
