"""The settings in airwatch.toml."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
)

from airwatch.errors import AirwatchError

Rule = Literal["episode", "forecast", "hotspot", "fault", "silence", "drift", "run"]
RULES: tuple[Rule, ...] = get_args(Rule)


def known_timezone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone; use a name like Europe/Paris") from None
    return name


Timezone = Annotated[str, AfterValidator(known_timezone)]


class Section(BaseModel):
    # A misspelt key must not pass for a default.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class FolderSource(Section):
    type: Literal["folder"]
    name: str = "folder"
    path: Path
    pattern: str = Field(default="**/*", pattern=r"^[^/\\]")
    layout: str | None = None
    station: str | None = None
    parameter: str | None = None
    unit: str | None = None
    stage: Literal["provisional", "ratified"] | None = None


class SimulatedSource(Section):
    type: Literal["simulated"]
    name: str = "simulated"
    seed: int = Field(default=0, ge=0)
    stations: int = Field(default=12, ge=1, le=10_000)
    days: int = Field(default=450, ge=1, le=7300)
    planted_at: str | None = None


Source = Annotated[FolderSource | SimulatedSource, Field(discriminator="type")]


class Destination(Section):
    name: str = Field(min_length=1)
    url: SecretStr
    rules: tuple[Rule, ...] = RULES
    slack_host: str | None = None


class Alerts(Section):
    rules: tuple[Rule, ...] = RULES
    level: int | None = Field(default=None, ge=2)
    silence_hours: int = Field(default=6, ge=1, le=24 * 30)
    feed_hours: int = Field(default=36, ge=1, le=24 * 365)


class Models(Section):
    max_age_days: int = Field(default=30, ge=1, le=3650)


class Schedule(Section):
    daily: str = "20 7 * * *"
    hourly: str = "40 * * * *"
    retrain: str = "50 7 * * 0"


class Config(Section):
    timezone: Timezone
    name: str = "Air quality"
    index: str = "us-epa"
    ppb_temperature: float = Field(default=25, ge=0, le=40)
    sources: tuple[Source, ...] = ()
    destinations: tuple[Destination, ...] = ()
    alerts: Alerts = Alerts()
    models: Models = Models()
    schedule: Schedule = Schedule()

    @field_validator("sources", "destinations")
    @classmethod
    def _names_differ(
        cls, entries: tuple[Source | Destination, ...]
    ) -> tuple[Source | Destination, ...]:
        names = [entry.name for entry in entries]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two are named {repeated[0]!r}; give each its own name")
        return entries


def read_config(path: Path) -> Config:
    try:
        return Config.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise AirwatchError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    except ValidationError as error:
        raise AirwatchError(f"Correct {path}: {_explain(error)}.") from None


def _explain(error: ValidationError) -> str:
    """Name each wrong setting, but not its value, which may be a secret."""
    wording = {"extra_forbidden": "there is no such setting", "missing": "it is required"}
    return "; ".join(
        ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
        + f": {wording.get(problem['type'], problem['msg'].removeprefix('Value error, '))}"
        for problem in error.errors()[:3]
    )
