"""Copies of the database that stand alone: for a notebook, and for a backup."""

from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from duckdb import DuckDBPyConnection as Connection

from airwatch.errors import AirwatchError, StoreError
from airwatch.store import schema
from airwatch.store.database import Database


def save_copy(database: Database, file: Path, *, read_back: bool = False) -> tuple[int, int]:
    """Put the database, as it is between two transactions, in one file.

    Return its format and its count of readings. Whoever has the old `file` open keeps reading that.
    Reading back checks each block's checksum.
    """
    if not database.path.exists():  # an empty copy could replace the last good one
        raise AirwatchError(f"There is no {database.path} to copy. If it is lost, restore it.")
    with TemporaryDirectory(dir=file.parent, prefix=".airwatch-") as scratch:
        copy = Database(Path(scratch, database.path.name))
        database.copy_to(copy)
        try:
            with copy.hold(), copy.read() as con:
                con.execute("CHECKPOINT")  # takes in the log that a killed run leaves
                version = int(schema.setting(con, "format") or 0)
                readings = schema.scalar(con, "SELECT count(*) FROM store.measurements")
                if read_back:
                    _read_all(con)
        except StoreError:
            raise AirwatchError(
                f"The copy of {database.path} cannot be read: it is damaged, or the disk is full. "
                "Make room, or restore an earlier backup."
            ) from None
        Path(f"{file}.wal").unlink(missing_ok=True)  # a notebook's, which fits only the old copy
        copy.path.replace(file)
    return version, readings


def is_a_copy(file: Path) -> bool:
    """Return whether a file is an airwatch database."""
    try:
        with duckdb.connect(file, read_only=True) as con:
            return bool(schema.setting(con, "format"))
    except duckdb.Error:
        return False


def withhold_alerts(con: Connection) -> list[str]:
    """Give up the messages that a backup caught waiting: the original may have sent them since."""
    withheld = con.execute(
        """UPDATE store.outbox SET status = 'withheld' WHERE status IN ('pending', 'held', 'draft')
        RETURNING destination || ': ' || subject"""
    )
    return [line for (line,) in withheld.fetchall()]


def _read_all(con: Connection) -> None:
    tables = con.execute("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'store'")
    for (table,) in tables.fetchall():
        con.execute(f'SELECT bit_xor(hash(COLUMNS(*))) FROM store."{table}"').fetchall()
