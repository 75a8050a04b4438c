"""The pollutant, stations and days that a study is asked for."""

from typing import TYPE_CHECKING, Annotated

import typer

from airwatch.cli.app import open_workspace
from airwatch.cli.studies import load_period
from airwatch.parameters import POLLUTANTS

if TYPE_CHECKING:
    from airwatch.timeseries.history import History
    from airwatch.workspace import Workspace

Pollutant = Annotated[
    str | None,
    typer.Option(
        "--parameter", "-p", help="The pollutant. By default PM2.5, or the first there is."
    ),
]
Stations = Annotated[
    list[str] | None, typer.Option("--station", "-s", help="Only this station. Can be repeated.")
]


def load_selection(
    context: typer.Context,
    first: str | None,
    last: str | None,
    stations: list[str] | None,
    hourly: bool = True,
    days: int = 365,
    parameter: str | None = None,
    weather: tuple[str, ...] = (),
) -> tuple["Workspace", "History"]:
    """Hours are loaded for the `weather`, and for the `parameter` or else every pollutant."""
    from airwatch.sources.files.names import spell_parameter
    from airwatch.studies.selection import only_at

    workspace = open_workspace(context)
    named = spell_parameter(parameter) if parameter else None
    hours_of = [*([named] if named else POLLUTANTS), *weather]
    history = load_period(workspace, first, last, days, hourly=hourly, hours_of=hours_of)
    return workspace, only_at(history, stations or [])
