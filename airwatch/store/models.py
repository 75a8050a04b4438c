"""Model versions. A state is an npz file without pickle; a forecaster's holds skops files."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection as Connection
from numpy.typing import NDArray

from airwatch.clock import Moment
from airwatch.errors import AirwatchError
from airwatch.store.schema import records, scalar

VERSIONS_KEPT = 90  # of each model; only the following keep their state too
STATES_KEPT = 3
TRAININGS_KEPT = 4  # each in its last version, so that it can be pinned


@dataclass(frozen=True)
class Version:
    """One version of a model. `trained` is its last full training, and `action` what made it."""

    name: str
    method: str
    action: str
    reason: str
    trained: datetime
    data_from: date | None
    data_to: date | None
    days: int  # with data, at its last full training
    scores: Mapping[str, float]
    state: bytes
    pinned: bool = False

    def arrays(self) -> dict[str, NDArray[Any]]:
        try:
            return dict(np.load(io.BytesIO(self.state), allow_pickle=False))
        except (zipfile.BadZipFile, EOFError, OSError) as error:
            raise ValueError(f"the stored arrays are damaged: {error}") from error


def pack(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def current(con: Connection, moment: Moment) -> dict[str, Version]:
    """Return each model's newest version at a moment. Only rehearsals see rehearsed ones."""
    rows = records(
        con,
        """SELECT name, method, action, reason, trained, data_from, data_to, days, scores, state,
            pinned
        FROM store.models WHERE created <= ? AND rehearsal <= ? AND state IS NOT NULL
        QUALIFY row_number() OVER (PARTITION BY name ORDER BY created DESC, version DESC) = 1""",
        [moment.as_of, moment.rehearsal],
    )
    return {row["name"]: Version(**row | {"scores": json.loads(row["scores"])}) for row in rows}


def save(con: Connection, version: Version, moment: Moment) -> None:
    number = scalar(
        con, "SELECT coalesce(max(version), 0) + 1 FROM store.models WHERE name = ?", [version.name]
    )
    con.execute(
        """INSERT INTO store.models VALUES ($name, $number, $method, $action, $reason, $trained,
            $as_of, $data_from, $data_to, $days, $scores, $state, $pinned, $rehearsal)""",
        vars(version) | vars(moment) | {"number": number, "scores": json.dumps(version.scores)},
    )
    con.execute(
        """UPDATE store.models SET state = NULL
        WHERE name = $name AND state IS NOT NULL AND version IN (
            SELECT version FROM store.models WHERE name = $name AND rehearsal = $rehearsal
            QUALIFY row_number() OVER (ORDER BY version DESC) > $states AND (
                version < max(version) OVER (PARTITION BY trained)
                OR dense_rank() OVER (ORDER BY trained DESC) > $trainings))""",
        {"name": version.name, "rehearsal": moment.rehearsal}
        | {"states": STATES_KEPT, "trainings": TRAININGS_KEPT},
    )
    con.execute(
        """DELETE FROM store.models WHERE name = $name AND state IS NULL AND version IN (
            SELECT version FROM store.models WHERE name = $name AND rehearsal = $rehearsal
            ORDER BY version DESC OFFSET $versions)""",
        {"name": version.name, "rehearsal": moment.rehearsal, "versions": VERSIONS_KEPT},
    )


def pin(con: Connection, name: str, number: int | None) -> None:
    """Go back to the training behind a live version and keep to it, or with None, let it go."""
    live = records(
        con,
        """SELECT version, trained, created, pinned, state IS NOT NULL AS kept FROM store.models
        WHERE name = ? AND NOT rehearsal ORDER BY version DESC""",
        [name],
    )
    if not live:
        raise AirwatchError(f"No live model is named {name!r}. `airwatch models` lists them.")
    if number is None and not live[0]["pinned"]:
        raise AirwatchError(f"{name!r} is not pinned.")
    wanted = [row["trained"] for row in live if number in (row["version"], None)][:1]
    source = next((row for row in live if row["kept"] and row["trained"] in wanted), None)
    if source is None:
        kept = ", ".join(str(row["version"]) for row in live if row["kept"])
        raise AirwatchError(f"Version {number} of {name!r} is not kept. Pin one of {kept}.")
    con.execute(
        """INSERT INTO store.models SELECT * REPLACE (
            (SELECT max(version) + 1 FROM store.models WHERE name = $name) AS version,
            if($pinned, 'pinned', 'unpinned') AS action, $reason AS reason, $created AS created,
            $pinned AS pinned)
        FROM store.models WHERE name = $name AND version = $source""",
        {
            "name": name,
            "source": source["version"],
            "pinned": number is not None,
            "reason": "it was asked for" if number is None else f"version {number} was asked for",
            "created": max(row["created"] for row in live),  # so that the next run sees it
        },
    )
