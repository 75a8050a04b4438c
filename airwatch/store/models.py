"""Model versions. A model's state is plain arrays, so loading one never runs code."""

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
from airwatch.store.schema import records, scalar

STATES_KEPT = 3  # older versions keep their record, but not their arrays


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
        """SELECT name, method, action, reason, trained, data_from, data_to, days, scores, state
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
            $as_of, $data_from, $data_to, $days, $scores, $state, $rehearsal)""",
        vars(version) | vars(moment) | {"number": number, "scores": json.dumps(version.scores)},
    )
    con.execute(
        """UPDATE store.models SET state = NULL
        WHERE name = $name AND state IS NOT NULL AND version IN (
            SELECT version FROM store.models WHERE name = $name AND rehearsal = $rehearsal
            ORDER BY version DESC OFFSET $kept)""",
        {"name": version.name, "rehearsal": moment.rehearsal, "kept": STATES_KEPT},
    )
