"""Finding and reading the file of an index."""

import tomllib
from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from airwatch.errors import AirwatchError
from airwatch.standards.edition import Edition, Part
from airwatch.standards.index import Index

BUILT_IN = Path(__file__).parent / "indices"


class Changes(Part):
    """A file as written: a first edition in full, and then what each later one changed."""

    editions: list[dict[str, Any]]


def load_index(
    scheme: str, on: date, folder: Path | None = None, ppb_temperature: float = 25
) -> Index:
    """Return the edition of an index in force on a date. A file in `folder` comes before ours."""
    folders = [BUILT_IN, folder] if folder else [BUILT_IN]
    paths = {path.stem.lower(): path for each in folders for path in each.glob("*.toml")}
    name = scheme.strip().lower()
    if name not in paths:
        raise AirwatchError(f"There is no index {scheme!r}. Use one of {', '.join(sorted(paths))}.")
    editions = _read_editions(paths[name])
    begun = [edition for edition in editions if edition.starts <= on]
    if not begun:
        raise AirwatchError(
            f"{paths[name]} has no edition for {on}. Leave `starts` out of its first edition."
        )
    return Index(name, begun[-1], ppb_temperature)


def _read_editions(path: Path) -> list[Edition]:
    editions: list[Edition] = []
    stated: dict[str, Any] = {}
    try:
        for changes in Changes.model_validate(tomllib.loads(path.read_text("utf-8-sig"))).editions:
            stated |= {
                key: stated.get(key, {}) | value if _merges(key, value) else value
                for key, value in changes.items()
            }
            editions.append(Edition.model_validate(stated))
    except (OSError, tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise AirwatchError(f"{path} cannot be read as TOML in UTF-8: {error}.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(
            str(part + 1 if isinstance(part, int) else part) for part in problem["loc"]
        )
        cause = problem["msg"].removeprefix("Value error, ")
        raise AirwatchError(
            f"Correct edition {len(editions) + 1} of {path}: {place}{place and ': '}{cause}."
        ) from None
    if not editions or any(old.starts >= new.starts for old, new in pairwise(editions)):
        raise AirwatchError(f"Correct {path}: list its editions oldest first, each with `starts`.")
    return editions


def _merges(key: str, value: object) -> bool:
    return key in ("pollutants", "tables") and isinstance(value, dict)
