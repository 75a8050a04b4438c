"""Starting a workspace."""

import json
import logging
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import StrictUndefined, Template
from pydantic import ValidationError

from airwatch.config import RULES, Config, ServiceSource, explain, known_timezone
from airwatch.errors import AirwatchError
from airwatch.standards import CountryDefaults, country_defaults
from airwatch.store import stations
from airwatch.workspace import CONFIG, Workspace, read_secrets

log = logging.getLogger("airwatch")


@dataclass
class Search:
    """Live services to find stations in, as the user typed them. `findings` are for the user."""

    services: list[str]
    near: str | None
    radius_km: float
    base_url: str | None = None
    findings: list[str] = field(default_factory=list)

    def run(
        self, timezone: str, country: str | None, secrets: Mapping[str, str]
    ) -> tuple[list[dict[str, Any]], list[pd.DataFrame]]:
        """Return each service's settings, weather last, and the stations found."""
        from airwatch.sources.services.connectors import connect
        from airwatch.sources.services.service import stations_of

        sources, found = [], []
        for name in sorted(
            dict.fromkeys(map(str.lower, self.services)), key=lambda name: name == "open-meteo"
        ):
            settings: dict[str, Any] = {"type": name}
            if name != "open-meteo":
                settings |= {"near": self._place(), "radius_km": self.radius_km}
            settings |= {"country": country} if name == "eea" else {}
            settings |= {"base_url": self.base_url} if self.base_url else {}
            try:
                service = connect(ServiceSource(**settings), timezone, secrets)
                with closing(service.client):
                    if "near" in settings:
                        log.info("Asking %s for its stations", name)
                        found.append(stations_of(service.find_feeds()))
                        settings["stations"] = sorted(found[-1]["station"])
                        count, km = len(found[-1]), self.radius_km
                        self.findings.append(f"{name}: {count} stations within {km:g} km")
            except ValidationError as error:
                raise AirwatchError(f"`source={name}`: {explain(error)}.") from None
            except AirwatchError as error:
                cause = str(error).partition(" The next run")[0]  # there is none yet
                raise AirwatchError(f"{name}: {cause} No workspace was made.") from None
            self.findings.append(service.terms or f"Credit: {service.credit}")
            sources.append(settings)
        return sources, found

    def _place(self) -> list[float]:
        try:
            latitude, longitude = map(float, (self.near or "").split(","))
        except ValueError:
            raise AirwatchError("Say where to look, in degrees: `near=51.51,-0.13`") from None
        return [latitude, longitude]


def create(
    folder: Path,
    timezone: str,
    country: str | None = None,
    simulated: Mapping[str, object] | None = None,
    search: Search | None = None,
) -> tuple[Workspace, CountryDefaults]:
    """Write a commented config and an empty database. `simulated` sets up that source instead."""
    try:
        known_timezone(timezone)
    except ValueError as error:
        raise AirwatchError(f"{error}.") from None
    defaults = country_defaults(timezone, country)
    folder = folder.expanduser()
    if (folder / CONFIG).exists():
        raise AirwatchError(f"{folder} is already a workspace. Edit its {CONFIG} instead.")

    services: list[dict[str, Any]] = []
    found: list[pd.DataFrame] = []
    if search and search.services:
        services, found = search.run(timezone, defaults.country, read_secrets(folder))
    elif search and search.near:
        raise AirwatchError("`near=` needs a service to ask. Add `source=NAME`.")

    config = Config(
        name="Demo city" if simulated else folder.resolve().name,
        timezone=timezone,
        country=defaults.country,
        index=defaults.index,
        standard=defaults.standard,
        ppb_temperature=defaults.ppb_temperature,
    )
    text = Template(
        (files("airwatch") / "airwatch.toml.jinja").read_text("utf-8"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: json.dumps(value, ensure_ascii=False),  # also valid TOML
    ).render(config=config, simulated=simulated, services=services, rules=RULES)
    (folder if simulated else folder / "inbox").mkdir(parents=True, exist_ok=True)
    (folder / CONFIG).write_text(text, "utf-8")
    workspace = Workspace(folder)
    workspace.prepare()
    with workspace.database.write() as con:
        for table in found:
            stations.save(con, table)
    return workspace, defaults
