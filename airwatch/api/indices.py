"""Air-quality indices."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from airwatch.api.arguments import File, Names, When, as_day, as_list
from airwatch.api.results import Result
from airwatch.workspace import CONFIG, find_root
from airwatch.workspace import Workspace as WorkspaceFolder


@dataclass(frozen=True)
class IndexValue(Result):
    index: int | str
    category: str
    pollutant: str | None
    level: int
    colour: str
    advice: str
    scheme: str
    edition: str
    title: str
    pollutants: tuple[str, ...]
    notes: list[str]


def aqi(
    values: Names | Mapping[str, float | str],
    scheme: str | None = None,
    *,
    date: When | None = None,
    workspace: File | None = None,
) -> IndexValue:
    """Work out an air-quality index. It needs no workspace.

    Parameters
    ----------
    values : dict, str or list of str
        In the unit of the scheme's table, unless one is given: {"pm25": 35.9, "o3_1h": "130ppb"},
        or "pm25=35.9". For the NowCast, hours from the newest: "pm25=46,27,-,129".
    scheme : str, optional
        Such as "us-epa", "eu" or "china". By default the workspace's, or else "us-epa".
    date : day, optional
        Use the edition of this day. By default today's.

    Returns
    -------
    IndexValue
        The `index`, its `category`, `level`, `colour` and `advice`, the `pollutant` that sets it,
        and `notes` on how it was reached.

    Examples
    --------
    >>> value = airwatch.aqi({"pm25": 35.9}, "us-epa", date="2025-01-01")
    >>> value.index, value.category
    (102, 'Unhealthy for Sensitive Groups')
    """
    from airwatch.standards import load_index
    from airwatch.standards.typed import rate

    day = as_day(date, "UTC") if date else datetime.now().astimezone().date()
    root = find_root(workspace)
    if not scheme and (workspace or (root / CONFIG).is_file()):
        index = WorkspaceFolder(root).index(day)
    else:
        index = load_index(scheme or "us-epa", day, root / "standards")
    if isinstance(values, Mapping):
        values = [f"{name}={value}" for name, value in values.items()]
    rating, notes = rate(index, as_list(values))
    return IndexValue(
        index=rating.index if rating.label.isdigit() else rating.label,
        category=rating.category.name,
        pollutant=rating.pollutant,
        level=rating.category.level,
        colour=rating.category.colour,
        advice=rating.category.advice,
        scheme=index.scheme,
        edition=index.edition.name,
        title=index.title,
        pollutants=rating.pollutants,
        notes=notes,
    )
