"""The road from a batch to the store: normalise, validate, merge."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from duckdb import DuckDBPyConnection as Connection
from pyarrow import feather

from airwatch.errors import AirwatchError
from airwatch.quality.validation import load_expectations, validate
from airwatch.sources.batch import Batch
from airwatch.sources.normalise import normalise
from airwatch.store import readings, stations
from airwatch.store.readings import Counts
from airwatch.workspace import Workspace


@dataclass(frozen=True)
class Receipt:
    counts: Counts
    notes: tuple[str, ...]
    warning: str = ""


class Ingest:
    """Stores deliveries in a workspace, each whole or not at all."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.expectations = load_expectations(workspace.root / "expectations")

    def __call__(
        self,
        batches: Iterable[Batch],
        source: str,
        name: str,
        then: Callable[[Connection], None] = lambda con: None,
    ) -> Receipt:
        """Store one delivery. `then` joins its transaction, to move a watermark."""
        quarantine, places, position = [], [], 0
        notes: list[str] = []
        chunks: list[Path] = []
        # Chunks wait on disk, so that neither memory nor the lock is held while a file is read.
        with TemporaryDirectory(prefix="airwatch-") as spool:
            for batch in batches:
                quarantine.append(batch.quarantine)
                places.append(batch.stations)
                notes += batch.notes
                if len(batch.readings):
                    chunks.append(Path(spool, str(len(chunks))))
                    table = self._check(batch, position)
                    feather.write_feather(table, chunks[-1], compression="uncompressed")
                    position += len(table)

            rejected = _together(quarantine)
            with self.workspace.database.write() as con:
                stations.save(con, _together(places))
                counts = readings.save(
                    con,
                    _unspool(chunks),
                    rejected,
                    source=source,
                    name=name,
                    arrived=datetime.now(UTC),
                )
                then(con)
        warning = ""
        if len(rejected):
            first = rejected.iloc[0]
            warning = f"See the view `quarantine`. On line {first['line']}: {first['reason']}"
        return Receipt(counts, tuple(dict.fromkeys(notes)), warning)

    def _check(self, batch: Batch, position: int) -> pa.Table:
        normal = normalise(batch.readings, self.workspace.config.ppb_temperature)
        try:
            checked = validate(normal, self.expectations)
        except AirwatchError as error:
            raise AirwatchError(f"{batch.name}: {error}") from None
        checked["position"] = np.arange(position, position + len(checked))
        return pa.Table.from_pandas(checked, preserve_index=False)


def _unspool(chunks: list[Path]) -> Iterator[pa.Table]:
    return (feather.read_table(chunk, memory_map=True) for chunk in chunks)


def _together(frames: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [frame for frame in frames if len(frame)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()
