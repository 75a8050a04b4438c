"""How far each source has been read."""

from duckdb import DuckDBPyConnection as Connection


def load(con: Connection, source: str, rehearsal: bool) -> dict[str, str]:
    """Return a source's marks by key. A rehearsal sees its own over the live ones."""
    return dict(
        con.execute(
            """SELECT key, mark FROM store.watermarks
            WHERE source = ? AND rehearsal <= ? ORDER BY rehearsal""",
            [source, rehearsal],
        ).fetchall()
    )


def save(con: Connection, source: str, key: str, mark: str, rehearsal: bool) -> None:
    if not rehearsal:
        con.execute(
            "DELETE FROM store.watermarks WHERE source = ? AND key = ? AND rehearsal", [source, key]
        )
    con.execute(
        "INSERT OR REPLACE INTO store.watermarks VALUES (?, ?, ?, ?)",
        [source, key, mark, rehearsal],
    )
