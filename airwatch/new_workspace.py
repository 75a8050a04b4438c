"""Starting a workspace."""

import json
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from jinja2 import StrictUndefined, Template

from airwatch.config import RULES, Config, known_timezone
from airwatch.errors import AirwatchError
from airwatch.standards import CountryDefaults, country_defaults
from airwatch.workspace import CONFIG, Workspace


def create(
    folder: Path,
    timezone: str,
    country: str | None = None,
    simulated: Mapping[str, object] | None = None,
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

    config = Config(
        name="Demo city" if simulated else folder.resolve().name,
        timezone=timezone,
        index=defaults.index,
        ppb_temperature=defaults.ppb_temperature,
    )
    text = Template(
        (files("airwatch") / "airwatch.toml.jinja").read_text("utf-8"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: json.dumps(value, ensure_ascii=False),  # also valid TOML
    ).render(config=config, simulated=simulated, rules=RULES)
    (folder if simulated else folder / "inbox").mkdir(parents=True, exist_ok=True)
    (folder / CONFIG).write_text(text, "utf-8")
    workspace = Workspace(folder)
    workspace.prepare()
    return workspace, defaults
