"""The database's format version, and the migrations that lead to it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection as Connection

from airwatch.errors import StoreError
from airwatch.parameters import PARAMETERS

HERE = Path(__file__).parent
# The nth file turns format n - 1 into format n. A released file is never edited.
MIGRATIONS = sorted((HERE / "migrations").glob("*.sql"))


def scalar(con: Connection, query: str, parameters: object = None) -> Any:
    """Return the first cell of a query's result, or None when it has no rows."""
    rows = con.execute(query, parameters).fetchall()
    return rows[0][0] if rows else None


def records(con: Connection, query: str, parameters: object = None) -> list[dict[str, Any]]:
    result = con.execute(query, parameters)
    columns = [column[0] for column in result.description]
    return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]


def insert(con: Connection, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """Add rows by their columns' names. Arrow takes them far faster than bound values do."""
    import pyarrow as pa  # quick queries do without it

    if rows:
        con.register("inserted", pa.Table.from_pylist(list(rows)))
        con.execute(f"INSERT INTO {table} BY NAME FROM inserted")
        con.unregister("inserted")


def next_numbers(con: Connection, sequence: str, count: int) -> list[int]:
    query = f"SELECT nextval('{sequence}') FROM range({count:d}) ORDER BY 1"
    return [number for (number,) in con.execute(query).fetchall()] if count else []


def setting(con: Connection, key: str) -> str | None:
    value: str | None = scalar(con, "SELECT value FROM store.settings WHERE key = ?", [key])
    return value


def save_setting(con: Connection, key: str, value: str) -> None:
    con.execute("INSERT OR REPLACE INTO store.settings VALUES (?, ?)", [key, value])


def timezone(con: Connection) -> str:
    return setting(con, "timezone") or "UTC"


def credits(con: Connection) -> list[str]:
    query = "SELECT DISTINCT credit FROM store.batches WHERE credit <> '' AND undone IS NULL"
    return sorted(credit for (credit,) in con.execute(query).fetchall())


def is_simulated(con: Connection) -> bool:
    return bool(scalar(con, "SELECT bool_or(simulated) FROM store.stations"))


def is_current(con: Connection, path: Path) -> bool:
    try:
        return _format(con, path) == len(MIGRATIONS)
    except duckdb.CatalogException:
        return False


def migrate(con: Connection, path: Path) -> None:
    """Bring the database up to the current format, inside the caller's transaction."""
    con.execute(
        """CREATE SCHEMA IF NOT EXISTS store;
        CREATE TABLE IF NOT EXISTS store.settings (key VARCHAR PRIMARY KEY, value VARCHAR)"""
    )
    pending = MIGRATIONS[_format(con, path) :]
    if not pending:
        return
    for migration in pending:
        con.execute(migration.read_text("utf-8"))
    con.execute(
        "CREATE OR REPLACE TABLE store.parameters AS SELECT unnest(?) parameter, unnest(?) unit",
        [list(PARAMETERS), [parameter.unit for parameter in PARAMETERS.values()]],
    )
    con.execute((HERE / "views.sql").read_text("utf-8"))
    save_setting(con, "format", str(len(MIGRATIONS)))


def _format(con: Connection, path: Path) -> int:
    version = int(setting(con, "format") or 0)
    if version > len(MIGRATIONS):
        raise StoreError(
            f"{path} has format {version}, and this airwatch reads up to {len(MIGRATIONS)}. "
            "Upgrade airwatch; the file is unchanged."
        )
    return version
